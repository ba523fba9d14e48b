"""The paragraphs of an indexed model's exact posterior, where they differ from a flat one's."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import sympy as sp
from sympy import Expr

from ...records.explanation import Probability
from ...records.expressions import Indicator
from ...records.indexed_form import IndexedForm
from ...records.references import IndexedSymbol, Reference
from ...records.solution import ClosedForm, Solution
from .exact_results import DEFINITIONS
from .paragraphs import Paragraph, definitions, empty_groups, evidence, posterior, predictive
from .statements import Line, Series
from .steps import derivation


@posterior.register
def _posterior(solution: IndexedForm) -> Iterator[Paragraph]:
    hypotheses, data = tuple(solution.hypotheses), solution.model.symbols("observed")
    if hypotheses:
        weight = sp.exp(_log_weight(solution), evaluate=False)
        where = (sp.Eq(solution.misfits, 0),) * (solution.misfits != 0)
        lines = (
            Line(Probability(hypotheses, data), "propto", weight, where, label="posterior"),
            Line(_log_weight(solution), "=", solution.log_evidence, label="weight"),
        )
        yield Paragraph(("Each hypothesis has the posterior probability",), lines)
    exact = posterior.dispatch(ClosedForm)(solution)
    for paragraph in exact if solution.chain else definitions(solution, *DEFINITIONS):
        yield _given(paragraph, hypotheses)
    if notes := tuple(empty_groups(solution)):
        yield Paragraph(notes)


@predictive.register
def _predictive(solution: IndexedForm) -> Iterator[Paragraph]:
    for paragraph in predictive.dispatch(ClosedForm)(solution):
        yield _given(paragraph, tuple(solution.hypotheses))
    if solution.hypotheses and solution.predictives:
        weight = Probability(tuple(solution.hypotheses), solution.model.symbols("observed"))
        yield Paragraph(("The predictive is the mixture of these, with the weights ", weight, "."))


@derivation.register
def _derivation(solution: IndexedForm) -> Iterator[Paragraph]:
    for paragraph in derivation.dispatch(Solution)(solution):
        yield _given(paragraph, tuple(solution.hypotheses))


@evidence.register
def _evidence(solution: IndexedForm) -> Iterator[Paragraph]:
    total = sp.exp(_log_weight(solution), evaluate=False)
    if solution.misfits != 0:
        total *= Indicator(sp.Eq(solution.misfits, 0))
    for latent, values in solution.hypotheses.items():
        total = Series(total, latent, values.lower, values.upper)
    if solution.hypotheses:
        solution = replace(solution, log_evidence=sp.log(total, evaluate=False))
    yield from evidence.dispatch(ClosedForm)(solution)


def _log_weight(solution: IndexedForm) -> Expr:
    """The symbol for a hypothesis's log prior probability plus its log evidence."""
    taken = {*solution.model.variables, *map(str, solution.statistics)}
    name = "Lambda"
    while name in taken:
        name += "0"
    return IndexedSymbol(
        f"{name}[{', '.join(map(str, solution.hypotheses))}]",
        Reference(sp.Symbol(name, real=True), tuple(solution.hypotheses)),
        real=True,
    )


def _given(paragraph: Paragraph, hypotheses: tuple[Expr, ...]) -> Paragraph:
    """A paragraph whose distributions say that they are given the hypotheses."""

    def line(old: Line) -> Line:
        if not isinstance(old.left, Probability):
            return old
        unsaid = (h for h in hypotheses if h not in (*old.left.of, *old.left.given))
        return replace(old, left=replace(old.left, given=(*unsaid, *old.left.given)))

    return replace(paragraph, lines=tuple(map(line, paragraph.lines)))
