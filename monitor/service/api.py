"""The `/v1` routes."""

import asyncio
import time
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
import pyarrow as pa
from aiohttp import web
from msgspec import Meta, Struct

from monitor.engine.admission import Outcome
from monitor.engine.admission_state import FULL, HOLE, IGNORED, SECOND
from monitor.engine.batch import Run
from monitor.engine.definition import Definition
from monitor.engine.records import Adjust, Command, Delete, End, Label, LimitError, Mark, Relearn
from monitor.engine.settings import Overrides
from monitor.ingest import json_samples
from monitor.service import views
from monitor.service.listing import AlertsQuery, Index, StreamsQuery
from monitor.service.web import NODE, read_body, read_query, reply
from monitor.shard.shard import Shard, UnavailableError
from monitor.storage.scorelog import as_table

routes = web.RouteTableDef()

STREAM = "/v1/streams/{id:[^/]+}"  # the plain {id} would not match a name with braces
PAGE_VALUES = 1_000_000
INLINE_BYTES = 1 << 18  # a larger body is decoded off the event loop


class SamplesQuery(Struct, forbid_unknown_fields=True):
    scores: bool = False


class ScoresQuery(Struct, forbid_unknown_fields=True):
    start: Annotated[int, Meta(ge=-(1 << 62), le=1 << 62)] = 0
    limit: Index = PAGE_VALUES
    format: Literal["json", "arrow"] = "json"


class ReportQuery(Struct, forbid_unknown_fields=True):
    budget: str | None = None


class MarkBody(Struct, forbid_unknown_fields=True):
    start: Index
    end: Index
    label: Label | None


_SETTINGS = msgspec.json.Decoder(Overrides)
_MARK = msgspec.json.Decoder(MarkBody)


def _locate(request: web.Request) -> tuple[Shard, str]:
    name = request.match_info["id"]
    return request.app[NODE].shard(name), name


