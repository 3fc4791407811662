"""The score log, from a data folder or a running service alike."""

import bisect
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.jit.arrays import Floats
from offline_eval import Series

# A report's memory grows with rows * (channels + 2), so this bounds it: 3 million rows of one channel.
MOST_CELLS = 9_000_000
PAGE = 250_000  # values read at a time
BANDS = ("expected", "lower", "upper")


class Log(Protocol):
    """Descriptions and alerts are as the HTTP API gives them. `rows` passes over indices that are gone."""

    def streams(self) -> list[str]: ...
    def describe(self, name: str) -> dict[str, Any]: ...
    def rows(self, name: str, start: int = 0, limit: int | None = None) -> pa.Table: ...
    def describe_all(self, names: Sequence[str]) -> list[dict[str, Any]]: ...
    def samples(self, names: Sequence[str]) -> Iterator[pa.Table]: ...
    def alerts(self, stream: str) -> list[dict[str, Any]]: ...


class NotReadyError(ValueError):
    """A stream has too few scores for a report so far."""


@dataclass(frozen=True)
class Generation:
    """The newest rows of a stream's latest generation."""

    series: Series
    scores: Floats
    bands: dict[str, Floats]
    first: int  # the index of its first sample
    description: dict[str, Any]
    notes: tuple[str, ...]  # on the rows that it lacks


def latest_generation(log: Log, name: str, most: int | None = None) -> Generation:
    """At `most` so many rows. Those that a damaged file has lost are missing samples."""
    description = log.describe(name)
    width, begin = description["channels"] or 1, description["generation_start"]
    page = max(PAGE // width, 1)
    stop = _end(log, name, begin, page)
    start = max(begin, stop - (most or MOST_CELLS // (width + 2)))
    times, scores = np.zeros(stop - start, np.int64), np.full(stop - start, np.nan)
    wide = {key: np.full((stop - start, width), np.nan) for key in ("value", *BANDS)}
    read = np.zeros(stop - start, bool)
    ours = (pc.field("generation") == description["generation"]) & (pc.field("index") < stop)
    position = start
    while position < stop:
        rows = log.rows(name, position, page).filter(ours & (pc.field("index") >= position))
        at = rows["index"].to_numpy() - start
        read[at], scores[at] = True, rows["score"].to_numpy()
        times[at] = rows["timestamp"].cast(pa.int64()).to_numpy()
        for key, column in wide.items():
            column[at] = pc.list_flatten(rows[key]).to_numpy().reshape(-1, width)
        position = max(position + page, start + int(at.max(initial=0)) + 1)
    if np.count_nonzero(~np.isnan(scores)) < 2:
        cause = description.get("error") or "its warm-up is not over"
        raise NotReadyError(f"{name!r} has no scores to report on yet, after {read.sum():,} samples: {cause}")

    kept = slice(int(np.argmax(read)), None)  # retention has taken those before
    notes = [f"The detector began afresh at sample {begin:,}: no earlier one counts."] if begin else []
    if start > begin and read[0]:
        notes.append(
            f"This report covers the newest {stop - start:,} of {stop - begin:,} samples, to bound its"
            " memory. `monitor report --last` takes more."
        )
    if lost := np.count_nonzero(~read[kept]):
        notes.append(f"{lost:,} samples could not be read from the log, which is damaged. They are left out.")
        known, missing = np.flatnonzero(read), np.flatnonzero(~read)
        times[missing] = np.interp(missing, known, times[known])
    channels = tuple(description["channel_names"] or ()) or None
    series = Series(name, wide.pop("value")[kept], channels, times[kept], scores=scores[kept])
    bands = {key: column[kept] for key, column in wide.items()}
    return Generation(series, scores[kept], bands, start + kept.start, description, tuple(notes))


def _end(log: Log, name: str, begin: int, page: int) -> int:
    """The index after a stream's last row, found by trying a few."""

    def is_past(pages: int) -> bool:
        return not len(log.rows(name, begin + pages * page, 1))

    pages = 1
    while not is_past(pages):
        pages *= 2
    last = bisect.bisect_left(range(pages), True, pages // 2 + 1, key=is_past) - 1
    indices = log.rows(name, begin + last * page, page)["index"]
    return indices[-1].as_py() + 1 if len(indices) else begin
