"""Requests that span partitions: each owner answers for its share, and the answers are joined."""

import asyncio
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any

import msgspec

from monitor.cluster import routing
from monitor.cluster.partition import Partition
from monitor.cluster.peers import HERE, Peers
from monitor.engine.admission import Outcome
from monitor.engine.admission_state import TIMED
from monitor.engine.batch import Batch
from monitor.service import questions, status, views
from monitor.service.listing import AlertsQuery, StreamsQuery
from monitor.service.node import Node
from monitor.service.questions import Question, Reply
from monitor.shard.errors import UnavailableError, UnconfirmedError
from monitor.shard.shard import Shard
from monitor.storage.codec import decode, encode

PATH = "/cluster/call"


class Call(msgspec.Struct):
    """For some partitions: batches to write, a question, a list, or with none of those their status."""

    partitions: list[int]
    batches: list[Batch] = []  # one for each partition
    posts: bool = False  # whether the one batch is of JSON posts
    question: Question | None = None
    streams: StreamsQuery | None = None
    alerts: AlertsQuery | None = None


class Answer(msgspec.Struct):
    outcomes: dict[int, Outcome] = {}
    page: dict[str, Any] = {}
    replies: list[Reply] = []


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


class Calls:
    """`held` gives a partition of this node, or raises if it has gone."""

    def __init__(self, node: Node, peers: Peers, held: Callable[[int], Partition]) -> None:
        self._node, self._peers, self._held = node, peers, held

    async def answer(self, call: Call) -> Answer:
        """This node's share."""
        with ExitStack() as stack:
            shards = [stack.enter_context(self._held(number).serving()) for number in call.partitions]
            if call.question:
                answering = map(partial(questions.answer, call.question), call.partitions, shards)
                return Answer(replies=await asyncio.gather(*answering))
            if not call.batches:
                return Answer(page=await asyncio.to_thread(self._read, shards, call.streams or call.alerts))
            self._node.require_room()
            if call.posts:
                if shards[0].backlog > self._node.config.max_backlog // 4:
                    return Answer()
                call.batches[0].received = self._node.clock.now()  # one clock for a stream, through any node
            writes = [shard.submit(batch) for shard, batch in zip(shards, call.batches, strict=True)]
            outcomes = _all(await asyncio.gather(*writes, return_exceptions=True), repeatable=False)
            return Answer(dict(zip(call.partitions, outcomes, strict=True)))

    def _read(self, shards: list[Shard], query: StreamsQuery | AlertsQuery | None) -> dict[str, Any]:
        return views.page(shards, views.from_start(query)) if query else status.status(self._node, shards)

    async def _call(
        self, call_for: Callable[[list[int]], Call], repeatable: bool, address: str, share: list[int]
    ) -> Answer:
        call = call_for(share)
        if address == HERE:
            return await self.answer(call)
        self._peers.forwarded += call.question is None
        reply = await self._peers.send(address, share, "POST", PATH, encode(call), repeatable)
        if reply.status != 200:
            kind = UnconfirmedError if reply.status >= 500 and reply.status != 503 else UnavailableError
            raise kind(f"the node {address} says: {reply.error}")
        return decode(reply.body, Answer)

    async def _ask(
        self, partitions: list[int], call_for: Callable[[list[int]], Call], repeatable: bool
    ) -> list[Answer]:
        return _all(await self._peers.ask(partitions, partial(self._call, call_for, repeatable)), repeatable)

    async def put(self, question: Question, partitions: list[int], patient: bool) -> list[Reply]:
        call = partial(self._call, partial(Call, question=question), True)
        answers = await self._peers.ask(partitions, call, 0 if patient else time.monotonic())
        if not patient:
            answers = [each for each in answers if not isinstance(each, UnavailableError | UnconfirmedError)]
        return [reply for answer in _all(answers, True) for reply in answer.replies]

    async def write(self, batch: Batch) -> Outcome:
        parts = routing.split(batch, self._peers.partitions, self._node.config.machines)
        timed = bool((batch.flags & TIMED).all())  # a repeat is then skipped
        answers = await self._ask(
            list(parts), lambda share: Call(share, [parts[n].batch for n in share]), timed
        )
        return routing.joined(batch, parts, {n: got for each in answers for n, got in each.outcomes.items()})

    async def post(self, partition: int, batch: Batch) -> Outcome | None:
        """None if the owner is so busy that it must see each post, to keep its stream to its share."""
        (reply,) = await self._ask([partition], lambda share: Call(share, [batch], posts=True), False)
        return reply.outcomes.get(partition)

    async def read(self, query: StreamsQuery | AlertsQuery | None) -> dict[str, Any]:
        """A page of the whole cluster's streams or alerts, or without a query its status."""
        asked: dict[str, Any] = {views.key_of(query): query} if query else {}
        answers = await self._ask(
            list(range(self._peers.partitions)), lambda share: Call(share, **asked), True
        )
        pages = [answer.page for answer in answers]
        return views.joined(pages, query) if query else status.joined(pages)
