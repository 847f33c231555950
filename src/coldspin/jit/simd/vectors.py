"""Explicit SIMD for Numba: a value type over LLVM vectors, which LLVM lowers for any CPU.

Vectors support `+ - * / & | ^ << >>`. A scalar operand takes the vector's element type, and
integers wrap around. A mask is a uint64 with one bit per lane.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from ..internals import cgutils, target_features

Vector: TypeAlias = Any
"""The annotation for a vector, which exists in compiled code only."""


class VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, width: int) -> None:
        self.dtype = dtype
        self.width = width
        super().__init__(f"Vector({dtype}, {width})")


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: VectorType) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.width))


def operation(typer: Callable[..., Any]) -> Callable[..., Any]:
    return intrinsic(prefer_literal=True)(typer)


def call_llvm(builder: Any, name: str, *values: Any) -> Any:
    """Call an LLVM intrinsic whose result has the type of its first argument."""
    kind = ir.FunctionType(values[0].type, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)


def shuffle(builder: Any, first: Any, second: Any, picks: list[int]) -> Any:
    order = ir.Constant(ir.VectorType(ir.IntType(32), len(picks)), picks)
    return builder.shuffle_vector(first, second, order)


def as_vector(context: Any, builder: Any, value: Any, given: Any, wanted: VectorType) -> Any:
    if isinstance(given, VectorType):
        return value
    scalar = context.cast(builder, value, given, wanted.dtype)
    empty = ir.Constant(context.get_value_type(wanted), ir.Undefined)
    single = builder.insert_element(empty, scalar, ir.IntType(32)(0))
    return shuffle(builder, single, empty, [0] * wanted.width)


def _common_type(*given: Any) -> VectorType | None:
    vectors = {operand for operand in given if isinstance(operand, VectorType)}
    fitting = all(isinstance(operand, VectorType | types.Number) for operand in given)
    return vectors.pop() if fitting and len(vectors) == 1 else None


def operands(context: Any, builder: Any, values: Any, given: Any) -> list[Any]:
    common = _common_type(*given)
    assert common is not None
    return [as_vector(context, builder, v, t, common) for v, t in zip(values, given, strict=True)]


def _define_operator(function: Any, signed: str, unsigned: str, real: str = "") -> None:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        left, right = operands(context, builder, args, signature.args)
        dtype = signature.return_type.dtype
        if isinstance(dtype, types.Float):
            return getattr(builder, real)(left, right, flags=["contract"])
        return getattr(builder, signed if dtype.signed else unsigned)(left, right)

    type_callable(function)(lambda _: lambda left, right: _common_type(left, right))
    lower_builtin(function, VectorType, VectorType)(lower)
    lower_builtin(function, VectorType, types.Number)(lower)
    lower_builtin(function, types.Number, VectorType)(lower)


_define_operator(operator.add, "add", "add", "fadd")
_define_operator(operator.sub, "sub", "sub", "fsub")
_define_operator(operator.mul, "mul", "mul", "fmul")
_define_operator(operator.truediv, "sdiv", "udiv", "fdiv")
_define_operator(operator.and_, "and_", "and_")
_define_operator(operator.or_, "or_", "or_")
_define_operator(operator.xor, "xor", "xor")
_define_operator(operator.lshift, "shl", "shl")
_define_operator(operator.rshift, "ashr", "lshr")


def _address(context: Any, builder: Any, signature: Any, args: Any, vector: VectorType) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    start = context.cast(builder, args[1], signature.args[1], types.intp)
    return builder.bitcast(builder.gep(data, [start]), context.get_value_type(vector).as_pointer())


@operation
def load(_: Any, array: Any, start: Any, width: Any) -> Any:
    """Load `width` elements of a C-contiguous array from the flat index `start`, unchecked."""
    vector = VectorType(array.dtype, width.literal_value)

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args, vector), align=1)

    return vector(array, start, width), lower


@operation
def store(_: Any, array: Any, start: Any, vector: Any) -> Any:
    """Store a vector in a C-contiguous array from the flat index `start`, unchecked."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args, vector), align=1)

    return (types.none(array, start, vector), lower) if array.dtype == vector.dtype else None


