"""A maintenance log, or any other table of ranges, as incidents."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from offline_eval.readers import flags
from offline_eval.readers.clocks import holds_times, joined, other_half
from offline_eval.readers.columns import NAMES, Column, Table, listing
from offline_eval.readers.dates import DAY, has_date
from offline_eval.readers.numerals import holds_numbers, is_missing
from offline_eval.readers.options import ReadOptions
from offline_eval.readers.times import in_utc, read_times
from offline_eval.readers.writer import unescape

_START = re.compile(r"(start|begin|from|onset|first).*|.*(start|from)(time|date|index)?")
_END = re.compile(r"(end|stop|until|finish|last|resolved).*|to(time|date|index)?|.*end(time|date|index)?")
_STREAM = [*NAMES["tag"][:-1], "streams", "tags", "pattern", "streampattern", "equipment", "sensors"]
_KIND = ("kind", "type", "category", "class", "label", "event", "eventtype")
_FOLLOW_UP = ("status", "action")  # beside a kind, these say what came of an incident and not what it was
_NOTE = [
    "note",
    "notes",
    "description",
    "comment",
    "comments",
    "remark",
    "reason",
    "cause",
    "summary",
    "title",
]
_UNDERSTOOD = {*NAMES["other"], *_KIND, *_FOLLOW_UP, *_NOTE, "index", "name"}
_PLANNED = re.compile(
    r"(planned|scheduled|preventive|ignored?|excluded?|skip)(?![a-z]).*|maintenance", re.DOTALL
)
# Free text must say more than a kind: "scheduled backup failed" is an incident.
_STOP = re.compile(
    r"(planned|scheduled|preventive)( (stop|shutdown|outage|downtime|maintenance|overhaul)\b.*)?"
    r"|ignored?|excluded?|skip|maintenance",
    re.DOTALL,
)
_FALSE_ALARM = re.compile(r"false[ _-]?(alarm|alert|positive)")


@dataclass(frozen=True)
class Incident:
    start: int
    end: int  # inclusive
    in_time: bool  # Unix nanoseconds; otherwise indices from 0
    row: int
    pattern: str = "*"
    planned: bool = False
    note: str = ""


def has_ranges(table: Table) -> bool:
    return any(_START.fullmatch(column.key) for column in table.columns)


def is_switch(column: Column) -> bool:
    """Whether a column says of each row if it is a planned stop."""
    return bool(_PLANNED.fullmatch(column.key)) or column.key == "plannedstop"


def incidents(table: Table, options: ReadOptions) -> list[Incident]:
    bounds = [
        c for c in table.columns if c.key in ("start", "end") or holds_times(c) or holds_numbers(c, options)
    ]
    starts, ends = _bounds(bounds, _START), _bounds(bounds, _END)
    if not starts:
        starts, ends = _unnamed_bounds(table, [column for column in bounds if column.sample])
    days = [column for column in bounds if column.key in ("date", "day")]  # one for both times of day
    start, end = _with_date(starts, days), _with_date(ends, days) if ends else None
    stream = table.first(_STREAM)
    patterns, notes = (
        _texts(c) if c else [""] * len(start.rows) for c in (stream, table.first([*_NOTE, *_KIND]))
    )
    rest = [
        column for column in table.columns if not any(column is c for c in (stream, *starts, *ends, *days))
    ]
    planned, dismissed = _kinds(rest, len(start.rows))
    others = [column for column in rest if column.key not in _UNDERSTOOD and not is_switch(column)]
    table.note_roles({"start": [start], "end": [end], "streams": [stream], "columns left out": others})
    return [
        Incident(first, last, in_time, int(row), unescape(pattern) or "*", is_planned, note)
        for (first, last, in_time), row, pattern, is_planned, is_dismissed, note in zip(
            spans(start, end, options), start.rows, patterns, planned, dismissed, notes, strict=True
        )
        if is_planned or not is_dismissed
    ]


def _bounds(columns: list[Column], role: re.Pattern[str]) -> list[Column]:
    """The columns that may hold a start, or an end, the likeliest first: `end` wins over `last edited`."""
    found = [column for column in columns if role.fullmatch(column.key)]
    return sorted(found, key=lambda column: not column.key.startswith(("start", "end")))


def _with_date(found: list[Column], days: list[Column]) -> Column:
    """The likeliest column, joined to its other half. The row's day is not an end where none is given."""
    given = found[0].cells.is_valid()
    days = [replace(day, cells=pc.if_else(given, day.cells, None)) for day in days]
    return joined(found[0], other_half(found[0], found[1:] + days))


