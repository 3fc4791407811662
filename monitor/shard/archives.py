"""The streams that have left memory, which the catalog can find before the store has them."""

from monitor.engine.definition import Definition
from monitor.engine.events import Event, Restored
from monitor.storage.streams import Streams


class StoredArchives:
    """Whoever changes or reads the catalog may call this, under the same lock."""

    def __init__(self, streams: Streams) -> None:
        self._streams = streams
        self._by_name: dict[str, Definition] = {}  # those that the store has yet to commit
        self._by_number: dict[int, Definition] = {}
        self.count = streams.count_archived()

    def follow(self, events: list[Event]) -> list[Definition]:
        """Take note of a record's events. Returns the streams that left, for `committed`."""
        left = [each for each in events if isinstance(each, Definition) and (each.archived or each.deleted)]
        for stream in left:
            self._by_name[stream.name] = self._by_number[stream.number] = stream
        self.count += sum(not stream.deleted for stream in left)
        self.count -= sum(isinstance(event, Restored) for event in events)
        return left

    def committed(self, left: list[Definition]) -> None:
        for stream in left:
            if self._by_name.get(stream.name) is stream:
                del self._by_name[stream.name]
            if self._by_number.get(stream.number) is stream:
                del self._by_number[stream.number]

    def find(self, name: str) -> Definition | None:
        if name in self._by_name:
            return None if self._by_name[name].deleted else self._by_name[name]
        return next(iter(self._streams.archived_by_name([name])), None) if self.count else None

    def definition(self, number: int) -> Definition:
        return self._by_number.get(number) or self._streams.by_number([number])[0]
