"""What a wire format makes of a request: a batch, and an account of the samples that are not in it."""

import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from monitor.detectors.times import SECOND
from monitor.engine.admission import MAX_AHEAD
from monitor.engine.batch import Batch
from monitor.ingest.grouping import FAULTY, OWN, group
from monitor.ingest.series import SeriesTable, TooLargeError
from monitor.jit.arrays import Flags, Floats, Ints

MAX_SAMPLES = 1_000_000  # in one request


@dataclass(slots=True)
class Decoded:
    batch: Batch
    name_of: Callable[[int], str]  # a run's stream
    samples: int  # that were sent, with the markers that end a series
    skipped: Counter[str]  # samples, by reason
    problems: list[str]  # the first few reasons for those that were refused
    other_name: Callable[[int], str] = str  # for a run with a source, if its name belongs to another

    @property
    def refused(self) -> int:
        return self.skipped["invalid"] + self.skipped["future"]

    def renamed(self, runs: Flags) -> Batch:
        """Some of the runs, under their other names."""
        batch, counts = self.batch, np.diff(self.batch.bounds).astype(np.int64)
        names, rows = list(map(self.other_name, np.flatnonzero(runs).tolist())), np.repeat(runs, counts)
        columns = counts[runs], batch.flags[runs], batch.times[rows], batch.values[rows]
        return Batch.named(batch.received, names, *columns)


def check_size(samples: int) -> None:
    if samples > MAX_SAMPLES:
        raise TooLargeError(f"{MAX_SAMPLES:,} samples")


def gather(table: SeriesTable, series: Ints, times: Ints, values: Floats) -> Decoded:
    """One run for each series, which is a row of the table. A sample from the far future costs no other."""
    now, size, names = time.time_ns(), len(series), table.names
    kinds, scratch = np.frombuffer(table.flags, np.uint8), np.frombuffer(table.scratch, np.int32)
    of_run, latest, order = np.empty((3, size), np.int64)
    flags, bounds = np.empty(size, np.uint8), np.zeros(size + 1, np.int32)
    samples = series, times, values.view(np.int64)
    runs, left_out = group(kinds, scratch, *samples, now + MAX_AHEAD, of_run, flags, bounds, latest, order)
    order, of_run = order[: bounds[runs]], of_run[:runs]
    columns = flags[:runs], np.empty(0, np.int64), times[order], values[order].reshape(-1, 1)
    batch = Batch(now, *table.address(of_run), bounds[: runs + 1], *columns)
    if (sources := np.frombuffer(table.sources, np.int32)[of_run]).any():
        batch.sources = sources
    decoded = Decoded(batch, lambda run: names[of_run[run]], size, Counter(), [])
    if left_out:
        faulty, ahead = series[kinds[series] == FAULTY], (times > now + MAX_AHEAD) & (kinds[series] < OWN)
        future = int(ahead.sum())
        decoded.skipped.update(ignored=left_out - len(faulty) - future, invalid=len(faulty), future=future)
        decoded.problems += [names[row] for row in dict.fromkeys(faulty[:10].tolist())]
        if future:
            name, when = names[series[ahead][0]], np.datetime64(int(times[ahead][0]) // SECOND, "s")
            decoded.problems.append(f"{name}: the timestamp {when}Z is more than a day ahead of the service")
    return decoded
