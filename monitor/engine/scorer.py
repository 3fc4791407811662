"""Takes admitted rows through warm-up, detector and alert policy."""

import math
import threading
from collections.abc import Callable, Iterable, Sequence

import msgspec
import numpy as np

from monitor.alerts.notes import BAND, WIDTH
from monitor.detectors.driver import OUTGROWN
from monitor.engine import alerting, dispatch
from monitor.engine.definition import Definition
from monitor.engine.dispatch import (
    DORMANT,
    FAILED,
    NO_KERNEL,
    POLICY_FIELDS,
    PROGRESS,
    SCORING,
    WAITING,
    WARMING,
    first_progress,
)
from monitor.engine.events import Alerts, Ending, Event, Expiry, Restored, joined, weight
from monitor.engine.orders import Fit, Fitted, Output, Retired, Update, Updated
from monitor.engine.parking import Change, Parked, Parking, number_of
from monitor.engine.rows import Numbers, Rows, with_fields
from monitor.engine.states import States
from monitor.engine.table import StreamTable
from monitor.jit.arrays import Floats, Ints, Notes, Records

STEP_VALUES = 1 << 16  # to take at a time, so that results show soon and buffers stay small
SHORT = 16  # rows of a stream in a row, above which sorting them gains nothing
NO_ROOM = "the streams fill their memory (max_memory), so there is none for this one's detector"

COLUMNS = {"progress": PROGRESS} | alerting.COLUMNS


class Image(msgspec.Struct):
    """All of a scorer but its detectors' state, which is a function of the logged samples."""

    numbers: Numbers
    columns: dict[str, Records]  # a row of each for each of `numbers`, unless it is `sparse`
    parked: list[Parked]
    behind: list[Definition]  # the versions in force for streams that have a change parked
    sparse: dict[str, Ints] = {}  # where in `numbers` a column's rows belong; the others are zero

    def column(self, name: str) -> Records:
        rows = with_fields(self.columns.get(name, np.zeros(len(self.numbers), COLUMNS[name])), COLUMNS[name])
        if name not in self.sparse:
            return rows
        whole = np.zeros(len(self.numbers), COLUMNS[name])
        whole[self.sparse[name]] = rows
        return whole


