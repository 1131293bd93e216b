"""Make machine code once, for the function that Python calls together with all that it calls.

Left to itself, Numba optimizes each function and makes its machine code, and then does both again within
each caller, and each caller's caller.
"""

from collections.abc import Callable
from functools import cache, wraps
from typing import Any

from llvmlite.binding import Linkage
from numba import types
from numba.core import compiler
from numba.core.codegen import JITCodeLibrary
from numba.core.registry import cpu_target
from numba.extending import lower_builtin, type_callable

from bedside.core.references import as_passed, promise_unchanged


def register(function: Callable[..., Any], options: dict[str, Any]) -> None:
    """Let compiled code call this function."""

    @cache
    def translated(*given: Any) -> Any:
        flags, target = _Flags(), cpu_target.target_context
        cpu_target.options.parse_as_flags(flags, options | {"nopython": True})
        flags.no_compile = True
        part = _Part(function.__name__, given)
        return compiler.compile_extra(target.typing_context, target, function, given, None, flags, {}, part)

    @wraps(function)
    def signature(*given: Any) -> Any:
        return translated(*map(as_passed, given)).signature

    def call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        result = translated(*signature.args)
        context.add_linking_libs([result.library])
        return context.call_internal(builder, result.fndesc, signature, arguments)

    type_callable(function)(lambda _: signature)
    lower_builtin(function, types.VarArg(types.Any))(call)


class WholeCompiler(compiler.Compiler):  # type: ignore[misc]
    """For a function that Python calls."""

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        self.state.flags = _Flags(self.state.flags)
        self.state.library = _Whole(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)


class _Flags(compiler.Flags):  # type: ignore[misc]
    """Quick to compare, which Numba does some dozens of times for each subscript."""

    def __hash__(self) -> int:
        return len(self._values)

    def __eq__(self, other: Any) -> bool:
        return bool(self._values == other._values)


class _Part(JITCodeLibrary):  # type: ignore[misc]
    """It stays as LLVM's intermediate code."""

    def __init__(self, name: str, given: tuple[Any, ...]) -> None:
        super().__init__(cpu_target.target_context.codegen(), name)
        self.given = given

    def add_ir_module(self, module: Any) -> None:
        for function in module.functions:
            if not function.is_declaration:
                promise_unchanged(cpu_target.target_context, function, self.given)
        super().add_ir_module(module)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _Whole(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_final_module(self) -> None:
        super()._optimize_final_module()
        # Or a call would be bound to whichever copy the process loaded first, and copies round differently.
        for function in self._final_module.functions:
            if function.linkage == Linkage.linkonce_odr:
                function.linkage = Linkage.internal
