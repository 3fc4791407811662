"""How likely each of an incident's alerts is to show its cause."""

import numpy as np

from monitor.alerts.episode import INFO
from monitor.alerts.notes import SILENT
from monitor.jit.arrays import Flags, Floats, Ints, Records

DEVIATIONS = 4  # from the expected value to a band's edge, roughly
OF_LEVEL = 0.01  # is added to the deviation, or a steady gauge's least move would outrank everything
GROSS = 100.0  # deviations: what a silence counts as
CLEAR = 6.0  # deviations: well outside a band, where a healthy stream's alerts lie just outside it
HEAD_START = 2.0  # the first alert ranks with a last one that is e to this power as large


def _sizes(alerts: Records) -> Floats:
    """How many deviations each alert's peak lies from the expected value."""
    with np.errstate(all="ignore"):
        expected, departure = alerts["expected"], alerts["observed"] - alerts["expected"]
        below, above = expected - alerts["lower"], alerts["upper"] - expected
        # A heavy tail widens one side of a band far beyond the usual spread, so both sides count.
        margin = np.sqrt(below) * np.sqrt(above)
        margin = np.where((margin > 0) & (margin < np.inf), margin, np.where(departure > 0, above, below))
        size = np.abs(departure) / (margin / DEVIATIONS + OF_LEVEL * np.abs(expected))
        size = np.where(np.isfinite(size), size, DEVIATIONS * alerts["peak"] / alerts["threshold"])
    return np.where(alerts["kind"] == SILENT, GROSS, np.nan_to_num(size))


def are_serious(alerts: Records) -> Flags:
    return (alerts["severity"] > INFO) | (_sizes(alerts) >= CLEAR)


def likelihood(alerts: Records, groups: Ints) -> Floats:
    """Higher for a larger departure, and for an earlier one. The alerts are in order of group and time."""
    serious, times = are_serious(alerts), alerts["fired_at"]
    before: Ints = np.cumsum(serious) - serious
    is_later = np.append(True, (times[1:] != times[:-1]) | (groups[1:] != groups[:-1]))
    earlier = np.maximum.accumulate(before * is_later) - before[groups.searchsorted(groups)]
    return (
        np.log1p(_sizes(alerts)) - HEAD_START * earlier / np.maximum(np.bincount(groups, serious), 1)[groups]
    )
