"""The two-phase adversarial training of USAD (Audibert et al., KDD 2020), in NumPy.

AE1 is the encoder with the first decoder, AE2 the encoder with the second. In epoch `n`, with `E` the mean
squared error against the window `W`:

    loss1 = E(AE1(W)) / n + (1 - 1 / n) * E(AE2(AE1(W)))
    loss2 = E(AE2(W)) / n - (1 - 1 / n) * E(AE2(AE1(W)))
"""

import itertools
import math
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.floating]

BATCH = 64
STEPS = 200  # batches in an epoch, whatever the warm-up's length: the losses change by the epoch
RATE, DECAY, SQUARE_DECAY, EPSILON = 1e-3, 0.9, 0.999, 1e-8  # Adam's usual (Kingma & Ba, 2015)
# Once AE1 rebuilds well, loss2 rewards AE2 for rebuilding badly. At the full rate its sigmoids stick at 0 or
# 1 within an epoch, and its error, now large on normal data too, drowns the score.
LATER_RATE = RATE / 100


class Network:
    """Dense layers with ReLU; a decoder ends in a sigmoid. All parameters lie in one flat array."""

    def __init__(self, widths: Sequence[int], sigmoid: bool, rng: np.random.Generator, dtype: type) -> None:
        self.shapes = list(itertools.pairwise(widths))
        self.sigmoid = sigmoid
        self.parameters: Array = np.zeros(sum((rows + 1) * columns for rows, columns in self.shapes), dtype)
        self.gradient = np.zeros_like(self.parameters)
        self.layers, self._slopes = self._split(self.parameters), self._split(self.gradient)
        # Every layer's inputs lie around 0.5 and so do its sums, or narrow layers start with dead units.
        for weights, biases in self.layers:
            weights[:] = rng.normal(0, math.sqrt(1 / len(weights)), weights.shape)
            biases[:] = 0.5 - 0.5 * weights.sum(axis=0)

    def _split(self, flat: Array) -> list[tuple[Array, Array]]:
        """Views of each layer's weights and biases."""
        ends = np.cumsum([(rows + 1) * columns for rows, columns in self.shapes])
        blocks = (
            block.reshape(-1, columns)
            for block, (_, columns) in zip(np.split(flat, ends[:-1]), self.shapes, strict=True)
        )
        return [(block[:-1], block[-1]) for block in blocks]

    def forward(self, inputs: Array) -> list[Array]:
        """The inputs, then the outputs of each layer."""
        outputs = [inputs]
        for depth, (weights, biases) in enumerate(self.layers, 1):
            sums = outputs[-1] @ weights + biases
            squash = self.sigmoid and depth == len(self.layers)
            outputs.append(0.5 + 0.5 * np.tanh(0.5 * sums) if squash else np.maximum(sums, 0))
        return outputs

    def backward(self, outputs: list[Array], slope: Array) -> Array:
        """Add to `gradient`, given the loss's slope at the last output; return its slope at the inputs."""
        for depth in range(len(self.layers), 0, -1):
            output = outputs[depth]
            squash = self.sigmoid and depth == len(self.layers)
            slope = slope * (output * (1 - output) if squash else output > 0)
            weights, biases = self._slopes[depth - 1]
            weights += outputs[depth - 1].T @ slope
            biases += slope.sum(axis=0)
            slope = slope @ self.layers[depth - 1][0].T
        return slope


class Adam:
    """Moves one network's parameters against their gradient."""

    def __init__(self, network: Network) -> None:
        self.network = network
        self.mean, self.square = np.zeros_like(network.parameters), np.zeros_like(network.parameters)
        self.steps = 0

    def step(self, rate: float) -> None:
        gradient = self.network.gradient
        self.steps += 1
        # The tiny terms keep a dead unit's averages from sinking into slow subnormal numbers.
        self.mean += (1 - DECAY) * (gradient - self.mean) + 1e-25
        self.square += (1 - SQUARE_DECAY) * (gradient * gradient - self.square) + 1e-25
        rate *= math.sqrt(1 - SQUARE_DECAY**self.steps) / (1 - DECAY**self.steps)
        self.network.parameters -= rate * self.mean / (np.sqrt(self.square) + EPSILON)


class Autoencoders:
    """One encoder and two decoders, of mirrored `widths` from the window's down to the latent space's."""

    def __init__(self, widths: Sequence[int], rng: np.random.Generator, dtype: type = np.float32) -> None:
        self.encoder = Network(widths, False, rng, dtype)
        self.first = Network(widths[::-1], True, rng, dtype)
        self.second = Network(widths[::-1], True, rng, dtype)

    def differentiate(self, windows: Array, epoch: int, decoder: Network) -> None:
        """Set the gradients to those of `loss1` or `loss2`, whichever belongs to `decoder`."""
        for network in (self.encoder, self.first, self.second):
            network.gradient[:] = 0
        own = 2 / windows.size / epoch
        adversarial = 2 / windows.size * (1 - 1 / epoch) * (1 if decoder is self.first else -1)
        encoded = self.encoder.forward(windows)
        decoded = decoder.forward(encoded[-1])
        slope = decoder.backward(decoded, own * (decoded[-1] - windows))
        if adversarial:
            once = decoded if decoder is self.first else self.first.forward(encoded[-1])
            again = self.encoder.forward(once[-1])
            twice = self.second.forward(again[-1])
            inner = self.second.backward(twice, adversarial * (twice[-1] - windows))
            slope += self.first.backward(once, self.encoder.backward(again, inner))
        self.encoder.backward(encoded, slope)

    def train(self, draw: Callable[[int], Array], epochs: int) -> None:
        """Train on batches of `draw(size)`. Each autoencoder has its own optimiser."""
        players = [(decoder, Adam(self.encoder), Adam(decoder)) for decoder in (self.first, self.second)]
        for epoch, _ in itertools.product(range(1, epochs + 1), range(STEPS)):
            windows = draw(BATCH)
            for decoder, *optimisers in players:
                self.differentiate(windows, epoch, decoder)
                for optimiser in optimisers:
                    optimiser.step(RATE if epoch == 1 else LATER_RATE)
