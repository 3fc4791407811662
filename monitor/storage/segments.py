"""The score log's Parquet files. Each is immutable, of one width, and sorted by stream and index."""

import functools
import os
import posixpath
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.fs
import pyarrow.parquet as pq

from monitor.engine.rows import NO_BANDS, NO_READINGS, Rows, expand
from monitor.jit.arrays import Floats, Ints
from monitor.storage.database import FORMAT
from monitor.storage.extents import Extents, chained

GROUP_VALUES = 1 << 15  # in a row group, which is the least that a read decodes
SYNC_BYTES = 2 << 20  # of a growing file at a time, since the journal's syncs queue behind each
TIMESTAMP = pa.timestamp("ns", "UTC")
BAND = ("expected", "lower", "upper")

Names = Callable[[list[int]], list[str]]  # of the streams with these numbers


class UnreachableError(OSError):
    """A shelf on another machine does not answer just now, which says nothing of its files."""


class DamagedError(OSError):
    """A file was read, and is not what was written."""


class Segment(NamedTuple):
    """A file."""

    name: str
    channels: int
    oldest: float  # when its rows were first written, by the store's clock
    newest: float
    size: int  # rows
    streams: int

    @classmethod
    def of(cls, name: str, channels: int, oldest: float, newest: float, extents: Extents) -> "Segment":
        return cls(name, channels, oldest, newest, extents.size, len(np.unique(extents.streams)))


def new_name(channels: int) -> str:
    return f"channels={channels}/{uuid.uuid4().hex}.parquet"


