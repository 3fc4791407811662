"""The aiohttp application: its routes, and what every request passes through."""

import asyncio
import functools

import prometheus_client
from aiohttp import web
from aiohttp.typedefs import Handler

from monitor.service import access, api, dashboard, incidents, metrics, queries, receivers, reports
from monitor.service.node import Node
from monitor.service.web import NODE, error_reply, for_people, reply
from monitor.shard.errors import UnavailableError

REGISTRY = web.AppKey("registry", prometheus_client.CollectorRegistry)


@web.middleware
async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        access.check(request, request.app[NODE].config)
        response = await handler(request)
    except Exception as error:
        response = error_reply(request, error)
    # Only a browser that follows a link accepts XHTML.
    if response.status >= 400 and "application/xhtml+xml" in request.headers.get("Accept", ""):
        return for_people(response)
    return response


async def healthy(_request: web.Request) -> web.Response:
    return reply({"status": "ok"})


async def ready(request: web.Request) -> web.Response:
    if trouble := request.app[NODE].trouble():
        raise UnavailableError(trouble)
    return reply({"status": "ok"})


def _exposition(app: web.Application, names: list[str]) -> bytes:
    chosen = app[REGISTRY].restricted_registry(names) if names else app[REGISTRY]
    streams = metrics.streams_text(app[NODE], names or metrics.PER_STREAM)
    return prometheus_client.generate_latest(chosen) + streams.encode()


async def scrape(request: web.Request) -> web.Response:
    text = await asyncio.to_thread(_exposition, request.app, request.query.getall("name[]", []))
    return web.Response(body=text, headers={"Content-Type": "text/plain; version=0.0.4; charset=utf-8"})


def create_app(node: Node) -> web.Application:
    app = web.Application(middlewares=[guard], client_max_size=node.config.max_body)
    app[NODE], app[reports.REPORTS] = node, reports.Reports()
    receiver = app[receivers.RECEIVER] = receivers.Receiver(node)
    registry = app[REGISTRY] = prometheus_client.CollectorRegistry(auto_describe=True)
    registry.register(metrics.Totals(node, receiver.skipped))
    prometheus_client.ProcessCollector(registry=registry)
    app.cleanup_ctx.append(functools.partial(queries.polling, registry))
    app.add_routes([*api.routes, *incidents.routes, *receivers.routes, *dashboard.routes])
    app.add_routes([web.get("/healthz", healthy), web.get("/readyz", ready), web.get("/metrics", scrape)])
    return app
