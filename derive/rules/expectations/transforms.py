"""Moments from the Mellin and Laplace transforms of a density, and summaries by way of an image.

The density times a power of x, or times exp(t x), is often a known kernel again. Its constant then
gives the transform, and the domain of its parameters says where that is finite.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

import sympy as sp
from sympy import Expr

from ...algebra.equations import isolate, slope_of
from ...algebra.logs import exp_of
from ...algebra.symbols import sign
from ...families import densities
from ...records.expressions import LogGamma
from ...records.family import Family
from ..kernels.conditional import Conditional
from ..kernels.eliminate import Prior, condition
from ..kernels.match import MatchTarget
from ..kernels.transform import change_variable, images, log_jacobian
from ..obstacle import Obstacle
from .information import in_own_symbols, workspace_of
from .pearson import Summary, cases, clipped_root, is_positive, rate_of_fall
from .tilting import TILT, MomentsOf


def by_tilting(family: Family) -> Summary:
    """The mean and the variance of a normalised density."""
    if _lacks_a_mean(family):
        return Summary(sp.oo, sp.oo)
    return _by_powers(family) if family.support.lower == 0 else _by_cumulants(family)


def _target(family: Family, tilt: Expr = sp.S.Zero) -> MatchTarget:
    log_kernel = densities.own_log_density(family) + tilt
    return MatchTarget(log_kernel, family.variable, family.support, workspace_of(family))


def _tilted(family: Family, tilt: Expr) -> Conditional | None:
    """A built-in family comes first, since its parameters' domain is where it is proper."""
    own = Prior.of(in_own_symbols(family))
    for prior in [own] if family.builtin else [Prior(), own]:
        with suppress(Obstacle):
            found = condition(_target(family, tilt), prior)
            if found.distribution.family.normalised:
                return found
    return None


def _by_powers(family: Family) -> Summary:
    if not (first := _power_moment(family, 1)):
        return Summary()
    mean = cases(first, otherwise=sp.oo)
    if not (second := _power_moment(family, 2)):
        return Summary(mean, sp.oo if mean == sp.oo else None)
    return Summary(mean, cases((second[0] - first[0] ** 2, second[1]), otherwise=sp.oo))


def _power_moment(family: Family, order: int) -> tuple[Expr, sp.Basic] | None:
    """E x^order, and the condition for it to be finite."""
    if not (tilted := _tilted(family, order * sp.log(family.variable))):
        return None
    named, known = tilted.distribution.base, densities.ranges_in(family)
    lowest = ((named.params[s.name], domain.lower) for s, domain in named.family.params.items())
    exists = sp.And(*(is_positive(value - low, known) for value, low in lowest if low != -sp.oo))
    if exists is not sp.true and not named.family.builtin:  # its domain may be needlessly narrow
        return None
    logs = sp.expand(tilted.remainder)
    rest, gammas = logs.as_independent(LogGamma, as_Add=True)
    if len(gammas.atoms(LogGamma)) > 1:  # each alone would overflow
        return sp.powsimp(exp_of(rest)) * sp.exp(gammas, evaluate=False), exists
    return sp.powsimp(exp_of(logs.replace(LogGamma, lambda z: sp.log(sp.gamma(z))))), exists


def _by_cumulants(family: Family) -> Summary:
    """The variance is the second derivative of the log of E exp(t x), at t = 0."""
    try:
        mean = MomentsOf(in_own_symbols(family)).mean(family.variable)
    except Obstacle:
        return Summary()
    if not (tilted := _tilted(family, TILT * family.variable)):
        return Summary(mean)
    variance = tilted.remainder.replace(LogGamma, sp.loggamma).diff(TILT, 2).subs(TILT, 0)
    is_formula = not variance.has(sp.Derivative, sp.nan, sp.zoo, sp.oo)
    return Summary(mean, sp.factor(variance) if is_formula else None)


def _lacks_a_mean(family: Family) -> bool:
    """Whether it has no mean: it falls no faster than 1 / x^2, or its log has a power tail."""
    x, support = family.variable, family.support
    if support.upper != sp.oo or support.lower == -sp.oo:
        return False
    if ratio := rate_of_fall(densities.own_log_density(family), x):
        N, D = ratio
        if sp.degree(D, x) == sp.degree(N, x) + 1 and (sp.LC(N, x) - 2).is_nonpositive:
            return True
    for image, changed in images(_target(family)):
        reciprocal = sp.cancel(1 / slope_of(image, x))
        is_log = reciprocal.is_polynomial(x) and sp.degree(reciprocal, x) == 1
        if is_log and (ratio := rate_of_fall(changed.expr, changed.variable)):
            return sp.degree(ratio[1], changed.variable) > sp.degree(ratio[0], changed.variable)
    return False


def modes_by_image(family: Family) -> Iterator[Expr]:
    """The mode, by each monotone function of the variable in which the slope has a linear sign."""
    target, x = _target(family), family.variable
    known = target.space.known
    for image, _ in images(target):
        # The height is wanted as a function of the image, and not the image's own density.
        height = target.expr + log_jacobian(image, x, known)
        changed = change_variable(MatchTarget(height, x, family.support, target.space), image, "?u")
        if changed is None or not (ratio := rate_of_fall(changed.expr, changed.variable)):
            continue
        (N, D), u, values = ratio, changed.variable, changed.support
        if sp.degree(N, u) != 1 or sign(sp.factor(D), known) != 1:
            continue
        if sign(sp.factor(sp.LC(N, u)), known) == 1:
            inverse = isolate(image, u, x, known)
            ends = family.support.ends[:: sign(slope_of(image, x), known)]
            back = dict(zip(values.ends, ends, strict=True))
            peak = clipped_root(N, u, values, known)
            assert inverse is not None and peak is not None
            pairs = peak.args if isinstance(peak, sp.Piecewise) else [(peak, True)]
            places = (back.get(v, sp.expand_power_base(inverse.xreplace({u: v}))) for v, _ in pairs)
            yield sp.Piecewise(*zip(places, (condition for _, condition in pairs), strict=True))
