"""`auto`, with a machine's model in front of it."""

from functools import partial

import numpy as np

from monitor.detectors.auto.joint import JointAuto
from monitor.detectors.driver import NO_BANDS, NO_NOTES, UpdateStreams, one_job
from monitor.detectors.modes import layout
from monitor.detectors.modes.fitting import fit
from monitor.detectors.modes.kernel import merge, watch, without_machines
from monitor.jit.arrays import Floats, Ints, Notes
from monitor.jit.memory import floats_at

CHANNELS = range(3, 65)  # that a machine can have: finding its load takes the square of their number


def _watch(jobs: Ints, values: Floats, times: Ints, bands: Floats, notes: Notes) -> tuple[Floats, Floats]:
    """The machines' scores, and the values that they leave to be judged."""
    jobs, values, scores = jobs.copy(), values.copy(), np.full(len(values), np.nan)
    while (job := watch(jobs, values, times, scores, bands, notes)) >= 0:
        fit(floats_at(*jobs[job, :2].tolist()), values.shape[1])
        jobs = jobs[job:]
    return scores, values


def _update(
    inner: UpdateStreams, jobs: Ints, values: Floats, times: Ints, scores: Floats, bands: Floats, notes: Notes
) -> None:
    if values.shape[1] not in CHANNELS:
        return inner(jobs, values, times, scores, bands, notes)
    own_bands, own_notes = np.full_like(bands, np.nan), np.zeros_like(notes)
    own, rest = _watch(jobs, values, times, own_bands, own_notes)
    inner(without_machines(jobs), rest, times, scores, bands, notes)
    merge(rest, own, own_bands, own_notes, scores, bands, notes)
    return None


class MachineAuto(JointAuto):
    """The default detector. Channels that follow one load are judged by it, if they have timestamps."""

    def state_size(self, channels: int) -> int:
        return super().state_size(channels) + (layout.size(channels) if channels in CHANNELS else 0)

    def _own_kernel(self) -> UpdateStreams:
        inner = super()._own_kernel()
        return inner if self.channels == 1 else partial(_update, inner)

    def _learn(self, warmup: Floats, times: Ints) -> Floats:
        state, channels = super()._learn(warmup, times), warmup.shape[1]
        if channels not in CHANNELS:
            return state
        ending = np.zeros(layout.size(channels) if len(times) else 1)
        ending[-1] = len(ending)
        if len(times):
            header, sensors, _ = layout.parts(ending, channels)
            header["sign"], header["load"], sensors["value"] = self.sign, -1, np.nan
            _watch(one_job(ending, len(warmup)), warmup, times, NO_BANDS, NO_NOTES)
        return np.append(state, ending)

    def migrated(self, state: Floats, channels: int) -> Floats:
        return np.append(super().migrated(state, channels), [1.0] * (channels in CHANNELS))
