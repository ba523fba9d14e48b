"""The built-in families, each read from its declaration when it is first asked for."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from importlib.resources import files

import sympy as sp

from .arrays import ARRAY_FAMILIES
from .family import POSITIVE, Family

_TEXT = (files(__package__) / "scalar.families").read_text(encoding="utf-8")
_BLOCKS = {match[1]: match[0] for match in re.finditer(r"(?m)^family (\w+).*(?:\n .*)+", _TEXT)}

# A later spelling replaces the last parameter: its keyword, and the old one as a power of it.
_SPREADS = {"var": sp.S.Half, "precision": -sp.S.Half}
_SPELLINGS = {
    "Normal": _SPREADS,
    "LogNormal": _SPREADS,
    "HalfNormal": _SPREADS,
    "Gamma": {"scale": -1},
    "Exponential": {"scale": -1},
}


@functools.cache
def _spellings(name: str) -> tuple[Family, ...]:
    # The notation is built on this package, so it can't be imported along with it.
    from ..notation.blocks import read_block
    from ..notation.parser import parse

    if name in ARRAY_FAMILIES:
        return ARRAY_FAMILIES[name]()
    first = replace(read_block(parse(_BLOCKS[name]).blocks[0]), builtin=True)
    *kept, old = first.params
    spellings = [first]
    for keyword, power in _SPELLINGS.get(name, {}).items():
        new = POSITIVE.symbol(keyword)
        spellings.append(
            replace(
                first,
                params={param: first.params[param] for param in kept} | {new: POSITIVE},
                density=first.density.xreplace({old: new**power}),
                first=(first, {param.name: param for param in kept} | {old.name: new**power}),
            )
        )
    return tuple(spellings)


class _Builtin(Mapping[str, tuple[Family, ...]]):
    def __getitem__(self, name: str) -> tuple[Family, ...]:
        return _spellings(name)

    def __iter__(self) -> Iterator[str]:
        return iter((*_BLOCKS, *ARRAY_FAMILIES))

    def __len__(self) -> int:
        return len(_BLOCKS) + len(ARRAY_FAMILIES)


BUILTIN: Mapping[str, tuple[Family, ...]] = _Builtin()
"""Each family's spellings, by name. Scalar families come first."""
