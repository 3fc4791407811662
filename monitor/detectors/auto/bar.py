"""The height that a stream's surprise must reach to score 1.

The bar rises on a stream that has many events, which is what keeps alerts from going on for ever.
"""

from typing import Any

import numpy as np

from monitor.jit.compiler import kernel

EPOCH = 512  # samples; the events that end in one epoch count as one
EPOCHS = 256  # that are remembered
FEW = 4  # the bar is the peak of this rank,
RECURRING = 10  # events of one size after which that size is normal
MARGIN = 1.2  # by which an event must then exceed it
CEILING = 1.6  # until then, an event this many times the lowest bar always alerts
NOTABLE = 0.75  # of the lowest bar: the least that counts as an event
GAP = 100  # samples below that which end one

BAR = np.dtype(
    [
        ("samples", "i8"),
        ("calm", "i8"),  # samples since the surprise was last notable
        ("peak", "f8"),  # of the event under way; 0 if there is none
        ("height", "f8"),
        ("peaks", "f4", (EPOCHS,)),
    ]
)


@kernel
def _ranked(bar: Any, rank: int) -> float:
    """The remembered peak with this rank, the highest being 1; 0 if there are fewer."""
    peaks, best = bar.peaks, 0.0
    for epoch in range(EPOCHS):
        if peaks[epoch] > best:
            as_high = 0
            for other in range(EPOCHS):
                as_high += peaks[other] >= peaks[epoch]
            best = peaks[epoch] if as_high >= rank else best
    return best


@kernel
def height(bar: Any, surprise: float) -> float:
    """The bar for this sample, in units of the lowest bar as `surprise` is. Learns from the sample."""
    epoch, starts = bar.samples // EPOCH % EPOCHS, bar.samples % EPOCH == 0
    bar.samples += 1
    bar.calm = 0 if surprise >= NOTABLE else bar.calm + 1
    bar.peak = max(bar.peak, surprise) if surprise >= NOTABLE else bar.peak
    if starts:
        bar.peaks[epoch] = 0.0
    # An event that never calms down is entered too, now and then.
    ends = bar.peak > 0 and (bar.calm > GAP or (starts and epoch % 8 == 7))
    if ends:
        bar.peaks[epoch], bar.peak = max(bar.peaks[epoch], bar.peak), 0.0
    if starts or ends:
        bar.height = max(
            1.0, min(_ranked(bar, np.int64(FEW)), CEILING), MARGIN * _ranked(bar, np.int64(RECURRING))
        )
    return bar.height
