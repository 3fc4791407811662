"""The service's detectors and alert policy, in the form in which `offline_eval` calls them."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from monitor import detectors
from monitor.alerts.alert import find_episodes
from monitor.detectors.times import NO_TIMES
from monitor.detectors.warmup import Train, Warmup, short_warmup, warmup_length
from monitor.jit.arrays import Floats
from monitor.scoring import Result, score
from offline_eval import Series
from offline_eval.calibration.faults import smallest_caught
from offline_eval.calibration.outcome import Replay
from offline_eval.calibration.policy import AlertSpan
from offline_eval.metrics.times import with_times
from offline_eval.parallel import cause

logger = logging.getLogger(__name__)

THRESHOLD = 1.0  # every detector's default


@dataclass(frozen=True)
class Named:
    """A detector by its name and options, which can be sent to another process."""

    name: str
    options: dict[str, Any] = field(default_factory=dict)

    def new(self) -> Any:
        return detectors.detector(self.name, **self.options)

    def __call__(self, values: Floats, train: int, timestamps: ArrayLike | None = None) -> Result:
        return score(values, train, self.name, timestamps=timestamps, **self.options)

    def on(self, series: Series, train: int) -> Result:
        """Whatever a user's detector raises is about this series alone."""
        try:
            return with_times(self, series.timestamps)(series.values, train)
        except Exception as error:
            raise ValueError(f"{self.name} failed on {series.name!r}: {cause(error)}") from error

    def inject(self, series: Series, train: Train, replay: Replay, thresholds: list[float]) -> list[Any]:
        """The smallest faults caught at each threshold; nothing, if the detector cannot be run on them."""
        try:
            length = warmup_of(series, train, [self])
            return smallest_caught(self.new(), length, series.values, series.timestamps, replay, thresholds)
        except (ValueError, TypeError):  # too few values to learn from, or a class that cannot be copied
            return []


def named(names: Sequence[str], options: dict[str, Any]) -> tuple[Named, ...]:
    """Each option goes to the detectors that have it. A wrong name or option fails here, and once."""
    taken = {
        name: options.keys() & detectors.options_of(name) if len(names) > 1 else set(options)
        for name in names
    }
    if unknown := options.keys() - set().union(*taken.values()):
        raise ValueError(f"{' or '.join(taken) or '--detector'} has no option {', '.join(sorted(unknown))}")
    found = tuple(Named(name, {key: options[key] for key in sorted(keys)}) for name, keys in taken.items())
    for each in found:
        each.new()
    return found


def warmup_of(series: Series, train: Train, among: Iterable[Named]) -> int:
    """The samples of one warm-up for all these detectors: `train`, or the data set's, or the default."""
    train = series.train if train is None else train
    if isinstance(train, int):
        return train
    if train is None and not series.values.size:  # scores alone
        return 0
    if train is not None and series.timestamps is None:
        raise ValueError(f"a warm-up of {train} takes timestamps, and {series.name!r} has none")
    times = NO_TIMES if series.timestamps is None else series.timestamps
    warmup = Warmup.of(train, series.values.shape[1], timed=len(times) > 0)
    fewest = max((each.new().min_warmup for each in among), default=1)
    if train is None and (short := short_warmup(series.values, times, fewest)):
        logger.warning("%r has only %d samples, so its warm-up is %d", series.name, len(series), short)
        return short
    return warmup_length(series.values, times, warmup, fewest)


def policy(
    scores: Floats, threshold: float = THRESHOLD, debounce: int = 1, timestamps: ArrayLike | None = None
) -> list[AlertSpan]:
    """Just the spans of the service's alerts: a search among thresholds raises them by the 100,000."""
    found = find_episodes(scores, threshold, debounce, timestamps=timestamps)
    ends = np.where(found["open"], len(scores) - 1, found["end"])
    return list(map(AlertSpan, found["fired"].tolist(), ends.tolist()))


def untimed_policy(scores: Floats, threshold: float, debounce: int) -> list[AlertSpan]:
    """For a stream whose logged times are those of arrival, which the service does not count by."""
    return policy(scores, threshold, debounce)
