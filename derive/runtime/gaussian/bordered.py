"""Precision matrices that are banded but for a dense border, and Gaussian draws from them.

The band is factored by Cholesky's method, and the border through its Schur complement (Rue and
Held, 2005, Gaussian Markov Random Fields, chapter 2). The chains' bands are laid end to end, so
that one call of LAPACK serves them all.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from ..linalg.batched import Array


class Bordered:
    """An order for some of the unknowns, and where each entry of their precision is stored.

    One chain's entries are a flat array of `length` numbers. It holds, in order:

    - the band: for each banded unknown, its diagonal entry and the `width - 1` entries below it;
    - the edge: for each unknown of the border, its entries with all the banded ones;
    - the corner: the border's own entries, stored as a band of full width;
    - a spare slot, for entries of unknowns that are not among these.

    The border ends with any shifts. A shift adds one number to many unknowns, so it has one place
    for them all.

    Attributes:
        unknowns: the number of the unknown at each place, or of one of a shift's.
        positions: the place of every unknown, or -1 if it is left out.
        shifts: how many there are.
        diagonal: the slot of each place's diagonal entry.
    """

    def __init__(
        self, band: Array, width: int, border: Array, total: int, shifts: Sequence[Array] = ()
    ) -> None:
        """`total` counts all the unknowns, those that are left out too."""
        self.unknowns = np.concatenate([band, border, *(s[:1] for s in shifts)]).astype(np.intp)
        self.banded, self.width, self.border = len(band), width, len(border) + len(shifts)
        self.shifts = len(shifts)
        self.positions = np.full(total, -1)
        self.positions[self.unknowns] = np.arange(len(self.unknowns))
        for shift in shifts:
            self.positions[shift] = self.positions[shift[0]]
        self._moved = np.flatnonzero(self.positions >= 0)
        self._places = self.positions[self._moved]
        ones = np.ones(len(self._moved)), (self._places, self._moved)
        self._sums = sparse.csr_array(ones, (len(self.unknowns), total))
        self._edge = self.banded * width
        self._corner = self._edge + self.banded * self.border
        self.length = self._corner + self.border**2 + 1
        self.diagonal = self.slots(self.unknowns, self.unknowns)
        self._column, below = np.indices((self.border, self.border))
        self._inside = self._column + below < self.border
        self._row = np.where(self._inside, self._column + below, 0)

    def slots(self, first: Array, second: Array) -> Array:
        """Where the entry of each pair of unknowns is stored, in whichever order they come."""
        first, second = self.positions[first], self.positions[second]
        low, high = np.minimum(first, second), np.maximum(first, second)
        return np.select(
            [low < 0, high < self.banded, low < self.banded],
            [
                self.length - 1,
                low * self.width + high - low,
                self._edge + (high - self.banded) * self.banded + low,
            ],
            self._corner + (low - self.banded) * self.border + high - low,
        )

    def counts(self, first: Array, second: Array) -> Array:
        """How often an entry off the diagonal counts: twice if both its unknowns have one place."""
        return 1.0 + (self.positions[first] == self.positions[second])

    def gather(self, values: Any) -> Any:
        """From a row for each unknown, one for each place. A shift has the sum of its unknowns'."""
        if len(self._moved) == len(self.unknowns):
            return values[self.unknowns]
        return self._sums @ values

    def move(self, state: Array, step: Array) -> None:
        """Add a step, with a row for each chain, to a state, with a row for each unknown."""
        state[self._moved] += step.take(self._places, 1).T

    def draw(self, entries: Array, gradient: Array, noise: Array) -> tuple[Array, list[Array]]:
        """Q^-1 gradient + L'^-1 noise, where Q = L L', and L's diagonal in one or two pieces.

        Each array has a row for each chain. Raises `LinAlgError` unless every Q is definite.
        """
        chains, banded, border = len(entries), self.banded, self.border
        band = _cholesky(entries[:, : self._edge], self.width)
        pivots = [band[0].reshape(chains, banded)]
        if not border:
            half = _solve(band, gradient.reshape(1, -1)) + noise.reshape(1, -1)
            return _solve(band, half, "T").reshape(chains, banded), pivots
        sides = np.empty((border + 1, chains, banded))
        edge = entries[:, self._edge : self._corner].reshape(chains, border, banded)
        sides[:border], sides[border] = edge.swapaxes(0, 1), gradient[:, :banded]
        sides = _solve(band, sides.reshape(border + 1, -1)).reshape(sides.shape).swapaxes(0, 1)
        products = sides @ sides.mT
        schur = entries[:, self._corner : -1].reshape(chains, border, border)
        corner = _cholesky(schur - products[:, self._row, self._column] * self._inside, border)
        half = _solve(corner, (gradient[:, banded:] - products[:, border, :border]).reshape(1, -1))
        outer = _solve(corner, half + noise[:, banded:].reshape(1, -1), "T").reshape(chains, border)
        half = sides[:, border] + noise[:, :banded] - (outer[:, None] @ sides[:, :border])[:, 0]
        inner = _solve(band, half.reshape(1, -1), "T").reshape(chains, banded)
        return np.concatenate([inner, outer], 1), [*pivots, corner[0].reshape(chains, border)]


def _cholesky(entries: Array, width: int) -> Array:
    """The lower factor of the chains' bands, end to end, in LAPACK's band storage."""
    band = entries.reshape(-1, width).T
    if width == 1:
        factor, failed = np.sqrt(band), not band.min(initial=1) > 0
    else:
        factor, failed = lapack.dpbtrf(band, 1)
    if failed:
        raise np.linalg.LinAlgError("a precision matrix is not positive definite")
    return factor


def _solve(factor: Array, sides: Array, transposed: str = "N") -> Array:
    """L^-1 b, or L'^-1 b with "T", for each row b of `sides`."""
    if len(factor) == 1:
        return sides / factor
    return lapack.dtbtrs(factor, sides.T, "L", transposed)[0].T
