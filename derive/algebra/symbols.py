"""Which symbols an expression holds, and what is known of its sign."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import lru_cache

import sympy as sp
from sympy import Expr

from ..records.ranges import Range, value_range

Known = Mapping[Expr, Range]
Targets = frozenset[Expr]


@lru_cache(maxsize=1 << 14)
def symbols_of(expr: Expr) -> Targets:
    """`free_symbols`, remembered: the rules ask this of the same subexpressions again and again."""
    if isinstance(expr, sp.Symbol | sp.MatrixSymbol):
        return frozenset([expr])
    return all_symbols(expr.args)


@lru_cache(maxsize=1 << 14)
def atoms_of(expr: Expr, kind: type) -> frozenset[Expr]:
    """`expr.atoms(kind)`, remembered in the same way, for a kind that has arguments."""
    inner = frozenset().union(*(atoms_of(arg, kind) for arg in expr.args if arg.args))
    return inner | {expr} if isinstance(expr, kind) else inner


def all_symbols(expressions: Iterable[Expr]) -> Targets:
    return frozenset().union(*map(symbols_of, expressions))


def holds(expr: Expr, targets: Targets) -> bool:
    return not targets.isdisjoint(symbols_of(expr))


def by_name(symbols: Iterable[Expr]) -> list[Expr]:
    return sorted(symbols, key=lambda symbol: symbol.name)


@lru_cache(maxsize=1 << 12)
def separate(product: Expr, targets: Targets) -> tuple[Expr, Expr]:
    """The factors of a scalar that are free of the targets, and those that hold them."""
    held, free = sp.sift(sp.Mul.make_args(product), lambda f: holds(f, targets), binary=True)
    return sp.Mul(*free), sp.Mul(*held)


def sign(expr: Expr, known: Known) -> int | None:
    """1 if a scalar is never negative, -1 if it is never positive, and None if that is unknown."""
    low, high = value_range(expr, known)
    if low >= 0:
        return 1
    if high <= 0 or (expr.is_Add and value_range(-expr, known)[0] >= 0):
        return -1
    return None
