"""Simulated healthy streams, which teach the network what must stay quiet."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.signal import lfilter

from monitor.detectors.times import NO_TIMES, SECOND
from monitor.detectors.warmup import filled
from monitor.jit.arrays import Flags, Floats, Ints

HOUR, DAY = 3600, 86_400
STEPS = {1: 1, 5: 1, 15: 5, 30: 1, 60: 6, 300: 6, 900: 1, 3600: 2}  # seconds, and their odds
UNTIMED = 0.25


@dataclass
class Stream:
    """Samples to learn from. `idle` is what they would be without their scheduled job, if there is one."""

    values: Floats
    times: Ints
    train: int
    idle: Floats | None = None
    on_change: bool = False
    is_cycle: bool = False
    settled: int = 0  # until this sample, a routine may pass for a fault


def between(rng: Generator, low: float, high: float) -> float:
    """A log-uniform number."""
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def wander(rng: Generator, size: int, samples: float) -> Floats:
    """Noise of deviation 1 that takes so many samples to forget."""
    keep = np.exp(-1 / samples)
    return lfilter([np.sqrt(1 - keep**2)], [1, -keep], rng.normal(size=size), zi=[keep * rng.normal()])[0]


class World:
    """A clock with perhaps a change of summer time, and the things that follow it."""

    def __init__(self, rng: Generator, step: int, size: int) -> None:
        self.rng, self.step, self.size = rng, step, size
        self.idle: Floats | None = None  # the values without their regular spikes
        self.settled = 0.0  # the seconds by which every routine has run twice
        self.seconds = 1_700_000_000 + rng.integers(7 * DAY) // step * step + step * np.arange(size)
        change = np.arange(size) > rng.uniform(0.2, 1.1) * size
        self.local = self.seconds + rng.integers(48) * 1800 + rng.choice([-HOUR, HOUR]) * change

    def load(self) -> Floats:
        """Users, from near 0 to near 1, with perhaps quiet weekends."""
        rng, hour, day = self.rng, self.local % DAY / HOUR, self.local // DAY
        start, stop = rng.uniform(5, 10), rng.uniform(16, 23)
        if rng.random() < 0.5:
            rise, fall = between(rng, 0.15, 1.5), between(rng, 0.2, 1.5)
            busy = 1 / (1 + np.exp((start - hour) / rise)) / (1 + np.exp((hour - stop) / fall))
        else:
            busy = np.sin(np.pi * np.clip((hour - start) / (stop - start), 0, 1)) ** between(rng, 0.7, 2.5)
        busy *= 1 + rng.uniform(0, 0.25) * np.sin(hour * rng.uniform(0.5, 1.5) + rng.uniform(0, 7))
        if rng.random() < 0.7:
            busy *= np.where(day % 7 < 5, 1, rng.uniform(0.05, 0.7))
        busy *= 1 + between(rng, 0.005, 0.08) * rng.normal(size=64)[day % 64]
        night = between(rng, 0.01, 0.4)
        mood = between(rng, 0.003, 0.08) * wander(rng, self.size, between(rng, 600, 30_000) / self.step)
        growth = rng.normal(0, 0.002) * (self.seconds - self.seconds[0]) / DAY
        return (night + (1 - night) * busy) * np.exp(mood + growth)

    def noise(self) -> Floats:
        """Of deviation near 1: white or lasting, with light or heavy tails."""
        rng = self.rng
        shocks = (
            rng.normal(size=self.size)
            if rng.random() < 0.7
            else rng.standard_t(rng.uniform(2.5, 6), self.size)
        )
        keep = rng.choice([0, 0, rng.uniform(0, 0.8), rng.uniform(0.6, 0.98)])
        return lfilter([np.sqrt(1 - keep**2)], [1, -keep], shocks)

    def since(self, every: float, jitter: float) -> tuple[Floats, Ints]:
        """The seconds since a scheduled job last started, and the number of that run."""
        self.settled = max(self.settled, 2.1 * every)
        clock = self.local if self.rng.random() < 0.7 else self.seconds
        clock = np.maximum.accumulate(clock) if every < DAY else clock
        starts = (
            clock[0] - every * (1 + self.rng.random()) + every * np.arange(self.size * self.step / every + 4)
        )
        starts = np.sort(starts + jitter * self.rng.random(len(starts)))
        run = np.maximum.accumulate(np.searchsorted(starts, clock, "right") - 1)
        began = np.interp(starts, np.maximum.accumulate(clock), self.seconds, left=np.nan)
        return self.seconds - np.where(np.isnan(began), starts - clock[0] + self.seconds[0], began)[run], run

    def job(self) -> Floats:
        """1 while a job of varying length runs, mostly once a night."""
        rng = self.rng
        every = rng.choice([HOUR, 6 * HOUR, DAY, DAY, DAY, DAY]) if self.step < 900 else DAY
        age, run = self.since(every, rng.choice([0, 0, every / 300, every / 80]))
        lengths = between(rng, every / 200, every / 16) * np.exp(
            rng.uniform(0, 0.5) * rng.normal(size=run[-1] + 1)
        )
        heights = np.exp(rng.uniform(0, 0.15) * rng.normal(size=run[-1] + 1))
        return (age < np.maximum(lengths, self.step)[run]) * heights[run]

    def uptime(self, shortest: float, longest: float) -> Floats:
        """The time since the last of irregular restarts, in their longest interval."""
        starts = np.cumsum(
            self.rng.uniform(shortest, longest, int((self.size + 1000) * self.step / shortest) + 5)
        )
        time = self.seconds - self.seconds[0] + starts[0] + self.rng.uniform(0, shortest)
        self.settled = max(
            self.settled,
            starts[np.searchsorted(starts, time[0] + 1000 * self.step) + 1] - time[0] + longest / 6,
        )
        return (time - starts[np.searchsorted(starts, time, "right") - 1]) / longest


def requests(world: World) -> Floats:
    rng = world.rng
    mean = between(rng, 5, 20_000) * world.load() * np.exp(between(rng, 0.003, 0.12) * world.noise())
    return rng.poisson(mean).astype(float)


def gauge(world: World) -> Floats:
    rng = world.rng
    return between(rng, 5, 500) + rng.choice([0, 1, 1]) * between(rng, 1, 100) * world.load() + world.noise()


def noise(world: World) -> Floats:
    return world.rng.choice([0, 50]) + world.rng.normal(size=world.size)


def latency(world: World) -> Floats:
    rng = world.rng
    slow = (rng.random(world.size) < rng.choice([0, 0.002, 0.02])) * rng.exponential(
        rng.uniform(0.3, 2), world.size
    )
    return (1 + between(rng, 0.02, 1) * world.load()) * (
        np.exp(between(rng, 0.02, 0.2) * world.noise()) + slow
    )


def share(world: World) -> Floats:
    rng = world.rng
    users = rng.poisson(between(rng, 30, 30_000) * world.load() ** rng.uniform(1, 2))
    errors = rng.binomial(users, between(rng, 0.0005, 0.05))
    return np.where(users > 0, errors / np.maximum(users, 1), rng.choice([0, np.nan]))


def queue(world: World) -> Floats:
    rng = world.rng
    load = world.load()
    if rng.random() < 0.5:
        return (
            rng.poisson(
                between(rng, 1, 50) * load * np.exp(rng.uniform(0.1, 0.6) * world.noise().clip(-5, 5))
            )
            * 1.0
        )
    served = between(rng, 2, 50)
    net = np.cumsum(
        rng.poisson(served * rng.uniform(0.5, 0.92) * load / load.max()) - rng.poisson(served, world.size)
    )
    return (net - np.minimum.accumulate(net)).astype(float)


def heavy_tail(world: World) -> Floats:
    rng, size = world.rng, world.size
    shocks = (
        rng.pareto(rng.uniform(1.2, 3), size),
        rng.lognormal(0, rng.uniform(0.5, 1.6), size),
        rng.standard_t(3, size),
    )
    return lfilter([1], [1, -rng.choice([0, 0, rng.uniform(0.3, 0.8)])], shocks[rng.integers(3)])


def bursts(world: World) -> Floats:
    """Counts with frequent bursts of any size, as of mentions or of writes to a disk."""
    rng, size = world.rng, world.size
    shocks = (rng.random(size) < between(rng, 0.005, 0.1)) * rng.lognormal(1, rng.uniform(0.4, 1.2), size)
    rate = rng.choice([0, 1, 1]) * world.load() + lfilter([1], [1, -rng.uniform(0, 0.7)], shocks)
    return rng.poisson(between(rng, 2, 100) * rate).astype(float)


def rare_counts(world: World) -> Floats:
    rng = world.rng
    counts = rng.poisson(between(rng, 3e-4, 2) * (world.load() if rng.random() < 0.3 else 1), world.size)
    world.settled = world.step * (1 + np.argmax(np.cumsum(counts > 0) == 2))
    return counts * (rng.lognormal(0, 1, world.size) if rng.random() < 0.2 else 1.0)


def coarse(world: World) -> Floats:
    rng = world.rng
    return np.round(
        rng.choice([0, 20, 20.3]) + between(rng, 0.15, 2) * (world.noise() + rng.uniform(0, 5) * world.load())
    )


def walk(world: World) -> Floats:
    return world.rng.choice([0, 1000]) + np.cumsum(world.rng.normal(size=world.size))


def drifting(world: World) -> Floats:
    """A disk that fills, a clock, or a total of rare counts."""
    rng, size = world.rng, world.size
    steps = (
        np.full(size, between(rng, 1e-3, 1)),
        world.load() * between(rng, 1e-3, 1),
        rng.poisson(0.01, size),
    )
    return 1000 + np.cumsum(steps[rng.integers(3)]) + rng.choice([0, 1]) * rng.normal(size=size)


def constant(world: World) -> Floats:
    """It never moves, or only by amounts that do not matter."""
    rng = world.rng
    moves = rng.random(world.size) < rng.choice([0, between(rng, 1e-4, 0.1)])
    return rng.choice([0, 1, 1, 1, 1]) * (1 - between(rng, 1e-9, 1e-5) * np.cumsum(moves))


def sawtooth(world: World) -> Floats:
    """A backup's age, a log that is rotated, or memory between restarts."""
    rng = world.rng
    if rng.random() < 0.5:
        teeth = world.since(rng.choice([DAY, DAY, 6 * HOUR]), rng.choice([0, 900, 3000]))[0] / DAY
    else:
        teeth = world.uptime(2 * DAY, 4 * DAY)
    if rng.random() < 0.3:  # it grows with the load
        grown = np.cumsum(world.load() * rng.exponential(size=world.size))
        teeth = (grown - np.maximum.accumulate(grown * (np.diff(teeth, prepend=9) < 0))) * world.step / DAY
    return rng.choice([0, 0.5, 2]) + teeth + rng.choice([0, 1]) * between(rng, 1e-3, 0.03) * world.noise()


