"""Conditions as an author states them: n > 1 and not n / 2 - 1 / 2 > 0, and each only once."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

import sympy as sp
from sympy import Expr

from ...records.expressions import RowMax, RowMin, RowSum, Scalar
from ...records.references import bases_in
from ...records.solution import Solution
from .rows import is_size

_INEQUALITIES = (sp.Gt, sp.Ge, sp.Lt, sp.Le)


class Between(Scalar):
    """`Between(x > a, x < b)`: the two relations, written as one range."""


def as_ranges(relations: Sequence[sp.Rel]) -> list[sp.Basic]:
    """The relations, with a lower bound and the upper bound that follows it as one."""
    ranges: list[sp.Basic] = []
    for relation in relations:
        last = ranges[-1] if ranges else None
        is_upper = isinstance(last, sp.Gt | sp.Ge) and isinstance(relation, sp.Lt | sp.Le)
        if last is not None and is_upper and last.lhs == relation.lhs:
            ranges[-1] = Between(last, relation)
        else:
            ranges.append(relation)
    return ranges


def open_requirements(solution: Solution) -> list[sp.Basic]:
    """What a reader must check for the posterior to be proper."""
    inverses = {
        u.symbol: u.value.base
        for u in solution.updates
        if isinstance(u.value, sp.MatPow) and u.value.exp == -1
    }
    needs = [_by_size(_bare(inverses.get(need, need)), solution) for need in solution.requirements]
    needs = [_by_updates(need, solution) for need in needs if _in_doubt(need, solution)]
    sums = {need.lhs: solution.statistics.get(need.lhs) for need in needs if _is_sign(need)}
    filled = {  # a positive sum shows that its plate has a row
        total.args[2]
        for name, total in sums.items()
        if isinstance(total, RowSum) and not is_size(name, total)
    }
    return plainest(need for need in needs if not (_is_sign(need) and need.lhs in filled))


def _by_updates(need: sp.Basic, solution: Solution) -> sp.Basic:
    """An inequality with any plain update written out, and a long sum by its update's name."""
    for update in solution.updates if isinstance(need, sp.Gt) else ():
        if update.value.is_Matrix:
            continue
        if all(term.as_coeff_Mul()[1].is_Atom for term in sp.Add.make_args(update.value)):
            if need.lhs == update.symbol and need.rhs != 0:
                return sp.Gt(update.value - need.rhs, 0, evaluate=False)
        elif _is_sign(need) and need.lhs.is_Add:
            number, rest = update.value.as_content_primitive()
            if rest == need.lhs.as_content_primitive()[1] and number > 0:
                return sp.Gt(update.symbol, 0, evaluate=False)
    return need


def _bare(need: sp.Basic) -> sp.Basic:
    """The condition that a product is positive, without the factors that are known to be."""
    if not (_is_sign(need) and need.lhs.is_Mul):
        return need
    doubtful = [factor for factor in need.lhs.args if not factor.is_positive]
    return sp.Gt(sp.Mul(*doubtful), 0, evaluate=False) if doubtful else need


def _is_sign(need: sp.Basic) -> bool:
    return isinstance(need, sp.Gt) and need.rhs == 0


def _by_size(need: sp.Basic, solution: Solution) -> sp.Basic:
    """The condition that a sum of positive terms is positive, restated as n > 0."""
    total = solution.statistics.get(need.lhs) if _is_sign(need) else None
    if isinstance(total, RowSum) and len(total.args) == 3 and total.args[0].is_positive:
        return sp.Gt(total.args[2], 0, evaluate=False)
    return need


def _by_extremes(gap: Expr, statistics: Mapping[Expr, Expr]) -> Expr:
    """An expression with what the least and the greatest row show of its statistics' signs.

    The sum of x, or of log x, is n times that of the least row, and something more.
    """
    extremes = {s: v for s, v in statistics.items() if isinstance(v, RowMin | RowMax)}
    extremes = {s: v for s, v in extremes.items() if s in gap.free_symbols}
    for symbol, extreme in extremes.items():
        value, *rows = extreme.args
        slack = sp.Dummy(nonnegative=True) * (1 if isinstance(extreme, RowMin) else -1)
        for name, total in statistics.items():
            is_alike = isinstance(total, RowSum) and list(total.args[1:]) == rows
            if is_alike and total.args[0] in (value, sp.log(value)):
                at_extreme = rows[1] * total.args[0].xreplace({value: symbol})
                gap = gap.xreplace({name: at_extreme + slack})
    signs = {s: sp.Dummy(positive=True) for s, v in extremes.items() if v.args[0].is_positive}
    return gap.xreplace(signs)


def _in_doubt(need: sp.Basic, solution: Solution) -> bool:
    """Whether a requirement can fail, other than with probability 0 or for want of any rows."""
    if not isinstance(need, sp.Gt | sp.Lt) or need.has(sp.oo):
        return True
    model, gap = solution.model, need.gts - need.lts
    body = solution.statistics.get(gap, gap)
    body = body.args[0] if isinstance(body, RowSum) and len(body.args) == 3 else body
    if body.is_Pow and body.exp == 2:
        terms = (term.as_coeff_Mul()[1] for term in sp.Add.make_args(body.base))
        continuous = {v.symbol for v in model.having("latent") if not v.domain.whole}
        return not any(term.is_Symbol and bases_in([term]) & continuous for term in terms)
    sizes = {plate.size for variable in model.variables.values() for plate in variable.plates}
    at_least_one = {size: 1 + sp.Dummy(nonnegative=True) for size in gap.free_symbols & sizes}
    margin = _by_extremes(gap, solution.statistics).xreplace(at_least_one)
    return gap.free_symbols <= sizes or not margin.is_positive


def plainest(conditions: Iterable[sp.Basic]) -> list[sp.Basic]:
    """The conditions in their order, without any inequality that another one implies."""
    kept: dict[sp.Basic, tuple[tuple[Expr, bool], sp.Basic]] = {}
    for condition in conditions:
        if not isinstance(condition, _INEQUALITIES) or condition.has(sp.oo):
            kept[condition] = (sp.S.Zero, False), condition
            continue
        number, names = (condition.gts - condition.lts).as_coeff_Add()
        scale, names = names.as_content_primitive()
        least, strict = -number / scale, isinstance(condition, sp.Gt | sp.Lt)
        if condition.lts == 0:
            above, below = sp.sift(
                sp.Add.make_args(names - least),
                lambda term: not term.could_extract_minus_sign(),
                binary=True,
            )
            relation = sp.Gt if strict else sp.Ge
            condition = relation(sp.Add(*above), -sp.Add(*below), evaluate=False)
        if names not in kept or kept[names][0] < (least, strict):
            kept[names] = (least, strict), condition
    distinct = [condition for _, condition in kept.values()]
    return [c for c in distinct if not any(implies(o, c) for o in distinct if o is not c)]


def implies(one: sp.Basic, other: sp.Basic) -> bool:
    """Whether the signs of their symbols show that one inequality makes another hold."""
    if not all(isinstance(each, _INEQUALITIES) and not each.has(sp.oo) for each in (one, other)):
        return False
    margin = (other.gts - other.lts) - (one.gts - one.lts)
    is_weaker = isinstance(one, sp.Ge | sp.Le) and isinstance(other, sp.Gt | sp.Lt)
    return bool(margin.is_positive if is_weaker else margin.is_nonnegative)
