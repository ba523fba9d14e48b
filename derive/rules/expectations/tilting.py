"""The moments of a distribution, from its own density.

Tilt the density q by exp(t f). The log of the integral of q exp(t f) has the slope E[f] at t = 0,
and the second derivative Var[f]. Matching the tilted kernel gives that integral, so there is no
table of moments. A density that is one square gives its mean and covariance at sight.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import lru_cache

import sympy as sp
from sympy import Expr

from ...algebra import matrices as m
from ...algebra.components import each, part
from ...algebra.derivatives import NoDerivative, derivative
from ...algebra.simplify import tidy
from ...algebra.squares import Squares, find_squares
from ...algebra.substitute import substitute
from ...algebra.symbols import symbols_of
from ...algebra.terms import split
from ...families import densities
from ...records.distribution import Distribution
from ...records.expressions import Definite, Each, Square, Total, renamed
from ...records.family import Family
from ...records.model import Model
from ...records.ranges import POSITIVE, value_range
from ..kernels.eliminate import Prior, condition
from ..kernels.match import MatchTarget
from ..obstacle import Obstacle
from ..workspace import Workspace
from .averaging import average

TILT = sp.Symbol("?tilt", positive=True)
NO_MODEL = Model("", "", "", {}, (), {}, (), (), ())


def expectation(expr: Expr, dist: Distribution, space: Workspace) -> Expr:
    """E[expr], for a scalar `expr`, where `dist` is the distribution of its variable.

    All other symbols are held fixed. For a chain of distributions, take the inner one first.

    Raises:
        Obstacle: a term's expectation has no closed form.
    """
    return average(expr, dist.variable, MomentsOf(dist), space.known)


@dataclass(frozen=True)
class MomentsOf:
    """A distribution's moments, in its parameters."""

    dist: Distribution

    def mean(self, feature: Expr) -> Expr:
        return self._in_parameters(feature, order=1)[0]

    def covariance(self, feature: Expr) -> tuple[Expr, Expr]:
        rows, columns = self._in_parameters(feature, order=2)
        return rows, columns

    def _in_parameters(self, feature: Expr, order: int) -> list[Expr]:
        """They are derived once for the family, in symbols that no model can have."""
        family, variable = self.dist.family, self.dist.variable
        general = _with_unknowns(family, m.shape(variable))
        values = {general.params[key]: value for key, value in self.dist.params.items()}
        values = densities.sizes_from(values.items()) | values | {general.variable: variable}
        own = {value: symbol for symbol, value in values.items() if value.is_symbol}
        found = None
        if family.normalised:
            found = _cumulant(family, m.shape(variable), feature.xreplace(own), order)
        if found is None:
            cause = "the expectation of one of its terms has no closed form"
            raise Obstacle([variable], feature, cause)
        return [tidy(substitute(value, values)) for value in found]


@lru_cache(maxsize=256)
def _with_unknowns(family: Family, shape: tuple[Expr, Expr]) -> Distribution:
    """The family's distribution of a variable of this shape, with an unknown for each parameter."""
    own_shape = zip(m.shape(family.variable), shape, strict=True)
    sizes = {own: size for own, size in own_shape if own.is_Symbol}

    params = {s.name: renamed(s, f"?own {s.name}", sizes) for s in family.params}
    return Distribution(renamed(family.variable, "?variable", sizes), family, params)


@lru_cache(maxsize=1024)
def _cumulant(
    family: Family, shape: tuple[Expr, Expr], feature: Expr, order: int
) -> tuple[Expr, ...] | None:
    """A feature's mean (order 1) or the two factors of its covariance (2), if they have a form."""
    dist = _with_unknowns(family, shape)
    space = replace(Workspace.of(NO_MODEL), naming=False)
    values = densities.binding(dist)
    space.known.update({e.xreplace(values): r for e, r in densities.ranges_in(family).items()})
    log_density = densities.log_kernel(dist, space.known)
    if (square := _only_square(log_density, dist, space)) and (
        found := _at_sight(square, feature, order)
    ):
        return found
    if feature.is_Matrix and order == 2:
        return None
    direction, scalar = _along_a_direction(feature)
    if direction is not None:
        space.known[direction] = POSITIVE
    # A tilt towards smaller values keeps the integral finite, and the parameters' signs known.
    sense = 1 if value_range(scalar, space.known)[0] < 0 else -1
    target = MatchTarget(
        log_density + sense * TILT * scalar, dist.variable, densities.support(dist), space
    )
    try:
        tilted = condition(target, Prior.of(dist))
        slope = tilted.remainder
        for _ in range(order):
            slope = sense * derivative(slope, TILT)
    except (Obstacle, NoDerivative):
        return None
    slope = substitute(slope, {TILT: m.ZERO})
    if slope.has(sp.nan, sp.zoo, sp.oo, -sp.oo) or _is_on_an_edge(tilted.distribution):
        return None
    if direction is None:
        return (slope, m.ONE)[:order]
    gradient = _gradient(slope, direction, space)
    return None if gradient is None else (gradient,)


