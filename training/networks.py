"""Weighs the lessons against one another, and trains the networks from them."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from monitor.detectors.auto.features import FEATURES, TRACKED
from monitor.detectors.auto.kernel import INPUTS
from monitor.detectors.auto.waveform import MEMBERS
from monitor.detectors.auto.weights import Weights, frozen
from monitor.jit.arrays import Singles
from training.examples import QUIET, joined
from training.learning import Layers, fit, initial, packed
from training.sources import Lesson, all_series, from_labels, from_simulation

SIMULATED = 1200  # streams


class Recipe(NamedTuple):
    """How one network is trained, and how its log-odds become an output."""

    inputs: int
    shares: dict[str, float]  # the weight of each kind of lesson
    draws: int  # examples in each round of training
    bar: float  # the log-odds that score 1,
    slope: float  # and how many more score 2
    shortcut: tuple[int, float] = (0, 0.0)  # an input that is added to the log-odds, and its weight


_METRICS = {"AIOps": 1, "WSD": 1, "NAB": 3, "TSB-AD": 0.3, "healthy": 0.3, "spikes": 0.3, "recoveries": 0.3}
_WAVEFORMS = {kind: share / 7 for kind, share in _METRICS.items()} | {
    "UCR": 3,
    "TSB-AD": 0.3,
    "distortions": 0.3,
}
_WAVEFORMS["healthy"] = 0.15
_FAULTS = {"normal": 1, "healthy": 1.5, "faults": 1, "recoveries": 1}
RECIPES = (  # for metrics and for waveforms: what people label, then departures that hold
    Recipe(FEATURES, _METRICS, 400_000, 0.0, 4.0, (2 * TRACKED + 1, 0.5)),
    Recipe(FEATURES, _FAULTS, 500_000, 2.0, 1.0),
    Recipe(INPUTS, _WAVEFORMS, 120_000, 9.3, 4.0, (FEATURES + 3 * MEMBERS + 1, 2.5)),
    Recipe(INPUTS, _FAULTS | {"normal": 3}, 300_000, 3.5, 1.0),
)


def all_lessons(folder: Path, seed: int, simulated: int = SIMULATED) -> Iterator[Lesson]:
    for series in all_series(folder):
        yield from from_labels(series, seed)
    for number in range(simulated):
        yield from from_simulation(number, seed)


def learned(recipe: Recipe, lessons: list[Lesson], seed: int) -> Layers:
    rng, parts = np.random.default_rng(seed), []
    for kind, dataset, _, examples in lessons:
        # Shares named "normal" and "recoveries" are for the quiet examples of data sets and of faults.
        share = recipe.shares.get(kind, 0)
        quiet = recipe.shares.get(
            "normal" if kind == dataset else "recoveries" if kind == "faults" else kind, share
        )
        share = np.where(examples.goals == QUIET, quiet, share)
        if np.any(share) and examples.inputs.shape[1] >= recipe.inputs:
            parts.append(examples._replace(weights=share * examples.weights))
    return fit(initial(recipe.inputs, rng), joined(parts, recipe.inputs), recipe.draws, rng)


def pack(recipe: Recipe, layers: Layers) -> Singles:
    return packed(layers, recipe.bar, recipe.slope, recipe.shortcut)


def train(lessons: list[Lesson], seed: int) -> Weights:
    networks = [pack(recipe, learned(recipe, lessons, seed)) for recipe in RECIPES]
    return Weights(frozen(np.concatenate(networks[:2])), frozen(np.concatenate(networks[2:])))
