"""Shares a step's jobs among the cores. Each stream stays on one thread, so its scores are the same."""

import os
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from monitor.detectors.driver import UpdateStreams
from monitor.engine.rows import Numbers, stable_order
from monitor.jit.arrays import Ints

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
# A job's work is its rows times the size of its state. Less is not worth waking a thread for.
LEAST_WORK = 1 << 22

_POOL = ThreadPoolExecutor(max(CORES - 1, 1), "score")


def shares(jobs: Ints, streams: Numbers, most: int) -> list[Ints]:
    """Up to `most` parts of about equal work, none of which has a stream of another's."""
    work = (jobs[:, 3] - jobs[:, 2]) * jobs[:, 1]
    count = min(most, int(work.sum()) // LEAST_WORK)
    if count < 2:
        return [jobs]
    owners = streams[jobs[:, 2]]
    order = stable_order(owners)
    owners, done = owners[order], work[order].cumsum()
    cuts = owners.searchsorted(owners[done.searchsorted(done[-1] * np.arange(1, count) // count, "right")])
    return [part for part in np.split(jobs[order], cuts) if len(part)]


def run_jobs(update_streams: UpdateStreams, jobs: Ints, streams: Numbers, columns: tuple[Any, ...]) -> None:
    first, *others = shares(jobs, streams, CORES)
    running = [_POOL.submit(update_streams, part, *columns) for part in others]
    update_streams(first, *columns)
    for future, part in zip(running, others, strict=True):
        if future.cancel():  # the other cores are busy
            update_streams(part, *columns)
        else:
            future.result()
