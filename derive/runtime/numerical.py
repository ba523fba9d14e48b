"""A scalar distribution's whole interface, from its log density and support alone."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from .distribution import Shape, Univariate
from .integrand import Array, Integrand
from .modes import highest, landmarks
from .special import Value, absolute, log

_BLOCK = 8192  # points looked up at a time
_MAX_DRIFT = 1e-7  # of the total from 1
_RARE = 1e-12  # a smaller probability needs the deep table
_SHALLOW, _DEEP = 55.0, 750.0  # minus the log density down to which tables reach


class Numerical(Univariate):
    """Hooks that integrate or sum. Subclasses say which, with `_table_type` and `_log_masses`."""

    _table_type: ClassVar[Any]
    _log_masses: Callable[[Integrand, Array, Array, Array], Array]

    @staticmethod
    def _breaks(*args: Any) -> Any:
        """Points where the density has a kink or a jump."""
        return ()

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
        centre = np.clip(self.median(), -1e300, 1e300)
        below, above = self._moments(centre, 1)
        return centre + (above - below)

    def _var(self) -> Value:
        mean = self.mean()
        below, above = self._moments(np.where(np.isfinite(mean), mean, 0), 2)
        return np.where(np.isfinite(mean), below + above, np.abs(mean))

    def _mode(self) -> Value:
        return highest(self, [*landmarks(self, len(self.batch_shape)), *self._kinks])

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

    def _pieces(self, *cuts: Value) -> tuple[Array, Array]:
        """The ends of the smooth stretches of the support, with a row for each distribution."""
        lower, upper = self._ends
        inner = [*self._kinks, *cuts] + [0.0] * bool(np.any(np.isinf(lower) & np.isinf(upper)))
        edges = [lower - self._whole, *(np.clip(x, lower, upper) for x in inner), upper]
        table = np.sort([np.broadcast_to(x, self.batch_shape).ravel() for x in edges], axis=0).T
        table = np.floor(table) if self._whole else table
        return table[:, :-1] + self._whole, table[:, 1:]

    def _chunks(self) -> Iterator[Array]:
        count, chunk = math.prod(self.batch_shape), self._chunk
        return (np.arange(i, min(i + chunk, count)) for i in range(0, count, chunk))

    def _log_totals(self, f: Integrand, low: Array, high: Array) -> Array:
        """The log of the integral or sum of `f` over each piece."""
        totals = np.empty(low.shape)
        for rows in self._chunks():
            totals[rows] = self._log_masses(f, rows, low[rows], high[rows])
        return totals

    def _moments(self, centre: Value, power: int) -> tuple[Array, Array]:
        """The parts of E|X - centre|^power that come from below and from above the centre."""
        low, high = self._pieces(centre)
        weighted = self._density.times(lambda x, centre: power * log(absolute(x - centre)), centre)
        parts = np.exp(self._log_totals(weighted, low, high))
        if np.isnan(parts).any():
            raise self._failure("a moment")
        below = high <= np.reshape(centre, (-1, 1))
        first, second = (parts.sum(axis=1, where=side) for side in (below, ~below))
        return first.reshape(self.batch_shape), second.reshape(self.batch_shape)

    def _tail_mass(self, x: Value, upper: bool) -> Array:
        def mass(table: Any, x: Array, row: Array) -> Array:
            return np.minimum(table.mass(x, row, upper) / table.total[row], 1)

        found = self._look_up(mass, x, _SHALLOW)
        return self._look_up(mass, x, _DEEP, found < _RARE, found)

    def _tail_point(self, q: Value, upper: bool) -> Array:
        def point(table: Any, q: Array, row: Array, upper: bool = upper) -> Array:
            return table.point(q * table.total[row], row, upper)

        def opposite(table: Any, q: Array, row: Array) -> Array:
            return point(table, 1 - q, row, not upper)

        # Counts stay on one side, so that ppf undoes cdf exactly.
        far = (q > 0.5) & (not self._whole)
        found = self._look_up(point, q, _SHALLOW, ~far & (q >= _RARE))
        found = self._look_up(opposite, q, _SHALLOW, far, found)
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
        values, index, pieces = values.ravel()[asked], index.ravel()[asked], self._pieces()
        for rows in self._chunks():
            first, last = index.searchsorted([rows[0], rows[-1] + 1])
            table = self._table(rows, pieces, depth) if last > first else None
            for start in range(first, last, _BLOCK):
                block = slice(start, min(start + _BLOCK, last))
                out.put(asked[block], read(table, values[block], index[block] - rows[0]))
        return out

    def _table(self, rows: Array, pieces: tuple[Array, Array], depth: float) -> Any:
        kept = {} if rows[0] else self._tables
        if depth not in kept:
            table = self._table_type(self._density, rows, pieces[0][rows], pieces[1][rows], depth)
            if np.isnan(table.total).any():
                raise self._failure("the total")
            if np.any(drift := np.abs(table.total - 1) > _MAX_DRIFT):
                raise ValueError(
                    f"{self!r} totals {table.total[drift][0]:.9g}, not 1: check its formula and "
                    "its support. If they are right, it has separate peaks too narrow to find"
                )
            kept[depth] = table
        return kept[depth]

    def _failure(self, what: str) -> ValueError:
        return ValueError(
            f"numerical integration could not find {what} of {self!r}: the density is too rough "
            "or too narrow for float64. Shifting or rescaling the variable may help"
        )
