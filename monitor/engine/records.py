"""Everything that can change a stream. The journal keeps these, and the catalog applies them in order."""

from typing import Any, Literal, NamedTuple

from msgspec import Struct

from monitor.engine.batch import Batch
from monitor.engine.settings import Rules
from monitor.jit.arrays import Records

Label = Literal["real", "false", "missed"]


class Adjust(Struct, tag=True):
    """Set some of a stream's settings, creating it if need be. None hands a setting back to the rules."""

    name: str
    changes: dict[str, Any]


class Reference(NamedTuple):
    """The samples from `start` up to `stop`, but for some ranges that include their ends."""

    start: int
    stop: int
    left_out: tuple[tuple[int, int], ...] = ()


class Relearn(Struct, tag=True):
    """Start a new generation, which learns from a new warm-up or else from a `reference` in the past."""

    name: str
    reference: Reference | None = None


class Delete(Struct, tag=True):
    name: str


class End(Struct, tag=True):
    """The source has finished, so its silence is no fault."""

    name: str
    received: int


class Accept(Struct, tag=True):
    """The stream's present values are the new normal, so an alert that waits for their return is over."""

    name: str
    received: int


class Mark(Struct, tag=True):
    """A user's label for the samples `start` to `end`, inclusive. No label takes an earlier one back."""

    name: str
    start: int
    end: int
    label: Label | None


class Tick(Struct, tag=True):
    """The clock, for silence and expiry. The service has been taking samples without a break `since` then."""

    now: int
    since: int


class Sizes(Struct, tag=True):
    """The bytes that these streams' detectors were found to take; 0 for a stream in its warm-up."""

    streams: list[int]
    sizes: list[int]


class Archive(Struct, tag=True):
    """These expired streams leave memory, unless they have changed since the scorer had this `progress`."""

    streams: list[int]
    progress: Records


class Memo(Struct, tag=True):
    """Notes that are kept as durably as the streams are, and mean nothing to the engine. None deletes one."""

    changes: dict[str, bytes | None]


Command = Adjust | Relearn | Delete | End | Accept | Mark
Chore = Tick | Sizes | Archive
Record = Batch | Command | Rules | Chore | Memo


class UnknownStreamError(LookupError):
    def __init__(self, name: str) -> None:
        super().__init__(f"there is no stream {name!r}")


class LimitError(ValueError):
    """There is no room for another stream."""
