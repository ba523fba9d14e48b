"""A posterior's named quantities and its requirements, as statements."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import sympy as sp
from sympy import Expr

from ...algebra import matrices as m
from ...records.expressions import LogNormaliser
from ...records.quantities import Update
from ..text import page
from ..typeset.order import Order
from .heads import CancellingSum
from .program import Assign, Body, Minimise, Statement

_BY_QR = "by a QR factorisation of the squares, which never forms the normal equations"


def lower_updates(updates: Sequence[Update]) -> Body:
    """Statements that compute the updates. A minimiser and its precision come from one step."""
    body: list[Statement] = []
    waiting = [update for update in updates if update.squares]
    for update in updates:
        centre = next((u for u in waiting if u is update or _is_spread_of(update.value, u)), None)
        if centre:
            waiting.remove(centre)
            body.append(_minimise(centre, None if centre is update else update))
        elif not update.squares:
            value = CancellingSum(update.value) if update.log_odds else update.value
            body.append(Assign(update.symbol, value, plates=update.plates))
    return tuple(body)


def _minimise(centre: Update, spread: Update | None) -> Minimise:
    names = " and ".join(update.symbol.name for update in (spread, centre) if update)
    return Minimise(
        centre.symbol,
        centre.squares,
        spread.symbol if spread else None,
        inverted=spread is not None and spread.value != _precision(centre),
        transposed=centre.transposed,
        plates=centre.plates,
        note=f"{names}, {_BY_QR}",
    )


def _precision(centre: Update) -> Expr:
    grams = (m.gram(slope, weight) for slope, _, weight in centre.squares)
    return m.times(m.plus(*grams), sp.Identity(centre.symbol.shape[centre.transposed]))


def _is_spread_of(value: Expr, centre: Update) -> bool:
    """Whether a value is the precision of a minimiser's squares, or its inverse."""
    return value in (_precision(centre), m.inverse(_precision(centre)))


def worded(conditions: Iterable[sp.Basic], order: Order) -> dict[str, sp.Basic]:
    """Each condition, by the words with which an error names it."""

    def words(condition: sp.Basic) -> str:
        if isinstance(condition, sp.MatrixExpr):
            return f"{page.formula(condition, order)} is finite and positive definite"
        is_integral = condition.has(LogNormaliser)
        return page.formula(condition, order) + " (a finite integral)" * is_integral

    return {words(condition): condition for condition in conditions}
