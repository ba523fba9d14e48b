"""Which rows a name stands for, and which rows a sum runs over."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

import sympy as sp
from sympy import Expr

from ...records.expressions import Indicator, RowSum, Scalar
from ...records.model import Model
from ...records.plates import Plate, Plates
from ...records.references import Indexing
from ...records.solution import Solution


@dataclass(frozen=True)
class IndexRange:
    """That an index runs from `first` to `last`, both included."""

    index: Expr
    first: Expr
    last: Expr


@dataclass(frozen=True)
class Rows:
    """The combinations of some indices that meet some conditions."""

    ranges: tuple[IndexRange, ...]
    conditions: tuple[sp.Basic, ...] = ()


class RowProduct(Scalar):
    """`RowSum`'s arguments, multiplied."""


class ComponentProduct(Scalar):
    """`Total`'s arguments, multiplied."""


def index_range(plate: Plate, model: Model) -> IndexRange:
    """A plate's values. They count from 1 in a flat model, where no formula depends on them."""
    origin = int(model.is_flat)
    return IndexRange(plate.letter, sp.Integer(plate.first + origin), plate.size + origin - 1)


def summed(expr: Expr, model: Model) -> tuple[Expr, Rows]:
    """The body and the rows of a `RowSum` or its kin, with those nested in it taken as one."""
    head, plates, conditions = expr.func, {}, []
    while expr.func is head:
        expr, letter, size, *own = expr.args
        plates[letter] = Plate(letter, size)
        conditions += [c.args[0] if isinstance(c, Indicator) else c for c in own]
    others = []
    for condition in conditions:
        bounded = isinstance(condition, sp.Ge | sp.Gt) and condition.rhs.is_Integer
        if bounded and (plate := plates.get(condition.lhs)):
            first = int(condition.rhs) + isinstance(condition, sp.Gt)
            plates[plate.letter] = Plate(plate.letter, plate.size, max(first, plate.first))
        else:
            others.append(condition)
    return expr, Rows(tuple(index_range(p, model) for p in plates.values()), tuple(others))


def letter_for(size: Expr, taken: Collection[Expr], model: Model) -> sp.Symbol | None:
    """One of the model's letters that runs up to a size, and is not among those taken."""
    plates = (plate for variable in model.variables.values() for plate in variable.plates)
    return next((p.letter for p in plates if p.size == size and p.letter not in taken), None)


def plates_by_name(source: Solution | Model) -> dict[str, Plates]:
    """The plates of a model's names, and of a result's statistics and updates."""
    model = source.model if isinstance(source, Solution) else source
    plates = {name: variable.plates for name, variable in model.variables.items()}
    plates |= {name: short.plates for name, short in model.abbreviations.items()}
    if isinstance(source, Solution):
        plates |= {s.name: r.into for r in source.reductions for s in r.statistics}
        plates |= {update.symbol.name: update.plates for update in source.updates}
        plates |= {symbol.name: () for symbol in source.once}
    return plates


def indexing_of(solution: Solution) -> Indexing:
    """The model's indexing, with that of the statistics and the updates."""
    plates = {symbol: r.into for r in solution.reductions for symbol in r.statistics}
    return solution.model.indexing.extended(plates | {u.symbol: u.plates for u in solution.updates})


def is_count(definition: Expr) -> bool:
    """Whether a statistic is a number of rows."""
    return isinstance(definition, RowSum) and (
        definition.args[0] == 1 or is_count(definition.args[0])
    )


def is_size(symbol: Expr, definition: Expr) -> bool:
    """Whether a statistic is the size of a plate, which needs no definition."""
    return is_count(definition) and definition.args[2:] == (symbol,)
