"""Simulated metrics of healthy servers, with random shapes and sizes."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.signal import lfilter
from scipy.special import expit, ndtr

from benchmarks.scenarios.clock import DAY, HOUR, MINUTE, SATURDAY, Clock
from monitor.jit.arrays import Floats

DAWN = 4  # the hour at which one day's traffic has ended and the next one's has not begun
BUCKETS = np.array([0, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10])  # Prometheus' default


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def wander(rng: Generator, clock: Clock, memory: float) -> Floats:
    """Gaussian noise of deviation 1 that forgets its past in about `memory` seconds."""
    kept = np.exp(-clock.step / memory)
    shocks = rng.normal(size=len(clock))
    return lfilter([np.sqrt(1 - kept**2)], [1, -kept], shocks, zi=[kept * rng.normal()])[0]


def spikes(rng: Generator, clock: Clock, per_day: float, largest: float) -> Floats:
    """Factors that are 1 but for lone samples."""
    hit = rng.random(len(clock)) < per_day * clock.step / DAY
    return np.where(hit, 1 + (largest - 1) * rng.random(len(clock)) ** 2, 1)


@dataclass(frozen=True)
class Demand:
    """How busy a service is at each sample, where 1 is a workday's peak."""

    night: float
    workday: Floats  # as if every day were one
    weekend: Floats
    usual: Floats


def demand(rng: Generator, clock: Clock, night: float | None = None) -> Demand:
    night = night or rng.uniform(0.05, 0.3)
    hour = (clock.hour - DAWN) % 24 + DAWN
    rise, rise_width = rng.uniform(7, 9), rng.uniform(0.25, 0.7)
    fall, fall_width = rng.uniform(17, 23), rng.uniform(0.4, 1.1)
    bumps = [(rng.uniform(12, 13.5), rng.uniform(0.5, 1), -rng.uniform(0, 0.2))]  # lunch
    bumps.append((rng.uniform(10, fall - 1), rng.uniform(1, 3), rng.uniform(0, 0.3)))

    def day(later: float) -> Floats:
        awake = expit((hour - rise - later) / rise_width) * expit((fall - hour) / fall_width)
        busy = awake * (
            1 + sum(size * np.exp(-0.5 * ((hour - at) / width) ** 2) for at, width, size in bumps)
        )
        return busy / busy.max()

    weekday = (clock.weekday - (clock.hour < DAWN)) % 7
    workday = night + (1 - night) * day(0) * rng.normal(1, 0.025, 7)[weekday]
    weekend = night + (1 - night) * day(rng.uniform(0, 1.5)) * rng.uniform(0.15, 0.5)
    return Demand(night, workday, weekend, np.where(weekday >= SATURDAY, weekend, workday))


