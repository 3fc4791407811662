"""A partition's checkpoints in the store. Each is a copy of the shard's two small databases.

One counts once an offset commit names it, and Kafka takes that commit only from the partition's owner. So a
node that has lost the partition without knowing it can write files, but can neither publish nor delete.
"""

import sqlite3
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import cramjam
import msgspec

from monitor.cluster.store import SharedShelf, stem
from monitor.storage.store import LOG

SNAPSHOTS = "snapshots.db"
FILES_IN_USE = {
    LOG: "SELECT name FROM files UNION SELECT name FROM strays",
    SNAPSHOTS: "SELECT CAST(state AS TEXT) FROM snapshots",
}
COMMITTED = ".committed"  # an empty file, written after the commit, for readers that do not ask Kafka


class Checkpoints:
    def __init__(self, store: SharedShelf, partition: int, folder: Path) -> None:
        self.folder = folder
        self.scores, self.snapshots, self._shelf = (
            store.section(kind, partition) for kind in ("scores", "snapshots", "checkpoints")
        )
        self._sequence, self._restored = 0, ""

    def restore(self, committed: str = "") -> None:
        """Copy the newest checkpoint to the folder, if there is one. `committed` is the one Kafka names.

        Kafka forgets the commits of a group that stays empty for days, and then the store's own marks decide.
        """
        # A listing that a new checkpoint overtakes may have neither its mark nor the old one.
        name = max([committed, *(self._marked() or self._marked())])
        self.folder.mkdir(parents=True, exist_ok=True)
        if not name:
            return
        try:
            packed = cramjam.zstd.decompress(self._shelf.get(name))
            databases = msgspec.msgpack.decode(packed, type=dict[str, bytes])
        except (cramjam.DecompressionError, msgspec.DecodeError) as error:
            raise OSError(f"the checkpoint {self._shelf.root}/{name} is damaged: {error}") from error
        for file in FILES_IN_USE:
            (self.folder / file).write_bytes(databases[file])
            with closing(sqlite3.connect(self.folder / file)) as db:
                db.execute("PRAGMA journal_mode = WAL")
        self._sequence, self._restored = int(name.partition("-")[0]), name

    def outdated(self) -> bool:
        """Whether there is a newer checkpoint than the one that was restored."""
        return max(self._marked(), default="") > self._restored

    def _marked(self) -> list[str]:
        return [stem(name) for name in self._shelf.names() if name.endswith(COMMITTED)]

    def publish(self, commit: Callable[[str], None]) -> None:
        """Upload the folder's checkpoint, have `commit` name it, and delete the files that it does not need.

        The store is listed first. If the commit then succeeds, this node was the owner all the while, so a
        listed file that it does not know is a leftover, and not a successor's.
        """
        self.scores.untidy = False
        try:
            self._publish(commit)
        except BaseException:
            self.scores.untidy = True
            raise

    def _publish(self, commit: Callable[[str], None]) -> None:
        listed = {shelf: shelf.names() for shelf in (self.scores, self.snapshots, self._shelf)}
        self._sequence += 1
        name = f"{self._sequence:012}-{self._shelf.writer}"
        (log, scores), (snapshots, states) = self._copy(LOG), self._copy(SNAPSHOTS)
        packed = msgspec.msgpack.encode({LOG: log, SNAPSHOTS: snapshots})
        self._shelf.put(name, bytes(cramjam.zstd.compress(packed, level=1)))
        commit(name)
        self._shelf.put(name + COMMITTED, b"")
        for shelf, kept in ((self._shelf, [name]), (self.scores, scores), (self.snapshots, states)):
            shelf.sweep(listed[shelf], kept)

    def _copy(self, file: str) -> tuple[bytes, list[str]]:
        """A database at one moment, and the files that it names."""
        copy = self.folder / "copy.db"
        copy.unlink(missing_ok=True)
        with closing(sqlite3.connect(self.folder / file, timeout=30)) as db:
            db.execute("PRAGMA synchronous = OFF")
            db.execute("VACUUM INTO ?", (str(copy),))
        with closing(sqlite3.connect(copy)) as db:
            return copy.read_bytes(), [name for (name,) in db.execute(FILES_IN_USE[file])]
