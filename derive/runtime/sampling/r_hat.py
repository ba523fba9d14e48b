"""Split R-hat: whether the halves of all the chains tell the same story."""

import math
import warnings
from collections.abc import Callable, Iterator, Mapping

import numpy as np

from ..core.angles import wrapped
from ..core.arrays import first_false, subscript
from ..linalg.batched import Array
from ..linalg.batches import IN_CACHE
from .target import batches

# A function of each draw, which is judged in its place. It takes and gives (chains, draws, ...).
View = Callable[[Array], Array]

_MIXED = 1.05
_FEWEST_DRAWS = 4  # each half needs a variance
_MOST_DRAWS = 2**11  # of a chain; a longer one is thinned, which is far quicker and as telling
_MOST_NUMBERS = 2**22  # in all the draws of a name; more are thinned too, as far as leaves enough
_ENOUGH_DRAWS = 1000  # in all the chains, for chance alone to raise none of a million R-hats
_ENOUGH_FOR_A_RANGE = 100


class MixingWarning(RuntimeWarning):
    """The draws may not represent the posterior."""


@np.errstate(all="ignore")
def split_r_hat(draws: Array, view: View = np.asarray) -> Array:
    """R-hat for each component of draws of shape (chains, draws, ...); 1 if it never moves."""
    length, count = draws.shape[1] // 2, 2 * len(draws)
    origin = view(draws[:1, :1])[0, 0].astype(float)  # so that a constant gives exactly 0
    total, squares, within = (np.zeros_like(origin) for _ in range(3))
    for batch in batches(len(draws), origin.size):
        for half in draws[batch, :length], draws[batch, -length:]:
            means, variance = _moments(half, view)
            total += (means - origin).sum(0)
            squares += np.square(means - origin).sum(0)
            within += variance * len(half) / count
    between = (squares - total**2 / count) / (count - 1)
    return np.where(between > 0, np.sqrt(1 - 1 / length + between / within), 1)


def _moments(draws: Array, view: View) -> tuple[Array, Array]:
    """Each chain's mean, and the mean of the chains' variances, without a copy of the draws."""
    (chains, length), step = draws.shape[:2], 1 + IN_CACHE // (1 + draws[:, 0].size)
    origin = view(draws[:, :1]).astype(float)
    total, squares = np.zeros_like(origin[:, 0]), np.zeros_like(origin[0, 0])
    for first in range(0, length, step):
        deviations = view(draws[:, first : first + step]) - origin
        total += np.einsum("cd...->c...", deviations)
        squares += np.einsum("cd...,cd...->...", deviations, deviations)
    scatter = squares - np.einsum("c...,c...->...", total, total) / length
    return origin[:, 0] + total / length, np.maximum(scatter, 0) / (chains * (length - 1))


def warn_unless_mixed(
    draws: Mapping[str, Array],
    rivals: Mapping[str, Array],
    angles: set[str],
    label_free: Callable[[], Mapping[str, View]],
) -> None:
    """Warn if an R-hat is too large, or if the draws came nowhere near one of the `rivals`.

    Those are states, along a first axis, in regions with a fair share of the mass, the best first.
    `label_free` gives, for the names that exchanging labels changes, a view that it does not.
    """
    # Where there are very many numbers, the first few elements often settle it.
    failed = dict(_too_large({name: _first_elements(x) for name, x in draws.items()}, angles, {}))
    unsettled = {k: x for k, x in draws.items() if k not in failed and _first_elements(x) is not x}
    failed |= _too_large(unsettled, angles, {})
    if failed and (views := label_free()):
        again = {name: draws[name] for name in failed}
        failed = dict(_too_large(again, angles, views))
    if failed:
        message = (
            f"the chains have not mixed: split R-hat is {', '.join(failed.values())}, and should "
            f"be below {_MIXED}. Ask for more draws and a longer warmup. If that does not help, "
            "the posterior may be improper or have several modes"
        )
        warnings.warn(message, MixingWarning, stacklevel=4)
    elif not _unvisited({name: _thinned(x) for name, x in draws.items()}, rivals, angles):
        return  # some of the draws are enough to show it
    elif _unvisited(draws, {name: states[:1] for name, states in rivals.items()}, angles):
        return  # a chain started at the best and left it, so the pilots had not yet found modes
    elif missed := _unvisited(draws, rivals, angles):
        message = (
            f"the chains have not mixed: they never came near {missed}, where the posterior has "
            "another mode of comparable mass. Explore each mode with init="
        )
        warnings.warn(message, MixingWarning, stacklevel=4)


def _too_large(
    draws: Mapping[str, Array], angles: set[str], views: Mapping[str, View]
) -> Iterator[tuple[str, str]]:
    """Each name whose R-hat is too large, with its worst component in words."""
    for name, values in draws.items():
        if values.shape[1] < _FEWEST_DRAWS or not values.size:
            continue
        values = _thinned(values)
        # On their own scale, a few huge draws of a variance would hide any disagreement.
        is_positive = values.dtype.kind == "f" and values.min() > 0
        scales = (np.cos, np.sin) if name in angles else (np.log if is_positive else np.asarray,)
        view = views.get(name, np.asarray)
        r_hat = np.max([split_r_hat(values, _composed(scale, view)) for scale in scales], axis=0)
        if r_hat.max() > _MIXED:
            worst = subscript(tuple(map(int, np.unravel_index(r_hat.argmax(), r_hat.shape))))
            where = " however the labels are numbered" if name in views else worst
            yield name, f"{r_hat.max():.2f} for {name}{where}"


def _first_elements(draws: Array) -> Array:
    if draws.ndim == 2 or draws.size <= 8 * _MOST_NUMBERS:
        return draws
    return draws[:, :, : 1 + draws.shape[2] // 8]


def _thinned(draws: Array) -> Array:
    """Fewer draws if the chains are long, or if each draw is of very many numbers."""
    chains, length = draws.shape[:2]
    for_size = min(draws.size // _MOST_NUMBERS, chains * length // _ENOUGH_DRAWS, length // 100)
    return draws[:, :: max(1 + length // _MOST_DRAWS, for_size)]


def _composed(outer: View, inner: View) -> View:
    return lambda values: outer(inner(values))


def _unvisited(
    draws: Mapping[str, Array], rivals: Mapping[str, Array], angles: set[str]
) -> str | None:
    """A rival's value that lies outside the draws by more than their whole range."""
    for name, states in rivals.items():
        values, places = draws.get(name), states
        if values is None or values.shape[1] < _ENOUGH_FOR_A_RANGE or not values.size:
            continue
        low, high = values.min((0, 1)), values.max((0, 1))
        if name in angles:  # the turn that is centred on the draws
            places = wrapped(states, (low + high) / 2 - math.pi)
        elif min(low.min(), states.min()) > 0:
            low, high, places = np.log(low), np.log(high), np.log(states)
        inside = (2 * low - high <= places) & (places <= 2 * high - low)
        if not inside.all():
            where = first_false(inside)
            return f"{name}{subscript(where[1:])} = {states[where]:.4g}"
    return None
