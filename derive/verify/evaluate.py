"""Evaluate the model's own expressions on NumPy arrays, vectors and matrices included.

A scalar is an array of any batch shape. A matrix has two more axes, and a vector is one column.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import sympy as sp
from scipy import special
from sympy import Expr

from ..families import numeric
from ..records import expressions as heads

Values = dict[Expr, Any]


def evaluate(expr: Expr, values: Values) -> Any:
    """The value of a scalar or matrix expression."""
    if expr in values:
        return values[expr]
    if isinstance(expr, heads.Each):
        return _components(expr.args[0], expr.args[1], values)[..., None]
    if isinstance(expr, heads.Total):
        return _components(expr.args[0], expr.args[1], values).sum(-1)
    if isinstance(expr, heads.Indicator):
        return 1.0 * holds(expr.args[0], values)
    if expr.is_Matrix and expr.func in (sp.MatMul, sp.MatAdd):
        return _combine(expr, values)
    if function := _HEADS.get(expr.func):
        return function(*(evaluate(arg, values) for arg in expr.args))
    return numeric.evaluate(expr, _with_heads(expr, values))


def evaluate_log(expr: Expr, values: Values) -> Any:
    """The log of a scalar expression, taken factor by factor so that nothing overflows."""
    if isinstance(expr, sp.exp):
        return evaluate(expr.args[0], values)
    return numeric.log_and_sign(expr, _with_heads(expr, values))[0]


def holds(relation: sp.Rel, values: Values) -> Any:
    """Where an equation or an inequality is true."""
    sides = {side: evaluate(side, values) for side in relation.args}
    if isinstance(relation, sp.Eq | sp.Ne):
        equal = np.isclose(sides[relation.lhs], sides[relation.rhs], rtol=1e-12, atol=0)
        return equal == isinstance(relation, sp.Eq)
    return numeric.holds(relation, sides)


def shape_of(symbol: Expr, values: Values) -> tuple[int, ...]:
    """The axes that one value of a name has here."""
    return tuple(int(evaluate(side, values)) for side in symbol.shape) if symbol.is_Matrix else ()


@functools.lru_cache(maxsize=1024)
def _leaves(expr: Expr) -> frozenset[Expr]:
    """The names in a scalar expression, and the outermost heads that `numeric` doesn't know."""
    if expr.is_Symbol or isinstance(expr, heads.Scalar | sp.floor):
        return frozenset([expr])
    return frozenset().union(*map(_leaves, expr.args))


def _with_heads(expr: Expr, values: Values) -> Values:
    return {
        leaf: values[leaf] if leaf.is_Symbol else evaluate(leaf, values) for leaf in _leaves(expr)
    }


def _components(expr: Expr, size: Expr, values: Values) -> np.ndarray:
    """A scalar that holds `Part`s, with the components along a new last axis."""
    leaves = {}
    for leaf in _leaves(expr):
        if isinstance(leaf, heads.Part):
            leaves[leaf] = evaluate(leaf.args[0], values)[..., 0]
        elif isinstance(leaf, heads.LogGamma):
            leaves[leaf] = special.gammaln(_components(leaf.args[0], size, values))
        else:
            leaves[leaf] = np.expand_dims(evaluate(leaf, values), -1)
    return numeric.evaluate(expr, leaves) * np.ones(int(evaluate(size, values)))


def _combine(expr: Expr, values: Values) -> np.ndarray:
    matrices = [evaluate(arg, values) for arg in expr.args if arg.is_Matrix]
    if expr.is_MatAdd:
        return functools.reduce(np.add, matrices)
    scale = evaluate(sp.Mul(*(arg for arg in expr.args if not arg.is_Matrix)), values)
    return np.expand_dims(scale, (-2, -1)) * functools.reduce(np.matmul, matrices)


def _square(residual: np.ndarray, left: Any, right: Any) -> np.ndarray:
    """tr(R' L R C). Only a number stands for a multiple of the identity."""
    weighted = left @ residual if np.ndim(left) else left * residual
    return (weighted * (residual @ right if np.ndim(right) else residual * right)).sum((-2, -1))


def _log_multigamma(x: Any, size: float) -> np.ndarray:
    terms = (special.gammaln(x - k / 2) for k in range(int(size)))
    return size * (size - 1) / 4 * np.log(np.pi) + sum(terms)


_HEADS: Mapping[Any, Callable[..., Any]] = {
    sp.floor: np.floor,
    sp.Identity: lambda size: np.eye(int(size)),
    sp.ZeroMatrix: lambda rows, columns: np.zeros((int(rows), int(columns))),
    sp.OneMatrix: lambda rows, columns: np.ones((int(rows), int(columns))),
    sp.Transpose: np.matrix_transpose,
    sp.Inverse: lambda matrix, _=None: np.linalg.inv(matrix),
    sp.MatPow: lambda matrix, power: np.linalg.matrix_power(matrix, int(power)),
    heads.Diagonal: lambda vector: vector * np.eye(vector.shape[-2]),
    heads.Listed: lambda *args: 1.0 * np.stack(np.broadcast_arrays(*args[:-1]), -1)[..., None],
    heads.OneHot: lambda label, size: 1.0 * np.equal.outer(label, np.arange(size))[..., None],
    heads.Dot: lambda u, v: (u * v).sum((-2, -1)),
    heads.Square: _square,
    heads.LogDet: lambda matrix: np.linalg.slogdet(matrix).logabsdet,
    heads.LogGamma: special.gammaln,
    heads.LogMultiGamma: _log_multigamma,
}
