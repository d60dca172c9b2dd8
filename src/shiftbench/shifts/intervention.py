"""Intervention: something happened on a known date, and the model was fitted before it."""

from typing import Any

import numpy as np
from numpy.random import Generator

from shiftbench.data.moments import moment_at
from shiftbench.data.panel import Panel
from shiftbench.data.parts import Parts, observed_before
from shiftbench.data.windows import Origins
from shiftbench.errors import NotApplicable, ShiftbenchError, counted
from shiftbench.shifts.base import Shift
from shiftbench.shifts.task import Task


class Intervention(Shift):
    """Windows at stride 1 around the first intervention on the data card, by where it falls in them."""

    name = "intervention"
    family = "intervention"
    levels = {"before": "before", "after": "after", "in_context": "in_context", "in_horizon": "in_horizon"}
    ordered = False

    def reshape(self, task: Task, parameter: str, rng: Generator) -> Task:
        event, time = _intervention(task)
        context, horizon = task.context, task.horizon
        span = max(task.season, horizon)  # origins wholly before or after it: a season, so that no phase is favoured
        lead = horizon + span - 1  # rows from the first origin of any level to the intervention

        split = _ending_before(task.target, task.split, time, lead)
        source_split = task.source_split
        if task.in_domain:
            source_split = _ending_before(task.source, source_split, time, lead)
        task = task.replace(split=split, source_split=source_split)
        row = task.target.rows_before(time)  # the first row that it affects
        usable = (row < split.test_end) & observed_before(task.target, np.arange(len(row)), split.train_end)
        if not usable.any():
            raise NotApplicable(
                f"no series of {task.target.dataset!r} has train rows, then {lead} more, before {event}, "
                "and a row after it. Check the date, or use a shorter horizon."
            )
        first, last = {
            "before": (-lead, -horizon),
            "after": (context, context + span - 1),
            "in_context": (1, context - 1),
            "in_horizon": (1 - horizon, 0),
        }[parameter]
        query = Origins.between(row + first, np.minimum(row + last, split.test_end - horizon))
        notes = [f"{counted(int((~usable).sum()), 'series')} left out, with too few rows around {event}"]
        task = task.replace(query=query, notes=(*task.notes, *(() if usable.all() else notes))).keep(target=usable)
        if not len(task.query):
            rows = int((split.test_end - row)[usable].max())
            raise NotApplicable(
                f"no window of context {context} and horizon {horizon} fits the level {parameter!r}, with "
                f"{counted(rows, 'row')} after {event}. Change the context or shorten the horizon."
            )
        return task


def _intervention(task: Task) -> tuple[str, Any]:
    if not task.card.interventions:
        raise NotApplicable(
            f"{task.target.dataset!r} has no intervention on its card. "
            'Declare one with the dataset, as in interventions={"price change": "2024-03-01"}.'
        )
    event, when = next(iter(task.card.interventions.items()))
    if isinstance(when, int) == task.target.timestamped:
        clock = "timestamps" if task.target.timestamped else "integer steps"
        raise ShiftbenchError(f"{task.target.dataset!r} has {clock}, so {event!r} cannot be at {when!r}. Use the same.")
    return f"{event!r} ({when})", when if isinstance(when, int) else moment_at(when, task.target.timezone)


def _ending_before(panel: Panel, parts: Parts, time: Any, lead: int) -> Parts:
    """`parts` with validation ending `lead` rows before `time` at the latest, and keeping its share of the rows."""
    first_origin = panel.frequency.rows_before(panel.starts, time) - lead
    if (parts.validation_end <= first_origin).all():
        return parts
    longest = parts.validation_end.argmax()
    share = 1 - parts.train_end[longest] / parts.validation_end[longest]
    validation = round(share * max(int(first_origin.max()), 0))  # one length for all, so the panel keeps one calendar
    return parts.replace(
        train_end=np.clip(first_origin - validation, 0, parts.train_end),
        validation_end=np.clip(first_origin, 0, parts.validation_end),
    )
