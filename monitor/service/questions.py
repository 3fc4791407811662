"""What is asked of every shard, on this node or another, on behalf of incidents."""

import asyncio

from msgspec import Struct

from monitor.engine.records import Delete, Memo, UnknownStreamError
from monitor.incidents import Changes, Cursor, Selector
from monitor.incidents.mutes import MUTES
from monitor.shard.shard import Shard

HOME = 0  # the partition whose journal has the memos: mutes, and the notifications' outbox
AT_ONCE = 1000  # commands


class Question(Struct):
    """One of these."""

    cursors: dict[int, Cursor] | None = None  # by partition: what is new since, and the mutes
    current: list[str] = []  # which of these streams have an open alert that is of the present
    delete: Selector | None = None
    memo: Memo | None = None


class Reply(Struct):
    """Of one partition."""

    partition: int
    changes: Changes | None = None
    mutes: list[bytes] = []
    names: list[str] = []  # that are current, or were deleted


async def answer(question: Question, partition: int, shard: Shard) -> Reply:
    view = shard.view
    if question.cursors is not None:
        changes = await asyncio.to_thread(view.changes, question.cursors.get(partition, Cursor()))
        return Reply(partition, changes, list(view.memos(MUTES).values()))
    if question.memo:
        await shard.submit(question.memo)
        await asyncio.to_thread(shard.checkpoint)  # which is where reports find the mutes
        return Reply(partition)
    if selector := question.delete:
        names = await asyncio.to_thread(lambda: list(filter(selector.covers, view.all_names())))
        await _delete(shard, names)
        return Reply(partition, names=names)
    return Reply(partition, names=await asyncio.to_thread(view.current, question.current, shard.clock.now()))


async def _delete(shard: Shard, names: list[str]) -> None:
    for start in range(0, len(names), AT_ONCE):
        some = map(shard.submit, map(Delete, names[start : start + AT_ONCE]))
        for result in await asyncio.gather(*some, return_exceptions=True):
            if isinstance(result, Exception) and not isinstance(result, UnknownStreamError):
                raise result
