"""The conjugate prior of several latents, or of a vector, where no family has a name for it.

Its log density gives a free coefficient to each of the likelihood's functions of the latents, and
the data add their statistics to those. If they are two scalars, and one has a named family
given the other, a single quadrature normalises it. Otherwise only the kernel is known.
"""

from __future__ import annotations

import contextlib
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import sympy as sp
from sympy import Expr

from ...algebra import matrices as m
from ...algebra.components import part
from ...algebra.simplify import collect_logs
from ...algebra.substitute import substitute
from ...algebra.terms import join
from ...families import densities
from ...records.explanation import Equation, Probability, Step, assignments
from ...records.model import Call, Improper, Model
from ...records.quantities import Update
from ...records.ranges import REAL
from ...records.solution import KernelOnly
from ..kernels.conditional import Conditional
from ..kernels.discover import natural_prior
from ..kernels.eliminate import Prior, condition
from ..kernels.match import MatchTarget
from ..kernels.natural import by_quadrature, natural_form
from ..normalisers import parameter_conditions
from ..obstacle import Obstacle
from ..workspace import Workspace
from .chain import Progress
from .found_priors import with_priors


class _Family(NamedTuple):
    """The prior's log kernel, each coefficient's update, and the step that shows them."""

    log_kernel: Expr
    updates: Mapping[Expr, Update]
    step: Step

    @property
    def renaming(self) -> dict[Expr, Expr]:
        """What turns a formula of the prior into the same one of the posterior."""
        return {constant: update.symbol for constant, update in self.updates.items()}


def kernel_only(
    model: Model, likelihood: Expr, steps: tuple[Step, ...], space: Workspace
) -> KernelOnly:
    """The updates and the posterior's kernel, and no more."""
    family, latents = _family(model, likelihood, space, signed=False), model.symbols("latent")
    sources = dict.fromkeys(latents, Improper(sp.S.One))
    sources[latents[0]] = Improper(sp.exp(family.log_kernel, evaluate=False))
    return KernelOnly(
        model=with_priors(model, sources, space.names.found_constants),
        reductions=space.reductions,
        updates=tuple(family.updates.values()),
        steps=(*steps, family.step),
        log_kernel=family.log_kernel.xreplace(family.renaming),
    )


def normalised_pair(
    model: Model, likelihood: Expr, steps: tuple[Step, ...], space: Workspace
) -> tuple[Model, Progress] | None:
    """The model with its prior as two factors, and what integrating out both latents gives."""
    latents = model.having("latent")
    if len(latents) != 2 or any(v.symbol.is_Matrix or v.domain.whole for v in latents):
        return None
    family, data = _family(model, likelihood, space, signed=True), model.symbols("observed")
    if not (factors := _factors(family.log_kernel, model, space)):
        return None
    inner, outer = factors
    given = replace(inner.distribution, given=(outer.distribution.variable,))
    priors = {link.variable: link for link in (given, outer.distribution)}
    chain = {z: densities.with_params(link, family.renaming) for z, link in priors.items()}
    form = natural_form(likelihood, frozenset(priors), space)
    assert form is not None
    evidence = form.rest + substitute(outer.remainder, family.renaming) - outer.remainder
    first, second = priors
    sentence = (
        *("Integrate ", first, " out of that kernel, and normalise what is left in ", second),
        " by its own integral. The prior has the same two factors, with its own coefficients.",
    )
    links = (Equation(Probability((z,), (*d.given, *data)), "~", d) for z, d in chain.items())
    kernel, *rest = family.step.equations
    density = replace(kernel, relation="=", right=family.log_kernel - outer.remainder)
    found = replace(family.step, equations=(density, *rest))
    steps = *steps, found, Step("Factor the posterior", sentence, tuple(links))
    model = with_priors(
        model,
        {z: Call(link.family, link.params) for z, link in priors.items()},
        space.names.found_constants,
        tuple(parameter_conditions(outer.distribution, space)),
    )
    place = {second: 0, first: 1}
    model = replace(model, draws=tuple(sorted(model.draws, key=lambda d: place.get(d.symbol, 2))))
    after = space.after(updates=family.updates.values())
    return model, Progress(collect_logs(evidence), (), after, chain, steps=steps)


def _factors(
    log_kernel: Expr, model: Model, space: Workspace
) -> tuple[Conditional, Conditional] | None:
    """One latent given the other, in a named family, and then the other."""
    domains = {variable.symbol: variable.domain for variable in model.having("latent")}
    alone = replace(space, latents=frozenset(), naming=False)
    targets = [MatchTarget(log_kernel, z, domain, alone) for z, domain in reversed(domains.items())]
    if not (inner := next(filter(None, map(_named, targets)), None)):
        return None
    del domains[inner.distribution.variable]
    [(latent, domain)] = domains.items()
    outer = by_quadrature(MatchTarget(inner.remainder, latent, domain, alone))
    return (inner, outer) if outer else None


def _named(target: MatchTarget) -> Conditional | None:
    """The target's family, if it has a name and is proper at every value of the other latent."""
    with contextlib.suppress(Obstacle):
        found = condition(replace(target, space=target.space.trial()), Prior())
        dist = found.distribution
        domains = dist.family.params.items()
        rules = (
            r for symbol, domain in domains for r in domain.relations(dist.params[symbol.name])
        )
        if dist.family.name and all(rule.doit() is sp.true for rule in rules):
            return found
    return None


def _family(model: Model, likelihood: Expr, space: Workspace, signed: bool) -> _Family:
    """If `signed`, the coefficient of a statistic that can't be negative is positive."""
    latents, data = model.symbols("latent"), model.symbols("observed")
    updates, terms = {}, []
    found = natural_prior(likelihood, latents, space, signed)
    for constant, (function, statistic) in found.items():
        name = space.names.fresh(constant.name, suffix="_n")
        symbol = space.names.symbol(name, constant, space.known.get(constant, REAL), strict=True)
        updates[constant] = Update(symbol, m.plus(constant, statistic))
        terms.append(join(function, part(constant) if constant.is_Matrix else constant))
    prior = sp.Add(*terms)
    posterior = prior.xreplace({constant: update.symbol for constant, update in updates.items()})
    sentence = (
        "No built-in family has all of the likelihood's terms, so give each of them a free "
        "coefficient. The data add their statistics to the coefficients."
    )
    equations = (
        Equation(Probability(latents, log=True), "=+", prior),
        *assignments(updates.values()),
        Equation(Probability(latents, data, log=True), "=+", posterior),
    )
    title = "Find a joint prior" if len(latents) > 1 else f"Find a prior for {latents[0].name}"
    return _Family(prior, updates, Step(title, (sentence,), equations))
