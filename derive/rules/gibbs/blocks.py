"""Which latents with slice steps also move as a block, and the kernel that they share.

One at a time, latents that stand in the same statement can be so correlated that they barely move,
as the intercept and the slope of a Poisson regression are. Metropolis steps move them all at once.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import sympy as sp
from sympy import Expr

from ...records.expressions import Indicator
from ...records.model import Model, Variable
from ...records.moves import Block, Move, Sliced
from ...records.references import bases_in
from ..indexed.views import mentions
from ..workspace import Workspace
from .evaluated import entered_by, summed, terms_in
from .whole_vector import is_used_whole

_FEW = 16  # elements along an index whose size the model states


def blocks_among(moves: Sequence[Move], space: Workspace) -> tuple[tuple[Block, ...], Workspace]:
    """The blocks of a sweep with these moves, and the setting with their sums."""
    free = {z: move for move in moves if not move.restriction for z in move.latents}
    free = {z: move for z, move in free.items() if _may_join(z, space)}
    sliced = [z for z, move in free.items() if isinstance(move, Sliced)]
    beside = _beside([z for z in sliced if _reads_rows(free[z])], space.model)
    blocks = []
    for latents in _connected([z for z in free if z in sliced or z.symbol in beside], space):
        if latents[1:] or latents[0].plates or latents[0].symbol.is_Matrix:
            block, space = _block(latents, space)
            blocks.append(block)
    return tuple(blocks), space


def _reads_rows(move: Move) -> bool:
    return isinstance(move, Sliced) and bool(move.own_sums)


def _beside(sliced: Sequence[Variable], model: Model) -> set[Expr]:
    """The names in the parameters of the data that these latents enter, such as a curve's mean.

    Those with exact draws join the block too, since its kernel has to read the same rows anyway.
    """
    calls = (call for draw in model.draws_of("observed") for call in draw.calls)
    held = (bases_in([value]) for call in calls for value in call.args.values())
    return {name for names in held if any(z.symbol in names for z in sliced) for name in names}


def _may_join(latent: Variable, space: Workspace) -> bool:
    """Whether a latent is continuous, and is a parameter rather than an effect for each unit."""
    if latent.domain.whole or latent.domain.structure:
        return False
    if not latent.plates:
        return True
    [plate, *others] = latent.plates
    if others or latent.symbol.is_Matrix:
        return False
    keys = (key for draw in space.model.draws for key in mentions(draw, latent, space))
    indices = (index for key in keys for index in key)
    is_few = plate.size.is_Integer and plate.size <= _FEW
    is_named = any(index.is_Integer or index.has(Indicator) for index in indices)  # b[0], b[x > c]
    return is_used_whole(latent, space) or bool(is_few and is_named)


def _connected(latents: list[Variable], space: Workspace) -> Iterator[tuple[Variable, ...]]:
    """The sets of latents that statements link."""
    groups = [[latent] for latent in latents]
    for draw in space.model.draws:
        met = [group for group in groups if any(mentions(draw, z, space) for z in group)]
        if met:
            groups = [group for group in groups if group not in met] + [sum(met, [])]
    return (tuple(sorted(group, key=latents.index)) for group in groups)


def _block(latents: tuple[Variable, ...], earlier: Workspace) -> tuple[Block, Workspace]:
    space, terms = earlier.trial(), []
    has_statistics = not any(latent.plates for latent in latents)
    for draw in space.model.draws:
        if any(mentions(draw, latent, space) for latent in latents):
            term = terms_in(draw, latents, False, space)
            if draw.plates:
                targets = entered_by(latents, term) if has_statistics else None
                term, space = summed(term, draw, (), (), targets, space)
            terms.append(term)
    kernel = sp.Add(*terms)
    return Block(latents, space.sums_read_by([kernel]), kernel), space
