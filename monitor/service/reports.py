"""Makes reports one at a time, each in its own process, whose memory and CPU time are not the service's."""

import asyncio
import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from typing import Any

from aiohttp import web

from monitor.shard.errors import UnavailableError

COMMAND = [sys.executable, "-P", "-m", "monitor.service.report_process"]
QUEUE = 8  # reports under way or waiting
SECONDS = 240  # for a report, its wait included; a cluster's nodes wait 300 for each other


class Reports:
    def __init__(self) -> None:
        self._turn, self._queued = asyncio.Lock(), 0

    async def page(self, open_log: Callable[[], Any], name: str, options: dict[str, Any]) -> str:
        """`open_log` is pickled, and called in the other process. `options` are those of `report_page`."""
        if self._queued >= QUEUE:
            raise UnavailableError(f"{QUEUE} reports are being made already: try again in a minute")
        self._queued += 1
        try:
            async with asyncio.timeout(SECONDS), self._turn:
                return await _run(pickle.dumps((open_log, name, options)))
        except TimeoutError:
            raise UnavailableError(f"the report was not ready within {SECONDS} seconds") from None
        finally:
            self._queued -= 1


async def _run(job: bytes) -> str:
    # Not the event loop's own subprocesses: uvloop forks, which stalls a service that holds gigabytes.
    env = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    process = subprocess.Popen(COMMAND, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=env)
    try:
        output, _ = await asyncio.to_thread(process.communicate, job)
    finally:
        process.kill()
    if process.returncode:
        raise OSError(f"the report's process failed with status {process.returncode}: see the service's log")
    page, refusal = pickle.loads(output)
    if refusal:
        raise ValueError(refusal)
    return page


REPORTS = web.AppKey("reports", Reports)
