"""A page lasts as long as its fault, even when the detector has learned the fault and the alert has closed.

Such an alert is `away`, which keeps its incident open, until the values return or have been away for
`accept_after`. Meanwhile the stream raises other alerts as usual. It waits in a table of its own.
"""

import math
from typing import Any

from monitor.alerts.episode import CRITICAL
from monitor.alerts.notes import LIMIT, LOWER, UPPER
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
    detector must say that it has adapted, or the value must be outside today's band too.
    """
    if episode.severity != CRITICAL or episode.kind == LIMIT or not len(bands):
        return False
    channel = _channel(episode)
    value = values[row, channel]
    if episode.observed > episode.upper and value > episode.upper:
        episode.border = (value + episode.upper) / 2
        return episode.adapted or value > bands[row, channel, UPPER]
    episode.border = (value + episode.lower) / 2
    left = episode.observed < episode.lower and value < episode.lower
    return left and (episode.adapted or value < bands[row, channel, LOWER])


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
