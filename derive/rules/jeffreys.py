"""Jeffreys' prior for a scalar or for probabilities: the root of the Fisher information.

The information is minus the expected second derivative of the log likelihood, with all other
latents held fixed. The expectation comes from each family's own density.
"""

from __future__ import annotations

from dataclasses import replace

import sympy as sp
from sympy import Expr

from ..algebra.components import part, total
from ..algebra.derivatives import NoDerivative, derivative
from ..algebra.logs import exp_of, log_of
from ..algebra.simplify import shielded
from ..algebra.substitute import substitute
from ..algebra.symbols import all_symbols, symbols_of
from ..algebra.terms import split
from ..errors import ModelError
from ..families import densities
from ..families.truncation import distribution_of
from ..records.distribution import Distribution
from ..records.explanation import Equation, Probability, Step
from ..records.expressions import Part, Total
from ..records.model import Call, Draw, Improper, Jeffreys, Model
from ..records.references import base_of
from .expectations.tilting import expectation
from .kernels.match import MatchTarget, builtin_families, match
from .limits import error_at
from .obstacle import Obstacle
from .statistics.likelihood import row_term
from .workspace import Workspace


def with_jeffreys_priors(model: Model) -> tuple[Model, tuple[Step, ...]]:
    """The model with each `Jeffreys()` written out, and the steps that derive them.

    Raises:
        ModelError: with the cause, if one can't be derived.
    """
    draws, steps = list(model.draws), []
    for place, draw in enumerate(model.draws):
        if isinstance(draw.source, Jeffreys):
            source, step = _prior(draw, Workspace.of(model))
            draws[place] = replace(draw, source=source)
            steps.append(step)
    return (replace(model, draws=tuple(draws)) if steps else model), tuple(steps)


def _prior(draw: Draw, space: Workspace) -> tuple[Call | Improper, Step]:
    """A named family if the kernel is a proper one's, and otherwise the kernel."""
    latent, model = draw.symbol, space.model
    is_simplex = draw.variable.domain.structure == "simplex"
    if (latent.is_Matrix and not is_simplex) or draw.variable.domain.whole:
        raise _refusal(draw, model, "it is only for a real scalar or a vector of probabilities")
    users = [each for each in model.draws_of("observed") if draw.variable.symbol in each.uses]
    if not users:
        raise _refusal(draw, model, "no observed name's distribution holds it")
    by_table = {each.plates: sp.S.Zero for each in users}
    for each in users:
        by_table[each.plates] += _information(draw, each, space)
    informations = [shielded(sp.factor, _on_the_circle(value)) for value in by_table.values()]
    if 0 in informations:
        raise _refusal(draw, model, "the information is 0")
    logs = [log_of(value, space.known) for value in informations]
    wholes = [_on_simplex(log, latent) for log in logs] if is_simplex else logs
    log_kernel, *others = {split(x / 2, frozenset([latent]), space.known).varying for x in wholes}
    if others:
        raise _refusal(draw, model, "its shape would depend on the numbers of rows")
    if held := symbols_of(log_kernel) - {latent, *model.symbols("constant"), *model.sizes}:
        names = " and ".join(sorted(map(str, held)))
        raise _refusal(draw, model, f"its shape would depend on {names}")
    symbols = [sp.Symbol(space.names.fresh("J"), positive=True) for _ in informations]
    equations = [Equation(s, "=", exp_of(log)) for s, log in zip(symbols, logs, strict=True)]
    equations = [] if is_simplex else equations
    equations.append(Equation(Probability((latent,), log=True), "=+", log_kernel))
    if named := _named(MatchTarget(log_kernel, latent, draw.variable.domain, space)):
        equations.append(Equation(Probability((latent,)), "~", named))
    sentence: tuple[str | Expr, ...] = (
        *("One observation's Fisher information, ", symbols[0]),
        *(", is minus the expected second derivative of its log likelihood in ", latent),
        ". The prior is proportional to its square root.",
    )
    if is_simplex:
        sentence = (
            *("The prior is proportional to the root of the determinant of the Fisher ",),
            *("information in all components of ", latent, " but one, which the others fix."),
        )
        if not named:
            raise _refusal(draw, model, "it is in no named family")
    step = Step(f"Jeffreys' prior for {latent.name}", sentence, tuple(equations))
    return Call(named.family, named.params) if named else Improper(exp_of(log_kernel)), step


