"""Formulas in plain sympy, for users to substitute in, differentiate and take limits of."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, reduce, singledispatch
from operator import add
from typing import Any, NamedTuple

import sympy as sp
from sympy import Expr
from sympy.matrices.expressions.matexpr import MatrixElement

from ..algebra.logs import exp_of
from ..algebra.simplify import collect_logs
from ..families import densities
from ..families.point import POINT
from ..records import expressions as heads
from ..records.distribution import Distribution, Mixture
from ..records.family import Domain
from ..records.indexed_form import IndexedForm
from ..records.mean_field import MeanField
from ..records.moves import Enumerated, Evaluated, Sweep
from ..records.plates import Plates, letters_of
from ..records.ranges import stated_ranges
from ..records.references import Reference, bases_in, written_reference
from ..records.solution import ClosedForm, Solution
from . import printable
from .printable import Row
from .sympy_printers import extend_printers
from .text import page
from .typeset.order import Order
from .typeset.rows import plates_by_name, summed

extend_printers()

_COMPONENT = sp.Dummy("k", integer=True)


class _Kernel(NamedTuple):
    """A distribution that is known by its weights, and not by its record's parameters.

    Attributes:
        log_kernel: None for a hypothesis, whose weight is its evidence.
        is_summed: whether a finite sum normalises it.
        is_categorical: whether its one parameter is its normalised weights.
    """

    log_kernel: Expr | None
    support: Domain
    is_summed: bool
    is_categorical: bool


@dataclass(frozen=True)
class Symbolic:
    """A distribution as formulas."""

    _record: Distribution | Mixture
    _export: Exporter

    @property
    def family(self) -> str | None:
        """The family's name, or None if it has none."""
        if isinstance(self._record, Mixture):
            return "Mixture"
        return "Truncated" if self._record.untruncated else self._record.family.name

    @property
    def params(self) -> dict[str, Any]:
        """The parameters by keyword."""
        if isinstance(record := self._record, Mixture):
            components = tuple(Symbolic(part, self._export) for part in record.components)
            return {"weights": record.weights, "components": components}
        move = self._export.evaluated(record)
        if move and move.is_categorical:
            return {"p": self._probabilities(move.support)}
        return {key: self._export(value) for key, value in record.params.items()}

    def _probabilities(self, values: Domain) -> Expr:
        """Those of a label's values in order, or if it is 0 or 1, the probability of 1."""
        kernel, element = self._unnormalised, self._export(self._record.variable)
        is_binary = self.family == "Bernoulli"
        value = sp.S.One if is_binary else values.lower + _COMPONENT
        share = _at(kernel, element, value) / _total(kernel, element, values)
        return share if is_binary else _matrix_of(share, values.upper - values.lower + 1)

    @property
    def _unnormalised(self) -> Expr:
        """The density within its support, or the kernel if a sampler only evaluates that."""
        assert isinstance(self._record, Distribution)
        move = self._export.evaluated(self._record)
        if move and move.log_kernel is None:
            return self._export(_marginal_weight(self._record.variable, self._export.solution))
        expr = collect_logs(move.log_kernel if move else self._export.log_density(self._record))
        gammas = {
            g: sp.log(sp.gamma(g.args[0], evaluate=False), evaluate=False)
            for g in expr.atoms(heads.LogGamma)
        }
        return self._export(exp_of(expr.xreplace(gammas)))

    @property
    def density(self) -> Expr:
        """The density, or mass. It is 0 beyond any bound that the variable's symbol lacks.

        For a slice step it is the kernel, which is not normalised.
        """
        if isinstance(self._record, Mixture):
            is_point = [part.family is POINT for part in self._record.components]
            pairs = list(zip(self.params["components"], is_point, strict=True))
            at_point = sp.Or(*(part._within for part, point in pairs if point))
            parts = [  # at a point mass, the densities beside it count for nothing
                part.density if point else sp.Piecewise((0, at_point), (part.density, True))
                for part, point in pairs
            ]
            return sp.Add(*map(sp.Mul, self._record.weights, parts))
        move, inside = self._export.evaluated(self._record), self._unnormalised
        if move and move.is_summed:
            inside /= _total(inside, self._export(self._record.variable), move.support)
        return sp.Piecewise((inside, self._within), (0, True))

    @property
    def log_density(self) -> Expr:
        """The log of `density`, as a sum of logs that do not overflow when there are many rows."""
        if isinstance(self._record, Mixture) or self._export.evaluated(self._record):
            return sp.log(self.density)
        inside = self._export(collect_logs(self._export.log_density(self._record)))
        return sp.Piecewise((inside, self._within), (-sp.oo, True))

    @property
    def mean(self) -> Expr | None:
        """The mean: nan or oo where it does not exist, and None if no closed form was found."""
        return self._summary[0]

    @property
    def variance(self) -> Expr | None:
        """The variance, as for `mean`. A vector's is its covariance, and a matrix's is by entry."""
        return self._summary[1]

    @property
    def mode(self) -> Expr | None:
        """The most probable value: nan where there is no one peak, and None as for `mean`."""
        return self._summary[2]

    @property
    def support(self) -> tuple[Expr, Expr]:
        """The lower and upper ends; for a vector or a matrix, those of each component."""
        if isinstance(self._record, Mixture):
            lowers, uppers = zip(*(part.support for part in self.params["components"]), strict=True)
            return sp.Min(*lowers), sp.Max(*uppers)
        move = self._export.evaluated(self._record)
        ends = move.support if move else densities.support(self._record)
        return self._export(ends.lower), self._export(ends.upper)

    @cached_property
    def _summary(self) -> tuple[Any, ...]:
        if isinstance(self._record, Distribution):
            if (move := self._export.evaluated(self._record)) and move.log_kernel is None:
                value, kernel = self._export(self._record.variable), self._unnormalised
                total, first, second = (
                    _total(value**k * kernel, value, move.support) for k in range(3)
                )
                return first / total, second / total - (first / total) ** 2, None
            assert self._export.summarise
            found = self._export.summarise(self._record)
            return tuple(each if each is None else self._export(each) for each in found)
        parts = [*zip(self._record.weights, self.params["components"], strict=True)]
        if any(part.mean is None for _, part in parts):
            return None, None, None
        mean = reduce(add, (weight * part.mean for weight, part in parts))
        if any(part.variance is None for _, part in parts):
            return mean, None, None
        squares = (weight * (part.variance + _square(part.mean - mean)) for weight, part in parts)
        return mean, reduce(add, squares), None

    @property
    def _within(self) -> sp.Basic:
        """That the variable is within the bounds of its support."""
        assert isinstance(self._record, Distribution)
        variable, move = self._record.variable, self._export.evaluated(self._record)
        support = move.support if move else densities.support(self._record)
        bounds = [] if variable.is_Matrix else support.relations(variable)
        return sp.And(*map(self._export, bounds))

    def __repr__(self) -> str:
        return page.distribution(self._record, Order(self._export.solution))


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
    total = _marginal_weight(None, solution)
    evidence = None if solution.improper else sp.log(total, evaluate=False)
    return Offered(solution.weights, log_evidence=evidence)


