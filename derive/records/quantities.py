"""The named quantities of a result: statistics of the rows, and updates made from them."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

import sympy as sp
from sympy import Expr

from .plates import Plates, spelt


@dataclass(frozen=True)
class Reduction:
    """One pass over the rows of some plates, and the statistics that it gives.

    Attributes:
        method: the name of the runtime's reducer. A "single" observation is its own statistic.
        statistics: each statistic's symbol and definition, written with `RowSum` and its kin.
        values: what is reduced, for one row.
        weight, slope: for squares, weight * (value - slope * centre)^2.
        for_evidence: whether only the evidence needs it.
        into: the plates of the statistics, if there is one for each element of a latent.
        key: for each of those plates, the index that sends a row to an element.
        other_keys: further keys. A row counts once for each element that any key names.
    """

    method: Literal[
        "count", "sum", "counts", "max", "min", "moments", "scatter", "factor", "tally", "single"
    ]
    plates: Plates
    statistics: Mapping[Expr, Expr]
    values: tuple[Expr, ...] = ()
    weight: Expr = sp.S.One
    slope: Expr = sp.S.One
    for_evidence: bool = False
    into: Plates = ()
    key: tuple[Expr, ...] = ()
    other_keys: tuple[tuple[Expr, ...], ...] = ()

    @property
    def keys(self) -> tuple[tuple[Expr, ...], ...]:
        return (self.key, *self.other_keys) if self.into else ()

    @property
    def is_size(self) -> bool:
        """Whether it only counts all the rows of a plate, whose size is then its statistic."""
        return self.method == "count" and not self.into

    @property
    def index(self) -> str:
        """The letters that it runs over."""
        return spelt(self.plates)

    @property
    def expressions(self) -> tuple[Expr, ...]:
        """All that it evaluates for a row."""
        return (*self.values, self.weight, self.slope, *sum(self.keys, ()))

    def rewritten(self, rewrite: Callable[[Expr], Expr]) -> Reduction:
        """The same pass, with a function applied to what it sums."""
        values = tuple(map(rewrite, self.values))
        return replace(self, values=values, weight=rewrite(self.weight), slope=rewrite(self.slope))


@dataclass(frozen=True)
class Update:
    """A named posterior quantity, such as a_n = a + n / 2.

    If it is the minimiser Z of a sum of matrix squares (A Z - B)' L (A Z - B), `squares` holds
    each (A, B, L), so that code can solve for it without forming the normal equations. If it is
    `transposed`, it is Z'. If it is `log_odds`, it is a difference of log densities, whose terms
    may cancel.
    """

    symbol: Expr
    value: Expr
    squares: tuple[tuple[Expr, Expr, Expr], ...] = ()
    transposed: bool = False
    log_odds: bool = False
    plates: Plates = field(default=(), kw_only=True)
