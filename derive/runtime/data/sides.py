"""A sum whose rows each have one of two terms, by the side of a threshold that they lie on.

A change point is such a threshold. With running sums over the sorted rows, the total at any
threshold is a look-up, so trying them all costs one pass over the rows and not one pass each.
"""

from typing import Any, Literal

import numpy as np

from ..linalg.batches import Array
from ..special.double_double import Value
from .grid import Grid
from .indexing import at


class SumBySide:
    """Call it with a threshold for the sum of `below` up to there, and of `above` beyond."""

    def __init__(
        self, rows: Grid, place: Value, below: Value, above: Value, ties: Literal["below", "above"]
    ) -> None:
        """`place` is where each row lies, and `ties` the side of those right on the threshold."""
        places = _by_row(rows, place)[:, 0]
        order = np.argsort(places, kind="stable")
        self._places, self._ties = places[order], ties
        first, last = (_by_row(rows, terms)[order] for terms in (below, above))
        self._totals = _running(first) + _running(last[::-1])[::-1]

    def __call__(self, threshold: Any) -> Value:
        side: Literal["left", "right"] = "right" if self._ties == "below" else "left"
        return at(self._totals, np.searchsorted(self._places, threshold, side))


def _by_row(rows: Grid, value: Value) -> Array:
    chains = np.shape(value)[-1] if np.ndim(value) else 1
    return np.broadcast_to(value, (*rows.shape, chains)).reshape(rows.length, chains)


def _running(terms: Array) -> Array:
    """The sums of the first 0, 1, 2, ... rows."""
    return np.concatenate([np.zeros((1, terms.shape[1])), np.cumsum(terms, axis=0)])
