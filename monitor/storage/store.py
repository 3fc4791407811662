"""What scoring leaves behind, kept in step: rows, alerts, definitions, and the checkpoint that covers them.

The scorer's output is committed in numbered steps, without a sync, since the journal can make it again. A
checkpoint is synced. After a restart the steps past it are dropped, and the journal's tail is replayed.
"""

import threading
import time
from contextlib import suppress
from pathlib import Path

import cramjam
import msgspec
import numpy as np
import pyarrow.fs

from monitor.engine.admission_state import GATE
from monitor.engine.definition import Definition
from monitor.engine.events import Alerts
from monitor.engine.rows import Rows, with_fields
from monitor.engine.scorer import Image, Scorer
from monitor.engine.settings import Rules
from monitor.jit.arrays import Ints, Records
from monitor.storage import alerts, compaction, migration, scorelog, streams
from monitor.storage.codec import decode, encode
from monitor.storage.database import DISK_ERRORS, Database
from monitor.storage.recent import Recent
from monitor.storage.scorelog import ScoreLog
from monitor.storage.segments import Namer, Ranges, Segment, Shelf

SCHEMA = f"""
{scorelog.SCHEMA}; {alerts.SCHEMA}; {streams.SCHEMA};
CREATE TABLE checkpoint (step INTEGER, data BLOB)
"""
LOG = "log.db"


class Checkpoint(msgspec.Struct):
    """The engine after the journal's record at `position`, whose output ends with `step`."""

    position: int | tuple[int, int]  # as the journal counts
    step: int
    rules: Rules
    gates: Records
    scorer: Image
    late: list[Rows] = []  # late samples that had yet to be checked for repeats

    def packed(self) -> bytes:
        return bytes(cramjam.zstd.compress(encode(self), level=1))


class Store:
    def __init__(self, folder: Path, shelf: Shelf | None = None, writable: bool = True) -> None:
        self.database = Database(folder / LOG, SCHEMA if writable else None, upgrade=migration.upgrade_log)
        if writable:
            with self.database.write() as db:
                alerts.add_columns(db)
        shelf = shelf or Shelf(pyarrow.fs.LocalFileSystem(), (folder / "scores").as_posix())
        self.log = ScoreLog(self.database, shelf, Recent(folder / "recent", writable))
        self.streams = streams.Streams(self.database)
        self._unwritten: dict[int, list[Alerts]] = {}  # by step
        self._flushing = threading.Lock()

    def recover(self) -> tuple[Checkpoint | None, list[Definition]]:
        """Go back to the checkpoint, and return it with the streams that were not archived then."""
        self.log.remove_strays()
        with self.database.write() as db:
            step, data = db.execute("SELECT * FROM checkpoint").fetchone() or (0, None)
            db.execute("DELETE FROM alerts WHERE step > ?", (step,))
        checkpoint = None if data is None else decode(bytes(cramjam.zstd.decompress(data)), Checkpoint)
        if checkpoint:
            checkpoint.gates = with_fields(checkpoint.gates, GATE)
            for name, empty in msgspec.structs.asdict(Scorer([]).image()).items():
                if isinstance(empty, np.ndarray):
                    setattr(
                        checkpoint.scorer, name, with_fields(getattr(checkpoint.scorer, name), empty.dtype)
                    )
        return checkpoint, self.streams.recover(step)

    def commit(
        self, step: int, rows: list[Rows], changed: list[Alerts], definitions: list[Definition]
    ) -> None:
        """Alerts wait for a `flush`: each rewrites a page of the database, which many can then share."""
        if changed:
            self._unwritten[step] = changed
        if definitions:
            self.flush()
            with self.database.write() as db:
                self.streams.write(db, step, definitions)
                deleted = [(stream.number,) for stream in definitions if stream.deleted]
                db.executemany("DELETE FROM alerts WHERE stream = ?", deleted)
        self.log.recent.append(step, rows)  # last, since the writes above can be repeated if this fails

    def flush(self) -> None:
        """Write the alerts committed so far. Any thread may call this."""
        with self._flushing:
            if steps := self._unwritten.copy():
                with self.database.write() as db:
                    alerts.write(db, time.time(), [(step, some) for step in steps for some in steps[step]])
                for step in steps:
                    del self._unwritten[step]

    def history(self, stream: int | None, start: int = 0, limit: int = -1) -> tuple[Alerts, int]:
        """A page of one stream's alerts or of all, newest first, and how many there are."""
        with suppress(*DISK_ERRORS):  # a full disk should not hide the earlier ones
            self.flush()
        with self.database.read() as db:
            return alerts.read(db, stream, start, limit)

    def checkpoint(self, step: int, packed: bytes, name_of: Namer) -> None:
        """Move the recent rows, which were `cut` at `step`, to files. Then the journal may be trimmed."""
        self.flush()
        added = self.log.file_recent(step, time.time(), name_of)
        with self.database.write(sync=True) as db:
            self.log.swap(db, added, [])
            self.streams.prune(db, scorelog.filed_step(db), step)
            db.execute("DELETE FROM checkpoint")
            db.execute("INSERT INTO checkpoint VALUES (?, ?)", (step, packed))
        self.log.recent.forget(step)

    def segments(self) -> list[Segment]:
        with self.database.read() as db:
            return self.log.segments(db)

    def merge(self, span: float, name_of: Namer) -> bool:
        """Merge some small files, written within `span` seconds, into one. False if none need it."""
        chosen = compaction.next_merge(self.segments(), span)
        if chosen:
            self._rewrite(chosen, compaction.extent_of(chosen), name_of)
        return bool(chosen)

    def retire(self, before: float, needed_from: Ints, name_of: Namer) -> Ints:
        """Remove what was written `before`, but for each stream's rows from `needed_from` on.

        Returns the streams that keep old rows for that reason.
        """
        holding = [np.empty(0, np.int64)]
        for segment in self.segments():
            if segment.newest >= before or segment.streams[-1] >= len(needed_from):
                break
            kept = compaction.still_needed(segment, needed_from)
            holding.append(kept.streams.astype(np.int64))
            if 2 * (kept.stops - kept.starts).sum() > segment.size:
                break  # not worth rewriting yet, and thinning later files first would leave holes
            self._rewrite([segment], kept, name_of)
        with self.database.write() as db:
            db.execute("DELETE FROM alerts WHERE written < ? AND NOT open", (before,))
        return np.unique(np.concatenate(holding))

    def _rewrite(self, old: list[Segment], kept: Ranges, name_of: Namer) -> None:
        new = []
        if len(kept.streams):
            parts = compaction.merged(self.log.shelf, old, kept)
            new.append(self.log.write(old[0].channels, old[0].oldest, old[-1].newest, parts, name_of))
        with self.database.write(sync=True) as db:
            self.log.swap(db, new, old)
        self.log.remove_strays([segment.name for segment in old])

    def close(self) -> None:
        self.database.close()
