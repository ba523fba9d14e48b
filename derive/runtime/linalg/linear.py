"""The matrix vocabulary of generated formulas. Everything works on factors, by batch."""

from collections.abc import Sequence
from functools import cache, singledispatch

import numpy as np

from ..special.double_double import DoubleDouble, rounded, where
from ..special.elementary import NUMBERS
from ..special.functions import Value, log
from ..special.powers import sqrt
from .batched import concatenate, eye, inner, scaled, solve, triangulate
from .batches import IN_CACHE, Array, batch_of, join, spans, take, unwrap
from .growing import whole_factor
from .matrices import Definite, Matrix, Root, across, vector, weighted
from .tall import squared_distances

__all__ = [
    "Definite",
    "Matrix",
    "across",
    "complete_square",
    "definite",
    "diagonal",
    "dot",
    "gram",
    "identity",
    "inverse",
    "is_definite",
    "join",
    "least_sum",
    "log_det",
    "log_det_ratio",
    "one_hot",
    "ones",
    "square",
    "square_about",
    "take",
    "total",
    "trace",
    "unwrap",
    "vector",
    "whitener",
    "zeros",
]

_MATRICES = (Matrix, Definite)


def definite(array: Array) -> Definite:
    """A dense symmetric matrix, factored; LinAlgError unless it is positive definite."""
    dense = np.array(array, dtype=float)
    root = Root.triangular(np.linalg.cholesky(dense).mT)
    root.dense = dense
    return Definite(root)


def inverse(S: Definite) -> Definite:
    """The same factor, read the other way: nothing is inverted."""
    return Definite(S.root, 1 / S.scale, not S.inverted)


@cache
def identity(d: int) -> Definite:
    return Definite(Root.triangular(eye(d)))


def diagonal(v: Matrix) -> Definite:
    return Definite(Root.triangular(sqrt(v.array) * eye(v.rows)))


def ones(d: int) -> Matrix:
    return Matrix(np.ones((d, 1)))


def zeros(d: int, columns: int = 1) -> Matrix:
    return Matrix(np.zeros((d, columns)))


def one_hot(label: Value, d: int) -> Matrix:
    return vector(across(rounded(label)) == np.arange(d))


def total(parts: Value) -> Value:
    """The sum over a vector's components."""
    if not isinstance(parts, np.ndarray):
        return parts.sum(-1)
    return np.einsum("...i->...", parts) if parts.ndim > 1 else float(parts.sum())


def gram(A: Matrix, L: Value = 1) -> Definite:
    """A' L A, which may be singular."""
    if isinstance(L, Definite):
        return Definite(Root(L.whiten(A.array)), L.scale)
    return Definite(Root(A.array)) * L


def whitener(L: Definite) -> Matrix:
    """A W with W'W = L."""
    return Matrix(L.whitener())


def dot(u: Matrix, v: Matrix) -> Value:
    """u'v."""
    return inner(u.array, v.array)


