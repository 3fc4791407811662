"""Simulated machines, with random sizes and habits."""

import numpy as np
from numpy.random import Generator
from scipy.signal import lfilter

from benchmarks.scenarios import streams
from benchmarks.scenarios.clock import DAY, HOUR, MINUTE, SATURDAY, Clock
from benchmarks.scenarios.streams import log_uniform, wander
from monitor.jit.arrays import Floats

CHANNELS = ("speed", "flow", "suction", "discharge", "current", "vibration", "bearing", "motor")
SPEED, FLOW, SUCTION, DISCHARGE, CURRENT, VIBRATION, BEARING, MOTOR = range(len(CHANNELS))
NEW = 2.2  # mm/s of vibration at full speed


def lagging(clock: Clock, target: Floats, lag: float) -> Floats:
    kept = np.exp(-clock.step / lag)
    return lfilter([1 - kept], [1, -kept], target, zi=[kept * target[0]])[0]


def shifts(rng: Generator, clock: Clock) -> Floats:
    """The share of full speed: on weekdays from 6 to 22, give or take minutes, at one of two speeds."""
    day = (clock.local // DAY - clock.local[0] // DAY).astype(int)
    start, stop, switch = rng.normal(0, rng.uniform(2, 10) / 60, (3, day[-1] + 1))[:, day]
    running = (clock.weekday < SATURDAY) & (6 + start <= clock.hour) & (clock.hour < 22 + stop)
    if rng.random() < 0.5:  # the late shift runs slower
        fast = clock.hour < 14 + switch
    else:  # orders decide, for some hours at a time
        fast = np.searchsorted(np.cumsum(rng.uniform(1.5, 7, 1000)) * HOUR, clock.seconds) % 2 == 0
    return lagging(clock, running * np.where(fast, 1, rng.uniform(0.6, 0.8)), rng.uniform(10, 40))


def on_demand(rng: Generator, clock: Clock) -> Floats:
    """The share of full speed of a pump that never stops, and follows what a town draws."""
    drawn = streams.demand(rng, clock).usual + 0.05 * wander(rng, clock, log_uniform(rng, HOUR / 2, 4 * HOUR))
    return np.clip(0.5 + 0.45 * drawn, 0.45, 1)


def pump(rng: Generator, clock: Clock, speed: Floats) -> Floats:
    """Its `CHANNELS`. Flow goes with the speed, head with its square, and power with its cube."""

    def noise(size: float) -> Floats:
        return size * rng.uniform(0.6, 1.5) * wander(rng, clock, log_uniform(rng, 10, MINUTE))

    running = speed > 0.02
    resistance = rng.uniform(0.003, 0.012) * wander(rng, clock, log_uniform(rng, HOUR, 8 * HOUR))
    flow = speed * (1 - resistance)
    suction = rng.uniform(1, 2.5) - 0.3 * flow**2 + 0.02 * wander(rng, clock, 6 * HOUR)
    power = running * (0.25 + 0.75 * speed**2 * flow)
    air = rng.uniform(12, 25) + rng.uniform(2, 5) * np.cos((clock.hour - 15) * np.pi / 12)
    air += rng.uniform(0.5, 1.5) * wander(rng, clock, 2 * DAY)
    channels = (
        np.round(rng.choice([1450, 2900]) * running * (speed + noise(0.002))),
        log_uniform(rng, 30, 600) * np.maximum(flow + noise(0.008) * (0.1 + 0.9 * running), 0),
        suction + noise(0.015),
        suction + rng.uniform(3, 8) * speed**2 * (1 + resistance + noise(0.007)) + noise(0.015),
        log_uniform(rng, 10, 120) * power * (1 + noise(0.01)),
        (0.1 + (NEW - 0.1) * speed) * np.exp(noise(0.04)),
        np.round(air + lagging(clock, rng.uniform(20, 35) * speed, 30 * MINUTE) + noise(0.2), 1),
        np.round(air + lagging(clock, rng.uniform(30, 50) * power, 45 * MINUTE) + noise(0.25), 1),
    )
    return np.stack(channels, axis=1)


def batches(rng: Generator, clock: Clock) -> tuple[Floats, streams.Runs]:
    """A reactor's set temperature, and its holds. It heats, holds, cools, and waits for the next batch."""
    usual = rng.uniform([20, 60, 30, 30], [50, 180, 60, 120]) * MINUTE
    ends = np.cumsum(usual * rng.lognormal(0, [0.05, 0.05, 0.05, 0.4], (1000, 4))) - rng.uniform(
        0, usual.sum()
    )
    cold, hot = rng.uniform(20, 30), rng.uniform(60, 120)
    return np.interp(clock.seconds, ends, np.tile([hot, hot, cold, cold], 1000)), streams.Runs(
        ends[::4], ends[1::4]
    )


def wind(rng: Generator, clock: Clock) -> Floats:
    """Degrees, around north."""
    veering = rng.uniform(10, 30) * wander(rng, clock, log_uniform(rng, HOUR, 6 * HOUR))
    return (rng.uniform(-15, 15) + veering + rng.uniform(3, 8) * wander(rng, clock, MINUTE)) % 360
