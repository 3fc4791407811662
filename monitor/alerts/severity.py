"""The severity of episodes, for callers that do not read their field yet."""

import numpy as np

from monitor.alerts.episode import CRITICAL, INFO, SEVERITIES, WARNING
from monitor.alerts.notes import SILENT
from monitor.alerts.policy import LONG
from monitor.jit.arrays import Ints, Records

__all__ = ["CRITICAL", "INFO", "LONG", "SEVERITIES", "WARNING", "severity"]


def severity(episodes: Records) -> Ints:
    """Each episode's position in `SEVERITIES`."""
    warning = (episodes["peak"] / 2 >= episodes["threshold"]) | (episodes["above"] >= LONG)
    critical = (episodes["evidence"] >= 100) | (episodes["kind"] == SILENT)
    derived = np.where(critical, CRITICAL, np.where(warning, WARNING, INFO))
    return np.where(episodes["severity"] > 0, episodes["severity"], derived)
