"""Derive conjugate Bayesian formulas from a prior and a likelihood. Start at `driver`."""

import importlib
from typing import TYPE_CHECKING, Any

from .errors import ModelError, NotConjugate

if TYPE_CHECKING:
    from .driver import derive, gibbs, variational
    from .families.from_sympy import Family

__all__ = ["Family", "ModelError", "NotConjugate", "derive", "gibbs", "variational"]

# Pickles of compiled classes name `_recompile`.
_HOMES = dict.fromkeys(["derive", "gibbs", "variational", "_recompile"], ".driver")
_HOMES["Family"] = ".families.from_sympy"


def __getattr__(name: str) -> Any:
    """The engine loads when it is first used, so that `derive --help` doesn't wait for sympy."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name], __name__), name)
