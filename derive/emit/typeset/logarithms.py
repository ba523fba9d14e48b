"""Sums of logarithms as an author writes them: one fraction of powers and Gamma functions."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations, permutations

import sympy as sp
from sympy import Expr

from ...records.expressions import (
    LogDet,
    LogGamma,
    LogMultiGamma,
    LogNormaliser,
    Part,
    RowStack,
    RowSum,
    Scalar,
    Total,
)
from ...records.references import base_of
from .order import LOGARITHMS, Order, Rank, flat_factors, has_minus
from .rows import ComponentProduct, RowProduct
from .unevaluated import negated, power, product, total, unsigned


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
_PRODUCTS = {RowSum: RowProduct, Total: ComponentProduct}


def antilog(logarithm: Expr, order: Order) -> Expr:
    """What one of the `LOGARITHMS` is the logarithm of."""
    head = _EXPONENTIALS.get(logarithm.func)
    if head is GammaFunction and _is_count_plus_one(logarithm.args, order):
        return sp.factorial(logarithm.args[0] - 1, evaluate=False)
    return head(*logarithm.args) if head else logarithm.args[0]


def as_powers(exponent: Expr) -> list[Expr]:
    """The factors of the exponential of a tidied sum: a power for each logarithm, then the rest."""
    powers, rest = [], []
    for term in sp.Add.make_args(exponent):
        *multiple, last = sorted(flat_factors(term), key=lambda f: f.has(sp.log))
        if found := _multiple_of_log(term):
            powers += flat_factors(power(found[1].args[0], found[0]))
        elif type(last) in _PRODUCTS and last.args[0].has(sp.log) and multiple in ([], [-1]):
            body = negated(last.args[0]) if multiple else last.args[0]
            powers.append(_PRODUCTS[type(last)](product(as_powers(body)), *last.args[1:]))
        elif _is_sum_of_logs(last):
            powers.append(power(product(as_powers(last)), product(multiple)))
        else:
            rest.append(term)
    return [*powers, sp.exp(total(rest), evaluate=False)] if rest else powers


def gathered(terms: Sequence[Expr], order: Order) -> list[Expr]:
    """Logarithms of one kind that share a coefficient, as the logarithm of one fraction."""
    groups: dict[tuple[Expr, type], list[tuple[Expr, Expr]]] = defaultdict(list)
    rest = []
    for term in _symmetric_betas(_as_factorials(terms, order)):
        if found := _multiple_of_log(term):
            coefficient, value = found[0], antilog(found[1], order)
            kind = sp.factorial if isinstance(value, sp.factorial) else type(found[1])
            groups[unsigned(coefficient), kind].append((term, value))
        else:
            rest.append(term)
    alone = [members[0][0] for members in groups.values() if len(members) == 1]
    for (coefficient, _), members in groups.items():
        if len(members) > 1:
            above, below = _cancelled(
                [value for term, value in members if not has_minus(term)],
                [value for term, value in members if has_minus(term)],
            )
            if not above:
                coefficient, above, below = negated(coefficient), below, []
            rest.append(product([coefficient, sp.log(_fraction(above, below), evaluate=False)]))
    return rest + _paired_powers(alone, order)


def _as_factorials(terms: Sequence[Expr], order: Order) -> list[Expr]:
    """Beside factorials, log Gamma(n + 2) as log(n + 1) + log n!, so that it can meet them."""
    logs = [term.as_coeff_Mul() for term in terms]
    if not any(
        isinstance(log, LogGamma) and _is_count_plus_one(log.args, order) for _, log in logs
    ):
        return list(terms)
    result = list(terms)
    for term, (number, log) in zip(terms, logs, strict=True):
        if isinstance(log, LogGamma) and _is_count_plus_one([lower := log.args[0] - 1], order):
            result[result.index(term)] = number * sp.log(lower)
            if -(factorial := number * LogGamma(lower)) in result:
                result.remove(-factorial)
            else:
                result.append(factorial)
    return result


def _symmetric_betas(terms: Sequence[Expr]) -> Iterator[Expr]:
    """The terms, with 2 log Gamma(a) as two if log Gamma(2 a) makes a Beta function of them."""
    for term in terms:
        number, log = term.as_coeff_Mul()
        is_twice = abs(number) == 2 and isinstance(log, LogGamma)
        if is_twice and -number / 2 * LogGamma(2 * log.args[0]) in terms:
            yield from [term / 2] * 2
        else:
            yield term


def _is_count_plus_one(args: Sequence[Expr], order: Order) -> bool:
    """Whether the argument of a Gamma function is 1 more than a sum of whole data."""
    stacks = {s: v.args[0] for s, v in order.statistics.items() if isinstance(v, RowStack)}
    whole = {*order.model.whole, *(s for s, row in stacks.items() if row in order.model.whole)}
    number, terms = args[0].as_coeff_add()
    names = (term.as_coeff_Mul() for term in terms)
    return (len(args), number) == (1, 1) and all(
        k.is_Integer and base_of(name.args[0] if isinstance(name, Part) else name) in whole
        for k, name in names
    )


def _multiple_of_log(term: Expr) -> tuple[Expr, Expr] | None:
    """The coefficient and the logarithm, if the term holds exactly one."""
    logs, others = sp.sift(flat_factors(term), lambda f: isinstance(f, LOGARITHMS), binary=True)
    return (product(others), logs[0]) if len(logs) == 1 else None


def _is_sum_of_logs(expr: Expr) -> bool:
    return expr.is_Add and all(map(_multiple_of_log, expr.args))


def _fraction(above: list[Expr], below: list[Expr]) -> Expr:
    return product([*above, *(power(value, -1) for value in below)])


def _cancelled(above: list[Expr], below: list[Expr]) -> tuple[list[Expr], list[Expr]]:
    """A fraction's factors, with Gamma functions and factorials put in shorter ways."""
    while any(
        rule(*sides)
        for rule in (_binomial, _beta, _shift)
        for sides in permutations([above, below])
    ):
        pass
    return above, below


