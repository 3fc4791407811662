"""Figures as people write them."""

import math

import numpy as np

from offline_eval.calibration.budget import SECONDS
from offline_eval.calibration.faults import Caught

UNITS = ("year", "month", "week", "day", "hour", "minute", "second")


def amount(value: float) -> str:
    """An estimate, to two digits or to the nearest whole.

    >>> amount(0.01234), amount(2.0), amount(1234.5)
    ('0.012', '2', '1,234')
    """
    if value >= 10:
        return f"{value:,.0f}"
    return np.format_float_positional(value, precision=2, fractional=False, trim="-")


def level(score: float, beside: float = 0.0) -> str:
    """A score, with enough digits to tell it from those `beside` it.

    >>> level(1.234567), level(1000.001234, beside=1000)
    ('1.235', '1000.001234')
    """
    gap = abs(score - beside)
    extra = math.log10(max(abs(score) / gap, 1)) if 0 < gap < math.inf else 0
    return f"{score:.{min(4 + round(extra), 15)}g}"


def duration(seconds: float) -> str:
    """
    >>> duration(90), duration(3 * 86_400), duration(3600)
    ('90 seconds', '3 days', '1 hour')
    """
    fits = (unit for unit in UNITS if seconds >= 2 * SECONDS[unit] or amount(seconds / SECONDS[unit]) == "1")
    unit = next(fits, "second")
    count = amount(seconds / SECONDS[unit])
    return f"{count} {unit}{'' if count == '1' else 's'}"


def length(samples: float, interval: float | None) -> str:
    """So many samples, as a time if they lie `interval` seconds apart."""
    if interval is None:
        return f"{samples:,.0f} sample{'' if round(samples) == 1 else 's'}"
    return duration(samples * interval)


def rate_unit(per_100k: float, interval: float | None) -> tuple[float, str]:
    """The shortest unit of time in which this rate nears one, and the factor from rates per 100,000.

    >>> factor, unit = rate_unit(100, interval=300)
    >>> amount(100 * factor), unit
    ('2', 'a week')
    """
    if interval is None:
        return 1, "per 100,000 samples"
    factors = {unit: SECONDS[unit] / interval / 100_000 for unit in reversed(UNITS)}
    unit = next((unit for unit, factor in factors.items() if per_100k * factor >= 0.5), "year")
    return factors[unit], f"{'an' if unit == 'hour' else 'a'} {unit}"


def share(value: float) -> str:
    """
    >>> share(0.000123), share(0.5)
    ('0.012%', '50%')
    """
    return f"{amount(100 * value)}%"


def catch(fault: Caught, interval: float | None) -> str:
    """
    >>> catch(Caught("Step up", 3, 1.234, 2), interval=60)
    '1.2 (3 times the noise), after 2 minutes'
    """
    if fault.delay is None:
        return "not caught"
    named: dict[float | None, str] = {None: "caught", 1: "as large as the noise"}
    size = named.get(fault.size) or f"{fault.size:g} times the noise"
    size = f"{amount(fault.amount)} ({size})" if fault.amount else size
    return f"{size}, {f'after {length(fault.delay, interval)}' if fault.delay else 'at once'}"
