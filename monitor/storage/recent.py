"""Scored rows that are in no Parquet file yet.

They go to the end of a plain file, one for each width and checkpoint. It is never synced, since the journal
can make it again, so under load it is deleted before the system gets round to writing it.
"""

import mmap
import os
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from monitor.engine.rows import Numbers, Rows
from monitor.jit.arrays import Ints
from monitor.storage.packing import INDEX, STREAM, TIME, VALUES, counting_sort, pack, unpack
from monitor.storage.segments import Ranges

END = np.iinfo(np.int64).max
SEAL = -1  # the stream of a row that ends a step, whose INDEX is the sum of the words of all samples so far
PART = 1 << 18  # words in memory at a time
SORTED = 1 << 17  # values sorted at a time: whole row groups, and enough to seldom wait for the GIL


def _bits(rows: Rows) -> tuple[np.ndarray, ...]:
    return *rows[:4], rows.values.view(np.int64), rows.scores.view(np.int64)


def seal(rows: Rows, checksum: int) -> Ints:
    """The words of one step, given the checksum of those before it."""
    sealed = np.empty((rows.size + 1, VALUES + rows.channels), np.int64)
    total = pack(*_bits(rows), sealed, checksum)
    sealed[-1] = 0
    sealed[-1, :TIME] = SEAL, total
    return sealed


def _streams(words: Ints) -> Numbers:
    return words[:, STREAM].astype(np.int32)


def _pick(words: Ints, chosen: NDArray[np.uint32]) -> Rows:
    rows = Rows.empty(words.shape[1] - VALUES, len(chosen))
    words = words.view()
    words.flags.writeable = False  # as a mapped file is, so that the kernel has one signature
    unpack(words, chosen, *_bits(rows))
    return rows


def _create(path: str, flags: int) -> int:
    """No mode of `open` creates a file without either emptying it or forcing writes to its end."""
    return os.open(path, flags | os.O_CREAT, 0o666)


def _map(path: Path, channels: int) -> Ints:
    """A file's whole rows. They stay readable after it is deleted."""
    width = VALUES + channels
    with path.open("rb") as file:
        size = file.seek(0, os.SEEK_END) // (8 * width) * (8 * width)
        data = mmap.mmap(file.fileno(), size, access=mmap.ACCESS_READ) if size else b""
    return np.frombuffer(data, np.int64).reshape(-1, width)


def _sound(words: Ints, path: Path) -> Ints:
    """The rows up to the last seal."""
    seals = np.flatnonzero(words[:, STREAM] == SEAL)
    if not len(seals):
        return words[:0]
    words = words[: seals[-1] + 1]
    if words.sum() != words[seals].sum(initial=words[-1, INDEX]):
        raise OSError(f"{path} is damaged, as after a power cut: start the service anew to rebuild it")
    return words


def by_stream(words: Ints) -> Iterator[Rows]:
    """The rows of sealed steps, sorted, in parts of a bounded size."""
    streams = _streams(words)
    order = np.empty(len(streams), np.uint32)
    order = order[: counting_sort(streams, np.zeros(streams.max() + 1, np.int64), order)]
    del streams
    step = max(SORTED // (words.shape[1] - VALUES), 1)
    for start in range(0, len(order), step):
        yield _pick(words, order[start : start + step])


def find(files: list[Ints], wanted: Ranges) -> Iterator[Rows]:
    """The wanted rows of some files, in ever larger parts from the newest back."""
    starts, stops = np.zeros((2, wanted.streams[-1] + 2), np.int64)
    starts[wanted.streams], stops[wanted.streams] = wanted.starts, wanted.stops
    count = 1024
    for rest in reversed(files):
        while len(rest):
            rest, words = rest[:-count], rest[-count:]
            streams = _streams(words)
            near = np.flatnonzero((streams >= wanted.streams[0]) & (streams <= wanted.streams[-1]))
            streams, indices = streams[near], words[near, INDEX]
            near = near[(starts[streams] <= indices) & (indices < stops[streams])]
            if len(near):
                yield _pick(words, near.astype(np.uint32))
            count = min(4 * count, PART)


class _File(NamedTuple):
    first: int  # step
    channels: int
    size: int = 0  # bytes, as far as its writer has come
    checksum: int = 0


class Recent:
    def __init__(self, folder: Path, writable: bool) -> None:
        self._folder, self._writable = folder, writable
        self._growing: dict[int, _File] = {}  # by width
        self._whole: deque[_File] = deque()
        if writable:
            folder.mkdir(exist_ok=True)
            for file in self._listed():
                self._path(file).unlink()

    def _path(self, file: _File) -> Path:
        return self._folder / f"{file.first}-{file.channels}.rows"

    def _listed(self) -> list[_File]:
        names = (path.stem.split("-") for path in self._folder.glob("[0-9]*-[0-9]*.rows"))
        return sorted(_File(int(first), int(channels)) for first, channels in names)

    def append(self, step: int, parts: list[Rows]) -> None:
        """Rows of different widths. A call that failed can be repeated: it writes over what it left."""
        grown = {}
        for rows in parts:
            file = self._growing.get(rows.channels) or _File(step, rows.channels)
            words = seal(rows, file.checksum)
            with open(self._path(file), "r+b", opener=_create) as sink:
                sink.seek(file.size)
                sink.write(words.data)
            grown[rows.channels] = file._replace(
                size=file.size + words.nbytes, checksum=int(words[-1, INDEX])
            )
        self._growing |= grown

    def cut(self) -> None:
        """A checkpoint will cover the steps so far, so later ones go to new files."""
        self._whole += sorted(self._growing.values())
        self._growing = {}

    def between(self, after: int, step: int) -> Iterator[tuple[int, Iterator[Rows]]]:
        """The rows between two cuts: each width, and its rows sorted by stream."""
        files = [file for file in self._whole.copy() if after < file.first <= step]
        for channels in {file.channels for file in files}:
            parts = [self._read_whole(file) for file in files if file.channels == channels]
            yield channels, by_stream(np.concatenate(parts) if len(parts) > 1 else parts[0])

    def _read_whole(self, file: _File) -> Ints:
        """With every row, or not at all: the journal is trimmed on the strength of it."""
        path = self._path(file)
        words = _sound(_map(path, file.channels), path)
        if words.nbytes != file.size:
            raise OSError(f"{path} has been cut short: restart the service to rebuild it")
        return words

    def forget(self, step: int) -> None:
        while self._whole and self._whole[0].first <= step:
            self._whole.popleft()
        for file in self._listed():
            if file.first <= step:
                with suppress(PermissionError):  # on Windows, while it is being read: it goes the next time
                    self._path(file).unlink()

    def view(self, channels: int) -> dict[int, Ints]:
        """The files of one width as they are now, by their first step."""
        found = {}
        for file in self._listed():
            if file.channels == channels:
                with suppress(FileNotFoundError):  # a checkpoint has just covered it
                    words = _map(path := self._path(file), channels)
                    found[file.first] = words if self._writable else _sound(words, path)
        return found
