"""The rows of one statement as a sparse design matrix A, whose columns are the unknowns z.

The statement adds -(target - A z)' weight (target - A z) / 2 to the log density, for each row.
"""

import math
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ..linalg.batched import Array
from ..linalg.matrices import Definite, Matrix
from ..special.functions import Value
from .bordered import Bordered

_DENSE = 2**14  # entries of a matrix below which a dense product is the quicker
_PRODUCTS = 2**18  # products of two slopes that are in memory at once


class Term(NamedTuple):
    """A slope times a latent at some indices.

    Attributes:
        indices: those beyond the latent's plates pick a component. With the last left off, the
            term is of a vector.
        slope: a scalar is that multiple of the identity.
        labelled: whether its indices hold a latent, and so differ from sweep to sweep.
    """

    latent: str
    indices: tuple[Value, ...] = ()
    slope: Value = 1
    labelled: bool = False


class Design:
    """A statement's rows, but for what each sweep adds. Its values have the axes (rows, chains).

    Attributes:
        rows: the length of each index.
        size: that of one row's residual.
        target: None if each sweep gives it.
        weight: a factor of each row's weight. It may be a matrix only beside a `target`.
        fixed: whether this same design will be given in every sweep.
    """

    def __init__(
        self,
        rows: tuple[Any, ...],
        *terms: Term,
        size: Any = 1,
        target: Value | None = None,
        weight: Value = 1,
        fixed: bool = False,
    ) -> None:
        self.rows, self.terms, self.size = tuple(map(int, rows)), terms, int(size)
        self.target, self.weight, self.fixed = target, weight, fixed


class Place(NamedTuple):
    """A latent's unknowns: the number of the first, and its plates' lengths and then its own.

    `plates` says how many of the lengths are those of plates.
    """

    start: int
    shape: tuple[int, ...]
    plates: int

    @property
    def stop(self) -> int:
        return self.start + math.prod(self.shape)


