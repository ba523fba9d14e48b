"""Uses of indexed names, such as mu[z[i]], x[t-1] and b[:].

A name at its own letters is its plain symbol: `y` is y[i]. Every other use is a symbol of its own,
which knows what it refers to. So the algebra never sees an index.

An index is a number, a letter, a letter plus a number, a symbol that holds codes, or an
`Indicator`. Those beyond a name's plates pick components. With its last index left off, a name is
the vector along it.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import sympy as sp
from sympy import Expr
from sympy.core.symbol import Str

from .expressions import Indicator
from .family import Domain
from .plates import Plates, letters_of

Indices = tuple[Expr, ...]


class Reference(NamedTuple):
    """A name's plain symbol, and the indices at which it is used."""

    base: Expr
    indices: Indices


class IndexedSymbol(sp.Symbol):
    """A scalar that is a `reference`."""

    __slots__ = ("reference",)
    reference: Reference

    def __new__(cls, name: str, reference: Reference, **assumptions: bool) -> Any:
        symbol = sp.Symbol.__xnew__(cls, name, **assumptions)
        symbol.reference = reference
        return symbol

    def __getnewargs_ex__(self) -> tuple[tuple[Any, ...], dict[str, bool]]:
        return (self.name, self.reference), self._assumptions_orig

    def _hashable_content(self) -> tuple[Any, ...]:
        return (
            *super()._hashable_content(),
            self.reference.base,
            sp.Tuple(*self.reference.indices),
        )


class IndexedName(Str):
    """The name of a vector or a matrix that is a `reference`."""

    __slots__ = ("reference",)
    reference: Reference

    def __new__(cls, name: str, reference: Reference) -> Any:
        text = Str.__new__(cls, name)
        text.reference = reference
        return text

    def __getnewargs__(self) -> tuple[Any, ...]:
        return self.name, self.reference

    def _hashable_content(self) -> tuple[Any, ...]:
        return self.name, self.reference.base, sp.Tuple(*self.reference.indices)


def written_reference(symbol: Expr) -> Reference | None:
    """What a symbol refers to, unless it is a name's plain symbol."""
    holder = symbol.args[0] if isinstance(symbol, sp.MatrixSymbol) else symbol
    return holder.reference if isinstance(holder, IndexedSymbol | IndexedName) else None


def base_of(symbol: Expr) -> Expr:
    """The plain symbol of the name that a symbol is a use of."""
    reference = written_reference(symbol)
    return reference.base if reference else symbol


def uses_within(expressions: Iterable[sp.Basic]) -> Iterator[Expr]:
    """Every symbol in the expressions, and in those symbols' indices, and so on."""
    for expression in expressions:
        for symbol in sorted(expression.free_symbols, key=lambda each: each.name):
            yield symbol
            if reference := written_reference(symbol):
                yield from uses_within(reference.indices)


def bases_in(expressions: Iterable[sp.Basic]) -> frozenset[Expr]:
    """The plain symbols of all the names that the expressions use, and any letters."""
    return frozenset(map(base_of, uses_within(expressions)))


def bases_in_indices(expressions: Iterable[sp.Basic]) -> frozenset[Expr]:
    """As `bases_in`, but only those that stand within an index, as z does in mu[z[i]]."""
    references = filter(None, map(written_reference, uses_within(expressions)))
    return bases_in(index for reference in references for index in reference.indices)


class Indexed(NamedTuple):
    """What it takes to index a name."""

    plates: Plates
    domain: Domain = Domain()


