"""Rewrite formulas as a numerical analyst would compute them.

A log density becomes a list of terms, with the differences that would cancel paired into the
runtime's primitives. The runtime watches the sum for any cancellation that is left.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

import sympy as sp
from sympy import Expr

from ...algebra import matrices as m
from ...algebra.logs import is_sum_of_exponentials, log_of
from ...algebra.simplify import log_terms
from ...algebra.symbols import Known, Targets, symbols_of
from ...records.expressions import LogGamma, LogNormaliser, Part, Square, Total
from .forms import as_erfc, divided_through, exponent_of, log_of_one_plus, log_of_ratio, may_vanish
from .heads import CancellingSum, primitive
from .pairing import Pairing, Term, absorb_numbers, opened, split_overflow, with_half_steps


@dataclass(frozen=True)
class Stabiliser:
    """The rewrites, with what they need to know of a formula's symbols.

    Attributes:
        whole: symbols that take whole values.
        modest: symbols that stay small beside a firm prior's, such as the data.
        updates: the definitions of symbols, in which differences may cancel.
        complements: for a probability p, the symbol that holds 1 - p to full accuracy.
        binary: whether the variable is 0 or 1, and so only picks a log, which may be of 0.
        known: the ranges of symbols.
        vanishing: symbols that may be given as 0, or as 1, though their domain is open there.
        variable: that of a family's own density, which may be asked for at many points.
    """

    whole: Targets = frozenset()
    modest: Targets = frozenset()
    updates: Mapping[Expr, Expr] = field(default_factory=dict)
    complements: Mapping[Expr, Expr] = field(default_factory=dict)
    binary: bool = False
    known: Known = field(default_factory=dict)
    vanishing: Targets = frozenset()
    variable: Expr | None = None

    def terms(self, expr: Expr) -> list[Expr]:
        """Terms that add up to a log density."""
        terms = [term for basis, c in log_terms(expr) for term in opened(Term(c, basis))]
        terms = [term._replace(basis=self._factorial(term.basis)) for term in terms]
        terms = Pairing(self.modest, self.updates).paired(terms)
        if self.variable is not None:
            terms = with_half_steps(terms)
        products = []
        for coefficient, basis, components in absorb_numbers(terms):
            for part in split_overflow(basis):
                product = self._product(coefficient, part)
                products.append(product if components is None else Total(product, components))
        return [product for product in products if product != 0]

    def value(self, expr: Expr) -> Expr:
        """An expression with each log in the form that keeps its digits."""
        if not expr.args or expr.is_Symbol or isinstance(expr, sp.MatrixSymbol):
            return expr
        if isinstance(expr, CancellingSum):
            return CancellingSum(*(term for arg in expr.args for term in self.terms(arg)))
        if isinstance(expr, LogGamma) and (factorial := self._factorial(expr)) != expr:
            return factorial
        if isinstance(expr, sp.Lt) and isinstance(expr.lhs, LogNormaliser) and expr.rhs == sp.oo:
            return primitive("converges", self.value(expr.lhs))
        if expr.is_Mul and not expr.is_Matrix:
            if (ratio := divided_through(expr)) is not None:
                return self.value(ratio)
            if (product := self._times_log(expr)) is not None:
                return product
            growing, others = sp.sift(expr.args, lambda f: isinstance(f, sp.exp), binary=True)
            if len(growing) > 1:  # exp(c) exp(-x) overflows where exp(c - x) does not
                exponent = sp.Add(*(factor.args[0] for factor in growing))
                return self.value(sp.Mul(*others)) * primitive("exp", self.value(exponent))
        if isinstance(expr, sp.log):
            return self._log(expr.args[0])
        if isinstance(expr, Square) and (centre := self._centre_of(expr)) is not None:
            return primitive("square_about", self.variable, centre, expr.args[1])
        if expr.is_Add and not expr.is_Matrix:
            unit, rest = expr.as_coeff_Add()
            if unit in (1, -1) and (exponent := exponent_of(-rest / unit)) is not None:
                return -unit * primitive("expm1", self.value(exponent))
            if (tail := as_erfc(expr)) is not None:
                return unit * primitive("erfc", self.value(tail))
            if (merged := log_of_ratio(expr)) is not None:
                return self.value(merged)
        args = tuple(map(self.value, expr.args))
        return expr if args == expr.args else expr.func(*args)

    def has_rounded_gammas(self, expr: Expr) -> bool:
        """Whether a sum has log-gammas that may cancel. Large factorials are exact enough."""
        terms = sp.Add.make_args(expr) if expr.is_Add and not expr.is_Matrix else ()
        gammas = [gamma for term in terms for gamma in term.atoms(LogGamma)]
        return len(gammas) > 1 and any(self._factorial(gamma) == gamma for gamma in gammas)

    def _centre_of(self, square: Square) -> Expr | None:
        """The m of (x - m)'L (x - m), where the variable x is a vector and L a matrix."""
        residual, weight, across = square.args
        if self.variable not in residual.args or residual.cols != 1 or across != 1:
            return None
        centre = m.minus(self.variable, residual)
        return centre if weight.is_Matrix and centre.is_symbol else None

    def _times_log(self, product: Expr) -> Expr | None:
        """c log(u) in a form that is 0 where c is 0, if u may be 0 too."""
        for log in product.args:
            if not isinstance(log, sp.log) or (coefficient := product / log).is_number:
                continue
            [argument] = log.args
            if {argument, 1 - argument} & self.complements.keys() & self.vanishing:
                _, *shares = self._log(argument).args
                return primitive("xlog_share", self.value(coefficient), *shares)
            if may_vanish(argument) or argument in self.vanishing:
                return primitive("xlogy", self.value(coefficient), argument)
            if (p := 1 - argument).is_Symbol and may_vanish(p) and p not in self.complements:
                return primitive("xlog1py", self.value(coefficient), -p)
        return None

    def _product(self, coefficient: Expr, basis: Expr) -> Expr:
        """A rounded log 2 would spoil the sum for a huge coefficient; `xlogy` widens it too."""
        if isinstance(basis, sp.log) and basis.is_number and symbols_of(coefficient) - self.modest:
            return primitive("xlogy", self.value(coefficient), basis.args[0])
        if self.binary and symbols_of(basis) & self.complements.keys():
            return primitive("where", coefficient, self.value(basis), m.ZERO)
        return self.value(coefficient * basis)

    def _log(self, argument: Expr) -> Expr:
        for p, q in self.complements.items():
            if argument in (p, 1 - p):
                return primitive("log_share", *((p, q) if argument == p else (q, p)))
        if isinstance(argument, sp.besseli | sp.besselk):
            return primitive(f"log_{type(argument).__name__}", *map(self.value, argument.args))
        unit, rest = argument.as_coeff_Add()
        if (tail := as_erfc(argument)) is not None:
            return sp.log(unit) + primitive("log_erfc", self.value(tail))
        if unit == -1 and (exponent := exponent_of(rest)) is not None:
            return self.value(exponent) + primitive("log1mexp", self.value(-exponent))
        if is_sum_of_exponentials(argument, self.known) and (unit != 1 or rest.is_Add):
            logs = (self.value(log_of(term, self.known)) for term in argument.args)
            return primitive("log_sum_exp", *logs)
        if not (argument.is_Add and unit == 1):
            return sp.log(self.value(argument))
        if (exponent := exponent_of(1 - argument)) is not None:
            return primitive("log1mexp", self.value(exponent))
        return self.value(log_of_one_plus(argument - 1))

    def _factorial(self, basis: Expr) -> Expr:
        """log Gamma(k + 1) as log k!, which the runtime looks up."""
        if not isinstance(basis, LogGamma):
            return basis
        count = basis.args[0] - 1
        if symbols_of(count) <= self.whole | self._sizes(count):
            terms = [term.as_coeff_Mul() for term in sp.Add.make_args(count)]
            if all(c.is_Integer and (x.is_Atom or isinstance(x, Part)) for c, x in terms):
                return primitive("log_factorial", count)
        return basis

    @staticmethod
    def _sizes(expr: Expr) -> Targets:
        return frozenset(s for v in symbols_of(expr) if v.is_Matrix for s in v.shape)
