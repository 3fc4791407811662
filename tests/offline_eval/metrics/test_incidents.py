from types import SimpleNamespace as Span

import numpy as np
import pytest

from offline_eval import IncidentMetrics, incident_f1


def slow_counts(labels, alerts, minutes, train):
    """The definition, sample by sample: incidents, caught, in time, false alerts, normal samples in alert."""
    incidents = []
    for i in range(train, len(labels)):
        if not labels[i]:
            continue
        if incidents and (incidents[-1][1] == i - 1 or minutes[i] - minutes[incidents[-1][1]] <= 30):
            incidents[-1][1] = i
        else:
            incidents.append([i, i])

    def near(i, first, last):
        return first - 1 <= i <= last + 1 or minutes[first] - 10 <= minutes[i] <= minutes[last] + 10

    spans = [range(a.fired, len(labels) if a.end is None else a.end + 1) for a in alerts]
    spans = [span for span in spans if span[-1] >= train]
    found = [[s for s in spans if any(near(i, *incident) for i in s)] for incident in incidents]
    in_time = sum(
        any(s[0] <= first + 1 or minutes[s[0]] <= minutes[first] + 10 for s in some)
        for (first, _), some in zip(incidents, found, strict=True)
    )
    false = sum(not any(s in some for some in found) for s in spans)
    alerting = sum(not labels[i] and any(i in s for s in spans) for i in range(train, len(labels)))
    return len(incidents), sum(map(bool, found)), in_time, false, alerting


@pytest.mark.parametrize("steps", [[1], [5], [60], [0, 1, 2, 10, 31]])
def test_counts_equal_those_of_the_definition(steps):
    rng = np.random.default_rng(len(steps) + steps[0])
    for _ in range(60):
        minutes = np.cumsum(rng.choice(steps, 300))
        labels = np.convolve(rng.random(300) < 0.02, np.ones(rng.integers(1, 25)))[:300] > 0
        fired = rng.integers(0, 300, rng.integers(0, 9)).tolist()
        ends = [None if rng.random() < 0.05 else min(at + int(rng.integers(15)), 299) for at in fired]
        alerts = [Span(fired=at, end=end) for at, end in zip(fired, ends, strict=True)]
        train = int(rng.integers(0, 100))
        got = incident_f1(labels, alerts, minutes.astype("datetime64[m]"), train=train)
        counts = got.incidents, got.caught, got.in_time, got.false_alerts, got.normal_samples_in_alert
        assert counts == slow_counts(labels, alerts, minutes, train)
        assert got.weeks == pytest.approx((minutes[-1] - minutes[train]) / 10_080)


def test_series_pool_by_their_counts():
    pooled = IncidentMetrics(3, 2, 1, 0, 1.0, 100, 0) + IncidentMetrics(1, 1, 1, 3, 5.0, 300, 8)
    assert (pooled.f1, pooled.false_per_week, pooled.normal_time_in_alert) == (0.6, 0.5, 0.02)


@pytest.mark.parametrize("wrong", ["1970-01-01", "2031-01-01"])
def test_a_wrong_timestamp_changes_no_figure(wrong):
    times = np.datetime64("2026-03-01T00:00") + np.arange(2000)
    labels, alerts = np.arange(2000) // 20 == 50, [Span(fired=300, end=310), Span(fired=1004, end=1030)]
    right = incident_f1(labels, alerts, times)
    times[600] = wrong
    assert incident_f1(labels, alerts, times) == right
