"""Requests that span partitions: each owner answers for its share, and the answers are joined."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

import msgspec

from monitor.cluster import routing
from monitor.cluster.peers import HERE
from monitor.engine.admission import Outcome
from monitor.engine.admission_state import TIMED
from monitor.engine.batch import Batch
from monitor.service import views
from monitor.service.api import AlertsQuery, StreamsQuery
from monitor.shard.shard import Shard, UnavailableError, UnconfirmedError
from monitor.storage.codec import decode, encode

if TYPE_CHECKING:
    from monitor.cluster.node import ClusterNode

PATH = "/cluster/call"


class Call(msgspec.Struct):
    """One of the three, for some partitions."""

    partitions: list[int]
    batches: list[Batch] = []  # one for each partition
    posts: bool = False  # whether the one batch is of JSON posts
    streams: StreamsQuery | None = None
    alerts: AlertsQuery | None = None


class Answer(msgspec.Struct):
    outcomes: dict[int, Outcome] = {}
    page: dict[str, Any] = {}


async def answer(node: ClusterNode, call: Call) -> Answer:
    """This node's share. A list is given from its start, since any of it may be on the wanted page."""
    with ExitStack() as stack:
        shards: list[Shard] = [stack.enter_context(node.held(number).serving()) for number in call.partitions]
        if streams := call.streams:
            arguments = streams.search, streams.order == "worst", 0, streams.start + streams.limit
            return Answer(page=await asyncio.to_thread(views.list_streams, shards, *arguments))
        if alerts := call.alerts:
            stop = alerts.start + alerts.limit
            return Answer(
                page=await asyncio.to_thread(views.list_alerts, shards, None, alerts.active, 0, stop)
            )
        node.require_room()
        if call.posts:
            if shards[0].backlog > node.config.max_backlog // 4:
                return Answer()
            call.batches[0].received = time.time_ns()  # one clock for a stream's samples, through any node
        writes = [shard.submit(batch) for shard, batch in zip(shards, call.batches, strict=True)]
        outcomes = _all(await asyncio.gather(*writes, return_exceptions=True), repeatable=False)
        return Answer(dict(zip(call.partitions, outcomes, strict=True)))


def _all(results: list[Any], repeatable: bool) -> list[Any]:
    """Every result, or else an error that says whether the whole request may be sent again."""
    errors = [result for result in results if isinstance(result, Exception)]
    for error in errors:
        if not isinstance(error, UnavailableError | UnconfirmedError):
            raise error
    if errors:
        untouched = all(isinstance(result, UnavailableError) for result in results)
        raise (UnavailableError if repeatable or untouched else UnconfirmedError)(str(errors[0]))
    return results


async def _ask(
    node: ClusterNode, partitions: list[int], call_for: Callable[[list[int]], Call], repeatable: bool
) -> list[Answer]:
    async def ask(address: str, share: list[int]) -> Answer:
        if address == HERE:
            return await answer(node, call_for(share))
        reply = await node.peers.send(address, share, "POST", PATH, encode(call_for(share)), repeatable)
        if reply.status != 200:
            kind = UnconfirmedError if reply.status >= 500 and reply.status != 503 else UnavailableError
            raise kind(f"the node {address} says: {reply.error}")
        return decode(reply.body, Answer)

    return _all(await node.peers.ask(partitions, ask), repeatable)


async def write(node: ClusterNode, batch: Batch) -> Outcome:
    parts = routing.split(batch, node.partitions)
    timed = bool((batch.flags & TIMED).all())  # a repeat is then skipped
    answers = await _ask(node, list(parts), lambda share: Call(share, [parts[n].batch for n in share]), timed)
    return routing.joined(batch, parts, {n: got for each in answers for n, got in each.outcomes.items()})


async def post(node: ClusterNode, partition: int, batch: Batch) -> Outcome | None:
    """None if the owner is so busy that it must see each post, to keep its stream to its share."""
    (reply,) = await _ask(node, [partition], lambda share: Call(share, [batch], posts=True), repeatable=False)
    return reply.outcomes.get(partition)


async def listing(node: ClusterNode, query: StreamsQuery | AlertsQuery) -> dict[str, Any]:
    """A page of the whole cluster's streams or alerts."""
    key, order = ("streams", _by_rank) if isinstance(query, StreamsQuery) else ("alerts", _newest_first)
    asked: dict[str, Any] = {key: query}
    answers = await _ask(node, list(range(node.partitions)), lambda share: Call(share, **asked), True)
    found = sorted((item for each in answers for item in each.page[key]), key=order)
    total = sum(each.page["total"] for each in answers)
    return {key: found[query.start : query.start + query.limit], "total": total}


def _by_rank(stream: dict[str, Any]) -> Any:
    return -stream.get("rank", 0), stream["id"]


def _newest_first(alert: dict[str, Any]) -> Any:
    return -alert["fired_time"]
