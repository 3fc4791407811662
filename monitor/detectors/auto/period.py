"""Whether a warm-up shows a waveform, and its period."""

import numpy as np
from scipy import fft

from monitor.jit.arrays import Floats

SAMPLES, PIECE = 2**15, 2**10  # at the end of the warm-up that are searched
CYCLES = 2.3  # that must fit into them
CLEAR = 0.25  # the least rise of the autocorrelation to its peak


def _autocorrelation(values: Floats) -> Floats:
    """Without the linear trend. Each lag is a mean over the pairs that it has."""
    time = np.linspace(-1, 1, len(values))
    rest = values - values.mean() - time * (time * values).sum() / (time * time).sum()
    size = fft.next_fast_len(2 * len(values), real=True)
    sums = fft.irfft(np.abs(fft.rfft(rest, size)) ** 2, size)[: int(len(values) / CYCLES)]
    return sums / (sums[0] + 1e-12) * len(values) / (len(values) - np.arange(len(sums)))


def _peak(correlation: Floats, near: float, reach: float) -> float:
    """The lag of the highest correlation within reach, refined by a parabola."""
    first = max(round(near - reach), 1)
    lag = first + int(correlation[first : min(round(near + reach) + 1, len(correlation) - 1)].argmax())
    before, top, after = correlation[lag - 1 : lag + 2]
    return lag + float(np.clip((after - before) / (2 * (2 * top - before - after) + 1e-12), -0.5, 0.5))


def _period(values: Floats) -> float:
    correlation = _autocorrelation(values)
    # A peak must rise from an earlier trough, be positive, and stand out from what chance gives.
    rise = np.minimum(correlation - np.minimum.accumulate(correlation), 1.5 * correlation)[:-1]
    rise[1:] *= (correlation[1:-1] >= correlation[:-2]) & (correlation[1:-1] >= correlation[2:])
    trough = np.argmax(correlation < 0.1)
    chance = np.sqrt((2 * np.square(correlation[:trough]).sum() - 1).clip(1) / len(values))
    if rise.max() < max(CLEAR, min(10 * chance, 1.1)):
        return 0.0
    first = np.argmax(rise >= 0.9 * rise.max()).item()
    period, cycles = _peak(correlation, first, first / 8), 2
    while (cycles + 0.5) * period < len(correlation) and cycles <= 64:  # far peaks give more digits
        period, cycles = _peak(correlation, cycles * period, period / 8) / cycles, 2 * cycles
    return period


def find_period(values: Floats) -> float:
    """The samples in one cycle of values that have no gaps; 0 if they do not repeat.

    >>> round(find_period(np.sin(np.arange(1000) / 10))), find_period(np.arange(1000.0) ** 2)
    (63, 0.0)
    """
    values = values[-SAMPLES:]
    if (period := _period(values)) or len(values) < 3 * PIECE:
        return period
    # A rhythm that varies, or rides on a wandering level, shows only in short pieces.
    periods = [period for piece in np.array_split(values, len(values) // PIECE) if (period := _period(piece))]
    return float(np.median(periods)) if len(periods) > len(values) / PIECE / 3 else 0.0
