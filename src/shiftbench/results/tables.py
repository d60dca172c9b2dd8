"""The two tables: a row for each declared cell, and a row for each score."""

import dataclasses
from collections.abc import Iterable, Mapping

import pandas as pd

from shiftbench.evaluation.outcome import Facts
from shiftbench.evaluation.plan import AXES, Plan
from shiftbench.results.records import Key, Record

_AXES: dict[str, type] = {axis: int if axis in ("level", "horizon", "context", "budget") else str for axis in AXES}
_FACTS = {field.name: type(field.default) for field in dataclasses.fields(Facts)}

CELL_COLUMNS: dict[str, type] = _AXES | {"level_name": str} | _FACTS | {"forecasts": str}
METRIC_COLUMNS: dict[str, type] = _AXES | {"draw": int, "metric": str, "value": float, "undefined": int}


def assemble(plans: Iterable[Plan], records: Mapping[Key, Record]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The tables in the order of declaration, whatever the order of running. A cell with no record is `not_run`."""
    cells, metrics = [], []
    for cell in (cell for plan in plans if not plan.skipped for cell in plan.cells):
        record = records.get(cell.key) or Record(
            cell.key, Facts(reason="It was not selected, or the run stopped first.")
        )
        cells.append((*cell.key, cell.level_name, *vars(record.facts).values(), record.forecasts))
        metrics += [(*cell.key, *value) for value in record.values]
    return table(cells, CELL_COLUMNS), table(metrics, METRIC_COLUMNS)


def table(rows: Iterable[Iterable[object]], columns: Mapping[str, type]) -> pd.DataFrame:
    return pd.DataFrame([tuple(row) for row in rows], columns=list(columns)).astype(dict(columns))


def is_complete(cells: pd.DataFrame) -> bool:
    """Whether every cell has its scores, or the reason why none can apply."""
    return len(cells) > 0 and bool(cells["status"].isin(["passed", "not_applicable"]).all())
