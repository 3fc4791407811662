"""One job for each series of a data set, on many cores."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from multiprocessing.pool import ApplyResult, ThreadPool
from typing import TypeVar

Entry = TypeVar("Entry")
Result = TypeVar("Result")


def each_entry(
    work: Callable[[Entry], Result], entries: Iterable[Entry], jobs: int | None
) -> Iterator[Result]:
    """The results in order. `jobs` is a number of processes: 1 for this one alone, None for one a core."""
    import joblib  # slow to import

    entries = list(entries)
    if jobs is not None and jobs < 1:
        raise ValueError(f"jobs must be 1 or more, not {jobs}")
    processes = max(min(jobs or joblib.cpu_count(), len(entries)), 1)
    return joblib.Parallel(processes, return_as="generator")(joblib.delayed(work)(entry) for entry in entries)


def in_threads(
    work: Callable[[Entry], Result], entries: Sequence[Entry], jobs: int | None
) -> Iterator[Callable[[], Result]]:
    """For each entry in order, a call that gives its result or raises its error.

    It suits work that frees the GIL. Unlike joblib it keeps only a few results ahead of a slow reader.
    """
    threads = min(jobs or os.cpu_count() or 1, len(entries))
    if threads < 2:
        yield from (partial(work, entry) for entry in entries)
        return
    with ThreadPool(threads) as pool:
        ahead: deque[ApplyResult[Result]] = deque()
        for entry in entries:
            ahead.append(pool.apply_async(work, (entry,)))
            if len(ahead) > 2 * threads:
                yield ahead.popleft().get
        while ahead:
            yield ahead.popleft().get


def cause(error: Exception) -> str:
    """Why one series failed, in a line, so that the others can go on."""
    return str(error) if isinstance(error, ValueError | OSError) else f"{type(error).__name__}: {error}"
