"""Find a prior whose features span the likelihood's: a named one if possible, or else natural."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

import sympy as sp
from sympy import Expr

from ..algebra import matrices as m
from ..algebra.kernels import Feature
from ..algebra.simplify import tidy
from ..algebra.symbols import by_name, holds, separate, symbols_of
from ..algebra.terms import split
from ..expressions import LogGamma
from ..families.family import Domain
from ..model import Call, Variable
from ..solution import Distribution, Equation, Probability
from . import densities
from .bounds import Bound
from .draws import PriorTerm
from .eliminate import Prior
from .match import Match, Target, builtin_families, match
from .natural import natural_form
from .predict import narrowed
from .transform import images, through
from .workspace import Obstacle, Workspace, range_of


@dataclass(frozen=True)
class Discovery:
    """A prior, its hyperparameters, and what they must satisfy together."""

    distribution: Distribution
    term: PriorTerm
    constants: tuple[Variable, ...]
    conditions: tuple[sp.Rel, ...]

    @property
    def call(self) -> Call:
        dist = self.distribution
        image = dist.image and (dist.image[0], Call(dist.image[1].family, dist.image[1].params))
        return Call(dist.family, dist.params, image=image)


def discover(target: Target, bounds: list[Bound], data: tuple[Expr, ...]) -> Discovery:
    """A conjugate prior for the target, which is the likelihood as a function of one latent."""
    space, latent = target.space, target.variable
    before = space.constants
    domains: dict[Expr, Domain] = {}
    dist, how = _named(target, bounds, domains) or _natural(target, bounds, domains)
    constants = [Variable(s.name, s, "constant", domains[s]) for s in domains if s not in before]
    named = dist.image[1] if dist.image else dist
    values = densities.binding(named)
    relations = [c for c in named.family.conditions if not c.has(named.family.variable)]
    conditions = [relation.xreplace(values) for relation in relations]
    if not dist.family.normalised:
        conditions.append(sp.Lt(densities.log_normaliser(dist, space), sp.oo, evaluate=False))
    terms = split(target.expr, frozenset([latent]), space.known).varying
    space.record(
        f"Find a prior for {latent.name}",
        (
            "A conjugate prior must have each function of ",
            latent,
            " that the likelihood has. ",
            *how,
        ),
        Equation(Probability(data, (latent, *by_name(space.latents)), log=True), "=+", terms),
        Equation(Probability((latent,), dist.given), "~", dist),
    )
    term = PriorTerm(densities.log_density(dist, space), densities.support(dist), Prior.of(dist))
    return Discovery(dist, term, tuple(constants), tuple(conditions))


Found = tuple[Distribution, tuple[str | Expr, ...]]


def _named(target: Target, bounds: list[Bound], domains: dict[Expr, Domain]) -> Found | None:
    space, latent = target.space, target.variable
    bounded = replace(target, support=narrowed(target.support, bounds))
    found = match(bounded, builtin_families())
    if found and (dist := _with_hyperparameters(found, latent, space, domains)):
        return dist, (f"The simplest family that does is {dist.family.name}.",)
    for image, changed in () if bounds else images(target):
        if not symbols_of(image) <= space.constants | {latent}:
            continue
        found = match(changed, builtin_families())
        if found and (dist := _with_hyperparameters(found, latent, space, domains)):
            how = ("No family does, but ", f"{dist.family.name} does for ", image, ".")
            return through(image, dist, target, space), how
    return None


def _with_hyperparameters(
    found: Match, latent: Expr, space: Workspace, domains: dict[Expr, Domain]
) -> Distribution | None:
    """Free each parameter that the data would move, and keep those that shape the features."""
    pattern, family = found.pattern, found.pattern.family
    shaping = frozenset().union(*map(_shaping, pattern.kernel.features))
    fixed = {
        key: found.params[key] for key, unknown in pattern.unknowns.items() if unknown in shaping
    }
    if not all(symbols_of(value) <= space.constants | space.latents for value in fixed.values()):
        return None
    params = dict(fixed)
    for symbol, domain in family.params.items():
        if symbol.name in fixed:
            continue
        value = found.params[symbol.name]
        scalar, matrix = m.factored(value) if value.is_Matrix else (tidy(value), m.ONE)
        own, held = separate(scalar, space.latents)
        tied = domain.structure == "definite" and holds(matrix, space.latents)
        if (
            not domain.lower.is_finite
            and domain.structure != "definite"
            or symbols_of(held) - space.latents - space.constants
        ):
            held = m.ONE
        like = own if tied or not value.is_Matrix else pattern.unknowns[symbol.name]
        domain = Domain(m.ZERO) if tied else domain
        constant = _hyperparameter(f"{latent.name}_{symbol.name}", like, domain, space, domains)
        params[symbol.name] = m.times(held, constant, matrix if tied else m.ONE)
    params = {symbol.name: params[symbol.name] for symbol in family.params}
    given = frozenset().union(*map(symbols_of, params.values())) & space.latents
    return Distribution(latent, family, params, tuple(by_name(given)))


def _shaping(feature: Feature) -> frozenset[Expr]:
    """The parameters inside a feature. A square's centre is not: squares add up to a square."""
    is_square = isinstance(feature.template, tuple) and feature.template[0] == "square"
    return frozenset().union(*map(symbols_of, feature.inner[is_square:]))


