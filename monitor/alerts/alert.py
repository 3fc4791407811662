"""Alerts as users see them, and the alert policy run over a whole series of scores."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from monitor.alerts.notes import KINDS, WIDTH
from monitor.alerts.policy import EPISODE, follow, room
from monitor.jit.arrays import Notes, Records


@dataclass(frozen=True, slots=True)
class Alert:
    """One event. Positions are sample indices: `start <= fired <= end`, and `end` is None while open."""

    start: int
    fired: int
    end: int | None
    peak: float
    kind: str
    outcome: Literal["recovered", "adapted", "interrupted"] | None
    blame: tuple[int, ...]  # channels counted from 0, worst first; empty for a single channel

    @classmethod
    def of(cls, episode: np.void) -> Self:
        """The alert that a record of `EPISODE` describes."""
        is_open = bool(episode["open"])
        ending: Literal["recovered", "adapted"] = "adapted" if episode["adapted"] else "recovered"
        return cls(
            start=int(episode["start"]),
            fired=int(episode["fired"]),
            end=None if is_open else int(episode["end"]),
            peak=float(episode["peak"]),
            kind=KINDS[episode["kind"]],
            outcome=None if is_open else "interrupted" if episode["interrupted"] else ending,
            blame=tuple(channel - 1 for channel in episode["blame"].tolist() if channel),
        )


def find_alerts(
    scores: ArrayLike, threshold: float = 1.0, debounce: int = 1, notes: Notes | None = None
) -> list[Alert]:
    """The alerts that the service raises on these scores.

    >>> [(alert.fired, alert.end) for alert in find_alerts([0.1, 1.5, 0.2, 1.2] + [0.1] * 200)]
    [(1, 3)]
    """
    return [Alert.of(episode) for episode in find_episodes(scores, threshold, debounce, notes)]


def find_episodes(
    scores: ArrayLike, threshold: float = 1.0, debounce: int = 1, notes: Notes | None = None
) -> Records:
    """The same alerts as records of `EPISODE`."""
    scores = np.require(scores, np.float64, ["C", "W"])
    notes = np.empty((0, WIDTH), np.int16) if notes is None else notes
    current = np.zeros(1, EPISODE)
    closed = np.empty(room(len(scores)), EPISODE)
    no_times = np.empty(0, np.int64)
    count = follow(current, 0, float(threshold), debounce, 0, scores, notes, no_times, closed, 0)
    return np.concatenate([closed[:count], current[current["open"]]], dtype=EPISODE)
