"""The steps of a derivation, as the rules record them for a reader."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from sympy import Expr, Rel

from .distribution import Distribution, Mixture
from .quantities import Reduction, Update


@dataclass(frozen=True)
class Probability:
    """The left side p(of | given), or its log.

    A data symbol stands for all of its rows, unless `new` says that those in `of` are one more
    observation. `given` is all other latents and the data if `rest` is set. Under a mixture prior,
    `component` is the number of the one component that is given too.

    The names in `every` are given with all their elements. Those that are `reduced` lack the row
    with the letters `left_out`, and so do the `reduced` statistics on the line's right side.
    """

    of: tuple[Expr, ...]
    given: tuple[Expr, ...] = ()
    log: bool = False
    new: bool = False
    rest: bool = False
    component: int | None = None
    every: tuple[Expr, ...] = ()
    left_out: tuple[Expr, ...] = ()
    reduced: frozenset[Expr] = frozenset()


@dataclass(frozen=True)
class Approximation(Probability):
    """The left side q(of | given), or its log: a factor of a variational fit."""


@dataclass(frozen=True)
class Equation:
    """One displayed line. The relation "=+" is equality up to a term free of the step's latent.

    A density is 0 wherever one of the relations `within` fails.
    """

    left: Expr | Probability
    relation: Literal["=", "=+", "~"]
    right: Expr | Distribution | Mixture
    within: tuple[Rel, ...] = ()


@dataclass(frozen=True)
class Step:
    """One step of a derivation. The sentence is plain words and inline formulas, in order."""

    title: str
    sentence: tuple[str | Expr, ...]
    equations: tuple[Equation, ...]


def definitions(reductions: Iterable[Reduction]) -> tuple[Equation, ...]:
    """A line for each statistic, with the sum that it stands for."""
    return tuple(Equation(s, "=", value) for r in reductions for s, value in r.statistics.items())


def assignments(updates: Iterable[Update]) -> tuple[Equation, ...]:
    """A line for each update, with its value."""
    return tuple(Equation(update.symbol, "=", update.value) for update in updates)


def joined(formulas: Iterable[Expr], word: str = " and ") -> tuple[str | Expr, ...]:
    """Formulas with a word between each two, as the pieces of a sentence."""
    return tuple(piece for formula in formulas for piece in (word, formula))[1:]
