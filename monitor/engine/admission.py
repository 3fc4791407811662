"""A batch becomes rows: names get numbers, repeats are skipped, and each run gets a status."""

from dataclasses import dataclass
from itertools import repeat
from typing import NamedTuple

import msgspec
import numpy as np

from monitor.detectors.times import SECOND
from monitor.engine import admission_state, lifecycle
from monitor.engine.admission_state import (
    ADMITTED,
    AHEAD,
    CLOCKED,
    COUNTER,
    ENDED,
    FULL,
    GAUGE,
    HOLE,
    IGNORED,
    INVALID,
    PERHAPS_LATE,
    RECEIPT,
    STANDBY,
    SUFFIX,
    TAKEN,
    TIMED,
    WIDTH,
)
from monitor.engine.batch import Batch
from monitor.engine.catalog import Catalog
from monitor.engine.records import LimitError
from monitor.engine.rows import NO_READINGS, Numbers, Rows
from monitor.engine.settings import NO_OVERRIDES
from monitor.jit.arrays import Floats, Ints, Records

MAX_AHEAD = 86_400 * SECOND
MAX_IGNORED = 200_000  # names that are remembered as ignored
# Why rows were not stored, for each status but TAKEN, whose rows are sent again under another name.
SKIPPED = ("repeat", "ignored", "invalid", "future", "hole", "width", "limit", "untimed", "replica")


class Late(NamedTuple):
    """Rows that are not past their streams' newest. Only the score log can tell which are repeats."""

    streams: Numbers
    times: Ints
    values: Floats
    runs: Ints  # of the batch


@dataclass(slots=True)
class Outcome:
    """What became of a batch."""

    receipts: Records  # a RECEIPT for each run
    bounds: Numbers  # the batch's
    indices: Ints  # for each row as it was sent, its index in its stream, or -1
    reasons: dict[int, str]  # for each run that was refused
    late: Late | None = None  # the receipts count these as repeats so far

    @property
    def accepted(self) -> int:
        return int(self.receipts["accepted"].sum())

    def skipped(self) -> dict[str, int]:
        """How many rows were not stored, for each of `SKIPPED`."""
        rows = np.diff(self.bounds) - self.receipts["accepted"]
        counts = np.bincount(self.receipts["status"], rows, len(SKIPPED))[:TAKEN]
        return dict(zip(SKIPPED, map(int, counts), strict=True))


def numbered(catalog: Catalog, batch: Batch) -> Batch:
    """The same batch, with numbers in place of the names that the catalog knows."""
    if not batch.names:
        return batch
    names = list(batch.names)
    known = np.fromiter(map(catalog.admitting.get, names, repeat(-1)), np.int32, len(names))
    return with_numbers(batch, known, [names[j] for j in np.flatnonzero(known < 0).tolist()])


def with_numbers(batch: Batch, known: Numbers, rest: list[str]) -> Batch:
    """`known` has the number of each of the batch's names, and is negative for the `rest`."""
    unknown = np.flatnonzero(known < 0)
    known[unknown] = ~np.arange(len(unknown), dtype=np.int32)
    streams = batch.streams.copy()
    by_name = streams < 0
    streams[by_name] = known[~streams[by_name]]
    return msgspec.structs.replace(batch, names=rest, streams=streams)


