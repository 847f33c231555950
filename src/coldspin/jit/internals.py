"""All that depends on Numba's private parts. Check it before raising the bound on Numba's version.

Most of it compiles helpers into the kernels that call them. Numba would optimise each helper
and make machine code of it, for every set of types that inference tries on its way. Here a helper
is only typed until a kernel needs it, and is then left as LLVM code for that kernel's optimiser.
"""

import pickle
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from itertools import chain
from typing import Any

from llvmlite import binding
from numba import njit, types
from numba.core import (
    caching,
    codegen,
    compiler,
    compiler_machinery,
    funcdesc,
    ir,
    lowering,
    registry,
    serialize,
    targetconfig,
    typed_passes,
    untyped_passes,
    utils,
)
from numba.core import cgutils as cgutils
from numba.core import event as event
from numba.extending import lower_builtin, models, register_model, type_callable
from numba.misc.appdirs import AppDirs

from .timing import off_the_clock

# Unrolling the loops of a kernel with more instructions doubles LLVM's time, and gains nothing.
_MOST_UNROLLED = 16_000


class _Remembering:
    """A typing context that resolves each call once. Inference asks again in each of its rounds."""

    def __init__(self, context: Any) -> None:
        self._context = context
        self._resolve = cache(
            lambda f, args, kws: context.resolve_function_type(f, args, dict(kws))
        )

    def resolve_function_type(self, function: Any, args: Any, kws: Any) -> Any:
        return self._resolve(function, tuple(args), tuple(dict(kws).items()))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)


_remembering = cache(_Remembering)

_PASSES = (
    untyped_passes.TranslateByteCode,
    untyped_passes.FixupArgs,
    untyped_passes.IRProcessing,
    untyped_passes.DeadBranchPrune,
    untyped_passes.GenericRewrites,
    untyped_passes.ReconstructSSA,
    typed_passes.NopythonTypeInference,
    typed_passes.PreLowerStripPhis,
)


class _Lower(lowering.Lower):  # type: ignore[misc]
    """A lowering that keeps what is set once, at a function's start, out of memory. That includes
    the large named tuples, which LLVM would have to take apart at each use."""

    def _find_singly_assigned_variable(self) -> None:
        super()._find_singly_assigned_variable()
        names = [[a.target.name for a in b.find_insts(ir.Assign)] for b in self.blocks.values()]
        counts, first = Counter(chain(*names)), names[list(self.blocks).index(self.firstblk)]
        self._singly_assigned_vars.update(name for name in first if counts[name] == 1)


@compiler_machinery.register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(typed_passes.NativeLowering):  # type: ignore[misc]
    _name, lowering_class = "kernel_lowering", _Lower


class _WholeTuple(models.TupleModel):  # type: ignore[misc]
    """A named tuple that is one argument of a call. Numba would pass hundreds of fields."""

    def get_argument_type(self) -> Any:
        return self.get_value_type()

    def as_argument(self, builder: Any, value: Any) -> Any:
        return value

    from_argument = as_argument


@register_model(types.NamedTuple)  # type: ignore[untyped-decorator]
def _(manager: Any, kind: Any) -> Any:
    is_ours = kind.instance_class.__module__.startswith("coldspin.")
    return (_WholeTuple if is_ours else models.TupleModel)(manager, kind)


class _Library(codegen.JITCodeLibrary):  # type: ignore[misc]
    """A code library that skips the per-function passes, which only prune reference counts."""

    size = 0
    """The number of its own LLVM instructions."""

    def add_ir_module(self, module: Any) -> None:
        for function in module.functions:
            self.size += sum(len(block.instructions) for block in function.blocks)
            if function.blocks:  # Otherwise vectors that are spilled straddle two cache lines.
                function.attributes.add("nounwind")  # llvmlite omits an alignment that is alone.
                function.attributes.alignstack = 64
        self._final_module.link_in(binding.parse_assembly(str(module)))

    def _optimize_final_module(self) -> None:
        """Leave out Numba's first pipeline, which is there for reference counts too."""
        options, module = binding.create_pipeline_tuning_options(speed_level=3), self._final_module
        size = sum(
            each.size for each in {self, *self._linking_libraries} if isinstance(each, _Library)
        )
        options.loop_unrolling = options.loop_interleaving = size < _MOST_UNROLLED
        options.loop_vectorization, options.slp_vectorization = True, False
        builder = binding.create_pass_builder(self._codegen._tm, options)
        builder.getModulePassManager().run(module, builder)


class _Unoptimised(_Library):
    """Code that is only ever linked into other code."""

    def _ensure_finalized(self) -> None:
        pass


def _manager(*last: type) -> Any:
    manager = compiler_machinery.PassManager("kernel")
    for step in (*_PASSES, *last):
        manager.add_pass(step)
    manager.finalize()
    return manager


