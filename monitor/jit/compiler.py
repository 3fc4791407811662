"""The one decorator that compiles kernels, and the cache that keeps them compiled."""

import functools
import hashlib
import inspect
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import platformdirs

from monitor.jit.plain import interpreted

_ROOT = Path(__file__).parents[2]


@functools.cache
def _digest(source: Path) -> str:
    """A hash of a module and of every module of this package that it imports names from."""
    text = source.read_bytes()
    imported = re.findall(rb"^from (monitor[\w.]*) import", text, re.MULTILINE)
    paths = (_ROOT.joinpath(*name.decode().split(".")).with_suffix(".py") for name in imported)
    digests = "".join(_digest(path) for path in paths if path.is_file())
    return hashlib.sha256(text + digests.encode()).hexdigest()[:16]


def kernel(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """`numba.njit` without the GIL or division checks, cached on disk where there is a place for it.

    Numba notices changes to a function's own file only, so after an upgrade it could run a stale copy of
    a callee from another file. A cache folder for each digest of the sources rules that out.
    """
    if function is None:
        return functools.partial(kernel, **options)
    if numba.config.DISABLE_JIT:
        return interpreted(function)
    njit = functools.partial(numba.njit, **{"nogil": True, "error_model": "numpy", **options})
    chosen = numba.config.CACHE_DIR
    folder = Path(chosen or platformdirs.user_cache_path("sigmawatch"), "kernels", numba.__version__)
    folder /= _digest(Path(inspect.getfile(function)))
    try:
        folder.mkdir(parents=True, exist_ok=True)
        numba.config.CACHE_DIR = str(folder)
        return njit(cache=True)(function)
    except (OSError, RuntimeError):  # nowhere to write: compile in every process
        return njit()(function)
    finally:
        numba.config.CACHE_DIR = chosen
