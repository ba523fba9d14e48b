"""The few expression heads that formulas need beyond sympy's own.

A scalar is a sympy `Expr`. A vector is a one-column `MatrixExpr`, and a matrix a `MatrixExpr`.
The heads here are inert: they never evaluate, so a formula keeps the shape it was given.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import sympy as sp
from sympy import Expr, MatrixExpr


class Definite(sp.MatrixSymbol):
    """A symmetric matrix that is positive definite, or semidefinite if it is a statistic."""

    def _eval_transpose(self) -> MatrixExpr:
        return self


class Tallied(sp.MatrixSymbol):
    """A vector with a component for each row, which the runtime holds as a tally of its values.

    So it stands only as a `Part` in a `Total`.
    """


class Scalar(Expr):
    """A real number computed from its arguments, which may be matrices."""

    is_commutative = True
    is_real = True
    is_number = False

    def __new__(cls, *args: Any) -> Any:
        return Expr.__new__(cls, *map(sp.S, args))


class LogGamma(Scalar):
    """`LogGamma(x)`. sympy's own would compute a factorial for a whole number, however large."""


class LogMultiGamma(Scalar):
    """`LogMultiGamma(x, d)`: the log of the d-variate gamma function."""


class Digamma(Scalar):
    """`Digamma(x)`: the derivative of `LogGamma`."""


class MultiDigamma(Scalar):
    """`MultiDigamma(x, d)`: the derivative of `LogMultiGamma` in x."""


class Dot(Scalar):
    """`Dot(u, v)`: u'v for two vectors."""


class Square(Scalar):
    """`Square(R, L, C)`: tr(R' L R C), for positive semidefinite L and C.

    For a vector R, C is 1. A number in place of L or C is that multiple of the identity.
    The trace of a product of two definite matrices is `Square(Identity(d), M, N)`.
    """

    is_nonnegative = True


class LogDet(Scalar):
    """`LogDet(M)`: the log determinant of a positive definite matrix."""


class Part(Scalar):
    """`Part(v)`: the component v_k of a vector. It stands only inside `Total` and `Each`."""


class Total(Scalar):
    """`Total(f, d)`: the sum over k = 1..d of the scalar f, which holds `Part`s."""


class Indicator(Scalar):
    """`Indicator(relation)`: 1 where the relation holds, and 0 elsewhere."""

    is_nonnegative = True

    def __new__(cls, relation: Any) -> Any:
        if relation in (sp.true, sp.false):
            return sp.Integer(int(bool(relation)))
        return super().__new__(cls, relation)


class RowSum(Scalar):
    """`RowSum(f, i, n, *conditions)`: the sum of f over the n rows i that meet the conditions.

    In f, data symbols mean row i. For several letters the sums nest, with the conditions inmost.
    """


class RowMax(Scalar):
    """`RowMax(f, i, n)`: the largest f in any row."""


class RowMin(Scalar):
    """`RowMin(f, i, n)`: the smallest f in any row."""


class LogNormaliser(Scalar):
    """`LogNormaliser(Str(key), *values)`: the log of the integral of a family's kernel.

    The family is `Solution.families[key]`, and the values are those of its parameters.
    """


class Array(MatrixExpr):
    """A vector or matrix computed from its arguments."""

    def __new__(cls, *args: Any) -> Any:
        return sp.Basic.__new__(cls, *map(sp.S, args))

    def _entry(self, i: Expr, j: Expr, **_: Any) -> Expr:
        return sp.matrices.expressions.matexpr.MatrixElement(self, i, j)


class Vector(Array):
    """A vector whose last argument is its length."""

    @property
    def shape(self) -> tuple[Expr, Expr]:
        return self.args[-1], sp.S.One


class Each(Vector):
    """`Each(f, d)`: the vector whose k-th component is the scalar f, which holds `Part`s."""


class Listed(Vector):
    """`Listed(a, b, ..., d)`: the vector of these d scalars."""

    @property
    def entries(self) -> tuple[Expr, ...]:
        return self.args[:-1]

    def as_sum(self) -> Expr:
        """The same vector, as multiples of unit vectors."""
        units = (OneHot(k, self.rows) for k in range(self.rows))
        return sp.MatAdd(*map(sp.MatMul, self.entries, units))


class OneHot(Vector):
    """`OneHot(label, d)`: the vector that is 1 at a label, counted from 0, and 0 elsewhere."""


class DiagonalOf(Array):
    """`DiagonalOf(M)`: the vector of a square matrix's diagonal."""

    @property
    def shape(self) -> tuple[Expr, Expr]:
        return self.args[0].rows, sp.S.One


class Diagonal(Array):
    """`Diagonal(v)`: the matrix with the positive vector v on its diagonal."""

    @property
    def shape(self) -> tuple[Expr, Expr]:
        return self.args[0].rows, self.args[0].rows


class RowTotal(Array):
    """`RowTotal(M, i, n)`: `RowSum` for a vector or a matrix."""

    @property
    def shape(self) -> tuple[Expr, Expr]:
        return self.args[0].shape


class RowStack(Array):
    """`RowStack(f, i, n)`: the rows' values of f, one above the other.

    A scalar f gives a vector of length n. A matrix f with r rows (a transposed vector has one)
    gives a matrix with n r rows.
    """

    @property
    def shape(self) -> tuple[Expr, Expr]:
        value, _, count, *_ = self.args
        return (count * value.rows, value.cols) if value.is_Matrix else (count, sp.S.One)


class Whitener(Array):
    """`Whitener(L)`: any W with W'W = L, written L^(1/2)."""

    @property
    def shape(self) -> tuple[Expr, Expr]:
        return self.args[0].shape


def renamed(symbol: Expr, name: str, sizes: Mapping[Expr, Expr] | None = None) -> Expr:
    """A plain symbol with the same sign or shape. `sizes` are put in place of those in a shape."""
    if symbol.is_Matrix:
        return type(symbol)(name, *(size.xreplace(sizes or {}) for size in symbol.shape))
    return sp.Symbol(name, **symbol.assumptions0)
