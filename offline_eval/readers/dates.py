"""Dates and times of day as people write them."""

import re
from dataclasses import replace
from datetime import date

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from offline_eval.readers.columns import Column

SECOND = 10**9
HOUR = 3600 * SECOND
DAY = 24 * HOUR
NO_OFFSET = -1  # no zone lies one nanosecond from UTC

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = rf"(?:{'|'.join(_MONTHS)})[a-z]*"
_DATE = (
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +)?"
    rf"(\d{{1,4}}|{_MONTH})([-/. ]) ?(\d\d?|{_MONTH})(?:\2|,|\.) ?(\d{{4}}|\d\d?)"
)
_BEFORE_COLON = re.compile(rf"(?:{_DATE}(?:$|t|,? +))?(\d\d?)?", re.IGNORECASE)
_AFTER_COLON = re.compile(
    r"(?:([0-5]\d)(?::([0-5]\d|60)(?:[.,:](\d+))?)? *([ap]m)? *(z|utc|gmt)? *(?:([-+])(\d\d?):?(\d\d)?)?)?",
    re.IGNORECASE,
)
_WRITTEN = re.compile(rf"{_DATE}(?:$|[t, ])|\d\d?:\d\d", re.IGNORECASE)
_NOT_A_TIME = "is not a time such as 2024-01-31 13:45:00"


def is_time(cell: str) -> bool:
    return bool(_WRITTEN.match(cell.strip()))


def has_date(cell: str) -> bool:
    return bool(re.match(_DATE, cell.strip(), re.IGNORECASE))


def parse(column: Column, order: str | None) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """What the clock showed in each cell, in nanoseconds since 1970, and the offset from UTC, if given.

    Cut at the first colon, a million cells have few different halves, and each is parsed once.
    """
    cells = pc.fill_null(column.cells, "")
    if not pc.all(pc.match_substring(cells, ":")).as_py():
        cells = pc.if_else(pc.match_substring(cells, ":"), cells, pc.binary_join_element_wise(cells, "", ":"))
    halves = pc.split_pattern(cells, ":", max_splits=1)
    heads, head_of = replace(column, cells=pc.list_element(halves, 0)).distinct()
    tails, tail_of = replace(column, cells=pc.list_element(halves, 1)).distinct()
    starts = [_BEFORE_COLON.fullmatch(head) if head else None for head in heads]
    ends = [_after_colon(tail) for tail in tails]
    for parts, part_of in ((starts, head_of), (ends, tail_of)):
        if None in parts:
            raise column.error(np.argmax(part_of == parts.index(None)), _NOT_A_TIME)
    written = [start.groups() for start in starts if start]
    days = _days([parts[:4] for parts in written], head_of, column, order)
    hours = np.array([int(parts[4] or 0) for parts in written])[head_of]
    if hours.max() > 24:
        raise column.error(hours.argmax(), _NOT_A_TIME)
    past_hour, half_day, offsets = np.array(ends, np.int64).T
    if half_day.any():
        hours = np.where(half_day[tail_of], hours % 12 + 12 * (half_day[tail_of] - 1), hours)
    return days[head_of] * DAY + hours * HOUR + past_hour[tail_of], offsets[tail_of]


def _after_colon(text: str) -> tuple[int, int, int] | None:
    """Nanoseconds past the hour; 0, or 1 for AM and 2 for PM; the offset from UTC."""
    if not (match := _AFTER_COLON.fullmatch(text)):
        return None
    minute, second, fraction, half_day, utc, sign, zone_hours, zone_minutes = match.groups("")
    past_hour = (int(minute or 0) * 60 + int(second or 0)) * SECOND + int(fraction[:9].ljust(9, "0"))
    zone = offset(sign, zone_hours, zone_minutes) if utc or sign else NO_OFFSET
    return past_hour, ["", "am", "pm"].index(half_day.lower()), zone


def offset(sign: str, hours: str, minutes: str) -> int:
    """Nanoseconds ahead of UTC. Any part may be empty."""
    return int(f"{sign}1") * (int(hours or 0) * 60 + int(minutes or 0)) * 60 * SECOND


def _days(
    dates: list[tuple[str, ...]], date_of: NDArray[np.int32], column: Column, order: str | None
) -> NDArray[np.int64]:
    """Days since 1970, in the one order of day, month and year that fits the whole column."""
    if not any(parts[0] for parts in dates):
        return np.zeros(len(dates), np.int64)
    orders = [order] if order else ["dmy", "mdy"]
    if not order and all(parts[1] == "." for parts in dates):
        orders = ["dmy"]  # no country puts the month first between points
    elif not order and all(parts[1] == "-" and len(parts[3]) == 2 for parts in dates):
        orders.append("ymd")
    known = [{parts: _day(parts, each) for parts in set(dates)} for each in orders]
    readings = [[days[parts] for parts in dates] for days in known]
    whole = [days for days in readings if None not in days]
    if not whole:
        furthest = max(days.index(None) for days in readings)
        raise column.error(np.argmax(date_of == furthest), _NOT_A_TIME)
    if len(differing := np.flatnonzero((np.array(whole) != whole[0]).any(axis=0))):
        problem = "can be read in more than one way: give --date-order dmy, mdy or ymd"
        raise column.error(np.argmax(date_of == differing[0]), problem)
    return np.array(whole[0], np.int64)


def _day(parts: tuple[str, ...], order: str) -> int | None:
    first, _, second, third = parts
    if not first:
        return None
    if first[0].isalpha():
        order = "mdy"
    elif len(first) == 4:
        order = "ymd"
    elif second[0].isalpha():
        order = "dmy"
    year, month, day = ((first, second, third)[order.index(letter)] for letter in "ymd")
    try:
        century = 0 if len(year) > 2 else 2000 if int(year) < 69 else 1900  # as POSIX has it
        month_number = int(month) if month.isdigit() else _MONTHS.index(month[:3].lower()) + 1
        days = (date(century + int(year), month_number, int(day)) - date(1970, 1, 1)).days
    except ValueError:
        return None
    return days if abs(days + 2) * DAY < 2**63 else None
