"""Narrows the search for the best F1 without sorting.

A histogram of the scores bounds the F1 of every threshold. Only the few bins whose bound reaches the best
F1 at a bin's edge can hold the answer, so only their samples need sorting, and the result is still exact.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from offline_eval.metrics.labels import Floats, Ints, Mask

_STRETCH = 256  # samples in a bin of sorted scores
_BLOCK = 2**16  # samples binned at a time: fresh memory for all of them costs more than the arithmetic


@dataclass(frozen=True)
class Contenders:
    """The samples between two scores, and how many lie above them."""

    labels: Mask
    scores: Floats
    anomalous_above: int
    above: int


def contenders(labels: Mask, scores: Floats, lowest: float, positives: int) -> Contenders:
    """A band of the samples that holds every threshold with the best F1, unless that is the `lowest` score.

    `positives` counts the anomalous samples, with any at the lowest score that have been dropped.
    """
    sample = scores[:: len(scores) // 100 + 1]
    for order in (slice(None), slice(None, None, -1)):
        if _rises(sample[order]) and _rises(scores[order]):
            return _of_rising(labels[order], scores[order], positives)
    sample = np.sort(sample)
    if sample[3 * len(sample) // 4] == sample[0] == lowest:  # most scores are zero, say
        labels, scores = _above(labels, scores, lowest)
        return (
            contenders(labels, scores, lowest, positives)
            if labels.any()
            else Contenders(labels, scores, 0, 0)
        )
    if 2 * len(np.unique(sample)) < len(sample):  # ties crowd into few bins, but are quick to sort
        return Contenders(labels, scores, 0, 0)
    typical = np.nan_to_num(sample[len(sample) // 2])
    bins, counts = np.empty(len(scores), np.uint16), np.zeros(2**16, np.int64)
    for start in range(0, len(scores), _BLOCK):
        block = slice(start, start + _BLOCK)
        bins[block] = _bins(scores[block], typical)
        np.add.at(counts, bins[block], 1)
    used = np.flatnonzero(counts > 0)
    total = counts[used]
    np.add.at(counts, bins.compress(labels), 1)
    low, high, *above = _band(total, counts[used] - total, positives)
    bins -= int(used[low])  # those below the band wrap round to above it
    inside = np.flatnonzero(bins <= int(used[high] - used[low]))
    return Contenders(labels[inside], scores[inside], *above)


def _above(labels: Mask, scores: Floats, lowest: float) -> tuple[Mask, Floats]:
    parts = []
    for start in range(0, len(scores), _BLOCK):
        kept = np.flatnonzero(scores[start : start + _BLOCK] > lowest)
        parts.append((labels[start:][kept], scores[start:][kept]))
    kept_labels, kept_scores = map(np.concatenate, zip(*parts, strict=True))
    return kept_labels, kept_scores


def _rises(scores: Floats) -> bool:
    return bool((scores[1:] >= scores[:-1]).all())


def _of_rising(labels: Mask, scores: Floats, positives: int) -> Contenders:
    """Sorted scores lie in their bins already. A bin begins with the first of its ties."""
    edges = np.append(np.unique(np.searchsorted(scores, scores[::_STRETCH])), len(scores))
    low, high, *above = _band(
        np.diff(edges), np.diff(np.searchsorted(np.flatnonzero(labels), edges)), positives
    )
    inside = slice(edges[low], edges[high + 1])
    return Contenders(labels[inside], scores[inside], *above)


def _band(counts: Ints, anomalous: Ints, positives: int) -> tuple[int, int, int, int]:
    """The first and last of the rising bins that contend, and the anomalous samples and all above them."""
    flagged, hits = counts[::-1].cumsum()[::-1], anomalous[::-1].cumsum()[::-1]
    # Half the F1 at each bin's lower edge, and half the F1 if the bin's anomalous samples all came first.
    reached = hits / (positives + flagged)
    bound = hits / (positives + flagged - (counts - anomalous))
    low, high = np.flatnonzero((bound >= reached.max()) & (anomalous > 0))[[0, -1]]
    return low, high, int(hits[high] - anomalous[high]), int(flagged[high] - counts[high])


def _bins(scores: Floats, typical: float) -> NDArray[np.uint16]:
    """A bin for each score, in the scores' order: the first 16 bits of its float32 offset from a typical one.

    Such bins are 1% of that offset wide, so they suit any level, scale and tail.
    """
    offsets = np.empty(len(scores), np.float32)
    with np.errstate(over="ignore", under="ignore"):
        np.subtract(scores, typical, out=offsets)
    offsets += 0  # -0.0 equals 0.0, so it must have the same bits
    bits = offsets.view(np.int32)
    bits >>= 16
    leading = bits.astype(np.int16)
    leading ^= (leading >> 15) | -0x8000  # negative floats count downward from the sign bit
    return leading.view(np.uint16)
