"""Alerts as users see them, and the alert policy run over a whole series of scores."""

import math
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from monitor.alerts.episode import AT_PEAK, CRITICAL, EPISODE, SEVERITIES
from monitor.alerts.notes import BAND, KINDS, WIDTH
from monitor.alerts.policy import Policy, advance, room
from monitor.alerts.summary import Subject, summary
from monitor.jit.arrays import Floats, Notes, Records


@dataclass(frozen=True, slots=True)
class Alert:
    """One event. Positions are sample indices: `start <= fired <= end`.

    Attributes:
        start: Where the anomaly began.
        fired: Where the alert opened.
        end: Its last anomalous sample, or None while it is open.
        peak: Its highest score. A value past a limit counts as twice the threshold.
        kind: Such as "spike", "level shift" or "limit"; "anomaly" if the detector does not say.
        outcome: How it ended, or None while it is open.
        blame: Up to five channels, worst first: a DataFrame's column names, or else positions from 0.
            Empty for a single channel.
        severity: "info", "warning" or "critical".
        paged: Where it turned critical, or None.
        observed: The value at the peak, of the channel blamed first. This and the next three may be None.
        expected: What the detector expected there.
        lower: The lower end of the band there; for the kind "limit", the lower limit.
        upper: The upper end, or the upper limit.
        summary: All that in a sentence.
    """

    start: int
    fired: int
    end: int | None
    peak: float
    kind: str
    outcome: Literal["recovered", "adapted", "interrupted"] | None
    blame: tuple[Any, ...]
    severity: str = SEVERITIES[0]
    paged: int | None = None
    observed: float | None = None
    expected: float | None = None
    lower: float | None = None
    upper: float | None = None
    summary: str = ""

    @classmethod
    def of(cls, episode: np.void, subject: Subject = Subject()) -> Self:  # noqa: B008, since it is immutable
        """The alert that a record of `EPISODE` describes. The `subject` shows only in its summary."""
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
            severity=SEVERITIES[episode["severity"]],
            paged=int(episode["paged"]) if episode["severity"] == CRITICAL else None,
            **{name: value if math.isfinite(value := float(episode[name])) else None for name in AT_PEAK},
            summary=summary(episode, subject),
        )


def find_episodes(
    scores: ArrayLike,
    threshold: float = 1.0,
    debounce: int = 1,
    notes: Notes | None = None,
    timestamps: ArrayLike | None = None,
    *,
    values: Floats | None = None,
    bands: Floats | None = None,
    min: float | None = None,
    max: float | None = None,
) -> Records:
    """The alerts that the service raises on these scores, as records of `EPISODE`.

    `timestamps` are the samples' own, as Unix nanoseconds or `datetime64[ns]`. `values` has the shape
    `(n, channels)`, and `bands` `(n, channels, 3)`.
    """
    scores = np.require(scores, np.float64, ["C", "W"])

    def column(given: Any, dtype: type, *shape: int) -> Any:
        if given is None or not len(given):
            return np.empty((0, *shape), dtype)
        if np.shape(given) != (len(scores), *shape):
            raise ValueError(f"these scores need an array of {(len(scores), *shape)}, not {np.shape(given)}")
        return np.require(given, dtype, ["C", "W"])

    channels = 1 if values is None else values.shape[-1]
    times, notes = column(timestamps, np.int64), column(notes, np.int16, WIDTH)
    bands = column(None if values is None else bands, np.float64, channels, BAND)
    limits = -math.inf if min is None else float(min), math.inf if max is None else float(max)
    policy = Policy(float(threshold), int(debounce), len(times) > 0, *limits)
    current, closed = np.zeros(1, EPISODE), np.empty(room.py_func(len(scores)), EPISODE)
    values = column(values, np.float64, channels)
    count = advance(current, 0, policy, 0, times, values, scores, bands, notes, closed, 0)
    return np.concatenate([closed[:count], current[current["open"]]], dtype=EPISODE)


def find_alerts(
    scores: ArrayLike,
    threshold: float = 1.0,
    debounce: int = 1,
    notes: Notes | None = None,
    timestamps: ArrayLike | None = None,
    **more: Any,
) -> list[Alert]:
    """`find_episodes`, as users see them.

    >>> [(alert.fired, alert.end) for alert in find_alerts([0.1, 1.5, 0.2, 1.2] + [0.1] * 200)]
    [(1, 3)]
    """
    return [
        Alert.of(episode) for episode in find_episodes(scores, threshold, debounce, notes, timestamps, **more)
    ]
