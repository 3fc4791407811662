"""Values as users have them, pandas' among them, as the rows that kernels take. pandas is never imported."""

import sys
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from monitor.jit.arrays import Floats

MAX_CHANNELS = 512

Names = tuple[str, ...]


def is_pandas(values: object) -> bool:
    """Whether these are a Series or a DataFrame."""
    pandas = sys.modules.get("pandas")  # which another thread may be halfway through importing
    return isinstance(values, (getattr(pandas, "Series", ()), getattr(pandas, "DataFrame", ())))


def _column(column: Any) -> Floats:
    try:
        if column.dtype.kind == "M":
            raise ValueError("it holds times, which belong in the index")
        return column.to_numpy(np.float64, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise ValueError(f"the column {column.name!r} must be numbers: {error}") from error


def _without_nulls(values: Any) -> ArrayLike:
    """NaN for masked values and pandas' own missing ones."""
    if np.ma.isMaskedArray(values):
        return np.ma.filled(np.ma.asarray(values, np.float64), np.nan)
    if not is_pandas(values):
        return np.nan if values is getattr(sys.modules.get("pandas"), "NA", None) else values
    if values.ndim == 1:
        return _column(values)
    return np.transpose([_column(column) for _, column in values.items()]).reshape(values.shape)


def as_rows(values: ArrayLike) -> Floats:
    """Values of shape `(n,)` or `(n, channels)` as an array of shape `(n, channels)`."""
    values = values if type(values) is np.ndarray else _without_nulls(values)
    try:
        rows = np.require(values, np.float64, ["C", "W", "A", "E"])
    except (TypeError, ValueError) as error:
        raise ValueError(f"values must be numbers, in rows of one width: {error}") from error
    if rows.ndim > 2:
        raise ValueError(f"values must have shape (n,) or (n, channels), not {rows.shape}")
    rows = rows if rows.ndim == 2 else rows.reshape(-1, 1)
    if not 1 <= rows.shape[1] <= MAX_CHANNELS:
        raise ValueError(f"a stream has 1 to {MAX_CHANNELS} channels, not {rows.shape[1]}")
    return rows


def timestamps_of(values: Any, given: Any) -> Any:
    """The timestamps that are given, or else an index of times."""
    if given is None and is_pandas(values):
        index = values.index.to_timestamp() if hasattr(values.index, "to_timestamp") else values.index
        return index if index.dtype.kind == "M" else None
    return given


def names_of(values: Any) -> Names | None:
    """A DataFrame's columns, as text so that they can be saved."""
    return tuple(map(str, values.columns)) if is_pandas(values) and values.ndim == 2 else None


def order_of(given: Names, fitted: Names) -> Sequence[int]:
    """Where each of the warm-up's columns is among those given. Columns 0, 1, 2... have no names to match."""
    if given == fitted:
        return range(len(given))
    if set(given) == set(fitted) and len(given) == len(set(given)) == len(fitted):
        return [given.index(name) for name in fitted]
    if any(names == tuple(map(str, range(len(names)))) for names in (given, fitted)):
        return range(len(given))
    lacking, extra = Counter(fitted) - Counter(given), Counter(given) - Counter(fitted)
    faults = [f"{word} {list(names)}" for word, names in (("missing", lacking), ("new", extra)) if names]
    raise ValueError(f"the columns are not the warm-up's: {', '.join(faults) or 'a name repeats'}")


def labelled(array: Any, index: Any, columns: Any = None, name: object = None) -> Any:
    """A Series, or with `columns` a DataFrame. Without an index, the array itself."""
    if index is None:
        return array
    pandas = sys.modules["pandas"]
    if columns is None:
        return pandas.Series(array, index, name=name, copy=False)
    return pandas.DataFrame(array, index, columns, copy=False)
