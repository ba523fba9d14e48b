"""Rewrites that keep a formula's value and change its look to the one an author would give it.

The results are unevaluated, and fit only for printing.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from itertools import combinations

import sympy as sp
from sympy import Expr

from ..expressions import LogDet, LogGamma, LogMultiGamma, LogNormaliser, Scalar, Square
from .order import flat_factors, has_minus


class GammaFunction(Scalar):
    """`GammaFunction(x)`, or the d-variate `GammaFunction(x, d)`."""


class BetaFunction(Scalar):
    """`BetaFunction(a, b)`."""


class Determinant(Scalar):
    """`Determinant(M)`."""


class Normaliser(Scalar):
    """The exponential of the `LogNormaliser` with the same arguments."""


_EXPONENTIALS = {
    LogGamma: GammaFunction,
    sp.loggamma: GammaFunction,
    LogMultiGamma: GammaFunction,
    LogDet: Determinant,
    LogNormaliser: Normaliser,
}
LOGARITHMS = (sp.log, *_EXPONENTIALS)


def product(factors: Iterable[Expr]) -> Expr:
    """The factors multiplied, with no bracket opened."""
    kept = [factor for factor in factors if factor != 1]
    if any(factor.is_Matrix for factor in kept):
        return sp.MatMul(*kept) if len(kept) > 1 else kept[0]
    return sp.Mul(*kept, evaluate=False)


def negated(expr: Expr) -> Expr:
    """Minus the expression, term by term."""
    if isinstance(expr, sp.Add):
        return expr.func(*map(negated, expr.args), evaluate=False)
    factors = flat_factors(expr)
    number = -sp.Mul(*(factor for factor in factors if factor.is_Number))
    return product([number, *(factor for factor in factors if not factor.is_Number)])


def power(base: Expr, exponent: Expr | int) -> Expr:
    """A power that stays as it is written."""
    return base if exponent == 1 else sp.Pow(base, exponent, evaluate=False)


def replaced(expr: Expr, values: Mapping[Expr, Expr]) -> Expr:
    """`xreplace`, with nothing evaluated."""
    if expr in values or not expr.args or expr.is_symbol:
        return values.get(expr, expr)
    return _rebuilt(expr, [replaced(arg, values) for arg in expr.args])


def antilog(logarithm: Expr) -> Expr:
    """What one of the `LOGARITHMS` is the logarithm of."""
    head = _EXPONENTIALS.get(logarithm.func)
    return head(*logarithm.args) if head else logarithm.args[0]


def tidied(expr: Expr, latents: Collection[Expr]) -> Expr:
    """With scalars outside their squares, and the logarithms that hold no latent gathered."""
    if not expr.args or expr.is_symbol:
        return expr
    args = [tidied(arg, latents) for arg in expr.args]
    if isinstance(expr, Square):
        return _square(*args)
    if isinstance(expr, sp.Mul) and not expr.is_Matrix:
        return _under_one_root(args)
    if isinstance(expr, sp.Add) and not expr.is_Matrix:
        free = [term for term in args if term.free_symbols.isdisjoint(latents)]
        return sp.Add(*(t for t in args if t not in free), *_gathered(free), evaluate=False)
    return _rebuilt(expr, args)


def as_powers(density: Expr) -> Expr:
    """A density that is given as exp(log density), as a product of powers."""
    if not isinstance(density, sp.exp):
        return density
    powers, rest = [], []
    for term in sp.Add.make_args(density.exp):
        if found := _multiple_of_log(term):
            powers.append(power(antilog(found[1]), found[0]))
        elif term != 0:
            rest.append(term)
    exponential = sp.exp(sp.Add(*rest, evaluate=False), evaluate=False)
    return product([*powers, exponential] if rest else powers)


def _rebuilt(expr: Expr, args: list[Expr]) -> Expr:
    if tuple(args) == expr.args:
        return expr
    if isinstance(expr, sp.MatMul) or not isinstance(expr, sp.Add | sp.Mul | sp.Pow | sp.Function):
        return expr.func(*args)
    return expr.func(*args, evaluate=False)


def _square(residual: Expr, left: Expr, right: Expr) -> Expr:
    if not residual.is_Matrix:
        return product([left, right, power(residual, 2)])
    scalars, matrices = [], []
    for side in left, right:
        factors = [f for f in flat_factors(side) if not isinstance(f, sp.Identity)]
        scalars += [f for f in factors if not f.is_Matrix]
        matrices.append(product(f for f in factors if f.is_Matrix))
    return product([*scalars, Square(residual, *matrices)])


def _under_one_root(factors: list[Expr]) -> Expr:
    """sympy splits the root of a product of positive factors; an author would not."""
    roots = [f for f in factors if f.is_Pow and f.exp in (sp.S.Half, -sp.S.Half)]
    if len(roots) < 2:
        return product(factors)
    rest = [factor for factor in factors if factor not in roots]
    if all(root.exp < 0 for root in roots):
        return product([*rest, power(product(root.base for root in roots), -sp.S.Half)])
    inside = product(power(root.base, 2 * root.exp) for root in roots)
    return product([*rest, power(inside, sp.S.Half)])


def _multiple_of_log(term: Expr) -> tuple[Expr, Expr] | None:
    """The coefficient and the logarithm, if the term holds exactly one."""
    factors = flat_factors(term)
    logs = [factor for factor in factors if isinstance(factor, LOGARITHMS)]
    if len(logs) != 1:
        return None
    return sp.Mul(*(factor for factor in factors if factor is not logs[0])), logs[0]


def _gathered(terms: list[Expr]) -> list[Expr]:
    """Logarithms of one kind that share a coefficient become the logarithm of one fraction."""
    groups: dict[tuple[Expr, type], list[tuple[Expr, int, Expr]]] = defaultdict(list)
    rest = []
    for term in terms:
        if found := _multiple_of_log(term):
            coefficient, logarithm = found
            sign = -1 if has_minus(coefficient) else 1
            kind = type(logarithm)
            groups[sign * coefficient, kind].append((antilog(logarithm), sign, term))
        else:
            rest.append(term)
    alone = [members[0][2] for members in groups.values() if len(members) == 1]
    for (coefficient, _), members in groups.items():
        if len(members) > 1:
            above = [value for value, sign, _ in members if sign > 0]
            below = [value for value, sign, _ in members if sign < 0]
            rest.append(_log_of_ratio(coefficient, above, below))
    return rest + _paired_powers(alone)


def _log_of_ratio(coefficient: Expr, above: list[Expr], below: list[Expr]) -> Expr:
    _find_betas(above, below)
    _find_betas(below, above)
    if not above:
        coefficient, above, below = -coefficient, below, []
    ratio = product([*above, *(power(value, -1) for value in below)])
    return product([coefficient, sp.log(ratio, evaluate=False)])


def _find_betas(above: list[Expr], below: list[Expr]) -> None:
    """Turn each Gamma(a) Gamma(b) above and Gamma(a + b) below into B(a, b), in place."""
    gammas = [f for f in above if isinstance(f, GammaFunction) and len(f.args) == 1]
    for first, second in combinations(sorted(gammas, key=sp.default_sort_key), 2):
        total = GammaFunction(first.args[0] + second.args[0])
        if total in below:
            above.remove(first)
            above[above.index(second)] = BetaFunction(*first.args, *second.args)
            below.remove(total)
            return _find_betas(above, below)


def _paired_powers(terms: list[Expr]) -> list[Expr]:
    """a log b - c log d, for plain names, as the logarithm of b^a / d^c."""
    plain = {}
    for term in terms:
        if found := _multiple_of_log(term):
            exponent, base = found[0], antilog(found[1])
            if base.is_Symbol and (exponent.is_Symbol or (-exponent).is_Symbol):
                plain[term] = power(base, exponent)
    if sorted(map(has_minus, plain)) != [False, True]:
        return terms
    ratio = sp.log(product(plain.values()), evaluate=False)
    return [ratio, *(term for term in terms if term not in plain)]
