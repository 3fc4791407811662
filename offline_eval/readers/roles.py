"""What each column of a user's table is for, by option, by name, or by what it holds."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from offline_eval.readers import flags
from offline_eval.readers.clocks import find_clock, holds_times, joined, other_half
from offline_eval.readers.columns import NAMES, Column, Table, key, listing, matches
from offline_eval.readers.numerals import holds_numbers, is_number
from offline_eval.readers.options import ReadOptions
from offline_eval.readers.times import Times, read_times

CHANNEL = re.compile(r"value\[(.*)\]", re.DOTALL)  # as the writer names a stream's channels
_WHOLE = re.compile(r"\d+([.,]0*)?")


@dataclass(frozen=True)
class Roles:
    times: Times | None
    tags: list[Column]
    values: list[Column]
    qualities: dict[str, Column]  # by the name of the value column
    label: Column | None
    score: Column | None
    generation: Column | None  # this and `index` are those of a score log
    index: Column | None
    is_wide: bool  # there are several signals, whichever of them were chosen


def assign(table: Table, options: ReadOptions) -> Roles:
    free = _Free(table, options)
    score = free.take(options.score_column, "score")
    own = _own_columns(table)
    for column in free.table().columns:
        if column.key in own:
            free.claim(column)
    label = free.take(options.label_column, "label")
    quality = free.take(options.quality_column, "quality")
    tags = [free.take(options.tag_column, "tag")] if options.tag_column is not None else _tags(free, options)
    times = _times(free, options)
    if label is None and options.label_column is None:
        label = free.claim(next(filter(flags.holds_label_words, free.columns), None))
    own_quality = _own_qualities(free)
    if quality is None and options.quality_column is None:
        likely = [c for c in free.table().columns if c.key == "status" or not table.has_header]
        quality = free.claim(next(filter(flags.holds_quality_words, likely), None))
    others = [c for c in free.columns if c.name != "#" and c.key not in (*NAMES["other"], *NAMES["time"])]
    signals = [column for column in others if holds_numbers(column, options) or column.key == "value"]
    values = _values(table, signals, options)
    is_long = any(column.key in NAMES["value"] for column in values)
    if not tags and options.tag_column is None and times:
        taken = {column.name for column in (values if is_long else signals)}
        spare = [c for c in others if c.name not in taken and not holds_times(c)] + [
            c for c in free.columns if c.key == "id"
        ]
        tags = [_unnamed_tag(times, spare, is_long)]
    if not values and score is None:
        raise ValueError(
            f"none of its columns holds values: there are {listing([c.name for c in table.columns])}"
        )
    qualities = {c.name: found for c in values if (found := own_quality.get(c.name, quality))}
    zone = f" (in {options.timezone or 'UTC'})" if times and times.kind == "local" else ""
    clock = "order (no dates)" if times and times.kind == "count" else f"time{zone}"
    table.note_roles({clock: [times.column] if times else [], "values": values, "tags": tags})
    table.note_roles({"quality": qualities.values(), "labels": [label], "scores": [score]})
    used = {column.name for column in (*values, *tags) if column}
    table.note("columns left out", [c.name for c in free.columns if c.name not in used and c.sample])
    generation = table.first(["generation"]) if "generation" in own else None
    index = table.first(["index"]) if generation else None
    is_wide = len(signals) > 1 and not is_long
    return Roles(times, list(filter(None, tags)), values, qualities, label, score, generation, index, is_wide)


def _own_columns(table: Table) -> list[str]:
    """The keys of the columns that are no signals: those that we export, or else row numbers at the left."""
    keys = [column.key for column in table.columns]
    if {"value", "score"} <= {*keys} and {"index", "generation"} & {*keys}:
        return [*NAMES["own"], "score"]
    return ["index"] if keys[0] == "index" else []


class _Free:
    """The columns that have no role yet. One that an option names gets no other role by its name."""

    def __init__(self, table: Table, options: ReadOptions) -> None:
        self._whole = table
        chosen = (options.time_column, options.label_column, options.score_column, options.tag_column)
        taken = {table.named(name).name for name in (*chosen, options.quality_column) if name}
        self._values = {name.casefold() for name in options.columns}
        self.columns = [column for column in table.columns if column.name not in taken]

    def table(self) -> Table:
        return replace(
            self._whole, columns=[c for c in self.columns if c.name.casefold() not in self._values]
        )

    def take(self, name: str | None, role: str) -> Column | None:
        """The column that an option names (none, if it is empty), or else the one with the role's name."""
        if name is not None:
            return self._whole.named(name) if name else None
        return self.claim(self.table().first(NAMES[role]))

    def claim(self, column: Column | None) -> Column | None:
        self.columns = [other for other in self.columns if other is not column]
        return column


