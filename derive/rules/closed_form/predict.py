"""Marginals and predictives: integrate latents out of the posterior chain."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import sympy as sp
from sympy import Expr

from ...algebra import matrices as m
from ...algebra.logs import as_weighted_mean, shift_gammas, split_logs
from ...algebra.simplify import collect_logs
from ...algebra.squares import find_squares
from ...algebra.substitute import substitute
from ...algebra.symbols import holds
from ...algebra.terms import split
from ...families import densities
from ...families.truncation import Bound, narrowed
from ...records.distribution import Distribution
from ...records.explanation import Equation, Probability, Step, joined
from ...records.expressions import LogNormaliser
from ...records.family import Domain, Family
from ..bounds import bounds_on_latents, implied_by, value_at, with_common_terms
from ..kernels import complete
from ..kernels.bounded import condition_within, is_bounded, rounded_inwards, shifts, written_out
from ..kernels.cases import bernoulli, is_hypothesis, log_average
from ..kernels.conditional import limits
from ..kernels.eliminate import Prior
from ..kernels.match import MatchTarget, builtin_families, match
from ..kernels.naming import Updater
from ..kernels.natural import by_quadrature
from ..kernels.transform import images, through
from ..normalisers import log_density
from ..obstacle import Obstacle
from ..statistics.separate import separate_data
from ..statistics.table import Table
from ..workspace import Workspace

Chain = Mapping[Expr, Distribution]

_HOW = ". The integral of a kernel is the reciprocal of its family's normalising factor."


class _Integral(NamedTuple):
    """A log density with latents integrated out of it.

    Attributes:
        priors: the log density of each of those latents, in the order in which they went.
        stages: what was left of the log density before each one went, without the priors of
            the later ones, and then at the end.
    """

    priors: dict[Expr, Expr]
    stages: list[Expr]

    @property
    def value(self) -> Expr:
        return collect_logs(self.stages[-1])

    def joints(self, of: Probability, within: Mapping[Expr, tuple[sp.Rel, ...]]) -> list[Equation]:
        """The joint log density of `of` and the latents, and then of ever fewer of them."""
        equations, latents = [], list(self.priors)
        for place, stage in enumerate(self.stages[:-1]):
            left = latents[place:]
            joint = collect_logs(stage + sp.Add(*(self.priors[latent] for latent in left)))
            bounds = tuple(bound for latent in left for bound in within.get(latent, ()))
            equations.append(Equation(replace(of, of=(*of.of, *left)), "=", joint, bounds))
        return equations

    def words(self, chain: Chain) -> tuple[str | Expr, ...]:
        """What is done to the latents, as a sentence says it."""
        is_sum = all(chain[latent].family.support.whole for latent in self.priors)
        listed = joined(self.priors, " and then ")
        return ", and sum out " if is_sum else ", and integrate out ", *listed


def marginal(latent: Expr, chain: Chain, space: Workspace) -> tuple[Distribution, list[Step]]:
    """One latent's posterior with the others integrated out, and the step for that if any."""
    dist = chain[latent]
    if not dist.given:
        return dist, []
    others = {other: d for other, d in chain.items() if other != latent}
    inner = space
    is_pair = len(chain) == 2 and not any(z.is_Matrix for z in chain)
    if is_pair or any(is_bounded(densities.support(link), space) for link in chain.values()):
        inner = replace(space, latents=space.latents - {latent})  # an integral may hold it
    bounds = bounds_on_latents(latent, densities.support(dist), frozenset(others), space.known)
    integral = average(log_density(dist, space), others, bounds, inner)
    target = MatchTarget(
        integral.value, latent, widest(densities.support(dist), bounds, chain), space
    )
    dist = recognise(target, dist)
    of = Probability((latent,), space.model.symbols("observed"), log=True)
    within = {z: limits(z, densities.support(link)) for z, link in chain.items()}
    equations = [
        replace(e, within=(*within[latent], *e.within)) for e in integral.joints(of, within)
    ]
    forms = [target.expr, *([densities.log_kernel(dist, space.known)] if dist.family.name else [])]
    kernels = (split(form, frozenset([latent]), space.known).varying for form in forms)
    equations += [Equation(of, "=+", k, within[latent]) for k in dict.fromkeys(kernels)]
    equations.append(Equation(replace(of, log=False), "~", dist))
    sentence = "Multiply the factors of the posterior", *integral.words(chain), _HOW
    return dist, [Step(f"Marginal of {latent.name}", sentence, tuple(equations))]


def predictive(
    row: Distribution, chain: Chain, data: tuple[Expr, ...], table: Table
) -> tuple[Distribution, Step]:
    """One more row's likelihood, averaged over the posterior, and the step that shows it."""
    space = table.space
    variable, domain = row.variable, densities.support(row)
    bounds = bounds_on_latents(variable, domain, space.latents, space.known)
    domain = widest(domain, bounds, chain)
    likelihood = log_density(row, space)
    integral = average(separate_data(likelihood, table), chain, bounds, space)
    identities = densities.identities(row)
    expr = collect_logs(shift_gammas(substitute(integral.value, identities), frozenset([variable])))
    dist = recognise(MatchTarget(expr, variable, domain, space, identities), row)
    new = Probability((variable,), data, log=True, new=True)
    within = {
        z: limits(z, narrowed(densities.support(link), _on(z, bounds), space.known))
        for z, link in chain.items()
    }
    if dist.family.name and dist.family.normalised and not expr.has(LogNormaliser):
        expr = collect_logs(densities.log_kernel(dist, space.known))  # as its family writes it
    equations = [*integral.joints(new, within), Equation(new, "=", expr)]
    if dist.family.name or dist.image:
        equations.append(Equation(replace(new, log=False), "~", dist))
    sentence: tuple[str | Expr, ...]
    sentence = "Multiply the posterior by the likelihood of a new observation ", variable
    sentence += (*integral.words(chain), ".") if integral.priors else (".",)
    if not chain:
        sentence = "With nothing to integrate out, a new ", variable, " has its own likelihood."
    return dist, Step("Predictive", sentence, tuple(equations))


