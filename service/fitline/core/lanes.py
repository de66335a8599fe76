"""A SIMD vector of float64 for compiled code.

LLVM vectorises a sum only under `fastmath`, which would destroy double-double arithmetic.
With explicit lanes the order of every addition is ours.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import config, types
from numba.core import cgutils, codegen
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

_FEATURES = codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
WIDTH = 8 if "+avx512f" in _FEATURES else 4
_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)


class Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


LANES = Lanes()


@register_model(Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    kind = signature.args[0]
    matrix = context.make_array(kind)(context, builder, args[0])
    index = [context.cast(builder, args[k], signature.args[k], types.intp) for k in (1, 2)]
    item = cgutils.get_item_pointer(context, builder, kind, matrix, index)
    return builder.bitcast(item, _VECTOR.as_pointer())


@intrinsic
def load(_: Any, matrix: Any, row: Any, start: Any) -> Any:
    """matrix[row, start : start + WIDTH]"""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args), align=8)

    return LANES(matrix, row, start), emit


@intrinsic
def zeros(_: Any) -> Any:
    return LANES(), lambda *_: ir.Constant(_VECTOR, None)


@intrinsic
def swap(_: Any, vector: Any, distance: Any) -> Any:
    """Exchange the lanes that lie `distance` apart: one step of a pairwise sum."""
    if not isinstance(distance, types.IntegerLiteral):
        return None
    order = [lane ^ distance.literal_value for lane in range(WIDTH)]
    mask = ir.Constant(ir.VectorType(ir.IntType(32), WIDTH), order)
    return LANES(vector, distance), lambda _, b, __, args: b.shuffle_vector(args[0], args[0], mask)


@intrinsic
def first(_: Any, vector: Any) -> Any:
    lane = ir.Constant(ir.IntType(32), 0)
    return types.float64(vector), lambda _, b, __, args: b.extract_element(args[0], lane)


@intrinsic
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a·b + c with one rounding, on floats or on lanes."""
    kind = LANES if a == LANES else types.float64

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        name = f"llvm.fma.v{WIDTH}f64" if kind == LANES else "llvm.fma.f64"
        shape = ir.FunctionType(args[0].type, [args[0].type] * 3)
        return builder.call(cgutils.get_or_insert_function(builder.module, shape, name), args)

    return kind(kind, kind, kind), emit


def _lanewise(instruction: str) -> Any:
    return lambda _, builder, __, args: getattr(builder, instruction)(*args)


for _operation, _instruction in (
    (operator.add, "fadd"),
    (operator.sub, "fsub"),
    (operator.mul, "fmul"),
):
    type_callable(_operation)(lambda _: lambda a, b: LANES if a == b == LANES else None)
    lower_builtin(_operation, Lanes, Lanes)(_lanewise(_instruction))
