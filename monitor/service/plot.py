"""A stretch of one stream, thinned and ordered for drawing."""

from typing import Annotated

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from aiohttp import web
from msgspec import Meta

from monitor.detectors.times import SECOND
from monitor.engine.definition import Definition
from monitor.engine.rows import Rows
from monitor.jit.arrays import Floats, Ints
from monitor.service.scores import RowsQuery, read, seconds
from monitor.service.web import reply
from monitor.shard.view import View
from monitor.storage.extents import BEGINNING
from monitor.storage.segments import band_columns
from offline_eval.thinning import extremes

POINTS = 2000  # for each line: two for each pixel of a wide plot
APART = 100_000  # nanoseconds; a plot's time axis cannot tell closer samples apart
STRAYS = 10  # of so many samples, one may have a time that does not fit the others


class PlotQuery(RowsQuery):
    channels: Annotated[str, Meta(pattern=r"^(\d{1,3}(,\d{1,3})*)?\Z")] = "0"


def extent(times: Ints) -> Ints:
    """The first and last of these times, but for a few that lie far outside what the others span.

    One wrong timestamp would otherwise squeeze the plot into a pixel. The newest sample always shows.

    >>> extent(np.array([-9000, *range(20), 9000, 20])).tolist()
    [0, 20]
    """
    ordered = np.sort(times)
    low, high = ordered[[len(times) // STRAYS, -1 - len(times) // STRAYS]].astype(float)
    reach = STRAYS * (high - low)
    near = np.append(times[(low - reach <= times) & (times <= high + reach)], times[-1])
    return np.array([near.min(), near.max()])


def _late(view: View, stream: Definition, rows: Rows) -> tuple[Ints, Floats]:
    """The times and values of the late samples among these rows, and before a stream's first."""
    since, until = extent(rows.times).tolist()
    table = view.folder.between(stream.name, since if rows.indices[0] else BEGINNING, until, late_only=True)
    times = table["timestamp"].cast(pa.int64()).to_numpy()
    values = pc.list_flatten(table["value"]).to_numpy().reshape(-1, rows.channels)
    if stream.settings.counter:  # they are totals, and the plot has rates
        with np.errstate(divide="ignore", invalid="ignore"):
            rates = np.diff(values, axis=0) / np.diff(times)[:, None] * SECOND
        return times[1:], np.where(rates >= 0, rates, np.nan)
    return times, values


def page(view: View, name: str, query: PlotQuery) -> web.Response:
    stream = view.find(name)
    channels = list(dict.fromkeys(int(channel) for channel in query.channels.split(",") if channel))
    if max(channels, default=0) >= max(stream.channels, 1):
        raise ValueError(f"the stream has {stream.channels} channels, counted from 0, so no {max(channels)}")
    rows, start = read(view, stream, query)
    timed = np.count_nonzero(np.abs(np.diff(rows.times)) < APART) * STRAYS < rows.size
    shown = rows.pick(extremes(np.column_stack([rows.values[:, channels], rows.scores]), POINTS))
    late_times, late = _late(view, stream, rows) if timed else (rows.times[:0], rows.values[:0])
    if timed:
        shown = shown.pick(np.argsort(shown.times, kind="stable"))
    kept = extremes(late[:, channels or [0]], POINTS)
    columns = {"values": shown.values, **band_columns(shown), "late": late[kept]}
    content = {
        "start": start,
        "stop": int(rows.indices[-1]) + 1 if rows.size else start,
        "timed": bool(timed),
        "period": seconds(extent(np.append(late_times, rows.times))).tolist() if rows.size else None,
        "indices": shown.indices.tolist(),
        "timestamps": seconds(shown.times).tolist(),
        "late_timestamps": seconds(late_times[kept]).tolist(),
        "scores": shown.scores.tolist(),
        "channels": [
            {"channel": channel} | {key: each[:, channel].tolist() for key, each in columns.items()}
            for channel in channels
        ],
    }
    return reply(content)
