import numpy as np
import pytest

import monitor


def naive(values, train):
    return [
        abs(values[t] - values[:t].mean()) / (3 * values[:t].std(ddof=1)) for t in range(train, len(values))
    ]


@pytest.mark.parametrize("draw", ["normal", "uniform", "exponential"])
def test_on_ordinary_data_it_is_the_three_sigma_rule(draw):
    values = 20 + getattr(np.random.default_rng(1), draw)(size=2000)
    np.testing.assert_allclose(monitor.score(values, 300, "spc").score[300:], naive(values, 300), atol=1e-10)


def test_a_row_scores_as_its_worst_channel_and_blames_them_in_order():
    values = np.random.default_rng(2).normal(size=(1500, 8))
    values[1200] += [0, 40, 0, 10, 30, 0, 50, 20]
    result = monitor.score(values, 300, "spc", threshold=3)
    alone = [monitor.score(column, 300, "spc").score for column in values.T]
    np.testing.assert_array_equal(result.score, np.max(alone, axis=0))
    assert [alert.blame for alert in result.alerts] == [(6, 1, 4, 7, 3)]


@pytest.mark.parametrize("level", [0.0, 7.0])
def test_it_learns_the_noise_of_a_machine_that_was_off_in_the_warmup(level):
    values = np.concatenate([np.full(1000, level), level + np.random.default_rng(3).normal(size=4000)])
    assert np.mean(monitor.score(values, 1000, "spc").score[4000:] >= 1) < 0.05


def test_rare_counts_in_the_warmup_are_not_taken_for_outliers():
    values = np.zeros(2000)
    values[::100] = 1
    np.testing.assert_allclose(
        monitor.score(values, 1000, "spc").score[1000:], naive(values, 1000), rtol=1e-3
    )


def spoiled(where, errors):
    values = np.random.default_rng(4).normal(size=12_000)
    values[where] = errors
    return values


@pytest.mark.parametrize(
    "values",
    [
        spoiled(slice(2000, 2100), 1e9),
        spoiled(slice(2000, 9000), -9999),
        spoiled(slice(2000, 9000, 7), -9999),
        spoiled(slice(2000, 2500), 99),
        spoiled(slice(2000, 2500), np.repeat([1e9, -9999], 250)),
        spoiled(slice(2000, 2500), 1e30 * np.random.default_rng(5).normal(size=500)),
    ],
    ids=["short", "long", "scattered", "near", "two codes", "garbage"],
)
def test_errors_that_have_ended_are_forgotten(values):
    clean = np.where(np.abs(values) > 10, np.nan, values)
    scores, expected = (monitor.score(each, 1000, "spc").score[9020:] for each in (values, clean))
    np.testing.assert_allclose(scores, expected, rtol=0.03, atol=0.01)


@pytest.mark.parametrize(("step", "factor"), [(20, 1), (1e4, 1), (50, 0), (0, 1e4), (0, 1e6)])
def test_a_lasting_change_is_learned(step, factor):
    values = np.random.default_rng(6).normal(size=20_000)
    values[2000:] = step + factor * values[2000:]
    scores = monitor.score(values, 1000, "spc").score
    assert scores[2000] > 1
    assert scores[5000:].max() < 2


def test_error_codes_after_a_lasting_step_are_forgotten_too():
    values = spoiled(slice(8000, 9000), 1e12)
    values[2000:] += 1e4
    values[11_000] += 1e5
    assert monitor.score(values, 1000, "spc").score[11_000] > 5


def test_it_learns_a_valve_that_was_shut_in_the_warmup():
    values = np.concatenate([np.zeros(1000), np.arange(9000) // 25 % 2])
    assert monitor.score(values, 1000, "spc").score[5000:].max() < 1
