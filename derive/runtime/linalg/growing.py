"""A regression's factor that grows a row at a time, by plane rotations.

A prediction needs the factor of the prior and the data together. The data's own factor is needed
only to discount, merge or save them, so rows wait to join it until there are many, or it is read.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from .batched import extend, rotate_in
from .batches import Array
from .matrices import Matrix, weighted

_MOST_WAITING = 32  # rows
_MOST_TO_ROTATE = 8  # rows; more are quicker to factor afresh

# A prior, its factor together with the earlier rows, and the later rows.
_Joint = tuple[tuple[Any, ...], Array, tuple[Array, ...]]


class GrowingFactor:
    """A triangle with rows below it. Its value never changes: adding a row makes another."""

    def __init__(
        self, start: Array, waiting: tuple[Array, ...] = (), joint: _Joint | None = None
    ) -> None:
        self._start, self._waiting, self._joint = start, waiting, joint
        self.size = len(start)

    @cached_property
    def triangle(self) -> Array:
        """The factor of all the rows."""
        return extend(self._start, np.concatenate(self._waiting)) if self._waiting else self._start

    def with_row(self, row: Array) -> GrowingFactor:
        """The factor with one more row, of shape (1, size)."""
        joint = self._joint
        if joint:
            prior, triangle, later = joint
            joint = (prior, triangle, (*later, row)) if len(later) < _MOST_TO_ROTATE else None
        if len(self._waiting) < _MOST_WAITING:
            return GrowingFactor(self._start, (*self._waiting, row), joint)
        return GrowingFactor(self.triangle, (row,), joint)

    def with_prior(
        self, prior: tuple[Any, ...], weight: float, afresh: Callable[[], Array]
    ) -> Array:
        """The factor of a prior and the weighted rows, from the last one if `prior` is the same."""
        joint, prior = self._joint, (*prior, weight)
        if not joint or joint[0] != prior:
            triangle = afresh()
        else:
            _, triangle, later = joint
            for row in later:
                triangle = rotate_in(triangle, row if weight == 1 else weighted(row, weight))
        self._joint = prior, triangle, ()
        return triangle


class FactorColumns(Matrix):
    """The columns of a growing factor from `start` to `stop`, worked out when first read."""

    def __init__(self, factor: GrowingFactor, start: int, stop: int) -> None:
        self.factor, self.start, self.stop = factor, start, stop

    @cached_property
    def array(self) -> Array:
        return self.factor.triangle[:, self.start : self.stop]

    @property
    def cols(self) -> int:
        return self.stop - self.start


def whole_factor(left: Any, right: Any) -> GrowingFactor | None:
    """The growing factor that is these two matrices side by side, if there is one."""
    if type(left) is type(right) is FactorColumns and left.factor is right.factor:
        adjoin = left.start == 0 and left.stop == right.start and right.stop == left.factor.size
        return left.factor if adjoin else None
    return None
