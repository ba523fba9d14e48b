"""Plain symbols in place of references, for the flat rules, which name things after symbols."""

from __future__ import annotations

from typing import Any

from sympy import Expr

from ...algebra.symbols import all_symbols, by_name
from ...records.ranges import value_range
from ...records.references import base_of, written_reference
from ...records.traversal import Record, expressions_in, mapped
from ..workspace import Workspace


class StandIns:
    """For each reference in some records a plain symbol: its own name's, if that is not in use."""

    def __init__(self, records: Any, space: Workspace) -> None:
        symbols = all_symbols(expressions_in(records))
        self._plain: dict[Expr, Expr] = {}
        for symbol in filter(written_reference, by_name(symbols)):
            plain = base_of(symbol)
            alike = getattr(plain, "shape", ()) == getattr(symbol, "shape", ())
            if not alike or plain in symbols or plain in self._plain.values():
                values, name = value_range(symbol, space.known), space.names.fresh(plain.name)
                plain = space.names.symbol(name, symbol, values, strict=bool(symbol.is_positive))
            self._plain[symbol] = plain
        self._written = {plain: symbol for symbol, plain in self._plain.items()}
        self._learn(space)

    def plain(self, record: Record) -> Record:
        return mapped(record, lambda expr: expr.xreplace(self._plain)) if self._plain else record

    def written(self, record: Record) -> Record:
        """A record with the references back in their places."""
        return mapped(record, lambda expr: expr.xreplace(self._written)) if self._plain else record

    def _learn(self, space: Workspace) -> None:
        """What is known of a difference between references holds of their stand-ins."""
        for expr, values in list(space.known.items()):
            if not expr.free_symbols.isdisjoint(self._plain):
                space.known.setdefault(expr.xreplace(self._plain), values)
