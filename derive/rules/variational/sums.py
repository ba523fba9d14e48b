"""Sum the averaged rows that one element of a block has, each with its weight."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import sympy as sp
from sympy import Expr

from ...algebra import matrices as m
from ...algebra.components import each
from ...algebra.squares import as_square, linear
from ...algebra.symbols import Targets, holds, separate, symbols_of
from ...algebra.terms import join, split
from ...records.expressions import (
    Definite,
    Diagonal,
    Dot,
    OneHot,
    RowStack,
    RowTotal,
    Square,
)
from ...records.plates import Plates, letters_of
from ...records.quantities import Reduction
from ...records.references import base_of, bases_in
from ..indexed.views import as_parts, table_for
from ..obstacle import Obstacle
from ..statistics.gather import gather
from ..statistics.table import Table
from ..workspace import Workspace
from .rows import Row, Seen


@dataclass(frozen=True)
class WeightedTable(Table):
    """A table whose rows each count `weight` times."""

    weight: Expr = sp.S.One

    @classmethod
    def for_rows(
        cls, seen: Seen, value: Expr, weight: Expr, into: Plates, space: Workspace
    ) -> WeightedTable:
        table = table_for([value, weight], seen.plates, seen.key or (), into, space)
        return cls(**vars(table), weight=weight)

    @property
    def count(self) -> Expr:
        if self.weight == 1:
            return super().count
        return self.named_count(f"N_{self.into[0].letter}" if self.into else "N", as_sum=True)

    def over_rows(self, head: type, value: Expr) -> Expr:
        if isinstance(value, OneHot) and (total := self._of_probabilities(*value.args)) is not None:
            return total
        weight = sp.sqrt(self.weight) if head is RowStack else self.weight
        return super().over_rows(head, m.times(weight, value))

    def _of_probabilities(self, letter: Expr, size: Expr) -> Expr | None:
        """The counts of a label's values as a sum of the vectors r[i, :], where they are that."""
        indexing = self.space.model.indexing
        others = tuple(plate for plate in self.plates if plate.letter != letter)
        if others == self.plates or letter in indexing.letters_in(sp.Tuple(*self.key)):
            return None
        parts = as_parts([self.weight], letter, indexing)
        rows = replace(self, plates=others, weight=sp.S.One)
        return rows.over_rows(RowTotal, each(parts[0], size)) if parts else None

    def add(self, method: Any, statistics: dict[Expr, Expr], *values: Expr, **options: Any) -> None:
        weight = self.weight * options.get("weight", 1)
        super().add(method, statistics, *values, **options | {"weight": weight})

    def find(
        self, method: str, *values: Expr, weight: Expr = sp.S.One, slope: Expr = sp.S.One
    ) -> list[Expr]:
        return super().find(method, *values, weight=self.weight * weight, slope=slope)


def summed(
    seen: Seen, row: Expr, weight: Expr, into: Plates, space: Workspace
) -> tuple[Expr, Workspace]:
    """The terms in `space.latents` over one element's rows, and the setting with their statistics.

    Where it can be done, the statistics hold no moment that the rows share. Those of the data
    alone are then computed once, and a mixture's serve both its means and its scales.
    """
    row = split(row, space.latents, space.known).varying
    if seen.key is None:
        return seen.window * weight * row, space
    table = WeightedTable.for_rows(seen, row, weight, into, space)
    if (square := _over_components(row, table)) is not None:
        return square, space
    named = space.model.indexing.names.keys() - set(space.model.symbols("constant"))
    shared = {s for s in symbols_of(row) - table.data if base_of(s) in named}

    def free_of(targets: Targets) -> tuple[Expr, Workspace]:
        trial = space.trial()
        inner = replace(table, space=replace(trial, latents=targets), reductions=[])
        return _gathered(row, inner), trial.after(inner.reductions)

    with suppress(Obstacle):
        total, after = free_of(space.latents | shared)
        new = after.reductions[len(space.reductions) :]
        inputs = set(space.model.symbols("constant", "covariate", "observed"))
        stacks = [r for r in new if r.method == "factor"]
        if not any(r.key or bases_in(r.expressions) & named - inputs for r in stacks):
            return total, after
    return free_of(space.latents)