@dataclass(frozen=True)
class Indexing:
    """Makes and rewrites references, knowing each name's plates by its plain symbol."""

    names: Mapping[Expr, Indexed]

    def extended(self, plates: Mapping[Expr, Plates]) -> Indexing:
        """The same with further names, such as statistics that have a value for each element."""
        return Indexing({**self.names, **{s: Indexed(each) for s, each in plates.items()}})

    def plates(self, symbol: Expr) -> Plates:
        """Those of the name that a symbol is a use of."""
        return self.names.get(base_of(symbol), Indexed(())).plates

    def reference(self, symbol: Expr) -> Reference:
        """What any symbol refers to. A plain one has its own letters, if any."""
        return written_reference(symbol) or Reference(symbol, letters_of(self.plates(symbol)))

    def at(self, base: Expr, indices: Iterable[Expr]) -> Expr:
        """The symbol for a name at some indices."""
        plates, domain = self.names.get(base, Indexed(()))
        reference = Reference(base, tuple(map(sp.S, indices)))
        if reference.indices == letters_of(plates):
            return base
        spelt = [*map(self._spelt, reference.indices)]
        spelt += [":"] * (len(spelt) < len(plates))
        name, picked = f"{base.name}[{', '.join(spelt)}]", len(reference.indices) - len(plates)
        if picked < 0:
            return sp.MatrixSymbol(IndexedName(name, reference), plates[-1].size, 1)
        if not base.is_Matrix:
            return IndexedSymbol(name, reference, **base.assumptions0)
        if not picked:
            return type(base)(IndexedName(name, reference), *base.shape)
        if picked == 1 and base.cols != 1:
            return sp.MatrixSymbol(IndexedName(name, reference), base.cols, 1)
        return IndexedSymbol(name, reference, **domain.symbol(name).assumptions0)

    def letters_in(self, expression: sp.Basic) -> frozenset[Expr]:
        """The letters on which an expression's value depends."""
        found: set[Expr] = set()
        for symbol in uses_within([expression]):
            if is_letter(symbol):
                found.add(symbol)
            elif not written_reference(symbol):
                found.update(letters_of(self.plates(symbol)))
        return frozenset(found)

    def mentions(self, expressions: Iterable[sp.Basic], base: Expr) -> tuple[Indices, ...]:
        """The different indices at which the expressions use a name, within other indices too."""
        uses = (symbol for symbol in uses_within(expressions) if base_of(symbol) == base)
        return tuple(dict.fromkeys(self.reference(symbol).indices for symbol in uses))

    def substituted(self, expression: Any, values: Mapping[Expr, Expr]) -> Any:
        """An expression with letters, or other symbols, replaced wherever they stand."""
        return self._rewritten(expression, values, outside=True)

    def reindexed(self, expression: Any, indices: Mapping[Expr, Expr]) -> Any:
        """An expression with some indices replaced, but only where they stand as whole indices."""
        return self._rewritten(expression, indices, outside=False)

    def _rewritten(self, expression: Any, values: Mapping[Expr, Expr], outside: bool) -> Any:
        def index(old: Expr) -> Expr:
            return values[old] if old in values else self._rewritten(old, values, outside)

        changed = {}
        for symbol in expression.free_symbols:
            if outside and symbol in values:
                changed[symbol] = values[symbol]
            elif (reference := self.reference(symbol)).indices:
                new = self.at(reference.base, map(index, reference.indices))
                changed[symbol] = values.get(new, new) if outside else new
        return expression.xreplace(changed)

    def _spelt(self, index: Expr) -> str:
        """An index as a model writes it."""
        if isinstance(index, Indicator):
            relation = index.args[0]
            return f"{self._spelt(relation.lhs)} {relation.rel_op} {self._spelt(relation.rhs)}"
        if not isinstance(index, sp.Symbol | sp.MatrixSymbol):
            parts = {
                s: sp.MatrixSymbol(self._spelt(s), *s.shape)
                if s.is_Matrix
                else sp.Symbol(self._spelt(s))
                for s in index.free_symbols
            }
            return str(index.xreplace(parts)).replace(" ", "")
        if written_reference(index) or not self.plates(index):
            return str(index.name)
        return f"{index.name}[{', '.join(map(str, letters_of(self.plates(index))))}]"


def is_letter(symbol: Expr) -> bool:
    """Whether a symbol is an index letter. Nothing is assumed of those, unlike any name's."""
    return type(symbol) is sp.Symbol and symbol.is_real is None