def restarting(world: World) -> Floats:
    """After each restart, a cache fills or a burst of work dies down."""
    rng = world.rng
    fresh = np.exp(-world.uptime(2 * DAY, 4 * DAY) * 4 * DAY / between(rng, 200, 8 * HOUR))
    steady = 1 + between(rng, 0.01, 0.5) * world.load() + between(rng, 1e-3, 0.03) * world.noise()
    return steady * (
        1 + rng.choice([-rng.uniform(0.3, 1), -rng.uniform(0.3, 1), rng.uniform(0.5, 4)]) * fresh
    )


def machine(world: World) -> Floats:
    """It runs and rests for spells of varying length, and at rest its sensor may stand still."""
    rng, spell = world.rng, between(world.rng, 50, 400) * world.step
    running = world.uptime(spell, rng.uniform(1.2, 3) * spell) > rng.uniform(0.1, 0.4)
    running = lfilter([rate := rng.choice([1, 0.3])], [1, rate - 1], running).round(2)
    return running * (1 + between(rng, 0.005, 0.1) * world.noise()) + rng.choice([0, 0, 0.01]) * world.noise()


def heap(world: World) -> Floats:
    """Memory under a garbage collector."""
    rng = world.rng
    every = between(rng, 120, 3600)
    return (
        1 + rng.uniform(0.1, 0.8) * world.uptime(every * rng.uniform(0.5, 1), every) + 0.005 * world.noise()
    )


