"""The joint mode of a posterior that is a chain of distributions, by profiling.

A latent is at its own link's mode, unless its value changes how high the links before it can
reach, as a precision does for a mean. It is then found by a search along one line.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..core.calling import Namespace
from ..distributions.modes import find_mode, mode_candidates
from ..linalg.batches import Array, Shape
from .mixture_mode import mode_of_mixture
from .model import ClosedFormModel
from .state import State

_FACTORS = 2.0 ** np.arange(-64, 65, 2)  # many components may pull a scale far from its marginal
_SAME = 1e-9  # relative, of two log densities
REFUSAL = "the joint mode of this posterior can't be found here: maximise .posterior.logpdf"


class HasSeveralLatents(ClosedFormModel):
    """The joint mode of several latents, or of a vector's components under a mixture."""

    @np.errstate(all="ignore")
    def _mode(self) -> dict[str, Any]:
        if self._manifest.components:
            return mode_of_mixture(self, _mode_of_chain)
        return _mode_of_chain(self)


def _mode_of_chain(fit: State) -> dict[str, Any]:
    return _maximise(fit, list(fit._manifest.latents), {}, fit._shape)[1]


def _maximise(
    fit: State, names: list[str], later: Namespace, shape: Shape
) -> tuple[Any, Namespace]:
    """The greatest log density of some latents given the later ones, and where it is."""
    if not names:
        return 0.0, {}
    *earlier, name = names
    domain = fit._manifest.latents[name]
    link = fit._distribution(fit._manifest.link(name), later, shape)

    def rest(value: Any) -> tuple[Any, Namespace]:
        batch = np.shape(value)[: np.ndim(value) - domain.rank]
        return _maximise(fit, earlier, later | {name: domain.wrap(np.asarray(value, float))}, batch)

    def profile(value: Any) -> Array:
        return link._log_probability(value) + rest(value)[0]

    best = link.mode()
    if any(name in fit._manifest.distributions[fit._manifest.link(e)].names for e in earlier):
        if domain.structure == "definite":
            best = _along_scale(link, profile, rest)
        elif not domain.rank:
            probes = link.ppf(np.reshape([0.1, 0.6], (2, *[1] * len(shape))))
            best = best if same_height(*rest(probes)[0]) else _search(link, profile)
        elif not same_height(*rest(link.rvs(2, 0))[0]):
            raise NotImplementedError(REFUSAL)
    height, found = rest(best)
    return height + link._log_probability(best), found | {name: best}


def same_height(a: Any, b: Any) -> bool:
    """Whether two log densities agree to within rounding."""
    return np.allclose(a, b, rtol=_SAME, atol=_SAME, equal_nan=True)


class _Profile:
    """A function of one number, with what `find_mode` asks of a distribution."""

    def __init__(self, height: Callable[[Array], Array], ends: Any, shape: Shape, whole: bool):
        self._log_probability, self._ends = height, ends
        self.batch_shape, self._whole = shape, whole

    def support(self) -> Any:
        return self._ends


def _search(link: Any, profile: Callable[[Array], Array]) -> Any:
    return link._shaped(search_profile(link, profile, link.batch_shape), ())


def search_profile(link: Any, profile: Callable[[Array], Array], shape: Shape) -> Array:
    """Where a profile is highest, among the values that a scalar link allows."""
    ends = link.support()
    marks = mode_candidates(link, len(shape))
    if not link._whole:
        marks += [np.clip(factor * link.median(), *ends) for factor in _FACTORS]
    curve: Any = _Profile(profile, ends, shape, link._whole)
    return find_mode(curve, marks)


def _along_scale(link: Any, profile: Callable[[Array], Array], rest: Any) -> Array:
    """A Wishart's mode stays a multiple of its scale, if the rest feel only the determinant."""
    if "scale" not in link.params:
        raise NotImplementedError(REFUSAL)
    shape, df = link.batch_shape, link._each(link.params["df"])
    scale, probe = link.params["scale"] / df, link.rvs(None, 0)
    ratio = np.exp((np.linalg.slogdet(probe)[1] - np.linalg.slogdet(scale)[1]) / probe.shape[-1])
    if not same_height(rest(probe)[0], rest(link._each(ratio) * scale)[0]):
        raise NotImplementedError(REFUSAL)
    curve: Any = _Profile(lambda c: profile(link._each(c) * scale), (0, np.inf), shape, False)
    factor = find_mode(curve, list(_FACTORS**2))
    return link._each(np.where(factor > _FACTORS[0] ** 2, factor, np.nan)) * scale
