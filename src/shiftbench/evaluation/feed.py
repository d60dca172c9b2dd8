"""Windows in batches, as the model gets them."""

import dataclasses
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np

from shiftbench.data.arrays import Floats
from shiftbench.data.cutting import Layout, cut_inputs, fill_gaps
from shiftbench.data.inputs import Inputs, join
from shiftbench.data.panel import Panel
from shiftbench.data.windows import Origins
from shiftbench.errors import ShiftbenchError

# Windows that a shift perturbs at once, and the default batch. Changing it changes every perturbed score.
CHUNK = 1024


@dataclass(eq=False)
class Feed:
    panel: Panel
    origins: Origins
    layout: Layout
    fills: bool  # the model cannot take missing values
    perturb: Callable[[Inputs, int], Inputs] | None = None  # of a chunk, and its number
    train_std: Floats | None = None  # [series]
    _latest: tuple[int, Inputs] | None = field(default=None, init=False)

    def spans(self, batch_size: int | None) -> Iterator[slice]:
        size = batch_size or CHUNK
        return (slice(start, min(start + size, len(self.origins))) for start in range(0, len(self.origins), size))

    def observed(self, windows: slice) -> Inputs:
        """The windows after the shift, with their gaps."""
        if self.perturb is None:
            return cut_inputs(self.panel, self.origins.take(windows), self.layout)
        start, stop = windows.start, windows.stop
        chunks = range(start // CHUNK, (stop - 1) // CHUNK + 1)
        return join([(self._chunk(n), slice(max(start - n * CHUNK, 0), stop - n * CHUNK)) for n in chunks])

    def shown(self, observed: Inputs, windows: slice) -> Inputs:
        """What the model gets of them."""
        if not self.fills:
            return observed
        inputs = fill_gaps(observed, self.panel, self.origins.take(windows))
        if (empty := np.isnan(inputs.target[:, 0])).any():
            window = self.origins.describe(self.panel, windows.start + int(empty.argmax()))
            raise ShiftbenchError(
                f"{window} has no value in or before its context to fill it from. "
                "Use a milder shift, a longer train split or a model with handles_missing."
            )
        return inputs

    def _chunk(self, number: int) -> Inputs:
        assert self.perturb is not None
        if self._latest is None or self._latest[0] != number:
            origins = self.origins.take(slice(number * CHUNK, (number + 1) * CHUNK))
            perturbed = self.perturb(cut_inputs(self.panel, origins, self.layout, self.train_std), number)
            self._latest = number, dataclasses.replace(perturbed, train_std=None)
        return self._latest[1]


def check_perturbed(before: Inputs, after: object) -> Inputs:
    if not isinstance(after, Inputs):
        raise ShiftbenchError(f"it returned a {type(after).__name__}. Return inputs.replace(...).")
    if after.target.shape != before.target.shape or after.horizon != before.horizon:
        raise ShiftbenchError(
            f"it turned contexts {before.target.shape} and horizon {before.horizon} into {after.target.shape} and "
            f"{after.horizon}. Hide values with NaN, and change what is evaluated in reshape."
        )
    if any(np.isinf(values).any() for values in (after.target, after.past, after.known)):
        raise ShiftbenchError("it made values infinite. Use NaN for what is missing.")
    return after
