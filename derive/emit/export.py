"""Formulas in plain sympy, for users to substitute in, differentiate and take limits of."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import sympy as sp
from sympy import Expr
from sympy.matrices.expressions.matexpr import MatrixElement

from ..algebra.logs import exp_of
from ..families import densities
from ..records import expressions as heads
from ..records.distribution import Distribution
from ..records.plates import Plates, letters_of
from ..records.references import Reference, written_reference
from ..records.solution import Solution
from . import printable
from .printable import Row
from .sympy_printers import extend_printers
from .typeset.rows import plates_by_name, summed

extend_printers()

COMPONENT = sp.Dummy("k", integer=True)


@dataclass(frozen=True)
class Exporter:
    """Rewrites a result's expressions with sympy's own functions.

    Under a sum, a column y becomes y[i]. In an indexed model every name shows its indices, which
    count from 0.
    """

    solution: Solution

    def __call__(self, expr: Expr) -> Expr:
        if isinstance(expr, sp.Symbol | sp.MatrixSymbol):
            return expr if self.solution.model.is_flat else self._indexed(expr)
        if not expr.args:
            return expr
        if isinstance(expr, heads.RowSum | heads.RowTotal):
            return self._sum(expr)
        if isinstance(expr, heads.LogNormaliser):
            return self._integral(expr)
        args = [self(arg) for arg in expr.args]
        match expr:
            case heads.LogGamma():
                return sp.loggamma(args[0], evaluate=False)
            case heads.LogMultiGamma():
                z, size = args
                term = sp.loggamma(z - COMPONENT / 2, evaluate=False)
                return size * (size - 1) / 4 * sp.log(sp.pi) + _over_components(term, size)
            case heads.Digamma():
                return sp.polygamma(0, args[0], evaluate=False)
            case heads.MultiDigamma():
                term = sp.polygamma(0, args[0] - COMPONENT / 2, evaluate=False)
                return _over_components(term, args[1])
            case heads.LogDet():
                return sp.log(sp.Determinant(args[0]))
            case heads.Dot():
                return sp.Trace(args[0].T * args[1])
            case heads.Square():
                return sp.Trace(args[0].T * args[1] * args[0] * args[2])
            case heads.Part():
                return args[0][COMPONENT, 0]
            case heads.Total():
                return _over_components(*args)
            case heads.Each():
                return vector_of(args[0], args[1])
            case heads.OneHot():
                return vector_of(sp.KroneckerDelta(args[0], COMPONENT), args[1])
            case heads.Listed():
                return sp.ImmutableMatrix(args[:-1])
            case heads.Diagonal():
                return sp.DiagMatrix(args[0])
            case heads.DiagonalOf():
                return sp.DiagonalOf(args[0])
            case heads.Whitener():
                return sp.MatPow(args[0], sp.S.Half)
            case MatrixElement():
                return args[0][args[1], args[2]]
            case sp.Integral():
                return printable.Integral(*args)
            case sp.Sum():
                return printable.Sum(*args)
            case heads.Indicator():
                return _indicator(args[0])
            case heads.RowMax() | heads.RowMin() | heads.RowStack():  # sympy has none of these
                own = (
                    getattr(printable, expr.func.__name__)
                    if self.solution.model.is_flat
                    else expr.func
                )
                return own(self._in_row(args[0], args[1]), *args[1:])
            case sp.MatMul() | sp.MatAdd() if any(
                a.is_Matrix != b.is_Matrix for a, b in zip(args, expr.args, strict=True)
            ):
                return (sp.Mul if expr.is_MatMul else sp.Add)(*args)
        return expr if tuple(args) == expr.args else expr.func(*args)

    @cached_property
    def _plates(self) -> dict[str, Plates]:
        return plates_by_name(self.solution)

    def _sum(self, expr: Expr) -> Expr:
        body, rows = summed(expr, self.solution.model)
        body = self(body)
        for condition in rows.conditions:
            body = self(heads.Indicator(condition)) * body
        for each in rows.ranges:
            body = self._in_row(body, each.index)
        kind = printable.SumOverRows if self.solution.model.is_flat else sp.Sum
        return kind(body, *((r.index, r.first, r.last) for r in reversed(rows.ranges)))

    def _in_row(self, expr: Expr, index: Expr) -> Expr:
        """In a flat model, the columns of an index show it only where it is summed over."""
        model = self.solution.model
        columns = [v.symbol for v in model.variables.values() if v.index == index.name]
        return expr.xreplace({c: self._indexed(c) for c in columns}) if model.is_flat else expr

    def _indexed(self, symbol: Expr) -> Expr:
        """A symbol with its indices, if it has any."""
        own = letters_of(self._plates.get(symbol.name, ()))
        base, indices = written_reference(symbol) or Reference(symbol, own)
        indices, rank = tuple(map(self, indices)), len(self._plates.get(base.name, ()))
        if not base.is_Matrix and not symbol.is_Matrix:
            return sp.IndexedBase(base)[indices] if indices else base
        whole = base if base.is_Matrix else sp.MatrixSymbol(base.name, *symbol.shape)
        element = Row(whole, *indices[:rank]) if indices[:rank] else whole
        if not (picked := indices[rank:]):
            return element
        return element[picked[0], :].T if symbol.is_Matrix else element[(*picked, 0)[:2]]

    def _integral(self, normaliser: Expr) -> Expr:
        family = self.solution.families[normaliser.args[0].name]
        values = dict(zip((s.name for s in family.params), normaliser.args[1:], strict=True))
        whole = family.support.whole
        dist = Distribution(sp.Dummy("t", real=True, integer=whole or None), family, values)
        kernel = densities.own_log_density(family).xreplace(densities.binding(dist))
        ends = densities.support(dist)
        limits = dist.variable, self(ends.lower), self(ends.upper)
        # Far out, one factor of a product would overflow while another underflows.
        is_bounded = not (ends.lower.is_infinite or ends.upper.is_infinite)
        term = self(exp_of(kernel)) if is_bounded else sp.exp(self(kernel), evaluate=False)
        return sp.log((printable.Sum if whole else printable.Integral)(term, limits))


def _over_components(term: Expr, size: Expr) -> Expr:
    return printable.Sum(term, (COMPONENT, 0, size - 1))


def _indicator(condition: sp.Basic) -> Expr:
    """1 or 0, without `Piecewise`, whose condition sympy would lift out of a nested sum."""
    if isinstance(condition, sp.And):
        return sp.Mul(*map(_indicator, condition.args))
    if isinstance(condition, sp.Or):
        return 1 - sp.Mul(*(1 - _indicator(case) for case in condition.args))
    if isinstance(condition, sp.Eq | sp.Ne):
        equal = sp.KroneckerDelta(*condition.args)
        return equal if isinstance(condition, sp.Eq) else 1 - equal
    if isinstance(condition, sp.Rel):
        at_equality = int(isinstance(condition, sp.Ge | sp.Le))
        return sp.Heaviside(condition.gts - condition.lts, at_equality)
    return sp.Integer(bool(condition))


def vector_of(component: Expr, size: Expr) -> Expr:
    """The vector whose components are given by a formula in `COMPONENT`."""
    return printable.FunctionMatrix(size, 1, sp.Lambda((COMPONENT, sp.Dummy()), component))
