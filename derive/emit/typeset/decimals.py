"""Which numbers are printed as decimals. The notation reads 0.8 and 1e20 as exact rationals."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

import sympy as sp
from sympy import Expr

from .order import flat_factors
from .unevaluated import product


def as_typed(number: Expr, text: str) -> Expr:
    """A rational as a decimal, if it looks as if a model's text had it so. 1/2 stays a fraction."""
    typed = f"{float(number):.15g}"
    is_divisor = abs(number.p) == 1 and typed.lstrip("-0") not in text and "e-" not in text
    is_decimal = (number.q % 5 == 0 and not is_divisor) or "e+" in typed
    is_exact = is_decimal and "inf" not in typed and sp.Rational(typed) == number
    return sp.Float(typed) if is_exact else number


def decimals_alike(terms: Sequence[Expr], text: str) -> list[Expr]:
    """Some tidied terms, with a coefficient that was typed as 0.5 so too, if it is beside a 0.2."""
    if not any(factor.is_Float for term in terms for factor in flat_factors(term)):
        return list(terms)
    typed = {sp.Rational(each): sp.Float(each) for each in re.findall(r"\d*\.\d+", text)}
    return [_with_coefficient(term, typed) for term in terms]


def share_of_decimals(factors: Sequence[Expr]) -> Expr:
    """The product 0.5 a / (0.5 a + 0.2 b), with its coefficient as the sum in it has that."""
    sums = (factor.base for factor in factors if factor.is_Pow and factor.base.is_Add)
    numbers = (flat_factors(term)[0] for add in sums for term in add.args)
    decimals = {sp.Rational(str(number)): number for number in numbers if number.is_Float}
    return _with_coefficient(product(factors), decimals)


def _with_coefficient(term: Expr, decimals: Mapping[Expr, Expr]) -> Expr:
    """A term with the decimal for its coefficient, if that is among these fractions."""
    number, *rest = flat_factors(product([term]))
    if not number.is_Rational or number.is_Integer or abs(number) not in decimals:
        return term
    return product([sp.sign(number) * decimals[abs(number)], *rest])
