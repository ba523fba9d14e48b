"""What a family is: a density, its support and the domains of its parameters."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import sympy as sp
from sympy import Expr


@dataclass(frozen=True)
class Domain:
    """The values that a name may take. For a vector, the bounds hold for each component."""

    lower: Expr = -sp.oo
    upper: Expr = sp.oo
    closed: tuple[bool, bool] = (False, False)
    whole: bool = False
    structure: Literal["simplex", "definite"] | None = None

    def __str__(self) -> str:
        left, right = "(["[self.closed[0]], ")]"[self.closed[1]]
        interval = f"in {left}{self.lower}, {self.upper}{right}".replace("oo", "inf")
        return f"a whole number {interval}" if self.whole else interval

    @property
    def ends(self) -> tuple[Expr, Expr]:
        return self.lower, self.upper

    @property
    def is_binary(self) -> bool:
        """Whether it is the whole numbers from 0 to 1."""
        return self.whole and self.ends == (0, 1)

    @property
    def is_switch(self) -> bool:
        """Whether it is two whole numbers, one after the other."""
        return self.whole and self.upper - self.lower == 1

    def symbol(self, name: str) -> sp.Symbol:
        """A scalar symbol that knows its sign, as far as the bounds show it."""
        if not self.lower.is_nonnegative:
            return sp.Symbol(name, real=True)
        if self.lower.is_positive or not self.closed[0]:
            return sp.Symbol(name, positive=True)
        return sp.Symbol(name, nonnegative=True)

    def relations(self, value: Expr) -> list[sp.Rel]:
        """That a scalar is within the finite bounds, unevaluated."""
        signs = (">=" if self.closed[0] else ">", "<=" if self.closed[1] else "<")
        ends = zip(self.ends, signs, strict=True)
        return [sp.Rel(value, end, op, evaluate=False) for end, op in ends if not end.is_infinite]

    def edges(self, end: str) -> tuple[Expr, ...]:
        """The bounds that the "lower" or "upper" end is the tightest of: a and b for min(a, b)."""
        bound = getattr(self, end)
        return bound.args if isinstance(bound, sp.Max if end == "lower" else sp.Min) else (bound,)

    def is_empty(self) -> bool:
        """Whether numeric bounds leave no value."""
        return bool(self.lower > self.upper or (self.lower == self.upper and not all(self.closed)))

    def meet(self, other: Domain) -> Domain:
        """The values in both domains, whose bounds are numbers."""
        lower, low_open = max((d.lower, not d.closed[0]) for d in (self, other))
        upper, high_closed = min((d.upper, d.closed[1]) for d in (self, other))
        closed = (not low_open and lower != -sp.oo, high_closed and upper != sp.oo)
        structure = self.structure or other.structure
        return Domain(lower, upper, closed, self.whole or other.whole, structure)

    def join(self, other: Domain) -> Domain:
        """The narrowest domain that holds both, whose bounds are numbers."""
        lower, low_open = min((d.lower, not d.closed[0]) for d in (self, other))
        upper, high_closed = max((d.upper, d.closed[1]) for d in (self, other))
        structure = self.structure if self.structure == other.structure else None
        whole = self.whole and other.whole
        return Domain(lower, upper, (not low_open, high_closed), whole, structure)

    def tightened(self) -> Domain:
        """The same values. If they are whole, each finite end becomes the outermost of them."""
        if not self.whole:
            return self
        lower = -_last_whole(-self.lower, self.closed[0])
        upper = _last_whole(self.upper, self.closed[1])
        closed = not lower.is_infinite, not upper.is_infinite
        return replace(self, lower=lower, upper=upper, closed=closed)

    def before(self, scale: Expr, offset: Expr) -> Domain:
        """The domain of z, if scale * z + offset is in this one."""
        lower, upper = (self.lower - offset) / scale, (self.upper - offset) / scale
        if scale < 0:
            return replace(self, lower=upper, upper=lower, closed=self.closed[::-1])
        return replace(self, lower=lower, upper=upper)


def _last_whole(bound: Expr, closed: bool) -> Expr:
    """The largest whole number under an upper bound. A bound that holds parameters is whole."""
    if bound.is_number and not bound.is_integer:
        return sp.floor(bound)
    return bound if closed else bound - 1


POSITIVE = Domain(sp.S.Zero)
NONNEGATIVE = Domain(sp.S.Zero, closed=(True, False))
UNIT = Domain(sp.S.Zero, sp.S.One)
COUNT = replace(NONNEGATIVE, whole=True)
BINARY = replace(UNIT, closed=(True, True), whole=True)


@dataclass(frozen=True)
class Conventions:
    """How a family is written in a model and displayed. No number depends on these.

    Attributes:
        aliases: its other names, in lower case.
        keyword_only: parameters that a model must name, as the field disagrees on their order.
        defaults: the number that stands for a parameter that is left out.
        keywords_shown_from: the position of the first argument that is displayed with its keyword.
        variance_power: for a family that is typeset with a variance or a squared scale, as in
            N(mean, variance), the power of its last parameter that gives that.
    """

    aliases: Sequence[str] = ()
    keyword_only: Sequence[str] = ()
    defaults: Mapping[str, str] = field(default_factory=dict)
    keywords_shown_from: int | None = None
    variance_power: int | None = None


@dataclass(frozen=True, eq=False)
class Family:
    """One spelling of a family, such as Gamma(shape, rate) or Gamma(shape, scale).

    Attributes:
        name: None for a family that the engine made.
        variable: the symbol that `density` is a density of.
        params: each parameter's symbol, which bears its keyword, and its domain, in order.
        support: its bounds may hold parameters. It is `whole` for a mass function.
        conditions: what else must hold among the variable, the parameters and the sizes.
        first: for a later spelling, the first one, and that one's parameters in terms of these.
        normalised: False if `density` is only a kernel, to be integrated numerically.
    """

    name: str | None
    variable: Expr
    params: Mapping[Expr, Domain]
    support: Domain
    density: Expr
    conditions: tuple[sp.Rel, ...] = ()
    first: tuple[Family, Mapping[str, Expr]] | None = field(default=None, repr=False)
    builtin: bool = False
    normalised: bool = True
    conventions: Conventions = field(default_factory=Conventions, repr=False)

    @property
    def in_words(self) -> str | None:
        """Its name in a sentence, such as "Inverse Gamma". A user's family keeps its own."""
        if not self.builtin:
            return self.name
        words = re.findall("[A-Z][^A-Z]*", str(self.name))
        spelt = {"Mv": "Multivariate", "T": "t", "Von": "von"}
        return " ".join(spelt.get(word, word) for word in words).replace("Chi S", "Chi-S")

    @property
    def first_spelling(self) -> Family:
        """What all the spellings of one family share. A user's may have a built-in one's name."""
        return self.first[0] if self.first else self
