import numpy as np
import pytest

import monitor
from monitor.alerts.alert import find_alerts, find_episodes
from monitor.alerts.episode import SEVERITIES
from monitor.alerts.notes import ECHO, KIND, LEVEL_SHIFT, SPIKE, STUCK, UNKNOWN, WIDTH
from monitor.engine.settings import Overrides, Rule, Rules
from tests.alerts.test_policy import every


def severities(episodes):
    return [SEVERITIES[level] for level in episodes["severity"]]


@pytest.mark.parametrize(
    ("scores", "kind", "expected"),
    [
        ([1.9] * 99, LEVEL_SHIFT, "info"),
        ([1.9] * 500, LEVEL_SHIFT, "warning"),
        ([2] * 19, LEVEL_SHIFT, "warning"),
        ([2] * 20, LEVEL_SHIFT, "critical"),
        ([2] * 20 + [1] * 500, LEVEL_SHIFT, "critical"),
        ([30] * 500, SPIKE, "warning"),
        ([30] + [3] * 500, LEVEL_SHIFT, "warning"),
        ([2] * 20, STUCK, "critical"),
        ([4] + [1] * 20, UNKNOWN, "critical"),
        ([30, 0] * 50, UNKNOWN, "warning"),
    ],
)
def test_only_a_score_that_stays_far_up_is_critical(scores, kind, expected):
    notes = np.zeros((len(scores), WIDTH), np.int16)
    notes[:, KIND] = kind
    assert severities(find_episodes(3 * np.array(scores), threshold=3, notes=notes)) == [expected]


def shifted(samples):
    notes = np.zeros((samples, WIDTH), np.int16)
    notes[:, KIND] = LEVEL_SHIFT
    return notes


@pytest.mark.parametrize("step", [0.1, 1, 15, 60, 80, 100, 120, 300, 3600])
def test_a_large_departure_pages_within_five_minutes_or_three_samples(step):
    [alert] = find_alerts([2] * 400, 1, 1, shifted(400), every(step, 400).astype(np.int64))
    assert alert.paged == 2 or (alert.paged > 2 and alert.paged * step <= 300)
    assert (alert.paged + 1) * step >= 180 or alert.paged == 29


@pytest.mark.parametrize("leap", [-(10**13), 10**13])
@pytest.mark.parametrize("where", [slice(0, 1), slice(1, 2), slice(3, 4), slice(2, None), slice(4, None)])
def test_a_wrong_timestamp_or_a_gap_does_not_page(leap, where):
    times = every(15, 5)
    times[where] += leap
    assert severities(find_episodes([9] * 5, 1, 1, shifted(5), times)) == ["warning"]


@pytest.mark.parametrize(
    ("step", "scores", "paged"),
    [
        (300, [1.2, 3, 3], 2),
        (300, [3, 1.2, 3], 2),
        (1, [3, 1.2, 3] * 20, 29),
        (60, [1.2, 3, 1.2, 3, 3], 4),
        (300, [1.2] * 5 + [3, 3], None),
    ],
)
def test_a_score_that_grows_or_dips_pages_as_soon(step, scores, paged):
    assert find_alerts(scores, 1, 1, shifted(len(scores)), every(step, len(scores)))[0].paged == paged


def test_a_small_departure_warns_after_half_an_hour():
    for samples, expected in ((6, "info"), (9, "warning")):
        assert severities(find_episodes([1.5] * samples, timestamps=every(300, samples))) == [expected]


@pytest.mark.parametrize(("value", "echo", "paged"), [(9, 0, 2), (0, 0, None), (9, 1, None)])
def test_a_spike_pages_only_if_its_values_stay_outside_the_band(value, echo, paged):
    notes, values = np.zeros((9, WIDTH), np.int16), np.full((9, 1), float(value))
    notes[:, KIND], notes[:, ECHO] = SPIKE, echo
    bands = np.tile([0.0, -1, 1], (9, 1, 1))
    assert find_alerts([5] * 9, 1, 1, notes, every(300, 9), values=values, bands=bands)[0].paged == paged


def test_an_alert_does_not_inherit_the_severity_of_the_one_before():
    assert severities(find_episodes([5] * 30 + [0] * 100 + [1])) == ["critical", "info"]


@pytest.mark.parametrize("detector", ["auto", "spc", "mlp", "usad"])
@pytest.mark.parametrize("step", [None, 1, 300])
@pytest.mark.parametrize(("length", "critical"), [(1, False), (200, True)])
def test_a_step_is_critical_and_a_far_higher_outlier_is_not(detector, step, length, critical):
    values = np.random.default_rng(0).normal(size=2500)
    values[1500 : 1500 + length] += 4000 / length
    timestamps = step and every(step, len(values)).view("datetime64[ns]")
    found = [alert.severity for alert in monitor.score(values, 1000, detector, timestamps=timestamps).alerts]
    assert found
    assert ("critical" in found) == critical


def test_bookkeeping_series_are_hushed_until_a_rule_says_otherwise():
    rules = Rules(Overrides(threshold=2), (Rule(labels={"job": "api"}, threshold=3),))
    names = (
        'go_gc_duration_seconds{job="node"}',
        'go_goroutines{job="node"}',
        'go_memstats_sys_bytes{job="api"}',
    )
    assert [rules.settings(name, Overrides()).threshold for name in names] == [1000, 2, 3]
