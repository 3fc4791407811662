"""Simulated metrics and machines, healthy and faulty, each with a check of its right outcome.

They share no code with the simulations that train the default detector.
"""

import zlib

import numpy as np

from benchmarks.scenarios.clock import MINUTE, STEPS, Clock
from benchmarks.scenarios.machines import MACHINES
from benchmarks.scenarios.outcomes import Scenario
from benchmarks.scenarios.rows import ROWS

__all__ = ["MACHINES", "ROWS", "Scenario", "scenario"]

DAYS = 29  # four weeks, and a day in which a fault at their very end can play out


def scenario(row: str, case: str, variant: int) -> Scenario:
    """The same for the same arguments. A metric's variants take the steps in turn."""
    seed = zlib.crc32(f"{row}/{case}".encode())
    rng = np.random.default_rng([seed, variant])
    if row in MACHINES:
        return MACHINES[row][case](rng, Clock.draw(rng, MINUTE, 12 * 7))
    return ROWS[row][case](rng, Clock.draw(rng, STEPS[(seed + variant) % len(STEPS)], DAYS))
