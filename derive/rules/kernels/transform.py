"""Changes of variable, for densities that are a named family's in some function of the variable."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import sympy as sp
from sympy import Expr

from ...algebra.equations import isolate, slope_of
from ...algebra.logs import log_of, split_logs
from ...algebra.simplify import collect_logs, shielded, tidy
from ...algebra.substitute import substitute
from ...algebra.symbols import Known, sign
from ...algebra.terms import split
from ...families import densities
from ...records.distribution import Distribution
from ...records.expressions import Scalar
from ...records.family import Domain
from ...records.ranges import range_of
from ..bounds import limit_at, value_at
from ..normalisers import log_density
from ..workspace import Workspace
from .match import MatchTarget


def images(target: MatchTarget) -> Iterator[tuple[Expr, MatchTarget]]:
    """The likely functions of the variable, each with the log density that it would have."""
    variable, known = target.variable, target.space.known
    if variable.is_Matrix or target.support.whole:
        return
    for carrier in dict.fromkeys(_carriers(target.expr, variable, known)):
        ends = _ends(carrier, variable, target.support, known)
        if ends is None:
            continue
        lower, upper = ends[1].lower, ends[1].upper
        if lower.is_finite is not False and lower != -sp.oo:  # make it start at 0
            image = carrier - lower
        else:
            image = carrier if upper == sp.oo else upper - carrier
        if changed := change_variable(target, image, "?image"):
            yield image, changed


def _carriers(expr: Expr, variable: Expr, known: Known) -> list[Expr]:
    """The functions of the variable that stand alone as terms, or within logs and squares."""
    found = []
    for basis in split(expr, frozenset([variable]), known).bases:
        is_square = basis.is_Pow and basis.exp == 2 and basis.base != variable
        if is_square or (isinstance(basis, sp.log) and basis.args[0].is_Add):
            found += _carriers(basis.args[0], variable, known)
        if basis != variable and not basis.has(Scalar, sp.Abs, sp.Max, sp.Min) and not is_square:
            found.append(basis)
    return sorted(found, key=lambda carrier: isinstance(carrier, sp.log))


def _ends(image: Expr, variable: Expr, domain: Domain, known: Known) -> tuple[int, Domain] | None:
    """Whether a monotone function rises or falls, and the values that it takes."""
    direction = sign(_slope(image, variable, known), known)
    if direction is None:
        return None
    first, last = domain.ends[::direction]
    if any(limit_at(image, variable, end).has(sp.nan) for end in (first, last)):
        return None
    lower, upper = value_at(image, variable, first, False), value_at(image, variable, last, True)
    closed = domain.closed if direction == 1 else (domain.closed[1], domain.closed[0])
    return direction, Domain(lower, upper, closed)


def log_jacobian(image: Expr, variable: Expr, known: Known) -> Expr:
    slope = _slope(image, variable, known)
    return log_of(sign(slope, known) * slope, known)


def _slope(image: Expr, variable: Expr, known: Known) -> Expr:
    """The derivative, over a common denominator if it takes that to show its sign."""
    slope = slope_of(image, variable)
    return slope if sign(slope, known) or not slope.is_Add else shielded(sp.together, slope)


def change_variable(target: MatchTarget, image: Expr, name: str) -> MatchTarget | None:
    """The log density of a monotone function of the variable."""
    variable, space = target.variable, target.space
    if not (ends := _ends(image, variable, target.support, space.known)):
        return None
    lowest, highest = range_of(ends[1])
    lowest = 0.0 if ends[1].lower.is_nonnegative else lowest
    new = space.names.symbol(name, variable, (lowest, highest), strict=True)
    if (inverse := isolate(image, new, variable, space.known)) is None:
        return None
    expr = target.expr - log_jacobian(image, variable, space.known)
    expr = split(expr, frozenset([variable]), space.known).whole
    carriers, shift = split(image, frozenset([variable]), space.known)
    if len(carriers) == 1:  # replace it whole, since sympy won't undo every power of a root
        [(carrier, scale)] = carriers.items()
        expr = expr.xreplace({carrier: (new - shift) / scale})
    expr = split_logs(substitute(expr, {variable: inverse}), space.known)
    return MatchTarget(expr, new, ends[1], space)


def through(image: Expr, dist: Distribution, target: MatchTarget, space: Workspace) -> Distribution:
    """The distribution of the target's variable, if `image` has the named distribution `dist`."""
    variable = target.variable
    named = replace(dist, variable=image)
    expr = log_density(named, space) + log_jacobian(image, variable, space.known)
    if variable in (terms := split(expr, frozenset([variable]), space.known)).bases:
        slope = tidy(terms.bases[variable])  # an exponential's Jacobian joins this term
        expr = terms._replace(bases=terms.bases | {variable: slope}).whole
    result = densities.unnamed(collect_logs(expr), variable, target.support, space.known)
    given = tuple(z for z in space.latents_in([image, *dist.given]) if z != variable)
    return replace(result, given=given, image=(image, named))
