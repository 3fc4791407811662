"""The weights that `python -m training` wrote, and the kernel that scores with them."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from monitor.detectors.auto.constant import SIZE as CONSTANT_SIZE
from monitor.detectors.auto.constant import update as update_constant
from monitor.detectors.auto.kernel import trace
from monitor.detectors.auto.layout import has_members
from monitor.jit.arrays import Floats, Ints, Notes, Singles
from monitor.jit.compiler import kernel
from monitor.jit.memory import view

FILE = Path(__file__).with_suffix(".npz")


class Weights(NamedTuple):
    """Of the network for streams without members, and of that for streams with them."""

    metrics: Singles
    waveforms: Singles


def frozen(weights: Singles) -> Singles:
    """A read-only copy. A kernel's constants are read-only too, so `trace` is compiled just once."""
    return np.frombuffer(weights.tobytes(), np.float32)


with np.load(FILE) as _archive:
    FOR_METRICS, FOR_WAVEFORMS = TRAINED = Weights(*(frozen(_archive[name]) for name in Weights._fields))


@kernel(_nrt=False)
def update(state: Floats, values: Floats, times: Ints, scores: Floats, bands: Floats, notes: Notes) -> None:
    """Score one channel's values."""
    if len(state) == CONSTANT_SIZE:
        update_constant(state, values, scores, bands)
        return
    weights = FOR_WAVEFORMS if has_members(state) else FOR_METRICS
    trace(state, weights, values, times, scores, bands, notes, view(state, 0, np.float32, (0, 0)))