def cycle(world: World) -> Floats:
    """A wave, a valve, or a regular spike."""
    rng = world.rng
    period = between(rng, 8, 420) if rng.random() < 0.7 else rng.uniform(200, 420)
    period = round(period) if rng.random() < 0.7 else period
    phase = (
        np.arange(world.size) / period + rng.choice([0, 0, 0.2]) * wander(rng, world.size, 20 * period)
    ) % 1
    kind = rng.integers(4)
    if kind == 0:
        return 1.0 * (phase < rng.uniform(0.1, 0.6)) + rng.choice([0, 0.03]) * world.noise()
    if kind == 1:
        world.idle = rng.normal(size=world.size)
        return world.idle + between(rng, 8, 100) * (np.arange(world.size) % round(period + 100) == 50)
    wave = sum(rng.normal() * (kind == 3) / k * np.sin(2 * np.pi * k * phase + k) for k in range(2, 6))
    return (
        rng.choice([0, 10])
        + np.sin(2 * np.pi * phase)
        + wave
        + between(rng, 0.01, 0.5) * rng.normal(size=world.size)
    )


KINDS: tuple[Callable[[World], Floats], ...] = (
    *(requests,) * 6,
    *(latency, cycle) * 3,
    bursts,
    *(gauge, noise, share, heavy_tail, sawtooth, constant, restarting) * 2,
    *(queue, bursts, rare_counts, coarse, drifting, walk, machine, heap),
)


