"""The default detector: it learns what to expect of a stream, and needs no settings."""

from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from monitor.detectors.auto import constant, ensemble
from monitor.detectors.auto.calendar import SLOTS
from monitor.detectors.auto.fitting import fit
from monitor.detectors.auto.layout import metric_size
from monitor.detectors.auto.migration import remembered
from monitor.detectors.auto.routine import PERIODS
from monitor.detectors.auto.tracing import traced
from monitor.detectors.auto.weights import TRAINED, Weights
from monitor.detectors.base import Direction, Trace
from monitor.detectors.channels import ChannelDetector, joined
from monitor.detectors.channels_kernel import COLUMNS
from monitor.detectors.driver import run
from monitor.detectors.times import NO_TIMES
from monitor.jit.arrays import Floats, Ints

HISTORY = 2048
HISTORIES = range(128, 2**16 + 1)


class Auto(ChannelDetector):
    """Scores how far a sample lies from what the time of day, the last samples and earlier cycles foretell.

    Args:
        direction: Which way an event must start to count: "up", "down" or "both".
        history: The steps that each member remembers, on a stream whose warm-up shows a waveform.

    >>> noise = np.random.default_rng(0).normal(size=2000)
    >>> noise[1500] += 15
    >>> print(np.argmax(Auto().fit(noise[:1000]).trace(noise[1000:]).score >= 1))
    500
    """

    name = "auto"
    min_warmup = 64
    has_history = True
    weights: ClassVar[Weights] = TRAINED  # of `trace` on one channel; the benchmarks put in others

    def __init__(self, *, direction: Direction = "both", history: int | None = None) -> None:
        super().__init__(direction=direction)
        self.history = HISTORY if history is None else history
        if self.history not in HISTORIES:
            raise ValueError(f"history must be from {HISTORIES[0]} to {HISTORIES[-1]}, not {history}")

    def trace(self, values: ArrayLike, timestamps: ArrayLike | None = None) -> Trace:
        if self.channels != 1 or self.wraps_at:
            return super().trace(values, timestamps)
        rows, times, _ = self._prepared(values, timestamps)
        self._adopt(self.grown(self.state), 1)
        return traced(self.state[COLUMNS:], self.weights, rows[:, 0], times)

    def _channel_size(self) -> int:
        return metric_size(SLOTS, PERIODS) + ensemble.state_size(self.history)

    def _learn(self, warmup: Floats, times: Ints) -> Floats:
        alone = warmup.shape[1] == 1 and not self.wraps_at
        small = constant.of_warmup(warmup[:, 0], times) if alone else None
        return super()._learn(warmup, times) if small is None else joined([small], [False])

    def grown(self, state: Floats) -> Floats:
        if len(state) != COLUMNS + constant.SIZE:
            return state
        values, times, since = constant.history(state[COLUMNS:])
        state = super()._learn(values[:, None], times)
        run(self.kernel, state, np.full((since, 1), values[0]))
        return state

    def _learn_channel(self, warmup: Floats, times: Ints) -> Floats:
        return fit(warmup, times, self.sign, self.history)

    def _migrate_channel(self, state: Floats) -> Floats:
        return self._learn_channel(remembered(state), NO_TIMES)
