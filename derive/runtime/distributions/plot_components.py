"""Pictures of a distribution over a vector or a matrix."""

import math
from typing import Any

import numpy as np

from ..linalg.batches import Array
from .plot import MOST_CURVES, Axes, widened


def plot_components(prior: Any, posterior: Any, ax: Axes, name: str, label: str) -> None:
    """The mean of each component of a vector or matrix, with a bar for its spread."""
    event, models = posterior._event_shape, math.prod(posterior.batch_shape)
    places = np.arange(math.prod(event)) + 0.5 * np.arange(models)[:, None] / models
    low, high, meaning = _spread(posterior)
    if prior is not None:
        bars = _spread(prior)[:2]
        bars = np.clip(bars, *widened((low, high), bars)).reshape(2, -1)
        ax.vlines(places.ravel(), *bars, color="0.8", linewidth=6, label="prior")
    ax.vlines(places.ravel(), low.ravel(), high.ravel(), color="C0", label=label)
    ax.plot(places.ravel(), posterior.mean().ravel(), "o", color="C0", markersize=4)
    if places.shape[1] <= MOST_CURVES:
        ax.set_xticks(places.mean(axis=0), [",".join(map(str, i)) for i in np.ndindex(event)])
    ax.set(xlabel=f"component of {name}", ylabel=meaning)
    ax.margins(0.15)
    ax.legend(frameon=False, ncols=2, loc="upper center", borderaxespad=0)


@np.errstate(all="ignore")
def _spread(dist: Any) -> tuple[Array, Array, str]:
    if not np.all(dist._has_marginal):
        return dist.mean() - 2 * dist.std(), dist.mean() + 2 * dist.std(), "mean ± 2 sd"
    low, high = dist.interval(0.95)
    return low, high, "mean and 95% interval"