def _on_change(world: World, values: Floats, kept: Flags) -> Stream:
    """The samples of a smoothed stream at which it has moved by its deadband."""
    rate = between(world.rng, 0.02, 1)
    values = lfilter([rate], [1, rate - 1], filled(values) - np.nanmean(values)) + np.nanmean(values)
    deadband = between(world.rng, 0.5, 10) * np.abs(np.diff(values)).mean() + 1e-9
    kept = kept & (np.diff(np.round(values / deadband), prepend=np.inf) != 0)
    kept[:: max(len(kept) // 400, 1)] |= np.count_nonzero(kept) < 400
    return Stream(
        values[kept], world.seconds[kept] * SECOND, min(1000, np.count_nonzero(kept) // 3), on_change=True
    )


def simulate(rng: Generator) -> Stream:
    """A random stream, with or without times, with gaps and missing values."""
    timed = rng.random() > UNTIMED
    step = int(rng.choice(list(STEPS), p=np.divide([*STEPS.values()], sum(STEPS.values())))) if timed else 60
    days = rng.uniform(20, 30) if rng.random() < (0.6 if step > 15 else 0.2) else rng.uniform(2, 14)
    size = (
        int(np.clip(days * DAY / step, min(7 * DAY // step, 1000) + 500, 160_000 if step >= 15 else 30_000))
        if timed
        else int(between(rng, 4000, 20_000))
    )
    kind = (
        KINDS[rng.integers(len(KINDS))]
        if timed or rng.random() < 0.6
        else (cycle, cycle, noise, noise, machine)[rng.integers(5)]
    )
    size = min(size, 25_000) if kind in (cycle, heap, machine) else size  # waveforms take longer to score
    world = World(rng, step, size)
    values, idle = kind(world).astype(float), world.idle
    if timed and kind in (requests, gauge, noise, constant, latency) and rng.random() < 0.4:
        idle, height = values, between(rng, 2, 100) * (values.std() or 1.0)
        values = idle + height * world.job() * (1 + between(rng, 0.005, 0.2) * rng.normal(size=size))
    if rng.random() < 0.1:
        values = np.where(rng.random(size) < rng.uniform(0.05, 0.5), np.nan, values)
    kept = np.ones(size, bool)
    for start in rng.integers(size // 8, size, rng.integers(5)):
        kept[start : start + min(int(between(rng, 300, 4 * HOUR) / max(step, 15)), size // 30)] = False
    settled, is_cycle = int(world.settled / step), kind is cycle
    if not timed:
        train = int(rng.choice([1000, 1000, between(rng, 150, 2000)]))
        return Stream(np.where(kept, values, np.nan), NO_TIMES, train, idle, False, is_cycle, settled)
    if step <= 300 and kind in (gauge, coarse, noise) and idle is None and rng.random() < 0.4:
        return _on_change(world, values, kept)
    times, train = world.seconds[kept] * SECOND, min(1000, 7 * DAY // step)
    return Stream(values[kept], times, train, None if idle is None else idle[kept], False, is_cycle, settled)
