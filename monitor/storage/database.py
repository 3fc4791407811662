"""One SQLite file in WAL mode, shared by threads."""

import shutil
import sqlite3
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from itertools import chain
from pathlib import Path

FORMAT = 2  # of the data folder: every database's tables, the records in them, and the Parquet files

# What a full or failing disk raises.
DISK_ERRORS = (sqlite3.OperationalError, OSError)

Upgrade = Callable[[sqlite3.Connection], None]  # takes a database from format 1 to today's

_SYNCHRONOUS = {False: "PRAGMA synchronous = NORMAL", True: "PRAGMA synchronous = FULL"}


def remove(path: Path) -> None:
    for suffix in ("", "-wal", "-shm"):
        Path(f"{path}{suffix}").unlink(missing_ok=True)


def replace_rows(db: sqlite3.Connection, table: str, rows: Sequence[tuple[object, ...]]) -> None:
    """`executemany` gives up the GIL at each row, and under load waits that long to get it back.

    `table` may be followed by its columns in brackets.
    """
    done = 0
    while done < len(rows):
        count = 1 << min(len(rows) - done, 512).bit_length() - 1  # few sizes, so statements stay prepared
        row = f"({', '.join('?' * len(rows[0]))})"
        values = list(chain.from_iterable(rows[done : done + count]))
        db.execute(f"REPLACE INTO {table} VALUES {', '.join([row] * count)}", values)
        done += count


def _uri(path: Path, mode: str) -> str:
    return f"{path.resolve().as_uri()}?mode={mode}"


def _version(db: sqlite3.Connection) -> int:
    return db.execute("PRAGMA user_version").fetchone()[0]


class Database:
    """Any number of readers, and one writer at a time. Without a `schema` it is opened read-only.

    If it is `synced`, so is each transaction by default, and the log is copied back in small pieces. One of
    an earlier format is upgraded in a single transaction, so a crash leaves it in one format or the other.
    """

    def __init__(
        self, path: Path, schema: str | None, synced: bool = False, upgrade: Upgrade | None = None
    ) -> None:
        self._synced = synced
        self._idle: list[sqlite3.Connection] = []
        self._writing = threading.Lock()
        try:
            with ExitStack() as self._resources:
                self._uri = self._readable(path) if schema is None else _uri(path, "rwc")
                self._writer = self._resources.enter_context(closing(self._connect()))
                self._prepare(path, schema, upgrade)
                self._resources = self._resources.pop_all()
        except sqlite3.DatabaseError as error:
            raise ValueError(f"cannot open {path}: {error}") from error

    def _readable(self, path: Path) -> str:
        """A reader takes a private copy if it would have to write: to upgrade, or to index the WAL."""
        with closing(sqlite3.connect(_uri(path, "ro"), uri=True)) as db:
            try:
                version = _version(db)
            except sqlite3.OperationalError:  # the folder is read-only, so no service is using it
                version = None
            if version is not None and version >= FORMAT:
                return _uri(path, "ro")
            copy = Path(self._resources.enter_context(tempfile.TemporaryDirectory()), path.name)
            if version is None:
                for file in path.parent.glob(f"{path.name}*"):
                    shutil.copyfile(file, copy.with_name(file.name))
            else:
                db.execute("VACUUM INTO ?", (str(copy),))
        return _uri(copy, "rw")

    def _prepare(self, path: Path, schema: str | None, upgrade: Upgrade | None) -> None:
        version = _version(self._writer)
        if version == 0 and schema is not None:
            self._writer.executescript(
                "PRAGMA page_size = 8192; PRAGMA journal_mode = WAL;"
                f"BEGIN; {schema}; PRAGMA user_version = {FORMAT}; COMMIT"
            )
        elif not 0 < version <= FORMAT:
            raise ValueError(f"{path} has format {version}, and this sigmawatch reads formats 1 to {FORMAT}")
        elif version < FORMAT:
            with self.write(sync=True) as db:
                if upgrade:
                    upgrade(db)
                db.execute(f"PRAGMA user_version = {FORMAT}")

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(
            self._uri, uri=True, timeout=30, isolation_level=None, check_same_thread=False
        )
        connection.create_function("casefold", 1, str.casefold, deterministic=True)
        connection.executescript(
            f"{_SYNCHRONOUS[self._synced]}; PRAGMA secure_delete = OFF;"
            f"PRAGMA journal_size_limit = {64 << 20};"
            f"PRAGMA wal_autocheckpoint = {256 if self._synced else 1000}"
        )
        return connection

    @contextmanager
    def read(self) -> Iterator[sqlite3.Connection]:
        """A view of the database at one moment."""
        try:
            connection = self._idle.pop()
        except IndexError:
            connection = self._connect()
        try:
            with connection:
                connection.execute("BEGIN")
                connection.execute("PRAGMA schema_version")  # the moment is that of the first read
                yield connection
        finally:
            self._idle.append(connection)

    @contextmanager
    def write(self, sync: bool | None = None) -> Iterator[sqlite3.Connection]:
        """A transaction. With `sync`, it and all before it survive a power cut."""
        with self._writing:
            if sync is not None:
                self._writer.execute(_SYNCHRONOUS[sync])
            try:
                with self._writer:
                    self._writer.execute("BEGIN IMMEDIATE")
                    yield self._writer
            finally:
                if sync is not None:
                    self._writer.execute(_SYNCHRONOUS[self._synced])

    def close(self) -> None:
        for connection in self._idle:
            connection.close()
        self._resources.close()
