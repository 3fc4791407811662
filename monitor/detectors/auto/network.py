"""The trained networks, each of two hidden layers, that turn a sample's features into its score.

One has learned from labelled data what people call an anomaly. The other has learned from simulations which
departures hold. The higher output counts.
"""

import math

import numpy as np

from monitor.jit.arrays import Singles
from monitor.jit.compiler import kernel
from monitor.jit.dense import rectified
from monitor.jit.memory import scratch
from monitor.jit.simd import TILE, dot, load

HIDDEN = TILE  # units in each layer
HUGE = 32.0  # usual residuals; the score of a larger one grows with its logarithm


@kernel(_nrt=False)
def _output(weights: Singles, start: int, inputs: Singles) -> tuple[float, int]:
    """That of the network at `weights[start]`, and where the next begins.

    A network is two layers as `dense.pack` lays them out, then the output's weights and its bias.
    """
    first, second = scratch(HIDDEN, np.float32, HIDDEN), scratch(HIDDEN, np.float32, HIDDEN)
    start = rectified(weights, rectified(weights, start, inputs, first), first, second)
    return float(dot(load(weights, start), load(second, 0)) + weights[start + HIDDEN]), start + HIDDEN + 1


@kernel(_nrt=False)
def judge(weights: Singles, inputs: Singles, size: float) -> float:
    """The score of a sample whose residual has this `size`: `2 ** y` for a negative output, else `1 + y`."""
    anomaly, start = _output(weights, np.int64(0), inputs)
    departure = _output(weights, start, inputs)[0]
    if departure > 1:  # once it pages, leave it to the other to say which event is the strangest
        departure = 1 + math.log(departure) / 4
    output = max(anomaly, departure)
    if output <= 0:
        return math.exp(output * math.log(2))
    return 1 + output * (1 + math.log(max(size / HUGE, 1.0)))
