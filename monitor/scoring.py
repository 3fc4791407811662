"""Scores a whole series as the service would."""

import dataclasses
import math
from collections.abc import Sequence
from datetime import UTC
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from monitor import detectors
from monitor.alerts.alert import Alert, find_episodes
from monitor.alerts.summary import Subject
from monitor.detectors.base import Direction
from monitor.detectors.inputs import as_rows, is_pandas, labelled, timestamps_of
from monitor.detectors.times import as_times, zone_of
from monitor.detectors.warmup import Train, Warmup, warmup_length
from monitor.result import Result


def score(
    values: ArrayLike,
    train: Train = None,
    detector: Any = detectors.DEFAULT,
    *,
    timestamps: ArrayLike | None = None,
    names: Sequence[Any] | None = None,
    threshold: float = 1.0,
    debounce: int = 1,
    min: float | None = None,
    max: float | None = None,
    direction: Direction = "both",
    history: int | None = None,
    wraps_at: float | None = None,
    **options: Any,
) -> Result:
    """Fit a detector on the start of a series, and score the rest.

    Args:
        values: Of shape `(n,)` or `(n, channels)`, or a Series or a DataFrame. NaN is missing.
        train: The warm-up, as samples or a duration such as "7d". By default 1,000 samples or a week,
            whichever is shorter.
        detector: A name, "module:Class", or a class or an instance with `fit` and `update`.
        timestamps: One for each sample: `datetime64` in UTC, datetimes or Unix seconds. By default, a
            DatetimeIndex's. Without any, alerts are held and paged by count.
        names: One for each channel, for alerts' blame and sentences. By default, pandas' own.
        threshold: The score from which a sample is flagged.
        debounce: An alert fires at so many flagged samples in a row.
        min: A value below this is flagged whatever its score, in the warm-up too.
        max: And so is one above this.
        direction: "up" or "down" ignores changes the other way.
        history: Bounds the memory of a detector that keeps earlier samples.
        wraps_at: The values are angles, and this is a whole turn, such as 360.
        options: The detector's own, such as `window`.

    Returns:
        The scores, the expected values with their bands, and the alerts.

    >>> values = np.sin(np.arange(3000) / 5)
    >>> values[2000] += 8
    >>> [alert.fired for alert in score(values, train=1000, detector="spc").alerts]
    [2000]
    """
    rows, timestamps = as_rows(values), timestamps_of(values, timestamps)
    model = detectors.detector(detector, direction=direction, history=history, wraps_at=wraps_at, **options)
    _check_policy(threshold, debounce, min, max)
    index, columns, name = _labels(values)
    names = list(names if names is not None else [] if columns is None else columns)
    if names and len(names) != rows.shape[1]:
        raise ValueError(f"there are {rows.shape[1]} channels but {len(names)} names")
    times = as_times(timestamps, len(rows))
    warmup = Warmup.of(train, rows.shape[1], timed=timestamps is not None)
    if timestamps is None and train is not None and Warmup.of(train).span:
        raise ValueError(f"train is the duration {train!r}, which needs timestamps")
    if warmup.samples < model.min_warmup:
        least = f"a warm-up of at least {model.min_warmup} whole samples"
        raise ValueError(f"{model.name} needs {least}, and train is {train!r}")
    length = warmup_length(rows, times, warmup, model.min_warmup)
    stamps = None if timestamps is None else times.view("datetime64[ns]")
    model.fit(rows[:length], None if stamps is None else stamps[:length])
    if length > len(rows):
        raise ValueError(
            f"the series has {len(rows)} samples, fewer than its warm-up of {train or length}: lower train"
        )
    trace: tuple[np.ndarray, ...] = model.trace(rows[length:], None if stamps is None else stamps[length:])
    scores, located, bands, notes = (
        np.concatenate([np.full((length, *part.shape[1:]), filler, part.dtype), part])
        for part, filler in zip(trace, (np.nan, np.nan, np.nan, 0), strict=True)
    )
    episodes = find_episodes(
        scores, threshold, debounce, notes, times, values=rows, bands=bands, min=min, max=max
    )

    flat = np.ndim(values) < 2
    title = str(names[0] if len(names) == 1 else name or "")
    subject = Subject(title, False, names, model.name == "auto", zone_of(timestamps) or UTC)
    alerts = [Alert.of(episode, subject) for episode in episodes]
    if names:
        alerts = [dataclasses.replace(a, blame=tuple(names[channel] for channel in a.blame)) for a in alerts]
    return Result(
        labelled(scores, index, name="score"),
        labelled(located, index, name="located"),
        alerts,
        length,
        notes,
        bands,
        labelled((rows[:, 0] if flat else rows).copy(), index, columns, name),
        stamps,
        float(threshold),
        names or (["value" if name is None else name] if flat else list(range(rows.shape[1]))),
    )


def _labels(values: Any) -> tuple[Any, Any, Any]:
    """The index, a DataFrame's columns and a Series' name."""
    if not is_pandas(values):
        return None, None, None
    return (values.index, None, values.name) if values.ndim == 1 else (values.index, values.columns, None)


def _check_policy(threshold: Any, debounce: Any, lowest: Any, highest: Any) -> None:
    if not (isinstance(threshold, Real) and math.isfinite(threshold)):
        raise ValueError(f"threshold must be a finite number, not {threshold!r}")
    if not isinstance(debounce, Integral) or debounce < 1:
        raise ValueError(f"debounce must be a whole number from 1, not {debounce!r}")
    for name, limit in (("min", lowest), ("max", highest)):
        if limit is not None and (not isinstance(limit, Real) or math.isnan(limit)):
            raise ValueError(f"{name} must be a number, not {limit!r}")
    if None not in (lowest, highest) and lowest > highest:
        raise ValueError(f"min is {lowest}, which is above max, {highest}")