def in_known_sums(
    row: Row, value: Expr, known: tuple[Reduction, ...], space: Workspace
) -> tuple[Expr, Expr] | None:
    """A statement's expected log density as `Term.in_sums` has it, if the `known` sums suffice."""
    model, indexing = space.model, space.model.indexing
    data = {s for s in symbols_of(value) if indexing.letters_in(s)}
    inputs = set(model.symbols("constant", "covariate", "observed"))
    moments = frozenset(symbols_of(value) - data - inputs - set(model.sizes))
    if row.choices or not data or not moments or not bases_in(data) <= inputs:
        return None
    parts = split(value, moments, space.known)
    space = replace(space.trial(), latents=moments)
    table = WeightedTable.for_rows(Seen((), row.plates, (), sp.S.One), value, sp.S.One, (), space)
    try:
        total = _gathered(parts.varying, table)
    except Obstacle:
        return None
    sums = (r for r in (*space.reductions, *table.reductions) if not r.is_size)
    names: dict[Expr, Expr] = {}
    for needed in (r for r in sums if holds(total, frozenset(r.statistics))):
        same = next((r for r in known if replace(r, statistics=needed.statistics) == needed), None)
        if same is None or len(same.statistics) != len(needed.statistics):
            return None
        names |= zip(needed.statistics, same.statistics, strict=True)
    return (total.xreplace(names), parts.rest) if names else None


def _gathered(row: Expr, table: Table) -> Expr:
    """As `gather`, but squares that differ only in their matrices have those matrices summed."""
    space, terms, others = table.space, [], []
    for basis, coefficient in split(row, space.latents, space.known).bases.items():
        residual, left, right = basis.args if isinstance(basis, Square) else (basis, m.ONE, m.ONE)
        is_sum = right == 1 and holds(left, table.data) and not holds(residual, table.data)
        if not is_sum or holds(left, space.latents):
            others.append(join(basis, coefficient))
            continue
        constant, weight = separate(sp.factor_terms(coefficient), table.data)
        symbol = Definite(space.names.fresh("C"), *left.shape)
        table.add("sum", {symbol: table.over_rows(RowTotal, m.times(weight, left))}, weight * left)
        terms.append(constant * m.square(residual, symbol))
    return sp.Add(*terms, gather(sp.Add(*others), [], table, constants=False).log_likelihood)


def _over_components(row: Expr, table: WeightedTable) -> Expr | None:
    """The sum over k of w[k] (b[k] - m[k])^2 as one square in the vector b, if that is the row."""
    space, own = table.space, letters_of(table.into)
    plates = [plate for plate in table.plates if plate.letter not in own]
    if len(plates) != 1 or plates[0].first or table.key != own or table.weight != 1:
        return None
    letter, size = plates[0].letter, plates[0].size
    vectors = [z for z in space.latents if row.has(Dot(OneHot(letter, size), z)) and z.is_Matrix]
    if len(vectors) != 1:
        return None
    [vector], component = vectors, sp.Symbol("?component", real=True)
    row = row.xreplace({Dot(OneHot(letter, size), vector): component})
    target = frozenset([component])
    bases, rest = split(row, target, space.known)
    terms, indexing = [], space.model.indexing
    if holds(row, frozenset([vector])) or letter in indexing.letters_in(rest):
        return None
    for basis, coefficient in bases.items():
        square = as_square(basis)
        line = square and not square[0].is_Matrix and linear(square[0], component, target, {})
        if not line:
            return None
        slope, offset = line
        varying = frozenset(s for s in symbols_of(row) if letter in indexing.letters_in(s))
        common, weight = separate(sp.factor_terms(coefficient * slope**2), varying)
        parts = as_parts([weight, offset / slope], letter, indexing)
        if parts is None:
            return None
        centre = sp.ZeroMatrix(size, 1) if offset == 0 else each(parts[1], size)
        matrix = m.ONE if weight == 1 else Diagonal(each(parts[0], size))
        terms.append(common * m.square(m.plus(vector, centre), matrix))
    return sp.Add(*terms, size * rest)