def _hyperparameter(
    name: str, like: Expr, domain: Domain, space: Workspace, domains: dict[Expr, Domain]
) -> Expr:
    low, high = range_of(domain)
    symbol = space.symbol(space.fresh(name), like, (low, high), strict=not domain.closed[0])
    ends = [
        end if end.is_number else sp.S(bound)
        for end, bound in ((domain.lower, low), (domain.upper, high))
    ]
    domains[symbol] = replace(domain, lower=ends[0], upper=ends[1])
    space.constants |= {symbol}
    space.hyperparameters |= {symbol}
    return symbol


def natural_prior(
    expr: Expr, latents: tuple[Expr, ...], space: Workspace, domains: dict[Expr, Domain]
) -> dict[Expr, tuple[Expr, Expr]]:
    """{hyperparameter: (function, statistic)}, where each is that statistic of imagined data."""
    form = natural_form(expr, frozenset(latents), space)
    if form is None or any(holds(s, space.latents - set(latents)) for s in form.bases.values()):
        raise Obstacle(
            list(latents), None, "its likelihood changes shape with the other latents or the data"
        )
    prefix, terms = "_".join(latent.name for latent in latents), {}
    for function, statistic in sorted(form.bases.items(), key=lambda t: sp.default_sort_key(t[1])):
        stem = (
            "count"
            if statistic in space.counts.values()
            else statistic.name
            if statistic.is_Symbol
            else "eta"
        )
        constant = _hyperparameter(f"{prefix}_{stem}", statistic, Domain(), space, domains)
        terms[constant] = function, statistic
    return terms


def _natural(target: Target, bounds: list[Bound], domains: dict[Expr, Domain]) -> Found:
    space, latent, domain = target.space, target.variable, target.support
    if latent.is_Matrix or domain.whole:
        raise Obstacle([latent], None, "no known family has the terms of its likelihood")
    functions = {
        c: f for c, (f, _) in natural_prior(target.expr, (latent,), space, domains).items()
    }
    flat = [
        end
        for end in (domain.lower, domain.upper)
        if not _can_decay(functions.values(), latent, end)
    ]
    if flat:  # no coefficients would make it proper, so add a term that can
        tail = sp.log(latent) if domain.lower.is_nonnegative else latent ** len(flat)
        functions[_hyperparameter(f"{latent.name}_tail", latent, Domain(), space, domains)] = tail
    if bounds:
        ends = {
            bound.from_below: _hyperparameter(
                f"{latent.name}_{'lower' if bound.from_below else 'upper'}",
                latent,
                domain,
                space,
                domains,
            )
            for bound in {bound.from_below: bound for bound in bounds}.values()
        }
        domain = Domain(
            ends.get(True, domain.lower),
            ends.get(False, domain.upper),
            (True in ends, False in ends),
        )
    kernel = sp.Add(*(constant * function for constant, function in functions.items()))
    dist = densities.unnamed(kernel, latent, domain, space.known, normalised=False)
    return dist, ("No named family does, so give each of them a free coefficient.",)


def _can_decay(functions: Iterable[Expr], latent: Expr, end: Expr) -> bool:
    """Whether some function grows without bound towards an end, as one must if that is infinite."""
    if not end.is_infinite:
        return True
    for function in functions:
        function = function.replace(LogGamma, sp.loggamma)
        point = dict.fromkeys(symbols_of(function), sp.Float(1.3))
        near, far = (
            function.xreplace(point | {latent: sp.sign(end) * sp.Float(size)})
            for size in (1e4, 1e8)
        )
        if not math.isclose(abs(near.evalf()), abs(far.evalf()), abs_tol=1.0):
            return True
    return False
