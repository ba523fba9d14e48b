"""Sum the likelihood over rows: the sums land on the data alone, and become the statistics."""

from __future__ import annotations

from dataclasses import dataclass, field

import sympy as sp
from sympy import Expr

from ..algebra import matrices as m
from ..algebra.components import each, has_parts, part
from ..algebra.kernels import linearise
from ..algebra.logs import exp_of, split_logs
from ..algebra.simplify import shielded, size
from ..algebra.squares import as_square
from ..algebra.symbols import Targets, by_name, holds, separate, sign, symbols_of
from ..algebra.terms import Terms, join, split
from ..expressions import OneHot, RowMax, RowMin, RowSum, RowTotal
from ..ranges import POSITIVE, REAL, value_range
from .bounds import Bound
from .gather_squares import gather_square
from .table import Table, stem_of
from .workspace import Obstacle


@dataclass
class Gathered:
    """The log likelihood of all the rows in terms of their statistics."""

    log_likelihood: Expr = sp.S.Zero
    bounds: list[Bound] = field(default_factory=list)


def gather(row: Expr, bounds: list[Bound], table: Table, constants: bool = True) -> Gathered:
    """Sum one row's log likelihood over a table, with the terms free of latents if `constants`."""
    bases, rest = _part_from_data(row, table)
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
    return Gathered(sp.Add(*terms), extremes)


def _part_from_data(row: Expr, table: Table) -> Terms:
    """The row's terms, each with its latents apart from its data, or else together in a square."""
    latents, known = table.space.latents, table.space.known
    bases, rest = split(row, latents, known)
    parted = []
    for basis, coefficient in bases.items():
        tied = separate(basis, table.data)[1]
        if tied == 1 or _is_gaussian(tied, table):
            parted.append(join(basis, coefficient))
            continue
        for attempt in _rewrites(coefficient * basis, table):
            if not any(holds(b, table.data) for b in split(attempt, latents, known, True).bases):
                parted.append(_expanded(attempt, table))
                break
        else:
            raise Obstacle(by_name(symbols_of(tied) & latents), tied, "statistic")
    return split(sp.Add(rest, *parted), latents, known)


def _expanded(expr: Expr, table: Table) -> Expr:
    bases, rest = split(expr, table.space.latents, table.space.known, expand_squares=True)
    return sp.Add(rest, *(join(*term) for term in bases.items()))


def _is_gaussian(tied: Expr, table: Table) -> bool:
    """Whether this is a square whose residual is a sum of (data) * (latents) terms."""
    if not (square := as_square(tied)):
        return False
    if square[0].is_Matrix:
        return True
    bases = split(square[0], table.space.latents, table.space.known).bases
    factors = [factor for basis in bases for factor in sp.Mul.make_args(basis)]
    return all(f.args[0].is_Matrix for f in factors if holds(f, table.data))


def _rewrites(term: Expr, table: Table) -> list[Expr]:
    """Other ways to write a term, which may part its latents from its data."""
    line = term
    for switch in by_name(symbols_of(term) & table.switches):
        line = linearise(line, switch, sp.Integer(table.space.known[switch][0]))
    factored = term.replace(
        lambda e: isinstance(e, sp.log) and e.args[0].is_Add and size(e) < 60,
        lambda e: sp.log(shielded(lambda x: sp.factor(sp.expand_power_exp(x)), e.args[0])),
    )
    return [split_logs(form, table.space.known) for form in (term, line, factored)]


def _sum(value: Expr, table: Table, for_evidence: bool = False) -> Expr:
    """The sum of a scalar over the rows: a constant times the count or one statistic."""
    if not holds(value, table.data):
        return table.count * value
    constant, value = _constant_factor(value, table.data)
    if (
        sign(value, table.space.known) == -1
        or value.could_extract_minus_sign()
        and sign(value, table.space.known) != 1
    ):
        constant, value = -constant, -value
    values = POSITIVE if sign(value, table.space.known) == 1 else REAL
    value = _as_one_log(value)
    if has_parts(value):
        value = each(value, next(v for v in value.atoms(sp.MatrixExpr) if v.cols == 1).rows)
    labels = isinstance(value, OneHot)
    if made := table.find("counts" if labels else "sum", value):
        [symbol] = made
    else:
        stem = stem_of(value)
        wish = "counts" if labels else f"{stem}_sum" if stem else "H" if for_evidence else "T"
        symbol = table.space.symbol(table.space.fresh(wish), value, values)
        definition = table.over_rows(RowTotal if value.is_Matrix else RowSum, value)
        table.add(
            "counts" if labels else "sum", {symbol: definition}, value, for_evidence=for_evidence
        )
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
        alone = not coefficient.is_number and not has_parts(coefficient) or table.find("sum", basis)
        key, term = (coefficient, basis) if alone else (sp.S.One, join(basis, coefficient))
        groups[key] = groups.get(key, sp.S.Zero) + term
    sums = [key * _sum(term, table, for_evidence=True) for key, term in groups.items()]
    return sp.Add(*sums, *(table.count * term for term in sp.Add.make_args(constant)))


def _extreme(bound: Bound, table: Table) -> Expr:
    """The tightest of the rows' bounds. With no rows it is infinite, so its sign is not assumed."""
    method, head = ("max", RowMax) if bound.from_below else ("min", RowMin)
    name = table.space.fresh(f"{stem_of(bound.value) or 'T'}_{method}")
    low, high = value_range(bound.value, table.space.known)
    values = (-sp.oo, high) if bound.from_below else (low, sp.oo)
    symbol = table.space.symbol(name, bound.value, (float(values[0]), float(values[1])))
    table.add(method, {symbol: table.over_rows(head, bound.value)}, bound.value)
    return symbol
