"""Say what stood in the way of a closed form, and which cures were tried and worked."""

from __future__ import annotations

from collections.abc import Callable, Collection

import sympy as sp

from .algebra.terms import TooLong
from .emit.text import page
from .emit.typeset.order import Order
from .errors import ModelError, NotConjugate
from .families.truncation import distribution_of
from .records.distribution import Distribution
from .records.model import Draw, Model
from .records.solution import Solution
from .rules.closed_form.once import as_single
from .rules.exact import closed_form
from .rules.gibbs.conditionals import full_conditionals
from .rules.obstacle import NotCollapsible, Obstacle

Reader = Callable[[Collection[str], str], Model]

_CAUSES = {
    "statistic": "the likelihood's term {term} ties {names} to each row, and no fixed-size "
    "sufficient statistic was found",
    "kernel": "its log density has {term}, which the prior lacks, and no family was found with "
    "all of its terms",
}
_COLLAPSE_LESS = "Collapse fewer names, or give these a prior that is conjugate to all their rows."
_NO_SAMPLER = "No Gibbs sampler was found for these priors either: use a general sampler."
_NO_PRIOR = "`?` found no conjugate prior."
_NO_CONDITIONAL = "Give it a conditionally conjugate prior if it has one, or use a general sampler."


def refusal(model: Model, obstacle: Obstacle, reread: Reader, sampling: bool) -> NotConjugate:
    """`reread` gives the same model with `?` for the priors of some names, and one more line."""
    names, cause = _in_words(model, obstacle)
    if isinstance(obstacle, NotCollapsible):
        return NotConjugate(f"{names} can't be collapsed: {cause}.\n{_COLLAPSE_LESS}")
    if sampling:
        subject, advice = "full conditional", _NO_CONDITIONAL
    elif not model.is_flat:
        subject, advice = "posterior", _sampler(model) or _NO_SAMPLER
    else:
        cures = [_once(model), _other_prior(model, obstacle, reread), _quadrature(model)]
        last = _sampler(model) or (None if any(cures) else _NO_SAMPLER)
        advised = cures[0], cures[1] or _NO_PRIOR, cures[2], last
        subject, advice = "posterior", " ".join(filter(None, advised))
    return NotConjugate(
        f"No closed form was found for the {subject} of {names}: {cause}.\n{advice}"
    )


def refusal_of_factor(model: Model, obstacle: Obstacle) -> NotConjugate:
    """Why a variational fit has no factor for some latents."""
    names, cause = _in_words(model, obstacle)
    problem = f"A variational fit can't give {names} a factor: {cause}."
    return NotConjugate(f"{problem}\n{_sampler(model) or _NO_SAMPLER}")


def _in_words(model: Model, obstacle: Obstacle) -> tuple[str, str]:
    """The latents in the way, and the cause."""
    names = " and ".join(latent.name for latent in obstacle.latents)
    terms = obstacle.term.args if isinstance(obstacle.term, sp.Tuple) else [obstacle.term]
    term = " and ".join(page.formula(t, Order(model)) for t in terms if t is not None)
    if obstacle.cause in _CAUSES:
        cause = _CAUSES[obstacle.cause].format(term=term, names=names)
    else:
        cause = obstacle.cause + f" (the term is {term})" * bool(term)
    if obstacle.without:
        gone = " and ".join(latent.name for latent in obstacle.without)
        cause = f"with {gone} integrated out, {cause}"
    return names, cause


def _once(model: Model) -> str | None:
    """Try the model with a single observation of each name that has rows."""
    observed = model.having("observed")
    if all(variable.once for variable in observed):
        return None
    try:
        closed_form(as_single(model), numerical=False)
    except (Obstacle, ModelError, TooLong):
        return None
    names = ", ".join(variable.name for variable in observed)
    return f"A single observation has a closed form: write no index, and `observe {names} once`."


def _other_prior(model: Model, obstacle: Obstacle, reread: Reader) -> str | None:
    """Try the engine's own choice for the latents in the way, then for each other, then for all.

    `?` forgets the bounds that the old prior gave, so each is tried again with those assumed.
    """
    latents = model.symbols("latent")
    choices = [obstacle.latents, *([latent] for latent in obstacle.without[-2:]), latents]
    for chosen in dict.fromkeys(map(frozenset, choices)):
        variables = [v for v in model.having("latent") if v.symbol in chosen]
        names = [variable.name for variable in variables]
        bounds = [str(r) for v in variables for r in v.domain.relations(sp.Symbol(v.name))]
        for assumption in ["", *[f"assume {', '.join(bounds)}"] * bool(bounds)]:
            try:
                solution = closed_form(reread(names, assumption), numerical=False)
            except (Obstacle, ModelError, TooLong):
                continue
            added = f", and add `{assumption}`" * bool(assumption)
            return f"A conjugate prior exists: write {_priors(names, solution)}{added}."
    return None


def _priors(names: Collection[str], solution: Solution) -> str:
    """Where one of several has no name, the others may hold its constants, so all stay `?`."""
    draws = [draw for draw in solution.model.draws if draw.variable.name in names]
    if len(draws) > 1 and not all(draw.calls and draw.calls[0].family.name for draw in draws):
        return " and ".join(f"`{draw.variable.name} ~ ?`" for draw in draws)
    return " and ".join(_prior(draw, solution) for draw in draws)


def _prior(draw: Draw, solution: Solution) -> str:
    name, order = draw.variable.name, Order(solution)
    if draw.calls and draw.calls[0].family.name:
        prior = distribution_of(draw.variable.symbol, draw.calls[0], solution.model)
        return f"`{name} ~ {page.distribution(prior, order)}`"
    posterior = solution.conditionals.get(name)
    if isinstance(posterior, Distribution) and posterior.image:
        image, named = posterior.image
        return (
            f"`{name} ~ ?`, which puts a {named.family.name} prior on {page.formula(image, order)}"
        )
    return f"`{name} ~ ?`, which finds an unnamed one"


def _quadrature(model: Model) -> str | None:
    """Try to normalise the posterior numerically, with the priors as they are."""
    try:
        closed_form(model, numerical=True)
    except (Obstacle, ModelError, TooLong):
        return None
    return "Quadrature works with these priors: pass `numerical=True` or --numerical."


def _sampler(model: Model) -> str | None:
    """Try Gibbs sampling, with the priors as they are."""
    try:
        full_conditionals(model)
    except (Obstacle, ModelError, TooLong):
        return None
    return "Gibbs sampling works: use `gibbs` or --gibbs."
