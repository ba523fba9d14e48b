"""Where chains start: in the region that holds the posterior's mass.

A Gibbs sampler may never leave a local mode, so many short pilot chains are run first.

1. They start far apart, as `pilots` describes. In a large model each takes only a few sweeps, and
   then all but the most promising are dropped.
2. All are swept freely. If they then agree, any of them will do.
3. Otherwise the mass around each is estimated by the mean of log p(x') - log K(x, x'), where p is
   the joint density and K the density of the sweep from x to x'. That is the expected log density
   plus the chain's entropy rate, which is a lower bound on the log mass of the region that the
   chain explores: the auxiliary variational bound of Salimans, Kingma and Welling (2015), with the
   sweep as its own reverse model. The entropy is what tells a tall, narrow funnel from real mass.
4. The first chain starts at the best pilot. The others start at pilots of comparable mass that
   are as far apart as possible, so that R-hat sees any disagreement (Gelman and Rubin, 1992).
"""

import math
from typing import NamedTuple

import numpy as np

from ..linalg.batched import Array
from .clustering import clustered
from .pilots import Pilots, from_priors, swept
from .target import State, Target, chains_in, joined, select

_MOST_PILOTS, _MOST_LARGE_PILOTS = 64, 16
_PILOTS_PER_SCALE = 8  # in a large model, for each positive latent and once more
_CHEAP = 2**14  # numbers in all the pilots, below which a sweep's cost is mostly Python's
_HELD_SWEEPS, _FREE_SWEEPS, _WATCHED_SWEEPS = 5, 20, 10
_BRIEF_SWEEPS, _FINALISTS = 3, 4  # in a large model
_SAME_REGION = 2.0  # standard deviations between the means of pilots that agree
_COMPARABLE = 3.0  # the log of the largest ratio of masses that counts as comparable
_FEWEST_SCORES, _PRECISE = 3, 0.6  # sweeps, and a standard error, that are enough to judge that by


class Starts(NamedTuple):
    state: State  # one for each chain
    rivals: State  # all the pilots whose mass is comparable to the best; empty if they all agreed


@np.errstate(all="ignore")
def find_starts(
    target: Target, chains: int, given: State, rng: np.random.Generator, budget: float = math.inf
) -> Starts:
    """A state for each chain. Latents that are `given` start there, and the rest adapt to them.

    The pilots make at most about `budget` sweeps in all. If that leaves too few to choose among,
    there is no search.
    """
    if given.keys() == target.unknowns.keys():
        return Starts(given, {})
    affordable = budget / (_HELD_SWEEPS + _FREE_SWEEPS + _WATCHED_SWEEPS)
    if affordable < 2 * chains:
        starts = _without_search(target, chains, rng)
    else:
        starts = _search(target, chains, int(min(_number_of_pilots(target), affordable)), rng)
    if not given:
        return starts
    state = swept(target, starts.state | given, dict.fromkeys(given, True), _HELD_SWEEPS, rng)
    return Starts(state, {})


def _without_search(target: Target, chains: int, rng: np.random.Generator) -> Starts:
    """Labels from clustering the data, or else by chance, with the other latents fitted to them."""
    state = from_priors(target, chains, rng)
    labels = {name: z for name, z in target.unknowns.items() if z.is_label and z.indices}
    for name in (name for name in labels if name not in target.recorded):
        rows = target.rows_of(name)
        if rows is not None and (rows % 1).any():  # whole numbers may be codes, with no distances
            for values in state[name]:
                values.flat = clustered(rows, int(labels[name].domain.high) + 1, rng)
    return Starts(swept(target, state, dict.fromkeys(labels, True), 1, rng), {})


