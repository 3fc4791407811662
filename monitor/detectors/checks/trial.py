"""A detector on simulated noise, as the checks need it."""

import copy
from functools import cached_property
from typing import Any

import numpy as np

from monitor import detectors
from monitor.detectors.base import Detector
from monitor.jit.arrays import Floats

REACH = 30  # samples after its cause within which a score must rise


def require(condition: Any, complaint: str) -> None:
    if not condition:
        raise AssertionError(complaint)


class Trial:
    """Positions count from the end of the warm-up."""

    def __init__(self, source: Any, options: dict[str, Any], channels: int, timed: bool) -> None:
        self._source, self._options, self.channels, self._timed = source, options, channels, timed
        model = self.new()
        self.train, self._compiled = max(1000, model.min_warmup), model.compiled

    def new(self) -> Detector:
        return detectors.detector(copy.deepcopy(self._source), **self._options)

    def noise(self, samples: int) -> Floats:
        """The samples after the usual warm-up."""
        return self._noise(self.train + samples)[self.train :]

    def warmup(self) -> Floats:
        return self._noise(self.train)

    def _noise(self, samples: int) -> Floats:
        return np.random.default_rng(7).normal(size=(samples, self.channels))

    def times(self, first: int, count: int) -> Any:
        minutes = np.arange(first, first + count).astype("timedelta64[m]")
        return np.datetime64("2026-01-05") + minutes if self._timed else None

    def fitted(self, warmup: Floats | None = None) -> Detector:
        if warmup is None and self._compiled:
            return copy.deepcopy(self._usual)
        return self.new().fit(
            self.warmup() if warmup is None else warmup, self.times(-self.train, self.train)
        )

    @cached_property
    def _usual(self) -> Detector:
        return self.fitted(self.warmup())

    def update(self, model: Detector, values: Floats, first: int = 0, stop: int | None = None) -> Floats:
        chunk = values[first:stop]
        return model.update(chunk, self.times(first, len(chunk)))

    def scores(self, values: Floats, warmup: Floats | None = None) -> Floats:
        return self.update(self.fitted(warmup), values)

    def require_same(self, scores: Floats, others: Floats, tolerance: float = 0.0) -> None:
        tolerance = tolerance or (0.0 if self._compiled else 1e-6)  # NumPy's sums depend on a chunk's length
        same = np.isclose(scores, others, tolerance, tolerance, equal_nan=True)
        row = int(same.argmin())
        require(same.all(), f"sample {row} scores {scores[row]:.9g} instead of {others[row]:.9g}")

    def __str__(self) -> str:
        return f"channels={self.channels}, {'with' if self._timed else 'without'} timestamps"
