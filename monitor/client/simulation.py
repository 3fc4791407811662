"""Simulated sensors with known faults, for the demo. The noise is seeded, so every run is the same."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from monitor.jit.arrays import Floats, Ints
from offline_eval.series import Series

LENGTH = 12_000
TRAIN = 2_000
DAY = 86_400
FRIDAY_EVENING = DAY + 20 * 3600  # into a week of Unix time, which begins on a Thursday

FAULTS = {
    "boiler/temperature": "one reading far too high; later the sensor freezes",
    "line/pressure": "a leak drops the pressure for a while",
    "press/force": "one stroke of the cycle has the wrong shape, within the usual range",
    "pump": "four channels, on weekday shifts at two speeds: the flow is a fifth too low for three hours",
    "shop/requests": "busy weekdays and quiet weekends: one morning's traffic never comes",
    "tank/level": "no fault, and some missing readings",
}


def sensors(now: float) -> list[Series]:
    """The streams of `FAULTS`. Those that follow the week end last Friday, and the others end `now`."""
    random = np.random.default_rng(1)
    friday = int(now - (now - FRIDAY_EVENING) % (7 * DAY))
    temperature, pressure, force, level = _steady(random, _clock(int(now), 10))
    return [
        temperature,
        pressure,
        force,
        _pump(random, _clock(friday, 180)),
        _shop(random, _clock(friday, 300)),
        level,
    ]


def _clock(end: int, interval: int) -> Ints:
    return end - interval * np.arange(LENGTH)[::-1]


def _series(name: str, seconds: Ints, values: Floats, *faults: slice) -> Series:
    labels = np.zeros(LENGTH, bool)
    for fault in faults:
        labels[fault] = True
    return Series(name, values.reshape(LENGTH, -1), None, seconds * 10**9, labels)


def _steady(random: np.random.Generator, seconds: Ints) -> list[Series]:
    def wave(period: float) -> Floats:
        return np.sin(2 * np.pi * np.arange(LENGTH) / period)

    spike, frozen, leak, stroke = slice(5000, 5001), slice(9500, 9700), slice(8400, 8520), slice(7200, 7260)
    temperature = random.normal(82 + 3 * wave(360), 0.2)
    temperature[spike] += 9
    temperature[frozen] = temperature[frozen.start]
    pressure = random.normal(6, 0.05, LENGTH)
    pressure[leak] -= 0.7
    force = 40 + 25 * wave(60) + 8 * wave(20)
    force[stroke] = 40 + 18 * wave(30)[stroke]
    level = random.normal(55 + 12 * wave(500), 0.4)
    level[6000:6030] = np.nan
    found = [
        _series("boiler/temperature", seconds, temperature, spike, frozen),
        _series("line/pressure", seconds, pressure, leak),
        _series("press/force", seconds, random.normal(force, 0.6), stroke),
        _series("tank/level", seconds, level),
    ]
    return [replace(series, train=TRAIN) for series in found]


def _calendar(seconds: Ints) -> tuple[Floats, NDArray[np.bool_]]:
    """The hour, and whether it is a weekday."""
    return seconds % DAY / 3600, (seconds // DAY + 3) % 7 < 5


def _pump(random: np.random.Generator, seconds: Ints) -> Series:
    hour, weekday = _calendar(seconds)
    hour += random.normal(0, 0.1, 366)[
        (seconds - seconds[0]) // DAY
    ]  # shifts start some minutes early or late
    speed = (weekday & (hour >= 6) & (hour < 22)) * np.where(hour < 14, 1, 0.7)
    usual = np.stack([1450 * speed, 120 * speed, 18 * speed**2, 0.1 + 2.1 * speed], axis=1)
    values = usual * random.normal(1, [0.002, 0.01, 0.01, 0.04], usual.shape)
    clogged = slice(-700, -640)  # Thursday from 9 to 12
    values[clogged, 1] *= 0.8
    return replace(
        _series("pump", seconds, values, clogged), channels=("speed", "flow", "current", "vibration")
    )


def _shop(random: np.random.Generator, seconds: Ints) -> Series:
    hour, weekday = _calendar(seconds)
    awake = (np.tanh(hour - 8) - np.tanh(hour - 21)) / 2
    outage = slice(-745, -673)  # Wednesday from 6 to 12
    awake[outage] = 0
    rate = (30 + 200 * awake * np.where(weekday, 1, 0.4)) * random.lognormal(0, 0.03, LENGTH)
    return _series("shop/requests", seconds, rate, outage)
