"""A picture of a regression's curve. Only drawing one imports matplotlib."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..core.calling import Namespace
from ..distributions.plot import Axes, panels_of, require_few
from ..distributions.univariate import Univariate
from ..linalg.batches import Array
from .model import ClosedFormModel


class HasCurve(ClosedFormModel):
    """What a model with covariates has besides."""

    def plot_curve(
        self, grid: Any, /, ax: Any = None, confidence: float = 0.95, **covariates: Any
    ) -> Any:
        """Draw a regression over `grid`, with a band for the curve and a band for new data."""
        return _plot_curve(self, grid, covariates, ax, confidence)


def _plot_curve(
    fit: ClosedFormModel, grid: Any, covariates: Namespace, ax: Axes, confidence: float
) -> Axes:
    """The curve is the model's one derived quantity. Without it, the line is the predictive's."""
    if len(fit._manifest.observed) > 1:
        raise ValueError("plot_curve needs a model with one observed name")
    names = fit._manifest.derived
    curve = fit._at(("derived", names[0]), covariates) if len(names) == 1 else None
    predictive = fit.predictive(**covariates)
    grid, main = np.asarray(grid), curve or predictive
    if fit.batch_shape and len(main.batch_shape) <= len(fit.batch_shape):
        raise ValueError("for a batch, give the covariates an axis for it, as in x=rows[:, None]")
    if grid.ndim != 1 or main.batch_shape[:1] != grid.shape:
        raise ValueError(
            f"the grid has shape {grid.shape} and the covariates give {main.batch_shape}: "
            "pass one position in the grid for each row of the covariates"
        )
    order = np.argsort(grid)

    def columns(values: Array) -> Array:
        return values.reshape(len(grid), -1)[order].T

    centres = columns(main.interval(0)[0] if isinstance(main, Univariate) else main.mean())
    require_few((len(centres),))
    ax = panels_of(ax, 1)[0]
    lines = ax.plot(grid[order], centres.T)
    for dist, alpha, kind in ((curve, 0.35, "the curve"), (predictive, 0.12, "new data")):
        if dist is not None:
            label = f"{100 * confidence:g}% band for {kind}"
            lows, highs = map(columns, dist.interval(confidence))
            for line, low, high in zip(lines, lows, highs, strict=True):
                shade = {"color": line.get_color(), "alpha": alpha, "linewidth": 0}
                ax.fill_between(grid[order], low, high, label=label, **shade)
                label = ""
    ax.legend(frameon=False)
    return ax
