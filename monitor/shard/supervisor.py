"""Threads for code that may be slow or hang, in groups that cannot hold up one another.

A group starts with one thread, and gets another whenever all that it has are slow. A thread cannot be
stopped, so one that hangs is left behind.
"""

import math
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

SLOW = 0.1  # seconds on one job
MOST_THREADS = 8  # of a group; each takes turns at the interpreter with the service's own
MOST_LEFT_BEHIND = 64  # threads of a group, after which its jobs fail at once


@dataclass(eq=False)
class Job:
    """`done` is called once, with what `run` returned or raised, or with why it was given up."""

    group: str
    key: int  # no job starts while one of its key has been left behind
    run: Callable[["Job"], Any]
    done: Callable[[Any], None]
    started: float = math.inf
    deadline: float = math.inf
    patience: float = math.inf
    given_up: bool = False

    def allow(self, seconds: float) -> None:
        """For `run` to call before each thing that may hang."""
        if self.given_up:
            raise TimeoutError
        self.patience, self.deadline = seconds, time.monotonic() + seconds


class Supervisor:
    def __init__(self) -> None:
        self._waiting: dict[str, deque[Job]] = defaultdict(deque)
        self._running: dict[str, set[Job]] = defaultdict(set)  # those left behind too
        self._lock, self._closed = threading.Lock(), threading.Event()
        self._watcher = threading.Thread(target=self._watch, name="supervisor", daemon=True)

    def submit(self, job: Job) -> None:
        with self._lock:
            if self._watcher.ident is None:
                self._watcher.start()
            if any(other.given_up and other.key == job.key for other in self._running[job.group]):
                job.done(TimeoutError(f"{job.group} has not yet returned from an earlier call"))
            elif not self._closed.is_set():
                self._waiting[job.group].append(job)
                self._grow(job.group)

    def jobs(self) -> list[Job]:
        """Those that are not done."""
        with self._lock:
            groups = (*self._waiting.values(), *self._running.values())
            return [job for group in groups for job in group if not job.given_up]

    def give_up(self, job: Job, reason: str) -> None:
        with self._lock:
            if job in self._waiting[job.group]:
                self._waiting[job.group].remove(job)
            elif job.given_up or job not in self._running[job.group]:
                return
            job.given_up = True
            job.done(TimeoutError(reason))

    def close(self) -> None:
        """Give up all jobs, without a word."""
        with self._lock:
            self._closed.set()
            self._waiting.clear()
            for job in set().union(*self._running.values()):
                job.given_up = True

    def _next(self, group: str) -> Job | None:
        if not self._waiting[group]:
            return None
        job = self._waiting[group].popleft()
        job.started = time.monotonic()
        self._running[group].add(job)
        return job

    def _grow(self, group: str) -> None:
        starts = [job.started for job in self._running[group] if not job.given_up]
        if len(self._running[group]) - len(starts) >= MOST_LEFT_BEHIND:
            while self._waiting[group]:
                self._waiting[group].popleft().done(TimeoutError(f"{group} hangs on too many streams"))
        all_slow = time.monotonic() - max(starts, default=-math.inf) > SLOW
        if all_slow and len(starts) < MOST_THREADS and (job := self._next(group)):
            threading.Thread(target=self._work, args=(job,), name=group, daemon=True).start()

    def _work(self, job: Job | None) -> None:
        while job:
            try:
                result = job.run(job)
            except BaseException as error:  # whatever it is, its job must end
                result = error
            with self._lock:
                self._running[job.group].remove(job)
                if job.given_up:
                    return
                job.done(result)
                job = self._next(job.group)

    def _watch(self) -> None:
        while not self._closed.wait(SLOW):
            with self._lock:
                running = set().union(*self._running.values())
                for group in self._waiting:
                    self._grow(group)
            for job in running:
                if time.monotonic() > job.deadline:
                    self.give_up(job, f"{job.group} did not return within {job.patience:g} seconds")
