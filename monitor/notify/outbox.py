"""One receiver's notifications. Each is journalled before it is sent, and tried until it is taken."""

import asyncio
import logging
from collections import Counter
from collections.abc import Awaitable, Callable
from typing import Protocol

import msgspec
from msgspec import Struct

from monitor.incidents import Incidents
from monitor.notify.notifications import Change, Notification, changes, notification
from monitor.notify.receivers import DeliveryError, Notify
from monitor.shard.clock import Clock

log = logging.getLogger(__name__)

PREFIX = "notify/"  # of the memos
FIRST_RETRY, LONGEST_RETRY = 1.0, 300.0  # seconds
KEPT = 86_400.0  # seconds for which a notification is tried, and a closed incident remembered
REPEAT = 60.0  # seconds between reminders to Alertmanager, which forgets its alerts when it restarts


class Host(Protocol):
    """The service, as an outbox needs it."""

    incidents: Incidents
    complete: bool  # whether every partition is in them

    def memos(self, prefix: str) -> dict[str, bytes]: ...

    async def write(self, memos: dict[str, bytes | None]) -> None:
        """Durably, or raise: also on a node that is no longer the one to notify."""

    async def current(self, names: list[str]) -> set[str]:
        """Those of the streams whose open alerts are of the present, and not of posted history."""


class Entry(Struct):
    """An incident, as this receiver knows it or will."""

    last: Notification
    unsent: list[Notification]


class Outbox:
    def __init__(
        self,
        receiver: Notify,
        dashboard: str,
        host: Host,
        deliver: Callable[[Notification], Awaitable[None]],
        clock: Clock,
        counts: Counter[str],
    ) -> None:
        self._receiver, self._dashboard, self._host, self._deliver = receiver, dashboard, host, deliver
        self._clock, self._counts, self._prefix = clock, counts, f"{PREFIX}{receiver.key}/"
        self._seen: dict[tuple[str, str], float] = {}  # since when each change has held
        self._turns: dict[str, tuple[float, float]] = {}  # by id: the next attempt, and the delay before it
        self._sent: dict[str, float] = {}  # by id, the `time` of one that the journal still has as unsent
        self.trouble: str | None = None

    async def step(self) -> None:
        """Journal what is new, and send what is due."""
        entries, found = await asyncio.to_thread(self._compare)
        now, changed = self._clock.now() / 1e9, set()
        for change in await self._settled(found):
            old = entries.get(change.id)
            new = notification(change, old.last if old else None, self._dashboard, now)
            entries[change.id] = Entry(new, [*(old.unsent if old else []), new])
            changed.add(change.id)
        await self._save({id_: entries[id_] for id_ in changed})
        self._turns = {
            id_: turn for id_, turn in self._turns.items() if id_ in entries and id_ not in changed
        }
        for id_, entry in sorted(entries.items(), key=lambda item: self._turns.get(item[0], (0, 0))):
            if entry.last.event == "closed" and not entry.unsent and now - entry.last.time > KEPT:
                await self._save({id_: None})
            elif self._clock.elapsed() >= self._turns.get(id_, (0, 0))[0] and not await self._send(
                entry, now
            ):
                break  # it may hang, and new changes should not wait for all the others to fail too

    def _compare(self) -> tuple[dict[str, Entry], list[Change]]:
        stored = (
            msgspec.msgpack.decode(data, type=Entry) for data in self._host.memos(self._prefix).values()
        )
        entries = {entry.last.id: entry for entry in stored}
        told = [entry.last for entry in entries.values()]
        return entries, list(changes(told, self._host.incidents, self._receiver.severity))

    async def _settled(self, found: list[Change]) -> list[Change]:
        opening = {
            each.id: each.incident["streams"] for each in found if each.event == "opened" and each.incident
        }
        current = await self._host.current([name for names in opening.values() for name in names])
        found = [
            each
            for each in found
            if (self._host.complete or each.event != "closed")
            and (each.event != "opened" or not current.isdisjoint(opening[each.id]))
        ]
        elapsed = self._clock.elapsed()
        self._seen = {each[:2]: self._seen.get(each[:2], elapsed) for each in found}
        return [each for each in found if elapsed - self._seen[each[:2]] >= each.settle]

    async def _send(self, entry: Entry, now: float) -> bool:
        """An incident's notifications, in order. Returns whether the receiver took them."""
        id_ = entry.last.id
        try:
            if self._receiver.alertmanager and not entry.unsent and entry.last.event != "closed":
                await self._deliver(entry.last)
                self.trouble = None
            while entry.unsent:
                oldest = entry.unsent.pop(0)
                if now - oldest.time > KEPT:
                    log.error(
                        "the %r receiver is not told that %s %s: %s",
                        self._receiver,
                        id_,
                        oldest.event,
                        self.trouble,
                    )
                elif self._sent.get(id_) != oldest.time:
                    await self._deliver(oldest)
                    self._sent[id_], self.trouble = oldest.time, None
                await self._save({id_: entry})
                self._counts["sent"] += self._sent.pop(id_, None) is not None
        except DeliveryError as error:
            if self.trouble is None:
                log.error(
                    "the %r receiver gets no notifications, which are tried again: %s", self._receiver, error
                )
            self.trouble = str(error)
            self._counts["failed"] += 1
            delay = min(max(2 * self._turns.get(id_, (0, 0))[1], FIRST_RETRY), LONGEST_RETRY)
            self._turns[id_] = self._clock.elapsed() + delay, delay
            return False
        self._turns[id_] = self._clock.elapsed() + REPEAT, 0
        return True

    async def _save(self, entries: dict[str, Entry | None]) -> None:
        if entries:
            await self._host.write(
                {
                    self._prefix + id_: msgspec.msgpack.encode(entry) if entry else None
                    for id_, entry in entries.items()
                }
            )
