"""The routes of incidents and mutes. Any node of a cluster answers them from what it holds itself."""

import asyncio
import time
from typing import Annotated, Any

import msgspec
from aiohttp import web
from msgspec import Meta, structs

from monitor.alerts.episode import SEVERITIES
from monitor.detectors.times import SECOND
from monitor.incidents import IncidentFilter, Incidents, Mute, Selector
from monitor.ingest.json_samples import decode_json
from monitor.service.listing import IncidentsQuery, Seconds
from monitor.service.web import NODE, read_body, read_query, reply

routes = web.RouteTableDef()

HOUR, HOURS = 3600, 24


class MuteBody(Selector, frozen=True, kw_only=True):
    start_time: Seconds = msgspec.field(default_factory=time.time)
    end_time: Seconds
    comment: Annotated[str, Meta(max_length=1000)] = ""


_MUTE = msgspec.json.Decoder(MuteBody)
_SELECTOR = msgspec.json.Decoder(Selector)


def _page(incidents: Incidents, query: IncidentsQuery) -> dict[str, Any]:
    since, until = (None if each is None else round(each * SECOND) for each in (query.since, query.until))
    severities = [SEVERITIES.index(query.severity)] if query.severity else []
    wanted = IncidentFilter(severities, since, until, query.search, query.active)
    found, total = incidents.page(wanted, query.start, query.limit)
    first = (int(time.time()) // HOUR + 1 - HOURS) * HOUR
    hourly = incidents.timeline(first * SECOND, (first + HOURS * HOUR) * SECOND, HOURS)
    last_day = {"start_time": first, **hourly}
    return {"incidents": found, "total": total, "open": incidents.totals(), "last_day": last_day}


@routes.get("/v1/incidents")
async def list_incidents(request: web.Request) -> web.Response:
    query = read_query(request, IncidentsQuery)
    return reply(await asyncio.to_thread(_page, request.app[NODE].tracker.incidents, query))


@routes.get("/v1/incidents/{incident}")
async def get_incident(request: web.Request) -> web.Response:
    id_ = request.match_info["incident"]
    if found := await asyncio.to_thread(request.app[NODE].tracker.incidents.find, id_):
        return reply(found)
    raise web.HTTPNotFound(text=f"there is no incident {id_!r}")


@routes.get("/v1/mutes")
async def list_mutes(request: web.Request) -> web.Response:
    return reply({"mutes": sorted(request.app[NODE].tracker.mutes, key=lambda mute: -mute.end_time)})


@routes.post("/v1/mutes")
async def add_mute(request: web.Request) -> web.Response:
    body = decode_json(await read_body(request), _MUTE)
    if body.end_time <= body.start_time:
        raise ValueError("a mute must end after it starts")
    return reply(await request.app[NODE].tracker.add_mute(Mute(**structs.asdict(body))), 201)


@routes.delete("/v1/mutes/{mute}")
async def remove_mute(request: web.Request) -> web.Response:
    await request.app[NODE].tracker.remove_mute(request.match_info["mute"])
    return web.Response(status=204)


@routes.post("/v1/delete")
async def delete_streams(request: web.Request) -> web.Response:
    selector = decode_json(await read_body(request), _SELECTOR)
    if selector == Selector():
        raise ValueError('give `stream`, `match` or `labels`; {"match": "*"} deletes every stream')
    return reply({"deleted": await request.app[NODE].tracker.delete(selector)})
