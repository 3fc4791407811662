"""The alert policy: scores become episodes, so that one event is one alert.

Scores, times and the `Policy` alone open and close an alert, so a log can be replayed at any threshold. Bands
and notes explain an alert, and tell a departure that holds from the echo of a spike.
"""

import math
from typing import Any, NamedTuple

from monitor.alerts.aftermath import is_over, stays_away
from monitor.alerts.episode import CRITICAL, INFO, WARNING
from monitor.alerts.notes import (
    ADAPTED,
    BLAME,
    BLAMED,
    ECHO,
    EXPECTED,
    KIND,
    LAG,
    LIMIT,
    LOWER,
    SHAPE,
    SPIKE,
    UNKNOWN,
    UPPER,
)
from monitor.jit.arrays import Floats, Ints, Notes, Records
from monitor.jit.compiler import kernel

MINUTE = 60_000_000_000
FEW = 3  # samples: fewer never close an alert or page, however far apart

RELEASE = 0.8  # hysteresis: an open alert lasts while scores reach this share of the threshold
HOLD, HOLD_TIME = 50, 10 * MINUTE  # below that, it closes after so many samples or so long, if that is sooner
ESCALATION = 2.5  # after FEW samples below it, a score this many times the alert's peak is a new event

FAR = 2.0  # times the threshold: a large departure, which warns
LONG, LONG_TIME = 100, 30 * MINUTE  # so does a small one, after so many flagged samples or so long
# A large departure pages once it has held so long, which leaves the detector two of five minutes to see it.
PAGE_TIME = 3 * MINUTE
LATEST_PAGE = 5 * MINUTE  # or at this age of its alert, if most flagged samples were large
PAGE_SAMPLES = 20  # or for so many samples, if there is no time or the detector may learn the fault sooner
MOST_PAGE_SAMPLES = 30  # or for so many in any case: on a fast stream, a level is learned within minutes
UNIT = 5  # the evidence of one sample
FADED = 1 / 8  # of the peak: a score below this may be an echo


class Policy(NamedTuple):
    """A stream's settings that decide its alerts."""

    threshold: float = 1.0
    debounce: int = 1
    timed: bool = False  # whether the times are the samples' own; otherwise they only date alerts
    min: float = -math.inf
    max: float = math.inf


@kernel(inline="always")
def _past_limit(policy: Policy, values: Floats, row: int) -> tuple[int, float]:
    """The channel that lies furthest past a limit and by how much, or -1 and 0."""
    worst, furthest = -1, 0.0
    for channel in range(values.shape[1]):
        excess = max(policy.min - values[row, channel], values[row, channel] - policy.max)
        if excess > furthest and math.isfinite(values[row, channel]):
            worst, furthest = channel, excess
    return worst, furthest


@kernel(inline="always")
def _interval(episode: Any, now: int) -> int:
    """The time since the episode's last sample, or the longest interval before it if that is less.

    So one gap, or one wrong timestamp either way, counts as no more than an ordinary interval.
    """
    interval = int(min(max(float(now) - episode.seen_at, 0.0), LONG_TIME)) if episode.above else 0
    counted = min(interval, episode.longest)
    episode.seen_at, episode.longest = now, max(interval, episode.longest)
    return counted


@kernel(inline="always")
def _blamed(values: Floats, notes: Notes, row: int) -> int:
    """The channel that a sample's score speaks of, or -1 if its value is not known."""
    if len(values) == 0:
        return -1
    return 0 if values.shape[1] == 1 else notes[row, BLAME] - 1 if len(notes) else -1


@kernel(_nrt=False)
def _observe(episode: Any, values: Floats, bands: Floats, row: int, channel: int, time: int) -> None:
    """Keep a channel's value and band as those at the peak."""
    banded = channel >= 0 and len(bands) > 0
    episode.peak_at = time
    episode.observed = values[row, channel] if channel >= 0 else math.nan
    episode.expected = bands[row, channel, EXPECTED] if banded else math.nan
    episode.lower = bands[row, channel, LOWER] if banded else math.nan
    episode.upper = bands[row, channel, UPPER] if banded else math.nan


