"""The rows that share an index, and the statistics named for them."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import sympy as sp
from sympy import Expr

from ...algebra.symbols import Targets
from ...records.expressions import Indicator, RowSum
from ...records.model import Model
from ...records.plates import Plates, letters_of
from ...records.quantities import Reduction
from ...records.ranges import POSITIVE, Range
from ...records.references import Indices, base_of
from ..workspace import Workspace


@dataclass(frozen=True)
class Table:
    """The columns of some plates. `switches` are those that take just two whole values.

    Attributes:
        reductions: those that this table has made, beyond the ones in its workspace.
        key, other_keys, into: as in `Reduction`, if each element of a latent has its own rows.
        stem: what to name its moments after, if not the value that is summed.
    """

    plates: Plates
    data: Targets
    switches: Targets
    space: Workspace
    reductions: list[Reduction] = field(default_factory=list)
    key: Indices = ()
    other_keys: tuple[Indices, ...] = ()
    into: Plates = ()
    stem: str = ""

    @classmethod
    def of(cls, model: Model, plates: Plates, space: Workspace) -> Table:
        """All the rows of one plate of a flat model."""
        columns = [v for v in model.variables.values() if v.plates == plates]
        table = cls(
            plates,
            frozenset(v.symbol for v in columns),
            frozenset(v.symbol for v in columns if v.domain.is_switch),
            space,
        )
        if not table.find("count"):
            space.known[table.count] = POSITIVE
            table.add("count", {table.count: table.over_rows(RowSum, sp.S.One)})
        return table

    @property
    def count(self) -> Expr:
        """The number of one element's rows. It is a statistic where the keys decide it."""
        if not self._conditions:
            return sp.Mul(*(plate.size - plate.first for plate in self._summed))
        return self.named_count(f"n_{self.letters}")

    @property
    def letters(self) -> str:
        """Those of an element, run together for use in a name."""
        return "".join(map(str, letters_of(self.into)))

    def named_count(self, wish: str, as_sum: bool = False) -> Expr:
        """The statistic for the number of an element's rows, which is made the first time."""
        if as_sum:
            return (self.find("sum", sp.S.One) or [self.named_sum(wish, sp.S.One, POSITIVE)])[0]
        if not self.find("count"):
            symbol = self.space.names.symbol(self.space.names.fresh(wish), sp.S.One, POSITIVE)
            self.add("count", {symbol: self.over_rows(RowSum, sp.S.One)})
        return self.find("count")[0]

    def named_sum(self, wish: str, value: Expr, values: Range) -> Expr:
        """A new statistic with this range, for the sum of a scalar over an element's rows."""
        symbol = self.space.names.symbol(self.space.names.fresh(wish), value, values)
        self.add("sum", {symbol: self.over_rows(RowSum, value)}, value)
        return symbol

    def over_rows(self, head: type, value: Expr) -> Expr:
        """A sum, or another of `RowSum`'s kin, over one element's rows."""
        conditions = self._conditions
        if not self._summed:
            return value * sp.Mul(*map(Indicator, conditions))
        for plate in reversed(self._summed):
            lower = [plate.letter >= plate.first] * bool(plate.first)
            value, conditions = head(value, plate.letter, plate.size, *lower, *conditions), ()
        return value

    @property
    def _summed(self) -> Plates:
        """The plates whose letters the element does not share."""
        return tuple(p for p in self.plates if p.letter not in letters_of(self.into))

    @property
    def _conditions(self) -> tuple[sp.Basic, ...]:
        """That a row is the element's."""

        def names_it(key: Indices) -> tuple[sp.Basic, ...]:
            pairs = zip(key, letters_of(self.into), strict=False)
            return tuple(sp.Eq(i, letter, evaluate=False) for i, letter in pairs if i != letter)

        if self.other_keys:
            return (sp.Or(*(sp.And(*names_it(key)) for key in (self.key, *self.other_keys))),)
        shared = (p for p in self.plates if p.first and p not in self._summed)
        return *names_it(self.key), *(plate.letter >= plate.first for plate in shared)

    def add(self, method: Any, statistics: dict[Expr, Expr], *values: Expr, **options: Any) -> None:
        options |= {"into": self.into, "key": self.key, "other_keys": self.other_keys}
        self.reductions.append(Reduction(method, self.plates, statistics, values, **options))

    def find(
        self, method: str, *values: Expr, weight: Expr = sp.S.One, slope: Expr = sp.S.One
    ) -> list[Expr]:
        """The statistics of this reduction, if it has been made already."""
        wanted = method, self.plates, self.key, self.into, values, weight, slope
        same = (
            r
            for r in (*self.space.reductions, *self.reductions)
            if (r.method, r.plates, r.key, r.into, r.values, r.weight, r.slope) == wanted
        )
        return next((list(reduction.statistics) for reduction in same), [])


def stem_of(value: Expr) -> str | None:
    """A name for a simple function of the data, such as log_y."""
    if isinstance(value, sp.Symbol | sp.MatrixSymbol):
        return str(base_of(value).name)
    if isinstance(value, sp.Transpose):
        return stem_of(value.arg)
    if isinstance(value, sp.log | sp.cos | sp.sin | sp.exp) and value.args[0].is_Symbol:
        return f"{type(value).__name__}_{base_of(value.args[0]).name}"
    return None
