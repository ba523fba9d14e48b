"""Check a generated variational fit against the raw statements.

The bound must equal its Monte Carlo estimate, at the fit and away from it. It must never fall, and
no nudge of a factor may raise it. Together these hold each update to the best that it can be.
"""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ..records.mean_field import new_row
from ..records.model import Draw
from ..records.solution import Solution
from .designs import find_accepted_design
from .examples import Given
from .forward import simulated
from .keywords import constants_for, data_for, with_draws, with_state
from .report import Comparison, Estimate, Finding, Omission, Report, Undecided, compare
from .simulate import Random
from .states import State

Draws = dict[str, np.ndarray]

_METHOD = "the bound beside Monte Carlo on the raw densities, and under nudges of each factor"
_MOST_DRAWS = 20_000
_FEWEST_DRAWS = 50
_MOST_VALUES = 4_000_000  # draws times the rows of all the statements
_NUDGES = np.geomspace(1e-2, 1e-8, 7)  # each parameter is multiplied by about 1 plus this
_SETTLED = 1e-8  # a last rise of the bound at which the factors are as good as final
_MOST_COMPARED = 12  # elements of a latent, or rows, whose own distributions are compared
_LEAST_EFFECTIVE = 300  # draws, for an average of likelihoods to have a standard error


@np.errstate(all="ignore")
def check_fit(
    solution: Solution,
    model_class: Callable[..., Any],
    constants: Given = None,
    data: Given = None,
    random_state: Any = 0,
) -> Report:
    """Test a generated class's updates, bound, marginals and predictives. No formula is read."""
    model, random = solution.model, np.random.default_rng(random_state)

    def build(state: State) -> Any:
        generated = model_class(**constants_for(model_class, state))
        _fitted(generated, state, random, iterations=1)
        return generated

    try:
        state, generated, _ = find_accepted_design(model, constants, data, build, random)
    except Undecided as doubt:
        return Report(_METHOD, doubt=str(doubt))
    return with_state(Report(_METHOD), state).completed(_findings(generated, state, random))


def _fitted(generated: Any, state: State, random: Random, **options: Any) -> Any:
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        data = data_for(generated, state)
        return generated.fit(**data, random_state=random, restarts=1, **options)


