"""One channel's state from its warm-up."""

import numpy as np

from monitor.alerts.notes import BAND
from monitor.detectors.auto import ensemble
from monitor.detectors.auto.calendar import GUESSES, SLOTS
from monitor.detectors.auto.expectation import WINDOWS
from monitor.detectors.auto.forecast import FIRST_WEIGHTS
from monitor.detectors.auto.kernel import NO_FEATURES, NO_WEIGHTS, trace
from monitor.detectors.auto.layout import HEADER, metric_size
from monitor.detectors.auto.period import find_period
from monitor.detectors.auto.routine import PERIODS
from monitor.detectors.driver import NO_NOTES
from monitor.detectors.times import SECOND
from monitor.detectors.warmup import filled, standardise
from monitor.jit.arrays import Floats, Ints, Records

MINUTES = 1440  # in a day. Samples without times and without a period count as minutes.
DAY = 60 * MINUTES * SECOND
MEMORY, PATIENCE = 4.0, 0.75  # days


def in_deviations(warmup: Floats) -> tuple[Floats, float, float]:
    """The warm-up in units of its deviation, without its outliers; its centre; and that unit."""
    scaled, (center, reach) = standardise(warmup)
    with np.errstate(over="ignore", invalid="ignore"):
        whole = (warmup - center) / reach
    # Outliers that come back and are not absurd, such as an hourly job, belong to the stream.
    odd = np.flatnonzero(np.isnan(scaled) & (np.abs(whole) < 1e3))
    if len(odd) and odd[-1] - odd[0] > 100:
        scaled[odd] = whole[odd]
    deviation = float(np.nanstd(scaled))
    return scaled / (deviation or 1.0), center, reach * deviation


def _step(times: Ints) -> float:
    """The usual nanoseconds between two samples; 0 if the times tell nothing."""
    gaps = np.diff(times.astype(float))
    gaps = np.sort(gaps[gaps > 0])
    if len(gaps) < len(times) / 16 or not len(gaps):
        return 0.0
    return float(gaps[len(gaps) // 2]) * len(gaps) / (len(times) - 1)  # samples may share a time


def _set_clock(model: Records, times: Ints, step: float, period: float) -> None:
    """Divide the day. Without times, it is a whole number of the stream's own periods."""
    day = DAY / step if step else period * max(SLOTS // period, 1) if period else MINUTES  # samples
    calendar, slots = model["calendar"], int(np.clip(day + 0.01, 1, SLOTS))
    calendar["slots"], model["routine"]["periods"] = slots, min(slots, PERIODS)
    calendar["stride"], calendar["weights"] = slots / day, 1 / GUESSES
    calendar["position"] = -slots / day / 2
    if step:
        calendar["duration"] = DAY / slots
        calendar["phase"] = (step / 2 - int(times[-1]) % step) / (DAY / slots)
        calendar["position"] = (times[0] - step) / (DAY / slots) + calendar["phase"]
    calendar["slot"] = model["routine"]["period"] = np.iinfo(np.int64).min // 2
    day = day if step else MINUTES
    pace = model["pace"] = np.clip(day / MINUTES, 0.2, 4)
    model["memory"], model["patience"] = np.clip(MEMORY * day, 300, 50_000), max(PATIENCE * day, 24)
    model["rates"] = 1 / np.maximum(np.multiply(WINDOWS, pace), np.sqrt(WINDOWS) * 1.5)


def _start(model: Records, values: Floats) -> None:
    """Begin from what the whole warm-up says of the stream's range."""
    known = values[~np.isnan(values)]
    model["routine"]["range"] = ends = known.max(), -known.min()
    model["routine"]["daily"] = np.reshape(ends, (2, 1))
    forecast = model["forecast"]
    model["level"] = forecast["means"] = known[0]
    forecast["weights"], forecast["powers"] = FIRST_WEIGHTS, 1e-9
    model["average_sizes"], model["unrest"], model["widths"] = np.sqrt(model["rates"]), 1, 5.5
    model["adapted"] = np.inf


def fit(warmup: Floats, times: Ints, sign: float, history: int) -> Floats:
    """The calendar model after a warm-up, and the members too if it shows a waveform."""
    values, center, unit = in_deviations(warmup)
    step, period = _step(times), find_period(filled(values)) if unit else 0.0
    header = np.zeros(1, HEADER)
    model = header["model"]
    _set_clock(model, times, step, period)
    _start(model, values)
    header["sign"], model["unit"] = sign, unit
    model["center"] = model["former"] = model["sample"] = center
    state = np.full(
        2 * metric_size(model["calendar"]["slots"][0], model["routine"]["periods"][0]), np.nan, np.float32
    )
    if not unit:
        model["rest"] = model["longest"] = model["seen"] = model["fitted"] = len(values)
        model["signed"] = center < 0
    state[: HEADER.itemsize // 4] = header.view(np.float32)
    if unit:
        usable = np.where(np.isnan(values), np.nan, warmup)
        trace(
            state.view(np.float64),
            NO_WEIGHTS,
            usable,
            times,
            np.empty(0),
            np.empty((0, BAND)),
            NO_NOTES,
            NO_FEATURES,
        )
    if not period or period * step > 0.8 * DAY:  # days and weeks are the calendar's job
        return state.view(np.float64)
    return np.concatenate([state.view(np.float64), ensemble.study(values, center, unit, period, history)])
