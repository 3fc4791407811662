"""The sentence that says what an alert saw and what was expected."""

import math
import re
from collections.abc import Sequence
from datetime import UTC, datetime, tzinfo
from typing import NamedTuple

import numpy as np

from monitor.alerts.notes import DRIFT, KINDS, LIMIT, NOISE, RELATION, SHAPE, SILENT, STUCK

DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
# The last word of a metric's name, by Prometheus' conventions.
UNITS = {
    "seconds": "s",
    "bytes": "bytes",
    "celsius": "°C",
    "volts": "V",
    "amperes": "A",
    "watts": "W",
    "joules": "J",
    "hertz": "Hz",
    "percent": "%",
}
# What is wrong with a value that lies within its band.
FAULTS = {
    SHAPE: "in an unusual shape",
    NOISE: "with unusual noise",
    STUCK: "and stuck",
    RELATION: "and out of step with the other channels",
}


class Subject(NamedTuple):
    """What a sentence may say of an alert's stream."""

    name: str = ""
    counter: bool = False  # whether the values are its rise per second
    channel_names: Sequence[object] | None = None
    calendar: bool = True  # whether the detector's band depends on the day and the time
    zone: tzinfo = UTC


def unit_of(name: str, counter: bool = False) -> str:
    """The unit of a stream's values, if its name gives one.

    >>> unit_of('http_requests_total{job="api"}', counter=True), unit_of("free_bytes"), unit_of("load")
    ('requests/s', 'bytes', '')
    """
    parts = re.fullmatch(r"\w+?_([a-z]+)(_total|_sum)?", name.partition("{")[0])
    word = parts[1] if parts else ""
    if not counter:
        return UNITS.get(word, "")
    if word in UNITS or (parts and parts[2] == "_total" and word.endswith("s")):
        return f"{UNITS.get(word, word)}/s"
    return "per second"


def _number(value: float, digits: int = 3) -> str:
    if value and not 1e-5 <= abs(value) < 1e15:
        return f"{value:.{digits}g}"
    if abs(value) >= 1000:
        return f"{value:,.{max(digits - len(f'{abs(value):.0f}'), 0)}f}"
    return np.format_float_positional(value + 0.0, digits, fractional=False, trim="-")


def _numbers(*values: float) -> list[str]:
    """The values with the fewest digits that tell them apart, but for the rounding errors of a band."""
    most = len({_number(value, 12) for value in values})
    spellings = ([_number(value, digits) for value in values] for digits in range(3, 13))
    return next(texts for texts in spellings if len(set(texts)) >= most)


def _moment(time: int, zone: tzinfo, form: str) -> str:
    moment = datetime.fromtimestamp(time // 10**9, zone)
    return moment.strftime(form.replace("%A", DAYS[moment.weekday()]))  # whatever the locale


def _trend(episode: np.void, unit: str) -> str:
    """A drift's rate since it fired, and when it will reach a limit. Within a day, noise would decide it."""
    days = (int(episode["peak_at"]) - int(episode["fired_at"])) / 86_400e9
    observed, first_gap, limit = (float(episode[field]) for field in ("observed", "first_gap", "limit"))
    if episode["kind"] != DRIFT or days < 1 or not first_gap:
        return ""
    rate = (observed - float(episode["expected"]) - first_gap) / days
    if not rate * first_gap > 0:
        return ""
    trend = f"; {'rising' if rate > 0 else 'falling'} by {_number(abs(rate), 2)}{unit} a day"
    left = (limit - observed) / rate
    return (
        f"{trend}, which reaches the limit of {_number(limit, 6)} in {_number(left, 2)} days"
        if 0 < left < 1000
        else trend
    )


def summary(episode: np.void, subject: Subject) -> str:
    """One sentence on an `EPISODE`, such as "41 requests/s, where 210 to 260 is usual"."""
    kind, channel = int(episode["kind"]), int(episode["blame"][0]) - 1
    if kind == SILENT:
        return f"Silent since {_moment(int(episode['fired_at']), subject.zone, '%Y-%m-%d %H:%M %Z')}"
    label, name = "", subject.name
    if subject.channel_names and channel >= 0:
        name = str(subject.channel_names[channel])
        label = f"{name}: "
    elif channel >= 0:
        label, name = f"Channel {channel}: ", ""
    observed, lower, upper = (float(episode[field]) for field in ("observed", "lower", "upper"))
    unit = f" {unit_of(name, subject.counter)}".rstrip()
    if kind == LIMIT:
        side, limit = ("above", upper) if observed > upper else ("below", lower)
        value, bound = _numbers(observed, limit)
        return f"{label}{value}{unit}, {side} the limit of {bound}"
    if math.isnan(observed + lower + upper):
        peak, threshold = _numbers(float(episode["peak"]), float(episode["threshold"]))
        seen = "" if math.isnan(observed) else f" at {_number(observed)}{unit}"
        return f"{label}{KINDS[kind].capitalize()}{seen}, scoring {peak} against a threshold of {threshold}"
    value, low, high = _numbers(observed, lower, upper)
    fault = f" {FAULTS.get(kind, 'but in an unusual course')}" if lower <= observed <= upper else ""
    time = int(episode["peak_at"]) if subject.calendar else 0
    when = _moment(time, subject.zone, " on a %A at %H:%M %Z") if time else ""
    band = low if low == high else f"{low} to {high}"
    return f"{label}{value}{unit}{fault}, where {band} is usual{when}{_trend(episode, unit)}"
