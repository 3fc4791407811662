"""Simulated metrics with timestamps, healthy and faulty, each with a check of its right outcome.

They share no code with the simulations that train the default detector.
"""

import zlib

import numpy as np

from benchmarks.scenarios.clock import STEPS, Clock
from benchmarks.scenarios.outcomes import Scenario
from benchmarks.scenarios.rows import ROWS

__all__ = ["ROWS", "Scenario", "scenario"]

DAYS = 29  # four weeks, and a day in which a fault at their very end can play out


def scenario(row: str, case: str, variant: int) -> Scenario:
    """The same for the same arguments. Successive variants take the steps in turn."""
    seed = zlib.crc32(f"{row}/{case}".encode())
    rng = np.random.default_rng([seed, variant])
    return ROWS[row][case](rng, Clock.draw(rng, STEPS[(seed + variant) % len(STEPS)], DAYS))
