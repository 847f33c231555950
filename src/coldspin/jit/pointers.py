"""Calling a function that has been compiled apart from the kernel, by its address."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

SIGNATURE = types.float64(types.CPointer(types.int64), types.int64)
"""That of the function: the values and their number."""


@intrinsic  # type: ignore[untyped-decorator]
def call_at(_: Any, address: Any, values: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        array = context.make_array(signature.args[1])(context, builder, args[1])
        kind = ir.FunctionType(ir.DoubleType(), [array.data.type, array.nitems.type])
        return builder.call(
            builder.inttoptr(args[0], kind.as_pointer()), [array.data, array.nitems]
        )

    return types.float64(types.int64, values), lower
