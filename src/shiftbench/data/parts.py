"""A split resolved to rows, and the statistics of each series' train part."""

import dataclasses
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from shiftbench.data.arrays import Floats, Ints, Mask, Picks, read_only
from shiftbench.data.panel import Panel
from shiftbench.errors import ShiftbenchError, refuse_keywords

Part = Literal["train", "validation", "test"]

ROUNDING = 1e-14  # a relative change this small is float64's, as between 0.3 and 0.1 + 0.2, and counts as none


@dataclass(frozen=True, eq=False)
class Parts:
    """The row at which each part of each series ends (exclusive). Train starts at row 0, and each follows the last."""

    train_end: Ints  # [series]
    validation_end: Ints
    test_end: Ints

    def __post_init__(self) -> None:
        if not all(isinstance(end, np.ndarray) and end.dtype.kind == "i" for end in self.ends):
            raise ShiftbenchError("a split's ends must be integer arrays, with a row for each series.")
        if len({read_only(end).shape for end in self.ends}) > 1:
            raise ShiftbenchError("a split's three ends must each have a row for each series.")
        if (np.diff(np.stack(self.ends), axis=0, prepend=0) < 0).any():
            raise ShiftbenchError("a split must have 0 <= train_end <= validation_end <= test_end in every series.")

    @property
    def ends(self) -> tuple[Ints, Ints, Ints]:
        return self.train_end, self.validation_end, self.test_end

    def span(self, part: Part) -> tuple[Ints, Ints]:
        if part == "train":
            return np.zeros_like(self.train_end), self.train_end
        if part == "validation":
            return self.train_end, self.validation_end
        return self.validation_end, self.test_end

    def take(self, series: Picks) -> "Parts":
        return Parts(*(end[series] for end in self.ends))

    def replace(self, **changes: Any) -> "Parts":
        refuse_keywords("split.replace", changes, (field.name for field in dataclasses.fields(self)))
        return dataclasses.replace(self, **changes)


def observed_before(panel: Panel, series: Ints, rows: Ints) -> Mask:
    """Whether each series has any value earlier than its row."""
    if not panel.has_gaps:
        return rows > 0
    first = panel.offsets[series]
    return (rows > 0) & (panel.last_observed[np.maximum(first + rows - 1, 0)] >= first)


def train_values(panel: Panel, parts: Parts) -> Floats:
    """The panel's values, NaN outside the train part. [position]"""
    return np.where(panel.rows < parts.train_end[panel.series], panel.values, np.nan)


def series_mean(panel: Panel, values: Floats) -> Floats:
    """The mean of `values` [position] within each series, ignoring NaN; NaN where that leaves nothing. [series]"""
    seen = ~np.isnan(values)
    series = panel.series[seen]
    counts = np.bincount(series, minlength=len(panel))
    return np.bincount(series, values[seen], minlength=len(panel)) / np.where(counts > 0, counts, np.nan)


def lagged(panel: Panel, values: Floats, lag: int) -> Floats:
    """`values` as they were `lag` rows earlier in the same series. [position]"""
    return np.where(panel.rows >= lag, np.roll(values, lag), np.nan)


def train_std(panel: Panel, parts: Parts) -> Floats:
    train = train_values(panel, parts)
    return np.sqrt(series_mean(panel, (train - series_mean(panel, train)[panel.series]) ** 2))


def mase_scale(panel: Panel, parts: Parts, season: int) -> Floats:
    """Each series' mean absolute seasonal difference over its train part, ignoring pairs with a NaN. [series]"""
    train = train_values(panel, parts)
    scale = series_mean(panel, np.abs(train - lagged(panel, train, season)))
    return np.where(scale <= ROUNDING * series_mean(panel, np.abs(train)), 0.0, scale)
