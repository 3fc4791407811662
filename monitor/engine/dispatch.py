"""What happens to a batch before and after its detectors run."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from monitor.alerts.policy import follow
from monitor.jit.arrays import Flags, Floats, Ints, Notes, Records
from monitor.jit.compiler import kernel

# Phases of a stream. A dormant one has been fitted, but its detector's state is not in memory.
WARMING, WAITING, SCORING, DORMANT, FAILED = range(5)

PROGRESS = np.dtype(
    [
        ("position", "i8"),  # samples processed
        ("scored", "i8"),  # those of them that readers of the score log can see
        ("start", "i8"),  # the first sample of the generation
        ("warm", "i8"),  # where the warm-up ends; while it lasts, the earliest place that it can
        ("lacking", "i8"),  # samples, not missing, that the warm-up still needs
        ("saved", "i8"),  # the position of the latest snapshot
        ("address", "i8"),  # of the detector's state
        ("size", "i8"),
        ("detector", "i8"),
        ("threshold", "f8"),
        ("debounce", "i8"),
        ("score", "f8"),  # the latest that was not NaN
        ("alerts", "i8"),
        ("phase", "i8"),
    ]
)


@kernel(inline="always")
def _present(row: Floats) -> bool:
    for value in row:  # noqa: SIM110, since Numba has no generator expressions
        if np.isfinite(value):
            return True
    return False


@kernel(_nrt=False)
def plan(
    progress: Records,
    streams: NDArray[np.int32],
    values: Floats,
    jobs: Ints,
    detectors: Ints,
    waiting: Flags,
    due: Ints,
) -> tuple[int, int]:
    """Sort rows into warm-up, jobs for `update_streams`, and those that are `waiting` for a fit.

    Streams that have come to need a fit go into `due`. Returns how many jobs and how many of those there are.
    """
    job_count = due_count = stop = 0
    while stop < len(streams):
        start = stop
        while stop < len(streams) and streams[stop] == streams[start]:
            stop += 1
        number = streams[start]
        stream = progress[number]
        needs_state = stream.phase == DORMANT
        while stream.phase == WARMING and start < stop and not needs_state:
            stream.lacking -= _present(values[start])
            stream.position += 1
            start += 1
            if stream.position >= stream.warm and stream.lacking <= 0:
                stream.warm = stream.position
                needs_state = True
        if needs_state:
            stream.phase = WAITING
            due[due_count] = number
            due_count += 1
        if stream.phase == WAITING:
            for row in range(start, stop):
                waiting[row] = True
            continue
        stream.position += stop - start
        if stream.phase == SCORING:
            jobs[job_count, 0], jobs[job_count, 1] = stream.address, stream.size
            jobs[job_count, 2], jobs[job_count, 3] = start, stop
            detectors[job_count] = stream.detector
            job_count += 1
    return job_count, due_count


@kernel(_nrt=False)
def judge(
    progress: Records,
    episodes: Records,
    jobs: Ints,
    streams: NDArray[np.int32],
    indices: Ints,
    times: Ints,
    scores: Floats,
    notes: Notes,
    changed: Records,
    owners: NDArray[np.int32],
) -> int:
    """Run the alert policy over each job's scores.

    Episodes that opened, grew or closed go into `changed`, and their streams into `owners`. Returns how many.
    """
    count: Any = np.int64(0)  # for a plain constant, Numba would compile `follow` once more
    for job in range(len(jobs)):
        start, stop = jobs[job, 2], jobs[job, 3]
        number, first, before = streams[start], indices[start], count
        stream, episode = progress[number], episodes[number]
        stream.alerts -= episode.open
        count = follow(
            episodes,
            np.int64(number),
            stream.threshold,
            stream.debounce,
            first,
            scores[start:stop],
            notes[start:stop],
            times[start:stop],
            changed,
            count,
        )
        stream.alerts += count - before + episode.open
        if episode.open and episode.end >= first:
            changed[count] = episode
            count += 1
        for position in range(before, count):
            owners[position] = number
        for row in range(stop - 1, start - 1, -1):
            if not np.isnan(scores[row]):
                stream.score = scores[row]
                break
    return count
