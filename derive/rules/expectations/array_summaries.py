"""The mean, variance and mode of the built-in families of vectors and matrices."""

from __future__ import annotations

import sympy as sp
from sympy import Expr

from ...algebra.components import part, total
from ...algebra.logs import exp_of
from ...algebra.substitute import substitute
from ...families import BUILTIN, densities
from ...families.array_families import COMPONENTS
from ...records import expressions as heads
from ...records.family import POSITIVE, Domain, Family
from .pearson import Summary, cases, of_counts, of_density


def of_array(family: Family) -> Summary:
    """Each moment is a multiple of a parameter, and one component shows what multiple."""
    x, (*_, last) = family.variable, family.params
    if family.support.whole or family.support.structure == "simplex":
        return _of_shares(family, last)
    if family.first:  # the last parameter is then no multiple of the covariance
        first, values = family.first
        return of_array(first).at({symbol: values[symbol.name] for symbol in first.params})
    if family.support.structure == "definite":
        return _of_definite(family)
    centre, *scales = (symbol for symbol in family.params if symbol.is_Matrix)
    one = _one_by_one(family, {size: 1 for size in x.shape if size.is_Symbol}, Domain())
    spread = last if x.cols == 1 else _diagonal_products(*scales)
    return Summary(_times(one.mean, centre), _times(one.variance, spread), centre)


def _of_definite(family: Family) -> Summary:
    """A leading block is in the same family, with the degrees of freedom that `_block_df` gives.

    By symmetry, Cov(x_ij, x_kl) = a s_ij s_kl + b (s_ik s_jl + s_il s_jk) for the scale s.
    At s = I, a diagonal entry has the variance a + 2 b, and a block of two rows has the mean
    determinant mean^2 + a - b.
    """
    (df, scale), size = family.params, family.variable.rows
    mode = _one_by_one(family, {}, POSITIVE).mode
    if isinstance(mode, sp.Piecewise):  # no definite matrix is at the end of the support
        mode = cases(mode.args[0].args)
    one = _one_by_one(family, {size: 1, df: _block_df(family, 1)}, POSITIVE)
    (mean, _), (variance, exists) = (_first_case(moment) for moment in one[:2])
    determinant = _mean_determinant(family, 2).xreplace({df: _block_df(family, 2)})
    b = sp.factor((variance + mean**2 - determinant) / 3)
    squares = _times(cases((sp.factor(variance - b), exists)), sp.HadamardProduct(scale, scale))
    products = _times(cases((b, exists)), _diagonal_products(scale, scale))
    return Summary(_times(one.mean, scale), sp.MatAdd(squares, products), _times(mode, scale))


def _block_df(family: Family, rows: int) -> Expr:
    """A block of an inverse is the inverse of a Schur complement, which has lost some of them."""
    (df, _), x = family.params, family.variable
    return df - x.rows + rows if family.density.has(sp.Inverse(x)) else df


def _mean_determinant(family: Family, rows: int) -> Expr:
    """E det x at a scale of I: the ratio of two constants, since det x only moves `df`."""
    (df, scale), x = family.params, family.variable
    log_density = densities.own_log_density(family).xreplace({heads.LogDet(scale): 0})
    power = log_density.expand().coeff(heads.LogDet(x))
    constant = log_density.as_independent(x, as_Add=True)[0].xreplace({x.rows: rows})
    constant = constant.replace(
        heads.LogMultiGamma, lambda z, d: sp.log(sp.multigamma(z, d).doit())
    )
    moved = constant.xreplace({df: df + 1 / power.diff(df)})
    return sp.factor(sp.expand_func(sp.expand(exp_of(sp.expand_mul(constant - moved)))))


def _first_case(moment: Expr) -> tuple[Expr, sp.Basic]:
    return moment.args[0].args if isinstance(moment, sp.Piecewise) else (moment, sp.true)


def _diagonal_products(rows: Expr, columns: Expr) -> Expr:
    """The matrix with the entries rows[i, i] * columns[j, j]."""
    return sp.MatMul(heads.DiagonalOf(rows), sp.Transpose(heads.DiagonalOf(columns)))


def _one_by_one(family: Family, values: dict[Expr, Expr], support: Domain) -> Summary:
    """The summary of the density when its value is a number and each matrix parameter is 1."""
    x = support.symbol("x")

    def scalar(expr: Expr) -> Expr:
        if expr in values:
            return sp.sympify(values[expr])
        if isinstance(expr, sp.MatrixSymbol | sp.Identity):
            return x if expr == family.variable else sp.S.One
        args = [scalar(arg) for arg in expr.args]
        match expr:
            case heads.Square():
                return args[0] ** 2 * args[1] * args[2]
            case heads.LogDet():
                return sp.log(args[0])
            case heads.LogMultiGamma() | heads.LogGamma():
                return sp.S.Zero
            case sp.Inverse():
                return 1 / args[0]
            case sp.Transpose():
                return args[0]
            case sp.MatMul() | sp.MatAdd():
                return (sp.Mul if expr.is_MatMul else sp.Add)(*args)
        return expr.func(*args) if args else expr

    return of_density(scalar(family.density.args[0]), x, support, {})


def _of_shares(family: Family, weights: Expr) -> Summary:
    """One label against all the others is the scalar family with the same name for two labels."""
    assert family.name
    one = BUILTIN[COMPONENTS[family.name]][0]
    names = {symbol.name: symbol for symbol in one.params}
    whole = total(part(weights), weights.rows) if "a" in names else sp.S.One
    share, size = sp.Dummy(positive=True), sp.Dummy(positive=True)
    own = {"a": share, "b": size - share, "p": share / size}
    own |= {symbol.name: symbol for symbol in family.params if not symbol.is_Matrix}
    rule = of_counts if one.support.whole else of_density
    summary = rule(
        densities.own_log_density(one), one.variable, one.support, densities.ranges_in(one)
    )
    mean, variance = (substitute(each, {names[k]: own[k] for k in names}) for each in summary[:2])
    rate, spread = (
        sp.factor(each).xreplace({size: whole})
        for each in (mean / share, variance / (share * (size - share)))
    )
    covariance = spread * (whole * sp.DiagMatrix(weights) - weights * weights.T)
    if family.support.whole:
        return Summary(rate * weights, covariance)
    # On the simplex, a product of powers peaks at the powers' shares.
    short = heads.Total(sp.Max(1 - part(weights), 0, evaluate=False), weights.rows)
    factor = cases((1 / (whole - weights.rows), sp.Eq(short, 0, evaluate=False)))
    return Summary(rate * weights, covariance, factor * (weights - sp.OneMatrix(weights.rows, 1)))


def _times(factor: Expr | None, matrix: Expr) -> Expr | None:
    """A multiple of a matrix, which has no meaning where the multiple is infinite."""
    if factor is None:
        return None
    return sp.MatMul(factor.xreplace({sp.oo: sp.nan}), matrix).doit(deep=False)
