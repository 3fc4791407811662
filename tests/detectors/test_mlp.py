import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import monitor
from monitor.detectors.mlp import detector as mlp


def wave(samples=3000):
    return np.sin(np.arange(samples) / 6) + np.random.default_rng(1).normal(0, 0.03, samples)


def test_the_kernel_predicts_as_scikit_learn_does(monkeypatch):
    models, train = [], mlp.train
    monkeypatch.setattr(mlp, "train", lambda *data: models.append(train(*data)) or models[0])
    values = 50 + 4 * wave()
    scores = monitor.score(values, 1000, "mlp").score[1000:]
    scaled = (values - np.sort(values[:1000])[500]) / values[:1000].std()
    residuals = np.abs(scaled[20:] - models[0].predict(sliding_window_view(scaled[:-1], 20)))
    held_out = residuals[784:980]
    level = max(1.25 * held_out.max(), 5 * np.sqrt(np.mean(held_out**2)))
    np.testing.assert_allclose(scores, residuals[980:] / level, atol=1e-4)


def test_it_sees_an_ordinary_value_at_the_wrong_moment():
    values = wave()
    values[2007] *= -1
    assert [alert.fired for alert in monitor.score(values, 1000, "mlp").alerts] == [2007]
    assert not monitor.score(values, 1000, "spc").alerts


def test_gaps_in_a_wave_raise_no_alert():
    values = wave(5000)
    values[300:330] = values[1500] = values[2000:2002] = values[3000:3777] = np.nan
    assert not monitor.score(values, 1000, "mlp").alerts


def test_a_dip_in_a_wave_has_no_upward_echo():
    values = wave()
    values[2000] -= 30
    assert not monitor.score(values, 1000, "mlp", direction="up").alerts


@pytest.mark.parametrize("every", [2, 3])
def test_a_channel_that_is_sampled_more_slowly_alerts_at_its_spike_alone(every):
    values = np.where(np.arange(5000) % every, np.nan, np.random.default_rng(0).normal(size=5000))
    values[3000] += 15
    assert [alert.fired for alert in monitor.score(values, 1000, "mlp").alerts] == [3000]


def test_a_wave_with_regular_gaps_raises_no_alert():
    assert not monitor.score(np.where(np.arange(3000) % 3, np.nan, wave()), 1000, "mlp").alerts


@pytest.mark.parametrize("every", [5, 10])
def test_it_sees_an_ordinary_value_at_the_wrong_moment_of_a_sparse_wave(every):
    values = np.where(np.arange(6000) % every, np.nan, wave(6000))
    values[3000:3100] = values[4020] = np.nan
    values[5040] *= -1
    result = monitor.score(values, 2000, "mlp")
    assert [alert.fired for alert in result.alerts] == [5040]
    np.testing.assert_array_equal(np.isnan(result.score[2000:]), np.isnan(values[2000:]))


@pytest.mark.parametrize(
    ("usual", "step"),
    [(np.random.default_rng(0).normal(size=7000), 20), (wave(7000), 0.8), (np.full(7000, 7.0), 0.5)],
    ids=["noise", "wave", "constant"],
)
def test_a_lasting_step_is_an_alert_that_closes_and_so_is_its_end(usual, step):
    values = usual.copy()
    values[2000:6000] += step
    values[[4500, 6300]] += step
    alerts = monitor.score(values, 1000, "mlp").alerts
    assert [round(alert.fired, -2) for alert in alerts] == [2000, 4500, 6000, 6300]
    assert [alert.outcome for alert in alerts] == ["adapted", "recovered", "recovered", "recovered"]
    assert alerts[0].end < 3100


@pytest.mark.parametrize("every", [1, 5])
def test_steps_and_sparse_rows_do_not_depend_on_chunks(every):
    values = np.where(np.arange(12_000) % every, np.nan, wave(12_000))
    values[2000:10_000] += 3
    detector = monitor.detector("mlp").fit(values[:1000])
    scores = np.concatenate([detector.update(chunk) for chunk in np.array_split(values[1000:], 1500)])
    np.testing.assert_array_equal(scores, monitor.score(values, 1000, "mlp").score[1000:])
