"""What the rules derive from a model. Code, LaTeX and text are all printed from these records.

The closed forms of flat models are here. See also `indexed_form`, `moves` and `mean_field`.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

import sympy as sp
from sympy import Expr

from .distribution import Distribution, Mixture
from .explanation import Step
from .family import Family
from .model import Model
from .quantities import Reduction, Update


@dataclass(frozen=True, kw_only=True)
class Solution:
    """What every kind of result has.

    Attributes:
        model: with any discovered prior, and its hyperparameters, in place of `?`.
        improper: whether any prior is.
        requirements: what must hold for the posterior to be proper, if it may not be: relations,
            and matrices that must be positive definite.
        families: the numerically normalised families, by the key in `LogNormaliser`.
        before: if some names are observed once, the solution without them, where there is one.
    """

    model: Model
    reductions: tuple[Reduction, ...]
    updates: tuple[Update, ...]
    steps: tuple[Step, ...]
    improper: bool = False
    requirements: tuple[sp.Basic, ...] = ()
    families: Mapping[str, Family] = field(default_factory=dict)
    before: Solution | None = None

    @property
    def once(self) -> tuple[Expr, ...]:
        """The single observations, which stand in the formulas as they are."""
        return tuple(s for r in self.reductions if r.method == "single" for s in r.statistics)

    @property
    def statistics(self) -> dict[Expr, Expr]:
        """Each statistic's symbol and definition, in the order of the reductions."""
        reductions = (r for r in self.reductions if r.method != "single")
        return {symbol: value for r in reductions for symbol, value in r.statistics.items()}

    @property
    def conditionals(self) -> Mapping[str, Distribution | Mixture]:
        """By name, the distributions of the latents from which the result is built."""
        return {}

    @property
    def distributions(self) -> tuple[Distribution, ...]:
        """Every distribution that was derived. A mixture stands as its components."""
        return ()


@dataclass(frozen=True, kw_only=True)
class ClosedForm(Solution):
    """A posterior that is a product of known distributions.

    Attributes:
        chain: the posterior, each latent given those after it.
        predictives: by observed name. Data symbols there stand for the new row.
        derived: the posterior of each abbreviation for which there is a closed form.
        log_evidence: for an improper prior, only differences of it have a meaning.
    """

    chain: Mapping[str, Distribution | Mixture]
    marginals: Mapping[str, Distribution | Mixture]
    predictives: Mapping[str, Distribution | Mixture]
    derived: Mapping[str, Distribution | Mixture]
    log_evidence: Expr

    @property
    def conditionals(self) -> Mapping[str, Distribution | Mixture]:
        return self.chain

    @property
    def distributions(self) -> tuple[Distribution, ...]:
        groups = self.chain, self.marginals, self.predictives, self.derived
        return tuple(d for group in groups for d in group.values() if isinstance(d, Distribution))


@dataclass(frozen=True, kw_only=True)
class MixtureOf(ClosedForm):
    """The posterior under a mixture prior: a mixture of the posteriors under its components.

    Attributes:
        components: each one's prior weight and solution, whose updates are among this one's.
        weights: the symbols of the updates that are the components' posterior weights.
    """

    components: tuple[tuple[Expr, ClosedForm], ...]
    weights: tuple[Expr, ...]

    @property
    def distributions(self) -> tuple[Distribution, ...]:
        return tuple(d for _, component in self.components for d in component.distributions)


@dataclass(frozen=True, kw_only=True)
class KernelOnly(Solution):
    """A posterior of several latents in a joint family with no name, known up to a constant."""

    log_kernel: Expr
