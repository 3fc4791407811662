from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from offline_eval import best_f1, event_metrics, labels_from_ranges, point_adjusted_f1, ucr_top1
from offline_eval.metrics.labels import count_within
from tests.offline_eval.metrics.cases import labelled, runs

LENGTH = 1500
SPANS = st.lists(st.tuples(st.integers(0, LENGTH - 60), st.integers(0, 59)), max_size=8)


def alerts_at(*fired, lasting=0):
    return [SimpleNamespace(fired=index, end=index + lasting) for index in fired]


@given(SPANS, SPANS, st.integers(0, 50), st.integers(0, 700))
def test_event_metrics_equal_a_count_by_hand(ranges, spans, lead, first):
    labels = labels_from_ranges([(start, start + size) for start, size in ranges], LENGTH)
    alerts = [SimpleNamespace(fired=start, end=start + size) for start, size in spans]
    result = event_metrics(labels, alerts, lead=lead, judged=np.arange(LENGTH) >= first)

    fired = [alert.fired for alert in alerts if alert.fired >= first]
    events = [(start, end) for start, end in runs(labels) if end >= first]
    catches = [[f - start for f in fired if start - lead <= f <= end + 100] for start, end in events]
    false = [f for f in fired if not any(start - lead <= f <= end + 100 for start, end in runs(labels))]
    normal = [t for t in range(first, LENGTH) if not labels[t]]
    assert result.events == len(events) == result.caught + len(result.missed)
    assert result.delays == tuple(min(each) for each in catches if each)
    assert result.false_fired == tuple(sorted(false))
    assert result.false_per_100k == pytest.approx(len(false) * 100_000 / (LENGTH - first))
    in_alert = [any(alert.fired <= t <= alert.end for alert in alerts) for t in normal]
    assert result.normal_time_in_alert == pytest.approx(np.mean(in_alert))


@pytest.mark.parametrize(("fired", "caught"), [(489, 0), (490, 1), (610, 1), (611, 0)])
def test_an_event_is_caught_from_its_lead_to_100_samples_after_it(fired, caught):
    result = event_metrics(labels_from_ranges([(500, 510)], 1000), alerts_at(fired), lead=10)
    assert (result.caught, result.false_alerts) == (caught, 1 - caught)


def test_one_endless_alert_catches_nothing():
    result = event_metrics(labels_from_ranges([(500, 510)], 1000), [SimpleNamespace(fired=0, end=None)])
    assert (result.caught, result.false_alerts, result.normal_time_in_alert) == (0, 1, 1)


def test_chance_is_what_random_alerts_catch():
    labels = labels_from_ranges([(start, start + 200) for start in range(500, 20_000, 2000)], 20_000)
    random = np.random.default_rng(0)
    results = [event_metrics(labels, alerts_at(*random.choice(20_000, 40))) for _ in range(300)]
    assert results[0].caught_by_chance == pytest.approx(np.mean([each.caught for each in results]), rel=0.05)


@pytest.mark.parametrize("hours", [np.arange(97) * 3600 * 10**9, np.arange(97).astype("datetime64[h]")])
def test_false_alerts_per_day_count_only_the_judged_time(hours):
    result = event_metrics(np.zeros(97), alerts_at(3, 60), judged=np.arange(97) > 48, timestamps=hours)
    assert result.false_per_day == 0.5


def test_an_alert_outside_the_series_is_named():
    with pytest.raises(ValueError, match="fires at sample 7"):
        event_metrics([0, 1], alerts_at(7))


@pytest.mark.parametrize(
    ("end", "top", "right"),
    [
        (1000, 900, True),
        (1000, 899, False),
        (1000, 1100, True),
        (1000, 1101, False),
        (1299, 1599, True),
        (1299, 699, False),
    ],
)
def test_top1_allows_the_anomalys_length_and_at_least_100(end, top, right):
    scores = (np.arange(2000) == top).astype(float)
    scores[[10, 600]] = 9, np.nan
    assert ucr_top1(labels_from_ranges([(1000, end)], 2000), scores, train=500) is right


@given(labelled(), st.integers(-3, 3))
def test_point_adjustment_equals_crediting_each_event_by_hand(case, threshold):
    labels, scores = case

    def f1(level):
        flags = scores >= level
        for start, end in runs(labels):
            flags[start : end + 1] = flags[start : end + 1].any()
        return 2 * (flags & labels).sum() / (flags.sum() + labels.sum())

    assert point_adjusted_f1(labels, scores, threshold).f1 == pytest.approx(f1(threshold))
    assert point_adjusted_f1(labels, scores).f1 == pytest.approx(max(map(f1, scores)))


def test_point_adjustment_flatters_random_scores_on_long_events():
    labels = np.arange(50_000) % 10_000 < 1000
    scores = np.random.default_rng(7).random(len(labels))
    adjusted = point_adjusted_f1(labels, scores)
    assert min(adjusted.f1, adjusted.random_f1) > 0.9
    assert best_f1(labels, scores).f1 < 0.2


def test_unscored_samples_do_not_join_two_events():
    assert point_adjusted_f1([1, 0, 1, 0], [5, np.nan, 0, 1], threshold=5).f1 == 2 / 3


@given(st.lists(st.booleans(), max_size=20), st.integers(-5, 25), st.integers(0, 25))
def test_a_range_counts_the_marked_samples_inside_it_even_if_it_overhangs(mask, start, length):
    counted = count_within(np.array(mask, bool), np.array([start]), np.array([start + length]))
    assert counted.tolist() == [sum(start <= i <= start + length for i in np.flatnonzero(mask))]
