"""What follows from a sampler's draws: new data, and the log likelihood of each row."""

import numpy as np

from ..core.calling import Formula, check_keywords
from ..core.domains import Domain
from ..linalg.batched import Array
from .draws import draw_from
from .formulas import Formulas, fill
from .keeping import room_for
from .kept_draws import absent_latents, chains_and_draws
from .manifest import JointFactor, Likelihood, SamplerManifest
from .target import State, chains_in


def predict(
    formulas: Formulas, manifest: SamplerManifest, draws: State, rng: np.random.Generator
) -> State:
    """A draw of each observed name at each of the draws. `manifest` has all the columns."""
    factors, domains = _to_simulate(manifest, draws), {**manifest.latents, **manifest.columns}
    for factor in factors:
        names = set(factor.inputs) & manifest.columns.keys()
        check_keywords("predict", formulas.known, names - set(manifest.observed), formulas.known)
    described = {f.name: formulas.described(f.name, domains[f.name]) for f in factors}
    observed = [described[name] for name in manifest.observed]

    @np.errstate(all="ignore")
    def simulate(state: State) -> State:
        values = formulas.values_at(state)
        for factor in factors:
            z, distribution = described[factor.name], Formula(factor.function).evaluate(values)
            values[z.name] = draw_from(distribution, z, chains_in(state), rng)
            if not np.all(abs(z.plain(values[z.name])) < (2.0**63 if z.domain.whole else np.inf)):
                raise ValueError(
                    f"{z.label} has no valid prediction, since its distribution became "
                    f"{distribution!r}: check the covariates"
                )
        return {z.label: z.from_formulas(values[z.name]) for z in observed}

    needed = formulas.needed_by((name for factor in factors for name in factor.inputs), draws)
    rooms = room_for(observed, *chains_and_draws(needed))
    fill(rooms, needed, simulate)
    return rooms


def _to_simulate(manifest: SamplerManifest, draws: State) -> list[JointFactor]:
    """The statements of the observed names, after those of their rows' latents that are absent."""
    wanted, chosen = set(manifest.observed), []
    tables = [set(manifest.columns[name].plates) for name in manifest.observed]
    drawable = wanted | {
        name
        for name, domain in manifest.latents.items()
        if domain.plates and any(table.issuperset(domain.plates) for table in tables)
    }
    for factor in reversed(manifest.simulations):
        if factor.name in wanted & drawable:
            chosen.append(factor)
            wanted.update(absent_latents(manifest, factor.inputs, draws))
    for name in sorted(wanted - {factor.name for factor in chosen}):
        if name in manifest.observed:
            raise ValueError(f"{name} can't be predicted, since its rows depend on one another")
        raise ValueError(f"the draws have no {manifest.spell(name)}, which is needed: keep it")
    return chosen[::-1]


def log_likelihood(formulas: Formulas, draws: State, factors: list[Likelihood]) -> State:
    """The log density of each row of some observed names, at each of the draws."""
    by_name: dict[str, list[Likelihood]] = {}
    for factor in factors:
        by_name.setdefault(formulas.manifest.spell(factor.name), []).append(factor)
    return {name: _by_row(formulas, draws, own) for name, own in by_name.items()}


def lacking(formulas: Formulas, factor: Likelihood, draws: State) -> list[str]:
    """What a likelihood needs that is not among the draws. Data with no gaps need none."""
    absent = absent_latents(formulas.manifest, factor.inputs, draws)
    return [name for name in absent if name not in formulas.known or formulas.gaps(name).any()]


def _by_row(formulas: Formulas, draws: State, factors: list[Likelihood]) -> Array:
    manifest = formulas.manifest
    for name in (name for factor in factors for name in lacking(formulas, factor, draws)):
        raise ValueError(f"the draws have no {manifest.spell(name)}, which is needed: keep it")
    observed = formulas.described(factors[0].name, manifest.columns[factors[0].name])
    gaps = formulas.gaps(observed.name)

    @np.errstate(all="ignore")
    def compute(state: State) -> State:
        terms = np.full(observed.batch(chains_in(state)), np.nan)  # where a chain's start is given
        values = formulas.values_at(formulas.with_data(state))
        for factor in factors:
            terms[factor.rows] = factor.log_terms(values, observed.domain.rank)
        return {observed.label: np.moveaxis(np.where(gaps, np.nan, terms), -1, 0)}

    needed = formulas.needed_by((name for factor in factors for name in factor.inputs), draws)
    rooms = room_for([observed._replace(domain=Domain(), event=())], *chains_and_draws(needed))
    fill(rooms, needed, compute)
    return rooms[observed.label]
