"""The paragraphs of a variational fit."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import sympy as sp
from sympy import Expr

from ...records.explanation import Approximation, Probability
from ...records.expressions import DiagonalOf
from ...records.mean_field import Factor, LabelFactor, MeanField
from ...records.plates import summed_over
from .expected import ExpectedLog
from .paragraphs import Paragraph, evidence, posterior, predictive, short_sums
from .statements import Line, defined, distributed, in_words


@posterior.register
def _factors(solution: MeanField) -> Iterator[Paragraph]:
    lines = tuple(
        replace(
            distributed(Approximation((link.variable,), link.given), link),
            label=f"posterior:{name}",
        )
        for name, link in solution.conditionals.items()
    )
    yield Paragraph(("The approximation is the product of independent factors",), lines)
    shown = set(short_sums(solution))
    for factor in solution.factors:
        variables = in_words([link.variable for link in factor.chain.values()])
        sums = [
            (s, v) for r in factor.reductions for s, v in r.statistics.items() if s not in shown
        ]
        shown.update(symbol for symbol, _ in sums)
        lines = (*(defined(symbol, value) for symbol, value in sums), *_updates(factor))
        if lines:
            yield Paragraph(("The update for ", *variables, " is"), lines)
    moments = (moment for factor in solution.factors for moment in factor.moments)
    lines = tuple(defined(m.symbol, m.value) for m in moments if not m.value.has(DiagonalOf))
    if lines:
        yield Paragraph(("The expectations are",), lines)
    if notes := tuple(_notes(solution)):
        yield Paragraph(notes)


def _updates(factor: Factor) -> list[Line]:
    if isinstance(factor, LabelFactor):
        chances = factor.probabilities.symbol
        return [Line(sp.log(chances), "=+", factor.updates[0].value, label=chances.name)]
    return [defined(update.symbol, update.value) for update in factor.updates]


def _notes(solution: MeanField) -> Iterator[str | Expr]:
    for factor in solution.factors:
        if isinstance(factor, LabelFactor):
            chances, letter = factor.probabilities.symbol, factor.values.letter
            yield from ("The constant makes ", chances, " total 1 over ", letter, ". ")
        if factor.couplings:
            yield from ("The ", factor.latents[0].symbol, " take turns: no two that share a term ")
            yield "are updated at once. "


@predictive.register
def _predictive(solution: MeanField) -> Iterator[Paragraph]:
    data, lines = solution.model.symbols("observed"), []
    labels = [dist.variable for dist in solution.predictives.values() if dist.variable not in data]
    for name, dist in solution.predictives.items():
        uses = {s for draw in solution.model.draws if draw.variable.name == name for s in draw.uses}
        left = Approximation((dist.variable,), tuple(z for z in labels if z in uses), new=True)
        lines.append(replace(distributed(left, dist), label=f"predictive:{name}"))
    if lines:
        yield Paragraph(("Averaged over the factors, a new row has",), tuple(lines))


@evidence.register
def _bound(solution: MeanField) -> Iterator[Paragraph]:
    model, lines = solution.model, []
    for variable in dict.fromkeys(term.draw.variable for term in reversed(solution.terms)):
        terms = [term for term in solution.terms if term.draw.variable == variable]
        used = {symbol for term in terms for symbol in term.draw.uses} - {variable.symbol}
        given = tuple(latent for latent in model.symbols("latent") if latent in used)
        left = ExpectedLog(Probability((variable.symbol,), given, log=True))
        total = sp.Add(*(summed_over(term.plates, term.weight * term.value) for term in terms))
        lines.append(Line(left, "=", total, row="", label=f"evidence:{variable.name}"))
    opening = "The log evidence is at least the bound (ELBO), which is the sum of"
    yield Paragraph((opening,), tuple(lines), continued=True)
    lines = [
        Line(
            ExpectedLog(Approximation(tuple(v.symbol for v in factor.latents), log=True)),
            "=",
            summed_over(factor.plates, -factor.entropy),
            row="",
            label=f"entropy:{factor.name}",
        )
        for factor in solution.factors
    ]
    yield Paragraph(("less the sum of",), tuple(lines))
