"""Nested levels in a textbook's terms: single rows, precision weights and shrinkage factors.

The rules weight a group's mean by its count times its posterior variance, which is what code needs.
A reader knows the same weight, times a constant, as the precision of that mean.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import replace

import sympy as sp
from sympy import Expr

from ...records.explanation import Equation, Step
from ...records.expressions import RowSum
from ...records.indexed_form import IndexedForm
from ...records.plates import letters_of, spelt
from ...records.quantities import Reduction, Update
from ...records.references import IndexedSymbol, Reference, base_of
from ...records.solution import Solution
from ...records.traversal import mapped
from ..typeset.counts import row_totals
from ..typeset.order import OPERATORS
from ..typeset.rows import indexing_of
from .updates import written_out

WEIGHT = "w of "  # starts the name of the weight that is made from an update


def as_pooled(solution: Solution) -> Solution:
    """A solution for display only, whose statistics may be multiples of those in the code."""
    if not isinstance(solution, IndexedForm):
        return solution
    for reduction in solution.reductions:
        solution = _without_sums_of_one(solution, reduction.statistics.keys())
    solution = _without_sums_of_counts(solution)
    for place in range(len(solution.reductions)):
        solution = _reweighted(solution, solution.reductions[place])
    for slope in slopes(solution):
        solution = _as_weighted_mean(solution, slope)
    return _without_idle_indices(solution)


def slopes(solution: Solution) -> Iterator[Update]:
    """The updates that multiply one latent in the mean of another."""
    latents = set(solution.model.symbols("latent"))
    means = (dist.params.get("mean") for dist in solution.distributions if dist.given)
    terms = [term for mean in means if mean is not None for term in sp.Add.make_args(mean)]
    products = [
        set(map(base_of, term.args)) for term in terms if term.is_Mul and len(term.args) == 2
    ]
    factors = {factor for pair in products if pair & latents for factor in pair}
    return (update for update in solution.updates if update.symbol in factors)


def _without_sums_of_one(solution: IndexedForm, names: Collection[Expr]) -> IndexedForm:
    """If an element has one row, write that row's values in place of some statistics."""
    definitions = {name: solution.statistics[name] for name in names}
    if not definitions or any(s.is_Matrix or v.has(*OPERATORS) for s, v in definitions.items()):
        return solution
    seen = {  # with its index written, a column does not pass for a new row
        v.symbol: IndexedSymbol(
            f"{v.name}[{spelt(v.plates)}]",
            Reference(v.symbol, letters_of(v.plates)),
            **v.symbol.assumptions0,
        )
        for v in solution.model.columns
        if not v.symbol.is_Matrix
    }
    values: dict[Expr, Expr] = {}
    for name, value in definitions.items():
        values[name] = value.xreplace(values | seen)
    return written_out(solution, values)


def _without_sums_of_counts(solution: IndexedForm) -> IndexedForm:
    """The groups' counts add up to the number of rows, which needs no other name."""
    totals = {
        RowSum(symbol, r.into[0].letter, r.into[0].size): r.plates[0].size
        for r in solution.of_data
        if len(r.plates) == len(r.into) == len(r.keys) == 1 and not r.plates[0].first
        for symbol, value in r.statistics.items()
        if isinstance(value, RowSum) and value.args[0] == 1
    }
    alone = (r.statistics for r in solution.reductions if len(r.statistics) == 1)
    sizes = {s: totals[value] for own in alone for s, value in own.items() if value in totals}
    return written_out(solution, sizes) if sizes else solution


def _without_idle_indices(solution: IndexedForm) -> IndexedForm:
    """In a balanced design, an update that is the same for every element has no index."""
    counts, shared = row_totals(solution), set()
    for place, update in enumerate(solution.updates):
        if update.plates and not indexing_of(solution).letters_in(update.value.xreplace(counts)):
            shared.add(update.symbol)
            updates = list(solution.updates)
            updates[place] = replace(update, plates=())
            solution = replace(solution, updates=tuple(updates))

    def bare(expr: Expr) -> Expr:
        return expr.xreplace({s: base_of(s) for s in expr.free_symbols if base_of(s) in shared})

    return mapped(solution, bare) if shared else solution


def _reweighted(solution: IndexedForm, reduction: Reduction) -> IndexedForm:
    """If rows have a weight in proportion to A B / (A + B), make it that and give it a name."""
    if reduction.method != "moments" or len(reduction.statistics) != 3:
        return solution
    weight, indexing = reduction.weight, indexing_of(solution)
    source = next((u for u in solution.updates if u.symbol in weight.free_symbols), None)
    if source is None or weight.is_Matrix or source.value.is_Matrix:
        return solution
    written = weight.xreplace({source.symbol: source.value})
    sums = [f.base for f in sp.Mul.make_args(written) if f.is_Pow and f.exp == -1 and f.base.is_Add]
    if len(sums) != 1 or len(sums[0].args) != 2:
        return solution
    precision = sp.Mul(*sums[0].args) / sums[0]
    if indexing.letters_in(multiple := written / precision) or multiple.has(sp.Add):
        return solution
    named = Update(
        sp.Symbol(WEIGHT + source.symbol.name, nonnegative=True, positive=precision.is_positive),
        sp.together(precision),
        plates=source.plates,
    )
    total, _, scatter = reduction.statistics

    def rescaled(expr: Expr) -> Expr:
        if expr in reduction.statistics.values():
            return expr.subs(weight, named.symbol)
        if expr.is_symbol:
            return expr
        uses = (s for s in expr.free_symbols if base_of(s) in (total, scatter))
        return expr.xreplace({use: multiple * use for use in uses})

    solution = mapped(solution, rescaled)
    varying = sp.Mul(*filter(indexing.letters_in, sp.Mul.make_args(weight)))
    steps = (
        _defining(named, varying, multiple * varying / weight, step) for step in solution.steps
    )
    updates = list(solution.updates)
    updates.insert([each.symbol for each in updates].index(source.symbol) + 1, named)
    return replace(solution, steps=tuple(steps), updates=tuple(updates))


def _defining(named: Update, weight: Expr, multiple: Expr, step: Step) -> Step:
    """If a step's one line is the terms that a level leaves, write and define the weight there."""
    line = step.equations[0]
    if step.equations[1:] or not (isinstance(line.left, Expr) and isinstance(line.right, Expr)):
        return step
    if (right := line.right.subs(weight, multiple * named.symbol)) == line.right:
        return step
    definition = Equation(named.symbol, "=", named.value)
    return replace(step, equations=(replace(line, right=right), definition))


def _as_weighted_mean(solution: IndexedForm, slope: Update) -> IndexedForm:
    """If an update is (1 - slope) times a statistic, write it so wherever it is used."""
    values = {u.symbol: u.value for u in solution.updates if u.plates == slope.plates}
    rest = 1 - slope.value.xreplace(values)
    for update in solution.updates:
        if update.plates != slope.plates or update.value.is_Matrix or update.value.is_Add:
            continue
        if update.symbol in slope.value.free_symbols:  # the slope would be defined by itself
            continue
        if (mean := sp.cancel(update.value.xreplace(values) / rest)).is_Symbol:
            if not indexing_of(solution).letters_in(mean):  # a constant is no element's mean
                continue
            return written_out(solution, {update.symbol: (1 - slope.symbol) * mean})
    return solution
