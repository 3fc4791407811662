"""A page lasts as long as its fault, even when the detector has learned the fault and the alert has closed.

Such an alert is `away`, which keeps its incident open, until the values return or have been away for
`accept_after`. Meanwhile the stream raises other alerts as usual. It waits in a table of its own.
"""

import math
from typing import Any

from monitor.alerts.episode import CRITICAL
from monitor.alerts.notes import LIMIT, LOWER, UNKNOWN, UPPER
from monitor.jit.arrays import Floats, Records
from monitor.jit.compiler import kernel

BACK = 3  # samples in a row, so that no stray value or timestamp ends it


@kernel(inline="always")
def _channel(episode: Any) -> int:
    return max(episode.blame[0] - 1, 0)


@kernel(_nrt=False)
def stays_away(episode: Any, values: Floats, bands: Floats, row: int) -> bool:
    """Whether an alert that closes at `row` does so in its fault. If so, it gets the `border` to cross back.

    A band moves with the time of day. So it takes more than a value outside the band at the peak: the
    detector must say that it has adapted, or the value must be outside today's band too. One that
    names no kinds has no calendar and may not say so: there half the departure at the peak is enough.
    """
    if episode.severity != CRITICAL or episode.kind == LIMIT or not len(bands):
        return False
    channel = _channel(episode)
    value, rose = values[row, channel], episode.observed > episode.upper
    side, edge = (1.0, episode.upper) if rose else (-1.0, episode.lower)
    now, then = side * (value - edge), side * (episode.observed - edge)
    episode.border = (value + edge) / 2
    outside = side * (value - bands[row, channel, UPPER if rose else LOWER]) > 0
    return (
        now > 0 and then > 0 and (episode.adapted or outside or (episode.kind == UNKNOWN and now > then / 2))
    )


@kernel(_nrt=False)
def is_over(away: Records, slot: int, accept_after: int, time: int, values: Floats, row: int) -> bool:
    """Follow the alert `away[slot]` to its stream's next sample."""
    episode = away[slot]
    value = values[row, _channel(episode)]
    if math.isfinite(value):
        returned = (value > episode.border) != (episode.observed > episode.upper)
        episode.quiet = episode.quiet + 1 if returned or float(time) - episode.end_at >= accept_after else 0
    if episode.quiet >= BACK:
        episode.away, episode.back_at = False, time
    return not episode.away
