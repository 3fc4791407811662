"""What scoring leaves behind, kept in step: rows, alerts, definitions, and the checkpoint that covers them.

The scorer's output is committed in numbered steps, without a sync, since the journal can make it again. A
checkpoint is synced. After a restart the steps past it are dropped, and the journal's tail is replayed.
"""

import math
import threading
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import msgspec
import numpy as np
import pyarrow.fs

from monitor.engine.catalog import CatalogImage
from monitor.engine.definition import Definition
from monitor.engine.events import Alerts
from monitor.engine.rows import Numbers, Rows
from monitor.engine.scorer import Image
from monitor.incidents.changes import ALERT, Changes, Cursor
from monitor.incidents.mutes import MUTES, Mute
from monitor.jit.arrays import Flags, Ints
from monitor.storage import alerts, compaction, late, migration, scorelog, streams
from monitor.storage.alerts import EVERY, AlertFilter
from monitor.storage.clock import SCHEMA as CLOCK
from monitor.storage.clock import AgeClock
from monitor.storage.codec import compress, decode, decompress
from monitor.storage.database import DISK_ERRORS, Database
from monitor.storage.extents import END, Extents, Ranges
from monitor.storage.recent import Recent
from monitor.storage.scorelog import ScoreLog
from monitor.storage.segments import DamagedError, Segment, Shelf

SCHEMA = f"""
{scorelog.SCHEMA}; {alerts.SCHEMA}; {streams.SCHEMA}; {late.SCHEMA}; {CLOCK};
CREATE TABLE checkpoint (step INTEGER, data BLOB)
"""
LOG = "log.db"
CHECK = 60  # seconds between looks at damaged files


class Checkpoint(msgspec.Struct):
    """The engine after the journal's record at `position`, whose output ends with `step`."""

    position: int | tuple[int, int]  # as the journal counts
    step: int
    catalog: CatalogImage
    scorer: Image
    late: list[Rows] = []  # late samples that had yet to be checked for repeats

    def packed(self) -> bytes:
        return compress(self)


