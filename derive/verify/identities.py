"""Bayes' rule, which holds exactly at every point. It shows errors too small for sampling."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..families.point import points_of
from .arguments import plain
from .evaluate import Values
from .joint import JointDensity
from .raw_densities import uncensored
from .report import TOLERANCE, Comparison, Undecided, compare
from .trial import Trial, if_closed, log_probability

_POINTS = 8
_ROWS = 4
_NUDGE = 1 + 4 * np.finfo(float).eps


def choose_points(joint: JointDensity, latents: Values, usable: np.ndarray) -> Values:
    """A few values of the latents, at which rounding must leave the raw density its digits."""
    points = {symbol: draws[usable][:_POINTS] for symbol, draws in latents.items()}
    whole = {draw.variable.symbol for draw in joint.free if draw.variable.domain.whole}
    whole |= {draw.symbol for draw in joint.free if points_of(draw)}
    nudged = {symbol: x if symbol in whole else x * _NUDGE for symbol, x in points.items()}
    noise = abs(joint.log_at(nudged) - joint.log_at(points))
    if not noise.size or not noise.max() < TOLERANCE / 10:
        raise Undecided("rounding spoils the raw densities at these values: give milder ones")
    return points


def implied_evidence(trial: Trial, points: Values) -> np.ndarray:
    """Log prior + log likelihood - log posterior, at each point."""
    return trial.joint.log_at(points) - trial.fit.posterior.logpdf(_named(points))


def kernel(trial: Trial, points: Values) -> Iterator[Comparison]:
    """The posterior's log kernel differs from the raw log density by a constant."""
    claimed, raw = trial.fit.posterior.log_kernel(_named(points)), trial.joint.log_at(points)
    return compare("shape of the posterior", claimed[1:] - claimed[0], raw[1:] - raw[0])


def evidence(trial: Trial, points: Values) -> Iterator[Comparison]:
    if trial.has_evidence:
        claimed = trial.prior.log_evidence(**trial.data)
        yield from compare("log evidence, by Bayes' rule", claimed, implied_evidence(trial, points))


def further_rows(trial: Trial, points: Values) -> Iterator[Comparison]:
    """The same for one more row. That needs no proper prior, and it fixes the predictive."""
    for index in dict.fromkeys(v.index for v in trial.model.having("observed") if not v.once):
        for position in range(_ROWS):
            yield from _further_row(trial, index, trial.row(position), points)


def prior_predictive(trial: Trial, points: Values) -> Iterator[Comparison]:
    """If all the data are a single observation, the predictive before it gives its evidence."""
    [seen, *others] = trial.model.having("observed")
    is_all = seen.once and not others and trial.has_evidence
    if is_all and (predictive := if_closed(trial.prior.predictive)):
        claimed = log_probability(predictive, plain(seen.symbol, trial.row(0)[seen.symbol]))
        implied = implied_evidence(trial, points)
        yield from compare(f"log prior predictive of {seen.name}", claimed, implied)


def _further_row(
    trial: Trial, index: str | None, row: Values, points: Values
) -> Iterator[Comparison]:
    model, fit, point = trial.model, trial.fit, _named(points)
    draws = tuple(draw for draw in model.draws_of("observed") if draw.variable.index == index)
    given = trial.arguments((v for v in model.columns if v.index == index), row)
    likelihood = JointDensity(model, draws, row).log_at(points)
    implied = likelihood + fit.posterior.logpdf(point) - fit.update(**given).posterior.logpdf(point)
    yield from compare("log evidence of one more row", fit.log_evidence(**given), implied)
    # The predictive is the row's evidence if this line is the whole row, and is not censored.
    line, symbol = uncensored(draws[0]), draws[0].variable.symbol
    is_whole_row = np.array_equal(JointDensity(model, (line,), row).log_at(points), likelihood)
    if is_whole_row and (predictive := trial.predictive(line, row)):
        claimed = log_probability(predictive, plain(symbol, row[symbol]))
        yield from compare(f"log predictive of {symbol.name}, by Bayes' rule", claimed, implied)


def likelihoods(trial: Trial, points: Values) -> Iterator[Comparison]:
    """The distribution of a row given the latents, from which `conflict` simulates."""
    for draw in trial.model.draws_of("observed"):
        if draw.calls[0].event is not None:  # the model does not say how rows come to be censored
            continue
        symbol = draw.variable.symbol
        for row in map(trial.row, range(_ROWS)):
            latents = {latent: draws[:, 0] for latent, draws in points.items()}
            likelihood = trial.likelihood(draw, row | latents)
            claimed = log_probability(likelihood, plain(symbol, row[symbol]))
            raw = JointDensity(trial.model, (draw,), row).log_at(points)
            yield from compare(f"log likelihood of {symbol.name}", claimed, raw)


def _named(points: Values) -> dict[str, Any]:
    return {symbol.name: plain(symbol, draws[:, 0]) for symbol, draws in points.items()}
