"""Latents that the data bound, and whole numbers: measure from the bound, or normalise by a sum.

N >= x is in no family's support, but N - x is a count from 0, and u - max(y) is positive. A shift
has no Jacobian, and keeps whole numbers whole.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import sympy as sp
from sympy import Expr

from ...algebra.logs import log_gamma, split_logs
from ...algebra.simplify import tidy
from ...algebra.substitute import substitute
from ...algebra.symbols import all_symbols, symbols_of
from ...algebra.terms import split
from ...families import densities
from ...families.truncation import Bound
from ...records.expressions import LogGamma, LogNormaliser
from ...records.family import Domain
from ...records.ranges import POSITIVE
from ..normalisers import log_normaliser, parameter_conditions
from ..obstacle import Obstacle
from ..workspace import Workspace
from .conditional import Conditional
from .eliminate import Prior, condition, normalise
from .match import MatchTarget, builtin_families, match
from .natural import kernel_and_rest
from .transform import through


def condition_within(target: MatchTarget, prior: Prior, depth: int = 0) -> Conditional:
    """As `condition`, and failing that a named family after a shift, or a kernel and its sum.

    A continuous kernel may have its integral too, if that nests at most `depth` quadratures.
    """
    try:
        if is_bounded(target.support, target.space) and (found := _plainer(target, prior)):
            return found
        return condition(target, prior)
    except Obstacle:
        if found := _shifted(target, prior) or _as_it_stands(target, depth):
            return found
        raise


def shifts(target: MatchTarget) -> Iterator[tuple[Expr, MatchTarget]]:
    """The variable's distance from each end of its support, with the log density of that.

    Whole numbers are counted from 0 and then from 1, since families start at either.
    """
    variable, support, space = target.variable, target.support, target.space
    if variable.is_Matrix or (support.lower.is_number and support.upper.is_number):
        return
    for end, sense in (support.lower, 1), (support.upper, -1):
        if end.is_infinite or end == 0:
            continue
        _note_signs_at(end, target)
        for first in (0, 1) if support.whole else (0,):
            new = space.names.symbol("?shift", variable, POSITIVE, strict=not support.whole)
            expr = _into_gammas(target) if support.whole else target.expr
            expr = substitute(expr, {variable: end + sense * (new - first)})
            moved = replace(
                support,
                lower=sp.Integer(first),
                upper=support.upper - support.lower + first,
                closed=(support.closed[sense < 0], support.closed[sense > 0]),
            )
            changed = MatchTarget(split_logs(expr, space.known), new, moved, space)
            yield sense * (variable - end) + first, changed


def rounded_inwards(bounds: list[Bound], space: Workspace) -> list[Bound]:
    """Bounds on a whole number, as whole numbers: N >= 2.5 is N >= 3."""
    whole = set(space.model.whole)

    def is_whole(value: Expr) -> bool:
        terms = value.as_coefficients_dict().items()
        return all(c.is_Integer and (term == 1 or term in whole) for term, c in terms)

    for reduction in space.reductions:
        if reduction.method in ("max", "min") and is_whole(reduction.values[0]):
            whole |= set(reduction.statistics)
    return [
        bound
        if is_whole(bound.value)
        else bound._replace(value=(sp.ceiling if bound.from_below else sp.floor)(bound.value))
        for bound in bounds
    ]


def is_bounded(support: Domain, space: Workspace) -> bool:
    """Whether the data have a say in where a support ends."""
    return not all_symbols(support.ends) <= space.names.constants


def written_out(target: MatchTarget) -> MatchTarget:
    """The target with no scalar update named, if the data bound it. Otherwise it is unchanged."""
    space, expr = target.space, target.expr
    if not is_bounded(target.support, space):
        return target
    for update in reversed(space.updates):
        if not update.symbol.is_Matrix:
            expr = substitute(expr, {update.symbol: update.value})
    terms = split(split_logs(expr, space.known), frozenset([target.variable]), space.known)
    bases = {basis: tidy(coefficient) for basis, coefficient in terms.bases.items()}
    return replace(target, expr=terms._replace(bases=bases).whole)


def _note_signs_at(end: Expr, target: MatchTarget) -> None:
    """What a log density takes the log of is positive on all of the support, up to its ends.

    So log(u - l) for u >= max(y) shows that max(y) - l is not negative.
    """
    for log in target.expr.atoms(sp.log):
        value = log.args[0].xreplace({target.variable: end})
        if log.args[0].has(target.variable) and value.is_Add and symbols_of(value):
            target.space.known.setdefault(value, POSITIVE)


def _into_gammas(target: MatchTarget) -> Expr:
    """log N as log N! - log (N - 1)! where either is there already, since masses hold those."""
    terms = split(target.expr, frozenset([target.variable]), target.space.known)
    changes = {}
    for basis in terms.bases:
        if isinstance(basis, sp.log):
            [value] = basis.args
            if terms.bases.keys() & {LogGamma(value), LogGamma(value + 1)}:
                changes[basis] = log_gamma(value + 1) - log_gamma(value)
    return terms.whole.xreplace(changes)


def _plainer(target: MatchTarget, prior: Prior) -> Conditional | None:
    """The result of a shift, where `condition` would take another function or a quadrature."""
    dist = condition(replace(target, space=target.space.trial()), prior).distribution
    is_plain = not dist.image and (dist.family.normalised or prior.family)
    return None if is_plain else _shifted(target, prior)


def _shifted(target: MatchTarget, prior: Prior) -> Conditional | None:
    families = [*filter(None, [prior.family]), *builtin_families(target)]
    for image, changed in shifts(target):
        if found := match(changed, (family for family in families if family.name), prior.args):
            result = normalise(found, changed, prior, target.variable)
            dist = through(image, result.distribution, target, target.space)
            return replace(result, distribution=dist)
    return None


def _as_it_stands(target: MatchTarget, depth: int) -> Conditional | None:
    """The target's own terms as a kernel, and their log sum or integral."""
    space, latent = target.space, target.variable
    if latent.is_Matrix or target.labels is not None:
        return None
    kernel, rest = kernel_and_rest(target)
    ends = target.support.ends
    given = tuple(other for other in space.latents_in([kernel, *ends]) if other != latent)
    nested = 1 + len(given) + kernel.has(LogNormaliser)
    if target.support.whole:  # nested sums are too slow unless they end
        depth = 1 if any(end.is_infinite for end in ends) else max(depth, 1)
    if nested > depth or any(z.is_Matrix for z in given):
        return None
    dist = densities.unnamed(kernel, latent, target.support, space.known, normalised=False)
    dist = replace(dist, given=given)
    needs = parameter_conditions(dist, space) if space.improper and not given else []
    return Conditional(
        dist, rest + log_normaliser(dist, space), requirements=tuple(needs), unmatched=True
    )
