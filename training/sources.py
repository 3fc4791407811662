"""Examples from the labelled series and from simulated streams."""

import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d

from monitor.detectors.auto.kernel import INPUTS
from monitor.detectors.times import NO_TIMES, SECOND
from monitor.jit.arrays import Floats
from offline_eval import Series, event_ranges
from offline_eval.readers import find
from training.distortions import distorted
from training.examples import ALERT, Examples, bags, joined, normal, singles
from training.faults import injected
from training.recording import Recording, fitted, record
from training.streams import Stream, simulate

ARCHIVES = ("metrics.zip", "nab.zip", "ucr.zip", "tsb-ad-u.zip")
TIMED = 0.3  # the share of UCR that is given times
ROUTINE = 3  # the weight of a stream with a routine, whose few runs are easily taken for faults
# The samples around a label in which an alert counts as right.
NEAR = {"AIOps": 10, "WSD": 10, "NAB": 0, "UCR": 100, "TSB-AD": 10}
# TSB-AD holds parts of the other data sets. They are judged, but never trained on.
COPIES = {"TSB-AD WSD": "WSD", "TSB-AD IOPS": "AIOps", "TSB-AD NAB": "NAB"}


class Lesson(NamedTuple):
    """Examples of one kind from one stream."""

    kind: str  # a data set's name for its own labels, or "healthy", "spikes", "faults" or "distortions"
    dataset: str
    family: str
    examples: Examples


def all_series(folder: Path) -> Iterator[Series]:
    for archive in ARCHIVES:
        yield from (entry.load() for entry in find(folder / archive))


def family(series: Series) -> str:
    """Series that are left out together. UCR names those of one recording alike."""
    source = series.name if series.dataset in ("AIOps", "WSD") else series.source or ""
    if series.dataset == "UCR":
        source = re.findall("[a-z]{1,4}", re.sub("DISTORTED|NOISE", "", source).lower())[0]
    return f"{series.dataset} {source}"


def as_stream(series: Series) -> Stream:
    times = NO_TIMES if series.timestamps is None else series.timestamps.copy()
    return Stream(series.values[:, 0].copy(), times, series.train or 1000)


def recorded(stream: Stream) -> tuple[Floats, Recording]:
    """The state after the warm-up, and what comes of the samples after it."""
    state = fitted(stream)
    return state, record(state.copy(), stream.values[stream.train :], stream.times[stream.train :])


def _gathered(parts: list[tuple[str, Examples]], dataset: str, family: str) -> Iterator[Lesson]:
    """One lesson for each kind of examples."""
    for kind in dict(parts):
        yield Lesson(kind, dataset, family, joined([part for each, part in parts if each == kind]))


def from_labels(series: Series, seed: int) -> Iterator[Lesson]:
    """What one labelled series teaches, by its own labels and with injected faults."""
    if family(series) in COPIES:
        return
    rng, stream = np.random.default_rng([seed, zlib.crc32(series.name.encode())]), as_stream(series)
    if series.dataset == "UCR" and rng.random() < TIMED:  # or waveforms with times would be strange to it
        stream.times = rng.choice([1, 10, 15, 60]) * SECOND * np.arange(len(series))
    state, recording = recorded(stream)
    inputs, labels, near = recording.inputs, series.labels[stream.train :], NEAR[series.dataset]
    around = maximum_filter1d(labels, 2 * near + 1)
    events = [np.arange(start, end + 1) for start, end in zip(*event_ranges(around), strict=True)]
    events = [rows[near // 2 :: len(rows) // 1000 + 1] for rows in events]
    clean = ~maximum_filter1d(around, 3 * near + 1, origin=near)
    weight = min(1, 100 / max(len(events), 1)) ** 0.5
    parts = [bags(inputs, events, ALERT, weight), normal(inputs, clean, weight, rng, 500)]
    if series.dataset != "NAB":  # its labels are windows, mostly of normal samples
        parts.append(singles(inputs, labels, ALERT, 0.3 * weight * len(events), 5 * len(events), rng))
    room = 10_000 if inputs.shape[1] == INPUTS else 40_000  # samples in which faults are injected
    lessons = [(series.dataset, part) for part in parts]
    lessons += injected(stream, state, recording, clean[:room], 6, rng)
    if inputs.shape[1] == INPUTS and series.dataset != "NAB":
        lessons += [("distortions", part) for part in distorted(stream, state, clean, 40, rng)]
    yield from _gathered(lessons, series.dataset, family(series))


def from_simulation(number: int, seed: int) -> Iterator[Lesson]:
    """What one simulated stream teaches, healthy and with faults."""
    rng = np.random.default_rng([seed, number])
    stream = simulate(rng)
    state, recording = recorded(stream)
    clean = np.arange(stream.train, len(stream.values)) >= stream.settled
    weight = min(1, 20_000 / len(clean)) * (ROUTINE if stream.settled else 1)
    lessons = [("healthy", normal(recording.inputs, clean, weight, rng, 150))]
    lessons += injected(stream, state, recording, clean, int(np.clip(len(clean) / 500, 10, 24)), rng)
    if stream.is_cycle and recording.inputs.shape[1] == INPUTS:
        lessons += [("distortions", part) for part in distorted(stream, state, clean, 10, rng)]
    yield from _gathered(lessons, "simulated", "simulated")
