"""The score log's Parquet files. Each is immutable, of one width, and sorted by stream and index."""

import functools
import os
import posixpath
import uuid
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.fs
import pyarrow.parquet as pq

from monitor.engine.rows import Numbers, Rows, expand
from monitor.jit.arrays import Ints, Records
from monitor.storage.database import FORMAT

GROUP_VALUES = 1 << 15  # in a row group, which is the least that a read decodes
SYNC_BYTES = 2 << 20  # of a growing file at a time, since the journal's syncs queue behind each
TIMESTAMP = pa.timestamp("ns", "UTC")
# A file's directory has one extent for each stream in it, in the order of its rows.
EXTENT = np.dtype([("stream", "<i4"), ("count", "<i4"), ("first", "<i8")])

Namer = Callable[[int], str]


class UnreachableError(OSError):
    """A shelf on another machine does not answer just now, which says nothing of its files."""


class Ranges(NamedTuple):
    """Of each stream, in ascending order, the samples from `start` up to `stop`."""

    streams: Numbers
    starts: Ints
    stops: Ints


class Segment:
    """A file, and where in it each stream's rows are."""

    def __init__(self, name: str, channels: int, oldest: float, newest: float, directory: Records) -> None:
        self.name, self.channels, self.directory = name, channels, directory
        self.oldest, self.newest = oldest, newest  # when its rows were first written, in Unix seconds
        self.streams = directory["stream"].copy()
        self.ends = np.cumsum(directory["count"], dtype=np.int32)
        self.size = int(self.ends[-1])


def new_name(channels: int) -> str:
    return f"channels={channels}/{uuid.uuid4().hex}.parquet"


def _firsts(streams: Numbers) -> Ints:
    begins = np.ones(len(streams), np.bool_)
    np.not_equal(streams[1:], streams[:-1], out=begins[1:])
    return np.flatnonzero(begins)


