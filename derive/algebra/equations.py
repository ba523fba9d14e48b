"""Solve the small systems that matching gives, one unknown at a time."""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache

import sympy as sp
from sympy import Expr

from ..records.expressions import Part, Scalar
from .components import each
from .logs import exp_of, log_of
from .matrices import as_product, inverse, minus, plus, times, words
from .simplify import tidy, vanishes
from .substitute import substitute
from .symbols import Known, by_name, holds, separate, sign, symbols_of
from .terms import split

Equality = tuple[Expr, Expr]


def solve(
    equations: Iterable[Equality], unknowns: frozenset[Expr], known: Known
) -> dict[Expr, Expr] | None:
    """The values of all the unknowns, or None if there are none or they can't be found."""
    pending = _to_polar(list(equations), unknowns)
    solution: dict[Expr, Expr] = {}
    while True:
        settled, pending = sp.sift(
            pending, lambda pair: not any(holds(side, unknowns) for side in pair), binary=True
        )
        if not all(are_equal(*pair) for pair in settled):
            return None
        if not pending:
            return solution if len(solution) == len(unknowns) else None
        if not (step := _next_unknown(pending, unknowns, known)):
            return None
        used, unknown, value = step
        solution = {u: tidy(substitute(v, {unknown: value})) for u, v in solution.items()}
        solution[unknown] = value
        pending = [
            (substitute(left, {unknown: value}), right)
            for k, (left, right) in enumerate(pending)
            if k != used
        ]


def are_equal(left: Expr, right: Expr) -> bool:
    return left == right or all(map(vanishes, words(minus(left, right)).values()))


def _next_unknown(
    equations: list[Equality], unknowns: frozenset[Expr], known: Known
) -> tuple[int, Expr, Expr] | None:
    held = [by_name(symbols_of(left) & unknowns) for left, _ in equations]
    for k in sorted(range(len(equations)), key=lambda k: len(held[k])):
        for unknown in held[k]:
            value = isolate(*equations[k], unknown, known)
            if value is not None:
                return k, unknown, tidy(value)
    return None


def _to_polar(equations: list[Equality], unknowns: frozenset[Expr]) -> list[Equality]:
    """Replace r cos u = a and r sin u = b by their solution for r and u."""
    rights = dict(equations)
    for left, across in equations:
        for cosine in sp.Mul.make_args(left) if not left.is_Matrix else ():
            if isinstance(cosine, sp.cos) and holds(cosine, unknowns):
                radius, angle = left / cosine, cosine.args[0]
                if (up := rights.get(partner := radius * sp.sin(angle))) is not None:
                    others = [pair for pair in equations if pair[0] not in (left, partner)]
                    length = sp.sqrt(across**2 + up**2)
                    return [*others, (radius, length), (angle, sp.atan2(up, across))]
    return equations


def isolate(left: Expr, right: Expr, unknown: Expr, known: Known) -> Expr | None:
    """The one value of `unknown` for which left = right, if it can be peeled out."""
    target = frozenset([unknown])
    if left == unknown:
        return None if right.has(sp.zoo, sp.nan, sp.I) else right
    if left.is_Matrix:
        scalar, word = as_product(left)
        if len(word) != 1 or holds(scalar, target) or not right.is_Matrix:
            return None
        [atom], right = word, plus(times(1 / scalar, right))
        if isinstance(atom, sp.Inverse):
            return isolate(atom.arg, inverse(right), unknown, known)
        return right if atom == unknown else None
    if right.is_Matrix:
        return None
    if left.is_Add:
        held, free = sp.sift(left.args, lambda term: holds(term, target), binary=True)
        if len(held) == 1:
            return isolate(held[0], right - sp.Add(*free), unknown, known)
    elif left.is_Mul:
        free, held = separate(left, target)
        if free != 1:
            return isolate(held, right / free, unknown, known)
    elif isinstance(left, Part):
        return isolate(left.args[0], each(right, left.args[0].rows), unknown, known)
    elif isinstance(left, sp.log):
        return isolate(left.args[0], exp_of(sp.expand_mul(right, deep=False)), unknown, known)
    elif isinstance(left, sp.exp):
        return isolate(left.args[0], log_of(right, known), unknown, known) if right != 0 else None
    elif left.is_Pow and not holds(left.exp, target):
        if left.exp.is_Integer and left.exp != -1 and sign(left.base, known) != 1:
            return None
        return isolate(left.base, _root(right, left.exp, known), unknown, known)
    else:
        return None
    return _isolate_repeated(left, right, unknown, known)


def _root(value: Expr, order: Expr, known: Known) -> Expr:
    """Factor by factor if none is negative: sympy leaves sqrt(1 / x) alone where x may be 0."""
    powers = [factor.as_base_exp() for factor in sp.Mul.make_args(value)]
    if any(sign(base, known) != 1 for base, _ in powers):
        return value ** (1 / order)
    return sp.Mul(*(base ** (exponent / order) for base, exponent in powers))


def _isolate_repeated(left: Expr, right: Expr, unknown: Expr, known: Known) -> Expr | None:
    """The unknown stands in several places, as in log p - log(1 - p) or p / (1 - p)."""
    target = frozenset([unknown])
    bases, rest = split(left, target, known)
    if len(bases) > 1 and all(isinstance(basis, sp.log) for basis in bases):
        left, right = exp_of(left - rest), exp_of(sp.expand_mul(right - rest, deep=False))
    if len(bases) > 1 or list(bases) == [left]:
        value = sp.Dummy(real=True)
        bases, rest = split((left - value).as_numer_denom()[0], target, known)
        bases = {basis: c.xreplace({value: right}) for basis, c in bases.items()}
        rest, right = rest.xreplace({value: right}), sp.S.Zero
    if len(bases) != 1:
        return None
    [(basis, coefficient)] = bases.items()
    return None if basis == left else isolate(basis, (right - rest) / coefficient, unknown, known)


@lru_cache(maxsize=256)
def slope_of(image: Expr, variable: Expr) -> Expr:
    """The derivative of a function of the variable, with the inert scalars held constant."""
    scalars = {atom: sp.Dummy(real=True) for atom in image.atoms(Scalar)}
    return image.xreplace(scalars).diff(variable).xreplace({v: k for k, v in scalars.items()})
