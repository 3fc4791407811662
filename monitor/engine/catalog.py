"""The streams that exist, their settings, and the budget that they share."""

import functools
from collections.abc import Iterable
from typing import Any, NamedTuple, Protocol

import msgspec
import numpy as np

from monitor.detectors.times import SECOND
from monitor.engine.admission_state import ADMISSION
from monitor.engine.batch import Batch
from monitor.engine.counters import NEVER
from monitor.engine.definition import Definition
from monitor.engine.events import Event, Restored
from monitor.engine.names import name_problem
from monitor.engine.records import LimitError, Reference, UnknownStreamError
from monitor.engine.rows import Numbers, with_fields
from monitor.engine.settings import Overrides, Rules, Settings, needs
from monitor.engine.silence import sender_of
from monitor.engine.table import StreamTable
from monitor.jit.arrays import Records
from monitor.machines.joining import Joint

OVERHEAD = 2048  # bytes that a stream takes beside its name and its detector's state

MIRRORED = ("channels", "counter", "silence_after")  # what admission needs of a stream's settings


@functools.lru_cache(1024)
def _first_row(settings: Settings, channels: int, called_counter: bool = False) -> Records:
    """The admission state of a stream that has had no sample yet. It is shared, so it must not be changed."""
    row, limit = np.zeros((), ADMISSION), settings.silence_after
    row["last_time"] = row["previous_time"] = row["earlier_time"] = NEVER
    row["channels"], row["counter"] = channels, settings.counter and channels == 1
    row["silence_after"], row["called_counter"] = (
        0 if limit is None else limit * SECOND or np.inf,
        called_counter,
    )
    return row


class Archives(Protocol):
    """The streams that have left memory, as the events so far have left them."""

    def find(self, name: str) -> Definition | None: ...

    def definition(self, number: int) -> Definition: ...


class CatalogImage(NamedTuple):
    """All of a catalog but its definitions."""

    rules: Rules = Rules()
    numbers: Numbers = np.empty(0, np.int32)
    admission: Records = np.empty(0, ADMISSION)  # a row for each of `numbers`
    memos: dict[str, bytes] = {}  # noqa: RUF012, since a catalog copies it
    joints: dict[str, Joint] = {}  # noqa: RUF012


