"""One order for a partition's records and its producers' messages, which no open transaction can hold up.

Kafka gives a reader of committed messages nothing past an open transaction. So nodes' records, which are in
no transaction, are read uncommitted. A producer's message only counts once a marker of the partition's owner
says that all transactions before it have ended; it is then read again, as committed, unless it was aborted.
The markers are in the journal too, so every reader finds the same order: that of the offsets, except that
records overtake the messages from an open transaction on.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator

from confluent_kafka import Message

from monitor.cluster.messages import Assembler, Framed, end_of, frame_of, offset_of

MARKER = "marker"  # a record of this id holds "<the stable offset> <how far its writer had read by then>"

# The offset before which all has been applied; if records have overtaken it, also the end of the last.
Position = int | tuple[int, int]


def first_offset(position: Position) -> int:
    return position if isinstance(position, int) else position[0]


class Sequencer:
    """`committed(start, stop)` gives the committed messages between two offsets, in portions."""

    def __init__(self, position: Position, committed: Callable[[int, int], Iterable[list[Message]]]) -> None:
        self._committed, self._assembler = committed, Assembler()
        self.read, self._applied = (position, 0) if isinstance(position, int) else position
        self.pending = range(0)  # the offsets among which producers' messages wait for a marker
        self.held: deque[Framed] = deque()  # the records behind those
        self.markers = 0

    def position(self, before: int | None = None) -> Position:
        """After all that has been given, or only the producers' messages `before` an offset."""
        waiting = [*self.pending[:1], *map(offset_of, self._assembler.parts[:1])]
        waiting += [offset_of(self.held[0].first)] if self.held else []
        first = min([before or self.read, *waiting])
        return first if first >= self._applied else (first, self._applied)

    def take(self, messages: Iterable[Message]) -> Iterator[Framed | list[Message]]:
        """Given the next uncommitted messages, the records and producers' messages to apply."""
        for message in messages:
            self.read = end_of(message)
            if not (frame := frame_of(message)):
                self.pending = range(self.pending.start if self.pending else self.read - 1, self.read)
                continue
            record = self._assembler.take(message, *frame)
            if record and record.id == MARKER:
                yield from self._settle(record)
            elif record and end_of(record.first) > self._applied:
                self.held.append(record)
            while self.held and offset_of(self.held[0].first) <= min(self.pending[:1], default=self.read):
                yield self._release()

    def _settle(self, marker: Framed) -> Iterator[Framed | list[Message]]:
        self.markers += 1
        try:
            stable, read = (min(int(number), offset_of(marker.first)) for number in marker.data.split())
        except ValueError:
            yield marker  # to be set aside, like any record that cannot be read
            return
        while self.held and (offset := offset_of(self.held[0].first)) < max(stable, read):
            yield from self._admit(min(stable, offset))
            yield self._release()
        yield from self._admit(stable)

    def _release(self) -> Framed:
        self._applied = end_of(self.held[0].first)
        return self.held.popleft()

    def _admit(self, stop: int) -> Iterator[list[Message]]:
        if self.pending and self.pending.start < stop:
            for messages in self._committed(self.pending.start, min(stop, self.pending.stop)):
                self.pending = range(end_of(messages[-1]), self.pending.stop)
                yield [message for message in messages if not frame_of(message)]
            self.pending = range(stop, self.pending.stop)
