"""Arrays over memory that a kernel already has, so that scoring never allocates."""

import ctypes
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numba.np.arrayobj import np_cfarray
from numpy.typing import NDArray

from monitor.jit.arrays import Floats
from monitor.jit.compiler import kernel
from monitor.jit.plain import twin, with_attributes


@intrinsic
def _pointer(_context: Any, address: Any, dtype: Any) -> Any:
    result = types.CPointer(dtype.dtype)

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(result))

    return result(address, dtype), generate


@intrinsic(prefer_literal=True)
def _stack(_context: Any, size: Any, dtype: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, _arguments: Any) -> Any:
        return cgutils.alloca_once(builder, context.get_data_type(dtype.instance_type), size.literal_value)

    return types.CPointer(dtype.instance_type)(size, dtype), generate


@intrinsic
def _array(_context: Any, pointer: Any, shape: Any) -> Any:
    """`numba.carray`, which kernels that count no references (`_nrt=False`) cannot call."""
    dimensions = len(shape) if isinstance(shape, types.BaseTuple) else 1
    return types.Array(pointer.dtype, dimensions, "C")(pointer, shape), np_cfarray


@intrinsic
def _prefetch(_context: Any, address: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        how = map(cgutils.int32_t, (1, 3, 1))  # for writing, into every level, data
        builder.call(function, [builder.inttoptr(arguments[0], cgutils.voidptr_t), *how])

    return types.none(address), generate


@twin(lambda address, size: None)
@kernel(inline="always")
def prefetch(address: int, size: int) -> None:
    """Start to bring the array at an address into the cache."""
    for offset in range(0, 8 * size + 56, 64):
        _prefetch(address + offset)


@twin(lambda address, size: np.frombuffer((ctypes.c_double * size).from_address(int(address))))
@kernel(inline="always")
def floats_at(address: int, size: int) -> Floats:
    """The array at an address. Its owner must keep it alive."""
    return _array(_pointer(address, np.float64), size)


@twin(lambda array, start, dtype, shape: with_attributes(np.ndarray(shape, dtype, array[start:])))
@kernel(inline="always")
def view(array: Floats, start: int, dtype: Any, shape: Any) -> NDArray[Any]:
    """The memory from `array[start]` on, as numbers or records of another type and shape."""
    return _array(_pointer(array.ctypes.data + 8 * start, dtype), shape)


@twin(lambda capacity, dtype, shape: np.ndarray(shape, dtype, np.zeros(capacity, dtype)))
@kernel(inline="always")
def scratch(capacity: int, dtype: Any, shape: Any) -> NDArray[Any]:
    """An uninitialised array of at most `capacity` (a constant) elements, alive until the kernel returns."""
    return _array(_stack(capacity, dtype), shape)
