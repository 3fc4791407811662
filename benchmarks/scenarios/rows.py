"""Each scenario: a simulated stream, perhaps a fault in its fourth week, and the right outcome."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from benchmarks.scenarios import outcomes, streams
from benchmarks.scenarios.clock import DAY, HOUR, MINUTE, SATURDAY, WEDNESDAY, WORKDAYS, Clock
from benchmarks.scenarios.outcomes import Check, Scenario, alerts_within, at_once, pages_within
from benchmarks.scenarios.streams import DAWN, Runs, log_uniform
from monitor.jit.arrays import Floats

Build = Callable[[Generator, Clock], Scenario]
Stream = Callable[[Generator, Clock], Floats]
Routine = Callable[[Generator, Clock, Runs], Floats]

BUSY_HOURS = (10, 16)
OUTAGE = 30 * MINUTE


def with_gaps(
    rng: Generator,
    clock: Clock,
    values: Floats,
    *checks: Check,
    fault: tuple[float, float] | None = None,
    sent: NDArray[np.bool_] | bool = True,
) -> Scenario:
    """Gaps keep clear of the fault, so that every deadline can be met."""
    arrived = sent & clock.with_gaps(rng, (fault[0] - HOUR, fault[1] + 2 * HOUR) if fault else (0, 0))
    timestamps = clock.timestamps(rng)[arrived]
    return Scenario(clock, clock.seconds[arrived], timestamps, values[arrived], checks, fault)


def _requests(rng: Generator, clock: Clock) -> Floats:
    return streams.requests(rng, clock, streams.demand(rng, clock).usual)


def _night_errors(rng: Generator, clock: Clock) -> Floats:
    return streams.error_share(rng, clock, streams.few_users(rng, clock), 0.02)


def _age(rng: Generator, clock: Clock, runs: Runs) -> Floats:
    return runs.since_end(clock, DAY)


def _rotations(rng: Generator, clock: Clock) -> Runs:
    starts = clock.daily(rng.choice([0, 3.25, 6.42]), local=rng.random() < 0.6)
    return Runs(starts, starts)


def healthy(stream: Stream) -> Build:
    return lambda rng, clock: with_gaps(rng, clock, stream(rng, clock), outcomes.settles)


def routine(schedule: Callable[[Generator, Clock], Runs], stream: Routine) -> Build:
    def build(rng: Generator, clock: Clock) -> Scenario:
        runs = schedule(rng, clock)
        values = stream(rng, clock, runs)
        return with_gaps(rng, clock, values, outcomes.settles, outcomes.quiet_from_third(runs))

    return build


def _outage(rng: Generator, clock: Clock, values: Floats, start: float) -> Scenario:
    end = start + OUTAGE
    checks = pages_within(start, at_once(clock)), outcomes.closes_by(end + 15 * MINUTE)
    return with_gaps(rng, clock, values, *checks, fault=(start, end))


def traffic_falls(rng: Generator, clock: Clock) -> Scenario:
    demand, start = streams.demand(rng, clock), clock.in_week_four(rng, BUSY_HOURS, WORKDAYS)
    load = np.where(clock.during(start, start + OUTAGE), demand.night, demand.usual)
    return _outage(rng, clock, streams.requests(rng, clock, load), start)


def errors_rise(rng: Generator, clock: Clock) -> Scenario:
    users = log_uniform(rng, 200, 5000) * clock.step * streams.demand(rng, clock).usual
    start = clock.in_week_four(rng, (8, 22))
    share = np.where(clock.during(start, start + OUTAGE), 0.02, 0.001)
    return _outage(rng, clock, streams.error_share(rng, clock, users, share), start)


def latency_doubles(rng: Generator, clock: Clock) -> Scenario:
    start = clock.in_week_four(rng)
    return _outage(rng, clock, streams.latency(rng, clock) * (1 + clock.during(start, start + OUTAGE)), start)


def _traffic_goes(rng: Generator, clock: Clock, start: float, fading: float) -> Scenario:
    demand, end = streams.demand(rng, clock), start + 12 * HOUR
    gone = np.clip((clock.seconds - start) / fading, 0, 1) * clock.during(start, end)
    due = streams.requests(deepcopy(rng), clock, demand.usual)  # the same draws, without the fault
    values = streams.requests(rng, clock, demand.usual + gone * (demand.night - demand.usual))
    return with_gaps(
        rng, clock, values, outcomes.pages_after_leaving_band(start, end, due), fault=(start, end)
    )


def no_morning(rng: Generator, clock: Clock) -> Scenario:
    return _traffic_goes(rng, clock, clock.in_week_four(rng, (DAWN, DAWN + 0.25), WORKDAYS), clock.step)


def traffic_fades(rng: Generator, clock: Clock) -> Scenario:
    return _traffic_goes(rng, clock, clock.in_week_four(rng, (9.5, 12.5), WORKDAYS), 3 * HOUR)


def wrong_day(weekday: int) -> Build:
    def build(rng: Generator, clock: Clock) -> Scenario:
        demand, start = streams.demand(rng, clock), clock.in_week_four(rng, (DAWN, DAWN + 0.25), [weekday])
        other = demand.weekend if weekday in WORKDAYS else demand.workday
        values = streams.requests(rng, clock, np.where(clock.during(start, start + DAY), other, demand.usual))
        return with_gaps(rng, clock, values, alerts_within(start, 20 * HOUR), fault=(start, start + DAY))

    return build


def backup_missed(stream: Routine, shows_at_end: bool) -> Build:
    """Its traffic is missed from when it would have started, and its age from when it would have ended."""

    def build(rng: Generator, clock: Clock) -> Scenario:
        runs = streams.nightly(rng, clock)
        missed = rng.choice(np.flatnonzero((runs.starts >= 21 * DAY) & (runs.starts < 28 * DAY)))
        start = runs.starts[missed]
        due = start + shows_at_end * np.median(runs.ends - runs.starts)
        values = stream(rng, clock, Runs(np.delete(runs.starts, missed), np.delete(runs.ends, missed)))
        check = alerts_within(start, due + 2 * HOUR - start)
        return with_gaps(rng, clock, values, check, fault=(start, max(due, runs.ends[missed])))

    return build


def errors_at_noon(rng: Generator, clock: Clock) -> Scenario:
    start = clock.in_week_four(rng, (11, 12), WORKDAYS)
    share = np.where(clock.during(start, start + 2 * HOUR), 0.2, 0.02)
    values = streams.error_share(rng, clock, streams.few_users(rng, clock), share)
    return with_gaps(rng, clock, values, alerts_within(start, 2 * HOUR), fault=(start, start + 2 * HOUR))


def leak(stream: Stream) -> Build:
    def build(rng: Generator, clock: Clock) -> Scenario:
        values, start = stream(rng, clock), clock.in_week_four(rng)
        values += 0.01 * values.mean() * np.maximum(clock.seconds - start, 0) / HOUR
        return with_gaps(rng, clock, values, alerts_within(start, 12 * HOUR), fault=(start, clock.days * DAY))

    return build


def free_space(rng: Generator, clock: Clock) -> Scenario:
    return with_gaps(rng, clock, streams.free_space(rng, clock), outcomes.never_pages)


def constant_moves(least: float, most: float) -> Build:
    def build(rng: Generator, clock: Clock) -> Scenario:
        start, change = clock.in_week_four(rng), rng.choice([-1, 1]) * log_uniform(rng, least, most)
        values = round(log_uniform(rng, 10, 1e12)) * (1 + change * (clock.seconds >= start))
        if most < 0.01:
            return with_gaps(rng, clock, values, outcomes.never_pages)
        return with_gaps(rng, clock, values, pages_within(start, HOUR), fault=(start, clock.days * DAY))

    return build


def target_down(rng: Generator, clock: Clock) -> Scenario:
    """A third of the targets have failed a lone scrape or two before."""
    start = clock.in_week_four(rng)
    end = start + log_uniform(rng, 20 * MINUTE, 6 * HOUR)
    values = 1.0 - clock.during(start, end)
    values[rng.integers(0, 20 * DAY // clock.step, rng.choice([0, 0, 0, 0, 1, 2]))] = 0
    return with_gaps(rng, clock, values, pages_within(start, at_once(clock)), fault=(start, end))


def hourly(rng: Generator, clock: Clock) -> Scenario:
    clock = replace(clock, step=HOUR, days=30)
    return with_gaps(rng, clock, _requests(rng, clock), outcomes.scored_after_a_week)


def hang(rng: Generator, clock: Clock) -> Scenario:
    """A value that hangs is not sent. A file shows that no sooner than with the samples that follow."""
    values, start = streams.temperature(rng, clock), clock.in_week_four(rng)
    end = start + 12 * HOUR
    sent = (np.diff(values, prepend=np.nan) != 0) & ~clock.during(start, end)
    check = alerts_within(start, clock.seconds[sent & (clock.seconds >= end)][2] - start)
    return with_gaps(rng, clock, values, outcomes.scored_after_a_week, check, fault=(start, end), sent=sent)


ROWS: dict[str, dict[str, Build]] = {
    "healthy": {
        "requests": healthy(_requests),
        "latency": healthy(streams.latency),
        "queue": healthy(streams.queue),
        "error-share": healthy(_night_errors),
        "quantile": healthy(streams.quantile),
    },
    "routine": {
        "backup": routine(streams.nightly, streams.backup_traffic),
        "backup-age": routine(streams.nightly, _age),
        "log-rotation": routine(_rotations, streams.log_size),
        "restarts": routine(streams.restarts, streams.restarted_memory),
    },
    "outage": {"traffic": traffic_falls, "errors": errors_rise, "latency": latency_doubles},
    "no-traffic": {"morning": no_morning, "fade": traffic_fades},
    "wrong-day": {"wednesday": wrong_day(WEDNESDAY), "saturday": wrong_day(SATURDAY)},
    "no-backup": {
        "traffic": backup_missed(streams.backup_traffic, shows_at_end=False),
        "age": backup_missed(_age, shows_at_end=True),
    },
    "noon-errors": {"share": errors_at_noon},
    "leak": {"plain": leak(streams.memory), "sawtooth": leak(streams.heap)},
    "constant": {
        "free-space": free_space,
        "small-change": constant_moves(1e-6, 0.009),
        "large-change": constant_moves(0.011, 0.5),
    },
    "up": {"down": target_down},
    "sparse": {"hourly": hourly, "hang": hang},
}