def _on_simplex(log_information: Expr, latent: Expr) -> Expr:
    """The log determinant, from one component's log information J_k: prod(J_k) sum(1 / J_k).

    That is the determinant of a diagonal matrix, restricted to the directions that keep the total.
    """
    spread = total(exp_of(-log_information), latent.rows)
    spread = spread.xreplace({Total(Part(latent), latent.rows): sp.S.One})
    return total(log_information, latent.rows) + sp.log(spread)


def _of_a_component(row: Expr, latent: Expr, dist: Distribution, space: Workspace) -> Expr:
    """The information in one probability, if the row is a sum of counts times log probabilities.

    The score has mean 0 along the simplex, so a count's mean is its probability times the total.
    """
    bases = split(row, frozenset([latent]), space.known).bases
    if list(bases) != [Total(sp.log(Part(latent)), latent.rows)]:
        raise NoDerivative
    [count] = bases.values()
    trials = substitute(total(count, latent.rows), densities.identities(dist))
    if trials.has(dist.variable):
        raise Obstacle([latent], trials, "the total is random")
    return trials / Part(latent)


def _element(prior: Draw, draw: Draw, model: Model) -> Expr:
    """The latent as a row holds it: for t[j], perhaps as t[g[i]]."""
    held = all_symbols(draw.calls[0].expressions)
    element, *others = (symbol for symbol in held if base_of(symbol) == prior.variable.symbol)
    if others or element.is_Matrix != prior.symbol.is_Matrix:
        cause = f"a row of {draw.variable.name} does not hold just one of its elements, whole"
        raise _refusal(prior, model, cause)
    return element


def _information(prior: Draw, draw: Draw, space: Workspace) -> Expr:
    """What one row of an observed statement tells of the prior's latent."""
    model, [call] = space.model, draw.calls
    name, latent = draw.variable.name, _element(prior, draw, model)
    if call.event is not None:
        raise _refusal(prior, model, f"the model does not say how {name} comes to be censored")
    if draw.variable.symbol in draw.uses:
        raise _refusal(prior, model, f"the rows of {name} depend on each other")
    dist = distribution_of(draw.symbol, call, model)
    support = densities.support(dist)
    if support.lower.has(latent) or support.upper.has(latent):
        raise _refusal(prior, model, f"it bounds {name}, so it has no Fisher information")
    try:
        row = row_term(draw, space)[0]
        if latent.is_Matrix:
            information = _of_a_component(row, latent, dist, space)
        else:
            curvature = derivative(derivative(row, latent), latent)
            information = expectation(-substitute(curvature, {}), dist, space)
    except NoDerivative:
        cause = f"no second derivative of the log likelihood of {name} was found"
        raise _refusal(prior, model, cause) from None
    except Obstacle:
        cause = f"no closed form was found for an expectation over {name}"
        raise _refusal(prior, model, cause) from None
    parents = (d for d in model.draws_of("observed") if information.has(d.variable.symbol))
    for parent in parents:
        if parent.uses & {prior.variable.symbol, *model.symbols("observed")}:
            cause = f"the information in {name} depends on {parent.variable.name}, which is random"
            raise _refusal(prior, model, cause)
    return information.xreplace({latent: prior.symbol})


def _on_the_circle(expr: Expr) -> Expr:
    """The expression with sin^2 + cos^2 as 1."""
    return expr.xreplace({sine**2: 1 - sp.cos(*sine.args) ** 2 for sine in expr.atoms(sp.sin)})


def _named(target: MatchTarget) -> Distribution | None:
    """The proper family with this kernel, if its parameters are numbers."""
    if not (found := match(target, builtin_families(target))):
        return None
    family = found.pattern.family
    for symbol, domain in family.params.items():
        value = found.params[symbol.name]
        value = part(value) if value.is_Matrix else value
        if not (value.is_number and value.is_finite and domain.lower.is_number):
            return None
        if not all(relation.doit() for relation in domain.relations(value)):
            return None
    return Distribution(target.variable, family, found.params)


def _refusal(draw: Draw, model: Model, cause: str) -> ModelError:
    problem = f"Jeffreys' prior for {draw.variable.name} can't be derived: {cause}"
    return error_at(model, draw, f"{problem}. Write a kernel yourself, as in Improper(1 / s)")
