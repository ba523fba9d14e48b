"""The paragraphs of an exact posterior."""

from __future__ import annotations

from collections.abc import Iterator

import sympy as sp

from ...records.explanation import Probability
from ...records.expressions import RowStack
from ...records.references import bases_in
from ...records.solution import ClosedForm, KernelOnly, Solution
from ...records.traversal import expressions_in
from .counts import row_totals
from .paragraphs import (
    Paragraph,
    definitions,
    evidence,
    labelled,
    posterior,
    predictive,
    scatters,
    unread,
)
from .statements import Line

DEFINITIONS = "The data enter through", "The posterior is proper if "


@posterior.register
def _closed_form(solution: ClosedForm) -> Iterator[Paragraph]:
    data = solution.model.symbols("observed")
    if not solution.chain:
        yield Paragraph(("The model has no latent, and so no posterior.",))
        yield from definitions(solution, *DEFINITIONS)
        return
    lines = labelled("posterior", solution.chain, data)
    yield Paragraph(("The posterior is",), lines, continued=bool(solution.updates))
    yield from definitions(solution, *DEFINITIONS, unused=_only_in_steps(solution))
    marginals = {k: v for k, v in solution.marginals.items() if v != solution.chain.get(k)}
    if marginals:
        yield Paragraph(("Marginally,",), labelled("marginal", marginals, data))
    if solution.derived:
        lines = labelled("derived", solution.derived, data, new=True)
        yield Paragraph((f"For the derived {'quantities' if lines[1:] else 'quantity'},",), lines)


@posterior.register
def _kernel_only(solution: KernelOnly) -> Iterator[Paragraph]:
    left = Probability(solution.model.symbols("latent"), solution.model.symbols("observed"))
    line = Line(left, "propto", sp.exp(solution.log_kernel, evaluate=False), label="posterior")
    words = "The posterior is in no named family:"
    yield Paragraph((words,), (line,), continued=bool(solution.updates))
    yield from definitions(solution, *DEFINITIONS)


@unread.register
def _unread(solution: ClosedForm) -> frozenset[sp.Expr]:
    tallies = (r for r in solution.reductions if r.method == "tally")
    columns = frozenset(  # formulas show their elements, which are the data themselves
        symbol
        for tally in tallies
        for symbol, value in tally.statistics.items()
        if isinstance(value, RowStack) and value.args[0].is_Symbol
    )
    in_steps = bases_in(
        expressions_in([e.right for step in solution.steps for e in step.equations])
    )
    return columns | set(row_totals(solution)) | _only_in_steps(solution) - in_steps


def _only_in_steps(solution: ClosedForm) -> frozenset[sp.Expr]:
    """The scatters that no result holds, as may happen where there is no evidence."""
    if not solution.improper:
        return frozenset()
    results = solution.requirements, solution.distributions, solution.updates
    read = bases_in(expressions_in((*results, list(solution.statistics.values()))))
    return scatters(solution) - read


@predictive.register
def _predictive(solution: ClosedForm) -> Iterator[Paragraph]:
    if solution.predictives:
        data = solution.model.symbols("observed")
        lines = labelled("predictive", solution.predictives, data, new=True)
        yield Paragraph(("For one more observation,",), lines)


@evidence.register
def _evidence(solution: ClosedForm) -> Iterator[Paragraph]:
    if solution.improper:
        yield from evidence.dispatch(Solution)(solution)
    else:
        left = Probability(solution.model.symbols("observed"), log=True)
        line = Line(left, "=", solution.log_evidence, label="evidence")
        yield Paragraph(("The log marginal likelihood is",), (line,))
