"""The detectors, by name. A new one is a file here and an entry in `DETECTORS`."""

import inspect
from typing import Any

from monitor.detectors.auto.joint import JointAuto
from monitor.detectors.base import Detector, Direction
from monitor.detectors.matrix_profile.detector import MatrixProfile
from monitor.detectors.mlp.detector import Mlp
from monitor.detectors.spc.detector import Spc
from monitor.detectors.usad.detector import Usad

DETECTORS: dict[str, type[Detector]] = {
    kind.name: kind for kind in (Spc, Mlp, MatrixProfile, Usad, JointAuto)
}
DEFAULT = "auto"


def detector(
    name: str = DEFAULT, *, direction: Direction = "both", history: int | None = None, **options: Any
) -> Detector:
    """A new detector, to be fitted. `history` bounds the memory of those that keep earlier samples.

    >>> pump = detector("spc").fit([9.0, 11.0] * 500)
    >>> round(pump.update(16.0), 2)
    2.0
    """
    if name not in DETECTORS:
        raise ValueError(f"there is no detector {name!r}: choose from {', '.join(DETECTORS)}")
    kind = DETECTORS[name]
    if history is not None and kind.has_history:
        options["history"] = history
    if options and (unknown := options.keys() - inspect.signature(kind).parameters.keys()):
        raise ValueError(f"{name} has no option {', '.join(sorted(unknown))}")
    return kind(direction=direction, **options)
