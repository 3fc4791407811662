"""One series as every reader returns it, and as audits, calibration and the report take it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Blame:
    """The channels, counted from 0, that a data set's authors blame for samples `start` to `end`."""

    start: int
    end: int  # inclusive
    channels: tuple[int, ...]


@dataclass(frozen=True)
class Series:
    """Samples, with whatever else their source says about them."""

    name: str
    values: NDArray[np.float64]  # (n, channels), NaN where missing; (n, 0) in a file of scores alone
    channels: tuple[str, ...] | None = None
    timestamps: NDArray[np.int64] | None = None  # Unix nanoseconds
    labels: NDArray[np.bool_] | None = None
    scores: NDArray[np.float64] | None = None
    train: int | None = None  # the warm-up that the data set prescribes
    dataset: str | None = None  # such as "UCR", "NAB" or "AIOps"; None for users' own files
    source: str | None = None  # the family inside the data set: series of one family share a recording
    blame: tuple[Blame, ...] = ()

    def __len__(self) -> int:
        return len(self.values)
