"""Which marginals, predictives and evidence each kind of result has for a `Derivation` to show."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import singledispatch
from typing import Any

import sympy as sp
from sympy import Expr

from ..records import expressions as heads
from ..records.distribution import Distribution, Mixture
from ..records.indexed_form import IndexedForm
from ..records.mean_field import MeanField
from ..records.references import bases_in
from ..records.solution import ClosedForm, Solution


@dataclass(frozen=True)
class Offered:
    """The results that a `Derivation` offers by name. What a kind of result lacks is empty."""

    marginals: Mapping[str, Distribution | Mixture] = field(default_factory=dict)
    predictives: Mapping[str, Distribution | Mixture] = field(default_factory=dict)
    derived: Mapping[str, Distribution | Mixture] = field(default_factory=dict)
    log_evidence: Expr | None = None


@singledispatch
def offered(solution: Solution) -> Offered:
    """What a result has beyond its conditionals. A kind that has anything registers it."""
    return Offered()


@offered.register
def _closed_form(solution: ClosedForm) -> Offered:
    evidence = None if solution.improper else solution.log_evidence
    return Offered(solution.marginals, solution.predictives, solution.derived, evidence)


@offered.register
def _indexed_form(solution: IndexedForm) -> Offered:
    """With hypotheses, the other distributions are mixtures of those that the solution has."""
    if not solution.hypotheses:
        return _closed_form(solution)
    total = marginal_weight(None, solution)
    evidence = None if solution.improper else sp.log(total, evaluate=False)
    return Offered(solution.weights, log_evidence=evidence)


@offered.register
def _mean_field(solution: MeanField) -> Offered:
    return Offered(solution.marginals)


def marginal_weight(hypothesis: Expr | None, solution: Solution) -> Expr:
    """The joint probability of the data and the hypotheses, summed over all but one of those."""
    assert isinstance(solution, IndexedForm)
    definitions = {**solution.statistics, **{u.symbol: u.value for u in solution.updates}}
    total = sp.exp(solution.log_evidence, evaluate=False) * heads.Indicator(
        sp.Eq(solution.misfits, 0)
    )
    while varying := _held_by(solution.hypotheses, total, definitions):
        total = total.xreplace(varying)
    for latent, values in solution.hypotheses.items():
        if latent != hypothesis:
            total = sp.Sum(total, (latent, values.lower, values.upper))
    return total


def _held_by(
    hypotheses: Mapping[Expr, Any], expr: Expr, definitions: Mapping[Expr, Expr]
) -> dict[Expr, Expr]:
    """The definitions of those names in an expression whose values depend on a hypothesis."""

    def depends(value: Expr) -> bool:
        names = bases_in([value])
        inner = (definitions[name] for name in names & definitions.keys())
        return not names.isdisjoint(hypotheses) or any(map(depends, inner))

    return {s: v for s, v in definitions.items() if s in expr.free_symbols and depends(v)}
