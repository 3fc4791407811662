"""`auto` on many channels: each channel's own score, its level, and its relation to the others.

Each of these is a piece of evidence, worth 1 where it would alert alone and growing only as a logarithm from
there, so that many channels that move a little outweigh one that is wild. A row's evidence is their sum.

After the channels' own states come a header, a sensor for each channel, and three tracks for each.
"""

import math
from typing import Any

import numpy as np

from monitor.alerts.notes import ADAPTED, KIND, LAG, LEVEL_SHIFT, RELATION, SHAPE, STUCK
from monitor.alerts.policy import HOLD, RELEASE
from monitor.detectors.auto.bar import BAR, height
from monitor.detectors.auto.departure import DEPARTURE, depart
from monitor.detectors.auto.weights import update
from monitor.detectors.channels_kernel import each_channel
from monitor.detectors.welford import directed
from monitor.jit.arrays import Floats, Notes, Records
from monitor.jit.compiler import kernel
from monitor.jit.memory import view

PEERS = 12  # the channels that one is predicted from
# A channel's tracks follow its value, what its peers leave unexplained, and the size of that part's steps.
LEVEL, RESIDUAL, UNREST, TRACKS = range(4)
POWER = 6  # of a departure: ordinary ones add next to nothing

# The root of an own score counts from ORDINARY, and is worth 1 at
# 1 + ln(channels) * (CROWD + YOUTH / samples): of many channels one is often high by chance, most of all
# before they have shown their ways.
ORDINARY, CROWD, YOUTH = 0.5, 0.05, 300.0
CHANCE = 1.5  # the evidence that a healthy channel seldom passes
FAINT, LOUD = 0.1, 0.5  # a channel's evidence where its event has ended, and where it gets a kind

HEADER = np.dtype(
    [
        ("samples", "f8"),
        ("sign", "f8"),
        ("alone", "f8"),  # the departure that alerts alone, to the POWER
        ("bar", BAR),
    ]
)
SENSOR = np.dtype(
    [
        ("center", "f8"),
        ("gain", "f8"),  # 0 for a channel that did not vary in the warm-up
        ("share", "f8"),  # 1 over the number of channels that are copies of this one
        ("count", "i8"),  # of peers
        ("peers", "i8", (PEERS,)),
        ("weights", "f8", (PEERS,)),  # of their standardised values
        ("residual", "f8"),  # the latest
        ("kind", "i8"),  # of the event under way
    ]
)
_HEADER, _SENSOR, _TRACKS = HEADER.itemsize // 8, SENSOR.itemsize // 8, TRACKS * DEPARTURE.itemsize // 8


def size(channels: int) -> int:
    """The elements at the end of a state that are about the channels together."""
    return _HEADER + channels * (_SENSOR + _TRACKS)


@kernel(inline="always")
def _parts(state: Floats, channels: int) -> tuple[Any, Records, Records]:
    start = len(state) - _HEADER - channels * (_SENSOR + _TRACKS)
    sensors = view(state, start + _HEADER, SENSOR, channels)
    tracks = view(state, start + _HEADER + channels * _SENSOR, DEPARTURE, (channels, TRACKS))
    return view(state, start, HEADER, 1)[0], sensors, tracks


@kernel(inline="always")
def _evidence(header: Any, departure: float) -> float:
    return math.log2(1 + departure**POWER / header.alone)


@kernel(inline="always")
def _shared(sensor: Any, evidence: float) -> float:
    """Copies of a channel share its chance highs, so the first part of their evidence counts once."""
    return evidence - (1 - sensor.share) * min(evidence, CHANCE)


@kernel(inline="always")
def _lasting(track: Any) -> bool:
    """Whether the track has been astray for longer than one sample's wake in its average."""
    return track.astray * track.rate > 1


