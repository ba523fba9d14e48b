"""Weighted mixtures of distributions, with the interface of their components."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial, reduce
from itertools import chain
from typing import Any

import numpy as np

from ..core.angles import TURN
from ..integrate.integrand import Array
from ..integrate.interpolation import interpolated_quantile
from ..integrate.roots import first_root
from ..integrate.valleys import balance, in_valley
from ..linalg.batches import Shape
from ..special.double_double import Value
from .base import Distribution
from .continuous import Continuous
from .discrete import Discrete
from .integrable import integrable
from .modes import find_mode, mode_candidates
from .multivariate import CountVector, Joint, Multivariate
from .univariate import ScalarDensity, ScalarMass, Univariate

_TOLERANCE = 1e-13  # on the probability of a quantile, relative
_BLOCK = 8192  # quantiles solved at a time
_STRIDE = 16  # of many quantiles in order, one in this many is solved first, to bracket the rest


def mix(log_weights: Sequence[Value], components: Sequence[Any]) -> Any:
    """The mixture of distributions over the same kind of value. The weights must total 1."""
    kinds = {
        ScalarDensity: ContinuousMixture,
        ScalarMass: DiscreteMixture,
        Multivariate: MultivariateMixture,
        CountVector: CountVectorMixture,
    }
    kind = next(kinds[base] for base in kinds if isinstance(components[0], base))
    return kind(log_weights, components)


class Mixture(Distribution):
    """What mixtures of numbers, vectors and matrices share."""

    family = "Mixture"
    _rank = 0

    def __init__(self, log_weights: Sequence[Value], components: Sequence[Any]) -> None:
        self._log_weights = tuple(log_weights)
        self._parts = tuple(components)
        self._args = self._log_weights + self._parts
        with np.errstate(all="ignore"):
            self._weights = np.exp(np.broadcast_arrays(*log_weights))

    @property
    def params(self) -> dict[str, Any]:
        """The components, and their weights along the last axis."""
        return {"weights": np.moveaxis(self._weights, 0, -1).copy(), "components": self._parts}

    def __repr__(self) -> str:
        weights = (np.array2string(w, precision=6, threshold=12) for w in self._weights)
        parts = (f"{w} * {part!r}" for w, part in zip(weights, self._parts, strict=True))
        return f"Mixture({', '.join(parts)})"

    def _log_probability(self, x: Any) -> Value:
        x = self._read("x", x) if self._labels else x
        with np.errstate(all="ignore"):
            logs = (
                np.where(weight == -np.inf, weight, weight + part._log_probability(x))
                for weight, part in zip(self._log_weights, self._parts, strict=True)
            )
            return reduce(np.logaddexp, logs)[()]

    def _mean(self) -> Value:
        return self._average(part._by_batch(part._mean) for part in self._parts)

    def _var(self) -> Value:
        mean = self._mean()
        moments = ((part._by_batch(part._mean), part._by_batch(part._var)) for part in self._parts)
        var = self._average(spread + (centre - mean) ** 2 for centre, spread in moments)
        return np.where(np.isinf(mean), np.inf, var)

    def _draw(self, rng: np.random.Generator, shape: Shape) -> Value:
        totals = self._weights.cumsum(axis=0)
        level = rng.random(shape) * totals[-1]
        chosen = np.sum([level >= total for total in totals], axis=0)
        draws = [part._draw(rng, shape) for part in self._parts]
        return np.take_along_axis(np.stack(draws), chosen[(None, ..., *[None] * self._rank)], 0)[0]

    def _over_components(self, f: Callable[[Any], Value]) -> Value:
        return self._average(part._over_components(f) for part in self._parts)

    def _average(self, values: Iterable[Value], more_axes: int = 0) -> Value:
        """The weighted mean. A component of weight 0 counts for nothing, even if infinite."""
        pairs = zip(self._weights[(..., *[None] * (self._rank + more_axes))], values, strict=True)
        return sum(w * value if w.all() else np.where(w > 0, w * value, 0) for w, value in pairs)

    def _span(self, values: Sequence[Value]) -> tuple[Array, Array]:
        """The least and the greatest value, among components that have weight."""
        pairs = zip(self._weights[(..., *[None] * self._rank)], values, strict=True)
        counted = [np.where(w > 0, value, np.nan) for w, value in pairs]
        return reduce(np.fmin, counted), reduce(np.fmax, counted)


class _ScalarMixture(Mixture, Univariate):
    @cached_property
    def _integrable_parts(self) -> list[Any]:
        return [integrable(part) for part in self._parts]

    @cached_property
    def _ends(self) -> tuple[Value, Value]:
        lowers, uppers = zip(*(part._ends for part in self._parts), strict=True)
        return self._span(lowers)[0], self._span(uppers)[1]

    def _cdf(self, x: Value) -> Value:
        return np.minimum(self._average(part.cdf(x) for part in self._parts), 1)

    def _sf(self, x: Value) -> Value:
        return np.minimum(self._average(part.sf(x) for part in self._parts), 1)

    def _ppf(self, q: Value) -> Value:
        return self._from_nearer_end(q, upper=False)

    def _isf(self, q: Value) -> Value:
        return self._from_nearer_end(q, upper=True)

    def _mode(self) -> Value:
        axes = len(self.batch_shape)
        marks = ((*mode_candidates(part, axes), part.mode()) for part in self._parts)
        return find_mode(self, list(chain.from_iterable(marks)))

    def _expectation(self, f: Callable[[Any], Value], least: Value = 0.0) -> Value:
        least = least + np.zeros(self.batch_shape)
        return self._average(part._expectation(f, least) for part in self._parts)

    def _log_far_area(self, x: Array, far: Any, upper: bool) -> Value:
        logs = (part.logsf(x) if upper else part.logcdf(x) for part in self._parts)
        return np.asarray(reduce(np.logaddexp, map(np.add, self._log_weights, logs)))[far]

    def _from_nearer_end(self, q: Array, upper: bool) -> Array:
        far = (q > 0.5) & (not self._whole)  # counts stay on one side, so that ppf undoes cdf
        if not far.any():
            return self._solve(q, upper)
        if self.batch_shape:
            return np.where(far, self._solve(1 - q, not upper), self._solve(q, upper))
        found = np.empty(q.shape)
        found[far], found[~far] = self._solve(1 - q[far], not upper), self._solve(q[~far], upper)
        return found

    def _solve(self, q: Array, upper: bool) -> Array:
        """The point with probability q below it, or above it."""
        if self.batch_shape or q.size <= _BLOCK:
            ends = self._span([part.isf(q) if upper else part.ppf(q) for part in self._parts])
            return self._solve_between(q, upper, *ends)
        order, found = np.argsort(q, axis=None), np.empty(q.shape)
        levels = q.take(np.append(order[::_STRIDE], order[-1]))
        knots = self._solve(levels, upper)
        for start in range(0, q.size, _BLOCK):
            block = order[start : start + _BLOCK]
            knot = (start + np.arange(len(block))) // _STRIDE
            low, high = np.sort([knots[knot], knots[knot + 1]], axis=0)
            found.put(block, self._solve_between(q.take(block), upper, low, high))
        return found

    def _excess(self, q: Array, upper: bool, x: Array) -> Array:
        """A rising function of x that is 0 at the quantile."""
        return np.log(q / self._sf(x) if upper else self._cdf(x) / q)

    def _solve_between(self, q: Array, upper: bool, low: Array, high: Array) -> Array:
        tolerance = 0 if self._whole else _TOLERANCE
        x = first_root(partial(self._excess, q, upper), low, high, self._whole, tolerance)
        flat = in_valley(self._weights, self._parts, q, x)
        if not flat.any():
            return x
        crossing = partial(balance, self._weights, self._integrable_parts, q, upper)
        low, high = np.where(flat, low, x), np.where(flat, high, x)
        return first_root(crossing, low, high, self._whole, tolerance)


class _JointMixture(Mixture, Joint):
    def __init__(self, log_weights: Sequence[Value], components: Sequence[Any]) -> None:
        super().__init__(log_weights, components)
        self._rank = components[0]._rank

    @property
    def _event_shape(self) -> Shape:
        return self._parts[0]._event_shape

    @property
    def _has_marginal(self) -> Any:
        return self._parts[0]._has_marginal

    def _cov(self) -> Value:
        mean = self._mean()
        pairs = ((part.cov(), part.mean() - mean) for part in self._parts)
        return self._average((cov + d[..., None] * d[..., None, :] for cov, d in pairs), 1)

    def _components(self, pick: Callable[[Value], Value]) -> Any:
        weights = [pick(self._each(weight)) for weight in self._log_weights]
        return mix(weights, [part._components(pick) for part in self._parts])

    def _marginals(self) -> Univariate:
        weights = [self._each(weight) for weight in self._log_weights]
        return mix(weights, [part._marginals() for part in self._parts])


class ContinuousMixture(_ScalarMixture, Continuous):
    """A mixture of densities over one number."""

    def _solve(self, q: Array, upper: bool) -> Array:
        solve = partial(super()._solve, upper=upper)
        return solve(q) if self.batch_shape else interpolated_quantile(solve)(q)

    @cached_property
    def circular(self) -> bool:  # type: ignore[override]
        """Whether a component is of an angle, and the others lie on its circle too."""
        if any(part.circular for part in self._parts):
            lowers, uppers = zip(*(part._ends for part in self._parts), strict=True)
            return bool(np.all(reduce(np.maximum, uppers) - reduce(np.minimum, lowers) <= TURN))
        return False

    def _resultant(self) -> Value:
        return self._average(part._resultant() for part in self._integrable_parts)

    def _offsets(self, centre: Value) -> Continuous:
        return mix(self._log_weights, [part._offsets(centre) for part in self._integrable_parts])


class DiscreteMixture(_ScalarMixture, Discrete):
    """A mixture of distributions over one count."""


class MultivariateMixture(_JointMixture, Multivariate):
    """A mixture of densities over vectors or matrices."""


class CountVectorMixture(_JointMixture, CountVector):
    """A mixture of distributions over vectors of counts."""
