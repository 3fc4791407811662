"""Rows that are in no Parquet file yet.

They go to the end of a plain file, one for each width and checkpoint. It is never synced, since the journal
can make it again, so under load it is deleted before the system gets round to writing it.
"""

import mmap
import os
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from monitor.engine.rows import LATE, Numbers, Rows
from monitor.jit.arrays import Ints
from monitor.storage.extents import BEGINNING, END, Ranges, Times
from monitor.storage.packing import (
    INDEX,
    KEY,
    NAN,
    READING,
    SEAL,
    TIME,
    VALUES,
    counting_sort,
    pack,
    unpack,
    verify,
)

BLOCK = 1 << 14  # rows that a reader looks through, or passes over, at a time
SORTED = 1 << 16  # values sorted at a time: whole row groups, and enough to seldom wait for the GIL
SUFFIX, FORMAT_1 = ".words", ".rows"


def seal(rows: Rows) -> Ints:
    """The words of one step."""
    sealed = np.empty((rows.size + 1, VALUES + 4 * rows.channels), np.int64)
    total = pack(*rows[:4], *(column.view(np.int64) for column in rows[4:]), sealed)
    sealed[-1] = 0
    sealed[-1, :TIME] = SEAL, total
    return sealed


def _keys(words: Ints) -> Numbers:
    return words[:, KEY].astype(np.int32)


def _pick(words: Ints, chosen: NDArray[np.uint32]) -> Rows:
    size, channels = len(chosen), (words.shape[1] - VALUES) // 4
    rows, bands, readings = Rows.empty(channels, size), np.empty((3, size, channels)), np.empty(size)
    unpack(words, words.view(np.float64), chosen, *rows[:6], bands, readings)
    return rows._replace(bands=bands.transpose(1, 2, 0), readings=readings)


def _sealed(words: Ints) -> Numbers | None:
    """The keys of the rows up to the last seal, or None if the words are not those that were sealed."""
    keys = np.empty(len(words), np.int32)
    size = verify(words, keys)
    return None if size < 0 else keys[:size]


def _frozen(words: Ints) -> Ints:
    """Read-only, as a mapped file is, so that each kernel has one signature."""
    words.flags.writeable = False
    return words


