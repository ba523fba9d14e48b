"""Terms that tie a whole-number latent to each row, such as log (N - y)!.

They have no statistic of a fixed size. But the latent can still be summed out, if the sum over the
rows stays in the formula. Its values are kept as a vector, which the runtime holds as a tally.
"""

from __future__ import annotations

import sympy as sp
from sympy import Expr

from ...algebra.symbols import holds, symbols_of
from ...algebra.terms import join, split
from ...records.expressions import LogGamma, Part, RowStack, Tallied, Total
from ...records.ranges import value_range
from .table import Table, stem_of


def tally(row: Expr, table: Table) -> tuple[Expr, Expr]:
    """The sum over the rows of the terms that need a tally, and the other terms of a row."""
    space = table.space
    whole = frozenset(v.symbol for v in space.model.having("latent") if v.domain.whole)
    if not holds(row, whole):
        return sp.S.Zero, row
    bases, rest = split(row, space.latents, space.known)
    sums, others = [], [rest]
    for basis, coefficient in bases.items():
        total = None if holds(coefficient, table.data) else _summed(basis, whole, table)
        if total is None:
            others.append(join(basis, coefficient))
        else:
            sums.append(coefficient * total)
    return (sp.Add(*sums), sp.Add(*others)) if sums else (sp.S.Zero, row)


def _summed(basis: Expr, whole: frozenset[Expr], table: Table) -> Expr | None:
    """The sum of a log or a log-gamma, if it is of whole latents plus a function of the data."""
    space = table.space
    if not isinstance(basis, sp.log | LogGamma) or not symbols_of(basis) & space.latents <= whole:
        return None
    seen, free = sp.sift(sp.Add.make_args(basis.args[0]), lambda t: holds(t, table.data), True)
    value = sp.Add(*seen)
    if not seen or holds(value, space.latents):
        return None
    sense = -1 if value.could_extract_minus_sign() else 1
    value *= sense
    if made := table.find("tally", value):
        [symbol] = made
    else:
        stack = table.over_rows(RowStack, value)
        symbol = Tallied(space.names.fresh(f"{stem_of(value) or 'T'}_all"), *stack.shape)
        space.known[symbol] = value_range(value, space.known)
        table.add("tally", {symbol: stack}, value)
    return Total(basis.func(sp.Add(*free) + sense * Part(symbol)), symbol.rows)
