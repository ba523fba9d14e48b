"""Say why a model has no closed form, and what would help."""

from __future__ import annotations

from dataclasses import replace

import sympy as sp

from ..emit import text
from ..emit.order import Order
from ..errors import NotConjugate
from ..model import Call, Model, Unknown
from ..solution import Distribution
from .draws import distribution_of
from .sampler import full_conditionals
from .solve import solve
from .workspace import Obstacle


def refusal(model: Model, obstacle: Obstacle, sampling: bool) -> NotConjugate:
    order = Order(model)
    names = " and ".join(latent.name for latent in obstacle.latents)
    terms = obstacle.term.args if isinstance(obstacle.term, sp.Tuple) else [obstacle.term]
    term = " and ".join(text.formula(t, order) for t in terms if t is not None)
    subject = f"the full conditional of {names}" if sampling else f"the posterior of {names}"
    if obstacle.cause == "statistic":
        cause = f"the likelihood's term {term} ties {names} to each row, so no fixed-size sufficient statistic exists"
    elif obstacle.cause == "kernel":
        cause = f"its log density has {term}, which the prior lacks, and no known family has all of its terms"
    else:
        cause = obstacle.cause + (f" (the term is {term})" if term else "")
    cures = [] if sampling else _other_priors(model, obstacle) + _sampler(model)
    advice = " ".join(cures) or (
        "No known prior or Gibbs sampler helps here: use a general sampler, such as Stan's or PyMC's."
        if not sampling
        else f"Choose a conditionally conjugate prior for {names} if there is one, or use a general sampler."
    )
    return NotConjugate(f"No closed form for {subject}: {cause}.\n{advice}")


def _other_priors(model: Model, obstacle: Obstacle) -> list[str]:
    """Try the engine's own choice for the latents in the way, then for each other, then for all."""
    if obstacle.cause == "statistic":
        return []
    latents = [v.symbol for v in model.having("latent")]
    choices = [obstacle.latents, *([latent] for latent in latents), latents]
    for chosen in dict.fromkeys(map(frozenset, choices)):
        draws = [
            replace(d, source=Unknown()) if d.variable.symbol in chosen else d for d in model.draws
        ]
        try:
            solution = solve(replace(model, draws=tuple(draws)))
        except Obstacle:
            continue
        lines = []
        for draw in solution.model.draws:
            if (
                draw.variable.symbol in chosen
                and isinstance(draw.source, Call)
                and draw.source.family.name
            ):
                dist: Distribution = distribution_of(draw.variable.symbol, draw.source)
                lines.append(f"`{draw.variable.name} ~ {text.distribution(dist, Order(solution))}`")
            elif draw.variable.symbol in chosen:
                lines.append(f"`{draw.variable.name} ~ ?`, which finds an unnamed one")
        return [f"A conjugate prior exists: write {' and '.join(lines)}."]
    return []


def _sampler(model: Model) -> list[str]:
    if len(model.having("latent")) == 1 and not model.having("latent")[0].index:
        return []
    try:
        full_conditionals(model)
    except Obstacle:
        return []
    return [
        "Every full conditional has a closed form, so Gibbs sampling works: use `gibbs`, or --gibbs."
    ]
