"""Find one latent's conditional distribution, and integrate the latent out."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import sympy as sp
from sympy import Expr

from ..algebra import matrices as m
from ..algebra.kernels import centre_of
from ..algebra.logs import split_logs
from ..algebra.squares import Piece
from ..algebra.substitute import substitute
from ..algebra.symbols import by_name, holds, symbols_of
from ..families.family import Domain, Family
from ..ranges import REAL
from ..solution import Distribution
from . import complete, densities
from .match import Match, Target, builtin_families, foreign_features, match
from .natural import normalise_numerically
from .transform import images, through
from .updates import Updater
from .workspace import Obstacle


@dataclass(frozen=True)
class Prior:
    """The family in which a posterior is sought first, and the arguments that it would update."""

    family: Family | None = None
    args: Mapping[str, Expr] = field(default_factory=dict)
    truncated: bool = False

    @classmethod
    def of(cls, dist: Distribution) -> Prior:
        named = dist.untruncated or (dist.image[1] if dist.image else dist)
        return cls(named.family, named.params, dist.untruncated is not None)


@dataclass(frozen=True)
class Conditional:
    """A distribution, and the log of the integral over its variable, which is what is left.

    `precision` is that of the completed square, if there was one, less any factor that all shared.
    """

    distribution: Distribution
    remainder: Expr
    precision: Expr | None = None


def condition(target: Target, prior: Prior) -> Conditional:
    """The target as a named family, as one in another variable, or as a truncated one."""
    space = target.space
    families = [*filter(None, [prior.family]), *builtin_families(), *space.user_families]
    if not prior.truncated:
        if found := match(target, families, prior.args):
            return _normalise(found, target, prior)
        for image, changed in images(target):
            if found := match(changed, families, prior.args):
                result = _normalise(found, changed, prior, target.variable)
                return replace(
                    result, distribution=through(image, result.distribution, target, space)
                )
    if not (target.variable.is_Matrix or target.support.whole):
        if found := match(target, families, prior.args, truncating=True):
            return _normalise(found, target, prior, truncating=True)
        if prior.family is None and (natural := normalise_numerically(target)):
            return Conditional(*natural)
    raise Obstacle([target.variable], sp.Tuple(*foreign_features(target, prior.family)), "kernel")


def _normalise(
    found: Match, target: Target, prior: Prior, latent: Expr | None = None, truncating: bool = False
) -> Conditional:
    """Name the matched parameters. The family's constant then gives the integral."""
    space, pattern, family = target.space, found.pattern, found.pattern.family
    same = prior.family is not None and prior.family.name == family.name
    checked = not truncating and family.normalised
    updater = Updater(
        target.variable if latent is None else latent, prior.args if same else {}, space, checked
    )
    domains = {symbol.name: domain for symbol, domain in family.params.items()}
    stand_in = centre_of(target.variable)
    waiting = [key for key, value in found.params.items() if stand_in in symbols_of(value)]
    params = {
        key: value if key in waiting else updater.parameter(key, value, domains[key])
        for key, value in found.params.items()
    }
    remainder = found.kernel.rest
    if (squares := found.kernel.squares) and squares.plain_centre is None:
        weight = pattern.at(pattern.kernel.features[0].coefficient, params)
        precision = complete.precision_from(weight, squares, space)
        direct = [key for key in waiting if params[key] == stand_in]

        def name(value: Expr, pieces: tuple[Piece, ...], along: Expr | None) -> Expr:
            pieces = pieces if m.shape(squares.carrier)[0] != 1 else ()
            if not space.naming or holds(value, space.latents) or m.is_zero(value):
                return value
            if along is not None or not direct:
                stem = f"{updater.latent.name}_{'centre' if along is None else along.name}"
                return updater.define([stem], value, REAL, pieces)
            if squares.flipped:
                return m.transpose(updater.parameter(direct[0], m.transpose(value), Domain()))
            return updater.parameter(direct[0], value, Domain(), pieces)

        centre = complete.centre(squares, precision, space, name)
        remainder += complete.leftover(squares, precision, centre)
        centre = m.transpose(centre) if squares.flipped else centre
        params |= {key: substitute(params[key], {stand_in: centre}) for key in waiting}
    given = frozenset().union(*map(symbols_of, params.values())) & space.latents
    dist = Distribution(target.variable, family, params, tuple(by_name(given)))
    constant = pattern.kernel.rest
    if truncating:
        own = Distribution(family.variable, family, pattern.unknowns)
        constant -= substitute(densities.truncation_of(family)[1], densities.binding(own))
        dist = densities.truncated(dist, target.support)
    remainder -= pattern.at(constant, params)
    if not dist.family.normalised:
        remainder += (normaliser := densities.log_normaliser(dist, space))
        if space.improper and not dist.given:
            space.require(sp.Lt(normaliser, sp.oo, evaluate=False))
    elif space.improper:
        _require_conditions(dist, target)
    return Conditional(
        dist, split_logs(remainder, space.known), squares.precision if squares else None
    )


def _require_conditions(dist: Distribution, target: Target) -> None:
    """What a family asks of its parameters together, such as a Wishart's df > d - 1."""
    values = densities.binding(dist)
    for relation in dist.family.conditions:
        if not relation.has(dist.family.variable) and not dist.given:
            target.space.require(
                relation.func(*(substitute(side, values) for side in relation.args))
            )
