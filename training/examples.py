"""What the network is taught. An example is a bag of samples, judged by its highest score, as alerts are."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from monitor.detectors.auto.features import FEATURES, TRACKED
from monitor.detectors.auto.kernel import INPUTS
from monitor.detectors.auto.waveform import MEMBERS
from monitor.jit.arrays import Flags, Floats, Ints
from training.recording import GRAIN

# What a bag's highest score must do:
QUIET = 0  # stay under 1
ALERT = 1  # reach 1
PAGE = 2  # reach 2
BAG = 24  # normal samples
LOUD, RAREST = 1.6, 0.01  # the loudness from which every bag is kept, and the least chance of one
PACE = 3 * TRACKED + 21  # an input that is never 0


class Examples(NamedTuple):
    """Bags of samples, whose `inputs` lie end to end."""

    inputs: NDArray[np.uint8]
    sizes: Ints
    goals: Ints
    weights: Floats


def joined(parts: list[Examples], width: int | None = None) -> Examples:
    """All the parts as one, with their inputs cut or padded to one width."""
    width = width or parts[0].inputs.shape[1]
    inputs = [
        np.pad(part.inputs[:, :width], [(0, 0), (0, max(width - part.inputs.shape[1], 0))]) for part in parts
    ]
    return Examples(np.concatenate(inputs), *map(np.concatenate, list(zip(*parts, strict=True))[1:]))


def bags(inputs: NDArray[np.uint8], rows: list[Ints], goal: int, weight: float) -> Examples:
    """A bag for each array of rows, without the samples that the network never sees."""
    rows = [seen for each in rows if len(seen := each[inputs[each].any(axis=1)])]
    sizes = np.array([len(each) for each in rows], np.int64)
    chosen = inputs[np.concatenate([np.empty(0, np.int64), *rows])]
    return Examples(chosen, sizes, np.full(len(rows), goal), np.full(len(rows), weight))


def singles(
    inputs: NDArray[np.uint8], chosen: Flags, goal: int, weight: float, most: int, rng: Generator
) -> Examples:
    """A bag for each of at most so many chosen samples, early ones more likely, of this weight in all."""
    rows = np.flatnonzero(chosen)
    rows = rows[np.argsort(rng.exponential(size=len(rows)) * np.sqrt(np.arange(len(rows)) + 2))[:most]]
    return bags(inputs, list(rows[:, None]), goal, weight / max(len(rows), 1))


def normal(
    inputs: NDArray[np.uint8], chosen: Flags, weight: float, rng: Generator, most: int = 4
) -> Examples:
    """About the `most` bags of the chosen samples, which must be quiet. A few dull ones stand for many."""
    rows = np.flatnonzero(chosen & inputs[:, PACE].astype(bool))
    rows = np.pad(rows, (0, -len(rows) % BAG), "edge" if len(rows) else "empty").reshape(-1, BAG)
    loudness = (
        inputs[:, :3].min(axis=1) / 3.0 + inputs[:, TRACKED : 2 * TRACKED].sum(axis=1, dtype=np.int32) / 6
    )
    if inputs.shape[1] == INPUTS:
        loudness = np.maximum(loudness, inputs[:, FEATURES + 3 * MEMBERS + 1] / 2)
    chances = (np.minimum(loudness[rows].max(axis=1, initial=0) / GRAIN / LOUD, 2.5)) ** 6
    share = min(most / max(np.minimum(chances, 1).sum(), 1), 1)
    chances = np.clip(share * chances, share * RAREST, 1)
    kept = rng.random(len(rows)) < chances
    count = np.count_nonzero(kept)
    return Examples(
        inputs[rows[kept].ravel()], np.full(count, BAG), np.full(count, QUIET), weight / chances[kept]
    )
