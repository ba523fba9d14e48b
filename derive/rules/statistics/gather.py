"""Sum the likelihood over rows: the sums land on the data alone, and become the statistics."""

from __future__ import annotations

import math
from dataclasses import dataclass

import sympy as sp
from sympy import Expr

from ...algebra import matrices as m
from ...algebra.components import each, has_parts, part
from ...algebra.logs import exp_of
from ...algebra.simplify import tidy
from ...algebra.symbols import Targets, holds, separate, sign
from ...algebra.terms import join, split
from ...families.truncation import Bound
from ...records.explanation import Equation, definitions
from ...records.expressions import OneHot, RowMax, RowMin, RowSum, RowTotal
from ...records.quantities import Reduction
from ...records.ranges import POSITIVE, REAL, value_range
from ..obstacle import Obstacle
from .gather_squares import gather_square
from .separate import separate_data
from .table import Table, stem_of


@dataclass(frozen=True)
class Gathered:
    """The log likelihood of all the rows in terms of statistics, and the new reductions for it."""

    log_likelihood: Expr
    bounds: list[Bound]
    reductions: tuple[Reduction, ...]

    @property
    def definitions(self) -> tuple[Equation, ...]:
        """What each new statistic stands for. Counts and single observations need no line."""
        return definitions(r for r in self.reductions if r.method not in ("count", "single"))


def gather(row: Expr, bounds: list[Bound], table: Table, constants: bool = True) -> Gathered:
    """Sum one row's log likelihood over a table, with the terms free of latents if `constants`."""
    bases, rest = split(separate_data(row, table), table.space.latents, table.space.known)
    terms = []
    for basis, coefficient in bases.items():
        outside, inside = separate(basis, table.data)
        if inside == 1:
            terms.append(join(basis, _sum(coefficient, table)))
        else:
            terms.append(outside * gather_square(inside, coefficient, table))
    if constants:
        terms.append(_sum_for_evidence(rest, table))
    extremes = [bound._replace(value=_extreme(bound, table)) for bound in bounds]
    return Gathered(sp.Add(*terms), extremes, tuple(table.reductions))


def _sum(value: Expr, table: Table, for_evidence: bool = False) -> Expr:
    """The sum of a scalar over the rows: a constant times the count or one statistic."""
    value = tidy(value) if value.is_Add else value
    if not holds(value, table.data):
        return table.count * value
    constant, value = _constant_factor(value, table.data)
    its_sign = sign(value, table.space.known)
    if its_sign == -1 or (not its_sign and not for_evidence and value.could_extract_minus_sign()):
        constant, value = -constant, -value
    values = POSITIVE if its_sign else REAL
    value = _as_one_log(value)
    if has_parts(value):
        value = each(value, next(v for v in value.atoms(sp.MatrixExpr) if v.cols == 1).rows)
    method = "counts" if isinstance(value, OneHot) else "sum"
    if made := table.find(method, value):
        [symbol] = made
    else:
        stem = stem_of(value)
        wish = f"{stem}_sum" if stem else "H" if for_evidence else "T"
        name = table.space.names.fresh("counts" if method == "counts" else wish)
        symbol = table.space.names.symbol(name, value, values)
        definition = table.over_rows(RowTotal if value.is_Matrix else RowSum, value)
        table.add(method, {symbol: definition}, value, for_evidence=for_evidence)
    return constant * (part(symbol) if symbol.is_Matrix else symbol)


def _constant_factor(value: Expr, data: Targets) -> tuple[Expr, Expr]:
    if not value.is_Add:
        constant, value = separate(value, data)
        inner, value = _constant_factor(value, data) if value.is_Add else (1, value)
        return constant * inner, value
    content, value = value.primitive()
    shared = separate(m.shared_factor(value.args), data)[0]
    return content * shared, sp.Add(*(term / shared for term in value.args))


def _as_one_log(value: Expr) -> Expr:
    """log y - log c as log(y / c), which keeps its digits when y is near c."""
    terms = sp.Add.make_args(value)
    if len(terms) == 2 and all(isinstance(t, sp.log) or isinstance(-t, sp.log) for t in terms):
        return sp.log(exp_of(value))
    return value


def _sum_for_evidence(rest: Expr, table: Table) -> Expr:
    """The terms without latents. Constants stay outside the sums, so statistics don't hold them."""
    bases, constant = split(rest, table.data, table.space.known)
    groups: dict[Expr, Expr] = {}
    for basis, coefficient in bases.items():
        alone = not (coefficient.is_number or has_parts(coefficient)) or table.find("sum", basis)
        key, term = (coefficient, basis) if alone else (sp.S.One, join(basis, coefficient))
        groups[key] = groups.get(key, sp.S.Zero) + term
    sums = [key * _sum(term, table, for_evidence=True) for key, term in groups.items()]
    return sp.Add(*sums, *(table.count * term for term in sp.Add.make_args(constant)))


def _extreme(bound: Bound, table: Table) -> Expr:
    """The tightest of the rows' bounds. With no rows it is infinite, so its sign is not assumed."""
    latents = table.space.latents_in([bound.value])
    if latents:  # as in m >= y - h, where only y has a largest value
        own, shift = bound.value.as_independent(*latents, as_Add=True)
        if holds(shift, table.data):
            raise Obstacle(latents, bound.value, "statistic")
        return _extreme(bound._replace(value=own), table) + shift
    method, head = ("max", RowMax) if bound.from_below else ("min", RowMin)
    name = table.space.names.fresh(f"{stem_of(bound.value) or 'T'}_{method}")
    low, high = value_range(bound.value, table.space.known)
    values = (-math.inf, high) if bound.from_below else (low, math.inf)
    symbol = table.space.names.symbol(name, bound.value, values)
    table.add(method, {symbol: table.over_rows(head, bound.value)}, bound.value)
    return symbol
