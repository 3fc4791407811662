"""A scenario, and the right outcomes. A check returns what was wrong, or None."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

import monitor
from benchmarks.scenarios.clock import DAY, HOUR, MINUTE, Clock
from benchmarks.scenarios.streams import Runs
from monitor.jit.arrays import Floats

Check = Callable[["Scenario"], str | None]


@dataclass(frozen=True)
class Scenario:
    """The samples that arrived, and what must come of them."""

    clock: Clock
    seconds: Floats  # since the clock's start
    timestamps: NDArray[np.datetime64]
    values: Floats
    checks: Sequence[Check]
    fault: tuple[float, float] | None = None  # start and end
    wraps_at: float | None = None

    @cached_property
    def result(self) -> Any:
        return monitor.score(self.values, timestamps=self.timestamps, wraps_at=self.wraps_at)

    def failure(self) -> str | None:
        """Why the default detector fails this scenario, if it does."""
        return next(filter(None, (check(self) for check in self.checks)), None)

    def until(self, moment: float) -> Self:
        stop = np.searchsorted(self.seconds, moment, "right")
        return replace(
            self, seconds=self.seconds[:stop], timestamps=self.timestamps[:stop], values=self.values[:stop]
        )

    @property
    def pages(self) -> Floats:
        return self.seconds[[alert.paged for alert in self.result.alerts if alert.paged is not None]]

    @property
    def firings(self) -> Floats:
        return self.seconds[[alert.fired for alert in self.result.alerts]]

    def listing(self, moments: Floats) -> str:
        return ", ".join(map(self.clock.describe, moments[:4])) + (", ..." if len(moments) > 4 else "")


def at_once(clock: Clock) -> float:
    return max(5 * MINUTE, 3 * clock.step)


def never_pages(scenario: Scenario) -> str | None:
    pages = scenario.pages
    return f"{len(pages)} pages: {scenario.listing(pages)}" if len(pages) else None


def settles(scenario: Scenario) -> str | None:
    """No page after day nine, and at most three before."""
    pages = scenario.pages
    if len(late := pages[pages >= 9 * DAY]):
        return f"{len(late)} pages after day nine: {scenario.listing(late)}"
    return f"{len(pages)} pages in the first nine days: {scenario.listing(pages)}" if len(pages) > 3 else None


def quiet_from_third(runs: Runs) -> Check:
    """No page during a run or in the hour after it, once two runs were seen."""

    def check(scenario: Scenario) -> str | None:
        following = np.minimum(np.searchsorted(scenario.seconds, runs.starts), len(scenario.seconds) - 1)
        seen = scenario.seconds[following] <= runs.starts + scenario.clock.step
        starts, ends = runs.starts[seen][2:], runs.ends[seen][2:] + HOUR
        pages = scenario.pages
        pages = pages[((starts <= pages[:, None]) & (pages[:, None] <= ends)).any(axis=1)]
        return f"pages from the third run on: {scenario.listing(pages)}" if len(pages) else None

    return check


def pages_within(start: float, limit: float) -> Check:
    return lambda scenario: _in_time(scenario, "page", scenario.pages, start, limit)


def alerts_within(start: float, limit: float) -> Check:
    return lambda scenario: _in_time(scenario, "alert", scenario.firings, start, limit)


def _in_time(scenario: Scenario, what: str, moments: Floats, start: float, limit: float) -> str | None:
    delays = moments[moments >= start] - start
    if len(delays) and delays.min() <= limit:
        return None
    scores = scenario.result.score[(start <= scenario.seconds) & (scenario.seconds <= start + limit)]
    return (
        f"no {what} within {limit / MINUTE:.0f} min of {scenario.clock.describe(start)}: "
        f"the top score is {np.nanmax(scores, initial=0):.2f}"
        + (f", and the next {what} comes after {delays.min() / MINUTE:.0f} min" if len(delays) else "")
    )


def closes_by(moment: float) -> Check:
    """Judged on the samples up to then, since an alert's end is known only some time after it."""

    def check(scenario: Scenario) -> str | None:
        is_open = any(alert.end is None for alert in scenario.until(moment).result.alerts)
        return f"the alert is still open at {scenario.clock.describe(moment)}" if is_open else None

    return check


