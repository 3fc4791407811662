"""A value of 32 single-precision numbers that stays in the processor's vector registers.

Left to itself, the compiler keeps a layer's sums in memory, and its order of additions depends on the
length of the loop. These few operations fix both, on any processor that LLVM knows.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, config
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, models, register_model

LANES = 32
# So many such sums fit the registers beside their factors. The results are the same for any number.
TOGETHER = 4 if "+avx512f" in (config.CPU_FEATURES or get_host_cpu_features()) else 2
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class _Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


@register_model(_Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


_LANES = _Lanes()


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), _VECTOR.as_pointer())


def _pick(builder: Any, vector: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(ir.IntType(32), len(lanes))(lanes))


@intrinsic
def load(_context: Any, array: Any, _start: Any) -> Any:
    """`array[start : start + LANES]`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return _LANES(array, types.intp), generate


@intrinsic
def store(_context: Any, array: Any, _start: Any, lanes: Any) -> Any:
    """`array[start : start + LANES] = lanes`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)

    return types.void(array, types.intp, lanes), generate


@intrinsic
def multiply_add(_context: Any, lanes: Any, _factor: Any, sums: Any) -> Any:
    """`lanes * factor + sums`."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        factor = builder.insert_element(_VECTOR(None), arguments[1], ir.IntType(32)(0))
        kind = ir.FunctionType(_VECTOR, [_VECTOR] * 3)
        fused = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fmuladd.v{LANES}f32")
        return builder.call(fused, [arguments[0], _pick(builder, factor, [0] * LANES), arguments[2]])

    return _LANES(lanes, types.float32, sums), generate


@intrinsic
def relu(_context: Any, lanes: Any) -> Any:
    """`maximum(lanes, 0)`."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        zeros = _VECTOR(None)
        positive = builder.fcmp_ordered(">", arguments[0], zeros, flags=("nnan", "nsz"))
        return builder.select(positive, arguments[0], zeros, flags=("nnan", "nsz"))

    return _LANES(lanes), generate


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