@kernel(inline="always")
def _explain(episode: Any, notes: Notes, row: int, at_peak: bool) -> None:
    """Blame is taken at the peak, and the kind as late as possible: a step begins as a spike does."""
    if at_peak:
        for rank in range(BLAMED):
            episode.blame[rank] = notes[row, BLAME + rank]
    if at_peak or (notes[row, KIND] and notes[row, BLAME] == episode.blame[0]):
        episode.kind = notes[row, KIND]


@kernel(inline="always")
def _explain_limit(episode: Any, policy: Policy, channel: int, channels: int) -> None:
    episode.kind = LIMIT
    episode.lower = policy.min if policy.min > -math.inf else math.nan
    episode.upper = policy.max if policy.max < math.inf else math.nan
    for rank in range(BLAMED):
        episode.blame[rank] = channel + 1 if rank == 0 and channels > 1 else 0


@kernel(_nrt=False)
def _departs(
    episode: Any, score: float, threshold: float, values: Floats, bands: Floats, notes: Notes, row: int
) -> bool:
    """Whether a flagged sample shows a large departure that is still going on."""
    kind = notes[row, KIND] if len(notes) else UNKNOWN
    # `spc`, which names no kinds, learns a fault so fast that its score fades while the fault lasts.
    if (episode.peak if kind == UNKNOWN else score) / FAR < threshold or (len(notes) and notes[row, ECHO]):
        return False
    channel = _blamed(values, notes, row)
    if channel >= 0 and len(bands):
        value = values[row, channel]
        if value < bands[row, channel, LOWER] or value > bands[row, channel, UPPER]:
            return True
    # An outlier echoes while it is in a detector's windows, as a fading score or as an odd shape.
    return score >= FADED * episode.peak and kind != SPIKE and kind != SHAPE


@kernel(inline="always")
def _weigh(episode: Any, departs: bool, interval: int, timed: bool) -> int:
    """Add a sample to the evidence, which any other than a large departure halves. Returns the severity."""
    if not departs:
        episode.evidence //= 2
        episode.held //= 2
        return INFO
    episode.held += interval if episode.evidence else 0
    episode.evidence += UNIT
    episode.far += 1
    enough = MOST_PAGE_SAMPLES if timed and episode.kind != UNKNOWN else PAGE_SAMPLES
    # The latest interval stands in for the one that `_interval` leaves out.
    in_time = episode.evidence >= FEW * UNIT and episode.held + interval >= PAGE_TIME
    # On a noisy stream a score may grow for a while, or dip.
    mostly = episode.above >= FEW and 2 * episode.far > episode.above and episode.evidence > UNIT
    in_time |= timed and mostly and (episode.lasted + 2 * interval >= LATEST_PAGE or episode.above >= enough)
    return CRITICAL if in_time or episode.evidence >= enough * UNIT else WARNING


@kernel(inline="always")
def _close(current: Records, slot: int, closed: Records, count: int) -> int:
    """Close the open episode `current[slot]`, append it to `closed`, and return the new count."""
    episode = current[slot]
    episode.open = False
    closed[count] = episode
    episode.above = 0
    episode.end += 1
    return count + 1


@kernel(inline="always")
def _begin(episode: Any, start: int) -> None:
    episode.start, episode.peak = max(start, episode.end), -math.inf
    episode.kind, episode.severity, episode.paged = UNKNOWN, INFO, -1
    episode.paged_at = episode.far = episode.evidence = episode.lasted = episode.held = episode.longest = 0
    for rank in range(BLAMED):
        episode.blame[rank] = 0


