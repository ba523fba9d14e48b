"""Scalar distributions on whole numbers."""

from __future__ import annotations

import numpy as np

from ..integrate.summation import WINDOW, RunningSum, add_up
from ..special.functions import Value
from .base import Shape
from .counts import Counts, as_counts
from .numerical import Numerical

_TERMS = 2**19  # listed at a time, over all the distributions of a batch


class Discrete(Numerical, Counts):
    """A distribution on a run of whole numbers, whose hooks sum its mass function."""

    _table_type = RunningSum
    _log_masses = staticmethod(add_up)

    def _draw(self, rng: np.random.Generator, shape: Shape) -> Value:
        return as_counts(super()._draw(rng, shape))

    @property
    def _chunk(self) -> int:
        lower, upper = self._ends
        return _TERMS // int(min(np.fmax.reduce(upper - lower + 1, None, initial=1), 4 * WINDOW))
