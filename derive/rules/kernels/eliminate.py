"""Find one latent's conditional distribution, and integrate the latent out."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import sympy as sp
from sympy import Expr

from ...algebra import matrices as m
from ...algebra.kernels import centre_of
from ...algebra.logs import split_logs
from ...algebra.substitute import substitute
from ...families import densities
from ...families.truncation import truncated, truncation_of
from ...records.distribution import Distribution
from ...records.family import Family
from ..normalisers import log_normaliser, parameter_conditions
from ..obstacle import Obstacle
from . import complete
from .cases import bernoulli, cases, is_hypothesis, log_sum
from .conditional import Conditional
from .match import Match, MatchTarget, builtin_families, foreign_features, match
from .naming import Updater
from .natural import by_quadrature, normalise_numerically
from .transform import images, through


@dataclass(frozen=True)
class Prior:
    """The family in which a posterior is sought first, and the arguments that it would update."""

    family: Family | None = None
    args: Mapping[str, Expr] = field(default_factory=dict)
    truncated: bool = False

    @classmethod
    def of(cls, dist: Distribution) -> Prior:
        return cls(dist.base.family, dist.base.params, dist.untruncated is not None)


def condition(target: MatchTarget, prior: Prior) -> Conditional:
    """The target as a named family, as one in another variable, or as a truncated one."""
    space = target.space
    if is_hypothesis(target):
        updater = Updater(target.variable, {}, space)
        dist = bernoulli(target, updater)
        remainder = log_sum(*cases(target.expr, target.variable, space.known))
        return Conditional(dist, remainder, updates=tuple(updater.updates))
    families = [*filter(None, [prior.family]), *builtin_families(target), *space.model.families]
    if not prior.truncated:
        if found := match(target, families, prior.args):
            return normalise(found, target, prior, target.variable)
        for image, changed in images(target):
            if found := match(changed, families, prior.args):
                result = normalise(found, changed, prior, target.variable)
                dist = through(image, result.distribution, target, space)
                return replace(result, distribution=dist)
    if not (target.variable.is_Matrix or target.support.whole):
        found = match(target, families, prior.args, truncating=True)
        if found and found.kernel is target.centred:
            return normalise(found, target, prior, target.variable, truncating=True)
        if found and (kernel := by_quadrature(target)):  # with no rows it has no centre to name
            return kernel
        if prior.family is None and (natural := normalise_numerically(target)):
            return natural
    raise Obstacle([target.variable], sp.Tuple(*foreign_features(target, prior.family)), "kernel")


def normalise(
    found: Match, target: MatchTarget, prior: Prior, latent: Expr, truncating: bool = False
) -> Conditional:
    """Name the matched parameters after `latent`. The family's constant then gives the integral."""
    space, pattern, family = target.space, found.pattern, found.pattern.family
    same = prior.family is not None and (
        prior.family.first_spelling is family.first_spelling
        or (prior.family.name is None and family.name is None)
    )
    updater = Updater(
        latent, prior.args if same else {}, space, family.normalised and not truncating
    )
    params, leftover = _named_parameters(found, centre_of(target.variable), updater)
    dist = Distribution(target.variable, family, params, space.latents_in(params.values()))
    constant = pattern.kernel.rest
    if truncating:
        own = Distribution(family.variable, family, pattern.unknowns)
        constant -= substitute(truncation_of(family)[1], densities.binding(own))
        dist = truncated(dist, target.support)
    remainder = found.kernel.rest + leftover - pattern.at(constant, params)
    if not dist.family.normalised:
        remainder += log_normaliser(dist, space)
    needs = parameter_conditions(dist, space) if space.improper and not dist.given else []
    squares = found.kernel.squares
    return Conditional(
        dist,
        split_logs(remainder, space.known),
        squares and squares.precision,
        tuple(updater.updates),
        (*updater.requirements, *needs),
    )


def _named_parameters(
    found: Match, stand_in: Expr, updater: Updater
) -> tuple[dict[str, Expr], Expr]:
    """The parameters, and what completing the square leaves over.

    The centre comes last, so that it can be written with the name of its precision.
    """
    pattern, squares = found.pattern, found.kernel.squares
    domains = {symbol.name: domain for symbol, domain in pattern.family.params.items()}
    params = {
        key: value if value.has(stand_in) else updater.parameter(key, value, domains[key])
        for key, value in found.params.items()
    }
    if squares is None or squares.plain_centre is not None:
        return params, m.ZERO
    square = pattern.kernel.features[0]
    weights = [pattern.at(weight, params) for weight in (square.coefficient, *square.inner[1:])]
    precision = complete.precision_from(weights, squares, updater.space)
    precision = squares.precision if precision.has(stand_in) else precision
    key = next((key for key, value in params.items() if value == stand_in), "centre")
    centre = complete.centre(squares, precision, updater, key)
    value = m.transpose(centre) if squares.flipped else centre
    params = {
        key: substitute(v, {stand_in: value}) if v.has(stand_in) else v for key, v in params.items()
    }
    return params, complete.leftover(squares, precision, centre)
