"""Scenarios of machines: samples by the minute for twelve weeks, with faults from the third on."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from benchmarks.scenarios import outcomes, plant
from benchmarks.scenarios.clock import DAY, HOUR, MINUTE, SATURDAY, Clock
from benchmarks.scenarios.outcomes import Scenario, alerts_within
from benchmarks.scenarios.plant import DISCHARGE, FLOW, MOTOR, SUCTION, VIBRATION
from benchmarks.scenarios.rows import Build, Stream, with_gaps
from monitor.jit.arrays import Floats, Ints
from monitor.machines.grid import on_grid

WEEK = 7 * DAY
WORN = 7.1  # mm/s

# Changes a pump's rows during a fault, and gives the channels that may be blamed first.
Fault = Callable[[Generator, Floats], tuple[int, ...]]
# When a channel's sensor reports, and which of its samples.
Reports = Callable[[Generator, int, Floats, Floats], tuple[Floats, Ints]]


def _start(rng: Generator, clock: Clock, running: NDArray[np.bool_], length: float) -> float:
    """A moment in weeks three to six from which the machine runs on for so long."""
    samples = int(length // clock.step) + 1
    runs_on = np.convolve(running, np.ones(samples))[samples - 1 :] == samples
    return float(rng.choice(clock.seconds[runs_on & clock.during(2 * WEEK, 6 * WEEK)]))


def healthy(habit: Stream, weekday: int | None = None) -> Build:
    def build(rng: Generator, clock: Clock) -> Scenario:
        earlier = 0 if weekday is None else int(clock.weekday[0] - weekday) % 7 * DAY
        clock = replace(clock, start=clock.start - earlier, change=clock.change + earlier)
        return with_gaps(rng, clock, plant.pump(rng, clock, habit(rng, clock)), outcomes.one_alert_a_month)

    return build


def cavitation(rng: Generator, rows: Floats) -> tuple[int, ...]:
    shaken = {FLOW: (0.95, 0.04), SUCTION: (0.7, 0.08), DISCHARGE: (0.95, 0.04), VIBRATION: (1.8, 0.25)}
    for channel, (factor, spread) in shaken.items():
        rows[:, channel] *= rng.normal(factor, spread, len(rows))
    return tuple(shaken)


def low_flow(rng: Generator, rows: Floats) -> tuple[int, ...]:
    rows[:, FLOW] *= 0.8
    return (FLOW,)


def hot_motor(rng: Generator, rows: Floats) -> tuple[int, ...]:
    rows[:, MOTOR] += 15 * -np.expm1(-np.arange(1, len(rows) + 1) / rng.uniform(1, 20))
    return (MOTOR,)


def stuck_pressure(rng: Generator, rows: Floats) -> tuple[int, ...]:
    channel = int(rng.choice([SUCTION, DISCHARGE]))
    rows[:, channel] = rows[0, channel]
    return (channel,)


def abrupt(fault: Fault, length: float) -> Build:
    def build(rng: Generator, clock: Clock) -> Scenario:
        speed = (plant.shifts if rng.random() < 0.7 else plant.on_demand)(rng, clock)
        values, start = plant.pump(rng, clock, speed), _start(rng, clock, speed > 0.4, length)
        channels = fault(rng, values[int(start // clock.step) : int((start + length) // clock.step)])
        check = outcomes.blames_within(start, HOUR, channels)
        return with_gaps(rng, clock, values, check, fault=(start, start + length)).until(
            start + length + HOUR
        )

    return build


def wear(weeks: int) -> Build:
    def build(rng: Generator, clock: Clock) -> Scenario:
        speed, start = plant.shifts(rng, clock), rng.uniform(2 * WEEK, 3.5 * WEEK)
        values, end = plant.pump(rng, clock, speed), start + weeks * WEEK
        growth = np.interp(clock.seconds, [start, end], [1, WORN / plant.NEW])
        values[:, VIBRATION] *= np.where(speed > 0.02, growth, 1)
        worst = clock.seconds[(speed > 0.95) & (clock.seconds <= end)][-1]
        check = outcomes.drifts_by(start, (start + end) / 2)
        return with_gaps(rng, clock, values, check, fault=(start, end)).until(worst)

    return build


def one_channel(rng: Generator, clock: Clock) -> Scenario:
    running = plant.shifts(rng, clock) > 0.3
    starts = clock.seconds[1:][np.diff(1 * running) > 0]
    start = rng.choice(starts[(starts >= 2 * WEEK) & (starts < 6 * WEEK)])
    end = clock.seconds[~running & (clock.seconds > start)][0]
    values = np.where(running, np.where(clock.seconds < start, 4, 6), 0.1)
    values *= rng.lognormal(0, rng.uniform(0.02, 0.06), len(clock))
    return with_gaps(rng, clock, values, alerts_within(start, end - start), fault=(start, end)).until(end)


def hot_batch(rng: Generator, clock: Clock) -> Scenario:
    target, holds = plant.batches(rng, clock)
    batch = rng.choice(np.flatnonzero((holds.starts >= 2 * WEEK) & (holds.starts < 6 * WEEK)))
    start, end = holds.starts[batch], holds.ends[batch]
    values = plant.lagging(clock, target + 6 * clock.during(start, end), rng.uniform(1, 4) * MINUTE)
    check = alerts_within(start, end + HOUR / 2 - start)
    return with_gaps(rng, clock, rng.normal(values, 6 / 20), check, fault=(start, end)).until(end + HOUR)


def regridded(reports: Reports) -> Build:
    """A pump with a fault, whose sensors report in their own ways and are put on the grid again."""

    def build(rng: Generator, clock: Clock) -> Scenario:
        even = abrupt(low_flow, 3 * HOUR)(rng, clock)
        sensors = []
        for channel, values in enumerate(even.values.T):
            seconds, rows = reports(rng, channel, values, even.seconds)
            sensors.append((((clock.start + seconds) * 1e9).astype(np.int64), values[rows]))
        times, rows = on_grid(sensors)
        seconds = times / 1e9 - clock.start
        return Scenario(clock, seconds, times.view("M8[ns]"), rows, [outcomes.alerts_like(even)], even.fault)

    return build


def at_other_rates(rng: Generator, channel: int, values: Floats, seconds: Floats) -> tuple[Floats, Ints]:
    """The drive reports every 20 seconds, and the temperatures every two to five minutes."""
    rows = np.arange(len(values))
    if channel in (plant.SPEED, plant.CURRENT):
        return (seconds[:, None] + [0, 20, 40]).ravel(), rows.repeat(3)
    rows = rows[:: rng.integers(2, 6) if channel in (plant.BEARING, MOTOR) else 1]
    return seconds[rows], rows


def with_jitter(rng: Generator, channel: int, values: Floats, seconds: Floats) -> tuple[Floats, Ints]:
    return seconds + rng.uniform(-5, 5, len(values)), np.arange(len(values))


def on_change(rng: Generator, channel: int, values: Floats, seconds: Floats) -> tuple[Floats, Ints]:
    rows = np.flatnonzero(np.diff(values, prepend=np.nan) != 0)
    return seconds[rows], rows


def wind(rng: Generator, clock: Clock) -> Scenario:
    return replace(with_gaps(rng, clock, plant.wind(rng, clock), outcomes.never_alerts), wraps_at=360)


MACHINES: dict[str, dict[str, Build]] = {
    "pump": {
        "shifts": healthy(plant.shifts),
        "demand": healthy(plant.on_demand),
        "saturday": healthy(plant.shifts, SATURDAY),
    },
    "pump-fault": {
        "cavitation": abrupt(cavitation, 90 * MINUTE),
        "flow": abrupt(low_flow, 3 * HOUR),
        "motor": abrupt(hot_motor, 3 * HOUR),
        "stuck": abrupt(stuck_pressure, 3 * HOUR),
    },
    "wear": {"three-weeks": wear(3), "eight-weeks": wear(8)},
    "one-channel": {"running": one_channel},
    "batch": {"hot-hold": hot_batch},
    "grid": {
        "rates": regridded(at_other_rates),
        "jitter": regridded(with_jitter),
        "on-change": regridded(on_change),
    },
    "angle": {"wind": wind},
}
