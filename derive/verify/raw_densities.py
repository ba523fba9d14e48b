"""The raw log density of each statement, straight from its family's declaration."""

from __future__ import annotations

import functools
import itertools
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import sympy as sp
from sympy import Expr

from ..families.point import POINT, points_of
from ..records.family import Domain, Family
from ..records.model import Call, Draw, Improper, MixturePrior
from .evaluate import Values, evaluate, evaluate_log, holds
from .grids import log_total
from .unconstrained import Interval


@dataclass(frozen=True)
class RawDensity:
    """A family with numbers for its parameters and sizes."""

    family: Family
    values: Values

    @classmethod
    def of(cls, call: Call, values: Values) -> RawDensity:
        own = {param: evaluate(call.args[param.name], values) for param in call.family.params}
        for param in [param for param in own if param.is_Matrix]:
            sides = zip(param.shape, own[param].shape[-2:], strict=True)
            own |= {size: length for size, length in sides if size.is_Symbol}
        return cls(call.family, own)

    @property
    def batch(self) -> tuple[int, ...]:
        return np.broadcast_shapes(*(batch_of(*item) for item in self.values.items()))

    @functools.cached_property
    def support(self) -> Interval:
        return interval_of(self.family.support, self.values)

    def log(self, x: Any) -> np.ndarray:
        """The declared formula, and -inf outside the support or where floats can't hold it."""
        family, (lower, upper, _) = self.family, self.support
        values = self.values | {family.variable: x}
        inside = (x >= lower) & (x <= upper)
        if family.variable.is_Matrix:
            inside = inside.all((-2, -1))
        for condition in family.conditions:
            inside = inside & holds(condition, values)
        log = evaluate_log(family.density, values)
        return np.where(inside & (log < np.inf), log, -np.inf)

    def log_total(self, interval: Interval) -> np.ndarray:
        batch = np.broadcast_shapes(self.batch, np.shape(interval.lower), np.shape(interval.upper))
        pieces = self._smooth_pieces(interval)
        return functools.reduce(np.logaddexp, (log_total(self.log, p, batch) for p in pieces))

    def _smooth_pieces(self, interval: Interval) -> list[Interval]:
        """The interval, cut at each kink or pole: quadrature resolves those only at an end."""
        lower, upper, whole = interval
        points = [] if whole else [evaluate(x, self.values) for x in _singularities(self.family)]
        inner = [np.clip(x, lower, upper) for x in points if np.any((x > lower) & (x < upper))]
        if not inner:
            return [interval]
        cuts = np.sort(np.broadcast_arrays(*inner), axis=0)
        return [Interval(*ends) for ends in itertools.pairwise([lower, *cuts, upper])]

    def where(self, chosen: np.ndarray) -> RawDensity:
        """The members of the batch that a mask picks, in a row. What they share is kept once."""
        picked = {}
        for symbol, value in self.values.items():
            if batch := batch_of(symbol, value):
                own = value.shape[len(batch) :]
                picked[symbol] = np.broadcast_to(value, chosen.shape + own)[chosen]
        return replace(self, values=self.values | picked)


@functools.lru_cache(maxsize=256)
def _singularities(family: Family) -> tuple[Expr, ...]:
    """Where a linear factor vanishes inside an absolute value, a logarithm or a power."""
    x, roots = family.variable, set()
    for part in family.density.atoms(sp.Abs, sp.log, sp.Pow):
        inner = part.args[0]
        if not inner.has(x) or (part.is_Pow and part.exp.is_Integer):
            continue
        for factor in sp.Mul.make_args(inner):
            base = factor.as_base_exp()[0]
            if base.is_polynomial(x) and sp.degree(base, x) == 1:
                roots.add(-base.subs(x, 0) / base.diff(x))
    return tuple(sorted(roots, key=sp.default_sort_key))


def batch_of(symbol: Expr, value: Any) -> tuple[int, ...]:
    return np.shape(value)[:-2] if symbol.is_Matrix else np.shape(value)


def interval_of(domain: Domain, values: Values) -> Interval:
    lower, upper = evaluate(domain.lower, values), evaluate(domain.upper, values)
    if domain.whole:
        lower = np.ceil(lower) if domain.closed[0] else np.floor(lower) + 1
        upper = np.floor(upper) if domain.closed[1] else np.ceil(upper) - 1
    return Interval(lower, upper, domain.whole)


def support(draw: Draw, values: Values) -> Interval:
    """The bounds of a drawn name, given those that it depends on."""
    if not draw.calls:
        return interval_of(draw.variable.domain, values)
    each = (_truncated(call, RawDensity.of(call, values), values) for call in draw.calls)
    return functools.reduce(Interval.join, each)


def log_density(draw: Draw, values: Values) -> np.ndarray:
    """The log density of one statement, for each row and each value of the latents."""
    x, source = values[draw.symbol], draw.source
    if isinstance(source, Improper):
        return evaluate_log(source.kernel, values)
    if isinstance(source, MixturePrior):
        # At a point mass, the densities beside it count for nothing.
        at_point = sum(x == evaluate(point, values) for point in points_of(draw)) > 0
        logs = (
            np.log(evaluate(weight, values))
            + np.where(at_point & (call.family is not POINT), -np.inf, _log_call(call, x, values))
            for weight, call in zip(source.weights, source.components, strict=True)
        )
        return functools.reduce(np.logaddexp, logs)
    assert isinstance(source, Call), "a solved model has no prior left to the engine"
    return _log_call(source, x, values)


def uncensored(draw: Draw) -> Draw:
    """The statement for the full value, which censoring may hide."""
    source = draw.source
    return replace(draw, source=replace(source, event=None)) if isinstance(source, Call) else draw


def _log_call(call: Call, x: Any, values: Values) -> np.ndarray:
    density = RawDensity.of(call, values)
    log = density.log(x)
    if call.event is not None:
        return _censored(density, x, log, evaluate(call.event, values))
    if call.family.normalised and call.lower is None and call.upper is None:
        return log
    kept = _truncated(call, density, values)
    return np.where((x >= kept.lower) & (x <= kept.upper), log - density.log_total(kept), -np.inf)


def _truncated(call: Call, density: RawDensity, values: Values) -> Interval:
    lower = -np.inf if call.lower is None else evaluate(call.lower, values)
    upper = np.inf if call.upper is None else evaluate(call.upper, values)
    return density.support.meet(Interval(lower, upper))


def _censored(density: RawDensity, x: Any, log: np.ndarray, event: Any) -> np.ndarray:
    """Where there was no event, the density gives way to its integral above x."""
    x, log, event = np.broadcast_arrays(x, log, event)
    censored, log = event == 0, log.copy()
    log[censored] = _log_survival(density.where(censored), x[censored])
    return log


def _log_survival(density: RawDensity, x: np.ndarray) -> np.ndarray:
    """From below where that is accurate, since a heavy tail may reach beyond the largest float."""
    below = np.exp(density.log_total(density.support.meet(Interval(-np.inf, x))))
    log, far = np.log1p(-below), below > 0.9
    tail = density.where(far)
    first = x[far] + 1 if tail.support.whole else x[far]
    log[far] = tail.log_total(tail.support.meet(Interval(first, np.inf)))
    return log
