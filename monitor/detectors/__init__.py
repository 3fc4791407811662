"""The detectors, by name. A new built-in one is a module here and an entry in `DETECTORS`."""

import functools
import inspect
import math
import pkgutil
import sys
from importlib import metadata
from numbers import Real
from pathlib import Path
from typing import Any

from monitor.detectors.adapter import Adapter
from monitor.detectors.base import Detector, Direction
from monitor.detectors.matrix_profile.detector import MatrixProfile
from monitor.detectors.mlp.detector import Mlp
from monitor.detectors.modes.detector import MachineAuto
from monitor.detectors.spc import Spc
from monitor.detectors.usad.detector import Usad

DETECTORS: dict[str, type[Detector]] = {
    kind.name: kind for kind in (Spc, Mlp, MatrixProfile, Usad, MachineAuto)
}
DEFAULT = "auto"


@functools.cache
def _entry_points() -> dict[str, str]:
    return {entry.name: entry.value for entry in metadata.entry_points(group="sigmawatch.detectors")}


def names() -> list[str]:
    """The built-in and installed detectors. Any other name imports a module, so no request may give one."""
    return list(DETECTORS | _entry_points())


def _imported(name: str) -> type:
    path = _entry_points().get(name, name)
    if ":" not in path:
        raise ValueError(f"there is no detector {name!r}: choose from {', '.join(names())}, or module:Class")
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))  # last, so that no file there can stand in for a library
    try:
        found = pkgutil.resolve_name(path)
    except (Exception, SystemExit) as error:
        raise ValueError(f"cannot import the detector {name!r}: {type(error).__name__}: {error}") from error
    if not isinstance(found, type):
        raise ValueError(f"the detector {name!r} must be a class, not a {type(found).__name__}")
    return found


def _resolved(source: Any) -> tuple[str, Any]:
    """A detector's name, and its class or the instance that was given."""
    found = (DETECTORS.get(source) or _imported(source)) if isinstance(source, str) else source
    kind = found if isinstance(found, type) else type(found)
    name = source if isinstance(source, str) else f"{kind.__module__}:{kind.__qualname__}"
    if lacking := [method for method in ("fit", "update") if not callable(getattr(found, method, None))]:
        raise ValueError(f"{name} is no detector: it has no method {' or '.join(lacking)}")
    return next((known for known, ours in DETECTORS.items() if ours is kind), name), found


@functools.cache
def _parameters(kind: type) -> tuple[frozenset[str], bool]:
    """A constructor's keywords, and whether it takes any other."""
    parameters = inspect.signature(kind).parameters.values()
    named = frozenset(
        each.name for each in parameters if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)
    )
    return named, any(each.kind is each.VAR_KEYWORD for each in parameters)


def options_of(name: str) -> set[str]:
    """The keywords that a detector's constructor names."""
    return set(_parameters(_resolved(name)[1])[0])


def detector(
    name: Any = DEFAULT,
    *,
    direction: Direction = "both",
    history: int | None = None,
    wraps_at: float | None = None,
    **options: Any,
) -> Detector:
    """A new detector, to be fitted.

    Args:
        name: A built-in detector's name, one from the entry points `sigmawatch.detectors`, "module:Class",
            or a class or an instance with `fit` and `update`.
        direction: "up" or "down" ignores changes the other way.
        history: Bounds the memory of a detector that keeps earlier samples. The others ignore it.
        wraps_at: The values are angles, and this is a whole turn, such as 360.
        options: The keywords of the detector's constructor, such as `window`.

    Returns:
        The detector, or a user's wrapped in one, with `fit`, `update` and `trace`.

    >>> pump = detector("spc").fit([9.0, 11.0] * 500)
    >>> round(pump.update(16.0), 2)
    2.0
    """
    name, source = _resolved(name)
    if not (wraps_at is None or (isinstance(wraps_at, Real) and 0 < wraps_at < math.inf)):
        raise ValueError(f"wraps_at must be a whole turn, such as 360, not {wraps_at!r}")
    known, takes_any = _parameters(source) if isinstance(source, type) else (frozenset(), False)
    if direction != "both":
        options["direction"] = direction
    if history is not None and "history" in known:
        options["history"] = history
    if not takes_any and (unknown := ", ".join(sorted(options.keys() - known))):
        advice = (
            f"it has {', '.join(sorted(known)) or 'none'}"
            if isinstance(source, type)
            else "it is made already"
        )
        raise ValueError(f"{name} has no option {unknown}: {advice}")
    if isinstance(source, Detector):
        made = source
    elif isinstance(source, type) and issubclass(source, Detector):
        try:
            made = source(**options)
        except TypeError as error:
            raise ValueError(f"{name} cannot take the options {options}: {error}") from error
        made.name = name
    else:
        made = Adapter(name, source, options)
    if wraps_at is not None and wraps_at != made.wraps_at:
        if made.channels:
            raise ValueError(f"{name} is fitted already, and not with wraps_at={wraps_at}")
        made.wraps_at = float(wraps_at)
    return made