@routes.post(f"{STREAM}/samples")
async def post_samples(request: web.Request) -> web.Response:
    node = request.app[NODE]
    shard, name = _locate(request)
    wants_scores = bool(request.query_string) and read_query(request, SamplesQuery).scores
    body = await read_body(request)
    node.require_room()
    if shard.backlog > (share := node.config.max_backlog // 4) and shard.backlog_of(name) > share:
        raise UnavailableError("this stream's share of the backlog is full")
    if len(body) > INLINE_BYTES:
        run = await asyncio.to_thread(json_samples.decode, name, body)
        node.require_room()
    else:
        run = json_samples.decode(name, body)
    outcome, position = await shard.submit(run)
    answer = receipt(run, outcome, position)
    if wants_scores:
        answer["scores"] = await _scores(shard, name, outcome, position, run.offset)
    return reply(answer)


def receipt(run: Run, outcome: Outcome, position: int) -> dict[str, Any]:
    """The answer to a run, given its position in its batch. Raises if it was refused."""
    verdict, accepted, samples = outcome.receipts.item(position)
    if verdict == HOLE:
        raise web.HTTPConflict(text=outcome.reasons[position])
    if verdict > IGNORED:
        raise (LimitError if verdict == FULL else ValueError)(outcome.reasons[position])
    answer = {"accepted": accepted, "skipped": len(run.values) - accepted, "samples": samples}
    if verdict == IGNORED:
        answer["ignored"] = True
    return answer


async def _scores(
    shard: Shard, name: str, outcome: Outcome, position: int, offset: int | None
) -> list[float]:
    """A score for each value sent. A repeat has its original's, if an offset tells which that was."""
    indices = outcome.indices[outcome.bounds[position] : outcome.bounds[position + 1]]
    if offset is not None and outcome.receipts["verdict"][position] != IGNORED:
        indices = offset + np.arange(len(indices))
    scores = np.full(len(indices), np.nan)
    if len(stored := indices[indices >= 0]):
        stream, stop = shard.catalog.find(name), int(stored.max()) + 1
        await shard.wait_scored(stream.number, stop)
        rows = await asyncio.to_thread(shard.store.log.read_stream, stream, int(stored.min()), stop)
        kept = indices >= stop - rows.size
        scores[kept] = rows.scores[indices[kept] - (stop - rows.size)]
    return scores.tolist()


async def _command(shard: Shard, command: Command) -> web.Response:
    await shard.submit(command)
    return reply(views.describe(shard, shard.catalog.find(command.name)))


@routes.put(STREAM)
async def put_stream(request: web.Request) -> web.Response:
    shard, name = _locate(request)
    body = await read_body(request) or b"{}"
    settings = json_samples.decode_json(body, _SETTINGS)
    return await _command(
        shard, Adjust(name, {key: getattr(settings, key) for key in msgspec.json.decode(body)})
    )


@routes.post(f"{STREAM}/relearn")
async def relearn_stream(request: web.Request) -> web.Response:
    shard, name = _locate(request)
    return await _command(shard, Relearn(name))


@routes.post(f"{STREAM}/end")
async def end_stream(request: web.Request) -> web.Response:
    shard, name = _locate(request)
    return await _command(shard, End(name, time.time_ns()))


@routes.put(f"{STREAM}/marks")
async def put_mark(request: web.Request) -> web.Response:
    shard, name = _locate(request)
    mark = json_samples.decode_json(await read_body(request), _MARK)
    return await _command(shard, Mark(name, mark.start, mark.end, mark.label))


@routes.delete(STREAM)
async def delete_stream(request: web.Request) -> web.Response:
    shard, name = _locate(request)
    await shard.submit(Delete(name))
    return web.Response(status=204)


@routes.get(STREAM)
async def get_stream(request: web.Request) -> web.Response:
    shard, name = _locate(request)
    return reply(views.describe(shard, shard.catalog.find(name)))


@routes.get(f"{STREAM}/scores")
async def get_scores(request: web.Request) -> web.Response:
    shard, name = _locate(request)
    return await asyncio.to_thread(
        _score_page, shard, shard.catalog.find(name), read_query(request, ScoresQuery)
    )


def _score_page(shard: Shard, stream: Definition, query: ScoresQuery) -> web.Response:
    log, scored = shard.store.log, shard.scored(stream.number)
    limit = min(query.limit, PAGE_VALUES // max(stream.channels, 1))
    start = query.start if query.start >= 0 else max(scored + query.start, 0)
    rows = log.read_stream(stream, start, min(start + limit, scored))
    if rows.size < min(limit, scored - start):  # retention has removed the first of them
        start = max(start, first if (first := log.first_index(stream)) is not None else scored)
        rows = log.read_stream(stream, start, min(start + limit, scored))
    if query.format == "arrow":
        table, sink = as_table(rows), pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, table.schema) as writer:
            writer.write_table(table)
        return web.Response(
            body=sink.getvalue().to_pybytes(), content_type="application/vnd.apache.arrow.stream"
        )
    page: dict[str, Any] = {
        "start": start,
        "values": (rows.values[:, 0] if rows.channels == 1 else rows.values).tolist(),
        "scores": rows.scores.tolist(),
        "timestamps": (rows.times // 1000 / (SECOND // 1000)).tolist(),
        "generations": rows.generations.tolist(),
        "next": start + rows.size if start + rows.size < scored else None,
    }
    return reply(page)


@routes.get(f"{STREAM}/report")
async def get_report(request: web.Request) -> web.Response:
    shard, name = _locate(request)
    shard.catalog.find(name)
    page = await asyncio.to_thread(_report_page, shard, name, read_query(request, ReportQuery).budget)
    return web.Response(text=page, content_type="text/html")


def _report_page(shard: Shard, name: str, budget: str | None) -> str:
    from monitor.reporting import report_page  # it takes a while to import, and most services never need it

    return report_page(shard.reader, name, budget)


@routes.get("/v1/streams")
async def list_streams(request: web.Request) -> web.Response:
    query, shards = read_query(request, StreamsQuery), list(request.app[NODE].shards.values())
    arguments = shards, query.search, query.order == "worst", query.start, query.limit
    return reply(await asyncio.to_thread(views.list_streams, *arguments))


@routes.get("/v1/alerts")
async def list_alerts(request: web.Request) -> web.Response:
    query, node = read_query(request, AlertsQuery), request.app[NODE]
    shards = list(node.shards.values()) if query.stream is None else [node.shard(query.stream)]
    return reply(
        await asyncio.to_thread(
            views.list_alerts, shards, query.stream, query.active, query.start, query.limit
        )
    )
