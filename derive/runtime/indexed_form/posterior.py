"""An indexed model's posterior as users see it: marginals by name, and the joint distribution."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.special import logsumexp

from ..closed_form.posterior import ByName, Found, Name
from ..core.arrays import as_points
from ..core.calling import Formula, Namespace, broadcast
from ..linalg.batches import Array, Shape
from ..special.double_double import Value
from .finite import Finite
from .joint_mode import joint_mode
from .layout import over_elements, picked
from .state import IndexedState


class IndexedPosterior(ByName[Name, Found]):
    """Each latent's marginal by name, as a batch along its indices.

    `logpdf`, `pdf`, `mode` and `rvs` are of all the latents together.
    """

    def __init__(self, fit: IndexedState) -> None:
        self._fit, self._manifest = fit, fit._manifest
        names = {self._manifest.spell(name): name for name in self._manifest.latents}
        super().__init__(names, self._marginal)

    def __reduce__(self) -> tuple[Any, ...]:
        return getattr, (self._fit, "posterior")

    @np.errstate(all="ignore")
    def logpdf(self, point: Mapping[str, Any]) -> Value:
        """The joint log density at a value for each latent: -inf outside the support.

        A value has the axes (any batch, its indices, its own), as those of `rvs` do.
        """
        batch, arrays = self._read(point)
        manifest, count = self._manifest, math.prod(batch)
        chosen, inside = self._hypothesis_at(arrays, count)
        total, known = self._fit._log_weights[chosen], self._under(chosen)
        undefined = np.zeros(count, bool)
        for name, domain in reversed(list(manifest.latents.items())):
            array, depth = arrays[name], len(domain.plates)
            undefined |= np.isnan(np.moveaxis(array, depth, 0)).reshape(count, -1).any(1)
            if name in manifest.hypotheses:
                continue
            holds = domain.contains(array)
            inside &= holds.all(tuple(range(depth)))
            example = domain.example(manifest.sizes_in(known))
            array = np.where(holds[(..., *[None] * domain.rank)], array, example)
            log = self._link(name, known)._checked_log_probability(array)
            total = np.where(total == -np.inf, total, total + over_elements(log, log.shape[:-1]))
            known[name] = domain.wrap(array)
        total = np.where(undefined, np.nan, np.where(inside, total, -np.inf))
        return total.reshape(batch) if batch else float(total[0])

    def pdf(self, point: Mapping[str, Any]) -> Value:
        """The joint density."""
        with np.errstate(all="ignore"):
            return np.exp(self.logpdf(point))

    def log_kernel(self, point: Mapping[str, Any]) -> Value:
        """The same as `logpdf`, since the normaliser is known."""
        return self.logpdf(point)

    def mode(self) -> dict[str, Any]:
        """The most probable values of all the latents together, by name."""
        found = joint_mode(self)
        values = {spelled: np.array(found[name]) for spelled, name in self._names.items()}
        return {name: value if value.ndim else value.item() for name, value in values.items()}

    def rvs(self, size: int | Shape | None = None, random_state: Any = None) -> dict[str, Any]:
        """Joint draws by name, each with the axes (size, its indices, its own)."""
        batch = () if size is None else np.broadcast_shapes(size)
        arrays, _ = self._draw(math.prod(batch), np.random.default_rng(random_state))
        draws = {}
        for spelled, name in self._names.items():
            array = np.moveaxis(arrays[name], len(self._manifest.latents[name].plates), 0)
            array = array.reshape(batch + array.shape[1:])
            draws[spelled] = array if array.ndim else array.item()
        return draws

    @np.errstate(all="ignore")
    def _draw(self, count: int, rng: np.random.Generator) -> tuple[dict[str, Array], Namespace]:
        """Draws along the last batch axis: as arrays, and among all that formulas may ask for."""
        manifest = self._manifest
        chosen = Finite(self._fit._log_weights).rvs(count, rng)
        known = self._under(chosen)
        arrays = {name: self._fit._known[name][chosen].astype(int) for name in manifest.hypotheses}
        for name, domain in reversed(list(manifest.latents.items())):
            if name in arrays:
                continue
            link, shape = self._link(name, known), (*self._plates(name), count)
            if hasattr(link, "_draw_value"):  # a dense matrix may round to a singular one
                known[name] = link._draw_value(rng, shape)
                arrays[name] = known[name].array
            else:
                arrays[name] = link._draw(rng, shape)
                known[name] = domain.wrap(np.asarray(arrays[name], float))
        return arrays, known

    def _marginal(self, name: str) -> Any:
        fit, manifest = self._fit, self._manifest
        if name in manifest.hypotheses:
            values = fit._known[name]
            order = np.argsort(values, kind="stable").reshape(int(np.ptp(values)) + 1, -1)
            return Finite(logsumexp(fit._log_weights[order], axis=1), int(values.min()))
        if name not in manifest.marginals:
            raise ValueError(
                f"no closed form was found for the marginal of {manifest.spell(name)}: "
                ".posterior.rvs draws from the joint distribution, and .posterior.logpdf "
                "evaluates it"
            )
        return fit._distribution("marginals", name, {}, self._plates(name))

    def _plates(self, name: str) -> Shape:
        return self._manifest.shape_of(self._manifest.latents[name].plates, self._fit._known)

    def _link(self, name: str, known: Namespace) -> Any:
        """A latent's distribution given those after it in the chain."""
        function = self._manifest.conditionals.get(name) or self._manifest.marginals[name]
        return Formula(function).evaluate(known)

    def _under(self, hypotheses: Array) -> Namespace:
        """The known values, with these hypotheses in turn along the last batch axis."""
        return {name: picked(value, hypotheses) for name, value in self._fit._known.items()}

    def _hypothesis_at(self, arrays: Mapping[str, Array], count: int) -> tuple[Array, Array]:
        """The place of each point's hypothesis among them all, and whether it has one."""
        place, inside = np.zeros(count), np.ones(count, bool)
        for name in self._manifest.hypotheses:
            values = self._fit._known[name]
            inside &= np.isin(arrays[name], values)
            place = place * (np.ptp(values) + 1) + arrays[name] - values.min()
        return np.where(inside, place, self._fit._log_weights.argmax()).astype(int), inside

    def _read(self, point: Mapping[str, Any]) -> tuple[Shape, dict[str, Array]]:
        """The points' batch shape, and each latent's values with that batch as one last axis."""
        if not isinstance(point, Mapping) or set(point) != set(self._names):
            raise ValueError(f"give a mapping with a value for each of {list(self._names)}")
        fit, manifest = self._fit, self._manifest
        point = manifest.align_latents(manifest.given(fit._state, fit._labels), point)
        found, batches = {}, {}
        for spelled, name in self._names.items():
            domain, array = manifest.latents[name], as_points(spelled, point[spelled])
            own = manifest.shape_of(domain.plates + domain.shape, fit._known)
            batches[spelled] = array.shape[: max(array.ndim - len(own), 0)]
            if batches[spelled] + own != array.shape:
                raise ValueError(f"{spelled} has shape {array.shape}, which must end in {own}")
            found[name] = array.astype(float), own
        batch, arrays = broadcast(batches), {}
        for name, (array, own) in found.items():
            in_a_row = np.broadcast_to(array, batch + own).reshape(math.prod(batch), *own)
            arrays[name] = np.moveaxis(in_a_row, 0, len(manifest.latents[name].plates))
        return batch, arrays
