"""One pass of a model over a feed."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from shiftbench.data.arrays import Floats
from shiftbench.data.parts import ROUNDING
from shiftbench.errors import ShiftbenchError, prefixing_errors
from shiftbench.evaluation.feed import Feed
from shiftbench.evaluation.outputs import Output, read_output
from shiftbench.models.base import Forecaster


@dataclass(eq=False)
class Predictions:
    # "point" [window, horizon]; and, where the model has them, "samples" and each wanted group of levels.
    arrays: dict[str, Floats] = field(default_factory=dict)
    methods: dict[str, str] = field(default_factory=dict)  # a wanted group, to "native" or "samples"
    context_scale: Floats | None = None  # [window]
    crossed: int = 0
    filled: int = 0  # context values that the model was given in place of NaN
    seconds: float = 0.0  # inside the model


def predict_all(
    model: Forecaster, feed: Feed, *, wanted: Mapping[str, Sequence[float]], batch_size: int | None, scaled: bool
) -> Predictions:
    """`wanted` names groups of levels. `scaled` asks for each context's scale, unless the model's own levels serve."""
    found = Predictions()
    total = len(feed.origins)
    for windows in feed.spans(batch_size):
        observed = feed.observed(windows)
        inputs = feed.shown(observed, windows)
        if inputs.target is not observed.target:
            found.filled += int(np.isnan(observed.target).sum())
        started = time.perf_counter()
        returned = model.predict(inputs)
        found.seconds += time.perf_counter() - started
        with prefixing_errors(f"model {model.card.name!r} "):
            output = read_output(returned, (len(inputs), inputs.horizon), partial(_describe, feed, windows.start))
            _store(found, output, wanted, windows, total)
        if scaled and (not wanted or wanted.keys() - found.methods.keys()):
            if found.context_scale is None:
                found.context_scale = np.empty(total)
            found.context_scale[windows] = context_scale(observed.target)
    return found


def context_scale(contexts: Floats) -> Floats:
    """The mean absolute change within each context; if it is flat, its mean absolute value; else 0. [window]"""

    def mean_size(values: Floats) -> Floats:
        size: Floats = np.nansum(np.abs(values), axis=1) / np.maximum((~np.isnan(values)).sum(axis=1), 1)
        return size

    change, level = mean_size(np.diff(contexts, axis=1)), mean_size(contexts)
    return np.where(change > ROUNDING * level, change, level)


def _describe(feed: Feed, first: int, window: int) -> str:
    return feed.origins.describe(feed.panel, first + window)


def _store(
    found: Predictions, output: Output, wanted: Mapping[str, Sequence[float]], windows: slice, total: int
) -> None:
    own = {group: have for group, levels in wanted.items() if (have := output.at(levels)) is not None}
    arrays = {"point": output.point} | {group: values for group, (_, values) in own.items()}
    if output.samples is not None:
        arrays["samples"] = output.samples
    methods = {group: method for group, (method, _) in own.items()}
    if windows.start == 0:
        found.arrays = {name: np.empty((total, *values.shape[1:])) for name, values in arrays.items()}
        found.methods = methods

    def shapes(of: dict[str, Floats]) -> dict[str, tuple[int, ...]]:
        return {name: values.shape[1:] for name, values in of.items()}

    if methods != found.methods or shapes(arrays) != shapes(found.arrays):
        raise ShiftbenchError(
            f"changed its kind of output at window {windows.start}. Return the same levels and samples for every batch."
        )
    for name, values in arrays.items():
        found.arrays[name][windows] = values
    found.crossed += output.crossed
