"""How serious an alert is, from how far and for how long its score passed the threshold."""

import numpy as np

from monitor.alerts.notes import SILENT
from monitor.alerts.policy import FAR
from monitor.jit.arrays import Ints, Records

SEVERITIES = ("info", "warning", "critical")
INFO, WARNING, CRITICAL = range(len(SEVERITIES))

LONG = 100  # samples at or above the threshold
GRAVE = 100  # evidence, as the alert policy counts it: 20 samples of a level shift


def severity(episodes: Records) -> Ints:
    """Each episode's position in `SEVERITIES`. It never falls while the episode lasts."""
    warning = (episodes["peak"] / FAR >= episodes["threshold"]) | (episodes["above"] >= LONG)
    critical = (episodes["evidence"] >= GRAVE) | (episodes["kind"] == SILENT)
    return np.where(critical, CRITICAL, np.where(warning, WARNING, INFO))
