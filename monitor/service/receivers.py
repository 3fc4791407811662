"""The routes that Prometheus, Telegraf, the InfluxDB clients and OpenTelemetry write to."""

import asyncio
import functools
from collections import Counter
from collections.abc import Callable, Container
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import Any, NamedTuple

import msgspec
import numpy as np
from aiohttp import web
from aiohttp.helpers import parse_mimetype

from monitor.engine.admission_state import TAKEN
from monitor.ingest import otlp
from monitor.ingest.decoded import Decoded
from monitor.ingest.line_protocol import LineProtocol
from monitor.ingest.remote_write import RemoteWrite
from monitor.ingest.series import TooLargeError
from monitor.service.metric_names import OWN_METRICS, PER_STREAM
from monitor.service.node import Node
from monitor.service.web import NODE, error_reply, read_body, reply
from monitor.shard.errors import UnavailableError

routes = web.RouteTableDef()

VERSIONS = {"prometheus.WriteRequest": 1, "io.prometheus.write.v2.Request": 2}
INFLUX_HEADERS = {"X-Influxdb-Version": "1.8.0", "X-Influxdb-Build": "sigmawatch"}  # the first with both APIs
MAX_WAITING = 128 << 20  # bytes of bodies that wait to be decoded
SHOWN = 3  # reasons in one reply


def is_own(metric: str, labels: Container[str]) -> bool:
    """Watching what comes of the service's own output would make new series for each stream, without end."""
    if metric in PER_STREAM:
        return "stream" in labels
    return metric in OWN_METRICS or metric in ("ALERTS", "ALERTS_FOR_STATE")


class Written(NamedTuple):
    """What became of a request."""

    taken: int  # samples that are stored, were before, are ignored by rule, or end their series
    refused: int
    reasons: str  # the first few, if anything was refused


class Receiver:
    """Decodes requests of many streams on one thread beside the event loop, and stores them."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._thread = ThreadPoolExecutor(1, "decoder")
        self._waiting = 0
        self._decoder = functools.cache(lambda kind: kind(node.directory, is_own))
        self.skipped = Counter(text=0, histogram=0)  # samples that never reached a shard, by reason

    async def take(self, request: web.Request, kind: type, *how: Any) -> Written:
        """Store what can be stored of a request in a wire format, whose class is `kind`."""
        decoded = await self._decode(await read_body(request), self._decoder(kind).decode, how)
        refused_runs, batch, runs = [], decoded.batch, np.arange(len(decoded.of_run))
        while len(runs):
            outcome = await self._node.write(batch)
            reasons = {int(runs[run]): reason for run, reason in outcome.reasons.items()}
            refused_runs += list(reasons)
            decoded.problems += [f"{decoded.name_of(run)}: {reasons[run]}" for run in islice(reasons, SHOWN)]
            clashing = outcome.receipts["status"] == TAKEN
            if len(runs := runs[clashing]):
                batch = decoded.renamed(clashing)  # which has no sources, so nothing clashes again
        self.skipped.update(decoded.skipped)
        (taken, refused), problems = decoded.tally(refused_runs), decoded.problems
        summary = f"partial write: {taken:,} taken, {refused:,} refused: " + "; ".join(problems[:SHOWN])
        return Written(taken, refused, summary if problems else "")

    async def _decode(self, body: bytes, decode: Callable[..., Decoded], how: tuple[Any, ...]) -> Decoded:
        self._node.require_room()
        if self._waiting > MAX_WAITING:
            raise UnavailableError("the backlog of requests to decode is full")
        self._waiting += len(body)
        try:
            return await asyncio.get_running_loop().run_in_executor(self._thread, decode, body, *how)
        except TooLargeError as error:
            raise _TooLarge(text=str(error)) from error
        finally:
            self._waiting -= len(body)


class _TooLarge(web.HTTPClientError):
    status_code = 413


RECEIVER = web.AppKey("receiver", Receiver)


def _version(request: web.Request) -> int:
    """Senders that try another format first fall back to Snappy and version 1.0 when they get 415."""
    kind = parse_mimetype(request.headers.get("Content-Type", "application/x-protobuf"))
    version = VERSIONS.get(kind.parameters.get("proto", "prometheus.WriteRequest"))
    snappy = request.headers.get("Content-Encoding", "snappy").lower() == "snappy"
    if (kind.type, kind.subtype) != ("application", "x-protobuf") or version is None or not snappy:
        raise web.HTTPUnsupportedMediaType(
            text="remote write takes `Content-Encoding: snappy` and `Content-Type: application/x-protobuf`,"
            f" with `;proto=` one of {', '.join(VERSIONS)}"
        )
    return version


@routes.post("/api/v1/write")
async def write_prometheus(request: web.Request) -> web.Response:
    how = _version(request), request.client_max_size, request.app[NODE].config.replica_labels
    taken, _, refusal = await request.app[RECEIVER].take(request, RemoteWrite, *how)
    written = {"Samples": taken, "Histograms": 0, "Exemplars": 0}
    headers = {f"X-Prometheus-Remote-Write-{what}-Written": str(count) for what, count in written.items()}
    return reply({"error": refusal}, 400, headers=headers) if refusal else _done(headers)


@routes.post("/write")
@routes.post("/api/v2/write")
async def write_influx(request: web.Request) -> web.Response:
    given = request.query.get
    bucket = (given("bucket") or f"{given('db', '')}/{given('rp') or 'autogen'}").removesuffix("/autogen")
    org, quality_key = given("org") or given("orgID", ""), request.app[NODE].config.quality_key
    how = given("precision") or None, bucket, org, quality_key
    refusal = (await request.app[RECEIVER].take(request, LineProtocol, *how)).reasons
    if refusal:  # clients of version 1 read "error", those of version 2 the other two
        return reply({"error": refusal, "code": "invalid", "message": refusal}, 400, headers=INFLUX_HEADERS)
    return _done(INFLUX_HEADERS)


@routes.post("/v1/metrics")
async def write_otlp(request: web.Request) -> web.Response:
    if (kind := request.content_type) not in (otlp.PROTOBUF, otlp.JSON):
        raise web.HTTPUnsupportedMediaType(text=f"OTLP takes {otlp.PROTOBUF} or {otlp.JSON}")
    try:
        _, refused, reasons = await request.app[RECEIVER].take(request, otlp.Otlp, kind)
    except Exception as error:
        failure = error_reply(request, error)
        failure.body = otlp.status(kind, msgspec.json.decode(failure.text or "")["error"])
        failure.content_type = kind
        return failure
    return web.Response(body=otlp.response(kind, refused, reasons), content_type=kind)


@routes.get("/ping")
async def ping(_request: web.Request) -> web.Response:
    return _done(INFLUX_HEADERS)


@routes.get("/query", allow_head=False)
@routes.post("/query")
async def query(request: web.Request) -> web.Response:
    """Writers of version 1 create their database first. There is nothing to create, and nothing to query."""
    await read_body(request)
    form = await request.post() if request.content_type == "application/x-www-form-urlencoded" else {}
    statement = str(form.get("q") or request.query.get("q", ""))
    if statement.upper().split(maxsplit=2)[:2] != ["CREATE", "DATABASE"]:
        raise ValueError("`q` can only be CREATE DATABASE: read samples from /v1/streams/{id}/scores")
    return reply({"results": []}, headers=INFLUX_HEADERS)


def _done(headers: dict[str, str]) -> web.Response:
    return web.Response(status=204, headers=headers)
