"""A table's rows and columns to series: a stream for each column or tag, unless they are grouped."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from offline_eval.readers import flags
from offline_eval.readers.clocks import side_by_side
from offline_eval.readers.columns import Column, Table, listing, matches
from offline_eval.readers.groups import gridded, group
from offline_eval.readers.numerals import decimal_mark, numbers, without_states, without_unit
from offline_eval.readers.options import ReadOptions
from offline_eval.readers.roles import CHANNEL, Roles, assign
from offline_eval.readers.times import in_order
from offline_eval.readers.writer import unescape
from offline_eval.series import Series


def streams(table: Table, name: str, options: ReadOptions, sort: bool = True) -> list[Series]:
    """The series in a table; `name` goes to one that no column or tag names."""
    parts = side_by_side(table) if options.time_column is None else [table]
    if len(parts) > 1:
        found = _from_parts(parts, options)
        return _alive(table, group(found, name, options.multichannel, options))
    roles = assign(table, options)
    found = _ungrouped(table, name, roles, options, sort)
    is_count = roles.times and roles.times.kind == "count"
    options = replace(options, grid=None) if is_count or roles.generation else options
    found = [gridded(series, options) for series in found]
    found = group(found, name, options.multichannel and len(roles.values) == 1, options)
    if is_count:
        found = [replace(series, timestamps=None) for series in found]
    return _alive(table, found)


def _from_parts(parts: list[Table], options: ReadOptions) -> list[Series]:
    apart = replace(options, columns=(), multichannel=False)
    found = [
        series
        for part in parts
        for series in _ungrouped(part, "", replace(assign(part, apart), is_wide=True), apart, sort=True)
    ]
    chosen = [one for one in found if any(matches(one.name, pattern) for pattern in options.columns or "*")]
    if not chosen:
        raise ValueError(f"--column fits none of {listing([series.name for series in found])}")
    return chosen


def _ungrouped(table: Table, name: str, roles: Roles, options: ReadOptions, sort: bool) -> list[Series]:
    times = roles.times
    good = {quality.name: quality for quality in roles.qualities.values()}
    masks = {name: flags.good(quality, options) for name, quality in good.items()}
    groups, columns = _by_tag(roles, table), []
    for column in roles.values:
        if quality := roles.qualities.get(column.name):  # whatever stands beside a bad quality is no value
            column = replace(column, cells=pc.if_else(masks[quality.name], column.cells, None))
        if column.is_text:
            column = without_unit(column, options)
            column = without_states(column, groups.values(), options) if roles.tags else column
        columns.append(column)
    decimal = decimal_mark(table, [*columns, *filter(None, [roles.score])], options)
    values = {column.name: numbers(column, decimal, options) for column in columns}
    for column in columns:
        if (gaps := np.isnan(values[column.name])).any():
            words = column.take(np.flatnonzero(gaps)).distinct()[0] if column.is_text else []
            table.note("values missing in", [column.name])
            table.note("read as missing", filter(None, words))
    labels = flags.labels(roles.label) if roles.label else None
    scores = numbers(roles.score, decimal, options) if roles.score else None

    found = []
    is_one = _is_one_stream(table, roles, options)
    for tag, rows in groups.items():
        stamps = None
        if times and times.kind == "utc" and roles.generation:  # a score log keeps the order of its samples
            stamps = times.nanoseconds[rows]
        elif times:
            rows, stamps = in_order(times, rows, options, sort and scores is None)
        flagged, scored = None if labels is None else labels[rows], None if scores is None else scores[rows]
        shared = Series(tag or name, np.empty((0, 0)), None, stamps, flagged, scored)
        signals = {column: cells[rows] for column, cells in values.items()}
        if sort and stamps is not None and not (roles.score or roles.generation or options.tag_column == ""):
            _refuse_mixture(stamps, signals, tag)
        found += _split(shared, signals, bool(tag), is_one, roles.is_wide)
    return found


def _refuse_mixture(stamps: NDArray[np.int64], signals: dict[str, NDArray[np.float64]], tag: str) -> None:
    """Clocks repeat a time now and then, and overlapping exports repeat whole rows. Two sensors do more."""
    if 4 * np.count_nonzero(repeats := stamps[1:] == stamps[:-1]) >= len(stamps):
        count = (repeats & np.any([abs(np.diff(cells)) > 0 for cells in signals.values()], axis=0)).sum()
        if count >= max(len(stamps) / 4, 2):
            raise ValueError(
                f"{count:,} of {len(stamps):,} rows{tag and f' of {tag!r}'} repeat a time with another "
                "value, as if several sensors shared a column: name the column that tells them apart with "
                '--tag-column, or give --tag-column "" for one sensor with coarse times'
            )


def _by_tag(roles: Roles, table: Table) -> dict[str, Any]:
    """Each stream's `Rows`. A stream's earlier generations are streams of their own."""
    if not roles.tags and not roles.generation:
        return {"": slice(None)}
    groups = _rows_by_name(roles.tags, table) if roles.tags else {"": np.arange(len(table.columns[0].rows))}
    if roles.generation:
        index = numbers(roles.index, ".", ReadOptions()) if roles.index else roles.generation.rows
        generation = np.nan_to_num(numbers(roles.generation, ".", ReadOptions()))
        for name, rows in list(groups.items()):
            # The order in which they were scored. A late row has no index, and follows the row above it.
            known = np.isfinite(index[rows])
            above = rows[np.maximum.accumulate(np.where(known, np.arange(len(rows)), known.argmax()))]
            order = np.lexsort((index[above], generation[above]))
            rows, own = rows[order], generation[above[order]]
            for earlier in np.setdiff1d(own, own[-1]):
                groups[f"{name} (generation {earlier:.0f})".strip()] = rows[own == earlier]
            groups[name] = rows[own == own[-1]]
    return dict(groups)


def _rows_by_name(tags: list[Column], table: Table) -> dict[str, NDArray[np.intp]]:
    cells = [pc.ascii_trim(tag.cells.cast(pa.string()), " ") for tag in tags]
    joined = replace(
        tags[0],
        cells=pc.binary_join_element_wise(*cells, "/", null_handling="skip") if cells[1:] else cells[0],
    )
    names, codes = joined.distinct(" ")
    if "" in names:
        raise joined.error(np.argmax(codes == names.index("")), "names no stream")
    order = np.argsort(codes.astype(np.min_scalar_type(len(names))), kind="stable")  # a radix sort when small
    names = [unescape(name) for name in names] if table.delimiter else names
    return dict(zip(names, np.split(order, np.cumsum(np.bincount(codes))[:-1]), strict=True))


def _is_one_stream(table: Table, roles: Roles, options: ReadOptions) -> bool:
    """Columns without names, and columns that share one score, can only be channels."""
    written = all(CHANNEL.fullmatch(column.name) for column in roles.values)
    return not options.groups and (
        options.multichannel or not table.has_header or bool(roles.score) or written
    )


def _split(
    shared: Series, signals: dict[str, NDArray[np.float64]], tagged: bool, one: bool, wide: bool
) -> list[Series]:
    if not signals:
        assert shared.scores is not None
        return [replace(shared, values=np.empty((len(shared.scores), 0)))]
    if len(signals) == 1 and (tagged or one or not wide):
        return [replace(shared, values=next(iter(signals.values()))[:, None])]
    if not one:
        prefix = f"{shared.name}/" if tagged else ""
        return [replace(shared, name=prefix + name, values=cells[:, None]) for name, cells in signals.items()]
    names = [written[1] if (written := CHANNEL.fullmatch(name)) else name for name in signals]
    channels = list(signals.values())
    if names == [str(i) for i in range(len(names))]:  # padded to the widest stream of its file
        while tagged and len(channels) > 1 and np.isnan(channels[-1]).all():
            channels.pop()
    numbered = all(name.isdigit() and int(name) <= len(names) + 1 for name in names)
    return [replace(shared, values=np.stack(channels, axis=1), channels=None if numbered else tuple(names))]


def _alive(table: Table, found: list[Series]) -> list[Series]:
    """Leaves out the streams without a single value, so that a dead sensor does not stop the others."""
    dead = [
        s.name for s in found if s.scores is None and np.isnan(s.values[0]).all() and np.isnan(s.values).all()
    ]
    if len(dead) == len(found):
        raise ValueError("all its values are missing, or of bad quality")
    table.note("streams left out for want of numbers", dead)
    return [series for series in found if series.name not in dead]
