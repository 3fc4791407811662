"""Takes admitted rows through warm-up, detector and alert policy."""

import zlib
from dataclasses import dataclass, field

import msgspec
import numpy as np

from monitor.alerts import policy
from monitor.alerts.notes import WIDTH
from monitor.alerts.policy import EPISODE
from monitor.alerts.severity import CRITICAL, severity
from monitor.detectors import DETECTORS
from monitor.detectors.base import NO_BANDS
from monitor.engine import dispatch
from monitor.engine.definition import Definition
from monitor.engine.dispatch import DORMANT, FAILED, PROGRESS, SCORING, WAITING, WARMING
from monitor.engine.events import Alerts, Event, Expiry, grown, joined, weight
from monitor.engine.parking import Parked, Parking
from monitor.engine.rows import Rows
from monitor.engine.settings import needs
from monitor.jit.arrays import Floats, Ints, Records

STEP_VALUES = 1 << 16  # to take at a time, so that results show soon and buffers stay small
SHORT = 16  # rows of a stream in a row, above which sorting them gains nothing


def _code(detector: str) -> int:
    return zlib.crc32(detector.encode())


_KERNELS = {_code(name): kind.update_streams for name, kind in DETECTORS.items()}


@dataclass(frozen=True, slots=True)
class Fit:
    """An order for a detector's state after `position` samples, with the warm-up ending at `warm`."""

    stream: Definition
    warm: int
    position: int

    @property
    def bytes(self) -> int:
        """About what it takes to hold the state and the warm-up's rows."""
        stream = self.stream
        return needs(stream.settings, stream.channels)[1] + stream.settings.train * (32 + 8 * stream.channels)


@dataclass(frozen=True, slots=True)
class Fitted:
    """That state, or why there is none. Building it began at the sample `saved`."""

    number: int
    state: Floats | str
    saved: int = 0
    costly: bool = False


@dataclass
class Output:
    """What the scorer has produced since it was last asked."""

    rows: list[Rows] = field(default_factory=list)
    alerts: list[Alerts] = field(default_factory=list)
    fits: list[Fit] = field(default_factory=list)
    discarded: list[int] = field(default_factory=list)  # streams whose snapshots are of no more use


class Image(msgspec.Struct):
    """All of a scorer but its detectors' state, which is a function of the logged samples."""

    progress: Records
    episodes: Records
    latest: Records
    critical: Records
    errors: dict[int, str]
    parked: list[Parked]
    behind: list[Definition]  # the versions in force for streams that have a newer one parked


