"""From a Model to its mean-field updates and their bound.

1. `blocks` says which latents share a factor, and `rows` gives each label an axis of its values.
2. For each block, `moments` averages every row that uses it over the other factors, `sums` adds up
   one element's rows, and `factors` finds the result's family by the closed-form rules.
3. The bound is the same average of every row, over all the factors, plus their entropies.

Averaging over a joint factor takes its chain, so such a model is derived again until its chains
stay as they are. That is once more, as a rule.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from sympy import Expr

from ...algebra.matrices import ONE
from ...algebra.simplify import collect_logs
from ...records.distribution import Distribution
from ...records.mean_field import Factor, LabelFactor, MeanField, ModelWithQuantities, Term
from ...records.model import Model
from ...records.quantities import Update
from ...records.ranges import REAL
from ...records.references import Indexed
from ..closed_form.predict import marginal
from ..obstacle import Obstacle
from ..workspace import Workspace
from .blocks import Block, blocks_of
from .factors import label_factor, named_factor
from .moments import Averager, Chain
from .predictives import predictives
from .rows import Labels, Row
from .steps import bound_step, factor_step, opening_step
from .sums import in_known_sums

_MOST_PASSES = 4


def mean_field(model: Model, joint: Iterable[Sequence[str]] = ()) -> MeanField:
    """The updates and the bound. Raises `Obstacle` if a factor is in no known family."""
    blocks = blocks_of(model, joint)
    chains: dict[Block, Chain] = {}
    parameters: dict[Expr, Indexed] = {}
    for _ in range(_MOST_PASSES):
        attempt = _Pass(model, blocks, chains, parameters)
        joint_factors = {b: attempt.factors[b] for b in blocks if len(b.latents) > 1}
        before, chains = chains, {block: factor.chain for block, factor in joint_factors.items()}
        if chains == before:
            return attempt.solution()
        updates = (update for factor in joint_factors.values() for update in factor.updates)
        parameters = {update.symbol: Indexed(update.plates) for update in updates}
    latents = [latent.symbol for block in chains for latent in block.latents]
    raise Obstacle(latents, None, "the joint factors' forms depend on one another")


class _Pass:
    """One derivation of the factors, given the joint ones' chains from the pass before."""

    def __init__(
        self,
        source: Model,
        blocks: tuple[Block, ...],
        chains: Mapping[Block, Chain],
        parameters: Mapping[Expr, Indexed],
    ) -> None:
        self.blocks, self.model = blocks, ModelWithQuantities.of(source)
        self.model.quantities.update(parameters)
        self.space = space = Workspace.of(self.model)
        self.labels = Labels(blocks, space)
        self.rows = [row for draw in self.model.draws for row in self.labels.rows(draw)]
        named = tuple(block for block in blocks if block.size is None)
        self.averager = Averager(named, dict(chains), space)
        self.factors: dict[Block, Factor] = {}
        self.log_densities: dict[Block, Expr] = {}
        for block in named:
            found = named_factor(block, self.rows, self.averager, space)
            self.factors[block], self.log_densities[block], space = found
            self._declare(found.factor.updates)
        self._with_sums = space

    def solution(self) -> MeanField:
        """The labels' factors and the bound, which no other factor's form depends on."""
        averager, indexing = self.averager, self.model.indexing
        averager.chains |= {block: factor.chain for block, factor in self.factors.items()}
        values = {row: collect_logs(averager(row.log_density)) for row in self.rows}
        with_labels = (row for row in self.rows if row.choices)
        densities = {row: u for row in with_labels if (u := self._density(row, values[row]))}
        values |= {row: update.symbol for row, update in densities.items()}
        entropies = {block: averager.entropy(block) for block in self.factors}
        factors = [
            self._finished(block, entropies[block])
            if block.size is None
            else self._label(block, values)
            for block in self.blocks
        ]
        shared = tuple(densities.values())
        reductions = {tuple(r.statistics): r for factor in factors for r in factor.reductions}
        sums = tuple(r for factor in factors if not factor.couplings for r in factor.reductions)
        terms = [
            Term(
                row.draw,
                row.plates,
                row.weight(indexing),
                values[row],
                in_known_sums(row, values[row], sums, self._with_sums),
            )
            for row in self.rows
        ]
        updates = [update for factor in factors for update in (*factor.updates, *factor.moments)]
        updates += [factor.probabilities for factor in factors if isinstance(factor, LabelFactor)]
        steps = [
            factor_step(factor, self._as_written(block, self.log_densities.get(block, ONE)))
            for block, factor in zip(self.blocks, factors, strict=True)
        ]
        return MeanField(
            model=self.model,
            reductions=tuple(reductions.values()),
            updates=(*updates, *shared),
            steps=(opening_step(self.model), *steps, bound_step()),
            factors=tuple(factors),
            terms=tuple(terms),
            densities=shared,
            predictives=predictives(self.blocks, averager.chains, self.space),
            families=self.space.names.families,
        )

    def _declare(self, updates: Iterable[Update]) -> None:
        self.model.quantities.update({update.symbol: Indexed(update.plates) for update in updates})

    def _density(self, row: Row, value: Expr) -> Update | None:
        """A name for a row's expected log density, unless it is too short or lacks a first row."""
        letters = self.model.indexing.letters_in(value)
        plates = tuple(plate for plate in row.plates if plate.letter in letters)
        if value.is_Atom or any(plate.first for plate in plates):
            return None
        name = self.space.names.fresh(f"E_log_p_{row.draw.variable.name}")
        update = Update(self.space.names.symbol(name, ONE, REAL), value, plates=plates)
        self._declare([update])
        return update

    def _label(self, block: Block, values: Mapping[Row, Expr]) -> Factor:
        probabilities = self.labels.probabilities[block.latents[0].symbol]
        factor = label_factor(block, probabilities, values, self.space)
        self._declare(factor.updates)
        return factor

    def _finished(self, block: Block, entropy: Expr) -> Factor:
        """A factor with its moments, marginals and entropy, in the model's own symbols."""
        factor = self.factors[block]
        chain = {link.variable: link for link in factor.chain.values()}
        after = replace(self.space, latents=frozenset(chain), naming=False)
        marginals = {}
        for variable in chain:
            with suppress(Obstacle):
                marginals[variable.name] = marginal(variable, chain, after)[0]
        written = block.written(self.model.indexing)

        def rewritten(dists: Mapping[str, Distribution]) -> dict[str, Distribution]:
            return {
                name: replace(
                    dist,
                    variable=written[dist.variable],
                    params={key: value.xreplace(written) for key, value in dist.params.items()},
                    given=tuple(written[outer] for outer in dist.given),
                )
                for name, dist in dists.items()
            }

        return replace(
            factor,
            chain=rewritten(factor.chain),
            marginals=rewritten(marginals),
            moments=self.averager.moments(block),
            entropy=entropy,
        )

    def _as_written(self, block: Block, expr: Expr) -> Expr:
        return expr.xreplace(block.written(self.model.indexing))
