"""The Normal cdf, in place of a Gaussian kernel's integral or an error function."""

from __future__ import annotations

from functools import lru_cache

import sympy as sp
from sympy import Expr

from ...records.expressions import LogNormaliser, Scalar
from ...records.family import Family
from ...records.solution import Solution
from .order import flat_factors


class NormalCdf(Scalar):
    """`NormalCdf(x)`: the standard Normal's area below x."""


class NormalMass(Scalar):
    """`NormalMass(centre, variance, lower, upper)`: a Normal's area between two ends."""

    @property
    def area(self) -> Expr:
        """The same in terms of the cdf."""
        centre, variance, lower, upper = self.args
        base, exponent = variance.as_base_exp()
        sd = base ** (exponent / 2) if exponent < 0 or base.is_positive else sp.sqrt(variance)
        if upper.is_infinite:
            return NormalCdf((centre - lower) / sd)
        below = 0 if lower.is_infinite else NormalCdf((lower - centre) / sd)
        return NormalCdf((upper - centre) / sd) - below


def as_normal_cdf(expr: Expr) -> Expr | None:
    """c (1 + erf(x)) or c (1 - erf(x)) in terms of the Normal cdf, or None for anything else."""
    if not expr.is_Add:
        return None
    number, rest = expr.as_coeff_Add()
    multiple, erf = rest.as_coeff_Mul()
    if not isinstance(erf, sp.erf) or abs(multiple) != number:
        return None
    return number + multiple * (2 * NormalCdf(sp.sqrt(2) * erf.args[0]) - 1)


def is_normal_area(family: Family) -> bool:
    """Whether a family's kernel is exp(-(x - centre)^2 / (2 variance)) on an interval."""
    return _centre_and_variance(family) is not None


def with_normal_areas(term: Expr, solution: Solution | None) -> list[Expr]:
    """A multiple of such a kernel's log integral as terms in its variance and its area.

    Any other term comes back as it is.
    """
    logs, others = sp.sift(flat_factors(term), lambda f: isinstance(f, LogNormaliser), binary=True)
    if solution is None or len(logs) != 1:
        return [term]
    key, *values = logs[0].args
    family = solution.families[key.name]
    if (moments := _centre_and_variance(family)) is None:
        return [term]
    binding = dict(zip(family.params, values, strict=True))
    ends = family.support.lower, family.support.upper
    centre, variance, lower, upper = (each.xreplace(binding) for each in (*moments, *ends))
    mass = NormalMass(centre, variance, lower, upper)
    compact = NormalMass(sp.together(centre), sp.together(variance), lower, upper)
    area = mass.area if lower.is_infinite or upper.is_infinite else compact
    factors = sp.S(2), sp.pi, *sp.Mul.make_args(sp.together(variance))
    powers = (factor.as_base_exp() for factor in factors)
    scale = [exponent * sp.log(base) / 2 for base, exponent in powers]
    return [sp.Mul(*others) * each for each in (*scale, sp.log(area))]


@lru_cache(maxsize=64)
def _centre_and_variance(family: Family) -> tuple[Expr, Expr] | None:
    x, density = family.variable, family.density
    if x.is_Matrix or family.support.whole or not isinstance(density, sp.exp):
        return None
    coefficient, square = density.exp.as_independent(x, as_Add=False)
    if not (square.is_Pow and square.exp == 2 and coefficient.is_negative):
        return None
    offset, multiple = square.base.as_independent(x, as_Add=True)
    return (-offset * x / multiple, -1 / (2 * coefficient)) if multiple in (x, -x) else None
