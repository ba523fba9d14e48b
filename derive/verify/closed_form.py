"""Check a generated model class, through its public methods, against the raw densities."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..model import Model
from . import estimates, identities
from .arguments import with_values
from .examples import Given, find_example
from .importance import Sample, sample
from .report import Comparison, Report, Undecided, compare
from .trial import Trial


@np.errstate(all="ignore")
def check(
    model: Model,
    model_class: Callable[..., Any],
    constants: Given = None,
    data: Given = None,
    random_state: Any = 0,
) -> Report:
    """Compare a generated class with importance sampling from the model's raw densities.

    Any constants that are left out are invented, and so are the data. Raises ValueError if the
    class refuses those that were given.
    """
    random = np.random.default_rng(random_state)
    report = Report("importance sampling from the raw densities")
    try:
        known, trial = find_example(
            model, constants, data, partial(Trial, model, model_class), random
        )
        report = with_values(report, model, known)
        if not trial.marginals:
            report = replace(report, method="the posterior's kernel beside the raw densities")
            return report.completed(_kernel_alone(trial, random))
        posterior = sample(trial.joint, random)
    except Undecided as doubt:
        return replace(report, doubt=str(doubt))
    method = f"{report.method}, {posterior.effective_size:,.0f} effective draws"
    return replace(report, method=method).completed(_everything(trial, posterior, random))


def _everything(
    trial: Trial, posterior: Sample, random: np.random.Generator
) -> Iterator[Comparison]:
    likely = posterior.weights > 1e-3 * posterior.weights.mean()
    points = identities.choose_points(trial.joint, posterior.latents, likely)
    implied, total = identities.implied_evidence(trial, points)[0], posterior.log_total()
    yield from compare("log normaliser of the posterior", implied, total)
    if trial.has_evidence:
        yield from compare("log evidence", trial.prior.log_evidence(**trial.data), total)
    for identity in identities.kernel, identities.evidence, identities.further_rows:
        yield from identity(trial, points)
    yield from estimates.marginals(trial, posterior, random)
    yield from estimates.draws(trial, posterior, random)
    yield from estimates.predictives(trial, posterior, random)
    yield from estimates.derived(trial, posterior)


def _kernel_alone(trial: Trial, random: np.random.Generator) -> Iterator[Comparison]:
    """A joint unnamed family has nothing else, and need not even be proper."""
    latents, _ = trial.joint.place(random.normal(size=(200, trial.joint.dimension)))
    possible = np.isfinite(trial.joint.log_at(latents))
    return identities.kernel(trial, identities.choose_points(trial.joint, latents, possible))
