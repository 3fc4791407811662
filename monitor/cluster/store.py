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
from monitor.jit.arrays import Records
from monitor.storage.database import FORMAT
from monitor.storage.segments import Namer, Ranges, Segment, Shelf, UnreachableError

MANIFEST = "cluster.json"
POINTER = "store.uri"  # the file in a node's data folder that names its store


class Manifest(msgspec.Struct):
    cluster: str
    journal: str  # Kafka's id of the topic, which another topic of the same name would not have
    partitions: int
    format: int = FORMAT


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
        try:
            yield
        except OSError:
            self.require_reachable()
            raise

    def read(self, segment: Segment, wanted: Ranges) -> Rows | None:
        try:
            with self._reading():
                return super().read(segment, wanted)
        except (UnreachableError, FileNotFoundError):
            raise
        except OSError:  # the store answers now, but may not have a moment ago
            with self._reading():
                return super().read(segment, wanted)

    def write(self, name: str, channels: int, parts: Iterable[Rows], name_of: Namer) -> Records:
        """Never into an empty mount point, where the file would be gone once the store is back."""
        self.require_reachable()
        directory = super().write(name, channels, parts, name_of)
        self.require_reachable()
        return directory

    def get(self, name: str) -> bytes:
        with self._reading(), self.filesystem.open_input_stream(self._path(name)) as source:
            return source.read()

    def put(self, name: str, data: bytes | memoryview) -> None:
        path = self._path(name)
        if self.filesystem.type_name == "local":
            self.filesystem.create_dir(self.root)
        with self.filesystem.open_output_stream(self._draft(path)) as sink:
            sink.write(data)
        self._publish(path)

    def _draft(self, path: str) -> str:
        draft = super()._draft(path)
        return draft if draft == path else f"{draft}.{self.writer}"

    def delete(self, name: str) -> None:
        self.untidy = True

    def names(self) -> list[str]:
        self.require_reachable()
        everything = pyarrow.fs.FileSelector(self.root, allow_not_found=True, recursive=True)
        files = (info.path for info in self.filesystem.get_file_info(everything) if info.is_file)
        return [path.removeprefix(f"{self.root}/") for path in files]

    def sweep(self, names: list[str], kept: list[str]) -> None:
        """Delete those of `names` that are neither `kept` nor drafts of such."""
        stems = set(map(stem, kept))
        for name in names:
            if stem(name) not in stems:
                super().delete(name)

    def manifest(self) -> Manifest | None:
        if not self.filesystem.get_file_info(self._path(MANIFEST)).is_file:
            return None
        found = msgspec.json.decode(self.get(MANIFEST), type=Manifest)
        if found.format > FORMAT:
            raise ValueError(
                f"{self.root} has format {found.format}, and this sigmawatch reads formats 1 to {FORMAT}"
            )
        return found


def stem(name: str) -> str:
    return posixpath.basename(name).lstrip(".").partition(".")[0]


def absolute(uri: str) -> str:
    return uri if "://" in uri else Path(uri).resolve().as_posix()


def open_store(uri: str) -> SharedShelf:
    return SharedShelf(*pyarrow.fs.FileSystem.from_uri(absolute(uri)))
