"""When a fit that has failed is tried again."""

from collections.abc import Iterable

from monitor.storage.database import DISK_ERRORS
from monitor.storage.segments import UnreachableError

# After an error in reading, a stream's samples wait through these delays, so a brief one costs no score.
DELAYS = (0.25, 0.5, 1.0, 2.0, 4.0)  # seconds
# After those, or any other error, the stream has failed: its samples are logged unscored between attempts.
FIRST, LONGEST = 10.0, 3600.0  # seconds


def delay_after(error: Exception, attempts: int) -> float | None:
    """Seconds until the next attempt, or None to give up. A store that is out of reach is waited for."""
    if isinstance(error, UnreachableError):
        return DELAYS[min(attempts, len(DELAYS) - 1)]
    return DELAYS[attempts] if isinstance(error, DISK_ERRORS) and attempts < len(DELAYS) else None


class Retries:
    """Each failed stream's delay doubles with every attempt."""

    def __init__(self) -> None:
        self._plans: dict[int, tuple[float, float]] = {}  # by stream, its delay and when that is over

    def due(self, failed: Iterable[int], now: float) -> list[int]:
        """Those of the failed streams to try now, by a monotonic clock."""
        self._plans = {number: plan for number, plan in self._plans.items() if now < plan[1] + LONGEST}
        due = [number for number in failed if now >= self._plans.setdefault(number, (FIRST, now + FIRST))[1]]
        for number in due:
            delay = min(2 * self._plans[number][0], LONGEST)
            self._plans[number] = delay, now + delay
        return due
