"""Variants of `auto` on one series. They share the members' readings, which take most of the time."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import numpy as np

from monitor.detectors.auto import ensemble, members, signals
from monitor.detectors.auto import kernel as auto
from monitor.detectors.auto.baselines import Tuning, calibrate
from monitor.detectors.auto.detector import HISTORY, in_deviations
from monitor.detectors.auto.ensemble import MEMBERS, Member
from monitor.detectors.auto.outliers import rank_outliers
from monitor.detectors.auto.surprise import judge
from monitor.detectors.auto.verdict import VOTERS, weigh
from monitor.detectors.base import NO_NOTES
from monitor.jit.arrays import Floats
from offline_eval.readers import find
from offline_eval.series import Series

BLOCK = 2**13  # samples that stay in the cache
GROUPS: dict[str, Callable[[Member], bool]] = {
    "forecast error": lambda member: (
        member.measure == members.SIZE and member.signal in (signals.MISS, signals.ERROR)
    ),
    "level": lambda member: member.signal in (signals.EXCESS, signals.LEVEL),
    "quiet": lambda member: member.measure == members.QUIET,
    "shape": lambda member: member.measure == members.SHAPE,
    "form": lambda member: member.measure == members.FORM,
    "roughness": lambda member: member.measure == members.ROUGHNESS,
    "course": lambda member: member.measure == members.COURSE,
    "rhythm": lambda member: member.measure >= members.RHYTHM,
}


def all_series(folder: Path) -> Iterator[Series]:
    for archive in ("ucr.zip", "tsb-ad-u.zip", "nab.zip"):
        yield from (entry.load() for entry in find(folder / archive))


class Recording:
    """What the members read in a series."""

    def __init__(self, values: Floats, train: int) -> None:
        warmup, center, unit = in_deviations(values[:train])
        state, self._warmup = ensemble.study(warmup, HISTORY)
        source = auto.parts(state)[0]["source"]
        source["center"], source["unit"] = center, unit
        self._tables, self._values = state[: auto.TABLES].copy(), values[train:].copy()
        self._readings = np.empty((len(MEMBERS), len(self._values)))
        auto.trace(state, self._values, np.empty(len(self._values)), NO_NOTES, self._readings)

    def scores(self, tuning: Tuning, factors: Mapping[str, float]) -> Floats:
        """The scores after the warm-up, with the weights of some `GROUPS` multiplied by `factors`."""
        state, scores = self._tables.copy(), np.empty(len(self._values))
        (header,), table, yardsticks = auto.parts(state)
        for group, factor in factors.items():
            table["weight"][[GROUPS[group](member) for member in MEMBERS]] *= factor
        table["weight"][:VOTERS] /= table["weight"][:VOTERS].sum()
        calibrate(state, self._warmup, tuning)
        for first in range(0, len(scores), BLOCK):
            block = slice(first, first + BLOCK)
            values, surprises = self._values[block], self._readings[:, block].copy()
            derived = np.empty((signals.SIGNALS, len(values)))
            signals.derive(header["source"], values, derived)
            for yardstick, readings in zip(yardsticks, surprises, strict=True):
                judge(yardstick, readings)
            shares = np.empty(len(values))
            weigh(header["verdict"], table, values, surprises, shares, scores[block])
            rank_outliers(header["outliers"], derived, surprises, 0.0, shares, scores[block])
        return scores
