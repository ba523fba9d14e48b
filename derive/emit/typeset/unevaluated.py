"""Expressions that stay as they are written. They are fit only for printing."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

import sympy as sp
from sympy import Expr

from .order import flat_factors, has_minus


def product(factors: Iterable[Expr]) -> Expr:
    """The factors multiplied, with their numbers as one and no bracket opened."""
    flat = [part for factor in factors for part in flat_factors(sp.S(factor))]
    number = sp.Mul(*(factor for factor in flat if factor.is_Number))
    kept = [number] * (number != 1) + [factor for factor in flat if not factor.is_Number]
    if len(kept) > 1 and any(factor.is_Matrix for factor in kept):
        return sp.MatMul(*kept)
    return kept[0] if len(kept) == 1 else sp.Mul(*kept, evaluate=False)


def total(terms: Sequence[Expr]) -> Expr:
    """The terms added, with none merged."""
    if len(terms) == 1:
        return terms[0]
    return (sp.MatAdd if terms[0].is_Matrix else sp.Add)(*terms, evaluate=False)


def power(base: Expr, exponent: Expr | int) -> Expr:
    return base if exponent == 1 else sp.Pow(base, exponent, evaluate=False)


def scaled(expr: Expr, number: Expr | int) -> Expr:
    """A multiple of the expression, term by term."""
    if isinstance(expr, sp.Add):
        return total([scaled(term, number) for term in expr.args])
    return product([number, expr])


def negated(expr: Expr) -> Expr:
    return scaled(expr, -1)


def unsigned(term: Expr) -> Expr:
    """A term without its minus sign, if it has one."""
    return negated(term) if has_minus(term) else term


def rebuilt(expr: Expr, args: Sequence[Expr]) -> Expr:
    """The same head on other arguments."""
    if tuple(args) == expr.args:
        return expr
    if isinstance(expr, sp.Add | sp.Mul | sp.Pow | sp.Function | sp.Max | sp.Min):
        return expr.func(*args, evaluate=False)
    return expr.func(*args)


def replaced(expr: Expr, values: Mapping[Expr, Expr]) -> Expr:
    """`xreplace`, with nothing evaluated."""
    if expr in values or not expr.args or expr.is_symbol:
        return values.get(expr, expr)
    return rebuilt(expr, [replaced(arg, values) for arg in expr.args])
