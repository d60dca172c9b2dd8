"""The shift interface."""

from collections.abc import Mapping
from typing import Any

from numpy.random import Generator

from shiftbench.data.inputs import Inputs
from shiftbench.shifts.task import Task


class Shift:
    """A ladder of levels. Override `perturb`, `reshape` or both; either may raise `NotApplicable(reason)`."""

    name: str
    family: str = "unknown"
    levels: Mapping[str, Any]  # name to parameter; the first is level 0, the reference
    ordered: bool = True  # the levels are severities
    keeps_scale: bool = True  # errors compare across levels in the data's units

    def perturb(self, inputs: Inputs, parameter: Any, rng: Generator) -> Inputs:
        """Change what the model sees of the query windows.

        Called on fixed chunks of windows, each with its own random stream, which is the same at every level.
        """
        return inputs

    def reshape(self, task: Task, parameter: Any, rng: Generator) -> Task:
        """Change what is evaluated. Fit, support, calibration and the MASE scale follow the returned task."""
        return task


class NoShift(Shift):
    """The data as it is."""

    name = "none"
    family = "none"
    levels = {"none": None}
