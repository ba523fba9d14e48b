"""The mean, variance and mode of a density whose log has a rational slope, as most families' do.

If p' / p = -N / D, then integrating (g D p)' gives E[g' D + g (D' - N)] = 0 (Pearson, 1895). For a
linear N and a quadratic D, g = 1 and g = x give the first two moments, and show when they exist.
Counts obey the same with p(x + 1) / p(x) = A / B (Ord, 1967): E[g(x + 1) A(x) - g(x) B(x - 1)] = 0.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import sympy as sp
from sympy import Expr

from ...algebra.derivatives import NoDerivative, derivative
from ...algebra.logs import exp_of
from ...algebra.symbols import Known, sign
from ...algebra.terms import split
from ...records.expressions import LogGamma
from ...records.family import Domain


class Summary(NamedTuple):
    """Each is None if no closed form was found, and is nan or oo where it does not exist."""

    mean: Expr | None = None
    variance: Expr | None = None
    mode: Expr | None = None

    def at(self, values: Mapping[Expr, Expr]) -> Summary:
        """The same formulas, with values in place of some symbols."""
        return Summary(*(each if each is None else each.xreplace(values) for each in self))


def of_density(log_kernel: Expr, x: Expr, support: Domain, known: Known) -> Summary:
    if (ratio := rate_of_fall(log_kernel, x)) is None:
        return Summary()
    (N, D), lower, upper = ratio, support.lower, support.upper
    mode = clipped_root(N, x, support, known) if not D.has(x) else None
    for end in lower, upper:  # so that D p vanishes there
        if not end.is_infinite and not _vanishes(D, x, end):
            N, D = N * (x - end), D * (x - end)
    if not upper.is_infinite and (sp.degree(D, x) == 1 or not lower.is_infinite):
        N, D = -N, -D  # D is now positive on the support
    if sp.degree(D, x) > 2 or sp.degree(N, x) > 1:
        return Summary(mode=mode if mode is not None else _positive_root(N, D, x, support, known))
    drift = D.diff(x) - N
    heavy = sp.degree(D, x) == 2 and (upper - lower).is_infinite
    moments = _moments(drift, D + x * drift, x, support, heavy, known)
    return moments._replace(mode=clipped_root(N, x, support, known))


def of_counts(log_kernel: Expr, x: Expr, support: Domain, known: Known) -> Summary:
    A = B = sp.S.One  # both are positive within the support, as the gammas' arguments are
    for basis, power in split(log_kernel, frozenset([x]), known).bases.items():
        if basis == x:
            A *= exp_of(sp.expand_mul(power))
        elif isinstance(basis, LogGamma) and power.is_Integer and basis.args[0].diff(x) in (1, -1):
            slope = basis.args[0].diff(x)
            factor = (basis.args[0] + (slope - 1) / 2) ** abs(power)
            A, B = (A * factor, B) if slope * power > 0 else (A, B * factor)
        else:
            return Summary()
    if support.is_binary:
        p = sp.factor((A / (A + B)).subs(x, 0))
        return Summary(p, p * (1 - p), sp.Piecewise((1, p >= sp.S.Half), (0, True)))
    lower, upper = support.ends
    if not lower.is_infinite and not _vanishes(B, x, lower - 1):  # so no term lies beyond an end
        A, B = A * (x - lower + 1), B * (x - lower + 1)
    if not upper.is_infinite and not _vanishes(A, x, upper):
        A, B = A * (upper - x), B * (upper - x)
    before = B.subs(x, x - 1)
    heavy = sp.degree(B, x) == 2 and upper.is_infinite
    moments = _moments(A - before, (x + 1) * A - x * before, x, support, heavy, known)
    fall = sp.Poly(B - A, x)
    if not log_kernel.has(x):
        return moments._replace(mode=cases((lower, sp.Eq(lower, upper))))
    if fall.degree() != 1:
        return moments
    peak = sp.Max(lower, sp.Min(upper, sp.floor(sp.factor(-fall.nth(0) / fall.nth(1))) + 1))
    return moments._replace(mode=cases((peak, is_positive(fall.nth(1), known))))


def is_positive(value: Expr, known: Known) -> sp.Basic:
    value = sp.factor(value)
    found = sign(value, known) if value != 0 else -1
    if found is not None:
        return sp.sympify(found == 1)
    factors = sp.Mul.make_args(value)
    return sp.Mul(*(-1 if f.is_negative else f for f in factors if not f.is_positive)) > 0


def cases(*pairs: tuple[Expr, sp.Basic], otherwise: Expr = sp.nan) -> Expr:
    return sp.Piecewise(*pairs, (otherwise, True))


def rate_of_fall(log_kernel: Expr, x: Expr) -> tuple[Expr, Expr] | None:
    """The polynomials N and D for which p' / p = -N / D, if there are any. D is monic."""
    try:
        ratio = -derivative(log_kernel, x)
    except NoDerivative:
        return None
    if not ratio.is_rational_function(x):
        return None
    above, below = sp.fraction(sp.cancel(ratio))
    leading = sp.Poly(below, x).LC()
    return above / leading, below / leading


