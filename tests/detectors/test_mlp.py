import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import monitor
from monitor.detectors import mlp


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
