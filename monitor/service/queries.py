"""`[[queries]]`: the series of PromQL expressions become streams, and warm up from the server's history.

Each node of a cluster asks for itself, and writes the streams that it holds. A stream's own last timestamp
says where to go on, so neither a restart nor an outage of either side leaves a gap.
"""

import asyncio
import contextlib
import logging
import time
from collections.abc import AsyncIterator, Container

import aiohttp
import numpy as np
from aiohttp import web
from prometheus_client import CollectorRegistry, Gauge

from monitor.detectors.times import SECOND
from monitor.engine.admission_state import GAUGE
from monitor.engine.batch import Batch, Run
from monitor.engine.records import UnknownStreamError
from monitor.ingest.prometheus_answers import Matrix, read_answer
from monitor.ingest.prometheus_series import stream_name
from monitor.jit.arrays import Floats
from monitor.service.config import Query
from monitor.service.metric_names import OWN_METRICS
from monitor.service.node import Node
from monitor.service.web import NODE

log = logging.getLogger(__name__)

FAILING = "monitor_query_failing"
SETTLE = 10.0  # seconds for the scrapes of a moment to be stored, before it is asked for
RETRY = 10.0  # seconds after a failure
TIMEOUT = aiohttp.ClientTimeout(120, connect=10)
RECENT = 10  # steps in which a series must have a value, for its history to be fetched
MOST_STEPS, SAMPLES = 2000, 200_000  # to ask for at a time; Prometheus gives at most 11,000 steps
MAX_ANSWER = 128 << 20  # bytes


class Poller:
    """One query. Times are whole milliseconds, at multiples of its interval."""

    def __init__(self, node: Node, session: aiohttp.ClientSession, query: Query) -> None:
        self._node, self._session, self._query = node, session, query
        self._step = round(1000 * query.interval)
        self._end = 0  # of the last poll that succeeded
        self._newest: dict[str, int] = {}  # of each series that goes on, the last sample that its stream has

    async def run(self, gauge: Gauge) -> None:
        name, interval, failing = self._query.name, self._query.interval, False
        while True:
            try:
                await self.poll(time.time() - min(SETTLE, interval))
            except Exception as error:  # whatever it is, the next poll makes up for this one
                if not failing:
                    log.error("the query %s fails: %s", name, str(error) or type(error).__name__)
                failing = True
            else:
                failing = False
            gauge.labels(name).set(failing)
            due = interval - (time.time() - min(SETTLE, interval)) % interval
            await asyncio.sleep(min(due, RETRY) if failing else due)

    async def poll(self, now: float) -> None:
        """Bring the streams up to `now`, in Unix seconds."""
        step = self._step
        end = int(1000 * now) // step * step
        start = max(self._end, end - RECENT * step)
        if end <= start:
            return
        found, count = await self._fetch(start, end)
        self._newest = {name: at for name, at in self._newest.items() if self._node.holds(name)}
        self._newest |= await asyncio.to_thread(self._stored, [n for n in found if n not in self._newest])
        # A series that begins after `start` while we watch has no past to ask for.
        older = {name for name, rows in found.items() if start != self._end or rows[0, 0] == start}
        if behind := {name for name in older if self._newest[name] < start - step}:
            oldest = end - int(1000 * self._query.history) // step * step
            since = max(min(self._newest[name] for name in behind) // step * step + step, oldest)
            span = step * min(max(SAMPLES // count, 1), MOST_STEPS)
            for first in range(since, start, span):
                past, _ = await self._fetch(first, min(first + span, start) - step)
                await self._write({name: past[name] for name in behind & past.keys()})
        ended = {name for name in self._newest if name not in found or found[name][-1, 0] < end}
        await self._write(dict.fromkeys(ended, np.empty((0, 2))) | found, ended)
        self._end = end

    def _stored(self, names: list[str]) -> dict[str, int]:
        newest = dict.fromkeys(names, 0)
        for name in names:
            with contextlib.suppress(UnknownStreamError):
                newest[name] = round(1000 * (self._node.view(name).describe(name)["last_timestamp"] or 0))
        return newest

    async def _fetch(self, start: int, end: int) -> tuple[dict[str, Floats], int]:
        """The rows of time and value of each stream that is held here, and how many series there are."""
        query, content = self._query, bytearray()
        form = {"query": query.expr, "start": start / 1000, "end": end / 1000, "step": f"{self._step}ms"}
        url = f"{query.url.rstrip('/')}/api/v1/query_range"
        try:
            async with self._session.get(url, params=form, headers=query.headers) as reply:  # type: ignore[arg-type]
                async for chunk in reply.content.iter_any():
                    content += chunk
                    if len(content) > MAX_ANSWER:
                        raise ValueError(f"its answer is over {MAX_ANSWER >> 20} MiB: aggregate its series")
        except (aiohttp.InvalidURL, aiohttp.ClientResponseError) as error:  # these would show the URL
            raise ValueError(f"its `url` gives {type(error).__name__}") from None
        named = await asyncio.to_thread(self._read, bytes(content), reply.status)
        return {name: rows for name, rows in named.items() if self._node.holds(name)}, len(named)

    def _read(self, content: bytes, status: int) -> dict[str, Floats]:
        named: dict[str, Floats] = {}
        for series in read_answer(content, status, self._query.expr, Matrix).result:
            name, rows = stream_name(series.metric | {"__name__": self._query.name}), series.samples()
            if name in named:
                raise ValueError(f"two of its series would be {name}: tell them apart by a label")
            if not len(rows):
                raise ValueError(f"{name} is a native histogram: take a quantile or a count of it")
            rows[:, 0] = np.rint(1000 * rows[:, 0])
            named[name] = rows
        return named

    async def _write(self, found: dict[str, Floats], ended: Container[str] = ()) -> None:
        runs = []
        for name, rows in found.items():
            if len(rows := rows[rows[:, 0] > self._newest[name]]) or name in ended:
                times = rows[:, 0].astype(np.int64) * (SECOND // 1000)
                runs.append(Run(name, rows[:, 1:], times, ended=name in ended))
        if runs:
            batch = Batch.of(time.time_ns(), runs)
            batch.flags |= GAUGE
            await self._node.write(batch)  # what it refuses is counted, as for any sender
        for run in runs:
            if run.ended:
                del self._newest[run.name]
            else:
                self._newest[run.name] = int(found[run.name][-1, 0])


async def _supervise(node: Node, failing: Gauge) -> None:
    """Keep a poller for each query of the configuration, which a reload may change."""
    async with aiohttp.ClientSession(timeout=TIMEOUT) as session:
        while True:
            queries = node.config.queries
            failing.clear()
            async with asyncio.TaskGroup() as group:
                tasks = [group.create_task(Poller(node, session, query).run(failing)) for query in queries]
                while node.config.queries == queries:
                    await asyncio.sleep(1)
                for task in tasks:
                    task.cancel()


async def polling(registry: CollectorRegistry, app: web.Application) -> AsyncIterator[None]:
    """With its registry, this is for an application's `cleanup_ctx`."""
    failing = Gauge(FAILING, OWN_METRICS[FAILING], ["query"], registry=registry)
    task = asyncio.create_task(_supervise(app[NODE], failing))
    yield
    task.cancel()
    await asyncio.wait([task])
