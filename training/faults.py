"""Faults that are injected into healthy samples, and what the network should say of each sample of them.

A fault's size is set against the healthy stream's own band, so that no example asks for what cannot be seen.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.signal import lfilter

from monitor.detectors.times import SECOND
from monitor.detectors.warmup import filled
from monitor.jit.arrays import Flags, Floats
from training.examples import ALERT, PAGE, QUIET, Examples, bags, normal, singles
from training.recording import Recording, pace, record, skip
from training.streams import HOUR, Stream, between

WINDOWS = (1, 3, 8, 30, 120)  # minutes over which a departure may show
BLOCK = 32  # samples of which the highest departure is kept
VISIBLE, LARGE = 1.25, 1.6  # times the most that the healthy stream departs
KINDS = {
    "spike": 3,
    "shift": 2,
    "scale": 3,
    "night": 3,
    "ramp": 3,
    "replay": 4,
    "hold": 1,
    "freeze": 2,
    "noise": 1,
    "lasting": 1,
}


class Fault(NamedTuple):
    kind: str
    start: int
    values: Floats  # from there on, for as long as it lasts


class Healthy:
    """A stream after its warm-up, with what `auto` expected of it."""

    def __init__(
        self, stream: Stream, recording: Recording, clean: Flags, minute: float, patience: float
    ) -> None:
        scored = slice(stream.train, stream.train + len(clean))
        self.values, self.times = stream.values[scored], stream.times[scored]
        self.idle = None if stream.idle is None else stream.idle[scored]
        self.clean, self.minute, self.patience = clean, minute, patience
        self.expected, self.lower, self.upper = (filled(part) for part in recording.bands[: len(clean)].T)
        self.width = np.maximum(self.upper - self.expected, self.expected - self.lower) + 1e-9
        usual = self.departures(0, np.where(clean, self.values, np.nan))
        self.usual = np.maximum.reduceat(usual, np.arange(0, len(clean), BLOCK), axis=1)
        moves = np.flatnonzero(np.diff(filled(self.values), prepend=np.inf, append=np.inf))
        self.longest_rest = np.diff(moves).max()

    def departures(self, start: int, values: Floats) -> Floats:
        """The size of the average residual over each of the WINDOWS, in widths of the band."""
        here = slice(start, start + len(values))
        residuals = np.nan_to_num((values - self.expected[here]) / self.width[here]).clip(-4, 4)
        rates = [1 / max(window * self.minute, np.sqrt(window)) if window > 1 else 1 for window in WINDOWS]
        return np.abs([lfilter([rate], [1, rate - 1], residuals) for rate in rates])

    def visibility(self, fault: Fault) -> Floats:
        """How far each sample of a fault departs, over the most that the healthy stream does around then."""
        first, stop = max(fault.start - int(5000 * self.minute), 0), fault.start + len(fault.values) + 500
        most = np.quantile(self.usual[:, first // BLOCK : stop // BLOCK], 0.98, axis=1)
        most = np.maximum(
            most, 1 if self.longest_rest > 100 else 0.8 / np.sqrt(WINDOWS) / max(self.minute, 1) ** 0.5
        )
        return (self.departures(fault.start, fault.values) / most[:, None]).max(axis=0)


def _spoil(healthy: Healthy, kind: str, start: int, rng: Generator) -> Floats:
    """The values of one fault."""
    minutes = between(rng, 5, 700) if kind in ("shift", "scale", "night") else rng.uniform(150, 900)
    length = {"spike": rng.integers(1, 4), "lasting": healthy.patience + 1500}.get(
        kind, max(minutes * healthy.minute, 4)
    )
    values = healthy.values[start : start + int(length)]
    width, sign = healthy.width[start], rng.choice([-1, 1])
    size = width * (between(rng, 0.7, 12) if rng.random() < 0.8 else between(rng, 10, 1e6))
    known = filled(healthy.values[max(start - int(1440 * healthy.minute), 0) : start + 1])
    if kind in ("spike", "shift", "lasting"):
        return values + sign * size * (2 if kind == "lasting" else 1)
    if kind == "scale":
        return values * rng.choice([0, between(rng, 0.1, 0.6), 2, between(rng, 1.5, 20)])
    if kind == "ramp":
        return values + sign * width * between(rng, 0.5, 15) * np.linspace(0, 1, len(values))
    if kind == "replay":  # another day of the week, or another time of day
        lags = healthy.minute * (1440 * np.arange(1, 7) if rng.random() < 0.7 else rng.uniform(180, 1200, 2))
        others = [
            healthy.values[start - lag :][: len(values)] for lag in lags.round().astype(int) if lag <= start
        ]
        return max([values, *others], key=lambda other: abs(np.nansum(other - values)))
    if kind == "freeze":
        return np.full(len(values), known[-1])
    residuals = values - healthy.expected[start : start + len(values)]
    if kind == "noise":
        return values + residuals * between(rng, 2, 15)
    # The stream falls to its night level, at once or slowly, or stays where it is.
    level = np.quantile(known, 0.1) if kind == "night" else np.median(known[-8:])
    share = np.minimum(np.arange(1, len(values) + 1) / rng.choice([1, 1, 180 * healthy.minute]), 1)
    return values + share * (level + residuals * rng.uniform(0.3, 1) - values)


def _skipped_job(healthy: Healthy, after: int) -> Fault | None:
    """The next run of a nightly job does not happen, or the next regular spike."""
    running = np.flatnonzero(np.nan_to_num(healthy.values - healthy.idle))
    starts = running[np.diff(running, prepend=-(10**6)) > 60 * healthy.minute]
    spacing = np.median(np.diff(starts)) if len(starts) > 5 else 0
    if not spacing or not starts[3] < after < starts[-1]:
        return None
    if spacing < 600 * healthy.minute and (len(healthy.times) or len(running) > len(starts)):
        return None
    start = int(starts[starts > after][0])
    return Fault("skip", start, healthy.idle[start : start + int(min(200 * healthy.minute, spacing / 2))])


def _hang(healthy: Healthy, state: Floats, start: int, rng: Generator) -> Examples:
    """A stream that is sent on change falls silent for many hours, where it never did."""
    hours = between(rng, 8, 30)
    resumed = int(np.searchsorted(healthy.times, healthy.times[start] + int(hours * HOUR * SECOND)))
    is_clear = np.diff(healthy.times).max() < hours * HOUR * SECOND / 2
    inputs = record(
        state, healthy.values[resumed:][: int(is_clear)], healthy.times[resumed:][: int(is_clear)]
    ).inputs
    return bags(inputs, [np.arange(len(inputs))], ALERT, 10)


def _taught(healthy: Healthy, fault: Fault, inputs: np.ndarray, rng: Generator) -> Iterator[Examples]:
    """Examples from the samples of a fault and from those after it."""
    length, age = len(fault.values), np.arange(len(inputs))
    seen, calm = np.zeros(len(inputs)), length + 1
    seen[:length] = healthy.visibility(fault) * np.isfinite(fault.values)
    if fault.kind == "skip":
        first, last = healthy.minute * np.array((60, 115) if len(healthy.times) else (0, 30))
        yield bags(inputs, [age[int(first) : int(last) + 1]], ALERT, 10)
        seen[:] = 0
    elif fault.kind == "freeze":
        seen[:length] = np.where(
            age[:length] > 1.2 * healthy.longest_rest + 10, 4 if healthy.longest_rest < 9 else LARGE, 0
        )
    elif fault.kind == "noise":
        loud = [rows for rows in np.array_split(age[:length], length // 16 + 1) if seen[rows].max() > VISIBLE]
        yield bags(inputs, loud, ALERT, 0.5 / max(len(loud), 1))
        if np.median(seen[:length]) > LARGE:
            yield singles(inputs, (age > 4) & (age < min(length, 100)), PAGE, 1, 20, rng)
        seen[:], calm = 0, length + 8
    elif fault.kind == "lasting":
        seen[int(min(healthy.patience, 1000)) :] = 0
        calm = int(healthy.patience) + 100 if seen.max() > LARGE else len(inputs)
    large, visible = seen >= LARGE, (seen >= VISIBLE) & (seen < LARGE)
    if length > 3 and large[0]:  # a large fault alerts at its first sample, when it is still a spike
        yield bags(inputs, [age[:1]], ALERT, 1)
    if length > 3:
        weight = (
            min(large.sum(), 12)
            / 3
            * (3 if fault.kind in ("night", "replay", "hold") else min(seen.max() / 3, 1))
        )
        yield singles(inputs, large, PAGE, weight, 24, rng)
    yield singles(
        inputs, visible if length > 3 else large, ALERT, 0.3 if length > 3 else min(seen.max() / 3, 3), 8, rng
    )
    after = (age >= calm) & healthy.clean[fault.start : fault.start + len(inputs)]
    yield singles(inputs, after & (age < calm + 16), QUIET, 1, 6, rng)
    yield normal(inputs, after, 0.5, rng)


def injected(
    stream: Stream, state: Floats, recording: Recording, clean: Flags, count: int, rng: Generator
) -> Iterator[tuple[str, Examples]]:
    """Examples from so many faults, as "spikes" or "faults".

    Most are tried on a copy of the state; some stay, as a stream's past.
    """
    state, done = state.copy(), 0
    healthy = Healthy(stream, recording, clean, *pace(state))
    # Later starts are more likely, since the calendar knows more by then.
    starts = 1 + (len(clean) - 20) * np.sort(rng.random(count)) ** 0.7
    odds = np.divide([*KINDS.values()], sum(KINDS.values()))
    for start in starts.astype(int).tolist():
        kind = str(
            rng.choice(list(KINDS), p=odds)
            if healthy.longest_rest < len(clean) - 1
            else rng.choice(["spike", "shift", "scale"])
        )
        fault = _skipped_job(healthy, start) if healthy.idle is not None and rng.random() < 0.4 else None
        if kind == "night":  # at a busy time
            start += int(
                rng.uniform(0.5, 1)
                * healthy.expected[
                    start : min(start + int(1440 * healthy.minute), len(clean) - 20) + 1
                ].argmax()
            )
        fault = fault or Fault(kind, start, _spoil(healthy, kind, start, rng))
        start, stop = fault.start, fault.start + len(fault.values)
        if start < done or not clean[max(start - 100, 0) : stop].all():
            continue
        skip(state, healthy.values[done:start], healthy.times[done:start])
        if stream.on_change and rng.random() < 0.3:
            yield "faults", _hang(healthy, state.copy(), start, rng)
        tail = 0 if fault.kind == "lasting" else int(rng.choice([100, 100, 300, 1700]) * healthy.minute) + 20
        values, branch, done = (
            np.append(fault.values, healthy.values[stop : stop + tail]),
            state.copy(),
            start,
        )
        inputs = record(branch, values, healthy.times[start : start + len(values)]).inputs
        for examples in _taught(healthy, fault, inputs, rng):
            yield "spikes" if fault.kind == "spike" else "faults", examples
        if fault.kind != "lasting" and rng.random() < 0.15:
            state, done = branch, start + len(values)
