"""The incidents and mutes of the whole service. Every node of a cluster keeps them, from all partitions."""

import asyncio
import logging
import time
import uuid
from typing import Protocol

import msgspec

from monitor.engine.records import LimitError, Memo, UnknownStreamError
from monitor.incidents import Book, Incidents, Mute, Selector
from monitor.incidents.mutes import MUTES
from monitor.service.questions import HOME, Question, Reply
from monitor.shard.errors import UnavailableError
from monitor.shard.shard import Shard

log = logging.getLogger(__name__)

INTERVAL = 0.25  # seconds between looks for new alerts, at least
# So that a storm of alerts does not slow the scoring, it rests 30 times as long as a look took, up to 5 s.
REST, LONGEST_REST = 30, 5.0
MOST_MUTES = 1000


class UnknownMuteError(UnknownStreamError):
    def __init__(self, id_: str) -> None:
        LookupError.__init__(self, f"there is no mute {id_!r}")


class Service(Protocol):
    partitions: int
    shards: dict[int, Shard]

    async def ask(self, question: Question, partitions: list[int], patient: bool) -> list[Reply]: ...


class Tracker:
    """`incidents` and `mutes` are replaced whole, and any thread may read them."""

    def __init__(self, service: Service) -> None:
        self._service, self._book, self._refreshing = service, Book(), asyncio.Lock()
        self.incidents = Incidents.none()
        self.mutes: list[Mute] = []
        self.complete = False  # whether every partition answered the last time

    async def _ask(self, question: Question, patient: bool = True) -> list[Reply]:
        partitions = [HOME] if question.memo else list(range(self._service.partitions))
        return await self._service.ask(question, partitions, patient)

    async def run(self) -> None:
        while True:
            began = time.monotonic()
            try:
                await self.refresh()
            except Exception:  # scoring goes on whatever happens here
                log.exception("grouping alerts into incidents failed")
                await asyncio.sleep(LONGEST_REST)
            await asyncio.sleep(min(max(INTERVAL, REST * (time.monotonic() - began)), LONGEST_REST))

    async def refresh(self) -> None:
        """Catch up with the partitions that answer."""
        async with self._refreshing:
            cursors = {number: self._book.cursor(number) for number in range(self._service.partitions)}
            replies = await self._ask(Question(cursors), patient=False)
            await asyncio.to_thread(self._group, replies)
            self.complete = len(replies) == len(cursors)

    def _group(self, replies: list[Reply]) -> None:
        mutes = self.mutes
        changed = [reply.changes and self._book.take(reply.partition, reply.changes) for reply in replies]
        for reply in replies:
            if reply.partition == HOME:
                mutes = [msgspec.msgpack.decode(data, type=Mute) for data in reply.mutes]
        if any(changed) or mutes != self.mutes:
            self.incidents, self.mutes = self._book.incidents(mutes), mutes

    async def add_mute(self, mute: Mute) -> Mute:
        """Returns it with its id. At the limit, the one that ended first makes room if it has ended."""
        mute = msgspec.structs.replace(mute, id=uuid.uuid4().hex[:16])
        memos: dict[str, bytes | None] = {MUTES + mute.id: msgspec.msgpack.encode(mute)}
        if len(self.mutes) >= MOST_MUTES:
            oldest = min(self.mutes, key=lambda each: each.end_time)
            if oldest.end_time > time.time():
                raise LimitError(f"there are {MOST_MUTES:,} mutes that have not ended: remove some")
            memos[MUTES + oldest.id] = None
        await self._ask(Question(memo=Memo(memos)))
        await self.refresh()
        return mute

    async def remove_mute(self, id_: str) -> None:
        await self.refresh()
        if all(mute.id != id_ for mute in self.mutes):
            raise UnknownMuteError(id_)
        await self._ask(Question(memo=Memo({MUTES + id_: None})))
        await self.refresh()

    async def delete(self, selector: Selector) -> int:
        """Returns how many streams it covered."""
        return sum(len(reply.names) for reply in await self._ask(Question(delete=selector)))

    async def current(self, names: list[str]) -> set[str]:
        replies = await self._ask(Question(current=names), patient=False) if names else []
        return {name for reply in replies for name in reply.names}

    def _home(self) -> Shard:
        if shard := self._service.shards.get(HOME):
            return shard
        raise UnavailableError("another node sends the notifications")

    def memos(self, prefix: str) -> dict[str, bytes]:
        return self._home().view.memos(prefix)

    async def write(self, memos: dict[str, bytes | None]) -> None:
        await self._home().submit(Memo(memos))
