"""The routes on a node of a cluster: a request is answered here, or sent on to its stream's owner."""

from collections.abc import Awaitable
from typing import cast

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from monitor.cluster import calls, routing
from monitor.cluster.batcher import GROUP, SMALL
from monitor.cluster.metrics import ClusterMetrics
from monitor.cluster.node import ClusterNode
from monitor.cluster.peers import FORWARDED, HERE, MOVED, MovedError
from monitor.ingest import json_samples
from monitor.service import api
from monitor.service import app as service
from monitor.service.listing import AlertsQuery, StreamsQuery
from monitor.service.node import Node
from monitor.service.web import NODE, read_body, read_query, reply
from monitor.storage.codec import decode, encode

LISTS: dict[str, type[StreamsQuery | AlertsQuery]] = {"/v1/streams": StreamsQuery, "/v1/alerts": AlertsQuery}
BY_STREAM = ("/v1/alerts", "/v1/export")  # which go to one owner if their query names a `stream`
GROWTH = 32  # how much larger than its request a decoded batch can be, with a stream's name for each sample
RELAYED = ("Content-Type", "Retry-After", "Content-Security-Policy", "X-Content-Type-Options")


def _node(request: web.Request) -> ClusterNode:
    return cast(ClusterNode, request.app[NODE])


@web.middleware
async def route(request: web.Request, handler: Handler) -> web.StreamResponse:
    node, path = _node(request), request.path
    name = request.query.get("stream") if path in BY_STREAM else request.match_info.get("id")
    sender = request.headers.get(FORWARDED)
    try:
        if sender not in (None, node.kafka.group):
            raise MovedError("this node is of another cluster")
        if name is not None:
            body = await read_body(request)  # it is kept, so the stream cannot move before its handler runs
            number = node.partition_of(name)
            if sender:
                return await _answer(request, handler, number)
            plain_post = request.match_info.handler is api.post_samples and not request.query_string
            if plain_post and len(body) <= SMALL:
                run = json_samples.decode(name, body)
                if not run.channel_names:  # or only its owner can put the channels in their order
                    outcome, position = await node.batcher.submit(number, run)
                    if outcome:
                        return reply(api.receipt(run, outcome, position))
            return await _ask_owner(request, handler, number)
        if path in (*LISTS, "/v1/status") and not request.match_info.http_exception:
            return reply(await node.calls.read(read_query(request, LISTS[path]) if path in LISTS else None))
        return await handler(request)
    except MovedError as error:
        return reply({"error": str(error)}, MOVED)


async def _answer(request: web.Request, handler: Handler, number: int) -> web.StreamResponse:
    with _node(request).held(number).serving():
        return await handler(request)


async def _ask_owner(request: web.Request, handler: Handler, number: int) -> web.StreamResponse:
    peers = _node(request).peers

    async def relay(address: str) -> web.StreamResponse:
        path, reads = request.rel_url.raw_path_qs, request.method in ("GET", "HEAD")
        body = await request.read()
        peers.forwarded += 1
        status, headers, body = await peers.send(address, [number], request.method, path, body, reads)
        return web.Response(
            status=status, body=body, headers={k: headers[k] for k in RELAYED if k in headers}
        )

    def ask(address: str, _share: list[int]) -> Awaitable[web.StreamResponse]:
        return _answer(request, handler, number) if address == HERE else relay(address)

    (response,) = await peers.ask([number], ask)
    if isinstance(response, Exception):
        raise response
    return response


async def take_call(request: web.Request) -> web.Response:
    node = _node(request)
    body = await read_body(
        request.clone(client_max_size=GROWTH * max(request.client_max_size, GROUP * SMALL))
    )
    try:
        call: calls.Call = decode(body, calls.Call)
    except msgspec.DecodeError as error:
        raise ValueError(f"this route is for the cluster's own nodes: {error}") from error
    for batch in call.batches:
        routing.check(batch)
    return web.Response(body=encode(await node.calls.answer(call)), content_type="application/msgpack")


def create_app(node: Node) -> web.Application:
    app = service.create_app(node)
    app.middlewares.append(route)
    app.router.add_post(calls.PATH, take_call)
    app[service.REGISTRY].register(ClusterMetrics(cast(ClusterNode, node)))
    return app
