"""The public methods of distributions over one number."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from ..core.evaluation import FLOAT_ERRORS, add_float_terms, add_terms, call
from ..core.labels import of_batch, remember
from ..integrate.far_tails import log_width
from ..linalg.batches import Shape, take, unwrap
from ..special.double_double import Value
from ..special.elementary import NUMBERS
from . import highest_density
from .base import Density, Distribution, Mass, tail_of
from .compare import probability_above
from .expectations import over_quantiles
from .plot import plot_against, plot_distribution

_LEAST_AREA = 1e-250  # the log of a smaller one is found from the density
_SCALARS = frozenset({float, int, bool, np.float64, np.float32, np.int64, np.int32})


class Univariate(Distribution):
    """A distribution over one number.

    The hooks run with NumPy's warnings off, and see only points inside the support (whole ones,
    if `_whole`) and probabilities strictly between 0 and 1.
    """

    _whole: ClassVar[bool] = False
    _closed: tuple[bool, bool] = (False, False)
    _cdf: Callable[..., Value]
    _sf: Callable[..., Value]
    _ppf: Callable[..., Value]
    _isf: Callable[..., Value]
    _mean: Callable[..., Value]
    _var: Callable[..., Value]
    _mode: Callable[..., Value]
    _expectation = over_quantiles
    _hdi = highest_density.of_density
    _plot_against = plot_against

    def support(self) -> tuple[Value, Value]:
        """The ends of the support; for counts, the least and the greatest."""
        lower, upper = self._ends
        return self._by_batch(lambda: lower), self._by_batch(lambda: upper)

    def cdf(self, x: ArrayLike) -> Value:
        """P(X <= x)."""
        return self._at_points(lambda x: self._tail(self._cdf, x, 0.0, 1.0), x)

    def sf(self, x: ArrayLike) -> Value:
        """P(X > x), accurate where 1 - cdf(x) would round to 0."""
        return self._at_points(lambda x: self._tail(self._sf, x, 1.0, 0.0), x)

    def logcdf(self, x: ArrayLike) -> Value:
        """log P(X <= x), even where that probability underflows."""
        return self._at_points(lambda x: self._log_area(x, upper=False), x)

    def logsf(self, x: ArrayLike) -> Value:
        """log P(X > x), even where that probability underflows."""
        return self._at_points(lambda x: self._log_area(x, upper=True), x)

    def ppf(self, q: ArrayLike) -> Value:
        """The least x with cdf(x) >= q."""
        lower, upper = self._ends
        return self._quantile(self._ppf, q, lower - self._whole, upper)

    def isf(self, q: ArrayLike) -> Value:
        """The least x with sf(x) <= q."""
        lower, upper = self._ends
        return self._quantile(self._isf, q, upper, lower - self._whole)

    def interval(self, confidence: ArrayLike) -> tuple[Value, Value]:
        """The central interval that holds this much probability."""
        tail = tail_of(self._read("confidence", confidence))
        return self.ppf(tail), self.isf(tail)

    def hdi(self, confidence: ArrayLike = 0.95) -> tuple[Value, Value]:
        """The shortest interval with this probability. Raises if the likeliest set has a gap."""
        outside = 2 * tail_of(self._read("confidence", confidence)) + np.zeros(self.batch_shape)
        if not np.all((outside > 0) & (outside < 1)):
            raise ValueError(f"confidence must be above 0 and below 1, not {confidence!s}")
        with np.errstate(all="ignore"):
            low, high = self._hdi(outside)
        return unwrap(low, 0), unwrap(high, 0)

    def median(self) -> Value:
        return self.ppf(0.5)

    def mean(self) -> Value:
        return self._by_batch(self._mean)

    def var(self) -> Value:
        return self._by_batch(self._var)

    def std(self) -> Value:
        return self.var() ** 0.5

    def mode(self) -> Value:
        return self._by_batch(self._mode)

    def moment(self, order: int) -> Value:
        """E X^order, the moment about 0."""
        if order in (1, 2) and not self.circular:
            return self.mean() if order == 1 else self.var() + self.mean() ** 2
        return self.expect(lambda x: x**order)

    def expect(self, func: Callable[[Any], Any]) -> Value:
        """E func(X), numerically. `func` takes an array whose last axes are the batch's."""
        return self._by_batch(lambda: self._expectation(func))

    def probability_above(self, other: Univariate) -> Value:
        """P(X > Y), where Y is independent of X and is distributed as `other`."""
        remember(of_batch(self._labels), of_batch(getattr(other, "_labels", ())))
        return probability_above(self, other)

    def plot(self, ax: Any = None, **style: Any) -> Any:
        """Draw the density or mass, and return the axes. `style` goes to matplotlib's `plot`."""
        return plot_distribution(self, ax, style)

    def _escapes(self, other: Any) -> Any:
        if not hasattr(other, "cdf"):
            raise TypeError(f"kl needs another distribution over one number, not {other!r}")
        return (self._ends[0] < other._ends[0]) | (self._ends[1] > other._ends[1])

    def _log_area(self, x: np.ndarray, upper: bool) -> Value:
        area, rest = (self.sf(x), self.cdf) if upper else (self.cdf(x), self.sf)
        logs, large = np.asarray(np.log(area)), np.asarray(area > 0.9)
        if large.any():  # the other tail has the digits
            logs[large] = np.log1p(-(rest(x)[large] if self.batch_shape else rest(x[large])))
        first, last = self._ends
        far = (area < _LEAST_AREA) & (x < last) & (x >= first if self._whole else x > first)
        if np.any(far):
            logs[far] = self._log_far_area(np.broadcast_to(x, logs.shape), far, upper)
            if np.isnan(logs[far]).any():
                raise ValueError(f"a tail of {self!r} this far out can't be computed in float64")
        return logs

    def _log_far_area(self, x: np.ndarray, far: Any, upper: bool) -> Value:
        """The log areas beyond x[far], which underflow."""
        end = self._ends[upper]
        pole = np.where(np.isfinite(end), end, self.median())
        *args, start, stop, pole = (take(v, x.shape, far) for v in (*self._args, x, end, pole))
        height = np.asarray(self._log_probability(x))[far]
        return height + log_width(self._log_terms, args, start, stop, pole)

    @cached_property
    def _arrays(self) -> tuple[Value, ...]:
        """`_args` in NumPy's types, which give inf and NaN where Python's floats raise."""
        return tuple(np.asarray(arg, dtype=float)[()] for arg in self._args)

    @cached_property
    def _ends(self) -> tuple[Value, Value]:
        lower, upper = (np.asarray(end, dtype=float) for end in call(self._support, self._args))
        if self._whole:
            lower = np.ceil(lower) if self._closed[0] else np.floor(lower) + 1
            upper = np.floor(upper) if self._closed[1] else np.ceil(upper) - 1
        return lower, upper

    def _log_probability(self, x: Any) -> Value:
        """The log density or mass: -inf outside the support."""
        args = self._args
        if type(x) in _SCALARS and NUMBERS.issuperset(map(type, args)):
            try:
                lower, upper = self._support(*args)
                inside = lower < (point := float(x)) < upper or self._between(point, lower, upper)
                if inside and not (self._whole and point % 1):
                    return add_float_terms(self._log_terms, (point, *args))
            except FLOAT_ERRORS:
                pass
        return self._at_points(self._masked_terms, x)

    def _between(self, x: Value, lower: Value, upper: Value) -> Any:
        left, right = self._closed
        return (x >= lower if left else x > lower) & (x <= upper if right else x < upper)

    def _masked_terms(self, x: np.ndarray) -> Value:
        total = add_terms(self._array_terms(), (x, *self._args))
        lower, upper = call(self._support, self._args)
        has_one_support = x.size and not (np.ndim(lower) or np.ndim(upper))
        extremes = np.array([x.min(), x.max()]) if has_one_support else x
        whole = np.floor(x) == x if self._whole else True
        if np.all(self._between(extremes, lower, upper)) and np.all(whole):
            return total
        inside = self._between(x, lower, upper) & whole
        return np.where(inside, total, np.where(np.isnan(x), np.nan, -np.inf))

    def _tail(self, hook: Callable[[Value], Value], x: Value, below: float, above: float) -> Value:
        lower, upper = self._ends
        x = np.floor(x) if self._whole else x
        early, late = x <= lower - self._whole, x >= upper
        outside = early | late | np.isnan(x)
        if not outside.any():
            return hook(x)
        edge = np.where(early, below, np.where(late, above, np.nan))
        if outside.all():
            return edge
        start = np.where(np.isfinite(lower), lower, np.minimum(upper, 0) - 2)
        stand_in = start if self._whole else start + np.minimum((upper - start) / 2, 1 + abs(start))
        return np.where(outside, edge, hook(np.where(outside, stand_in, x)))

    def _quantile(self, hook: Callable[[Value], Value], q: Any, first: Value, last: Value) -> Value:
        q = self._read("q", q).astype(float, copy=False)
        inside = (q > 0) & (q < 1)
        with np.errstate(all="ignore"):
            if q.size and inside.all():
                return self._shaped(hook(q), q.shape)
            edge = np.where(q == 0, first, np.where(q == 1, last, np.nan))
            found = hook(np.where(inside, q, 0.5)) if inside.any() else np.nan
            return self._shaped(np.where(inside, found, edge), q.shape)

    def _at_points(self, f: Callable[[np.ndarray], Value], x: Any) -> Value:
        """f at the points that a user gave."""
        x = self._read("x", x)
        with np.errstate(all="ignore"):
            return self._shaped(f(x.astype(float, copy=False)), x.shape)

    def _by_batch(self, hook: Callable[[], Value]) -> Value:
        with np.errstate(all="ignore"):
            return self._shaped(np.array(hook(), dtype=float), ())

    def _shaped(self, value: Value, shape: Shape) -> Value:
        """A float, or an array in which `shape` and the batch are broadcast."""
        shape = np.broadcast_shapes(shape, self.batch_shape) if self.batch_shape else shape
        if not shape:
            return float(value)
        return value if np.shape(value) == shape else np.full(shape, value)


class ScalarDensity(Density, Univariate):
    """A distribution on an interval. `Continuous` integrates for the hooks that one lacks."""


class ScalarMass(Mass, Univariate):
    """A distribution on a run of whole numbers. `Counts` has the hooks for a run of any length."""

    _whole = True
    _mean_of_area: Callable[..., Value]  # of another distribution, for `probability_above`