def group_size(channels: int) -> int:
    return max(GROUP_VALUES // channels, 1024)


def band_columns(rows: Rows) -> dict[str, Floats]:
    """Expected, lower and upper, each shaped like the values."""
    if not len(rows.bands):
        return dict.fromkeys(BAND, np.full(rows.values.shape, np.nan))
    return {name: np.ascontiguousarray(rows.bands[:, :, k]) for k, name in enumerate(BAND)}


def reading_column(rows: Rows) -> Floats:
    return rows.readings if len(rows.readings) else np.full(rows.size, np.nan)


def _arrow(column: np.ndarray) -> pa.Array:
    """`pa.array` gives up the GIL, and under load waits to get it back for longer than the column takes."""
    flat = pa.Array.from_buffers(pa.from_numpy_dtype(column.dtype), column.size, [None, pa.py_buffer(column)])
    is_wide = column.ndim == 2 and column.shape[1] > 1
    return pa.FixedSizeListArray.from_arrays(flat, column.shape[1]) if is_wide else flat


def _names(extents: Extents, group: int, names_of: Names) -> pa.ChunkedArray:
    """Each row's name. Every row group has a dictionary of just its own."""
    streams, codes = np.unique(extents.streams, return_inverse=True)
    names = pa.array(names_of(streams.tolist()), pa.string())
    codes = np.repeat(codes.astype(np.int32), extents.counts)
    chunks = []
    for start in range(0, len(codes), group):
        some = codes[start : start + group]
        own = names[some[0] : some[-1] + 1]
        chunks.append(pa.DictionaryArray.from_arrays(_arrow(some - some[0]), own, safe=False))
    return pa.chunked_array(chunks, pa.dictionary(pa.int32(), pa.string()))


def _table(rows: Rows, extents: Extents, names_of: Names) -> pa.Table:
    columns = {
        "stream": _names(extents, group_size(rows.channels), names_of),
        "stream_number": _arrow(rows.streams),
        "index": _arrow(rows.indices),
        "generation": _arrow(rows.generations),
        "timestamp": _arrow(rows.times).view(TIMESTAMP),
        "value": _arrow(rows.values),
        "score": _arrow(rows.scores),
        **{name: _arrow(column) for name, column in band_columns(rows).items()},
        **({"reading": _arrow(reading_column(rows))} if rows.channels == 1 else {}),
    }
    schema = pa.schema(pa.field(name, column.type, nullable=False) for name, column in columns.items())
    return pa.table(columns, schema)


def _encodings(channels: int, compact: bool) -> dict[str, str]:
    """With numbers' bytes laid apart, those that seldom change form long runs, as in a rounded band."""
    split = [name + ".list.element" * (channels > 1) for name in BAND + ("value",) * compact]
    steady = dict.fromkeys(("index", "timestamp"), "DELTA_BINARY_PACKED")
    return steady | dict.fromkeys(split + ["score", "reading"] * compact, "BYTE_STREAM_SPLIT")


def _rows(table: pa.Table, positions: Ints, extents: Extents, channels: int) -> Rows:
    def column(name: str, *shape: int) -> np.ndarray:
        cells = table[name].combine_chunks()
        cells = cells.flatten() if pa.types.is_nested(cells.type) else cells
        return cells.to_numpy().reshape(-1, *shape).take(positions, axis=0)

    return Rows(
        np.repeat(extents.streams, extents.counts),
        column("generation"),
        extents.indices(),
        column("timestamp").view(np.int64),
        column("value", channels),
        column("score"),
        np.stack([column(name, channels) for name in BAND], 2) if BAND[0] in table.column_names else NO_BANDS,
        column("reading") if "reading" in table.column_names else NO_READINGS,
    )


def sync(path: str | Path) -> None:
    """Make a file durable, or a folder's list of files where the system can."""
    if os.name == "posix" or Path(path).is_file():
        descriptor = os.open(path, os.O_RDONLY if os.name == "posix" else os.O_RDWR)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def make_folder(folder: Path) -> None:
    """Create a folder and its parents, so that they survive a power cut."""
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        sync(folder.parent)


class Shelf:
    """The folder of these files, on any filesystem that Arrow has."""

    def __init__(self, filesystem: pyarrow.fs.FileSystem, root: str) -> None:
        self.filesystem, self.root = filesystem, root
        self._is_local = filesystem.type_name == "local"
        self._footer = functools.lru_cache(64)(self._read_footer)

    def path(self, name: str) -> str:
        return f"{self.root}/{name}"

    def _draft(self, path: str) -> str:
        folder, name = posixpath.split(path)
        return f"{folder}/.{name}.draft"

    @contextmanager
    def _creating(self, name: str) -> Iterator[str]:
        """Where to write a file, which then appears whole and durably.

        An object store sees to that itself. It needs no folders, and making one asks about the whole bucket.
        """
        path = self.path(name)
        if not self._is_local:
            yield path
            return
        make_folder(Path(path).parent)
        yield (draft := self._draft(path))
        sync(draft)
        self.filesystem.move(draft, path)
        sync(Path(path).parent)

    def write(
        self, name: str, channels: int, parts: Iterable[Rows], names_of: Names, compact: bool
    ) -> Extents:
        """Durably write sorted rows, and return where they are. A `compact` file is slower to write."""
        extents, group, written, synced = [], group_size(channels), 0, 0
        with (
            self._creating(name) as path,
            pq.ParquetWriter(
                path,
                _table(Rows.empty(channels), Extents.join([]), names_of).schema,
                filesystem=self.filesystem,
                compression="zstd" if compact else "lz4",
                use_dictionary=["stream"],
                column_encoding=_encodings(channels, compact),
                write_statistics=["stream", "timestamp"],
                write_page_checksum=True,
                write_batch_size=group,
                store_schema=False,
            ) as writer,
        ):
            for rows in parts:
                begins = np.zeros(rows.size, np.bool_)
                begins[::group] = True
                found = Extents.of(rows.streams, rows.indices, rows.times, begins)
                writer.write_table(_table(rows, found, names_of), group)
                extents.append(found._replace(rows=found.rows + written))
                written += rows.size
                if self._is_local and (size := Path(path).stat().st_size) >= synced + SYNC_BYTES:
                    sync(path)
                    synced = size
            writer.add_key_value_metadata({"sigmawatch.format": str(FORMAT)})
        return Extents.join(extents)

    def delete(self, name: str) -> None:
        for path in [self.path(name)] + [self._draft(self.path(name))] * self._is_local:
            with suppress(FileNotFoundError):
                self.filesystem.delete_file(path)

    def names(self) -> list[str]:
        everything = pyarrow.fs.FileSelector(self.root, allow_not_found=True, recursive=True)
        files = (info.path for info in self.filesystem.get_file_info(everything) if info.is_file)
        return [path.removeprefix(f"{self.root}/") for path in files]

    @contextmanager
    def _reading(self) -> Iterator[None]:
        """The system's errors have a number and may pass. Those without are about the file's bytes."""
        try:
            yield
        except (OSError, pa.ArrowInvalid) as error:
            if isinstance(error, FileNotFoundError | UnreachableError) or getattr(error, "errno", None):
                raise
            raise DamagedError(" ".join(str(error).split())) from error

    def _read_footer(self, name: str) -> tuple[pq.FileMetaData, Ints]:
        """A file's footer, and the bounds of its row groups."""
        footer = pq.read_metadata(self.path(name), filesystem=self.filesystem)
        sizes = [footer.row_group(group).num_rows for group in range(footer.num_row_groups)]
        return footer, np.cumsum([0, *sizes])

    def _read_groups(self, name: str, groups: list[int], columns: list[str]) -> pa.Table:
        with self.filesystem.open_input_file(self.path(name)) as source:
            footer, remote = self._footer(name)[0], not self._is_local
            file = pq.ParquetFile(source, metadata=footer, page_checksum_verification=True, pre_buffer=remote)
            return file.read_row_groups(groups, columns, use_threads=False)

    def check(self, name: str) -> None:
        """Raise if a file is missing or cut short."""
        with self._reading():
            pq.read_metadata(self.path(name), filesystem=self.filesystem)

    def read(self, segment: Segment, extents: Extents, bands: bool = True) -> Rows:
        """Some of a file's rows. Only the row groups that hold them are read."""
        columns = ["generation", "timestamp", "value", "score", "reading", *BAND * bands]
        with self._reading():
            bounds = self._footer(segment.name)[1]
            ends = extents.rows, extents.rows + extents.counts - 1
            first, last = (bounds.searchsorted(rows, "right") - 1 for rows in ends)
            needed = np.bincount(expand(first, last - first + 1), minlength=len(bounds) - 1) > 0
            table = self._read_groups(segment.name, np.flatnonzero(needed).tolist(), columns)
        skipped = np.cumsum(np.diff(bounds) * ~needed)
        return _rows(table, expand(extents.rows - skipped[first], extents.counts), extents, segment.channels)

    def survey(self, name: str) -> Extents:
        """A file's extents, by what the file itself says."""
        parts, columns = [], ["stream_number", "index", "timestamp"]
        with self._reading():
            for group, start in enumerate(self._footer(name)[1][:-1].tolist()):
                table = self._read_groups(name, [group], columns)
                streams, indices, times = (table[column].to_numpy() for column in columns)
                found = Extents.of(streams, indices, times.view(np.int64), np.arange(len(table)) == 0)
                parts.append(found._replace(rows=found.rows + start))
        return chained(parts)[0]
