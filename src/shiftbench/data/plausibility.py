"""Grids that can be laid out, but are more likely a misreading of the time column than what the user has."""

import numpy as np
import pandas as pd

from shiftbench.data.arrays import Ints
from shiftbench.data.frequency import Frequency
from shiftbench.data.rows import SortedRows

# A calendar code ends in a field that rolls over early: the quarter; the week, hour or minute; the day; HHMM; HHMMSS.
_ROLLOVERS = {10: 4, 100: 59, 1000: 366, 10_000: 2359, 1_000_000: 235959}
_FEW_ABSENT = 100
_CONVERT = "Convert the column with pandas.to_datetime and use Dataset.from_frame"


def refuse_misreadings(rows: SortedRows, grid_rows: Ints, spacing: Frequency, *, declared: bool) -> None:
    """`grid_rows` is each row's place on its series' grid. A declared frequency vouches for a sparse grid."""
    follows = rows.follows
    steps = grid_rows[follows] - grid_rows[follows - 1]
    if rows.times.dtype.kind != "M":
        if (steps > 1).any() and _is_calendar_code(rows.times):
            raise rows.error(
                follows[steps.argmax()],
                f"after a jump of {steps.max():,} steps, as a code such as year and week would have. {_CONVERT}.",
            )
        if not declared and spacing.step >= 60 and rows.times.min() >= 100_000_000:
            raise rows.error(0, f"as its time, which looks like Unix time. {_CONVERT}, or pass frequency=.")
    if declared:
        return

    # A daily series fits an hourly grid, but would be scored as an hourly one with 23 gaps in 24.
    by_series = pd.Series(steps).groupby(rows.series[follows]).agg(["min", "size"])
    if len(coarse := by_series.index[(by_series["min"] > 1) & (by_series["size"] >= 3)]):
        raise rows.error(
            np.searchsorted(rows.series, coarse[0]) + 1,
            f"and its other rows at least {by_series['min'][coarse[0]]} steps apart, where other series have a row at "
            f"every step of {spacing.alias or spacing.step}. Give each frequency its own dataset, "
            "or pass frequency= if the rows between are missing.",
        )
    if (absent := int(steps.sum()) - len(steps)) > max(len(grid_rows), _FEW_ABSENT):
        raise rows.error(
            follows[steps.argmax()],
            f"after a gap of {steps.max() - 1:,} rows, and {absent:,} rows are absent for {len(grid_rows):,} present. "
            "Look for a mistyped time on either side of the gap, or pass frequency= if the rows are missing.",
        )


def _is_calendar_code(steps: Ints) -> bool:
    low, high = str(steps.min()), str(steps.max())
    if len(low) != len(high) or len(low) < 5 or not "1800" <= low[:4] <= high[:4] <= "2200":
        return False
    return any(np.ptp(steps // size) and 0 < (steps % size).max() <= last for size, last in _ROLLOVERS.items())