def _only_square(log_density: Expr, dist: Distribution, space: Workspace) -> Squares | None:
    """The square, if the variable is Gaussian, or if its log is."""
    variable, support = dist.variable, densities.support(dist)
    terms = split(log_density, frozenset([variable]), space.known)
    found = find_squares(terms, variable, frozenset(), space.known)
    if not found or support.whole or support.structure or support.upper != sp.oo:
        return None
    square, others = found
    if square.carrier in (variable, m.transpose(variable)):
        is_whole_density = not others.bases and support.lower == -sp.oo
    else:  # the other term must be the Jacobian
        jacobian = {square.carrier: -1}
        is_log = square.carrier == sp.log(variable) and support.lower == 0
        is_whole_density = is_log and others.bases == jacobian
    return square if is_whole_density and square.plain_centre is not None else None


def _at_sight(square: Squares, feature: Expr, order: int) -> tuple[Expr, ...] | None:
    """A Gaussian's centre, its covariance, or its second moment."""
    carrier, centre = square.carrier, square.plain_centre
    assert centre is not None
    rows, columns = m.inverse(square.precision), m.inverse(square.shared)
    if square.flipped:
        carrier, rows, columns = m.transpose(carrier), columns, rows
    if m.shape(carrier)[1] == 1:
        rows, columns = m.times(rows, columns), m.ONE
    if feature == carrier:
        return (centre,) if order == 1 else (rows, columns)
    if not carrier.is_Matrix and feature == carrier**2 and order == 1:
        return (centre**2 + rows,)
    return None


def _along_a_direction(feature: Expr) -> tuple[Expr | None, Expr]:
    """An arbitrary vector or matrix T, and the scalar tr(T' feature). A scalar needs no T."""
    if not feature.is_Matrix:
        return None, feature
    if feature.cols == 1:
        direction = sp.MatrixSymbol("?direction", *feature.shape)
        component = feature.args[0] if isinstance(feature, Each) else part(feature)
        return direction, Total(part(direction) * component, feature.rows)
    direction = Definite("?direction", *feature.shape)
    return direction, m.square(sp.Identity(feature.rows), feature, direction)


def _gradient(slope: Expr, direction: Expr, space: Workspace) -> Expr | None:
    """The G for which a slope is tr(T' G), whatever the direction T."""
    bases, rest = split(slope, frozenset([direction]), space.known)
    terms = []
    for basis, coefficient in bases.items():
        if basis == Total(part(direction), direction.rows) and direction.cols == 1:
            return None if rest != 0 or len(bases) > 1 else _as_vector(coefficient, direction.rows)
        if not (isinstance(basis, Square) and isinstance(basis.args[0], sp.Identity)):
            return None
        others = [side for side in basis.args[1:] if direction not in symbols_of(side)]
        if len(others) != 1 or direction not in basis.args:
            return None
        terms.append(m.times(coefficient, others[0], basis.args[0]))
    return m.plus(*terms) if terms and rest == 0 else None


def _as_vector(component: Expr, size: Expr) -> Expr:
    """The vector with this component, kept as one formula if it is a sum."""
    return Each(component, size) if component.is_Add else each(component, size)


def _is_on_an_edge(tilted: Distribution) -> bool:
    """Whether, with no tilt, a parameter is at an open end, where the constant has no slope."""
    named = tilted.base
    for symbol, domain in named.family.params.items():
        value = substitute(named.params[symbol.name], {TILT: m.ZERO})
        if value == domain.lower and not domain.closed[0]:
            return True
    return not tilted.family.normalised
