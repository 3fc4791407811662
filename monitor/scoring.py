"""Scores a whole series as the service would."""

import math
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from monitor import detectors
from monitor.alerts.alert import Alert, find_alerts
from monitor.detectors.base import Direction, as_rows
from monitor.detectors.times import as_times
from monitor.detectors.warmup import Train, Warmup, warmup_length
from monitor.jit.arrays import Floats, Notes


@dataclass(frozen=True)
class Result:
    """One score for each sample, NaN in the warm-up and where a sample is missing, and the alerts."""

    score: Floats  # strictly causal: what the service computes
    located: Floats  # spread back over the windows that gave them: for offline comparison, never for alerts
    alerts: list[Alert]
    train: int  # the warm-up's length: more than was asked for, if too much of that was missing
    notes: Notes  # kind, onset and blame of each sample, for `find_alerts` at another threshold


def score(
    values: ArrayLike,
    train: Train = None,
    detector: str = detectors.DEFAULT,
    *,
    timestamps: ArrayLike | None = None,
    threshold: float = 1.0,
    debounce: int = 1,
    direction: Direction = "both",
    history: int | None = None,
    **options: Any,
) -> Result:
    """Fit on the first `train` samples of `values`, of shape `(n,)` or `(n, channels)`, and score the rest.

    >>> values = np.sin(np.arange(3000) / 5)
    >>> values[2000] += 8
    >>> [alert.fired for alert in score(values, train=1000, detector="spc").alerts]
    [2000]
    """
    rows = as_rows(values)
    model = detectors.detector(detector, direction=direction, history=history, **options)
    times = as_times(timestamps, len(rows))
    warmup = Warmup.of(train, rows.shape[1], timed=timestamps is not None)
    if timestamps is None and train is not None and Warmup.of(train).span:
        raise ValueError(f"train is the duration {train!r}, which needs timestamps")
    if warmup.samples < model.min_warmup:
        raise ValueError(
            f"{detector} needs a warm-up of at least {model.min_warmup} whole samples, and train is {train!r}"
        )
    if not math.isfinite(threshold):
        raise ValueError(f"threshold must be a finite number, not {threshold}")
    if not isinstance(debounce, Integral) or debounce < 1:
        raise ValueError(f"debounce must be a whole number from 1, not {debounce!r}")
    length = warmup_length(rows, times, warmup, model.min_warmup)
    stamps = None if timestamps is None else times.view("datetime64[ns]")
    model.fit(rows[:length], None if stamps is None else stamps[:length])
    if length > len(rows):
        raise ValueError(
            f"the series has {len(rows)} samples, fewer than its warm-up of {train or length}: lower train"
        )
    scores, located, _, notes = model.trace(rows[length:], None if stamps is None else stamps[length:])
    unscored = np.full(length, np.nan)
    scores = np.concatenate([unscored, scores])
    notes = np.concatenate([np.zeros_like(notes, shape=(length, notes.shape[1])), notes])
    alerts = find_alerts(scores, threshold, int(debounce), notes)
    return Result(scores, np.concatenate([unscored, located]), alerts, length, notes)
