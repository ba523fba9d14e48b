"""A generated sampler's formulas, with its data, as a `Target`."""

import math
from collections.abc import Iterator

import numpy as np

from ..core.arrays import first_false, subscript
from ..core.calling import Formula
from ..data.inputs import Given
from ..linalg import linear
from ..linalg.batched import Array
from .draws import CheckedDraw, Draws, chain_totals
from .formulas import Formulas
from .manifest import JointFactor, SamplerManifest
from .target import Held, State, Swept, batches, chains_in, held_in, joined, select


class GibbsTarget(Formulas):
    """The methods of `Target` are described there.

    Attributes:
        generated_sweep: takes `Draws` and the latents' values, and returns their next values.
        compiles_moves: whether numba is to compile the functions of loops that this sweep calls.
    """

    compiles_moves = False

    @np.errstate(all="ignore")
    def __init__(self, manifest: SamplerManifest, given: Given) -> None:
        super().__init__(manifest, given)
        self.recorded = set(map(manifest.spell, manifest.recorded))
        self._refuse_absent_rows()
        for name in set(manifest.missing) & set(manifest.recorded):
            self._refuse_undrawn_gaps(name)
        self.generated_sweep = Formula(manifest.set_up).evaluate(self.known)
        by_name = {latent.name: latent for latent in self.latents}
        self._priors: dict[str, list[JointFactor]] = {}
        for factor in (factor for factor in manifest.factors if factor.name in by_name):
            self._priors.setdefault(by_name[factor.name].label, []).append(factor)
        kernels = {
            name for name, own in self._priors.items() if not all(f.distribution for f in own)
        }
        self.improper = [z.label for z in self.latents if z.label in kernels and not z.domain.codes]
        top_down = sorted(self._priors, key=lambda name: name not in self.improper)
        self.unknowns = {name: z for name in top_down for z in self.latents if z.label == name}

    def _refuse_absent_rows(self) -> None:
        """A statement about one row, such as the first of a sequence, needs that row to exist."""
        manifest = self.manifest
        for factor in (factor for factor in manifest.factors if factor.rows):
            lengths = self.lengths({**manifest.latents, **manifest.columns}[factor.name].plates)
            for row, length in zip(factor.rows, lengths, strict=False):
                if isinstance(row, int) and row >= length:
                    raise ValueError(
                        f"the model draws {manifest.spell(factor.name)} at index {row}, but the "
                        f"data give that index only {length} values: it needs at least {row + 1}"
                    )

    def _refuse_undrawn_gaps(self, name: str) -> None:
        gaps = self.gaps(name)
        for factor in self.manifest.factors:
            if factor.name == name:
                gaps[factor.rows] = False
        if gaps.any():
            raise ValueError(
                f"{name}{subscript(first_false(~gaps)[:-1])} is missing, but the chain is "
                "conditioned on its first values: give them a draw of their own"
            )

    def parents(self, name: str) -> set[str]:
        held = {each for prior in self._priors[name] for each in prior.inputs}
        return {z.label for z in self.latents if z.name in held}

    def rows_of(self, name: str) -> Array | None:
        latent, blocks = self.unknowns[name], []
        depth, count = len(latent.indices), math.prod(latent.indices)
        for column in self.manifest.observed:
            domain = self.manifest.columns[column]
            values = np.asarray(linear.unwrap(self.known[column], domain.rank))
            if domain.plates[:depth] == latent.domain.plates and values.size:
                block = values.reshape(count, -1)
                gaps = np.isnan(block)
                centre = np.nansum(block, 0) / np.maximum(count - gaps.sum(0), 1)
                blocks.append(np.where(gaps, centre, block))
        return np.hstack(blocks) if blocks else None

    def draw_prior(self, name: str, state: State, rng: np.random.Generator) -> Array:
        """Each element of a chain is drawn given its neighbours' present values, and a label whose
        probabilities are picked from a table is drawn uniformly."""
        latent, values, chains = self.unknowns[name], self.values_at(state), chains_in(state)
        drawn = np.empty(latent.batch(chains) + latent.event)
        for factor in self._priors[name]:
            batch = drawn[factor.rows].shape[: drawn[factor.rows].ndim - len(latent.event)]
            if factor.distribution:
                drawn[factor.rows] = Formula(factor.distribution).evaluate(values)._draw(rng, batch)
            else:
                drawn[factor.rows] = rng.integers(int(latent.domain.high) + 1, size=batch)
        return np.moveaxis(drawn, len(latent.indices), 0)

    @np.errstate(all="ignore")
    def checked_sweep(
        self,
        state: State,
        rng: np.random.Generator,
        held: Held | None = None,
        scored: bool = False,
        strict: bool = False,
    ) -> dict[str, CheckedDraw]:
        """Sweep once, and return the record of each latent's draw, in order."""
        held = held or {}
        draws = {
            z: CheckedDraw(z, state[z.label], rng, held.get(z.label, False), scored, not strict)
            for z in self.latents
        }
        values = (latent.to_formulas(state[latent.label]) for latent in self.latents)
        by_name = Draws(rng, self.compiles_moves, strict)
        by_name.update({latent.name: draw for latent, draw in draws.items()})
        self.generated_sweep(by_name, *values)
        return {latent.label: draw for latent, draw in draws.items()}

    def sweep(
        self, state: State, rng: np.random.Generator, held: Held, scored: bool = False
    ) -> Swept:
        chains = chains_in(state)
        parts = list(batches(chains, self.sweep_size))
        if len(parts) == 1:
            try:
                draws = self.checked_sweep(state, rng, held, scored)
            except (ArithmeticError, ValueError):  # a method gave up: find in which chains
                if chains == 1:
                    return Swept(state, np.array([True]), np.array([np.nan]))
                parts = [slice(chains // 2), slice(chains // 2, None)]
            else:
                return Swept(
                    {name: draws[name].values for name in state},
                    np.any([draw.failed for draw in draws.values()], axis=0),
                    np.sum([draw.log_transition for draw in draws.values()], axis=0),
                )
        ends = [self.sweep(select(state, p), rng, held_in(held, p), scored) for p in parts]
        states, failed, log_transitions = zip(*ends, strict=True)
        return Swept(joined(states), np.concatenate(failed), np.concatenate(log_transitions))

    def trail(
        self, state: State, rng: np.random.Generator, held: Held, sweeps: int
    ) -> Iterator[Swept]:
        for _ in range(sweeps):
            yield (end := self.sweep(state, rng, held))
            state = end.state

    def log_factors(self, state: State) -> dict[str, Array]:
        blocks = batches(chains_in(state), self.rows + self.state_size)
        return joined([self._log_factors(select(state, block)) for block in blocks])

    def _log_factors(self, state: State) -> dict[str, Array]:
        manifest, values = self.manifest, self.values_at(state)
        totals: dict[str, Array] = {}
        for factor in manifest.factors:
            domain = {**manifest.latents, **manifest.columns}[factor.name]
            whole = np.broadcast_to(0, (*self.lengths(domain.plates), chains_in(state)))
            terms, name = factor.log_terms(values, domain.rank), manifest.spell(factor.name)
            totals[name] = totals.get(name, 0) + chain_totals(terms, whole[factor.rows].shape)
        return totals
