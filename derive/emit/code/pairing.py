"""The terms of a log density, with those that would cancel paired into one."""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import sympy as sp
from sympy import Expr

from ...algebra import matrices as m
from ...algebra.components import has_parts
from ...algebra.simplify import log_terms, size, tidy
from ...algebra.substitute import substitute
from ...algebra.symbols import Targets, symbols_of
from ...records.expressions import LogDet, LogGamma, LogMultiGamma, Total
from .forms import log_of_one_plus, summands
from .heads import primitive


class Term(NamedTuple):
    """coefficient * basis, summed over `components` if that is set."""

    coefficient: Expr
    basis: Expr
    components: Expr | None = None


@dataclass(frozen=True)
class Pairing:
    """Finds the pairs. Its attributes are as in `Stabiliser`."""

    modest: Targets
    updates: Mapping[Expr, Expr]

    def paired(self, terms: list[Term]) -> list[Term]:
        """Pair off terms, first those whose arguments differ least."""
        offers = []
        for j, k in itertools.permutations(range(len(terms)), 2):
            same = terms[j].components == terms[k].components
            if same and (offer := self._pair(terms[j], terms[k])):
                change, replacement = offer
                offers.append(
                    (len(symbols_of(change) - self.modest), size(change), j, k, replacement)
                )
        kept: dict[int, list[Term]] = {}
        for *_, j, k, replacement in sorted(offers, key=lambda offer: offer[:4]):
            if j not in kept and k not in kept:
                kept[j], kept[k] = replacement, []
        return [new for k, term in enumerate(terms) for new in kept.get(k, [term])]

    def _pair(self, first: Term, second: Term) -> tuple[Expr, list[Term]] | None:
        """Rewrite f(u) and f(u + change) together, if that is what the two terms hold."""
        head = type(first.basis)
        if head is not type(second.basis) or head not in (LogGamma, LogMultiGamma, sp.log, LogDet):
            return None
        start, end, flip = first.basis.args[0], self._written_out(second.basis.args[0]), 1
        if head is LogDet and isinstance(end, sp.Inverse):
            start, end, flip = m.inverse(start), end.arg, -1
        if start.is_number or m.shape(start) != m.shape(end):
            return None
        before = self._written_out(start)
        change = m.minus(end, before)
        if not set(summands(before)) - {m.ONE} <= set(summands(end)) and not change.is_Number:
            return None
        net = tidy(self._written_out(first.coefficient + second.coefficient))
        if head in (LogGamma, LogMultiGamma):
            name = "log_rising" if head is LogGamma else "log_multirising"
            rising = primitive(name, start, change, *first.basis.args[1:])
            return (change, [second._replace(basis=rising)]) if net == 0 else None
        cancels = symbols_of(self._written_out(first.coefficient)) - symbols_of(net) - self.modest
        if not cancels or (not change.is_Matrix and change.is_nonpositive):
            return None
        if head is LogDet:
            ratio = flip * primitive("log_det_ratio", start, change)
        else:
            ratio = log_of_one_plus(change / start)
        return change, [
            Term(-first.coefficient, ratio, first.components),
            second._replace(coefficient=net),
        ]

    def _written_out(self, expr: Expr) -> Expr:
        return substitute(expr, self.updates) if symbols_of(expr) & self.updates.keys() else expr


def opened(term: Term) -> list[Term]:
    """A total as its summand's terms, so that they can be paired."""
    if not isinstance(term.basis, Total) or has_parts(term.coefficient):
        return [term]
    summand, components = term.basis.args
    return [Term(term.coefficient * c, basis, components) for basis, c in log_terms(summand)]


def split_overflow(basis: Expr) -> tuple[Expr, ...]:
    """In log(k I(x)) or log(k + exp(u)), set apart what may overflow though its log does not."""
    if isinstance(basis, sp.log):
        (value,) = basis.args
        rest, wild = value.as_independent(sp.besseli, sp.besselk, sp.exp)
        if value.is_Mul and rest != 1 and isinstance(wild, sp.besseli | sp.besselk):
            return sp.log(rest), sp.log(wild)
        if value.is_Add and rest != 1 and rest.is_positive and isinstance(wild, sp.exp):
            return sp.log(rest), sp.log(1 + wild / rest)
    return (basis,)


def with_half_steps(terms: list[Term]) -> list[Term]:
    """c log_rising(a, 1/2) - c log(k a) / 2 as one function of a and the log of the number k."""
    for rising, other in itertools.permutations(terms, 2):
        if not isinstance(other.basis, sp.log) or rising.coefficient != -2 * other.coefficient:
            continue
        start = rising.basis.args[1] if len(rising.basis.args) > 1 else m.ONE
        if start.is_Matrix or rising.basis != primitive("log_rising", start, sp.S.Half):
            continue
        if (multiple := other.basis.args[0] / start).is_number:
            kept = [term for term in terms if term not in (rising, other)]
            alike = [t for t in kept if t.basis.is_number and t.coefficient == other.coefficient]
            constant = sp.log(multiple * sp.Mul(*(sp.exp(term.basis) for term in alike)))
            return [
                rising._replace(basis=primitive("log_half_step", start)),
                other._replace(basis=constant),
                *(term for term in kept if term not in alike),
            ]
    return terms


def absorb_numbers(terms: list[Term]) -> list[Term]:
    """c log x - c log 2 as c log(x / 2), which is shorter and rounds no log."""
    for number, other in itertools.permutations(terms, 2):
        logs = isinstance(number.basis, sp.log) and isinstance(other.basis, sp.log)
        if not (logs and number.basis.is_number) or number.coefficient.is_number:
            continue
        power = number.coefficient / other.coefficient
        if power in (1, -1) and not other.basis.is_number:
            merged = sp.log(other.basis.args[0] * number.basis.args[0] ** power)
            kept = [term for term in terms if term is not number]
            return [term._replace(basis=merged) if term is other else term for term in kept]
    return terms