def _findings(generated: Any, state: State, random: Random) -> Iterator[Finding]:
    count = min(_MOST_DRAWS, _MOST_VALUES // state.row_count)
    if count < _FEWEST_DRAWS:
        raise Undecided("there are too many rows to draw every latent many times: give fewer")
    fit = _fitted(generated, state, random, tolerance=1e-14, iterations=1000)
    data, parameters = data_for(generated, state), fit._record()["parameters"]
    rises = np.diff(fit.history)
    yield Comparison("largest fall of the bound", -min(rises.min(), 0), 0.0)
    draws, gaps = _scored(fit, state, count, random)
    yield _bound("bound", fit, gaps)
    if abs(rises[-1]) < _SETTLED:
        yield from _at_their_best(draws, gaps, state)
    else:
        yield Omission("the factors' slopes by Monte Carlo", "the fit had not converged")
    # At its peak the bound hardly feels a wrong factor, so it is estimated on a slope too.
    away = generated._at(_nudged(parameters, 0.5, random, centre=1.5), data)
    yield _bound("bound away from the fit", away, _scored(away, state, count, random)[1])
    allowed = fit.elbo + 10 * abs(rises[-1])  # what further iterations might have gained
    for place, own in enumerate(parameters):
        for name in own:
            seed, best = random.integers(2**32), -np.inf
            for step in (*_NUDGES, *-_NUDGES):
                changed = own | {name: _nudged(own[name], step, np.random.default_rng(seed))}
                nudged = (*parameters[:place], changed, *parameters[place + 1 :])
                best = np.fmax(best, generated._at(nudged, data).elbo)
            yield Comparison(f"rise of the bound by a nudge of {name}", max(best - allowed, 0), 0.0)
    yield from _marginals(fit, draws, state)
    for observed in state.model.draws_of("observed"):
        yield from _predictive(observed, fit, with_draws(state, draws), generated, random)


def _nudged(plain: Any, step: float, random: Random, centre: float = 1.0) -> Any:
    """Saved parameters, each number times a factor within `step` of `centre`. Shapes stay."""
    if isinstance(plain, tuple):
        return tuple(_nudged(each, step, random, centre) for each in plain)
    if isinstance(plain, dict):
        return {
            k: None if k == "dense" else _nudged(v, step, random, centre) for k, v in plain.items()
        }
    if isinstance(plain, float | np.ndarray):
        return plain * (centre + step * random.uniform(-1, 1, np.shape(plain)))
    return plain


def _scored(fit: Any, state: State, count: int, random: Random) -> tuple[Draws, np.ndarray]:
    """Draws from the factors, and log p - log q at each."""
    draws = fit.posterior.rvs(count, random_state=random)
    gaps = with_draws(state, draws).log_joint() - fit.posterior.logpdf(draws)
    if not np.isfinite(gaps).all():
        raise Undecided("some draws of the factors are too near an end of their range for floats")
    return draws, gaps


def _bound(quantity: str, fit: Any, gaps: np.ndarray) -> Comparison:
    error = np.hypot(gaps.std() / np.sqrt(len(gaps)), 1e-9 * (1 + abs(fit.elbo)))
    return Comparison(quantity, fit.elbo, gaps.mean(), error)


def _at_their_best(draws: Draws, gaps: np.ndarray, state: State) -> Iterator[Comparison]:
    """Under the best factors, log p - log q is uncorrelated with any function of one element.

    That covariance is the bound's slope when the element's density is tilted by the function. Its
    rank stands for a shift, and its rank's distance from the middle for a stretch.
    """
    from scipy import stats  # slow to import, and no other check needs it

    count = len(gaps)
    for latent in (latent for latent in state.model.having("latent") if not latent.domain.whole):
        ranks = stats.rankdata(draws[latent.name].reshape(count, -1)[:, :_MOST_COMPARED], axis=0)
        for word, feature in ("shift", ranks / count), ("stretch", abs(ranks / count - 0.5)):
            products = (feature - feature.mean(0)) * (gaps - gaps.mean())[:, None]
            error = np.hypot(products.std(0) / np.sqrt(count), np.sqrt(_SETTLED))
            slope = Estimate(products.mean(0), error)
            yield from compare(f"slope of the bound in a {word} of {latent.name}", 0.0, slope)


def _marginals(fit: Any, draws: Draws, state: State) -> Iterator[Finding]:
    """Each number's quantiles should part its joint draws as they say."""
    for latent in state.model.having("latent"):
        name = latent.name
        if latent.domain.whole:
            continue  # the bound has scored its factor, which is its marginal
        try:
            intervals = {tail: fit.posterior[name].interval(1 - 2 * tail) for tail in (0.25, 0.02)}
        except ValueError:
            yield Omission(f"marginal of {name}", "it has no closed form")
            continue
        for tail, (low, high) in intervals.items():
            count, known = len(draws[name]), np.ones_like(draws[name][0], bool)
            if latent.domain.structure == "definite":  # only its diagonal has marginals
                known = known & (np.eye(low.shape[-1]) > 0)
            for outside in (draws[name] < low, draws[name] > high) if tail * count > 50 else ():
                shares = outside.mean(0)[known][:_MOST_COMPARED]
                error = np.sqrt(tail * (1 - tail) / count)
                yield from compare(f"marginal of {name}", tail, Estimate(shares, error))


def _predictive(
    observed: Draw, fit: Any, drawn: State, generated: Any, random: Random
) -> Iterator[Finding]:
    """The density of each row, as if it were new, beside its average over the draws."""
    model, name = drawn.model, observed.variable.name
    row = new_row(observed, model)
    if not row or observed.calls[0].event is not None:
        yield Omission(f"predictive of {name}", "its rows are chained or censored")
        return
    own = replace(drawn, model=replace(model, draws=tuple(row[:-1])))
    fresh = simulated(own, drawn.replicates, random)
    likelihoods = np.exp(fresh.row_logs(observed))[:, :_MOST_COMPARED]
    data = data_for(generated, drawn)
    keywords = {generated._spell(key): key for key in data}
    covariates = (key for n, key in keywords.items() if model.variables[n].role == "covariate")
    found = fit.predictive(**{key: data[key] for key in covariates})
    dist = found[name] if len(model.having("observed")) > 1 else found
    claimed = np.exp(np.reshape(dist._log_probability(data[keywords[name]]), -1))[:_MOST_COMPARED]
    draws = 1 / (1 / len(likelihoods) + 1 / getattr(dist, "draws", np.inf))
    effective = draws * likelihoods.mean(0) ** 2 / np.mean(likelihoods**2, 0)
    means, chosen = likelihoods.mean(0), effective > _LEAST_EFFECTIVE
    errors = np.hypot(likelihoods.std(0) / np.sqrt(draws), 1e-9 * means)
    if not chosen.any():
        yield Omission(f"predictive of {name}", "few draws make any row likely")
    reference = Estimate(means[chosen], errors[chosen])
    yield from compare(f"predictive of {name}", claimed[chosen], reference)
