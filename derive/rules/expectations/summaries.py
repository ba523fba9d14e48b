"""A distribution's mean, variance and mode as formulas, from its family's own density."""

from __future__ import annotations

from functools import lru_cache

import sympy as sp
from sympy import Expr

from ...algebra.derivatives import NoDerivative, derivative
from ...algebra.equations import isolate
from ...algebra.logs import exp_of
from ...algebra.symbols import sign
from ...families import BUILTIN, densities
from ...families.point import POINT
from ...records.distribution import Distribution
from ...records.family import Family
from ...records.solution import Solution
from .array_summaries import of_array
from .compounds import of_predictive
from .pearson import Summary, of_counts, of_density
from .pieces import about_a_kink, of_truncated
from .transforms import by_tilting, modes_by_image


def summarise(dist: Distribution, solution: Solution | None = None) -> Summary:
    """A vector's variance is its covariance matrix, and a matrix's is that of each entry.

    Given the solution that a predictive is part of, its moments may come from the posterior's.
    """
    if dist.untruncated:
        return of_truncated(dist)
    found = _of(dist.family).at(densities.binding(dist))
    if solution and None in found[:2]:
        return _completed(found, of_predictive(dist, solution, summarise))
    return found


def _completed(found: Summary, more: Summary) -> Summary:
    return Summary(*(new if old is None else old for old, new in zip(found, more, strict=True)))


@lru_cache(maxsize=256)
def _of(family: Family) -> Summary:
    x, support = family.variable, family.support
    if family is POINT:
        return Summary(support.lower, sp.S.Zero, support.lower)
    if x.is_Matrix:
        return of_array(family) if family.builtin else Summary()
    if support == BUILTIN["Categorical"][0].support:
        [p] = family.params
        labels = sp.Dummy("label", integer=True), 0, p.rows - 1
        mean, square = (sp.Sum(labels[0] ** k * p[labels[0], 0], labels) for k in (1, 2))
        return Summary(mean, square - mean**2)
    if any(symbol.is_Matrix for symbol in family.params):
        return Summary()
    log_kernel, known = densities.own_log_density(family), densities.ranges_in(family)
    if support.whole:
        return of_counts(log_kernel, x, support, known)
    if log_kernel.has(sp.cos, sp.sin) and support.upper - support.lower == 2 * sp.pi:
        return _of_angle(family)
    found = _completed(of_density(log_kernel, x, support, known), about_a_kink(family))
    if found.mean is None and family.normalised:
        found = _completed(found, by_tilting(family))
    if found.mode is None:
        found = found._replace(mode=next(modes_by_image(family), None))
    return found if found.mode is not None else found._replace(mode=_only_peak(family))


def _of_angle(family: Family) -> Summary:
    """If the density rises with cos(x - c) alone, c is its mode and its mean direction.

    The variance is the mean squared angle from there.
    """
    x, log_density, lower = family.variable, densities.own_log_density(family), family.support.lower
    cosines = [each for each in log_density.atoms(sp.cos) if each.has(x)]
    if len(cosines) != 1 or cosines[0].args[0].diff(x) not in (1, -1):
        return Summary()
    [cosine], height, t = cosines, sp.Dummy(real=True), sp.Dummy("t", real=True)
    profile, known = log_density.xreplace({cosine: height}), densities.ranges_in(family)
    if profile.has(x) or sign(profile.diff(height), known | {height: (-1.0, 1.0)}) != 1:
        return Summary()
    centre = isolate(cosine.args[0], sp.S.Zero, x, known)
    centre -= 2 * sp.pi * sp.floor((centre - lower) / (2 * sp.pi))
    squares = sp.Integral(t**2 * exp_of(profile.xreplace({height: sp.cos(t)})), (t, -sp.pi, sp.pi))
    return Summary(centre, squares if family.normalised else None, centre)


def _only_peak(family: Family) -> Expr | None:
    """The one zero of the slope, on a support at whose ends the slope has the right signs."""
    x, known, support = family.variable, densities.ranges_in(family), family.support
    try:
        slope = derivative(densities.own_log_density(family), x)
    except NoDerivative:
        return None
    on_log_scale = sp.expand(x * slope) if support.lower == 0 else slope
    root = isolate(on_log_scale, sp.S.Zero, x, known)
    if root is None or support.upper != sp.oo or support.lower not in (0, -sp.oo):
        return None
    falls = sign(sp.factor(on_log_scale.diff(x)), known) == -1
    is_inside = support.lower != 0 or sign(root, known) == 1
    return root if falls and is_inside and root.is_real else None
