"""Snapshots whose states lie in the store, so that a checkpoint uploads only those that changed."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from monitor.cluster.store import SharedShelf
from monitor.storage.segments import DamagedError
from monitor.storage.snapshots import Packed, Snapshots

UPLOADS = 8  # at a time, since each mostly waits


class SharedSnapshots(Snapshots):
    """The table holds each state's file name."""

    def __init__(self, path: Path, shelf: SharedShelf) -> None:
        super().__init__(path)
        self._shelf = shelf

    def _fetch(self, stowed: bytes | memoryview) -> bytes:
        try:
            return self._shelf.get(str(stowed, "ascii"))
        except (FileNotFoundError, DamagedError) as error:
            raise ValueError(error) from error

    def _upload(self, snapshot: Packed) -> Packed:
        name = f"{snapshot.stream}-{snapshot.generation}-{snapshot.position}-{self._shelf.writer}"
        self._shelf.put(name, snapshot.state)
        return snapshot._replace(state=name.encode())

    def _stow(self, snapshots: Iterable[Packed]) -> list[Packed]:
        self._shelf.require_reachable()
        with ThreadPoolExecutor(UPLOADS, "upload") as pool:
            return list(pool.map(self._upload, snapshots))
