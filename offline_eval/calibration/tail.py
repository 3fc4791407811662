"""The tail of the score peaks: a generalised Pareto fit that a few anomalies cannot drag up.

Peaks over a high level follow a generalised Pareto law (Pickands 1975). Here each peak comes either from
that law or, rarely, from a far broader one that stands for anomalies. The posterior is kept on a grid, so
the fit cannot fail to converge, and it carries its own uncertainty.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import boxcox, softmax

from offline_eval.metrics.labels import Floats, Mask

SHAPES = np.linspace(-0.39, 1.21, 41)  # steps over 0, where the formulas divide by the shape
SHAPE_PRIOR = (0.08, 0.33)  # mean and deviation: Gaussian noise has about -0.08, Student's t(3) has 0.33
ANOMALY_COUNTS = np.array([0.01, 2.0, 6.0, 20.0])  # how many of the peaks may be anomalies,
ANOMALY_PRIOR = np.array([0.6, 0.25, 0.1, 0.05])  # and how likely each count is
MOST_ANOMALIES = 0.25  # as a share of the peaks


@dataclass(frozen=True)
class Tail:
    """Weighted Pareto laws for the excess of a normal peak over `level`."""

    level: float
    shapes: Floats
    scales: Floats
    weights: Floats
    counts: Floats  # the normal peaks over `level` that each law implies
    suspect: Mask  # for each peak: more likely an anomaly than not

    def exceeded(self, times: float) -> float:
        """The score that normal peaks reach at most so many `times`, in data as long as those fitted."""
        levels = self.level + self.scales * boxcox(self.counts / times, self.shapes)
        return float(np.quantile(levels, 0.5, weights=self.weights, method="inverted_cdf"))


def _density(excess: Floats, shape: Floats, scale: Floats) -> Floats:
    return np.maximum(1 + shape * excess / scale, 0) ** (-1 / shape - 1) / scale


def fit_tail(peaks: Floats, level: float, normal: Mask) -> Tail:
    """Fit peaks that all lie above `level`. Those flagged `normal` are known to be no anomalies."""
    unit = float(np.median(peaks - level))
    excess = np.minimum(peaks - level, 1e30 * unit) / unit
    # In these units the law's median is near 1, which ties the scale to the shape but for sampling error.
    errors = np.linspace(-4, 4, 25) * min(1.5 / np.sqrt(len(peaks)), 0.5) - min(5 / len(peaks), 0.2)
    shapes = np.repeat(SHAPES, len(errors))
    scales = np.outer(1 / boxcox(2.0, SHAPES), np.exp(errors)).ravel()

    usual = _density(excess, shapes[:, None], scales[:, None])
    # Anomalies follow a Burr law: rare near the level, and with a heavier tail than any of SHAPES.
    unusual = np.where(normal, 0, 0.05 * (excess / 10) ** 0.5 * (1 + (excess / 10) ** 1.5) ** (-4 / 3))
    shares = np.minimum(ANOMALY_COUNTS / len(peaks), MOST_ANOMALIES)[:, None, None]
    mixed = (1 - shares) * usual + shares * unusual + 1e-300
    mean, deviation = SHAPE_PRIOR
    prior = np.log(ANOMALY_PRIOR)[:, None] - 0.5 * ((shapes - mean) / deviation) ** 2
    posterior = softmax(np.log(mixed).sum(axis=2) + prior)

    weights = posterior.sum(axis=0)
    anomalous = np.einsum("sg,sgp->gp", posterior, shares * unusual / mixed)
    counts = np.maximum(len(peaks) - anomalous.sum(axis=1) / np.maximum(weights, 1e-300), 1)
    return Tail(level, shapes, scales * unit, weights, counts, anomalous.sum(axis=0) > 0.5)