def square(R: Matrix, L: Value = 1, C: Value = 1) -> Value:
    """tr(R' L R C) as a sum of squares; L and C are definite matrices or scalars."""
    array = R.array
    if array.ndim > 2 and _is_long(array, L, C):
        blocks = spans(len(array), IN_CACHE // 2 * len(array) // array.size)
        return np.concatenate([square(Matrix(array[block]), L, C) for block in blocks])
    if isinstance(L, Definite):
        array, L = L.whiten(array), L.scale
    if isinstance(C, Definite):
        array, C = C.whiten(array.mT), C.scale
    return L * C * inner(array, array)


def square_about(x: Matrix, centre: Matrix, L: Definite) -> Value:
    """`square(x - centre, L)` for vectors, which spares a long batch of x any copy."""
    points, root = x.array, L.root
    is_plain = points.ndim == 3 and type(centre.array) is type(root.rows) is np.ndarray
    is_long = is_plain and _is_long(points, centre, L)
    if is_long and (not L.inverted or root.prefers_inverse(points)):
        rows = root.inverse_rows if L.inverted else root.rows
        return L.scale * squared_distances(x.parts, centre.parts, rows)
    return square(x - centre, L)


def _is_long(array: Value, *weights: Value) -> bool:
    """Whether a batch is worth whitening in blocks, so that no copy of all of it is made."""
    long = type(array) is np.ndarray and len(array) > 1 and array.size > IN_CACHE
    return long and not any(map(batch_of, weights))


@singledispatch
def trace(M: Definite, N: Definite) -> Value:
    """tr(M N)."""
    if N.inverted:
        M, N = N, M  # solving with a factor is more accurate than multiplying by its inverse
    return square(whitener(N).T, M)


def log_det(S: Definite) -> Value:
    return S.rows * log(S.scale) + (-S.root.log_det if S.inverted else S.root.log_det)


@np.errstate(all="ignore")
def log_det_ratio(S: Definite, D: Definite) -> Value:
    """log|S + D| - log|S| = log|I + V'V|, with full relative accuracy however small D is."""
    V = _whitened(D.whitener().mT, inverse(S))
    if type(V) is DoubleDouble:
        return log_det(S + D) - log_det(S)
    if V.shape[-2] < V.shape[-1]:
        V = V.mT
    if V.shape[-1] == 1:
        return unwrap(np.log1p(inner(V, V)), 0)
    R = triangulate(concatenate([eye(V.shape[-1]), V], -2))
    lengths = np.square(V).sum(-2)
    excess = lengths - np.square(np.triu(R, 1)).sum(-2)  # R's squared diagonal, less 1
    return total(np.where(lengths < 1, np.log1p(excess), np.log(R.diagonal(0, -2, -1) ** 2)))


def is_definite(S: Definite) -> Value:
    """Whether S is nonsingular, by batch, judged after scaling its diagonal to 1."""
    return S.root.full_rank & (S.scale > 0) & (S.scale < np.inf)


class Minimiser(Matrix):
    """The Z of `complete_square`, with the corner of the factor that holds what it leaves over."""

    def __init__(self, array: Value, corner: Value) -> None:
        self.array, self.corner = array, corner


def least_sum(Z: Minimiser) -> Value:
    """The sum of the squares that Z minimises, at Z."""
    return inner(Z.corner, Z.corner)


def complete_square(*squares: tuple[Value, Value, Value]) -> tuple[Definite, Minimiser]:
    """P = sum A' L A, and the Z that minimises sum (A Z - B)' L (A Z - B), given each (A, B, L).

    A scalar A or L is that multiple of I, and B may be 0. Z is NaN where P is singular.
    """
    d, width, ranked = 0, 1, False
    for A, B, L in squares:
        if isinstance(B, _MATRICES):
            width = B.cols
        if isinstance(A, _MATRICES):
            d = A.cols
        else:
            d, ranked = d or getattr(B, "rows", 0) or getattr(L, "rows", 0), True

    def afresh() -> Array:
        return triangulate(concatenate([_equations(A, B, L, d, width) for A, B, L in squares], -2))

    X, Y, weight = squares[-1]
    growing = whole_factor(X, Y) if type(weight) in NUMBERS else None
    prior = _identity_of(squares[:-1]) if growing else None
    R = afresh() if growing is None or prior is None else growing.with_prior(prior, weight, afresh)
    root = Root.triangular(R[..., :d, :d])
    Z = solve(root.triangle, R[..., :d, d:])
    if not ranked:  # no prior ensures the rank
        Z = where(np.asarray(root.full_rank)[..., None, None], Z, np.nan)
    return Definite(root), Minimiser(Z, R[..., d:, d:])


def _identity_of(squares: Sequence[tuple[Value, Value, Value]]) -> tuple[Value, ...] | None:
    """Values that compare equal only if these are the same squares; None for a batch of numbers."""
    parts: list[Value] = []
    for square in squares:
        for x in square:
            if type(x) is Definite:
                parts += x.root, x.inverted
                x = x.scale
            if type(x) not in NUMBERS and type(x) is not Matrix:
                return None
            parts.append(x)
    return tuple(parts)


def _equations(A: Value, B: Value, L: Value, d: int, width: int) -> Array:
    """The whitened rows [A B] of one square."""
    left = A.array if isinstance(A, _MATRICES) else scaled(eye(d), A)
    right = B.array if isinstance(B, _MATRICES) else np.zeros((left.shape[-2], width))
    return _whitened(concatenate([left, right], -1), L)


def _whitened(array: Array, L: Value) -> Array:
    return weighted(L.whiten(array), L.scale) if isinstance(L, Definite) else weighted(array, L)