@operation
def gather(_: Any, array: Any, indices: Any, start: Any, width: Any) -> Any:
    """Load `array[indices[start : start + width]]`. Single loads beat the gather instruction."""
    vector = VectorType(array.dtype, width.literal_value)

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data, picks = (
            context.make_array(signature.args[k])(context, builder, args[k]) for k in (0, 1)
        )
        first = builder.gep(picks.data, [context.cast(builder, args[2], start, types.intp)])
        result = ir.Constant(context.get_value_type(vector), ir.Undefined)
        for lane in map(cgutils.int32_t, range(vector.width)):
            index = builder.zext(builder.load(builder.gep(first, [lane])), cgutils.intp_t)
            value = builder.load(builder.gep(data.data, [index]))
            result = builder.insert_element(result, value, lane)
        return result

    return vector(array, indices, start, width), lower


@operation
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Ask for an element to be brought into the cache."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = _address(context, builder, signature, args, VectorType(array.dtype, 1))
        values = [builder.bitcast(address, cgutils.voidptr_t), *map(cgutils.int32_t, (0, 3, 1))]
        kind = ir.FunctionType(ir.VoidType(), [value.type for value in values])
        builder.call(
            cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), values
        )

    return types.none(array, index), lower


@operation
def splat(_: Any, value: Any, dtype: Any, width: Any) -> Any:
    """Return `value` as `dtype` in each of `width` lanes."""
    vector = VectorType(dtype.dtype, width.literal_value)

    def lower(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return as_vector(context, builder, args[0], value, vector)

    return vector(value, dtype, width), lower


@operation
def lane_numbers(_: Any, width: Any) -> Any:
    """Return a vector of 0, 1, 2 and so on, as uint64."""
    vector = VectorType(types.uint64, width.literal_value)

    def lower(context: Any, *_: Any) -> Any:
        return ir.Constant(context.get_value_type(vector), list(range(vector.width)))

    return vector(width), lower


@operation
def convert(_: Any, vector: Any, dtype: Any) -> Any:
    """Convert each lane of a vector of signed integers to another integer or real type."""
    result = VectorType(dtype.dtype, vector.width)

    def lower(context: Any, builder: Any, _: Any, args: Any) -> Any:
        wanted = context.get_value_type(result)
        if isinstance(result.dtype, types.Float):
            return builder.sitofp(args[0], wanted)
        if result == vector:
            return args[0]
        wider = result.dtype.bitwidth > vector.dtype.bitwidth
        return (builder.sext if wider else builder.trunc)(args[0], wanted)

    return result(vector, dtype), lower


@operation
def view(_: Any, vector: Any, dtype: Any) -> Any:
    """Reinterpret a vector's bits as lanes of another type."""
    result = VectorType(dtype.dtype, vector.width * vector.dtype.bitwidth // dtype.dtype.bitwidth)

    def lower(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.bitcast(args[0], context.get_value_type(result))

    return result(vector, dtype), lower


def joined(builder: Any, parts: list[Any]) -> Any:
    while len(parts) > 1:
        picks = list(range(2 * parts[0].type.count))
        parts = [shuffle(builder, parts[k], parts[k + 1], picks) for k in range(0, len(parts), 2)]
    return parts[0]


@operation
def join(_: Any, first: Any, second: Any) -> Any:
    """Return the lanes of `first`, then those of `second`."""
    result = VectorType(first.dtype, 2 * first.width)

    def lower(_: Any, builder: Any, __: Any, args: Any) -> Any:
        return joined(builder, list(args))

    return result(first, second), lower


@operation
def reversed_fours(_: Any, vector: Any) -> Any:
    """Return the lanes with each four in reverse order."""

    def lower(_: Any, builder: Any, __: Any, args: Any) -> Any:
        return shuffle(builder, args[0], args[0], [lane ^ 3 for lane in range(vector.width)])

    return vector(vector), lower


@operation
def repeated(_: Any, vector: Any, times: Any) -> Any:
    """Return `times` copies of a vector end to end, where `times` is a power of two."""

    def lower(_: Any, builder: Any, __: Any, args: Any) -> Any:
        return joined(builder, [args[0]] * times.literal_value)

    return VectorType(vector.dtype, times.literal_value * vector.width)(vector, times), lower


def _less(builder: Any, dtype: Any, left: Any, right: Any) -> Any:
    if isinstance(dtype, types.Float):
        return builder.fcmp_ordered("<", left, right)
    return (builder.icmp_signed if dtype.signed else builder.icmp_unsigned)("<", left, right)


def _comparison(left: Any, right: Any, compare: Callable[..., Any]) -> Any:
    vector: Any = _common_type(left, right)

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        flags = compare(builder, vector.dtype, *operands(context, builder, args, signature.args))
        mask = builder.zext(builder.bitcast(flags, ir.IntType(vector.width)), ir.IntType(64))
        if "+avx512bw" in target_features():
            return mask
        # Without mask registers, LLVM carries flags across a branch one lane at a time. An empty
        # assembly statement makes it keep the integer.
        mask = builder.asm(ir.FunctionType(mask.type, [mask.type]), "", "=r,0", [mask], False)
        mask.lane_flags = flags
        return mask

    return types.uint64(left, right), lower


@operation
def below(_: Any, left: Any, right: Any) -> Any:
    """Return the mask of the lanes where `left < right`."""
    return _comparison(left, right, _less)


@operation
def equal(_: Any, left: Any, right: Any) -> Any:
    """Return the mask of the lanes where two vectors of integers agree."""
    return _comparison(left, right, lambda builder, _, a, b: builder.icmp_signed("==", a, b))


@operation
def flags_below(_: Any, left: Any, right: Any) -> Any:
    """Return -1 in the lanes where `left < right`, else 0. Without AVX-512, masks are slower."""
    vector: Any = _common_type(left, right)
    result = VectorType(types.Integer.from_bitwidth(vector.dtype.bitwidth), vector.width)

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        flags = _less(builder, vector.dtype, *operands(context, builder, args, signature.args))
        return builder.sext(flags, context.get_value_type(result))

    return result(left, right), lower


@operation
def rarely(_: Any, mask: Any) -> Any:
    """Return whether a mask has any lane set, and tell LLVM that it seldom does."""

    def lower(_: Any, builder: Any, __: Any, args: Any) -> Any:
        flag = builder.icmp_unsigned("!=", args[0], args[0].type(0))
        return call_llvm(builder, "llvm.expect.i1", flag, cgutils.false_bit)

    return types.boolean(types.uint64), lower


@operation
def retyped(_: Any, array: Any, dtype: Any) -> Any:
    """View an array's memory as a flat array of another type. Only indexing it makes sense.

    One compiled kernel can thus serve data of several types.
    """
    result = types.Array(dtype.dtype, 1, "C")

    def lower(context: Any, builder: Any, _: Any, args: Any) -> Any:
        new = context.make_array(result)(context, builder)
        data = context.make_array(array)(context, builder, args[0]).data
        new.data = builder.bitcast(data, new.data.type)
        return new._getvalue()

    return result(array, dtype), lower


@operation
def after(_: Any, array: Any, start: Any) -> Any:
    """Return `array[start:]` without its checks. Only indexing it makes sense."""

    def lower(context: Any, builder: Any, _: Any, args: Any) -> Any:
        new = context.make_array(array)(context, builder, args[0])
        new.data = builder.gep(new.data, [args[1]])
        return new._getvalue()

    return array(array, types.uint64), lower


@operation
def lowest_bit(_: Any, mask: Any) -> Any:
    """Return the first set lane of a mask, which must not be empty."""

    def lower(_: Any, builder: Any, __: Any, args: Any) -> Any:
        return builder.cttz(args[0], cgutils.true_bit)

    return types.uint64(types.uint64), lower


def as_flags(context: Any, builder: Any, mask: Any, vector: VectorType) -> Any:
    """Return a mask's bits as the flags that choose among the lanes of such vectors."""
    width, size = vector.width, vector.dtype.bitwidth
    # A mask that comes straight from a comparison need not be packed and unpacked.
    if (flags := getattr(mask, "lane_flags", None)) is not None and flags.type.count == width:
        return flags
    if "+avx512bw" in target_features():
        narrow = builder.trunc(mask, ir.IntType(width))
        return builder.bitcast(narrow, ir.VectorType(ir.IntType(1), width))
    # Without mask registers, LLVM would take the bits out one by one. Here each lane tests its own.
    words = builder.bitcast(mask, ir.VectorType(ir.IntType(size), 64 // size))
    spread = shuffle(builder, words, words, [lane // size for lane in range(width)])
    bits = ir.Constant(spread.type, [1 << lane % size for lane in range(width)])
    return builder.icmp_unsigned("==", builder.and_(spread, bits), bits)


@operation
def select(_: Any, mask: Any, chosen: Any, other: Any) -> Any:
    """Return `chosen` in the lanes of the mask, and `other` elsewhere."""
    vector: Any = _common_type(chosen, other)

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        flags = as_flags(context, builder, args[0], vector)
        return builder.select(flags, *operands(context, builder, args[1:], signature.args[1:]))

    return vector(types.uint64, chosen, other), lower


@operation
def larger(_: Any, first: Any, second: Any) -> Any:
    def lower(_: Any, builder: Any, __: Any, args: Any) -> Any:
        return builder.select(_less(builder, first.dtype, args[1], args[0]), *args)

    return first(first, second), lower


@operation
def clip(_: Any, vector: Any, bound: Any) -> Any:
    """Limit each lane to the range from -bound to bound."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        value, high = operands(context, builder, args, signature.args)
        low = builder.fneg(high)
        value = builder.select(_less(builder, vector.dtype, value, high), value, high)
        return builder.select(_less(builder, vector.dtype, low, value), value, low)

    return vector(vector, bound), lower


@operation
def smallest(_: Any, vector: Any) -> Any:
    def lower(_: Any, builder: Any, __: Any, args: Any) -> Any:
        value, half = args[0], vector.width // 2
        while half:
            low = shuffle(builder, value, value, list(range(half)))
            high = shuffle(builder, value, value, list(range(half, 2 * half)))
            value = builder.select(_less(builder, vector.dtype, low, high), low, high)
            half //= 2
        return builder.extract_element(value, cgutils.int32_t(0))

    return vector.dtype(vector), lower


@operation
def interleave(_: Any, first: Any, second: Any) -> Any:
    """Return lanes taken from `first` and `second` in turn."""
    picks = [lane + side for lane in range(first.width) for side in (0, first.width)]

    def lower(_: Any, builder: Any, __: Any, args: Any) -> Any:
        return shuffle(builder, args[0], args[1], picks)

    return VectorType(first.dtype, 2 * first.width)(first, second), lower


@operation
def bit_counts(_: Any, vector: Any) -> Any:
    def lower(_: Any, builder: Any, __: Any, args: Any) -> Any:
        return call_llvm(builder, f"llvm.ctpop.v{vector.width}i{vector.dtype.bitwidth}", *args)

    return vector(vector), lower


@operation
def lane_total(_: Any, vector: Any) -> Any:
    """Add up the lanes of a vector of floats, in any order."""

    def lower(_: Any, builder: Any, __: Any, args: Any) -> Any:
        lanes = args[0].type
        kind = ir.FunctionType(lanes.element, [lanes.element, lanes])
        name = f"llvm.vector.reduce.fadd.v{lanes.count}f{vector.dtype.bitwidth}"
        function = cgutils.get_or_insert_function(builder.module, kind, name)
        return builder.call(function, [lanes.element(-0.0), args[0]], fastmath=["reassoc"])

    return vector.dtype(vector), lower
