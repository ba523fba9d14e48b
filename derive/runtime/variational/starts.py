"""Where coordinate ascent starts.

Each latent starts as if it were certain to have some value. Labels with equal probabilities would
never part, so they start in one of two ways. Seeding gives each value one element, chosen where the
values before it fit badly, as k-means++ does (Arthur and Vassilvitskii, 2007). The other way is at
random, which suits models whose labels say little one at a time, as a topic model's do.

A product of two real latents has a local optimum at 0, where all of the data are noise. To keep
away from it, the noise is held while the other factors first settle, at each of `NOISE_SCALES`.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Set
from typing import Any

import numpy as np

from ..core.arrays import as_numbers
from ..core.calling import Namespace, check_keywords
from ..core.domains import Domain
from ..linalg.batched import Array
from ..sampling.latents import Latent
from .ascent import Ascent, Formulas, formula_of
from .manifest import Factor, FitManifest

_SETTLING = 3  # rounds of the other factors while the labels are held, so that scales can adapt
_HOLDING = 10  # rounds of the other factors while the noise is held

NOISE_SCALES = (1.0, 1e3, 1e-3, 1e6, 1e-6)  # as a precision, or as a variance


def may_have_products(manifest: FitManifest) -> bool:
    """Whether some observed statement has two real latents with indices."""
    domains = manifest.latents
    real = {name for name, each in domains.items() if each.any_finite and each.plates}
    return any(len(real & names) > 1 for names in _read_by_rows(manifest))


def _read_by_rows(manifest: FitManifest) -> list[set[str]]:
    statements = (each.statements[name] for name, each in manifest.predictions.items())
    return [set(formula_of(statement).names) for statement in statements]


def read_init(init: Mapping[str, Any], latents: Mapping[str, Latent]) -> dict[str, Array]:
    """Users' starts by their names in the formulas, each with a first axis of length 1."""
    check_keywords("init", dict(init), [], [latent.label for latent in latents.values()])
    given = {}
    for latent in (latent for latent in latents.values() if latent.label in init):
        array, shape = as_numbers(latent.label, init[latent.label]), latent.shape(1)
        if array.shape not in ((), shape[1:]):
            raise ValueError(f"init's {latent.label} has shape {array.shape}, not {shape[1:]}")
        latent.domain.validate(latent.label, np.broadcast_to(array, shape[1:]))
        given[latent.name] = np.broadcast_to(array, shape).astype(float)
    return given


def started(
    formulas: Formulas,
    latents: Mapping[str, Latent],
    given: Mapping[str, Array],
    attempt: int,
    rng: np.random.Generator,
) -> Ascent:
    """Factors that are ready for a first iteration. The `given` latents stay at their values."""
    start, factors = _Start(formulas, rng), formulas.manifest.factors
    noise: set[str] = set()
    if may_have_products(formulas.manifest):
        read = set().union(*_read_by_rows(formulas.manifest))
        noise = {name for name, latent in latents.items() if latent.is_scale and name in read}
    for factor in factors:
        for link in factor.links:
            latent = latents[link.name]
            point = given[link.name] if link.name in given else _any_value(latent, formulas, rng)
            if link.name in noise - given.keys() and latent.domain.high == Domain().high:
                point = point * NOISE_SCALES[attempt % len(NOISE_SCALES)]
            start.place(factor, latent, point, pinned=link.name in given)
    free = [factor for factor in factors if factor.values and factor.links[0].name not in given]
    if noise:
        start.settle(_HOLDING, held=noise)
    for factor in free if attempt % 2 == 0 and not given else ():
        start.seed(factor)
    if any(factor.values for factor in factors) or given:
        start.settle(_SETTLING)
    for factor in free:
        start.ascent.update(factor)
    return start.ascent


def _any_value(latent: Latent, formulas: Formulas, rng: np.random.Generator) -> Array:
    """Real latents start at random, since a product of two has no slope where both are 0."""
    domain, shape = latent.domain, latent.shape(1)
    if domain.structure:
        return np.broadcast_to(domain.example(formulas.sizes), shape)
    unbounded = Domain()
    if domain.high == unbounded.high:
        if domain.low == unbounded.low:
            return rng.standard_normal(shape)
        return np.full(shape, round(domain.low) + 1.0 if domain.whole else domain.low + 1)
    if domain.whole:
        return rng.integers(int(domain.low), int(domain.high) + 1, shape).astype(float)
    return np.full(shape, max(domain.high - 1, (domain.low + domain.high) / 2))


class _Start:
    def __init__(self, formulas: Formulas, rng: np.random.Generator) -> None:
        self.formulas, self.rng, self.ascent = formulas, rng, Ascent(formulas, {})
        self._pinned: dict[Factor, Namespace] = {}
        self._chances: dict[Factor, str] = {}

    def place(self, factor: Factor, latent: Latent, point: Array, pinned: bool) -> None:
        """Make a latent certain to have a value."""
        [link] = (link for link in factor.links if link.name == latent.name)
        assert link.at_point
        value = {latent.name: latent.to_formulas(point)}
        moments = self.formulas.whole(self.formulas.call(link.at_point, value))
        self.ascent.state |= moments
        if pinned:
            self._pinned[factor] = self._pinned.get(factor, {}) | moments
        if factor.values:
            [self._chances[factor]] = moments

    def settle(self, rounds: int, held: Set[str] = frozenset()) -> None:
        """Fit the factors that are no labels, and have no `held` latent, to those that are."""
        ascent = self.ascent
        others = [factor for factor in self.formulas.manifest.factors if not factor.values]
        others = [each for each in others if held.isdisjoint(link.name for link in each.links)]
        for factor in others * rounds:
            ascent.update(factor)
            pinned, own = self._pinned.get(factor, {}), ascent.parameters[factor]
            ascent.state |= {name: value for name, value in pinned.items() if name not in own}

    def seed(self, factor: Factor) -> None:
        """Give each value of a label one element, which stands for its share of them all."""
        ascent, name = self.ascent, self._chances[factor]
        count, *elements = batch = self.formulas.batch_of(factor)
        total, seeds, misfit = math.prod(elements), [], None
        if total < count:
            return
        for value in range(count):
            seeds.append(self.rng.choice(total, p=misfit))
            chances = np.zeros((count, total))
            chances[np.arange(value + 1), seeds] = total / count
            ascent.state[name] = chances.reshape(batch)
            if value + 1 < count:
                misfit = self._misfit(factor, value + 1)

    def _misfit(self, factor: Factor, values: int) -> Array | None:
        """Chances in proportion to how badly each element fits the best of the first values."""
        ascent = self.ascent
        self.settle(1 if values > 1 else _SETTLING)
        if factor.turns:
            ascent.update(factor)
            [logs] = (ascent.state[name] for name in ascent.parameters[factor])
        else:  # the probabilities, which cost as much again, are not needed
            [logs] = self.formulas.call(factor.update, ascent.state).values()
        best = np.broadcast_to(logs, self.formulas.batch_of(factor))[:values].max(0).reshape(-1)
        misfit = np.nan_to_num(best.max() - best, nan=0.0, posinf=0.0)
        return misfit / misfit.sum() if 0 < misfit.sum() < math.inf else None
