"""A partially collapsed Gibbs sampler (Liu, 1994; van Dyk and Park, 2008).

A sweep first makes the moves from which the blocks are integrated out. It then draws each block
again, given all that is not collapsed. Only after that come the moves that condition on a block.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

import sympy as sp
from sympy import Expr

from ...algebra.simplify import collect_logs, log_terms
from ...algebra.substitute import substitute
from ...errors import ModelError
from ...families import densities
from ...records.collapsed import (
    Block,
    CollapsedLabels,
    MarginalEnumerated,
    MarginalSliced,
    Membership,
    Redrawn,
)
from ...records.explanation import Probability
from ...records.model import Draw, Model, Variable
from ...records.moves import Evaluated, Sweep
from ...records.plates import letters_of, summed_over
from ...records.ranges import REAL
from ...records.references import bases_in
from ..gibbs.conditionals import full_conditionals
from ..gibbs.evaluated import finite_support, log_kernel, over_values, terms_with
from ..gibbs.found import FoundMove
from ..obstacle import NotCollapsible, Obstacle
from ..statistics.table import Table
from ..workspace import Workspace
from .blocks import FoundBlock, integrate_out, partition, statements_of
from .explained import all_but, label_conditional, label_steps, parent_step
from .predictives import in_counts


def collapsed_conditionals(model: Model, collapse: Sequence[str] = ()) -> Sweep:
    """A sampler in which the latents of these names are integrated out of the others' moves."""
    drawn = dict.fromkeys(draw.variable.name for draw in model.draws_of("latent"))
    if unknown := [name for name in collapse if name not in drawn]:
        raise ModelError(f"collapse names {unknown[0]}, but the latents are {', '.join(drawn)}")
    latents = [model.variables[name] for name in drawn if name in collapse]
    return full_conditionals(model, partial(_opening, latents))


def _opening(latents: list[Variable], space: Workspace) -> Iterator[FoundMove]:
    """The marginal moves, and then the blocks' own draws."""
    found: list[FoundBlock] = []
    every = all_but(latents, space.model)
    try:
        for group in partition(latents, space):
            found.append(integrate_out(group, every, space))
            space = found[-1].space
    except Obstacle as obstacle:
        raise NotCollapsible(**vars(obstacle)) from None
    blocks, steps = [each.block for each in found], tuple(s for each in found for s in each.steps)
    for latent in (z for z in space.model.having("latent") if z not in latents):
        if move := _marginal_move(latent, blocks, every, space):
            yield move._replace(steps=steps + move.steps)
            steps, space = (), move.space
    for block, requirements, _, _ in found:
        first = block.reductions, block.updates, requirements
        for symbol, dist in reversed(list(block.chain.items())):
            left = Probability((symbol,), dist.given, every=every)
            latent = space.model.variables[symbol.name]
            yield FoundMove(Redrawn((latent,), *first, dist, conditional=left), steps, space)
            first, steps = ((), (), ()), ()


def _marginal_move(
    latent: Variable, blocks: list[Block], every: tuple[Expr, ...], space: Workspace
) -> FoundMove | None:
    """None if the latent meets no block, or if it has to be drawn given them."""
    symbol = latent.symbol
    met = [block for block in blocks if symbol in block.shared | block.opaque]
    taken = [draw for block in met for draw in statements_of(block.latents, space)]
    others = [draw for draw in space.model.draws if draw not in taken]
    if not met:
        return None
    if not any(symbol in block.shared for block in met):
        is_label = finite_support(latent, space)
        return _label_move(latent, met, others, every, space) if is_label else None
    is_opaque = any(symbol in block.opaque for block in met)
    if is_opaque or latent.plates or latent.domain.structure == "definite":
        return None
    return _parent_move(latent, met, others, every, space)


