"""Lets `mlp`, which learns only once, live with a lasting step: it takes an offset from the values."""

from monitor.alerts.policy import HOLD, RELEASE
from monitor.detectors.welford import PATIENCE
from monitor.jit.arrays import Floats
from monitor.jit.compiler import kernel

# Of the warm-up, in the network's units: MEAN, DEVIATION, LOWEST and HIGHEST. LENGTH and AVERAGE are those of
# the stretch in alert so far, and QUIET counts down to its end. BACK counts values in a row at the old level.
# MOVED is 1 from a new offset until the alert closes.
MEAN, DEVIATION, LOWEST, HIGHEST, OFFSET, LENGTH, AVERAGE, QUIET, BACK, MOVED, SIZE = range(11)

RETURN = 10  # samples at the warm-up's level after which that is the usual one again


@kernel(inline="always")
def stirred(step: Floats, score: float) -> bool:
    """Whether `follow` has anything to do."""
    return score >= RELEASE or step[QUIET] > 0


@kernel
def follow(step: Floats, value: float, score: float) -> bool:
    """Learn from a value, before its offset, and from its score. Says whether the offset has changed."""
    step[QUIET] = HOLD if score >= RELEASE else step[QUIET] - 1
    if step[QUIET] == 0:
        step[LENGTH] = step[AVERAGE] = step[BACK] = step[MOVED] = 0
        return False
    step[LENGTH] += 1
    step[AVERAGE] += (value - step[AVERAGE]) / step[LENGTH]
    low, high, offset = step[LOWEST], step[HIGHEST], step[OFFSET]
    step[BACK] = step[BACK] + 1 if low <= value <= high and not low <= value - offset <= high else 0
    if step[BACK] == RETURN:
        step[OFFSET] = step[MOVED] = 0
    elif step[LENGTH] < PATIENCE:
        return False
    elif abs(step[AVERAGE] - offset - step[MEAN]) > step[DEVIATION]:
        step[OFFSET], step[MOVED] = step[AVERAGE] - step[MEAN], 1
    step[LENGTH] = step[AVERAGE] = 0
    return step[OFFSET] != offset
