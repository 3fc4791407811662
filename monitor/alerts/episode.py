"""An alert as the policy keeps it and as it is stored: a record of `EPISODE`."""

import numpy as np

from monitor.alerts.notes import BLAMED
from monitor.jit.arrays import Records

SEVERITIES = ("info", "warning", "critical")
INFO, WARNING, CRITICAL = range(len(SEVERITIES))
AT_PEAK = ("observed", "expected", "lower", "upper")

EPISODE = np.dtype(
    [
        # A healthy sample touches only these three.
        ("above", "i8"),  # samples at or above the threshold
        ("open", "?"),
        ("watching", "?"),  # an earlier alert of the stream is away
        ("away", "?"),  # it has closed, but its values have not returned
        ("adapted", "?"),
        ("interrupted", "?"),  # closed by relearning or expiry, and not by its scores
        ("severity", "i1"),  # a position in SEVERITIES, which never falls
        ("kind", "i2"),
        ("blame", "i2", (BLAMED,)),
        ("start", "i8"),  # sample indices
        ("fired", "i8"),
        ("paged", "i8"),  # where it turned critical, or -1
        ("end", "i8"),  # while open, the last loud sample so far; afterwards, the earliest next start
        ("fired_at", "i8"),  # those samples' timestamps
        ("paged_at", "i8"),
        ("end_at", "i8"),
        ("back_at", "i8"),  # when it stopped being away, or 0
        ("border", "f8"),  # the value that divides its fault from the band that it left
        ("peak", "f8"),
        ("peak_at", "i8"),  # 0 if the stream has no timestamps of its own
        ("threshold", "f8"),  # the one in force when it fired
        # Of the blamed channel, or NaN. For the kind `limit`, `lower` and `upper` are the limits.
        *((name, "f8") for name in AT_PEAK),
        ("first_gap", "f8"),  # observed less expected at its first sample, from which a drift's rate follows
        ("limit", "f8"),  # the stream's `min` or `max` on the side of that value, or an infinity
        ("far", "i8"),  # samples of a large departure
        ("evidence", "i8"),  # that it holds
        ("quiet", "i8"),  # samples since the last loud one
        # Nanoseconds: since the first flagged sample, in the large departure, and since the last loud sample.
        ("lasted", "i8"),
        ("held", "i8"),
        ("calm", "i8"),
        ("seen_at", "i8"),  # the latest sample's timestamp
        ("longest", "i8"),  # of the intervals between its samples
    ],
    align=True,
)


def blank(count: int) -> Records:
    """Episodes that have not paged and have no values at their peak."""
    episodes = np.zeros(count, EPISODE)
    episodes["paged"] = -1
    for name in AT_PEAK:
        episodes[name] = np.nan
    return episodes
