"""Compiling a function of plain loops with numba, and keeping the result on disk.

numba's own cache needs a file, and looks only at that file for changes. So a function is compiled
as if it stood in an empty file, whose name is a hash of all the code that it can reach.
"""

import gc
import hashlib
import json
import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any

import numpy as np

# A division by zero gives inf or NaN, as in NumPy. A function inherits no option from its caller.
_OPTIONS = {"error_model": "numpy", "nogil": True, "forceinline": True, "no_cfunc_wrapper": True}
_OPTIONS |= {"_nrt": True, "fastmath": False}
# Inlining a whole sweep into each of its wrappers would only make it slower to compile.
_OUTERMOST = _OPTIONS | {"forceinline": False, "no_cfunc_wrapper": False}

# What a module may say of all its functions, in its `NUMBA_OPTIONS`.
ALLOCATES_NOTHING: dict[str, Any] = {"_nrt": False}  # so no references to arrays need be counted
SUMS_IN_ANY_ORDER: dict[str, Any] = {"fastmath": {"reassoc", "contract"}}  # so they are vectorised


def compiled(function: Any, arguments: tuple[Any, ...]) -> Callable[..., Any] | None:
    """The function in machine code, for arguments of these types. It releases the GIL.

    An argument may be another such function, which is then called and is not compiled again.
    If numba can't compile it, the result is None, after a warning that says why.
    """
    import numba

    try:
        return _compiled(function, tuple(map(_type_of, arguments)))
    except numba.NumbaError as error:
        message = f"numba could not compile this sampler, so it runs on NumPy: {error}"
        warnings.warn(message, RuntimeWarning, stacklevel=2)
        return None


def entry_point(function: Any) -> Any:
    """A result of `compiled` that takes its arguments' types on trust, and so is quick to call."""
    overloads = getattr(function, "overloads", {})
    return next((each.entry_point for each in overloads.values()), function)


def by_address(function: Any) -> Any:
    """A result of `compiled` that is quick to pass to another. It must raise no exception."""
    from numba.core.types.function_type import CompileResultWAP

    return next(map(CompileResultWAP, getattr(function, "overloads", {}).values()), function)


def _type_of(argument: Any) -> Any:
    import numba

    if numba.extending.is_jitted(argument):
        return numba.types.FunctionType(*argument.nopython_signatures)
    return numba.typeof(argument)


def cache_folder() -> Path:
    home = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(os.environ.get("DERIVE_CACHE_DIR") or Path(home, "derive"))


@contextmanager
def _without_collecting() -> Iterator[None]:
    """numba makes so many objects that the garbage collector would take a tenth of its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@cache
@_without_collecting()
def _compiled(function: FunctionType, types: tuple[Any, ...]) -> Callable[..., Any]:
    import numba

    reached: dict[str, Any] = {}
    _reach(function, reached)
    for callee in reached.values():
        if isinstance(callee, FunctionType):
            _allow_calls(callee)
    described = function.__module__, _described(function), *map(_described, reached.values())
    key = repr((described, [*reached], _OPTIONS, _OUTERMOST))
    digest = hashlib.sha256(key.encode()).hexdigest()
    options = _OUTERMOST | _own_options(function)
    try:
        stand_in = _in_file(function, cache_folder() / f"loops_{digest[:32]}.py")
        return numba.njit([types], cache=True, **options)(stand_in)
    except (OSError, RuntimeError):  # there is nowhere to write
        return numba.njit([types], **options)(function)


@cache
def _allow_calls(function: FunctionType) -> None:
    """Let compiled code call a function, which stays as it is for Python."""
    from numba.extending import overload

    options = _OPTIONS | _own_options(function)
    overload(function, jit_options=options, strict=False)(lambda *_, **__: function)


def _own_options(function: FunctionType) -> dict[str, Any]:
    return function.__globals__.get("NUMBA_OPTIONS", {})


def _in_file(function: FunctionType, path: Path) -> FunctionType:
    """A copy of a function that says it is from this file."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    code = function.__code__.replace(co_filename=str(path), co_firstlineno=1)
    return FunctionType(code, function.__globals__)


def _reach(function: FunctionType, found: dict[str, Any]) -> None:
    """Find, by name, the globals that a function reads directly or through those that it calls."""
    names, namespace = function.__code__.co_names, function.__globals__
    used = [namespace[name] for name in names if name in namespace]
    modules = [x for x in used if isinstance(x, ModuleType) and x.__package__ == __package__]
    for holder in namespace, *map(vars, modules):
        for name in sorted(holder.keys() & names):
            key, value = f"{holder['__name__']}.{name}", holder[name]
            if key not in found and _is_compiled_in(value, function):
                found[key] = value
                if isinstance(value, FunctionType):
                    _reach(value, found)


def _is_compiled_in(value: Any, caller: FunctionType) -> bool:
    """Whether it is numbers, a C function, or a function of this package or beside its caller."""
    if isinstance(value, FunctionType):
        return value.__globals__ is caller.__globals__ or value.__module__.startswith(
            f"{__package__}."
        )
    return isinstance(value, int | float | np.ndarray | BuiltinFunctionType | np.ufunc)


def _described(value: Any) -> object:
    """All of a value that decides what is compiled, the same in every process."""
    if not isinstance(value, FunctionType):
        return value.tolist() if isinstance(value, np.ndarray) else repr(value)
    code, options = value.__code__, json.dumps(_own_options(value), default=sorted)
    signature = code.co_argcount, value.__defaults__
    return code.co_code, code.co_consts, code.co_names, signature, options
