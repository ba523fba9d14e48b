"""Distributions within further bounds, and the distribution that a model's call stands for."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import sympy as sp
from sympy import Expr

from ..algebra.substitute import substitute
from ..algebra.symbols import Known, sign
from ..algebra.terms import split
from ..records.distribution import Distribution
from ..records.family import Domain, Family
from ..records.model import Call, Draw, Model, Variable
from ..records.ranges import range_of
from ..records.references import bases_in
from .densities import own_log_density, ranges_in, support


class Bound(NamedTuple):
    """latent >= value if `from_below`, else latent <= value.

    If it comes from a row, `end` says which end of the row's support held the latent.
    """

    latent: Expr
    from_below: bool
    value: Expr
    end: str = ""


def narrowed(domain: Domain, bounds: Iterable[Bound], known: Known) -> Domain:
    """A latent's domain within further bounds."""
    for bound in bounds:
        end, pick, sense = ("lower", sp.Max, 1) if bound.from_below else ("upper", sp.Min, -1)
        old = getattr(domain, end)
        tighter = old.is_infinite or sign(sense * (bound.value - old), known) == 1
        closed = (domain.closed[0] or bound.from_below, domain.closed[1] or not bound.from_below)
        domain = replace(
            domain, closed=closed, **{end: bound.value if tighter else pick(old, bound.value)}
        )
    return domain


@lru_cache(maxsize=64)
def truncation_of(family: Family) -> tuple[Family, Expr]:
    """A family's kernel between two bounds, and the terms of its log density left out of that."""
    own = family.variable
    terms = split(own_log_density(family), frozenset([own]), ranges_in(family))
    kernel = terms.varying
    params = {symbol: domain for symbol, domain in family.params.items() if kernel.has(symbol)}
    names = {symbol.name for symbol in params}
    ends = [sp.Symbol(name + "_" * (name in names), real=True) for name in ("lower", "upper")]
    domain = Domain(ends[0], ends[1], closed=(True, True), whole=family.support.whole)
    density = sp.exp(kernel, evaluate=False)
    params |= dict.fromkeys(ends, Domain())
    return Family(None, own, params, domain, density, normalised=False), terms.rest


def truncated(dist: Distribution, domain: Domain) -> Distribution:
    family, _ = truncation_of(dist.family)
    *kept, lower, upper = (symbol.name for symbol in family.params)
    params = {name: dist.params[name] for name in kept} | {lower: domain.lower, upper: domain.upper}
    return Distribution(dist.variable, family, params, dist.given, untruncated=dist)


def distribution_of(variable: Expr, call: Call, model: Model) -> Distribution:
    """The distribution that a call stands for, before any censoring."""
    dist = Distribution(variable, call.family, {k: substitute(v, {}) for k, v in call.args.items()})
    ends = (True, call.lower), (False, call.upper)
    if not (bounds := [Bound(variable, below, end) for below, end in ends if end is not None]):
        return dist
    known = {v.symbol: range_of(v.domain) for v in model.having("constant")}
    return truncated(dist, narrowed(support(dist), bounds, known))


def support_of(draw: Draw, model: Model) -> Domain:
    """The support of a draw from one family, at its arguments and after any truncation."""
    return support(distribution_of(draw.symbol, draw.calls[0], model))


def names_bounding(draw: Draw, model: Model) -> frozenset[Expr]:
    """The names on which a draw's support depends. An improper prior has none."""
    return bases_in(support_of(draw, model).ends if draw.calls else ())


def is_unbounded(variable: Variable, model: Model) -> bool:
    """Whether a drawn name may be any real number, whatever the constants are.

    Its domain alone can't show that: Uniform(a, b) has the whole line for its domain.
    """
    supports = (support_of(draw, model) for draw in model.draws_for(variable) if draw.calls)
    return variable.domain == Domain() and all(end.is_infinite for s in supports for end in s.ends)
