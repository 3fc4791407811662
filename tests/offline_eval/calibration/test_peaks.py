import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from monitor.alerts.alert import find_alerts
from offline_eval import in_alert
from offline_eval.calibration import runs, threshold_for_budget
from offline_eval.calibration.policy import sustained

LAWS = {
    "gaussian": stats.halfnorm(),
    "laplace": stats.expon(),
    "t3": stats.t(3),
    "lognormal": stats.lognorm(1),
}


def draw(law="gaussian", size=100_000, seed=0):
    return LAWS[law].rvs(size, random_state=np.random.default_rng(seed))


@pytest.mark.parametrize("law", LAWS)
@pytest.mark.parametrize("budget", [5, 20, 200])
def test_fresh_data_raise_between_half_and_twice_the_budget(law, budget):
    threshold = threshold_for_budget(draw(law, 300_000), f"{budget} per 100000 samples", policy=find_alerts)
    assert 0.5 <= len(find_alerts(draw(law, 2_000_000, seed=1), threshold)) / (20 * budget) <= 2


def test_a_long_tail_behind_a_crowd_of_low_peaks_is_not_taken_for_anomalies():
    def mixed(size, seed):
        rare = np.random.default_rng(seed).random(size + 1)[1:] < 2e-4
        return draw(size=size, seed=seed + 100) + rare * draw("laplace", size, seed + 200) * 5

    fresh = mixed(2_000_000, 50)
    thresholds = [threshold_for_budget(mixed(200_000, seed), "1/100k") for seed in range(9)]
    assert 0.5 <= np.median([len(runs(fresh, threshold)) / 20 for threshold in thresholds]) <= 2


def test_the_budget_holds_under_debounce():
    threshold = threshold_for_budget(draw(size=300_000), "5/100k", policy=find_alerts, debounce=3)
    assert 0.5 <= len(find_alerts(draw(size=2_000_000, seed=1), threshold, 3)) / 100 <= 2


@pytest.mark.parametrize("heights", [[8, 9, 12, 15, 20], [1e9], [np.inf, 1e300, 50]])
@pytest.mark.parametrize("width", [1, 400])
@pytest.mark.parametrize("size", [10_000, 100_000])
def test_a_few_anomalies_do_not_drag_the_threshold_up(heights, width, size):
    scores = draw(size=size)
    clean = threshold_for_budget(scores, "1/100k", policy=find_alerts)
    for position, height in enumerate(heights, 1):
        scores[position * 1500 : position * 1500 + width] += height
    assert threshold_for_budget(scores, "1/100k", policy=find_alerts) < 1.25 * clean


@pytest.mark.parametrize(("scale", "shift"), [(1e-12, 0), (1e15, 0), (1, -500), (1e-3, 1e6), (1e200, -1e201)])
def test_the_threshold_follows_the_scale_and_sign_of_the_scores(scale, shift):
    scores = draw()
    moved = threshold_for_budget(scores * scale + shift, "3/100k")
    assert (moved - shift) / scale == pytest.approx(threshold_for_budget(scores, "3/100k"), rel=0.01)


def test_one_endless_alert_does_not_meet_a_budget():
    scores = 1 + 0.05 * draw()  # so close together that the hysteresis would never let an alert close
    threshold = threshold_for_budget(scores, "10/100k", policy=find_alerts)
    assert in_alert(find_alerts(scores, threshold), len(scores)).mean() <= 0.01


@pytest.mark.parametrize("usual", [0.0, -3.0, 7.0])
def test_constant_scores_do_not_alert_but_a_rare_jump_does(usual):
    scores = np.full(5000, usual)
    assert threshold_for_budget(scores, "1/100k") > usual
    scores[3000] += 1
    assert usual < threshold_for_budget(scores, "1/100k") <= usual + 1


def test_scores_that_often_saturate_still_keep_to_the_budget():
    scores = np.minimum(draw(), 3)
    assert not runs(scores, threshold_for_budget(scores, "1/100k"))


@given(st.lists(st.integers(0, 5), min_size=1, max_size=30), st.integers(1, 6))
def test_a_sustained_score_is_the_lowest_of_the_last_few(scores, debounce):
    padded = [min(scores)] * (debounce - 1) + scores
    plain = [min(padded[index : index + debounce]) for index in range(len(scores))]
    assert sustained(np.array(scores, float), debounce).tolist() == plain
