"""Supports that depend on a latent: y <= theta for every row bounds theta by the largest y."""

from __future__ import annotations

import itertools
from dataclasses import replace

import sympy as sp
from sympy import Expr

from ..algebra.equations import isolate
from ..algebra.symbols import Known, Targets, by_name, holds, sign, symbols_of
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
        latent = held[0] if len(held) == 1 else _location(held, domain)
        slope = None if latent is None or latent.is_Matrix else sign(edge.diff(latent), known)
        value = isolate(edge, variable, latent, known) if slope else None
        if slope is None or value is None:
            cause = f"it bounds {variable}, and that bound can't be solved for a single latent"
            raise Obstacle(held, edge, cause)
        bounds.append(Bound(latent, (end == "upper") == (slope > 0), value, end))
    return bounds


def _location(held: list[Expr], domain: Domain) -> Expr | None:
    """The latent that shifts the whole support, as m does [m - h, m + h]."""
    ends = [
        edge for end in ("lower", "upper") for edge in domain.edges(end) if not edge.is_infinite
    ]
    shifts = (z for z in held if not z.is_Matrix and not any((end - z).has(z) for end in ends))
    return None if domain.whole else next(shifts, None)


def own_bounds(bounds: list[Bound], latents: Targets) -> list[Bound]:
    """The bounds on these latents, where all others are held fixed.

    Raises if a bound on another holds one of them, as m >= y - h holds h, since it bounds that too.
    """
    for bound in bounds:
        if bound.latent not in latents and holds(bound.value, latents):
            raise Obstacle(by_name(latents), bound.value, "another latent's bounds hold it")
    return [bound for bound in bounds if bound.latent in latents]


def implied_by(domain: Domain, latents: Targets, known: Known) -> list[Bound]:
    """What it says of the latents that a support which holds them is not empty.

    This is a step of Fourier-Motzkin elimination: each lower bound is below each upper one.
    """
    bounds = []
    for low, high in itertools.product(domain.edges("lower"), domain.edges("upper")):
        if not (low.is_infinite or high.is_infinite):
            width = Domain(upper=high - low)
            bounds += bounds_on_latents(sp.S.Zero, width, latents, known)
    return bounds


def with_common_terms(domain: Domain, latents: Targets) -> Domain:
    """The domain with max(a - h, b - h) as max(a, b) - h, and so for its upper end."""
    for end, pick in ("lower", sp.Max), ("upper", sp.Min):
        parts = [edge.as_independent(*latents, as_Add=True) for edge in domain.edges(end)]
        if latents and len(parts) > 1 and len({held for _, held in parts}) == 1:
            domain = replace(domain, **{end: pick(*(free for free, _ in parts)) + parts[0][1]})
    return domain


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
