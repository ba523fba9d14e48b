"""The closed form of any model, by the rules for its kind."""

from __future__ import annotations

from ..records.model import Model
from ..records.solution import Solution
from .closed_form.solve import solve
from .indexed_form.nest import solve_indexed


def closed_form(model: Model, conjugate: bool = False) -> Solution:
    """Raises `Obstacle` if there is none, or none that is `conjugate` if that is asked for."""
    is_flat = model.is_flat and not any(latent.plates for latent in model.having("latent"))
    return solve(model, conjugate) if is_flat else solve_indexed(model)
