"""Makes a `Detector` of a user's class: any with `fit(values)` and `update(values)`."""

import inspect
from numbers import Integral
from typing import Any, Self

import numpy as np

from monitor.alerts.notes import BLAME, BLAMED
from monitor.detectors.base import Detector, Direction, Snapshot
from monitor.detectors.driver import UpdateStreams
from monitor.detectors.warmup import present
from monitor.detectors.welford import HIGHEST
from monitor.jit.arrays import Floats, Ints, Notes

MIN_WARMUP = 10
ASSUMED_SIZE = 8192  # elements; there is no telling what a class holds
OURS = "sigmawatch.state"  # the adapter's own among a snapshot's arrays


class DetectorError(ValueError):
    """A user's detector raised an exception, which is this one's cause, or returned something unfit."""


class Adapter(Detector):
    """The class gets `(n, channels)` arrays of its own, without rows that are missing whole.

    `state` only says whether the warm-up had timestamps. All else is in `model`, the user's object.
    """

    compiled = False

    def __init__(self, name: str, source: Any, options: dict[str, Any]) -> None:
        direction: Direction = options.get("direction", "both")
        super().__init__(direction=direction)
        self.name, self._source, self._options = name, source, options
        self.has_history = "history" in inspect.signature(source).parameters if self._is_class else False
        self.model, self._used = self._new_model(), False
        least = getattr(self.model, "min_warmup", MIN_WARMUP)
        if not isinstance(least, Integral):
            raise DetectorError(f"{name}.min_warmup must be a whole number, not {least!r}")
        self.min_warmup = max(int(least), 1)
        self._takes_times = {
            method: "timestamps" in inspect.signature(getattr(self.model, method)).parameters
            for method in ("fit", "update")
        }

    @property
    def _is_class(self) -> bool:
        return isinstance(self._source, type)

    def _new_model(self) -> Any:
        return self._guarded("__init__", self._source, **self._options) if self._is_class else self._source

    def _start_anew(self) -> None:
        if self._used:
            self.model = self._new_model()
        self._used = True

    def _guarded(self, method: str, function: Any, /, *arguments: Any, **keywords: Any) -> Any:
        try:
            return function(*arguments, **keywords)
        except (Exception, SystemExit) as error:
            raise DetectorError(f"{self.name}.{method} raised {type(error).__name__}: {error}") from error

    def _call(self, method: str, rows: Floats, times: Ints, kept: Any) -> Any:
        timestamps = times[kept].view("datetime64[ns]") if len(times) else None
        keywords = {"timestamps": timestamps} if self._takes_times[method] else {}
        values = np.where(np.isfinite(rows), rows, np.nan)[kept]
        return self._guarded(method, getattr(self.model, method), values, **keywords)

    def state_size(self, channels: int) -> int:
        return ASSUMED_SIZE

    def _own_options(self) -> dict[str, Any]:
        return dict(self._options)

    def _learn(self, warmup: Floats, times: Ints) -> Floats:
        self._start_anew()
        self._adopt(np.empty(0), 0)  # a fit that fails leaves it unfitted
        self._call("fit", warmup, times, present(warmup))
        return np.array([len(times) > 0], np.float64)

    def _own_kernel(self) -> UpdateStreams:
        return self._update

    def _update(
        self, _jobs: Ints, rows: Floats, times: Ints, scores: Floats, _: Floats, notes: Notes
    ) -> None:
        scores[:], kept = np.nan, np.flatnonzero(present(rows))
        if not len(kept):
            return
        own = self._scores(self._call("update", rows, times if self.state[0] else times[:0], kept), len(kept))
        scores[kept] = np.fmax.reduce(own, axis=1).clip(-HIGHEST, HIGHEST)
        if own.shape[1] > 1 and len(notes):
            worst = np.argsort(-own, axis=1, kind="stable")[:, :BLAMED]
            notes[kept, BLAME : BLAME + worst.shape[1]] = (worst + 1) * (
                np.take_along_axis(own, worst, 1) > 0
            )

    def _scores(self, returned: Any, rows: int) -> Floats:
        """What `update` returned, as one column or one for each channel."""
        try:
            own = np.asarray(returned, np.float64)
        except (TypeError, ValueError) as error:
            raise DetectorError(f"{self.name}.update must return numbers: {error}") from error
        if returned is None or own.shape not in ((rows,), (rows, 1), (rows, self.channels)):
            got = "None" if returned is None else f"the shape {own.shape}"
            raise DetectorError(f"{self.name}.update must return a score for each of {rows} rows, not {got}")
        return own.reshape(rows, -1)

    def snapshot(self) -> Snapshot | None:
        if not (hasattr(self.model, "get_state") and hasattr(self.model, "set_state")):
            return None
        given = self._guarded("get_state", self.model.get_state)
        arrays = self._guarded("get_state", lambda: {key: np.array(value) for key, value in given.items()})
        for key, array in arrays.items():
            if not isinstance(key, str) or array.dtype.hasobject or array.dtype.names:
                raise DetectorError(f"{self.name}.get_state must give plain arrays by name, unlike {key!r}")
        return arrays | {OURS: self.state.copy()}

    def resume(self, snapshot: Any, channels: int) -> Self:
        self._start_anew()
        arrays = {key: np.array(array) for key, array in snapshot.items()}
        state = arrays.pop(OURS)
        self._guarded("set_state", lambda: self.model.set_state(arrays))
        return super().resume(state, channels)
