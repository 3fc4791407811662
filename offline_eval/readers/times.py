"""A column of times: its spelling, its zone, and the order that it puts rows in."""

import logging
import re
from dataclasses import dataclass, replace
from typing import Literal
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from offline_eval.readers import dates
from offline_eval.readers.columns import Column
from offline_eval.readers.dates import DAY, HOUR, NO_OFFSET, SECOND
from offline_eval.readers.numerals import is_number, number
from offline_eval.readers.options import ReadOptions

logger = logging.getLogger(__name__)

Rows = NDArray[np.intp] | slice  # some of a table's, or all

_SPREADSHEET_1970 = 25569  # a spreadsheet's serial number for 1970-01-01
_NAMED_ZONE = re.compile(r"(?<![a-z])(?:utc|gmt) ?(?:([-+]) ?(\d\d?):?(\d\d)?)?\W*$", re.IGNORECASE)
_ELAPSED = re.compile(r"(?<![a-z])(s|ms|sec\w*)(?![a-z])|\bt\b", re.IGNORECASE)


@dataclass(frozen=True)
class Times:
    """Nanoseconds since 1970 in UTC or on a local clock; or a count with no date, which is no timestamp."""

    column: Column
    nanoseconds: NDArray[np.int64]
    kind: Literal["utc", "local", "count"]

    def take(self, positions: NDArray[np.intp]) -> "Times":
        return Times(self.column.take(positions), self.nanoseconds[positions], self.kind)


def read_times(column: Column, options: ReadOptions) -> Times:
    if column.cells.null_count:
        raise column.error(pc.index(column.cells.is_null(), True).as_py(), "is not a time")
    if pa.types.is_timestamp(column.cells.type) or pa.types.is_date(column.cells.type):
        zoned = getattr(column.cells.type, "tz", None)
        times = Times(column, _nanoseconds(column.cells, zoned), "utc" if zoned else "local")
    elif pa.types.is_time(column.cells.type) or (column.is_text and not is_number(column.cells[0].as_py())):
        times = _written(replace(column, cells=column.cells.cast(pa.string())), options)
    else:
        times = _counted(column)
    if times.kind == "local" and (zone := _NAMED_ZONE.search(column.name)):
        return Times(times.column, times.nanoseconds - dates.offset(*zone.groups("")), "utc")
    return times


def _nanoseconds(cells: pa.ChunkedArray, zone: str | None = None) -> NDArray[np.int64]:
    return cells.cast(pa.timestamp("ns", zone)).cast(pa.int64()).to_numpy()


def _written(column: Column, options: ReadOptions) -> Times:
    first = column.cells[0].as_py()
    if re.match(r"\d{4}-", first):
        zone = "UTC" if re.search(r":.*[-+Z]", first) else None
        try:
            return Times(column, _nanoseconds(column.cells, zone), "utc" if zone else "local")
        except pa.ArrowInvalid:
            pass  # not ISO 8601 throughout
    shown, offsets = dates.parse(column, options.date_order)
    if not dates.has_date(first):
        return Times(column, shown, "count")
    local = offsets == NO_OFFSET
    if local.all():
        return Times(column, shown, "local")
    if local.any():
        shown[local] = in_utc(Times(column, shown, "local").take(np.flatnonzero(local)), options)
    return Times(column, shown - np.where(local, 0, offsets), "utc")


def _counted(column: Column) -> Times:
    """Numbers as times, told apart by size: no two kinds overlap between 1982 and 2064."""
    counts = _counts(column)
    low, high = counts.min(), counts.max()
    for digits, layout in ((8, "%Y%m%d"), (12, "%Y%m%d%H%M"), (14, "%Y%m%d%H%M%S")):
        if low / 10 ** (digits - 4) >= 1970 and high / 10 ** (digits - 4) < 2100:
            cells = pc.strptime(pa.array(counts.astype(np.int64)).cast(pa.string()), layout, "s", True)
            if 2 * cells.null_count <= len(cells):
                if cells.null_count:
                    raise column.error(pc.index(cells.is_null(), True).as_py(), "is not a date that exists")
                return Times(column, _nanoseconds(cells), "local")
    for unit in (SECOND, 10**6, 10**3, 1):
        if low >= 10**17 / unit and high < 9 * 10**18 / unit:
            whole = np.floor(counts) if counts.dtype.kind == "f" else counts
            fraction = np.round((counts - whole) * unit, -3)  # a float64 holds no finer part of such a time
            return Times(column, whole.astype(np.int64) * unit + fraction.astype(np.int64), "utc")
    if np.median(counts) >= 10**8 and low > 0 and high / low > 100:
        raise column.error(np.abs(np.log(counts / counts[0])).argmax(), "is in another unit than the first")
    if low >= 30_000 and high < 60_000 and not _ELAPSED.search(column.name):
        milliseconds = np.round((counts - _SPREADSHEET_1970) * (DAY / 10**6))
        return Times(column, milliseconds.astype(np.int64) * 10**6, "local")
    return Times(column, np.unique(counts, return_inverse=True)[1], "count")


