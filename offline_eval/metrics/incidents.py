"""Incident F1: how alerts on a series with timestamps look to the person on call."""

from collections.abc import Iterable
from dataclasses import astuple, dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from offline_eval.metrics.events import NEAR, Alert, Events, alert_spans
from offline_eval.metrics.inputs import times_of
from offline_eval.metrics.labels import as_labels, count_within, cover
from offline_eval.metrics.times import WEEK, elapsed, later


@dataclass(frozen=True, repr=False)
class IncidentMetrics:
    """Counts of incidents and alerts. They add up, so `sum(results, IncidentMetrics())` pools series.

    Attributes:
        incidents: Runs of labels, joined where they are up to 30 minutes apart.
        caught: Incidents with an alert open within 10 minutes of them.
        in_time: Those whose alert fired no later than 10 minutes after their start.
        false_alerts: Alerts near no incident.
        weeks: The time that was judged.
        normal_samples: Judged samples without a label.
        normal_samples_in_alert: Those of them at which an alert was open.
    """

    incidents: int = 0
    caught: int = 0
    in_time: int = 0
    false_alerts: int = 0
    weeks: float = 0.0
    normal_samples: int = 0
    normal_samples_in_alert: int = 0

    @property
    def f1(self) -> float:
        """`2 * caught / (incidents + caught + false_alerts)`; NaN with neither incidents nor alerts."""
        return _ratio(2 * self.caught, self.incidents + self.caught + self.false_alerts)

    @property
    def false_per_week(self) -> float:
        """False alerts for each week of each series."""
        return _ratio(self.false_alerts, self.weeks)

    @property
    def normal_time_in_alert(self) -> float:
        """The share of normal samples in alert. One endless alert has an F1 of 1, and a share of 1 here."""
        return _ratio(self.normal_samples_in_alert, self.normal_samples)

    def __add__(self, other: Self) -> Self:
        return type(self)(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))

    def __repr__(self) -> str:
        return (
            f"<IncidentMetrics: F1 {self.f1:.3f}, {self.caught} of {self.incidents} caught, "
            f"{self.in_time} in time, {self.false_per_week:.2f} false alerts a week, "
            f"{self.normal_time_in_alert:.2%} of normal time in alert>"
        )


def _ratio(part: float, whole: float) -> float:
    return part / whole if whole else np.nan


def incident_f1(
    labels: ArrayLike, alerts: Iterable[Alert], timestamps: ArrayLike | None = None, *, train: int = 0
) -> IncidentMetrics:
    """Match alerts with labelled incidents, within 10 minutes or one sample, whichever is longer.

    Args:
        labels: 0 or 1 for each sample. They may be all 0.
        alerts: Objects with the sample indices `fired` and `end`, which is None while the alert is open.
        timestamps: `datetime64`, pandas' times or Unix nanoseconds. The default is the index of `labels`.
        train: The samples of the warm-up, which are not judged.

    Returns:
        The counts, with `f1`, `false_per_week` and `normal_time_in_alert`.

    >>> from types import SimpleNamespace as Span
    >>> minutes = np.arange(10_081).astype("datetime64[m]")
    >>> labels = np.arange(10_081) // 10 == 50
    >>> result = incident_f1(labels, [Span(fired=20, end=30), Span(fired=504, end=520)], minutes)
    >>> round(result.f1, 2), result.in_time, result.false_per_week
    (0.67, 1, 1.0)
    """
    mask = as_labels(labels)
    size = len(mask)
    if not 0 <= train < size:
        raise ValueError(f"a warm-up of {train:,} samples leaves none of {size:,} to judge")
    if (times := times_of(timestamps, size, labels)) is None:
        raise ValueError("incident F1 takes timestamps: without any, use event_metrics")
    clock = elapsed(times)
    fired, last = alert_spans(alerts, size)
    fired, last = fired[last >= train], last[last >= train]

    events = Events.in_time(mask & (np.arange(size) >= train), clock)
    starts, opens = events.starts, events.opens
    alerting, normal = cover(fired, last, size), ~mask[train:]
    return IncidentMetrics(
        incidents=len(starts),
        caught=int(np.count_nonzero(count_within(alerting, opens, events.closes))),
        in_time=int(np.count_nonzero(count_within(alerting, opens, later(clock, starts, NEAR)))),
        false_alerts=int(np.count_nonzero(count_within(events.near(), fired, last) == 0)),
        weeks=int(clock[-1] - clock[train]) / WEEK,
        normal_samples=int(np.count_nonzero(normal)),
        normal_samples_in_alert=int(np.count_nonzero(normal & alerting[train:])),
    )