def admit(catalog: Catalog, batch: Batch) -> Outcome:
    """Judge a batch, and add its new rows to the catalog's events. A run that is refused changes nothing."""
    batch = numbered(catalog, batch)
    size = len(batch.values)
    outcome = Outcome(np.zeros(len(batch.streams), RECEIPT), batch.bounds, np.empty(size, np.int64), {})
    order: Ints | slice = slice(None)
    if not admission_state.is_orderly(batch.bounds, batch.times, batch.received + MAX_AHEAD):
        _refuse_far_future(batch, outcome)
        order = _order(batch)
    streams = _prepare_streams(catalog, batch, outcome)
    times = np.empty(size, np.int64) if not len(batch.times) else batch.times[order].copy()
    values, readings = batch.values[order].copy(), np.empty(size)
    table = catalog.table["admission"], catalog.table.slot_of
    runs = streams, batch.bounds, batch.flags, batch.offsets
    misnamed = np.empty(len(streams), np.bool_)
    if admission_state.find_misnamed(*table, *runs, times, values, outcome.receipts, misnamed):
        for number in streams[misnamed].tolist():
            catalog.call_counter(number, bool(catalog.row(number)["gauge_evidence"] >= 0))
    indices, (owners, generations) = np.empty(size, np.int64), np.empty((2, size), np.int32)
    accepted, behind, counted, eventful = admission_state.admit(
        *table,
        *runs,
        batch.sources,
        batch.received,
        times,
        values,
        readings,
        indices,
        owners,
        generations,
        outcome.receipts,
    )
    if behind:
        late = np.flatnonzero(indices == PERHAPS_LATE)
        late_runs = np.searchsorted(batch.bounds, late, side="right") - 1
        outcome.late, indices[late] = Late(streams[late_runs], times[late], values[late], late_runs), -1
    outcome.indices[order] = indices
    _explain(catalog, batch, streams, outcome)
    if accepted:
        new = slice(None) if accepted == size else indices >= 0
        columns = owners[:accepted], generations[:accepted], indices[new], times[new], values[new]
        kept = readings[new] if counted else NO_READINGS
        catalog.events.append(Rows(*columns, np.full(accepted, np.nan), readings=kept))
    if eventful:
        _close_and_end(catalog, batch, streams, outcome.receipts)
    return outcome


def _close_and_end(catalog: Catalog, batch: Batch, streams: Numbers, receipts: Records) -> None:
    """Close the silences of streams that were heard from, and end those whose last run says so."""
    ends = batch.flags & ENDED > 0
    runs = np.flatnonzero(((receipts["accepted"] > 0) | ends) & (receipts["status"] == ADMITTED))
    numbers, first = np.unique(streams[runs], return_index=True)
    before = (receipts["samples"] - receipts["accepted"])[runs[first]]
    lifecycle.close_silences(catalog, numbers, before, batch.received)
    last = np.unique(streams[runs[::-1]], return_index=True)[1]
    lifecycle.end(catalog, numbers[ends[runs[::-1]][last]], batch.received)


def _refuse(outcome: Outcome, run: int, status: int, reason: str) -> None:
    outcome.receipts["status"][run] = status
    outcome.reasons[run] = reason


