"""The posterior of an abbreviation: a line in Gaussian latents, or a function of one or two."""

from __future__ import annotations

import contextlib
from dataclasses import replace

import sympy as sp
from sympy import Expr

from ...algebra import matrices as m
from ...algebra.simplify import collect_logs
from ...algebra.symbols import by_name, symbols_of
from ...families import BUILTIN, densities
from ...families.truncation import narrowed
from ...records.distribution import Distribution
from ...records.family import Domain
from ...records.model import Abbreviation
from ...records.ranges import POSITIVE
from ..bounds import bounds_on_latents
from ..kernels.match import MatchTarget, match
from ..kernels.transform import change_variable
from ..normalisers import log_density
from ..obstacle import Obstacle
from ..workspace import Workspace
from .predict import Chain, average, is_gaussian, log_integral, marginal, recognise, widest


def posterior_of(quantity: Abbreviation, chain: Chain, space: Workspace) -> Distribution | None:
    """The quantity's posterior, or None if it is of no kind that has a rule."""
    held = by_name(symbols_of(quantity.value) & space.latents)
    if held and all(is_gaussian(chain[latent]) for latent in held):
        with contextlib.suppress(Obstacle):
            if dist := _line(quantity, chain, space):
                return dist
    if quantity.value.is_Matrix or any(z.is_Matrix or chain[z].family.support.whole for z in held):
        return None
    if len(held) == 1:
        return _of_one(quantity, held[0], chain, space)
    if len(held) != 2 or quantity.plates:
        return None
    for first, second in held, held[::-1]:
        with contextlib.suppress(Obstacle):
            if dist := _of_two(quantity, first, second, chain, space):
                return dist
    return None


def _of_one(
    quantity: Abbreviation, latent: Expr, chain: Chain, space: Workspace
) -> Distribution | None:
    """A monotone function has the latent's marginal density, with a Jacobian."""
    dist, _ = marginal(latent, chain, space)
    source = MatchTarget(log_density(dist, space), latent, densities.support(dist), space)
    target = change_variable(source, quantity.value, quantity.symbol.name)
    return recognise(target, dist) if target else None


def _of_two(
    quantity: Abbreviation, first: Expr, second: Expr, chain: Chain, space: Workspace
) -> Distribution | None:
    """Put the quantity in the place of `first`, in which it is monotone; integrate out `second`."""
    pair = first, second
    supports = [densities.support(chain[latent]) for latent in pair]
    if space.latents_in(end for each in supports for end in each.ends):
        return None
    others = {latent: dist for latent, dist in chain.items() if latent not in pair}
    joint = sp.Add(*(log_density(chain[latent], space) for latent in pair))
    joint = average(joint, others, [], replace(space, latents=frozenset(others))).value
    sources = [MatchTarget(joint, z, each, space) for z, each in zip(pair, supports, strict=True)]
    value, last = quantity.value, sources[1]
    if summand := _as_real_summand(value, *sources):
        value, last = value.as_independent(first)[1] + summand.variable, summand
    space = replace(space, latents=frozenset([last.variable]))
    source = MatchTarget(last.expr, first, supports[0], space)
    if not (changed := change_variable(source, value, quantity.symbol.name)):
        return None
    bounds = bounds_on_latents(changed.variable, changed.support, space.latents, space.known)
    within = narrowed(last.support, bounds, space.known)
    expr = log_integral(MatchTarget(changed.expr, last.variable, within, space), chain[second])
    domain = replace(widest(changed.support, bounds, chain), closed=(False, False))
    return recognise(MatchTarget(collect_logs(expr), changed.variable, domain, space), chain[first])


def _as_real_summand(value: Expr, first: MatchTarget, second: MatchTarget) -> MatchTarget | None:
    """The density in h(second), if the value is g(first) + h(second) and both span the whole line.

    A difference of log odds is then a convolution, whose integrand has no end to lose digits at.
    """
    if not value.is_Add or second.support.upper.is_infinite:
        return None
    h, g = value.as_independent(first.variable)
    if g.has(second.variable):
        return None
    changed = [change_variable(first, g, "u"), change_variable(second, h, "v")]
    is_real = all(each and each.support.ends == (-sp.oo, sp.oo) for each in changed)
    return changed[1] if is_real else None


def _line(quantity: Abbreviation, chain: Chain, space: Workspace) -> Distribution | None:
    """Observe the quantity with noise, integrate out the Gaussian latents, and drop the noise."""
    value, variable = quantity.value, quantity.symbol
    noise = space.names.symbol("?noise", sp.S.One, POSITIVE, strict=True)
    if value.is_Matrix:
        side = "colcov" if value.has(sp.Transpose) else "rowcov"  # B'x, or B x
        shared = [d.params[side] for z, d in chain.items() if value.has(z) and side in d.params]
        spread = m.times(noise, shared[0] if shared else sp.Identity(value.rows))
        row = Distribution(variable, BUILTIN["MvNormal"][0], {"mean": value, "cov": spread})
    else:
        row = Distribution(variable, BUILTIN["Normal"][0], {"mean": value, "sd": sp.sqrt(noise)})
    gaussian = {latent: dist for latent, dist in chain.items() if is_gaussian(dist)}
    others = {latent: dist for latent, dist in chain.items() if latent not in gaussian}
    expr = average(log_density(row, space), gaussian, [], space).value
    if not (found := match(MatchTarget(expr, variable, Domain(), space), [row.family])):
        return None
    exact = densities.with_params(replace(row, params=found.params), {noise: m.ZERO})
    expr = average(log_density(exact, space), others, [], space).value
    return recognise(MatchTarget(expr, variable, Domain(), space), exact)
