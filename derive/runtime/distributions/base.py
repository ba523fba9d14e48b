"""What all distributions share, and the public methods of those over one number.

A generated class gives a family's parameters, support and log density. The classes between it and
these give the hooks (`_cdf`, `_mean`, `_draw` and so on), in closed form or numerically.
"""

from __future__ import annotations

from collections.abc import Callable
from copy import copy
from functools import cached_property
from typing import Any, ClassVar, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ..core.arrays import as_points
from ..core.evaluation import (
    FLOAT_ERRORS,
    add_float_terms,
    add_precisely,
    add_terms,
    call,
    within_precision,
)
from ..core.labels import Axes, align, of_batch, remember
from ..core.pickling import Portable
from ..core.plain import from_plain, to_plain
from ..integrate.far_tails import log_width
from ..linalg.batches import take, unwrap
from ..special.double_double import Value
from ..special.elementary import NUMBERS
from . import highest_density
from .compare import probability_above
from .expectations import over_quantiles
from .plot import plot_against, plot_distribution

Shape = tuple[int, ...]
Seed: TypeAlias = "int | np.random.Generator | None"  # as text, so that numpy.random loads late

_LEAST_AREA = 1e-250  # the log of a smaller one is found from the density
_SCALARS = frozenset({float, int, bool, np.float64, np.float32, np.int64, np.int32})


class Distribution(metaclass=Portable):
    """A distribution, or a batch of independent ones, with scipy.stats' frozen methods."""

    family: str | None = None
    circular: bool = False  # whether it is of an angle, so that the ends of its support meet
    _ranks: tuple[int, ...] = ()
    _draws_shares: ClassVar[bool] = False  # whether draws lie in (0, 1), and may round to an end
    _support: Callable[..., Any]
    _log_terms: Callable[..., Any]
    _log_probability: Callable[..., Value]
    _draw: Callable[..., Any]  # of (rng, shape)
    _entropy_terms: Callable[..., Any] | None = None  # None where no formula could be derived
    _kl_terms: Callable[..., Any] | None = None  # takes `_args`, and then the other's
    _escapes: Callable[..., Any]  # where it has probability beyond the support of another
    _expectation: Callable[..., Value]  # of (f, least): E f(X), with errors small beside `least`
    _labels: Axes = ()  # those of the model and covariates that it came from
    _sizes: tuple[str, ...] = ()  # the model's names for the axes of one value

    def _start(self, given: dict[str, Any], args: tuple[Any, ...]) -> None:
        self._given = given
        self._args = args

    @property
    def params(self) -> dict[str, Any]:
        """Copies of the parameters, by keyword."""
        ranked = zip(self._given.items(), self._ranks, strict=False)
        return {name: copy(unwrap(value, rank)) for (name, value), rank in ranked}

    @cached_property
    def batch_shape(self) -> Shape:
        """The shape of the batch: () for a single distribution."""
        shapes = (a.batch_shape if hasattr(a, "batch_shape") else np.shape(a) for a in self._args)
        return np.broadcast_shapes(*shapes)

    def __repr__(self) -> str:
        params = ", ".join(f"{name}={brief(value)}" for name, value in self.params.items())
        return f"{self.family or type(self).__name__}({params})"

    def rvs(self, size: int | Shape | None = None, random_state: Seed = None) -> Any:
        """Random draws, of shape size + batch + event."""
        shape = (() if size is None else np.broadcast_shapes(size)) + self.batch_shape
        with np.errstate(all="ignore"):
            draws = np.asarray(self._draw(np.random.default_rng(random_state), shape))
        return draws if draws.ndim else draws.item()

    @np.errstate(all="ignore")
    def entropy(self) -> Value:
        """-E log p(X), in nats."""
        if self._entropy_terms is not None:
            found = add_precisely(self._entropy_terms, self._args)
            if np.isfinite(found).all():
                return unwrap(found, 0)
        return -unwrap(self._expectation(self._log_probability, 1.0), 0)

    @np.errstate(all="ignore")
    def kl(self, other: Distribution) -> Value:
        """The Kullback-Leibler divergence KL(self || other), in nats."""
        if hasattr(self, "pdf") != hasattr(other, "pdf") or not hasattr(other, "kl"):
            raise TypeError(f"kl needs two densities or two mass functions, but got {other!r}")
        remember(self._labels, other._labels)
        escapes, found = self._escapes(other), np.nan
        if self._kl_terms is not None and other._kl_terms and self.family == other.family:
            theirs = from_plain(to_plain(other._args))  # it may be from another package
            found = add_precisely(self._kl_terms, (*self._args, *theirs))
        if not np.all(np.isfinite(found) | escapes):
            found = self._kl_numerically(other, escapes)
        return unwrap(np.where(escapes, np.inf, np.maximum(found, 0)), 0)

    def _kl_numerically(self, other: Any, escapes: Any) -> Value:
        def log_ratio(x: Any) -> Value:
            return np.where(escapes, 0, self._log_probability(x) - other._log_probability(x))

        batch = np.broadcast_shapes(self.batch_shape, other.batch_shape)
        return self._expectation(log_ratio, np.ones(batch))

    def _checked_log_probability(self, x: Any) -> Value:
        """What users get. A distribution whose formula may fail raises here, where it is NaN."""
        return self._log_probability(x)

    def _array_terms(self) -> Callable[..., Any]:
        """The function that gives the terms of the log density at an array of points."""
        return within_precision(self._log_terms)

    def _over_components(self, f: Callable[[Any], Value]) -> Value:
        """f of this distribution; for a mixture, the weighted mean of f over its components."""
        return f(self)

    def _labelled(self, labels: Axes, sizes: tuple[str, ...]) -> Distribution:
        """This new distribution, told of the labels that its arguments must agree with."""
        if labels:
            self._labels = labels
            self._sizes = sizes or ("?",) * getattr(self, "_rank", 0)
        return self

    def _read(self, name: str, raw: Any) -> np.ndarray:
        """An argument as an array of real numbers, held to the labels that are known."""
        if self._labels:
            raw = align({name: raw}, {name: self._sizes}, self._labels)[0][name]
        return as_points(name, raw)


class Density(Distribution):
    """A distribution with a density, over numbers, vectors or matrices."""

    def logpdf(self, x: ArrayLike) -> Value:
        """The log density at `x`."""
        return self._checked_log_probability(x)

    def pdf(self, x: ArrayLike) -> Value:
        """The density at `x`."""
        with np.errstate(all="ignore"):
            return np.exp(self.logpdf(x))


class Mass(Distribution):
    """A distribution over counts, or vectors of counts."""

    def logpmf(self, x: ArrayLike) -> Value:
        """The log probability of `x`."""
        return self._checked_log_probability(x)

    def pmf(self, x: ArrayLike) -> Value:
        """The probability of `x`."""
        with np.errstate(all="ignore"):
            return np.exp(self.logpmf(x))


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
        extremes = (
            x if np.ndim(lower) or np.ndim(upper) or not x.size else np.array([x.min(), x.max()])
        )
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


def tail_of(confidence: ArrayLike) -> np.ndarray:
    """The probability on each side of a central interval."""
    tail = (1 - as_points("confidence", confidence).astype(float)) / 2
    if np.any((tail < 0) | (tail > 0.5)):
        raise ValueError(f"confidence must be between 0 and 1, such as 0.95, not {confidence!s}")
    return tail


def brief(value: Any) -> str:
    """A number or an array on one short line."""
    formatter: Any = {"float_kind": "{:.6g}".format}
    text = np.array2string(np.asarray(value), separator=", ", threshold=12, formatter=formatter)
    return " ".join(text.split())
