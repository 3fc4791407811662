"""A page of a stream's logged rows, as JSON or as Arrow."""

from typing import Annotated, Literal

import numpy as np
import pyarrow as pa
from aiohttp import web
from msgspec import Meta, Struct

from monitor.engine.definition import Definition
from monitor.engine.rows import Rows
from monitor.jit.arrays import Floats, Ints
from monitor.service.listing import Index
from monitor.service.web import reply
from monitor.shard.view import View
from monitor.storage.scorelog import as_table
from monitor.storage.segments import band_columns

PAGE_VALUES = 1_000_000
ARROW = "application/vnd.apache.arrow.stream"


class RowsQuery(Struct, forbid_unknown_fields=True):
    start: Annotated[int, Meta(ge=-(1 << 62), le=1 << 62)] = 0  # a negative one counts from the end
    limit: Index = PAGE_VALUES


class ScoresQuery(RowsQuery):
    format: Literal["json", "arrow"] = "json"


def read(view: View, stream: Definition, query: RowsQuery) -> tuple[Rows, int]:
    """The rows asked for, and their first index. Where retention or damage took the first, later ones."""
    scored, limit = view.scored(stream), min(query.limit, PAGE_VALUES // max(stream.channels, 1))
    start = query.start if query.start >= 0 else max(scored + query.start, 0)
    rows = view.read(stream, start, min(start + limit, scored))
    if limit and start < scored and rows.indices[:1].tolist() != [start]:
        (start,) = view.folder.rows(stream.name, start, 1)["index"].to_pylist() or [scored]
        rows = view.read(stream, start, min(start + limit, scored))
    return rows, start


def seconds(times: Ints) -> Floats:
    """Unix seconds, of which a float holds the microseconds."""
    return times // 1000 / 1e6


def as_arrow(table: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return sink.getvalue().to_pybytes()


def page(view: View, name: str, query: ScoresQuery) -> web.Response:
    stream = view.find(name)
    rows, start = read(view, stream, query)
    # A row's index is `start` plus its position, so a page ends where rows are lost.
    rows = rows.pick(slice(np.count_nonzero(rows.indices == start + np.arange(rows.size))))
    if query.format == "arrow":
        return web.Response(body=as_arrow(as_table(rows)), content_type=ARROW)
    by_channel = {"values": rows.values, **band_columns(rows)}
    columns: dict[str, np.ndarray] = {
        key: each[:, 0] if rows.channels == 1 else each for key, each in by_channel.items()
    }
    columns |= {"scores": rows.scores, "timestamps": seconds(rows.times), "generations": rows.generations}
    if np.isfinite(rows.readings).any():
        columns["readings"] = rows.readings
    following = start + rows.size if start + rows.size < view.scored(stream) else None
    return reply({"start": start, **{key: each.tolist() for key, each in columns.items()}, "next": following})
