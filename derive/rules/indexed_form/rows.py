"""Sum the rows that belong to one element of a level: observed ones, or inner elements."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import sympy as sp
from sympy import Expr

from ...algebra.symbols import all_symbols
from ...families.truncation import support_of
from ...records.expressions import Indicator
from ...records.family import Domain
from ...records.model import Draw, Improper
from ...records.plates import Plates
from ...records.ranges import POSITIVE
from ...records.references import Indices, base_of, bases_in
from ..indexed.views import table_for
from ..obstacle import Obstacle
from ..statistics.gather import Gathered, gather
from ..statistics.likelihood import row_term
from ..statistics.table import Table
from ..workspace import Workspace

_OUTSIDE = (sp.Le, sp.Lt), (sp.Ge, sp.Gt)  # past the lower and the upper end, if open and if closed


@dataclass(frozen=True)
class ObservedRows(Table):
    """Rows of data. Each update brings more, so their number is always a statistic."""

    @property
    def count(self) -> Expr:
        return self.named_count(f"n_{self.letters}" if self.into else "N")


def observed_rows(
    sides: list[Expr], plates: Plates, key: Indices, into: Plates, space: Workspace
) -> Table:
    """Their table. Every column is data, even one that an element has a single value of."""
    table, model = table_for(sides, plates, key, into, space), space.model
    columns = {v.symbol: v for v in model.having("observed", "covariate")}
    data = {s for s in all_symbols(sides) - space.latents if bases_in([s]) & columns.keys()}
    switches = {s for s in data if s in columns and columns[s].domain.is_switch}
    rows = ObservedRows(**vars(table))
    return replace(rows, data=table.data - space.latents | data, switches=table.switches | switches)


def sum_rows(draws: Sequence[Draw], key: Indices, into: Plates, space: Workspace) -> Gathered:
    """The terms of one element's rows, in statistics. The statements share their plates."""
    sides = [side for draw in draws for side in draw.sides]
    latents = frozenset(s for s in all_symbols(sides) if base_of(s) in space.latents)
    inner, first = replace(space, latents=latents), draws[0]
    if isinstance(first.source, Improper):
        table = replace(table_for(sides, first.plates, key, into, inner), stem=first.variable.name)
        return _without_idle_counts(gather(first.source.kernel, [], table))
    terms = [row_term(draw, inner) for draw in draws]
    bounds = [bound for _, limits in terms for bound in limits]
    for bound in bounds:
        if space.model.indexing.plates(bound.latent) != into:
            cause = f"it bounds {first.variable.name}, whose rows belong to an inner latent"
            raise Obstacle([base_of(bound.latent)], None, cause)
    table = observed_rows(sides, first.plates, key, into, inner)
    return _without_idle_counts(gather(sp.Add(*(term for term, _ in terms)), bounds, table))


def _without_idle_counts(gathered: Gathered) -> Gathered:
    """Leave out a number of rows that no term holds, unless it tells whether any bound applies."""
    read = all_symbols([gathered.log_likelihood])
    needed = (
        reduction
        for reduction in gathered.reductions
        if reduction.method != "count" or gathered.bounds or read & reduction.statistics.keys()
    )
    return replace(gathered, reductions=tuple(needed))


def count_misfits(hypotheses: Mapping[Expr, Domain], space: Workspace) -> Gathered:
    """The number of observed rows beyond an end of their support that a hypothesis sets."""
    counts, reductions, model = [], [], space.model
    for draw in model.draws_of("observed"):
        row, support = draw.symbol, support_of(draw, model)
        beyond = []
        for end, closed, outside in zip(support.ends, support.closed, _OUTSIDE, strict=True):
            names = bases_in([end])
            if names & hypotheses.keys() and not names & space.latents:
                beyond.append(Indicator(outside[bool(closed)](row, end)))
        if beyond:
            table = Table(draw.plates, frozenset(), frozenset(), space)
            counts.append(table.named_sum("misfits", sp.Add(*beyond), POSITIVE))
            reductions += table.reductions
    return Gathered(sp.Add(*counts), [], tuple(reductions))
