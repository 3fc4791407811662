"""The alert policy: scores become episodes, so that one event is one alert."""

from typing import Any

import numpy as np

from monitor.alerts.notes import (
    ADAPTED,
    BLAME,
    BLAMED,
    DRIFT,
    KIND,
    LAG,
    LEVEL_SHIFT,
    SHAPE,
    SPIKE,
    UNKNOWN,
)
from monitor.jit.arrays import Floats, Ints, Notes, Records
from monitor.jit.compiler import kernel

RELEASE = 0.8  # hysteresis: an open alert lasts while scores reach this share of the threshold
HOLD = 50  # and it closes after this many scored samples below that level
PAUSE = 3  # after this many such samples,
ESCALATION = 2.5  # a score this many times the alert's peak is a new event
FAR = 2.0  # times the threshold
SURE = 5  # the most evidence that one sample gives

EPISODE = np.dtype(
    [
        ("start", "i8"),  # sample indices
        ("fired", "i8"),
        ("end", "i8"),  # while open, the last loud sample so far; afterwards, the earliest next start
        ("fired_at", "i8"),  # those samples' timestamps
        ("end_at", "i8"),
        ("above", "i8"),  # samples at or above the threshold
        ("evidence", "i8"),  # that they give of a grave fault, for the severity
        ("quiet", "i8"),  # samples since the last loud one
        ("peak", "f8"),
        ("threshold", "f8"),  # the one in force when it fired
        ("kind", "i2"),
        ("blame", "i2", (BLAMED,)),
        ("adapted", "?"),
        ("interrupted", "?"),  # closed by relearning or expiry, and not by its scores
        ("open", "?"),
    ],
    align=True,
)


@kernel(inline="always")
def _explain(episode: Any, notes: Notes, row: int, at_peak: bool) -> None:
    """Blame is taken at the peak, and the kind as late as possible: a step begins as a spike does."""
    if at_peak:
        for rank in range(BLAMED):
            episode.blame[rank] = notes[row, BLAME + rank]
    if at_peak or (notes[row, KIND] and notes[row, BLAME] == episode.blame[0]):
        episode.kind = notes[row, KIND]


@kernel(inline="always")
def _evidence(episode: Any, score: float, threshold: float) -> int:
    """How much a flagged sample shows of a grave fault that is still going on."""
    if episode.kind == UNKNOWN:  # `spc` has no echo, but learns a fault so fast that its score fades too
        return SURE * (episode.peak >= FAR * threshold and episode.quiet == 0)
    # An outlier echoes while it is in a detector's windows, as a fading score or as an odd shape.
    if score < max(FAR * threshold, episode.peak / 8) or episode.kind in (SPIKE, SHAPE):
        return 0
    # Rare counts and heavy tails can pass for stuck or noisy for a while, but hardly for a change of level.
    return SURE if episode.kind == LEVEL_SHIFT else 2 if episode.kind == DRIFT else 1


@kernel(inline="always")
def close(current: Records, slot: int, closed: Records, count: int) -> int:
    """Close the open episode `current[slot]`, append it to `closed`, and return the new count."""
    episode = current[slot]
    episode.open = False
    closed[count] = episode
    episode.above = 0
    episode.end += 1
    return count + 1


@kernel
def follow(
    current: Records,
    slot: int,
    threshold: float,
    debounce: int,
    first: int,
    scores: Floats,
    notes: Notes,
    times: Ints,
    closed: Records,
    count: int,
) -> int:
    """Advance the episode `current[slot]` over the scores of samples `first` onward.

    An alert fires at the `debounce`-th flagged sample in a row; NaN scores count for nothing. Episodes that
    close are appended to `closed` at `count`, which needs `room(len(scores))` free rows; the new count is
    returned. `notes` and `times` may have no rows.
    """
    episode = current[slot]
    for row in range(len(scores)):
        score = scores[row]
        if not episode.open and score < threshold:
            episode.above = 0
            continue
        if np.isnan(score):
            continue
        index = first + row
        if episode.open and episode.quiet >= PAUSE and score >= max(threshold, ESCALATION * episode.peak):
            count = close(current, slot, closed, count)
        if score >= threshold:
            if episode.above == 0:
                episode.start = max(index - (notes[row, LAG] if len(notes) else 0), episode.end)
                episode.peak, episode.evidence = -np.inf, 0
            episode.above += 1
            if len(notes):
                _explain(episode, notes, row, score > episode.peak)
            episode.peak = max(episode.peak, score)
            episode.evidence += _evidence(episode, score, threshold)
            if not episode.open:
                if episode.above < debounce:
                    continue
                episode.open = True
                episode.adapted = False
                episode.threshold = threshold
                episode.fired = index
                episode.fired_at = times[row] if len(times) else 0
        if score >= threshold - (1 - RELEASE) * abs(threshold):
            episode.quiet = 0
            episode.end = index
            episode.end_at = times[row] if len(times) else 0
        else:
            episode.quiet += 1
            if episode.quiet >= HOLD:
                episode.adapted = len(notes) > 0 and notes[row, ADAPTED] > 0
                count = close(current, slot, closed, count)
    return count


@kernel(inline="always")
def room(samples: int) -> int:
    """The most episodes that so many samples of one stream can close."""
    return samples // (PAUSE + 1) + 1
