"""`[[machines]]`: the rows of streams that arrive apart become those of one stream, with a channel for each.

The members stay streams of their own, so nothing is lost that the grid has no place for.
"""

import logging

import numpy as np
from msgspec.structs import replace

from monitor.engine.admission import admit
from monitor.engine.batch import Batch, Run
from monitor.engine.catalog import Catalog
from monitor.engine.definition import Definition
from monitor.engine.events import Event
from monitor.engine.names import labels_of, series_name
from monitor.engine.rows import Rows
from monitor.machines.joining import Joint, Timing

log = logging.getLogger(__name__)

YOUNG = 150  # rows, fewer than any default warm-up, up to which a machine starts anew to take in a member


def join(catalog: Catalog, events: list[Event], now: int) -> None:
    """Hand the rows that a batch brought to their machines, and admit the rows that they complete."""
    if (rows := next((event for event in events if isinstance(event, Rows)), None)) is None:
        return
    own = np.flatnonzero(catalog.table["admission"]["member"][catalog.table.slot_of[rows.streams]])
    own = own[np.argsort(rows.streams[own], kind="stable")]
    touched = []
    for part in np.split(own, np.flatnonzero(np.diff(rows.streams[own])) + 1) if len(own) else []:
        member = catalog.definitions[int(rows.streams[part[0]])]
        if (name := catalog.rules.machine_of(member.name)) and (joint := _joint(catalog, name, member, now)):
            catalog.joints[name] = joint.with_samples(
                member.name, rows.times[part], rows.values[part, 0], now
            )
            touched.append(name)
    flush(catalog, list(dict.fromkeys(touched)), now)


def _joint(catalog: Catalog, name: str, member: Definition, now: int) -> Joint | None:
    """The machine with this member in it. A stream's channels are fixed, so it may be too late for that."""
    joint = catalog.joints.get(name) or Joint()
    if member.name in joint.members and member.channels == 1:
        return joint
    if member.channels == 1 and joint.rows < YOUNG:
        stream = catalog.recall(name) if joint.rows else None
        if stream and list(stream.channel_names or ()) == _channel_names(joint.members):
            catalog.remove(Definition(stream.number, name, stream.settings, deleted=True))
            catalog.create(name, stream.overrides)
        return joint.with_member(member.name, now)
    plain = replace(catalog.rules, machines=()).settings(member.name, member.overrides)
    alone = replace(member.overrides, detector=plain.detector, threshold=plain.threshold)
    if alone != member.overrides:
        log.warning("%r cannot join %r, whose channels are fixed, and is scored alone", member.name, name)
        catalog.change(member, overrides=alone)
    return None


def any_due(catalog: Catalog, now: int) -> bool:
    return any(
        joint.waiting and joint.due(_timing(catalog, joint), now) for joint in [*catalog.joints.values()]
    )


def flush(catalog: Catalog, names: list[str], now: int) -> None:
    """Admit those rows of these machines that are complete, or have waited long enough."""
    for name in names:
        joint = catalog.joints[name]
        if not joint.waiting or (end := joint.due(timing := _timing(catalog, joint), now)) is None:
            continue
        times, values, catalog.joints[name] = joint.take_rows(end, timing, now)
        if len(times):
            run = Run(name, values, times, channel_names=_channel_names(joint.members))
            for reason in admit(catalog, Batch.of(now, [run])).reasons.values():
                log.warning("The machine %r loses %d rows: %s", name, len(times), reason)


def _timing(catalog: Catalog, joint: Joint) -> Timing:
    return next(each for each in catalog.rules.machines if each.stream_of(joint.members[0])).timing()


def _channel_names(members: tuple[str, ...]) -> list[str]:
    """The members' names without the labels that all of them share."""
    labels = [labels_of(member) for member in members]
    metrics = [each.pop("__name__") for each in labels]
    shared = set.intersection(*(set(each.items()) for each in labels))
    return [series_name(metric, each.items() - shared) for metric, each in zip(metrics, labels, strict=True)]
