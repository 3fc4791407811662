"""Small posts travel in groups: a call to another node, or a record in Kafka, costs as much as ten posts."""

import asyncio
from collections.abc import Awaitable, Callable

from monitor.engine.admission import Outcome
from monitor.engine.batch import Batch, Run
from monitor.shard.errors import UnavailableError, UnconfirmedError
from monitor.shard.intake import resolve

SMALL = 1 << 14  # bytes of a body
GROUP = 1000  # posts
# In a crowd a group waits for company, for a fifth of the time that answering the posts in flight takes.
LINGER, LONGEST = 0.000_05, 0.01  # seconds for each of them, and in all

Posted = tuple[Outcome | None, int]  # the group's, or None if each post must go alone; and the run's position
Post = tuple[Run, asyncio.Future[Posted]]


class PostBatcher:
    """All that arrives for a partition during one call to its owner, near or far, goes into the next."""

    def __init__(self, post: Callable[[int, Batch], Awaitable[Outcome | None]]) -> None:
        self._post = post
        self._waiting: dict[tuple[int, int], list[Post]] = {}  # by partition and width
        self._tasks: set[asyncio.Task[None]] = set()
        self._in_flight = 0

    def submit(self, partition: int, run: Run) -> asyncio.Future[Posted]:
        key, future = (partition, run.values.shape[1]), asyncio.get_running_loop().create_future()
        if key not in self._waiting:
            self._waiting[key] = []
            self._tasks.add(task := asyncio.create_task(self._send(key)))
            task.add_done_callback(self._tasks.discard)
        self._waiting[key].append((run, future))
        self._in_flight += 1
        return future

    async def _send(self, key: tuple[int, int]) -> None:
        waiting = self._waiting[key]
        while waiting:
            if len(waiting) < GROUP:
                await asyncio.sleep(round(min(LINGER * self._in_flight, LONGEST), 3))
            group, waiting[:GROUP] = waiting[:GROUP], []
            try:
                outcome = await self._post(key[0], Batch.of(0, [run for run, _ in group]))
            except UnavailableError as error:  # those behind would wait as long again, for the same answer
                self._answer(group + waiting, error)
                waiting.clear()
            except UnconfirmedError as error:
                self._answer(group, error)
            except Exception:  # nothing was stored, and one post's fault must not be the others'
                self._answer(group, None)
            else:
                self._answer(group, outcome)
        del self._waiting[key]

    def _answer(self, group: list[Post], result: Outcome | Exception | None) -> None:
        self._in_flight -= len(group)
        resolve(dict(enumerate(group)), result)
