"""Labels as a mask, and as the ranges of their events."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Mask = NDArray[np.bool_]
Floats = NDArray[np.float64]
Ints = NDArray[np.int64]


def as_floats(values: Any) -> Floats:
    """Numbers of any shape, with NaN where an array is masked or a pandas column has a missing value."""
    if hasattr(values, "isna"):
        return values.to_numpy(np.float64, na_value=np.nan)
    return np.ma.filled(np.asanyarray(values, np.float64), np.nan)


def as_column(values: ArrayLike, name: str) -> NDArray:
    """One number for each sample."""
    array = np.asarray(values)
    if array.dtype == object and hasattr(values, "isna"):
        array = as_floats(values)
    if array.ndim == 2 and array.shape[1] == 1:
        return array[:, 0]
    if array.ndim != 1:
        raise ValueError(f"{name} must have shape (n,), not {array.shape}")
    return array


def as_labels(labels: ArrayLike, name: str = "labels") -> Mask:
    """Labels of 0 and 1 as a mask."""
    array = as_column(labels, name)
    if array.dtype == np.bool_:
        return array
    mask = array == 1
    if np.count_nonzero(mask) + np.count_nonzero(array == 0) < len(array):
        index = int(np.argmax(~mask & (array != 0)))
        raise ValueError(f"{name} must be 0 or 1, but the one at index {index} is {array.item(index)!r}")
    return mask


def labels_from_ranges(ranges: Iterable[tuple[int, int]], length: int) -> Mask:
    """A mask of `length` samples, true in the `ranges`: `(start, end)` pairs from 0, both ends included.

    >>> labels_from_ranges([(1, 2), (2, 3), (5, 5)], 7).astype(int).tolist()
    [0, 1, 1, 1, 0, 1, 0]
    """
    pairs = list(ranges)
    for start, end in pairs:
        if start > end:
            raise ValueError(f"the range {start}-{end} ends before it starts")
        if start < 0 or end >= length:
            raise ValueError(f"the range {start}-{end} lies outside the series, which is 0-{length - 1}")
    starts, ends = np.array(pairs, np.int64).reshape(-1, 2).T
    return cover(starts, ends, length)


def cover(starts: Ints, ends: Ints, length: int) -> Mask:
    """The samples inside any of these inclusive ranges, which may overlap and overhang the series."""
    edges = np.clip(np.concatenate([starts, ends + 1]), 0, length)
    order = np.argsort(edges)
    depth = np.cumsum(np.where(order < len(starts), 1, -1))
    return np.repeat(np.append(False, depth > 0), np.diff(edges[order], prepend=0, append=length))


def event_ranges(labels: ArrayLike) -> tuple[Ints, Ints]:
    """Two arrays: the first and the last index of each run of 1s in `labels`.

    >>> event_ranges([0, 1, 1, 0, 1])
    (array([1, 4]), array([2, 4]))
    """
    edges = np.flatnonzero(np.diff(as_labels(labels), prepend=False, append=False))
    return edges[::2], edges[1::2] - 1


def count_within(mask: Mask, starts: Ints, ends: Ints) -> Ints:
    """How many samples of `mask` each inclusive range holds."""
    first, last = event_ranges(mask)  # long masks have few runs
    totals, pasts = np.append(0, np.cumsum(last - first + 1)), np.append(0, last + 1)

    def before(samples: Ints) -> Ints:
        begun = np.searchsorted(first, samples)
        return totals[begun] - np.maximum(pasts[begun] - np.maximum(samples, 0), 0)

    return before(ends + 1) - before(starts)
