"""The contract that every detector keeps."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from datetime import datetime
from functools import partial
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from monitor.alerts.notes import BAND, WIDTH
from monitor.detectors import angles
from monitor.detectors.channels_kernel import EachChannel
from monitor.detectors.driver import NO_BANDS, NO_NOTES, OUTGROWN, UpdateStreams, one_job, run
from monitor.detectors.error_codes import without_error_codes
from monitor.detectors.inputs import (
    Names,
    as_rows,
    is_pandas,
    labelled,
    names_of,
    order_of,
    timestamps_of,
)
from monitor.detectors.times import as_time, as_times
from monitor.detectors.warmup import present
from monitor.jit.arrays import Floats, Ints, Notes

Direction = Literal["up", "down", "both"]
Snapshot = Floats | dict[str, np.ndarray]
SIGNS = {"up": 1.0, "down": -1.0, "both": 0.0}
STATE_FORMAT = 3  # goes up whenever the layout of any detector's state changes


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


class Trace(NamedTuple):
    """All that a detector says about a chunk."""

    score: Floats
    located: Floats
    bands: Floats  # (n, channels, 3): the expected value, and the lower and upper end of its band
    notes: Notes


class Detector(ABC):
    """Learns from a warm-up, then scores each sample from the samples up to it.

    `monitor.detector` makes one. One thread at a time may use it.

    Attributes:
        name: What `monitor.detector` knows it by.
        min_warmup: The fewest samples, not missing, that it can be fitted on.
        channels: How many it was fitted on, or 0.
        channel_names: The columns of the DataFrame that it was fitted on, or None.
    """

    name: str
    min_warmup: int
    has_history = False  # whether the constructor takes `history`
    compiled = True  # whether all that it knows is in `state`, so that streams can share a `kernel`
    update_streams: ClassVar[UpdateStreams]
    # Two functions that score one sample, and the type of number that needs no further check.
    _timed: Any
    _untimed: Any
    _sample_type: type | None

    def __init__(self, *, direction: Direction = "both") -> None:
        if direction not in SIGNS:
            raise ValueError(f"direction must be up, down or both, not {direction!r}")
        self.direction = direction
        self.sign = SIGNS[direction]
        self.wraps_at: float | None = None
        self.channel_names: Names | None = None
        self._adopt(np.empty(0), 0)

    @abstractmethod
    def state_size(self, channels: int) -> int:
        """The most elements that `_learn` can give on so many channels."""

    @abstractmethod
    def _learn(self, warmup: Floats, times: Ints) -> Floats:
        """The state after a warm-up of shape `(n, channels)`, whose `times` may be none."""

    def _span(self) -> int:
        """How many of the newest samples a score speaks of."""
        return 1

    def _own_kernel(self) -> UpdateStreams:
        return type(self).update_streams

    def grown(self, state: Floats) -> Floats:
        """The state that takes the place of one that its kernel has outgrown; any other as it is."""
        return state

    def migrated(self, state: Floats, channels: int) -> Floats:
        """Today's state from one of format 2, of a detector with these options."""
        return state

    @property
    def kernel(self) -> UpdateStreams:
        """Scores jobs, as `monitor.detectors.driver` describes them."""
        return partial(angles.update, self._own_kernel()) if self.wraps_at else self._own_kernel()

    @property
    def state(self) -> Floats:
        """Everything learned so far, as one flat array. Scoring changes it in place, or has it `grown`."""
        return self._state

    @property
    def options(self) -> dict[str, Any]:
        """The keywords with which `monitor.detector` makes another like this one."""
        return self._own_options() | ({"wraps_at": self.wraps_at} if self.wraps_at else {})

    def _own_options(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def fit(self, values: ArrayLike, timestamps: ArrayLike | None = None) -> Self:
        """Learn what is normal from a warm-up, and forget all else.

        Args:
            values: Of shape `(n,)` or `(n, channels)`, or a Series or a DataFrame. NaN is missing.
            timestamps: One for each sample: `datetime64`, datetimes or Unix seconds. By default, a
                DatetimeIndex's. A detector that is fitted without any ignores them later.

        Returns:
            The detector itself.
        """
        warmup = as_rows(values)
        count = np.count_nonzero(present(warmup))
        if count < self.min_warmup:
            raise ValueError(
                f"{self.name} needs a warm-up of at least {self.min_warmup} samples"
                f" that are not missing, and got {count}"
            )
        times, ending = as_times(timestamps_of(values, timestamps), len(warmup)), np.empty(0)
        if self.wraps_at:
            ending, warmup = angles.learn(warmup, self.wraps_at)
        state = self._learn(without_error_codes(warmup, self.min_warmup), times)
        self._adopt(np.append(state, ending) if len(ending) else state, warmup.shape[1])
        self.channel_names = names_of(values)
        return self

    def update(self, values: ArrayLike, timestamps: ArrayLike | None = None) -> Any:
        """Score the next samples, and learn from them.

        Args:
            values: A chunk, as for `fit`, or one sample: a number, or a flat row of channels. If the warm-up
                was a DataFrame, columns are matched by name, and so are those of a row or a dict.
            timestamps: As for `fit`; one alone for one sample.

        Returns:
            A score for each sample, NaN where it is missing: an array, a Series, or one float for one sample.
        """
        if type(values) is self._sample_type and timestamps is None:
            return self._untimed(values)
        is_row = type(values) is np.ndarray and self.channels > 1 and values.shape == (self.channels,)
        if is_row or (isinstance(values, float) and self.channels == 1):
            if timestamps is not None:
                self._timed = self._timed or self._sample_scorer(timed=True)
                return self._timed(values, as_time(timestamps))
            self._untimed = self._untimed or self._sample_scorer(timed=False)
            self._sample_type = None if is_row else type(values)
            return self._untimed(values)
        rows, times, single = self._prepared(values, timestamps)
        scores = self._run(rows, times)
        if single:
            return scores.item()
        return labelled(scores, values.index, name="score") if is_pandas(values) else scores  # type: ignore[union-attr]

    def trace(self, values: ArrayLike, timestamps: ArrayLike | None = None) -> Trace:
        """Like `update` on a chunk, but gives arrays: scores, located scores, bands and notes."""
        rows, times, _ = self._prepared(values, timestamps)
        bands, notes = np.full((*rows.shape, BAND), np.nan), np.zeros((len(rows), WIDTH), np.int16)
        scores = self._run(rows, times, bands, notes)
        bands[np.flatnonzero(np.isnan(scores))] = np.nan
        return Trace(scores, spread_back(scores, self._span()), bands, notes)

    def snapshot(self) -> Snapshot | None:
        """A copy of everything learned so far, or None if a user's class offers none."""
        return self._state.copy()

    def resume(self, snapshot: Any, channels: int) -> Self:
        """Go on from the `snapshot` of a detector with these options, fitted on so many `channels`."""
        self._adopt(snapshot, channels)
        return self

    def _run(self, rows: Floats, times: Ints, bands: Floats = NO_BANDS, notes: Notes = NO_NOTES) -> Floats:
        scores = run(self.kernel, self._state, rows, times, bands, notes)
        if len(scores) and scores[-1] == OUTGROWN:
            rest = slice(int(np.argmax(scores == OUTGROWN)), None)
            self._adopt(self.grown(self._state), self.channels)
            scores[rest] = self._run(rows[rest], times[rest], bands[rest], notes[rest])
        return scores

    def _adopt(self, state: Floats, channels: int) -> None:
        self._state, self.channels = np.require(state, np.float64, ["C", "W", "A"]), channels
        self._timed = self._untimed = self._sample_type = None

    def _sample_scorer(self, timed: bool) -> Callable[..., float]:
        """One sample's arguments are made once: making them takes longer than scoring it."""
        kernel = self.kernel
        if len(self.grown(self._state)) > len(self._state):
            return lambda sample, *time: self._run(
                np.reshape(sample, (1, -1)), np.array(time, np.int64)
            ).item()
        if isinstance(kernel, EachChannel) and self.channels == 1:
            return kernel.value_scorer(self._state, timed)
        row, times, scores = np.empty((1, self.channels)), np.empty(int(timed), np.int64), np.empty(1)
        arrays = one_job(self._state, 1), row, times, scores, NO_BANDS, NO_NOTES

        def score(sample: Any, time: int = 0) -> float:
            row[0] = sample
            if timed:
                times[0] = time
            kernel(*arrays)
            return scores.item()

        return score

    def _prepared(self, values: Any, timestamps: Any) -> tuple[Floats, Ints, bool]:
        """The next samples as rows like the warm-up's, their times, and whether they are a single sample."""
        if not self.channels:
            raise ValueError(f"this {self.name} detector is not fitted: call fit with a warm-up first")
        names, is_row = names_of(values), self._is_named_row(values)
        if is_row:
            names = tuple(map(str, values.keys()))
            if timestamps is None and isinstance(getattr(values, "name", None), datetime):
                timestamps = values.name
            values = list(values.values()) if isinstance(values, Mapping) else as_rows(values).ravel()
        rows, dimensions = as_rows(values), np.ndim(values)
        if is_row or (self.channels > 1 and dimensions == 1):
            rows = rows.reshape(-1, len(rows) or self.channels)
        if names and self.channel_names:
            rows = rows.take(order_of(names, self.channel_names), axis=1)
        if rows.shape[1] != self.channels:
            raise ValueError(f"a row has {rows.shape[1]} channels, but the warm-up had {self.channels}")
        single = is_row or (len(rows) == 1 and dimensions == (self.channels > 1))
        return rows, as_times(timestamps_of(values, timestamps), len(rows)), single

    def _is_named_row(self, values: Any) -> bool:
        """Whether the values are a dict of channels, or a Series that is a DataFrame's row."""
        if is_pandas(values) and values.ndim == 1:
            return self.channels > 1 or (len(values) == 1 and (str(values.index[0]),) == self.channel_names)
        return isinstance(values, Mapping) and bool(values)

    def __getstate__(self) -> dict[str, Any]:
        """A copy gets a state of its own, and must not keep the address of the original's."""
        return (
            self.__dict__
            | {"_state": self._state.copy()}
            | dict.fromkeys(("_timed", "_untimed", "_sample_type"))
        )

    def __repr__(self) -> str:
        options = "".join(f", {name}={value!r}" for name, value in self.options.items())
        return f"detector({self.name!r}{options})"
