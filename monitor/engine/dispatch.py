"""What happens to a batch before and after its detectors run."""

import functools
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from monitor.alerts.episode import CRITICAL
from monitor.alerts.notes import BAND
from monitor.alerts.policy import Policy, advance, has_value
from monitor.detectors.times import SECOND
from monitor.detectors.warmup import GAPS, Warmup
from monitor.engine.settings import Settings, needs
from monitor.jit.arrays import Flags, Floats, Ints, Notes, Records
from monitor.jit.compiler import kernel

# Phases of a stream. A dormant one has been fitted, but its detector's state is not in memory.
WARMING, WAITING, SCORING, DORMANT, FAILED = range(5)
NO_KERNEL = -1  # of a job whose rows are only held against their stream's limits

PROGRESS = np.dtype(
    [
        ("position", "i8"),  # samples processed
        ("scored", "i8"),  # those of them that readers of the score log can see
        ("address", "i8"),  # of the detector's state
        ("size", "i8"),  # 0 for a detector in plain Python
        ("threshold", "f8"),
        ("score", "f8"),  # the latest that was not NaN
        ("value", "f8"),  # of that sample's first channel, with its band
        ("band", "f8", (BAND,)),
        ("kernel", "i2"),
        ("phase", "i1"),
        ("timed", "?"),
        ("limited", "?"),  # whether it has a `min` or a `max`
        ("debounce", "i4"),
        ("min", "f8"),
        ("max", "f8"),
        ("accept_after", "i8"),  # nanoseconds
        ("alerts", "i8"),
        ("saved", "i8"),  # the position of the latest snapshot
        ("start", "i8"),  # the first sample of the generation
        ("warm", "i8"),  # where the warm-up ends; while it lasts, where it will by its count of samples
        ("lacking", "i8"),  # samples, not missing, that the warm-up still needs
        ("span", "i8"),  # nanoseconds after which the warm-up ends sooner, or 0
        ("elapsed", "i8"),  # of those, up to the sample at `warm_time`
        ("warm_time", "i8"),
    ],
    align=True,
)
# These can change within a generation.
POLICY_FIELDS = ("threshold", "debounce", "limited", "min", "max", "accept_after")


@functools.lru_cache(1024)
def first_progress(settings: Settings, channels: int, timed: bool) -> Records:
    """The row of a stream that has had no sample yet. It is shared, so it must not be changed."""
    row = np.zeros((), PROGRESS)
    row["threshold"], row["debounce"], row["timed"] = settings.threshold, settings.debounce, timed
    row["limited"] = (settings.min, settings.max) != (None, None)
    row["min"] = -math.inf if settings.min is None else settings.min
    row["max"] = math.inf if settings.max is None else settings.max
    row["accept_after"] = settings.accept_after * SECOND
    row["warm"], row["span"] = Warmup.of(settings.train, max(channels, 1), timed)
    row["phase"], row["lacking"] = WARMING, needs(settings, 1)[0]
    row["score"] = row["value"] = row["band"] = np.nan
    return row


