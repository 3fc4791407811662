"""F1s that compare ranges of flagged samples with ranges of labels, as TSB-AD computes them."""

import numpy as np
from numpy.typing import ArrayLike

from offline_eval.metrics.inputs import paired_flags, require_both_classes
from offline_eval.metrics.labels import Floats, Mask, count_within, event_ranges

EXISTENCE = 0.2  # the share of an event's recall that any overlap earns


def range_f1(labels: ArrayLike, flags: ArrayLike) -> float:
    """Range-based F1 (Tatbul et al., NeurIPS 2018), with no bias for a position in a range.

    Args:
        labels: 0 or 1 for each sample.
        flags: 0 or 1 for each sample, such as `scores >= threshold` or `in_alert(alerts, n)`.

    Returns:
        From 0 to 1. As in TSB-AD, it is 0 if every sample is flagged.

    >>> round(range_f1([0, 1, 1, 1, 1, 0], [0, 1, 1, 0, 0, 0]), 2)
    0.75
    """
    mask, flagged = paired_flags(labels, flags)
    require_both_classes(mask)
    if flagged.all() or not flagged.any():
        return 0.0
    recalls = _overlaps(mask, flagged)
    recall = float(np.mean(EXISTENCE * (recalls > 0) + (1 - EXISTENCE) * recalls))
    return _f1(_overlaps(flagged, mask).mean(), recall)


def _overlaps(ours: Mask, theirs: Mask) -> Floats:
    """The share of each of our ranges that theirs cover, divided by how many of theirs do so."""
    (starts, ends), (their_starts, their_ends) = event_ranges(ours), event_ranges(theirs)
    pieces = np.searchsorted(their_starts, ends, "right") - np.searchsorted(their_ends, starts)
    return count_within(theirs, starts, ends) / (ends - starts + 1) / np.maximum(pieces, 1)


def _f1(precision: float, recall: float) -> float:
    return float(2 * precision * recall / (precision + recall or 1))


def affiliation_f1(labels: ArrayLike, flags: ArrayLike) -> float:
    """Affiliation F1 (Huet et al., KDD 2022): how much nearer to the events the flags lie than chance would.

    Args:
        labels: 0 or 1 for each sample.
        flags: 0 or 1 for each sample, such as `scores >= threshold` or `in_alert(alerts, n)`.

    Returns:
        From 0, with no flags, to 1. Random flags get about 0.67.

    >>> round(affiliation_f1([0, 0, 1, 1, 0, 0], [0, 0, 0, 1, 1, 0]), 3)
    0.825
    """
    mask, flagged = paired_flags(labels, flags)
    require_both_classes(mask)
    if not flagged.any():
        return 0.0
    # Sample i is the interval [i, i + 1). Each event has the zone nearest to it. Zones cut flags into pieces.
    (firsts, lasts), (on, off) = event_ranges(mask), event_ranges(flagged)
    edges = np.concatenate([[0], (lasts[:-1] + 1 + firsts[1:]) / 2, [len(mask)]])
    cuts = np.unique(np.concatenate([edges, on, off + 1]))
    pieces = np.flatnonzero(flagged[cuts[:-1].astype(int)])
    start, stop = cuts[pieces], cuts[pieces + 1]
    zone = np.searchsorted(edges, start, "right") - 1
    low, high, first, past = edges[zone], edges[zone + 1], firsts[zone], lasts[zone] + 1

    def beaten(distance: Floats) -> Floats:
        """The length of the zone that is nearer to the event than a flag, integrated up to this distance."""
        distance = np.maximum(distance, 0)
        sides = np.minimum(distance, [first - low, high - past])
        return (past - first) * distance + np.sum(sides * (distance - sides / 2), axis=0)

    def missed(distance: Floats, room: Floats) -> Floats:
        """The same for the length that is nearer to a labelled sample than a piece, with `room` beside it."""
        return np.maximum(distance, 0) ** 2 - np.maximum(distance - room / 2, 0) ** 2

    # Each piece answers for the part of its event to which it is the nearest.
    shared, middles = zone[1:] == zone[:-1], (stop[:-1] + start[1:]) / 2
    left = np.append(-np.inf, np.where(shared, middles, -np.inf)).clip(first, past)
    right = np.append(np.where(shared, middles, np.inf), np.inf).clip(first, past)
    far = beaten(first - start) - beaten(first - stop) + beaten(stop - past) - beaten(start - past)
    late = missed(start - left, start - low) - missed(start - right, start - low)
    early = missed(right - stop, high - stop) - missed(left - stop, high - stop)
    lengths = np.bincount(zone, stop - start)
    precision = 1 - np.mean(np.bincount(zone, far / (high - low))[lengths > 0] / lengths[lengths > 0])
    recalled = np.count_nonzero(lengths) - np.sum((late + early) / (high - low) / (past - first))
    return _f1(precision, recalled / len(firsts))
