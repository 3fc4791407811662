import numpy as np

import monitor
from monitor.reporting import Request, report_on_file
from offline_eval import Series
from offline_eval.readers import ReadOptions, read


def test_another_tools_probabilities_get_a_threshold_that_they_can_reach():
    labels = np.arange(5000) // 10 == 400
    scores = np.where(labels, 0.97, np.random.default_rng(0).beta(2, 30, 5000))
    report = report_on_file(Series("s", np.empty((5000, 0)), labels=labels, scores=scores), Request())
    outcome = report.calibration.recommended.whole
    assert (outcome.caught, outcome.false_alerts) == (1, 0)


def test_an_alert_has_the_kind_that_scoring_gives_it(data):
    [series] = read(data / "ucr.zip", ReadOptions(only=("135_*",)))
    alert = max(monitor.score(series.values, series.train).alerts, key=lambda each: each.peak)
    assert max(report_on_file(series, Request()).alerts, key=lambda each: each.peak).kind == alert.kind
