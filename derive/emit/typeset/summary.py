"""A model's row in the table of all pairs."""

from __future__ import annotations

from ...records.distribution import Distribution, Mixture
from ...records.model import Call, Draw, Improper, MixturePrior
from ...records.solution import ClosedForm, Solution

COLUMNS = ("Model", "Likelihood", "Prior", "Posterior", "Predictive")


def summary(solution: Solution) -> list[str]:
    """The families in a model's row of the table: one cell for each of `COLUMNS` but the first."""
    model = solution.model
    priors = model.draws_of("latent") if solution.conditionals or solution.improper else ()
    predictives = solution.predictives.values() if isinstance(solution, ClosedForm) else ()
    cells = (
        map(_source_name, model.draws_of("observed")),
        map(_source_name, priors),
        map(_family_name, reversed(list(solution.conditionals.values()))),
        map(_family_name, predictives),
    )
    unknown = "unnamed" if model.having("latent") else "none"
    missing = "", unknown, unknown, "none"
    return [", ".join(names) or blank for names, blank in zip(cells, missing, strict=True)]


def _source_name(draw: Draw) -> str:
    source = draw.source
    if isinstance(source, Improper):
        return "flat" if source.kernel == 1 else "improper"
    if isinstance(source, MixturePrior):
        return "mixture"
    assert isinstance(source, Call)
    cut = "truncated " if (source.lower, source.upper) != (None, None) else ""
    return ("" if source.event is None else "censored ") + cut + (source.family.name or "unnamed")


def _family_name(dist: Distribution | Mixture) -> str:
    if isinstance(dist, Mixture):
        return "mixture"
    if dist.untruncated:
        return "truncated " + _family_name(dist.untruncated)
    if dist.image:
        return "transformed " + _family_name(dist.image[1])
    return dist.family.name or "unnamed"
