"""Quantiles that are checked against the tail areas, and solved for wherever the check fails.

SciPy's inverse functions are quick, but are wrong at scattered shapes, and differently in each
release. So they serve only as estimates.
"""

import math
import sys
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..integrate.roots import first_root
from ..linalg.batches import take
from ..special.double_double import Value

Function = Callable[..., Value]

_TOLERANCE = 1e-12  # on the area, relative
_NEAR_ONE = 0.99  # a greater area hides errors that the other tail shows
_ROUNDING = 1e-15  # an estimate this near the root stands, however steep the area is there
_WIDTHS = (1e-10, 1e-5, 1e-1)  # of the brackets tried around a wrong estimate, relative
_MANY, _STEP = 8000, 1 / 128  # points that repay a table of estimates; its step in the log odds
_LEAST, _LARGEST = math.ulp(0.0), sys.float_info.max


class Tails(NamedTuple):
    """The two tail areas of a continuous distribution, each a function of (*shapes, x)."""

    below: Function
    above: Function
    support: tuple[float, float]

    def inverse(self, estimate: Function, upper: bool = False) -> Function:
        """The function of (*shapes, area) that finds the point with that area below (or above)."""

        def quantile(*args: Value, tabulate: bool = self.support == (0, 1)) -> Value:
            *shapes, area = args
            tabulate = tabulate and np.size(area) > _MANY and not any(map(np.ndim, shapes))
            x = _tabulated(estimate, shapes, area) if tabulate else estimate(*args)
            found = (self.above if upper else self.below)(*shapes, x)
            tolerance = _TOLERANCE / 100 if tabulate else _TOLERANCE  # a table must lose no digit
            right = (abs(found - area) <= tolerance * area) & (area < _NEAR_ONE)
            if tabulate and not right.all():
                x[~right] = quantile(*shapes, area[~right], tabulate=False)
            if tabulate or right.all():
                return x
            x = np.array(x)
            for flipped in (False, True):  # the smaller tail is the one that has its digits
                chosen = ~right & ((area > 0.5) == flipped)
                if chosen.any():
                    own = [take(shape, x.shape, chosen) for shape in shapes]
                    tail = take(1 - area if flipped else area, x.shape, chosen)
                    x[chosen] = self._solve(own, tail, upper != flipped, x[chosen])
            return x

        return quantile

    @np.errstate(all="ignore")
    def _solve(self, shapes: list[Value], area: Value, upper: bool, estimate: Value) -> Value:
        """Search the narrowest bracket around the estimate that holds the root."""

        def excess(x: Value) -> Value:
            if upper:
                return np.log(area / self.above(*shapes, x))
            return np.log(self.below(*shapes, x) / area)

        def bracket(width: float) -> tuple[Value, Value, Value]:
            centre = np.clip(estimate, -_LARGEST, _LARGEST)
            reach = width * abs(centre) + _LEAST
            left, right = np.maximum(centre - reach, first), np.minimum(centre + reach, last)
            return left, right, (excess(left) <= 0) & (excess(right) >= 0)

        first, last = self.support
        stands = abs(excess(estimate)) <= _TOLERANCE
        if stands.all() or (stands := stands | bracket(_ROUNDING)[2]).all():
            return estimate
        low, high = np.where(stands, estimate, first), np.where(stands, estimate, last)
        searching = ~stands
        for left, right, holds in map(bracket, _WIDTHS):
            chosen = searching & holds
            low, high = np.where(chosen, left, low), np.where(chosen, right, high)
            searching &= ~holds
            if not searching.any():
                break
        root = first_root(excess, low, high, whole=False, tolerance=_TOLERANCE / 10)
        # The search can only stop at the last float before a root that lies beyond them all.
        return np.select([root == _LEAST, root == -_LARGEST], [0.0, -np.inf], root)


def _tabulated(estimate: Function, shapes: list[Value], area: np.ndarray) -> np.ndarray:
    """Many estimates in (0, 1), from a table: their logs are interpolated by local quintics."""
    cell, offset = np.divmod(np.log(area / (1 - area)) / _STEP, 1)
    odds = np.exp(_STEP * np.arange(cell.min() - 2, cell.max() + 4))
    logs = np.lib.stride_tricks.sliding_window_view(np.log(estimate(*shapes, odds / (1 + odds))), 6)
    powers = np.linalg.solve(np.vander(np.arange(-2.0, 4)), logs.T)
    return np.exp(np.polyval(powers[:, (cell - cell.min()).astype(int)], offset))
