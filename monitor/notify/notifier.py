"""Runs an outbox for each receiver, so that one that hangs holds up no other."""

import asyncio
import logging
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import aiohttp

from monitor.notify.notifications import Notification
from monitor.notify.outbox import PREFIX, Host, Outbox
from monitor.notify.receivers import Notify, deliver
from monitor.shard.clock import Clock
from monitor.shard.errors import UnavailableError, UnconfirmedError

log = logging.getLogger(__name__)

INTERVAL = 1.0  # seconds


class Notifier:
    def __init__(self, host: Host, clock: Clock) -> None:
        self._host, self._clock = host, clock
        self.counts: Counter[str] = Counter()  # notifications "sent", and attempts that "failed"
        self._outboxes: dict[str, Outbox] = {}

    def troubles(self) -> list[str]:
        """For each receiver whose last attempt failed, why."""
        return [outbox.trouble for outbox in list(self._outboxes.values()) if outbox.trouble]

    async def run(self, wanted: Callable[[], tuple[Sequence[Notify], str] | None]) -> None:
        """Until cancelled. `wanted` gives the receivers and the dashboard's URL, if this node notifies."""
        while True:
            if settings := wanted():
                receivers, dashboard = settings
                distinct = {receiver.key: receiver for receiver in receivers}
                with suppress(UnavailableError, UnconfirmedError):
                    if gone := [key for key in self._host.memos(PREFIX) if key.split("/")[1] not in distinct]:
                        await self._host.write(dict.fromkeys(gone))
                async with asyncio.TaskGroup() as group:
                    tasks = [
                        group.create_task(self._serve(receiver, dashboard)) for receiver in distinct.values()
                    ]
                    while wanted() == settings:
                        await asyncio.sleep(INTERVAL)
                    for task in tasks:
                        task.cancel()
                self._outboxes = {}
            await asyncio.sleep(INTERVAL)

    async def _serve(self, receiver: Notify, dashboard: str) -> None:
        thread = ThreadPoolExecutor(1, "notify")
        async with aiohttp.ClientSession() as session:

            async def send(told: Notification) -> None:
                await deliver(receiver, told, self._clock.now() / 1e9, session, thread)

            outbox = self._outboxes[receiver.key] = Outbox(
                receiver, dashboard, self._host, send, self._clock, self.counts
            )
            while True:
                try:
                    await outbox.step()
                except (UnavailableError, UnconfirmedError) as error:
                    log.debug("notifications wait: %s", error)
                except Exception:  # scoring goes on whatever happens here
                    log.exception("the notifications for the %r receiver failed", receiver)
                await asyncio.sleep(INTERVAL)
