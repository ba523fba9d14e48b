"""Name the posterior's parameters after the prior's: b becomes b_n, and mu0 becomes mu_n."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

import sympy as sp
from sympy import Expr

from ..algebra import matrices as m
from ..algebra.simplify import tidy
from ..algebra.squares import Piece
from ..algebra.substitute import substitute
from ..algebra.symbols import by_name, holds, separate, symbols_of
from ..algebra.terms import split
from ..families.family import Domain
from ..ranges import REAL, Range, value_range
from ..solution import Update
from .workspace import Workspace, range_of

# What a textbook calls a parameter for which the prior has no name of its own.
_LETTERS = {
    "shape": "a", "rate": "b", "scale": "b", "sd": "s", "var": "v", "precision": "tau",
    "df": "nu", "cov": "S", "rowcov": "V",
}  # fmt: skip
_MATRIX_LETTERS = {"precision": "Lambda", "scale": "Psi"}


@dataclass
class Updater:
    """Names the parameters of one latent's posterior.

    Attributes:
        args: the prior's arguments, if the posterior is in its family.
        checked: whether the parameters must lie in their domains, as a truncated kernel's need not.
    """

    latent: Expr
    args: Mapping[str, Expr]
    space: Workspace
    checked: bool = True
    renamed: dict[Expr, Expr] = field(default_factory=dict)

    def parameter(
        self, key: str, value: Expr, domain: Domain, squares: tuple[Piece, ...] = ()
    ) -> Expr:
        """`value`, with a name in place of all of it that is free of latents."""
        space = self.space
        if not space.naming or value == self.args.get(key) or symbols_of(value) <= space.constants:
            return value
        own, held = _apart(value, space)
        if symbols_of(own) <= space.constants:
            return self._coefficients(key, value)
        values = range_of(domain) if self.checked else value_range(own, space.known)
        if self.checked:
            self._require(own, domain)
        if (named := self._after_prior(key, value, values, squares)) is not None:
            return named
        if held != 1 and symbols_of(own) <= set(space.counts.values()):
            return value
        stem = (_MATRIX_LETTERS if own.is_Matrix else {}).get(key) or _LETTERS.get(key, key)
        stem = self.latent.name if key in ("mean", "loc", "mu") else stem
        full = f"{self.latent.name}_{key}"
        stems = [full] if stem in space.taken and stem != self.latent.name else [stem, full]
        return m.times(
            held, self.define(stems, own, values if held == 1 or values[0] >= 0 else REAL, squares)
        )

    def _coefficients(self, key: str, value: Expr) -> Expr:
        """Name each coefficient of a sum in the other latents."""
        if value.is_Matrix or not value.is_Add:
            return value
        bases, rest = split(value, self.space.latents, self.space.known)
        terms = []
        for basis, coefficient in [(sp.S.One, rest), *bases.items()]:
            if not coefficient.is_Atom:
                values = value_range(coefficient, self.space.known)
                coefficient = self.define(
                    [f"{self.latent.name}_{key}"], coefficient, values, strict=False
                )
            terms.append(coefficient * basis)
        return sp.Add(*terms)

    def _after_prior(
        self, key: str, value: Expr, values: Range, squares: tuple[Piece, ...]
    ) -> Expr | None:
        """If the prior's argument is a power of one constant of its own, update that constant."""
        if key not in self.args:
            return None
        arg = substitute(self.args[key], self.renamed)
        if len(own := by_name(symbols_of(arg) & self.space.hyperparameters)) != 1:
            return None
        [constant], (scalar, word) = own, m.as_product(arg)
        if constant.is_Matrix:
            if word not in (
                (constant,),
                (m.inverse(constant),) if m.is_symmetric(constant) else (),
            ):
                return None
            new = m.times(1 / scalar, value)
            new, squares = (
                (new, squares if scalar == 1 else ())
                if word == (constant,)
                else (m.inverse(new), ())
            )
            if scalar != 1 and not m.is_symmetric(constant):
                return None
        else:
            multiple, power = separate(scalar, frozenset([constant]))
            base, exponent = power.as_base_exp()
            ratio, other = m.factored(value) if value.is_Matrix else (value, None)
            is_power = (
                base == constant
                and exponent.is_Rational
                and (exponent == 1 or values[0] >= 0 or word)
            )
            if not is_power or (value.is_Matrix and m.as_product(other)[1] != word):
                return None
            new = tidy((ratio / multiple) ** (1 / exponent))
            if arg != constant:
                positive = (values[0] >= 0 or word) and multiple.is_positive
                values = (0.0, float("inf")) if positive else REAL
        if holds(new, self.space.latents):
            return None
        stem = re.sub(r"(?<=[^\d_])_?0$", "", constant.name)
        self.renamed[constant] = self.define([stem, constant.name], new, values, squares)
        return substitute(self.args[key], self.renamed)

    def define(
        self,
        stems: list[str],
        value: Expr,
        values: Range,
        squares: tuple[Piece, ...] = (),
        strict: bool = True,
    ) -> Expr:
        """Record an update. A row is stored as a column."""
        if value.is_Matrix and value.rows == 1:
            return m.transpose(self.define(stems, m.transpose(value), values))
        symbol = self.space.symbol(
            self.space.fresh(*stems, suffix="_n"), value, values, strict and self.checked
        )
        self.space.updates.append(Update(symbol, value, squares))
        if self.space.improper and m.is_symmetric(symbol) and symbol.is_Matrix:
            self.space.require(symbol)
        return symbol

    def _require(self, value: Expr, domain: Domain) -> None:
        """Record what can't be proved about a parameter, for the generated code to check."""
        if value.is_Matrix:
            if domain.structure != "definite":
                return
            value = m.as_product(value)[0]
        elif domain.lower != 0 or domain.closed[0]:
            if (
                domain.lower.is_finite
                and domain.lower != 0
                and not (value - domain.lower).is_positive
                and domain.lower.is_Rational
            ):
                self.space.require(value > domain.lower)
            return
        if domain.upper.is_finite:
            return
        for factor in sp.Mul.make_args(value):
            base = factor.base if factor.is_Pow else factor
            if not base.is_positive and not base.is_number:
                self.space.require(base > 0 if value.as_coeff_Mul()[0] > 0 else value > 0)


def _apart(value: Expr, space: Workspace) -> tuple[Expr, Expr]:
    """A value as (what is free of latents) * (what holds them)."""
    scalar, matrix = m.factored(value) if value.is_Matrix else (value, sp.S.One)
    free, held = separate(scalar, space.latents)
    if holds(matrix, space.latents):
        return free, m.times(held, matrix)
    return (value if held == 1 else m.times(free, matrix)), held