class Scorer:
    """The events of a stream that waits for its fit are parked, in order, while the other streams go on."""

    def __init__(self, definitions: list[Definition], image: Image | None = None) -> None:
        none = np.zeros(0, EPISODE)
        image = image or Image(np.zeros(0, PROGRESS), none, none, none, {}, [], [])
        self.progress = image.progress  # these tables are by stream number, with spare rows
        self.episodes = image.episodes  # the policy's own
        self.latest = image.latest  # each stream's newest alert, if it has had any
        self.critical = image.critical  # and its newest critical one, which a milder one must not hide
        self.errors = image.errors
        self.definitions = list(definitions)
        for stream in image.behind:
            self.definitions[stream.number] = stream
        self.states: dict[int, Floats] = {}
        self.output, self._parking = Output(), Parking()
        self.progress["phase"][self.progress["phase"] == SCORING] = DORMANT
        self._order_fits(np.flatnonzero(self.progress["phase"] == WAITING))
        self._resume(image.parked)

    def image(self) -> Image:
        size, parked = len(self.definitions), self._parking.events()
        behind = {event.number for event in parked if isinstance(event, Definition)}
        return Image(
            self.progress[:size].copy(),
            self.episodes[:size].copy(),
            self.latest[:size].copy(),
            self.critical[:size].copy(),
            dict(self.errors),
            parked,
            [self.definitions[number] for number in behind],
        )

    def open_alerts(self) -> Alerts:
        numbers = np.flatnonzero(self.latest["open"])
        return Alerts(numbers.astype(np.int32), self.latest[numbers])

    def collect(self) -> Output:
        output, self.output = self.output, Output()
        return output

    def take(self, events: list[Event]) -> None:
        for event in joined(events):
            match event:
                case Rows():
                    self._score(event)
                case Definition():
                    self._define(event)
                case Expiry():
                    self._expire(event.streams)
                case Alerts():
                    self.progress["alerts"][event.streams] += event.episodes["open"]
                    self.output.alerts.append(event)

    def install(self, results: list[Fitted]) -> None:
        """Take finished fits, and go on with what was parked."""
        for result in results:
            stream = self.progress[result.number]
            if isinstance(result.state, str):
                self.errors[result.number] = result.state
                stream["phase"] = FAILED
                self._close_alert(result.number)
                continue
            self.states[result.number] = result.state
            stream["address"], stream["size"] = result.state.ctypes.data, len(result.state)
            stream["saved"], stream["phase"] = result.saved, SCORING
        self._resume(self._parking.release({result.number for result in results}))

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

    def _order_fits(self, numbers: Ints) -> None:
        warm, position = self.progress["warm"][numbers].tolist(), self.progress["position"][numbers].tolist()
        streams = [self.definitions[number] for number in numbers.tolist()]
        self.output.fits += map(Fit, streams, warm, position)

    def _define(self, stream: Definition) -> None:
        number, settings = stream.number, stream.settings
        if number == len(self.definitions):
            tables = self.progress, self.episodes, self.latest, self.critical
            self.progress, self.episodes, self.latest, self.critical = (grown(t, number + 1) for t in tables)
            self.definitions.append(stream)
        progress = self.progress[number]
        if progress["phase"] == WAITING:
            self._parking.add(stream)
            return
        progress["threshold"], progress["debounce"] = settings.threshold, settings.debounce
        position = progress["position"]
        if stream.deleted or stream.generation_start == position:
            if position:
                self._close_alert(number)
                self._discard(number)
                self.errors.pop(number, None)
            progress["start"] = progress["saved"] = self.episodes["end"][number] = position
            progress["warm"], progress["lacking"] = position + settings.train, needs(settings, 1)[0]
            progress["detector"], progress["phase"], progress["score"] = (
                _code(settings.detector),
                WARMING,
                np.nan,
            )
        self.definitions[number] = stream  # last, since readers take it as the sign that the rest is done

    def _discard(self, number: int) -> None:
        self.states.pop(number, None)
        self.output.discarded.append(number)

    def _close_alert(self, number: int) -> None:
        """Close an open alert that no further score can."""
        episode = self.episodes[number : number + 1]
        if episode["open"][0]:
            episode["open"] = False
            closed = episode.copy()
            closed["interrupted"] = True
            self._report(Alerts(np.array([number], np.int32), closed))
        episode["above"] = 0

    def _expire(self, numbers: list[int]) -> None:
        for number in numbers:
            phase = self.progress["phase"][number]
            if phase == WAITING:
                self._parking.add(Expiry([number]))
            elif phase in (SCORING, DORMANT):
                self.progress["phase"][number] = DORMANT
                self._close_alert(number)
                self._discard(number)

    def _report(self, alerts: Alerts) -> None:
        self.latest[alerts.streams] = alerts.episodes
        grave = severity(alerts.episodes) == CRITICAL
        self.critical[alerts.streams[grave]] = alerts.episodes[grave]
        self.output.alerts.append(alerts)

    def _score(self, rows: Rows) -> None:
        size, runs = rows.size, np.count_nonzero(rows.streams[1:] != rows.streams[:-1])
        # In a backlog of scrapes, a state that is fetched from memory once can score several samples.
        if runs > max(2 * len(self.definitions), size // SHORT):
            rows = rows.by_stream()
        jobs, codes, due = np.empty((size, 4), np.int64), np.empty(size, np.int64), np.empty(size, np.int64)
        waiting = np.zeros(size, np.bool_)
        job_count, due_count = dispatch.plan(
            self.progress, rows.streams, rows.values, jobs, codes, waiting, due
        )
        if job_count:
            self._run(rows, jobs[:job_count], codes[:job_count])
        if due_count:
            self._order_fits(due[:due_count])
        if waiting.any():
            self._parking.add(rows.pick(waiting))
            rows = rows.pick(~waiting)
        self.output.rows.append(rows)

    def _run(self, rows: Rows, jobs: Ints, codes: Ints) -> None:
        notes = np.zeros((rows.size, WIDTH), np.int16)
        if (codes == codes[0]).all():
            _KERNELS[int(codes[0])](jobs, rows.values, rows.times, rows.scores, NO_BANDS, notes)
        else:
            for code in np.unique(codes).tolist():
                _KERNELS[code](jobs[codes == code], rows.values, rows.times, rows.scores, NO_BANDS, notes)
        room = policy.room.py_func(rows.size) + 2 * len(jobs)
        changed, owners = np.empty(room, EPISODE), np.empty(room, np.int32)
        count = dispatch.judge(
            self.progress,
            self.episodes,
            jobs,
            rows.streams,
            rows.indices,
            rows.times,
            rows.scores,
            notes,
            changed,
            owners,
        )
        if count:
            self._report(Alerts(owners[:count].copy(), changed[:count].copy()))