def _search(target: Target, chains: int, count: int, rng: np.random.Generator) -> Starts:
    pilots = Pilots(target, count, rng)
    if target.sweep_size > _CHEAP:
        state, free = _finalists(target, pilots, count, rng), _BRIEF_SWEEPS
    else:
        state, free = pilots.started(slice(None), _HELD_SWEEPS), _FREE_SWEEPS
    failed, trail = np.zeros(chains_in(state), bool), []
    for sweep, end in enumerate(target.trail(state, rng, {}, free + _WATCHED_SWEEPS)):
        if sweep >= free:
            state, failed = end.state, failed | end.failed
            trail.append(_summary(target, state, bool(pilots.labels)))
    if failed.all():  # the chains will fail as the pilots did, and will say why
        return Starts(from_priors(target, chains, rng), {})
    state, places = select(state, ~failed), _standardised(np.array(trail)[:, ~failed])
    if (abs(places) < _SAME_REGION).all() and not pilots.labels:
        return Starts(select(state, np.arange(chains) % len(places)), {})
    sweeps = min(max(16 * _CHEAP // (chains_in(state) * (1 + target.rows)), 2), 10)
    state, log_mass, error = _log_masses(target, state, rng, sweeps)
    ranked = np.argsort(-log_mass)
    ranked = ranked[log_mass[ranked] >= log_mass.max() - _COMPARABLE - error[ranked[0]]]
    chosen = ranked[_far_apart(places[ranked], chains)]
    return Starts(select(state, chosen), select(state, ranked))


def _finalists(target: Target, pilots: Pilots, count: int, rng: np.random.Generator) -> State:
    """The pilots with the most mass after a few sweeps. They run one by one, to spare memory."""
    best: list[tuple[float, State]] = []
    for pilot in range(count):
        state = pilots.started(slice(pilot, pilot + 1), _BRIEF_SWEEPS)
        state = swept(target, state, {}, _BRIEF_SWEEPS, rng)
        state, log_mass, _ = _log_masses(target, state, rng, sweeps=1)
        best = sorted([*best, (log_mass[0], state)], key=lambda each: -each[0])[:_FINALISTS]
    return joined([state for _, state in best])


def _number_of_pilots(target: Target) -> int:
    """Many if they are cheap; otherwise enough to try the positive latents at both extremes."""
    unknowns = target.unknowns.values()
    cost = sum(math.prod(z.indices + z.event + z.event[:1]) for z in unknowns) + target.rows
    fewest = _PILOTS_PER_SCALE * (1 + sum(z.is_scale or z.is_label for z in unknowns))
    most = _MOST_LARGE_PILOTS if target.sweep_size > _CHEAP else _MOST_PILOTS
    return min(max(_CHEAP // (1 + cost), fewest), most)


def _summary(target: Target, state: State, has_labels: bool) -> Array:
    """A few numbers that place each pilot: each latent's mean over its indices.

    With labels they are its least, mean and greatest number, which no numbering changes.
    """
    columns = [np.zeros((chains_in(state), 1))]
    for name, unknown in target.unknowns.items():
        values = state[name].reshape(len(state[name]), -1, math.prod(unknown.event))
        if not values.size or (has_labels and unknown.is_label):
            continue
        reductions = (np.min, np.mean, np.max) if has_labels else ()
        found = np.column_stack([f(values, axis=(1, 2)) for f in reductions] or [values.mean(1)])
        columns.append(np.log(found) if unknown.is_scale and not unknown.event else found)
    return np.concatenate(columns, axis=1)


def _standardised(trail: Array) -> Array:
    """How far each pilot's mean is from the median pilot's, in typical standard deviations."""
    means = trail.mean(0)
    distances = (means - np.median(means, axis=0)) / np.median(trail.std(0), axis=0)
    return np.clip(np.nan_to_num(distances), -1e100, 1e100)


def _log_masses(
    target: Target, state: State, rng: np.random.Generator, sweeps: int
) -> tuple[State, Array, Array]:
    """The pilots at most so many sweeps on, the log mass around each, and its standard error."""
    estimates = []
    for _ in range(sweeps):
        state, failed, log_transition = target.sweep(state, rng, {}, scored=True)
        log_joint = sum(target.log_factors(state).values())
        estimates.append(np.where(failed, np.nan, log_joint - log_transition))
        if len(estimates) >= _FEWEST_SCORES:
            log_mass, error = _mean_and_error(estimates)
            if np.median(error[log_mass >= log_mass.max() - _COMPARABLE]) < _PRECISE:
                break
    return state, *_mean_and_error(estimates)


def _mean_and_error(estimates: list[Array]) -> tuple[Array, Array]:
    """A draw that rounds to the end of its support has no finite density, and is left out."""
    known = np.ma.masked_invalid(estimates)
    return known.mean(0).filled(-np.inf), (known.std(0) / np.sqrt(len(estimates))).filled(0)


def _far_apart(places: Array, count: int) -> Array:
    """The first place, then each time the farthest from those chosen; repeated if too few."""
    chosen, distances = [0], np.full(len(places), np.inf)
    while len(chosen) < min(count, len(places)):
        distances = np.minimum(distances, np.square(places - places[chosen[-1]]).sum(1))
        chosen.append(int(distances.argmax()))
    return np.resize(chosen, count)
