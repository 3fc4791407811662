"""Which replica a stream follows, where several servers send the same series, as a pair of Prometheus does.

Each scrapes at its own moments, so together they would double the samples and make counters jitter.
"""

from typing import Any

from monitor.detectors.times import SECOND
from monitor.jit.compiler import kernel

# Another replica takes over once it is so many usual waits ahead. Even with its own wait added, that is
# before the stream would be silent.
WAITS, SHORTEST = 2.5, 5 * SECOND

FIELDS = [("replica", "i4")]  # the negative source that the stream follows, or 0


@kernel(inline="always")
def follows(stream: Any, replica: int, newest: int) -> bool:
    """Whether to take a replica's run, whose last sample is at `newest`. If so, the stream stays with it."""
    if stream.replica and stream.replica != replica:
        patience = 0.0 if stream.ended else max(WAITS * (stream.interval or stream.step), SHORTEST)
        if float(newest) - float(stream.last_time) <= patience:
            return False
    stream.replica = replica
    return True
