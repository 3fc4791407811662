"""Arrays over memory that a kernel already has, so that scoring never allocates."""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic


@intrinsic
def pointer(_context: Any, address: Any, dtype: Any) -> Any:
    """An integer address as a pointer to `dtype`, for `numba.carray`."""
    result = types.CPointer(dtype.dtype)

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(result))

    return result(address, dtype), generate


@intrinsic(prefer_literal=True)
def stack(_context: Any, size: Any, dtype: Any) -> Any:
    """A pointer to `size` (a constant) uninitialised elements that live until the kernel returns."""

    def generate(context: Any, builder: Any, _signature: Any, _arguments: Any) -> Any:
        return cgutils.alloca_once(builder, context.get_data_type(dtype.instance_type), size.literal_value)

    return types.CPointer(dtype.instance_type)(size, dtype), generate
