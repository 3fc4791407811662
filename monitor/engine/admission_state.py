"""Decides which samples are new. The same inputs always give the same verdicts."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from monitor.jit.arrays import Bytes, Flags, Floats, Ints, Records
from monitor.jit.compiler import kernel

SECOND = 1_000_000_000
NEVER = np.iinfo(np.int64).min
SKEW = 600 * SECOND  # how far a sender's clock may run ahead without a reason

# Flags of a run, which is one stream's rows in a batch.
TIMED = 1  # the sender gave the timestamps
COUNTER = 2  # the source declares the stream a counter
ENDED = 4  # no more is expected after these rows
GAUGE = 8  # the source declares that the stream is no counter
SUFFIX = 16  # its name suggests a counter, which its values may refute

# Verdicts on a run. All but the first leave its stream as it was.
ADMITTED, IGNORED, INVALID, AHEAD, HOLE, WIDTH, FULL = range(7)

GATE = np.dtype(
    [
        ("samples", "i8"),
        ("last_time", "i8"),  # the latest timestamp that a sender gave
        ("previous_time", "i8"),  # a counter's last reading
        ("previous", "f8"),
        ("arrived", "i8"),  # when, by the service's clock, it last heard from the stream
        ("interval", "f8"),  # the longest usual wait for that, in nanoseconds
        ("arrivals", "i8"),
        ("silent_since", "i8"),  # 0 unless a `silent` alert is open
        ("generation", "i4"),
        ("channels", "i4"),  # 0 before the first sample
        ("counter", "?"),
        ("called_counter", "?"),
        ("ended", "?"),
        ("expired", "?"),
        ("live", "?"),  # it sends the present rather than history
    ],
    align=True,
)

RECEIPT = np.dtype([("verdict", "i8"), ("accepted", "i8"), ("samples", "i8")])


@kernel(inline="always")
def _leaps(gate: Any, times: Ints, now: int) -> bool:
    """Whether a timestamp jumps into the future, where it would make the samples after it look late."""
    previous = gate.last_time
    for time in times:
        if time > now + SKEW and previous != NEVER and time - previous > max(SKEW, 10 * gate.interval):
            return True
        previous = max(previous, time)
    return False


@kernel(inline="always")
def _rate(gate: Any, value: float, time: int) -> float:
    """A counter's rise per second. A fall is a restart from zero."""
    if not np.isfinite(value) or time == gate.previous_time:
        return np.nan
    rise = value - gate.previous if value >= gate.previous else value
    known = NEVER < gate.previous_time < time  # with an offset, time may go back and start over
    seconds = (time - gate.previous_time) / SECOND
    gate.previous, gate.previous_time = value, time
    return rise / seconds if known else np.nan


@kernel(inline="always")
def _arrive(gate: Any, now: int, spacing: float) -> None:
    """Learn how long a stream usually keeps us waiting: a slowly fading maximum, so bursts do not cut it."""
    wait = max(float(now - gate.arrived) if gate.arrivals else 0.0, spacing)
    if gate.ended:
        wait = spacing
    elif gate.silent_since:  # an outage teaches no more than the wait that it took to notice
        wait = min(wait, float(gate.silent_since - gate.arrived))
    gate.interval = max(wait, gate.interval - wait / 20)
    gate.arrived = now
    gate.arrivals += 1
    gate.ended = False


@kernel(_nrt=False)
def find_unusual(gates: Records, streams: NDArray[np.int32], flags: Bytes, unusual: Flags) -> bool:
    """Mark the runs whose stream is new, has no channels yet, has ended or is newly called a counter.

    A stream that was deleted or came to be ignored after its batch was numbered is among those that ended.
    Returns whether there are any.
    """
    found = False
    for run in range(len(streams)):
        unusual[run] = streams[run] < 0
        if not unusual[run]:
            gate = gates[streams[run]]
            newly_counter = flags[run] & COUNTER != 0 and not gate.called_counter
            unusual[run] = gate.channels == 0 or gate.ended or gate.expired or newly_counter
        found |= unusual[run]
    return found


@kernel(_nrt=False)
def is_orderly(bounds: NDArray[np.int32], times: Ints, latest: int) -> bool:
    """Whether no run goes back in time, or past `latest`."""
    for run in range(len(bounds) - 1 if len(times) else 0):
        for row in range(bounds[run], bounds[run + 1]):
            if times[row] > latest or (row > bounds[run] and times[row] < times[row - 1]):
                return False
    return True


@kernel(_nrt=False)
def admit(
    gates: Records,
    streams: NDArray[np.int32],
    bounds: NDArray[np.int32],
    flags: Bytes,
    offsets: Ints,
    now: int,
    times: Ints,
    values: Floats,
    indices: Ints,
    owners: NDArray[np.int32],
    generations: NDArray[np.int32],
    receipts: Records,
) -> tuple[int, bool]:
    """Give each new row its index in its stream, and each other row -1; counters become rates in place.

    Run `k` is the rows `bounds[k]:bounds[k + 1]` of stream `streams[k]`. If it has an offset (not -1), that
    alone decides what is a repeat; otherwise the sender's timestamps do. Runs whose receipt already holds
    a verdict are passed over. `owners` and `generations` are filled for the new rows alone, without gaps.
    Returns how many those are, and whether any of the streams was silent.
    """
    accepted, silent = 0, False
    for run in range(len(streams)):
        receipt, start, stop = receipts[run], bounds[run], bounds[run + 1]
        for row in range(start, stop):
            indices[row] = -1
        if receipt.verdict != ADMITTED:
            continue
        gate = gates[streams[run]]
        before = receipt.samples = gate.samples
        offset = offsets[run] if len(offsets) else -1
        timed = flags[run] & TIMED != 0
        if stop > start and gate.channels != values.shape[1]:
            receipt.verdict = WIDTH
        elif offset > before:
            receipt.verdict = HOLE
        elif timed and offset < 0 and gate.arrivals > 1 and _leaps(gate, times[start:stop], now):
            receipt.verdict = AHEAD
        if receipt.verdict != ADMITTED:
            continue
        silent |= gate.silent_since > 0
        spacing = 0.0
        for row in range(start, stop):
            if not timed:
                times[row] = now
            time = times[row]
            if offset + row - start < before if offset >= 0 else timed and time <= gate.last_time:
                continue
            if timed and time > gate.last_time:
                spacing = 0.0 if gate.last_time == NEVER else float(time) - float(gate.last_time)
                gate.last_time = time
            if gate.counter:
                values[row, 0] = _rate(gate, values[row, 0], time)
            indices[row] = gate.samples
            owners[accepted], generations[accepted] = streams[run], gate.generation
            gate.samples += 1
            accepted += 1
        receipt.accepted, receipt.samples = gate.samples - before, gate.samples
        if receipt.accepted:
            _arrive(gate, now, spacing)
            gate.live = not timed or gate.last_time > now - SKEW - 2 * gate.interval
        if flags[run] & ENDED:
            gate.ended, gate.arrived = True, now
    return accepted, silent
