"""The steps that explain a variational fit."""

from __future__ import annotations

import sympy as sp
from sympy import Expr

from ...records.explanation import Approximation, Equation, Step, assignments, definitions, joined
from ...records.mean_field import Factor, LabelFactor
from ...records.model import Model


def opening_step(model: Model) -> Step:
    sentence = (
        "With the other factors held fixed, the bound is highest where a factor's log density is "
        "the log joint density averaged over those others, up to a constant."
    )
    if any(latent.domain.whole for latent in model.having("latent")):
        sentence += " A term in a label counts once for each value, with that value's probability."
    return Step("Coordinate ascent", (sentence,), ())


def factor_step(factor: Factor, log_density: Expr) -> Step:
    """The step from the averaged log density of one element to its distribution."""
    links = tuple(factor.chain.values())
    variables = tuple(link.variable for link in links)
    title = f"The {'joint ' * (len(links) > 1)}factor of {factor.latents[0].name}"
    sums = definitions(factor.reductions)
    results = [Equation(Approximation((link.variable,), link.given), "~", link) for link in links]
    if isinstance(factor, LabelFactor):
        logs = Equation(sp.log(factor.probabilities.symbol), "=+", factor.updates[0].value)
        words = "Average the terms in ", *variables, " at each of its values, and normalise."
        return Step(title, words, (*sums, logs, *results))
    families = " and then ".join(f"the {link.family.in_words}" for link in links)
    sentence = (
        *("Average the terms in ", *joined(variables, " or "), " over the other factors. "),
        f"Their sum is the kernel of {families} family.",
    )
    kernel = Equation(Approximation(variables, log=True), "=+", log_density)
    return Step(title, sentence, (*sums, kernel, *assignments(factor.updates), *results))


def bound_step() -> Step:
    sentence = (
        "The bound is the log joint density averaged over all the factors, plus their entropies. "
        "Each factor is an exponential family, so the expectations that this needs are derivatives "
        "of its log normalising constant."
    )
    return Step("The bound", (sentence,), ())
