"""The closed form of any model, by the rules for its kind."""

from __future__ import annotations

from ..records.model import Model
from ..records.solution import Solution
from .closed_form.solve import solve


def closed_form(model: Model, conjugate: bool = False) -> Solution:
    """Raises `Obstacle` if there is none, or none that is `conjugate` if that is asked for."""
    is_flat = model.is_flat and not any(latent.plates for latent in model.having("latent"))
    if is_flat:
        return solve(model, conjugate)
    from .indexed_form.nest import solve_indexed  # flat models need not wait for it to load

    return solve_indexed(model)
