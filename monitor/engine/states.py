"""The detectors' states that are in memory, and the kernels that score with them."""

import math
from collections.abc import Callable

from monitor.detectors.driver import UpdateStreams
from monitor.engine.rows import Rows
from monitor.engine.settings import Settings
from monitor.engine.threads import run_jobs
from monitor.jit.arrays import Floats, Ints, Notes


class States(dict[int, Floats]):
    """By stream number. That of a detector in plain Python is empty. All may take `room()` bytes."""

    def __init__(self, room: Callable[[], float] = lambda: math.inf) -> None:
        self._room, self._bytes = room, 0
        self._kernels: dict[tuple[str, bool], tuple[int, UpdateStreams]] = {}

    def keep(self, number: int, state: Floats) -> bool:
        """Whether there was room for it."""
        self.drop(number)
        if self._bytes + state.nbytes > self._room():
            return False
        self[number] = state
        self._bytes += state.nbytes
        return True

    def drop(self, number: int) -> None:
        if number in self:
            self._bytes -= self.pop(number).nbytes

    def kernel_of(self, settings: Settings) -> int:
        """The number by which `run` knows the kernel of these settings."""
        key = settings.detector, settings.wraps_at is not None
        if key not in self._kernels:
            self._kernels[key] = len(self._kernels), settings.new_detector().kernel
        return self._kernels[key][0]

    def run(self, rows: Rows, jobs: Ints, kernels: Ints, notes: Notes) -> None:
        """Fill in the scores, bands and notes of the jobs' rows."""
        columns = rows.values, rows.times, rows.scores, rows.bands, notes
        for code, update_streams in self._kernels.values():
            if (chosen := kernels == code).any():
                run_jobs(update_streams, jobs if chosen.all() else jobs[chosen], rows.streams, columns)
