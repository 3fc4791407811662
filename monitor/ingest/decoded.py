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
    names: list[str]  # of the table's rows
    of_run: Ints  # each run's row
    of_sample: Ints  # each sample's, with the markers that end a series
    faulty: Flags  # which samples were refused here
    skipped: Counter[str]  # samples, by reason
    problems: list[str]  # the first few reasons for those that were refused
    unread: int = 0  # samples that were refused before their series was known
    points: Ints | None = None  # each sample's data point, in a format that counts those
    other_name: Callable[[str, int], str] | None = None  # for a name and a source, if it belongs to another

    def name_of(self, run: int) -> str:
        return self.names[self.of_run[run]]

    def tally(self, refused_runs: list[int]) -> tuple[int, int]:
        """How many samples or points were taken, and how many refused."""
        lost = self.faulty
        if refused_runs:
            lost = lost | np.isin(self.of_sample, self.of_run[refused_runs])
        sent, refused = len(lost), int(np.count_nonzero(lost))
        if self.points is not None:
            sent, refused = int(self.points.max(initial=-1)) + 1, len(np.unique(self.points[lost]))
        return sent - refused, refused + self.unread

    def renamed(self, runs: Flags) -> Batch:
        """Some of the runs, under their other names."""
        batch, counts = self.batch, np.diff(self.batch.bounds).astype(np.int64)
        assert self.other_name, "only a format with other names gives its runs sources"
        names = map(self.names.__getitem__, self.of_run[runs].tolist())
        others = list(map(self.other_name, names, batch.sources[runs].tolist()))
        rows = np.repeat(runs, counts)
        columns = counts[runs], batch.flags[runs], batch.times[rows], batch.values[rows]
        return Batch.named(batch.received, others, *columns)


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
    named, streams = table.address(of_run)
    batch = Batch(now, named, streams, bounds[: runs + 1], *columns)
    if table.has_sources:
        batch.sources = np.frombuffer(table.sources, np.int32)[of_run]
    decoded = Decoded(batch, names, of_run, series, np.zeros(size, np.bool_), Counter(), [])
    if left_out:
        invalid, ahead = kinds[series] == FAULTY, (times > now + MAX_AHEAD) & (kinds[series] < OWN)
        decoded.faulty = invalid | ahead
        decoded.skipped.update(invalid=int(invalid.sum()), future=int(ahead.sum()))
        decoded.skipped["ignored"] = left_out - decoded.skipped.total()
        decoded.problems += [names[row] for row in dict.fromkeys(series[invalid][:10].tolist())]
        if ahead.any():
            name, when = names[series[ahead][0]], np.datetime64(int(times[ahead][0]) // SECOND, "s")
            decoded.problems.append(f"{name}: the timestamp {when}Z is more than a day ahead of the service")
    return decoded