class Store:
    def __init__(
        self,
        folder: Path,
        shelf: Shelf | None = None,
        writable: bool = True,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        files = shelf or Shelf(pyarrow.fs.LocalFileSystem(), (folder / "scores").as_posix())
        self.database = Database(
            folder / LOG, SCHEMA if writable else None, upgrade=lambda db: migration.upgrade_log(db, files)
        )
        if writable:
            with self.database.write() as db:
                alerts.add_columns(db)
        self.streams = streams.Streams(self.database)
        self.log = ScoreLog(self.database, files, Recent(folder / "recent", writable), self.streams.names)
        self._age = AgeClock(self.database, clock)
        self._checked = -math.inf
        self._mutes: tuple[int, list[Mute]] = 0, []  # a checkpoint's step, and its mutes
        self._run, self._horizon = uuid.uuid4().hex, -math.inf
        self._unwritten: dict[int, list[Alerts]] = {}  # by step
        self._flushing = threading.Lock()

    def recover(self) -> tuple[Checkpoint | None, list[Definition]]:
        """Go back to the checkpoint, and return it with the streams that were not archived then."""
        self.log.remove_strays()
        with self.database.write() as db:
            step, data = db.execute("SELECT * FROM checkpoint").fetchone() or (0, None)
            db.execute("DELETE FROM alerts WHERE step > ?", (step,))
        checkpoint = None if data is None else decompress(data, Checkpoint)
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
                    alerts.write(
                        db, self._age.now(), [(step, some) for step in steps for some in steps[step]]
                    )
                for step in steps:
                    del self._unwritten[step]

    def new_among(self, rows: Rows, unlogged: list[Rows]) -> Flags:
        """Which of these late rows are no repeats. `unlogged` are the rows that wait for their commit."""
        return late.new_among(self.database, self.log, rows, unlogged)

    def history(
        self, stream: int | None, start: int = 0, limit: int = -1, wanted: AlertFilter = EVERY
    ) -> tuple[Alerts, int]:
        """A page of one stream's alerts or of all, newest first, and how many there are."""
        with suppress(*DISK_ERRORS):  # a full disk should not hide the earlier ones
            self.flush()
        with self.database.read() as db:
            return alerts.read(db, stream, start, limit, wanted)

    def changes(self, since: Cursor) -> Changes:
        """What a book of incidents that has read up to `since` lacks."""
        anew = since.run != self._run
        since = Cursor() if anew else since
        with suppress(*DISK_ERRORS):
            self.flush()
        with self.database.read() as db:
            latest = "SELECT coalesce(max(step), -1) FROM {}".format
            steps = [db.execute(latest(table)).fetchone()[0] for table in ("definitions", "alerts")]
            found = alerts.select(db, ALERT, "WHERE step > ?", (since.alerts,))
            return Changes(
                Cursor(self._run, *steps), streams.changed(db, since.streams, anew), found, self._horizon
            )

    def mutes(self) -> list[Mute]:
        """As of the checkpoint, which follows each change of them."""
        with self.database.read() as db:
            if (step := scorelog.filed_step(db)) != self._mutes[0]:
                memos = decompress(
                    db.execute("SELECT data FROM checkpoint").fetchone()[0], Checkpoint
                ).catalog.memos
                self._mutes = (
                    step,
                    [decode(memo, Mute) for key, memo in memos.items() if key.startswith(MUTES)],
                )
        return self._mutes[1]

    def checkpoint(self, step: int, packed: bytes) -> None:
        """Move the recent rows, which were `cut` at `step`, to files. Then the journal may be trimmed."""
        self.flush()
        added = self.log.file_recent(step, self._age.now())
        with self.database.write(sync=True) as db:
            self.log.swap(db, added, [])
            self._age.save(db)
            self.streams.prune(db, scorelog.filed_step(db), step)
            db.execute("DELETE FROM checkpoint")
            db.execute("INSERT INTO checkpoint VALUES (?, ?)", (step, packed))
        self.log.recent.forget(step)

    def merge(self, span: float) -> bool:
        """Merge some small files, written within `span` seconds, into one. False if none need it."""
        if self._age.now() - self._checked >= CHECK:
            self.log.check(all_files=self._checked == -math.inf)
            self._checked = self._age.now()
        sound = [segment for segment in self.log.segments() if segment.name not in self.log.damaged]
        if chosen := compaction.next_merge(sound, span):
            self._rewrite(chosen, list(map(self.log.extents, chosen)))
        return bool(chosen)

    def apply_retention(self, retention: float, needed_from: Ints) -> Numbers:
        """Remove what was written over `retention` seconds ago, but each stream's rows from `needed_from` on.

        That is by stream number, and streams past its end keep all. Returns those that keep old rows.
        """
        now, holding = self._age.now(), [np.empty(0, np.int32)]
        for segment in self.log.segments():
            if segment.newest < now - retention:
                numbers = np.unique((extents := self.log.extents(segment)).streams)
                starts = np.append(needed_from, 0).take(numbers, mode="clip")
                kept = extents.select(Ranges(numbers, starts, np.full(len(numbers), END)))
                holding.append(kept.streams)
                if not kept.size or (kept.size < segment.size and segment.name not in self.log.damaged):
                    self._rewrite([segment], [kept])
        with self.database.write() as db:
            db.execute("DELETE FROM alerts WHERE written < ? AND NOT (open OR away)", (now - retention,))
            self._age.save(db)
        self._horizon = max(self._horizon, now - retention)
        return np.unique(np.concatenate(holding))

    def _rewrite(self, old: list[Segment], kept: list[Extents]) -> None:
        new = []
        if any(extents.size for extents in kept):
            span = min(segment.oldest for segment in old), max(segment.newest for segment in old)
            try:
                new.append(self.log.write(old[0].channels, span, compaction.merged(self.log, old, kept)))
            except DamagedError:  # the file has been reported, and is passed over from now on
                return
        with self.database.write(sync=True) as db:
            self.log.swap(db, new, old)
        self.log.remove_strays([segment.name for segment in old])

    def close(self) -> None:
        self.database.close()
