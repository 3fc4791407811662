import numpy as np

import monitor
from monitor.reporting import Request, report_on_file
from offline_eval import Series


def test_another_tools_probabilities_get_a_threshold_that_they_can_reach():
    labels = np.arange(5000) // 10 == 400
    scores = np.where(labels, 0.97, np.random.default_rng(0).beta(2, 30, 5000))
    report = report_on_file(Series("s", np.empty((5000, 0)), labels=labels, scores=scores), Request())
    outcome = report.calibration.recommended.whole
    assert (outcome.caught, outcome.false_alerts) == (1, 0)


def test_an_alert_has_the_kind_that_scoring_gives_it():
    values = np.random.default_rng(0).normal(size=(8000, 1))
    values[6000:] += 20
    [alert] = [each for each in monitor.score(values).alerts if each.fired == 6000]
    [episode] = [
        each for each in report_on_file(Series("s", values), Request()).episodes if each.fired == 6000
    ]
    assert episode.kind == alert.kind == "level shift"
