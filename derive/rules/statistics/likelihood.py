"""The likelihood as a log density: for one row, and summed over the rows."""

from __future__ import annotations

import sympy as sp
from sympy import Expr

from ...algebra.simplify import collect_logs
from ...algebra.terms import split
from ...families import densities
from ...families.truncation import Bound, distribution_of
from ...records.expressions import RowSum
from ...records.model import Call, Draw, Model
from ...records.quantities import Reduction
from ...records.ranges import POSITIVE
from ..bounds import bounds_on_latents
from ..censor import log_survival
from ..normalisers import log_density
from ..workspace import Workspace
from .gather import Gathered, gather
from .table import Table
from .tallies import tally


def row_term(draw: Draw, space: Workspace) -> tuple[Expr, list[Bound]]:
    """One row's log likelihood, and the bounds that it puts on latents."""
    assert isinstance(draw.source, Call)
    symbol, event = draw.symbol, draw.source.event
    dist = distribution_of(symbol, draw.source, space.model)
    domain = densities.support(dist)
    if not symbol.is_Matrix:
        space.known.update(densities.gaps(symbol, domain))
        if space.latents_in([domain.lower]) and space.latents_in([domain.upper]):
            space.known[domain.upper - domain.lower] = POSITIVE  # or no row could lie between
        if isinstance(domain.lower, sp.Symbol) and domain.lower.is_positive:
            space.known[sp.log(symbol) - sp.log(domain.lower)] = POSITIVE
    expr = log_density(dist, space)
    bounds = bounds_on_latents(symbol, domain, space.latents, space.known)
    if event is not None:
        survival = log_survival(dist, bounds, space)
        hazard = split(expr - survival, space.latents, space.known).whole
        expr = survival + event * collect_logs(hazard)
    return expr, bounds


def likelihood(
    model: Model,
    draws: tuple[Draw, ...],
    space: Workspace,
    constants: bool = True,
    tallies: bool = False,
) -> tuple[Expr, Gathered]:
    """The log likelihood as sums over rows, and again in terms of statistics.

    With `tallies`, a term that ties a whole-number latent to each row stays a sum over the rows.
    """
    sums, gathered, bounds = [], [], []
    reductions: list[Reduction] = []
    for plates in dict.fromkeys(draw.variable.plates for draw in draws):
        terms = [row_term(draw, space) for draw in draws if draw.variable.plates == plates]
        row, table = sp.Add(*(expr for expr, _ in terms)), Table.of(model, plates, space)
        tallied, others = tally(row, table) if tallies else (sp.S.Zero, row)
        part = gather(others, [bound for _, limits in terms for bound in limits], table, constants)
        sums.append(table.over_rows(RowSum, collect_logs(row)))
        gathered.append(part.log_likelihood + tallied)
        bounds += part.bounds
        reductions += part.reductions
    return sp.Add(*sums), Gathered(sp.Add(*gathered), bounds, tuple(reductions))
