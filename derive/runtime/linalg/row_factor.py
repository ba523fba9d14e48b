"""The triangular factor R of a tall matrix A = QR, which stands in for A in any sum of squares.

Since |A z| = |R z| for every z, the k x k numbers of R are all that a regression needs of its rows.
Blocks of rows are absorbed by Householder reflections (Golub and Van Loan, "Matrix Computations",
sections 5.2 and 6.5). Many well-conditioned rows take the quicker Cholesky factor of A'A instead.
"""

import math
from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import combinations_with_replacement, pairwise

import numpy as np

from ..special.double_double import Value
from .batched import cholesky, concatenate, extend, solve, triangulate
from .batches import Array, spans
from .matrices import Definite, Root
from .tall import cross_product, is_unthreaded, product
from .threads import in_threads

# Numbers read at a time. Reflections pass over a block once for each column, so theirs is the
# smallest; a product passes once; and sorting by group pays only if many rows share a group.
_QR_BLOCK = 1 << 15
_GRAM_BLOCK = 1 << 18
_GROUPED_BLOCK = 1 << 20
_TALL = 32  # rows per column from which a Gram matrix pays
_SMALLEST_EIGENVALUE = 1e-3  # of a unit-diagonal Gram matrix; QR then gains under two digits


def from_factor(R: Array) -> Definite:
    """The matrix R'R, held by its factor."""
    return Definite(Root.triangular(R))


def of_gram(gram: Array) -> Array | None:
    """The Cholesky factor, or None if the rows are too nearly dependent for their Gram matrix."""
    margin = cholesky(gram - _SMALLEST_EIGENVALUE * np.diag(gram.diagonal()))
    return cholesky(gram) if np.isfinite(margin).all() else None


def merge(R1: Array, R2: Array) -> Array:
    """The factor of both sets of rows."""
    return triangulate(concatenate([R1, R2], -2))


def absorb(R: Array | None, columns: Sequence[Array], weight: Value = None) -> Array:
    """The factor of R stacked on the rows sqrt(weight) [columns].

    Each of the columns has shape (n, *batch, width), and the weight (n, *batch) or none.
    """
    if weight is None and R is None and {c.shape[:-1] for c in columns} == {(1,)}:
        return triangulate(np.concatenate(columns, 1))
    with np.errstate(all="ignore"):
        rows = _Rows(columns, weight)
        tall = not rows.batch and rows.count >= _TALL * rows.width
        factor = _by_gram(rows) if tall else None
        if factor is None:
            factor = _by_reflections(rows)
    return factor if R is None else merge(R, factor)


@np.errstate(all="ignore")
def absorb_groups(columns: Sequence[Array], weight: Value, codes: Array, groups: int) -> Array:
    """The factor of each group's rows, of shape (groups, *batch, k, k)."""
    rows = _Rows(columns, weight, len(codes))
    R = np.zeros((groups, *rows.batch, rows.width, rows.width))
    for span in rows.spans(_GROUPED_BLOCK):
        block = rows.joined(span)
        order = np.argsort(codes[span], kind="stable")
        present, starts, counts = np.unique(codes[span][order], True, return_counts=True)
        # Groups of about the same length are padded with zeros and factored as one batch.
        lengths = 2 ** np.ceil(np.log2(counts)).astype(int)
        for length in np.unique(lengths):
            alike, offsets = lengths == length, np.arange(length)
            stack = block[order.take(starts[alike, None] + offsets, mode="clip")]
            stack[offsets >= counts[alike, None]] = 0
            chosen = present[alike].astype(np.intp)
            R[chosen] = merge(R[chosen], np.moveaxis(stack, 1, -2))
    return R


class _Rows:
    """Weighted columns, read a block of rows at a time so that they are never copied whole."""

    def __init__(self, columns: Sequence[Array], weight: Value, count: int = 1) -> None:
        shapes = [c.shape[:-1] for c in columns] + [np.shape(weight)]
        depth = max(map(len, shapes))
        shape = np.broadcast_shapes((count,) + (1,) * (depth - 1), *shapes)
        self.count, self.batch = shape[0], shape[1:]
        self.width = sum(c.shape[-1] for c in columns)
        self.columns = [np.broadcast_to(c, shape + c.shape[-1:]) for c in columns]
        self.weight = None if weight is None else np.broadcast_to(weight, shape)

    def spans(self, numbers: int) -> Iterator[slice]:
        step = max(numbers // max(self.width * math.prod(self.batch), 1), 4 * self.width)
        return spans(self.count, step)

    def read(self, span: slice) -> list[Array]:
        blocks = [np.asarray(c[span], dtype=float) for c in self.columns]
        if self.weight is None:
            return blocks
        root = np.sqrt(self.weight[span], dtype=float)[..., None]
        return [block * root for block in blocks]

    def joined(self, span: slice) -> Array:
        return np.concatenate(self.read(span), -1)


def _by_reflections(rows: _Rows) -> Array:
    """The factor by Householder QR, a block of rows at a time."""
    R = np.zeros((*rows.batch, rows.width, rows.width))
    for span in rows.spans(_QR_BLOCK):
        R = extend(R, np.moveaxis(rows.joined(span), 0, -2))
    return R


def _by_gram(rows: _Rows) -> Array | None:
    """The Cholesky factor of the Gram matrix, or None if that would lose digits.

    A response that the other columns explain well would lose its residual to cancellation. So a
    rough fit is taken from the last block of columns first, and given back to the factor after.
    """
    edges = np.cumsum([0] + [c.shape[-1] for c in rows.columns])
    places = [slice(start, stop) for start, stop in pairwise(edges)]
    last = edges[-2]
    fit = _rough_fit(rows, last)

    @np.errstate(all="ignore")
    def gram_of(span: slice) -> Array:
        blocks, gram = rows.read(span), np.zeros((rows.width, rows.width))
        for block, place in zip(blocks[:-1], places, strict=False):
            blocks[-1] = blocks[-1] - product(block, fit[place])
        for i, j in combinations_with_replacement(range(len(blocks)), 2):
            gram[places[i], places[j]] = cross_product(blocks[i], blocks[j])
        return gram

    pieces = list(rows.spans(_GRAM_BLOCK))
    grams = in_threads(gram_of, pieces) if is_unthreaded(rows.width) else map(gram_of, pieces)
    R = of_gram(reduce(np.add, grams))
    if R is not None:
        R[:last, last:] += R[:last, :last] @ fit
    return R


def _rough_fit(rows: _Rows, last: int) -> Array:
    """Least squares for the columns from `last` on, over a few rows from all through the data."""
    if not last:
        return np.zeros((0, rows.width))
    R = triangulate(rows.joined(slice(None, None, rows.count // (4 * rows.width))))
    fit = solve(R[:last, :last], R[:last, last:])
    return np.where(np.isfinite(fit), fit, 0)
