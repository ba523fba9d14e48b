"""The updates that an author would name, which are not quite those that code must keep."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace
from operator import methodcaller
from typing import TypeVar

import sympy as sp
from sympy import Expr

from ...records.expressions import RowMax
from ...records.plates import letters_of
from ...records.references import base_of, bases_in
from ...records.solution import ClosedForm, Solution
from ...records.traversal import expressions_in, mapped
from ..typeset.order import Order
from ..typeset.rows import indexing_of
from ..typeset.tidying import tidied

Kind = TypeVar("Kind", bound=Solution)


def written_out(solution: Kind, values: Mapping[Expr, Expr]) -> Kind:
    """The solution with these values in place of some statistics or updates, at any indices."""
    indexing = indexing_of(solution)

    def at_indices(use: Expr) -> Expr:
        base, indices = indexing.reference(use)
        places = dict(zip(letters_of(indexing.plates(base)), indices, strict=True))
        return values[base] if use == base else indexing.substituted(values[base], places)

    def rewrite(expr: Expr) -> Expr:
        return _put({s: at_indices(s) for s in expr.free_symbols if base_of(s) in values}, expr)

    steps = []
    for step in solution.steps:
        kept = tuple(equation for equation in step.equations if equation.left not in values)
        steps += [replace(step, equations=kept)] * bool(kept)
    rest = replace(
        solution,
        steps=tuple(steps),
        updates=tuple(update for update in solution.updates if update.symbol not in values),
        reductions=tuple(r for r in solution.reductions if values.keys().isdisjoint(r.statistics)),
    )
    return mapped(rest, rewrite)


def _put(values: Mapping[Expr, Expr], expr: Expr) -> Expr:
    """`xreplace`, with no power left in a logarithm and no fraction in a divisor."""
    logs = {sp.log(old): new.exp * sp.log(new.base) for old, new in values.items() if new.is_Pow}
    result = expr.xreplace({**logs, **values})
    if result == expr or expr.has(sp.MatrixExpr):
        return result
    divisors = (p for p in result.atoms(sp.Pow) if p.exp == -1 and p.base.is_Add)
    parts = {p: p.base.as_content_primitive() for p in divisors if p not in expr.atoms(sp.Pow)}
    return result.xreplace({p: 1 / rest / number for p, (number, rest) in parts.items()})


def in_model_order(solution: Solution) -> Solution:
    """Independent posteriors, and their updates, in the order in which the model has them."""
    if type(solution) is not ClosedForm or solution.chain != solution.marginals:
        return solution
    chain = {z.name: solution.chain[z.name] for z in solution.model.having("latent")}
    owners = [bases_in(expressions_in(dist)) for dist in chain.values()]
    places = {
        u.symbol: next((k for k, own in enumerate(owners) if u.symbol in own), 0)
        for u in solution.updates
    }
    updates = sorted(solution.updates, key=lambda update: places[update.symbol])
    return replace(solution, chain=chain, updates=tuple(updates))


def with_absolute_maxima(solution: Solution) -> Solution:
    """The greatest x and the greatest -x as the greatest |x|, if only the larger is ever used."""
    maxima = {v: s for s, v in solution.statistics.items() if isinstance(v, RowMax)}
    for value, name in maxima.items():
        row, *rows = value.args
        opposite = RowMax(-row, *rows)
        if row.could_extract_minus_sign() or opposite not in maxima:
            continue
        pair = {name, maxima[opposite]}
        formulas = [e for e in expressions_in(solution) if e not in pair]
        both = {m: sp.Dummy() for e in formulas for m in e.atoms(sp.Max) if pair <= set(m.args)}
        formulas += [family.density for family in solution.families.values()]
        if any(pair & bases_in([formula.xreplace(both)]) for formula in formulas):
            continue
        absolute = RowMax(sp.Abs(row, evaluate=False), *rows)
        solution = written_out(solution, {maxima[opposite]: name})
        solution = mapped(solution, methodcaller("xreplace", {value: absolute, opposite: absolute}))
        reductions = (
            replace(r, values=absolute.args[:1]) if name in r.statistics else r
            for r in solution.reductions
        )
        solution = replace(solution, reductions=tuple(reductions))
    return solution


def without_idle_updates(solution: Solution, kept: Collection[str]) -> Solution:
    """Write out each update that saves a reader nothing, unless its name is to be `kept`.

    That is a power of one statistic, a plain sum of statistics and sizes, which moves no constant,
    or a plain sum of constants and single observations.
    """
    if not isinstance(solution, ClosedForm):
        return solution
    statistics = {*solution.statistics, *solution.model.sizes}
    given = {*solution.model.symbols("constant"), *solution.once} if solution.once else set()
    idle: dict[Expr, Expr] = {}
    for update in (each for each in solution.updates if each.symbol.name not in kept):
        value = _put(idle, update.value)
        if isinstance(value, sp.Max):  # the data's own domain may settle it
            value = tidied(value, Order(solution))
        terms = () if value.is_Matrix else sp.Add.make_args(value)
        names = {term.as_coeff_Mul()[1] for term in terms} - {1}
        is_plain = names and any(set(map(base_of, names)) <= own for own in (statistics, given))
        root = value.base if value.is_Pow and value.exp.is_Number else value
        moves_a_number = terms and value.as_coeff_Add()[0] > 0 and not solution.once
        if (is_plain and not moves_a_number) or base_of(root) in statistics:
            idle[update.symbol] = value
    return written_out(solution, idle) if idle else solution