def predictive_of_any(
    row: Distribution, chain: Chain, data: tuple[Expr, ...], table: Table
) -> tuple[Distribution, Step]:
    """As `predictive`, even if a term ties the latents to the new row."""
    try:
        return predictive(row, chain, data, table)
    except Obstacle:
        return predictive(row, chain, data, replace(table, data=frozenset(), switches=frozenset()))


def is_gaussian(dist: Distribution) -> bool:
    """Whether the family's log density is one square in its variable, which has no bounds."""
    return _is_one_square(dist.family)


@lru_cache(maxsize=256)
def _is_one_square(family: Family) -> bool:
    known = densities.ranges_in(family)
    own, support = family.variable, family.support
    if support.whole or support.structure or support.ends != (-sp.oo, sp.oo):
        return False
    terms = split(densities.own_log_density(family), frozenset([own]), known)
    if not (found := find_squares(terms, own, frozenset(), known)):
        return False
    squares, others = found
    return not others.bases and squares.carrier in (own, m.transpose(own))


def widest(domain: Domain, bounds: list[Bound], chain: Chain) -> Domain:
    """All that a support which holds latents may reach, at any value that they can take."""
    for bound in bounds:
        ends = densities.support(chain[bound.latent])
        far = ends.upper if bound.from_below else ends.lower
        edge = value_at(getattr(domain, bound.end), bound.latent, far, bound.end == "upper")
        closed = list(domain.closed)  # an edge that the latent only approaches is never reached
        closed[bound.end == "upper"] &= ends.closed[bound.from_below] or domain.whole
        domain = replace(domain, closed=(closed[0], closed[1]), **{bound.end: edge})
    for end, farthest in ("lower", -sp.oo), ("upper", sp.oo):
        if holds(getattr(domain, end), frozenset(chain)):  # a second latent, such as a width
            domain = replace(domain, **{end: farthest})
    if domain.ends == (-sp.oo, sp.oo):
        domain = replace(domain, closed=(False, False))
    return domain


def _on(latent: Expr, bounds: list[Bound]) -> list[Bound]:
    return [bound for bound in bounds if bound.latent == latent]


def average(expr: Expr, chain: Chain, bounds: list[Bound], space: Workspace) -> _Integral:
    """Average the density whose log is `expr` over the latents that it needs."""
    priors, stages, bounds = {}, [], list(bounds)
    for latent, dist in chain.items():
        target, own = frozenset([latent]), _on(latent, bounds)
        if not holds(expr, target) and not own:
            continue
        own = rounded_inwards(own, space) if dist.family.support.whole else own
        priors[latent] = prior = log_density(dist, space)
        stages.append(expr)
        if densities.support(dist).is_binary and not own:
            expr = log_average(expr, dist, space)
            continue
        expr += prior
        found = (
            is_gaussian(dist)
            and not own
            and find_squares(split(expr, target, space.known), latent, space.latents, space.known)
        )
        if found and not found[1].bases and (integral := complete.convolve(found[0])) is not None:
            expr = split_logs(found[1].rest + integral, space.known)
        else:
            later = frozenset(chain) - set(priors)
            within = with_common_terms(narrowed(densities.support(dist), own, space.known), later)
            bounds += implied_by(within, later, space.known)
            expr = log_integral(MatchTarget(expr, latent, within, space), dist)
    return _Integral(priors, [*stages, expr])


def log_integral(target: MatchTarget, dist: Distribution) -> Expr:
    """By a family's constant, or by quadrature for the last scalar and for one with no family.

    The names of updates may hide that terms cancel, so it is also tried with those written out.
    """
    try:
        return condition_within(target, Prior.of(dist)).remainder
    except Obstacle:
        with contextlib.suppress(Obstacle):
            if (plain := written_out(target)) is not target:
                return condition_within(plain, Prior.of(dist)).remainder
        if dist.given and not dist.family.name:  # the integral may hold the given latents
            space = replace(target.space, latents=target.space.latents - set(dist.given))
            target = MatchTarget(target.expr, target.variable, target.support, space)
        if not (kernel := by_quadrature(target)):
            raise
        return kernel.remainder


def recognise(target: MatchTarget, source: Distribution) -> Distribution:
    """A normalised density by its family's name if it has one, and otherwise as it is."""
    space = target.space
    if is_hypothesis(target) and len(space.latents) > 1:
        return bernoulli(target, Updater(target.variable, {}, space))
    families = [
        *([source.family] if source.family.name else []),
        *builtin_families(target),
        *space.model.families,
    ]
    if found := match(target, families, source.params):
        params = {key: as_weighted_mean(value) for key, value in found.params.items()}
        return Distribution(target.variable, found.pattern.family, params)
    for image, changed in itertools.chain(shifts(target), images(target)):
        if found := match(changed, builtin_families(changed)):
            named = Distribution(image, found.pattern.family, found.params)
            return through(image, named, target, space)
    return densities.unnamed(target.expr, target.variable, target.support, space.known)


def log_average_density(log_row: Expr, chain: Chain, bounds: list[Bound], table: Table) -> Expr:
    """The log of any row's density, such as a censored one's, averaged over the posterior."""
    return shift_gammas(average(separate_data(log_row, table), chain, bounds, table.space).value)
