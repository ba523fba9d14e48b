"""Small, quick simplifications. sympy's general ones are slow and ruin centred forms."""

from __future__ import annotations

import random
from collections.abc import Callable
from functools import lru_cache

import sympy as sp
from sympy import Expr

from ..records.expressions import LogDet, LogGamma, LogMultiGamma, LogNormaliser, Scalar, Total
from .symbols import atoms_of, by_name, symbols_of

_LOGS = (sp.log, LogGamma, LogMultiGamma, LogDet, LogNormaliser, Total)


def _atoms(expr: Expr, is_atom: Callable[[Expr], bool]) -> list[Expr]:
    """The outermost subexpressions that pass the test, in a fixed order."""
    if is_atom(expr):
        return [expr]
    return list(dict.fromkeys(atom for arg in expr.args for atom in _atoms(arg, is_atom)))


def _is_opaque(expr: Expr) -> bool:
    is_square = expr.is_Pow and expr.exp == 2 and expr.base.is_Add
    return is_square or isinstance(expr, Scalar | sp.Max | sp.Min)


def shielded(rewrite: Callable[[Expr], Expr], expr: Expr) -> Expr:
    """Apply one of sympy's rewrites without letting it into squares and inert heads."""
    masks = {
        atom: sp.Symbol(f"?{k}", nonnegative=atom.is_nonnegative, real=True)
        for k, atom in enumerate(_atoms(expr, _is_opaque))
    }
    if not masks:
        return rewrite(expr)
    return rewrite(expr.xreplace(masks)).xreplace({mask: atom for atom, mask in masks.items()})


@lru_cache(maxsize=1 << 14)
def size(expr: Expr) -> int:
    """The number of leaves: a measure of how long a formula is to read."""
    if not expr.args or isinstance(expr, sp.MatrixSymbol):
        return 1
    return sum(map(size, expr.args))


@lru_cache(maxsize=4096)
def tidy(expr: Expr) -> Expr:
    """The shortest of a few forms of a scalar: as it is, multiplied out, or as one fraction."""
    if expr.is_Matrix or expr.is_Atom:
        return expr
    expr = _without_content(expr)
    forms = [expr]
    if expr.is_Add or expr.is_Mul:
        forms.append(shielded(sp.expand_mul, expr))
        if any(power.exp.is_negative for power in atoms_of(expr, sp.Pow)):
            forms.append(_without_content(shielded(_as_fraction, expr)))
    return min(forms, key=size)


def _as_fraction(expr: Expr) -> Expr:
    numerator, denominator = sp.together(expr).as_numer_denom()
    return sp.factor_terms(sp.expand_mul(numerator)) / sp.factor_terms(denominator)


def _without_content(expr: Expr) -> Expr:
    """(2 a + 2 b) / (2 c) as (a + b) / c."""
    if expr.is_Add:
        return sp.Add(*map(_without_content, expr.args))
    factors = []
    for factor in sp.Mul.make_args(expr):
        base, exponent = factor.as_base_exp()
        if base.is_Add and exponent.is_Rational and factor != expr:
            content, base = _without_content(base).primitive()
            factors += [content**exponent, base**exponent]
        else:
            factors.append(factor)
    return min(expr, sp.Mul(*factors), key=size) if len(factors) > 1 else expr


@lru_cache(maxsize=1024)
def collect_logs(expr: Expr, shorten: Callable[[Expr], Expr] = tidy) -> Expr:
    """A log density with one term for each log, log-gamma or total in it."""
    found: dict[Expr, Expr] = {}
    for basis, coefficient in log_terms(expr):
        found[basis] = found.get(basis, sp.S.Zero) + coefficient
    terms = [found.pop(sp.S.One, sp.S.Zero)]
    numbers: dict[Expr, Expr] = {}
    for basis, coefficient in found.items():
        coefficient = shorten(coefficient)
        if isinstance(basis, sp.log) and basis.is_number:  # log 2 + log pi reads as log 2 pi
            numbers[coefficient] = numbers.get(coefficient, sp.S.One) * basis.args[0]
        else:
            terms.append(coefficient * basis)
    return sp.Add(*terms, *(c * sp.log(number) for c, number in numbers.items()))


def log_terms(expr: Expr) -> list[tuple[Expr, Expr]]:
    """Each term's log, log-gamma or total (or else 1), and its coefficient."""
    pairs = []
    for term in sp.Add.make_args(expr):
        factors = sp.Mul.make_args(term)
        sums = [f for f in factors if f.is_Add and any(_is_log(t) for t in f.args)]
        logs = [f for f in factors if isinstance(f, _LOGS)]
        if len(sums) == 1 and not logs:
            pairs += [(basis, c * (term / sums[0])) for basis, c in log_terms(sums[0])]
        else:
            basis = logs[0] if len(logs) == 1 else sp.S.One
            pairs.append((basis, term / basis))
    return pairs


def _is_log(term: Expr) -> bool:
    return any(isinstance(factor, _LOGS) for factor in sp.Mul.make_args(term))


def vanishes(expr: Expr) -> bool:
    """Whether a scalar is identically zero, judged by its value at three points to 30 digits."""
    if expr == 0 or expr.is_Atom:
        return bool(expr == 0)
    if len(terms := sp.Add.make_args(expr)) == 1:
        return expr.is_Mul and any(map(vanishes, expr.args))
    rng = random.Random(0)
    atoms = _atoms(expr, lambda e: isinstance(e, Scalar | sp.Max | sp.Min | sp.Abs))
    atoms += [symbol for symbol in by_name(symbols_of(expr)) if not symbol.is_Matrix]
    for _ in range(3):
        point = {atom: sp.Float(rng.uniform(0.1, 0.9), 40) for atom in atoms}
        values = [term.xreplace(point).evalf(40) for term in terms]
        if not all(value.is_finite for value in values):
            return False
        if abs(sum(values)) > 1e-30 * max(map(abs, values)):
            return False
    return True
