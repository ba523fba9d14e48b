"""Families as papers write them: a short name, no keywords, and a definition of each density."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from sympy import Expr

from ...algebra.substitute import substitute
from ...families import densities
from ...families.point import POINT
from ...records.distribution import Distribution
from ...records.family import Family
from ..typeset.statements import FamilyCall, Line, Weighted, bound, density_line
from ..typeset.unevaluated import power
from .spelling import word

_NAMES = {
    "Normal": r"\mathcal{N}",
    "MvNormal": r"\mathcal{N}",
    "MatrixNormal": r"\mathcal{MN}",
    "HalfNormal": r"\mathcal{N}^{+}",
    "StudentT": "t",
    "MvStudentT": "t",
    "MatrixStudentT": r"\mathcal{T}",
    "Wishart": r"\mathcal{W}",
    "InverseWishart": r"\mathcal{W}^{-1}",
    "InverseGamma": r"\text{Inv-Gamma}",
    "InverseGaussian": r"\text{Inv-Gaussian}",
    "ScaledInverseChiSquared": r"\text{Inv-}\chi^2",
    "GeneralizedInverseGaussian": r"\mathrm{GIG}",
    "NegativeBinomial": r"\text{Neg-Bin}",
    "BetaBinomial": r"\text{Beta-Bin}",
    "BetaNegativeBinomial": r"\text{Beta-Neg-Bin}",
    "DirichletMultinomial": r"\text{Dir-Mult}",
    "Point": r"\delta",
    "VonMises": r"\text{von Mises}",
}
_MATRICES = {"x": "X", "scale": "matrix", "mean": "M", "loc": "M"}  # these get capitals
# These have their degrees of freedom below the name.
_SUBSCRIPTED = ("StudentT", "MvStudentT", "MatrixStudentT", "Wishart", "InverseWishart")


def family_name(family: Family) -> str:
    """A family's name. One that the model's author defined keeps its own."""
    name = str(family.name)
    if not family.builtin and family is not POINT:
        return word(name)
    return _NAMES.get(name) or word(re.sub("(?<=[a-z])(?=[A-Z])", "-", name))


def has_subscript(family: Family) -> bool:
    """Whether a family's first argument stands below its name."""
    return family is POINT or (family.builtin and family.name in _SUBSCRIPTED)


def spellings_in(lines: Iterable[Line]) -> dict[Family, Family]:
    """Choose one parameterisation for each built-in family in these lines, keyed by its first.

    That is the one that the lines use, or the first if they use several.
    """
    chosen: dict[Family, Family] = {}
    for family in (f for line in lines for f in _families_in(line.right) if f.builtin):
        first = family.first_spelling
        alone = chosen.get(first, family) is family and not family.conventions.variance_power
        chosen[first] = family if alone else first
    return chosen


def arguments(call: FamilyCall, spelling: Family | None) -> list[Expr]:
    """A call's arguments in its own spelling or the first. A spread is always a variance."""
    family, values = call.family, [value for _, value in call.args]
    assert family
    if exponent := family.conventions.variance_power:
        return [*values[:-1], _variance(values[-1], exponent)]
    if family.first and spelling is family.first_spelling:
        own = dict(zip(family.params, values, strict=True))
        return [substitute(value, own) for value in family.first[1].values()]
    return values


def definition(family: Family) -> Line:
    """A built-in family's density, in symbols of its own."""
    symbols = [family.variable, *family.params]
    shown = {size: bound(size) for size in densities.sizes_from((s, s) for s in symbols)}
    variable, *params = (
        bound(s.xreplace(shown), _MATRICES.get(s.name) if s.is_Matrix and s.cols != 1 else None)
        for s in symbols
    )
    values = {symbol.name: value for symbol, value in zip(family.params, params, strict=True)}
    return density_line(Distribution(variable, family, values))


def _families_in(side: object) -> Iterator[Family]:
    if isinstance(side, Weighted):
        for _, part in side.parts:
            yield from _families_in(part)
    elif isinstance(side, FamilyCall):
        yield from [side.family] if side.family else _families_in(side.args and side.args[0][1])


def _variance(spread: Expr, exponent: int) -> Expr:
    if spread.is_Matrix:
        return spread if exponent == 1 else spread.inv()
    return power(spread, exponent) if spread.is_Symbol and exponent == 2 else spread**exponent
