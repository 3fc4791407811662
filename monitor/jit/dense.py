"""Dense layers in single precision, `LANES` outputs at a time."""

from typing import Any

import numpy as np
from numba import carray
from numpy.typing import NDArray

from monitor.jit.arrays import Floats, Singles
from monitor.jit.compiler import kernel
from monitor.jit.pointers import pointer
from monitor.jit.simd import LANES, load, multiply_add, relu, store


def padded(outputs: int) -> int:
    """So many outputs, rounded up to whole tiles."""
    return -(-outputs // LANES) * LANES


def pack(weights: NDArray[np.floating], biases: NDArray[np.floating]) -> Singles:
    """A layer as tiles. A tile is `LANES` biases, then as many weights for each input in turn."""
    layer = np.pad(np.vstack([biases, weights]), [(0, 0), (0, padded(len(biases)) - len(biases))])
    return layer.reshape(len(layer), -1, LANES).swapaxes(0, 1).astype(np.float32).ravel()


@kernel(inline="always")
def singles(state: Floats, start: int) -> Singles:
    """The single-precision numbers that are stored from `state[start]` on."""
    return carray(pointer(state.ctypes.data + 8 * start, np.float32), 2 * (len(state) - start))


@kernel(inline="always")
def tile(weights: Singles, start: int, inputs: Singles, first: int, count: int) -> Any:
    """The outputs of the tile at `weights[start]` for `count` inputs from `inputs[first]` on, and for the
    three windows after that. They share each load of weights; the compiler drops those that are left unused.
    """
    one = two = three = four = load(weights, start)
    for position in range(count):
        lanes = load(weights, start + LANES * (position + 1))
        # Unsigned, or each index is checked for being negative.
        one = multiply_add(lanes, inputs[np.uint64(first + position)], one)
        two = multiply_add(lanes, inputs[np.uint64(first + position + 1)], two)
        three = multiply_add(lanes, inputs[np.uint64(first + position + 2)], three)
        four = multiply_add(lanes, inputs[np.uint64(first + position + 3)], four)
    return one, two, three, four


@kernel
def dense(weights: Singles, start: int, inputs: Singles, outputs: Singles) -> int:
    """Apply the layer at `weights[start]` and return where the next begins. Writes whole tiles."""
    for first in range(0, len(outputs), LANES):
        store(outputs, first, tile(weights, start, inputs, 0, len(inputs))[0])
        start += LANES * (len(inputs) + 1)
    return start


@kernel
def rectified(weights: Singles, start: int, inputs: Singles, outputs: Singles) -> int:
    """`dense`, then ReLU."""
    start = dense(weights, start, inputs, outputs)
    for first in range(0, len(outputs), LANES):
        store(outputs, first, relu(load(outputs, first)))
    return start
