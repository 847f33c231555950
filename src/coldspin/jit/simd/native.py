"""Vector operations for which some CPUs have an instruction that LLVM does not find by itself.

Each has a portable form too, with the same results.
"""

from typing import Any

from llvmlite import ir
from numba import types

from ...arrays import LANES
from ..internals import cgutils, target_features
from .vectors import (
    VectorType,
    as_flags,
    as_vector,
    call_llvm,
    joined,
    operands,
    operation,
    shuffle,
)


def _by_parts(builder: Any, name: str, width: int, *vectors: Any) -> Any:
    """Call an intrinsic on `width` lanes at a time."""
    spans = (range(first, first + width) for first in range(0, vectors[0].type.count, width))
    parts = ([shuffle(builder, v, v, list(span)) for v in vectors] for span in spans)
    return joined(builder, [call_llvm(builder, name, *part) for part in parts])


@operation
def has_wide_registers(_: Any) -> Any:
    """Return whether a register holds 64 bytes."""
    return types.boolean(), lambda *_: cgutils.bool_t("+avx512bw" in target_features())


@operation
def add_where(_: Any, mask: Any, total: Any, value: Any) -> Any:
    """Add a scalar `value` to the lanes of the mask, in a sum that starts at zero.

    Only `in_lane_order` can read the sum. Without mask registers its lanes lie so that one
    broadcast of the mask serves them all: each tests a bit of the part that it receives.
    """
    size = total.dtype.bitwidth

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        sums, values = operands(context, builder, args[1:], signature.args[1:])
        if "+avx512bw" in target_features():
            flags = as_flags(context, builder, args[0], total)
            return builder.select(flags, builder.add(sums, values), sums)
        # The high half of each part is shifted down, so that fewer constants take up registers.
        word, half = VectorType(types.uint64, size // 2), ir.VectorType(values.type.element, 32)
        low = builder.bitcast(as_vector(context, builder, args[0], types.uint64, word), half)
        bits = ir.Constant(half, [1 << place * size // LANES for place in range(half.count)])
        both = low, builder.lshr(low, half([size // 2] * half.count))
        chosen, zeros = joined(builder, [builder.and_(own, bits) for own in both]), sums.type(None)
        if "+avx2" in target_features() and size < 64:
            name = f"llvm.x86.avx2.psign.{'bwd'[size // 16]}"
            return builder.add(sums, _by_parts(builder, name, 256 // size, values, chosen))
        flags = builder.icmp_unsigned("!=", chosen, zeros)
        return builder.add(sums, builder.select(flags, values, zeros))

    return total(types.uint64, total, value), lower


@operation
def in_lane_order(_: Any, total: Any) -> Any:
    """Return what `add_where` has added up."""
    size = total.dtype.bitwidth
    parts = LANES // size

    def lower(context: Any, builder: Any, _: Any, args: Any) -> Any:
        if "+avx512bw" in target_features():
            return args[0]
        places = [lane % size * parts + lane // size for lane in range(LANES)]
        return shuffle(builder, args[0], args[0], places)

    return total(total), lower


@operation
def majority(_: Any, first: Any, second: Any, third: Any) -> Any:
    """Return the bits that are set in two or more of three vectors of eight words."""

    def lower(context: Any, builder: Any, _: Any, args: Any) -> Any:
        a, b, c = args
        if "+avx512bw" not in target_features():
            return builder.or_(builder.and_(a, b), builder.and_(c, builder.xor(a, b)))
        return call_llvm(builder, "llvm.x86.avx512.pternlog.q.512", *args, cgutils.int32_t(0xE8))

    return first(first, second, third), lower


_BYTE_SHUFFLES = (
    ("+avx512bw", 64, "llvm.x86.avx512.pshuf.b.512"),
    ("+avx2", 32, "llvm.x86.avx2.pshuf.b"),
    ("+ssse3", 16, "llvm.x86.ssse3.pshuf.b.128"),
    ("+neon", 16, "llvm.aarch64.neon.tbl1.v16i8"),
)


@operation
def lookup(_: Any, table: Any, indices: Any) -> Any:
    """Return `table[indices]` for a 16-byte table and 64 byte lanes. A negative index gives 0."""

    def lower(context: Any, builder: Any, _: Any, args: Any) -> Any:
        entries, picks = args
        for feature, width, name in _BYTE_SHUFFLES:
            if feature in target_features():
                tiled = shuffle(builder, entries, entries, list(range(16)) * (LANES // 16))
                return _by_parts(builder, name, width, tiled, picks)
        result = picks
        for lane in map(cgutils.int32_t, range(LANES)):
            pick = builder.and_(builder.extract_element(picks, lane), ir.IntType(8)(15))
            result = builder.insert_element(result, builder.extract_element(entries, pick), lane)
        zeros = ir.Constant(picks.type, None)
        return builder.select(builder.icmp_signed("<", picks, zeros), zeros, result)

    return VectorType(table.dtype, LANES)(table, indices), lower