@kernel(inline="always")
def _warm_up(stream: Any, times: Ints, values: Floats, start: int, stop: int) -> tuple[int, bool]:
    """Take rows into the warm-up as `warmup_length` does. Returns the next row, and whether it is over."""
    for row in range(start, stop):
        if stream.span and stream.position > stream.start:
            stream.elapsed += min(max(times[row] - stream.warm_time, 0), stream.span // GAPS)
            if stream.elapsed >= stream.span:
                stream.warm, stream.span = min(stream.warm, stream.position), 0
                if stream.lacking <= 0:
                    return row, True
        stream.warm_time = times[row]
        stream.lacking -= has_value(values, row)
        stream.position += 1
        if stream.position >= stream.warm and stream.lacking <= 0:
            stream.warm = stream.position
            return row + 1, True
    return stop, False


@kernel(inline="always")
def _add_job(jobs: Ints, kernels: Ints, job: int, stream: Any, start: int, stop: int) -> int:
    scoring = stream.phase == SCORING
    if start == stop or not (scoring or stream.limited):
        return job
    jobs[job, 0], jobs[job, 1], jobs[job, 2], jobs[job, 3] = stream.address, stream.size, start, stop
    kernels[job] = stream.kernel if scoring else NO_KERNEL
    return job + 1


@kernel(_nrt=False)
def plan(
    progress: Records,
    slot_of: NDArray[np.int32],
    streams: NDArray[np.int32],
    times: Ints,
    values: Floats,
    jobs: Ints,
    kernels: Ints,
    waiting: Flags,
    due: Ints,
) -> tuple[int, int]:
    """Sort rows into warm-up, jobs for `update_streams`, and those that are `waiting` for an order's result.

    Streams that have come to need an order go into `due`. Returns how many jobs and how many of those.
    """
    job_count = due_count = stop = 0
    while stop < len(streams):
        start = stop
        while stop < len(streams) and streams[stop] == streams[start]:
            stop += 1
        number = streams[start]
        stream = progress[slot_of[number]]
        needs_order = stream.phase == DORMANT or (stream.phase == SCORING and stream.size == 0)
        if stream.phase == WARMING:
            first = start
            start, needs_order = _warm_up(stream, times, values, start, stop)
            job_count = _add_job(jobs, kernels, job_count, stream, first, start)
        if needs_order:
            stream.phase = WAITING
            due[due_count] = number
            due_count += 1
        if stream.phase == WAITING:
            for row in range(start, stop):
                waiting[row] = True
        else:
            stream.position += stop - start
            job_count = _add_job(jobs, kernels, job_count, stream, start, stop)
    return job_count, due_count


@kernel(inline="always")
def _keep_latest(stream: Any, values: Floats, scores: Floats, bands: Floats, start: int, stop: int) -> None:
    for row in range(stop - 1, start - 1, -1):
        if not math.isnan(scores[row]):
            stream.score, stream.value = scores[row], values[row, 0]
            for part in range(BAND):
                stream.band[part] = bands[row, 0, part] if len(bands) else math.nan
            return


@kernel(_nrt=False)
def judge(
    progress: Records,
    episodes: Records,
    away: Records,
    slot_of: NDArray[np.int32],
    jobs: Ints,
    streams: NDArray[np.int32],
    indices: Ints,
    times: Ints,
    values: Floats,
    scores: Floats,
    bands: Floats,
    notes: Notes,
    changed: Records,
    owners: NDArray[np.int32],
) -> int:
    """Run the alert policy over each job's scores.

    Episodes that opened, grew or closed go into `changed`, and their streams into `owners`. Returns how many.
    """
    count: Any = np.int64(0)  # for a plain constant, Numba would compile `advance` once more
    for job in range(len(jobs)):
        start, stop = jobs[job, 2], jobs[job, 3]
        number, first, before = streams[start], indices[start], count
        slot = np.int64(slot_of[number])
        stream, episode = progress[slot], episodes[slot]
        _keep_latest(stream, values, scores, bands, start, stop)
        calm = not (episode.above or episode.watching or stream.limited)
        if stop - start == 1 and scores[start] < stream.threshold and calm:
            continue
        low, high = (stream.min, stream.max) if stream.limited else (-math.inf, math.inf)
        policy = Policy(stream.threshold, int(stream.debounce), stream.timed, low, high)
        stream.alerts -= episode.open
        count = advance(
            episodes,
            slot,
            policy,
            first,
            times[start:stop],
            values[start:stop],
            scores[start:stop],
            bands[start:stop],
            notes[start:stop],
            changed,
            count,
            away,
            stream.accept_after,
        )
        stream.alerts += episode.open
        for position in range(before, count):
            stream.alerts += changed[position].back_at == 0
        if episode.open and episode.end >= first:
            changed[count] = episode
            count += 1
        for position in range(before, count):
            owners[position] = number
    return count


@kernel(_nrt=False)
def count_logged(
    progress: Records, slot_of: NDArray[np.int32], streams: NDArray[np.int32], indices: Ints
) -> None:
    """Rows have reached the score log. Their stream may have left memory since."""
    for row in range(len(streams)):
        if (row + 1 == len(streams) or streams[row + 1] != streams[row] or indices[row + 1] < 0) and indices[
            row
        ] >= 0:
            slot = slot_of[streams[row]]
            if slot >= 0:
                progress[slot].scored = max(progress[slot].scored, indices[row] + 1)


@kernel(_nrt=False)
def keep_newest(latest: Records, critical: Records, slots: NDArray[np.int32], episodes: Records) -> None:
    """Keep each stream's newest alert, and its newest critical one. An older one may be reported again."""
    for row in range(len(slots)):
        if episodes[row].fired >= latest[slots[row]].fired:
            latest[slots[row]] = episodes[row]
        if episodes[row].severity == CRITICAL and episodes[row].fired >= critical[slots[row]].fired:
            critical[slots[row]] = episodes[row]
