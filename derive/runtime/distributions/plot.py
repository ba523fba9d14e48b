"""Pictures of a distribution over one number. Only drawing one imports matplotlib."""

import math
from typing import Any

import numpy as np

from ..linalg.batches import Array
from ..special.double_double import Value

Axes = Any

_POINTS = 400
_TAIL = 0.0005  # the probability that is left out at each side
MOST_CURVES = 20
_REACH = 2  # widths of the posterior by which a picture may grow on each side to show the prior


def plot_distribution(dist: Any, ax: Axes, style: dict[str, Any]) -> Axes:
    require_few(dist.batch_shape)
    ax = panels_of(ax, 1)[0]
    from matplotlib import cbook, lines

    _draw(dist, ax, *_window(dist), cbook.normalize_kwargs(style, lines.Line2D))
    return ax


def panels_of(ax: Axes, count: int) -> Array:
    """The user's axes, or a row of new ones."""
    if ax is None:
        try:
            from matplotlib import pyplot
        except ModuleNotFoundError as error:
            raise ModuleNotFoundError(
                "plots need matplotlib: install it, or the plot extra of derive-conjugates"
            ) from error
        size = (1.2 + 3.6 * count, 3.2)
        _, ax = pyplot.subplots(1, count, figsize=size, layout="constrained")
    if np.size(ax) != count:
        raise ValueError(f"this plot needs {count} axes, but ax holds {np.size(ax)}")
    return np.ravel(ax)


def require_few(batch: tuple[int, ...]) -> None:
    if math.prod(batch) > MOST_CURVES:
        raise ValueError(
            f"a batch of shape {batch} has over {MOST_CURVES} curves, too many to read: "
            "choose some models first, as in fit[:5]"
        )


def _window(dist: Any) -> tuple[Array, Array]:
    """Nearly all of the probability, unless a heavy tail would squeeze the rest out of sight."""
    (low, high), (left, right) = ((dist.ppf(tail), dist.isf(tail)) for tail in (_TAIL, 0.05))
    margin = 0.75 * (right - left) + 2 * dist._whole
    return np.maximum(low, left - margin), np.minimum(high, right + margin)


def _short_of_poles(dist: Any, low: Array, high: Array) -> tuple[Array, Array]:
    """Stop before an end where the density grows without limit, since it would dwarf the rest."""

    def gap(end: Array, inward: Array) -> Array:
        is_pole = dist.pdf(end + 1e-10 * inward) > 2 * dist.pdf(end + 1e-5 * inward)
        return np.where(is_pole, 0.005 * inward, 0)

    (first, last), width = dist.support(), high - low
    return np.maximum(low, first + gap(first, width)), np.minimum(high, last + gap(last, -width))


def widened(shown: tuple[Array, Array], wanted: tuple[Array, Array]) -> tuple[Value, Value]:
    """One range for a whole batch: all of `shown`, and as much of `wanted` as is within reach."""
    low, high = np.min(shown[0]), np.max(shown[1])
    reach = _REACH * (high - low)
    first, last = np.min(wanted[0]), np.max(wanted[1])
    return np.clip(first, low - reach, low), np.clip(last, high, high + reach)


def _draw(dist: Any, ax: Axes, low: Array, high: Array, style: dict[str, Any]) -> None:
    """Even steps show the tails, and quantiles find a peak that is narrower than a step."""
    if not dist._whole:
        low, high = _short_of_poles(dist, low, high)
    levels = np.linspace(_TAIL, 1 - _TAIL, _POINTS).reshape(-1, *[1] * len(dist.batch_shape))
    x = np.concatenate([low + (high - low) * levels, np.clip(dist.ppf(levels), low, high)])
    x = np.sort(np.round(x) if dist._whole else x, axis=0)
    heights = dist.pmf(x) if dist._whole else dist.pdf(x)
    curves = np.stack([x, heights]).reshape(2, len(x), -1).transpose(2, 0, 1)
    dots = {"marker": "o", "markersize": 4, "linestyle": "none"} if dist._whole else {}
    for number, curve in enumerate(curves[:1] if (curves == curves[0]).all() else curves):
        points = np.unique(curve, axis=1)
        (line,) = ax.plot(*points, **dots | style | ({"label": ""} if number else {}))
        if dist._whole:
            ax.vlines(points[0], 0, points[1], color=line.get_color(), alpha=0.4)
            ax.locator_params(axis="x", integer=True)
        line.sticky_edges.y.append(0)
    ax.update_datalim([(x.min(), 0)])
    ax.set_ylabel("probability" if dist._whole else "density")


def plot_against(posterior: Any, prior: Any, ax: Axes, name: str, label: str) -> None:
    """A posterior over its prior, if it has one."""
    window = _window(posterior)
    if prior is not None:
        window = widened(window, _window(prior))
        _draw(prior, ax, *window, {"label": "prior", "color": "0.55", "linestyle": "--"})
    _draw(posterior, ax, *window, {"label": label})
    ax.set_xlabel(name)
    ax.legend(frameon=False)


def plot_latents(fit: Any, ax: Axes) -> Axes:
    """A panel for each latent of a fit."""
    require_few(fit.batch_shape)
    posteriors = dict(fit.posterior)
    priors = fit.discount(0).posterior if fit._informed and not fit._manifest.improper else {}
    panels = panels_of(ax, len(posteriors))
    label = "posterior" if fit._informed else "prior"
    for panel, (name, posterior) in zip(panels, posteriors.items(), strict=True):
        posterior._plot_against(priors.get(name), panel, name, label)
    return panels[0] if len(panels) == 1 else panels
