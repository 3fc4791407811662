"""When a stream counts as silent, when it is given up, and when it expires."""

import hashlib
import re
from typing import NamedTuple

import numpy as np

from monitor.alerts.episode import CRITICAL, WARNING, blank
from monitor.alerts.notes import SILENT
from monitor.detectors.times import SECOND
from monitor.engine.admission_state import ARRIVALS, INTERVALS, SHORTEST
from monitor.engine.events import Alerts
from monitor.engine.records import Tick
from monitor.engine.rows import Numbers
from monitor.jit.arrays import Flags, Floats, Ints, Records

GIVE_UP = 86_400 * SECOND  # a stream that stays silent this long has ended,
GIVE_UP_YOUNG = 600 * SECOND  # or this long if it never got past its warm-up

_SENDER = re.compile(r'[{,]((?:job|instance|host)="(?:[^"\\]|\\.)*")')


def sender_of(name: str) -> int:
    """A number that is the same for all streams of one job and instance, or host. Others have their own.

    >>> sender_of('up{job="a"}') == sender_of('load{cpu="1",job="a"}') != sender_of('up{job="b"}')
    True
    """
    key = ",".join(_SENDER.findall(name)) or name
    return int.from_bytes(hashlib.blake2b(key.encode(errors="replace"), digest_size=8).digest(), signed=True)


class Overdue(NamedTuple):
    """What a tick changes, by slot."""

    silent: Flags
    paging: Flags
    given_up: Flags
    expired: Flags
    ahead: Flags  # they last arrived later than now, so the service's clock has stepped back


def _patience(streams: Records) -> Floats:
    """The wait after which each stream is silent."""
    usual = np.maximum(INTERVALS * streams["interval"], SHORTEST)
    return np.where(streams["silence_after"] > 0, streams["silence_after"], usual)


def _has_live_sender(streams: Records, asked: Flags, sending: Flags, patience: Floats) -> Flags:
    """For each stream that is `asked` about, whether another of its sender's went on after it had stopped."""
    senders, groups = np.unique(streams["sender"][asked], return_inverse=True)
    others = streams["sender"][sending]
    places = np.minimum(np.searchsorted(senders, others), len(senders) - 1)
    related = senders[places] == others
    latest = np.zeros(len(senders), np.int64)
    np.maximum.at(latest, places[related], streams["arrived"][sending][related])
    return latest[groups] - streams["arrived"][asked] > patience[asked] / 2


def overdue(streams: Records, tick: Tick, expire_after: float) -> Overdue:
    arrived, patience = streams["arrived"], _patience(streams)
    waited, fitted = tick.now - np.maximum(arrived, tick.since), streams["state_bytes"] > 0
    going, chosen = ~streams["ended"] & (streams["samples"] > 0), streams["silence_after"] > 0
    grace = np.maximum(np.nan_to_num(patience, posinf=0), np.minimum(INTERVALS * streams["longest"], GIVE_UP))
    given_up = going & (waited > grace + np.where(fitted, GIVE_UP, GIVE_UP_YOUNG))
    watched = going & ~given_up & streams["live"] & (chosen | (streams["arrivals"] >= ARRIVALS))
    alerted = streams["silent_since"] > 0
    quiet = watched & (alerted | (waited > patience))
    paging = quiet & fitted & ~streams["pages"]
    if paging.any():
        paging[paging] = ~_has_live_sender(streams, paging, going & ~quiet, patience)
    idle = tick.now - streams["ended_at"]
    expired = streams["ended"] & ~streams["expired"] & (idle > expire_after * SECOND)
    return Overdue(
        quiet & ~alerted, paging, given_up, expired | (given_up & ~fitted), arrived > tick.now + SHORTEST
    )


def silent_alerts(numbers: Numbers, streams: Records, samples: Ints, closed_at: int | None = None) -> Alerts:
    """The `silent` alerts of streams that fell silent after so many samples."""
    episodes, pages = blank(len(numbers)), streams["pages"]
    episodes["start"] = episodes["fired"] = episodes["end"] = samples - 1
    episodes["fired_at"] = streams["silent_since"]
    episodes["end_at"] = episodes["fired_at"] if closed_at is None else closed_at
    episodes["peak"] = episodes["threshold"] = np.nan
    episodes["kind"], episodes["open"] = SILENT, closed_at is None
    episodes["severity"] = np.where(pages, CRITICAL, WARNING)
    episodes["paged"][pages], episodes["paged_at"][pages] = samples[pages] - 1, episodes["fired_at"][pages]
    return Alerts(numbers, episodes)
