"""The calendar model's kernels against plain versions that keep the whole past."""

import numpy as np
import pytest

from monitor.detectors.auto import calendar, features, forecast, network, routine
from monitor.detectors.auto.fitting import fit
from monitor.detectors.auto.kernel import NO_WEIGHTS, trace
from monitor.detectors.auto.layout import HEADER
from monitor.detectors.auto.period import find_period
from monitor.detectors.driver import NO_NOTES
from monitor.detectors.times import NO_TIMES
from monitor.jit.dense import pack

from .test_members import fading, noise, record


def test_the_guesses_are_medians_of_three_days_and_of_three_weeks():
    slots, days = 24, 30
    values = noise(slots * days)
    state = record(calendar.CALENDAR, slots=slots, weights=1 / 3)
    history = np.full((slots, calendar.DAYS), np.nan, "f4")
    for slot, value in enumerate(values):
        state["position"], state["offsets"] = slot + 0.5, 0
        calendar.turn(state, history, 0.0, 1.0, 9.0, 0.0)
        state["total"], state["count"] = value, 1
        if slot >= 21 * slots:
            daily, weekly = (np.median(values[slot - lag * slots * np.arange(1, 4)]) for lag in (1, 7))
            assert state["guesses"].tolist() == pytest.approx([0, daily, weekly], abs=1e-6)
            assert calendar.profile(state) == pytest.approx(state["weights"] @ state["guesses"], abs=1e-6)


def test_the_routine_is_the_second_highest_of_seven_days_an_hour_either_way():
    periods, days = 48, 12
    values = noise(periods * days)
    state = record(routine.ROUTINE, periods=periods)
    ring = np.full((periods * routine.DAYS, routine.SUMMARY), np.nan, "f4")
    for period, value in enumerate(values):
        routine.turn_period(state, ring, period)
        if period > 8 * periods:
            earlier = period - periods * np.arange(1, 8)[:, None]
            hours, near = (
                values[earlier + np.arange(-2, 3)],
                abs(values[earlier + np.arange(-1, 2)]).mean(axis=1),
            )
            second = [np.sort(each)[-2] for each in (hours.max(axis=1), -hours.min(axis=1), near)]
            assert state["usual"].tolist() == pytest.approx([*second, np.median(near)], abs=1e-6)
            due = values[earlier + np.array([-4, -3])].max(axis=1)
            assert state["due"][routine.HIGH] == pytest.approx(min(np.median(due), due[-1]))
            assert state["reached"][routine.HIGH] == pytest.approx(values[period - 7 : period].max())
        routine.note(state, value, abs(value), abs(value))


def test_the_forecast_is_a_normalised_least_mean_squares_filter():
    course = np.sin(np.arange(400) / 9)
    values, rate = course + 0.1 * noise(400), 0.02
    state = record(forecast.FORECAST, weights=forecast.FIRST_WEIGHTS, powers=1)
    weights, powers = np.array(forecast.FIRST_WEIGHTS), np.ones(forecast.TERMS)
    own, expected = ([np.r_[0, 0, fading(each, r)] for r in forecast.RATES] for each in (values, course))
    for now, value in enumerate(values):
        means, others = (np.array([mean[now + 1] for mean in each]) for each in (own, expected))
        terms = np.r_[means[0] - own[0][now], -np.diff(means), course[now] - others[0], -np.diff(others)]
        miss = value - means[0] - weights @ terms
        assert value - forecast.predict(state, course[now]) == pytest.approx(miss, abs=1e-4)
        forecast.correct(state, value, course[now], miss, 1.0, rate)
        powers += rate * (terms**2 + 0.1 - powers)
        weights += 4 * rate * miss * terms / powers / (forecast.TERMS + np.sum(terms**2 / powers))


def model_of(state):
    return state[: HEADER.itemsize // 8].view(HEADER)["model"][0]


def test_the_level_is_a_least_squares_line():
    values = 0.01 * np.arange(1000) + np.random.default_rng(0).uniform(-1, 1, 1000)
    model = model_of(fit(values, NO_TIMES, 0.0, 128))
    slope, start = np.polyfit(np.arange(1000), values, 1)
    assert model["slope"] * model["unit"] == pytest.approx(slope, rel=0.01)
    assert model["center"] + model["level"] * model["unit"] == pytest.approx(start + 999 * slope, abs=0.02)


def test_the_tracked_features_are_scaled_residuals_and_their_excess_over_earlier_hours():
    values = noise(3000)
    values[-1] = 9
    state = fit(values[:-1], NO_TIMES, 0.0, 128)
    peaks = state[: HEADER.itemsize // 8].view(HEADER)["peaks"][0].copy()
    inputs, bands = np.empty((1, features.FEATURES), "f4"), np.empty((1, 3))
    trace(state, NO_WEIGHTS, values[-1:], NO_TIMES, np.empty(1), bands, NO_NOTES, inputs)
    tracked, over_usual, over_record = inputs[0, : 3 * features.TRACKED].reshape(3, -1)
    # A Gaussian's mean absolute value is 0.8, and the highest of 60 lies near 2.5.
    np.testing.assert_allclose(tracked[:3], np.log2(1 + 9 / 0.8), atol=0.3)
    np.testing.assert_allclose(peaks["usual"][:3], np.log2(1 + 2.5 / 0.8), atol=0.2)
    np.testing.assert_allclose(over_usual, (tracked - peaks["usual"]).clip(0), atol=1e-6)
    np.testing.assert_allclose(over_record, (tracked - peaks["records"]).clip(0), atol=1e-6)
    np.testing.assert_allclose(inputs[0, -len(features.RANKED)], np.log2(2 + peaks["hours"]), atol=0.09)


def test_compression_is_a_logarithm():
    values = (noise(1000) * np.logspace(-3, 9, 1000)).astype("f4")
    expected = np.log2(1 + abs(values))
    features.compress(values)
    np.testing.assert_allclose(values, expected, atol=0.09)


def test_the_networks_equal_their_matrices():
    rng, sizes = np.random.default_rng(0), [(features.FEATURES, network.HIDDEN), (network.HIDDEN,) * 2]
    for inputs in rng.normal(size=(40, features.FEATURES)).astype("f4"):
        outputs, weights = [], []
        for _ in range(2):
            hidden, last = inputs, rng.normal(size=network.HIDDEN)
            for shape in sizes:
                matrix, biases = rng.normal(0, 0.1, shape), rng.normal(0, 0.1, shape[1])
                hidden = np.maximum(hidden @ matrix + biases, 0)
                weights += [*pack(matrix, biases)]
            weights += [*last, -0.3]
            outputs.append(hidden @ last - 0.3)
        output = max(outputs[0], min(outputs[1], 1 + np.log(max(outputs[1], 1)) / 4))
        score = network.judge(np.array(weights, "f4"), inputs, np.e * network.HUGE)
        assert score == pytest.approx(1 + 2 * output if output > 0 else 2**output, rel=1e-4)


@pytest.mark.parametrize("period", [7, 24, 100.5, 288])
def test_a_period_is_found_under_noise_and_a_trend(period):
    time = np.arange(1000)
    assert find_period(np.sin(2 * np.pi * time / period) + 0.3 * noise(1000) + time / 300) == pytest.approx(
        period, rel=0.01
    )


def test_noise_and_random_walks_seldom_have_a_period():
    draws = np.random.default_rng(0).normal(size=(100, 1000))
    assert not any(map(find_period, draws))
    assert np.count_nonzero([find_period(steps.cumsum()) for steps in draws]) <= 3
