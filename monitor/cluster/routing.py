"""Which partition a stream is in, and a batch taken apart by partition."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from monitor.cluster.murmur import partition_keys
from monitor.detectors.inputs import MAX_CHANNELS
from monitor.engine.admission import Outcome
from monitor.engine.admission_state import RECEIPT, TIMED
from monitor.engine.batch import Batch, Names
from monitor.engine.settings import Machine, Rules
from monitor.jit.arrays import Ints

Machines = tuple[Machine, ...]


@functools.lru_cache(2)
def _keys(machines: Machines) -> Callable[[str], str]:
    rules = Rules(machines=machines)
    return functools.lru_cache(1 << 17)(lambda name: rules.machine_of(name) or name)


def partitions_of(names: list[str] | Names, partitions: int, machines: Machines = ()) -> Ints:
    """Where a Java producer puts messages with these keys. A machine's member goes where the machine does.

    >>> partitions_of(["pump-1", "température"], 12).tolist()
    [7, 9]
    """
    if machines:
        names = list(map(_keys(machines), names))
    names, found = Names.of(names), np.empty(len(names), np.int64)
    partition_keys(names.text, names.lengths, partitions, found)
    return found


@functools.lru_cache(1024)  # a request asks more than once
def partition_of(name: str, partitions: int, machines: Machines = ()) -> int:
    return partitions_of([name], partitions, machines).item()


class Part(NamedTuple):
    """Some of a batch's runs as a batch of their own, and where its runs and rows were."""

    batch: Batch
    runs: Ints
    rows: Ints


def split(batch: Batch, partitions: int, machines: Machines = ()) -> dict[int, Part]:
    """The runs of each partition, in the order that they had."""
    every = Names.of(batch.names)
    of_run = partitions_of(every, partitions, machines)[~batch.streams]
    counts = np.diff(batch.bounds).astype(np.int64)
    of_row = np.repeat(of_run, counts)
    parts = {}
    for number in np.flatnonzero(np.bincount(of_run)).tolist():
        runs, rows = np.flatnonzero(of_run == number), np.flatnonzero(of_row == number)
        names = every.pick(~batch.streams[runs])
        times = batch.times[rows] if len(batch.times) else batch.times
        part = Batch.named(batch.received, names, counts[runs], batch.flags[runs], times, batch.values[rows])
        if len(batch.offsets):
            part.offsets = batch.offsets[runs]
        if len(batch.sources):
            part.sources = batch.sources[runs]
        for run, channel_names in batch.channel_names.items():
            if of_run[run] == number:
                part.channel_names[int(np.searchsorted(runs, run))] = channel_names
        parts[number] = Part(part, runs, rows)
    return parts


def joined(batch: Batch, parts: dict[int, Part], outcomes: dict[int, Outcome]) -> Outcome:
    """What became of a batch, from what became of its parts."""
    receipts, indices = np.zeros(len(batch.streams), RECEIPT), np.empty(len(batch.values), np.int64)
    reasons: dict[int, str] = {}
    for number, (_, runs, rows) in parts.items():
        outcome = outcomes[number]
        receipts[runs], indices[rows] = outcome.receipts, outcome.indices
        reasons |= {int(runs[run]): reason for run, reason in outcome.reasons.items()}
    return Outcome(receipts, batch.bounds, indices, dict(sorted(reasons.items())))


def check(batch: Batch) -> None:
    """Refuse a batch from another process unless its columns agree, since the kernels check no bounds."""
    columns = (
        batch.streams,
        batch.bounds,
        batch.flags,
        batch.offsets,
        batch.times,
        batch.values,
        batch.sources,
    )
    layout = [(column.dtype.str, column.ndim) for column in columns]
    if layout != [("<i4", 1), ("<i4", 1), ("|u1", 1), ("<i8", 1), ("<i8", 1), ("<f8", 2), ("<i4", 1)]:
        raise ValueError("the batch's columns have the wrong types")
    if isinstance(batch.names, Names):
        _check_names(batch.names)
    runs, (rows, channels) = len(batch.streams), batch.values.shape
    if not (
        len(batch.flags) == runs == len(batch.bounds) - 1
        and {len(batch.offsets), len(batch.sources)} <= {0, runs}
        and (len(batch.times) == rows or not (len(batch.times) or (batch.flags & TIMED).any()))
        and 1 <= channels <= MAX_CHANNELS
        and (batch.bounds[0], batch.bounds[-1]) == (0, rows)
        and (batch.bounds[:-1] <= batch.bounds[1:]).all()
        and ((batch.streams < 0) & (batch.streams >= -len(batch.names))).all()
        and all(0 <= run < runs for run in batch.channel_names)
    ):
        raise ValueError("the batch's columns do not fit together")


def _check_names(names: Names) -> None:
    text, lengths = names.text, names.lengths
    if (text.dtype.str, text.ndim, lengths.dtype.str, lengths.ndim) != ("|u1", 1, "<i4", 1):
        raise ValueError("the columns of the batch's names have the wrong types")
    if lengths.min(initial=0) < 0 or lengths.sum() != len(text):
        raise ValueError("the columns of the batch's names do not fit together")
