"""What a partition's store tells the book of incidents."""

from typing import NamedTuple, Self

import numpy as np
from msgspec import Struct

from monitor.alerts.episode import AT_PEAK, EPISODE
from monitor.engine.definition import Definition
from monitor.jit.arrays import Ints, Records

_PLACE = "start", "fired", "end", "fired_at", "end_at", "back_at", "open", "away", "severity"
_SENTENCE = "kind", "blame", "peak", "peak_at", "threshold", "first_gap", "limit", *AT_PEAK
# As much of an `EPISODE` as incidents need. `written` is by the clock of its store.
ALERT = np.dtype([("stream", "i4"), ("written", "f8"), *((key, EPISODE[key]) for key in _PLACE + _SENTENCE)])


def ends(alerts: Records, lasting: int) -> Ints:
    """When each alert's fault was over, or `lasting`. It outlasts the alert while the values are away."""
    closed = np.where(
        alerts["back_at"] != 0, np.maximum(alerts["back_at"], alerts["end_at"]), alerts["end_at"]
    )
    return np.where(alerts["open"] | alerts["away"], lasting, closed)


class Source(NamedTuple):
    """What an alert's sentence says of its stream: the first fields of a `Subject`."""

    name: str
    counter: bool = False
    channel_names: tuple[str, ...] | None = None
    calendar: bool = False

    @classmethod
    def of(cls, stream: Definition) -> Self:
        return cls(
            stream.name, stream.settings.counter, stream.channel_names, stream.settings.detector == "auto"
        )


class Cursor(NamedTuple):
    """How far a store has been read. Steps count anew in each `run` of it."""

    run: str = ""
    streams: int = -1  # steps
    alerts: int = -1


class Changes(Struct):
    """All that is new since a cursor, or everything if that was of another run."""

    cursor: Cursor
    streams: dict[int, Source | None]  # by number; None for one that was deleted, or archived without alerts
    alerts: Records
    horizon: float = -np.inf  # closed alerts that were written before this are gone
