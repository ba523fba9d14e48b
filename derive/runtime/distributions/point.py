"""All the probability at one value, and mixtures that have such components.

Their `pdf` is the density with respect to length plus a unit mass at each point: at a point it is
that point's probability, and elsewhere it is the density of the other components.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np

from ..integrate.integrand import Array
from ..integrate.roots import first_root
from ..linalg.batches import Shape
from ..special.double_double import Value
from .mixture import _ScalarMixture
from .univariate import ScalarDensity


class _WithJumps(ScalarDensity):
    """Its cdf may jump, even at an end of its support."""

    def _tail(self, hook: Callable[[Value], Value], x: Value, below: float, above: float) -> Value:
        return np.where(np.isnan(x), np.nan, hook(x))

    def entropy(self) -> Value:
        raise _incomparable("entropy")

    def kl(self, other: Any) -> Value:
        raise _incomparable("divergence")


class PointMass(_WithJumps):
    """The distribution of a quantity whose value is certain."""

    def _mean(self) -> Value:
        return self._arrays[0]

    _mode = _mean

    def _var(self) -> Value:
        return 0.0

    def _cdf(self, x: Value) -> Value:
        return 1.0 * (x >= self._mean())

    def _sf(self, x: Value) -> Value:
        return 1.0 * (x < self._mean())

    def _ppf(self, q: Value) -> Value:
        return self._mean() + np.zeros(np.shape(q))

    _isf = _ppf

    def _draw(self, rng: np.random.Generator, shape: Shape) -> Value:
        return np.full(shape, self._mean())


class MixtureWithPoints(_WithJumps, _ScalarMixture):
    """A mixture over one number, of point masses and densities."""

    def _log_probability(self, x: Any) -> Value:
        x = self._read("x", x)
        each = zip(self._log_weights, self._parts, outweighed(self._parts, x), strict=True)
        with np.errstate(all="ignore"):
            logs = (
                np.where(out | (weight == -np.inf), -np.inf, weight + part._log_probability(x))
                for weight, part, out in each
            )
            return reduce(np.logaddexp, logs)[()]

    def _mode(self) -> Value:
        raise _incomparable("mode")

    def _hdi(self, outside: Value) -> tuple[Value, Value]:
        raise _incomparable("highest-density interval")

    def _solve_between(self, q: Array, upper: bool, low: Array, high: Array) -> Array:
        """To the last float, so that a quantile within a jump is the point itself."""
        return first_root(partial(self._excess, q, upper), low, high, whole=False)


def _incomparable(quantity: str) -> ValueError:
    return ValueError(
        f"with a Point there is no {quantity} to give, since a probability and a density can't be "
        "compared: take a mixture's weights and components from its .params"
    )


def outweighed(components: Sequence[Any], x: Value) -> list[Any]:
    """For each component, where it is a density and x is at another's point."""
    points = (x == part._mean() for part in components if isinstance(part, PointMass))
    at_point = reduce(np.logical_or, points, np.False_)
    return [np.False_ if isinstance(part, PointMass) else at_point for part in components]
