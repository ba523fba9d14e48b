"""The bounds that an observed comparison, such as `y[i] = u[i] > 0`, puts on a latent."""

from __future__ import annotations

import sympy as sp

from ..algebra.symbols import Known, sign
from ..records.expressions import Indicator
from ..records.model import Comparison, Variable
from ..records.moves import Limit
from ..records.references import base_of, uses_within


def limits_on(latent: Variable, comparison: Comparison, known: Known) -> tuple[Limit, ...]:
    """The bounds that each row of a comparison puts on the same row of a latent, if it does.

    A whole number is strictly above a lower bound, and may be on an upper one.
    """
    symbol, relation, seen = latent.symbol, comparison.relation, comparison.variable
    uses = {use for use in uses_within([relation]) if base_of(use) == symbol}
    if uses != {symbol} or latent.plates != seen.plates or symbol.is_Matrix:
        return ()
    gap = relation.gts - relation.lts
    slope = sp.Dummy() if gap.has(Indicator) else gap.diff(symbol)
    if slope.has(symbol, sp.Derivative) or (sense := sign(slope, known)) not in (1, -1):
        return ()
    threshold = -gap.xreplace({symbol: sp.S.Zero}) / slope
    if latent.domain.whole:
        ties_go_above = (sense == 1) == (relation.rel_op in ("<=", ">="))
        threshold = sp.ceiling(threshold) - 1 if ties_go_above else sp.floor(threshold)
    return tuple(
        Limit(seen.symbol, holds, from_below=holds == (sense == 1), value=threshold)
        for holds in (True, False)
    )
