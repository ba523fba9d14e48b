"""Moves of the mean and the spread of Gaussian effects, which carry the effects along.

Where the data say little about each effect, their spread and their values confine one another, and
full conditionals cross that funnel slowly. So the parameters move again, this time with the
standardised effects held fixed (Yu and Meng, 2011, "To center or not to center").
"""

from __future__ import annotations

from collections.abc import Sequence

import sympy as sp
from sympy import Expr

from ...algebra.symbols import all_symbols
from ...families.truncation import is_unbounded
from ...records.expressions import Dot, Indicator
from ...records.model import Call, Draw, Variable
from ...records.moves import Block, Effects, Move, Sliced
from ...records.plates import letters_of
from ...records.references import (
    base_of,
    bases_in,
    bases_in_indices,
)
from ..indexed.views import mentions
from ..workspace import Workspace
from .evaluated import summed, terms_in
from .whole_vector import is_used_whole


def non_centred_blocks(
    moves: Sequence[Move], space: Workspace
) -> tuple[tuple[Block, ...], Workspace]:
    """A block for each set of Gaussian effects with slice steps, and the setting with its sums."""
    free = [z for move in moves if not move.restriction for z in move.latents]
    scalars = [z for z in free if not (z.plates or z.symbol.is_Matrix or z.domain.whole)]
    blocks = []
    for move in moves:
        if isinstance(move, Sliced) and not move.restriction:
            effects = _as_effects(move.latents[0], space)
            held = bases_in([effects.mean, effects.sd]) if effects else ()
            if effects and (parameters := tuple(z for z in scalars if z.symbol in held)):
                block, space = _block(parameters, effects, space)
                blocks.append(block)
    return tuple(blocks), space


def _as_effects(latent: Variable, space: Workspace) -> Effects | None:
    """A latent's mean and standard deviation, if its prior's log density is a square in it."""
    [draw, *others] = space.model.draws_for(latent)
    symbol = latent.symbol
    if others or draw.part or not latent.plates or symbol.is_Matrix:
        return None
    if not isinstance(draw.source, Call) or is_used_whole(latent, space):
        return None
    if symbol in bases_in_indices(space.model.expressions) or not is_unbounded(latent, space.model):
        return None
    kernel = terms_in(draw, [latent], False, space)
    # The parts that are free of the latent are hidden, since not all can be differentiated.
    names = {
        part: sp.Dummy()
        for part in kernel.atoms(sp.Function, Indicator, Dot)
        if not part.has(symbol)
    }
    plain, back = kernel.xreplace(names), {name: part for part, name in names.items()}
    if plain.has(sp.MatrixSymbol, Indicator) or not plain.is_polynomial(symbol):
        return None
    slope = plain.diff(symbol)
    precision = -slope.diff(symbol)
    if precision == 0 or precision.has(symbol):
        return None
    mean = sp.factor_terms(slope.xreplace({symbol: sp.S.Zero}) / precision)
    return Effects(latent, mean.xreplace(back), (precision**-sp.S.Half).xreplace(back))


def _block(
    parameters: tuple[Variable, ...], effects: Effects, earlier: Workspace
) -> tuple[Block, Workspace]:
    """The standardised effects' own prior holds no parameter, so it is left out of the kernel."""
    space, moving = earlier.trial(), (*parameters, effects.latent)
    positive = tuple(z.symbol for z in parameters if z.domain.lower == 0)
    terms = [sp.log(symbol) for symbol in positive]  # the Jacobian of moving on the log scale
    for draw in space.model.draws:
        if draw.variable != effects.latent and any(mentions(draw, z, space) for z in moving):
            term = _in_standardised(draw, moving, effects, space)
            if draw.plates:
                term, space = summed(term, draw, (), (), None, space)
            terms.append(term)
    kernel = sp.Add(*terms)
    return Block(parameters, space.sums_read_by([kernel]), kernel, effects, positive), space


def _in_standardised(
    draw: Draw, moving: Sequence[Variable], effects: Effects, space: Workspace
) -> Expr:
    """A row's terms, where the effects' symbol stands for their standardised values."""
    indexing, latent = space.model.indexing, effects.latent
    term, values = terms_in(draw, moving, False, space), {}
    for use in (use for use in all_symbols([term]) if base_of(use) == latent.symbol):
        letters = dict(zip(letters_of(latent.plates), indexing.reference(use).indices, strict=True))
        values[use] = indexing.substituted(effects.restored, letters)
    return term.xreplace(values)
