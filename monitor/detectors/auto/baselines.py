"""What `auto` takes for normal after its warm-up: each member's yardstick, and the precedents."""

from typing import NamedTuple

import numpy as np

from monitor.detectors.auto import kernel as auto
from monitor.detectors.auto.members import CONTEXT, RHYTHM
from monitor.detectors.auto.precedents import PRECEDENTS
from monitor.detectors.auto.surprise import BLOCKS, LONGEST_BLOCK, judge
from monitor.detectors.auto.verdict import LINGER, ORDINARY, VOTERS
from monitor.jit.arrays import Floats, Ints, Records, Singles

STIFF = 0.1  # the `give` of a yardstick that must not get used to a fault
DISTINCT = 0.15  # a new precedent lies this share of its size from the others


class Tuning(NamedTuple):
    """The choices that `benchmarks.selection` cross-validates."""

    precedents: bool = True
    # Of the voters' yardsticks. With a `give` below 1, a lone event in the warm-up does not blunt them.
    give: float = 0.4
    youth: float = 0.1
    caution: float = 1.5


def calibrate(state: Floats, readings: Floats, tuning: Tuning) -> None:
    """Learn from the members' `readings[member, sample]` in the warm-up."""
    header, members, yardsticks = auto.parts(state)
    window, is_rhythm = members["window"], members["measure"] >= RHYTHM
    context = is_rhythm * members["stride"] * CONTEXT
    filling = window + 8 + context * 5 // 4
    yardsticks["window"], yardsticks["skip"], yardsticks["give"] = window, filling, 1.0
    yardsticks["give"][:VOTERS] = tuning.give
    yardsticks["block"] = np.clip(np.maximum(readings.shape[1], 2 * window) // BLOCKS, 1, LONGEST_BLOCK)
    yardsticks["youth"][:VOTERS], yardsticks["caution"] = tuning.youth, tuning.caution
    for yardstick, own in zip(yardsticks, readings, strict=True):
        judge(yardstick, own.copy())
    yardsticks["needed"] = np.maximum(2 * window, 32) + context
    yardsticks["give"] = np.where((np.arange(len(members)) < VOTERS) | is_rhythm, 1.0, STIFF)

    if tuning.precedents:
        header["verdict"]["precedents"] = _loudest(_patterns(members, yardsticks, readings, filling))


def _patterns(members: Records, yardsticks: Records, readings: Floats, filling: Ints) -> Singles:
    """The verdict's pattern at each sample, had the yardsticks been known all along."""
    patterns = np.zeros((VOTERS, readings.shape[1]), np.float32)
    fading = np.arange(readings.shape[1]) * np.log(LINGER)
    for voter in np.flatnonzero((yardsticks["learned"] >= yardsticks["needed"])[:VOTERS]).tolist():
        surprises = (readings[voter] - yardsticks["usual"][voter]) / yardsticks["spread"][voter]
        surprises[: filling[voter]] = 0
        votes = np.log(np.fmax(surprises * np.sqrt(members["weight"][voter]), 1e-9))
        patterns[voter] = np.exp(np.maximum.accumulate(votes - fading) + fading)
    return patterns


def _loudest(patterns: Singles) -> Singles:
    """The loudest patterns that are distinct from one another. Spare columns are 0."""
    precedents = np.zeros((VOTERS, PRECEDENTS), np.float32)
    squares = np.square(patterns).sum(axis=0)
    left = np.flatnonzero(squares > ORDINARY**2)
    patterns, squares = patterns.T[left], squares[left]
    for precedent in precedents.T:
        if not len(patterns):
            break
        precedent[:] = patterns[squares.argmax()]
        distinct = np.square(patterns - precedent).sum(axis=1) > DISTINCT**2 * squares
        patterns, squares = patterns[distinct], squares[distinct]
    return precedents
