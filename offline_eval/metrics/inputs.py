"""The door: labels and scores are checked here, once, and trusted beyond it."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from offline_eval.metrics.labels import Floats, Ints, Mask, as_column, as_labels


def as_scores(scores: ArrayLike, name: str = "scores") -> Floats:
    """One number for each sample; NaN where an array is masked."""
    return as_column(np.ma.filled(np.asanyarray(scores, np.float64), np.nan), name)


def as_nanoseconds(timestamps: ArrayLike, length: int) -> Ints:
    """A time for each of `length` samples, from Unix nanoseconds or `datetime64` of any unit."""
    times = as_column(np.asarray(timestamps, "datetime64[ns]"), "timestamps")
    if len(times) != length:
        raise ValueError(f"there are {length:,} samples but {len(times):,} timestamps")
    return times.view(np.int64)


def paired(labels: ArrayLike, scores: ArrayLike) -> tuple[Mask, Floats]:
    """A label and a score for each sample."""
    mask, numbers = as_labels(labels), as_scores(scores)
    if len(mask) != len(numbers):
        raise ValueError(f"there are {len(mask):,} labels but {len(numbers):,} scores")
    return mask, numbers


def require_both_classes(labels: Mask, samples: str = "sample") -> None:
    """No metric or audit is defined without both anomalous and normal samples."""
    if not labels.any():
        raise ValueError(f"no {samples} is labelled anomalous, so there is nothing to find")
    if labels.all():
        raise ValueError(f"every {samples} is labelled anomalous, so there is nothing to tell them from")


def scored(labels: ArrayLike, scores: ArrayLike) -> tuple[Mask, Floats]:
    """The labels and scores of the samples whose score is not NaN."""
    return scored_from(labels, scores)[:2]


def scored_from(labels: ArrayLike, scores: ArrayLike) -> tuple[Mask, Floats, float]:
    """The same with the lowest score, which the search for a NaN finds anyway."""
    mask, numbers = paired(labels, scores)
    require_both_classes(mask)
    if np.isnan(lowest := numbers.min()):
        present = ~np.isnan(numbers)
        if not present.any():
            raise ValueError("every score is NaN")
        first = int(np.argmax(present))
        kept = slice(first, None) if present[first:].all() else present  # past a warm-up, nothing is copied
        mask, numbers = mask[kept], numbers[kept]
        require_both_classes(mask, "sample with a score")
        lowest = numbers.min()
    return mask, numbers, lowest


def rank_missing_lowest(scores: Floats, judged: Mask) -> Floats:
    """Scores for just the `judged` samples: NaN elsewhere, and below all the rest where one is missing."""
    lowest = float(np.fmin.reduce(scores, initial=0.0))
    ranked = np.where(judged, scores, np.nan)
    ranked[judged & np.isnan(scores)] = min(lowest - 1, 2 * lowest)
    return ranked


def on_same_samples(scores: Mapping[str, ArrayLike]) -> dict[str, Floats]:
    """Several detectors' scores made comparable: a sample counts if any of them scored it.

    >>> on_same_samples({"a": [np.nan, np.nan, 3.0], "b": [np.nan, 1.0, 2.0]})["a"].tolist()
    [nan, -1.0, 3.0]
    """
    columns = {name: as_scores(each, name) for name, each in scores.items()}
    lengths = {name: len(column) for name, column in columns.items()}
    if len(set(lengths.values())) > 1:
        raise ValueError(f"the detectors have different numbers of scores: {lengths}")
    judged = ~np.logical_and.reduce([np.isnan(column) for column in columns.values()])
    return {name: rank_missing_lowest(column, judged) for name, column in columns.items()}
