import numpy as np
import pytest

import monitor
from monitor.alerts.alert import find_episodes
from monitor.alerts.notes import DRIFT, KIND, LEVEL_SHIFT, SPIKE, STUCK, UNKNOWN, WIDTH
from monitor.alerts.severity import SEVERITIES, severity
from monitor.engine.settings import Overrides, Rule, Rules


def severities(episodes):
    return [SEVERITIES[level] for level in severity(episodes)]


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
        ([2] * 49, DRIFT, "warning"),
        ([2] * 50, DRIFT, "critical"),
        ([2] * 99, STUCK, "warning"),
        ([2] * 100, STUCK, "critical"),
        ([30] + [1] * 20, UNKNOWN, "critical"),
        ([30, 0] * 50, UNKNOWN, "warning"),
    ],
)
def test_only_a_score_that_stays_far_up_is_critical(scores, kind, expected):
    notes = np.zeros((len(scores), WIDTH), np.int16)
    notes[:, KIND] = kind
    assert severities(find_episodes(3 * np.array(scores), threshold=3, notes=notes)) == [expected]


def test_an_alert_does_not_inherit_the_severity_of_the_one_before():
    assert severities(find_episodes([5] * 30 + [0] * 100 + [1])) == ["critical", "info"]


@pytest.mark.parametrize("detector", ["auto", "spc"])
@pytest.mark.parametrize(("length", "critical"), [(1, False), (100, True)])
def test_a_step_is_critical_and_a_far_higher_outlier_is_not(detector, length, critical):
    values = np.random.default_rng(0).normal(size=2500)
    values[1500 : 1500 + length] += 2000 / length
    result = monitor.score(values, 1000, detector)
    found = severities(find_episodes(result.score, notes=result.notes))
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
