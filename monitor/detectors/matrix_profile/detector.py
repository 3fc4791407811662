"""Shapes never seen before: a left matrix profile over a bounded history."""

import numpy as np

from monitor.detectors.base import Direction
from monitor.detectors.channels import ChannelDetector
from monitor.detectors.channels_kernel import COLUMNS, LATE, START
from monitor.detectors.matrix_profile import kernel as layout
from monitor.detectors.warmup import filled, standardise
from monitor.detectors.welford import RESOLUTION
from monitor.jit.arrays import Floats, Ints

HISTORY = 2048
HISTORIES = range(64, 2**20 + 1)
MIN_WINDOW, PLAIN_WINDOW, MAX_WINDOW = 4, 16, 256
PERIODIC = 0.3  # the autocorrelation from which a peak counts as a period
MARGIN = 1.4  # a score of 1 is this many times the warm-up's largest distance
MIN_LEVEL = 1e-3  # units; for a warm-up that repeats exactly


def choose_window(values: Floats, longest: int) -> int:
    """The period of the values, or a short window if they have none up to `longest`.

    >>> choose_window(np.sin(np.arange(1000) * 2 * np.pi / 50), longest=200)
    50
    """
    power = np.abs(np.fft.rfft(values - values.mean(), 2 * len(values))) ** 2
    correlation = np.fft.irfft(power)[: longest + 2]
    inner = correlation[1:-1]
    rise = inner - np.minimum.accumulate(inner)
    peaks = (inner > correlation[:-2]) & (inner >= correlation[2:]) & (rise > PERIODIC * correlation[0])
    if not peaks.any():
        return min(PLAIN_WINDOW, longest)
    period = int(np.argmax(np.where(peaks, inner, -np.inf))) + 1
    return min(period * -(-PLAIN_WINDOW // period), longest)


class MatrixProfile(ChannelDetector):
    """Scores the distance from the newest window to its nearest neighbour in the last `history` samples.

    Windows are compared without their means; with `normalize`, also without their deviations, as STUMPY
    does. Unless given, the window is the warm-up's period.

    >>> wave = np.sin(np.arange(1200) / 5)
    >>> wave[1150:] = 0
    >>> scores = MatrixProfile().fit(wave[:1000]).update(wave[1000:])
    >>> print(scores[:150].max() < 1 < scores[150:].max())
    True
    """

    name = "matrix_profile"
    min_warmup = 32
    has_history = True
    update_streams = layout.update_streams

    def __init__(
        self,
        *,
        direction: Direction = "both",
        history: int | None = None,
        window: int | None = None,
        normalize: bool = False,
    ) -> None:
        super().__init__(direction=direction)
        history = HISTORY if history is None else history
        if history not in HISTORIES:
            raise ValueError(f"history must be from {HISTORIES[0]} to {HISTORIES[-1]}, not {history}")
        self.history = int(history)
        if window is not None and window not in range(MIN_WINDOW, self.history // 4 + 1):
            raise ValueError(
                f"window must be from {MIN_WINDOW} to a quarter of the history ({self.history}), not {window}"
            )
        self.window, self.normalize = window and int(window), normalize

    def _channel_size(self) -> int:
        return layout.state_size(self.history)

    def _span(self) -> int:
        table = self.state[: self.channels * COLUMNS].reshape(-1, COLUMNS).astype(int)
        return int(self.state[table[table[:, LATE] == 0, START] + layout.WINDOW].max(initial=1))

    def _learn_channel(self, warmup: Floats, times: Ints) -> Floats:
        scaled, scale = standardise(warmup)
        values = filled(scaled)[np.isfinite(warmup)]
        reach = min(len(values), self.history)
        window = self.window or choose_window(values, min(MAX_WINDOW, reach // 4))
        if window > reach // 4:
            raise ValueError(f"a window of {window} needs a warm-up of {4 * window} samples, not {reach}")
        state = np.zeros(self._channel_size())
        state[[layout.WINDOW, layout.HISTORY, layout.NORMALIZE]] = window, self.history, self.normalize
        state[[layout.UNIT, layout.LEVEL]] = 1.0
        # Played twice, so that each window is measured against the ones after it too, but not itself.
        layout.profile(state, values[-reach:], np.empty(reach), reach)
        distances = np.empty(len(values))
        layout.profile(state, values, distances, reach)
        state[layout.FIRST] = reach
        state[layout.LEVEL] = max(MARGIN * distances[window:].max(), MIN_LEVEL)
        state[layout.LAST] = values[-1] * scale.unit + scale.center
        # A constant gives no scale, so there any change beyond rounding counts.
        state[layout.UNIT] = scale.unit if values.any() else scale.unit * RESOLUTION / MIN_LEVEL
        state[layout.SIGN] = self.sign
        return state
