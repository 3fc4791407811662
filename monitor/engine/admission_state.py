"""Decides which samples are new, and what each stream remembers for that. It depends on nothing else."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from monitor.detectors.times import SECOND
from monitor.engine.counters import FIELDS as COUNTER_FIELDS
from monitor.engine.counters import NEVER, rate_of, weigh
from monitor.engine.ordering import BEHIND, RESUMES, advance, place
from monitor.engine.ordering import FIELDS as ORDER_FIELDS
from monitor.engine.replicas import FIELDS as REPLICA_FIELDS
from monitor.engine.replicas import follows
from monitor.jit.arrays import Bytes, Flags, Floats, Ints, Records
from monitor.jit.compiler import kernel

SKEW = 600 * SECOND  # how far behind the service's clock a sender of the present may be
ARRIVALS = 5  # before so many, a stream has no usual wait
INTERVALS = 5  # usual waits, after which it is silent,
SHORTEST = 10 * SECOND  # and never sooner, since senders batch and networks stall
LONGEST = 86_400 * SECOND  # of a wait that is remembered, beyond the usual ones

# Flags of a run, which is one stream's rows in a batch.
TIMED = 1  # the sender gave the timestamps
COUNTER = 2  # the source declares the stream a counter
ENDED = 4  # no more is expected after these rows
GAUGE = 8  # the source declares that the stream is no counter
SUFFIX = 16  # its name suggests a counter, which its values may refute
CLOCKED = 32  # the sender leaves the timestamps to the service's clock

# The status of a run. All but the first leave its stream as it was. A name that is TAKEN is another source's,
# and a replica on STANDBY is not the one that the stream follows.
ADMITTED, IGNORED, INVALID, AHEAD, HOLE, WIDTH, FULL, UNTIMED, STANDBY, TAKEN = range(10)

# In place of a row's index: it is not stored, or it is for the score log to say whether it is late.
SKIPPED, PERHAPS_LATE = -1, -2

ADMISSION = np.dtype(
    [
        ("samples", "i8"),
        ("start", "i8"),  # the first sample of the generation
        ("generation", "i4"),
        ("channels", "i4"),  # 0 before the first sample
        ("source", "i4"),  # that has the name, or 0
        ("declared", "u1"),  # COUNTER or GAUGE, or 0
        ("counter", "?"),
        ("called_counter", "?"),  # by its declaration, or else by its name and values
        ("member", "?"),  # of a machine
        ("ended", "?"),
        ("expired", "?"),
        ("live", "?"),  # it sends the present rather than history
        ("pages", "?"),  # whether its open `silent` alert is critical
        ("arrived", "i8"),  # when, by the service's clock, it last heard from the stream
        ("interval", "f8"),  # the longest usual wait for that, in nanoseconds
        ("longest", "f8"),  # the longest recent one, usual or not
        ("arrivals", "i8"),
        ("ended_at", "i8"),
        ("silent_since", "i8"),  # 0 unless a `silent` alert is open
        *ORDER_FIELDS,
        *COUNTER_FIELDS,
        *REPLICA_FIELDS,
        ("silence_after", "f8"),  # nanoseconds, or 0 to go by the usual wait
        ("sender", "i8"),  # the same for all streams of one host or job
        ("state_bytes", "i8"),  # 0 until its detector is fitted
    ],
    align=True,
)

# `accepted` counts the samples that were stored, and `late` those of them that are older than another.
RECEIPT = np.dtype([("status", "i8"), ("accepted", "i8"), ("samples", "i8"), ("late", "i8")])


@kernel(inline="always")
def _arrive(stream: Any, now: int, spacing: float) -> None:
    """Learn the usual wait: a fading maximum, so bursts do not cut it, of waits that came twice."""
    wait = max(float(now - stream.arrived) if stream.arrivals else 0.0, spacing)
    repeated = min(wait, stream.longest)
    if stream.arrivals >= ARRIVALS:  # outages teach no more than the wait that it takes to notice one
        repeated = min(repeated, max(INTERVALS * stream.interval, SHORTEST))
    stream.interval = max(repeated, stream.interval - min(wait, stream.interval) / 20)
    stream.longest = min(max(wait, stream.longest - wait / 20), LONGEST + INTERVALS * stream.interval)
    stream.arrived = now
    stream.arrivals += 1
    stream.ended = False


@kernel(_nrt=False)
def find_unusual(
    table: Records, slot_of: NDArray[np.int32], streams: NDArray[np.int32], flags: Bytes, unusual: Flags
) -> bool:
    """Mark the runs whose stream is not in memory, begins a generation, has ended or is declared anew.

    A stream that was deleted or came to be ignored after its batch was numbered is among those that ended.
    Returns whether there are any.
    """
    found = False
    for run in range(len(streams)):
        unusual[run] = not (0 <= streams[run] < len(slot_of) and slot_of[streams[run]] >= 0)
        if not unusual[run]:
            stream, declared = table[slot_of[streams[run]]], flags[run] & (COUNTER | GAUGE)
            anew = declared != 0 and declared != stream.declared
            unusual[run] = stream.samples == stream.start or stream.ended or stream.expired or anew
        found |= unusual[run]
    return found


@kernel(_nrt=False)
def find_misnamed(
    table: Records,
    slot_of: NDArray[np.int32],
    streams: NDArray[np.int32],
    bounds: NDArray[np.int32],
    flags: Bytes,
    offsets: Ints,
    times: Ints,
    values: Floats,
    receipts: Records,
    misnamed: Flags,
) -> bool:
    """Weigh the new values of runs whose name alone suggests a counter, and mark those that change sides."""
    found = False
    for run in range(len(streams)):
        misnamed[run] = False
        named, placed = flags[run] & SUFFIX != 0, len(offsets) > 0 and offsets[run] >= 0  # as backfill posts
        if not (named or placed) or receipts[run].status != ADMITTED:
            continue
        stream = table[slot_of[streams[run]]]
        if stream.declared or not (named or stream.called_counter):
            continue
        previous = np.nan if stream.previous_time == NEVER else stream.previous
        for row in range(bounds[run], bounds[run + 1]):
            if placed or flags[run] & TIMED == 0 or times[row] > stream.last_time:
                stream.gauge_evidence = weigh(stream.gauge_evidence, previous, values[row, 0])
                previous = values[row, 0]
        misnamed[run] = stream.called_counter == (stream.gauge_evidence < 0)
        found |= misnamed[run]
    return found


@kernel(_nrt=False)
def is_orderly(bounds: NDArray[np.int32], times: Ints, latest: int) -> bool:
    """Whether no run goes back in time, or past `latest`."""
    for run in range(len(bounds) - 1 if len(times) else 0):
        for row in range(bounds[run], bounds[run + 1]):
            if times[row] > latest or (row > bounds[run] and times[row] < times[row - 1]):
                return False
    return True


@kernel(inline="always")
def _status(stream: Any, rows: int, channels: int, flags: int, offset: int, source: int) -> int:
    if source > 0 and stream.source and source != stream.source:
        return TAKEN
    if rows and stream.channels != channels:
        return WIDTH
    if offset > stream.samples:
        return HOLE
    return UNTIMED if stream.counter and rows > 1 and flags & (TIMED | CLOCKED) == 0 else ADMITTED


@kernel(_nrt=False)
def admit(
    table: Records,
    slot_of: NDArray[np.int32],
    streams: NDArray[np.int32],
    bounds: NDArray[np.int32],
    flags: Bytes,
    offsets: Ints,
    sources: NDArray[np.int32],
    now: int,
    times: Ints,
    values: Floats,
    readings: Floats,
    indices: Ints,
    owners: NDArray[np.int32],
    generations: NDArray[np.int32],
    receipts: Records,
) -> tuple[int, int, bool, bool]:
    """Give each new row its index in its stream; counters' values go to `readings`, and become rates.

    Run `k` is the rows `bounds[k]:bounds[k + 1]` of stream `streams[k]`. If it has an offset (not -1), that
    alone decides what is a repeat; otherwise the sender's timestamps do. Runs whose receipt already holds
    a status are passed over. `owners` and `generations` are filled for the new rows alone, without gaps.
    Returns how many those are, how many are PERHAPS_LATE, whether any stream is a counter, and whether any
    was silent or ends.
    """
    accepted, behind, counted, eventful = 0, 0, False, False
    for run in range(len(streams)):
        receipt, start, stop = receipts[run], bounds[run], bounds[run + 1]
        for row in range(start, stop):
            indices[row] = SKIPPED
        if receipt.status != ADMITTED:
            continue
        stream = table[slot_of[streams[run]]]
        before = receipt.samples = stream.samples
        offset, source = offsets[run] if len(offsets) else -1, sources[run] if len(sources) else 0
        receipt.status = _status(stream, stop - start, values.shape[1], flags[run], offset, source)
        if receipt.status != ADMITTED:
            continue
        if source < 0 and not follows(stream, source, times[stop - 1] if stop > start else NEVER):
            receipt.status = STANDBY
            continue
        if source > 0:
            stream.source = source
        timed, resumed = flags[run] & TIMED != 0, False
        eventful |= stream.silent_since > 0 or flags[run] & ENDED != 0
        counted |= stream.counter
        for row in range(start, stop):
            if not timed:
                times[row] = now
            time, value, doubtful = times[row], values[row, 0], False
            if offset >= 0 and offset + row - start < before:
                continue
            if timed and offset < 0:
                order = place(stream, time, value, now)
                if order == BEHIND:
                    if not (
                        time == stream.previous_time and value == stream.previous and stream.channels == 1
                    ):
                        indices[row] = PERHAPS_LATE
                        behind += 1
                    continue
                resumed |= order == RESUMES
                receipt.late += resumed and time < stream.stray_to
            if timed and time > stream.last_time:
                doubtful = advance(stream, time, now)
            readings[row] = value if stream.counter else np.nan
            if stream.counter:
                rate = rate_of(stream, value, time)
                values[row, 0] = np.nan if doubtful else rate
            else:
                stream.previous, stream.previous_time = value, time
            indices[row] = stream.samples
            owners[accepted], generations[accepted] = streams[run], stream.generation
            stream.samples += 1
            accepted += 1
        receipt.accepted, receipt.samples = stream.samples - before, stream.samples
        if receipt.accepted:
            _arrive(stream, now, stream.step if timed else 0.0)
            stream.live = not timed or stream.last_time > now - SKEW - 2 * stream.interval
    return accepted, behind, counted, eventful
