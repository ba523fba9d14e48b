"""The move of a group of Gaussian latents, and its step in the derivation."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import sympy as sp
from sympy import Expr

from ...algebra import matrices as m
from ...records.explanation import Equation, Probability, Step
from ...records.expressions import RowSum
from ...records.joint_gaussian import JointlyGaussian, Residual
from ...records.model import Improper, Model, Variable
from ...records.moves import Exact, Move
from ..kernels.conditional import open_requirements
from ..workspace import Workspace
from .found import FoundMove
from .jointly_linear import Group


def joint_move(
    group: Group, space: Workspace, move_alone: Callable[[Variable, Workspace], FoundMove]
) -> FoundMove:
    """Each latent's own full conditional is derived as well, by `move_alone`, to be shown."""
    alone: list[Move] = []
    steps: list[Step] = []
    for latent in group.latents:
        found = move_alone(latent, space)
        *first, last = found.steps
        if not isinstance(found.move, Exact):  # its step tells of a method that is not used
            sentence = "These are the terms in ", latent.symbol, "."
            last = replace(last, title=f"Terms in {latent.name}", sentence=sentence)
        alone, steps, space = [*alone, found.move], [*steps, *first, last], found.space
    move = JointlyGaussian(
        group.latents,
        tuple(reduction for each in alone for reduction in each.reductions),
        tuple(update for each in alone for update in each.updates),
        open_requirements(need for each in alone for need in each.requirements),
        residuals=tuple(residual for _, residual in group.residuals),
        improper=any(_is_improper(latent, space.model) for latent in group.latents),
        alone=tuple(alone),
    )
    return FoundMove(move, (*steps, _step(move, space.model)), space)


def _is_improper(latent: Variable, model: Model) -> bool:
    """Whether its prior is only a kernel, or it is a chain with nothing said of its start."""
    draws = model.draws_for(latent)
    unstarted = all(any(plate.first for plate in draw.plates) for draw in draws)
    return unstarted or any(isinstance(draw.source, Improper) for draw in draws)


def _step(move: JointlyGaussian, model: Model) -> Step:
    symbols = tuple(model.indexing.at(v.symbol, ()) for v in move.latents)  # all their elements
    several = len({latent.plates for latent in move.latents if latent.plates}) > 1
    sentence = (
        "Each of their terms is the square of a residual that is linear in all of them. So they "
        "are jointly Gaussian, with a sparse precision, and the sampler draws them together."
        + " If two crossed sets of effects are both large, each is drawn in turn with the others."
        * several,
    )
    kernel = sp.Add(*(-_sum_of_squares(residual) / 2 for residual in move.residuals))
    equation = Equation(Probability(symbols, rest=True, log=True), "=+", kernel)
    return Step("Draw the Gaussian latents together", sentence, (equation,))


def _sum_of_squares(residual: Residual) -> Expr:
    fitted = m.plus(*(m.times(slope, use) for use, slope in residual.terms))
    value = fitted if m.is_zero(residual.target) else m.minus(residual.target, fitted)
    total = m.square(value, residual.weight)
    conditions = [plate.letter >= plate.first for plate in residual.plates if plate.first]
    for plate in reversed(residual.plates):
        total, conditions = RowSum(total, plate.letter, plate.size, *conditions), []
    return total
