import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from monitor.alerts.alert import find_alerts
from offline_eval import best_f1
from offline_eval.calibration import calibrate, runs

SIZE = 50_000


def stream(starts=(), height=3.0, seed=0):
    scores = np.abs(np.random.default_rng(seed).normal(size=SIZE)) / 3
    labels = np.zeros(SIZE, bool)
    for start in starts:
        labels[start : start + 20] = True
    return scores + height * labels, labels


def thresholds(found):
    return {name: candidate.threshold for name, candidate in found.candidates.items()}


@pytest.mark.parametrize("budget", [None, "10/100k"])
def test_nothing_in_the_later_part_changes_a_candidate_or_the_pick(budget):
    scores, labels = stream(range(2000, SIZE, 4000), height=0.7)
    found = calibrate(scores, labels, policy=find_alerts, default=1, budget=budget)
    scores[found.split :] *= 5
    labels[found.split :] = np.roll(labels[found.split :], 777)
    again = calibrate(scores, labels, policy=find_alerts, default=1, budget=budget)
    assert not found.label_free
    assert {"budget", "default", "maximum", "percentile", "earlier_f1"} < thresholds(found).keys()
    assert (thresholds(again), again.recommended.name) == (thresholds(found), found.recommended.name)


@pytest.mark.parametrize("start", [10_000, 40_000])
def test_with_one_event_the_recommendation_is_the_one_without_labels(start):
    scores, labels = stream([start])
    found = calibrate(scores, labels, policy=find_alerts, default=1)
    assert found.label_free
    assert (
        found.recommended.threshold == calibrate(scores, policy=find_alerts, default=1).recommended.threshold
    )
    assert found.recommended.whole.caught == 1
    assert found.ceiling.point == best_f1(labels, scores)


def test_each_candidate_is_counted_through_the_policy_on_the_later_part():
    scores, _ = stream()
    found = calibrate(scores, policy=find_alerts, default=1, current=0.8, debounce=2)
    for candidate in found.candidates.values():
        fired = [alert.fired for alert in find_alerts(scores, candidate.threshold, 2)]
        assert candidate.later.false_alerts == sum(index >= found.split for index in fired)
    assert found.candidates["current"].later.false_alerts > 0


def test_labels_find_a_threshold_for_events_that_the_budget_would_miss():
    scores, labels = stream(range(1000, SIZE, 1500), height=0.65)
    found = calibrate(scores, labels, policy=find_alerts, default=1)
    assert found.recommended.later.event_f1 > found.candidates["budget"].later.event_f1
    assert found.recommended.point.f1 <= found.ceiling.point.f1


def test_an_event_across_the_split_is_not_judged():
    scores, labels = stream([5000, 10_000, 15_000, 29_990, 40_000])
    assert calibrate(scores, labels).recommended.later.events == 1


def test_a_quiet_default_stays_and_a_noisy_one_goes():
    scores = stream()[0][:8000]
    assert calibrate(scores / 1.5, policy=find_alerts, default=1).recommended.name == "default"
    assert calibrate(scores, policy=find_alerts, default=1).recommended.threshold > 1.2


def test_a_budget_finer_than_the_data_is_an_extrapolation():
    scores, _ = stream()
    assert calibrate(scores, budget="1/100k").extrapolated
    assert not calibrate(scores, budget="10/100k").extrapolated


def test_a_peak_that_someone_confirmed_as_normal_is_not_set_aside():
    scores, confirmed = stream(range(2000, 28_000, 4000))
    assert calibrate(scores).recommended.threshold < 2
    assert calibrate(scores, normal=confirmed).recommended.threshold > 3


def test_a_lead_turns_an_early_warning_into_a_catch():
    scores, labels = stream([40_000])
    late, minutes = np.roll(labels, 100), np.arange(SIZE) * 60 * 10**9
    assert calibrate(scores, late).recommended.later.caught == 0
    assert calibrate(scores, late, lead="2 hours", timestamps=minutes).recommended.later.median_delay == -100


def test_the_ranges_are_the_exact_ones():
    scores, labels = stream([35_000, 40_000])
    labels[45_000] = True
    later = calibrate(scores, labels, default=1.2).candidates["default"].later
    assert later.catch_range == pytest.approx(stats.binomtest(2, 3).proportion_ci(0.9))
    fewest, most = np.array(later.false_per_100k_range) * later.samples / 1e5
    count = later.false_alerts
    assert [stats.poisson.sf(count - 1, fewest), stats.poisson.cdf(count, most)] == pytest.approx([0.05] * 2)


@pytest.mark.parametrize(
    ("scores", "labels", "cause"),
    [([np.nan] * 9, None, "at least 2 scores"), ([1, 2, 3], [0, 1], "2 labels but 3 scores")],
)
def test_bad_input_is_named(scores, labels, cause):
    with pytest.raises(ValueError, match=cause):
        calibrate(scores, labels)


SCORES = st.sampled_from([np.nan, np.inf, -np.inf, 0.0, 1.0, 1e300, 1e-300]) | st.floats(-1e6, 1e6)


@given(st.lists(st.tuples(SCORES, st.booleans(), st.integers(1, 120)), max_size=25), st.integers(1, 3))
def test_any_scores_and_labels_get_a_finite_threshold(stretches, debounce):
    scores, labels, lengths = zip((0.5, False, 2), *stretches, strict=True)
    found = calibrate(
        np.repeat(scores, lengths), np.repeat(labels, lengths), policy=find_alerts, debounce=debounce
    )
    assert np.isfinite(found.recommended.threshold)


@pytest.mark.parametrize("unit", ["s", "us", "ns"])
def test_timestamps_of_any_unit_give_the_same_interval(unit):
    times = (np.datetime64("2024-01-01T00:00") + np.arange(SIZE)).astype(f"M8[{unit}]")
    assert calibrate(stream()[0], timestamps=times, budget="1/day").interval == 60
    with pytest.raises(ValueError, match="50,000 samples but 49,999 timestamps"):
        calibrate(stream()[0], timestamps=times[1:])


def test_a_debounce_below_one_is_refused():
    with pytest.raises(ValueError, match="debounce must be"):
        calibrate(stream()[0], debounce=0)


def test_a_policy_that_takes_timestamps_gets_each_score_with_its_own():
    scores, labels = stream(range(2000, SIZE, 4000), height=0.7)
    scores[:1000] = np.nan
    seconds = np.arange(SIZE)
    seconds[20_000:] -= 3600  # the clock steps back
    calls = []

    def policy(given, threshold, debounce, timestamps):
        present = np.flatnonzero(~np.isnan(given))
        assert np.array_equal(given[present], scores[present])
        calls.append(np.array_equal(timestamps.astype("M8[s]").astype(int), seconds[: len(given)]))
        return runs(given, threshold, debounce)

    calibrate(scores, labels, policy=policy, timestamps=seconds.astype("M8[s]"))
    assert set(calls) == {True}