def _arguments(head: type[Expr], factors: list[Expr]) -> list[Expr]:
    return [f.args[0] for f in factors if isinstance(f, head) and len(f.args) == 1]


def _take(head: type[Expr], argument: Expr, factors: list[Expr]) -> None:
    factors.remove(next(f for f in factors if isinstance(f, head) and f.args == (argument,)))


def _pair_and_sum(head: type[Expr], pairs: list[Expr], sums: list[Expr]) -> tuple[Expr, ...]:
    """Take f(a) f(b) from one side and f(a + b) from the other, and return a, b and a + b.

    Where there is a choice, a and b have the fewest names in common, as successes and failures do.
    """
    choices = combinations(_arguments(head, pairs), 2)
    for pair in sorted(choices, key=lambda pair: len(pair[0].free_symbols & pair[1].free_symbols)):
        for both in _arguments(head, sums):
            if sum(pair) - both == 0:
                for argument, factors in zip((*pair, both), (pairs, pairs, sums), strict=True):
                    _take(head, argument, factors)
                return *pair, both
    return ()


def _binomial(above: list[Expr], below: list[Expr]) -> bool:
    """n! / (k! (n - k)!) is a binomial. As each rule here, it changes the lists and says if so."""
    if found := _pair_and_sum(sp.factorial, below, above):
        above.append(sp.binomial(found[2], min(found[:2], key=sp.count_ops), evaluate=False))
    return bool(found)


def _beta(above: list[Expr], below: list[Expr]) -> bool:
    if found := _pair_and_sum(GammaFunction, above, below):
        above.append(BetaFunction(*sorted(found[:2], key=_successes_first)))
    return bool(found)


def _successes_first(argument: Expr) -> tuple[bool, str]:
    """The order of a Beta function's arguments: a + y before b + n - y, and else by name."""
    subtracts = any(has_minus(term) for term in sp.Add.make_args(argument) if not term.is_Number)
    return subtracts, min(map(str, argument.free_symbols), default="")


def _shift(above: list[Expr], below: list[Expr]) -> bool:
    """Gamma(x + 1) / Gamma(x) is x."""
    for low in _arguments(GammaFunction, below):
        for high in _arguments(GammaFunction, above):
            if high - low == 1:
                _take(GammaFunction, high, above)
                _take(GammaFunction, low, below)
                above.append(low)
                return True
    return False


def _paired_powers(terms: list[Expr], order: Order) -> list[Expr]:
    """a log b - a_n log b_n, from a prior and its posterior, as the logarithm of one fraction."""
    powers = {}
    for term in terms:
        if found := _multiple_of_log(term):
            exponent, base = found[0], antilog(found[1], order)
            named = base.is_Symbol and exponent.as_coeff_Mul()[1].is_Symbol
            if named and order.rank(term) <= Rank.UPDATE:
                powers[term] = power(base, exponent)
    if sorted(map(has_minus, powers)) != [False, True]:
        return terms
    ratio = sp.log(product(powers.values()), evaluate=False)
    return [ratio, *(term for term in terms if term not in powers)]
