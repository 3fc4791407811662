"""Dense layers in single precision, `TILE` outputs at a time."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from monitor.jit.arrays import Floats, Singles
from monitor.jit.compiler import kernel
from monitor.jit.memory import view
from monitor.jit.plain import twin
from monitor.jit.simd import TILE, load, multiply_add, relu, store


def padded(outputs: int) -> int:
    """So many outputs, rounded up to whole tiles."""
    return -(-outputs // TILE) * TILE


def pack(weights: NDArray[np.floating], biases: NDArray[np.floating]) -> Singles:
    """A layer as tiles. A tile is `TILE` biases, then as many weights for each input in turn."""
    layer = np.pad(np.vstack([biases, weights]), [(0, 0), (0, padded(len(biases)) - len(biases))])
    return layer.reshape(len(layer), -1, TILE).swapaxes(0, 1).astype(np.float32).ravel()


@kernel(inline="always")
def singles(state: Floats, start: int) -> Singles:
    """The single-precision numbers that are stored from `state[start]` on."""
    return view(state, start, np.float32, 2 * (len(state) - start))


def _plain_tile(weights: Singles, start: int, inputs: Singles, first: int, count: int) -> list[Singles]:
    layer = weights[start:][: TILE * (count + 1)].reshape(-1, TILE)
    windows = (inputs[first + later :][:count] for later in range(4))
    return [layer[0] + window @ layer[1:] for window in windows if len(window) == count]


@twin(_plain_tile)
@kernel(inline="always")
def tile(weights: Singles, start: int, inputs: Singles, first: int, count: int) -> Any:
    """The outputs of the tile at `weights[start]` for `count` inputs from `inputs[first]` on, and for the
    three windows after that. They share each load of weights; the compiler drops those that are left unused.
    """
    one = two = three = four = load(weights, start)
    for position in range(count):
        vector = load(weights, start + TILE * (position + 1))
        # Unsigned, or each index is checked for being negative.
        one = multiply_add(vector, inputs[np.uint64(first + position)], one)
        two = multiply_add(vector, inputs[np.uint64(first + position + 1)], two)
        three = multiply_add(vector, inputs[np.uint64(first + position + 2)], three)
        four = multiply_add(vector, inputs[np.uint64(first + position + 3)], four)
    return one, two, three, four


@kernel
def dense(weights: Singles, start: int, inputs: Singles, outputs: Singles) -> int:
    """Apply the layer at `weights[start]` and return where the next begins. Writes whole tiles."""
    for first in range(0, len(outputs), TILE):
        store(outputs, first, tile(weights, start, inputs, 0, len(inputs))[0])
        start += TILE * (len(inputs) + 1)
    return start


@kernel
def rectified(weights: Singles, start: int, inputs: Singles, outputs: Singles) -> int:
    """`dense`, then ReLU."""
    start = dense(weights, start, inputs, outputs)
    for first in range(0, len(outputs), TILE):
        store(outputs, first, relu(load(outputs, first)))
    return start
