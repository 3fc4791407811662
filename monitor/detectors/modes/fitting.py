"""Finds a machine's load in its reference, and fits each channel to it by least squares."""

import numpy as np

from monitor.detectors.modes.layout import BINS, DAILY, FEATURES, INSTANT, ROWS, parts
from monitor.detectors.modes.load import describe_all
from monitor.jit.arrays import Flags, Floats, Records

OUTLIER = 6.0  # deviations
LARGEST = 1e150  # of values, so that their squares do not overflow
RIDGE = 1e-5  # for each row
DOUBTFUL = 0.3  # rows with more doubt in the load's averages are left out
FEWEST_ROWS = 100
# The shares of a channel's variance that the load leaves unexplained. It is a machine if two channels, and a
# third of them all, follow the load closely and at once.
CLOSE, DRIVEN = 0.05, 0.4
MODE = 6  # rows that make a bin a mode: an hour
# Deviations in half a band. A week shows little of how far a channel that wanders can go.
REACH, WANDERING_REACH = 5.0, 5.0
# What lags is a temperature, and wanders with the weather however calm that week was.
THERMAL, WEATHER = 0.6, 0.15  # its least wander, and its least reach as a share of its rise under load
WANDER_LAG = 18  # rows: three hours
FINEST = 0.01  # of a channel's deviation: the least that its residual's counts as
REPEATING = 0.2  # the share of repeated values from which a channel may stand still


def _residuals(features: Floats, values: Floats, kept: Flags) -> tuple[Floats, Floats]:
    """The residuals and the weights. `einsum`, since BLAS's threads would change the rounding."""
    known = features[kept]
    gram = np.einsum("ij,ik->jk", known, known) + RIDGE * len(known) * np.eye(known.shape[1])
    weights = np.linalg.solve(gram, np.einsum("ij,ik->jk", known, values[kept]))
    return values - np.einsum("ij,jk->ik", features, weights), weights


def _features(header: Records, times: Floats, load: Floats, usual: Flags) -> tuple[Floats, Floats]:
    header["low"], header["span"] = load[usual].min(), np.ptp(load[usual])
    features, doubts = np.empty((len(times), FEATURES)), np.empty(len(times))
    describe_all(header, times, load.copy(), features, doubts)
    return features, doubts


def _standardised(values: Floats) -> tuple[Floats, Floats, Floats, Flags]:
    """The values in deviations, their means and deviations (NaN if constant), and rows without outliers."""
    clean = np.nan_to_num(values)
    for _ in range(3):
        clean[np.abs(clean - np.nanmean(clean, 0)) > OUTLIER * np.nanstd(clean, 0) + 1 / LARGEST] = np.nan
    center, unit = np.nanmean(clean, 0), np.nanstd(clean, 0)
    unit[(np.nanmax(clean, 0) == np.nanmin(clean, 0)) | (unit == 0)] = np.nan
    return np.nan_to_num((clean - center) / unit), center, unit, np.isnan(clean[:, unit > 0]).sum(1) == 0


def fit(state: Floats, channels: int) -> None:
    """Fit a state to its reference so far. A full one that shows no machine is emptied, to try again."""
    header, sensors, reference = parts(state, channels)
    rows = reference[: header["rows"][0]]
    times, values = rows[:, -1].copy(), rows[:, :-1].clip(-LARGEST, LARGEST)
    scaled, center, unit, usual = _standardised(values)
    varying, closeness = np.flatnonzero(unit > 0), {}
    for load in varying.tolist() if usual.sum() >= FEWEST_ROWS else ():
        if not np.ptp(scaled[usual, load]):
            continue
        instant = _features(header, times, values[:, load], usual)[0][:, :INSTANT]
        left = _residuals(instant, scaled, usual)[0][usual].var(0)[varying[varying != load]]
        if np.count_nonzero(left < CLOSE) >= max(2, len(left) / 3):
            # Between a few modes any channel tells them apart, and the one with the least noise does it best.
            noise = np.quantile(np.abs(np.diff(scaled[:, load])), 0.75) + FINEST / 10
            closeness[load] = -np.log(left + FINEST**2).sum() - len(left) / 2 * np.log(noise)
    header["load"], header["beyond"], sensors["driven"] = -1, 0, 0
    if closeness:
        load = max(closeness, key=closeness.__getitem__)
        features, doubts = _features(header, times, values[:, load], usual)
        if (kept := usual & (doubts < DOUBTFUL)).sum() >= FEWEST_ROWS:
            header["load"] = load
            _fit_sensors(header, sensors, features, scaled, kept)
            sensors["driven"] &= np.isin(np.arange(channels), varying) & (np.arange(channels) != load)
            for name in ("weights", "reach", "lagging"):
                sensors[name] = (sensors[name].T * unit).T
            sensors["weights"][:, 0] += center
    if len(rows) == ROWS:
        header["weeks"] += 1
        header["rows"] = ROWS * (header["load"] >= 0)


def _fit_sensors(header: Records, sensors: Records, features: Floats, scaled: Floats, kept: Flags) -> None:
    residuals = _residuals(features, scaled, kept)[0]
    sensors["driven"] = driven = residuals[kept].var(0) < DRIVEN
    kept = kept & ~(np.abs(residuals) > OUTLIER * (residuals[kept].std(0) + FINEST))[:, driven].any(1)
    residuals, weights = _residuals(features, scaled, kept)
    residuals = residuals[kept]
    variance = residuals.var(0) + FINEST**2
    wander = ((residuals[WANDER_LAG:] * residuals[:-WANDER_LAG]).mean(0) / variance).clip(0, 1)

    members = np.eye(BINS)[(features[kept, 1] * BINS).clip(0, BINS - 1).astype(int)]
    counts = members.sum(0)
    # A bin with few rows takes after the whole, and so does a channel that wanders whatever the load.
    local = (np.einsum("ij,ik->jk", residuals**2, members) + MODE * variance[:, None]) / (counts + MODE)
    local = np.maximum(local, (wander * variance)[:, None]) + FINEST**2
    repeats = np.einsum("ij,ik->jk", 1.0 * (np.diff(scaled[kept], axis=0) == 0), members[1:])
    header["visited"] = visited = counts >= MODE
    header["has_modes"] = np.diff(np.flatnonzero(visited)).max(initial=0) > 2
    sensors["weights"], sensors["lagging"] = weights.T, np.abs(weights[INSTANT:DAILY].sum(0))
    sensors["wander"] = wander = np.maximum(wander, THERMAL * (sensors["lagging"] > 1))
    reach = np.sqrt(local) * (REACH + WANDERING_REACH * wander)[:, None]
    sensors["reach"] = np.maximum(reach, (WEATHER * sensors["lagging"])[:, None])
    sensors["restless"] = visited & (repeats < REPEATING * counts)
    sensors["offset"] = sensors["recent"] = sensors["lasting"] = 0
