"""One move of a sweep, which draws several Gaussian latents together.

Their log density is a sum of squares of residuals that are linear in them, so its precision is
Q = sum A' W A. The move adds Q^-1 g, and noise of precision Q, to the present state, where g is the
gradient there. Since g comes from residuals, data far from 0 lose no digits.

When two variances are many decades apart, Q is singular in floating point. So the move first draws
an auxiliary point around the present state, with the tiny precision D = `DAMPING` diag(Q), and then
draws the latents given that point, with the precision Q + D. Both are Gibbs steps, so the
posterior is exactly preserved. The new state is all but independent of the old one, except along
directions that rounding would have lost, where it takes a long random step.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..compiled.joint import Workspace
from ..linalg.batched import Array
from ..linalg.matrices import Matrix
from ..sampling.draws import CheckedDraw, Draws
from ..special.functions import Value
from .bordered import Bordered
from .packed import workspaces
from .system import Square, System

DAMPING = 1e-10
_PINNED = 1e100  # the damping of an unknown that is held, so that the others are drawn given it


class JointGaussian:
    """The move of some latents, for one data set. It lays them out when it is first called."""

    def __init__(self, *names: str, improper: bool = False) -> None:
        """If a prior is `improper`, strict sweeps check that the latents are identified."""
        self._names, self._improper = names, improper
        self._system: System | None = None

    def __call__(self, draw: Draws, values: Sequence[Value], *squares: Square) -> list[Value]:
        """The latents' next values, from their present ones and the statements that hold them."""
        if not self._system:
            self._system = System(dict(zip(self._names, values, strict=True)), squares)
        system, state = self._system, np.concatenate([_as_unknowns(value) for value in values])
        system.read(squares, state.shape[1])
        if draw.strict and self._improper:
            self._require_identified(system)
        if draw.held.issuperset(self._names):
            return list(values)
        try:
            if isinstance(draw[self._names[0]], CheckedDraw):
                return self._checked(system, draw, values, state)
            for turn, layout in enumerate(system.turns):
                layout.move(state, _step(system, turn, state, DAMPING, draw.rng)[0])
        except np.linalg.LinAlgError:
            raise ValueError(
                f"the full conditional of {', '.join(self._names)} gives no valid draw. The "
                "posterior may be improper, or beyond the range of floats: use proper priors "
                "that are less vague, or rescale the data"
            ) from None
        return _as_values(state, system, values)

    @property
    def is_laid_out(self) -> bool:
        return self._system is not None

    def workspaces(self, chains: int) -> list[Workspace]:
        """What each chain's compiled loops need to make this move, once it is laid out."""
        assert self._system
        return workspaces(self._system, chains, DAMPING)

    def _checked(
        self, system: System, draw: Draws, values: Sequence[Value], state: Array
    ) -> list[Value]:
        """The same move, but what is held stays, and each chain's log density is recorded."""
        records: list[Any] = [draw[name] for name in self._names]
        held = np.zeros(state.shape, bool)
        for span, record in zip(system.spans, records, strict=True):
            held[span] = record.held
        for turn, layout in enumerate(system.turns):
            free = ~held[layout.unknowns].T
            damping = np.where(free, DAMPING, _PINNED)
            step, pivots, noise = _step(system, turn, state, damping, draw.rng)
            if not np.isfinite(step).all():  # it spreads along the band, to the other chains
                raise np.linalg.LinAlgError
            layout.move(state, step * free)
            terms = np.log(np.concatenate(pivots, 1)) - (noise**2 + math.log(2 * math.pi)) / 2
            records[0].log_transition += (terms * free).sum(1)
        drawn = _as_values(state, system, values)
        return [record.accept(value) for record, value in zip(records, drawn, strict=True)]

    def _require_identified(self, system: System) -> None:
        """Raise if Q is singular, and does not only seem so because its weights are far apart."""
        for turn, layout in enumerate(system.turns):
            precisions = system.precision, system.balanced_precision
            if all(_is_singular(layout, precision(turn)) for precision in precisions):
                raise ValueError(
                    f"the full conditional of {', '.join(self._names)} is improper: the data do "
                    "not determine some combination of them. Give them proper priors, drop a "
                    "redundant term, or centre the covariates"
                )


def _as_unknowns(value: Value) -> Array:
    """A latent's numbers, with the axes (unknowns, chains)."""
    array = value.parts.mT if isinstance(value, Matrix) else value
    return array.reshape(-1, array.shape[-1])


def _as_values(state: Array, system: System, like: Sequence[Value]) -> list[Value]:
    values: list[Value] = []
    for span, old in zip(system.spans, like, strict=True):
        if isinstance(old, Matrix):
            parts = state[span].reshape(*old.batch_shape[:-1], old.rows, state.shape[1])
            values.append(Matrix(np.ascontiguousarray(parts.mT)[..., None]))
        else:
            values.append(state[span].reshape(old.shape))
    return values


def _step(
    system: System, turn: int, state: Array, damping: Value, rng: np.random.Generator
) -> tuple[Array, list[Array], Array]:
    """The change in one turn's unknowns, its Cholesky pivots and its noise, by chain."""
    layout, entries = system.turns[turn], system.precision(turn)
    diagonal = entries.take(layout.diagonal, 1)
    extra = diagonal * damping
    entries[:, layout.diagonal] = diagonal + extra
    auxiliary, noise = rng.standard_normal((2, *extra.shape))
    pulled = system.gradient(turn, state) + np.sqrt(extra) * auxiliary
    return *layout.draw(entries, pulled, noise), noise


def _is_singular(layout: Bordered, entries: Array) -> bool:
    """Whether, in some chain, Q's determinant rests on the damping: a tenth of it gives a tenth."""
    zeros, log_dets = np.zeros((len(entries), len(layout.unknowns))), []
    for damping in DAMPING, DAMPING / 10:
        damped = entries.copy()
        damped[:, layout.diagonal] *= 1 + damping
        try:
            _, pivots = layout.draw(damped, zeros, zeros)
        except np.linalg.LinAlgError:
            return True
        log_dets.append(2 * np.log(np.concatenate(pivots, 1)).sum(1))
    return bool(np.any(log_dets[0] - log_dets[1] > math.log(9)))
