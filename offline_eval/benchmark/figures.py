"""One detector's figures on one series."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from offline_eval.metrics.events import TOLERANCE, Alert, event_metrics, in_alert, ucr_top1
from offline_eval.metrics.incidents import incident_f1
from offline_eval.metrics.labels import Floats, Mask, event_ranges
from offline_eval.metrics.nab import nab_score
from offline_eval.metrics.point_adjusted import adjusted_point
from offline_eval.metrics.ranges import affiliation_f1, range_f1
from offline_eval.metrics.ranking import Sweep
from offline_eval.metrics.vus import vus, vus_window
from offline_eval.series import Series

# "located" scores use later samples; of "given" ones, made by another tool, that is not known.
View = Literal["causal", "located", "given", "baseline"]


@dataclass(frozen=True)
class Row:
    """A figure is None where it is not defined: with no events to rank, or no alerts to count."""

    series: str
    dataset: str | None = None
    source: str | None = None
    detector: str | None = None  # None if the series itself could not be used
    view: View | None = None
    samples: int | None = None  # judged
    seconds: float | None = None  # in the detector, by the clock
    roc_auc: float | None = None
    pr_auc: float | None = None
    best_f1: float | None = None
    point_adjusted_f1: float | None = None
    vus_pr: float | None = None
    vus_roc: float | None = None
    top1: bool | None = None
    events: int | None = None
    caught: int | None = None
    caught_by_chance: float | None = None
    false_alerts: int | None = None
    anomalous: int | None = None  # samples
    anomalous_in_alert: int | None = None
    normal_in_alert: int | None = None
    blamed: int | None = None  # caught events for which both the alert and the data set name channels
    blamed_rightly: int | None = None  # those whose first alert puts one of the data set's first
    incident_f1: float | None = None  # this and the counts behind it, for a series with timestamps
    incidents: int | None = None
    incidents_caught: int | None = None
    incidents_in_time: int | None = None
    alerts_near_no_incident: int | None = None
    weeks: float | None = None
    affiliation_f1: float | None = None  # of the samples in alert
    range_f1: float | None = None
    nab_points: float | None = None  # in NAB's standard profile, up to 2 for each window
    error: str | None = None


def ranking_figures(series: Series, labels: Mask, scores: Floats) -> dict[str, Any]:
    """The figures that need no threshold. `scores` is NaN at the samples that are not judged."""
    judged = ~np.isnan(scores)
    if not labels[judged].any() or labels[judged].all():
        return {}
    sweep = Sweep(labels, scores)
    # The leaderboard ranks every sample, so the warm-up is scored 0, or as low as any score.
    volumes = vus(labels, np.where(judged, scores, min(scores[judged].min(), 0)), vus_window(series.values))
    return {
        "roc_auc": sweep.roc_auc(),
        "pr_auc": sweep.pr_auc(),
        "best_f1": sweep.best_f1().f1,
        "point_adjusted_f1": adjusted_point(labels, scores).f1,
        "vus_pr": volumes.pr,
        "vus_roc": volumes.roc,
        "top1": ucr_top1(labels, scores),
    }


def alert_figures(series: Series, labels: Mask, judged: Mask, alerts: Sequence[Alert]) -> dict[str, Any]:
    """Counts, so that they can be pooled over series."""
    events = event_metrics(labels, alerts, judged=judged)
    alerting = in_alert(alerts, len(labels)) & judged
    blames = _blames(series, labels, alerts)
    figures: dict[str, Any] = {
        "events": events.events,
        "caught": events.caught,
        "caught_by_chance": events.caught_by_chance,
        "false_alerts": events.false_alerts,
        "anomalous": int(np.count_nonzero(labels & judged)),
        "anomalous_in_alert": int(np.count_nonzero(alerting & labels)),
        "normal_in_alert": int(np.count_nonzero(alerting & ~labels)),
        "blamed": len(blames),
        "blamed_rightly": sum(blames),
    }
    if 0 < labels[judged].mean() < 1:
        figures |= {
            each.__name__: each(labels[judged], alerting[judged]) for each in (affiliation_f1, range_f1)
        }
    if series.dataset == "NAB":
        fired = np.isin(np.arange(len(labels)), [alert.fired for alert in alerts])
        figures["nab_points"] = nab_score(labels, fired).points()
    if series.timestamps is None:
        return figures
    found = incident_f1(labels, alerts, series.timestamps, train=int(np.argmax(judged)))
    return figures | {
        "incident_f1": None if np.isnan(found.f1) else found.f1,
        "incidents": found.incidents,
        "incidents_caught": found.caught,
        "incidents_in_time": found.in_time,
        "alerts_near_no_incident": found.false_alerts,
        "weeks": found.weeks,
    }


def _blames(series: Series, labels: Mask, alerts: Sequence[Alert]) -> list[bool]:
    """For each caught event, whether its first alert puts one of the labelled channels first."""
    if not series.blame:
        return []
    right = []
    for start, end in zip(*event_ranges(labels), strict=True):
        labelled = {
            c for each in series.blame if each.start <= end and each.end >= start for c in each.channels
        }
        catching = (alert for alert in alerts if start <= alert.fired <= end + TOLERANCE)
        named = getattr(min(catching, key=lambda alert: alert.fired, default=None), "blame", ())
        if labelled and named:
            right.append(named[0] in labelled)
    return right
