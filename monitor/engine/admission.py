"""A batch becomes rows: names get numbers, repeats are skipped, and each run gets a verdict."""

from dataclasses import dataclass
from itertools import repeat

import msgspec
import numpy as np

from monitor.engine import admission_state as admission
from monitor.engine.admission_state import (
    ADMITTED,
    AHEAD,
    COUNTER,
    FULL,
    HOLE,
    IGNORED,
    INVALID,
    SECOND,
    WIDTH,
)
from monitor.engine.batch import Batch
from monitor.engine.catalog import Catalog
from monitor.engine.records import LimitError
from monitor.engine.rows import Numbers, Rows
from monitor.engine.settings import Overrides
from monitor.jit.arrays import Ints, Records

MAX_AHEAD = 86_400 * SECOND
MAX_IGNORED = 200_000  # names whose verdict is remembered
NO_OVERRIDES = Overrides()
SKIPPED = ("repeat", "ignored", "invalid", "future", "hole", "width", "limit")  # why, for each verdict


@dataclass(slots=True)
class Outcome:
    """What became of a batch."""

    receipts: Records  # a RECEIPT for each run
    bounds: Numbers  # the batch's
    indices: Ints  # for each row as it was sent, its index in its stream, or -1
    reasons: dict[int, str]  # for each run that was refused

    @property
    def accepted(self) -> int:
        return int(self.receipts["accepted"].sum())

    def skipped(self) -> dict[str, int]:
        """How many rows were not stored, for each of `SKIPPED`."""
        rows = np.diff(self.bounds) - self.receipts["accepted"]
        counts = np.bincount(self.receipts["verdict"], rows, len(SKIPPED))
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
    outcome = Outcome(
        np.zeros(len(batch.streams), admission.RECEIPT), batch.bounds, np.empty(size, np.int64), {}
    )
    order: Ints | slice = slice(None)
    if not admission.is_orderly(batch.bounds, batch.times, batch.received + MAX_AHEAD):
        _refuse_far_future(batch, outcome)
        order = _order(batch)
    streams = _prepare_streams(catalog, batch, outcome)
    times = np.empty(size, np.int64) if not len(batch.times) else batch.times[order].copy()
    values = batch.values[order].copy()
    indices, (owners, generations) = np.empty(size, np.int64), np.empty((2, size), np.int32)
    accepted, silent = admission.admit(
        catalog.gates,
        streams,
        batch.bounds,
        batch.flags,
        batch.offsets,
        batch.received,
        times,
        values,
        indices,
        owners,
        generations,
        outcome.receipts,
    )
    outcome.indices[order] = indices
    if silent:
        heard = (outcome.receipts["accepted"] > 0) | (batch.flags & admission.ENDED > 0)
        heard &= outcome.receipts["verdict"] == ADMITTED
        numbers, first = np.unique(streams[heard].astype(np.int64), return_index=True)
        receipts = outcome.receipts[heard][first]
        catalog.close_silences(numbers, receipts["samples"] - receipts["accepted"], batch.received)
    _explain(catalog, batch, streams, outcome)
    rows = Rows(owners[:accepted], generations[:accepted], indices, times, values, np.full(accepted, np.nan))
    if accepted < size:
        new = indices >= 0
        rows = rows._replace(indices=indices[new], times=times[new], values=values[new])
    if accepted:
        catalog.events.append(rows)
    return outcome


def _refuse(outcome: Outcome, run: int, verdict: int, reason: str) -> None:
    outcome.receipts["verdict"][run] = verdict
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
    if not (
        admission.find_unusual(catalog.gates, batch.streams, batch.flags, unusual) or batch.channel_names
    ):
        return batch.streams
    streams = batch.streams.copy()
    unusual[list(batch.channel_names)] = True
    if batch.names:
        ignored = np.fromiter(map(catalog.ignored.__contains__, batch.names), np.bool_, len(batch.names))
        runs = np.flatnonzero(streams < 0)
        runs = runs[ignored[~streams[runs]]]
        outcome.receipts["verdict"][runs], unusual[runs] = IGNORED, False
    for run in np.flatnonzero(unusual & (outcome.receipts["verdict"] == ADMITTED)).tolist():
        try:
            streams[run] = number = _prepare_stream(catalog, batch, run)
            if number < 0:
                outcome.receipts["verdict"][run] = IGNORED
        except _HoleError:
            outcome.receipts["verdict"][run] = HOLE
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
    number = catalog.numbers.get(name, -1)
    samples = catalog.gates["samples"][number] if number >= 0 else 0
    ahead = len(batch.offsets) and batch.offsets[run] > samples  # a hole, unless an earlier run fills it
    if ahead and number < 0:
        raise _HoleError
    has_rows = batch.bounds[run + 1] > batch.bounds[run]
    if not has_rows and (number >= 0 or batch.flags[run] & admission.ENDED):
        return number
    called_counter = bool(batch.flags[run] & COUNTER)
    channels = batch.values.shape[1] if has_rows else 0
    names = tuple(batch.channel_names[run]) if has_rows and run in batch.channel_names else None
    if number < 0:
        return catalog.create(name, NO_OVERRIDES, called_counter, channels=channels, channel_names=names)
    stream = catalog.definitions[number]
    if stream.channels not in (0, channels):
        return number
    if names and stream.channel_names not in (None, names):
        raise ValueError(f"the stream's channels are {list(stream.channel_names or ())}, not {list(names)}")
    if ahead:
        return number
    gate, names = catalog.gates[number], stream.channel_names or names
    if gate["expired"]:
        catalog.revive(stream)
    if (channels, names) != (stream.channels, stream.channel_names) or called_counter > gate[
        "called_counter"
    ]:
        gate["called_counter"] |= called_counter
        catalog.change(stream, channels=channels, channel_names=names)
    return number


def _explain(catalog: Catalog, batch: Batch, streams: Numbers, outcome: Outcome) -> None:
    verdicts = outcome.receipts["verdict"]
    for run in np.flatnonzero(verdicts > IGNORED).tolist():
        if run in outcome.reasons:
            continue
        if verdicts[run] == HOLE:
            samples = outcome.receipts["samples"][run]
            reason = f"the offset {batch.offsets[run]} leaves a hole: the stream has {samples} samples"
        elif verdicts[run] == WIDTH:
            channels = catalog.definitions[streams[run]].channels
            reason = f"the stream has {channels} channels, but these rows have {batch.values.shape[1]}"
        else:
            reason = "a timestamp leaps ahead of both the service's clock and the stream's usual interval"
        outcome.reasons[run] = reason
