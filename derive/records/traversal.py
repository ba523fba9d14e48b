"""The expressions in a record, wherever they stand in it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass, replace
from typing import Any, TypeVar

import sympy as sp

from .family import Family

Record = TypeVar("Record")


def mapped(record: Record, rewrite: Callable[[Any], Any]) -> Record:
    """A record with a function applied to each of its expressions. A family's own are left."""

    def walk(part: Any) -> Any:
        if isinstance(part, sp.Basic):
            return rewrite(part)
        if isinstance(part, Mapping):
            return {walk(key): walk(value) for key, value in part.items()}
        if isinstance(part, tuple | list):
            return getattr(part, "_make", type(part))(map(walk, part))
        if is_dataclass(part) and not isinstance(part, Family | type):
            return replace(part, **{f.name: walk(getattr(part, f.name)) for f in fields(part)})
        return part

    return walk(record)


def expressions_in(record: object) -> list[Any]:
    """All that `mapped` would rewrite."""
    found: list[Any] = []

    def kept(expr: sp.Basic) -> sp.Basic:
        found.append(expr)
        return expr

    mapped(record, kept)
    return found
