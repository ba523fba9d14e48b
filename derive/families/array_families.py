"""The built-in families that have a vector or a matrix as their value or a parameter."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import sympy as sp
from sympy import Expr, log, pi

from ..records.expressions import (
    Definite,
    LogDet,
    LogGamma,
    LogMultiGamma,
    OneHot,
    Part,
    Square,
    Total,
)
from ..records.family import COUNT, POSITIVE, UNIT, Conventions, Domain, Family

Spellings = tuple[Family, ...]

REAL = Domain()
SIMPLEX = replace(UNIT, structure="simplex")
DEFINITE = Domain(structure="definite")

# A vector has d components, and a matrix d rows and q columns.
d, q = (sp.Dummy(name, positive=True, integer=True) for name in "dq")
df, trials = POSITIVE.symbol("df"), COUNT.symbol("trials")
x, p, alpha = (sp.MatrixSymbol(name, d, 1) for name in ("x", "p", "alpha"))
scale = Definite("scale", d, d)


def _family(
    name: str,
    variable: Expr,
    support: Domain,
    params: Mapping[Expr, Domain],
    log_density: Expr,
    *conditions: sp.Rel,
    **conventions: Any,
) -> Family:
    density = sp.exp(log_density, evaluate=False)
    family = Family(name, variable, params, support, density, conditions, builtin=True)
    return replace(family, conventions=Conventions(**conventions))


def _counts(
    name: str, params: Mapping[Expr, Domain], log_sequence: Expr, *aliases: str
) -> Spellings:
    """Counts of labels, given the log probability of one sequence that has those counts."""
    log_mass = LogGamma(trials + 1) - Total(LogGamma(Part(x) + 1), d) + log_sequence
    complete = sp.Eq(Total(Part(x), d), trials, evaluate=False)
    return (
        _family(name, x, COUNT, {trials: COUNT, **params}, log_mass, complete, aliases=aliases),
    )


def _log_beta(part: Expr) -> Expr:
    return Total(LogGamma(part), d) - LogGamma(Total(part, d))


def _categorical() -> Spellings:
    label = COUNT.symbol("x")
    labels = replace(COUNT, upper=d - 1, closed=(True, True))
    log_mass = Total(Part(OneHot(label, d)) * log(Part(p)), d)
    return (_family("Categorical", label, labels, {p: SIMPLEX}, log_mass, aliases=["cat"]),)


def _multinomial() -> Spellings:
    return _counts("Multinomial", {p: SIMPLEX}, Total(Part(x) * log(Part(p)), d), "mult", "multi")


def _dirichlet_multinomial() -> Spellings:
    total = Total(Part(alpha), d)
    after = Total(LogGamma(Part(alpha) + Part(x)), d) - LogGamma(total + trials)
    return _counts("DirichletMultinomial", {alpha: POSITIVE}, after - _log_beta(Part(alpha)))


def _dirichlet() -> Spellings:
    log_density = Total((Part(alpha) - 1) * log(Part(x)), d) - _log_beta(Part(alpha))
    return (_family("Dirichlet", x, SIMPLEX, {alpha: POSITIVE}, log_density, aliases=["dir"]),)


def _mv_normal() -> Spellings:
    mean = sp.MatrixSymbol("mean", d, 1)
    cov, precision = Definite("cov", d, d), Definite("precision", d, d)

    def spelling(matrix: Expr, weight: Expr, log_det: Expr, variance_power: int) -> Family:
        log_density = -d * log(2 * pi) / 2 + log_det / 2 - Square(x - mean, weight, 1) / 2
        return _family(
            "MvNormal",
            x,
            REAL,
            {mean: REAL, matrix: DEFINITE},
            log_density,
            aliases=["mvn", "multivariatenormal", "multinormal", "multivariategaussian"],
            keywords_shown_from=1,
            variance_power=variance_power,
        )

    first = spelling(cov, sp.Inverse(cov), -LogDet(cov), variance_power=1)
    second = spelling(precision, precision, LogDet(precision), variance_power=-1)
    return first, replace(second, first=(first, {"mean": mean, "cov": sp.Inverse(precision)}))


def _mv_student_t() -> Spellings:
    loc = sp.MatrixSymbol("loc", d, 1)
    log_density = (
        LogGamma((df + d) / 2)
        - LogGamma(df / 2)
        - d * log(pi * df) / 2
        - LogDet(scale) / 2
        - (df + d) / 2 * log(1 + Square(x - loc, sp.Inverse(scale), 1) / df)
    )
    params = {df: POSITIVE, loc: REAL, scale: DEFINITE}
    aliases = ["mvt", "multivariatet", "multivariatestudentt", "multistudentt"]
    family = _family(
        "MvStudentT", x, REAL, params, log_density, aliases=aliases, keywords_shown_from=0
    )
    return (family,)


def _wishart(name: str, sign: int, aliases: tuple[str, ...] = ()) -> Spellings:
    """The Wishart for a sign of 1, and for -1 the inverse Wishart."""
    value = Definite("x", d, d)
    pair = (sp.Inverse(scale), value) if sign == 1 else (scale, sp.Inverse(value))
    log_density = (
        (sign * df - d - 1) / 2 * LogDet(value)
        - Square(sp.Identity(d), *pair) / 2
        - sign * df / 2 * LogDet(scale)
        - df * d / 2 * log(2)
        - LogMultiGamma(df / 2, d)
    )
    params = {df: POSITIVE, scale: DEFINITE}
    return (_family(name, value, DEFINITE, params, log_density, df > d - 1, aliases=aliases),)


def _matrix_normal() -> Spellings:
    value, mean = sp.MatrixSymbol("x", d, q), sp.MatrixSymbol("mean", d, q)
    rows, columns = Definite("rowcov", d, d), Definite("colcov", q, q)
    log_density = (
        -d * q * log(2 * pi) / 2
        - q * LogDet(rows) / 2
        - d * LogDet(columns) / 2
        - Square(value - mean, sp.Inverse(rows), sp.Inverse(columns)) / 2
    )
    params = {mean: REAL, rows: DEFINITE, columns: DEFINITE}
    family = _family(
        "MatrixNormal",
        value,
        REAL,
        params,
        log_density,
        keyword_only=["rowcov", "colcov"],
        keywords_shown_from=1,
    )
    return (family,)


def _matrix_student_t() -> Spellings:
    value, loc = sp.MatrixSymbol("x", d, q), sp.MatrixSymbol("loc", d, q)
    rows, columns = Definite("rowscale", d, d), Definite("colscale", q, q)
    spread = sp.MatMul(sp.Transpose(value - loc), sp.Inverse(rows), value - loc)
    log_density = (
        LogMultiGamma((df + d + q - 1) / 2, q)
        - LogMultiGamma((df + q - 1) / 2, q)
        - d * q * log(pi) / 2
        - q * LogDet(rows) / 2
        + (df + q - 1) / 2 * LogDet(columns)
        - (df + d + q - 1) / 2 * LogDet(sp.MatAdd(columns, spread))
    )
    params = {df: POSITIVE, loc: REAL, rows: DEFINITE, columns: DEFINITE}
    family = _family(
        "MatrixStudentT",
        value,
        REAL,
        params,
        log_density,
        aliases=["matrixt"],
        keywords_shown_from=0,
    )
    return (family,)


ARRAY_FAMILIES: Mapping[str, Callable[[], Spellings]] = {
    "Categorical": _categorical,
    "Multinomial": _multinomial,
    "DirichletMultinomial": _dirichlet_multinomial,
    "Dirichlet": _dirichlet,
    "MvNormal": _mv_normal,
    "MvStudentT": _mv_student_t,
    "Wishart": lambda: _wishart("Wishart", 1, aliases=("w", "wi")),
    "InverseWishart": lambda: _wishart("InverseWishart", -1, aliases=("invwishart", "iw")),
    "MatrixNormal": _matrix_normal,
    "MatrixStudentT": _matrix_student_t,
}

COMPONENTS = {  # the family of one component of a vector or a matrix
    "MvNormal": "Normal",
    "MatrixNormal": "Normal",
    "MvStudentT": "StudentT",
    "MatrixStudentT": "StudentT",
    "Wishart": "Gamma",  # on the diagonal
    "InverseWishart": "InverseGamma",
    "Dirichlet": "Beta",
    "Multinomial": "Binomial",
    "DirichletMultinomial": "BetaBinomial",
}