@kernel(_nrt=False)
def _step(
    episode: Any,
    policy: Policy,
    index: int,
    time: int,
    score: float,
    limited: int,
    excess: float,
    values: Floats,
    bands: Floats,
    notes: Notes,
    row: int,
) -> bool:
    """Take a sample that is flagged or finds an alert open. Says whether the alert is over."""
    threshold, own_time = policy.threshold, time if policy.timed else 0
    if episode.above == 0:
        _begin(episode, index - (notes[row, LAG] if len(notes) and limited < 0 else 0))
    interval = _interval(episode, own_time)
    episode.lasted += interval
    flagged = score >= threshold
    if flagged:
        episode.above += 1
        if limited >= 0:
            below, above = episode.lower - episode.observed, episode.observed - episode.upper
            if episode.kind != LIMIT or not (below >= excess or above >= excess):
                _observe(episode, values, bands, row, limited, own_time)
                _explain_limit(episode, policy, limited, values.shape[1])
        elif episode.kind != LIMIT:
            if score > episode.peak:
                _observe(episode, values, bands, row, _blamed(values, notes, row), own_time)
            if len(notes):
                _explain(episode, notes, row, score > episode.peak)
        if episode.above == 1:
            episode.first_gap = episode.observed - episode.expected
            episode.limit = policy.max if episode.first_gap > 0 else policy.min
        episode.peak = max(episode.peak, score)
    departs = limited >= 0 or (flagged and _departs(episode, score, threshold, values, bands, notes, row))
    severity = _weigh(episode, departs, interval, policy.timed)
    if not episode.open:
        if episode.above < policy.debounce:
            return False
        episode.open, episode.adapted, episode.threshold = True, False, threshold
        episode.fired, episode.fired_at = index, time
    if flagged and (episode.peak / FAR >= threshold or episode.above >= LONG or episode.lasted >= LONG_TIME):
        severity = max(severity, WARNING)
    if severity == CRITICAL and episode.severity != CRITICAL:
        episode.paged, episode.paged_at = index, time
    episode.severity = max(episode.severity, severity)
    if score >= threshold - (1 - RELEASE) * abs(threshold):
        episode.quiet, episode.calm, episode.end, episode.end_at = 0, 0, index, time
        return False
    episode.quiet += 1
    episode.calm += interval
    # With a twentieth to spare, so that jitter does not cost a whole interval.
    return episode.quiet >= HOLD or (episode.quiet >= FEW and episode.calm >= 0.95 * HOLD_TIME)


@kernel(_nrt=False)
def advance(
    current: Records,
    slot: int,
    policy: Policy,
    first: int,
    times: Ints,
    values: Floats,
    scores: Floats,
    bands: Floats,
    notes: Notes,
    closed: Records,
    count: int,
    away: Records | None = None,
    accept_after: int = 0,
) -> int:
    """Advance the episode `current[slot]` over samples `first` onward.

    An alert fires at the `debounce`-th flagged sample in a row. NaN scores count for nothing, unless there
    are limits: a value past one counts as a large departure, and an unscored one within them as normal.
    Episodes that close are appended to `closed` at `count`, which needs `room(len(scores))` free rows; the
    new count is returned. `times`, `values`, `bands` and `notes` may have no rows.

    With a table for them, an alert that closes in its fault is `away`, and is appended again when that ends.
    That takes twice the room.
    """
    episode, threshold = current[slot], policy.threshold
    has_limits = len(values) > 0 and (policy.min > -math.inf or policy.max < math.inf)
    for row in range(len(scores)):
        score, limited, excess = scores[row], -1, 0.0
        if has_limits:
            limited, excess = _past_limit(policy, values, row)
            if math.isnan(score) and has_value(values, row):
                score = -math.inf
            if limited >= 0:
                score = max(score, threshold + (FAR - 1) * abs(threshold))
        time = times[row] if len(times) else 0
        if away is not None and episode.watching and is_over(away, slot, accept_after, time, values, row):
            episode.watching, closed[count] = False, away[slot]
            count += 1
        if not episode.open and score < threshold:
            episode.above = 0
            continue
        if math.isnan(score):
            continue
        if episode.open and episode.quiet >= FEW and score >= max(threshold, ESCALATION * episode.peak):
            count = _close(current, slot, closed, count)
        if _step(episode, policy, first + row, time, score, limited, excess, values, bands, notes, row):
            episode.adapted = len(notes) > 0 and notes[row, ADAPTED] > 0
            lingers = accept_after > 0 and not episode.watching and stays_away(episode, values, bands, row)
            count = _close(current, slot, closed, count)
            if away is not None and lingers:
                episode.watching = closed[count - 1].away = True
                away[slot] = closed[count - 1]
                away[slot].quiet = 0
    return count


@kernel(inline="always")
def has_value(values: Floats, row: int) -> bool:
    """Whether a row is not missing whole."""
    for channel in range(values.shape[1]):  # noqa: SIM110, since Numba has no generator expressions
        if math.isfinite(values[row, channel]):
            return True
    return False


@kernel(inline="always")
def room(samples: int) -> int:
    """The most episodes that so many samples of one stream can close."""
    return samples // (FEW + 1) + 1
