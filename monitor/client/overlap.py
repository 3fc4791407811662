"""How much of a series a stream already holds: whether a second replay is a retry, a sequel or a mistake."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from monitor.client.http import Client
from monitor.jit.arrays import Floats, Ints
from offline_eval.series import Series

MICROSECOND = 1000  # the precision of a timestamp sent as seconds
ADVICE = "Replay it under another name with --stream, or delete the stream."


class Overlap(NamedTuple):
    """The start of a series that is not past its stream's end."""

    length: int
    offset: int  # an index in the stream less that in the series; if not `exact`, only past the overlap
    exact: bool = True  # the stream holds just these samples, in this order


NEW = Overlap(0, 0)  # with a stream that has no samples


def overlap(client: Client, series: Series, samples: int) -> Overlap:
    """Compares a series with a stream of so many samples. One of another recording raises ValueError."""
    if series.timestamps is None:
        log = client.rows(series.name, 0, len(series))
        if not len(log) or (skip := log["index"][0].as_py()) >= len(series):
            raise _refusal(series, "its first samples are no longer kept, so it cannot be compared")
        log = log.slice(0, len(series) - skip)
        if len(wrong := np.flatnonzero(_differs(log, series.values[skip : skip + len(log)]))):
            cause = f"the file differs from it at its sample {skip + wrong[0]:,}"
            raise _refusal(series, f"{cause}, and without timestamps the file cannot be appended")
        return Overlap(skip + len(log), 0)

    first = series.timestamps[0]
    log = client.rows(series.name, max(samples - len(series), 0))
    if not len(log):
        last = client.describe(series.name)["last_timestamp"] or 0
        if first <= last * 1e9 + MICROSECOND:
            raise _refusal(series, "its samples are no longer kept, so it cannot be compared")
        return Overlap(0, samples)
    if first > _times(log).max() + MICROSECOND:
        return Overlap(0, samples)
    if first <= _times(log)[0] + MICROSECOND and len(log) < samples:
        log = client.rows(series.name)
    if len(starts := np.flatnonzero(np.abs(_times(log) - first) <= MICROSECOND)):
        # Of rows that share its first time, a file cut from the same recording holds the last ones.
        ties = np.count_nonzero(series.timestamps[: len(starts)] == first)
        same = log.slice(starts[-ties], len(series))
        moved = np.abs(_times(same) - series.timestamps[: len(same)]) > MICROSECOND
        if not (moved | _differs(same, series.values[: len(same)])).any():
            return Overlap(len(same), same["index"][0].as_py())
    length = _interleaved(series, series.timestamps, log.sort_by("timestamp"))
    return Overlap(length, samples - length, exact=False)


def _interleaved(series: Series, times: Ints, log: pa.Table) -> int:
    """How far a series reaches into a sorted log, with which it must agree at all the times they share."""
    logged = _times(log)
    length = np.flatnonzero(times <= logged[-1] + MICROSECOND)[-1] + 1
    places = np.searchsorted(logged, times - MICROSECOND).clip(max=len(log) - 1)
    if not len(shared := np.flatnonzero(np.abs(logged[places] - times) <= MICROSECOND)):
        raise _refusal(series, "the file starts before the stream's last sample, and shares no time with it")
    if len(wrong := shared[_differs(log.take(places[shared]), series.values[shared])]):
        raise _refusal(
            series, f"the file differs from it at its sample {wrong[0]:,}, though their times overlap"
        )
    return int(length)


def _times(log: pa.Table) -> Ints:
    return log["timestamp"].cast(pa.int64()).to_numpy()


def _differs(log: pa.Table, values: Floats) -> NDArray[np.bool_]:
    logged = pc.list_flatten(log["value"]).to_numpy().reshape(len(log), -1)
    readings = log["reading"].to_numpy()[:, None]  # a counter's `value` is its rate
    logged = np.where(np.isfinite(readings), readings, logged)
    return ((logged != values) & (np.isfinite(logged) | np.isfinite(values))).any(axis=1)


def _refusal(series: Series, cause: str) -> ValueError:
    return ValueError(f"the stream {series.name!r} already has samples: {cause}. {ADVICE}")
