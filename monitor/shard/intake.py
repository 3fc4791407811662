"""Group commit: all that arrives during one commit of the journal goes into the next."""

import asyncio
import queue
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Any

from monitor.engine.admission import Outcome
from monitor.engine.batch import Batch, Run
from monitor.engine.records import Record
from monitor.shard.clock import Clock
from monitor.shard.errors import UnavailableError
from monitor.shard.late import Unsettled

# A commit and its scoring cost as much as ten small requests do, so a crowd of those waits for company.
CROWD, SMALL, LINGER = 8, 2000, 0.004  # requests, values, seconds

Item = Run | Record
Request = tuple[Item, asyncio.Future[Any]]


def _weight(item: Item) -> int:
    return item.values.size if isinstance(item, (Run, Batch)) else 0


def resolve(requests: dict[int, Request], result: Any) -> None:
    """Answer the requests at these positions of one record."""
    failed = isinstance(result, Exception)
    for position, (item, future) in requests.items():
        if future.cancelled():
            continue
        if failed:
            future.set_exception(result)
        else:
            future.set_result((result, position) if type(item) is Run else result)


class Intake:
    """Takes items on the event loop, and commits them on its own thread.

    An item's future gets what `commit` returned for its record, or raises it if that is an exception. For a
    `Run` it gets the outcome of the batch that the run joined, and the run's position in it. If `commit`
    itself raises, it must have changed nothing.
    """

    def __init__(
        self, commit: Callable[[list[Record]], list[Any]], loop: asyncio.AbstractEventLoop, clock: Clock
    ) -> None:
        self._commit, self._loop, self._clock = commit, loop, clock
        self.refusal: str | None = None  # why it takes nothing more
        self._requests: deque[Request] = deque()
        self._calls: queue.SimpleQueue[bool] = queue.SimpleQueue()  # each says whether to go on
        self._calling = False
        self.pending = 0  # values that wait for their commit
        self._thread = threading.Thread(target=self._work, name="intake", daemon=True)
        self._thread.start()

    def submit(self, item: Item) -> asyncio.Future[Any]:
        future = self._loop.create_future()
        if self.refusal:
            future.set_exception(UnavailableError(self.refusal))
            return future
        self.pending += _weight(item)
        self._requests.append((item, future))
        # The end of the loop's turn comes at once if it is idle, and after a large group if it is busy.
        if not self._calling:
            self._calling = True
            self._loop.call_soon(self._call)
        return future

    def _call(self) -> None:
        self._calling = False
        self._calls.put(True)

    def close(self) -> None:
        """Commit what was submitted, then stop."""
        self._calls.put(False)
        self._thread.join()

    def _work(self) -> None:
        going = True
        while going:
            going = self._calls.get()
            if requests := [self._requests.popleft() for _ in range(len(self._requests))]:
                self._serve(requests)
            if len(requests) >= CROWD and self.pending < SMALL:
                time.sleep(LINGER)

    def _serve(self, requests: list[Request]) -> None:
        # Requests that are in flight together have no order, so the runs of each width can share a batch.
        by_width: dict[int, list[Any]] = defaultdict(list)
        others: list[Any] = []
        for request in requests:
            item = request[0]
            (by_width[item.values.shape[1]] if type(item) is Run else others).append(request)
        now = self._clock.now()
        groups = [*by_width.values(), *([request] for request in others)]
        try:
            batches = [Batch.of(now, [run for run, _ in group]) for group in by_width.values()]
            results = self._commit([*batches, *(record for record, _ in others)])
        except Exception as error:
            if len(requests) > 1 and not isinstance(error, UnavailableError):
                for request in requests:  # so that it stays with the request that caused it
                    self._serve([request])
                return
            results = [error] * len(groups)
        self._loop.call_soon_threadsafe(self._answer, groups, results)

    def _answer(self, groups: list[list[Request]], results: list[Any]) -> None:
        for group, result in zip(groups, results, strict=True):
            self.pending -= sum(_weight(item) for item, _ in group)
            requests = dict(enumerate(group))
            if isinstance(result, Unsettled) and result.late:  # only requests with late rows wait for them
                waiting = set(result.late.runs.tolist()) if type(group[0][0]) is Run else {0}
                late = {position: requests.pop(position) for position in waiting}
                result.settled.add_done_callback(partial(self._settled, late))
            resolve(requests, result)

    def _settled(self, requests: dict[int, Request], outcome: Future[Outcome]) -> None:
        self._loop.call_soon_threadsafe(resolve, requests, outcome.result())
