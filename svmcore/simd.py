"""A vector value for Numba, of float32 or float64 lanes, lowered straight to LLVM's vector instructions.

Numba vectorises neither `exp` nor a floating-point argmax. With this type both are plain code, and LLVM
splits a vector into whatever registers the CPU has. A scalar operand is spread over all lanes.
Nothing here checks an index.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import impl_ret_borrowed
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from svmcore.jit import STRIP_BYTES

Emit = Callable[..., ir.Value]

LANES = 16
"""The lanes of `load`. Sums run lane by lane, so this number fixes their order on every CPU."""
CACHE_LINE = 64
TAG_LIMIT = 4096
_INT32 = ir.IntType(32)


class VectorType(types.Type):
    def __init__(self, dtype: types.Float, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"{dtype}x{lanes}")


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: VectorType) -> None:
        super().__init__(manager, vector, ir.VectorType(manager[vector.dtype].get_value_type(), vector.lanes))


def _spread(builder: ir.IRBuilder, scalar: ir.Value, lanes: int) -> ir.Value:
    first = builder.insert_element(ir.VectorType(scalar.type, lanes)(None), scalar, _INT32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INT32, lanes)(None))


def _constant(like: ir.Value, value: float) -> ir.Value:
    return like.type([value] * like.type.count)


def _width(x: ir.Value) -> int:
    return 32 if isinstance(x.type.element, ir.FloatType) else 64


def _bits(builder: ir.IRBuilder, x: ir.Value) -> ir.Value:
    return builder.bitcast(x, ir.VectorType(ir.IntType(_width(x)), x.type.count))


# Memory


def _address(context: Any, builder: ir.IRBuilder, array_type: Any, array: Any, index: ir.Value) -> ir.Value:
    return builder.gep(context.make_array(array_type)(context, builder, array).data, [index])


def _loader(lanes_of: Callable[[int], int]) -> Any:
    @intrinsic
    def load(_: Any, array: Any, index: Any) -> Any:
        vector = VectorType(array.dtype, lanes_of(array.dtype.bitwidth // 8))

        def emit(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
            kind = context.get_value_type(vector)
            address = builder.bitcast(_address(context, builder, array, *args), kind.as_pointer())
            return builder.load(address, align=1, typ=kind)

        return vector(array, types.intp), emit

    return load


load = _loader(lambda itemsize: LANES)
load_strip = _loader(lambda itemsize: STRIP_BYTES // itemsize)
load_line = _loader(lambda itemsize: 256 // itemsize)
load_cache_line = _loader(lambda itemsize: CACHE_LINE // itemsize)
load_few = _loader(lambda itemsize: min(256, 2 * STRIP_BYTES) // itemsize)
"""Four registers: enough to overlap long chains of operations, and few enough not to spill."""


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    def emit(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> None:
        address = _address(context, builder, array, args[0], args[1])
        builder.store(args[2], builder.bitcast(address, args[2].type.as_pointer()), align=1)

    return (types.void(array, types.intp, vector), emit) if vector.dtype == array.dtype else None


@intrinsic
def add_to(_: Any, array: Any, index: Any, vector: Any) -> Any:
    def emit(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> None:
        address = builder.bitcast(_address(context, builder, array, *args[:2]), args[2].type.as_pointer())
        before = builder.load(address, align=1, typ=args[2].type)
        builder.store(builder.fadd(before, args[2]), address, align=1)

    return (types.void(array, types.intp, vector), emit) if vector.dtype == array.dtype else None


@intrinsic
def item(_: Any, array: Any, index: Any) -> Any:
    """`array[index]`, without the test for a negative index."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
        return builder.load(_address(context, builder, array, *args))

    return array.dtype(array, types.intp), emit


@intrinsic
def tail(_: Any, array: Any, index: Any) -> Any:
    """`array[index:]`, without the tests of a slice's ends."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
        view = context.make_array(array)(context, builder, args[0])
        size = builder.sub(view.nitems, args[1])
        view.data = builder.gep(view.data, [args[1]])
        view.nitems, view.shape = size, cgutils.pack_array(builder, [size])
        return impl_ret_borrowed(context, builder, array, view._getvalue())

    return array(array, types.intp), emit


@intrinsic
def frozen(_: Any, array: Any) -> Any:
    """The array, typed as read-only: a loop then compiles once for mapped and for fresh arrays."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
        return impl_ret_borrowed(context, builder, array, args[0])

    return array.copy(readonly=True)(array), emit


@intrinsic
def lanes(_: Any, vector: Any) -> Any:
    return types.intp(vector), lambda context, *_: context.get_constant(types.intp, vector.lanes)


# Arithmetic, lane by lane


def _vector_among(*operands: Any) -> VectorType | None:
    vectors = {operand for operand in operands if isinstance(operand, VectorType)}
    return vectors.pop() if len(vectors) == 1 else None


