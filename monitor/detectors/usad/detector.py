"""Channels out of step: USAD (Audibert et al., KDD 2020)."""

import itertools

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from monitor.detectors.base import Detector, Direction
from monitor.detectors.channels import ChannelDetector
from monitor.detectors.driver import run
from monitor.detectors.usad import kernel as usad
from monitor.detectors.usad.autoencoders import Autoencoders
from monitor.detectors.warmup import filled, moments, present, standardise
from monitor.jit.arrays import Floats, Ints
from monitor.jit.dense import pack, padded

HELD_OUT = 0.2  # the last share of the warm-up, which the networks never see
MARGIN = 1.5  # an error scores 1 this many times further above the lowest than any in the warm-up
LONGEST_WINDOW = 32
FEWEST_UNITS, MOST_LATENT = 16, 32
# Adversarial training magnifies any difference in its data. On this grid it has none when only the unit
# or the offset of the values differs.
GRID = 512
FORMER_COLUMNS = 17  # of a channel in a state of format 2


def widths(inputs: int) -> list[int]:
    """The encoder's: a half, a quarter, then the latent space. Bounds keep the cost linear in channels."""
    wide = min(max(inputs // 2, FEWEST_UNITS), usad.MOST_UNITS)
    return [inputs, wide, wide // 2, min(wide // 3, MOST_LATENT)]


class Usad(Detector):
    """Scores `alpha * |W - AE1(W)| + (1 - alpha) * |W - AE2(AE1(W))|` for the newest window `W`.

    The score rises in a straight line with that error, from 0 at the warm-up's lowest.
    """

    name = "usad"
    min_warmup = 60
    update_streams = usad.update_streams

    def __init__(
        self, *, direction: Direction = "both", window: int = 5, epochs: int = 3, alpha: float = 0.5
    ) -> None:
        super().__init__(direction=direction)
        if window not in range(1, LONGEST_WINDOW + 1):
            raise ValueError(f"window must be a whole number from 1 to {LONGEST_WINDOW}, not {window!r}")
        if not (epochs >= 1 and epochs % 1 == 0):
            raise ValueError(f"epochs must be a whole number from 1, not {epochs!r}")
        if not 0 <= alpha <= 1:
            raise ValueError(f"alpha must lie between 0 and 1, not {alpha!r}")
        self.window, self.epochs, self.alpha = int(window), int(epochs), alpha

    def state_size(self, channels: int) -> int:
        sizes = widths(self.window * channels)
        layers = [*itertools.pairwise(sizes), *2 * list(itertools.pairwise(sizes[::-1]))]
        weights = sum((inputs + 1) * padded(outputs) for inputs, outputs in layers)
        return usad.HEADER + usad.COLUMNS * channels + (3 * (sizes[0] + usad.SPARE) + weights + 1) // 2

    def _span(self) -> int:
        return self.window

    def _learn(self, warmup: Floats, times: Ints) -> Floats:
        rows = np.flatnonzero(present(warmup))
        table, scaled = self._scale(warmup[rows])
        sizes = widths(self.window * scaled.shape[1])
        header = np.zeros(usad.HEADER)
        header[[usad.ALPHA, usad.LEVEL, usad.SIGN, usad.MODELLED]] = self.alpha, 1, self.sign, scaled.shape[1]
        header[[usad.INPUTS, usad.WIDE, usad.NARROW, usad.LATENT]] = sizes
        memory = [np.zeros(3 * (sizes[0] + usad.SPARE) + sizes[0] % 2, np.float32)]
        if not scaled.size:
            return np.concatenate([header, table.ravel(), memory[0].view(np.float64)])
        model = self._train(scaled[: round((1 - HELD_OUT) * len(scaled))], sizes)
        memory += [
            pack(*layer) for part in (model.encoder, model.first, model.second) for layer in part.layers
        ]
        state = np.concatenate([header, table.ravel(), np.concatenate(memory).view(np.float64)])
        # With a floor of 0 and a level of 1, the scores are the errors. This pass fills the window too.
        replay = np.full_like(warmup, np.nan)
        modelled = table[:, usad.SLOT] >= 0
        replay[np.ix_(rows, modelled)] = scaled / table[modelled, usad.GAIN] + table[modelled, usad.LOW]
        replay[~np.isfinite(warmup)] = np.nan  # the kernel bridges gaps less well than the training did
        errors = run(usad.update_streams, state, replay)
        errors = errors[~np.isnan(errors)]
        errors = errors[min(self.window, len(errors) - 1) :]
        state[usad.FLOOR] = errors.min()
        state[usad.LEVEL] = errors.min() + MARGIN * max(np.ptp(errors), 1 / GRID)
        return state

    def migrated(self, state: Floats, channels: int) -> Floats:
        ends = usad.HEADER + FORMER_COLUMNS * np.arange(1, channels + 1)
        return np.insert(state, ends.repeat(usad.COLUMNS - FORMER_COLUMNS), 0.0)

    def _scale(self, warmup: Floats) -> tuple[Floats, Floats]:
        """The table of channels, and those that vary, scaled to 0..1 as in the paper."""
        table = np.zeros((warmup.shape[1], usad.COLUMNS))
        columns: list[Floats] = []
        for entry, column in zip(table, warmup.T, strict=True):
            standard, scale = standardise(column)
            values = filled(standard)
            low, span = values.min(), np.ptp(values)
            entry[usad.SLOT] = -1
            entry[usad.MOMENTS :] = moments(column, ChannelDetector.late_sigmas, self.sign)
            if span and np.count_nonzero(np.isfinite(column)) >= self.min_warmup // 2:
                entry[: usad.MOMENTS] = len(columns), scale.center + low * scale.unit, 1 / scale.unit / span
                columns.append((values - low) / span)
        return table, np.reshape(columns, (len(columns), len(warmup))).T

    def _train(self, scaled: Floats, sizes: list[int]) -> Autoencoders:
        rows = np.ascontiguousarray(np.round(scaled * GRID) / GRID, np.float32)
        windows = sliding_window_view(rows.ravel(), sizes[0])[:: rows.shape[1]]
        rng = np.random.default_rng(0)
        model = Autoencoders(sizes, rng)
        model.train(lambda size: windows[rng.integers(len(windows), size=size)], self.epochs)
        return model
