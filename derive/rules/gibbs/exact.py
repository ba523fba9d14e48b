"""A full conditional in a known family: one step of the closed-form rules, with all else fixed."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import sympy as sp
from sympy import Expr

from ...algebra.logs import shift_gammas
from ...algebra.symbols import Targets, all_symbols, by_name
from ...families.truncation import Bound, narrowed, support_of
from ...records.explanation import Probability
from ...records.model import Draw, Improper, Variable
from ...records.moves import Exact
from ...records.plates import letters_of
from ...records.quantities import Reduction, Update
from ...records.references import Indices, base_of, bases_in
from ..bounds import own_bounds
from ..indexed.views import (
    View,
    columns_in,
    couplings,
    may_meet,
    table_for,
    views,
    with_whole_vectors,
)
from ..kernels.conditional import Conditional, conditional_step, open_requirements
from ..kernels.eliminate import Prior, condition
from ..kernels.match import MatchTarget
from ..kernels.priors import PriorTerm, prior_term
from ..kernels.transform import change_variable, through
from ..obstacle import Obstacle
from ..statistics.gather import Gathered, gather
from ..statistics.likelihood import row_term
from ..workspace import Workspace
from .found import FoundMove, statistics_step


def exact_move(latent: Variable, earlier: Workspace) -> FoundMove:
    """A latent's exact move, or an `Obstacle`. It may read the sums of earlier moves."""
    symbol, model = latent.symbol, earlier.model
    tied, latents = couplings(latent, earlier), set(model.symbols("latent"))
    if any(may_meet(c.keys) and latents & bases_in(sum(c.keys, ())) for c in tied):
        raise Obstacle([symbol], None, "labels may send two of its uses in a row to one element")
    found = matched_move(latent, *conditional_terms(latent, earlier))
    return found._replace(move=replace(found.move, couplings=tied))


def matched_move(
    latent: Variable, prior: PriorTerm, children: Gathered, space: Workspace
) -> FoundMove:
    """The move of a latent whose full conditional has these terms."""
    symbol, model = latent.symbol, space.model
    latents = set(model.symbols("latent"))
    # The other latents are held fixed, so updates may hold them.
    fixed = replace(space, latents=frozenset(), naming=not (latent.plates and model.is_flat))
    expr = shift_gammas(prior.expr + children.log_likelihood)
    target = MatchTarget(expr, symbol, narrowed(prior.support, children.bounds, space.known), fixed)
    result = _recognise(target, prior.prior)
    dist = result.distribution
    if not (dist.family.name or dist.image or dist.untruncated):
        raise Obstacle([symbol], None, "it is in no known family")
    steps = (
        *statistics_step(latent, children.reductions),
        conditional_step(target, result, Probability((symbol,), rest=True)),
    )
    dist = replace(dist, given=tuple(by_name(bases_in([expr]) & (latents - {base_of(symbol)}))))
    requirements = open_requirements(result.requirements)
    values = [*dist.params.values(), *requirements, *(update.value for update in result.updates)]
    sums = space.sums_read_by(values)
    updates = with_plates(result.updates, latent, sums, space)
    return FoundMove(Exact((latent,), sums, updates, requirements, dist), steps, space)


def conditional_terms(
    latent: Variable, earlier: Workspace
) -> tuple[PriorTerm, Gathered, Workspace]:
    """One element's prior, all its other terms, and the setting with their statistics."""
    space = earlier.trial()
    alone = replace(space, latents=frozenset([latent.symbol]))
    prior = PriorTerm(sp.S.Zero, latent.domain, Prior())
    terms: list[Expr] = []
    bounds: list[Bound] = []
    tables: dict[tuple[object, Indices], list[Draw]] = {}
    for view in (view for draw in space.model.draws for view in views(draw, latent, space)):
        draw = with_whole_vectors(view.draw, latent, space)
        if view.key is not None:
            tables.setdefault((draw.plates, view.key), []).append(draw)
        elif draw.symbol == latent.symbol and view.window == 1:
            prior = prior_term(draw, alone)
        else:
            term, limits = inline_term(draw, alone)
            if view.window != 1:
                _refuse_bounds(view, limits, latent, space)
            terms.append(view.window * term)
            bounds += limits
    reductions: list[Reduction] = []
    for (_, key), draws in tables.items():
        gathered, space = sum_rows(draws, key, latent, space)
        terms.append(gathered.log_likelihood)
        bounds += gathered.bounds
        reductions += gathered.reductions
    return prior, Gathered(sp.Add(*terms), bounds, tuple(reductions)), space