def requests(rng: Generator, clock: Clock, load: Floats) -> Floats:
    """Requests a second, as `rate()` over a minute or a step gives them."""
    peak, growth = log_uniform(rng, 10, 5000), rng.uniform(-0.002, 0.004)
    window = max(1, int(rng.choice([clock.step, MINUTE])) // clock.step)
    mood = rng.uniform(0.015, 0.05) * wander(rng, clock, log_uniform(rng, 2 * HOUR, DAY))
    mood += rng.uniform(0.01, 0.04) * wander(rng, clock, log_uniform(rng, 20, 10 * MINUTE))
    rate = peak * load * np.exp(mood + growth * clock.seconds / DAY) * spikes(rng, clock, 1, 1.5)
    counted = rng.poisson(rate * clock.step) / clock.step
    return np.convolve(np.pad(counted, (window - 1, 0), "edge"), np.ones(window) / window, "valid")


def latency(rng: Generator, clock: Clock) -> Floats:
    """Seconds: slower under load, noisier at night, and with lone slow samples."""
    load = demand(rng, clock).usual
    noise = rng.uniform(0.02, 0.07) * load**-0.25 * wander(rng, clock, log_uniform(rng, 5, 2 * MINUTE))
    noise += rng.uniform(0.01, 0.04) * wander(rng, clock, log_uniform(rng, HOUR, DAY))
    usual = log_uniform(rng, 0.005, 0.8) * (1 + rng.uniform(0, 0.4) * load**2)
    return usual * np.exp(noise) * spikes(rng, clock, log_uniform(rng, 0.5, 6), rng.uniform(2, 6))


def queue(rng: Generator, clock: Clock) -> Floats:
    """Jobs that wait for one worker: geometric, with a long tail at the busiest hours."""
    load = demand(rng, clock).usual
    busy = rng.uniform(0.6, 0.92) * load / load.max()
    chance = ndtr(wander(rng, clock, log_uniform(rng, 15, 2 * MINUTE)))
    return np.floor(np.log(chance) / np.log(busy))


def error_share(rng: Generator, clock: Clock, users: Floats, share: Floats | float) -> Floats:
    """Failed requests over all, of two health checks and on average `users` more in a sample."""
    counts = 2 + rng.poisson(users * np.exp(0.04 * wander(rng, clock, 6 * HOUR)))
    chance = share * np.exp(rng.uniform(0.05, 0.2) * wander(rng, clock, log_uniform(rng, MINUTE, HOUR)))
    return rng.binomial(counts, np.minimum(chance, 1)) / counts


def few_users(rng: Generator, clock: Clock) -> Floats:
    """Requests a sample: hundreds by day, and so few at night that one failure can be half of them."""
    peak = log_uniform(rng, 100, 600)
    return peak * demand(rng, clock, night=rng.uniform(2, 5) / peak).usual


def quantile(rng: Generator, clock: Clock) -> Floats:
    """`histogram_quantile(0.95, ...)` of a route so little used that 40% of samples saw no request."""
    load = demand(rng, clock).usual
    scales = np.geomspace(0.5, 30, 40)
    idle = np.exp(-scales[:, None] * load[:: max(1, len(load) // 2000)]).mean(axis=1)
    counts = rng.poisson(scales[np.abs(idle - 0.4).argmin()] * load)
    slowest = rng.lognormal(0, rng.uniform(0.3, 0.7), (len(clock), 8))
    slowest = log_uniform(rng, 0.02, 0.4) * np.where(np.arange(8) < counts[:, None], slowest, 0).max(axis=1)
    bucket = np.clip(np.searchsorted(BUCKETS, slowest), 1, len(BUCKETS) - 1)
    within = np.maximum(1 - 0.05 * counts, 0.3)
    return np.where(counts, BUCKETS[bucket - 1] + within * np.diff(BUCKETS)[bucket - 1], np.nan)


@dataclass(frozen=True)
class Runs:
    """When each run of a routine starts and ends."""

    starts: Floats
    ends: Floats

    def since_end(self, clock: Clock, before: float) -> Floats:
        """Seconds since the last run ended; the one before the first ended `before` seconds earlier."""
        ends = np.concatenate([[min(self.ends[0] - before, 0)], self.ends])
        return clock.seconds - ends[np.searchsorted(ends, clock.seconds, "right") - 1]


def nightly(rng: Generator, clock: Clock) -> Runs:
    """A job of 20 to 90 minutes, give or take a fifth, whose timer may add a random delay."""
    due = clock.daily(rng.integers(-4, 9) / 2, local=rng.random() < 0.6)
    starts = due + rng.uniform(0, rng.choice([10, 10 * MINUTE]), len(due))
    return Runs(starts, starts + rng.uniform(20, 90) * MINUTE * rng.lognormal(0, 0.2, len(due)))


def backup_traffic(rng: Generator, clock: Clock, runs: Runs) -> Floats:
    """Bytes a second that a disk reads: a trickle, and five to a hundred times that during a backup."""
    usual = log_uniform(rng, 1e5, 5e6)
    values = usual * (0.5 + 0.5 * demand(rng, clock).usual)
    values *= np.exp(rng.uniform(0.1, 0.35) * wander(rng, clock, 30))
    speed = usual * log_uniform(rng, 5, 100) * np.exp(rng.uniform(0.03, 0.15) * wander(rng, clock, MINUTE))
    for start, end in zip(runs.starts, runs.ends, strict=True):
        running = clock.during(start, end)
        values[running] += speed[running] * rng.lognormal(0, 0.08)
    return values


def log_size(rng: Generator, clock: Clock, runs: Runs) -> Floats:
    """Bytes in a log that grows with the traffic and starts anew after each run."""
    written = np.cumsum(requests(rng, clock, demand(rng, clock).usual)) * clock.step * rng.uniform(80, 400)
    rotated = np.searchsorted(clock.seconds, clock.seconds - runs.since_end(clock, DAY))
    earlier = written[DAY // clock.step] * (1 - runs.ends[0] / DAY) * (clock.seconds < runs.ends[0])
    return np.round(written - written[rotated] + np.maximum(earlier, 0))


def restarts(rng: Generator, clock: Clock) -> Runs:
    starts = np.cumsum(rng.uniform(2, 4, 16) * DAY) - rng.uniform(0, 2 * DAY)
    starts = starts[starts < clock.seconds[-1]]
    return Runs(starts, starts)


def memory(rng: Generator, clock: Clock) -> Floats:
    """Resident bytes of a process that has settled."""
    level = 1 + rng.uniform(0, 0.04) * demand(rng, clock).usual
    level += rng.uniform(0.002, 0.01) * wander(rng, clock, log_uniform(rng, HOUR, DAY))
    level += rng.uniform(0.0005, 0.005) * wander(rng, clock, MINUTE)
    return np.round(log_uniform(rng, 2e8, 2e10) * level / 4096) * 4096


def restarted_memory(rng: Generator, clock: Clock, runs: Runs) -> Floats:
    """After each restart the caches fill, and then the process creeps up by a few percent a day."""
    age = runs.since_end(clock, 3 * DAY)
    filled = 1 - rng.uniform(0.4, 0.8) * np.exp(-age / log_uniform(rng, 5 * MINUTE, 2 * HOUR))
    return memory(rng, clock) * filled * (1 + rng.uniform(0, 0.05) * age / DAY)


def heap(rng: Generator, clock: Clock) -> Floats:
    """Garbage piles up with the traffic, and is collected every 3 to 40 minutes at the busiest hours."""
    live = memory(rng, clock)
    pace = (0.4 + 0.6 * demand(rng, clock).usual) * np.exp(0.2 * wander(rng, clock, 5 * MINUTE))
    garbage = np.cumsum(pace) * clock.step / (log_uniform(rng, 3, 40) * MINUTE) % 1
    return live + rng.uniform(0.15, 0.6) * live.mean() * garbage


def free_space(rng: Generator, clock: Clock) -> Floats:
    """500 GB that lose a block between twice a week and ten times an hour."""
    lost = rng.poisson(clock.step / log_uniform(rng, 6 * MINUTE, 3.5 * DAY), len(clock))
    return 500e9 - 4096.0 * np.cumsum(lost)


def temperature(rng: Generator, clock: Clock) -> Floats:
    """Of a server's air, in tenths of a degree."""
    degrees = rng.uniform(18, 40) + rng.uniform(1, 5) * demand(rng, clock).usual
    degrees += rng.uniform(0.2, 0.6) * wander(rng, clock, log_uniform(rng, 20 * MINUTE, 2 * HOUR))
    return np.round(degrees + rng.uniform(0.02, 0.06) * rng.normal(size=len(clock)), 1)
