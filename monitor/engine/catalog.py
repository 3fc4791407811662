"""The streams that exist, their settings, and the budget that they share."""

from collections.abc import Iterable
from typing import Any

import msgspec
import numpy as np

from monitor.engine.admission_state import NEVER
from monitor.engine.batch import Batch
from monitor.engine.definition import Definition, Marked
from monitor.engine.events import Alerts, Event, Expiry, grown
from monitor.engine.names import name_problem
from monitor.engine.records import (
    Adjust,
    Command,
    Delete,
    End,
    LimitError,
    Mark,
    Relearn,
    Tick,
    UnknownStreamError,
)
from monitor.engine.settings import Overrides, Rules, needs
from monitor.engine.silence import overdue, silent_alerts
from monitor.jit.arrays import Ints, Records

OVERHEAD = 2048  # bytes that a stream takes beside its name and its detector's state
MAX_MARKS = 1000


class Catalog:
    """Applies all records but batches. What the scorer must hear of gathers in `events`."""

    def __init__(self, rules: Rules, definitions: Iterable[Definition], gates: Records) -> None:
        self.rules = rules
        self.definitions = list(definitions)  # by number
        self.gates = gates  # by number, with spare rows
        self.numbers = {stream.name: stream.number for stream in self.definitions if not stream.deleted}
        self.admitting = {name: number for name, number in self.numbers.items() if not rules.ignores(name)}
        self.revision = 0  # rises when names have left `admitting`
        self.ignored: set[str] = set()  # a cache of the rules' verdicts
        self.events: list[Event] = []
        self.active = self.memory = 0  # streams that have not expired, and the bytes set aside for all
        for stream in self.definitions:
            self._count(stream, +1)

    def find(self, name: str) -> Definition:
        number = self.numbers.get(name)
        if number is None:
            raise UnknownStreamError(name)
        return self.definitions[number]

    def name_of(self, batch: Batch, run: int) -> str:
        number = int(batch.streams[run])
        return batch.names[~number] if number < 0 else self.definitions[number].name

    def _bytes(self, stream: Definition, expired: bool) -> int:
        state = 0 if expired else needs(stream.settings, max(stream.channels, 1))[1]
        return OVERHEAD + len(stream.name) + state

    def _count(self, stream: Definition, sign: int) -> None:
        if not stream.deleted:
            expired = bool(self.gates["expired"][stream.number])
            self.active += sign * (not expired)
            self.memory += sign * self._bytes(stream, expired)

    def _require_room(self, streams: int, memory: int) -> None:
        if streams and self.active + streams > self.rules.max_streams:
            raise LimitError(
                f"the service is at its limit of {self.rules.max_streams:,} streams (max_streams)"
            )
        if memory > 0 and self.memory + memory > self.rules.max_memory:
            raise LimitError(f"the streams fill their {self.rules.max_memory:,} bytes of memory (max_memory)")

    def _publish(self, stream: Definition) -> None:
        self._count(stream, +1)
        gate = self.gates[stream.number]
        gate["generation"], gate["channels"] = stream.generation, stream.channels
        gate["counter"] = stream.settings.counter and stream.channels == 1
        self.events.append(stream)

    def create(self, name: str, overrides: Overrides, called_counter: bool = False, **fields: Any) -> int:
        """Add a stream, or raise and change nothing."""
        if problem := name_problem(name):
            raise ValueError(problem)
        self._require_room(1, OVERHEAD)  # before the rules are consulted, so that a flood is refused quickly
        number = len(self.definitions)
        stream = Definition(
            number, name, self.rules.settings(name, overrides, called_counter), overrides, **fields
        )
        stream.settings.check(max(stream.channels, 1))
        self._require_room(1, self._bytes(stream, expired=False))
        self.gates = grown(self.gates, number + 1)
        gate = self.gates[number]
        gate["last_time"] = gate["previous_time"] = NEVER
        gate["called_counter"] = called_counter
        self.definitions.append(stream)
        self._publish(stream)
        self.numbers[name] = number
        if not self.ignores(name):
            self.admitting[name] = number
        return number

    def change(self, old: Definition, relearn: bool = False, **fields: Any) -> None:
        """Change fields of a stream and settle its settings anew, or raise and change nothing."""
        gate = self.gates[old.number]
        new = msgspec.structs.replace(old, **fields)
        settings = self.rules.settings(new.name, new.overrides, bool(gate["called_counter"]))
        new = msgspec.structs.replace(new, settings=settings)
        samples = int(gate["samples"])
        if (relearn or not settings.learns_like(old.settings)) and samples > old.generation_start:
            new = msgspec.structs.replace(new, generation=old.generation + 1, generation_start=samples)
        if new == old:
            return
        if (new.settings, new.channels) != (old.settings, old.channels):
            settings.check(max(new.channels, 1))
            self._require_room(0, self._bytes(new, gate["expired"]) - self._bytes(old, gate["expired"]))
        self._replace(old, new)

    def _replace(self, old: Definition, new: Definition) -> None:
        self._count(old, -1)
        self.definitions[old.number] = new
        self._publish(new)

    def revive(self, stream: Definition) -> None:
        """Take an expired stream back into the budget, or raise."""
        self._require_room(1, self._bytes(stream, expired=False) - self._bytes(stream, expired=True))
        self._set_expired(stream, False)

    def _set_expired(self, stream: Definition, expired: bool) -> None:
        self._count(stream, -1)
        self.gates["expired"][stream.number] = expired
        self._count(stream, +1)

    def open_silences(self) -> Alerts:
        gates = self.gates
        numbers = np.flatnonzero(gates["silent_since"])
        return silent_alerts(gates, numbers, gates["samples"][numbers])

    def close_silences(self, streams: Ints, samples: Ints, now: int, interrupted: bool = False) -> None:
        silent = self.gates["silent_since"][streams] > 0
        if silent.any():
            closed = silent_alerts(self.gates, streams[silent], samples[silent], closed_at=now)
            closed.episodes["interrupted"] = interrupted
            self.events.append(closed)
            self.gates["silent_since"][streams] = 0

    def _end(self, streams: Ints, now: int) -> None:
        self.close_silences(streams, self.gates["samples"][streams], now, interrupted=True)
        self.gates["ended"][streams] = True
        self.gates["arrived"][streams] = now

    def command(self, command: Command) -> None:
        """Carry out a user's command, or raise and change nothing."""
        if isinstance(command, Adjust) and command.name not in self.numbers:
            self.create(command.name, msgspec.convert(command.changes, Overrides))
            return
        stream = self.find(command.name)
        match command:
            case Adjust(changes=changes):
                self.change(stream, overrides=msgspec.convert(stream.overrides.given() | changes, Overrides))
            case Relearn():
                self.change(stream, relearn=True)
            case End(received=now):
                self._end(np.array([stream.number]), now)
            case Mark():
                self._mark(stream, command)
            case Delete():
                del self.numbers[stream.name]
                self.admitting.pop(stream.name, None)
                self.revision += 1
                self._replace(stream, Definition(stream.number, stream.name, stream.settings, deleted=True))
                gate = self.gates[stream.number]
                gate["ended"], gate["expired"], gate["silent_since"] = True, True, 0

    def _mark(self, stream: Definition, mark: Mark) -> None:
        samples = self.gates["samples"][stream.number]
        if not 0 <= mark.start <= mark.end < samples:
            raise ValueError(f"{mark.start} to {mark.end} is no range among the stream's {samples} samples")
        marks = [other for other in stream.marks if (other.start, other.end) != (mark.start, mark.end)]
        if mark.label:
            marks.append(Marked(mark.start, mark.end, mark.label))
        if len(marks) > MAX_MARKS:
            raise ValueError(f"a stream has at most {MAX_MARKS:,} marks")
        self.change(stream, marks=tuple(sorted(marks, key=lambda marked: marked.start)))

    def configure(self, rules: Rules) -> list[str]:
        """Follow new rules. A stream that cannot keeps its settings; the reasons are returned."""
        self.rules = rules
        self.ignored.clear()
        self.admitting = dict(self.numbers)
        problems = []
        for name, number in self.numbers.items():
            stream = self.definitions[number]
            try:
                self.change(stream)
            except ValueError as error:
                problems.append(f"{name!r} keeps its settings: {error}")
            if self.ignores(name):
                del self.admitting[name]
                if not self.gates["ended"][number]:
                    self._end(np.array([number]), int(self.gates["arrived"][number]))
        self.revision += 1
        return problems

    def ignores(self, name: str) -> bool:
        return name in self.ignored or self.rules.ignores(name)

    def tick(self, tick: Tick) -> None:
        silent, given_up, expired = overdue(self.gates, tick, self.rules.expire_after)
        self._end(given_up, tick.now)
        silent = np.setdiff1d(silent, given_up)
        if len(silent):
            self.gates["silent_since"][silent] = tick.now
            self.events.append(silent_alerts(self.gates, silent, self.gates["samples"][silent]))
        if len(expired):
            for number in expired.tolist():
                self._set_expired(self.definitions[number], True)
            self.events.append(Expiry(expired.tolist()))
