"""The sums, integrals and rows in exported formulas, which print themselves as NumPy and as R.

Each is a kind of sympy's own class where there is one. `lambdify` calls `_numpycode`, and `rcode`
calls `_rcode`.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import sympy as sp
from sympy import Expr
from sympy.matrices.expressions.matexpr import MatrixElement

from ..records import expressions as heads

# A kernel may be tiny everywhere, so that any absolute tolerance would be met at once.
_R_TOLERANCE = "rel.tol = 1e-10, abs.tol = 0"
_SCIPY_TOLERANCE = "epsrel=1e-10, epsabs=0"

# Past its first terms, a series is its integral by the midpoint rule, if its peak is behind.
_R_SERIES = (
    "(function(.f, .first) {{.terms <- .f(.first + 0:9999); .rest <- .first + 9999.5; "
    "stopifnot(max(.terms) > .terms[10000]); "
    "sum(.terms) + integrate(function(.t) .f(.rest/.t)*.rest/.t^2, 0, 1, "
    "rel.tol = 1e-10, abs.tol = 1e-10*sum(.terms))$value}})(Vectorize({term}), {first})"
)


def sum_of_series(term: Callable[[Any], Any], first: float) -> float:
    """What `lambdify` calls for an infinite sum. The method is that of `_R_SERIES`."""
    from scipy.integrate import quad

    terms, rest = term(first + np.arange(10_000.0)), first + 9999.5
    if not terms[-1] < terms.max() < np.inf:
        raise ValueError(
            "this series peaks after 10,000 terms, or its terms are beyond the range of floats: "
            "use the class from compile()"
        )
    total = terms.sum()
    tail = quad(lambda t: term(rest / t) * rest / t**2, 0, 1, epsrel=1e-10, epsabs=1e-10 * total)
    return total + tail[0]


class Integral(sp.Integral):
    """An integral over one variable, to a relative tolerance."""

    def _numpycode(self, printer: Any) -> str:
        variable, lower, upper = map(printer._print, self.limits[0])
        integrand = f"lambda {variable}: {printer._print(self.function)}"
        quad = printer._module_format("scipy.integrate.quad")
        return f"{quad}({integrand}, {lower}, {upper}, {_SCIPY_TOLERANCE})[0]"

    def _rcode(self, printer: Any) -> str:
        variable, lower, upper = map(printer._print, self.limits[0])
        integrand = f"Vectorize(function({variable}) {printer._print(self.function)})"
        return f"integrate({integrand}, {lower}, {upper}, {_R_TOLERANCE})$value"


class Sum(sp.Sum):
    """A sum over components, which count from 0, or over the values of a whole number."""

    def _numpycode(self, printer: Any) -> str:
        text = printer._print(self.function)
        for limits in self.limits:
            index, first, last = map(printer._print, limits)
            if limits[2].is_infinite:
                series = printer._module_format(f"{__name__}.sum_of_series")
                text = f"{series}(lambda {index}: {text}, {first})"
            else:
                terms = f"{text} for {index} in range(int({first}), int({last}) + 1)"
                text = f"builtins.sum({terms})"
        return text

    def _rcode(self, printer: Any) -> str:
        text = printer._print(self.function.xreplace(_entries_from_one(self.function)))
        for limits in self.limits:
            index, first, last = map(printer._print, limits)
            term, count = f"function({index}) {text}", printer._print(limits[2] - limits[1] + 1)
            if limits[2].is_infinite:
                text = _R_SERIES.format(term=term, first=first)
            else:
                text = f"sum(vapply(seq({first}, length.out = {count}), {term}, 0))"
        return text


class SumOverRows(Sum):
    """A sum over rows that count from 1, as R's do."""

    def _numpycode(self, printer: Any) -> str:
        body = _rows_from_zero(self.function, *self.variables)
        return printer._print(Sum(body, *self.limits))


class _OverRows:
    """A function of the values that its first argument takes, in rows that count from 1."""

    args: tuple[Expr, ...]
    _numpy: str
    _r: str

    def _numpycode(self, printer: Any) -> str:
        value, index, count = self.args
        rows = f"for {printer._print(index)} in range(1, int({printer._print(count)}) + 1)"
        value = printer._print(_rows_from_zero(value, index))
        return f"{printer._module_format(self._numpy)}([{value} {rows}])"

    def _rcode(self, printer: Any) -> str:
        value, index, count = map(printer._print, self.args)
        return self._r.format(f"lapply(seq_len({count}), function({index}) {value})")


class RowMax(_OverRows, heads.RowMax):
    """`RowMax(f, i, n)`: the largest f in any row."""

    _numpy, _r = "numpy.max", "max(unlist({}))"


class RowMin(_OverRows, heads.RowMin):
    """`RowMin(f, i, n)`: the smallest f in any row."""

    _numpy, _r = "numpy.min", "min(unlist({}))"


class RowStack(_OverRows, heads.RowStack):
    """`RowStack(f, i, n)`: the rows' values of f, one above the other."""

    _numpy, _r = "numpy.vstack", "do.call(rbind, {})"


class Row(heads.Array):
    """`Row(y, *indices)`: one element of a name whose elements are vectors or matrices."""

    @property
    def shape(self) -> tuple[Expr, Expr]:
        return self.args[0].shape

    def _sympystr(self, printer: Any) -> str:
        name, *indices = map(printer._print, self.args)
        return f"{name}[{', '.join(indices)}]"

    def _latex(self, printer: Any) -> str:
        name, *indices = map(printer._print, self.args)
        return f"{{{name}}}_{{{','.join(indices)}}}"

    def _numpycode(self, printer: Any) -> str:
        element = self._sympystr(printer)
        reshape = printer._module_format("numpy.reshape")
        return f"{reshape}({element}, (-1, 1))" if self.cols == 1 else element


class FunctionMatrix(sp.FunctionMatrix):
    """A vector given by a formula for its components, which is evaluated for one at a time."""

    def _numpycode(self, printer: Any) -> str:
        index, value, size = map(
            printer._print, (self.lamda.variables[0], self.lamda.expr, self.rows)
        )
        array = printer._module_format("numpy.array")
        return f"{array}([[{value}] for {index} in range(int({size}))])"


def _rows_from_zero(expr: Expr, *indices: Expr) -> Expr:
    earlier = {index: index - 1 for index in indices}
    return expr.xreplace({use: use.xreplace(earlier) for use in expr.atoms(sp.Indexed, Row)})


def _entries_from_one(expr: Expr) -> dict[Expr, Expr]:
    """Each entry of a named vector, as R subscripts it."""
    entries = (entry for entry in expr.atoms(MatrixElement) if entry.parent.is_symbol)
    return {e: sp.IndexedBase(e.parent.name)[e.i + e.j * e.parent.rows + 1] for e in entries}
