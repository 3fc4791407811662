"""What calibration needs of an alert policy, and a plain one for scores that come without."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import minimum_filter1d

from offline_eval.metrics.events import Alert
from offline_eval.metrics.labels import Floats, Ints

# (scores, threshold, debounce) -> alerts. It must be causal and pass over NaN scores.
# If it takes `timestamps`, it gets those of the scores.
Policy = Callable[[Floats, float, int], Sequence[Alert]]

GAP = 50  # flagged samples with fewer unflagged ones between them belong to one event


@dataclass(frozen=True, slots=True)
class AlertSpan:
    fired: int
    end: int


def sustained(scores: Floats, debounce: int) -> Floats:
    """At each sample, the highest threshold that the last `debounce` scores all reach."""
    if debounce < 1:
        raise ValueError(f"debounce must be a whole number from 1, not {debounce!r}")
    if debounce == 1:
        return scores
    return minimum_filter1d(scores, debounce, origin=(debounce - 1) // 2, mode="constant", cval=scores.min())


def clusters(flagged: Ints) -> tuple[Ints, Ints]:
    """The first and the last of each group of these rising indices that no gap splits."""
    apart = np.diff(flagged, prepend=-np.inf, append=np.inf) > GAP
    return flagged[apart[:-1]], flagged[apart[1:]]


def runs(scores: Floats, threshold: float, debounce: int = 1) -> list[AlertSpan]:
    """One alert for each cluster of `scores` at or above the `threshold`, `debounce` times in a row.

    Only the order of the scores matters, not their scale.

    >>> runs(np.array([-9.0, -2.0, -9.0, -1.0] + [-9.0] * 60 + [-2.0]), threshold=-3)
    [AlertSpan(fired=1, end=3), AlertSpan(fired=64, end=64)]
    """
    present = np.flatnonzero(~np.isnan(scores))
    if not len(present):
        return []
    first, last = clusters(np.flatnonzero(sustained(scores[present], debounce) >= threshold))
    return [AlertSpan(*span) for span in zip(present[first].tolist(), present[last].tolist(), strict=True)]
