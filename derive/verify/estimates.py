"""Compare what a generated class says with averages over weighted draws."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..records.model import Draw
from .arguments import boxed, plain
from .evaluate import evaluate
from .importance import Sample
from .moments import compare_moments
from .point_masses import sample
from .raw_densities import log_density, uncensored
from .report import Estimate, Finding, Omission, Undecided, compare
from .simulate import can_simulate, simulate
from .trial import Trial, log_probability

_QUANTILES = np.array([0.04, 0.3, 0.7, 0.96])
_SIMULATED = 6000
_TAIL = 12  # below the peak, in logs


def marginals(trial: Trial, posterior: Sample, random: np.random.Generator) -> Iterator[Finding]:
    for latent, marginal in trial.marginals.items():
        own = posterior.latents[latent.symbol][:, 0]
        values = plain(latent.symbol, own)
        yield from _summaries(latent.name, marginal, values, posterior)
        if len(posterior.latents) > 1:
            # Far out, the density shows an error in the degrees of freedom that the bulk hides.
            claimed = log_probability(marginal, values[:400])
            far = np.argmin(np.fmin(abs(claimed - claimed.max() + _TAIL), np.inf))
            rest = sample(trial.joint.given({latent.symbol: own[far]}), random).log_total()
            whole = posterior.log_total()
            reference = Estimate(rest.value - whole.value, np.hypot(rest.error, whole.error))
            yield from compare(f"log density of {latent.name} in a tail", claimed[far], reference)


def draws(trial: Trial, posterior: Sample, random: np.random.Generator) -> Iterator[Finding]:
    drawn = trial.fit.posterior.rvs(_SIMULATED, random_state=random)
    for symbol, values in posterior.latents.items():
        name = symbol.name
        yield from compare_draws(name, drawn[name], plain(symbol, values[:, 0]), posterior)


def compare_draws(
    name: str, drawn: np.ndarray, values: np.ndarray, posterior: Sample
) -> Iterator[Finding]:
    """Independent draws from generated code beside the weighted values, at their quantiles."""
    ends = np.quantile(drawn, _QUANTILES, axis=0)
    claimed = (drawn[:, None] <= ends).mean(0)
    value, error = posterior.probability(values[:, None] <= ends)
    variance = (claimed * (1 - claimed) + 1 / len(drawn)) / len(drawn)
    return compare(f"draws of {name}", claimed, Estimate(value, np.sqrt(error**2 + variance)))


def predictives(trial: Trial, posterior: Sample, random: np.random.Generator) -> Iterator[Finding]:
    """Each density is the mean of the raw likelihood. The rest is judged by simulated rows."""
    row = trial.row(0)
    for draw in map(uncensored, trial.model.draws_of("observed")):
        variable, predictive = draw.variable, trial.predictive(draw, row)
        if predictive is None:
            continue
        probes = [probe for probe in _probes(trial, draw, posterior) if probe[1]]
        if not probes:
            raise Undecided(f"too few draws bear on the predictive of {variable.name}")
        for claimed, reference in probes:
            yield from compare(f"log predictive of {variable.name}", claimed, reference)
        if can_simulate(draw):
            some = posterior.first(_SIMULATED)
            new = simulate(draw, row | some.latents, (len(some.weights), 1), random)
            values = plain(variable.symbol, new[:, 0])
            yield from _summaries(f"a new {variable.name}", predictive, values, some)
        else:
            yield Omission(f"moments of a new {variable.name}", "the check can't simulate it")


def derived(trial: Trial, posterior: Sample) -> Iterator[Finding]:
    """At several rows, since at one a quantity may happen to be near 0."""
    rows = map(trial.row, range(3))
    for row, (name, quantity) in itertools.product(rows, trial.model.abbreviations.items()):
        if distribution := trial.derived(name, row):
            values = plain(quantity.value, evaluate(quantity.value, row | posterior.latents)[:, 0])
            yield from _summaries(name, distribution, values, posterior)


def _probes(trial: Trial, draw: Draw, posterior: Sample) -> Iterator[tuple[Any, Estimate | None]]:
    """The log predictive and its estimate at some rows' own values, and at quantiles."""
    symbol = draw.variable.symbol
    for row in map(trial.row, range(-4 if symbol.is_Matrix else -2, 0)):
        if predictive := trial.predictive(draw, row):
            quantiles = [] if symbol.is_Matrix else predictive.ppf([0.1, 0.93])
            for y in (plain(symbol, row[symbol]), *quantiles):
                logs = log_density(draw, row | posterior.latents | {symbol: boxed(symbol, y)})
                yield log_probability(predictive, y), posterior.log_mean(logs.ravel())


def _summaries(
    name: str, distribution: Any, values: np.ndarray, posterior: Sample
) -> Iterator[Finding]:
    yield from _probabilities(name, distribution, values, posterior)
    if not distribution.circular:
        yield from compare_moments(name, distribution, values, posterior)
    else:
        yield Omission(f"moments of {name}", "an angle's are circular")


def _probabilities(
    name: str, distribution: Any, values: np.ndarray, posterior: Sample
) -> Iterator[Finding]:
    """These are bounded, so that they serve however heavy the tails are."""
    if values.ndim == 1:
        ends = distribution.ppf(_QUANTILES)
        below = posterior.probability(values[:, None] <= ends)
        yield from compare(f"cdf of {name}", distribution.cdf(ends), below)
    elif not hasattr(distribution, "logpdf"):
        yield Omission(f"interval of {name}", "an interval of counts has no fixed probability")
    else:
        try:
            lower, upper = distribution.interval(0.8)
        except NotImplementedError:
            yield Omission(f"interval of {name}", "the distribution declines to compute it")
        else:
            outside = np.stack([values < lower, values > upper], axis=1)
            if not np.all(distribution._has_marginal):  # a Wishart has them on its diagonal
                outside = outside[..., distribution._has_marginal]
            yield from compare(f"interval of {name}", 0.1, posterior.probability(outside))