class Catalog:
    """The streams in memory. What the scorer and the store must hear of gathers in `events`."""

    def __init__(
        self,
        archives: Archives | None = None,
        image: CatalogImage | None = None,
        definitions: Iterable[Definition] = (),
        next_number: int = 0,
    ) -> None:
        rules, numbers, rows, memos, joints = image or CatalogImage()
        self.joints = dict(joints)  # by the name of the machine's stream
        self.memos = dict(memos)
        self.rules, self._archives, self.next_number = rules, archives, next_number
        self.definitions = {stream.number: stream for stream in definitions if not stream.deleted}
        kept = np.isin(numbers, list(self.definitions))
        self.table = StreamTable(numbers[kept], admission=with_fields(rows[kept], ADMISSION))
        self.numbers = {stream.name: number for number, stream in self.definitions.items()}
        self.admitting = {name: number for name, number in self.numbers.items() if not rules.ignores(name)}
        self.revision = 0  # rises when names have left `admitting`
        self.ignored: set[str] = set()  # a cache of the rules' answers
        self.events: list[Event] = []
        self.active = 0  # streams that have not expired,
        self.overhead = self.state_bytes = 0  # and what they take beside their detectors' state, and for it
        self.archived_samples = 0  # of the streams that have left memory since the start, less those back
        for number in self.definitions:
            self.count(number, +1)
        for number in self.table.where(self.table["admission"]["sender"] == 0).tolist():  # after a migration
            self._mirror(self.definitions[number])

    def image(self) -> CatalogImage:
        numbers = self.table.where()
        return CatalogImage(
            self.rules, numbers, self.table.rows("admission", numbers), self.memos.copy(), self.joints.copy()
        )

    @property
    def memory(self) -> int:
        return self.overhead + self.state_bytes

    def row(self, number: int) -> np.void:
        """A view of a stream's admission state, until another stream is added."""
        return self.table["admission"][self.table.slot_of[number]]

    def recall(self, name: str) -> Definition | None:
        """The stream of that name, if there is one. If it had left memory it comes back, still expired."""
        if name in self.numbers:
            return self.definitions[self.numbers[name]]
        found = self._archives.find(name) if self._archives else None
        if not (found and (archived := found.archived)):
            return None
        stream = msgspec.structs.replace(found, archived=None)
        self._add(stream, with_fields(archived.admission, ADMISSION)[0])
        self.archived_samples -= int(archived.admission["samples"][0])
        self.events += Restored(stream, archived.progress), stream
        try:
            self.change(stream)  # the rules may have changed meanwhile
        except ValueError:
            return stream
        return self.definitions[stream.number]

    def find(self, name: str) -> Definition:
        if stream := self.recall(name):
            return stream
        raise UnknownStreamError(name)

    def name_of(self, batch: Batch, run: int) -> str:
        number = int(batch.streams[run])
        if number < 0:
            return batch.names[~number]
        return self.definition(number).name

    def definition(self, number: int) -> Definition:
        """Of any stream that there ever was."""
        if number in self.definitions or not self._archives:
            return self.definitions[number]
        return self._archives.definition(number)

    def ignores(self, name: str) -> bool:
        return name in self.ignored or self.rules.ignores(name)

    def count(self, number: int, sign: int) -> None:
        """Add a stream to the budget, or take it out."""
        row = self.row(number)
        if not row["expired"]:
            self.active += sign
            self.overhead += sign * (OVERHEAD + len(self.definitions[number].name))
            self.state_bytes += sign * int(row["state_bytes"])

    def _require_room(self, memory: int) -> None:
        if self.active >= self.rules.max_streams:
            raise LimitError(
                f"the service is at its limit of {self.rules.max_streams:,} streams (max_streams)"
            )
        if self.memory + memory > self.rules.max_memory:
            raise LimitError(f"the streams fill their {self.rules.max_memory:,} bytes of memory (max_memory)")

    def _check(self, stream: Definition) -> None:
        stream.settings.check(channels := max(stream.channels, 1))
        if (most := needs(stream.settings, channels)[1]) > self.rules.max_memory:
            raise LimitError(f"this stream could take {most:,} bytes, more than all have (max_memory)")

    def _add(self, stream: Definition, row: np.ndarray) -> None:
        slot = self.table.add(stream.number)
        self.table["admission"][slot] = row
        if self.rules.machines:
            self.table["admission"]["member"][slot] = bool(self.rules.machine_of(stream.name))
        self.definitions[stream.number], self.numbers[stream.name] = stream, stream.number
        if not self.ignores(stream.name):
            self.admitting[stream.name] = stream.number
        self.count(stream.number, +1)

    def remove(self, stream: Definition) -> None:
        """Take a stream out of memory, given its version that is archived or deleted."""
        self.count(stream.number, -1)
        self.archived_samples += int(self.row(stream.number)["samples"])
        self.table.remove(stream.number)
        del self.definitions[stream.number], self.numbers[stream.name]
        self.admitting.pop(stream.name, None)
        self.revision += 1
        self.events.append(stream)

    def _mirror(self, stream: Definition) -> None:
        """Copy what admission needs of a definition to its stream's row."""
        row, fresh = self.row(stream.number), _first_row(stream.settings, stream.channels)
        row["generation"], row["start"] = stream.generation, stream.generation_start
        row["sender"] = sender_of(stream.name)
        for field in MIRRORED:
            row[field] = fresh[field]

    def create(self, name: str, overrides: Overrides, called_counter: bool = False, **fields: Any) -> int:
        """Add a stream, or raise and change nothing."""
        if problem := name_problem(name):
            raise ValueError(problem)
        self._require_room(OVERHEAD + len(name))  # before the rules, so that a flood is refused quickly
        settings = self.rules.settings(name, overrides, called_counter)
        stream = Definition(self.next_number, name, settings, overrides, **fields)
        self._check(stream)
        self.next_number += 1
        self._add(stream, _first_row(settings, stream.channels, called_counter))
        self.row(stream.number)["sender"] = sender_of(name)
        self.events.append(stream)
        return stream.number

    def change(
        self,
        old: Definition,
        relearn: bool = False,
        reference: Reference | None = None,
        timed: bool | None = None,
        **fields: Any,
    ) -> None:
        """Change fields of a stream and settle its settings anew, or raise and change nothing.

        `timed` counts only at the start of a generation.
        """
        row = self.row(old.number)
        new = msgspec.structs.replace(old, **fields)
        settings = self.rules.settings(new.name, new.overrides, bool(row["called_counter"]))
        new = msgspec.structs.replace(new, settings=settings)
        samples = int(row["samples"])
        begun = samples > old.generation_start or old.reference or reference
        if (relearn or not settings.learns_like(old.settings)) and begun:
            generation = {"generation": old.generation + 1, "generation_start": samples}
            new = msgspec.structs.replace(new, reference=reference, **generation)
        if timed is not None and samples == new.generation_start and not new.reference:
            new = msgspec.structs.replace(new, timed=timed)
        if new == old:
            return
        if (new.settings, new.channels) != (old.settings, old.channels):
            self._check(new)
        self._mirror(new)
        self.definitions[new.number] = new
        self.events.append(new)

    def call_counter(self, number: int, counter: bool) -> None:
        self.row(number)["called_counter"] = counter
        self.change(self.definitions[number])

    def revive(self, stream: Definition) -> None:
        """Take an expired stream back into the budget, or raise."""
        row = self.row(stream.number)
        self._require_room(OVERHEAD + len(stream.name) + int(row["state_bytes"]))
        row["expired"] = False
        self.count(stream.number, +1)
