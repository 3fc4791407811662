"""What the catalog hands on to the scorer, in order."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple, TypeVar

import msgspec
import numpy as np

from monitor.engine.definition import Definition
from monitor.engine.rows import Numbers, Rows
from monitor.jit.arrays import Records


class Alerts(NamedTuple):
    """The latest state of some alerts: an `EPISODE` for each, and its stream."""

    streams: Numbers
    episodes: Records


class Expiry(msgspec.Struct, frozen=True, tag=True):
    """These streams ended a while ago: their detectors' state can go."""

    streams: list[int]


Event = Rows | Definition | Expiry | Alerts
Other = TypeVar("Other")


def weight(event: Event) -> int:
    return event.values.size if isinstance(event, Rows) else 1


def joined(events: Iterable[Rows | Other]) -> Iterator[Rows | Other]:
    """The same events, with rows that follow one another joined by width."""
    for kind, alike in groupby(events, type):
        some = list(alike)
        yield from Rows.join_by_width(some) if kind is Rows else some  # type: ignore[arg-type]


def grown(table: Records, size: int) -> Records:
    """`table`, or a longer copy with zeroed rows added if it has fewer than `size`."""
    if size <= len(table):
        return table
    longer = np.zeros(max(size, len(table) * 3 // 2), table.dtype)
    longer[: len(table)] = table
    return longer
