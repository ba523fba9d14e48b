"""Find a prior whose features span the likelihood's: a named one if possible, or else natural."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import sympy as sp
from sympy import Expr

from ...algebra import matrices as m
from ...algebra.components import has_parts
from ...algebra.kernels import Feature
from ...algebra.simplify import tidy
from ...algebra.symbols import all_symbols, by_name, holds, separate, sign, symbols_of
from ...algebra.terms import split
from ...families import densities
from ...families.truncation import Bound, narrowed
from ...records.distribution import Distribution
from ...records.explanation import Equation, Probability, Step
from ...records.expressions import LogGamma, Part
from ...records.family import POSITIVE, Domain, Family
from ...records.model import Call
from ..normalisers import log_density, parameter_conditions
from ..obstacle import Obstacle
from ..workspace import Workspace
from .bounded import rounded_inwards, shifts
from .conditional import limits
from .eliminate import Prior
from .match import MatchTarget, builtin_families, match
from .natural import natural_form
from .priors import PriorTerm
from .transform import images, through

Found = tuple[Distribution, tuple[str | Expr, ...]]  # a prior, and the words for how it was found


@dataclass(frozen=True)
class Discovery:
    """A prior, what its hyperparameters must satisfy together, and the step that found it."""

    distribution: Distribution
    term: PriorTerm
    conditions: tuple[sp.Rel, ...]
    step: Step

    @property
    def call(self) -> Call:
        dist = self.distribution
        image = dist.image and (dist.image[0], Call(dist.base.family, dist.base.params))
        return Call(dist.family, dist.params, image=image)


def discover(target: MatchTarget, bounds: list[Bound], data: tuple[Expr, ...]) -> Discovery:
    """A conjugate prior for the target, which is the likelihood as a function of one latent."""
    space, latent = target.space, target.variable
    dist, how = (
        _named(target, bounds) or _kept_by_a_shift(target, bounds) or _natural(target, bounds)
    )
    terms = split(target.expr, frozenset([latent]), space.known).varying
    need = "A conjugate prior must have each function of ", latent, " that the likelihood has. "
    within = limits(latent, narrowed(target.support, bounds, space.known))
    step = Step(
        f"Find a prior for {latent.name}",
        need + how,
        (
            Equation(
                Probability(data, (latent, *by_name(space.latents)), log=True), "=+", terms, within
            ),
            Equation(Probability((latent,), dist.given), "~", dist),
        ),
    )
    term = PriorTerm(log_density(dist, space), densities.support(dist), Prior.of(dist))
    return Discovery(dist, term, tuple(parameter_conditions(dist.base, space)), step)


def _named(target: MatchTarget, bounds: list[Bound]) -> Found | None:
    space, latent = target.space, target.variable
    bounded = replace(target, support=narrowed(target.support, bounds, space.known))
    if dist := _spanning(bounded, latent):
        return dist, (f"The simplest family that does is {dist.family.in_words}.",)
    for image, changed in () if bounds else images(target):
        if symbols_of(image) <= space.names.constants | {latent} and (
            dist := _spanning(changed, latent)
        ):
            how = f"No family does, but {dist.family.in_words} does for ", image, "."
            return through(image, dist, target, space), how
    return None


def _kept_by_a_shift(target: MatchTarget, bounds: list[Bound]) -> Found | None:
    """A family of counts that the posterior stays in, once it is measured from the data's bound."""
    if not (bounds and target.support.whole):
        return None
    for family in builtin_families(target):
        own, wanted = family.support, target.support
        is_count = own.whole and not any(s.is_Matrix for s in (family.variable, *family.params))
        if not is_count or own.lower != wanted.lower:
            continue
        for fixed in _upper_ends(family, target, bounds):
            space = target.space.trial()
            prior = _with_free_parameters(family, target.variable, space, fixed)
            ends = narrowed(densities.support(prior), rounded_inwards(bounds, space), space.known)
            expr = target.expr + log_density(prior, space)
            joint = MatchTarget(expr, prior.variable, ends, space)
            if any(match(moved, [family]) for _, moved in shifts(joint)):
                how = f"Counted from the data's bound, {family.in_words} keeps its form."
                return _with_free_parameters(family, target.variable, target.space, fixed), (how,)
    return None


def _upper_ends(family: Family, target: MatchTarget, bounds: list[Bound]) -> list[dict[Expr, Expr]]:
    """The ways for a family to end where the latent may: a parameter can be a bound's constant."""
    upper = family.support.upper
    if upper not in family.params:
        return [{}] * (upper == target.support.upper)
    held = all_symbols(bound.value for bound in bounds if not bound.from_below)
    return [{upper: constant} for constant in by_name(held & target.space.names.constants)]


def _with_free_parameters(
    family: Family, latent: Expr, space: Workspace, fixed: dict[Expr, Expr]
) -> Distribution:
    params = {
        symbol.name: fixed.get(symbol)
        or space.names.hyperparameter(f"{latent.name}_{symbol.name}", symbol, domain)
        for symbol, domain in family.params.items()
    }
    return Distribution(latent, family, params)


