"""The distribution of new rows under a fit.

A latent on just the plates of the observed name is the row's own, and is drawn afresh from its
prior. All the others keep their fitted factors.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ..core.calling import Namespace, check_keywords
from ..distributions.base import Shape
from ..distributions.mixture import mix
from ..linalg.linear import unwrap
from ..sampling.draws import draw_from
from ..sampling.latents import Latent
from .ascent import formula_of
from .averaged import Averaged, Component
from .manifest import Builder
from .posterior import Posterior, with_batch


def predictive(posterior: Posterior, name: str, covariates: Namespace) -> Any:
    """In closed form where there is one, and otherwise as an average over draws of the latents."""
    manifest = posterior._manifest
    if name not in manifest.predictions:
        raise ValueError(
            f"{manifest.spell(name)} has no predictive, since its rows depend on one another"
        )
    rows = NewRows(posterior, name, covariates)
    if not (averaged := manifest.predictions[name].averaged):
        return Averaged(rows)
    batch = rows.observed.batch(1)
    components = list(rows.components(averaged, rows.known | posterior._state, 1, None))
    weights = [np.broadcast_to(weight, batch).reshape(rows.shape) for weight, _ in components]
    parts = [with_batch(part, batch, rows.shape) for _, part in components]
    dist = mix(weights, parts) if len(parts) > 1 else parts[0]
    if rows.shape:  # so that the rows share each draw of the latents
        dist._draw = rows.simulate
    return dist


class NewRows:
    """New rows of one observed name, at some covariates.

    Attributes:
        shape: that of the rows as users see them, which is () for a single one.
    """

    def __init__(self, posterior: Posterior, name: str, covariates: Namespace) -> None:
        manifest, fitted = posterior._manifest, posterior._given
        self._posterior, self._statements = posterior, manifest.predictions[name].statements
        read = {each for f in self._statements.values() for each in formula_of(f).names}
        self._fitted = read & manifest.latents.keys() - self._statements.keys()
        columns = {key: domain for key, domain in manifest.columns.items() if key in read}
        check_keywords("predictive", covariates, columns, manifest.columns)
        domain = manifest.columns[name]
        held = [*(manifest.latents[z] for z in self._fitted), *manifest.constants.values()]
        fixed = {size for each in held for size in each.plates + each.shape}
        free = [size for size in domain.plates if size not in fixed]
        long = {
            size
            for key, each in columns.items()
            if np.ndim(covariates[key]) > each.rank
            for size in each.plates
        }
        sizes = {size: n for size, n in fitted.sizes.items() if size not in free}
        sizes |= {size: 1 for size in free if size not in long}
        kept = tuple(a for a in fitted.labels if a.role not in free)
        reader = replace(manifest, columns=columns, latents={}, observed=())
        wanted = {key: covariates[key] for key in columns}
        known = fitted._replace(sizes=sizes, labels=kept)
        given = reader.read_data("predictive", known, wanted, coded=manifest.coded)
        self.known, self._sizes = manifest.arguments(given), given.sizes
        domains = {**manifest.latents, **manifest.columns}
        self._described = {
            key: Latent.of(key, domains[key], manifest, given.sizes) for key in self._statements
        }
        self.observed = self._described[name]
        self.shape = tuple(self._sizes[s] for s in domain.plates if s in long or s not in free)

    def components(
        self,
        statements: Mapping[str, Builder],
        values: Namespace,
        count: int,
        rng: np.random.Generator | None,
    ) -> Iterator[Component]:
        """Log weights and distributions. One label is summed over; other own latents are drawn."""
        *own, last = statements
        sizes = {f.links[0].name: f.values for f in self._posterior._manifest.factors if f.values}
        summed = own.pop() if own and own[-1] in sizes else None
        for name in own:
            assert rng
            dist = formula_of(statements[name]).evaluate(values)
            values = values | {name: draw_from(dist, self._described[name], count, rng)}
        if summed is None:
            yield 0.0, formula_of(statements[last]).evaluate(values)
            return
        prior = formula_of(statements[summed]).evaluate(values)
        for value in map(np.float64, range(self._sizes[sizes[summed]])):
            given = formula_of(statements[last]).evaluate(values | {summed: value})
            yield prior.logpmf(value), given

    def at_draws(self, count: int, rng: np.random.Generator) -> Iterator[Component]:
        """The components at some draws of the latents, which are the last axis of their batch."""
        values = self.known | self._drawn(count, rng)
        return self.components(self._statements, values, count, rng)

    def simulate(self, rng: np.random.Generator, shape: Shape) -> Any:
        """Draws of all the rows, each at a new draw of the latents. `shape` ends with the rows'."""
        count = int(np.prod(shape[: len(shape) - len(self.shape)]))
        values = self.known | self._drawn(count, rng)
        for name, statement in self._statements.items():
            dist = formula_of(statement).evaluate(values)
            values[name] = draw_from(dist, self._described[name], count, rng)
        draws = self.observed.from_formulas(values[self.observed.name])
        kind = int if self.observed.domain.whole else float
        return draws.reshape(shape + self.observed.event).astype(kind)

    @property
    def size(self) -> int:
        """How many numbers one draw of the latents and the rows is."""
        latents = [self.observed, *(self._posterior._latents[name] for name in self._fitted)]
        return sum(int(np.prod(latent.shape(1))) for latent in latents)

    def _drawn(self, count: int, rng: np.random.Generator) -> Namespace:
        """Fitted latents as statements take them, with an index for a vector's components."""
        posterior, drawn = self._posterior, {}
        for name, value in posterior._draw(self._fitted, count, rng).items():
            is_whole = posterior._latents[name].domain.rank > posterior._manifest.latents[name].rank
            drawn[name] = np.swapaxes(unwrap(value, 1), -1, -2) if is_whole else value
        return drawn
