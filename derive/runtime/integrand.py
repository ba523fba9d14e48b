"""A batch of functions given by the terms of their logarithm, evaluated for any of its rows."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from .accurate import Terms, add_terms
from .batches import take
from .special import Value

Array = NDArray[Any]

ROUNDING = 1e-15  # of a float64 sum, relative to the size of its terms


@dataclass(frozen=True)
class Integrand:
    """exp(sum(terms(x, *args))). The last axis of `x` pairs with `rows`, flat batch indices."""

    terms: Terms
    args: tuple[Value, ...]
    batch_shape: tuple[int, ...]

    def log(self, x: Array, rows: Array) -> Array:
        """The logarithm, with cancellation between the terms removed."""
        return np.broadcast_to(add_terms(self.terms, (x, *self._take(rows))), x.shape)

    def rough_log(self, x: Array, rows: Array) -> tuple[Array, Array]:
        """The logarithm in plain float64, and a bound on its rounding error."""
        total, size = np.zeros(x.shape), np.zeros(x.shape)
        for term in self.terms(x, *self._take(rows)):
            total += term
            size += np.abs(term)
        return total, ROUNDING * size

    def times(self, log_factor: Callable[[Value, Value], Value], parameter: Value) -> Self:
        """The product with exp(log_factor(x, parameter))."""

        return replace(
            self, terms=partial(_product, self.terms, log_factor), args=(parameter, *self.args)
        )

    def _take(self, rows: Array) -> list[Value]:
        index = np.unravel_index(rows, self.batch_shape) if self.batch_shape else ()
        args = (take(arg, self.batch_shape, index) for arg in self.args)
        return [np.float64(arg) if isinstance(arg, float) else arg for arg in args]


def _product(terms: Terms, log_factor: Any, x: Value, own: Value, *args: Value) -> list[Value]:
    return [*terms(x, *args), log_factor(x, own)]
