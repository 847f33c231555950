"""Counters that several threads use at once."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from ..internals import cgutils


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.gep(data, [args[1]])


@intrinsic  # type: ignore[untyped-decorator]
def read(_: Any, array: Any, index: Any) -> Any:
    """Read an int64 atomically, so that all its writer's earlier writes are visible too."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load_atomic(_address(context, builder, signature, args), "acquire", 8)

    return types.int64(array, types.intp), lower


@intrinsic  # type: ignore[untyped-decorator]
def write(_: Any, array: Any, index: Any, value: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store_atomic(args[2], _address(context, builder, signature, args), "release", 8)

    return types.none(array, types.intp, types.int64), lower


@intrinsic  # type: ignore[untyped-decorator]
def advance(_: Any, array: Any, index: Any, value: Any) -> Any:
    """Add one to a counter if it is at `value`, and say whether it was."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address, after = _address(context, builder, signature, args), args[2].type(1)
        swap = builder.cmpxchg(address, args[2], builder.add(args[2], after), "acq_rel", "acquire")
        return builder.extract_value(swap, 1)

    return types.boolean(array, types.intp, types.int64), lower


@intrinsic  # type: ignore[untyped-decorator]
def pause(_: Any) -> Any:
    """Leave the core to its other hardware thread, from within a loop that waits."""

    def lower(_: Any, builder: Any, *__: Any) -> None:
        if builder.module.triple.startswith("x86"):
            kind = ir.FunctionType(ir.VoidType(), [])
            name = "llvm.x86.sse2.pause"
            builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [])

    return types.none(), lower
