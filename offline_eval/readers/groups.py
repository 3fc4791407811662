"""Streams joined as the channels of one."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from offline_eval.readers.columns import listing, matches
from offline_eval.readers.options import ReadOptions, Samples
from offline_eval.series import Series


def group(found: list[Series], name: str, all_in_one: bool, options: ReadOptions) -> list[Series]:
    if all_in_one and not options.groups and len(found) > 1:
        return [_joined(name, found, options)]
    groups = []
    grouped: set[str] = set()
    for spec in options.groups:
        group_name, _, patterns = spec.partition("=")
        if not group_name or not patterns:
            raise ValueError(f"a group is written NAME=PATTERN,PATTERN, not {spec!r}")
        members: dict[str, Series] = {}
        for pattern in patterns.split(","):
            fitting = {series.name: series for series in found if matches(series.name, pattern)}
            if not fitting:
                raise ValueError(f"{pattern!r} fits none of {listing([series.name for series in found])}")
            members |= fitting
        groups.append(_joined(group_name, list(members.values()), options))
        grouped |= members.keys()
    return groups + [series for series in found if series.name not in grouped]


def gridded(series: Series, options: ReadOptions) -> Series:
    """A table with a row for each sensor's sample is mostly empty cells, which are no missing values."""
    if (
        series.values.shape[1] < 2
        or series.timestamps is None
        or series.scores is not None
        or not options.grid
    ):
        return series
    if (filled := ~np.isnan(series.values)).mean() > 0.5 and not options.interval:
        return series
    sensors = [
        (series.timestamps[own], cells[own]) for cells, own in zip(series.values.T, filled.T, strict=True)
    ]
    times, values = options.grid(sensors, options.interval)
    return replace(series, values=values, timestamps=times, labels=_labels([series], times))


def _joined(name: str, members: list[Series], options: ReadOptions) -> Series:
    """Streams as the channels of one."""
    first, channels = members[0], tuple(member.name for member in members)
    sensors = [(m.timestamps, m.values[:, 0]) for m in members if m.timestamps is not None]
    if not sensors and len({len(member) for member in members}) > 1:
        raise ValueError(f"the channels of {name!r} differ in length, and have no times to match them by")
    if all(np.array_equal(times, sensors[0][0]) and not options.interval for times, _ in sensors):
        own = [member.labels for member in members if member.labels is not None]
        labels = np.any(own, axis=0) if own else None
        values = np.stack([member.values[:, 0] for member in members], axis=1)
        return Series(name, values, channels, first.timestamps, labels)
    times, values = options.grid(sensors, options.interval) if options.grid else _union(sensors, channels)
    return Series(name, values, channels, times, _labels(members, times))


def _union(sensors: list[Samples], names: tuple[str, ...]) -> Samples:
    """A row for each time that any sensor has."""
    times = np.unique(np.concatenate([own for own, _ in sensors]))
    values = np.full((len(times), len(sensors)), np.nan)
    for channel, (own, cells) in enumerate(sensors):
        values[place := np.searchsorted(times, own), channel] = cells
        if not np.array_equal(values[place, channel], cells, equal_nan=True):
            raise ValueError(f"{names[channel]!r} has two values for one time, so it cannot be a channel")
    return times, values


def _labels(members: list[Series], times: NDArray[np.int64]) -> NDArray[np.bool_] | None:
    """Each labelled sample labels the row nearest to it."""
    flagged = [m.timestamps[m.labels] for m in members if m.timestamps is not None and m.labels is not None]
    if not flagged:
        return None
    midpoints = times[:-1] + (np.diff(times) + 1) // 2
    return np.isin(np.arange(len(times)), np.searchsorted(midpoints, np.concatenate(flagged), "right"))
