"""Vector operations for which x86 has an instruction that LLVM does not find by itself.

Each has a portable form too, with the same results.
"""

from typing import Any

from llvmlite import ir
from numba import types

from ...arrays import LANES
from ..internals import cgutils
from .vectors import (
    VectorType,
    as_flags,
    as_vector,
    features_of,
    joined,
    operands,
    operation,
    shuffle,
)


@operation
def add_where(_: Any, mask: Any, total: Any, value: Any) -> Any:
    """Return `total`, plus a scalar `value` in the lanes of the mask."""
    size = total.dtype.bitwidth

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        features = features_of(context)
        if "+avx2" not in features or "+avx512bw" in features or size not in (16, 32):
            added = builder.add(*operands(context, builder, args[1:], signature.args[1:]))
            return builder.select(as_flags(context, builder, args[0], total), added, args[1])
        # AVX2 multiplies by the sign of each lane's bit, in half of the instructions of a select.
        # The top bit is negative, so its lane gets the value negated.
        part, parts = VectorType(total.dtype, 256 // size), []
        kind, name = context.get_value_type(part), f"llvm.x86.avx2.psign.{'wd'[size // 32]}"
        sign = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(kind, [kind] * 2), name
        )
        values = as_vector(context, builder, args[2], value, part)
        for first in range(0, total.width, part.width):
            bits = ir.Constant(kind, [1 << (first + k) % size for k in range(part.width)])
            word = builder.lshr(args[0], args[0].type(first // size * size))
            chosen = builder.and_(as_vector(context, builder, word, types.uint64, part), bits)
            has_top = (first + part.width) % size == 0
            signed = builder.call(sign, [values, bits]) if has_top else values
            parts.append(builder.call(sign, [signed, chosen]))
        return builder.add(args[1], joined(builder, parts))

    return total(types.uint64, total, value), lower


@operation
def majority(_: Any, first: Any, second: Any, third: Any) -> Any:
    """Return the bits that are set in two or more of three vectors of eight words."""

    def lower(context: Any, builder: Any, _: Any, args: Any) -> Any:
        a, b, c = args
        if "+avx512bw" not in features_of(context):
            return builder.or_(builder.and_(a, b), builder.and_(c, builder.xor(a, b)))
        kind = ir.FunctionType(a.type, [a.type] * 3 + [cgutils.int32_t])
        logic = cgutils.get_or_insert_function(
            builder.module, kind, "llvm.x86.avx512.pternlog.q.512"
        )
        return builder.call(logic, [*args, cgutils.int32_t(0xE8)])

    return first(first, second, third), lower


_BYTE_SHUFFLES = (
    ("+avx512bw", 64, "llvm.x86.avx512.pshuf.b.512"),
    ("+avx2", 32, "llvm.x86.avx2.pshuf.b"),
)


@operation
def lookup(_: Any, table: Any, indices: Any) -> Any:
    """Return `table[indices]` for a 16-byte table and 64 byte lanes. A negative index gives 0."""

    def lower(context: Any, builder: Any, _: Any, args: Any) -> Any:
        entries, picks = args
        for feature, width, name in _BYTE_SHUFFLES:
            if feature in features_of(context):
                tiled = shuffle(builder, entries, entries, list(range(16)) * (width // 16))
                kind = ir.FunctionType(tiled.type, [tiled.type, tiled.type])
                function = cgutils.get_or_insert_function(builder.module, kind, name)
                spans = [list(range(first, first + width)) for first in range(0, LANES, width)]
                parts = [shuffle(builder, picks, picks, span) for span in spans]
                return joined(builder, [builder.call(function, [tiled, part]) for part in parts])
        result = picks
        for lane in map(cgutils.int32_t, range(LANES)):
            pick = builder.and_(builder.extract_element(picks, lane), ir.IntType(8)(15))
            result = builder.insert_element(result, builder.extract_element(entries, pick), lane)
        zeros = ir.Constant(picks.type, None)
        return builder.select(builder.icmp_signed("<", picks, zeros), zeros, result)

    return VectorType(table.dtype, LANES)(table, indices), lower
