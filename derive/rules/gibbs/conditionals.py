"""A Gibbs sampler: for each latent, the best kind of move that its full conditional allows."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

from sympy import Expr

from ...algebra.terms import TooLong
from ...errors import ModelError
from ...families.truncation import names_bounding
from ...records.explanation import Step
from ...records.model import Call, Improper, Model, Variable
from ...records.moves import Block, LabelChain, Move, Sweep
from ...records.references import bases_in
from ..kernels.conditional import open_requirements
from ..kernels.priors import prior_term
from ..obstacle import Obstacle
from ..statistics.likelihood import row_term
from ..statistics.table import Table
from ..workspace import Workspace
from .blocks import blocks_among
from .evaluated import enumerated_move, finite_support, picked, sliced_move
from .exact import exact_move
from .found import FoundMove
from .jointly_linear import gaussian_groups
from .label_chain import as_chain
from .non_centred import non_centred_blocks
from .partly_seen import compared_move, completed, recorded_move
from .together import joint_move
from .whole_vector import is_used_whole, whole_vector_move


def full_conditionals(
    model: Model, opening: Callable[[Workspace], Iterable[FoundMove]] = lambda _: ()
) -> Sweep:
    """Each latent's distribution given all else. Raises `Obstacle` if one can't be drawn.

    `opening` gives the moves that the sweep starts with. Their latents get no other.
    """
    if not model.having("latent"):
        raise ModelError("this model has no latent to sample: `derive` gives its evidence")
    space = Workspace.of(model)
    for draw in model.draws_of("latent"):
        if not isinstance(draw.source, Call | Improper):
            cause = "a sampler needs its prior to be one family, written out"
            raise Obstacle([draw.variable.symbol], None, cause)
    for plate in dict.fromkeys(plate for v in model.variables.values() for plate in v.plates):
        if not plate.size.is_integer:
            space = space.after(Table.of(model, (plate,), space).reductions)  # the count of rows
    space, recorded = completed(space, _move)
    moves: list[Move] = []
    steps: list[Step] = []
    for found in opening(space):
        moves, steps, space = [*moves, found.move], [*steps, *found.steps], found.space
    moved = [latent for move in moves for latent in move.latents]
    free = (g for g in gaussian_groups(space) if not any(z in moved for z in g.latents))
    groups = {latent.name: group for group in free for latent in group.latents}
    for latent in (*(model.variables[name] for name in recorded), *_sweep_order(model, space)):
        if any(latent in move.latents for move in moves):
            continue
        if latent.name in recorded:
            found = recorded_move(latent, recorded[latent.name], space, _elementwise_move)
        elif latent.symbol in bases_in(each.relation for each in model.comparisons):
            found = compared_move(latent, space, _elementwise_move)
        elif group := groups.get(latent.name):
            found = joint_move(group, space, _move)
        else:
            found = _move(latent, space)
        moves.append(found.move)
        steps += found.steps
        space = found.space
    blocks: tuple[Block, ...] = ()
    for find in () if moved else (blocks_among, non_centred_blocks):
        more, space = find(moves, space)
        blocks += more
    log_factors = dict(_log_factors(space.model, space))
    read = [reduction for move in moves for reduction in move.reductions]
    read += [reduction for block in blocks for reduction in block.reductions]
    read += [r for move in moves if isinstance(move, LabelChain) for r in move.sums]
    return Sweep(
        model=model,
        reductions=tuple(r for r in space.reductions if r.is_size or r in read),
        updates=tuple(update for move in moves for update in move.updates),
        steps=tuple(steps),
        improper=space.improper,
        requirements=open_requirements(need for move in moves for need in move.requirements),
        families=space.names.families,
        moves=tuple(moves),
        log_factors=log_factors,
        blocks=blocks,
    )


def _move(latent: Variable, space: Workspace, together: bool = True) -> FoundMove:
    """The best move. Only if they may move `together` are dependent elements drawn at once."""
    if support := finite_support(latent, space):
        found = enumerated_move(latent, support, space)
        return as_chain(found) if together else found
    is_whole = is_used_whole(latent, space)
    if latent.symbol not in space.model.selectors and (together or not is_whole):
        with suppress(Obstacle, TooLong):
            return whole_vector_move(latent, space) if is_whole else exact_move(latent, space)
    return sliced_move(latent, space)


def _elementwise_move(latent: Variable, space: Workspace) -> FoundMove:
    return _move(latent, space, together=False)


def _log_factors(model: Model, derived: Workspace) -> Iterator[tuple[Expr, Expr]]:
    """The log density of each statement that is improper or censored, or that picks a label's
    probability from a table, which a distribution would need a copy of for every row."""
    space = Workspace.of(model)
    space.names.families = derived.names.families
    space = replace(space, latents=frozenset())
    for draw in model.draws:
        if isinstance(draw.source, Improper):
            yield draw.symbol, prior_term(draw, space).expr
        elif draw.calls[0].event is not None:
            yield draw.symbol, row_term(draw, space)[0]
        elif draw.variable.codes is not None:
            expr = row_term(draw, space)[0]
            if (component := picked(expr, space)) != expr:
                yield draw.symbol, component


def _sweep_order(model: Model, space: Workspace) -> list[Variable]:
    """From the data upwards, but for what the first sweep needs.

    Latents that the data bound go first, since their starts may be out of bounds. Labels go last:
    a mixture's components are fitted to a random split before any can be left empty.
    """
    bounded = {name for draw in model.draws_of("observed") for name in names_bounding(draw, model)}
    compared = bases_in(comparison.relation for comparison in model.comparisons)
    bounded |= {v.symbol for v in model.having("latent") if v.plates and v.symbol in compared}
    latents = dict.fromkeys(draw.variable.name for draw in reversed(model.draws_of("latent")))
    return sorted(
        (model.variables[name] for name in latents),
        key=lambda v: (v.symbol not in bounded, finite_support(v, space) is not None),
    )
