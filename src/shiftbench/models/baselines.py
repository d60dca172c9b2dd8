"""The two references that every claim of transfer has to beat."""

import numpy as np

from shiftbench.data.arrays import Floats
from shiftbench.data.inputs import Inputs
from shiftbench.errors import NotApplicable
from shiftbench.models.base import Forecaster
from shiftbench.models.cards import ModelCard


class LastValue(Forecaster):
    card = ModelCard(name="last_value", description="Repeats the latest value.", corpus=(), adaptation="none")

    def predict(self, inputs: Inputs) -> Floats:
        return np.repeat(inputs.target[:, -1:], inputs.horizon, axis=1)

    def weights(self) -> dict[str, Floats]:
        return {}


class SeasonalNaive(Forecaster):
    card = ModelCard(name="seasonal_naive", description="Repeats the latest season.", corpus=(), adaptation="none")

    def predict(self, inputs: Inputs) -> Floats:
        context, season = inputs.target.shape[1], inputs.season
        if context < season:
            raise NotApplicable(
                f"seasonal_naive repeats a season of {season} rows, and the context has {context}. "
                f"Use a context of {season} or more, or set the dataset's season."
            )
        return inputs.target[:, context - season + np.arange(inputs.horizon) % season]

    def weights(self) -> dict[str, Floats]:
        return {}
