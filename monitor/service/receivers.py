"""The routes that Prometheus, Telegraf and the InfluxDB clients write to."""

import asyncio
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import Any

from aiohttp import web
from aiohttp.helpers import parse_mimetype

from monitor.ingest.line_protocol import LineProtocol
from monitor.ingest.remote_write import RemoteWrite
from monitor.ingest.series import Decoded, TooLargeError
from monitor.service.node import Node
from monitor.service.web import read_body, reply
from monitor.shard.shard import UnavailableError

routes = web.RouteTableDef()

VERSIONS = {"prometheus.WriteRequest": 1, "io.prometheus.write.v2.Request": 2}
INFLUX_HEADERS = {"X-Influxdb-Version": "1.8.0", "X-Influxdb-Build": "sigmawatch"}  # the first with both APIs
MAX_WAITING = 128 << 20  # bytes of bodies that wait to be decoded
SHOWN = 3  # reasons in one reply


class Receiver:
    """Decodes requests of many streams on one thread beside the event loop, and stores them."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._thread = ThreadPoolExecutor(1, "decoder")
        self._waiting = 0
        self.remote_write = RemoteWrite(node.config.max_body, node.catalog)
        self.line_protocol = LineProtocol(node.catalog)
        self.skipped: Counter[str] = Counter()  # samples that never reached a shard, by reason

    async def take(self, request: web.Request, decode: Callable[..., Decoded], *how: Any) -> tuple[int, str]:
        """Store what can be stored. Returns how many samples were taken, and why others were refused."""
        decoded = await self._decode(await read_body(request), decode, how)
        batch, taken = decoded.batch, len(decoded.batch.values)
        refused, problems = decoded.skipped["invalid"], decoded.problems
        if len(batch.streams):
            reasons = (await self._node.write(batch)).reasons
            rows = sum(int(batch.bounds[run + 1] - batch.bounds[run]) for run in reasons)
            taken, refused = taken - rows, refused + rows
            for run, reason in islice(reasons.items(), SHOWN):
                catalog = self._node.catalog
                problems.append(f"{catalog.name_of(batch, run) if catalog else batch.names[run]}: {reason}")
        self.skipped.update(decoded.skipped)
        summary = f"partial write: {taken:,} taken, {refused:,} refused: " + "; ".join(problems[:SHOWN])
        return taken + decoded.skipped["ignored"], summary if problems else ""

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
    receiver = request.app[RECEIVER]
    taken, refusal = await receiver.take(request, receiver.remote_write.decode, _version(request))
    written = {"Samples": taken, "Histograms": 0, "Exemplars": 0}
    headers = {f"X-Prometheus-Remote-Write-{what}-Written": str(count) for what, count in written.items()}
    return reply({"error": refusal}, 400, headers=headers) if refusal else _done(headers)


@routes.post("/write")
@routes.post("/api/v2/write")
async def write_influx(request: web.Request) -> web.Response:
    receiver = request.app[RECEIVER]
    precision = request.query.get("precision") or "ns"
    _, refusal = await receiver.take(request, receiver.line_protocol.decode, precision)
    if refusal:  # clients of version 1 read "error", those of version 2 the other two
        return reply({"error": refusal, "code": "invalid", "message": refusal}, 400, headers=INFLUX_HEADERS)
    return _done(INFLUX_HEADERS)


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
