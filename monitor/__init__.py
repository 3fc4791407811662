"""A streaming anomaly monitor: `score` a whole series, or feed a `detector` as samples arrive."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from monitor.alerts.alert import Alert
    from monitor.detectors import detector
    from monitor.detectors.adapter import DetectorError
    from monitor.detectors.base import Detector
    from monitor.detectors.checks import check_detector
    from monitor.detectors.saving import load, save
    from monitor.result import Result
    from monitor.scoring import score

__all__ = [
    "Alert",
    "Detector",
    "DetectorError",
    "Result",
    "check_detector",
    "detector",
    "load",
    "save",
    "score",
]

# Loaded on first use: Numba takes longer to import than `monitor --help` may take in all.
_HOMES = {
    "Alert": "monitor.alerts.alert",
    "Detector": "monitor.detectors.base",
    "DetectorError": "monitor.detectors.adapter",
    "Result": "monitor.result",
    "check_detector": "monitor.detectors.checks",
    "detector": "monitor.detectors",
    "load": "monitor.detectors.saving",
    "save": "monitor.detectors.saving",
    "score": "monitor.scoring",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'monitor' has no attribute {name!r}")
    globals()[name] = getattr(importlib.import_module(_HOMES[name]), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