def _refuse_far_future(batch: Batch, outcome: Outcome) -> None:
    rows = np.flatnonzero(batch.times > batch.received + MAX_AHEAD)
    runs, first = np.unique(np.searchsorted(batch.bounds, rows, side="right") - 1, return_index=True)
    for run, time in zip(runs.tolist(), batch.times[rows[first]].tolist(), strict=True):
        when = np.datetime64(time // SECOND, "s")
        _refuse(outcome, run, AHEAD, f"the timestamp {when}Z is more than a day ahead of the service's clock")


def _order(batch: Batch) -> Ints:
    """The order of rows in which each run that has no offset is sorted by time."""
    falls = np.flatnonzero(batch.times[1:] < batch.times[:-1]) + 1
    runs = np.searchsorted(batch.bounds, falls, side="right") - 1
    runs = runs[batch.bounds[runs] != falls]
    if len(batch.offsets):
        runs = runs[batch.offsets[runs] < 0]
    run_of_row = np.repeat(np.arange(len(batch.streams)), np.diff(batch.bounds))
    return np.lexsort((np.where(np.isin(run_of_row, runs), batch.times, 0), run_of_row))


def _prepare_streams(catalog: Catalog, batch: Batch, outcome: Outcome) -> Numbers:
    """Each run's stream number. The few runs that create or change a stream are dealt with one by one."""
    unusual = np.empty(len(batch.streams), np.bool_)
    table = catalog.table["admission"], catalog.table.slot_of
    if not (admission_state.find_unusual(*table, batch.streams, batch.flags, unusual) or batch.channel_names):
        return batch.streams
    streams = batch.streams.copy()
    unusual[list(batch.channel_names)] = True
    if batch.names:
        ignored = np.fromiter(map(catalog.ignored.__contains__, batch.names), np.bool_, len(batch.names))
        runs = np.flatnonzero(streams < 0)
        runs = runs[ignored[~streams[runs]]]
        outcome.receipts["status"][runs], unusual[runs] = IGNORED, False
    for run in np.flatnonzero(unusual & (outcome.receipts["status"] == ADMITTED)).tolist():
        try:
            streams[run] = number = _prepare_stream(catalog, batch, run)
            if number < 0:
                outcome.receipts["status"][run] = IGNORED
        except _HoleError:
            outcome.receipts["status"][run] = HOLE
        except ValueError as error:
            _refuse(outcome, run, FULL if isinstance(error, LimitError) else INVALID, str(error))
    return streams


class _HoleError(Exception):
    pass


def _prepare_stream(catalog: Catalog, batch: Batch, run: int) -> int:
    """Make a stream ready for a run, and return its number, or -1 if the run is to be passed over."""
    name = catalog.name_of(batch, run)
    if catalog.ignores(name):
        if len(catalog.ignored) < MAX_IGNORED:
            catalog.ignored.add(name)
        return -1
    stream = catalog.recall(name)
    samples = catalog.row(stream.number)["samples"] if stream else 0
    ahead = len(batch.offsets) and batch.offsets[run] > samples  # a hole, unless an earlier run fills it
    if ahead and not stream:
        raise _HoleError
    rows, flags = batch.bounds[run + 1] - batch.bounds[run], int(batch.flags[run])
    if not rows and (stream or flags & ENDED):
        return stream.number if stream else -1
    channels, timed = batch.values.shape[1] if rows else 0, flags & (TIMED | CLOCKED) > 0
    names = tuple(batch.channel_names[run]) if rows and run in batch.channel_names else None
    declared = flags & (COUNTER | GAUGE)
    if not stream:
        fields = {"channels": channels, "channel_names": names, "timed": timed}
        number = catalog.create(name, NO_OVERRIDES, flags & (COUNTER | SUFFIX) > 0, **fields)
        if declared:
            catalog.row(number)["declared"] = declared
        return number
    row = catalog.row(stream.number)
    taken = len(batch.sources) and batch.sources[run] > 0 and row["source"] not in (0, batch.sources[run])
    if taken or stream.channels not in (0, channels):
        return stream.number
    if names and stream.channel_names not in (None, names):
        raise ValueError(f"the stream's channels are {list(stream.channel_names or ())}, not {list(names)}")
    if ahead:
        return stream.number
    if row["expired"]:
        catalog.revive(stream)
    if declared:
        row["declared"], row["called_counter"] = declared, declared == COUNTER
    catalog.change(stream, channels=channels, channel_names=stream.channel_names or names, timed=timed)
    return stream.number


def _explain(catalog: Catalog, batch: Batch, streams: Numbers, outcome: Outcome) -> None:
    statuses = outcome.receipts["status"]
    for run in np.flatnonzero((statuses > IGNORED) & (statuses < STANDBY)).tolist():
        if run in outcome.reasons:
            continue
        if statuses[run] == HOLE:
            samples = outcome.receipts["samples"][run]
            reason = f"the offset {batch.offsets[run]} leaves a hole: the stream has {samples} samples"
        elif statuses[run] == WIDTH:
            channels = catalog.definitions[streams[run]].channels
            reason = f"the stream has {channels} channels, but these rows have {batch.values.shape[1]}"
        else:
            reason = "the stream is a counter, whose rise per second needs `timestamps`"
        outcome.reasons[run] = reason
