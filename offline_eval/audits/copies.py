"""Unlabelled stretches that are near copies of a labelled one: either they or it are labelled wrongly."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from offline_eval.baselines import standardised
from offline_eval.metrics.events import TOLERANCE
from offline_eval.metrics.labels import Floats, Ints, Mask, cover, event_ranges

SHORTEST, LONGEST = 8, 1024  # samples of an event that are compared
BLOCK = 8 * LONGEST  # samples in one Fourier transform
STRIDE = BLOCK - LONGEST  # windows that it serves
TOGETHER = 8  # transforms that stay in the processor's cache
ORDINARY = 10  # a shape that has so many unlabelled matches is part of the normal signal
NEAR = 0.5  # a copy is this share of the distance to that ordinary match, or nearer
WORK = 10_000_000  # events searched for, times samples
FEWEST_SEARCHED = 10


@dataclass(frozen=True)
class Copy:
    start: int
    end: int  # inclusive
    copy_of: int  # where the labelled event starts
    distance: float  # as a share of the distance to an ordinary match


class Windows:
    """Euclidean distances from one window of a series to every unlabelled one, by overlap-save FFT."""

    def __init__(self, values: Floats, labels: Mask) -> None:
        starts, ends = event_ranges(labels)
        self.missing = np.count_nonzero(np.isfinite(values), axis=1) == 0
        barred = cover(starts - TOLERANCE, ends + TOLERANCE, len(labels)) | self.missing
        self.barred = event_ranges(barred)
        self.channels = np.zeros((values.shape[1], len(values) + BLOCK - 1))
        for padded, channel in zip(self.channels, values.T, strict=True):
            np.copyto(padded[: len(values)], standardised(channel), where=np.isfinite(channel))
        self.energy = np.append(0, np.einsum("ct,ct->t", *[self.channels[:, : len(values)]] * 2))
        self.energy.cumsum(out=self.energy)
        self.spectra = np.fft.rfft(sliding_window_view(self.channels, BLOCK, axis=1)[:, ::STRIDE])
        self._squares = np.empty(len(values))  # for every search: fresh memory costs as much as the search

    def matches(self, start: int, length: int) -> tuple[Ints, Floats]:
        """The starts and distances of the `ORDINARY` nearest windows that do not overlap, nearest first."""
        query = -2 * np.fft.rfft(self.channels[:, start : start + length], BLOCK).conj()
        own = self.energy[start + length] - self.energy[start]
        squares = self._squares[: len(self.energy) - length]
        np.subtract(self.energy[length:], self.energy[:-length], out=squares)
        for block in range(0, self.spectra.shape[1], TOGETHER):
            products = np.fft.irfft(np.einsum("cbf,cf->bf", self.spectra[:, block : block + TOGETHER], query))
            part = squares[block * STRIDE : (block + TOGETHER) * STRIDE]
            part += (products[:, :STRIDE] + own).ravel()[: len(part)]
        squares[cover(self.barred[0] - length + 1, self.barred[1], len(squares))] = np.inf
        starts, nearest, at = [], [], start
        for _ in range(ORDINARY):
            squares[max(at - length + 1, 0) : at + length] = np.inf
            at = int(np.argmin(squares))
            starts.append(at)
            nearest.append(squares[at])
        # Below the running total's rounding error, all distances are alike.
        return np.array(starts), np.sqrt(np.maximum(nearest, 1e-12 * self.energy[-1] + 1e-300))


def near_copies(values: Floats, labels: Mask) -> tuple[list[Copy], int]:
    """The copies, in order, and how many events were searched for: all, or an even sample of very many."""
    if not values.size or len(labels) < SHORTEST:
        return [], 0
    windows = Windows(values, labels)
    starts, ends = event_ranges(labels)
    count = min(len(starts), max(WORK // max(len(labels), BLOCK), FEWEST_SEARCHED))
    chosen = np.linspace(0, len(starts) - 1, count).astype(int)
    found = [copy for event in chosen for copy in _copies_of(windows, int(starts[event]), int(ends[event]))]
    distinct: list[Copy] = []
    for copy in sorted(found, key=lambda each: each.start):
        if not distinct or copy.start > distinct[-1].end:
            distinct.append(copy)
    return distinct, count


def _copies_of(windows: Windows, first: int, last: int) -> list[Copy]:
    size = last - first + 1
    length = min(max(size, SHORTEST), LONGEST)
    start = min(max(first - max(length - size, 0) // 2, 0), len(windows.missing) - length)
    if windows.missing[start : start + length].any():
        return []
    starts, distances = windows.matches(start, length)
    ordinary = distances[-1]
    near = distances < NEAR * ordinary
    if np.isinf(ordinary) or not near.any():
        return []
    # An event that is no stranger than its ordinary match has close matches by chance.
    if windows.matches(int(starts[-1]), length)[1][-1] > NEAR * ordinary:
        return []
    return [
        Copy(int(at), int(at) + length - 1, first, float(distance / ordinary))
        for at, distance in zip(starts[near], distances[near], strict=True)
    ]
