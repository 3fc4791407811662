"""The `/v1` routes."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Annotated, Any

import msgspec
import numpy as np
from aiohttp import web
from msgspec import Meta, Struct, structs

from monitor.detectors.times import LATEST
from monitor.engine.admission import Outcome
from monitor.engine.admission_state import FULL, HOLE, IGNORED
from monitor.engine.batch import Run
from monitor.engine.records import (
    Accept,
    Adjust,
    Command,
    Delete,
    End,
    Label,
    LimitError,
    Mark,
    Relearn,
    UnknownStreamError,
)
from monitor.engine.settings import Overrides
from monitor.ingest import json_samples
from monitor.jit.arrays import Ints
from monitor.service import plot, scores, status, views
from monitor.service.listing import AlertsQuery, Index, Seconds, StreamsQuery
from monitor.service.reports import REPORTS
from monitor.service.web import NODE, read_body, read_query, reply
from monitor.shard.shard import Shard

routes = web.RouteTableDef()

STREAM = "/v1/streams/{id:[^/]+}"  # the plain {id} would not match a name with braces
INLINE_BYTES = 1 << 18  # a larger body is decoded off the event loop


class Period(Struct, forbid_unknown_fields=True):
    since: Seconds = -LATEST
    until: Seconds = LATEST


class SamplesQuery(Struct, forbid_unknown_fields=True):
    scores: bool = False


class PutQuery(Struct, forbid_unknown_fields=True):
    create: bool = True


class ReportQuery(Struct, forbid_unknown_fields=True):
    budget: str | None = None
    timezone: str | None = None


class ExportQuery(Struct, forbid_unknown_fields=True):
    stream: str | None = None


class ExportBody(Struct, forbid_unknown_fields=True):
    streams: Annotated[list[str], Meta(min_length=1)]


class MarkBody(Struct, forbid_unknown_fields=True):
    start: Index
    end: Index
    label: Label | None


_SETTINGS = msgspec.json.Decoder(Overrides)
_EXPORT = msgspec.json.Decoder(ExportBody)
_PERIOD = msgspec.json.Decoder(Period)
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
    node.require_room(name)
    if len(body) > INLINE_BYTES:
        run = await asyncio.to_thread(json_samples.decode, name, body)
        node.require_room()
    else:
        run = json_samples.decode(name, body)
    if run.channel_names:
        with suppress(UnknownStreamError):
            run = json_samples.widened(run, (await asyncio.to_thread(shard.view.find, name)).channel_names)
    outcome, position = await shard.submit(run)
    answer = receipt(run, outcome, position)
    if wants_scores:
        answer["scores"] = (await shard.scores(name, _indices(run, outcome, position))).tolist()
    return reply(answer)


def receipt(run: Run, outcome: Outcome, position: int) -> dict[str, Any]:
    """The answer to a run, given its position in its batch. Raises if it was refused."""
    status, accepted, samples, late = outcome.receipts.item(position)
    if status == HOLE:
        raise web.HTTPConflict(text=outcome.reasons[position])
    if status > IGNORED:
        raise (LimitError if status == FULL else ValueError)(outcome.reasons[position])
    answer = {"accepted": accepted, "late": late, "skipped": len(run.values) - accepted, "samples": samples}
    if status == IGNORED:
        answer["ignored"] = True
    return answer


def _indices(run: Run, outcome: Outcome, position: int) -> Ints:
    """Each sample's index, or -1. A repeat has its original's, if an offset tells which that was."""
    if run.offset is not None and outcome.receipts["status"][position] != IGNORED:
        return run.offset + np.arange(len(run.values))
    return outcome.indices[outcome.bounds[position] : outcome.bounds[position + 1]]


async def _command(shard: Shard, command: Command) -> web.Response:
    await shard.submit(command)
    return reply(await asyncio.to_thread(shard.view.describe, command.name))


@routes.put(STREAM)
async def put_stream(request: web.Request) -> web.Response:
    shard, name = _locate(request)
    body = await read_body(request) or b"{}"
    settings = json_samples.decode_json(body, _SETTINGS)
    if not read_query(request, PutQuery).create:
        await asyncio.to_thread(shard.view.find, name)
    return await _command(
        shard, Adjust(name, {key: getattr(settings, key) for key in msgspec.json.decode(body)})
    )


@routes.post(f"{STREAM}/relearn")
async def relearn_stream(request: web.Request) -> web.Response:
    shard, name = _locate(request)
    period, reference = json_samples.decode_json(await read_body(request) or b"{}", _PERIOD), None
    if period != Period():
        since, until = (round(seconds * 1e6) * 1000 for seconds in (period.since, period.until))
        reference = await asyncio.to_thread(shard.view.reference, name, since, until)
    return await _command(shard, Relearn(name, reference))


@routes.post(f"{STREAM}/accept")
async def accept_stream(request: web.Request) -> web.Response:
    """A silent stream has ended. A detector that still flags the values must relearn, or it fires again."""
    shard, name = _locate(request)
    stream, now = await asyncio.to_thread(shard.view.describe, name), time.time_ns()
    if stream["silent"]:
        return await _command(shard, End(name, now))
    return await _command(shard, Relearn(name) if stream["alert"] else Accept(name, now))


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


def _muted(request: web.Request, name: str) -> list[tuple[float, float]]:
    return [(mute.start_time, mute.end_time) for mute in request.app[NODE].tracker.mutes if mute.covers(name)]


@routes.get(STREAM)
async def get_stream(request: web.Request) -> web.Response:
    shard, name = _locate(request)
    return reply(await asyncio.to_thread(shard.view.describe, name) | {"muted": _muted(request, name)})


@routes.get(f"{STREAM}/scores")
async def get_scores(request: web.Request) -> web.Response:
    shard, name = _locate(request)
    return await asyncio.to_thread(scores.page, shard.view, name, read_query(request, scores.ScoresQuery))


@routes.get(f"{STREAM}/plot")
async def get_plot(request: web.Request) -> web.Response:
    shard, name = _locate(request)
    return await asyncio.to_thread(plot.page, shard.view, name, read_query(request, plot.PlotQuery))


@routes.get(f"{STREAM}/report")
async def get_report(request: web.Request) -> web.Response:
    shard, name = _locate(request)
    options = structs.asdict(read_query(request, ReportQuery)) | {"muted": _muted(request, name)}
    await asyncio.to_thread(shard.view.find, name)
    await asyncio.to_thread(shard.view.flush)
    page = await request.app[REPORTS].page(request.app[NODE].log_opener(name), name, options)
    return web.Response(text=page, content_type="text/html")


@routes.post("/v1/export")
async def export(request: web.Request) -> web.Response:
    """The parts are read as the client takes them. An error among them breaks the connection."""
    node, name = request.app[NODE], read_query(request, ExportQuery).stream
    names = [name] if name else json_samples.decode_json(await read_body(request), _EXPORT).streams
    if node.config.kafka and not name:
        raise web.HTTPNotImplemented(text="a cluster exports one stream at a time: name it in `stream`")
    parts = map(scores.as_arrow, await asyncio.to_thread(node.view(names[0]).folder.samples, names))

    async def body() -> AsyncIterator[bytes]:
        while part := await asyncio.to_thread(next, parts, b""):
            yield part

    return web.Response(body=body(), content_type=scores.ARROW)


@routes.get("/v1/streams")
async def list_streams(request: web.Request) -> web.Response:
    query, shards = read_query(request, StreamsQuery), list(request.app[NODE].shards.values())
    return reply(await asyncio.to_thread(views.page, shards, query))


@routes.get("/v1/alerts")
async def list_alerts(request: web.Request) -> web.Response:
    query, node = read_query(request, AlertsQuery), request.app[NODE]
    shards = list(node.shards.values()) if query.stream is None else [node.shard(query.stream)]
    return reply(await asyncio.to_thread(views.page, shards, query))


@routes.get("/v1/status")
async def get_status(request: web.Request) -> web.Response:
    node = request.app[NODE]
    return reply(status.joined([await asyncio.to_thread(status.status, node, list(node.shards.values()))]))