@kernel
def _watch(state: Floats, channel: int, values: Floats, row: int, trusted: bool) -> tuple[float, float]:
    """The evidence from one channel's level, and from its relation to its peers."""
    header, sensors, tracks = _parts(state, values.shape[1])
    sensor = sensors[channel]
    if not sensor.gain:
        return 0.0, 0.0
    residual = (values[row, channel] - sensor.center) * sensor.gain
    level = directed(depart(tracks[channel, LEVEL], residual, trusted), header.sign)
    relation = 0.0
    if sensor.count:
        for place in range(sensor.count):
            peer = sensors[sensor.peers[place]]
            residual -= sensor.weights[place] * (values[row, sensor.peers[place]] - peer.center) * peer.gain
        relation = _evidence(header, depart(tracks[channel, RESIDUAL], residual, trusted))
        step = abs(residual - sensor.residual)
        relation += _evidence(header, depart(tracks[channel, UNREST], step, trusted))
        if math.isfinite(residual):
            sensor.residual = residual
    return _evidence(header, level), relation


@kernel
def warm_up(state: Floats, warmup: Floats, first: int) -> None:
    """Learn the warm-up. The bar learns it from row `first`, once the tracks know what is usual."""
    header, sensors, _ = _parts(state, warmup.shape[1])
    for row in range(len(warmup)):
        total = 0.0
        for channel in range(warmup.shape[1]):
            level, relation = _watch(state, channel, warmup, row, np.bool_(True))
            total += _shared(sensors[channel], level) + relation
        if row >= first:
            height(header.bar, total)


@kernel(inline="always")
def _explain(sensor: Any, tracks: Records, evidence: float, relation: float, notes: Notes, row: int) -> None:
    """A channel's own account of an event stands while its evidence lasts; failing that, the tracks'."""
    own = notes[row, KIND]
    telling = own and not (own == SHAPE and sensor.kind == RELATION)  # "shape" only says "something else"
    if evidence < FAINT or own == STUCK or (telling and relation < 0.75 * evidence):
        sensor.kind = own
    elif not sensor.kind and evidence >= LOUD:
        sensor.kind = RELATION if relation > evidence / 2 else LEVEL_SHIFT
    notes[row, KIND] = sensor.kind
    for track in tracks:
        notes[row, LAG] = max(notes[row, LAG], int(track.astray))
        notes[row, ADAPTED] |= track.settled > 0 and track.count - track.settled <= 2 * HOLD


@kernel
def _add(state: Floats, channel: int, values: Floats, own: Floats, notes: Notes, scores: Floats) -> None:
    """Add a channel's evidence to the rows'. Its `own` scores become its share of the blame."""
    rows, channels = values.shape
    header, sensors, tracks = _parts(state, channels)
    sensor, crowd = sensors[channel], math.log(channels)
    for row in range(rows):
        if channel == 0:
            scores[row] = math.nan
        if math.isnan(own[row]):
            continue
        root = math.sqrt(own[row])
        needed = 1 + crowd * (CROWD + YOUTH / (header.samples + row))
        level, relation = _watch(state, channel, values, row, np.bool_(False))
        excess = max(root / needed - ORDINARY, 0.0) / (1 - ORDINARY)
        if root < RELEASE:  # a spike that the channel expected, such as an hourly job, leaves a wake
            level = level if _lasting(tracks[channel, LEVEL]) else min(level, FAINT)
            relation = relation if _lasting(tracks[channel, RESIDUAL]) else relation / 2
        single = math.log2(1 + excess**2)
        evidence = _shared(sensor, single) + _shared(sensor, level) + relation
        scores[row] = evidence if math.isnan(scores[row]) else scores[row] + evidence
        own[row] = single + level + relation
        if len(notes):
            _explain(sensor, tracks[channel], evidence, relation, notes, row)
    if channel == channels - 1:
        header.samples += rows
        for row in range(rows):
            if not math.isnan(scores[row]):
                scores[row] /= height(header.bar, scores[row])


update_streams = each_channel(update, _add)