def _spanning(target: MatchTarget, latent: Expr) -> Distribution | None:
    """The family of the likelihood's kernel, with a hyperparameter for all that data would move."""
    space = target.space
    if not (found := match(target, builtin_families(target))):
        return None
    family, unknowns = found.pattern.family, found.pattern.unknowns
    shaping = all_symbols(value for f in found.pattern.kernel.features for value in _shape_of(f))
    fixed = {key: value for key, value in found.params.items() if unknowns[key] in shaping}
    if not all_symbols(fixed.values()) <= space.names.constants | space.latents:
        return None
    params = {}
    for symbol, domain in family.params.items():
        key = symbol.name
        name = f"{latent.name}_{key}"
        params[key] = (
            fixed[key]
            if key in fixed
            else _freed(name, found.params[key], unknowns[key], domain, space)
        )
    return Distribution(latent, family, params, space.latents_in(params.values()))


def _shape_of(feature: Feature) -> tuple[Expr, ...]:
    """The values inside a feature. A square's centre is not one: squares add up to a square."""
    is_square = isinstance(feature.template, tuple) and feature.template[0] == "square"
    return feature.inner[is_square:]


def _freed(name: str, value: Expr, like: Expr, domain: Domain, space: Workspace) -> Expr:
    """A hyperparameter in place of a matched value. A scale keeps its factor in other latents."""
    if not domain.lower.is_finite and domain.structure != "definite":
        return space.names.hyperparameter(name, like, domain)
    scalar, matrix = m.factored(value) if value.is_Matrix else (tidy(value), m.ONE)
    held = separate(scalar, space.latents)[1]
    held = held if symbols_of(held) <= space.latents | space.names.constants else m.ONE
    if holds(matrix, space.latents):
        return m.times(held, space.names.hyperparameter(name, m.ONE, POSITIVE), matrix)
    return m.times(held, space.names.hyperparameter(name, like, domain))


def natural_prior(
    expr: Expr, latents: tuple[Expr, ...], space: Workspace, signed: bool = False
) -> dict[Expr, tuple[Expr, Expr]]:
    """{hyperparameter: (function, statistic)}, where each is that statistic of imagined data.

    If `signed`, that of a statistic which can't be negative is positive.
    """
    form = natural_form(expr, frozenset(latents), space)
    if form is None or any(holds(s, space.latents - set(latents)) for s in form.bases.values()):
        raise Obstacle(
            latents, None, "its likelihood changes shape with the other latents or the data"
        )
    terms = {}
    ordered = sorted(form.bases.items(), key=lambda term: sp.default_sort_key(term[1]))
    for k, (function, statistic) in enumerate(ordered, 1):
        domain = POSITIVE if signed and sign(statistic, space.known) == 1 else Domain()
        if isinstance(statistic, Part):
            [statistic] = statistic.args
        elif has_parts(statistic):
            raise Obstacle(latents, None, "no known family has the terms of its likelihood")
        if len(latents) > 1:
            name = "nu" if statistic in space.counts else f"eta{k}"
        elif statistic in space.counts:
            name = f"{latents[0].name}_count"
        else:
            name = f"{latents[0].name}_{statistic.name if statistic.is_Symbol else 'eta'}"
        terms[space.names.hyperparameter(name, statistic, domain)] = function, statistic
    return terms


def _natural(target: MatchTarget, bounds: list[Bound]) -> Found:
    space, latent, domain = target.space, target.variable, target.support
    if latent.is_Matrix:
        raise Obstacle([latent], None, "no known family has the terms of its likelihood")
    functions = {c: f for c, (f, _) in natural_prior(target.expr, (latent,), space).items()}
    if (tail := _tail(list(functions.values()), latent, domain)) is not None:
        functions[space.names.hyperparameter(f"{latent.name}_tail", latent, Domain())] = tail
    own_bounds = [
        Bound(latent, below, space.names.hyperparameter(f"{latent.name}_{end}", latent, domain))
        for below, end in ((True, "lower"), (False, "upper"))
        if any(bound.from_below == below for bound in bounds)
    ]
    kernel = sp.Add(*(constant * function for constant, function in functions.items()))
    domain = narrowed(domain, own_bounds, space.known)
    dist = densities.unnamed(kernel, latent, domain, space.known, normalised=False)
    return dist, ("No named family does, so give each of them a free coefficient.",)


def _tail(functions: list[Expr], latent: Expr, domain: Domain) -> Expr | None:
    """One more function, if no coefficients of these would make the kernel decay at infinity."""
    ends = domain.ends
    flat = [end for end in ends if end.is_infinite and not _grows(functions, latent, end)]
    if not flat:
        return None
    if not domain.lower.is_nonnegative:
        return latent ** len(flat)
    has_pole = domain.lower == 0 and not _grows(functions, latent, domain.lower)
    return sp.log(1 + latent) if has_pole else sp.log(latent)  # nothing would offset a pole at 0


def _grows(functions: list[Expr], latent: Expr, end: Expr) -> bool:
    """Whether some function grows without bound towards 0 or an infinity."""
    sizes = [sp.Float(size) ** (1 if end.is_infinite else -1) for size in (1e4, 1e8)]
    for function in functions:
        function = function.replace(LogGamma, sp.loggamma)
        point = dict.fromkeys(symbols_of(function), sp.Float(1.3))
        near, far = (function.xreplace(point | {latent: (sp.sign(end) or 1) * x}) for x in sizes)
        if not math.isclose(abs(near.evalf()), abs(far.evalf()), abs_tol=1.0):
            return True
    return False
