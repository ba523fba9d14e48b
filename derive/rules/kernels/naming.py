"""Name the posterior's parameters after the prior's: b becomes b_n, and mu0 becomes mu_n."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import sympy as sp
from sympy import Expr

from ...algebra import matrices as m
from ...algebra.logs import log_of, logistic
from ...algebra.simplify import shielded, tidy
from ...algebra.squares import Piece
from ...algebra.substitute import substitute
from ...algebra.symbols import holds, separate, symbols_of
from ...algebra.terms import split
from ...records.family import Domain
from ...records.quantities import Update
from ...records.ranges import POSITIVE, REAL, Range, range_of, value_range
from ...records.references import base_of
from ..workspace import Workspace

Pieces = tuple[Piece, ...]

# What a textbook calls a parameter for which the prior has no name of its own.
_LETTERS = {
    "shape": "a", "rate": "b", "scale": "b", "sd": "s", "var": "v", "precision": "tau",
    "df": "nu", "cov": "S", "rowcov": "V",
}  # fmt: skip
_MATRIX_LETTERS = _LETTERS | {"precision": "Lambda", "scale": "Psi"}
_LOCATIONS = ("mean", "loc", "mu")


@dataclass
class Updater:
    """Names the parameters of one latent's posterior.

    Attributes:
        args: the prior's arguments, if the posterior is in its family.
        checked: whether the parameters must lie in their domains, as a truncated kernel's need not.
        renamed: the update that stands in for each of the prior's constants so far.
        updates, requirements: the names that it has given, and what they must satisfy.
    """

    latent: Expr
    args: Mapping[str, Expr]
    space: Workspace
    checked: bool = True
    renamed: dict[Expr, Expr] = field(default_factory=dict)
    updates: list[Update] = field(default_factory=list)
    requirements: list[sp.Basic] = field(default_factory=list)

    def parameter(self, key: str, value: Expr, domain: Domain, squares: Pieces = ()) -> Expr:
        """`value`, with a name in place of all of it that is free of latents."""
        space = self.space
        if not space.naming or value == self.args.get(key) or _needs_no_name(value, space):
            return value
        if domain.ends == (0, 1) and not value.is_Matrix and value.has(sp.exp):
            return self._by_log_odds(value)
        own, held = apart(value, space)
        if _needs_no_name(own, space):
            return self._name_coefficients(key, value)
        values = range_of(domain) if self.checked else value_range(own, space.known)
        if self.checked:
            self.requirements += _lower_bounds(own, domain)
        if (named := self._after_prior(key, value, values, squares)) is not None:
            return named
        if held != 1 and symbols_of(own) <= space.counts:
            return value  # sigma2 / n reads best as it is
        values = values if held == 1 or values[0] >= 0 else REAL
        return m.times(held, self.define(self._stems(key, own), own, values, squares))

    def define(
        self,
        stems: list[str],
        value: Expr,
        values: Range,
        squares: Pieces = (),
        strict: bool = True,
    ) -> Expr:
        """Make an update under the first free name, and return its symbol."""
        space = self.space
        if value.is_Matrix and value.rows == 1:  # a row is stored as a column
            return m.transpose(self.define(stems, m.transpose(value), values))
        if not value.is_Matrix:
            earlier = (*space.updates, *self.updates)
            value = value.xreplace({u.value: u.symbol for u in earlier if u.value.is_Add})
        name = space.names.fresh(*stems, suffix=space.names.suffix)
        symbol = space.names.symbol(name, value, values, strict and self.checked)
        self.updates.append(Update(symbol, value, squares))
        if space.improper and symbol.is_Matrix and m.is_symmetric(symbol):
            self.requirements.append(symbol)
        return symbol

    def annotate(self, symbol: Expr, **facts: Any) -> None:
        """Set further fields of the update with this symbol, if there is one."""
        self.updates = [replace(u, **facts) if u.symbol == symbol else u for u in self.updates]

    def _by_log_odds(self, probability: Expr) -> Expr:
        """Name the log odds, which keep their digits where a probability would round to 1."""
        odds = tidy(shielded(sp.together, probability / (1 - probability)))
        return self.probability(log_of(odds, self.space.known))

    def probability(self, log_odds: Expr) -> Expr:
        """The probability with these log odds, which get a name if they hold no latent."""
        space = self.space
        if space.naming and not holds(log_odds, space.latents):
            log_odds = self.define(["L"], log_odds, REAL)
            self.annotate(log_odds, log_odds=True)
        return logistic(log_odds)

    def _stems(self, key: str, value: Expr) -> list[str]:
        """Names for a parameter. A letter that the model uses for something else gets a number."""
        if key in _LOCATIONS:
            return [base_of(self.latent).name]
        letter = (_MATRIX_LETTERS if value.is_Matrix else _LETTERS).get(key, key)
        numbered = [
            name for k in range(2, 40) if (name := f"{letter}{k}") not in self.space.names.taken
        ]
        return numbered if letter in self.space.names.taken else [letter, *numbered]

    def _name_coefficients(self, key: str, value: Expr) -> Expr:
        """Name each coefficient of a sum in the other latents."""
        if not value.is_Add:
            return value
        bases, rest = split(value, self.space.latents, self.space.known)
        stem, terms = f"{base_of(self.latent).name}_{key}", []
        for basis, coefficient in [(m.ONE, rest), *bases.items()]:
            if not (coefficient.is_Atom or (-coefficient).is_Atom):
                values = value_range(coefficient, self.space.known)
                coefficient = self.define([stem], coefficient, values, strict=False)
            terms.append(coefficient * basis)
        return sp.Add(*terms)

    def _after_prior(self, key: str, value: Expr, values: Range, squares: Pieces) -> Expr | None:
        """If the prior's argument is a power of one constant of its own, update that constant."""
        arg = substitute(self.args.get(key, m.ONE), self.renamed)
        if len(own := symbols_of(arg) & self.space.names.hyperparameters) != 1:
            return None
        [constant] = own
        if arg == constant:
            new = value
        elif constant.is_Matrix:
            new = _matrix_for(constant, arg, value)
        else:
            positive = value.is_Matrix or values[0] >= 0
            new = _scalar_for(constant, arg, value, positive)
            values = POSITIVE if positive and constant.is_positive else REAL
        if new is None or holds(new, self.space.latents):
            return None
        stem = re.sub(r"(?<=[^\d_])_?0$", "", constant.name)
        squares = squares if arg == constant else ()
        self.renamed[constant] = self.define([stem, constant.name], new, values, squares)
        return substitute(self.args[key], self.renamed)


