"""Integrate out a block of latents: one element's view is a flat model with a closed form."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

import sympy as sp
from sympy import Expr

from ...algebra.simplify import collect_logs
from ...algebra.symbols import Targets, all_symbols
from ...algebra.terms import split
from ...families.truncation import Bound, names_bounding
from ...records.collapsed import Block, BlockRows
from ...records.explanation import Step
from ...records.model import Draw, Improper, Variable
from ...records.plates import letters_of
from ...records.references import Indices, base_of, bases_in
from ..bounds import own_bounds
from ..closed_form.chain import Problem, Progress, eliminate_all
from ..gibbs.evaluated import finite_support
from ..gibbs.exact import inline_term, with_plates
from ..indexed.views import (
    View,
    at_element,
    columns_in,
    keyed,
    mentions,
    table_for,
    views,
    with_whole_vectors,
)
from ..kernels.priors import PriorTerm, prior_term
from ..obstacle import Obstacle
from ..statistics.gather import gather
from ..statistics.table import Table
from ..workspace import Workspace
from .explained import block_steps
from .predictives import with_predictive


class FoundBlock(NamedTuple):
    """A block, what must hold for it to be proper, its steps, and the setting for the next rule."""

    block: Block
    requirements: tuple[sp.Basic, ...]
    steps: tuple[Step, ...]
    space: Workspace


def partition(latents: Sequence[Variable], space: Workspace) -> list[tuple[Variable, ...]]:
    """The latents in blocks. Those that meet in a row must be one element of one block."""
    groups: list[tuple[Variable, ...]] = [(latent,) for latent in latents]
    for draw in space.model.draws:
        uses = {z: keys for z in latents if (keys := mentions(draw, z, space))}
        elements = {(z.plates, key) for z, keys in uses.items() for key in keys}
        if len(elements) > 1:
            at = space.model.indexing.at
            term = sp.Tuple(*(at(z.symbol, key) for z, keys in uses.items() for key in keys))
            cause = f"one row of {draw.variable.name} ties together elements at different indices"
            raise Obstacle([z.symbol for z in uses], term, cause)
        met = [group for group in groups if any(z in uses for z in group)]
        if len(met) > 1:
            merged = tuple(z for z in latents if any(z in group for group in met))
            groups = [merged if g is met[0] else g for g in groups if g not in met[1:]]
    return groups


def statements_of(latents: Sequence[Variable], space: Workspace) -> list[Draw]:
    """The statements that mention any of these latents, on either side."""
    return [d for d in space.model.draws if any(mentions(d, z, space) for z in latents)]


def integrate_out(
    latents: tuple[Variable, ...], every: tuple[Expr, ...], earlier: Workspace
) -> FoundBlock:
    """The block of these latents given `every` other name, or an `Obstacle` if it has none."""
    model, own = earlier.model, frozenset(latent.symbol for latent in latents)
    if selectors := [latent.symbol for latent in latents if latent.symbol in model.selectors]:
        cause = "it stands in an index or a comparison, where no family's kernel has it"
        raise Obstacle(selectors[:1], None, cause)
    others = frozenset(model.symbols("latent")) - own
    labels = {z for z in others if finite_support(model.variables[z.name], earlier)}
    space = replace(earlier.trial(), latents=own)
    priors: dict[Expr, PriorTerm] = {}
    terms: list[Expr] = []
    bounds: list[Bound] = []
    tables: list[tuple[BlockRows, Draw]] = []
    shared: set[Expr] = set()
    opaque: set[Expr] = set()
    for view in _views(latents, space):
        draw, sides = view.draw, view.draw.sides
        opaque |= names_bounding(draw, model)
        if draw.variable.symbol in own:
            priors[draw.symbol] = _prior(view, space)
        if view.key is None:
            prior = priors.get(draw.symbol)
            term, limits = (prior.expr, []) if prior else inline_term(draw, space)
            terms.append(term)
            shared |= bases_in(sides)
        else:
            moving = bool(labels & bases_in([*sides, *view.key]))
            summed, space = _summed(draw, view.key, latents[0], moving, space)
            terms.append(summed.term)
            tables.append((summed.rows, draw))
            limits, opaque = summed.bounds, opaque | summed.hidden
            shared |= bases_in(all_symbols(sides) - summed.columns)
        bounds += limits
    order = tuple(z.symbol for z in reversed(latents))
    joint = sp.Add(*terms)
    done = eliminate_all(
        Progress(joint, order, replace(space, updates=())), Problem(priors, bounds, ())
    )
    sums = [reduction for rows, _ in tables for reduction in rows.reductions]
    block = Block(
        latents,
        tuple(rows for rows, _ in tables),
        with_plates(done.space.updates, latents[0], sums, space),
        done.chain,
        collect_logs(done.expr),
        frozenset(shared & others),
        frozenset(opaque & others),
    )
    predicted = []
    for rows, draw in tables:
        is_labelled = labels & bases_in([*rows.sides, *rows.key]) - block.shared
        if is_labelled:
            _require_proper(latents, space)
        predicted.append(with_predictive(rows, draw, block, done.space) if is_labelled else rows)
    block = replace(block, rows=tuple(predicted))
    after = replace(done.space, latents=earlier.latents, updates=earlier.updates)
    return FoundBlock(
        block,
        done.requirements,
        tuple(block_steps(block, split(joint, own, space.known).varying, done.steps, every)),
        after,
    )


def _views(latents: tuple[Variable, ...], space: Workspace) -> Iterator[View]:
    """Each statement as one element sees it. Rows that hold a label always have a key."""
    model = space.model
    labels = {z.symbol for z in model.having("latent") if finite_support(z, space)}
    labels -= {latent.symbol for latent in latents}
    for draw in statements_of(latents, space):
        first = next(latent for latent in latents if mentions(draw, latent, space))
        is_prior = draw.variable in latents
        has_label = bool(labels & bases_in(draw.sides))
        [view] = views(draw, first, space)
        if not is_prior and view.key is None and (has_label or view.window != 1):
            view = keyed(draw, first, mentions(draw, first, space)[0], space)
        element = view.draw
        for latent in latents:
            for key in mentions(element, latent, space):
                element = at_element(element, latent, key, space)
            element = with_whole_vectors(element, latent, space)
        yield replace(view, draw=element)


def _prior(view: View, space: Workspace) -> PriorTerm:
    variable = view.draw.variable
    if view.key is not None or view.window != 1 or view.draw.symbol != variable.symbol:
        raise Obstacle([variable.symbol], None, "its elements are not all drawn by one statement")
    return prior_term(view.draw, space)


def _require_proper(latents: tuple[Variable, ...], space: Workspace) -> None:
    for draw in space.model.draws:
        if draw.variable in latents and isinstance(draw.source, Improper):
            cause = (
                "its prior is improper, so an element that the labels leave empty has no predictive"
            )
            raise Obstacle([draw.variable.symbol], None, cause)


@dataclass(frozen=True)
class _MovingTable(Table):
    """Rows that are taken out and put back, so that their number is always a statistic."""

    @property
    def count(self) -> Expr:
        return self.named_count(f"n_{self.letters or 'all'}", as_sum=not self.into)


class _Summed(NamedTuple):
    """One statement's log density, summed over an element's rows.

    Attributes:
        columns: the symbols that differ among those rows.
        hidden: the names that are inside the statistics, or in terms that were left out.
    """

    term: Expr
    bounds: list[Bound]
    rows: BlockRows
    columns: Targets
    hidden: Targets


def _summed(
    draw: Draw, key: Indices, latent: Variable, moving: bool, earlier: Workspace
) -> tuple[_Summed, Workspace]:
    """If they can be, the statistics are free of the other latents that the rows share."""
    sides = draw.sides
    columns = columns_in(sides, latent.plates, earlier)
    if moving:  # a row that is alone in its element still has to be taken out of it
        indexing, in_block = earlier.model.indexing, earlier.latents
        rows_own = set(letters_of(draw.plates)) if key == letters_of(draw.plates) else set()
        columns |= {draw.symbol} | {
            s for s in all_symbols(sides) - in_block if indexing.letters_in(s) & rows_own
        }
    latents = set(earlier.model.symbols("latent"))
    parents = frozenset(s for s in all_symbols(sides) - columns if base_of(s) in latents)

    def free_of(targets: Targets) -> tuple[_Summed, Workspace]:
        space = earlier.trial()
        inner = replace(space, latents=targets, reductions=() if moving else space.reductions)
        term, limits = inline_term(draw, inner)
        table = table_for(sides, draw.plates, key, latent.plates, inner)
        if moving:
            table = _MovingTable(**vars(replace(table, data=columns)))
        gathered = gather(term, own_bounds(limits, earlier.latents), table, constants=False)
        if moving and any(r.method == "counts" for r in table.reductions):
            _ = table.count  # the total of the counts, which a predictive divides by
        space = space.after(table.reductions)
        values = gathered.log_likelihood, *(bound.value for bound in gathered.bounds)
        sums = table.reductions if moving else space.sums_read_by(values)
        rows = BlockRows(draw.plates, key, tuple(sums), tuple(sides))
        hidden = bases_in([*(all_symbols(sides) - targets), *key])
        return _Summed(gathered.log_likelihood, gathered.bounds, rows, columns, hidden), space

    with suppress(Obstacle):
        return free_of(parents | earlier.latents)
    return free_of(earlier.latents)
