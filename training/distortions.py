"""Anomalies of about one cycle that are injected into waveforms."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator
from scipy.ndimage import uniform_filter1d

from monitor.detectors.auto.period import find_period
from monitor.detectors.warmup import filled
from monitor.jit.arrays import Flags, Floats
from training.examples import ALERT, Examples, bags, normal
from training.recording import record, skip
from training.streams import Stream, between

LATE, ECHO, TAIL = 60, 200, 400  # samples after its end: to alert in, to calm down in, that are scored


def _distort(values: Floats, start: int, period: float, rng: Generator) -> tuple[Floats, int]:
    """What takes the place of the samples from `start` on, and how many it replaces."""
    length = int(np.clip(period * between(rng, 0.15, 1.5), 4, 800))
    piece, around = values[start : start + length], values[max(start - 2000, 0) : start + 2000]
    line, hump = np.linspace(piece[0], piece[-1], length), np.hanning(length + 2)[1:-1] ** 0.5
    spread, roughness, sign = around.std(), np.abs(np.diff(around, 2)).mean(), rng.choice([-1, 1])
    match rng.integers(12):
        case 0:
            return piece[:1] + sign * max(between(rng, 6, 30) * roughness, 0.1 * spread), 1
        case 1:
            return piece + rng.normal(0, max(between(rng, 1, 4) * roughness, 0.02 * spread), length), length
        case 2:
            return (line if rng.random() < 0.5 else np.full(length, piece[0])), length
        case 3:
            return line + (piece - line)[::-1], length
        case 4:
            return 2 * line - piece, length
        case 5:
            return piece + hump * (piece - piece.mean()) * rng.choice(
                [-rng.uniform(0.4, 0.8), rng.uniform(0.5, 1.5)]
            ), length
        case 6:
            return piece + sign * spread * between(rng, 0.4, 2) * (
                hump**2 if rng.random() < 0.7 else 1
            ), length
        case 7:
            stretched = np.linspace(0, length - 1, max(int(length * between(rng, 1.4, 2.5) ** sign), 2))
            return np.interp(stretched, np.arange(length), piece), length
        case 8:
            return uniform_filter1d(
                piece, max(int(period * between(rng, 0.04, 0.3)), 4), mode="nearest"
            ), length
        case 9:
            return sign * np.minimum(sign * piece, np.quantile(sign * piece, rng.uniform(0.4, 0.8))), length
        case 10:
            other = around[rng.integers(len(around) - length) :][:length]
            return line + other - np.linspace(other[0], other[-1], length), length
    # A long spell of another rhythm or size.
    length = min(int(period * between(rng, 3, 20)), 2500, (len(values) - start) // 3)
    piece = np.interp(
        np.arange(length) * between(rng, 1.3, 2) ** sign, np.arange(2 * length), values[start:][: 2 * length]
    )
    return piece.mean() + (piece - piece.mean()) * between(rng, 0.5, 2), length


def distorted(stream: Stream, state: Floats, clean: Flags, count: int, rng: Generator) -> Iterator[Examples]:
    """Examples from so many anomalies, each tried on a copy of the state."""
    state, done = state.copy(), 0
    values, times = filled(stream.values)[stream.train :], stream.times[stream.train :]
    period = np.clip(find_period(filled(stream.values[: stream.train])), 20, 600)
    room = min(len(values), 30_000) - 800 - TAIL
    for start in np.sort(rng.integers(0, room, count) if room > 0 else []):
        piece, replaced = _distort(values, start, period, rng)
        change = np.abs(piece - values[start : start + len(piece)]).max()
        if (
            not clean[max(start - 500, 0) : start + replaced + TAIL].all()
            or change < 0.05 * values[start:][:2000].std()
        ):
            continue
        skip(state, values[done:start], times[done:start])
        branch, done = np.append(piece, values[start + replaced :][:TAIL])[: len(values) - start], start
        inputs = record(state.copy(), branch, times[start : start + len(branch)]).inputs
        rows = np.arange(min(len(piece) + LATE, len(branch)))
        parts = np.array_split(rows, len(rows) // 400 + 1) if len(piece) > 2 * period else [rows]
        yield bags(inputs, [part[:: len(part) // 64 + 1] for part in parts], ALERT, 1 / len(parts))
        yield normal(inputs, np.arange(len(branch)) > len(piece) + ECHO, 0.1, rng)
