"""The score of the Numenta Anomaly Benchmark (Lavin and Ahmad, arXiv:1510.03336)."""

from dataclasses import astuple, dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from offline_eval.metrics.inputs import paired_flags
from offline_eval.metrics.labels import event_ranges


@dataclass(frozen=True, repr=False)
class NabScore:
    """Credits and penalties, which add up: `sum(results, NabScore())` is the score of a whole data set.

    Each profile runs from 0 for no detections to 100 for a perfect detector, and is NaN without windows.
    """

    windows: int = 0
    caught: int = 0
    credit: float = 0.0  # up to 1 for a window, by how early it was caught
    penalty: float = 0.0  # up to 1 for a detection outside the windows, by how long after one it came

    @property
    def standard(self) -> float:
        return self._normalised(false=0.11, missed=1)

    @property
    def low_false_positives(self) -> float:
        return self._normalised(false=0.22, missed=1)

    @property
    def low_false_negatives(self) -> float:
        return self._normalised(false=0.11, missed=2)

    def points(self, false: float = 0.11, missed: float = 1) -> float:
        """The gain over no detections, with these weights for a false detection and a missed window."""
        return self.credit + missed * self.caught - false * self.penalty

    def _normalised(self, false: float, missed: float) -> float:
        return 100 * self.points(false, missed) / ((1 + missed) * self.windows) if self.windows else np.nan

    def __add__(self, other: Self) -> Self:
        return type(self)(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))

    def __repr__(self) -> str:
        return (
            f"<NabScore: standard {self.standard:.1f}, low false positives {self.low_false_positives:.1f},"
            f" low false negatives {self.low_false_negatives:.1f}>"
        )


def nab_score(labels: ArrayLike, flags: ArrayLike) -> NabScore:
    """Score one series' detections. Its first 15%, or 750 samples at most, do not count.

    Args:
        labels: 1 inside NAB's windows, else 0.
        flags: 1 at each detection. Every one outside a window costs, so flag only where an alert fires.

    Returns:
        The three profiles, as `standard`, `low_false_positives` and `low_false_negatives`.

    >>> nab_score(np.arange(1000) // 100 == 5, np.arange(1000) == 500).standard
    100.0
    """
    mask, flagged = paired_flags(labels, flags)
    probation = min(len(mask) * 15 // 100, 750)
    (starts, ends), found = event_ranges(mask), probation + np.flatnonzero(flagged[probation:])
    widths, hits, false = ends - starts + 1, found[mask[found]], found[~mask[found]]
    caught, earliest = np.unique(np.searchsorted(ends, hits), return_index=True)
    # NAB's scaled sigmoid, 2 / (1 + exp(5 x)) - 1, is -tanh(2.5 x).
    credits = np.tanh(2.5 * ((ends[caught] - hits[earliest] + 1) / widths[caught])) / np.tanh(2.5)
    before = np.searchsorted(ends, false)
    past = (false - np.append(-np.inf, ends)[before]) / np.append(1, np.maximum(widths - 1, 1))[before]
    penalties = np.where(past > 3, 1, np.tanh(2.5 * past))
    return NabScore(int(np.sum(ends >= probation)), len(caught), float(credits.sum()), float(penalties.sum()))