def _counts(column: Column) -> NDArray[np.int64] | NDArray[np.float64]:
    for exact in (pa.int64(), pa.float64()):
        try:
            counts = column.cells.cast(exact).to_numpy()
            break
        except pa.ArrowInvalid:
            continue
    else:
        counts = column.translate(lambda cell: number(cell, "," if "," in cell else "."), "is not a time")
    if not np.isfinite(counts).all():
        raise column.error(np.isfinite(counts).argmin(), "is not a time")
    return counts


def in_utc(times: Times, options: ReadOptions) -> NDArray[np.int64]:
    """One stream's times, in the order they were taken, as Unix nanoseconds."""
    if times.kind != "local" or not options.timezone:
        return times.nanoseconds
    try:
        ZoneInfo(options.timezone)
    except (LookupError, ValueError, OSError):
        raise ValueError(f"{options.timezone!r} is not a time zone such as Europe/Berlin") from None
    shown = pa.array(times.nanoseconds, pa.timestamp("ns"))
    early, late = (
        pc.assume_timezone(shown, options.timezone, ambiguous=side, nonexistent=side)
        .cast(pa.int64())
        .to_numpy()
        for side in ("earliest", "latest")
    )
    if (skipped := late - early == 1).any():  # Arrow gives the instants on either side of the jump
        raise times.column.error(
            skipped.argmax(), f"never was in {options.timezone}: the clocks went forward"
        )
    result = early.copy()
    twice = np.flatnonzero(early != late)
    for day in np.unique(early[twice] // (7 * DAY)):
        night = twice[early[twice] // (7 * DAY) == day]
        result[night] = np.where(_second_pass(times.take(night), options), late[night], early[night])
    return result


def _second_pass(night: Times, options: ReadOptions) -> NDArray[np.bool_]:
    """Which times of the hour that a clock shows twice belong to the second time round."""
    steps = np.diff(night.nanoseconds)
    if (steps < 0).sum() == 1:
        return np.arange(len(steps) + 1) > steps.argmin()
    if len(steps) % 2 and not steps[::2].any() and (steps[1::2] > 0).all():  # sorted by local time: pairs
        return np.arange(len(steps) + 1) % 2 == 1
    if options.repeated_hour:
        return np.full(len(steps) + 1, options.repeated_hour == "second")
    problem = f"came twice in {options.timezone}, and the rows' order does not tell which this is"
    raise night.column.error(0, f"{problem}: give --repeated-hour first or second")


def in_order(times: Times, rows: Rows, options: ReadOptions, sort: bool) -> tuple[Rows, NDArray[np.int64]]:
    """One stream's rows from oldest to newest, and their times."""
    stamps = times.nanoseconds[rows]
    falls = np.count_nonzero(stamps[1:] < stamps[:-1])
    if times.kind == "count" or not (falls or (times.kind == "local" and options.timezone)):
        return rows, stamps
    order = np.arange(len(stamps)) if isinstance(rows, slice) else rows
    if falls > np.count_nonzero(stamps[1:] > stamps[:-1]):
        order = order[::-1]
    times = times.take(order)
    stamps = in_utc(times, options)
    steps = np.diff(stamps)
    back = np.flatnonzero(steps < 0)
    if not sort or not len(back):
        return order, stamps
    if times.kind == "local" and _is_clock_change(stamps, steps):
        # The file has the true order, and sorting would shuffle two hours together.
        logger.warning("%s", times.column.error(back[0] + 1, "goes back an hour: is --timezone missing?"))
        return order, stamps
    by_time = np.argsort(stamps, kind="stable")
    return order[by_time], stamps[by_time]


def _is_clock_change(stamps: NDArray[np.int64], steps: NDArray[np.int64]) -> bool:
    """Whether times only ever go back by an hour less one interval, and at most once a year."""
    back = steps[steps < 0]
    yearly = len(back) <= 1 + np.ptp(stamps) // (360 * DAY)
    return bool(yearly and np.median(steps) <= HOUR / 2 and ((back >= -HOUR) & (back <= -HOUR / 2)).all())
