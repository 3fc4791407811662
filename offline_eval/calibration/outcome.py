"""What a threshold does on some part of a stream, with the uncertainty that few events leave."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import betaincinv, gammaincinv

from offline_eval.calibration.budget import DAY
from offline_eval.calibration.policy import Policy
from offline_eval.metrics.events import NEAR, Alert, EventMetrics, Events
from offline_eval.metrics.labels import Floats, Ints, Mask
from offline_eval.metrics.times import elapsed, with_times

TAIL = 0.05  # on each side, so every range is an exact 90% confidence interval


@dataclass(frozen=True)
class Outcome(EventMetrics):
    """Without labels there are no events, and every alert counts as false."""

    catch_range: tuple[float, float] | None  # for the share of events caught
    false_per_100k_range: tuple[float, float]

    @property
    def event_f1(self) -> float:
        return 2 * self.caught / max(self.caught + self.events + self.false_alerts, 1)


@dataclass(frozen=True)
class Replay:
    """How one stream's scores become alerts, and how those are counted."""

    policy: Policy
    debounce: int
    times: Ints | None
    interval: float | None  # seconds a sample; None if the times are no clock
    labels: Mask
    normal: Mask  # the samples that someone has confirmed to be normal
    lead: int = 0  # samples before an event in which an alert catches it

    @property
    def tolerance(self) -> int | None:
        """The nanoseconds by which an alert may miss an event: in a short series, a hundredth of it."""
        if self.times is None or self.interval is None:
            return None
        return min(NEAR, round(len(self.times) * self.interval * 1e9 / 100))

    @cached_property
    def events(self) -> Events:
        if self.times is None or self.tolerance is None:
            return Events.by_count(self.labels, self.lead)
        return Events.in_time(self.labels, elapsed(self.times[: len(self.labels)]), self.tolerance, self.lead)

    def before(self, split: int) -> Self:
        """The same, knowing nothing of the labels from `split` on."""
        return replace(self, labels=self.labels[:split], normal=self.normal[:split])

    def alerts(self, scores: Floats, threshold: float) -> Sequence[Alert]:
        """The alerts on the stream's first so many scores."""
        times = None if self.times is None else self.times[: len(scores)]
        return with_times(self.policy, times)(scores, threshold, self.debounce)

    def at(self, scores: Floats, threshold: float) -> Outcome:
        return self.judge(self.alerts(scores, threshold), ~np.isnan(scores))

    def judge(self, alerts: Sequence[Alert], judged: Mask) -> Outcome:
        """Count the alerts that fire at the `judged` samples."""
        found = self.events.count(alerts, judged, self.normal)
        fewest, most = (count / found.samples * 1e5 for count in _poisson_range(found.false_alerts))
        per_day = self.interval and found.false_alerts / (found.samples * self.interval) * DAY
        return Outcome(
            **vars(replace(found, false_per_day=per_day)),
            catch_range=_binomial_range(found.caught, found.events - found.caught) if found.events else None,
            false_per_100k_range=(fewest, most),
        )


def _poisson_range(count: int) -> tuple[float, float]:
    """Garwood's interval for the mean."""
    return float(gammaincinv(count, TAIL)) if count else 0.0, float(gammaincinv(count + 1, 1 - TAIL))


def _binomial_range(hits: int, misses: int) -> tuple[float, float]:
    """Clopper and Pearson's interval for the share of hits."""
    return (
        float(betaincinv(hits, misses + 1, TAIL)) if hits else 0.0,
        float(betaincinv(hits + 1, misses, 1 - TAIL)) if misses else 1.0,
    )
