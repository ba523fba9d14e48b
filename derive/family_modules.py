"""The modules of the built-in families, with the entropies and divergences that rules derive.

Deriving those takes longer than compiling a whole model. So a written package holds them, and a
class that is compiled in memory derives them when it is first asked for one.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from typing import Any

from .emit.code.cases import snake_case
from .emit.code.family_class import Information, builtin_source, other_parameters, with_components
from .emit.code.loader import load
from .families import BUILTIN
from .rules.expectations.information import divergence, entropy


@cache
def complete_source(name: str) -> str:
    """A family's module. One with two values needs no formulas, since its sums are exact."""
    family = BUILTIN[name][0]
    if family.support.is_binary:
        return builtin_source(name, Information(None, None))
    found = Information(entropy(family), divergence(family, other_parameters(family)))
    return builtin_source(name, found)


@dataclass(frozen=True)
class DerivedOnUse:
    """Stands in a compiled family's class for one attribute of the complete class."""

    family: str
    attribute: str

    def __get__(self, instance: Any, owner: Any) -> Any:
        if instance is None:
            return self
        others = {snake_case(name): builtin_source(name) for name in with_components([self.family])}
        module = load(complete_source(self.family), others)
        return getattr(getattr(module, self.family), self.attribute)