class Scorer:
    """The events of a stream that waits for an order's result are parked, in order, while the others go on.

    One thread writes its tables. Others read them under `lock`, which holds streams in their slots.
    """

    def __init__(
        self,
        definitions: Iterable[Definition] = (),
        image: Image | None = None,
        room: Callable[[], float] = lambda: math.inf,
    ) -> None:
        image = image or Image(np.empty(0, np.int32), {}, [], [])
        self.lock = threading.Lock()
        self.definitions = {stream.number: stream for stream in definitions if not stream.deleted}
        self.definitions |= {stream.number: stream for stream in image.behind}
        kept = np.isin(image.numbers, list(self.definitions))
        self.table = StreamTable(image.numbers[kept], **{name: image.column(name)[kept] for name in COLUMNS})
        self.errors: dict[int, str] = {}  # of the streams that have failed
        self.wide: dict[int, Floats] = {}  # of streams of many channels, each one's latest value and band
        self.archived_samples = 0  # of the streams that have left memory since the start, less those back
        self._states = States(room)
        self.lent: dict[int, Rows] = {}  # rows that are out as an `Update`
        self.output, self._parking = Output(), Parking()
        phases = self.table["progress"]["phase"]
        phases[phases == SCORING] = DORMANT
        self._order_fits(self.table.where((phases == WAITING) | (phases == FAILED)).tolist())
        self._resume(image.parked)

    def image(self) -> Image:
        numbers, parked = self.table.where(), [*self.lent.values(), *self._parking.events()]
        behind = {number_of(event) for event in parked if not isinstance(event, Rows)}
        sparse = {name: alerting.in_use(self.table, name, numbers) for name in alerting.COLUMNS}
        columns = {name: self.table.rows(name, numbers[sparse.get(name, slice(None))]) for name in COLUMNS}
        return Image(numbers, columns, parked, [self.definitions[number] for number in behind], sparse)

    def progress_of(self, number: int) -> np.void:
        return self.table["progress"][self.table.slot_of[number]]

    def open_alerts(self) -> Alerts:
        return alerting.lasting(self.table, "latest", "open")

    def away_alerts(self) -> Alerts:
        """Those that have closed, while their values have yet to return."""
        return alerting.lasting(self.table, "away", "away")

    def unlogged(self) -> list[Rows]:
        """The rows that wait for an order's result, among some that no longer do."""
        return [*self.lent.values(), *self._parking.rows()]

    def failures(self) -> list[tuple[Definition, str]]:
        with self.lock:
            return [(self.definitions[number], error) for number, error in self.errors.items()]

    def snapshot_needs(self) -> tuple[Numbers, Ints, Ints]:
        """The streams whose states are past their snapshots, by how many samples, and their bytes."""
        rows = self.table["progress"]
        slots = np.flatnonzero(
            (rows["phase"] == SCORING) & (rows["position"] > rows["saved"]) & (rows["size"] > 0)
        )
        return (
            self.table.numbers[slots],
            rows["position"][slots] - rows["saved"][slots],
            8 * rows["size"][slots],
        )

    def state_of(self, number: int) -> tuple[int, int, Floats]:
        """A stream's generation and position, and its state there."""
        return (
            self.definitions[number].generation,
            int(self.progress_of(number)["position"]),
            self._states[number],
        )

    def mark_saved(self, number: int, generation: int, position: int) -> None:
        if number in self.table and self.definitions[number].generation == generation:
            self.progress_of(number)["saved"] = position

    def logged(self, rows: Rows) -> None:
        """These rows are now in the score log."""
        dispatch.count_logged(self.table["progress"], self.table.slot_of, rows.streams, rows.indices)

    def collect(self) -> Output:
        output, self.output = self.output, Output()
        return output

    def take(self, events: list[Event]) -> None:
        for event in joined(events):
            match event:
                case Rows():
                    self._score(event)
                case Alerts():
                    slots = self.table.slot_of[event.streams]
                    self.table["progress"]["alerts"][slots] += event.episodes["open"] & event.new
                    self.output.alerts.append(event)
                case Ending():
                    for number in event.streams:
                        self._change(type(event)([number], event.at))
                case _:
                    self._change(event)

    def install(self, results: Sequence[Fitted | Updated]) -> None:
        """Take the results of orders, and go on with what was parked."""
        unscored: list[Parked] = []
        for result in results:
            lent = self.lent.pop(result.number, None)
            if isinstance(result, Updated):
                self._take_update(result)
                continue
            with self.lock:
                self._take_fit(result)
            unscored += [lent] if lent else []
        self._resume(unscored + self._parking.release({result.number for result in results}))

    def retry(self, numbers: Iterable[int]) -> None:
        """Fit those of the streams again that have failed."""
        with self.lock:
            self._order_fits([number for number in numbers if self.errors.pop(number, None) is not None])

    def _take_fit(self, result: Fitted) -> None:
        number, state, progress = result.number, result.state, self.progress_of(result.number)
        if not isinstance(state, str) and not self._states.keep(number, state):
            state = NO_ROOM
        if isinstance(state, str):
            self.errors[number], progress["phase"], progress["size"] = state, FAILED, 0
            self._drop_state(number)
            self.output.alerts += alerting.interrupt(self.table, number)
            return
        if len(state):
            progress["kernel"] = self._states.kernel_of(self.definitions[number].settings)
        progress["address"], progress["size"] = state.ctypes.data, len(state)
        progress["saved"], progress["phase"] = result.saved, SCORING

    def _take_update(self, result: Updated) -> None:
        rows, progress = result.rows, self.progress_of(result.number)
        self.output.alerts += alerting.judge(self.table, rows, np.array([[0, 0, 0, rows.size]]), result.notes)
        progress["position"] += rows.size
        progress["phase"] = SCORING
        self.output.rows.append(rows)

    def _resume(self, parked: list[Parked]) -> None:
        some: list[Event] = []
        size = 0
        for event in parked:
            some.append(event)
            size += weight(event)
            if size >= STEP_VALUES:
                self.take(some)
                some, size = [], 0
        self.take(some)

    def _order_fits(self, numbers: list[int]) -> None:
        progress, slots = self.table["progress"], self.table.slot_of[numbers]
        progress["phase"][slots] = WAITING
        streams = map(self.definitions.__getitem__, numbers)
        self.output.fits += map(
            Fit, streams, progress["warm"][slots].tolist(), progress["position"][slots].tolist()
        )

    def _change(self, change: Change) -> None:
        number = number_of(change)
        with self.lock:
            if number not in self.table:
                slot = self.table.add(number)
                if isinstance(change, Definition):
                    self.definitions[number] = change
                    self.table["progress"][slot] = first_progress(
                        change.settings, change.channels, change.timed
                    )
                    return
            progress = self.progress_of(number)
            unsaved = progress["phase"] == DORMANT and progress["position"] > progress["saved"]
            if isinstance(change, Expiry) and unsaved:  # it will resume from a snapshot of its last sample
                self._order_fits([number])
            if progress["phase"] == WAITING:
                self._parking.add(change)
            elif isinstance(change, Restored):
                self._restore(change)
            elif isinstance(change, Ending):
                self.output.alerts += alerting.interrupt(self.table, number, change.at)
                if isinstance(change, Expiry):
                    self._retire(number)
            elif change.archived or change.deleted:
                self._remove(change)
            else:
                self._define(change)

    def _define(self, stream: Definition) -> None:
        number, slot = stream.number, self.table.slot_of[stream.number]
        self.definitions[number], table = stream, self.table["progress"]
        old, fresh = table[slot].copy(), first_progress(stream.settings, stream.channels, stream.timed)
        if stream.generation_start != (position := old["position"]):
            for field in POLICY_FIELDS:
                table[field][slot] = fresh[field]
            return
        self._discard(number)
        table[slot], self.table["episodes"]["end"][slot] = fresh, position
        progress = table[slot]
        progress["position"] = progress["start"] = progress["saved"] = position
        progress["scored"], progress["alerts"] = old["scored"], old["alerts"]
        progress["warm"] += position
        if stream.reference:
            progress["warm"], progress["phase"] = position, DORMANT

    def _restore(self, restored: Restored) -> None:
        number, slot = restored.stream.number, self.table.slot_of[restored.stream.number]
        self.definitions[number] = restored.stream
        self.table["progress"][slot] = with_fields(restored.progress, PROGRESS)[0]
        progress = self.progress_of(number)
        self.archived_samples -= int(progress["position"])
        progress["phase"] = WARMING if progress["phase"] == WARMING else DORMANT
        self.table["episodes"]["end"][slot] = progress["position"]

    def _remove(self, stream: Definition) -> None:
        if stream.deleted:
            self._discard(stream.number)
            self.output.deleted.append(stream)
        else:
            self._retire(stream.number)
            self.errors.pop(stream.number, None)
        self.archived_samples += int(self.progress_of(stream.number)["position"])
        self.table.remove(stream.number)
        del self.definitions[stream.number]

    def _drop_state(self, number: int) -> None:
        self.wide.pop(number, None)
        self._states.drop(number)

    def _discard(self, number: int) -> None:
        self.output.alerts += alerting.interrupt(self.table, number)
        self._drop_state(number)
        self.errors.pop(number, None)
        self.output.discarded.append(number)

    def _retire(self, number: int) -> None:
        if number in self._states:
            self.output.retired.append(Retired(number, *self.state_of(number)))
            self._drop_state(number)
            self.progress_of(number)["phase"] = DORMANT

    def _score(self, rows: Rows) -> None:
        size, runs = rows.size, np.count_nonzero(rows.streams[1:] != rows.streams[:-1])
        # In a backlog of scrapes, a state that is fetched from memory once can score several samples.
        if runs > max(2 * len(self.definitions), size // SHORT):
            rows = rows.by_stream()
        jobs, kernels, due = np.empty((size, 4), np.int64), np.empty(size, np.int64), np.empty(size, np.int64)
        waiting, table = np.zeros(size, np.bool_), self.table
        job_count, due_count = dispatch.plan(
            table["progress"],
            table.slot_of,
            rows.streams,
            rows.times,
            rows.values,
            jobs,
            kernels,
            waiting,
            due,
        )
        if job_count:
            rows = self._run(rows, jobs[:job_count], kernels[:job_count])
        if due_count or waiting.any():
            self._hand_out(due[:due_count].tolist(), rows.pick(waiting))
            rows = rows.pick(~waiting)
        self.output.rows.append(rows)

    def _hand_out(self, due: list[int], waiting: Rows) -> None:
        """Order what these streams need, and park the rows that wait for it."""
        self._order_fits([number for number in due if number not in self._states])
        if plain := [number for number in due if number in self._states]:
            lent = np.isin(waiting.streams, plain)
            rows, waiting = waiting.pick(lent).by_stream(), waiting.pick(~lent)
            starts, stops = (rows.streams.searchsorted(plain, side).tolist() for side in ("left", "right"))
            for number, start, stop in zip(plain, starts, stops, strict=True):
                self.lent[number] = rows.pick(slice(start, stop))
                self.output.updates.append(Update(self.definitions[number], self.lent[number]))
        if waiting.size:
            self._parking.add(waiting)

    def _run(self, rows: Rows, jobs: Ints, kernels: Ints) -> Rows:
        rows = rows._replace(bands=np.full((*rows.values.shape, BAND), np.nan))
        notes = np.zeros((rows.size, WIDTH), np.int16)
        self._states.run(rows, jobs, kernels, notes)
        if len(outgrown := np.flatnonzero(rows.scores == OUTGROWN)):
            self._grow(rows, outgrown, notes)
        self.output.alerts += alerting.judge(self.table, rows, jobs, notes)
        if rows.channels > 1:
            for row in (jobs[kernels != NO_KERNEL, 3] - 1).tolist():
                self.wide[int(rows.streams[row])] = np.column_stack([rows.values[row], rows.bands[row]])
        return rows

    def _grow(self, rows: Rows, outgrown: Ints, notes: Notes) -> None:
        """Give the streams of these rows larger states, and score the rows again."""
        rows.scores[outgrown], streams = np.nan, rows.streams[outgrown]
        for number in np.unique(streams).tolist():
            state = self.definitions[number].settings.new_detector().grown(self._states[number])
            with self.lock:
                self._take_fit(Fitted(number, state, self.progress_of(number)["saved"]))
        progress = self.table.rows("progress", streams)
        jobs = np.column_stack([progress["address"], progress["size"], outgrown, outgrown + 1])
        self._states.run(
            rows, jobs, np.where(progress["phase"] == SCORING, progress["kernel"], NO_KERNEL), notes
        )
