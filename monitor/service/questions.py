"""What is asked of every shard, on this node or another, on behalf of incidents."""

import asyncio
from contextlib import suppress

from msgspec import Struct

from monitor.engine.records import Accept, Command, Delete, End, Memo, Relearn, UnknownStreamError
from monitor.incidents import Changes, Cursor, Selector
from monitor.shard.shard import Shard
from monitor.shard.view import View

HOME = 0  # the partition whose journal has the memos: mutes, and the notifications' outbox
MUTES = "mute/"  # the prefix of their memos
AT_ONCE = 1000  # commands


class Question(Struct):
    """One of these."""

    cursors: dict[int, Cursor] | None = None  # by partition: what is new since, and the mutes
    current: list[str] = []  # which of these streams have an open alert that is of the present
    accept: list[str] = []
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
        return Reply(partition)
    if selector := question.delete:
        names = await asyncio.to_thread(lambda: list(filter(selector.covers, view.all_names())))
        await _carry_out(shard, list(map(Delete, names)))
        return Reply(partition, names=names)
    if question.accept:
        await _carry_out(shard, await asyncio.to_thread(_accepting, view, question.accept, shard.clock.now()))
        return Reply(partition)
    return Reply(partition, names=await asyncio.to_thread(view.current, question.current, shard.clock.now()))


def _accepting(view: View, names: list[str], now: int) -> list[Command]:
    """A silent stream has ended. One that still alerts would do so again at once, unless it learns anew."""
    commands: list[Command] = []
    for name in set(names).intersection(view.names()):
        with suppress(UnknownStreamError):
            stream = view.describe(name)
            commands.append(End(name, now) if stream["silent"] else Accept(name, now))
            commands += [Relearn(name)] if stream["alert"] and not stream["silent"] else []
    return commands


async def _carry_out(shard: Shard, commands: list[Command]) -> None:
    for start in range(0, len(commands), AT_ONCE):
        some = map(shard.submit, commands[start : start + AT_ONCE])
        for result in await asyncio.gather(*some, return_exceptions=True):
            if isinstance(result, Exception) and not isinstance(result, UnknownStreamError):
                raise result
