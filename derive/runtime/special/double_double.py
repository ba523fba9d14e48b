"""Double-double numbers: about 30 digits, for sums whose terms cancel in float64.

A number is the unevaluated sum of two floats, or of two arrays. Infinities and NaN behave as they
do in float64. Python floats raise and arrays warn as usual, so call them through `evaluation`.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

Value = Any  # a float, a float64 array or a DoubleDouble

_PLAIN = (float, int, np.ndarray, np.generic)
_SPLITTER = 2.0**27 + 1
_STEPS = 256  # of the table of logarithms, from one whole number to the next


class DoubleDouble:
    """The number `hi + lo`, where `hi` is its nearest float."""

    __slots__ = ("hi", "lo")
    __array_ufunc__ = None

    def __init__(self, hi: Value, lo: Value = 0.0) -> None:
        self.hi = hi
        self.lo = lo

    def __repr__(self) -> str:
        return f"DoubleDouble({self.hi!r}, {self.lo!r})"

    def __float__(self) -> float:
        return float(self.hi)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.hi, dtype=dtype, copy=copy)

    @property
    def shape(self) -> tuple[int, ...]:
        return np.shape(self.hi)

    @property
    def ndim(self) -> int:
        return np.ndim(self.hi)

    @property
    def mT(self) -> DoubleDouble:
        return self.rearranged(np.matrix_transpose)

    def __getitem__(self, index: Any) -> DoubleDouble:
        return self.rearranged(lambda part: part[index])

    def rearranged(self, move: Callable[[np.ndarray], Value]) -> DoubleDouble:
        """Apply a function that only moves or picks elements."""
        hi, lo = np.asarray(self.hi), np.asarray(self.lo)
        lo = lo if lo.shape == hi.shape else np.broadcast_to(lo, hi.shape)
        return DoubleDouble(move(hi), move(lo))

    def summands(self, axis: Any) -> tuple[Value, Value]:
        """Two parts: one on a grid so coarse that its sums along `axis` are exact, and the rest."""
        bound = 2 * np.abs(self.hi).sum(axis, keepdims=True)
        finite = np.isfinite(bound)
        coarse = np.where(finite, self.hi + bound - bound, self.hi)
        return coarse, np.where(finite, self.hi - coarse + self.lo, 0.0)

    def sum(self, axis: Any = -1) -> DoubleDouble:
        coarse, rest = self.summands(axis)
        return DoubleDouble(coarse.sum(axis)) + rest.sum(axis)

    def __neg__(self) -> DoubleDouble:
        return DoubleDouble(-self.hi, -self.lo)

    def __abs__(self) -> DoubleDouble:
        return where(self.hi < 0, -self, self)

    def __add__(self, other: Value) -> DoubleDouble:
        if type(other) is DoubleDouble:
            b, low = other.hi, self.lo + other.lo
        elif isinstance(other, _PLAIN):
            b, low = other, self.lo
        else:
            return NotImplemented
        a = self.hi
        total = a + b
        share = total - a
        return corrected(total, (a - (total - share)) + (b - share) + low)

    def __mul__(self, other: Value) -> DoubleDouble:
        if type(other) is DoubleDouble:
            b, low = other.hi, self.lo * other.hi + self.hi * other.lo
        elif isinstance(other, _PLAIN):
            b, low = other, self.lo * other
        else:
            return NotImplemented
        product = self.hi * b
        return corrected(product, _product_error(self.hi, b, product) + low)

    __radd__ = __add__
    __rmul__ = __mul__

    def __sub__(self, other: Value) -> DoubleDouble:
        return self + -other

    def __rsub__(self, other: Value) -> DoubleDouble:
        return -self + other

    def __truediv__(self, other: Value) -> DoubleDouble:
        b, low = _parts(other)
        ratio = self.hi / b
        back = ratio * b
        left = self.hi - back - _product_error(ratio, b, back) + (self.lo - ratio * low)
        return corrected(ratio, left / b)

    def __rtruediv__(self, other: Value) -> DoubleDouble:
        return DoubleDouble(other) / self if isinstance(other, _PLAIN) else NotImplemented

    def __pow__(self, exponent: int) -> DoubleDouble:
        if exponent % 1:
            return NotImplemented
        if exponent < 0:
            return 1 / self**-exponent
        if exponent in (0, 1):
            return self if exponent else DoubleDouble(self.hi**0)
        half, odd = divmod(exponent, 2)
        root = self**half
        return root * root * self if odd else root * root

    def __eq__(self, other: Value) -> Any:
        hi, lo = _parts(other)
        return (self.hi == hi) & (self.lo == lo)

    def __ne__(self, other: Value) -> Any:
        return (self == other) ^ True

    def __lt__(self, other: Value) -> Any:
        hi, lo = _parts(other)
        return (self.hi < hi) | ((self.hi == hi) & (self.lo < lo))

    def __gt__(self, other: Value) -> Any:
        return as_double_double(other).__lt__(self)

    def __le__(self, other: Value) -> Any:
        return (self < other) | (self == other)

    def __ge__(self, other: Value) -> Any:
        return (self > other) | (self == other)


def rounded(x: Value) -> Value:
    """The nearest float64 of any value."""
    return x.hi if type(x) is DoubleDouble else x


def as_double_double(x: Value) -> DoubleDouble:
    return x if type(x) is DoubleDouble else DoubleDouble(1.0 * x)


def where(condition: Any, a: Value, b: Value) -> Value:
    """`np.where` that keeps Python floats and DoubleDouble numbers as they are."""
    if type(condition) is bool and type(rounded(a)) is type(rounded(b)) is float:
        return a if condition else b
    if type(a) is DoubleDouble or type(b) is DoubleDouble:
        (a, a_low), (b, b_low) = _parts(a), _parts(b)
        return DoubleDouble(where(condition, a, b), where(condition, a_low, b_low))
    chosen: Value = np.where(condition, a, b)
    return chosen[()]


def everywhere(condition: Any) -> bool:
    """`np.all`, without its cost on one Python bool."""
    return condition if type(condition) is bool else condition.all()


def log(x: DoubleDouble) -> DoubleDouble:
    """Write x as 2^e c (1 + z) / (1 - z), with log c in a table and z tiny."""
    xp = library(x)
    plain = xp.log(x.hi)
    regular = xp.isfinite(plain)
    if not everywhere(regular):
        return where(regular, log(where(regular, x, DoubleDouble(1.0))), plain)
    exponent = xp.frexp(x.hi * 0.7071067811865476)[1]
    scaled = DoubleDouble(xp.ldexp(x.hi, -exponent), xp.ldexp(x.lo, -exponent))
    step = round(scaled.hi * _STEPS) if xp is math else np.rint(scaled.hi * _STEPS).astype(np.intp)
    z = (scaled - step / _STEPS) / (scaled + step / _STEPS)
    square = z * z
    s = square.hi
    series = z * (square / 1.5 + s * s * (2 / 5 + s * (2 / 7 + s * (2 / 9))) + 2)
    highs, lows = _log_table()
    entry = (highs.item(step), lows.item(step)) if xp is math else (highs[step], lows[step])
    return _LOG_TWO * exponent + DoubleDouble(*entry) + series


def log1p(x: DoubleDouble) -> DoubleDouble:
    whole = x + 1
    lost = (x - (whole - 1)).hi / whole.hi
    return log(whole) + where(lost == lost, lost, 0.0)


def _parts(x: Value) -> tuple[Value, Value]:
    return (x.hi, x.lo) if type(x) is DoubleDouble else (x, 0.0)


def library(x: DoubleDouble) -> Any:
    """The module whose functions suit this number: `math` for one, NumPy for an array."""
    return math if type(x.hi) is float else np


def corrected(value: Value, error: Value) -> DoubleDouble:
    """`value + error` for a small error, which is dropped where an infinity has spoilt it."""
    hi = value + error
    lo = error - (hi - value)
    if type(lo) is float:
        return DoubleDouble(hi, lo) if lo == lo else DoubleDouble(value)
    spoilt = lo != lo
    if spoilt.any():
        return DoubleDouble(np.where(spoilt, value, hi), np.where(spoilt, 0.0, lo))
    return DoubleDouble(hi, lo)


def _product_error(a: Value, b: Value, product: Value) -> Value:
    """What rounding took from a * b, exactly, by Dekker's split into halves of 26 bits."""
    a_scaled, b_scaled = a * _SPLITTER, b * _SPLITTER
    a1, b1 = a_scaled - (a_scaled - a), b_scaled - (b_scaled - b)
    a2, b2 = a - a1, b - b1
    return a1 * b1 - product + a1 * b2 + a2 * b1 + a2 * b2


_LOG_TWO = DoubleDouble(0.6931471805599453, 2.3190468138462996e-17)


@cache
def _log_table() -> tuple[np.ndarray, np.ndarray]:
    """log(j / _STEPS) by the series of 2 atanh(z), which has converged from 0.7 to 1.5."""
    steps = np.arange(1.5 * _STEPS)
    z = DoubleDouble(steps - _STEPS) / (steps + _STEPS)
    square, series = z * z, DoubleDouble(0.0)
    for odd in range(45, 0, -2):
        series = series * square + DoubleDouble(2.0) / odd
    table = series * z
    return table.hi, table.lo
