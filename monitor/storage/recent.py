"""Scored rows that are in no Parquet file yet.

They go to the end of a plain file, one for each width and checkpoint. It is never synced, since the journal
can make it again, so under load it is deleted before the system gets round to writing it.
"""

import mmap
import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from monitor.engine.batch import Numbers, Rows, stable_order
from monitor.kernels.arrays import Ints
from monitor.storage.segments import Ranges

END = np.iinfo(np.int64).max
STREAM, INDEX, TIME, SCORE, VALUES = range(5)  # a row's 64-bit words; STREAM has the generation on top
SEAL = -1  # the stream of a row that ends a step, whose INDEX is the sum of the words of all samples so far
PART = 1 << 18  # words in memory at a time


def _pack(rows: Rows, checksum: int) -> Ints:
    sealed = np.zeros((rows.size + 1, VALUES + rows.channels), np.int64)
    words = sealed[:-1]
    words[:, STREAM] = rows.generations.astype(np.int64) << 32 | rows.streams
    words[:, INDEX], words[:, TIME] = rows.indices, rows.times
    words[:, SCORE], words[:, VALUES:] = rows.scores.view(np.int64), rows.values.view(np.int64)
    sealed[-1, :TIME] = SEAL, words.sum(initial=checksum)
    return sealed


def _streams(words: Ints) -> Numbers:
    return words[:, STREAM].astype(np.int32)


def _unpack(words: Ints) -> Rows:
    generations = (words[:, STREAM] >> 32).astype(np.int32)
    values, scores = words[:, VALUES:].copy().view(np.float64), words[:, SCORE].copy().view(np.float64)
    return Rows(_streams(words), generations, words[:, INDEX].copy(), words[:, TIME].copy(), values, scores)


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
        raise OSError(f"{path} is damaged, as after a power cut: start the service to rebuild it")
    return words


def _sorted(words: Ints) -> Iterator[Rows]:
    streams = _streams(words)
    order = stable_order(streams)[np.count_nonzero(streams == SEAL) :]
    step = max(PART // words.shape[1], 1)
    for start in range(0, len(order), step):
        yield _unpack(words.take(order[start : start + step], axis=0))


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
                yield _unpack(words.take(near, axis=0))
            count = min(4 * count, PART)


class _Tail(NamedTuple):
    """Where a file's next step goes."""

    path: Path
    size: int = 0
    checksum: int = 0


class Recent:
    """A file's name is its first step and its width."""

    def __init__(self, folder: Path, writable: bool) -> None:
        self._folder, self._writable = folder, writable
        self._tails: dict[int, _Tail] = {}  # by width
        if writable:
            folder.mkdir(exist_ok=True)
            for _, _, path in self._files():
                path.unlink()

    def _files(self) -> list[tuple[int, int, Path]]:
        named = ((path.stem.split("-"), path) for path in self._folder.glob("[0-9]*-[0-9]*.rows"))
        return sorted((int(step), int(channels), path) for (step, channels), path in named)

    def append(self, step: int, parts: list[Rows]) -> None:
        """Rows of different widths. A call that failed can be repeated: it writes over what it left."""
        tails = {}
        for rows in parts:
            tail = self._tails.get(rows.channels) or _Tail(self._folder / f"{step}-{rows.channels}.rows")
            words = _pack(rows, tail.checksum)
            with open(tail.path, "r+b", opener=_create) as file:
                file.seek(tail.size)
                file.write(words.data)
            tails[rows.channels] = _Tail(tail.path, tail.size + words.nbytes, words[-1, INDEX])
        self._tails |= tails

    def cut(self) -> None:
        """A checkpoint will cover the steps so far, so later ones go to new files."""
        self._tails = {}

    def between(self, after: int, step: int) -> Iterator[tuple[int, Iterator[Rows]]]:
        """The rows between two cuts: each width, and its rows sorted by stream."""
        by_width = defaultdict(list)
        for first, width, path in self._files():
            if after < first <= step:
                by_width[width].append(_map(path, width))
        for width, files in by_width.items():  # there are several only after a checkpoint has failed
            yield width, _sorted(np.concatenate(files) if len(files) > 1 else files[0])

    def forget(self, step: int) -> None:
        for first, _, path in self._files():
            if first <= step:
                with suppress(PermissionError):  # on Windows, while it is being read: it goes the next time
                    path.unlink()

    def view(self, channels: int) -> dict[int, Ints]:
        """The files of one width as they are now, by their first step."""
        files = {}
        for first, width, path in self._files():
            if width == channels:
                with suppress(FileNotFoundError):  # a checkpoint has just covered it
                    words = _map(path, width)
                    files[first] = words if self._writable else _sound(words, path)
        return files
