"""The rows that share an index, and the statistics named for them."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import sympy as sp
from sympy import Expr

from ..algebra.symbols import Targets
from ..expressions import RowSum
from ..model import Model
from ..ranges import POSITIVE
from ..solution import Reduction
from .workspace import Workspace


@dataclass
class Table:
    """The columns of one index. `switches` are those that take just two whole values."""

    index: str
    data: Targets
    switches: Targets
    count: Expr
    space: Workspace
    reductions: list[Reduction] = field(default_factory=list)

    @classmethod
    def of(cls, model: Model, index: str, space: Workspace, alone: bool) -> Table:
        columns = [v for v in model.variables.values() if v.index == index]
        switches = [v for v in columns if v.domain.whole and v.domain.upper - v.domain.lower == 1]
        name = space.fresh(*(["n", "N"] if alone else []), f"n_{index}")
        data, two_valued = (frozenset(v.symbol for v in group) for group in (columns, switches))
        table = cls(index, data, two_valued, space.symbol(name, sp.S.One, POSITIVE), space)
        space.counts |= {table.count}
        table.add("count", {table.count: table.over_rows(RowSum, sp.S.One)})
        return table

    def over_rows(self, head: type, value: Expr) -> Expr:
        return head(value, sp.Symbol(self.index), self.count)

    def add(self, method: Any, statistics: dict[Expr, Expr], *values: Expr, **options: Any) -> None:
        self.reductions.append(Reduction(method, self.index, statistics, values, **options))


def stem_of(value: Expr) -> str | None:
    """A name for a simple function of the data, such as log_y."""
    if isinstance(value, sp.Symbol | sp.MatrixSymbol):
        return str(value.name)
    if isinstance(value, sp.Transpose):
        return stem_of(value.arg)
    if isinstance(value, sp.log | sp.cos | sp.sin | sp.exp) and value.args[0].is_Symbol:
        return f"{type(value).__name__}_{value.args[0].name}"
    return None
