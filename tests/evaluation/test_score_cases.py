"""Small inputs with known answers, each a kind of fault that forecasting benchmarks have had."""

import numpy as np
import pandas as pd
import pytest

from helpers import (
    dataset,
    evaluate,
    failure,
    long_frame,
    model,
    nan,
    only_cell,
    scores,
    undefined,
    value,
    wave,
    waves,
)
from shiftbench import Dataset, Forecast, Split, Suite, run


def test_a_flat_series_is_left_out_of_mase_and_counted():
    results = evaluate(dataset({"A": [1, 2, 3, 4, 5, 6], "B": [5, 5, 5, 5, 1000, 1000]}, Split(test=2)), horizon=2)
    assert (value(results, "mae"), undefined(results, "mae")) == (498.25, 0)
    assert (value(results, "mase"), undefined(results, "mase")) == (1.5, 2)
    assert "mase undefined: a series has no seasonal change" in only_cell(results).reason


@pytest.mark.parametrize("flat", [[5, 5, 5], [0.3, 0.1 + 0.2, 0.3]])
def test_mase_of_flat_series_alone_is_undefined(flat):
    results = evaluate(dataset([*flat, 6], Split(test=1)))
    assert np.isnan(value(results, "mase"))
    assert undefined(results, "mase") == 1


@pytest.mark.parametrize(
    "forecast",
    [
        [[5, nan]],
        [[5, None]],
        [[5, np.inf]],
        [[5, -np.inf]],
        np.ma.masked_array([[5.0, 100.0]], mask=[[False, True]]),
        [np.ma.masked_array([5.0, 100.0], mask=[False, True])],
        Forecast(point=np.ma.masked_array([[5.0, 100.0]], mask=[[False, True]])),
        Forecast(point=[[5, 100]], quantiles=[[[5], [nan]]], levels=[0.25]),
        Forecast(samples=[[[5, 5], [100, np.inf]]]),
    ],
)
def test_a_forecast_with_a_hole_fails_the_cell_and_names_the_window(forecast):
    results = evaluate(dataset([1, 2, 3, 5, 100], Split(test=2)), model(lambda inputs: forecast), horizon=2)
    assert "at step 2 of window 0 (series 'a', origin 3)" in failure(results)


@pytest.mark.parametrize("beyond", [[], [100, 200], [-1e9, nan]])
def test_rows_beyond_the_split_do_not_reach_mase(beyond):
    assert value(evaluate(dataset([0, 1, 2, 3, *beyond], Split(train=3, test=1))), "mase") == 1


def test_a_gap_keeps_its_place_in_the_mase_scale():
    results = evaluate(dataset([0, 10, nan, 10, 0, 10, 1, 11, 12], Split(test=1), season=2))
    assert value(results, "mae") / value(results, "mase") == 0.5


def test_a_short_last_batch_weighs_no_more_than_the_others():
    results = evaluate(dataset([3, 0, 0, 0, 0, 0, 10], Split(test=5)), batch_size=4)
    assert (value(results, "mae"), only_cell(results).windows) == (2, 5)


def test_a_large_level_loses_no_precision():
    assert value(evaluate(dataset(1e8 + np.arange(6), Split(test=2)), horizon=2), "mae") == 1.5


def test_ids_as_integers_or_text_and_rows_in_any_order_give_the_same_scores():
    frame = long_frame({1: wave(60, 1), 2: wave(75, 2), 10: wave(90, 3)})
    shuffled = frame.sample(frac=1, random_state=0)
    first, *others = (
        scores(
            evaluate(
                Dataset.from_frame(each, name="data", time="t", target="y", entity="id"),
                "ridge_target",
                horizon=3,
                context=12,
                shifts=["observation_quality"],
            )
        )
        for each in (frame, shuffled, shuffled.astype({"id": str}))
    )
    assert first["value"].notna().all()
    for other in others:
        pd.testing.assert_frame_equal(first, other, check_exact=True)


@pytest.mark.parametrize("name", ["last_value", "ridge_target"])
def test_scaling_the_data_scales_errors_in_its_units_and_no_others(name):
    def results(size):
        data = dataset({n: wave(seed=n, size=size * (n + 1)) for n in range(3)}, Split(train=120, validation=40))
        return evaluate(data, name, horizon=4, context=12, shifts=["observation_quality"]).select(level=3)

    one, ten = results(1), results(10)
    for metric in ("mae", "rmse", "quantile_loss", "crps", "width"):
        assert value(ten, metric) == pytest.approx(10 * value(one, metric), rel=1e-9)
    for metric in ("mase", "smape", "wql", "coverage"):
        assert value(ten, metric) == pytest.approx(value(one, metric), rel=1e-9)


def test_neither_noise_nor_context_length_moves_the_mase_scale():
    tensor = run(Suite("suite", ["last_value"], [waves()], [4], [5, 50], shifts=["observation_quality"])).tensor()
    mae = tensor.sel(metric="mae").values.ravel()
    train = wave(seed=(0, 0))[:120]
    assert len(set(mae)) > 4
    np.testing.assert_allclose(mae / tensor.sel(metric="mase").values.ravel(), np.abs(train[12:] - train[:-12]).mean())


def test_crossed_quantiles_are_sorted_and_counted():
    crossed = model(lambda inputs: Forecast(point=[[5]], quantiles=[[[9, 1]]], levels=[0.1, 0.9]))
    results = evaluate(dataset([1, 2, 5], Split(test=1)), crossed, quantiles=[0.1, 0.9], interval=0.8)
    assert (value(results, "width"), value(results, "coverage")) == (8, 1)
    assert value(results, "quantile_loss") == pytest.approx(0.4)
    assert only_cell(results).crossed_quantiles == 1


def test_a_window_without_truth_is_masked_and_counted():
    results = evaluate(dataset([1, 2, nan, nan, 5, 8], Split(test=4)), horizon=2)
    cell = only_cell(results)
    assert (cell.windows, cell.missing_truth) == (2, 2)
    assert (value(results, "mae"), undefined(results, "mae")) == (4.5, 0)


def test_a_budget_above_the_train_windows_gives_both_numbers():
    target = dataset([1, 2, 4, 8, 16], Split(train=3, test=2))
    reason = failure(evaluate(target, "ridge_target", context=2, source=waves("source"), budgets=[5]))
    assert "needs 5 support windows" in reason
    assert "gives 1." in reason
