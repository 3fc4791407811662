"""Statistical process control: the three-sigma rule on running statistics."""

from monitor.detectors.channels import ChannelDetector, padded
from monitor.detectors.channels_kernel import each_channel
from monitor.detectors.warmup import moments
from monitor.detectors.welford import ENOUGH, SIZE, welford
from monitor.jit.arrays import Floats, Ints, Notes
from monitor.jit.compiler import kernel

SIGMAS = 3.0


@kernel(_nrt=False)
def _update(state: Floats, values: Floats, _times: Ints, scores: Floats, bands: Floats, _: Notes) -> None:
    welford(state, values, scores, bands)


class Spc(ChannelDetector):
    """Scores `abs(x - mean) / (3 * std)`, with the mean and deviation of all earlier samples.

    >>> Spc().fit([9.0, 11.0] * 500).update([10.0, 16.0]).round(2)
    array([0., 2.])
    """

    name = "spc"
    min_warmup = ENOUGH
    update_streams = each_channel(_update)
    late_sigmas = SIGMAS

    def _channel_size(self) -> int:
        return SIZE

    def _learn_channel(self, warmup: Floats, times: Ints) -> Floats:
        return moments(warmup, SIGMAS, self.sign)

    def _migrate_channel(self, state: Floats) -> Floats:
        return padded(state, SIZE)
