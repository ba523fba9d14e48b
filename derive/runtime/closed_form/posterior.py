"""The posterior as users see it: marginals by name, and the joint distribution."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar

import numpy as np

from ..core.arrays import as_points, subscript
from ..core.calling import Namespace, broadcast
from ..core.labels import align
from ..linalg.batches import Shape
from ..special.double_double import Value
from .state import State

Name = TypeVar("Name", bound=str)
Found = TypeVar("Found")

_SUMMARY = ("mean", "sd", "lower", "upper")


class ByName(Mapping[Name, Found]):
    """Distributions under the model's own spelling of their names, each built when asked for."""

    def __init__(self, names: dict[Any, str], build: Callable[[str], Found]) -> None:
        self._names, self._build = names, build

    def __getitem__(self, name: Name) -> Found:
        return self._find(name)

    def _find(self, name: str) -> Found:
        if name not in self._names:
            raise KeyError(f"{name} is not among the model's choices here: {list(self._names)}")
        return self._build(self._names[name])

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[Name]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __repr__(self) -> str:
        return f"{{{', '.join(f'{name!r}: {self._describe(name)}' for name in self)}}}"

    def _describe(self, name: str) -> str:
        try:
            return repr(self._find(name))
        except (TypeError, ValueError) as error:
            return f"<{error}>"


class Posterior(ByName[Name, Found]):
    """Each latent's marginal by name. `logpdf`, `pdf` and `rvs` are of all of them together."""

    def __init__(self, fit: State) -> None:
        super().__init__({fit._spell(name): name for name in fit._manifest.latents}, self._marginal)
        self._fit = fit

    def __reduce__(self) -> tuple[Any, ...]:
        return getattr, (self._fit, "posterior")

    def logpdf(self, point: Mapping[str, Any]) -> Value:
        """The joint log density at a value for each latent: -inf outside the support."""
        return self._at(point, type(self._fit)._log_joint)

    def pdf(self, point: Mapping[str, Any]) -> Value:
        with np.errstate(all="ignore"):
            return np.exp(self.logpdf(point))

    def log_kernel(self, point: Mapping[str, Any]) -> Value:
        """The joint log density up to a constant, which is known even if the normaliser is not."""
        return self._at(point, type(self._fit)._log_unnormalised)

    def rvs(self, size: int | Shape | None = None, random_state: Any = None) -> dict[str, Any]:
        """Joint draws by name, each of shape size + batch + event."""
        shape = () if size is None else np.broadcast_shapes(size)
        draws = self._fit._draw(shape, np.random.default_rng(random_state))
        return {spelled: draws[name] for spelled, name in self._names.items()}

    def mode(self) -> dict[str, Any]:
        """The most probable values of all the latents together, by name."""
        found = self._fit._mode()
        return {spelled: found[name] for spelled, name in self._names.items()}

    def _marginal(self, name: str) -> Any:
        fit = self._fit
        if ("marginal", name) not in fit._manifest.needs:
            raise ValueError(
                f"no closed form was found for the marginal of {fit._spell(name)}. Where the "
                "joint is known, .posterior.rvs draws from it; .posterior.log_kernel evaluates it"
            )
        marginal = fit._distribution(("marginal", name), None, fit._shape)
        return marginal._labelled(fit._labels, fit._manifest.latents[name].shape)

    def _at(self, point: Mapping[str, Any], density: Callable[[Any, Namespace], Value]) -> Value:
        """A log density, evaluated at stand-ins wherever the point is outside the domains."""
        if not isinstance(point, Mapping) or set(point) != set(self._names):
            raise ValueError(f"give a mapping with a value for each of {list(self._names)}")
        fit = self._fit
        domains = {spelled: fit._manifest.latents[name] for spelled, name in self._names.items()}
        point, _ = align(point, {name: each.shape for name, each in domains.items()}, fit._labels)
        sizes = fit._manifest.sizes_in(fit._state)
        shapes, allowed = {"the models": fit._shape}, {}
        shape, inside, unknown = fit._shape, np.True_, np.False_
        for spelled, name in self._names.items():
            domain, array = domains[spelled], as_points(spelled, point[spelled]).astype(float)
            shapes[spelled] = domain.bind(spelled, array, sizes)
            shape, event = broadcast(shapes), tuple(range(-domain.rank, 0))
            array = domain.unrounded(array)
            holds = domain.contains(array)
            inside, unknown = inside & holds, unknown | np.isnan(array).any(axis=event)
            allowed[name] = np.where(np.expand_dims(holds, event), array, domain.example(sizes))
        outside = np.where(unknown, np.nan, np.full(shape, -np.inf))
        log = np.where(inside, density(fit._sized(sizes), allowed), outside)
        return log if shape else float(log)


def summarise(
    posterior: Posterior[Any, Any], batch: Shape, confidence: float
) -> list[dict[str, Any]]:
    """A record for each scalar of each latent of each model."""
    records = []
    for name, marginal in posterior.items():
        columns = (marginal.mean(), marginal.std(), *marginal.interval(confidence))
        table = np.stack(np.broadcast_arrays(*columns), axis=-1)
        for index in np.ndindex(table.shape[:-1]):
            model, component = index[: len(batch)], index[len(batch) :]
            record: dict[str, Any] = {"model": model if model[1:] else model[0]} if batch else {}
            record["latent"] = name + subscript(component)
            records.append(record | dict(zip(_SUMMARY, table[index].tolist(), strict=True)))
    return records
