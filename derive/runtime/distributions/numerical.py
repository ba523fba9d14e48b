"""A scalar distribution's whole interface, from its log density and support alone."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from ..integrate.asymptotes import moment_beyond_floats
from ..integrate.integrand import Array, Integrand
from ..linalg.batches import Shape
from ..special.double_double import Value, rounded
from .modes import find_mode, mode_candidates
from .univariate import Univariate

_BLOCK = 8192  # points looked up at a time
_MAX_DRIFT = 1e-6  # of the total from 1
_LEAST_SPREAD = 1e-300
_LEAST_VARIANCE = 0.005  # in squared scales: two masses of 0.02, one scale apart, give 0.01
_MAX_SPAN = 1e6  # of the bulk of a distribution, in interquartile ranges
_RARE = 1e-12  # a smaller probability needs the deep table
SHALLOW, _DEEP = 55.0, 750.0  # minus the log density down to which tables reach


class Numerical(Univariate):
    """Areas, quantiles, draws and moments by quadrature or summation of the density.

    Areas and quantiles are read from a table of the cdf, and draws are by inversion. A first table
    serves areas down to 1e-12, and a deeper one is built only if a smaller area is asked for.
    Subclasses choose between integrals and sums, with `_table_type` and `_log_masses`.
    """

    _table_type: ClassVar[Any]
    _log_masses: Callable[[Integrand, Array, Array, Array], Array]

    @staticmethod
    def _breaks(*args: Any) -> Any:
        """Points where the density has a kink or a jump."""
        return ()

    def _checked_log_probability(self, x: Any) -> Value:
        """An unnamed family's formula may hold an integral, which is NaN where it fails."""
        value = self._log_probability(x)
        if self.family is None and (lost := np.isnan(value)).any():
            points = np.broadcast_to(self._read("x", x), np.shape(value))
            if (points := points[lost & np.isfinite(points)]).size:
                raise ValueError(
                    f"the density of {self!r} at {points[0]:.6g} can't be computed in float64: "
                    "its formula overflows, or an integral in it has too few digits. Rescaling "
                    "the variable, or fewer rows, may help"
                )
        return value

    def _cdf(self, x: Value) -> Value:
        return self._tail_mass(x, upper=False)

    def _sf(self, x: Value) -> Value:
        return self._tail_mass(x, upper=True)

    def _ppf(self, q: Value) -> Value:
        return self._tail_point(q, upper=False)

    def _isf(self, q: Value) -> Value:
        return self._tail_point(q, upper=True)

    def _draw(self, rng: np.random.Generator, shape: Shape) -> Value:
        return self._ppf(np.maximum(rng.random(shape), 2.0**-54))

    def _mean(self) -> Value:
        return self._integrated_mean

    @cached_property
    def _integrated_mean(self) -> Value:
        """Quadrature in logs needs positive integrands, and is fastest on smooth ones.

        So d = x - centre is written as half the difference of hypot(d, scale) + d and
        hypot(d, scale) - d. The first diverges with the upper tail, and the second with the lower.
        """
        centre, scale = self._centre_and_scale
        lower, upper = self._ends
        above = self._expect(_log_one_sided, centre, scale, np.isfinite(upper))
        below = self._expect(_log_one_sided, centre, -scale, np.isfinite(lower))
        above, below = self._with_far_tail(above, 1, 1), self._with_far_tail(below, -1, 1)
        above = np.where(np.isfinite(upper) & (below == np.inf), 0, above)
        below = np.where(np.isfinite(lower) & (above == np.inf), 0, below)
        self._require_found(above + below)
        return centre + (above - below) / 2

    def _var(self) -> Value:
        """The mean of (x - mean)^2 + scale^2, whose log is smooth at the mean, less scale^2."""
        mean, scale = self._by_batch(self._mean), self._centre_and_scale[1]
        exists = np.isfinite(mean)
        if not exists.any():
            return np.abs(mean)
        bounded = np.isfinite(np.subtract(*self._ends))
        square = self._expect(_log_padded_square, np.where(exists, mean, 0), scale, bounded)
        square = self._with_far_tail(self._with_far_tail(square, 1, 2), -1, 2)
        variance = square - scale**2
        # The quantiles behind `scale` bound the variance below. Less means that mass was missed.
        least = np.where(scale > self._least_scale(mean), _LEAST_VARIANCE * scale**2, -np.inf)
        self._require_found(np.where(exists, np.where(variance < least, np.nan, variance), 0))
        return np.where(exists, np.maximum(variance, 0), np.abs(mean))

    def _with_far_tail(self, moment: Array, side: int, power: int) -> Array:
        """A moment, allowing for the upper (1) or lower (-1) tail beyond the range of floats."""
        extra = moment_beyond_floats(self._density, self._ends[side > 0], side, power)
        return np.where((moment == np.inf) | (extra == np.inf), np.inf, moment + extra)

    @staticmethod
    def _least_scale(centre: Value) -> Value:
        return np.maximum(2 * np.spacing(np.abs(centre)), _LEAST_SPREAD)

    def _mode(self) -> Value:
        return find_mode(self, [*mode_candidates(self, len(self.batch_shape)), *self._kinks])

    @property
    def _density(self) -> Integrand:
        return Integrand(self._log_terms, self._args, self.batch_shape)

    @property
    def _chunk(self) -> int:
        """How many distributions of a batch to work on at once."""
        return 1024

    @cached_property
    def _kinks(self) -> list[Array]:
        return [np.clip(np.asarray(x, dtype=float), *self._ends) for x in self._breaks(*self._args)]

    @cached_property
    def _tables(self) -> dict[float, Any]:
        """The first chunk's tables, by depth."""
        return {}

    @cached_property
    def _centre_and_scale(self) -> tuple[Value, Value]:
        """A centre for moments, and a positive length of at most a few standard deviations.

        They are the median and the interquartile range. If the quantiles span many magnitudes,
        those may lie beyond the floats, so the point of the support nearest to 0 is used instead.
        """
        levels = np.reshape([0.02, 0.25, 0.5, 0.75, 0.98], (-1, *[1] * len(self.batch_shape)))
        first, low, median, high, last = self.ppf(levels)
        compact = last - first < _MAX_SPAN * (high - low + self._whole)
        centre = np.where(compact, median, np.clip(0, *self._ends))
        scale = np.where(compact, high - low, np.fmin(last - first, 1))
        return centre, np.maximum(scale, self._least_scale(centre) / 2)

    @cached_property
    def _pieces(self) -> tuple[Array, Array]:
        """The ends of the smooth stretches of the support, with a row for each distribution."""
        lower, upper = self._ends
        edges = [lower - self._whole, *self._kinks, upper]
        if np.any(np.isinf(lower) & np.isinf(upper)):
            edges.append(np.clip(0, lower, upper))
        table = np.sort([np.broadcast_to(x, self.batch_shape).ravel() for x in edges], axis=0).T
        table = np.floor(table) if self._whole else table
        return table[:, :-1] + self._whole, table[:, 1:]

    def _chunks(self) -> Iterator[Array]:
        count, chunk = math.prod(self.batch_shape), self._chunk
        return (np.arange(i, min(i + chunk, count)) for i in range(0, count, chunk))

    def _log_total(self, f: Integrand) -> Array:
        """The log of the integral or sum of `f` over the support; NaN if that fails."""
        low, high = self._pieces
        totals = np.empty(len(low))
        for rows in self._chunks():
            totals[rows] = np.logaddexp.reduce(self._log_masses(f, rows, low[rows], high[rows]), 1)
        return np.where(totals == -np.inf, np.nan, totals).reshape(self.batch_shape)

    def _expect(self, factor: Any, centre: Value, scale: Value, bounded: Value) -> Array:
        """The mean of exp(factor(X, centre, scale)). NaN if it fails, or diverges when it can't."""
        mean = np.exp(self._log_total(self._density.times(factor, centre, scale)))
        return np.where(bounded & (mean == np.inf), np.nan, mean)

    def _require_found(self, moment: Array) -> None:
        if np.isnan(moment).any():
            raise ValueError(
                f"numerical integration could not find a moment of {self!r}: it depends on a tail "
                "that float64 can't follow, and may not exist. Use median() and interval()"
            )

    def _log_far_area(self, x: Array, far: Any, upper: bool) -> Value:
        rows = np.arange(math.prod(self.batch_shape)).reshape(self.batch_shape)
        rows = np.broadcast_to(rows, x.shape)[far]
        low, high = (ends[rows] for ends in self._pieces)
        cut = (np.floor(x[far]) if self._whole else x[far])[:, None]
        if upper:
            low = np.clip(cut + self._whole, low, high + self._whole)
        else:
            high = np.clip(cut, low - self._whole, high)
        return np.logaddexp.reduce(self._log_masses(self._density, rows, low, high), axis=1)

    def _tail_mass(self, x: Value, upper: bool) -> Array:
        def mass(table: Any, x: Array, row: Array) -> Array:
            return np.minimum(table.mass(x, row, upper) / table.total[row], 1)

        found = self._look_up(mass, x, SHALLOW)
        return self._look_up(mass, x, _DEEP, found < _RARE, found)

    def _tail_point(self, q: Value, upper: bool) -> Array:
        def point(table: Any, q: Array, row: Array, upper: bool = upper) -> Array:
            return table.point(q * table.total[row], row, upper)

        def opposite(table: Any, q: Array, row: Array) -> Array:
            return point(table, 1 - q, row, not upper)

        # Counts stay on one side, so that ppf undoes cdf exactly.
        far = (q > 0.5) & (not self._whole)
        found = self._look_up(point, q, SHALLOW, ~far & (q >= _RARE))
        found = self._look_up(opposite, q, SHALLOW, far, found)
        return self._look_up(point, q, _DEEP, q < _RARE, found)

    def _look_up(
        self,
        read: Callable[[Any, Array, Array], Array],
        values: Value,
        depth: float,
        where: Any = True,
        out: Array | None = None,
    ) -> Array:
        """read(table, values, rows) where asked. Only one chunk's table is alive at a time."""
        index = np.arange(math.prod(self.batch_shape)).reshape(self.batch_shape)
        values, index, where = np.broadcast_arrays(values, index, where)
        out = np.empty(values.shape) if out is None else out
        asked = np.flatnonzero(where)
        if not asked.size:
            return out
        asked = asked[np.argsort(index.ravel()[asked], kind="stable")]
        values, index = values.ravel()[asked], index.ravel()[asked]
        for rows in self._chunks():
            first, last = index.searchsorted([rows[0], rows[-1] + 1])
            table = self._table(rows, depth) if last > first else None
            for start in range(first, last, _BLOCK):
                block = slice(start, min(start + _BLOCK, last))
                out.put(asked[block], read(table, values[block], index[block] - rows[0]))
        return out

    def _table(self, rows: Array, depth: float) -> Any:
        kept = {} if rows[0] else self._tables
        if depth not in kept:
            low, high = self._pieces
            table = self._table_type(self._density, rows, low[rows], high[rows], depth)
            if np.isnan(table.total).any():
                raise self._failure("the total")
            if np.any(drift := np.abs(table.total - 1) > _MAX_DRIFT):
                raise ValueError(
                    f"{self!r} totals {table.total[drift][0]:.9g}, not 1: check its formula and "
                    "its support. If they are right, it has a peak too narrow or a tail too long "
                    "for float64"
                )
            kept[depth] = table
        return kept[depth]

    def _failure(self, what: str) -> ValueError:
        return ValueError(
            f"numerical integration could not find {what} of {self!r}: the density is too rough "
            "or too narrow for float64. Shifting or rescaling the variable may help"
        )


def _log_one_sided(x: Value, centre: Value, scale: Value) -> Value:
    """log(hypot(d, scale) + d), where d is x - centre, or its negative if `scale` is negative."""
    scale = rounded(scale)
    d = np.sign(scale) * rounded(x - centre)
    larger = np.log(np.hypot(d, scale) + np.abs(d))
    return np.where(d > 0, larger, 2 * np.log(np.abs(scale)) - larger)


def _log_padded_square(x: Value, centre: Value, scale: Value) -> Value:
    return 2 * np.log(np.hypot(rounded(x - centre), rounded(scale)))
