"""The closed form of any model, by the rules for its kind."""

from __future__ import annotations

from ..records.model import Model
from ..records.solution import Solution
from .closed_form.solve import solve


def closed_form(model: Model, numerical: bool | None = None) -> Solution:
    """Raises `Obstacle` if there is none. `numerical` is as for `solve`."""
    is_flat = model.is_flat and not any(latent.plates for latent in model.having("latent"))
    if is_flat:
        return solve(model, numerical)
    from .indexed_form.nest import solve_indexed  # flat models need not wait for it to load

    return solve_indexed(model)
