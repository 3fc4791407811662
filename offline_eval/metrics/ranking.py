"""Sample-by-sample metrics, all from one sweep over the sorted scores."""

from copy import copy
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from offline_eval.metrics.contenders import contenders
from offline_eval.metrics.inputs import scored, scored_from
from offline_eval.metrics.labels import Floats, Ints


@dataclass(frozen=True)
class OperatingPoint:
    """What flagging every `score >= threshold` achieves."""

    f1: float
    threshold: float
    precision: float  # 0 when nothing is flagged
    recall: float
    false_positive_rate: float


@dataclass(frozen=True)
class Curves:
    """Operating points as columns, by rising threshold."""

    f1: Floats
    threshold: Floats
    precision: Floats
    recall: Floats
    false_positive_rate: Floats

    @classmethod
    def of(cls, thresholds: Floats, hits: Ints, flagged: Ints, anomalous: int, samples: int) -> Self:
        """From the anomalous samples and all the samples that each threshold flags, and their totals."""
        return cls(
            f1=2 * hits / (flagged + anomalous),
            threshold=thresholds,
            precision=hits / np.maximum(flagged, 1),
            recall=hits / anomalous,
            false_positive_rate=(flagged - hits) / (samples - anomalous),
        )

    def best(self) -> OperatingPoint:
        """The point with the highest F1; of equal F1s, the highest threshold."""
        return self.point(-1 - int(np.argmax(self.f1[::-1])))

    def point(self, index: int) -> OperatingPoint:
        return OperatingPoint(**{name: float(column[index]) for name, column in vars(self).items()})


class Sweep:
    """`labels` and `scores`, as `best_f1` takes them, sorted once for any number of metrics.

    Recall changes only at the score of an anomalous sample, so those are the only thresholds that the
    metrics visit. That takes two plain sorts, which are many times faster than one `argsort`.

    >>> sweep = Sweep([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
    >>> sweep.roc_auc(), sweep.best_f1().f1, sweep.at(0.5).recall
    (0.75, 0.8, 0.5)
    """

    def __init__(self, labels: ArrayLike, scores: ArrayLike) -> None:
        mask, numbers = scored(labels, scores)
        self._all = np.sort(numbers)
        self._anomalous = np.sort(numbers.compress(mask))

    def __repr__(self) -> str:
        return f"<Sweep of {len(self._all):,} scores, {len(self._anomalous):,} of them anomalous>"

    def relabelled(self, anomalous: Floats) -> Self:
        """The sweep of the same scores, with just these of them anomalous."""
        other = copy(self)
        other._anomalous = np.sort(anomalous)
        return other

    def at(self, threshold: float) -> OperatingPoint:
        """Precision, recall and F1 at one threshold."""
        if np.isnan(threshold):
            raise ValueError("the threshold is NaN")
        return self._at_each(np.array([threshold], np.float64)).point(0)

    def best_f1(self) -> OperatingPoint:
        """The highest F1 of any threshold."""
        return Curves.of(*_steps(self._anomalous, self._all), len(self._anomalous), len(self._all)).best()

    def roc_auc(self) -> float:
        """The chance that an anomalous sample outscores a normal one, with ties at one half."""
        anomalous, normal = len(self._anomalous), len(self._all) - len(self._anomalous)
        twice_ranks = sum(
            int(self._all.searchsorted(self._anomalous, side).sum()) for side in ("left", "right")
        )
        return (twice_ranks - anomalous**2) / (2 * anomalous * normal)

    def pr_auc(self) -> float:
        """Average precision."""
        _, hits, flagged = _steps(self._anomalous, self._all)
        gained = -np.diff(hits, append=0)
        return float(np.sum(gained * hits / flagged) / len(self._anomalous))

    def curves(self, points: int = 1000) -> Curves:
        """Exact operating points at up to about `points` thresholds, the best F1's among them.

        They are spread over the ranks of all scores, of the highest ones, and of the anomalous ones.
        """
        count = max(points // 3, 2)
        even = self._all[np.linspace(0, len(self._all) - 1, count).astype(int)]
        highest = self._all[-np.geomspace(1, len(self._all), count).astype(int)]
        anomalous = self._anomalous[np.linspace(0, len(self._anomalous) - 1, count).astype(int)]
        return self._at_each(
            np.unique(np.concatenate([even, highest, anomalous, [self.best_f1().threshold]]))
        )

    def _at_each(self, thresholds: Floats) -> Curves:
        hits, flagged = _at_least(self._anomalous, thresholds), _at_least(self._all, thresholds)
        return Curves.of(thresholds, hits, flagged, len(self._anomalous), len(self._all))


def _at_least(ordered: Floats, thresholds: Floats) -> Ints:
    return len(ordered) - np.searchsorted(ordered, thresholds)


def _steps(anomalous: Floats, everything: Floats) -> tuple[Floats, Ints, Ints]:
    """Each distinct anomalous score, with how many anomalous samples and how many in all reach it."""
    first = np.flatnonzero(np.append(len(anomalous) > 0, anomalous[1:] != anomalous[:-1]))
    return anomalous[first], len(anomalous) - first, _at_least(everything, anomalous[first])


def best_f1(labels: ArrayLike, scores: ArrayLike) -> OperatingPoint:
    """The highest F1 over every distinct score: a ceiling, since the labels chose its threshold.

    Args:
        labels: 0 or 1 for each sample.
        scores: One for each sample, higher for the more anomalous. NaN is left out.

    Returns:
        That F1, with its threshold, precision and recall.

    >>> best = best_f1([0, 1, 1, 0], [0.1, 0.9, 0.4, 0.6])
    >>> best.f1, best.threshold, best.recall
    (0.8, 0.4, 1.0)
    """
    mask, numbers, lowest = scored_from(labels, scores)
    anomalous = int(np.count_nonzero(mask))
    band = contenders(mask, numbers, lowest, anomalous)
    thresholds, hits, flagged = _steps(np.sort(band.scores.compress(band.labels)), np.sort(band.scores))
    return Curves.of(
        np.append(lowest, thresholds),
        np.append(anomalous, hits + band.anomalous_above),
        np.append(len(mask), flagged + band.above),
        anomalous,
        len(mask),
    ).best()


def roc_auc(labels: ArrayLike, scores: ArrayLike) -> float:
    """The area under the ROC curve.

    Args:
        labels: 0 or 1 for each sample.
        scores: One for each sample, higher for the more anomalous. NaN is left out.

    Returns:
        The chance that an anomalous sample outscores a normal one, with ties at one half.

    >>> roc_auc([0, 1, 1, 0], [0.1, 0.9, 0.4, 0.6])
    0.75
    """
    return Sweep(labels, scores).roc_auc()


def pr_auc(labels: ArrayLike, scores: ArrayLike) -> float:
    """The area under the precision-recall curve.

    Args:
        labels: 0 or 1 for each sample.
        scores: One for each sample, higher for the more anomalous. NaN is left out.

    Returns:
        Average precision, from 0 to 1.

    >>> round(pr_auc([0, 1, 1, 0], [0.1, 0.9, 0.4, 0.6]), 4)
    0.8333
    """
    return Sweep(labels, scores).pr_auc()
