"""Makes a detector of one channel take many."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np

from monitor.detectors.base import Detector
from monitor.detectors.channels_kernel import COLUMNS, LATE, START, STOP
from monitor.detectors.warmup import moments
from monitor.jit.arrays import Floats, Ints


class ChannelDetector(Detector):
    """Learns each channel on its own; `monitor.detectors.channels_kernel.each_channel` scores the state."""

    # The deviations at which a channel that the warm-up lacked scores 1.
    late_sigmas: ClassVar[float] = 8.0

    @abstractmethod
    def _channel_size(self) -> int:
        """The most elements that one channel's state can have."""

    @abstractmethod
    def _learn_channel(self, warmup: Floats, times: Ints) -> Floats:
        """One channel's state after a warm-up of shape `(n,)`, at least `min_warmup` of it finite."""

    def state_size(self, channels: int) -> int:
        return channels * (COLUMNS + self._channel_size())

    def _learn(self, warmup: Floats, times: Ints) -> Floats:
        table = np.zeros((warmup.shape[1], COLUMNS))
        states, position = [], table.size
        for entry, column in zip(table, np.ascontiguousarray(warmup.T), strict=True):
            late = np.count_nonzero(np.isfinite(column)) < self.min_warmup
            states.append(
                moments(column, self.late_sigmas, self.sign) if late else self._learn_channel(column, times)
            )
            entry[START], entry[STOP], entry[LATE] = position, position + len(states[-1]), late
            position += len(states[-1])
        return np.concatenate([table.ravel(), *states])
