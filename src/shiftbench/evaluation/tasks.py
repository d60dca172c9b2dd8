"""The task that a cell declares, and the one that its shift makes of it."""

from contextlib import AbstractContextManager

import numpy as np

from shiftbench.data.windows import place
from shiftbench.digest import stream
from shiftbench.errors import NotApplicable, ShiftbenchError, counted, listing, prefixing_errors
from shiftbench.evaluation.plan import Cell
from shiftbench.shifts.task import Task


def declared_task(cell: Cell) -> Task:
    target, source = cell.target._load(), cell.source._load()
    panel, parts, boundary = target.panel, target.parts, cell.suite.boundary
    query = place(
        panel, parts, "test", context=cell.context, horizon=cell.horizon, stride=cell.stride, boundary=boundary
    )
    short = np.flatnonzero(np.bincount(query.series, minlength=len(panel)) == 0)
    if len(short) == len(panel) or (len(short) and cell.target._short_series == "error"):
        rows = int((parts.test_end - parts.validation_end)[short[0]])
        cause = f"horizon {cell.horizon} is too long for"
        if rows >= cell.horizon:
            cause = f'with boundary="origin", context {cell.context} and stride {cell.stride} put no window in'
        remedy = ', or pass short_series="exclude" to the dataset' if len(short) < len(panel) else ""
        raise ShiftbenchError(
            f"dataset {panel.dataset!r}: {cause} the test split of {len(short):,} of {counted(len(panel), 'series')}. "
            f"The first is {panel.entities[short[0]]!r}, with {counted(rows, 'test row')}. "
            f"Shorten the window or lengthen the test split{remedy}."
        )
    excluded = [*target.card.excluded_series, *panel.entities[short]]
    return Task(
        source=source.panel,
        source_split=source.parts,
        target=panel,
        split=parts,
        query=query,
        truth=panel.values,
        horizon=cell.horizon,
        context=cell.context,
        stride=cell.stride,
        season=panel.season,
        boundary=boundary,
        card=target.card,
        notes=(f"{counted(len(excluded), 'series')} excluded as too short: {listing(excluded, 3)}",)
        if excluded
        else (),
    )


def shifted_task(cell: Cell, declared: Task) -> Task:
    with blaming_shift(cell, "reshape"):
        task = cell.shift.reshape(declared, cell.parameter, stream(*cell.coordinates("reshape"), cell.shift.name))
        if task is not declared:
            _check(task)
    if not len(task.query):
        raise NotApplicable(f"the level {cell.level_name!r} of {cell.shift.name} leaves no query window.")
    return task


def blaming_shift(cell: Cell, method: str) -> AbstractContextManager[None]:
    return prefixing_errors(f"shift {cell.shift.name!r}, in {method}: ")


def _check(task: object) -> None:
    """Flat arrays make a stale index read the next series rather than fail, so a reshaped task is checked whole."""
    if not isinstance(task, Task):
        raise ShiftbenchError(f"it returned a {type(task).__name__}. Return task.replace(...).")
    for name in ("horizon", "context", "stride", "season"):
        if not isinstance(value := getattr(task, name), int | np.integer) or value < 1:
            raise ShiftbenchError(f"{name} must be a whole number, 1 or more, not {value!r}.")
    for name, panel, parts in (("split", task.target, task.split), ("source_split", task.source, task.source_split)):
        if parts.test_end.shape != panel.lengths.shape or (parts.test_end > panel.lengths).any():
            raise ShiftbenchError(f"{name} does not fit its panel. Replace the two together, or use task.keep(...).")
    if task.truth.shape != task.target.values.shape or np.isinf(task.truth).any():
        raise ShiftbenchError(f"truth must be finite or NaN, with the target's shape {task.target.values.shape}.")
    series, rows = task.query.series, task.query.rows
    if ((series < 0) | (series >= len(task.target))).any():
        raise ShiftbenchError("a query window names a series that the target lacks. Use task.keep(...).")
    if (outside := (rows < 0) | (rows + task.horizon > task.target.lengths[series])).any():
        window = task.query.describe(task.target, int(outside.argmax()))
        raise ShiftbenchError(f"{window} runs past the end of its series. Take such windows out of task.query.")


def phase_note(task: Task) -> tuple[str, ...]:
    panel, query = task.target, task.query
    if task.season == 1 or len(query) == 1:
        return ()
    rows = query.rows
    if panel.timestamped:  # on the shared calendar
        rows = rows + panel.frequency.rows_before(panel.starts.min(keepdims=True), panel.starts)[query.series]
    if np.ptp(rows % task.season):
        return ()
    return (f"all origins share one phase of the season of {task.season}",)
