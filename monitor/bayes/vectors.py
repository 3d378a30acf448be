"""Short vectors of floats, held in registers, for Numba kernels.

The engine's loops are too short for the compiler to vectorise well, so they use these few
operations. LLVM maps them to whatever instructions the processor has. Nothing checks bounds.
Numba's cache does not notice edits to this file: delete ``__pycache__`` after one.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, models, register_model

SIMD_WIDTH = 16

_intrinsic: Any = intrinsic  # its annotations count the typing context as a caller's argument
_IR_VECTOR = ir.VectorType(ir.DoubleType(), SIMD_WIDTH)


def whole_vectors(n: int) -> int:
    """``n`` rounded up to a multiple of `SIMD_WIDTH`."""
    return -(-n // SIMD_WIDTH) * SIMD_WIDTH


def aligned_zeros(*shape: int) -> np.ndarray:
    """Zeros that start on a cache line, where vectors load fastest."""
    memory = np.zeros(math.prod(shape) + 8)
    skip = -memory.__array_interface__["data"][0] % 64 // 8
    return memory[skip : skip - 8].reshape(shape)


class _Vector(types.Type):
    def __init__(self) -> None:
        super().__init__(name=f"float64x{SIMD_WIDTH}")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _IR_VECTOR)


_VECTOR = _Vector()


def _pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    index = cgutils.unpack_tuple(builder, arguments[1])
    item = cgutils.get_item_pointer(context, builder, signature.args[0], array, index)
    return builder.bitcast(item, _IR_VECTOR.as_pointer())


@_intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """The `SIMD_WIDTH` values that start at ``array[index]``, along the last axis."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_pointer(context, builder, signature, arguments), align=8)

    return _VECTOR(array, types.UniTuple(types.intp, array.ndim)), generate


@_intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """The reverse of `load`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _pointer(context, builder, signature, arguments), align=8)

    return types.void(array, types.UniTuple(types.intp, array.ndim), _VECTOR), generate


@_intrinsic
def spread(_: Any, value: Any) -> Any:
    """``value`` in every slot."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_IR_VECTOR(None), arguments[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), SIMD_WIDTH)(None))

    return _VECTOR(types.float64), generate


def _elementwise(instruction: str) -> Any:
    @_intrinsic
    def operation(_: Any, left: Any, right: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return getattr(builder, instruction)(*arguments, flags=["contract"])

        return _VECTOR(_VECTOR, _VECTOR), generate

    return operation


plus, minus, times = map(_elementwise, ("fadd", "fsub", "fmul"))
