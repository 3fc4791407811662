"""Rows pooled by data set, or by source within it."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields, replace
from typing import Any, get_args

from offline_eval.benchmark.figures import Row, View

RANKING = ("roc_auc", "pr_auc", "best_f1", "point_adjusted_f1", "vus_pr", "vus_roc", "top1")
# Figures that are pooled over series, each as a row's share of a numerator and a denominator.
RATIOS: dict[str, tuple[str, Callable[[Any], tuple[float, float]]]] = {  # with the field that a row must have
    "false_per_100k": ("events", lambda r: (100_000 * r.false_alerts, r.samples)),
    "alert_f1": (
        "events",
        lambda r: (
            2 * r.anomalous_in_alert,
            r.anomalous + r.anomalous_in_alert + r.normal_in_alert * (r.events > 0),
        ),
    ),
    "false_alarm_rate": (
        "events",
        lambda r: (r.normal_in_alert, r.samples - r.anomalous) if r.events else (0, 0),
    ),
    "blame": ("events", lambda r: (r.blamed_rightly, r.blamed)),
    "nab_score": ("nab_points", lambda r: (100 * r.nab_points, 2 * r.events)),
    "incident_f1": (
        "incidents",
        lambda r: (2 * r.incidents_caught, r.incidents + r.incidents_caught + r.alerts_near_no_incident),
    ),
    "false_per_week": ("incidents", lambda r: (r.alerts_near_no_incident, r.weeks)),
    "normal_time_in_alert": ("incidents", lambda r: (r.normal_in_alert, r.samples - r.anomalous)),
}
EVENT_COUNTS = ("events", "caught", "caught_by_chance", "false_alerts")
TOTALS = (*EVENT_COUNTS, "incidents", "incidents_caught", "incidents_in_time")
# The figures by which each data set is known, the first of them foremost.
HEADLINES = {
    "UCR": ("top1",),
    "TSB-AD": ("vus_pr",),
    "NAB": ("nab_score", "caught", "false_alerts"),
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
    affiliation_f1: float | None = None  # means over series, of the samples in alert
    range_f1: float | None = None
    nab_score: float | None = None  # the standard profile, at the detector's own threshold

    @property
    def headline(self) -> tuple[str, ...]:
        """The names of the data set's own figures."""
        names = HEADLINES.get(self.dataset or "", INCIDENTS)
        return ("vus_pr",) if getattr(self, names[0]) is None else names


def summarise(rows: Iterable[Row], *, by_source: bool = False) -> list[Summary]:
    """Of the `rows`, a summary for each view, detector and data set (or `by_source`), causal ones first."""
    groups = defaultdict(list)
    for row in with_failed_views(list(rows)):
        if row.detector is not None and row.view is not None:
            groups[row.dataset, row.source if by_source else None, row.detector, row.view].append(row)
    summaries = [_pooled(*key, group) for key, group in groups.items()]
    return sorted(summaries, key=lambda s: (s.dataset or "", s.source or "", get_args(View).index(s.view)))


def with_failed_views(rows: list[Row]) -> list[Row]:
    """A failure leaves one row. It counts against the located figures too, if the detector has any."""
    locating = {row.detector for row in rows if row.view == "located"}
    failed = [row for row in rows if row.error and row.view == "causal" and row.detector in locating]
    return rows + [replace(row, view="located") for row in failed]


def parts(figure: str, row: Row) -> tuple[float, float] | None:
    """What a row adds to a figure's numerator and denominator. One that is not in `RATIOS` is a mean."""
    needed, shares = RATIOS.get(figure, (figure, lambda row: (getattr(row, figure), 1)))
    return None if getattr(row, needed) is None else shares(row)


def _pooled(dataset: str | None, source: str | None, detector: str, view: View, rows: list[Row]) -> Summary:
    """A failure counts as catching nothing, but only for figures that the detector has elsewhere."""
    figures: dict[str, Any] = dict.fromkeys(field.name for field in fields(Summary)[6:])
    alerting = any(row.events is not None and not row.error for row in rows)
    for name in figures if alerting else RANKING:
        if name in TOTALS:
            counts = [count for row in rows if (count := getattr(row, name)) is not None]
            figures[name] = sum(counts) if counts else None
        else:
            shares = [each for row in rows if (each := parts(name, row))]
            whole = sum(whole for _, whole in shares)
            figures[name] = sum(part for part, _ in shares) / whole if whole else None
    return Summary(
        dataset, source, detector, view, len(rows), sum(bool(row.error) for row in rows), **figures
    )
