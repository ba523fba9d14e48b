"""A model's statements as log densities: the priors, and the likelihood summed over rows."""

from __future__ import annotations

from dataclasses import dataclass

import sympy as sp
from sympy import Expr

from ..algebra.logs import log_of
from ..algebra.simplify import collect_logs
from ..algebra.substitute import substitute
from ..algebra.symbols import by_name, symbols_of
from ..expressions import RowSum
from ..families.family import Domain
from ..model import Call, Draw, Improper, Model
from ..solution import Distribution
from . import densities
from .bounds import Bound, bounds_on_latents
from .censor import log_survival
from .eliminate import Prior
from .gather import Gathered, gather
from .table import Table
from .workspace import Obstacle, Workspace


@dataclass(frozen=True)
class PriorTerm:
    """A latent's log prior density, or log kernel, on its support."""

    expr: Expr
    support: Domain
    prior: Prior


def distribution_of(variable: Expr, call: Call) -> Distribution:
    """The distribution that a call stands for, before any censoring."""
    dist = Distribution(variable, call.family, {k: substitute(v, {}) for k, v in call.args.items()})
    if call.lower is None and call.upper is None:
        return dist
    lowers, uppers = ([end] if end is not None else [] for end in (call.lower, call.upper))
    return densities.truncated(dist, densities.narrow(densities.support(dist), lowers, uppers))


def prior_term(draw: Draw, space: Workspace) -> PriorTerm:
    """The term of a draw from one family, or of an improper one."""
    variable, source = draw.variable, draw.source
    if isinstance(source, Improper):
        kernel = log_of(substitute(source.kernel, {}), space.known)
        return PriorTerm(kernel, variable.domain, Prior())
    assert isinstance(source, Call)
    dist = distribution_of(variable.symbol, source)
    domain = densities.support(dist)
    if held := by_name((symbols_of(domain.lower) | symbols_of(domain.upper)) & space.latents):
        raise Obstacle(held, None, f"it bounds the prior of {variable.name}")
    if not variable.symbol.is_Matrix:
        space.known |= densities.gaps(variable.symbol, domain)
    return PriorTerm(densities.log_density(dist, space), domain, Prior.of(dist))


def row_term(draw: Draw, space: Workspace) -> tuple[Expr, list[Bound]]:
    """One row's log likelihood, and the bounds that it puts on latents."""
    assert isinstance(draw.source, Call)
    symbol, event = draw.variable.symbol, draw.source.event
    dist = distribution_of(symbol, draw.source)
    domain = densities.support(dist)
    if not symbol.is_Matrix:
        space.known |= densities.gaps(symbol, domain)
        if isinstance(domain.lower, sp.Symbol) and domain.lower.is_positive:
            space.known[sp.log(symbol) - sp.log(domain.lower)] = (0.0, float("inf"))
    expr = densities.log_density(dist, space)
    bounds = bounds_on_latents(symbol, domain, space.latents, space.known)
    if event is not None:
        survival = log_survival(dist, bounds, space)
        expr = survival + event * collect_logs(expr - survival)
    return expr, bounds


def likelihood(
    model: Model, draws: tuple[Draw, ...], space: Workspace, constants: bool = True
) -> tuple[Expr, Gathered]:
    """The log likelihood as sums over rows, and again in terms of statistics."""
    sums, gathered, bounds = [], [], []
    for index in dict.fromkeys(draw.variable.index for draw in draws):
        assert index
        terms = [row_term(draw, space) for draw in draws if draw.variable.index == index]
        row, table = sp.Add(*(expr for expr, _ in terms)), Table.of(model, index, space)
        part = gather(row, [bound for _, limits in terms for bound in limits], table, constants)
        sums.append(table.over_rows(RowSum, row))
        gathered.append(part.log_likelihood)
        bounds += part.bounds
    return sp.Add(*sums), Gathered(sp.Add(*gathered), bounds)
