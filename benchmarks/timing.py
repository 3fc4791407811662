"""What every speed benchmark shares: a row of the table, and side-by-side timing."""

import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    """Ours beside a peer, as rates in `unit`, with the rate that the hardware or a library allows."""

    path: str
    peer: str
    unit: str
    ours: float
    theirs: float
    target: float  # for ours / theirs
    limit: str = ""  # what bounds this path
    limit_rate: float = 0.0


def rates(*jobs: tuple[Callable[[], object], float], rounds: int = 5) -> list[float]:
    """The best rate of each `(function, work done by one call)`, after a first call that is not timed.

    The jobs take turns, so that a busy spell on the machine slows all of them.
    """
    best = [0.0] * len(jobs)
    for round_ in range(rounds + 1):
        for position, (function, work) in enumerate(jobs):
            start = time.perf_counter()
            function()
            if round_:
                best[position] = max(best[position], work / (time.perf_counter() - start))
    return best
