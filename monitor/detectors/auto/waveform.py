"""The network's further inputs on a waveform, from the members' surprises."""

import math
from typing import Any

import numpy as np

from monitor.detectors.auto.features import LARGEST, compress
from monitor.detectors.auto.inlining import inlined
from monitor.jit.arrays import Floats, Singles

MEMBERS = 30
SUMMARIES = 12
WAVEFORM_FEATURES = 3 * MEMBERS + SUMMARIES
LINGER = 0.97  # of a surprise, each sample: members notice one event at different times
WINDOWS = (64.0, 512.0, 4096.0)  # of the averages that keep a long event in view
DELAY = 256  # samples after which a surprise counts towards the records
FADING = 0.999  # of a record, in that time

SURPRISES = np.dtype(
    [
        ("lingering", "f4", (MEMBERS,)),
        ("novel", "f4", (MEMBERS,)),  # the same for the part beyond the record
        # These three have one more place, for the root mean square.
        ("highest", "f4", (MEMBERS + 1,)),  # in this delay,
        ("pending", "f4", (MEMBERS + 1,)),  # in the last one,
        ("records", "f4", (MEMBERS + 1,)),  # and before
        ("averages", "f4", (len(WINDOWS),)),
        ("samples", "i8"),
        ("period", "f8"),
    ],
    align=True,
)


@inlined
def _keep_records(state: Any) -> None:
    state.samples += 1
    if state.samples % DELAY == 0:
        for index in range(MEMBERS + 1):
            record = FADING * state.records[index] + 1e-9
            state.records[index] = max(record, min(state.pending[index], record + 0.5))
            state.pending[index], state.highest[index] = state.highest[index], 0


@inlined
def summarise(state: Any, surprises: Floats, row: int, inputs: Singles) -> None:
    """Write the WAVEFORM_FEATURES of a sample, from `surprises[member, row]`."""
    known, now, lately, novel = 0, 0.0, 0.0, 0.0
    for member in range(MEMBERS):
        surprise = surprises[member, row]
        known += not math.isnan(surprise)
        surprise = surprise if surprise > 0 else 0.0
        state.highest[member] = max(state.highest[member], surprise)
        state.lingering[member] = max(surprise, LINGER * state.lingering[member], 1e-9)
        state.novel[member] = max(surprise - state.records[member], LINGER * state.novel[member], 1e-9)
        inputs[member] = 4 * surprise
        inputs[MEMBERS + member] = 4 * state.lingering[member]
        inputs[2 * MEMBERS + member] = 8 * state.novel[member]
        now += surprise**2
        lately += state.lingering[member] ** 2
        novel += state.novel[member] ** 2
    size, summaries = math.sqrt(lately / MEMBERS), inputs[3 * MEMBERS :]
    state.highest[MEMBERS] = max(state.highest[MEMBERS], size)
    record = state.records[MEMBERS]
    summaries[0], summaries[1], summaries[2] = now, lately, 4 * novel
    summaries[3], summaries[4], summaries[5] = (
        (2 * size / (record + 0.1)) ** 2,
        16 * max(size - record, 0),
        8 * record,
    )
    for index in range(len(WINDOWS)):
        state.averages[index] += (min(now, MEMBERS) + 1e-9 - state.averages[index]) / WINDOWS[index]
        summaries[6 + index] = 4 * state.averages[index]
    summaries[9], summaries[10], summaries[11] = (
        MEMBERS - known,
        min(state.samples, 2**15) / 1024,
        state.period / 32,
    )
    compress(inputs)
    for index in range(len(inputs)):
        inputs[index] = min(inputs[index], np.float32(LARGEST))
    _keep_records(state)
