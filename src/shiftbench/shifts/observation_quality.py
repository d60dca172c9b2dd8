"""Observation quality: the sensor fails or is noisy, and the thing that it measures does not change."""

import numpy as np
from numpy.random import Generator

from shiftbench.data.inputs import Inputs
from shiftbench.shifts.base import Shift


class ObservationQuality(Shift):
    """The paper's ladder of (missing rate, noise in standard deviations of the series' train split)."""

    name = "observation_quality"
    family = "observation_quality"
    levels = {"clean": (0.0, 0.0), "mild": (0.05, 0.02), "moderate": (0.10, 0.05), "severe": (0.20, 0.10)}

    def perturb(self, inputs: Inputs, parameter: tuple[float, float], rng: Generator) -> Inputs:
        missing_rate, noise = parameter
        assert inputs.train_std is not None
        # Every level makes the same draws, so a value lost at one level is lost at all higher ones.
        lost = rng.random(inputs.target.shape) < missing_rate
        noisy = inputs.target + noise * inputs.train_std[:, None] * rng.standard_normal(inputs.target.shape)
        return inputs.replace(target=np.where(lost, np.nan, noisy))
