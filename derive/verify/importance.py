"""Adaptive importance sampling, which knows nothing but the values of a raw log density."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from .evaluate import Values
from .joint import JointDensity
from .report import Estimate, Undecided

_FEWEST_DRAWS = 400
_ROUNDS = 80
_MOST_DIMENSIONS = 60
_CAUCHY_SHARE = 8  # one draw in so many has Cauchy tails, so that the weights stay bounded
_DF = 8
_FAINT = 1e-3  # a power of the prior that leaves the data in charge


@dataclass(frozen=True)
class Sample:
    """Independent draws of the latents, weighted towards the posterior."""

    latents: Values
    log_weights: np.ndarray

    @cached_property
    def weights(self) -> np.ndarray:
        return special.softmax(self.log_weights)

    @property
    def effective_size(self) -> float:
        return _effective_size(self.log_weights)

    def first(self, count: int) -> Sample:
        """A smaller sample, without the extreme draws whose weights count for nothing."""
        kept = np.flatnonzero(self.weights > 1e-12)[:count]
        return Sample({z: draws[kept] for z, draws in self.latents.items()}, self.log_weights[kept])

    def log_total(self) -> Estimate:
        """The log integral of the raw density."""
        count = len(self.weights)
        value = special.logsumexp(self.log_weights) - np.log(count)
        return Estimate(value, np.linalg.norm(self.weights - 1 / count))

    def mean(self, values: np.ndarray) -> Estimate:
        """A posterior expectation, with the delta method's standard error and rounding's."""
        value, influence = self._influence(values)
        return Estimate(value, np.sqrt((influence**2).sum(0)) + 1e-12 * abs(value))

    def log_mean(self, logs: np.ndarray) -> Estimate | None:
        """The log of the expectation of exp(logs), or None if it would rest on a few draws."""
        shares = np.fmax(self.log_weights + logs, -np.inf)
        if _effective_size(shares) < _FEWEST_DRAWS:
            return None
        value = special.logsumexp(shares) - special.logsumexp(self.log_weights)
        return self._cautious(value, np.linalg.norm(special.softmax(shares) - self.weights))

    def probability(self, events: np.ndarray) -> Estimate:
        return self._cautious(*self.mean(events))

    def is_steady(self, values: np.ndarray) -> bool:
        """Whether the standard error of a mean rests on many draws, as it won't in a heavy tail."""
        squares = self._influence(values)[1] ** 2
        return bool(np.all(squares.sum(0) ** 2 > _FEWEST_DRAWS / 4 * (squares**2).sum(0)))

    def _cautious(self, value: Any, error: Any) -> Estimate:
        """What no draw hit may still have about one draw's probability."""
        return Estimate(value, np.hypot(error, 1 / self.effective_size))

    def _influence(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        weights = self.weights.reshape(-1, *[1] * (values.ndim - 1))
        values = np.where(weights > 0, values, 0)
        mean = (weights * values).sum(0)
        return mean, weights * (values - mean)


class _Proposal(NamedTuple):
    """A blend of a multivariate t and a Cauchy, with one centre and one scale."""

    centre: np.ndarray
    factor: np.ndarray

    def draw(self, count: int, random: np.random.Generator) -> np.ndarray:
        df = np.where(random.integers(_CAUCHY_SHARE, size=count), _DF, 1)
        normal = random.standard_normal((count, len(self.centre)))
        return self.centre + normal @ self.factor.T * np.sqrt(df / random.chisquare(df))[:, None]

    def distances(self, u: np.ndarray) -> np.ndarray:
        """Squared, in units of the scale."""
        return (((u - self.centre) @ np.linalg.inv(self.factor).T) ** 2).sum(1)

    def log_density(self, u: np.ndarray) -> np.ndarray:
        size, distances = len(self.centre), self.distances(u)
        t, cauchy = (
            special.gammaln((df + size) / 2)
            - special.gammaln(df / 2)
            - size / 2 * np.log(df * np.pi)
            - (df + size) / 2 * np.log1p(distances / df)
            for df in (_DF, 1)
        )
        blend = np.logaddexp(t + np.log(_CAUCHY_SHARE - 1), cauchy) - np.log(_CAUCHY_SHARE)
        return blend - np.linalg.slogdet(self.factor).logabsdet


def sample(joint: JointDensity, random: np.random.Generator, search: bool = False) -> Sample:
    """Fit a proposal to each peak, then draw afresh, so that the fitting leaves no bias.

    Each component of a mixture prior is taken to have one peak, unless `search` asks for more.
    """
    if joint.dimension > _MOST_DIMENSIONS:
        raise Undecided(f"{joint.dimension} dimensions are too many for importance sampling")
    proposals = [_adapt(component, random) for component in joint.components()]
    if search:
        proposals = _with_further_peaks(joint, proposals, random)
    count = min(4000 * (1 + joint.dimension), 30_000)
    u = random.permutation(np.concatenate([each.draw(count, random) for each in proposals]))
    log_proposal = np.logaddexp.reduce([each.log_density(u) for each in proposals])
    log_weights = joint.log_in_coordinates(u) - log_proposal + np.log(len(proposals))
    result = Sample(joint.place(u)[0], log_weights)
    if (size := result.effective_size) < _FEWEST_DRAWS:
        raise Undecided(f"there are {size:.0f} effective draws, and {_FEWEST_DRAWS} are needed")
    if result.weights[~np.isfinite(joint.place(1.3 * u)[1])].sum() > 1e-4:
        raise Undecided("the posterior reaches nearer to the edge of its domain than floats can")
    return result


def _with_further_peaks(
    joint: JointDensity, proposals: list[_Proposal], random: np.random.Generator
) -> list[_Proposal]:
    """Also climb from where the data alone point, and from each peak's mirror image.

    A prior that conflicts with the data has a peak near each, and a latent that enters by its
    square or its absolute value has one on each side of 0.
    """
    starts = [_adapt(replace(joint, prior_power=_FAINT), random)]
    starts += [each._replace(centre=-each.centre) for each in proposals]
    peaks = list(proposals)
    for start in starts:
        peak = _adapt(joint, random, start)
        if all(each.distances(peak.centre[None])[0] > 1 for each in peaks):
            peaks.append(peak)
    return peaks


def _adapt(
    joint: JointDensity, random: np.random.Generator, start: _Proposal | None = None
) -> _Proposal:
    """Move a proposal towards the density, by steps small enough that many draws inform each."""
    size = joint.dimension
    count, settled = 600 + 20 * size * (2 + size // 4), 0
    proposal = start or _Proposal(np.zeros(size), 2 * np.eye(size))
    for _ in range(_ROUNDS):
        u = proposal.draw(count, random)
        log_weights = joint.log_in_coordinates(u) - proposal.log_density(u)
        if log_weights.max() == -np.inf:
            proposal = proposal._replace(factor=3 * proposal.factor)
            continue
        power = _tempering_power(log_weights, count / 10)
        proposal = _refit(proposal, u, special.softmax(power * log_weights), arrived=power == 1)
        settled += power == 1
        if settled == 2:
            break
    return proposal


def _tempering_power(log_weights: np.ndarray, wanted: float) -> float:
    """The largest power of the weights, up to 1, that leaves enough effective draws."""
    inside = log_weights[log_weights > -np.inf]
    power, wanted = 1.0, min(wanted, len(inside) / 2)
    while _effective_size(power * inside) < wanted:
        power /= 2
    return power


def _refit(old: _Proposal, u: np.ndarray, weights: np.ndarray, arrived: bool) -> _Proposal:
    """The weighted centre and spread. Until it arrives, the proposal stretches along its way."""
    weights = weights / (1 + old.distances(u) / 1000)  # or a Cauchy draw could set the scale
    centre = weights @ u / weights.sum()
    spread = (u - (centre if arrived else old.centre)) * np.sqrt(weights / weights.sum())[:, None]
    return _Proposal(centre, np.linalg.qr(np.vstack([spread, 0.03 * old.factor.T])).R.T)


def _effective_size(log_weights: np.ndarray) -> float:
    return float(np.nan_to_num(1 / (special.softmax(log_weights) ** 2).sum()))