class Pipeline(compiler.CompilerBase):  # type: ignore[misc]
    def define_pipelines(self) -> list[Any]:
        state = self.state
        state.typingctx = _remembering(state.typingctx)
        state.library = _Library(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        return [_manager(_Lowering, typed_passes.NoPythonBackend)]


@cache
def _typed(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    """Return the compiler's state once it knows the type of every variable."""
    flags, target = compiler.Flags(), registry.cpu_target
    flags.error_model, flags.nrt, flags.forceinline = "numpy", False, True
    contexts = _remembering(target.typing_context), target.target_context
    state = compiler.CompilerBase(*contexts, None, arguments, None, flags, {}).state
    state.func_id = compiler.bytecode.FunctionIdentity.from_function(function)
    state.bc, state.lifted = compiler.bytecode.ByteCode(state.func_id), ()
    state.func_ir = None
    with targetconfig.ConfigStack().enter(flags):
        _manager().run(state)
    return state


@cache
def _lowered(function: Callable[..., Any], arguments: tuple[Any, ...]) -> tuple[Any, list[Any]]:
    """Return a helper's description, and the libraries that hold it and all that it calls."""
    state = _typed(function, arguments)
    context, library = state.targetctx, _Unoptimised(state.targetctx.codegen(), function.__name__)
    description = funcdesc.PythonFunctionDescriptor.from_specialized_function(
        state.func_ir,
        state.typemap,
        state.return_type,
        state.calltypes,
        mangler=context.mangler,
        inline=True,
        noalias=False,
        abi_tags=(),
    )
    with context.push_code_library(library), targetconfig.ConfigStack().enter(state.flags):
        _Lower(context, library, description, state.func_ir, state.metadata).lower()
    return description, [library, *dict.fromkeys(library._linking_libraries)]


VARIANTS: dict[tuple[Callable[..., Any], type], Callable[..., Any]] = {}
"""What takes the place of a helper when its first argument is a certain named tuple."""


def _variant(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Callable[..., Any]:
    kind: Any = getattr(arguments[0], "instance_class", None) if arguments else None
    return VARIANTS.get((function, kind), function)


def register(function: Callable[..., Any]) -> None:
    """Let compiled code call `function`."""
    parameters = utils.pysignature(function)

    def infer(*given: Any, **named: Any) -> Any:
        bound = parameters.bind(*given, **named).arguments
        arguments = tuple(
            bound[name] if name in bound else types.Omitted(parameter.default)
            for name, parameter in parameters.parameters.items()
        )
        return _typed(_variant(function, arguments), arguments).return_type(*arguments)

    def call(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        description, libraries = _lowered(_variant(function, signature.args), signature.args)
        context.add_linking_libs(libraries)
        return context.call_internal(builder, description, signature, values)

    infer.pysig = parameters  # type: ignore[attr-defined]
    type_callable(function)(lambda _: infer)
    lower_builtin(function, types.VarArg(types.Any))(call)


@cache
def target_features() -> list[str]:
    """Return the instruction sets that Numba compiles for, such as "+avx2"."""
    triple, _, features = registry.cpu_target.target_context.codegen().magic_tuple()
    # Every 64-bit ARM has NEON, so LLVM need not list it.
    return str(features).split(",") + ["+neon"] * triple.startswith(("arm64", "aarch64"))


def user_cache_folder() -> str:
    return str(AppDirs(appname="numba", appauthor=False).user_cache_dir)


class _Cache(caching.NullCache):  # type: ignore[misc]
    """What a dispatcher reads before it compiles, and writes afterwards."""

    def __init__(self, files: Any) -> None:
        self._files = files

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba would load all its registries here, in 0.1 s. Kernels need them only to compile.
        for payload in self._files.read(signature, context.codegen().magic_tuple()):
            # Even a sound file may not load: it can name a class that has since moved.
            with suppress(ImportError, AttributeError):
                stored, parts = pickle.loads(payload)
                if stored == signature:  # Two named tuples can print alike.
                    return compiler.CompileResult._rebuild(context, *parts)
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if not compiled.library.has_dynamic_globals:  # Addresses mean nothing to another process.
            payload = serialize.dumps((signature, compiled._reduce()))
            self._files.write(signature, compiled.codegen.magic_tuple(), payload)


def new_dispatcher(function: Callable[..., Any], files: Any, compiling: Callable[[], Any]) -> Any:
    """Make a dispatcher that keeps its code in `files`, and compiles within that context."""
    # Kernels allocate nothing, so they do without reference counts, which would slow their loops.
    options = {"error_model": "numpy", "_nrt": False, "nogil": True, "no_cfunc_wrapper": True}
    dispatcher = njit(**options, pipeline_class=Pipeline)(function)
    dispatcher._cache, dispatcher.compile = _Cache(files), compiling()(dispatcher.compile)
    dispatcher._compile_for_args = off_the_clock()(dispatcher._compile_for_args)
    # Numba takes tens of milliseconds over the first argument of a new class.
    dispatcher.typeof_pyval = off_the_clock()(dispatcher.typeof_pyval)
    return dispatcher
