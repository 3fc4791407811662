"""Labels for a series: from a file of labels, from the labelled data that was replayed, and from marks."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from offline_eval import Series
from offline_eval.metrics.labels import Mask
from offline_eval.readers import ReadOptions, find, read_labels
from offline_eval.readers.datasets import recognise
from offline_eval.readers.files import files_under


class Labels:
    """What `--labels` names. `alone` says that there is one stream, so the labels must be about it."""

    def __init__(self, path: str, options: ReadOptions, alone: bool) -> None:
        is_number = path.isdecimal() and not Path(path).exists()
        is_data_set = is_number or any(
            recognise(file, options) for file in files_under(Path(path).absolute())
        )
        self._entries = {entry.name: entry for entry in find(path, options)} if is_data_set else {}
        self._file = None if is_data_set else read_labels(path, options)
        self._path, self._alone = path, alone

    def attach(self, series: Series, first: int) -> tuple[Series, Mask | None]:
        """The series with these labels in place of its own, and its planned stops."""
        if self._file:
            labels, stops = self._file.of(series, first)
            return replace(series, labels=labels), stops
        name = next(iter(self._entries)) if len(self._entries) == 1 else series.name
        known = self._entries[name].load() if name in self._entries else None
        if known is None or not _is_part(series, known, first):
            if self._alone or series.name in self._entries:
                raise ValueError(
                    f"the samples of {series.name!r} are not those of any series in {self._path}"
                )
            return series, None
        if known.labels is None:
            raise ValueError(f"{self._path} has no labels for {known.name!r}")
        return replace(series, labels=known.labels[first : first + len(series)], dataset=known.dataset), None

    def notes(self, series: Series, first: int) -> dict[int, str]:
        """What a maintenance log says of each event, by its first sample."""
        return self._file.notes(series, first) if self._file else {}


def _is_part(series: Series, known: Series, first: int) -> bool:
    if not series.values.size:
        return first + len(series) == len(known)
    ours, theirs = (
        np.where(np.isfinite(values), values, np.nan)
        for values in (series.values, known.values[first : first + len(series)])
    )
    return ours.shape == theirs.shape and np.allclose(ours, theirs, rtol=1e-4, equal_nan=True)


def with_marks(
    series: Series, marks: list[dict[str, Any]], alerts: list[dict[str, Any]], first: int
) -> tuple[Series, Mask | None]:
    """The series with users' marks over its labels, and the samples that they marked as normal.

    A mark on an alert covers all of it, though the alert may have been open, and shorter, when it was made.
    """
    stop = first + len(series)
    ends = {
        each["start"]: stop if each["end"] is None else each["end"]
        for each in alerts
        if each["kind"] != "silent"
    }
    normal, anomalous = np.zeros((2, len(series)), bool)
    for mark in marks:
        end = mark["end"] if mark["label"] == "missed" else max(mark["end"], ends.get(mark["start"], 0))
        span = slice(max(mark["start"] - first, 0), max(end + 1 - first, 0))
        (normal if mark["label"] == "false" else anomalous)[span] = True
    if not (normal.any() or anomalous.any()):
        return series, None
    labels = anomalous if series.labels is None else series.labels | anomalous
    return replace(series, labels=labels & ~normal), normal


def with_mutes(series: Series, stops: Mask | None, muted: Iterable[Sequence[float]]) -> Mask | None:
    """The planned stops, with the samples in these ranges of Unix seconds."""
    for start, end in muted:
        assert series.timestamps is not None
        inside = (start * 1e9 <= series.timestamps) & (series.timestamps < end * 1e9)
        stops = inside if stops is None else stops | inside
    return stops
