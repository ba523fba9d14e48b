"""Check a generated model class, through its public methods, against the raw densities."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..records.distribution import Distribution
from ..records.solution import KernelOnly, MixtureOf, Solution
from . import claims, estimates, identities
from .arguments import plain, with_values
from .examples import Given, find_example
from .importance import Sample
from .point_masses import sample
from .raw_densities import log_density, uncensored
from .report import Finding, Omission, Report, Undecided, compare
from .trial import Trial, log_probability


@np.errstate(all="ignore")
def check(
    solution: Solution,
    model_class: Callable[..., Any],
    constants: Given = None,
    data: Given = None,
    random_state: Any = 0,
) -> Report:
    """Compare a generated class with importance sampling from the model's raw densities.

    The solution gives the model, and the names of the distributions that the class must offer.
    Any constants that are left out are invented, and so are the data. Raises ValueError if the
    class refuses those that were given.
    """
    model, random = solution.model, np.random.default_rng(random_state)
    report = Report("importance sampling from the raw densities")
    try:
        build = partial(Trial, model, model_class)
        known, trial = find_example(model, constants, data, build, random)
        report = with_values(report, model, known)
        if isinstance(solution, KernelOnly):
            report = replace(report, method="the posterior's kernel beside the raw densities")
            return report.completed(_kernel_alone(solution, trial, random))
        if not model.having("latent"):
            report = replace(report, method="the evidence beside the raw densities")
            return report.completed(_evidence_alone(trial))
        posterior = sample(trial.joint, random, search=_may_have_several_peaks(solution))
    except Undecided as doubt:
        return replace(report, doubt=str(doubt))
    method = f"{report.method}, {posterior.effective_size:,.0f} effective draws"
    return replace(report, method=method).completed(_everything(solution, trial, posterior, random))


def _may_have_several_peaks(solution: Solution) -> bool:
    """A built-in family has one peak, and each component of a mixture gets its own proposal."""
    parts = [solution]
    if isinstance(solution, MixtureOf):
        parts = [part for _, part in solution.components]
    links = (link for part in parts for link in part.conditionals.values())
    return not all(isinstance(link, Distribution) and link.family.builtin for link in links)


def _everything(
    solution: Solution, trial: Trial, posterior: Sample, random: np.random.Generator
) -> Iterator[Finding]:
    yield from claims.account_for(solution, trial)
    likely = posterior.weights > 1e-3 * posterior.weights.mean()
    points = identities.choose_points(trial.joint, posterior.latents, likely)
    implied, total = identities.implied_evidence(trial, points)[0], posterior.log_total()
    yield from compare("log normaliser of the posterior", implied, total)
    if trial.has_evidence:
        yield from compare("log evidence", trial.prior.log_evidence(**trial.data), total)
    else:
        as_written = trial.prior.log_evidence(**trial.data, improper=True)
        yield from compare("log evidence under the improper kernel", as_written, total)
    for identity in identities.kernel, identities.evidence, identities.further_rows:
        yield from identity(trial, points)
    yield from identities.prior_predictive(trial, points)
    yield from identities.likelihoods(trial, points)
    yield from estimates.marginals(trial, posterior, random)
    yield from estimates.draws(trial, posterior, random)
    yield from estimates.predictives(trial, posterior, random)
    yield from estimates.derived(trial, posterior)


def _evidence_alone(trial: Trial) -> Iterator[Finding]:
    """With no latent, the evidence and the predictives are the raw densities themselves."""
    claimed = trial.prior.log_evidence(**trial.data)
    yield from compare("log evidence", claimed, trial.joint.log_at({})[0])
    row = trial.row(0)
    for draw in map(uncensored, trial.model.draws_of("observed")):
        if predictive := trial.predictive(draw, row):
            claimed = log_probability(predictive, plain(draw.symbol, row[draw.symbol]))
            yield from compare(f"log predictive of {draw.symbol}", claimed, log_density(draw, row))


def _kernel_alone(
    solution: Solution, trial: Trial, random: np.random.Generator
) -> Iterator[Finding]:
    """A joint unnamed family has nothing else, and need not even be proper."""
    yield from claims.account_for(solution, trial)
    yield Omission("log evidence", "it has no closed form")
    latents, _ = trial.joint.place(random.normal(size=(200, trial.joint.dimension)))
    possible = np.isfinite(trial.joint.log_at(latents))
    points = identities.choose_points(trial.joint, latents, possible)
    yield from identities.kernel(trial, points)
    yield from identities.likelihoods(trial, points)
