import numpy as np
import pytest

from offline_eval.calibration import runs
from offline_eval.calibration.faults import smallest_caught
from offline_eval.calibration.outcome import Replay


class Distance:
    """From the warm-up's mean, so what it catches can be worked out."""

    def fit(self, values):
        self.mean = values.mean(axis=0)

    def update(self, values):
        return np.abs(values - self.mean).max(axis=1)


def caught(values, *thresholds):
    nothing = np.zeros(len(values), bool)
    replay = Replay(runs, 1, None, None, nothing, nothing)
    found = smallest_caught(Distance(), 500, values, None, replay, thresholds)
    return [each and {fault.fault: fault for fault in each} for each in found]


def test_the_smallest_faults_follow_from_the_threshold():
    values = 40 + 2 * np.random.default_rng(0).normal(size=(5000, 1))
    low, high, noisy = caught(values, 10, 28, 1)  # 5, 14 and 0.5 deviations
    assert (low["Spike up"].size, low["Spike up"].delay, high["Spike up"].size) == (6, 0, 16)
    assert (low["Step up"].size, low["Step down"].size, high["Step up"].size) == (3, 3, 12)
    assert low["Step up"].amount == pytest.approx(6, rel=0.05)
    assert low["Drift up"].delay > 50
    assert low["Stuck value"].delay is None
    assert noisy is None


def test_a_series_too_short_for_a_fault_gets_none():
    assert caught(np.zeros((550, 2)), 1) == [None]
