"""The integral of a density up to any point, and its inverse, from the panels of one quadrature.

Each panel's Chebyshev series is integrated term by term (Clenshaw and Curtis 1960), so that an area
or a quantile needs no further value of the density.
"""

from __future__ import annotations

from functools import cache

import numpy as np

from .cell_totals import CellTotals
from .chebyshev import horner
from .integrand import Array, Integrand
from .panels import GRID
from .quadrature import integrate

_MAX_STEPS = 60


class Cumulative:
    """A table of the cdf of each row of a batch, accurate down to a density of exp(-depth).

    Each row's support is cut into cells. A cell is a panel, with the polynomial that gives the
    share of its mass up to a point, or a tail, with its fitted model.
    """

    def __init__(self, f: Integrand, rows: Array, low: Array, high: Array, depth: float) -> None:
        # A density's known total tests it better than the quadrature's own estimate of its error.
        _, place, self._coords, panels, self._tails = integrate(f, rows, low, high, depth)
        pieces, tails = np.arange(len(place)), self._tails
        piece = np.concatenate([pieces, pieces, panels.piece])
        u = np.append(np.where(tails.sign < 0, -np.inf, tails.cutoff), panels.start)
        order = np.lexsort((u, piece))
        self._piece, self._u = piece[order], u[order]
        self._tail = np.where(order < len(tails.sign), order, -1)
        coords = self._coords.take(self._piece)
        start = np.where(np.isinf(self._u), coords.low, coords.point(self._u))
        mass = np.exp(np.append(tails.log_mass, panels.log_mass()))[order]
        self._cells = CellTotals(place[self._piece] // low.shape[1], start, mass, len(rows))
        self.total = self._cells.total
        # Tails get a flat stand-in, so that the polynomials can be evaluated for any cell.
        self._width = np.append(np.ones(len(tails.sign)), panels.width)[order]
        values = np.pad(panels.values, ((0, 0), (len(tails.sign), 0)), constant_values=1)[:, order]
        self._rate = np.nan_to_num(np.log(values[-1] / values[0])).clip(-30, 30) + 1e-100
        integral, to_powers = _integration_matrices()
        series = integral @ values
        self._powers = to_powers @ np.nan_to_num(series / series.sum(axis=0))

    def mass(self, x: Array, row: Array, upper: bool) -> Array:
        """The mass below `x`, or above it."""
        cell = self._cells.holding(x, row)
        coords = self._coords.take(self._piece[cell])
        u = coords.coordinate(np.clip(x, coords.low, coords.high))
        t = np.clip(2 * (u - self._u[cell]) / self._width[cell] - 1, -1, 1)
        share = np.clip(horner(self._powers.take(cell, axis=1)[::-1], t), 0, 1)
        share = 1 - share if upper else share
        if (i := np.flatnonzero(self._tail[cell] >= 0)).size:
            tails = self._tails.take(self._tail[cell[i]])
            beyond = tails.log_share(u[i])
            share[i] = np.where((tails.sign > 0) == upper, np.exp(beyond), -np.expm1(beyond))
        rest = self._cells.after if upper else self._cells.before
        return rest[cell] + share * self._cells.mass[cell]

    def point(self, mass: Array, row: Array, upper: bool) -> Array:
        """The point with this mass below it, or above it."""
        cell = self._cells.reaching(mass, row, upper)
        rest = self._cells.after if upper else self._cells.before
        share = np.clip((mass - rest[cell]) / self._cells.mass[cell], 0, 1)
        below = 1 - share if upper else share
        t = _invert(self._powers.take(cell, axis=1), self._rate[cell], below)
        u = self._u[cell] + self._width[cell] * (t + 1) / 2
        if (i := np.flatnonzero(self._tail[cell] >= 0)).size:
            tails = self._tails.take(self._tail[cell[i]])
            outward = (tails.sign > 0) == upper
            u[i] = tails.coordinate(np.where(outward, np.log(share[i]), np.log1p(-share[i])))
        return self._coords.take(self._piece[cell]).point(u)


@cache
def _integration_matrices() -> tuple[Array, Array]:
    """From values to the Chebyshev series of their integral from -1, and from that to powers.

    The second has huge entries, which meet only the tiny last terms of a series. Multiplying the
    two matrices together first would therefore lose digits.
    """
    from numpy.polynomial import chebyshev

    integral = chebyshev.chebint(GRID.to_coefficients, lbnd=-1)
    size = len(integral)
    powers = (chebyshev.cheb2poly(np.eye(k + 1)[k]) for k in range(size))
    columns = [np.pad(each, (0, size - len(each))) for each in powers]
    return integral, np.transpose(columns)


def _invert(powers: Array, rate: Array, share: Array) -> Array:
    """The t from -1 to 1 at which each increasing polynomial equals `share`.

    This is Newton's method, which bisects when a step leaves the bracket (`rtsafe` in Press et al.,
    Numerical Recipes, 9.4). It starts from the answer for a density whose log changes linearly by
    `rate` across the panel. Every draw passes through here, and the known derivative and good start
    make it much faster than `roots.first_root`.
    """
    found = 2 * np.log1p(share * np.expm1(rate)) / rate - 1
    slopes = powers[1:] * np.arange(1, len(powers))[:, None]
    index: Array = np.arange(len(rate))
    low: Array = -np.ones(len(rate))
    t, high = found, -low
    for _ in range(_MAX_STEPS):
        excess = horner(powers[::-1], t) - share
        step = excess / horner(slopes[::-1], t)
        low, high = np.where(excess < 0, t, low), np.where(excess > 0, t, high)
        t, moving = t - step, np.abs(step) > 1e-7
        found[index] = t = np.where(moving & ((t < low) | (t > high)), (low + high) / 2, t)
        if moving.mean() < 0.25:
            if not moving.any():
                break
            state = (powers, slopes, share, t, low, high, index)
            powers, slopes, share, t, low, high, index = (a[..., moving] for a in state)
    return found
