"""What a user can tell the reader that a file does not say itself."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Samples = tuple[NDArray[np.int64], NDArray[np.float64]]  # times and values


@dataclass(frozen=True)
class ReadOptions:
    """Each field is the command-line option of the same name. Patterns are globs, in any letter case."""

    only: tuple[str, ...] = ()  # patterns on the names of series
    columns: tuple[str, ...] = ()  # patterns on the names of value columns
    time_column: str | None = None
    label_column: str | None = None
    score_column: str | None = None
    tag_column: str | None = None
    quality_column: str | None = None
    multichannel: bool = False  # all of a table's columns or tags are the channels of one stream
    groups: tuple[str, ...] = ()  # "NAME=PATTERN,PATTERN": these are the channels of stream NAME
    missing: tuple[str, ...] = ()  # further spellings of a missing value
    good_quality: tuple[str, ...] = ()  # the cells of the quality column that mean good
    timezone: str | None = None  # of times without an offset; None is UTC
    repeated_hour: str | None = None  # "first" or "second", where a local time came twice
    date_order: str | None = None  # "dmy", "mdy" or "ymd"
    decimal: str | None = None
    delimiter: str | None = None
    encoding: str | None = None
    ucr_from_zero: bool = False  # read the positions in a UCR file name as much published code does
    # No option, but what makes rows of channels whose times differ: `monitor.machines.grid.on_grid` in the
    # commands. Without it there is a row for each time that any channel has.
    grid: Callable[[Sequence[Samples], str | None], Samples] | None = None
    interval: str | None = None  # of that grid