def _group_size(channels: int) -> int:
    return max(GROUP_VALUES // channels, 1024)


def _arrow(column: np.ndarray) -> pa.Array:
    """`pa.array` gives up the GIL, and under load waits to get it back for longer than the column takes."""
    return pa.Array.from_buffers(pa.from_numpy_dtype(column.dtype), column.size, [None, pa.py_buffer(column)])


def _names(streams: Numbers, firsts: Ints, group: int, name_of: Namer) -> pa.ChunkedArray:
    """Each row's name. Every row group has a dictionary of just its own."""
    names = pa.array(list(map(name_of, streams[firsts].tolist())), pa.string())
    codes = np.repeat(np.arange(len(firsts), dtype=np.int32), np.diff(firsts, append=len(streams)))
    chunks = []
    for start in range(0, len(codes), group):
        some = codes[start : start + group]
        own = names[some[0] : some[-1] + 1]
        chunks.append(pa.DictionaryArray.from_arrays(_arrow(some - some[0]), own, safe=False))
    return pa.chunked_array(chunks, pa.dictionary(pa.int32(), pa.string()))


def _table(rows: Rows, firsts: Ints, name_of: Namer) -> pa.Table:
    values = _arrow(rows.values)
    columns = {
        "stream": _names(rows.streams, firsts, _group_size(rows.channels), name_of),
        "stream_number": _arrow(rows.streams),
        "index": _arrow(rows.indices),
        "generation": _arrow(rows.generations),
        "timestamp": _arrow(rows.times).view(TIMESTAMP),
        "value": values if rows.channels == 1 else pa.FixedSizeListArray.from_arrays(values, rows.channels),
        "score": _arrow(rows.scores),
    }
    schema = pa.schema(pa.field(name, column.type, nullable=False) for name, column in columns.items())
    return pa.table(columns, schema)


class Shelf:
    """The folder of these files, on any filesystem that Arrow has."""

    def __init__(self, filesystem: pyarrow.fs.FileSystem, root: str) -> None:
        self.filesystem, self.root = filesystem, root
        self._footer = functools.lru_cache(64)(self._read_footer)

    def _path(self, name: str) -> str:
        return f"{self.root}/{name}"

    def write(self, name: str, channels: int, parts: Iterable[Rows], name_of: Namer) -> Records:
        """Durably write sorted rows, and return the file's directory."""
        path, extents, synced = self._path(name), [], 0
        group = _group_size(channels)
        self.filesystem.create_dir(posixpath.dirname(path))
        with pq.ParquetWriter(
            self._draft(path),
            _table(Rows.empty(channels), np.empty(0, np.int64), name_of).schema,
            filesystem=self.filesystem,
            compression="lz4",
            use_dictionary=["stream"],
            column_encoding=dict.fromkeys(("index", "timestamp"), "DELTA_BINARY_PACKED"),
            write_statistics=["stream", "timestamp"],
            write_page_checksum=True,
            write_batch_size=group,
            store_schema=False,
        ) as writer:
            for rows in parts:
                firsts = _firsts(rows.streams)
                writer.write_table(_table(rows, firsts, name_of), group)
                synced = self._sync_draft(path, synced)
                counts = np.diff(firsts, append=rows.size)
                extents.append(
                    np.rec.fromarrays([rows.streams[firsts], counts, rows.indices[firsts]], EXTENT)
                )
            writer.add_key_value_metadata({"sigmawatch.format": str(FORMAT)})
        self._publish(path)
        pieces = np.concatenate(extents)
        firsts = _firsts(pieces["stream"])  # a stream may go on from one part into the next
        directory = pieces[firsts]
        directory["count"] = np.add.reduceat(pieces["count"], firsts)
        return directory

    def _draft(self, path: str) -> str:
        """Where a file grows, unseen by other programs. An object store shows only whole files anyway."""
        if self.filesystem.type_name != "local":
            return path
        folder, name = posixpath.split(path)
        return f"{folder}/.{name}.draft"

    def _sync_draft(self, path: str, synced: int) -> int:
        """Sync a draft if it has grown enough past `synced` bytes, and return how many are synced now."""
        draft = self._draft(path)
        if draft == path or (size := Path(draft).stat().st_size) < synced + SYNC_BYTES:
            return synced
        _sync(draft)
        return size

    def _publish(self, path: str) -> None:
        if self._draft(path) == path:
            return
        _sync(self._draft(path))
        self.filesystem.move(self._draft(path), path)
        if os.name == "posix":
            _sync(posixpath.dirname(path))
            _sync(self.root)

    def delete(self, name: str) -> None:
        for path in {self._path(name), self._draft(self._path(name))}:
            if self.filesystem.get_file_info(path).is_file:
                self.filesystem.delete_file(path)

    def _read_footer(self, name: str) -> tuple[pq.FileMetaData, Ints]:
        footer = pq.read_metadata(self._path(name), filesystem=self.filesystem)
        return footer, np.cumsum(
            [0] + [footer.row_group(group).num_rows for group in range(footer.num_row_groups)]
        )

    def read(self, segment: Segment, wanted: Ranges) -> Rows | None:
        """The wanted rows that a file has. Only the row groups that hold them are read."""
        found = np.minimum(np.searchsorted(segment.streams, wanted.streams), len(segment.streams) - 1)
        extents = segment.directory[found]
        stops = extents["first"] + extents["count"]
        starts = np.maximum(wanted.starts, extents["first"])
        counts = np.maximum(np.minimum(wanted.stops, stops) - starts, 0) * (
            extents["stream"] == wanted.streams
        )
        if not counts.any():
            return None
        positions = expand(segment.ends[found] - (stops - starts), counts)
        try:
            footer, bounds = self._footer(segment.name)
            per_group = np.diff(np.searchsorted(positions, bounds))
            with self.filesystem.open_input_file(self._path(segment.name)) as source:
                file = pq.ParquetFile(
                    source, metadata=footer, page_checksum_verification=True, pre_buffer=False
                )
                groups = np.flatnonzero(per_group).tolist()
                table = file.read_row_groups(
                    groups, ["generation", "timestamp", "value", "score"], use_threads=False
                )
        except (OSError, pa.ArrowInvalid) as error:
            kind = FileNotFoundError if isinstance(error, FileNotFoundError) else OSError
            raise kind(
                f"the score log's file {self._path(segment.name)} is damaged or gone: {error}"
            ) from error
        positions -= np.repeat(np.cumsum(np.diff(bounds) * (per_group == 0)), per_group)
        values = table["value"].combine_chunks()
        columns = (
            table["generation"].to_numpy(),
            table["timestamp"].to_numpy().view(np.int64),
            (values if segment.channels == 1 else values.flatten()).to_numpy().reshape(-1, segment.channels),
            table["score"].to_numpy(),
        )
        generations, times, samples, scores = (column.take(positions, axis=0) for column in columns)
        return Rows(
            np.repeat(wanted.streams, counts), generations, expand(starts, counts), times, samples, scores
        )


def _sync(path: str) -> None:
    descriptor = os.open(path, os.O_RDONLY if os.name == "posix" else os.O_RDWR)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
