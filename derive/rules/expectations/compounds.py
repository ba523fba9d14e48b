"""The mean and variance of a predictive in no family, by the laws of total mean and variance."""

from __future__ import annotations

from collections.abc import Callable

import sympy as sp
from sympy import Expr

from ...families.truncation import distribution_of
from ...records.distribution import Distribution
from ...records.solution import ClosedForm, Solution
from .pearson import Summary


def of_predictive(
    dist: Distribution, solution: Solution, summarise: Callable[[Distribution], Summary]
) -> Summary:
    """Found where the row's moments are polynomials in one latent, whose own moments are finite."""
    model = solution.model
    if type(solution) is not ClosedForm or not model.is_flat:
        return Summary()
    names = [name for name, each in solution.predictives.items() if each is dist]
    draws = [draw for draw in model.draws_of("observed") if draw.variable.name in names]
    if len(draws) != 1 or len(draws[0].calls) != 1 or dist.variable.is_Matrix:
        return Summary()
    [call] = draws[0].calls
    if call.event is not None:
        return Summary()
    mean, variance, _ = summarise(distribution_of(dist.variable, call, model))
    random = {v.symbol: v.name for v in model.having("latent", "observed")}

    def average(expr: Expr) -> Expr | None:
        held = expr.free_symbols & random.keys()
        if not held:
            return expr
        latent, *others = held
        marginal = solution.marginals.get(random[latent])
        if others or latent.is_Matrix or not isinstance(marginal, Distribution):
            return None
        if not expr.is_polynomial(latent) or (degree := sp.degree(expr, latent)) > 2:
            return None
        centre, spread, _ = summarise(marginal)
        if not all(map(_is_finite, (centre, spread)[:degree])):
            return None
        curvature = sp.factor(expr.diff(latent, 2) / 2)
        return expr.xreplace({latent: centre}) + (curvature * spread if degree == 2 else 0)

    if not _is_finite(mean) or (centre := average(mean)) is None:
        return Summary()
    within = average(variance) if _is_finite(variance) else None
    between = average((mean - (stand_in := sp.Dummy(real=True))) ** 2)
    if within is not None and between is not None:
        return Summary(centre, within + between.xreplace({stand_in: centre}))
    # Without a variance, the two sides of a signed variable may both diverge.
    return Summary(centre if dist.family.support.lower.is_nonnegative else None)


def _is_finite(moment: Expr | None) -> bool:
    return moment not in (None, sp.nan, sp.oo, -sp.oo) and not sp.S(moment).has(sp.Piecewise)
