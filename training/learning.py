"""Fits a network to bags of samples, with Adam (Kingma & Ba 2015)."""

from itertools import pairwise

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.special import expit

from monitor.detectors.auto.network import HIDDEN
from monitor.jit.arrays import Floats, Ints, Singles
from monitor.jit.dense import pack
from training.examples import PAGE, QUIET, Examples
from training.recording import GRAIN

MARGIN = 2.0  # the log-odds by which a page must be surer than an alert
ROUNDS, BATCH = 5, 512
MIDDLE = 1.5  # of the inputs; centred ones are learned faster
RATE, DECAY, JITTER = 3e-3, 0.05, 0.1

Layers = list[Singles]  # weights and biases in turn


def initial(inputs: int, rng: Generator) -> Layers:
    """Random layers, one unit narrower than the kernel's: `packed` uses that one."""
    layers = []
    for before, after in pairwise((inputs, HIDDEN - 1, HIDDEN - 1, 1)):
        layers += [rng.normal(0, 0.7 * before**-0.5, (before, after)), np.zeros(after)]
    return [layer.astype(np.float32) for layer in layers]


def _scaled(inputs: NDArray[np.uint8]) -> Singles:
    return inputs * np.float32(1 / GRAIN) - np.float32(MIDDLE)


def _activations(layers: Layers, inputs: Singles) -> list[Singles]:
    found = [inputs]
    for weights, biases in zip(layers[::2], layers[1::2], strict=True):
        found.append(found[-1] @ weights + biases)
        if weights.shape[1] > 1:
            np.maximum(found[-1], 0, out=found[-1])
    return found


def log_odds(layers: Layers, inputs: NDArray[np.uint8]) -> Floats:
    """That each sample is anomalous."""
    blocks = np.array_split(inputs, len(inputs) // 2048 + 1)
    return np.concatenate([_activations(layers, _scaled(block))[-1][:, 0] for block in blocks])


def _draw(examples: Examples, odds: Floats, draws: int, rng: Generator) -> tuple[Ints, Ints, Floats]:
    """Bags, the badly judged ones more often; a few high samples of each; and weights that undo that bias."""
    starts, rows = np.cumsum(examples.sizes) - examples.sizes, np.arange(len(odds), dtype=np.int32)
    need = np.where(examples.goals == QUIET, expit(np.maximum.reduceat(odds, starts)) ** 0.5 + 0.005, 0.5)
    chances = examples.weights * need
    chosen, candidates = rng.choice(len(starts), draws, p=chances / chances.sum()), []
    for noise in (0.5, 3, 8):
        blurred = odds + np.float32(noise) * rng.random(len(odds), np.float32)
        highest = np.repeat(np.maximum.reduceat(blurred, starts), examples.sizes)
        candidates.append(np.maximum.reduceat(rows * (blurred == highest), starts)[chosen])
    return chosen, np.transpose(candidates), 1 / need[chosen]


def _gradients(layers: Layers, inputs: Singles, goals: Ints, weights: Floats) -> Layers:
    """Of the weighted logistic loss."""
    *found, output = _activations(layers, inputs)
    errors = expit(output[:, 0] - MARGIN * (goals == PAGE)) - (goals != QUIET)
    back, gradients = (errors * weights / len(goals)).astype(np.float32)[:, None], []
    for layer in reversed(range(len(found))):
        gradients = [found[layer].T @ back, back.sum(axis=0), *gradients]
        back = (back @ layers[2 * layer].T) * (found[layer] > 0) if layer else back
    return gradients


def fit(layers: Layers, examples: Examples, draws: int, rng: Generator) -> Layers:
    """Train a copy of the layers. Each round judges all the examples anew, and learns from a draw of them."""
    layers = [layer.copy() for layer in layers]
    means, squares = ([np.zeros_like(layer) for layer in layers] for _ in range(2))
    jitter = rng.normal(0, JITTER, (2**14, examples.inputs.shape[1])).astype(np.float32)
    step, steps = 0, ROUNDS * (draws // BATCH)
    for turn in range(ROUNDS):
        odds = (
            log_odds(layers, examples.inputs)
            if turn
            else examples.inputs[:, :48].mean(axis=1, dtype=np.float32) / 4 - 8
        )
        chosen, rows, weights = _draw(examples, odds, draws, rng)
        for batch in np.array_split(np.arange(draws), draws // BATCH):
            inputs = _scaled(examples.inputs[rows[batch].ravel()])
            highest = _activations(layers, inputs)[-1].reshape(len(batch), -1).argmax(axis=1)
            inputs = inputs[rows.shape[1] * np.arange(len(batch)) + highest]
            inputs += jitter[rng.integers(len(jitter) - len(batch)) :][: len(batch)]
            step += 1
            rate = RATE * min(step / 100, 1 - step / steps)
            gradients = _gradients(layers, inputs, examples.goals[chosen[batch]], weights[batch])
            for layer, gradient, mean, square in zip(layers, gradients, means, squares, strict=True):
                mean += 0.1 * (gradient + 1e-12 - mean)
                square += max(0.002, 1 / step) * (gradient**2 + 1e-16 - square)
                layer -= rate * (mean / np.sqrt(square) + DECAY * (layer.ndim - 1) * layer)
    return layers


def packed(layers: Layers, bar: float, slope: float, shortcut: tuple[int, float]) -> Singles:
    """The kernel's weights for the output `(log_odds + weight * inputs[index] - bar) / slope`."""
    index, weight = shortcut
    first, second = np.pad(layers[0], [(0, 0), (0, 1)]), np.pad(layers[2], (0, 1))
    biases = np.append(layers[1] - MIDDLE * layers[0].sum(axis=0), 0), np.append(layers[3], 0)
    first[index, -1] = second[-1, -1] = 1  # inputs are never negative, so the spare units pass this one on
    output = np.array([*layers[4][:, 0], weight, layers[5][0] - bar]) / slope
    return np.concatenate([pack(first, biases[0]), pack(second, biases[1]), output]).astype(np.float32)
