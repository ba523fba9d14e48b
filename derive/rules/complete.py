"""Complete the square: the centre is the minimiser, and what is left is the squares there."""

from __future__ import annotations

from collections.abc import Callable

import sympy as sp
from sympy import Expr

from ..algebra import matrices as m
from ..algebra.matrices import ONE
from ..algebra.squares import Piece, Squares, linear
from ..algebra.symbols import by_name, holds, symbols_of
from .workspace import Workspace

Namer = Callable[[Expr, tuple[Piece, ...], Expr | None], Expr]


def precision_from(weight: Expr, squares: Squares, space: Workspace) -> Expr:
    """The squares' precision, in the terms in which the completed square's weight is written."""
    matrix_variable = m.shape(squares.carrier)[1] != 1 and not squares.flipped
    shared = m.factored(squares.shared)[0] if matrix_variable else squares.shared
    precision = m.times(-2 * ONE, weight, m.inverse(shared))
    if m.shape(squares.carrier)[0] == 1:
        precision, word = m.as_product(precision)
        if word:
            return squares.precision
    return squares.precision if holds(precision, space.latents) else precision


def centre(squares: Squares, precision: Expr, space: Workspace, name: Namer) -> Expr:
    """The carrier's centre. If it is a line in other latents, each coefficient gets a name."""
    terms, pieces = [], squares.pieces
    held = frozenset().union(*(symbols_of(piece.target) for piece in pieces)) & space.latents
    for latent in by_name(held):
        carrier = m.transpose(latent) if squares.flipped else latent
        lines = [linear(p.target, carrier, frozenset([latent]), space.known) for p in pieces]
        if not all(lines):
            return _minimiser(squares.pieces, precision)
        slopes, rests = zip(*lines, strict=True)
        along = tuple(p._replace(target=slope) for p, slope in zip(pieces, slopes, strict=True))
        terms.append(m.times(name(_minimiser(along, precision), along, latent), carrier))
        pieces = tuple(p._replace(target=rest) for p, rest in zip(pieces, rests, strict=True))
    return m.plus(name(_minimiser(pieces, precision), pieces, None), *terms)


def _minimiser(pieces: tuple[Piece, ...], precision: Expr) -> Expr:
    pulls = [m.times(m.transpose(p.slope), p.weight, p.target) for p in pieces if p.target != 0]
    return m.times(m.inverse(precision), m.plus(m.ZERO, *pulls))


def leftover(squares: Squares, precision: Expr, at: Expr) -> Expr:
    """The squares at their minimum."""
    pieces = squares.pieces
    if len(pieces) == 2 and not any(p.slope.is_Matrix or p.weight.is_Matrix for p in pieces):
        one, other = pieces  # two values pull apart, with the textbook's weight k n / (k + n)
        gap = m.minus(m.times(other.slope, one.target), m.times(one.slope, other.target))
        weight = m.times(one.weight * other.weight, m.inverse(precision))
        return -m.square(gap, weight, squares.shared) / 2
    residuals = [m.minus(p.target, m.times(p.slope, at)) for p in pieces]
    terms = [m.square(r, p.weight, squares.shared) for r, p in zip(residuals, pieces, strict=True)]
    return -sp.Add(*terms) / 2


def convolve(squares: Squares) -> Expr | None:
    """The log integral of a Gaussian prior's square and one more: their covariances add."""
    if len(squares.pieces) != 2:
        return None
    prior, other = sorted(squares.pieces, key=lambda piece: not piece.slope.is_Number)
    if prior.slope**2 != 1 if prior.slope.is_Number else True:
        return None
    (rows, cols), observed = m.shape(squares.carrier), m.shape(other.target)[0]
    spread = m.gram(m.transpose(other.slope), m.inverse(prior.weight))
    covariance = m.plus(m.inverse(other.weight), spread)
    gap = m.minus(other.target, m.times(prior.slope, other.slope, prior.target))
    weights = m.log_det(prior.weight, rows) + m.log_det(other.weight, observed)
    return (
        rows * cols * sp.log(2 * sp.pi) / 2
        - rows * m.log_det(squares.shared, cols) / 2
        - cols * (weights + m.log_det(covariance, observed)) / 2
        - m.square(gap, m.inverse(covariance), squares.shared) / 2
    )
