"""Narrows the search for the best F1 without sorting.

A histogram of the scores bounds the F1 of every threshold. Only the few bins whose bound reaches the best
F1 at a bin's edge can hold the answer, so only their samples need sorting, and the result is still exact.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from offline_eval.metrics.labels import Floats, Mask


@dataclass(frozen=True)
class Contenders:
    """The samples between two scores, and how many lie above them."""

    labels: Mask
    scores: Floats
    anomalous_above: int
    above: int


def contenders(labels: Mask, scores: Floats) -> Contenders:
    """A band of the samples that holds every threshold with the best F1."""
    sample = np.sort(scores[:: len(scores) // 100 + 1])
    if 2 * len(np.unique(sample)) < len(sample):  # ties crowd into few bins, but are quick to sort
        return Contenders(labels, scores, 0, 0)
    bins = _bins(scores, typical=sample[len(sample) // 2])
    counts = np.bincount(bins)
    used = np.flatnonzero(counts > 0)[::-1]
    counts, anomalous = counts[used], np.bincount(bins.compress(labels), minlength=len(counts))[used]
    flagged, hits = counts.cumsum(), anomalous.cumsum()
    # Half the F1 at each bin's lower edge, and half the F1 if the bin's anomalous samples all came first.
    reached = hits / (hits[-1] + flagged)
    bound = hits / (hits[-1] + flagged - (counts - anomalous))
    top, bottom = np.flatnonzero((bound >= reached.max()) & (anomalous > 0))[[0, -1]]
    inside = np.flatnonzero((bins <= int(used[top])) & (bins >= int(used[bottom])))
    return Contenders(
        labels[inside], scores[inside], int(hits[top] - anomalous[top]), int(flagged[top] - counts[top])
    )


def _bins(scores: Floats, typical: float) -> NDArray[np.uint16]:
    """A bin for each score, in the scores' order: the first 16 bits of its float32 offset from a typical one.

    Such bins are 1% of that offset wide, so they suit any level, scale and tail.
    """
    offsets = np.empty(len(scores), np.float32)
    with np.errstate(over="ignore", under="ignore"):
        np.subtract(scores, np.nan_to_num(typical), out=offsets)
    offsets += 0  # -0.0 equals 0.0, so it must have the same bits
    bits = offsets.view(np.int32)
    bits >>= 16
    leading = bits.astype(np.int16)
    leading ^= (leading >> 15) | -0x8000  # negative floats count downward from the sign bit
    return leading.view(np.uint16)
