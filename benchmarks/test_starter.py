"""A first run: real data that comes with the install, three shift families, and gates to copy from."""

import pytest

from shiftbench import Suite

# Hundreds of series with the competition's split. It has no validation part, so there is nothing to calibrate on.
tourism = Suite(
    name="tourism",
    models=["last_value", "seasonal_naive", "ridge_target"],
    targets=["tourism_monthly", "tourism_quarterly"],
    shifts=["none", "entity"],
    horizons={"tourism_monthly": [24], "tourism_quarterly": [8]},
    contexts={"tourism_monthly": [36], "tourism_quarterly": [12]},
    train_stride=3,
    metrics=["mae", "rmse", "smape", "mase", "latency"],
)

# Electricity demand a day ahead, as the meter loses and distorts its readings. Every metric is scored.
demand = Suite(
    name="demand",
    models=["seasonal_naive", "ridge_target"],
    targets=["taylor"],
    shifts=["observation_quality"],
    horizons=[48],
    contexts=[336],
    stride=5,
)

# Road casualties around the British seat-belt law of 1983, with every model fitted before it.
seatbelt_law = Suite(
    name="seatbelt_law",
    models=["last_value", "seasonal_naive", "ridge_target"],
    targets=["seatbelts"],
    shifts=["intervention"],
    horizons=[3],
    contexts=[12],
)


def score(results, metric, **axes):
    """The value in one cell. It fails if the selection is not exactly one, or if any of its points is undefined."""
    row = results.select(metric=metric, **axes).metrics
    assert row["undefined"].item() == 0
    return row["value"].item()


@pytest.mark.parametrize(("dataset", "published"), [("tourism_monthly", 1.630940), ("tourism_quarterly", 1.698989)])
def test_seasonal_naive_has_its_published_mase(results, dataset, published):
    """The figures are fev's, for the Chronos zero-shot benchmark."""
    ours = score(results, "mase", model="seasonal_naive", dataset=dataset, shift="none")
    assert ours == pytest.approx(published, abs=5e-7)


@pytest.mark.parametrize("level", range(4))
def test_ridge_beats_seasonal_naive_however_bad_the_meter(results, level):
    at_level = results.select(suite="demand", level=level)
    assert score(at_level, "mase", model="ridge_target") < score(at_level, "mase", model="seasonal_naive")


def test_the_law_surprises_a_model_fitted_before_it(results):
    naive = results.select(suite="seatbelt_law", model="seasonal_naive")
    assert score(naive, "mae", level_name="in_horizon") > 2 * score(naive, "mae", level_name="before")
