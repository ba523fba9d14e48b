"""Which indices a name is printed with: those of one row, of all rows, or of a new one."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from typing import Any, Self

from sympy import Expr
from sympy.printing.printer import Printer

from ...records.explanation import Probability
from ...records.mean_field import MeanField
from ...records.model import Role
from ...records.plates import Plates, letters_of
from ...records.references import base_of, uses_within, written_reference
from ...records.solution import ClosedForm
from .breaking import unbroken
from .order import Order
from .statements import NEW


def _is_lag(use: Expr) -> bool:
    """Whether a use of a name is of an earlier row, as s[t-1] is."""
    reference = written_reference(use)
    return reference is not None and any(index.is_Add for index in reference.indices)


class IndexPrinter(Printer):
    """The part of every printer that decides on a name's indices.

    Attributes:
        row: which row a data symbol stands for: None for its own indices, "" for all rows, or
            `NEW` for one more observation.
        at: the values to print in place of some index letters.
        left_out: the line's left side, which may say that some names lack a row.
    """

    printmethod = None
    row: str | None = None
    at: Mapping[Expr, Expr] = {}
    left_out: Probability | None = None

    def __init__(self, order: Order) -> None:
        super().__init__()
        self.ordering = order
        self.model = model = order.model
        uses = uses_within(side for d in model.draws_of("observed") for side in d.expressions)
        observed = model.symbols("observed")
        self._lags = [u for u in dict.fromkeys(uses) if base_of(u) in observed and _is_lag(u)]

    def but(self, **changes: Any) -> Self:
        """A copy with other values for some attributes."""
        other = copy.copy(self)
        other.__dict__.update(changes)
        return other

    def is_new(self, symbol: Expr) -> bool:
        """Whether a symbol stands here for one more observation, or for what goes with it."""
        if self.row != NEW:
            return False
        if written_reference(symbol):
            return symbol in self._lags
        if symbol in self.model.symbols("observed", "covariate"):
            return not self.model.variables[symbol.name].once  # its replicate has its own name
        plates = self.ordering.plates.get(symbol.name)
        if symbol in self.model.symbols("latent"):  # a fit predicts a new row's own label too
            is_fit = isinstance(self.ordering.solution, MeanField)
            return is_fit and bool(plates) and plates in self._plates_of("observed")
        return self.model.is_flat and bool(plates) and symbol.name in self.model.abbreviations

    def _plates_of(self, role: Role) -> list[Plates]:
        return [variable.plates for variable in self.model.having(role)]

    def _keeps_its_index(self, symbol: Expr) -> bool:
        """Whether a new row is the next of a sequence, or one more of a latent's element."""
        is_exact = isinstance(self.ordering.solution, ClosedForm)
        own = self.ordering.plates.get(symbol.name)
        return bool(self._lags) or (is_exact and own in self._plates_of("latent"))

    def indices(self, symbol: Expr) -> list[str]:
        """The printed indices at which a symbol stands here."""
        if reference := written_reference(symbol):
            return [self.index(index) for index in reference.indices]
        if self.row == "" or (self.is_new(symbol) and not self._keeps_its_index(symbol)):
            is_column = self.row == "" and symbol.name in self.model.variables
            return [self._lacking(symbol)] if is_column and self._lacking(symbol) else []
        return list(map(self.index, letters_of(self.ordering.plates.get(symbol.name, ()))))

    def mark(self, symbol: Expr) -> str:
        """`-i` for a statistic, or an update, that is computed here without the row i."""
        base = base_of(symbol)
        return "" if base.name in self.model.variables else self._lacking(base)

    def _lacking(self, symbol: Expr) -> str:
        if not self.left_out or symbol not in self.left_out.reduced:
            return ""
        return "-" + "".join(map(self.index, self.left_out.left_out))

    def index(self, index: Expr) -> str:
        """Print one index."""
        return unbroken(self._print(index.xreplace(self.at)))

    def lacks_last_index(self, symbol: Expr) -> bool:
        """Whether a symbol is the vector of a name's elements along its last index."""
        reference = written_reference(symbol)
        if reference is None:
            return False
        return len(reference.indices) < len(self.ordering.plates.get(reference.base.name, ()))
