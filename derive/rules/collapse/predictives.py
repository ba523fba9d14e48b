"""The predictive of one more row of a block's element, in a form whose cost is that of one row."""

from __future__ import annotations

from dataclasses import replace

import sympy as sp
from sympy import Expr

from ...algebra.logs import split_logs
from ...algebra.simplify import collect_logs
from ...algebra.substitute import substitute
from ...families import densities
from ...families.truncation import distribution_of
from ...records.collapsed import Block, BlockRows
from ...records.expressions import OneHot, Part, Total
from ...records.family import POSITIVE, Domain
from ...records.model import Draw
from ..closed_form.predict import log_average_density, predictive
from ..gibbs.evaluated import picked, support_terms
from ..indexed.views import table_for
from ..normalisers import log_density
from ..statistics.likelihood import row_term
from ..workspace import Workspace


def with_predictive(rows: BlockRows, draw: Draw, block: Block, earlier: Workspace) -> BlockRows:
    """The same rows with their predictive. `draw` is their statement, as an element sees it."""
    latents = frozenset(block.chain)
    space = replace(earlier, latents=latents, naming=False, improper=False)
    table = table_for(list(rows.sides), rows.plates, rows.key, block.plates, space)
    table = replace(table, data=table.data | {draw.symbol})
    [call] = draw.calls
    row = distribution_of(draw.symbol, call, space.model)
    if call.event is None:
        dist = predictive(row, block.chain, (), table)[0]
        term, support = log_density(dist, space), densities.support(dist)
        named = dist if dist.family.name else None
    else:
        log_row, bounds = row_term(draw, space)
        term = log_average_density(log_row, block.chain, bounds, table)
        support, named = Domain(), None
    space = space.with_quantities(block.quantities, POSITIVE)
    if term.has(OneHot):
        term = in_counts(term, block)
    term = collect_logs(split_logs(picked(term, space), space.known))
    term += sp.Add(*support_terms(draw, support))
    return replace(rows, log_predictive=term, predictive=named)


def in_counts(term: Expr, block: Block) -> Expr:
    """A formula with the vectors that add counts to a prior written out.

    A component then costs one look-up, and the total of the counts is the number of rows.
    """
    counted: list[Expr] = []
    totals: dict[Expr, Expr] = {}
    for rows in block.rows:
        counts = [s for r in rows.reductions if r.method == "counts" for s in r.statistics]
        sizes = (r for r in rows.reductions if r.method == "count" or r.values == (1,))
        totals |= {Total(Part(c), c.rows): n for r in sizes for n in r.statistics for c in counts}
        counted += counts
    vectors = (u for u in block.updates if u.symbol.is_Matrix and u.value.has(*counted))
    return substitute(term, {u.symbol: u.value for u in vectors}).xreplace(totals)
