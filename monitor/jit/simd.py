"""A value of 32 single-precision numbers that stays in the processor's vector registers.

Left to itself, the compiler keeps a layer's sums in memory, and its order of additions depends on the
length of the loop. These few operations fix both, on any processor that LLVM knows.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils, config
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, models, register_model

from monitor.jit.plain import twin

TILE = 32
# So many such sums fit the registers beside their factors. The results are the same for any number.
TOGETHER = 4 if "+avx512f" in (config.CPU_FEATURES or get_host_cpu_features()) else 2
_VECTOR = ir.VectorType(ir.FloatType(), TILE)


class _Tile(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Tile")


@register_model(_Tile)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


_TILE = _Tile()


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), _VECTOR.as_pointer())


def _pick(builder: Any, vector: Any, picks: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(ir.IntType(32), len(picks))(picks))


@twin(lambda array, start: array[start : start + TILE].copy())
@intrinsic
def load(_context: Any, array: Any, _start: Any) -> Any:
    """`array[start : start + TILE]`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return _TILE(array, types.intp), generate


@twin(lambda array, start, vector: np.copyto(array[start : start + TILE], vector[: len(array) - start]))
@intrinsic
def store(_context: Any, array: Any, _start: Any, vector: Any) -> Any:
    """`array[start : start + TILE] = vector`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)

    return types.void(array, types.intp, vector), generate


@twin(lambda vector, factor, sums: vector * factor + sums)
@intrinsic
def multiply_add(_context: Any, vector: Any, _factor: Any, sums: Any) -> Any:
    """`vector * factor + sums`."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        factor = builder.insert_element(_VECTOR(None), arguments[1], ir.IntType(32)(0))
        kind = ir.FunctionType(_VECTOR, [_VECTOR] * 3)
        fused = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fmuladd.v{TILE}f32")
        return builder.call(fused, [arguments[0], _pick(builder, factor, [0] * TILE), arguments[2]])

    return _TILE(vector, types.float32, sums), generate


@twin(lambda vector: np.maximum(vector, 0))
@intrinsic
def relu(_context: Any, vector: Any) -> Any:
    """`maximum(vector, 0)`."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        zeros = _VECTOR(None)
        positive = builder.fcmp_ordered(">", arguments[0], zeros, flags=("nnan", "nsz"))
        return builder.select(positive, arguments[0], zeros, flags=("nnan", "nsz"))

    return _TILE(vector), generate


@twin(np.dot)
@intrinsic
def dot(_context: Any, left: Any, right: Any) -> Any:
    """`left @ right`, added up by halves."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        sums = builder.fmul(*arguments)
        while (half := sums.type.count // 2) > 0:
            halves = (_pick(builder, sums, list(range(start, start + half))) for start in (0, half))
            sums = builder.fadd(*halves)
        return builder.extract_element(sums, ir.IntType(32)(0))

    return types.float32(left, right), generate
