"""A page of a stream's logged rows, as JSON or as Arrow."""

from typing import Annotated, Literal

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

PAGE_VALUES = 1_000_000


class RowsQuery(Struct, forbid_unknown_fields=True):
    start: Annotated[int, Meta(ge=-(1 << 62), le=1 << 62)] = 0  # a negative one counts from the end
    limit: Index = PAGE_VALUES


class ScoresQuery(RowsQuery):
    format: Literal["json", "arrow"] = "json"


def read(view: View, stream: Definition, query: RowsQuery) -> tuple[Rows, int, int | None]:
    """The rows asked for, the index where they start, and that of the next page if there is one."""
    scored, limit = view.scored(stream), min(query.limit, PAGE_VALUES // max(stream.channels, 1))
    start = query.start if query.start >= 0 else max(scored + query.start, 0)
    rows = view.read(stream, start, min(start + limit, scored))
    if rows.size < min(limit, scored - start):  # retention has removed the first of them
        start = max(start, first if (first := view.first_index(stream)) is not None else scored)
        rows = view.read(stream, start, min(start + limit, scored))
    return rows, start, start + rows.size if start + rows.size < scored else None


def seconds(times: Ints) -> Floats:
    """Unix seconds, of which a float holds the microseconds."""
    return times // 1000 / 1e6


def page(view: View, name: str, query: ScoresQuery) -> web.Response:
    rows, start, following = read(view, view.find(name), query)
    if query.format == "arrow":
        table, sink = as_table(rows), pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, table.schema) as writer:
            writer.write_table(table)
        return web.Response(
            body=sink.getvalue().to_pybytes(), content_type="application/vnd.apache.arrow.stream"
        )
    columns = {
        "values": rows.values[:, 0] if rows.channels == 1 else rows.values,
        "scores": rows.scores,
        "timestamps": seconds(rows.times),
        "generations": rows.generations,
    }
    return reply({"start": start, **{key: each.tolist() for key, each in columns.items()}, "next": following})
