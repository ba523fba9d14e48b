"""Logs of products as sums of logs, with each factor's sign accounted for, and back."""

from __future__ import annotations

import sympy as sp
from sympy import Expr

from ..records.expressions import LogGamma, Scalar
from .simplify import shielded
from .symbols import Known, Targets, atoms_of, holds, sign, symbols_of


def log_gamma(x: Expr) -> Expr:
    if x.is_Integer and 0 < x < 4 or x == sp.S.Half:
        return sp.loggamma(x)
    return LogGamma(x)


def log_of(value: Expr, known: Known) -> Expr:
    """The log of a value that is positive, as a sum with one term for each factor."""
    factors = sp.Mul.make_args(value)
    signs = [sign(factor, known) for factor in factors]
    if signs.count(None) == 1:  # the product's sign settles the last one
        signs[signs.index(None)] = (-1) ** signs.count(-1)
    return sp.Add(*(_log_magnitude(f, s, known) for f, s in zip(factors, signs, strict=True)))


def _log_magnitude(factor: Expr, its_sign: int | None, known: Known) -> Expr:
    if isinstance(factor, sp.exp):
        return factor.args[0]
    if factor.is_Pow:
        base, exponent = factor.args
        if base == 0:  # 0 where the exponent is 0, and -inf elsewhere
            return sp.log(factor)
        if not exponent.is_Integer:
            return exponent * log_of(base, known)
        if exponent % 2 == 0 or its_sign is None:
            its_sign = sign(base, known)
        return exponent * _log_magnitude(base, its_sign, known)
    if isinstance(factor, sp.gamma):
        return log_gamma(factor.args[0])
    if isinstance(factor, sp.factorial):
        return log_gamma(factor.args[0] + 1)
    if isinstance(factor, sp.beta):
        a, b = factor.args[0], factor.args[-1]
        return log_gamma(a) + log_gamma(b) - log_gamma(a + b)
    if isinstance(factor, sp.binomial):
        n, k = factor.args
        return log_gamma(n + 1) - log_gamma(k + 1) - log_gamma(n - k + 1)
    if factor.is_Rational and factor != 0:
        return sp.log(abs(factor.p)) - sp.log(factor.q)
    return sp.log(sp.Abs(factor) if its_sign is None else its_sign * factor)


def split_logs(expr: Expr, known: Known) -> Expr:
    """Apply `log_of` to each log in an expression."""
    changes = {}
    for log in atoms_of(expr, sp.log):
        [argument] = log.args
        fractions = argument.is_Add and any(sp.denom(term).is_Add for term in argument.args)
        if fractions and not is_sum_of_exponentials(argument, known):
            argument = shielded(sp.together, argument)  # 1 - 1 / (1 + u) would lose a small u
        if not (argument.is_Atom or argument.is_Add):
            changes[log] = log_of(split_logs(argument, known), known)
    changes = {log: value for log, value in changes.items() if value != log}
    return expr.xreplace(changes) if changes else expr


def exp_of(expr: Expr) -> Expr:
    """The exponential of a sum, with its logs turned back into factors."""
    factors, others = [], []
    for term in sp.Add.make_args(expr):
        logs = [factor for factor in sp.Mul.make_args(term) if isinstance(factor, sp.log)]
        if len(logs) == 1 and not _is_huge(term / logs[0]):
            factors.append(logs[0].args[0] ** (term / logs[0]))
        else:
            others.append(term)
    exponent = sp.Add(*others)
    return sp.Mul(*factors) * sp.exp(exponent, evaluate=not exponent.has(Scalar, sp.log))


def _is_huge(exponent: Expr) -> bool:
    """Whether sympy, raising a number to this power, might never finish."""
    return bool(exponent.is_Rational and max(abs(exponent.p), exponent.q) > 10_000)


def logistic(log_odds: Expr) -> Expr:
    """The probability with these log odds. Their logs are not turned into powers."""
    return 1 / (1 + sp.exp(-log_odds, evaluate=not log_odds.has(sp.log)))


def logit(probability: Expr) -> Expr | None:
    """The log odds of a probability that `logistic` wrote, and None for any other."""
    odds_against = 1 / probability - 1
    return -odds_against.args[0] if isinstance(odds_against, sp.exp) else None


def is_sum_of_exponentials(total: Expr, known: Known) -> bool:
    """Whether no term of a sum is negative, and one may overflow or underflow."""
    if not total.is_Add:
        return False
    factors = [factor for term in total.args for factor in sp.Mul.make_args(term)]
    powers, others = sp.sift(factors, lambda f: f.is_Pow and not f.exp.is_number, binary=True)
    signed = (*others, *(power.base for power in powers))
    exponentials = (f.has(sp.exp) and not isinstance(f, sp.log) for f in others)
    return bool(powers or any(exponentials)) and all(sign(part, known) == 1 for part in signed)


def as_weighted_mean(value: Expr) -> Expr:
    """(a + b exp(L)) / (1 + exp(L)) as a / (1 + exp(L)) + b / (1 + exp(-L)), for a symbol L.

    That is finite for any L. A value of another form is returned as it is.
    """
    exponents = {symbol for power in value.atoms(sp.exp) for symbol in symbols_of(power)}
    if value.is_Matrix or len(exponents) != 1:
        return value
    [log_odds], odds = exponents, sp.Dummy(positive=True)
    ratio = value.xreplace({sp.exp(log_odds): odds, sp.exp(-log_odds): 1 / odds})
    if ratio.has(log_odds):
        return value
    line = shielded(sp.cancel, ratio * (1 + odds))
    if not line.is_polynomial(odds) or sp.degree(line, odds) > 1:
        return value
    off, on = line.subs(odds, 0), line.diff(odds)
    return off / (1 + sp.exp(log_odds)) + on / (1 + sp.exp(-log_odds))


def shift_gammas(expr: Expr, keeping: Targets = frozenset()) -> Expr:
    """Use Gamma(x + 1) = x Gamma(x), so that log-gammas a whole step apart cancel.

    Those that hold a name in `keeping` stay, since a family is known by them.
    """
    changes = {}
    present = {term for term in atoms_of(expr, LogGamma) if not holds(term, keeping)}
    for term in present:
        below = term.args[0] - 1
        if LogGamma(below) in present:
            changes[term] = LogGamma(below) + sp.log(below)
    return expr.xreplace(changes)
