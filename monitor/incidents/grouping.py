"""Groups alerts that begin close together in one scope, from the narrowest scopes outward.

In a narrow scope, such as a host, any two such alerts belong together. A wide one, such as a job with a
thousand hosts, always has some alerts. It joins groups only in a burst that is well above its usual rate, and
to which more than one or two of them contribute. Healthy streams raise mild alerts now and then, so those
make no burst by themselves.
"""

import numpy as np

from monitor.detectors.times import SECOND
from monitor.engine.rows import expand
from monitor.incidents.cause import are_serious
from monitor.incidents.changes import ends
from monitor.incidents.scopes import WIDE, Scopes
from monitor.jit.arrays import Flags, Ints, Records

CLOSE = 300  # seconds between two alerts' beginnings
SPREADING = 1800  # seconds for which a serious alert that lasts still takes in new ones
NARROW = 2000  # the most streams of a narrow scope: a large host's
SHARE = 0.02  # alerts in a burst, for each stream of its scope
RISE = 3  # times the scope's rate of alerts before the burst,
PAST = 3600, 6 * 3600  # which is taken over at least and at most so many seconds
_TIME_BITS = 36


def _joined(groups: Ints, one: Ints, other: Ints) -> Ints:
    """Each alert's group, once each alert of `one` is with that of `other`."""
    from scipy.sparse import coo_array, csgraph  # which takes a while to import

    links = coo_array((np.ones(len(one), np.bool_), (groups[one], groups[other])), (len(groups),) * 2)
    return csgraph.connected_components(links, directed=False)[1][groups].astype(np.int64)


def _in_burst(moments: Ints, serious: Flags, sizes: Ints) -> Flags:
    """`moments` are ascending, each a scope above a time in seconds."""
    first, stop = moments.searchsorted(moments - CLOSE), moments.searchsorted(moments + CLOSE, "right")
    oldest = moments.searchsorted(moments - CLOSE - PAST[1])
    usual = (first - oldest) * 2 * CLOSE / np.maximum(moments - CLOSE - moments[oldest], PAST[0])
    counted = np.append(0, np.cumsum(serious))
    return (stop - first >= np.maximum(SHARE * sizes, RISE * usual)) & (counted[stop] > counted[first])


def _widespread(bursts: Ints, groups: Ints, counted: Flags, sizes: Ints, apart: int) -> Flags:
    """For each alert, whether its burst would still be one without the `apart` largest groups in it."""
    pairs, slots = np.unique(bursts << 32 | groups, return_inverse=True)
    counts, owners = np.bincount(slots, counted), pairs >> 32
    counts, rank = counts[np.lexsort((-counts, owners))], np.arange(len(pairs)) - owners.searchsorted(owners)
    rest, second = (np.bincount(owners, counts * which)[bursts] for which in (rank >= apart, rank == 1))
    return rest >= np.maximum(SHARE * sizes, second / 2)


def group(alerts: Records, streams: Ints, scopes: Scopes) -> Ints:
    """A number for each alert, the same for those of one incident. They come in order of stream and index."""
    seconds, serious = alerts["fired_at"] // SECOND, are_serious(alerts)
    over = ends(alerts, alerts["fired_at"].max()) // SECOND
    pause, lasting = seconds[1:] - over[:-1], serious * (over - seconds).clip(0, SPREADING)
    again = (streams[1:] == streams[:-1]) & (pause <= CLOSE) & (np.diff(seconds) >= -CLOSE)
    groups = np.cumsum(np.append(0, ~again))
    bounds = streams.searchsorted(np.arange(scopes.streams.max(initial=0) + 2))
    firsts, counts = bounds[scopes.streams], np.diff(bounds)[scopes.streams]
    levels = scopes.levels[scopes.scopes]
    for level in np.unique(levels[counts > 0]).tolist():
        here = levels == level
        members = expand(firsts[here], counts[here])
        moments = (
            (np.repeat(scopes.scopes[here], counts[here]) << _TIME_BITS) + seconds[members] - seconds.min()
        )
        members, moments = members[order := moments.argsort()], moments[order]
        sizes = scopes.sizes[moments >> _TIME_BITS]
        narrow = (sizes <= NARROW) & (level == 0)
        kept = narrow if narrow.all() else narrow | _in_burst(moments, serious[members], sizes)
        members, moments, sizes, narrow = (column[kept] for column in (members, moments, sizes, narrow))
        reach = np.maximum.accumulate(moments + CLOSE + lasting[members] * (level < WIDE))
        bursts = np.cumsum(moments > np.roll(reach, 1))
        if not narrow.all():
            counted = serious[members] | (level < WIDE)
            kept = narrow | _widespread(bursts, groups[members], counted, sizes, 1 + (level >= WIDE))
            members, bursts = members[kept], bursts[kept]
        linked = bursts[1:] == bursts[:-1]
        groups = _joined(groups, members[1:][linked], members[:-1][linked])
    return groups
