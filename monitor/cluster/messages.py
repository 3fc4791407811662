"""The journal's messages: nodes' records, cut into parts that Kafka takes, among producers' JSON."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from confluent_kafka import Message

HEADER = "sigmawatch-part"  # "<the record's id> <this part's number> <how many parts>"
PART = 900_000  # bytes; brokers take 1 MB by default
HELD = 4 << 20  # bytes of producers' messages that may come between two parts of a record
OVERHEAD = 200  # bytes that a message takes beside its value


class Framed(NamedTuple):
    """A node's record, whole again. Its place in the journal is that of its first part."""

    first: Message
    id: str
    data: bytes


def parts(id_: str, data: bytes) -> Iterator[tuple[bytes, dict[str, str | bytes | None]]]:
    """The value and headers of each message of a record."""
    starts = range(0, len(data), PART)
    for number, start in enumerate(starts):
        yield data[start : start + PART], {HEADER: f"{id_} {number} {len(starts)}"}


def end_of(message: Message) -> int:
    """The position after a message."""
    return (message.offset() or 0) + 1


def _frame(message: Message) -> tuple[str, int, int] | None:
    try:
        if not (headers := message.headers()):
            return None
        id_, number, count = dict(headers)[HEADER].decode().split()  # type: ignore[union-attr]
        return id_, int(number), int(count)
    except (KeyError, ValueError, AttributeError, SystemError):  # the last: a header's name is no UTF-8
        return None


class Assembler:
    """Gives the same entries in the same order to every reader, from whichever entry it starts after.

    Producers' messages that land among a record's parts wait, and follow the record. A record counts for
    nothing if another node's message comes before its last part, as when its writer has died, or if more
    than `HELD` comes before its next.
    """

    def __init__(self) -> None:
        self._id = ""
        self._parts: list[Message] = []
        self._held: list[Message] = []
        self._size = 0  # of those held since the last part

    @property
    def unfinished(self) -> bool:
        return bool(self._parts)

    def take(self, messages: Iterable[Message]) -> Iterator[Framed | Message]:
        for message in messages:
            if frame := _frame(message):
                yield from self._take_part(message, *frame)
            elif self._parts:
                self._held.append(message)
                self._size += OVERHEAD + len(message.key() or b"") + len(message.value() or b"")
                if self._size > HELD:
                    yield from self._release()
            else:
                yield message

    def _take_part(self, message: Message, id_: str, number: int, count: int) -> Iterator[Framed | Message]:
        if (id_, number) != (self._id, len(self._parts)):
            yield from self._release()
            if number:
                return
        self._id, self._size = id_, 0
        self._parts.append(message)
        if len(self._parts) >= count:
            yield Framed(self._parts[0], id_, b"".join(part.value() or b"" for part in self._parts))
            yield from self._release()

    def _release(self) -> list[Message]:
        held, self._held, self._parts = self._held, [], []
        return held
