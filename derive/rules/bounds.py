"""Supports that depend on a latent: y <= theta for every row bounds theta by the largest y."""

from __future__ import annotations

import sympy as sp
from sympy import Expr

from ..algebra.equations import isolate
from ..algebra.symbols import Known, Targets, by_name, sign, symbols_of
from ..families.truncation import Bound
from ..records.family import Domain
from .obstacle import Obstacle


def bounds_on_latents(
    variable: Expr, domain: Domain, latents: Targets, known: Known
) -> list[Bound]:
    """What it says of the latents that `variable` lies in `domain`."""
    bounds = []
    edges = [(end, edge) for end in ("lower", "upper") for edge in domain.edges(end)]
    for end, edge in edges:
        if not (held := by_name(symbols_of(edge) & latents)):
            continue
        [latent, *others] = held
        slope = None if others or latent.is_Matrix else sign(edge.diff(latent), known)
        value = isolate(edge, variable, latent, known) if slope else None
        if slope is None or value is None:
            cause = f"it bounds {variable}, and that bound can't be solved for a single latent"
            if others:
                cause = (
                    f"an end of the support of {variable} holds several latents, and is derived "
                    "only if that end is itself a latent, with a prior of its own"
                )
            raise Obstacle(held, edge, cause)
        bounds.append(Bound(latent, (end == "upper") == (slope > 0), value, end))
    return bounds


def value_at(expr: Expr, variable: Expr, end: Expr, upwards: bool) -> Expr:
    """A monotone function at an end of its domain, where it is greatest if `upwards`."""
    value = limit_at(expr, variable, end)
    if value.has(sp.zoo, sp.oo, -sp.oo, sp.nan):
        return sp.oo if upwards else -sp.oo
    return value


def limit_at(expr: Expr, variable: Expr, end: Expr) -> Expr:
    """The value at a point, or a ratio's limit at infinity, as of x / (1 + x); NaN if not found."""
    value = expr.xreplace({variable: end})
    if not (end.is_infinite and value.has(sp.nan)):
        return value
    if expr.is_rational_function(variable):
        small = sp.Dummy(positive=True)
        return sp.cancel(expr.xreplace({variable: sp.sign(end) / small})).xreplace({small: 0})
    if expr.is_Add and (joined := sp.logcombine(expr)).is_Function:
        return limit_at(joined, variable, end)
    if expr.is_Add or expr.is_Mul or expr.is_Pow or isinstance(expr, sp.log | sp.exp):
        return expr.func(*(limit_at(arg, variable, end) for arg in expr.args))
    return value
