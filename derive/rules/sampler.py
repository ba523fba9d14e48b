"""Full conditionals for a Gibbs sampler: one step of the same rules, with all else held fixed."""

from __future__ import annotations

from dataclasses import replace

import sympy as sp
from sympy import Expr

from ..algebra.symbols import symbols_of
from ..model import Call, Draw, Improper, Model
from ..solution import Distribution, Equation, Probability, Reduction, Solution
from .draws import likelihood, prior_term, row_term
from .eliminate import condition
from .gather import Gathered
from .match import Target
from .posterior import record_conditional
from .predict import narrowed
from .workspace import Obstacle, Workspace, symbols_in


def full_conditionals(model: Model) -> Solution:
    """Each latent's distribution given all else. Raises `Obstacle` if one has no known family."""
    space = Workspace.of(model)
    latents = [draw.variable.symbol for draw in model.draws_of("latent")]
    for draw in model.draws_of("latent"):
        if not isinstance(draw.source, Call | Improper):
            raise Obstacle(
                [draw.variable.symbol],
                None,
                "a sampler needs its prior to be one family, written out",
            )
    chain = {}
    for draw in reversed(model.draws_of("latent")):
        chain[draw.variable.name] = _conditional(draw, model, frozenset(latents), space)
    return Solution(
        model=model,
        reductions=tuple(space.reductions),
        updates=tuple(space.updates),
        chain=chain,
        marginals={},
        predictives={},
        derived={},
        log_evidence=None,
        steps=tuple(space.steps),
        improper=space.improper,
        requirements=tuple(space.requirements),
        families=space.families,
        sampled=True,
    )


def _conditional(
    draw: Draw, model: Model, latents: frozenset[Expr], space: Workspace
) -> Distribution:
    latent, index = draw.variable.symbol, draw.variable.index
    space.latents, before = frozenset([latent]), len(space.reductions)
    prior = prior_term(draw, space)
    children = [d for d in model.draws if d is not draw and latent in symbols_in(d)]
    summed = tuple(child for child in children if child.variable.index != index)
    if summed and index:
        raise Obstacle(
            [latent], None, f"{summed[0].variable.name} uses it but doesn't share its index"
        )
    gathered = _gathered(model, summed, latent, space)
    expr, bounds = prior.expr + gathered.log_likelihood, list(gathered.bounds)
    for child in children:
        if child not in summed:
            term, more = _term(child, space)
            expr, bounds = expr + term, bounds + more
    if definitions := _definitions(space.reductions[before:]):
        sentence = ("The rows enter the terms in ", latent, " only through these statistics.")
        space.record(f"Statistics for {latent.name}", sentence, *definitions)
    space.latents, first = frozenset(), len(space.updates)  # updates may hold the other latents
    space.naming = index is None
    target = Target(expr, latent, narrowed(prior.support, bounds), space)
    result = condition(target, prior.prior)
    dist = result.distribution
    if not (dist.family.name or dist.image or dist.untruncated):
        raise Obstacle([latent], None, "its full conditional is in no known family")
    record_conditional(target, result, Probability((latent,), rest=True), first)
    return replace(
        dist,
        given=tuple(z for z in sorted(latents, key=str) if z != latent and z in symbols_of(expr)),
    )


def _gathered(model: Model, draws: tuple[Draw, ...], latent: Expr, space: Workspace) -> Gathered:
    """Sum the rows. Where it can be done, the statistics hold no latent that the rows share,
    so that those of the data are computed once and serve every conditional."""
    shared = frozenset(v.symbol for v in model.having("latent") if not v.index)
    try:
        likelihood(model, draws, space.fork(latents=shared), constants=False)
        space.latents = shared
    except Obstacle:
        pass
    gathered = likelihood(model, draws, space, constants=False)[1]
    space.latents = frozenset([latent])
    return replace(gathered, bounds=[bound for bound in gathered.bounds if bound.latent == latent])


def _term(child: Draw, space: Workspace) -> tuple[Expr, list]:
    if isinstance(child.source, Improper):
        return prior_term(child, space).expr, []
    return row_term(child, space)


def _definitions(reductions: list[Reduction]) -> list[Equation]:
    pairs = [pair for r in reductions if r.method != "count" for pair in r.statistics.items()]
    return [Equation(symbol, "=", sp.S(definition)) for symbol, definition in pairs]
