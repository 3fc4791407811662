"""Kernels as plain Python under `NUMBA_DISABLE_JIT=1`, for debuggers and coverage."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import config


def twin(plain: Callable[..., Any]) -> Callable[[Any], Any]:
    """Decorates a helper that only exists compiled, with what takes its place when the JIT is off."""
    return lambda compiled: plain if config.DISABLE_JIT else compiled


class _Record(np.void):  # type: ignore[misc]
    """Fields as attributes, as in Numba. In `np.record`, NumPy's own `size` or `mean` would hide a field."""

    def __getattribute__(self, name: str) -> Any:
        is_field = name in super().__getattribute__("dtype").fields
        return with_attributes(self[name]) if is_field else super().__getattribute__(name)

    def __setattr__(self, name: str, value: Any) -> None:
        self[name] = value


def with_attributes(value: Any) -> Any:
    """A view of a record or a table in which fields are attributes. Anything else is returned as it is."""
    if type(value) in (np.ndarray, np.void) and (dtype := value.dtype).names:
        return np.asarray(value).view(np.dtype((_Record, dtype)))[()]
    return value


def interpreted(function: Callable[..., Any]) -> Any:
    """A kernel's source, with records and silent overflow as in compiled code."""

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        with np.errstate(all="ignore"):
            return function(*map(with_attributes, arguments))

    call.py_func = function  # type: ignore[attr-defined]
    return call
