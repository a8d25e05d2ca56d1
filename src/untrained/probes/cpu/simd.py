"""Eight-lane float32 vectors, raw pointers and atomics for numba.

With explicit lanes the kernel keeps its sums in registers and adds in one fixed order. Leaving it
to the compiler would need `fastmath`, whose order changes with the shape of the loop.
"""

import math
import operator
import sys
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

LANES = 8
_I32 = ir.IntType(32)
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class _VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__(f"float32x{LANES}")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


vector = _VectorType()
floats = types.CPointer(types.float32)
counter = types.CPointer(types.int64)

# For code that allocates nothing. Counting references would cost atomic operations on every call.
_WITHOUT_REFERENCES: dict[str, Any] = {"_nrt": False, "no_cpython_wrapper": True}
inner_loop = njit(error_model="numpy", **_WITHOUT_REFERENCES)
inlined = njit(inline="always")


def _instruction(signature: Any) -> Callable[[Callable[..., Any]], Any]:
    """Turns `emit(builder, *values)` into a function that compiled code can call."""

    def define(emit: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
            value = emit(builder, *values)
            return context.get_dummy_value() if signature.return_type == types.void else value

        # numba reads the number of arguments from the typing function.
        typed = signature, generate
        typings = [
            lambda context: typed,
            lambda context, a: typed,
            lambda context, a, b: typed,
            lambda context, a, b, c: typed,
        ]
        return intrinsic(typings[len(signature.args)])

    return define


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)


def _shuffle(builder: Any, value: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(value, value, ir.Constant(ir.VectorType(_I32, LANES), lanes))


def _address(typing_context: Any, array: Any) -> Any:

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return context.make_array(array)(context, builder, values[0]).data

    return types.CPointer(array.dtype)(array), generate


address: Any = intrinsic(_address)  # a pointer to an array's first element


@_instruction(floats(floats, types.int64))
def offset(builder: Any, pointer: Any, index: Any) -> Any:
    return builder.gep(pointer, [index])


@_instruction(vector(floats, types.int64))
def load(builder: Any, pointer: Any, index: Any) -> Any:
    return builder.load(
        builder.bitcast(builder.gep(pointer, [index]), _VECTOR.as_pointer()), align=4
    )


@_instruction(types.void(floats, types.int64, vector))
def store(builder: Any, pointer: Any, index: Any, value: Any) -> None:
    builder.store(value, builder.bitcast(builder.gep(pointer, [index]), _VECTOR.as_pointer()), 4)


@_instruction(types.void(floats, types.int64))
def prefetch(builder: Any, pointer: Any, index: Any) -> None:
    """Starts to bring a cache line in. The address need not be valid."""
    line = builder.bitcast(builder.gep(pointer, [index]), cgutils.voidptr_t)
    for_reading, second_level, as_data = _I32(0), _I32(2), _I32(1)
    _call(builder, "llvm.prefetch.p0", ir.VoidType(), line, for_reading, second_level, as_data)


@_instruction(types.CPointer(vector)())
def registers(builder: Any) -> Any:
    """Twelve zeroed vectors, which stay in registers if every index is a constant."""
    slots = cgutils.alloca_once(builder, _VECTOR, size=12)
    for slot in range(12):
        builder.store(ir.Constant(_VECTOR, None), builder.gep(slots, [_I32(slot)]))
    return slots


@_instruction(vector(types.float32))
def splat(builder: Any, value: Any) -> Any:
    one_lane = builder.insert_element(ir.Constant(_VECTOR, None), value, _I32(0))
    return _shuffle(builder, one_lane, [0] * LANES)


@_instruction(vector(vector, vector, vector))
def fma(builder: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c"""
    return _call(builder, f"llvm.fmuladd.v{LANES}f32", _VECTOR, a, b, c)


@_instruction(vector(vector))
def sqrt(builder: Any, value: Any) -> Any:
    return _call(builder, f"llvm.sqrt.v{LANES}f32", _VECTOR, value)


@_instruction(vector(vector))
def absolute(builder: Any, value: Any) -> Any:
    return _call(builder, f"llvm.fabs.v{LANES}f32", _VECTOR, value)


@_instruction(vector(vector))
def exp(builder: Any, x: Any) -> Any:
    """e^x = 2^n e^r with |r| <= ln(2)/2, to within two units in the last place. Clamps x to ±87."""

    def constant(value: float) -> Any:
        return ir.Constant(_VECTOR, [value] * LANES)

    def multiply_add(a: Any, b: Any, c: Any) -> Any:
        return _call(builder, f"llvm.fmuladd.v{LANES}f32", _VECTOR, a, b, c)

    for comparison, limit in (("<", constant(-87.0)), (">", constant(87.0))):
        x = builder.select(builder.fcmp_ordered(comparison, x, limit), limit, x)
    n = builder.fmul(x, constant(1 / math.log(2)))
    n = _call(builder, f"llvm.rint.v{LANES}f32", _VECTOR, n)
    ln2_head = 355 / 512  # few bits, so that n times it is exact
    r = multiply_add(n, constant(-ln2_head), x)
    r = multiply_add(n, constant(ln2_head - math.log(2)), r)
    series = constant(1 / math.factorial(7))
    for power in reversed(range(7)):
        series = multiply_add(series, r, constant(1 / math.factorial(power)))
    integers = ir.VectorType(_I32, LANES)
    exponent = builder.fptosi(builder.fadd(n, constant(127.0)), integers)
    two_to_n = builder.bitcast(builder.shl(exponent, ir.Constant(integers, [23] * LANES)), _VECTOR)
    return builder.fmul(series, two_to_n)


@_instruction(types.float32(vector))
def total(builder: Any, value: Any) -> Any:
    for distance in (4, 2, 1):
        partners = [lane ^ distance for lane in range(LANES)]
        value = builder.fadd(value, _shuffle(builder, value, partners))
    return builder.extract_element(value, _I32(0))


@_instruction(types.void(counter))
def atomic_increment(builder: Any, pointer: Any) -> None:
    builder.atomic_rmw("add", pointer, ir.IntType(64)(1), "acq_rel")


@_instruction(types.int64(counter))
def atomic_load(builder: Any, pointer: Any) -> Any:
    return builder.load_atomic(pointer, "acquire", 8)


@_instruction(types.void())
def yield_core(builder: Any) -> None:
    _call(builder, "SwitchToThread" if sys.platform == "win32" else "sched_yield", _I32)


def _define_operator(operation: Any, opcode: str) -> None:
    emit = _instruction(vector(vector, vector))(
        lambda builder, a, b: getattr(builder, opcode)(a, b)
    )

    @overload(operation)
    def for_vectors(a: Any, b: Any) -> Any:
        def implementation(a: Any, b: Any) -> Any:
            return emit(a, b)

        return implementation if a == b == vector else None


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")