def _marginal_weight(hypothesis: Expr | None, solution: Solution) -> Expr:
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


@offered.register
def _mean_field(solution: MeanField) -> Offered:
    return Offered(solution.marginals)


@dataclass(frozen=True)
class Exporter:
    """Replaces the engine's inert heads. Under a sum, a column y becomes y[i].

    In an indexed model every name shows its indices, which count from 0.
    """

    solution: Solution
    summarise: Callable[[Distribution], Any] | None = None  # gives the mean, variance and mode

    def log_density(self, dist: Distribution) -> Expr:
        """A distribution's normalised log density, still with the engine's heads."""
        kernel = densities.log_kernel(dist, stated_ranges(self.solution.model))
        if dist.family.normalised:
            return kernel
        key = next(key for key, family in self.solution.families.items() if family is dist.family)
        return kernel - densities.log_integral(dist, key)

    def evaluated(self, dist: Distribution) -> _Kernel | None:
        """The kernel of a hypothesis, or of a sampler's move that knows nothing more of it."""
        if isinstance(self.solution, IndexedForm) and dist.variable in self.solution.hypotheses:
            return _Kernel(None, self.solution.hypotheses[dist.variable], True, True)
        for move in self.solution.moves if isinstance(self.solution, Sweep) else ():
            if isinstance(move, Evaluated) and move.distribution is dist:
                is_summed = isinstance(move, Enumerated)
                is_categorical = isinstance(move, Enumerated) and not move.has_formula
                return _Kernel(move.written_kernel, move.support, is_summed, is_categorical)
        return None

    def distributions(self, records: Any) -> dict[str, Symbolic]:
        return {name: Symbolic(record, self) for name, record in records.items()}

    def __call__(self, expr: Expr) -> Expr:
        if isinstance(expr, sp.Symbol | sp.MatrixSymbol):
            return expr if self._is_flat else self._indexed(expr)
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
                term = sp.loggamma(z - _COMPONENT / 2, evaluate=False)
                return size * (size - 1) / 4 * sp.log(sp.pi) + _over_components(term, size)
            case heads.Digamma():
                return sp.polygamma(0, args[0], evaluate=False)
            case heads.MultiDigamma():
                term = sp.polygamma(0, args[0] - _COMPONENT / 2, evaluate=False)
                return _over_components(term, args[1])
            case heads.LogDet():
                return sp.log(sp.Determinant(args[0]))
            case heads.Dot():
                return sp.Trace(args[0].T * args[1])
            case heads.Square():
                return sp.Trace(args[0].T * args[1] * args[0] * args[2])
            case heads.Part():
                return args[0][_COMPONENT, 0]
            case heads.Total():
                return _over_components(*args)
            case heads.Each():
                return _matrix_of(args[0], args[1])
            case heads.OneHot():
                return _matrix_of(sp.KroneckerDelta(args[0], _COMPONENT), args[1])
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
                own = getattr(printable, expr.func.__name__) if self._is_flat else expr.func
                return own(self._in_row(args[0], args[1]), *args[1:])
            case sp.MatMul() | sp.MatAdd() if any(
                a.is_Matrix != b.is_Matrix for a, b in zip(args, expr.args, strict=True)
            ):
                return (sp.Mul if expr.is_MatMul else sp.Add)(*args)
        return expr if tuple(args) == expr.args else expr.func(*args)

    @property
    def _is_flat(self) -> bool:
        return self.solution.model.is_flat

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
        kind = printable.SumOverRows if self._is_flat else sp.Sum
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
    return printable.Sum(term, (_COMPONENT, 0, size - 1))


def _square(value: Expr) -> Expr:
    """As variances are laid out: a vector's outer product, or else each entry squared."""
    if not value.is_Matrix:
        return value**2
    return value * value.T if value.cols == 1 else sp.HadamardProduct(value, value)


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


def _total(kernel: Expr, element: Expr, values: Domain) -> Expr:
    """A kernel's sum over the values of one element."""
    value = sp.Dummy("value", integer=True)
    return sp.Sum(_at(kernel, element, value), (value, values.lower, values.upper))


def _at(kernel: Expr, element: Expr, value: Expr) -> Expr:
    """A kernel at one value of an element, under whichever indices that is reached."""

    def at_value(use: Expr) -> Expr:
        same = sp.Mul(*map(sp.KroneckerDelta, use.indices, element.indices))
        return same * value + (1 - same) * use

    if isinstance(element, sp.Indexed):
        uses = (use for use in kernel.atoms(sp.Indexed) if use.base == element.base)
        return kernel.xreplace({use: at_value(use) for use in uses})
    return kernel.xreplace({element: value})


def _matrix_of(component: Expr, size: Expr) -> Expr:
    return printable.FunctionMatrix(size, 1, sp.Lambda((_COMPONENT, sp.Dummy()), component))
