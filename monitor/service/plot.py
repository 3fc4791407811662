"""A stretch of one stream, thinned and ordered for drawing."""

from typing import Annotated, Any

import numpy as np
from aiohttp import web
from msgspec import Meta

from monitor.jit.arrays import Ints
from monitor.service.scores import RowsQuery, read, seconds
from monitor.service.web import reply
from monitor.shard.view import View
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


def page(view: View, name: str, query: PlotQuery) -> web.Response:
    stream = view.find(name)
    channels = list(dict.fromkeys(int(channel) for channel in query.channels.split(",") if channel))
    if max(channels, default=0) >= max(stream.channels, 1):
        raise ValueError(f"the stream has {stream.channels} channels, counted from 0, so no {max(channels)}")
    rows, start, _ = read(view, stream, query)
    timed = np.count_nonzero(np.abs(np.diff(rows.times)) < APART) * STRAYS < rows.size
    shown = rows.pick(extremes(np.column_stack([rows.values[:, channels], rows.scores]), POINTS))
    if timed:
        shown = shown.pick(np.argsort(shown.times, kind="stable"))
    content: dict[str, Any] = {
        "start": start,
        "stop": start + rows.size,
        "timed": bool(timed),
        "period": seconds(extent(rows.times)).tolist() if rows.size else None,
        "indices": shown.indices.tolist(),
        "timestamps": seconds(shown.times).tolist(),
        "scores": shown.scores.tolist(),
        "channels": [
            {"channel": channel, "values": shown.values[:, channel].tolist()} for channel in channels
        ],
    }
    return reply(content)
