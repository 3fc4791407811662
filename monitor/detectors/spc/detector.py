"""Statistical process control: the three-sigma rule on running statistics."""

from typing import Any

from numpy.typing import ArrayLike

from monitor.detectors import welford
from monitor.detectors.channels import ChannelDetector
from monitor.detectors.spc import kernel as spc
from monitor.detectors.warmup import moments
from monitor.jit.arrays import Floats, Ints

SIGMAS = 3.0


class Spc(ChannelDetector):
    """Scores `abs(x - mean) / (3 * std)`, with the mean and deviation of all earlier samples.

    >>> Spc().fit([9.0, 11.0] * 500).update([10.0, 16.0]).round(2)
    array([0., 2.])
    """

    name = "spc"
    min_warmup = welford.ENOUGH
    update_streams = spc.update_streams
    late_sigmas = SIGMAS

    def update(self, values: ArrayLike, timestamps: ArrayLike | None = None) -> Any:
        # Passing the arrays of `update_streams` takes a hundred times as long as this score.
        if isinstance(values, float) and self.channels == 1:
            return spc.value_scorer()(self._address, values)
        return super().update(values, timestamps)

    def _channel_size(self) -> int:
        return welford.SIZE

    def _learn_channel(self, warmup: Floats, times: Ints) -> Floats:
        return moments(warmup, SIGMAS, self.sign)