def _lowering(emit: Emit) -> Emit:
    def lower(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
        vector = signature.return_type
        operands = [
            value
            if kind == vector
            else _spread(builder, context.cast(builder, value, kind, vector.dtype), vector.lanes)
            for kind, value in zip(signature.args, args, strict=True)
        ]
        return emit(builder, *operands)

    return lower


def _define(function: Any, arity: int, emit: Emit) -> Any:
    typers = {
        1: lambda x: _vector_among(x),
        2: lambda x, y: _vector_among(x, y),
        3: lambda x, y, z: _vector_among(x, y, z),
    }
    type_callable(function)(lambda context: typers[arity])
    for first in range(arity):
        kinds = [types.Number] * first + [VectorType] + [types.Any] * (arity - first - 1)
        lower_builtin(function, *kinds)(_lowering(emit))
    return function


def _lanewise(arity: int, emit: Emit) -> Any:
    return _define(lambda *operands: None, arity, emit)


def _fma(builder: ir.IRBuilder, x: ir.Value, y: ir.Value, z: ir.Value) -> ir.Value:
    name = f"llvm.fmuladd.v{x.type.count}f{_width(x)}"
    function = cgutils.get_or_insert_function(builder.module, ir.FunctionType(x.type, [x.type] * 3), name)
    return builder.call(function, [x, y, z])


def _maximum(builder: ir.IRBuilder, x: ir.Value, y: ir.Value) -> ir.Value:
    return builder.select(builder.fcmp_ordered(">", x, y), x, y)


def _minimum(builder: ir.IRBuilder, x: ir.Value, y: ir.Value) -> ir.Value:
    return builder.select(builder.fcmp_ordered("<", x, y), x, y)


# Per width: the bits of the mantissa, the lowest power (products of the result must stay clear of
# denormals, which are slow), and 2**f on [-1/2, 1/2]: a minimax fit to 1e-7, and Taylor's series to 2e-16.
_EXP2 = {
    32: (23, -40.0, [1.0, 0.693147004, 0.240222424, 0.0555073358, 0.00967151299, 0.00132647296]),
    64: (52, -400.0, [math.log(2) ** k / math.factorial(k) for k in range(13)]),
}


def _exp2(builder: ir.IRBuilder, power: ir.Value) -> ir.Value:
    mantissa, floor, series = _EXP2[_width(power)]
    power = _maximum(builder, power, _constant(power, floor))
    # Adding this number rounds to a whole number, and leaves it in the lowest bits.
    rounder = _constant(power, 1.5 * 2**mantissa)
    whole = builder.fadd(power, rounder)
    fraction = builder.fsub(power, builder.fsub(whole, rounder))
    result = _constant(power, series[-1])
    for coefficient in reversed(series[:-1]):
        result = _fma(builder, result, fraction, _constant(power, coefficient))
    whole = _bits(builder, whole)
    exponent = builder.shl(whole, _constant(whole, mantissa))
    return builder.bitcast(builder.add(_bits(builder, result), exponent), power.type)


_define(operator.add, 2, ir.IRBuilder.fadd)
_define(operator.sub, 2, ir.IRBuilder.fsub)
_define(operator.mul, 2, ir.IRBuilder.fmul)
_define(operator.truediv, 2, ir.IRBuilder.fdiv)
fma = _lanewise(3, _fma)
maximum = _lanewise(2, _maximum)
minimum = _lanewise(2, _minimum)
exp2 = _lanewise(1, _exp2)
filled = _lanewise(2, lambda builder, like, value: value)


@intrinsic
def widen(_: Any, vector: Any) -> Any:
    wide = VectorType(types.float64, vector.lanes)

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
        return args[0] if vector == wide else builder.fpext(args[0], context.get_value_type(wide))

    return wide(vector), emit


@intrinsic
def only_lanes(_: Any, vector: Any, first: Any, last: Any) -> Any:
    """The lanes from `first` up to `last`, and zeros in the others."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
        lane = ir.VectorType(_INT32, vector.lanes)(list(range(vector.lanes)))
        low, high = (_spread(builder, builder.trunc(end, _INT32), vector.lanes) for end in args[1:])
        kept = builder.and_(builder.icmp_signed(">=", lane, low), builder.icmp_signed("<", lane, high))
        return builder.select(kept, args[0], _constant(args[0], 0.0))

    return vector(vector, types.intp, types.intp), emit


# Across lanes


def _reduce(builder: ir.IRBuilder, x: ir.Value, combine: Emit) -> ir.Value:
    while (half := x.type.count // 2) > 0:
        low, high = (ir.VectorType(_INT32, half)(list(range(at, at + half))) for at in (0, half))
        x = combine(builder, builder.shuffle_vector(x, x, low), builder.shuffle_vector(x, x, high))
    return builder.extract_element(x, _INT32(0))


def _reduction(combine: Emit) -> Any:
    @intrinsic
    def reduce(_: Any, vector: Any) -> Any:
        return vector.dtype(vector), lambda context, builder, _, args: _reduce(builder, args[0], combine)

    return reduce


total = _reduction(ir.IRBuilder.fadd)
highest = _reduction(_maximum)


@intrinsic
def tagged(_: Any, vector: Any, offset: Any) -> Any:
    """The vector with `offset` in place of its lowest bits, so that a running maximum is an argmax too.

    `offset` is a multiple of LANES below TAG_LIMIT. Values closer than TAG_LIMIT roundings count as equal.
    """

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
        bits = _bits(builder, args[0])
        tag = _spread(builder, builder.trunc(args[1], bits.type.element), vector.lanes)
        kept = builder.and_(bits, _constant(bits, -TAG_LIMIT))
        return builder.bitcast(builder.or_(kept, tag), args[0].type)

    return vector(vector, types.intp), emit


@intrinsic
def position_of_highest(_: Any, vector: Any) -> Any:
    """The offset, plus the lane, of the highest of some `tagged` values."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
        bits = _bits(builder, args[0])
        marked = builder.bitcast(builder.or_(bits, bits.type(list(range(vector.lanes)))), args[0].type)
        best = builder.bitcast(_reduce(builder, marked, _maximum), bits.type.element)
        return builder.zext(builder.and_(best, best.type(TAG_LIMIT - 1)), ir.IntType(64))

    return types.intp(vector), emit
