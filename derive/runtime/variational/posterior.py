"""The approximate posterior as users see it: marginals by name, and the joint distribution."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from ..closed_form.posterior import ByName
from ..core.arrays import as_points
from ..core.calling import Namespace, broadcast
from ..core.domains import Sizes
from ..core.matrix_domains import MatrixDomain
from ..data.inputs import Given
from ..distributions.base import Seed, Shape
from ..linalg.rebatching import rebatched
from ..sampling.draws import chain_totals, draw_from
from ..sampling.latents import Latent
from ..special.functions import Value
from .ascent import Ascent, Formulas
from .manifest import FitManifest
from .turns import filled


def describe_latents(manifest: FitManifest, sizes: Sizes) -> dict[str, Latent]:
    """Each latent as its factor has it. One that is used as a vector has that as its own axis."""
    latents = {}
    for factor in manifest.factors:
        for link in factor.links:
            domain = manifest.within_sizes(link.name, sizes)
            if len(domain.plates) > len(factor.plates):
                domain = MatrixDomain(domain.plates[-1], plates=factor.plates)
            latents[link.name] = Latent.of(link.name, domain, manifest, sizes)
    return {name: latents[name] for name in manifest.latents}


def with_batch(dist: Any, batch: Shape, kept: Shape | None = None) -> Any:
    """A distribution of the formulas with all of its batch, less the last axis, which is 1."""

    def whole(value: Value) -> Value:
        shape = batch[:-1] if kept is None else kept
        value = rebatched(
            filled(value, batch), lambda a, rank: a.reshape(shape + a.shape[len(batch) :])
        )
        return float(value) if type(value) is np.ndarray and not shape else value

    new = object.__new__(type(dist))
    given = {name: whole(value) for name, value in dist._given.items()}
    new._start(given, tuple(x if type(x) is int else whole(x) for x in dist._args))
    return new


class Posterior(ByName[str, Any]):
    """Each latent's marginal by name. `logpdf`, `pdf` and `rvs` are of all of them together.

    These are the factors of an approximation: their spreads are, as a rule, too narrow.
    """

    def __init__(
        self, manifest: FitManifest, given: Given, parameters: tuple[Namespace, ...]
    ) -> None:
        self._latents = describe_latents(manifest, given.sizes)
        super().__init__({z.label: name for name, z in self._latents.items()}, self._marginal)
        self._manifest, self._given = manifest, given
        self._formulas = Formulas(manifest, manifest.arguments(given), given.sizes)
        ascent = Ascent(self._formulas, {})
        with np.errstate(all="ignore"):
            for factor, own in zip(manifest.factors, parameters, strict=True):
                ascent.set(factor, own)
        self._state = ascent.state
        self._links = [link for factor in manifest.factors for link in reversed(factor.links)]

    @np.errstate(all="ignore")
    def logpdf(self, point: Mapping[str, Any]) -> Value:
        """The joint log density at a value for each latent: -inf outside the support."""
        if not isinstance(point, Mapping) or set(point) != set(self._names):
            raise ValueError(f"give a mapping with a value for each of {list(self._names)}")
        point = self._manifest.align_latents(self._given, point)
        arrays = {name: as_points(z.label, point[z.label]) for name, z in self._latents.items()}
        shape = broadcast({z.label: _before(z, arrays[name]) for name, z in self._latents.items()})
        count, values = math.prod(shape), dict(self._state)
        total = np.zeros(count)
        for link in self._links:
            latent, one = self._latents[link.name], self._latents[link.name].shape(1)[1:]
            array = np.broadcast_to(arrays[link.name], shape + one).reshape(count, *one)
            array = np.moveaxis(array.astype(float), 0, len(latent.indices))
            logs = self._formulas.call(link.distribution, values)._log_probability(array)
            total += chain_totals(logs, latent.batch(count))
            own = tuple(range(-len(latent.event), 0))
            inside = np.expand_dims(latent.domain.contains(array), own)
            stand_in = latent.domain.example(self._given.sizes)
            values[link.name] = latent.domain.wrap(np.where(inside, array, stand_in))
        return total.reshape(shape) if shape else float(total[0])

    def pdf(self, point: Mapping[str, Any]) -> Value:
        with np.errstate(all="ignore"):
            return np.exp(self.logpdf(point))

    def rvs(self, size: int | Shape | None = None, random_state: Seed = None) -> dict[str, Any]:
        """Joint draws by name, each with the axes (size, its indices, its own)."""
        shape = () if size is None else np.broadcast_shapes(size)
        drawn = self._draw(self._latents, math.prod(shape), np.random.default_rng(random_state))
        draws = {}
        for name, latent in self._latents.items():
            array = latent.from_formulas(drawn[name]).reshape(shape + latent.shape(1)[1:])
            draws[latent.label] = array.astype(int if latent.domain.whole else float)[()]
        return draws

    @np.errstate(all="ignore")
    def _draw(self, names: Collection[str], count: int, rng: np.random.Generator) -> Namespace:
        """Draws of the factors that have these latents, as the formulas take them."""
        drawn: Namespace = {}
        for factor in self._manifest.factors:
            if any(link.name in names for link in factor.links):
                for link in reversed(factor.links):
                    dist = self._formulas.call(link.distribution, self._state | drawn)
                    drawn[link.name] = draw_from(dist, self._latents[link.name], count, rng)
        return drawn

    def _marginal(self, name: str) -> Any:
        [link], latent = (link for link in self._links if link.name == name), self._latents[name]
        try:
            dist = self._formulas.call(link.marginal or link.distribution, self._state)
        except KeyError:  # it asks for another latent
            raise ValueError(
                f"the marginal of {latent.label} has no closed form: draw it with .posterior.rvs"
            ) from None
        return with_batch(dist, latent.batch(1))


def _before(latent: Latent, array: np.ndarray) -> Shape:
    """The axes that a user's values have before those of one value of the latent."""
    one = latent.shape(1)[1:]
    if array.shape[max(array.ndim - len(one), 0) :] != one:
        raise ValueError(f"{latent.label} has shape {array.shape}, but must end in {one}")
    return array.shape[: array.ndim - len(one)]