def _times(free: _Free, options: ReadOptions) -> Times | None:
    named = options.time_column is not None
    time = free.take(options.time_column, "time") if named else free.claim(find_clock(free.table()))
    return read_times(joined(time, free.claim(other_half(time, free.columns))), options) if time else None


def _tags(free: _Free, options: ReadOptions) -> list[Column | None]:
    """The columns that name a row's stream. Beside no `value`, a `sensor` of numbers is a signal."""
    table = free.table()
    is_long = table.first(NAMES["value"]) is not None or table.first(["stream", "streamid"]) is not None
    if table.tags:
        return [free.claim(c) for c in table.columns if c.name in table.tags]
    tags = [c for c in table.columns if c.key in NAMES["tag"] and c.sample and not holds_times(c)]
    return [free.claim(c) for c in tags if (_repeats(c) and is_long) or not holds_numbers(c, options)]


def _repeats(column: Column) -> bool:
    return column.key in NAMES["tag"][:5] or 2 * pc.count_distinct(column.cells).as_py() <= len(column.rows)


def _unnamed_tag(times: Times, remarks: list[Column], is_long: bool) -> Column | None:
    """The text that names streams under a heading that we do not know.

    A mode or a shift changes now and then, as time goes on. A tag changes where time stops or goes back, or
    from one row to the next. So does a second reading, so numbers that are not called an id must show more.
    """
    if not remarks:
        return None
    steps = np.diff(times.nanoseconds)
    onward = steps > 0 if (steps > 0).sum() >= (steps < 0).sum() else steps < 0
    for column in remarks:
        is_figure = not column.key.endswith("id") and 2 * sum(map(is_number, column.sample)) > len(
            column.sample
        )
        if is_figure and (onward.all() or not all(map(_WHOLE.fullmatch, column.sample))):
            continue
        words, codes = column.distinct()
        changes = codes[1:] != codes[:-1]
        if "" in words or not 2 <= len(words) <= len(codes) / 2:
            continue
        tells_apart = (steps[~changes] == 0).sum() <= len(steps) / 10 and onward[changes].mean() <= 0.5
        if is_figure:
            if tells_apart and (changes.mean() <= 0.1 or _is_roll_call(times, codes, len(words))):
                return column
        elif tells_apart or (is_long and changes.mean() > 0.5):
            return column
    return None


def _is_roll_call(times: Times, codes: NDArray[np.int32], count: int) -> bool:
    """Whether a time mostly has half of the `count` codes or more, and hardly ever one of them twice."""
    instants, instant_of = np.unique(times.nanoseconds, return_inverse=True)
    pairs = len(np.unique(instant_of * count + codes))
    return pairs >= max(0.99 * len(codes), len(instants) * count / 2)


def _own_qualities(free: _Free) -> dict[str, Column]:
    """Columns like `FIC101.Quality`, by the name of their `FIC101` or `FIC101.Value`."""
    names = {key(column.name).removesuffix("value"): column.name for column in free.columns}
    qualities = {}
    for column in free.columns:
        stem = re.sub(r"(quality|status)$", "", column.key)
        is_quality = column.key.endswith("quality") or flags.holds_quality_words(column)
        if stem and stem != column.key and stem in names and is_quality:
            qualities[names[stem]] = column
            free.claim(column)
    return qualities


def _values(table: Table, signals: list[Column], options: ReadOptions) -> list[Column]:
    if not options.columns:
        channels = [column for column in signals if CHANNEL.fullmatch(column.name)]
        if len(channels) > 1:
            return channels
        named = [column for column in signals if column.key in NAMES["value"]]
        return named if named and not options.multichannel and not options.groups else signals
    chosen: dict[str, Column] = {}
    for pattern in options.columns:
        fitting = [column for column in signals if matches(column.name, pattern)] or [table.named(pattern)]
        chosen |= {column.name: column for column in fitting}
    return list(chosen.values())
