"""Expectations and shortest intervals of distributions over whole numbers, however many."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ..linalg.batches import IN_CACHE, Shape, spans
from ..special.count_tables import through_table
from ..special.double_double import Value
from .expectations import over_quantiles
from .highest_density import refuse_gaps
from .univariate import ScalarMass

_MOST_LISTED = 2**24  # counts at a time, over all the distributions of a batch
_MOST_ADDED = 2**18  # on each side of the median
_NEGLIGIBLE = 1e-16  # a tail that a sum leaves out
_EXACT = 50_000  # counts this near the centre are added singly


class Counts(ScalarMass):
    """A distribution on a run of whole numbers. `Discrete` sums for the hooks that one lacks."""

    def _at_points(self, f: Callable[[np.ndarray], Value], x: Any) -> Value:
        """f(x), through a table if x is many counts in a short range."""
        x = self._read("x", x)
        with np.errstate(all="ignore"):
            table = None if self.batch_shape else through_table(f, x)
        return super()._at_points(f, x) if table is None else table

    def _expectation(self, f: Callable[[Any], Value], least: Value = 0.0) -> Value:
        """The bulk is added term by term, and what lies beyond is integrated over quantiles."""
        shape, centre = np.broadcast_shapes(self.batch_shape, np.shape(least)), self.median()
        low, high = self.ppf(_NEGLIGIBLE), self.isf(_NEGLIGIBLE)
        if np.max(self._ends[1] - self._ends[0]) * np.prod(shape) > _MOST_LISTED:
            low = np.maximum(low, centre - _MOST_ADDED)
            high = np.minimum(high, centre + _MOST_ADDED)
        steps = np.arange(np.max(high - low) + 1).reshape(-1, *[1] * len(shape))
        total = size = np.zeros(shape)
        for span in spans(len(steps), IN_CACHE // max(total.size, 1)):
            block = steps[span]
            counts = np.minimum(low + block, high)
            masses = self.pmf(counts) * (low + block <= high)
            terms = np.where(masses > 0, masses * f(counts), 0)
            total, size = total + terms.sum(0), size + abs(terms).sum(0)
        if np.isinf(size).all() or np.all(self.cdf(low - 1) + self.sf(high) == 0):
            return total

        def beyond(x: np.ndarray) -> Value:
            return np.where((x < low) | (x > high), f(x), 0)

        return total + over_quantiles(self, beyond, np.maximum(size, least))

    def _hdi(self, outside: np.ndarray) -> tuple[Value, Value]:
        """The interval is no wider than the central one, so it lies that near to a peak."""
        width = self.isf(outside / 2) - self.ppf(outside / 2) + 1
        peaks = np.broadcast_arrays(*(part.mode() for part in getattr(self, "_parts", [self])))
        low = np.maximum(np.min(peaks, 0) - width, self._ends[0])
        length = np.max(np.minimum(np.max(peaks, 0) + width, self._ends[1]) - low) + 1
        if not length * outside.size <= _MOST_LISTED:
            raise ValueError(f"{self!r} has too many likely counts to rank: use interval()")
        counts = low + np.arange(length).reshape(-1, *[1] * outside.ndim)
        return most_probable(self, outside, counts)

    def _mean_of_area(self, other: Any, area: Callable[[Value], Value], shape: Shape) -> Value:
        """E area(X), where `area` is the cdf or the survival function of `other`.

        Counts are added singly near the narrower one's centre, and in growing groups further out.
        """
        pair = (self, other)
        low = np.floor(np.maximum(*(dist.ppf(_NEGLIGIBLE) for dist in pair))).clip(-1e300) - 1
        high = np.ceil(np.minimum(*(dist.isf(_NEGLIGIBLE) for dist in pair))).clip(low, 1e300)
        spreads = [np.subtract(*dist.interval(0.5)[::-1]) for dist in pair]
        centre = np.where(spreads[0] < spreads[1], self.median(), np.floor(other.ppf(0.5)))
        centre = centre.clip(low, high)
        down, up = (_EXACT * np.arcsinh(np.max(abs(end - centre)) / _EXACT) for end in (low, high))
        total = self.cdf(low) * area(low) + self.sf(high) * area(high + 1)
        steps = np.arange(-np.ceil(down), up + 1)
        block = max(IN_CACHE // np.prod(shape, dtype=int), 8)
        for start in range(0, len(steps) - 1, block):
            offsets = np.rint(_EXACT * np.sinh(steps[start : start + block + 1] / _EXACT))
            k = np.clip(centre + offsets.reshape(-1, *[1] * len(shape)), low, high)
            mass = np.diff(self.cdf(k), axis=0)
            total += np.sum(mass * (area(k[:-1] + 1) + area(k[1:])) / 2, axis=0)
        return total


def most_probable(
    dist: Any, outside: np.ndarray, counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Take `counts`, which run along axis 0, in order of probability until they have enough."""
    logs = dist.logpmf(counts) + np.zeros(outside.shape)
    order = np.argsort(-logs.round(11), axis=0, kind="stable")
    totals = np.exp(np.take_along_axis(logs, order, 0)).cumsum(0)
    taken = order.argsort(0) <= np.sum(totals < 1 - outside - 1e-12, axis=0)
    low = np.where(taken, counts, np.inf).min(0)
    high = np.where(taken, counts, -np.inf).max(0)
    refuse_gaps(dist, np.any(high - low >= taken.sum(0)))
    return low, high


def as_counts(draws: Value) -> Value:
    """Integers, unless a heavy tail has thrown a draw past their range."""
    return draws.astype(np.int64) if np.all(np.abs(draws) < 2.0**63) else draws
