"""The store that a cluster's nodes share: a folder, or a bucket.

    cluster.json                                     which journal it belongs to
    scores/partition=3/channels=1/<random>.parquet   the score log
    snapshots/partition=3/...                        a file for each stream's detector
    checkpoints/partition=3/...                      which of those files count, and all else

Files are written once, under names that no other node uses.
"""

import posixpath
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
import pyarrow.fs

from monitor.engine.rows import Rows
from monitor.engine.settings import Machine
from monitor.storage.database import FORMAT
from monitor.storage.extents import Extents
from monitor.storage.segments import Names, Shelf, UnreachableError

MANIFEST = "cluster.json"
POINTER = "store.uri"  # the file in a node's data folder that names its store


class Manifest(msgspec.Struct):
    cluster: str
    journal: str  # Kafka's id of the topic, which another topic of the same name would not have
    partitions: int
    format: int = FORMAT
    machines: tuple[Machine, ...] = ()  # a member lies in its machine's partition


class SharedShelf(Shelf):
    """A folder of the store. A published checkpoint may name any file, so only `sweep` deletes."""

    def __init__(self, filesystem: pyarrow.fs.FileSystem, store: str, folder: str = "") -> None:
        super().__init__(filesystem, posixpath.join(store, folder).rstrip("/"))
        self._store = store
        self.writer = uuid.uuid4().hex[:12]
        self.untidy = False  # whether files have been given up since the last sweep

    def section(self, kind: str, partition: int) -> "SharedShelf":
        return SharedShelf(self.filesystem, self._store, f"{kind}/partition={partition}")

    def require_reachable(self) -> None:
        """An unmounted folder looks empty, so the sign is the one file that is always there."""
        try:
            found = self.filesystem.get_file_info(posixpath.join(self._store, MANIFEST)).is_file
        except OSError as error:
            raise UnreachableError(f"the store {self._store} cannot be reached: {error}") from error
        if not found:
            raise UnreachableError(f"the store {self._store} cannot be reached: its {MANIFEST} is not there")

    @contextmanager
    def _reading(self) -> Iterator[None]:
        with super()._reading():
            try:
                yield
            except OSError as error:
                self.require_reachable()
                if _is_outage(error):
                    raise UnreachableError(f"the store {self._store} cannot be reached: {error}") from error
                raise

    def write(
        self, name: str, channels: int, parts: Iterable[Rows], names_of: Names, compact: bool
    ) -> Extents:
        """Never into an empty mount point, where the file would be gone once the store is back."""
        self.require_reachable()
        extents = super().write(name, channels, parts, names_of, compact)
        self.require_reachable()
        return extents

    def get(self, name: str) -> bytes:
        with self._reading(), self.filesystem.open_input_stream(self.path(name)) as source:
            return source.read()

    def put(self, name: str, data: bytes | memoryview) -> None:
        with self._creating(name) as path, self.filesystem.open_output_stream(path) as sink:
            sink.write(data)

    def _draft(self, path: str) -> str:
        return f"{super()._draft(path)}.{self.writer}"

    def delete(self, name: str) -> None:
        self.untidy = True

    def names(self) -> list[str]:
        self.require_reachable()
        return super().names()

    def sweep(self, names: list[str], kept: list[str]) -> None:
        """Delete those of `names` that are neither `kept` nor drafts of such."""
        stems = set(map(stem, kept))
        for name in names:
            if stem(name) not in stems:
                super().delete(name)

    def manifest(self) -> Manifest | None:
        # With a policy for one prefix, S3 refuses to say that a key is not there, but does list the prefix.
        listed = self.filesystem.get_file_info(pyarrow.fs.FileSelector(self.root, allow_not_found=True))
        if MANIFEST not in (info.base_name for info in listed):
            return None
        found = msgspec.json.decode(self.get(MANIFEST), type=Manifest)
        if found.format > FORMAT:
            raise ValueError(
                f"{self.root} has format {found.format}, and this sigmawatch reads formats 1 to {FORMAT}"
            )
        return found


def _is_outage(error: OSError) -> bool:
    """The store answers now, but may not have a moment ago. Arrow tells why only in its message."""
    return "AWS Error" in str(error) and "ACCESS_DENIED" not in str(error)


def stem(name: str) -> str:
    return posixpath.basename(name).lstrip(".").partition(".")[0]


def absolute(uri: str) -> str:
    return uri if "://" in uri else Path(uri).resolve().as_posix()


def open_store(uri: str) -> SharedShelf:
    return SharedShelf(*pyarrow.fs.FileSystem.from_uri(absolute(uri)))