def _needs_no_name(value: Expr, space: Workspace) -> bool:
    """Whether it holds only constants. A single observation's design is among those, and a matrix
    that is made from it has a name all the same: it must be factorised, and may be singular."""
    is_made = value.is_Matrix and len(value.atoms(sp.MatrixSymbol, sp.Transpose)) > 1
    if is_made and any(reduction.method == "single" for reduction in space.reductions):
        return False
    return symbols_of(value) <= space.names.constants


def _matrix_for(constant: Expr, arg: Expr, value: Expr) -> Expr | None:
    """The definite matrix for which a multiple of it, or of its inverse, has this value."""
    scalar, word = m.as_product(arg)
    if not m.is_symmetric(constant) or word not in ((constant,), (m.inverse(constant),)):
        return None
    new = m.times(1 / scalar, value)
    return new if word == (constant,) else m.inverse(new)


def _scalar_for(constant: Expr, arg: Expr, value: Expr, positive: bool) -> Expr | None:
    """The number for which a multiple of a power of it has this value."""
    scalar, word = m.as_product(arg)
    multiple, power = separate(scalar, frozenset([constant]))
    base, exponent = power.as_base_exp()
    ratio, matrix = m.factored(value) if value.is_Matrix else (value, m.ONE)
    is_power = base == constant and exponent.is_Rational and (exponent == 1 or positive)
    if not is_power or m.as_product(matrix)[1] != word or (positive and not multiple.is_positive):
        return None
    return tidy((ratio / multiple) ** (1 / exponent))


def _lower_bounds(value: Expr, domain: Domain) -> Iterator[sp.Basic]:
    """What can't be proved of a parameter's lower bound, for the generated code to check."""
    if value.is_Matrix:
        value, lower = m.as_product(value)[0], m.ZERO if domain.structure == "definite" else -sp.oo
    else:
        lower = -sp.oo if domain.closed[0] or domain.upper.is_finite else domain.lower
    if not lower.is_Rational:
        return
    if lower != 0 or value.could_extract_minus_sign():
        yield value > lower
        return
    for factor in sp.Mul.make_args(value):
        base, exponent = factor.as_base_exp()
        base = factor if exponent.is_even and not base.is_nonnegative else base
        radius = base.is_Add and all(term.is_Pow and term.exp == 2 for term in base.args)
        if not radius:  # a radius of 0 is the proper limit in which no direction is favoured
            yield sp.true if base.is_positive else base > 0


def apart(value: Expr, space: Workspace) -> tuple[Expr, Expr]:
    """A value as (what is free of latents) * (what holds them)."""
    scalar, matrix = m.factored(value) if value.is_Matrix else (value, m.ONE)
    free, held = separate(scalar, space.latents)
    if holds(matrix, space.latents):
        return free, m.times(held, matrix)
    return (value if held == 1 else m.times(free, matrix)), held