def pages_after_leaving_band(start: float, end: float, due: Floats) -> Check:
    """A page within two hours of three samples in a row below the band, which holds most of what was due."""

    def check(scenario: Scenario) -> str | None:
        seconds, result = scenario.seconds, scenario.result
        below = (scenario.values < result.lower) & (start <= seconds) & (seconds < end)
        if not len(leaving := np.flatnonzero(below[:-2] & below[1:-1] & below[2:])):
            return f"it never leaves the band after {scenario.clock.describe(start)}"
        left = seconds[leaving[0]]
        if late := _in_time(scenario, "page", scenario.pages, start, left + 2 * HOUR - start):
            return f"it leaves the band at {scenario.clock.describe(left)}, but {late}"
        hours = (left <= seconds) & (seconds <= min(left + 2 * HOUR, end))
        healthy = np.interp(seconds[hours], scenario.clock.seconds, due)
        inside = np.mean((result.lower[hours] <= healthy) & (healthy <= result.upper[hours]))
        return f"the band holds only {inside:.0%} of what was due" if inside < 0.5 else None

    return check


def scored_after_a_week(scenario: Scenario) -> str | None:
    unscored = np.isnan(scenario.result.score) & (scenario.seconds > 7 * DAY + scenario.clock.step)
    return f"no score at {scenario.listing(scenario.seconds[unscored])}" if unscored.any() else None


def never_alerts(scenario: Scenario) -> str | None:
    firings = scenario.firings
    return f"{len(firings)} alerts: {scenario.listing(firings)}" if len(firings) else None


def one_alert_a_month(scenario: Scenario) -> str | None:
    late = scenario.firings[scenario.firings >= 9 * DAY]
    too_many = len(late) > (scenario.clock.days - 9) / 30
    return f"{len(late)} alerts after day nine: {scenario.listing(late)}" if too_many else None


def blames_within(start: float, limit: float, channels: Sequence[int]) -> Check:
    """An alert in time, which blames one of these channels first."""

    def check(scenario: Scenario) -> str | None:
        if late := alerts_within(start, limit)(scenario):
            return late
        fired = zip(scenario.result.alerts, scenario.firings, strict=True)
        blamed = [alert.blame[:1] for alert, moment in fired if start <= moment <= start + limit]
        return (
            None
            if any((channel,) in blamed for channel in channels)
            else f"it blames {blamed}, not {channels}"
        )

    return check


def drifts_by(start: float, deadline: float) -> Check:
    """An alert of the kind `drift` that fires in time, and is still open at the last sample."""

    def check(scenario: Scenario) -> str | None:
        if not (alerts := scenario.result.alerts) or alerts[-1].end is not None:
            return f"no alert is open at the worst point; {np.sum(scenario.firings >= start)} came before it"
        if alerts[-1].kind == "drift" and start <= scenario.firings[-1] <= deadline:
            return None
        return (
            f"the open alert is a {alerts[-1].kind} from {scenario.listing(scenario.firings[-1:])}, "
            f"not a drift from between days {start / DAY:.1f} and {deadline / DAY:.1f}"
        )

    return check


def alerts_like(other: Scenario) -> Check:
    """As many alerts as the other scenario, each within five minutes of its twin."""

    def check(scenario: Scenario) -> str | None:
        ours, theirs = scenario.firings, other.firings
        if len(ours) == len(theirs) and (np.abs(ours - theirs) <= 5 * MINUTE).all():
            return None
        expected = f"{len(theirs)} at {other.listing(theirs)}"
        return f"{len(ours)} alerts at {scenario.listing(ours)}; on the grid {expected}"

    return check
