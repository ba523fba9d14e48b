"""Constants at which the data tell something of a model's labels, but not everything.

Rows that say nothing of their labels, or that leave no doubt, hide an error in the labels' weights.
"""

from __future__ import annotations

import numpy as np

from ..records.model import Model
from .designs import find_design
from .examples import Given
from .forward import simulated
from .raw_densities import uncensored
from .simulate import Random
from .states import State

_CANDIDATES, _REPLICATES = 24, 100
_GAIN, _LARGEST_GAIN = 3.0, 10.0  # in a row's log density: what is aimed at, and the most counted


def informative_design(model: Model, constants: Given, random: Random, self_loops: bool) -> State:
    """The best of some invented designs. Raises ValueError if the priors can't be simulated."""
    designs = (
        find_design(model, constants, None, lambda _: None, random, self_loops)[0]
        for _ in range(_CANDIDATES)
    )
    return min(designs, key=lambda design: abs(_gain(design, random) - _GAIN))


def _gain(design: State, random: Random) -> float:
    """How much likelier a row is, in logs, at its own latents than at others from the prior."""
    model, own = design.model, simulated(design, _REPLICATES, random)
    others = own.updated({s: np.roll(own.arrays[s], 1, 0) for s in model.symbols("latent")})
    draws = map(uncensored, model.draws_of("observed"))
    gains = (np.nan_to_num(own.row_logs(draw) - others.row_logs(draw)) for draw in draws)
    return float(sum(np.clip(each, -_LARGEST_GAIN, _LARGEST_GAIN).mean() for each in gains))
