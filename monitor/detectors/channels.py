"""Makes a detector of one channel take many."""

from abc import abstractmethod
from collections.abc import Callable
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from monitor.detectors import welford
from monitor.detectors.base import Detector
from monitor.detectors.channels_kernel import COLUMNS, LATE, START, STOP
from monitor.detectors.warmup import moments
from monitor.jit.arrays import Floats, Ints


def padded(state: Floats, size: int) -> Floats:
    """A state with zeros added to make it so long."""
    return np.pad(state, (0, size - len(state)))


def joined(states: list[Floats], late: ArrayLike) -> Floats:
    """A stream's state from those of its channels."""
    table, sizes = np.zeros((len(states), COLUMNS)), list(map(len, states))
    table[:, STOP] = table.size + np.cumsum(sizes)
    table[:, START], table[:, LATE] = table[:, STOP] - sizes, late
    return np.concatenate([table.ravel(), *states])


def repacked(state: Floats, channels: int, convert: Callable[[Floats, bool], Floats]) -> Floats:
    """A stream's state with `convert(own, late)` for each channel's own. What follows those is kept."""
    table = state[: channels * COLUMNS].reshape(-1, COLUMNS).astype(int)
    states = [convert(state[start:stop], bool(late)) for start, stop, late in table]
    return np.append(joined(states, table[:, LATE]), state[table[-1, STOP] :])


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
        late = np.count_nonzero(np.isfinite(warmup), axis=0) < self.min_warmup
        states = [
            moments(column, self.late_sigmas, self.sign) if is_late else self._learn_channel(column, times)
            for column, is_late in zip(np.ascontiguousarray(warmup.T), late, strict=True)
        ]
        return joined(states, late)

    def _migrate_channel(self, state: Floats) -> Floats:
        """One channel's state from one of format 2."""
        return state

    def migrated(self, state: Floats, channels: int) -> Floats:
        return repacked(
            state,
            channels,
            lambda own, late: padded(own, welford.SIZE) if late else self._migrate_channel(own),
        )
