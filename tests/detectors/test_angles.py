import numpy as np
import pytest

import monitor
from examples.robust_z import RobustZ

NOISE = np.random.default_rng(0).normal(size=3000)


@pytest.mark.parametrize("detector", ["auto", "spc", "mlp", RobustZ])
def test_a_wind_that_crosses_north_alerts_only_when_it_turns(detector):
    wind = 353 + 3 * NOISE.clip(-2, 2)
    wind[1200::300] = 360.5
    wind[2500:2520] += 150
    result = monitor.score(wind % 360, detector=detector, wraps_at=360)
    np.testing.assert_allclose(result.score, monitor.score(wind, detector=detector).score, 0.02, 0.02)
    assert result.score[2500] > 1 > result.score[1200::300].max()
    assert monitor.score(wind % 360, detector=detector).score[1200] > 1


def test_a_band_lies_on_the_turn_of_its_value():
    result = monitor.score(5 * NOISE % 360, detector="spc", wraps_at=360)
    expected = np.where(result.values > 180, 360, 0)[1000:]
    np.testing.assert_allclose(result.expected[1000:], expected, atol=1)


def test_a_shaft_is_followed_turn_after_turn_through_a_spike_and_a_restart(tmp_path):
    turning = np.stack([7.0 * np.arange(3000) + NOISE, NOISE], axis=1)
    turning[1500, 0] += 160
    detector = monitor.detector("spc", wraps_at=360).fit(turning[:1000] % 360)
    first = detector.update(turning[1000:2000] % 360)
    monitor.save(detector, tmp_path / "shaft")
    rest = list(map(monitor.load(tmp_path / "shaft").update, turning[2000:] % 360))
    np.testing.assert_allclose([*first, *rest], monitor.score(turning, detector="spc").score[1000:], 1e-6)


def test_an_error_code_is_no_angle():
    values = 81 + NOISE  # -9999 degrees are 81
    values[2000] = -9999
    assert monitor.score(values, detector="spc", wraps_at=360).score[2000] > 100