class Rows:
    """A design, written out. An axis of chains has the length 1 if they all share the values.

    Attributes:
        columns: the unknowns of each row, with the axes (rows, chains, entries). One may repeat.
        widths: how many of those entries each term has.
        slopes: theirs, with the axes (rows, chains, size, entries).
        targets: the design's own, or zeros, with the axes (rows, chains, size).
        weights: the design's own, with the axes (rows, chains). A matrix is taken into the slopes
            and the targets instead.
        reusable: whether all sweeps and chains share them, so that sums over them can be kept.
    """

    def __init__(self, design: Design, places: Mapping[str, Place]) -> None:
        self.design, self.length = design, math.prod(design.rows)
        self._total = max(place.stop for place in places.values())
        columns = [self._columns(term, places[term.latent]) for term in design.terms]
        self.widths, self.columns = [each.shape[-1] for each in columns], _side_by_side(columns)
        self.slopes = _side_by_side([self._slopes(term.slope) for term in design.terms])
        self.has_target, weight = design.target is not None, design.weight
        self.targets = self._targets(design.target if self.has_target else 0.0)
        if isinstance(weight, Definite):
            root, weight = self.flat(weight.upper(), 2), 1.0
            self.slopes, self.targets = root @ self.slopes, (root @ self.targets[..., None])[..., 0]
        self.weights = self.flat(weight)
        shared = self.columns.shape[1] == self.slopes.shape[1] == self.weights.shape[1] == 1
        self.reusable = design.fixed and shared
        self._slots: dict[Bordered, tuple[Array, Array]] = {}

    def flat(self, value: Value, rank: int = 0) -> Array:
        """An array with one axis for the rows, one for the chains, and `rank` of its own."""
        array = np.asarray(value)
        rest = array.shape[-1 - rank :] if array.ndim > rank else (1, *array.shape)
        if array.shape != (shape := self.design.rows + rest):
            array = np.broadcast_to(array, shape)
        return array.reshape(self.length, *rest)

    def _columns(self, term: Term, place: Place) -> Array:
        element: Any = 0
        for index, length in zip(term.indices, place.shape, strict=False):
            element = element * length + np.asarray(index).astype(np.intp)
        width = math.prod(place.shape[len(term.indices) :])
        return self.flat(place.start + element * width)[..., None] + np.arange(width)

    def _slopes(self, slope: Value) -> Array:
        if isinstance(slope, Matrix | Definite):
            return self.flat(slope.array, 2)
        return self.flat(np.multiply.outer(slope, np.eye(self.design.size)), 2)

    def _targets(self, target: Value) -> Array:
        if isinstance(target, Matrix):
            return self.flat(target.parts, 1)
        return self.flat(np.multiply.outer(target, np.ones(self.design.size)), 1)

    def matrix(self) -> sparse.csr_array:
        """A, for the first chain. It has a row for each component of each residual."""
        slopes = self.slopes[:, 0]
        columns = np.broadcast_to(self.columns[:, :1], slopes.shape)
        height, entries = self.length * self.design.size, slopes.shape[-1]
        arrays = slopes.ravel(), columns.ravel(), np.arange(height + 1) * entries
        return sparse.csr_array(arrays, (height, self._total))

    @cached_property
    def _matrices(self) -> tuple[Any, Any]:
        matrix = quickest(self.matrix())
        return matrix, matrix.T

    @cached_property
    def gram(self) -> sparse.csr_array:
        """A' A, with the design's own weights, for the first chain."""
        matrix = self.matrix()
        weights = np.repeat(self.weights[:, 0], self.design.size * self.slopes.shape[-1])
        weighted = matrix.data * weights.astype(float), matrix.indices, matrix.indptr
        gram = matrix.T.tocsr() @ sparse.csr_array(weighted, matrix.shape)
        gram.eliminate_zeros()
        return gram

    def gradient(self, state: Array, weight: Value, target: Value | None = None) -> Array:
        """A' weight (target - A z), where it and the state z have the axes (unknowns, chains)."""
        chains, targets = state.shape[1], self.targets if target is None else self._targets(target)
        if self.reusable and not isinstance(weight, Definite):
            matrix, transposed = self._matrices
            residuals = matrix.dot(state).reshape(self.length, self.design.size, chains)
            np.subtract(targets.mT, residuals, out=residuals)
            residuals *= (self.weights * self.flat(weight))[:, None]
            return transposed.dot(residuals.reshape(-1, chains))
        places = self.columns * chains + np.arange(chains)[:, None]
        fitted = np.einsum("rcek,rck->rce", self.slopes, state.ravel()[places])
        pulls = self._weigh(weight, (targets - fitted)[..., None], slice(None))[..., 0]
        parts = np.einsum("rcek,rce->rck", self.slopes, pulls)
        return np.bincount(places.ravel(), parts.ravel(), state.size).reshape(state.shape)

    def _weigh(self, weight: Value, columns: Array, rows: slice) -> Array:
        """Each of some rows' whole weight, times its own matrix."""
        own = self.weights[rows, :, None, None]
        if isinstance(weight, Definite):
            return own * self.flat(weight.array, 2)[rows] @ columns
        return own * self.flat(weight)[rows, :, None, None] * columns

    def precision(self, layout: Bordered, weight: Value, chains: int) -> Array:
        """The entries of A' weight A, as a layout stores them, with a row for each chain."""
        total, (first, second) = np.zeros(chains * layout.length), self._pairs
        for rows, slots, counts in self._blocks(layout, chains):
            slopes = self.slopes[rows]
            weighted = self._weigh(weight, slopes, rows)
            products = counts * np.einsum(
                "rcek,rcek->rck", slopes[..., first], weighted[..., second]
            )
            places = slots + layout.length * np.arange(chains)[:, None]
            np.add.at(total, places.ravel(), np.broadcast_to(products, places.shape).ravel())
        return total.reshape(chains, layout.length)

    @cached_property
    def _pairs(self) -> tuple[Array, ...]:
        return np.tril_indices(self.columns.shape[-1])

    def _blocks(self, layout: Bordered, chains: int) -> Iterator[tuple[slice, Array, Array]]:
        """Some rows at a time, with the slot of each pair of entries and how often it counts."""
        first, second = self._pairs
        step = 1 + _PRODUCTS // (1 + len(first) * chains * self.design.size)
        whole = self.length <= step
        if whole and layout in self._slots:
            yield slice(None), *self._slots[layout]
            return
        for start in range(0, self.length, step):
            rows = slice(start, start + step)
            one, other = self.columns[rows][..., first], self.columns[rows][..., second]
            counts = np.where(first == second, 1, layout.counts(one, other))
            found = layout.slots(one, other), counts
            if whole:
                self._slots[layout] = found
            yield rows, *found


def quickest(matrix: sparse.csr_array) -> Any:
    """A matrix in whichever form multiplies more quickly."""
    return matrix.toarray() if math.prod(matrix.shape) < _DENSE else matrix


def _side_by_side(arrays: list[Array]) -> Array:
    shape = np.broadcast_shapes(*(array.shape[:-1] for array in arrays))
    return np.concatenate([np.broadcast_to(a, shape + a.shape[-1:]) for a in arrays], -1)
