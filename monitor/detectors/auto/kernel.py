"""The `auto` detector on one channel: signals, members, surprises, a verdict, and an explanation.

The state is a header, a table of members, one of their yardsticks, and the members' float32 memory. Samples
go through in blocks, one member at a time, so that a member's memory stays in the cache.
"""

import numpy as np
from numba import carray

from monitor.detectors.auto.explain import EVENT, explain
from monitor.detectors.auto.members import MEMBER, measure
from monitor.detectors.auto.outliers import OUTLIERS, rank_outliers
from monitor.detectors.auto.signals import SIGNALS, SOURCE, derive
from monitor.detectors.auto.surprise import YARDSTICK, judge
from monitor.detectors.auto.verdict import MEMBERS, VERDICT, weigh
from monitor.jit.arrays import Floats, Ints, Notes, Records
from monitor.jit.compiler import kernel
from monitor.jit.pointers import pointer, stack

BLOCK = 128
_SIGNALS, _SURPRISES = SIGNALS * BLOCK, MEMBERS * BLOCK

HEADER = np.dtype(
    [("sign", "f8"), ("source", SOURCE), ("event", EVENT), ("verdict", VERDICT), ("outliers", OUTLIERS)]
)
# Where the parts of a state begin
_MEMBERS = HEADER.itemsize // 8
_YARDSTICKS = _MEMBERS + MEMBERS * MEMBER.itemsize // 8
TABLES = _YARDSTICKS + MEMBERS * YARDSTICK.itemsize // 8

# Rows of the evidence: each member's readings, its surprises, their novelty, and how far a sample lies out.
SURPRISES = MEMBERS
NOVELTY, OUTLYING, EVIDENCE = range(2 * MEMBERS, 2 * MEMBERS + 3)


def parts(state: Floats) -> tuple[Records, Records, Records]:
    """Views of the header, the members and their yardsticks."""
    return (
        state[:_MEMBERS].view(HEADER),
        state[_MEMBERS:_YARDSTICKS].view(MEMBER),
        state[_YARDSTICKS:TABLES].view(YARDSTICK),
    )


@kernel
def _note(evidence: Floats, line: int, first: int, block: Floats) -> None:
    for row in range(len(block) if line < len(evidence) else 0):
        evidence[line, first + row] = block[row]


@kernel
def trace(state: Floats, values: Floats, scores: Floats, notes: Notes, evidence: Floats) -> None:
    """Score the values, and fill as many rows as `evidence` has."""
    address = state.ctypes.data
    header = carray(pointer(address, HEADER), 1)[0]
    members = carray(pointer(address + 8 * _MEMBERS, MEMBER), MEMBERS)
    yardsticks = carray(pointer(address + 8 * _YARDSTICKS, YARDSTICK), MEMBERS)
    memory = carray(pointer(address + 8 * TABLES, np.float32), 2 * (len(state) - TABLES))
    signals = carray(stack(_SIGNALS, np.float64), (SIGNALS, BLOCK))
    surprises = carray(stack(_SURPRISES, np.float64), (MEMBERS, BLOCK))
    for first in range(0, len(values), BLOCK):
        stop = min(first + BLOCK, len(values))
        block, shares = scores[first:stop], carray(stack(BLOCK, np.float64), stop - first)
        derive(header.source, values[first:stop], signals)
        for index in range(MEMBERS):
            member, readings = members[index], surprises[index, : stop - first]
            measure(member, memory[member.start : member.stop], signals[member.signal], readings)
            _note(evidence, index, first, readings)
            judge(yardsticks[index], readings)
            _note(evidence, SURPRISES + index, first, readings)
        weigh(header.verdict, members, values[first:stop], surprises, shares, block)
        _note(evidence, np.int64(NOVELTY), first, shares)
        explain(header.event, members, yardsticks, signals, surprises, header.sign, block, notes[first:stop])
        rank_outliers(header.outliers, signals, surprises, header.sign, shares, block)
        _note(evidence, np.int64(OUTLYING), first, shares)


@kernel
def update(state: Floats, values: Floats, _times: Ints, scores: Floats, _bands: Floats, notes: Notes) -> None:
    """Score one channel's values."""
    trace(state, values, scores, notes, carray(pointer(state.ctypes.data, np.float64), (0, 0)))
