import copy

import numpy as np
import pytest

import monitor

pytestmark = pytest.mark.parametrize("name", ["spc", "mlp"])


def waves(samples=4000):
    noise = np.random.default_rng(0).normal(size=(samples, 3))
    return noise + [100, 0, -7] + np.sin(np.arange(samples) / 6)[:, None] * [0, 5, 0]


def inside(result):
    return (result.lower <= result.values) & (result.values <= result.upper)


def test_normal_values_lie_in_the_band_of_every_channel(name):
    values = waves()
    values[:1200, 2], values[2000] = np.nan, np.nan
    result = monitor.score(values, detector=name)
    assert result.expected.shape == values.shape
    assert np.isnan(result.bands[[*range(1000), 2000]]).all()
    assert (inside(result)[2001:].mean(axis=0) > 0.99).all()
    assert np.median(result.upper[2001:, 0] - result.lower[2001:, 0]) < 12


def test_a_value_outside_the_band_is_one_that_scores_one(name):
    values = waves()[:, 0]
    values[1500::200] += np.linspace(1, 9, 13)
    result = monitor.score(values, detector=name)
    np.testing.assert_array_equal(inside(result)[1500::200], result.score[1500::200] < 1)


@pytest.mark.parametrize("channel", [0, 1])
@pytest.mark.parametrize("length", [30, 500])
def test_the_band_does_not_follow_a_fault(name, channel, length):
    values = waves()[:, channel]
    healthy, fault = values.copy(), slice(2000, 2000 + length)
    values[fault] += 60
    result = monitor.score(values, detector=name)
    assert not inside(result)[fault].any()
    assert np.abs(result.expected[1000:] - healthy.mean()).max() < 0.6 * np.ptp(healthy)
    assert inside(result)[fault.stop + 50 :].mean() > 0.99
    assert (result.upper - result.lower)[2000:].max() < 1.2 * (result.upper - result.lower)[1999]


def test_the_band_takes_a_level_that_stays(name):
    values = waves(6000)[:, 0]
    values[2000:] += 30
    assert inside(monitor.score(values, detector=name))[3200:].mean() > 0.99


def test_a_band_depends_on_earlier_samples_alone_and_not_on_whether_it_was_asked_for(name):
    values = waves(1400)
    values[1100:1300, 1] += 60
    detector = monitor.detector(name).fit(values[:1000])
    whole = copy.deepcopy(detector).trace(values[1000:]).bands
    for first in range(1000, 1400, 8):
        detector.update(values[first : first + 7])
        other = copy.deepcopy(detector).trace(values[first + 7] - 99).bands[0]
        np.testing.assert_array_equal(other, whole[first + 7 - 1000])
        detector.update(values[first + 7])
