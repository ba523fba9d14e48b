"""The base of every generated Gibbs sampler: what users call."""

import math
from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

import numpy as np

from ..core.arrays import as_numbers
from ..core.calling import Namespace, check_keywords, passed
from ..data.keeping_rows import KeepsRows
from ..distributions.base import Seed
from ..linalg.batched import Array
from .backends import check_backend, runner_for, target_for_pilots
from .formulas import Formulas
from .gibbs_target import GibbsTarget
from .inference_data import inference_data
from .keeping import Schedule, chosen_quantities, room_for, run_chains
from .kept_draws import formulas_for, note_inputs, read_draws
from .label_switching import label_free_views
from .latents import Latent
from .manifest import SamplerManifest
from .options import Backend, Init, Keep, KeptDraws, Progress, Samples, check_count, check_init
from .predictive import lacking, log_likelihood, predict
from .propriety import refuse_improper
from .r_hat import warn_unless_mixed
from .starts import find_starts
from .target import State, batches, select


class Sampler(KeepsRows):
    """A model with its constants, ready to draw from the posterior of any data. It never changes.

    A generated class gives the `_manifest`, and public methods whose keywords are its columns.
    """

    _manifest: ClassVar[SamplerManifest]
    _kind = "sampler"

    def _sample(
        self,
        data: Namespace,
        *,
        draws: int,
        chains: int,
        warmup: int,
        thin: int,
        keep: Keep,
        random_state: Seed,
        init: Init,
        progress: Progress,
        backend: Backend,
    ) -> KeptDraws:
        check_count("draws", draws)
        check_count("chains", chains)
        check_count("warmup", warmup, least=0)
        check_count("thin", thin)
        check_backend(backend)
        check_init(init)
        rng, target = np.random.default_rng(random_state), self._target(passed(data))
        init = self._manifest.align_latents(target.given, init or {})
        first = _initial(target.latents, chains, init)
        kept = KeptDraws(room_for(chosen_quantities(target, keep), chains, draws))
        note_inputs(kept, target)
        schedule = Schedule(warmup, draws, thin)
        runner = runner_for(target, backend, chains, schedule.sweeps)
        # Pilots cost little where NumPy sweeps them all at once, which it can't for these.
        budget = chains * schedule.sweeps / 16 if self._manifest.one_by_one else math.inf
        starts = find_starts(target_for_pilots(target, runner), chains, first, rng, budget)
        for batch in batches(chains, target.sweep_size):
            target.checked_sweep(select(starts.state, batch), rng, strict=True)
        refuse_improper(target, starts.state)
        run_chains(runner, target, starts.state, rng, schedule, kept, progress)
        angles = {z.label for z in target.latents if z.is_angle}
        # With labels, a rival may be the same mode with its components exchanged.
        rivals = {} if any(z.domain.whole for z in target.latents) else starts.rivals
        views = partial(label_free_views, target, select(starts.state, slice(1)), list(kept))
        warn_unless_mixed(kept, rivals, angles, views)
        return kept

    def _predict(self, samples: Samples, covariates: Namespace, random_state: Seed) -> State:
        manifest = self._manifest
        afresh = *manifest.redrawn, *map(manifest.spell, manifest.recorded)
        formulas, draws = self._at_draws(samples, covariates, without=afresh)
        return predict(formulas, manifest, draws, np.random.default_rng(random_state))

    def _log_likelihood(self, samples: Samples, data: Namespace) -> Any:
        formulas, draws = self._at_draws(samples, data, without=self._unscored)
        found = log_likelihood(formulas, draws, self._manifest.likelihoods)
        return found.popitem()[1] if len(found) == 1 else found

    def _inference_data(self, samples: Samples, data: Namespace) -> Any:
        manifest = self._manifest
        formulas, draws = self._at_draws(samples, data)
        known = [each for each in manifest.likelihoods if not lacking(formulas, each, draws)]
        return inference_data(formulas, samples, log_likelihood(formulas, draws, known))

    @property
    def _unscored(self) -> set[str]:
        """The drawn values that no likelihood holds, whose rows need not be those of the data."""
        manifest = self._manifest
        held = {name for each in manifest.likelihoods for name in each.inputs}
        unheld = set(map(manifest.spell, manifest.latents.keys() - held))
        return unheld & {*manifest.redrawn, *map(manifest.spell, manifest.recorded)}

    def _at_draws(
        self, samples: Samples, data: Namespace, without: Collection[str] = ()
    ) -> tuple[Formulas, State]:
        draws = {k: x for k, x in read_draws(self._manifest, samples).items() if k not in without}
        return formulas_for(self._manifest, self._given, samples, draws, passed(data)), draws

    def sweep(
        self,
        state: Mapping[str, Any],
        /,
        random_state: Seed = None,
        backend: Backend = None,
        **data: Any,
    ) -> State:
        """The state after one draw of each latent. Its values have shape (chains, ...).

        Columns have shape (rows, ...), or (rows, chains, ...) for different data in each chain.
        """
        check_backend(backend)
        manifest = self._manifest
        names = list(map(manifest.spell, manifest.latents))
        gapped = list(map(manifest.spell, manifest.missing))
        censored = set(map(manifest.spell, manifest.recorded)).difference(gapped)
        needed = [name for name in names if name not in censored]
        state = {k: x for k, x in dict(state).items() if k not in manifest.abbreviations}
        check_keywords("the state", dict(state), needed, names)
        chains = len(np.atleast_1d(as_numbers(needed[0], state[needed[0]])))
        target = self._target(data, chains)
        state = manifest.align_latents(target.given, state)
        arrays = {name: np.atleast_1d(as_numbers(name, x)) for name, x in state.items()}
        start = {
            z.label: _checked(z, chains, arrays[z.label], "the state")
            if z.label in arrays
            else np.zeros(z.shape(chains))  # censored rows are drawn before they are read
            for z in target.latents
        }
        if len(arrays) < len(names):  # loops may need the present values of censored rows
            backend = "numpy"
        runner = runner_for(target, backend, chains, 1)
        run = runner(target, target.with_data(start), np.random.default_rng(random_state))
        swept = {name: draws[:, 0] for name, draws in run.advance(1).items()}
        swept |= {k: target.abbreviation_at(k, swept).astype(int) for k in gapped if k not in names}
        return swept | {
            z.label: swept[z.label].astype(int) for z in target.latents if z.domain.whole
        }

    def _target(self, data: Namespace, chains: int | None = None) -> GibbsTarget:
        manifest = self._manifest
        if more := {k: domain for k, domain in manifest.optional_columns.items() if k in data}:
            manifest = replace(manifest, columns={**manifest.columns, **more})
        given = manifest.read_data(type(self).__name__, self._given, data, chains, new_levels=True)
        return GibbsTarget(manifest, given)


def _initial(latents: list[Latent], chains: int, init: Mapping[str, Any]) -> State:
    """The starts that the user gave, with one value for each chain."""
    check_keywords("init", dict(init), [], [latent.label for latent in latents])
    given = {}
    for latent in latents:
        if latent.label in init:
            array, shape = as_numbers(latent.label, init[latent.label]), latent.shape(chains)
            if array.shape in ((), shape[1:]):
                array = np.broadcast_to(array, shape)
            given[latent.label] = _checked(latent, chains, array, "init")
            latent.domain.validate(latent.label, array)  # unlike a draw, it may not be an open end
    return given


def _checked(latent: Latent, chains: int, array: Array, source: str) -> Array:
    """A latent's values in all the chains, as floats."""
    if array.shape != (shape := latent.shape(chains)):
        raise ValueError(
            f"{source}'s {latent.label} has shape {array.shape}, but must have {shape}: "
            "the chains, then any rows, then its own axes"
        )
    if latent.domain.structure or latent.domain.whole or not latent.holds(array).all():
        latent.domain.validate(latent.label, array)
    return array.astype(float)
