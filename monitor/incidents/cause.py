"""How likely each of an incident's alerts is to show its cause."""

import numpy as np

from monitor.alerts.episode import INFO
from monitor.alerts.notes import SILENT
from monitor.jit.arrays import Floats, Ints, Records

DEVIATIONS = 4  # from the expected value to a band's edge, roughly
OF_LEVEL = 0.01  # is added to the deviation, or a steady gauge's least move would outrank everything
GROSS = 100.0  # deviations: what a silence counts as
HEAD_START = 2.0  # the first alert ranks with a last one that is e to this power as large


def likelihood(alerts: Records, groups: Ints) -> Floats:
    """Higher for a larger departure, and for an earlier one. The alerts are in order of group and time."""
    with np.errstate(all="ignore"):
        departure = alerts["observed"] - alerts["expected"]
        margin = np.abs(np.where(departure > 0, alerts["upper"], alerts["lower"]) - alerts["expected"])
        size = np.abs(departure) / (margin / DEVIATIONS + OF_LEVEL * np.abs(alerts["expected"]))
        size = np.where(np.isfinite(size), size, DEVIATIONS * alerts["peak"] / alerts["threshold"])
        size = np.where(alerts["kind"] == SILENT, GROSS, np.nan_to_num(size))
    serious, times = alerts["severity"] > INFO, alerts["fired_at"]
    before: Ints = np.cumsum(serious) - serious
    is_later = np.append(True, (times[1:] != times[:-1]) | (groups[1:] != groups[:-1]))
    earlier = np.maximum.accumulate(before * is_later) - before[groups.searchsorted(groups)]
    return np.log1p(size) - HEAD_START * earlier / np.maximum(np.bincount(groups, serious), 1)[groups]
