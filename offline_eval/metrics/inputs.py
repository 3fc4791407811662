"""Labels, scores and times as users give them, checked once and turned into arrays."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from offline_eval.metrics.labels import Floats, Ints, Mask, as_column, as_floats, as_labels
from offline_eval.series import Series


def as_scores(scores: ArrayLike, name: str = "scores") -> Floats:
    """One number for each sample; NaN where one is missing."""
    return as_column(as_floats(scores), name)


def as_nanoseconds(timestamps: Any, length: int) -> Ints:
    """A time for each of `length` samples, from Unix nanoseconds, or NumPy's or pandas' times of any unit."""
    if getattr(getattr(timestamps, "dtype", None), "kind", None) == "M" and hasattr(timestamps, "isna"):
        timestamps = timestamps.to_numpy("datetime64[ns]")  # UTC, if they have a zone
    times = as_column(timestamps, "timestamps").astype("datetime64[ns]", copy=False)
    if len(times) != length:
        raise ValueError(f"there are {length:,} samples but {len(times):,} timestamps")
    if np.isnat(times).any():
        raise ValueError(f"the timestamp at index {np.isnat(times).argmax()} is missing")
    return times.view(np.int64)


def times_of(timestamps: Any, length: int, *columns: Any) -> Ints | None:
    """The `timestamps` as nanoseconds, or else the times in the index of one of these pandas `columns`."""
    indexes = (column.index for column in columns if hasattr(getattr(column, "index", None), "tz"))
    timestamps = next(indexes, None) if timestamps is None else timestamps
    return None if timestamps is None else as_nanoseconds(timestamps, length)


def as_arrays(series: Series) -> Series:
    """The series with a NumPy array for each of its columns, whatever it was given."""
    values, names = as_floats(series.values), getattr(series.values, "columns", None)
    return replace(
        series,
        values=values[:, None] if values.ndim == 1 else values,
        channels=series.channels or (None if names is None else tuple(map(str, names))),
        timestamps=times_of(series.timestamps, len(values), series.values, series.scores),
        labels=None if series.labels is None else as_labels(_in_order_of(series.values, series.labels)),
        scores=None if series.scores is None else as_scores(_in_order_of(series.values, series.scores)),
    )


def paired(labels: ArrayLike, scores: ArrayLike) -> tuple[Mask, Floats]:
    """A label and a score for each sample."""
    mask, numbers = as_labels(_in_order_of(scores, labels)), as_scores(scores)
    if len(mask) != len(numbers):
        raise ValueError(f"there are {len(mask):,} labels but {len(numbers):,} scores")
    return mask, numbers


def paired_flags(labels: ArrayLike, flags: ArrayLike) -> tuple[Mask, Mask]:
    """A label and a flag for each sample."""
    mask, flagged = as_labels(_in_order_of(flags, labels)), as_labels(flags, "flags")
    if len(mask) != len(flagged):
        raise ValueError(f"there are {len(mask):,} labels but {len(flagged):,} flags")
    return mask, flagged


def _in_order_of(model: Any, column: Any) -> Any:
    """A pandas column is matched by its index, if that holds the same keys as the model's."""
    if not (hasattr(model, "reindex") and hasattr(column, "reindex")) or column.index.equals(model.index):
        return column
    same_keys = len(column) == len(model) and column.index.is_unique and column.index.isin(model.index).all()
    return column.reindex(model.index) if same_keys else column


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

    Args:
        scores: Each detector's scores of one series, by its name.

    Returns:
        The same, with a score below all the others wherever only that detector had NaN.

    >>> on_same_samples({"a": [np.nan, np.nan, 3.0], "b": [np.nan, 1.0, 2.0]})["a"].tolist()
    [nan, -1.0, 3.0]
    """
    columns = {name: as_scores(each, name) for name, each in scores.items()}
    lengths = {name: len(column) for name, column in columns.items()}
    if len(set(lengths.values())) > 1:
        raise ValueError(f"the detectors have different numbers of scores: {lengths}")
    judged = ~np.logical_and.reduce([np.isnan(column) for column in columns.values()])
    return {name: rank_missing_lowest(column, judged) for name, column in columns.items()}