def inline_term(draw: Draw, space: Workspace) -> tuple[Expr, list[Bound]]:
    """One row's log density, or log kernel, and the bounds that it puts on latents."""
    if isinstance(draw.source, Improper):
        return prior_term(draw, space).expr, []
    return row_term(draw, space)


def _refuse_bounds(view: View, limits: list[Bound], latent: Variable, space: Workspace) -> None:
    """Bounds that hold for only some of the elements fit no one family."""
    is_prior = view.draw.symbol == latent.symbol and view.draw.calls
    if limits or (is_prior and support_of(view.draw, space.model).ends != latent.domain.ends):
        raise Obstacle([latent.symbol], None, "its elements have different supports")


def sum_rows(
    draws: list[Draw], key: Indices, latent: Variable, earlier: Workspace
) -> tuple[Gathered, Workspace]:
    """Sum the rows of each element.

    Where that is cheap, the statistics hold no latent that those rows share, so that they serve
    the other conditionals too, and those of the data are computed once.
    """
    model, sides = earlier.model, [side for draw in draws for side in draw.sides]
    latents, own = set(model.symbols("latent")), frozenset([latent.symbol])
    shared = all_symbols(sides) - columns_in(sides, latent.plates, earlier)

    def free_of(targets: Targets) -> tuple[Gathered, Workspace]:
        space = earlier.trial()
        inner = replace(space, latents=targets)
        terms = [inline_term(draw, inner) for draw in draws]
        table = table_for(sides, draws[0].plates, key, latent.plates, inner)
        bounds = own_bounds([bound for _, limits in terms for bound in limits], own)
        gathered = gather(sp.Add(*(term for term, _ in terms)), bounds, table, constants=False)
        return gathered, space.after(gathered.reductions)

    with suppress(Obstacle):
        gathered, space = free_of(frozenset(s for s in shared if base_of(s) in latents))
        stacks = [r for r in gathered.reductions if r.method == "factor"]
        costly = any(r.key or latents & bases_in(r.expressions) for r in stacks)
        # A mean and a scatter that change in every sweep take two passes, and a plain sum one.
        read = space.sums_read_by([gathered.log_likelihood])
        moments = [r for r in read if r.method == "moments" and not r.key]
        costly |= any(latents & bases_in(r.expressions) for r in moments)
        if model.is_flat or latent.symbol.is_Matrix or not costly:
            return gathered, space
    return free_of(own)


def _recognise(target: MatchTarget, prior: Prior) -> Conditional:
    latent = target.variable
    try:
        return condition(target, prior)
    except Obstacle:
        # A standard deviation between bounds may be a truncated family in the variance.
        if not latent.is_positive or not (changed := change_variable(target, latent**2, "?image")):
            raise
        with suppress(Obstacle):
            result = condition(changed, replace(prior, truncated=True))
            dist = through(latent**2, result.distribution, target, target.space)
            return replace(result, distribution=dist)
        raise


def with_plates(
    updates: Sequence[Update], latent: Variable, sums: Sequence[Reduction], space: Workspace
) -> tuple[Update, ...]:
    """The updates, with the latent's plates on those that differ from element to element."""
    indexing = space.model.indexing.extended({s: r.into for r in sums for s in r.statistics})
    placed = []
    for update in updates:
        varies = indexing.letters_in(update.value) & set(letters_of(latent.plates))
        placed.append(replace(update, plates=latent.plates if varies else ()))
        indexing = indexing.extended({update.symbol: placed[-1].plates})
    return tuple(placed)
