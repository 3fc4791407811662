"""Metrics that count events and alerts, not samples."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Protocol, Self

import numpy as np
from numpy.typing import ArrayLike

from offline_eval.metrics.inputs import paired, require_both_classes, times_of
from offline_eval.metrics.labels import Ints, Mask, as_labels, count_within, cover, event_ranges
from offline_eval.metrics.times import DAY, MINUTE, earlier, elapsed, later

TOLERANCE = 100  # samples
NEAR = 10 * MINUTE  # the same, where there is time


class Alert(Protocol):
    """What the metrics need of an alert: sample indices, with `end` None while it is open."""

    @property
    def fired(self) -> int: ...
    @property
    def end(self) -> int | None: ...


@dataclass(frozen=True)
class EventMetrics:
    """The events that alerts caught, and the alerts that were false."""

    samples: int  # that were judged
    events: int
    caught: int
    caught_by_chance: float  # expected of as many alerts at random times
    delays: tuple[int, ...]  # for each caught event, samples from its start to its first alert
    median_delay: float | None
    missed: tuple[int, ...]  # where each of the other events starts
    alerts: int
    false_alerts: int
    false_fired: tuple[int, ...]  # where each false alert fired
    false_per_100k: float
    false_per_day: float | None
    normal_time_in_alert: float  # a share of the normal samples


@dataclass(frozen=True)
class Events:
    """Labelled events, each with the samples from `opens` to `closes` in which an alert catches it."""

    labels: Mask
    starts: Ints
    ends: Ints
    opens: Ints
    closes: Ints
    while_open: bool  # an alert that fired before and is still open catches one too

    @classmethod
    def by_count(cls, labels: Mask, lead: int = 0) -> Self:
        starts, ends = event_ranges(labels)
        return cls(labels, starts, ends, starts - lead, ends + TOLERANCE, while_open=False)

    @classmethod
    def in_time(cls, labels: Mask, clock: Ints, near: int = NEAR, lead: int = 0) -> Self:
        """Incidents: runs of labels up to three times `near` apart are one."""
        starts, ends = event_ranges(labels)
        joined = np.flatnonzero(clock[starts[1:]] - clock[ends[:-1]] <= 3 * near)
        starts, ends = np.delete(starts, joined + 1), np.delete(ends, joined)
        opens = np.minimum(earlier(clock, starts, near), starts - lead)
        return cls(labels, starts, ends, opens, later(clock, ends, near), while_open=True)

    def near(self) -> Mask:
        """The samples at which an alert catches some event."""
        return cover(self.opens, self.closes, len(self.labels))

    def count(self, alerts: Iterable[Alert], judged: Mask, normal: Mask | None = None) -> EventMetrics:
        """An alert on samples that are confirmed as `normal` is false, however near an event it is."""
        size, samples = len(self.labels), int(np.count_nonzero(judged))
        fired, last = alert_spans(alerts, size)
        unlabelled = judged & ~self.labels
        alerting = int(np.count_nonzero(cover(fired, last, size) & unlabelled))
        order = np.argsort(fired)
        fired, last = (each[order][judged[fired[order]]] for each in (fired, last))
        until = last if self.while_open else fired
        real = count_within(self.near(), fired, until) > 0
        if normal is not None:
            real &= self.labels[fired] | (count_within(normal, fired, last) == 0)

        chances = count_within(judged, self.opens, self.closes) + np.sum(until - fired) / max(len(fired), 1)
        seen = count_within(judged & self.labels, self.starts, self.ends) > 0
        reaching = np.searchsorted(np.maximum.accumulate(until[real]), self.opens)
        first = np.append(fired[real], np.iinfo(np.int64).max)[reaching]
        caught = first <= self.closes
        delays = (np.maximum(first, self.opens) - self.starts)[caught & seen]
        return EventMetrics(
            samples=samples,
            events=int(np.count_nonzero(seen)),
            caught=len(delays),
            caught_by_chance=float(np.sum(1 - (1 - min(len(fired) / samples, 1)) ** chances[seen])),
            delays=tuple(delays.tolist()),
            median_delay=float(np.median(delays)) if len(delays) else None,
            missed=tuple(self.starts[~caught & seen].tolist()),
            alerts=len(fired),
            false_alerts=int(np.count_nonzero(~real)),
            false_fired=tuple(fired[~real].tolist()),
            false_per_100k=int(np.count_nonzero(~real)) / samples * 100_000,
            false_per_day=None,
            normal_time_in_alert=alerting / (int(np.count_nonzero(unlabelled)) or 1),
        )


def event_metrics(
    labels: ArrayLike,
    alerts: Iterable[Alert],
    *,
    judged: ArrayLike | None = None,
    lead: int = 0,
    timestamps: ArrayLike | None = None,
) -> EventMetrics:
    """Count the events that alerts catch, by firing from an event's start to 100 samples after its end.

    Args:
        labels: 0 or 1 for each sample. They may be all 0.
        alerts: Objects with the sample indices `fired` and `end`, which is None while the alert is open.
        judged: A mask of the samples that count, with the alerts that fire at them and their events.
        lead: Samples before an event in which an alert catches it too.
        timestamps: `datetime64`, pandas' times or Unix nanoseconds. The default is the index of `labels`.

    Returns:
        The counts and rates. An alert that catches nothing is false.

    >>> from types import SimpleNamespace as Span
    >>> labels = np.arange(1000) // 10 == 50
    >>> result = event_metrics(labels, [Span(fired=20, end=30), Span(fired=504, end=520)])
    >>> result.caught, result.false_alerts, result.delays
    (1, 1, (4,))
    """
    mask = as_labels(labels)
    counted = np.ones_like(mask) if judged is None else as_labels(judged)
    if len(counted) != len(mask):
        raise ValueError(f"there are {len(mask):,} labels but {len(counted):,} judged flags")
    if not counted.any():
        raise ValueError("there are no samples to judge")
    if lead < 0:
        raise ValueError(f"the lead must be 0 or more, not {lead}")
    found, times = Events.by_count(mask, lead).count(alerts, counted), times_of(timestamps, len(mask), labels)
    days = 0.0 if times is None else float(np.diff(elapsed(times))[counted[1:]].sum() / DAY)
    return replace(found, false_per_day=found.false_alerts / days) if days else found


def in_alert(alerts: Iterable[Alert], length: int) -> Mask:
    """A mask of `length` samples, true from the firing of each of the `alerts` to its end."""
    return cover(*alert_spans(alerts, length), length)


def alert_spans(alerts: Iterable[Alert], length: int) -> tuple[Ints, Ints]:
    """The first and the last sample at which each alert is open."""
    spans = [(alert.fired, length - 1 if alert.end is None else alert.end) for alert in alerts]
    fired, last = np.array(spans, np.int64).reshape(-1, 2).T
    outside = fired[(fired < 0) | (fired >= length)]
    if len(outside):
        raise ValueError(
            f"an alert fires at sample {outside[0]}, outside the series, which is 0-{length - 1}"
        )
    return fired, last


def ucr_top1(labels: ArrayLike, scores: ArrayLike, train: int = 0) -> bool:
    """The UCR archive's test of one series.

    Args:
        labels: 0 or 1 for each sample.
        scores: One for each sample. Of equal highest scores, the first counts.
        train: The samples of the training part, which are not judged.

    Returns:
        Whether the highest score lies within `max(L, 100)` samples of an anomaly of length `L`.

    >>> ucr_top1(np.arange(1000) == 700, -abs(np.arange(1000) - 790), train=300)
    True
    """
    mask, numbers = paired(labels, scores)
    require_both_classes(mask)
    if train < 0 or np.isnan(numbers[train:]).all():
        raise ValueError(f"there is no score after a training part of {train:,} samples")
    top = train + np.argmax(numbers[train:] == np.nanmax(numbers[train:]))
    starts, ends = event_ranges(mask)
    slack = np.maximum(ends - starts + 1, TOLERANCE)
    return bool(np.any((starts - slack <= top) & (top <= ends + slack)))
