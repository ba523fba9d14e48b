"""Pickling for classes that were compiled in memory, which no other process could import."""

import copyreg
import sys
from collections.abc import Callable
from typing import Any


class Portable(type):
    """A class that pickles as its module's `__recipe__ = (function, args)`, if there is one."""


def _rebuild(function: Callable[..., Any], args: tuple[Any, ...], name: str) -> type:
    return getattr(function(*args), name)


def _reduce(cls: Portable) -> Any:
    recipe = getattr(sys.modules[cls.__module__], "__recipe__", None)
    return cls.__qualname__ if recipe is None else (_rebuild, (*recipe, cls.__name__))


copyreg.pickle(Portable, _reduce)
