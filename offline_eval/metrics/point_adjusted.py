"""Point-adjusted F1, which flatters any score, and so never comes without what random scores get."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from offline_eval.metrics.inputs import paired
from offline_eval.metrics.labels import Floats, Mask, event_ranges
from offline_eval.metrics.ranking import OperatingPoint, Sweep, best_f1

RANDOM_DRAWS = 5


@dataclass(frozen=True)
class PointAdjusted:
    """Point-adjusted F1 at a threshold, and what random scores get on the same labels."""

    f1: float
    threshold: float
    random_f1: float


def point_adjusted_f1(labels: ArrayLike, scores: ArrayLike, threshold: float | None = None) -> PointAdjusted:
    """F1 when one hit credits a whole event.

    Args:
        labels: 0 or 1 for each sample.
        scores: One for each sample, higher for the more anomalous. NaN is left out.
        threshold: Random scores then flag as many samples as `scores` do. With None, each gets its best.

    Returns:
        The F1 and its threshold, beside the mean F1 of a few seeded draws of random scores.

    >>> labels = np.arange(10_000) // 500 == 10
    >>> result = point_adjusted_f1(labels, np.arange(10_000) == 5200)
    >>> result.f1, result.random_f1 > 0.9
    (1.0, True)
    """
    mask, numbers = paired(labels, scores)
    ours = adjusted_point(mask, numbers, threshold)
    present = ~np.isnan(numbers)
    random, draw, chance = np.random.default_rng(0), numbers.copy(), []
    pool = numbers[present]
    for _ in range(RANDOM_DRAWS):
        # Shuffled scores flag as many samples at a threshold; with none, their ties would hold chance back.
        draw[present] = random.random(len(pool)) if threshold is None else random.permutation(pool)
        chance.append(adjusted_point(mask, draw, threshold).f1)
    return PointAdjusted(ours.f1, ours.threshold, float(np.mean(chance)))


def adjusted_point(labels: Mask, scores: Floats, threshold: float | None = None) -> OperatingPoint:
    """The operating point once every scored sample of an event has that event's highest score."""
    starts, ends = event_ranges(labels)
    lengths, anomalous = ends - starts + 1, scores[labels]
    peaks = np.repeat(np.fmax.reduceat(anomalous, np.cumsum(lengths) - lengths), lengths)
    adjusted = scores.copy()
    adjusted[labels] = np.where(np.isnan(anomalous), np.nan, peaks)
    return best_f1(labels, adjusted) if threshold is None else Sweep(labels, adjusted).at(threshold)
