"""The distributions that a `Derivation` returns, with their formulas in plain sympy."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from operator import add
from typing import Any, NamedTuple

import sympy as sp
from sympy import Expr

from ..algebra.logs import exp_of
from ..algebra.simplify import collect_logs
from ..families import densities
from ..families.point import POINT
from ..records import expressions as heads
from ..records.distribution import Distribution, Mixture
from ..records.family import Domain
from ..records.indexed_form import IndexedForm
from ..records.moves import Enumerated, Evaluated, Sweep
from ..records.ranges import stated_ranges
from .export import COMPONENT, Exporter, vector_of
from .offered import marginal_weight
from .text import page
from .typeset.order import Order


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
    _summarise: Callable[..., Any]  # gives the mean, variance and mode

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
            components = tuple(replace(self, _record=part) for part in record.components)
            return {"weights": record.weights, "components": components}
        if self._kernel and self._kernel.is_categorical:
            return {"p": self._probabilities(self._domain)}
        return {key: self._export(value) for key, value in record.params.items()}

    @cached_property
    def _kernel(self) -> _Kernel | None:
        """That of a hypothesis, or of a sampler's move that knows no more of its distribution."""
        solution, dist = self._export.solution, self._single
        if isinstance(solution, IndexedForm) and dist.variable in solution.hypotheses:
            return _Kernel(None, solution.hypotheses[dist.variable], True, True)
        for move in solution.moves if isinstance(solution, Sweep) else ():
            if isinstance(move, Evaluated) and move.distribution is dist:
                is_summed = isinstance(move, Enumerated)
                is_categorical = isinstance(move, Enumerated) and not move.has_formula
                return _Kernel(move.written_kernel, move.support, is_summed, is_categorical)
        return None

    @property
    def _single(self) -> Distribution:
        """The record, where it cannot be a mixture."""
        assert isinstance(self._record, Distribution)
        return self._record

    @property
    def _domain(self) -> Domain:
        return self._kernel.support if self._kernel else densities.support(self._single)

    @property
    def _log_inside(self) -> Expr:
        """The normalised log density within the support, not yet exported."""
        solution, dist = self._export.solution, self._single
        log = densities.log_kernel(dist, stated_ranges(solution.model))
        if not dist.family.normalised:
            key = next(key for key, family in solution.families.items() if family is dist.family)
            log -= densities.log_integral(dist, key)
        return collect_logs(log)

    def _probabilities(self, values: Domain) -> Expr:
        """Those of a label's values in order, or if it is 0 or 1, the probability of 1."""
        kernel, element = self._unnormalised, self._export(self._record.variable)
        is_binary = self.family == "Bernoulli"
        value = sp.S.One if is_binary else values.lower + COMPONENT
        share = _at(kernel, element, value) / _total(kernel, element, values)
        return share if is_binary else vector_of(share, values.upper - values.lower + 1)

    @property
    def _unnormalised(self) -> Expr:
        """The density within its support, or the kernel if a sampler only evaluates that."""
        if self._kernel and self._kernel.log_kernel is None:
            return self._export(marginal_weight(self._record.variable, self._export.solution))
        expr = collect_logs(self._kernel.log_kernel) if self._kernel else self._log_inside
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
        inside = self._unnormalised
        if self._kernel and self._kernel.is_summed:
            inside /= _total(inside, self._export(self._record.variable), self._domain)
        return sp.Piecewise((inside, self._within), (0, True))

    @property
    def log_density(self) -> Expr:
        """The log of `density`, as a sum of logs that do not overflow when there are many rows."""
        if isinstance(self._record, Mixture) or self._kernel:
            return sp.log(self.density)
        return sp.Piecewise((self._export(self._log_inside), self._within), (-sp.oo, True))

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
        return self._export(self._domain.lower), self._export(self._domain.upper)

    @cached_property
    def _summary(self) -> tuple[Any, ...]:
        if isinstance(self._record, Distribution):
            if self._kernel and self._kernel.log_kernel is None:
                value, kernel = self._export(self._record.variable), self._unnormalised
                total, first, second = (
                    _total(value**k * kernel, value, self._domain) for k in range(3)
                )
                return first / total, second / total - (first / total) ** 2, None
            found = self._summarise(self._record, solution=self._export.solution)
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
        variable = self._single.variable
        bounds = [] if variable.is_Matrix else self._domain.relations(variable)
        return sp.And(*map(self._export, bounds))

    def __repr__(self) -> str:
        return page.distribution(self._record, Order(self._export.solution))


def _square(value: Expr) -> Expr:
    """As variances are laid out: a vector's outer product, or else each entry squared."""
    if not value.is_Matrix:
        return value**2
    return value * value.T if value.cols == 1 else sp.HadamardProduct(value, value)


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
