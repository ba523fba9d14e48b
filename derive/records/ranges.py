"""Interval arithmetic: the values that an expression can take, given those of its names."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from functools import lru_cache

import numpy as np
import sympy as sp
from sympy import Expr

from .expressions import Dot, Indicator, Listed, OneHot, Part, Square, Total
from .family import Domain
from .model import Model
from .references import base_of

Range = tuple[float, float]
REAL: Range = (-math.inf, math.inf)
POSITIVE: Range = (0.0, math.inf)

_INCREASING: dict[type, Callable[[float], float]] = {
    sp.exp: np.exp,
    sp.erf: math.erf,
    sp.log: lambda x: np.log(max(x, 0.0)),
}
_FIXED = {
    sp.sin: (-1.0, 1.0),
    sp.cos: (-1.0, 1.0),
    sp.atan2: (-math.pi, math.pi),
    sp.besselk: POSITIVE,
    Square: POSITIVE,
    OneHot: (0.0, 1.0),
    Indicator: (0.0, 1.0),
}
_POSITIVE_ON_POSITIVES = (sp.gamma, sp.beta, sp.factorial, sp.besseli, Total, Dot)


def value_range(expr: Expr, known: Mapping[Expr, Range]) -> Range:
    """Bounds that hold all values of `expr`. They may be wider than the true ones.

    `known` gives the ranges of names, or of any subexpression. A vector's range is that of its
    components. Whether an end is reached is not tracked.
    """
    with np.errstate(all="ignore"):
        low, high = _range(expr, known)
    return (-math.inf if math.isnan(low) else low), (math.inf if math.isnan(high) else high)


def _range(expr: Expr, known: Mapping[Expr, Range]) -> Range:
    if expr in known:
        return known[expr]
    if base_of(expr) in known:
        return known[base_of(expr)]
    if expr.is_Number or expr.is_NumberSymbol:
        return float(expr), float(expr)
    if expr.is_Symbol and not expr.is_Matrix:
        return POSITIVE if expr.is_nonnegative else REAL
    if expr.func in _FIXED:
        return _FIXED[expr.func]
    if isinstance(expr, Listed):
        ends = [end for entry in expr.entries for end in _range(entry, known)]
        return min(ends), max(ends)
    if expr.is_Matrix or not isinstance(expr, Expr):
        return REAL
    parts = [_range(arg, known) for arg in expr.args]
    lows, highs = [low for low, _ in parts], [high for _, high in parts]
    if isinstance(expr, Part):
        return parts[0]
    if expr.is_Add:
        return sum(lows), sum(highs)
    if expr.is_Mul:
        result = parts[0]
        for part in parts[1:]:
            result = _product(result, part)
        return result
    if expr.is_Pow:
        return _power(parts[0], expr.exp, parts[1])
    if isinstance(expr, sp.Abs):
        return _magnitude(parts[0])
    if isinstance(expr, sp.Max | sp.Min):
        pick = max if isinstance(expr, sp.Max) else min
        return pick(lows), pick(highs)
    if function := _INCREASING.get(expr.func):
        return float(function(lows[0])), float(function(highs[0]))
    if isinstance(expr, _POSITIVE_ON_POSITIVES) and min(lows) >= 0:
        return POSITIVE
    return REAL


def _product(left: Range, right: Range) -> Range:
    corners = [a * b if a and b else 0.0 for a in left for b in right]
    return min(corners), max(corners)


def _magnitude(value: Range) -> Range:
    low, high = value
    return max(low, -high, 0.0), max(-low, high)


def _power(base: Range, exponent: Expr, powers: Range) -> Range:
    if exponent.is_Integer and exponent % 2 == 0:
        base = _magnitude(base)
    elif exponent.is_integer and base[0] < 0:
        if base[1] > 0 or not exponent.is_Integer:
            return REAL
        low, high = _power(_magnitude(base), exponent, powers)
        return -high, -low
    corners = [float(np.power(max(b, 0.0) + 0.0, p)) for b in base for p in powers]
    return min(corners), max(corners)


@lru_cache(maxsize=1024)
def range_of(domain: Domain) -> Range:
    """The least and the greatest value that a domain may allow."""
    return value_range(domain.lower, {})[0], value_range(domain.upper, {})[1]


def stated_ranges(model: Model) -> dict[Expr, Range]:
    """What a model's domains and conditions say of its names."""
    known = {v.symbol: range_of(v.domain) for v in model.variables.values()}
    for condition in model.conditions:
        if isinstance(condition, sp.Lt | sp.Le | sp.Gt | sp.Ge):
            known.setdefault(condition.gts - condition.lts, POSITIVE)
    return known
