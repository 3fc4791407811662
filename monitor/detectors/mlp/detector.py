"""Values that their context does not predict."""

import sys
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from monitor.detectors.channels import ChannelDetector
from monitor.detectors.driver import NO_BANDS, NO_NOTES
from monitor.detectors.mlp import kernel as mlp
from monitor.detectors.mlp import steps
from monitor.detectors.times import NO_TIMES
from monitor.detectors.warmup import standardise
from monitor.detectors.welford import RESOLUTION
from monitor.jit.arrays import Floats, Ints
from monitor.jit.dense import pack

HELD_OUT = 0.2  # the last share of the warm-up sets the level, and the network never sees it
REGULAR = 0.75  # of a sparse channel's values must keep its beat, or its gaps are like any others
MOST_WINDOWS = 10_000  # more would slow the fit without improving so small a network
# A residual scores 1 when it passes both of these, on the held-out part.
OVER_LARGEST, OVER_TYPICAL = 1.25, 5.0
QUIET = 1.001 / OVER_LARGEST  # the highest score that this leaves there, with room for single precision


def train(windows: Floats, targets: Floats) -> Any:
    """A fitted `MLPRegressor`."""
    from sklearn.neural_network import MLPRegressor  # a second to import, and only a fit needs it

    chosen = np.random.default_rng(0).permutation(len(targets))[:MOST_WINDOWS]
    # Only early stopping ends the training, so there is never a warning that it did not converge.
    network = MLPRegressor(
        hidden_layer_sizes=(mlp.HIDDEN,),
        learning_rate_init=0.01,
        early_stopping=True,
        max_iter=sys.maxsize,
        random_state=0,
    )
    return network.fit(windows[chosen], targets[chosen])


class Mlp(ChannelDetector):
    """Scores the residual of a one-step prediction from the last 20 values.

    >>> wave = np.sin(np.arange(1200) / 4)
    >>> wave[1100] *= -1  # an ordinary value, at the wrong moment
    >>> int(np.flatnonzero(Mlp().fit(wave[:1000]).update(wave[1000:]) >= 1)[0])
    100
    """

    name = "mlp"
    min_warmup = 3 * mlp.WINDOW
    update_streams = mlp.update_streams

    def _channel_size(self) -> int:
        return mlp.SIZE

    def _learn_channel(self, warmup: Floats, times: Ints) -> Floats:
        warmup, stride, since = _thinned(warmup)
        scaled, scale = standardise(warmup)
        spread = float(np.nanstd(scaled))
        values = _held(scaled) / (spread or 1.0)
        state = np.zeros(mlp.SIZE)
        state[mlp.CENTER], state[mlp.UNIT] = scale.center, scale.unit * (spread or 1.0)
        state[mlp.RANGE] = np.ptp(values)
        state[mlp.LEVEL] = RESOLUTION * max(abs(scale.center) / state[mlp.UNIT], 1.0)
        if spread:  # else a network of zeros predicts the constant exactly
            known = np.flatnonzero(~np.isnan(scaled[mlp.WINDOW :]))
            trained, held_out = np.split(known, [round((1 - HELD_OUT) * len(known))])
            _fit(state, values, trained, held_out)
            _rehearse(state, values[: mlp.WINDOW], np.where(np.isnan(scaled), np.nan, warmup), held_out)
        state[[mlp.SIGN, mlp.STRIDE, mlp.SINCE]] = self.sign, stride, since
        state[mlp.STEP :][: steps.OFFSET] = values.mean(), values.std(), values.min(), values.max()
        return state

    def _migrate_channel(self, state: Floats) -> Floats:
        return np.append(state, state[-mlp.WINDOW // 2 :])  # the newest window stands in for the clean one


def _latest(values: Floats) -> Ints:
    """For each row, the last one up to it that has a value."""
    return np.maximum.accumulate(np.where(np.isfinite(values), np.arange(len(values)), 0))


def _thinned(warmup: Floats) -> tuple[Floats, int, int]:
    """The rows that the network takes, the usual rows from one value to the next, and those since the last.

    Guesses would fill the window of a channel that is sampled far more slowly than its rows come.
    """
    spacings = np.diff(np.flatnonzero(np.isfinite(warmup)))
    stride = int(np.median(spacings))
    if stride <= mlp.LONG_GAP or np.mean(np.abs(spacings - stride) < stride / 4) < REGULAR:
        return warmup, 1, 0
    since = np.arange(len(warmup)) - _latest(warmup)
    return warmup[mlp.due.py_func(since, stride)], stride, since[-1]


def _held(scaled: Floats) -> Floats:
    """Each gap filled with the value before it. A line to the value after it would give that one away."""
    return np.nan_to_num(scaled[_latest(scaled)])


def _fit(state: Floats, values: Floats, trained: Ints, held_out: Ints) -> None:
    """Train on the windows that start at `trained`, and set the level by those at `held_out`."""
    windows, targets = sliding_window_view(values, mlp.WINDOW), values[mlp.WINDOW :]
    model = train(windows[trained], targets[trained])
    network = state[mlp.SINGLES :].view(np.float32)
    network[: mlp.OUTPUT] = pack(model.coefs_[0], model.intercepts_[0])
    network[mlp.OUTPUT : mlp.RECENT] = model.coefs_[1][:, 0]
    state[mlp.BIAS] = model.intercepts_[1][0]
    residuals = np.abs(targets[held_out] - model.predict(windows[held_out]))
    typical = np.sqrt(np.mean(residuals**2))
    state[mlp.LEVEL] = max(state[mlp.LEVEL], OVER_LARGEST * residuals.max(), OVER_TYPICAL * typical)


def _rehearse(state: Floats, window: Floats, warmup: Floats, held_out: Ints) -> None:
    """Score the warm-up, raising the level until its held-out part is quiet.

    The kernel fills gaps with its own predictions, which may err more than the training did.
    """
    scores = np.empty(len(warmup) - mlp.WINDOW)
    while True:
        state[mlp.SINGLES :].view(np.float32)[mlp.RECENT :] = np.tile(window, 2)
        state[[mlp.GAP, mlp.DOUBT]] = 0
        state[mlp.STEP + steps.DEVIATION] = np.inf  # no step while it is fitted
        mlp.update(state, warmup[mlp.WINDOW :], NO_TIMES, scores, NO_BANDS[:, 0], NO_NOTES)
        if not scores[held_out].max() > QUIET:
            return
        state[mlp.LEVEL] *= OVER_LARGEST
