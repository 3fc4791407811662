"""Metrics that count events and alerts, not samples."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from offline_eval.metrics.inputs import paired, require_both_classes, times_of
from offline_eval.metrics.labels import Ints, Mask, as_labels, count_within, cover, event_ranges
from offline_eval.metrics.times import DAY, elapsed

TOLERANCE = 100  # samples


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
    samples = int(np.count_nonzero(counted))
    if not samples:
        raise ValueError("there are no samples to judge")
    if lead < 0:
        raise ValueError(f"the lead must be 0 or more, not {lead}")
    every_fired, last = alert_spans(alerts, len(mask))
    fired = np.sort(every_fired[counted[every_fired]])
    starts, ends = event_ranges(mask)
    false = fired[~cover(starts - lead, ends + TOLERANCE, len(mask))[fired]]

    seen = count_within(counted, starts, ends) > 0
    starts, ends = starts[seen], ends[seen]
    first = np.append(fired, np.iinfo(np.int64).max)[np.searchsorted(fired, starts - lead)]
    caught = first <= ends + TOLERANCE
    delays = (first - starts)[caught]
    chances = count_within(counted, starts - lead, ends + TOLERANCE)
    normal = counted & ~mask
    alerting = int(np.count_nonzero(cover(every_fired, last, len(mask)) & normal))
    times = times_of(timestamps, len(mask), labels)
    days = 0.0 if times is None else float(np.diff(elapsed(times))[counted[1:]].sum() / DAY)
    return EventMetrics(
        samples=samples,
        events=len(starts),
        caught=len(delays),
        caught_by_chance=float(np.sum(1 - (1 - min(len(fired) / samples, 1)) ** chances)),
        delays=tuple(delays.tolist()),
        median_delay=float(np.median(delays)) if len(delays) else None,
        missed=tuple(starts[~caught].tolist()),
        alerts=len(fired),
        false_alerts=len(false),
        false_fired=tuple(false.tolist()),
        false_per_100k=len(false) / samples * 100_000,
        false_per_day=len(false) / days if days > 0 else None,
        normal_time_in_alert=alerting / (int(np.count_nonzero(normal)) or 1),
    )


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
