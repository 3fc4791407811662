"""The default detector: an ensemble over many time scales that needs no settings."""

import numpy as np
from numpy.typing import ArrayLike

from monitor.alerts.notes import WIDTH
from monitor.detectors.auto import ensemble
from monitor.detectors.auto import kernel as auto
from monitor.detectors.auto.baselines import Tuning, calibrate
from monitor.detectors.auto.verdict import LOWEST_BAR, VOTERS
from monitor.detectors.base import Direction, Trace, spread_back
from monitor.detectors.channels import ChannelDetector
from monitor.detectors.channels_kernel import COLUMNS
from monitor.detectors.warmup import standardise
from monitor.jit.arrays import Floats, Ints, Notes

HISTORY = 2048
HISTORIES = range(128, 2**16 + 1)
TRACE_BLOCK = 2**14  # samples whose evidence is held at once
OUTLIER = 0.75  # how much of the way to 1 being an outlier takes a located score
VAGUE = 128  # samples; a longer window says less and less about where its anomaly lies


def in_deviations(warmup: Floats) -> tuple[Floats, float, float]:
    """The warm-up in units of its deviation, without its outliers; its centre; and that unit."""
    scaled, (center, reach) = standardise(warmup)
    with np.errstate(over="ignore", invalid="ignore"):
        whole = (warmup - center) / reach
    # Outliers that come back and are not absurd, such as an hourly job, belong to the stream.
    odd = np.flatnonzero(np.isnan(scaled) & (np.abs(whole) < 1e3))
    if len(odd) and odd[-1] - odd[0] > 100:
        scaled[odd] = whole[odd]
    deviation = float(np.nanstd(scaled))
    return scaled / (deviation or 1.0), center, reach * deviation


def locate(state: Floats, values: Floats, scores: Floats, notes: Notes) -> Floats:
    """Score one channel's values, and return the voters' surprises spread back over their windows."""
    members = auto.parts(state)[1]
    windows = members["window"][:VOTERS].tolist()
    weights = members["weight"][:VOTERS] * VAGUE / np.maximum(windows, VAGUE) / LOWEST_BAR**2
    squares, outlying = {window: np.zeros(len(values)) for window in windows}, np.empty(len(values))
    for first in range(0, len(values), TRACE_BLOCK):
        block = slice(first, first + TRACE_BLOCK)
        evidence = np.empty((auto.EVIDENCE, len(values[block])))
        auto.trace(state, values[block], scores[block], notes[block], evidence)
        for window, weight, surprises in zip(windows, weights, evidence[auto.SURPRISES :], strict=False):
            squares[window][block] += weight * (np.fmax(surprises, 0) * evidence[auto.NOVELTY]) ** 2
        outlying[block] = evidence[auto.OUTLYING]
    heard = np.sign(scores)  # NaN where missing, 0 where the direction silenced an event
    located = np.sum([spread_back(part * heard, window) for window, part in squares.items()], axis=0)
    return located + np.maximum(1 - located, 0) * OUTLIER * outlying


class Auto(ChannelDetector):
    """Scores how surprising a sample is to members that watch its size, shape and rhythm.

    Each member that searches the past remembers up to `history` of its own steps.

    >>> noise = np.random.default_rng(0).normal(size=2000)
    >>> noise[1500] += 15
    >>> print(np.argmax(Auto().fit(noise[:1000]).trace(noise[1000:]).score >= 1))
    500
    """

    name = "auto"
    min_warmup = 64
    has_history = True

    def __init__(self, *, direction: Direction = "both", history: int | None = None) -> None:
        super().__init__(direction=direction)
        self.history = HISTORY if history is None else history
        if self.history not in HISTORIES:
            raise ValueError(f"history must be from {HISTORIES[0]} to {HISTORIES[-1]}, not {history}")

    def trace(self, values: ArrayLike, timestamps: ArrayLike | None = None) -> Trace:
        if self.channels != 1:
            return super().trace(values, timestamps)
        column = self._checked(values)[:, 0]
        scores, notes = np.empty(len(column)), np.zeros((len(column), WIDTH), np.int16)
        return Trace(
            scores,
            locate(self.state[COLUMNS:], column, scores, notes),
            np.full((len(column), 1, 3), np.nan),
            notes,
        )

    def _channel_size(self) -> int:
        return ensemble.state_size(self.history)

    def _learn_channel(self, warmup: Floats, times: Ints) -> Floats:
        values, center, unit = in_deviations(warmup)
        state, readings = ensemble.study(values, self.history)
        calibrate(state, readings, Tuning())
        header = auto.parts(state)[0]
        header["source"]["center"], header["source"]["unit"], header["sign"] = center, unit, self.sign
        return state
