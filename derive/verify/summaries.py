"""Compare a generated distribution's probabilities and moments with weighted draws."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from .importance import Sample
from .report import Comparison, compare

QUANTILES = np.array([0.04, 0.3, 0.7, 0.96])


def compare_summaries(
    name: str, distribution: Any, values: np.ndarray, sample: Sample, moments: bool
) -> Iterator[Comparison]:
    """Probabilities always, since they are bounded; moments where the draws can judge them."""
    yield from _probabilities(name, distribution, values, sample)
    if not moments:
        return
    centred = values - sample.mean(values).value
    terms = {"mean": values, "var": centred**2}
    if values.ndim == 2:
        terms["cov"] = centred[:, :, None] * centred[:, None, :]
    for moment, term in terms.items():
        with contextlib.suppress(NotImplementedError):
            claimed = getattr(distribution, moment)()
            if sample.is_steady(term):
                yield from compare(f"{moment} of {name}", claimed, sample.mean(term))


def _probabilities(
    name: str, distribution: Any, values: np.ndarray, sample: Sample
) -> Iterator[Comparison]:
    if values.ndim == 1:
        ends = distribution.ppf(QUANTILES)
        below = sample.probability(values[:, None] <= ends)
        yield from compare(f"cdf of {name}", distribution.cdf(ends), below)
    elif hasattr(distribution, "logpdf"):
        with contextlib.suppress(NotImplementedError):
            lower, upper = distribution.interval(0.8)
            outside = np.stack([values < lower, values > upper], axis=1)
            yield from compare(f"interval of {name}", 0.1, sample.probability(outside))