def _vanishes(polynomial: Expr, x: Expr, end: Expr) -> bool:
    """Whether it is 0 at an end, whichever branch of a maximum or a minimum that takes."""
    for branching in end.atoms(sp.Max, sp.Min):
        return all(_vanishes(polynomial, x, end.xreplace({branching: a})) for a in branching.args)
    return sp.cancel(polynomial.subs(x, end)) == 0


def _moments(
    first: Expr, second: Expr, x: Expr, support: Domain, heavy: bool, known: Known
) -> Summary:
    """From a line and a quadratic whose means are 0. A power tail needs them both to fall."""
    line, square = sp.Poly(first, x), sp.Poly(second, x)
    ends = support.lower.is_infinite, support.upper.is_infinite
    diverged = sp.nan if all(ends) else -sp.oo if ends[0] else sp.oo
    if line.degree() > 1 or square.degree() > 2:
        return Summary()
    if line.degree() < 1:
        return Summary(diverged, abs(diverged)) if heavy else Summary()
    mean = sp.factor(-line.nth(0) / line.nth(1))
    has_mean, has_variance = (
        is_positive(-leading, known) if heavy else sp.true
        for leading in (line.nth(1), square.nth(2))
    )
    variance = sp.factor(-(square.nth(0) + square.nth(1) * mean) / square.nth(2) - mean**2)
    return Summary(
        cases((mean, has_mean), otherwise=diverged),
        cases((variance, has_variance), (sp.oo, has_mean), otherwise=abs(diverged)),
    )


def clipped_root(N: Expr, x: Expr, support: Domain, known: Known) -> Expr | None:
    """The mode of a density that falls where the line N is positive; nan if it has no one peak."""
    line, lower, upper = sp.Poly(N, x), support.lower, support.upper
    if line.degree() > 1:
        return None
    if line.degree() < 1:
        return cases((lower, is_positive(N, known)), (upper, is_positive(-N, known)))
    early, late = (
        sp.sign(end) * line.nth(1) if end.is_infinite else N.subs(x, end) for end in (lower, upper)
    )
    rises = sp.true if lower.is_infinite else is_positive(-early, known)
    falls = sp.true if upper.is_infinite else is_positive(late, known)
    root = sp.factor(-line.nth(0) / line.nth(1))
    return cases((root, rises & falls), (lower, falls), (upper, rises))


def _positive_root(N: Expr, D: Expr, x: Expr, support: Domain, known: Known) -> Expr | None:
    """The mode of a density on the positive numbers, if N is a quadratic with one root there."""
    quadratic = sp.Poly(N, x)
    if quadratic.degree() != 2 or support.ends != (0, sp.oo):
        return None
    a, b, c = quadratic.all_coeffs()
    if not sp.Poly(D, x).is_monomial or (sign(a, known), sign(c, known)) != (1, -1):
        return None
    return (sp.sqrt(b**2 - 4 * a * c) - b) / (2 * a)
