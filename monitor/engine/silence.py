"""When a stream counts as silent, and when its state expires."""

from typing import NamedTuple

import numpy as np

from monitor.alerts.notes import SILENT
from monitor.alerts.policy import EPISODE
from monitor.engine.admission_state import SECOND
from monitor.engine.events import Alerts
from monitor.engine.records import Tick
from monitor.jit.arrays import Ints, Records

INTERVALS = 5  # usual waits, before a stream is silent
SHORTEST = 10 * SECOND  # and never sooner, since senders batch and networks stall
ARRIVALS = 5  # before that, a stream has no usual wait
GIVE_UP = 86_400 * SECOND  # a stream that stays silent this long has ended


class Overdue(NamedTuple):
    silent: Ints
    given_up: Ints
    expired: Ints


def overdue(gates: Records, tick: Tick, expire_after: float) -> Overdue:
    """The streams that this tick changes."""
    waited = tick.now - np.maximum(gates["arrived"], tick.since)
    watched = gates["live"] & ~gates["ended"] & (gates["arrivals"] >= ARRIVALS)
    alerted = gates["silent_since"] > 0
    idle = tick.now - gates["arrived"]
    return Overdue(
        np.flatnonzero(watched & ~alerted & (waited > np.maximum(INTERVALS * gates["interval"], SHORTEST))),
        np.flatnonzero(
            ~gates["ended"] & (waited > GIVE_UP + INTERVALS * gates["interval"]) & (gates["samples"] > 0)
        ),
        np.flatnonzero(gates["ended"] & ~gates["expired"] & (idle > expire_after * SECOND)),
    )


def silent_alerts(gates: Records, streams: Ints, samples: Ints, closed_at: int | None = None) -> Alerts:
    """The `silent` alerts of streams that fell silent after so many samples."""
    episodes = np.zeros(len(streams), EPISODE)
    episodes["start"] = episodes["fired"] = episodes["end"] = samples - 1
    episodes["fired_at"] = gates["silent_since"][streams]
    episodes["end_at"] = episodes["fired_at"] if closed_at is None else closed_at
    episodes["peak"] = episodes["threshold"] = np.nan
    episodes["kind"] = SILENT
    episodes["open"] = closed_at is None
    return Alerts(streams.astype(np.int32), episodes)
