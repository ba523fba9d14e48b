"""Sums over the rows of statements whose designs never change, which are made only once.

Such a statement's precision is w G, for one number w and the kept G = A'A. If its target t is fixed
too, its gradient is w (h - G (z - a)), where h = A'(t - A a) is kept for an anchor a near the state
z. The anchor moves to the state whenever that strays, so the differences stay small, and in the
long run a sweep does not read the rows at all.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from ..linalg.batched import Array
from .bordered import Bordered
from .design import Rows, quickest

# How far the state may stray from the anchor, in variances of one unknown given all the others.
# The gradient's rounding then moves a draw by less than 1e-10 of that standard deviation.
FARTHEST = 1e10


class KeptSums:
    """The sums of some reusable statements. Their weights have the axes (statements, chains).

    Attributes:
        entries: for each turn, each statement's G as the turn's layout stores it.
        grams: each statement's G, or 0 if its target changes.
        diagonals: each statement's diagonal of G, along a second axis.
    """

    def __init__(self, statements: Sequence[Rows], turns: Sequence[Bordered]) -> None:
        self._statements, self._turns = statements, turns
        grams = [each.gram for each in statements]
        lower = [sparse.tril(gram, format="coo") for gram in grams]
        self.entries = [np.array([_stored(each, turn) for each in lower], float) for turn in turns]
        self.diagonals = np.stack([gram.diagonal() for gram in grams], 1)
        self.grams = [
            gram if each.has_target else sparse.csr_array(gram.shape)
            for gram, each in zip(grams, statements, strict=True)
        ]
        stacks = (sparse.vstack([turn.gather(g) for g in self.grams], "csr") for turn in turns)
        self._products: list[Any] = [*map(quickest, stacks)]
        self._anchor, self._pulls = np.zeros(0), [np.zeros(0)]

    def gradient(self, turn: int, state: Array, weights: Array) -> Array:
        """That of the statements with fixed targets, with the axes (chains, a turn's places)."""
        if self._anchor.shape != state.shape:
            self._move_anchor(state)
        offset = state - self._anchor
        if not (offset * offset * self.diagonals.dot(weights)).max(initial=0) < FARTHEST:
            self._move_anchor(state)
            offset = state - self._anchor
        at_anchor = self._pulls[turn]
        pulls = at_anchor - self._products[turn].dot(offset).reshape(at_anchor.shape)
        return np.einsum("suc,sc->cu", pulls, weights)

    def _move_anchor(self, state: Array) -> None:
        self._anchor, pulls = state.copy(), np.zeros((len(self._statements), *state.shape))
        for pull, each in zip(pulls, self._statements, strict=True):
            if each.has_target:
                pull[:] = each.gradient(state, 1.0)
        self._pulls = [np.array([*map(turn.gather, pulls)]) for turn in self._turns]


def _stored(lower: sparse.coo_array, layout: Bordered) -> Array:
    """A symmetric matrix, given by its lower triangle, as a layout stores it."""
    row, column = lower.coords
    values = lower.data * np.where(row == column, 1, layout.counts(row, column))
    return np.bincount(layout.slots(row, column), values, layout.length)
