"""The contract that every detector keeps."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from monitor.alerts.notes import WIDTH
from monitor.detectors.driver import BAND, UpdateStreams
from monitor.detectors.error_codes import without_error_codes
from monitor.detectors.times import NO_TIMES, as_times
from monitor.detectors.warmup import present
from monitor.jit.arrays import Floats, Ints, Notes

Direction = Literal["up", "down", "both"]
SIGNS = {"up": 1.0, "down": -1.0, "both": 0.0}
MAX_CHANNELS = 512
STATE_FORMAT = 2  # goes up whenever the layout of any detector's state changes
NO_NOTES = np.empty((0, WIDTH), np.int16)
NO_BANDS = np.empty((0, 1, BAND))


def as_rows(values: ArrayLike) -> Floats:
    """Values of shape `(n,)` or `(n, channels)` as the `(n, channels)` array that kernels take."""
    if np.ma.isMaskedArray(values):
        values = np.ma.filled(np.ma.asarray(values, np.float64), np.nan)
    try:
        rows = np.require(values, np.float64, ["C", "W", "A", "E"])
    except (TypeError, ValueError) as error:
        raise ValueError(f"values must be numbers, in rows of one width: {error}") from error
    if rows.ndim > 2:
        raise ValueError(f"values must have shape (n,) or (n, channels), not {rows.shape}")
    rows = rows if rows.ndim == 2 else rows.reshape(-1, 1)
    if not 1 <= rows.shape[1] <= MAX_CHANNELS:
        raise ValueError(f"a stream has 1 to {MAX_CHANNELS} channels, not {rows.shape[1]}")
    return rows


def spread_back(scores: Floats, window: int) -> Floats:
    """For each sample, the mean score of the windows that cover it. NaN stays NaN."""
    if window == 1:
        return scores.copy()
    known = ~np.isnan(scores)
    if not known.any():
        return scores.copy()
    box = np.ones(window)
    totals = np.convolve(np.where(known, scores, 0.0), box)[window - 1 :]
    counts = np.convolve(known, box)[window - 1 :]
    return np.where(known, totals / np.maximum(counts, 1), np.nan)


def _jobs(state: Floats, rows: int) -> Ints:
    return np.array([[state.ctypes.data, len(state), 0, rows]], np.int64)


def run(
    update_streams: UpdateStreams,
    state: Floats,
    rows: Floats,
    times: Ints = NO_TIMES,
    bands: Floats = NO_BANDS,
    notes: Notes = NO_NOTES,
) -> Floats:
    """The scores of one stream's next rows."""
    scores = np.empty(len(rows))
    update_streams(_jobs(state, len(rows)), rows, times, scores, bands, notes)
    return scores


class Trace(NamedTuple):
    """All that a detector says about a chunk."""

    score: Floats
    located: Floats
    bands: Floats  # (n, channels, 3): the expected value, and the lower and upper end of its band
    notes: Notes


class Detector(ABC):
    """Learns from a warm-up, then scores each sample from the samples up to it.

    All that a fitted detector knows is in `state`, one flat array of fixed size. One thread at a time may
    use a detector.
    """

    name: ClassVar[str]
    min_warmup: ClassVar[int]  # samples that are not missing
    has_history: ClassVar[bool] = False  # whether the constructor takes `history`
    update_streams: ClassVar[UpdateStreams]

    def __init__(self, *, direction: Direction = "both") -> None:
        if direction not in SIGNS:
            raise ValueError(f"direction must be up, down or both, not {direction!r}")
        self.direction = direction
        self.sign = SIGNS[direction]
        self._state, self.channels = np.empty(0), 0

    @abstractmethod
    def state_size(self, channels: int) -> int:
        """The most elements that `state` can have after any fit on so many channels."""

    @abstractmethod
    def _learn(self, warmup: Floats, times: Ints) -> Floats:
        """The state after a warm-up of shape `(n, channels)`, whose `times` may be none."""

    def _span(self) -> int:
        """How many of the newest samples a score speaks of."""
        return 1

    @property
    def state(self) -> Floats:
        """Everything learned so far. Scoring changes it in place."""
        return self._state

    def fit(self, values: ArrayLike, timestamps: ArrayLike | None = None) -> Self:
        """Learn what is normal from the warm-up, and forget all else."""
        warmup = as_rows(values)
        count = np.count_nonzero(present(warmup))
        if count < self.min_warmup:
            raise ValueError(
                f"{self.name} needs a warm-up of at least {self.min_warmup} samples"
                f" that are not missing, and got {count}"
            )
        times = as_times(timestamps, len(warmup))
        return self.resume(self._learn(without_error_codes(warmup, self.min_warmup), times), warmup.shape[1])

    def resume(self, state: Floats, channels: int) -> Self:
        """Go on from the `state` of a detector of this kind that was fitted on so many channels."""
        self._state = np.require(state, np.float64, ["C", "W", "A"])
        self._address, self.channels = self._state.ctypes.data, channels
        # One sample's arguments are made once: making them takes longer than scoring it.
        self._row, self._score = np.empty((1, channels)), np.empty(1)
        self._one = (_jobs(self._state, 1), self._row, NO_TIMES, self._score, NO_BANDS, NO_NOTES)
        return self

    def update(self, values: ArrayLike, timestamps: ArrayLike | None = None) -> Any:
        """The scores of the next samples; one number for one sample (a float, or a flat row of channels)."""
        if timestamps is None and self.channels == 1 and isinstance(values, float):
            self._row[0, 0] = values
        elif timestamps is None and type(values) is np.ndarray and values.shape == (self.channels,) != (1,):
            self._row[0] = values
        else:
            rows = self._checked(values)
            scores = run(type(self).update_streams, self._state, rows, as_times(timestamps, len(rows)))
            return scores.item() if len(scores) == 1 and np.ndim(values) == (self.channels > 1) else scores
        type(self).update_streams(*self._one)
        return self._score.item()

    def trace(self, values: ArrayLike, timestamps: ArrayLike | None = None) -> Trace:
        """Like `update` on a chunk, with the located scores, the bands, and the notes that explain alerts."""
        rows = self._checked(values)
        notes = np.zeros((len(rows), WIDTH), np.int16)
        bands = np.full((*rows.shape, BAND), np.nan)
        scores = run(
            type(self).update_streams, self._state, rows, as_times(timestamps, len(rows)), bands, notes
        )
        return Trace(scores, spread_back(scores, self._span()), bands, notes)

    def _checked(self, values: ArrayLike) -> Floats:
        """The next samples as rows as wide as the warm-up's."""
        if not self.channels:
            raise ValueError(f"this {self.name} detector is not fitted: call fit with a warm-up first")
        rows = as_rows(values)
        if self.channels > 1 and np.ndim(values) == 1:
            rows = rows.reshape(-1, len(rows) or self.channels)
        if rows.shape[1] != self.channels:
            raise ValueError(f"a row has {rows.shape[1]} channels, but the warm-up had {self.channels}")
        return rows

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        """A copy gets a state of its own, and must not keep the address of the original's."""
        self.__dict__.update(attributes)
        self.resume(self._state.copy(), self.channels)
