"""The journal's messages: nodes' records, cut into parts that Kafka takes, among producers' JSON."""

from collections.abc import Iterator
from typing import NamedTuple

from confluent_kafka import Message

HEADER = "sigmawatch-part"  # "<the record's id> <this part's number> <how many parts>"
PART = 900_000  # bytes; brokers take 1 MB by default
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


def offset_of(message: Message) -> int:
    return message.offset() or 0


def end_of(message: Message) -> int:
    """The position after a message."""
    return offset_of(message) + 1


def frame_of(message: Message) -> tuple[str, int, int] | None:
    """The three parts of `HEADER`, or None for a producer's message."""
    try:
        if not (headers := message.headers()):
            return None
        id_, number, count = dict(headers)[HEADER].decode().split()  # type: ignore[union-attr]
        return id_, int(number), int(count)
    except (KeyError, ValueError, AttributeError, SystemError):  # the last: a header's name is no UTF-8
        return None


class Assembler:
    """A record counts for nothing if another node's message comes before its last part, as when its writer
    has died.
    """

    def __init__(self) -> None:
        self._id = ""
        self.parts: list[Message] = []  # of the record that is not whole yet

    def take(self, message: Message, id_: str, number: int, count: int) -> Framed | None:
        """The record that this part completes, if any."""
        if (id_, number) != (self._id, len(self.parts)):
            self.parts = []
            if number:
                return None
        self._id = id_
        self.parts.append(message)
        if len(self.parts) < count:
            return None
        whole, self.parts = self.parts, []
        return Framed(whole[0], id_, b"".join(part.value() or b"" for part in whole))
