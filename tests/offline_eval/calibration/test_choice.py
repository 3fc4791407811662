import numpy as np
import pytest

from monitor.alerts.alert import find_alerts
from offline_eval.calibration import calibrate

SIZE = 20_000
MINUTES = np.arange(SIZE).astype("datetime64[m]")


def quiet(seed=0):
    """Scores that never reach 1."""
    return np.abs(np.random.default_rng(seed).normal(size=SIZE)) / 6


def events(*starts):
    return np.isin(np.arange(SIZE) // 10 * 10, starts)


def advice(scores, labels=None, **options):
    return calibrate(scores, labels, policy=find_alerts, default=1, **options)


@pytest.mark.parametrize("budget", [None, "20/100k"])
@pytest.mark.parametrize("count", [2, 9])
def test_no_threshold_helps_with_events_that_the_scores_miss(budget, count):
    labels = events(*np.linspace(200, 1800, count).astype(int) * 10)
    found = advice(3 * quiet() * ~labels, labels, budget=budget)
    assert (found.helps, found.changes, found.recommended.threshold) == (False, False, 1)


@pytest.mark.parametrize("labelled", [True, False])
def test_a_default_that_catches_everything_and_nothing_else_stays(labelled):
    labels = events(*range(1000, SIZE, 2000))
    found = advice(quiet() + 3 * labels, labels if labelled else None)
    assert (found.helps, found.changes, found.recommended.name) == (True, False, "default")


def test_a_budget_that_the_user_gave_is_spent():
    assert 0.5 < advice(quiet(), budget="50/100k").recommended.threshold < 0.7


def test_events_under_the_default_lower_it_no_further_than_they_need():
    labels = events(*range(1000, SIZE, 2000))
    found = advice(np.where(labels, 0.9, quiet() / 2), labels)
    assert 0.6 < found.recommended.threshold < 0.9
    assert (found.recommended.later.caught, found.recommended.later.false_alerts) == (4, 0)


def test_false_alerts_raise_it_no_further_than_they_need():
    labels = events(*range(1000, SIZE, 2000))
    found = advice(2 * quiet() + 50 * labels, labels)
    assert 1.2 < found.recommended.threshold < 2


def test_a_change_that_the_later_part_does_not_bear_out_is_dropped():
    labels = events(*range(1000, SIZE, 2000))
    early = np.arange(SIZE) < 12_000
    found = advice(quiet() * np.where(early, 2, 1) + labels * np.where(early, 9, 1.01) * 1.0, labels)
    assert not found.changes
    assert "worse on the later part" in found.reason


def test_a_noisy_default_is_not_raised_past_the_only_event():
    labels = events(15_000)
    scores = np.where(labels, 1.2, 2 * quiet() * (np.arange(SIZE) < 12_000))
    assert advice(scores).recommended.threshold > 1.2
    assert not advice(scores, labels).changes


@pytest.mark.parametrize("budget", [None, "20/100k"])
@pytest.mark.parametrize("scores", [np.zeros(SIZE), np.full(SIZE, 2.2e-16), 1e-16 * quiet()])
def test_flat_scores_change_nothing(scores, budget):
    assert advice(scores, budget=budget).recommended.threshold == 1


@pytest.mark.parametrize(("after", "caught"), [(8, 1), (12, 0), (90, 0)])
def test_an_alert_catches_an_event_within_ten_minutes_where_there_is_time(after, caught):
    scores, labels = quiet() + 3 * (np.arange(SIZE) == 15_009 + after), events(15_000)
    assert advice(scores, labels, timestamps=MINUTES).recommended.whole.caught == caught
    assert advice(scores, labels).recommended.whole.caught == 1


@pytest.mark.parametrize("timestamps", [None, MINUTES])
def test_an_alert_that_is_marked_false_is_false_however_near_an_event(timestamps):
    spike = np.arange(SIZE) == 15_012
    outcome = advice(
        quiet() + 3 * spike, events(15_000), timestamps=timestamps, normal=spike
    ).recommended.whole
    assert (outcome.caught, outcome.false_alerts) == (0, 1)


def test_a_budget_that_allows_under_three_alerts_is_not_supported():
    assert [advice(quiet(), budget=f"{count}/100k").supported for count in (1, 20, 30)] == [
        False,
        False,
        True,
    ]


def test_scores_that_rise_just_before_their_labels_are_not_said_to_miss_them():
    labels = events(15_000)
    assert advice(quiet() + 3 * np.roll(labels, -2), labels).helps


def test_wrong_timestamps_do_not_change_what_a_budget_in_time_means():
    times = MINUTES + np.timedelta64(50 * 365, "D")
    times[0], times[9000] = "1970-01-01", "2023-01-01"
    assert advice(quiet(), timestamps=times, budget="1/day").interval == pytest.approx(60, rel=1e-3)
