"""What a threshold gives up: the smallest faults that it catches, when put into the stream's own data."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from offline_eval.calibration.outcome import Replay
from offline_eval.metrics.labels import Floats, Ints
from offline_eval.metrics.times import with_times

LENGTH = 100  # samples that a fault lasts
PLACES = 9  # at which each fault is tried
MOST_VALUES = 200_000  # the newest, from which a fresh detector learns after its warm-up
SIZES = (1, 1.5, 2, 3, 4, 6, 8, 12, 16, 24, 32, 64, 128, 256, 1024)  # times the noise
STUCK = "Stuck value"
SHAPES = {
    "Spike up": np.eye(LENGTH)[0],
    "Step up": np.ones(LENGTH),
    "Step down": -np.ones(LENGTH),
    "Drift up": np.linspace(0, 1, LENGTH),
    "More noise": np.random.default_rng(0).normal(size=LENGTH),
}


@dataclass(frozen=True)
class Caught:
    """The smallest fault of a kind that a threshold catches at most places. Without a `delay`, none is."""

    fault: str
    size: float | None = None  # times the noise; a stuck value has none
    amount: float | None = None  # in the values' own unit, if there is one channel
    delay: float | None = None  # samples


def smallest_caught(
    detector: Any, train: int, values: Floats, times: Ints | None, replay: Replay, thresholds: Sequence[float]
) -> list[list[Caught] | None]:
    """For each threshold, each kind of fault; None if too few stretches are free of its alerts to try them.

    `detector` is new, has `fit` and `update`, and can be copied. Faults go into one channel after another.
    """
    first = max(len(values) - train - max(MOST_VALUES // values.shape[1], 2 * PLACES * LENGTH), 0)
    if len(values) - LENGTH <= first + train:
        return [None] * len(thresholds)
    starts = np.linspace(first + train, len(values) - LENGTH, 2 * PLACES).astype(int)[PLACES:].tolist()
    noise = [_noise(channel) for channel in values[first:].T]

    def call(function: Callable[..., Any], start: int, rows: Any, *more: Any) -> Any:
        return with_times(function, None if times is None else times[start : start + len(rows)])(rows, *more)

    call(detector.fit, first, values[first : first + train])
    fitted = {}
    for begin, start in zip([first + train, *starts], starts, strict=False):
        call(detector.update, begin, values[begin:start])
        if not replay.labels[start : start + LENGTH].any() and np.isfinite(values[start]).any():
            fitted[start] = deepcopy(detector)

    @cache
    def scores(start: int, fault: str, size: float) -> Floats:
        rows, channels = values[start : start + LENGTH].copy(), np.flatnonzero(np.isfinite(values[start]))
        channel = channels[starts.index(start) * len(channels) // PLACES]
        if fault == STUCK:
            rows[:, channel] = rows[0, channel]
        elif size:
            rows[:, channel] += size * noise[channel] * SHAPES[fault]
        return call(deepcopy(fitted[start]).update, start, rows)

    def delay(start: int, threshold: float, fault: str = "", size: float = 0) -> float:
        alerts = call(replay.policy, start, scores(start, fault, size), threshold, replay.debounce)
        return alerts[0].fired if alerts else np.inf

    def smallest(fault: str, threshold: float, quiet: list[int]) -> Caught:
        for size in (0,) if fault == STUCK else SIZES:
            typical = sorted(delay(start, threshold, fault, size) for start in quiet)[len(quiet) // 2]
            if typical < np.inf:
                return Caught(
                    fault, size or None, size * noise[0] if size and len(noise) == 1 else None, typical
                )
        return Caught(fault)

    found: list[list[Caught] | None] = []
    for threshold in thresholds:
        quiet = [start for start in fitted if delay(start, threshold) == np.inf]
        found.append([smallest(each, threshold, quiet) for each in (*SHAPES, STUCK)] if quiet else None)
    return found


def _noise(channel: Floats) -> float:
    """The usual change from sample to sample, as the deviation of white noise that would cause it."""
    known = channel[np.isfinite(channel)]
    steps = np.abs(np.diff(known))
    if not steps.any():  # a constant has only its level to go by
        return float(np.abs(known[:1]).sum() / 100 or 1)
    return float(np.median(steps) / 0.954 or np.median(steps[steps > 0]))  # counts mostly stand still
