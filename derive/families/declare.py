"""Assemble a scalar `Family` from a density and comparisons, however those were written."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import sympy as sp
from sympy import Expr

from ..errors import ModelError
from ..records.family import Domain, Family


def declare(
    name: str,
    variable: Expr,
    params: Sequence[Expr],
    limits: Sequence[sp.Rel],
    support: Sequence[sp.Rel],
    density: Expr,
    whole: bool,
) -> Family:
    """The family, in symbols that know their signs.

    A limit that compares a parameter with a number is its domain, and any other a condition.
    A parameter in an end of a mass function's support is a whole number.
    """
    bounds = _support(name, variable, support, whole)
    in_bounds = bounds.lower.free_symbols | bounds.upper.free_symbols
    domains = {p: Domain(whole=whole and p in in_bounds) for p in params}
    conditions = []
    for limit in limits:
        if limit.has(variable):
            raise ModelError(f"a parameter of {name} is bounded by {variable}; use the support")
        param, other = limit.args if limit.rhs.is_number else limit.args[::-1]
        if param in domains and other.is_number:
            domains[param] = domains[param].meet(_support(name, param, [limit], False))
        else:
            conditions.append(limit)
    for param, domain in domains.items():
        if domain.is_empty():
            raise ModelError(f"no value fits the parameter {param} of {name}; correct its bounds")

    signed = {param: domain.symbol(param.name) for param, domain in domains.items()}
    lower, upper = bounds.lower.xreplace(signed), bounds.upper.xreplace(signed)
    bounds = replace(bounds, lower=lower, upper=upper)
    signed[variable] = bounds.symbol(variable.name)
    return Family(
        name,
        signed[variable],
        {signed[param]: domain for param, domain in domains.items()},
        bounds,
        density.xreplace(signed),
        tuple(c.func(*(a.xreplace(signed) for a in c.args), evaluate=False) for c in conditions),
    )


def _support(name: str, variable: Expr, relations: Sequence[sp.Rel], whole: bool) -> Domain:
    ends: dict[bool, tuple[Expr, bool]] = {}
    for relation in relations:
        is_upper = relation.lts == variable
        end = relation.gts if is_upper else relation.lts
        if variable not in relation.args or end.has(variable) or is_upper in ends:
            raise ModelError(
                f"{name} can't have the bound {relation}; give {variable} at most one on each "
                f"side, as in 0 < {variable} < 1"
            )
        closed = relation.rel_op in ("<=", ">=")
        ends[is_upper] = end, closed and not end.is_infinite
    lower, low = ends.get(False, (-sp.oo, False))
    upper, high = ends.get(True, (sp.oo, False))
    return Domain(lower, upper, (low, high), whole).tightened()
