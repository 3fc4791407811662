"""The fourth stage of `auto`: the members' surprises become one score."""

import math
from typing import Any

import numpy as np

from monitor.detectors.auto.bar import BAR, height
from monitor.detectors.auto.precedents import PRECEDENTS, nearest
from monitor.detectors.auto.signals import LEVEL
from monitor.jit.arrays import Floats, Records
from monitor.jit.compiler import kernel

VOTERS = 28  # the first members, whose weights add up to 1
SOLOISTS = 6  # the others, which alert alone, each with a bar of its own
MEMBERS = VOTERS + SOLOISTS
LOWEST_BAR = 0.54  # for the root mean square of the voters' surprises
LINGER = 0.97  # of a surprise, each sample: members notice one event at different times
ORDINARY = 0.25  # the root mean square of surprises that needs no precedent
LIKENESS = 0.65  # of a pattern's size: a precedent further away than this accounts for none of it
SHORT = 16  # samples; members with windows up to this speak of the present
LOUD = 2.0  # what those score by themselves when an event strikes
ECHO = 32  # samples of calm among them, after which the others only echo it, until the next one strikes

VERDICT = np.dtype(
    [
        ("bar", BAR),
        ("own_bars", BAR, (SOLOISTS,)),
        ("struck", "i8"),  # whether the short members have been loud in this event
        ("calm", "i8"),  # samples since they last stirred
        ("pattern", "f4", (VOTERS,)),  # the lingering surprises, each times the root of its weight
        ("precedents", "f4", (VOTERS, PRECEDENTS)),
    ],
    align=True,
)


@kernel(inline="always")
def _novelty(verdict: Any, size: float) -> float:
    """The share of the pattern's size that no precedent accounts for."""
    if size <= ORDINARY:
        return 1.0
    distance = nearest(verdict.precedents, verdict.pattern) / size
    return (ORDINARY + (size - ORDINARY) * min(1.0, distance / LIKENESS)) / size


@kernel(inline="always")
def _without_echo(verdict: Any, score: float, present: float) -> float:
    """An event stays in long windows well after it is over. Its score then goes below what holds an alert."""
    verdict.struck = present > LOUD or (verdict.struck and score > 0.4)
    echoes = verdict.struck and verdict.calm > ECHO and present <= LOUD
    verdict.calm = verdict.calm + 1 if echoes or present < 0.6 else 0
    return min(score, 0.6 * score / (score + 0.2)) if echoes else score


@kernel
def weigh(
    verdict: Any, members: Records, values: Floats, surprises: Floats, novelty: Floats, scores: Floats
) -> None:
    """Score the values from `surprises[member, row]`, and write their `novelty`."""
    pattern = verdict.pattern
    for row in range(len(scores)):
        if not math.isfinite(values[row]):
            scores[row] = novelty[row] = np.nan
            continue
        squares = weights = short_squares = short_weights = alone = lasting = 0.0
        for index in range(VOTERS):
            member, surprise = members[index], surprises[index, row]
            known = 0.0 if math.isnan(surprise) else member.weight
            vote = surprise * math.sqrt(member.weight) if surprise > 0 else 0.0
            pattern[index] = max(vote, LINGER * pattern[index] if pattern[index] > 1e-4 else 0.0)
            squares += pattern[index] ** 2
            weights += known
            if member.window <= SHORT:
                short_squares += vote**2
                short_weights += known
        for index in range(SOLOISTS):
            member, surprise = members[VOTERS + index], surprises[VOTERS + index, row]
            own = surprise * member.weight if surprise > 0 else 0.0
            own /= height(verdict.own_bars[index], own)
            alone = max(alone, own)
            lasting = own if member.signal == LEVEL else lasting
        novelty[row] = _novelty(verdict, math.sqrt(squares))
        # While few members have learned enough to speak, those few do not decide for all.
        joint = math.sqrt(squares / max(weights, 1 / 3)) * novelty[row] / LOWEST_BAR
        bar = height(verdict.bar, joint)
        present = short_squares / max(short_weights, 1 / VOTERS) / (LOWEST_BAR * bar) ** 2
        # A level that is still away is no echo, even when the short members have got used to it.
        scores[row] = max(_without_echo(verdict, max(joint / bar, alone) ** 2, present), lasting**2)
