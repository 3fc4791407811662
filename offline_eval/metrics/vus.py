"""Volume under the surface (Paparrizos et al., VLDB 2022), as the TSB-AD leaderboard computes it.

For each buffer from 0 to `window`, an event is widened by `buffer // 2` samples on either side. A flagged
sample at distance `d` inside that margin is `sqrt(1 - d / buffer)` of a hit, and recall is scaled by the
share of widened events that hold a flagged sample. Rather than pass over the series for each buffer and
threshold, this counts samples once by distance and by the first threshold that flags them.
"""

from dataclasses import dataclass
from itertools import pairwise
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from offline_eval.metrics.inputs import scored
from offline_eval.metrics.labels import Floats, Ints, Mask, as_floats, cover, event_ranges

THRESHOLDS = 250
MAX_WINDOW = 10_000  # time grows with its square
DEFAULT_WINDOW = 125
_CELLS = 2**13  # of a table that are worked on at a time: fresh memory costs more than the arithmetic
_PRODUCT = 2**18  # multiply-adds; for more, BLAS wakes threads, which is slow on a busy machine


@dataclass(frozen=True)
class Volumes:
    """VUS-PR and VUS-ROC, each from 0 to 1."""

    pr: float
    roc: float


def vus(labels: ArrayLike, scores: ArrayLike, window: int) -> Volumes:
    """The areas under both curves, with partial credit near an event, averaged over buffers.

    Args:
        labels: 0 or 1 for each sample.
        scores: One for each sample, higher for the more anomalous. NaN is left out.
        window: The widest buffer around an event, in samples, such as `vus_window` gives.

    Returns:
        VUS-PR and VUS-ROC.
    """
    mask, numbers = scored(labels, scores)
    if not isinstance(window, Integral) or not 0 <= window <= MAX_WINDOW:
        raise ValueError(f"the window must be a whole number from 0 to {MAX_WINDOW:,}, not {window!r}")
    ranks = np.linspace(0, len(numbers) - 1, THRESHOLDS).astype(int)
    ordered = np.sort(numbers)
    thresholds = ordered[::-1][ranks]
    starts, ends = event_ranges(mask)
    near = cover(starts - window // 2, ends + window // 2, len(mask))
    levels = np.zeros(len(mask), np.int64)  # only those near an event are looked at
    levels[near] = THRESHOLDS - np.searchsorted(thresholds[::-1], numbers[near], "right")

    # Rows are buffers; columns are thresholds, from the highest.
    flagged = len(ordered) - np.searchsorted(ordered, thresholds)
    margin_hits = _margin_hits(mask, levels, starts, ends, window)
    found, inside = _share_found(levels, starts, ends, window // 2), _flagged(levels[mask])
    pr = roc = 0.0
    for buffers in np.array_split(np.arange(window + 1), window * THRESHOLDS // _CELLS + 1):
        hits, positives = inside + margin_hits[buffers], inside[-1] + margin_hits[buffers] / 2
        recall, false_rate = np.zeros((2, len(buffers), THRESHOLDS + 2))  # the curve runs from (0, 0)
        recall[:, -1] = false_rate[:, -1] = 1
        recall[:, 1:-1] = np.minimum(hits / positives, 1) * found[buffers // 2]
        false_rate[:, 1:-1] = (flagged - hits) / (len(mask) - positives)
        pr += np.sum(np.diff(recall[:, :-1]) * (hits / flagged))
        roc += np.trapezoid(recall, false_rate).sum()
    return Volumes(pr=float(pr / (window + 1)), roc=float(roc / (window + 1)))


def _flagged(levels: Ints) -> Ints:
    """How many of these samples each threshold flags."""
    return np.bincount(levels, minlength=THRESHOLDS).cumsum()


def _margin_hits(labels: Mask, levels: Ints, starts: Ints, ends: Ints, window: int) -> Floats:
    """The partial hits in the events' margins, by buffer and threshold."""
    reach = window // 2
    near = np.flatnonzero(cover(starts - reach, ends + reach, len(labels)) & ~labels)
    nearest, second = _two_nearest(near, starts, ends, reach + 1)
    cells = nearest * THRESHOLDS + levels[near]
    counts = np.bincount(cells, minlength=(reach + 1) * THRESHOLDS).astype(float)
    by_distance = counts.reshape(-1, THRESHOLDS)

    # Two margins' weights always add up to a whole hit, which is what distance 0 weighs.
    shared = np.flatnonzero(second <= reach)
    shared = shared[np.argsort(second[shared].astype(np.int16), kind="stable")]
    bounds = np.searchsorted(second[shared], np.arange(reach + 2))
    hits = np.zeros((2 * reach + 2, THRESHOLDS))
    # The counts stand from one margin at which samples become shared to the next.
    step = max(_PRODUCT // (2 * by_distance.size), 1)
    changes = {*np.flatnonzero(np.diff(bounds)).tolist(), *range(1, reach + 1, step)}
    for margin, past in pairwise([*sorted(changes), reach + 1]):
        moved = cells[shared[bounds[margin] : bounds[margin + 1]]]
        np.subtract.at(counts, moved, 1.0)
        np.add.at(counts, moved % THRESHOLDS, 1.0)
        buffers, distances = np.arange(2 * margin, 2 * past)[:, None], np.arange(past)
        weights = np.sqrt((1 - distances / buffers) * (2 * distances <= buffers))
        hits[2 * margin : 2 * past] = weights @ by_distance[:past]
    return hits.cumsum(axis=1, out=hits)[: window + 1]


def _two_nearest(samples: Ints, starts: Ints, ends: Ints, far: int) -> tuple[Ints, Ints]:
    """Each normal sample's distance to its nearest event and to the next; `far` or more if there is none."""
    following = np.searchsorted(starts, samples)
    ends = np.concatenate([[-far, -far], ends])
    starts = np.concatenate([starts, [samples.max(initial=0) + far] * 2])
    left, right = samples - ends[following + 1], starts[following] - samples
    beyond = np.minimum(samples - ends[following], starts[following + 1] - samples)
    return np.minimum(left, right), np.minimum(np.maximum(left, right), beyond)


def _share_found(levels: Ints, starts: Ints, ends: Ints, reach: int) -> Floats:
    """The share of widened events that hold a flagged sample, by margin and threshold."""
    first = np.minimum.reduceat(np.append(levels, 0), np.column_stack([starts, ends + 1]).ravel())[::2]
    gaps = starts - np.append(-2 * reach - 1, ends[:-1])
    found = np.empty((reach + 1, THRESHOLDS))
    step = max(_CELLS // len(starts), 1)
    for least in range(0, reach + 1, step):
        margins = np.arange(least, min(least + step, reach + 1))[:, None]
        edges = np.minimum(
            levels.take(starts - margins, mode="clip"), levels.take(ends + margins, mode="clip")
        )
        firsts = np.minimum.accumulate(np.minimum(edges, first))
        apart = np.flatnonzero(gaps > 2 * margins)  # overlapping events are one
        cells = np.minimum.reduceat((firsts + (margins - least) * THRESHOLDS).ravel(), apart)
        counts = np.bincount(cells, minlength=len(margins) * THRESHOLDS)
        found[least : least + step] = counts.reshape(-1, THRESHOLDS)
        first = firsts[-1]
    return found.cumsum(axis=1, out=found) / found[:, -1:]


def vus_pr(labels: ArrayLike, scores: ArrayLike, window: int) -> float:
    """Average precision that forgives near misses: `vus(labels, scores, window).pr`.

    >>> round(vus_pr([0, 0, 1, 1, 0, 0], [0.1, 0.9, 0.8, 0.7, 0.2, 0.3], window=2), 4)
    0.6632
    """
    return vus(labels, scores, window).pr


def vus_roc(labels: ArrayLike, scores: ArrayLike, window: int) -> float:
    """ROC AUC that forgives near misses: `vus(labels, scores, window).roc`."""
    return vus(labels, scores, window).roc


def vus_window(values: ArrayLike) -> int:
    """The leaderboard's window: the first channel's period, if that is 6 to 303 samples, or else 125.

    The period is the highest autocorrelation peak of the first 20,000 `values`, up to lag 400.

    >>> vus_window(np.sin(np.arange(2000) * 2 * np.pi / 50))
    50
    """
    rows = as_floats(values)[:20_000]
    head = rows[:, :1].ravel() if rows.ndim == 2 else rows
    present = np.isfinite(head)
    if not present.any():
        return DEFAULT_WINDOW
    head = np.ldexp(head, -np.frexp(np.abs(head[present]).max())[1])  # exactly, so that no square overflows
    centred = np.where(present, head - head[present].mean(), 0)
    power = np.abs(np.fft.rfft(centred, 1 << (len(head) + 400).bit_length())) ** 2
    covariance = np.fft.irfft(power)[: min(len(head), 401)]
    lags = np.arange(4, len(covariance) - 1)
    peaks = lags[covariance[lags] > np.maximum(covariance[lags - 1], covariance[lags + 1])]
    period = int(peaks[np.argmax(covariance[peaks])]) if len(peaks) else 0
    return period if 6 <= period <= 303 else DEFAULT_WINDOW
