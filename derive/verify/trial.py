"""A generated class and the raw density side by side, for the same constants and data."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from sympy import Expr

from ..records.model import Draw, Improper, Model, Variable
from .arguments import arguments
from .evaluate import Values
from .joint import JointDensity
from .raw_densities import uncensored


class Trial:
    """Building one raises ValueError if the class refuses the values, or stays improper."""

    def __init__(self, model: Model, model_class: Callable[..., Any], known: Values) -> None:
        self.model, self.joint = model, JointDensity(model, model.draws, known)
        self.prior = model_class(**arguments(model_class, model.having("constant"), known))
        for draw in model.draws_of("latent"):
            if any(not call.family.normalised for call in draw.calls):
                _require_reach(draw.variable.name, self.prior.posterior[draw.variable.name])
        self._predictives: dict[tuple[Any, ...], Any] = {}  # kept, since each may need a table
        self.data = self.arguments(model.columns, known)
        self.fit = self.prior.update(**self.data)
        asked = {v: if_closed(self.fit.posterior.get, v.name) for v in model.having("latent")}
        self.marginals = {latent: marginal for latent, marginal in asked.items() if marginal}

    @property
    def has_evidence(self) -> bool:
        return not any(isinstance(draw.source, Improper) for draw in self.model.draws)

    def arguments(self, variables: Iterable[Variable], values: Values) -> dict[str, Any]:
        return arguments(self.prior, variables, values)

    def row(self, position: int) -> Values:
        """All that is known, with one row in place of each column."""
        known = self.joint.known
        tables = self.model.symbols("observed", "covariate")
        return known | {symbol: known[symbol][position % len(known[symbol])] for symbol in tables}

    def predictive(self, draw: Draw, row: Values) -> Any:
        """That of one observed line at a row's covariates, or None if it has no closed form."""
        given = self._covariates(uncensored(draw).uses, row)
        key = draw.variable.name, *(np.asarray(x, float).tobytes() for x in given.values())
        if key not in self._predictives:
            self._predictives[key] = self._predictive(draw, given)
        return self._predictives[key]

    def _predictive(self, draw: Draw, given: dict[str, Any]) -> Any:
        if len(self.model.having("observed")) == 1:
            return if_closed(self.fit.predictive, **given)
        return if_closed(self.fit.predictive(**given).get, draw.variable.name)

    def derived(self, name: str, row: Values) -> Any:
        """The posterior of an abbreviation, or None if the class doesn't offer it."""
        if name not in map(self.fit._spell, self.fit._manifest.derived):
            return None
        given = self._covariates(self.model.abbreviations[name].value.free_symbols, row)
        return self.fit.derived(name, **given)

    def likelihood(self, draw: Draw, values: Values) -> Any:
        """The class's own distribution of an observed line, given a row and the latents."""
        fit, name = self.fit, draw.variable.name
        [keyword] = self.arguments([draw.variable], values)
        formula = fit._manifest.likelihoods.get(keyword)
        if formula is None:
            raise ValueError(f"the class lacks the likelihood of {name}")
        domains = fit._manifest.latents | fit._manifest.columns
        given = self.arguments((*self.model.having("latent"), *self.model.columns), values)
        wrapped = {key: domains[key].wrap(np.asarray(x, float)) for key, x in given.items()}
        return formula.evaluate(fit._state | wrapped)

    def _covariates(self, names: frozenset[Expr], row: Values) -> dict[str, Any]:
        tables = self.model.having("observed", "covariate")
        return self.arguments((v for v in tables if v.symbol in names), row)


def log_probability(distribution: Any, x: Any) -> Any:
    return distribution.logpmf(x) if hasattr(distribution, "logpmf") else distribution.logpdf(x)


def if_closed(ask: Callable[..., Any], /, *args: Any, **keywords: Any) -> Any:
    """What the class answers, or None if it says that this has no closed form."""
    try:
        return ask(*args, **keywords)
    except (KeyError, ValueError) as error:
        if "no closed form" not in str(error) and "has no derived posterior" not in str(error):
            raise
        return None


def _require_reach(name: str, prior: Any) -> None:
    """A kernel that is barely proper has mass beyond the grid on which the check normalises it."""
    for end, far in zip(prior.support(), prior.interval(1 - 1e-9), strict=True):
        is_edge = np.isfinite(end) and hasattr(prior, "pdf")  # a mass may well sit on its end
        too_near = is_edge and abs(far - end) < max(1e-13 * abs(end), 1e-70)
        if too_near or abs(far) > 1e70:
            raise ValueError(f"the prior of {name} has tails too long to check: use a firmer one")
