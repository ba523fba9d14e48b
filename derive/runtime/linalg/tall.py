"""Arithmetic on matrices of many short rows, in pieces that BLAS does on the calling thread.

OpenBLAS shares any larger product among its threads, and then waits for the slowest. Beside a busy
process, or the other copy of OpenBLAS that SciPy loads, that wait is a hundred times the work.
Rows so long that the threads pay are left whole.
"""

from collections.abc import Iterator

import numpy as np

from .batches import IN_CACHE, LONGEST_DOT, Array, spans

UNTHREADED = 2**18  # multiplications in the largest product of matrices that wakes no thread
_FEWEST_ROWS = 32  # in a piece; with fewer, BLAS is slow
_TILE = 1024  # numbers in a run that is long enough for NumPy's loops


def is_unthreaded(width: int) -> bool:
    """Whether the Gram matrix of rows this long is found without BLAS's threads."""
    return UNTHREADED // width**2 >= _FEWEST_ROWS


def product(rows: Array, b: Array) -> Array:
    """rows @ b for two matrices. Each column of a long result is contiguous."""
    step = UNTHREADED // max(b.size, 1)
    if not _FEWEST_ROWS <= step < len(rows):
        return rows.dot(b)
    result = np.empty((len(rows), b.shape[1]), order="F")
    for span in spans(len(rows), step):
        np.matmul(rows[span], b, out=result[span])
    return result


def cross_product(a: Array, b: Array) -> Array:
    """a'b for two matrices with the same rows."""
    step = min(UNTHREADED // (a.shape[1] * b.shape[1]), LONGEST_DOT)
    if not _FEWEST_ROWS <= step < len(a):
        return a.T @ b
    whole = len(a) - len(a) % step
    left, right = (x[:whole].reshape(-1, step, x.shape[1]) for x in (a, b))
    return (left.mT @ right).sum(0) + a[whole:].T @ b[whole:]


def less_row(rows: Array, row: Array) -> Array:
    """rows - row, where `row` lacks the first axis. Several rows are taken as one long one."""
    repeats = _TILE // max(row.size, 1)
    if not (1 < repeats < len(rows) / 4 and rows.flags.c_contiguous):
        return rows - row
    result, whole = np.empty(rows.shape), len(rows) - len(rows) % repeats
    tile = row.reshape(1, -1).repeat(repeats, 0).ravel()
    runs, out = (x[:whole].reshape(-1, len(tile)) for x in (rows, result))
    np.subtract(runs, tile, out=out)
    result[whole:] = rows[whole:] - row
    return result


def shifted_sums(rows: Array, shift: Array) -> tuple[Array, Array]:
    """The sum and the Gram matrix of rows - shift."""
    width = rows.shape[1]
    total, gram, ones = np.zeros(width), np.zeros((width, width)), np.ones(_piece_length(rows))
    for _, piece in _shifted_pieces(rows, shift):
        total += ones[: len(piece)].dot(piece)
        gram += piece.T.dot(piece)
    return total, gram


def squared_distances(rows: Array, centre: Array, whitener: Array) -> Array:
    """The squared length of whitener @ (row - centre), for each row."""
    squares, ones = np.empty(len(rows)), np.ones(len(whitener))
    for span, piece in _shifted_pieces(rows, centre):
        white = whitener.dot(piece.T)
        white *= white
        ones.dot(white, out=squares[span])
    return squares


def _piece_length(rows: Array) -> int:
    width = rows.shape[1]
    length = min(UNTHREADED // width**2, IN_CACHE // 5 // width, LONGEST_DOT)
    return min(length if length >= _FEWEST_ROWS else 16 * width, len(rows))


def _shifted_pieces(rows: Array, shift: Array) -> Iterator[tuple[slice, Array]]:
    """rows - shift a piece at a time, in one buffer that stays in cache, each with its place."""
    step, is_shifted = _piece_length(rows), shift.any()
    shifts, buffer = shift[None].repeat(step, 0), np.empty((step, len(shift)))
    for span in spans(len(rows), step):
        piece = rows[span]
        if is_shifted:
            piece = np.subtract(piece, shifts[: len(piece)], out=buffer[: len(piece)])
        yield span, piece
