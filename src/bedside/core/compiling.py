"""How the kernel is compiled, and kept on disk."""

import hashlib
from collections.abc import Callable
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Generic, TypeVar, cast

from numba import njit, types
from numba.core import event
from numba.core.types.function_type import CompileResultWAP
from numba.extending import typeof_impl

from bedside.core import startup
from bedside.core.compile_cache import keep_on_disk
from bedside.core.progress import log

Function = TypeVar("Function", bound=Callable[..., Any])
Compiled = TypeVar("Compiled", bound=Callable[..., Any], covariant=True)

VECTOR = types.float64[::1]
MATRIX = types.float64[:, ::1]
INDICES = types.uint32[::1]  # unsigned, so that no look-up has to allow for a negative index

# Sums may be reordered, which lets them use vector instructions; NaN and infinity keep their meaning.
# Compiled code allocates nothing, so it does without reference counts, which would dominate small fits.
_OPTIONS = {"fastmath": {"reassoc", "contract", "nsz"}, "error_model": "numpy", "_nrt": False}
# Left as calls, functions are bound to other copies in the process that compiles them than in later ones,
# and round differently.
_INTERNAL = _OPTIONS | {"forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}


def compiled(function: Function) -> Function:
    """For a function that only compiled code calls."""
    return cast(Function, njit(**_INTERNAL)(function))


def ordered(function: Function) -> Function:
    """The same, but its arithmetic keeps the order in which it is written."""
    return cast(Function, njit(**_INTERNAL | {"fastmath": {"contract"}})(function))


def inlined(function: Function) -> Function:
    """For one that returns part of an array, which without reference counts no real call can."""
    return cast(Function, njit(inline="always", **_INTERNAL)(function))


class Entry(Generic[Compiled]):
    """A function that Python calls. On first use it is read from the disk, or compiled and saved there."""

    def __init__(self, function: Compiled, signature: Any, saved: bool = True) -> None:
        self.function, self.signature, self.saved = function, signature, saved
        # Numba notices a change only in the function's own file, but it names the saved code after this.
        function.__qualname__ = f"{function.__name__}_{_source_digest()}"

    def new_dispatcher(self) -> Any:
        dispatcher = njit(nogil=True, **_OPTIONS)(self.function)
        if self.saved:
            keep_on_disk(dispatcher)
        return dispatcher

    @property
    def is_awaited(self) -> bool:
        """Whether it has a folder on the disk, and is not there yet."""
        folder = self.new_dispatcher().stats.cache_path
        return folder is not None and not any(Path(folder).glob(f"*.{self.function.__qualname__}-*"))

    @cached_property
    def run(self) -> Compiled:
        dispatcher = self.new_dispatcher()
        with event.install_listener("numba:compile", _Announcer()):
            dispatcher.compile(self.signature)
        dispatcher.disable_compile()
        return cast(Compiled, dispatcher)

    @cached_property
    def address(self) -> Compiled:
        """To hand to another compiled function, which would look `run` up afresh at each call."""
        return cast(Compiled, _Address(cast(Any, self.run).get_compile_result(self.signature)))


class _Address(CompileResultWAP):
    @cached_property
    def type(self) -> Any:
        return types.FunctionType(self.signature())


typeof_impl.register(_Address, lambda address, _: address.type)  # or each call would work it out anew


def entry(signature: Any) -> Callable[[Function], Entry[Function]]:
    return lambda function: Entry(function, signature)


@cache
def compile_side_by_side(*entries: Entry[Any]) -> None:
    """Have copies of this process save those that the disk lacks, where copies can be made."""
    if not startup.may_fork:
        return
    from bedside.core import parallel  # slow to load, and the command has done so already

    awaited = [each for each in entries if each.is_awaited]
    if len(awaited) > 1 and parallel.count() > 1:
        _announce()
        parallel.run_quick_tasks(lambda each: bool(each.run), awaited, min(parallel.count(), 3))


class _Announcer(event.Listener):  # type: ignore[misc]
    def on_start(self, _: object) -> None:
        _announce()

    def on_end(self, _: object) -> None:
        pass


@cache
def _announce() -> None:
    log.warning("Compiling the solver for this computer. It takes up to half a minute, on first use only.")


@cache
def _source_digest() -> str:
    package = Path(__file__).parent.parent
    compiled_in = (
        "core/compiling.py",
        "core/elementary.py",
        "core/vectors.py",
        "families/*.py",
        "solver/kernel/*.py",
    )
    sources = sorted(source for pattern in compiled_in for source in package.glob(pattern))
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()[:12]
