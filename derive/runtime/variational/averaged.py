"""A predictive that has no closed form, as an average over draws of the latents."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..core.arrays import as_points
from ..distributions.base import Density, Mass, Shape, tail_of
from ..integrate.roots import first_root
from ..linalg.batched import Array
from ..linalg.batches import IN_CACHE
from ..special.elementary import scipy_special
from ..special.functions import Value

Component = tuple[Value, Any]  # a log weight and a distribution

DRAWS = 4000


class Averaged(Density, Mass):
    """The rows' likelihood, averaged over `DRAWS` fixed draws from the factors.

    So its figures have a Monte Carlo error, which grows far out in the tails. `rvs` is exact.
    """

    family = "MonteCarloAverage"
    draws = DRAWS

    def __init__(self, rows: Any) -> None:
        self._rows, self._event = rows, rows.observed.event
        self.batch_shape = rows.shape
        self._start({}, ())

    def cdf(self, x: ArrayLike) -> Value:
        """P(X <= x)."""
        return self._average(lambda part, point: part.cdf(point), x)

    def sf(self, x: ArrayLike) -> Value:
        """P(X > x)."""
        return self._average(lambda part, point: part.sf(point), x)

    def ppf(self, q: ArrayLike) -> Value:
        """The least x with cdf(x) >= q."""
        level = as_points("q", q).astype(float)
        ends = [found for _, found in self._at(lambda part, point: part.ppf(point), level, ())]
        low = reduce(np.minimum, (each.min(-1) for each in ends))
        high = reduce(np.maximum, (each.max(-1) for each in ends))
        whole = self._rows.observed.domain.whole
        with np.errstate(all="ignore"):
            root = first_root(lambda x: self.cdf(x) - level, low, high, whole, 0 if whole else 1e-9)
        return root[()]

    def interval(self, confidence: ArrayLike) -> tuple[Value, Value]:
        """The central interval that holds this much probability."""
        tail = tail_of(confidence)
        return self.ppf(tail), self.ppf(1 - tail)

    def median(self) -> Value:
        return self.ppf(0.5)

    def mean(self) -> Value:
        return self._moment(lambda part: part.mean())

    def var(self) -> Value:
        """The variance; for a vector, of each component."""
        mean = np.reshape(self.mean(), (*self._rows.observed.batch(1), *self._event))
        return self._moment(lambda part: part.var() + (part.mean() - mean) ** 2)

    def std(self) -> Value:
        return np.sqrt(self.var())

    def _draw(self, rng: np.random.Generator, shape: Shape) -> Any:
        return self._rows.simulate(rng, shape)

    def _log_probability(self, x: Any) -> Value:
        found = self._at(lambda part, point: part._log_probability(point), x, self._event)
        totals = (scipy_special().logsumexp(weight + logs, axis=-1) for weight, logs in found)
        return (reduce(np.logaddexp, totals) - np.log(DRAWS))[()]

    def _average(self, function: Callable[[Any, Array], Value], x: ArrayLike) -> Value:
        found = self._at(function, x, ())
        return sum((np.exp(weight) * value).sum(-1) for weight, value in found) / DRAWS

    def _moment(self, function: Callable[[Any], Value]) -> Value:
        total, own = 0.0, tuple(range(-len(self._event), 0))
        for weight, part in self._components():
            terms = np.expand_dims(np.exp(weight), own) * function(part)
            total = total + terms.sum(-1 - len(own))
        return (np.reshape(total, self.batch_shape + self._event) / DRAWS)[()]

    def _at(
        self, function: Callable[[Any, Array], Value], x: ArrayLike, event: Shape
    ) -> Iterator[tuple[Array, Array]]:
        """Log weights and a function's values, each with a last axis for some of the draws."""
        point, rows = as_points("x", x).astype(float), self._rows.observed.indices
        own = point.shape[point.ndim - len(event) :]
        shape = np.broadcast_shapes(point.shape[: point.ndim - len(event)], self.batch_shape)
        before = shape[: len(shape) - len(self.batch_shape)]
        if shape != before + self.batch_shape:  # several points meet a batch of one
            before, rows = shape, (1,) * len(rows)
        point = np.broadcast_to(point, shape + own).reshape(*before, *rows, 1, *own)
        for weight, part in self._components():
            weight, values = np.broadcast_arrays(weight, function(part, point))
            yield weight.reshape(*shape, -1), values.reshape(*shape, -1)

    def _components(self) -> Iterator[Component]:
        """Always those of the same draws. They are made a few at a time, and none are kept."""
        rng, rows = np.random.default_rng(0), self._rows
        step = min(max(4 * IN_CACHE // rows.size, 1), DRAWS // 8)
        for start in range(0, DRAWS, step):
            count = min(step, DRAWS - start)
            for weight, part in rows.at_draws(count, rng):
                yield np.broadcast_to(weight, rows.observed.batch(count)), part
