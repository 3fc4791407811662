"""Scores that take no skill. A detector has shown something only where it beats all three."""

import numpy as np
from numpy.typing import ArrayLike

from offline_eval.metrics.inputs import rank_missing_lowest
from offline_eval.metrics.labels import Floats, Mask, as_floats, as_labels


def three_sigma(values: ArrayLike) -> Floats:
    """`abs(x - mean) / (3 * std)` over the whole series, so not causal; of many channels, the highest.

    >>> three_sigma([1.0, 3.0, np.nan, 2.0, 2.0]).round(2).tolist()
    [0.47, 0.47, nan, 0.0, 0.0]
    """
    rows = as_floats(values)
    scores = np.full(len(rows), np.nan)
    for channel in np.atleast_2d(rows.T):
        np.fmax(scores, np.abs(standardised(channel)) / 3, out=scores)
    return scores


def standardised(channel: Floats) -> Floats:
    """`(x - mean) / std`: 0 for a constant, NaN where a value is missing."""
    present = np.isfinite(channel)
    if not present.any():
        return np.full(len(channel), np.nan)
    if not present.all():
        scaled = np.full(len(channel), np.nan)
        scaled[present] = standardised(channel[present])
        return scaled
    scaled = channel / (max(channel.max(), -channel.min()) or 1)  # so that no square overflows
    scaled -= scaled.mean()
    scaled /= scaled.std() or 1
    return scaled


def baseline_scores(values: ArrayLike, judged: Mask | None = None) -> dict[str, Floats]:
    """Seeded random scores, scores that rise with time, and 3-sigma.

    Args:
        values: Shape `(n,)` or `(n, channels)`. With no channels, 3-sigma is left out.
        judged: A mask of the samples to score. The others get NaN.

    Returns:
        Each baseline's scores, by its name.

    >>> list(baseline_scores([1.0, 5.0, 2.0]))
    ['random', 'rising', '3-sigma']
    """
    rows = as_floats(values)
    judged = np.ones(len(rows), bool) if judged is None else as_labels(judged)
    scores = {"random": np.random.default_rng(0).random(len(rows)), "rising": np.linspace(0, 1, len(rows))}
    if rows.size:
        scores["3-sigma"] = three_sigma(rows)
    return {name: rank_missing_lowest(each, judged) for name, each in scores.items()}
