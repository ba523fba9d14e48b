"""Build the sympy value of an expression whose names have shapes."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import sympy as sp
from sympy import Expr

from ..records.expressions import Diagonal, Dot, Each, Listed, LogDet, Part
from ..records.references import Indexing
from ..syntax.arithmetic import operate
from ..syntax.tree import Node
from .shapes import Shapes, is_det


@dataclass(frozen=True)
class Symbols:
    """Each name's plain symbol, and what it takes to index it."""

    plain: Mapping[str, Expr]
    indexing: Indexing


def build(node: Node, symbols: Symbols, shapes: Shapes) -> Expr:
    """A scalar, a column or a matrix."""
    if node in shapes.every_element:
        return symbols.plain[node.text]
    if node.kind == "name":
        indices = [build(index, symbols, shapes) for index in node.indices]
        return symbols.indexing.at(symbols.plain[node.text], indices)
    if node.kind == "letter":
        return sp.Symbol(node.text) - node.lag
    if node.kind == "identity":
        return sp.Identity(*shapes.sizes((node,), node))
    args = [build(arg, symbols, shapes) for arg in node.args]
    arrays = [arg for arg in args if arg.is_Matrix]
    if node.kind == "list":
        return Listed(*args, len(args))
    if not arrays:
        return operate(node, args)
    if any(arg.has(sp.oo, -sp.oo) for arg in args):
        raise node.error("inf can only be a bound; for an infinite variance, write Flat()")
    if node.kind == "@":
        return _matmul(*args)
    if node.kind == "transpose":  # @ reads a vector as a row or a column, as it needs
        return args[0] if args[0].cols == 1 else args[0].T
    if is_det(node):
        return sp.exp(LogDet(args[0]))
    if node.text == "diag":
        return Diagonal(args[0])
    if node.kind == "negative":
        return -args[0]
    if node.kind in ("+", "-"):
        left, right = (repeated(node, arg, arrays[0].shape) for arg in args)
        return left + right if node.kind == "+" else left - right
    if node.kind == "*" and len(arrays) == 1:
        return args[0] * args[1]
    if node.kind == "/" and not args[1].is_Matrix:
        return args[0] * operate(node, [sp.S.One, args[1]])
    if arrays[0].cols == 1:
        return Each(operate(node, [component(arg) for arg in args]), arrays[0].rows)
    if node.kind == "^" and args[1] == -1:
        scale, matrix = _scaled(args[0])
        return sp.Inverse(matrix) / scale if matrix.is_MatMul else args[0].inverse()
    raise node.error("a matrix can be added, scaled, inverted (^-1) or multiplied with @, no more")


def _matmul(left: Expr, right: Expr) -> Expr:
    if left.cols != 1:
        return left * right
    if right.cols != 1:
        return right.T * left
    (a, u), (b, v) = _scaled(left), _scaled(right)
    return a * b * Dot(u, v)


def _scaled(array: Expr) -> tuple[Expr, Expr]:
    if not array.is_MatMul:
        return sp.S.One, array
    scale, factors = array.as_coeff_matrices()
    return scale, sp.MatMul(*factors) if len(factors) > 1 else factors[0]


def repeated(node: Node, value: Expr, shape: tuple[Expr, Expr]) -> Expr:
    """The value as an array of this shape: a scalar fills a vector, and 0 a matrix."""
    if value.is_Matrix:
        return value
    if value == 0:
        return sp.ZeroMatrix(*shape)
    if shape[1] != 1:
        raise node.error("a matrix belongs here, not a scalar; for a scalar s, write s * I")
    return value * sp.OneMatrix(*shape)


def component(value: Expr) -> Expr:
    """A vector's typical component, as a scalar that holds `Part`s. A scalar is its own."""
    if not value.is_Matrix:
        return value
    if isinstance(value, sp.ZeroMatrix | sp.OneMatrix):
        return value[0, 0]
    if isinstance(value, Each):
        return value.args[0]
    if value.is_MatAdd:
        return sp.Add(*map(component, value.args))
    scale, vector = _scaled(value)
    return Part(vector) if vector.is_MatMul or scale == 1 else scale * component(vector)
