"""The one decorator that compiles kernels."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import platformdirs

from monitor.jit.cache import CheckedFile, digest
from monitor.jit.plain import interpreted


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
    try:
        folder /= digest(Path(inspect.getfile(function)))
        folder.mkdir(parents=True, exist_ok=True)
        numba.config.CACHE_DIR = str(folder)
        compiled = njit(cache=True)(function)
        compiled._cache._cache_file.__class__ = CheckedFile
        return compiled
    except (OSError, RuntimeError):  # nowhere to write: compile in every process
        return njit()(function)
    finally:
        numba.config.CACHE_DIR = chosen
