"""The work that the scorer hands out, the results that it takes back, and what it produces."""

from dataclasses import dataclass, field
from typing import NamedTuple

from monitor.engine.definition import Definition
from monitor.engine.events import Alerts
from monitor.engine.rows import Rows
from monitor.engine.settings import needs
from monitor.jit.arrays import Floats, Notes


@dataclass(frozen=True, slots=True)
class Fit:
    """An order for a detector's state after `position` samples, with the warm-up ending at `warm`."""

    stream: Definition
    warm: int
    position: int

    @property
    def bytes(self) -> int:
        """About what it takes to hold the state and the warm-up's rows."""
        stream = self.stream
        rows = self.warm - stream.generation_start
        return needs(stream.settings, stream.channels)[1] + rows * (32 + 8 * stream.channels)


@dataclass(frozen=True, slots=True)
class Fitted:
    """That state, or why there is none. Building it began at the sample `saved`.

    A detector in plain Python keeps its state to itself, so that is empty, and its rows go out as `Update`.
    """

    number: int
    state: Floats | str
    saved: int = 0
    costly: bool = False


class Update(NamedTuple):
    """An order to score a stream's next rows. The answer is `Updated`, or `Fitted` with an error."""

    stream: Definition
    rows: Rows


class Updated(NamedTuple):
    number: int
    rows: Rows  # with their scores, and perhaps bands
    notes: Notes  # may have no rows


class Retired(NamedTuple):
    """The state of a stream that has expired, after `position` samples."""

    number: int
    generation: int
    position: int
    state: Floats


@dataclass
class Output:
    """What the scorer has produced since it was last asked."""

    rows: list[Rows] = field(default_factory=list)
    alerts: list[Alerts] = field(default_factory=list)
    fits: list[Fit] = field(default_factory=list)
    updates: list[Update] = field(default_factory=list)
    retired: list[Retired] = field(default_factory=list)
    discarded: list[int] = field(default_factory=list)  # streams whose snapshots are of no more use
    deleted: list[Definition] = field(default_factory=list)  # only now are all their alerts known
