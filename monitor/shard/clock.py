"""The time as a shard reads it."""

import time
from collections.abc import Callable
from typing import NamedTuple


class Clock(NamedTuple):
    now: Callable[[], int] = time.time_ns  # Unix nanoseconds, which may step either way
    elapsed: Callable[[], float] = time.monotonic  # seconds, for all ages and intervals
