"""What the catalog hands on to the scorer, in order."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple, TypeVar

import msgspec

from monitor.engine.definition import Definition
from monitor.engine.rows import Numbers, Rows
from monitor.jit.arrays import Records


class Alerts(NamedTuple):
    """The latest state of some alerts: an `EPISODE` for each, and its stream."""

    streams: Numbers
    episodes: Records
    new: bool = True  # False where `silent` alerts that were open only grow more severe


class Ending(msgspec.Struct, frozen=True, tag=True):
    """These streams' alerts are over: no more samples are expected, or someone has accepted them."""

    streams: list[int]
    at: int = 0  # Unix nanoseconds


class Expiry(Ending, frozen=True):
    """These streams ended a while ago: their detectors' state can go."""


class Restored(msgspec.Struct, frozen=True, tag=True):
    """An archived stream is back in memory, with its row of the scorer's."""

    stream: Definition
    progress: Records


Event = Rows | Definition | Ending | Expiry | Restored | Alerts
Other = TypeVar("Other")


def weight(event: Event) -> int:
    return event.values.size if isinstance(event, Rows) else 1


def joined(events: Iterable[Rows | Other]) -> Iterator[Rows | Other]:
    """The same events, with rows that follow one another joined by width."""
    for kind, alike in groupby(events, type):
        some = list(alike)
        yield from Rows.join_by_width(some) if kind is Rows else some  # type: ignore[arg-type]
