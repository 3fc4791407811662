"""Rows pooled by data set, or by source within it."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any, get_args

from offline_eval.benchmark.figures import Row, View

MEANS = ("roc_auc", "pr_auc", "best_f1", "point_adjusted_f1", "vus_pr", "vus_roc", "top1")
# The figures by which each data set is known, the first of them foremost.
HEADLINES = {
    "UCR": ("top1",),
    "TSB-AD": ("vus_pr",),
    "NAB": ("caught", "false_alerts"),
    "SKAB": ("alert_f1", "false_alarm_rate"),
    "SMD": ("pr_auc", "best_f1", "blame"),
}
INCIDENTS = ("incident_f1", "false_per_week", "normal_time_in_alert")


@dataclass(frozen=True)
class Summary:
    """Figures that need no threshold are means over series; those from alerts are pooled."""

    dataset: str | None
    source: str | None  # None for a whole data set
    detector: str
    view: View
    series: int
    failed: int
    roc_auc: float | None
    pr_auc: float | None
    best_f1: float | None
    point_adjusted_f1: float | None
    vus_pr: float | None
    vus_roc: float | None
    top1: float | None
    events: int | None = None
    caught: int | None = None
    caught_by_chance: float | None = None
    false_alerts: int | None = None
    false_per_100k: float | None = None
    alert_f1: float | None = None  # of time in alert, over the series that have events, as SKAB defines it
    false_alarm_rate: float | None = None  # those series' share of normal time in alert
    blame: float | None = None  # the share of caught events whose first blamed channel is a labelled one
    incident_f1: float | None = None  # this and the rest, over the series that have timestamps
    incidents: int | None = None
    incidents_caught: int | None = None
    incidents_in_time: int | None = None
    false_per_week: float | None = None
    normal_time_in_alert: float | None = None

    @property
    def headline(self) -> tuple[str, ...]:
        """The names of the data set's own figures."""
        return HEADLINES.get(self.dataset or "", ("vus_pr",) if self.incidents is None else INCIDENTS)


def summarise(rows: Iterable[Row], *, by_source: bool = False) -> list[Summary]:
    """Of the `rows`, a summary for each view, detector and data set (or source), causal figures first."""
    groups = defaultdict(list)
    for row in _with_failed_views(list(rows)):
        if row.detector is not None and row.view is not None:
            groups[row.dataset, row.source if by_source else None, row.detector, row.view].append(row)
    summaries = [_pooled(*key, group) for key, group in groups.items()]
    return sorted(summaries, key=lambda s: (s.dataset or "", s.source or "", get_args(View).index(s.view)))


def _with_failed_views(rows: list[Row]) -> list[Row]:
    """A failure leaves one row. It counts against the located figures too, if the detector has any."""
    locating = {row.detector for row in rows if row.view == "located"}
    failed = [row for row in rows if row.error and row.view == "causal" and row.detector in locating]
    return rows + [replace(row, view="located") for row in failed]


def _pooled(dataset: str | None, source: str | None, detector: str, view: View, rows: list[Row]) -> Summary:
    means: dict[str, Any] = {name: _mean([getattr(row, name) for row in rows]) for name in MEANS}
    summary = Summary(
        dataset, source, detector, view, len(rows), sum(bool(row.error) for row in rows), **means
    )
    if all(row.error or row.events is None for row in rows):
        return summary

    def total(name: str, among: list[Row] = rows) -> int:
        return sum(getattr(row, name) or 0 for row in among)

    eventful = [row for row in rows if row.events]
    anomalous, hits = total("anomalous"), total("anomalous_in_alert")
    false = total("normal_in_alert", eventful)
    summary = replace(
        summary,
        events=total("events"),
        caught=total("caught"),
        caught_by_chance=total("caught_by_chance"),
        false_alerts=total("false_alerts"),
        false_per_100k=_ratio(100_000 * total("false_alerts"), total("samples")),
        alert_f1=_ratio(2 * hits, anomalous + hits + false),
        false_alarm_rate=_ratio(false, total("samples", eventful) - anomalous),
        blame=_ratio(total("blamed_rightly"), total("blamed")),
    )
    if not (timed := [row for row in rows if row.incidents is not None]):
        return summary
    incidents, caught, stray = map(total, ("incidents", "incidents_caught", "alerts_near_no_incident"))
    normal = total("samples", timed) - total("anomalous", timed)
    return replace(
        summary,
        incident_f1=_ratio(2 * caught, incidents + caught + stray),
        incidents=incidents,
        incidents_caught=caught,
        incidents_in_time=total("incidents_in_time"),
        false_per_week=_ratio(stray, total("weeks")),
        normal_time_in_alert=_ratio(total("normal_in_alert", timed), normal),
    )


def _mean(figures: list[float | None]) -> float | None:
    defined = [figure for figure in figures if figure is not None]
    return fmean(defined) if defined else None


def _ratio(part: int, whole: int) -> float | None:
    return part / whole if whole else None