def _unnamed_bounds(table: Table, bounds: list[Column]) -> tuple[list[Column], list[Column]]:
    if not table.has_header and len(bounds) < len(table.columns):
        raise ValueError("give it a header that says what each column is, such as start,end,stream,kind")
    times = [column for column in bounds if holds_times(column)]
    if len(times) == 2 and other_half(times[0], times[1:]):
        return times, []
    if table.has_header and not times:
        times = [column for column in bounds if column.key in (*NAMES["time"], "index", "sample", "position")]
    if not 1 <= len(found := times or bounds) <= 2 or (table.has_header and not times):
        names = listing([column.name for column in table.columns])
        raise ValueError(f"it needs a column named label, or start and perhaps end; there are {names}")
    return found[:1], found[1:]


def _texts(column: Column) -> list[str]:
    words, codes = column.distinct()
    return [words[code] for code in codes]


def _kinds(columns: list[Column], rows: int) -> tuple[list[bool], list[bool]]:
    """Which rows are planned stops, and which say that nothing was wrong."""
    switches = list(filter(is_switch, columns))
    kinds = [c for c in columns if c.key in _KIND] or [c for c in columns if c.key in _FOLLOW_UP]
    words = [[text.casefold() for text in _texts(column)] for column in kinds or columns]
    planned = [[bool((_PLANNED if kinds else _STOP).fullmatch(text)) for text in texts] for texts in words]
    planned += [
        [text.casefold() in ("x", "y") or bool(flags.label(text)) for text in _texts(c)] for c in switches
    ]
    dismissed = [[text in ("0", "false", "normal") for text in texts] for texts in words if kinds]
    dismissed += [[bool(_FALSE_ALARM.fullmatch(text.casefold())) for text in _texts(c)] for c in columns]
    none = [False] * rows
    return np.any([none, *planned], axis=0).tolist(), np.any([none, *dismissed], axis=0).tolist()


def spans(start: Column, end: Column | None, options: ReadOptions) -> list[tuple[int, int, bool]]:
    """Each row's first and last instant or index. Without an end, a row covers what its start names."""
    firsts = _texts(start)
    lasts = [a if is_missing(b, options) else b for a, b in zip(firsts, _texts(end or start), strict=True)]
    # Read as one column, so that a date in either settles the order of day and month in both.
    name = f"{start.name} or {end.name}" if end else start.name
    both = Column(name, pa.chunked_array([firsts, lasts], pa.string()), np.tile(start.rows, 2))
    in_time = "date" in start.key or not all(re.fullmatch(r"-?\d{1,8}(\.0*)?", text) for text in firsts)
    if in_time:
        times = read_times(both, options)
        if times.kind == "count":
            raise both.error(0, "is neither an index nor a time with a date")
        whole_day = [has_date(text) and not re.search(r":|\dT\d", text) for text in lasts]
        shown = times.nanoseconds + np.concatenate([np.zeros(len(firsts), int), whole_day]) * (DAY - 1)
        edges = []
        for position in range(len(shown)):  # a time that came twice is taken so as to cover both
            side = options.repeated_hour or ("first" if position < len(firsts) else "second")
            one = replace(times, nanoseconds=shown).take(np.array([position]))
            edges.append(int(in_utc(one, replace(options, repeated_hour=side))[0]))
    else:
        edges = both.translate(_index, "is not an index, counted from 0").tolist()
    pairs = list(zip(edges[: len(firsts)], edges[len(firsts) :], strict=True))
    for position, (first, last) in enumerate(pairs):
        if last < first:
            raise both.error(len(firsts) + position, "is an end before its start")
    return [(first, last, in_time) for first, last in pairs]


def _index(text: str) -> int | None:
    return int(whole[1]) if (whole := re.fullmatch(r"(\d{1,18})(\.0*)?", text)) else None