def by_stream(words: Ints) -> Iterator[Rows]:
    """The rows of sealed steps, sorted by stream and index, in parts of a bounded size. All, or an error."""
    keys = _sealed(_frozen(words))
    if keys is None or len(keys) < len(words):
        raise OSError("a file in the data folder's recent/ is damaged: restart the service to rebuild it")
    order = np.empty(len(keys), np.uint32)
    order = order[: counting_sort(keys, np.zeros(keys.max() + 1, np.int64), order)]
    del keys
    step = max(4 * SORTED // (words.shape[1] - VALUES), 1)
    for start in range(0, len(order), step):
        yield _pick(words, order[start : start + step])


def _create(path: str, flags: int) -> int:
    """No mode of `open` creates a file without either emptying it or forcing writes to its end."""
    return os.open(path, flags | os.O_CREAT, 0o666)


def _widened(old: Ints) -> Ints:
    """Format 1's words, which had neither late rows nor readings nor bands, as today's."""
    seals = old[:, KEY] == SEAL
    words = np.full((len(old), VALUES + 4 * (old.shape[1] - READING)), NAN)
    words[:, :READING], words[:, VALUES::4] = old[:, :READING], old[:, READING:]
    words[:, KEY] += _keys(old) + 1
    # Its seals held the sum of all steps so far. What they missed of the old words, they now miss of the new.
    added = np.cumsum((words.sum(axis=1) - old.sum(axis=1)) * ~seals)
    words[seals, INDEX] = np.diff(old[seals, INDEX] + added[seals], prepend=0)
    return _frozen(words)


class RecentFile:
    """A file as a reader sees it. Its rows stay readable after it is deleted."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.first, self.channels = map(int, path.stem.split("-"))  # its first step, and its width
        self.damage = ""
        self._size, self._words = 0, np.empty((0, 0), np.int64)  # bytes, and what they hold
        self._spans: dict[int, Ints] = {}  # by block: the bounds of late rows' times, and of the others'

    def load(self, checked: bool) -> Ints:
        """Map the file's whole rows. If `checked`, those up to the last seal, or none if that fails."""
        is_old = self.path.suffix == FORMAT_1
        width = READING + self.channels if is_old else VALUES + 4 * self.channels
        with self.path.open("rb") as file:
            size = file.seek(0, os.SEEK_END) // (8 * width) * (8 * width)
            if size == self._size:
                return self._words
            data = mmap.mmap(file.fileno(), size, access=mmap.ACCESS_READ) if size else b""
        words = np.frombuffer(data, np.int64).reshape(-1, width)
        if is_old:
            words = _widened(words)
        if checked:
            if (keys := _sealed(words)) is None:
                self.damage = f"{self.path} is damaged, as after a power cut: the service rebuilds it"
            words = words[: 0 if keys is None else len(keys)]
        self._size, self._words = size, words
        return self._words

    def _meets(self, start: int, block: Ints, times: Times) -> bool:
        """Late rows have bounds of their own, or every block would span from the backlog to the present."""
        if start not in self._spans:
            real, late = block[:, KEY] != SEAL, block[:, INDEX] == LATE
            kinds = block[real & late, TIME], block[real & ~late, TIME]
            self._spans[start] = np.array([(t.min(initial=END), t.max(initial=BEGINNING)) for t in kinds])
        return bool(times.meet(*self._spans[start].T).any())

    def find(self, wanted: Ranges, times: Times | None = None) -> Iterator[Rows]:
        """The wanted rows, in parts from the newest back."""
        words = self._words
        firsts = wanted.streams + 1j * wanted.starts  # complex numbers sort as pairs do
        for start in reversed(range(0, len(words), BLOCK)):
            block = words[start : start + BLOCK]
            if times and len(block) == BLOCK and not self._meets(start, block, times):
                continue
            streams = _keys(block) >> 1
            near = np.flatnonzero((streams >= wanted.streams[0]) & (streams <= wanted.streams[-1]))
            if times:
                near = near[times.meet(*[block[near, TIME]] * 2)]
            streams, indices = streams[near], block[near, INDEX]
            slots = firsts.searchsorted(streams + 1j * indices, "right") - 1
            near = near[(slots >= 0) & (wanted.streams[slots] == streams) & (indices < wanted.stops[slots])]
            if len(near):
                yield _pick(block, near.astype(np.uint32))


class _Written(NamedTuple):
    first: int  # step
    channels: int
    size: int = 0  # bytes, as far as its writer has come


class Recent:
    def __init__(self, folder: Path, writable: bool) -> None:
        self._folder, self._writable = folder, writable
        self._growing: dict[int, _Written] = {}  # by width
        self._whole: deque[_Written] = deque()
        self._seen: dict[Path, RecentFile] = {}
        self._loading = threading.Lock()
        if writable:
            folder.mkdir(exist_ok=True)
            for file in self._listed():
                file.path.unlink()

    def _path(self, file: _Written) -> Path:
        return self._folder / f"{file.first}-{file.channels}{SUFFIX}"

    def _listed(self) -> list[RecentFile]:
        paths = (path for path in self._folder.glob("[0-9]*-[0-9]*") if path.suffix in (SUFFIX, FORMAT_1))
        self._seen = seen = {path: self._seen.get(path) or RecentFile(path) for path in paths}
        return sorted(seen.values(), key=lambda file: file.first)

    def append(self, step: int, parts: list[Rows]) -> None:
        """Rows of different widths. A call that failed can be repeated: it writes over what it left."""
        grown = {}
        for rows in parts:
            file = self._growing.get(rows.channels) or _Written(step, rows.channels)
            words = seal(rows)
            with open(self._path(file), "r+b", opener=_create) as sink:
                sink.seek(file.size)
                sink.write(words.data)
            grown[rows.channels] = file._replace(size=file.size + words.nbytes)
        self._growing |= grown

    def cut(self) -> None:
        """A checkpoint will cover the steps so far, so later ones go to new files."""
        self._whole += sorted(self._growing.values())
        self._growing = {}

    def between(self, after: int, step: int) -> Iterator[tuple[int, int, Iterator[Rows]]]:
        """The rows between two cuts: each width, about how many values it has, and its rows by stream."""
        files = [file for file in self._whole.copy() if after < file.first <= step]
        for channels in {file.channels for file in files}:
            parts = [self._read_whole(file) for file in files if file.channels == channels]
            words = np.concatenate(parts) if len(parts) > 1 else parts[0]
            yield channels, channels * len(words), by_stream(words)

    def _read_whole(self, file: _Written) -> Ints:
        """With every row, or not at all: the journal is trimmed on the strength of it."""
        words = RecentFile(path := self._path(file)).load(checked=False)
        if words.nbytes != file.size:
            raise OSError(f"{path} has been cut short: restart the service to rebuild it")
        return words

    def forget(self, step: int) -> None:
        while self._whole and self._whole[0].first <= step:
            self._whole.popleft()
        covered = [file.path for file in self._listed() if file.first <= step]
        for path in covered:
            self._seen.pop(path, None)
            with suppress(PermissionError):  # on Windows, while it is being read: it goes the next time
                path.unlink()

    def view(self, channels: int) -> list[RecentFile]:
        """The files of one width as they are now, oldest first."""
        found = []
        for file in self._listed():
            if file.channels == channels:
                with self._loading, suppress(FileNotFoundError):  # a checkpoint has just covered it
                    file.load(checked=not self._writable)
                    found.append(file)
        return found
