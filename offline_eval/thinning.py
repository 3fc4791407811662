"""Long series are drawn by the lowest and highest sample of each stretch, so that no spike is lost."""

import numpy as np
from numpy.typing import NDArray


def extremes(values: NDArray[np.floating], points: int) -> NDArray[np.int64]:
    """The rows worth drawing: the lowest and the highest of each of `points / 2` equal stretches.

    Args:
        values: Shape `(n,)`, or `(n, columns)` for lines that share their rows.
        points: The most rows to keep for each column. A series no longer than that keeps every row.

    Returns:
        Row numbers, rising. A stretch that is all NaN keeps its first row, so a gap stays a gap.

    >>> extremes(np.array([0, 9, 1, 2, np.nan, -7, 3, 0]), points=4).tolist()
    [0, 1, 5, 6]
    """
    if len(values) <= points:
        return np.arange(len(values))
    width = -(-len(values) // max(points // 2, 1))
    starts = np.arange(0, len(values), width)
    kept = []
    for column in values.reshape(len(values), -1).T:
        whole = len(column) // width * width
        for extreme in (np.fmin, np.fmax):
            wanted = extreme.reduceat(column, starts)
            # Searched as booleans, since `argmin` would stop at a NaN.
            found = (column[:whole].reshape(-1, width) == wanted[: whole // width, None]).argmax(1)
            rest = [np.argmax(column[whole:] == wanted[-1])] if whole < len(column) else []
            kept.append(starts + np.append(found, rest).astype(np.int64))
    return np.unique(np.array(kept, np.int64))