def _label_move(
    latent: Variable,
    blocks: list[Block],
    others: list[Draw],
    every: tuple[Expr, ...],
    earlier: Workspace,
) -> FoundMove:
    """The move of a label that the blocks have only in their rows."""
    support = finite_support(latent, earlier)
    assert support
    memberships = tuple(_membership(latent, block, earlier) for block in blocks)
    alone, space = log_kernel(latent, others, earlier, enumerated=True)
    sums = space.sums_read_by([alone])
    kernel = alone + sp.Add(*(_shown(each, space.model) for each in memberships))
    dist = over_values(latent, support, kernel, (*sums, *blocks[0].reductions), space)
    move = CollapsedLabels(
        (latent,),
        sums,
        (),
        (),
        kernel,
        support,
        dist,
        memberships=memberships,
        log_alone=alone,
        conditional=label_conditional(latent, memberships, every),
    )
    marginal = (alone + sp.Add(*map(_evidence, memberships))).xreplace(move.own_sums)
    return FoundMove(move, tuple(label_steps(move, marginal, space.model)), space)


def _membership(latent: Variable, block: Block, space: Workspace) -> Membership:
    indexing, depth = space.model.indexing, len(latent.plates)
    mentions = []
    for rows in block.rows:
        sides = [block.at_key(side, rows, indexing) for side in rows.sides]
        uses = indexing.mentions([*sides, *rows.key], latent.symbol)
        mentions.append(tuple(dict.fromkeys(use[:depth] for use in uses)))
    if latent.symbol in bases_in(index for uses in mentions for use in uses for index in use):
        cause = f"{latent.name} is an index of itself, so its rows change as it moves"
        raise NotCollapsible([z.symbol for z in block.latents], None, cause)
    [(rows, uses), *more] = (pair for pair in zip(block.rows, mentions, strict=True) if pair[1])
    if more or (rows.plates, uses) != (latent.plates, (letters_of(latent.plates),)):
        return Membership(block, tuple(mentions), True, sp.S.Zero)
    terms = (c * basis for basis, c in log_terms(rows.log_predictive))
    own = (t for t in terms if latent.symbol in bases_in([block.at_key(t, rows, indexing)]))
    return Membership(block, tuple(mentions), False, sp.Add(*own))


def _evidence(membership: Membership) -> Expr:
    """The terms of a block's log evidence that change with a label, for all its elements."""
    block = membership.block
    terms = terms_with(in_counts(block.log_evidence, block), membership.moving)
    return summed_over(block.plates, terms)


def _shown(membership: Membership, model: Model) -> Expr:
    """A block's terms in a label: its own row's predictive, or else the block's whole evidence."""
    if membership.in_turn:
        return _evidence(membership)
    return membership.block.at_key(membership.own_terms, membership.rows[0], model.indexing)


def _parent_move(
    latent: Variable,
    blocks: list[Block],
    others: list[Draw],
    every: tuple[Expr, ...],
    earlier: Workspace,
) -> FoundMove:
    """The move of a latent with no index that the blocks' evidence holds."""
    symbol, support = latent.symbol, finite_support(latent, earlier)
    kernel, space = log_kernel(latent, others, earlier, enumerated=bool(support))
    for block in blocks:
        evidence = block.log_evidence
        for update in reversed(block.updates):
            evidence = substitute(evidence, {update.symbol: update.value})
        evidence = terms_with(in_counts(collect_logs(evidence), block), frozenset([symbol]))
        if not block.plates:
            kernel += evidence
            continue
        table = Table(block.plates, frozenset(), frozenset(), space)
        kernel += table.named_sum(f"log_m_{block.latents[0].name}", evidence, REAL)
        space = space.after(table.reductions)
    sums = space.sums_read_by([kernel])
    sums = space.sums_read_by([kernel, *(value for each in sums for value in each.values)])
    move: Evaluated
    left = Probability((symbol,), every=tuple(name for name in every if name != symbol))
    if support:
        dist = over_values(latent, support, kernel, sums, space)
        move = MarginalEnumerated((latent,), sums, (), (), kernel, support, dist, conditional=left)
    else:
        dist = densities.unnamed(kernel, symbol, latent.domain, space.known, normalised=False)
        move = MarginalSliced(
            (latent,), sums, (), (), kernel, latent.domain, dist, conditional=left
        )
    return FoundMove(move, (parent_step(move, left, blocks),), space)
