"""Check a generated model class, through its public methods, against the raw densities."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import sympy as sp

from ..model import Call, Draw, Improper, Model, Variable
from .arguments import arguments, boxed, columns, names_in, plain, with_values
from .densities import log_density
from .evaluate import Values, evaluate
from .examples import Given, find_example
from .importance import Sample, sample
from .joint import Joint
from .report import Comparison, Estimate, Report, Undecided, compare
from .summaries import compare_summaries

Comparisons = Iterator[Comparison]

_POINTS = 12
_QUANTILES = (0.1, 0.93)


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

    def build(values: Values) -> tuple[Any, Any]:
        prior = model_class(**arguments(model.having("constant"), values))
        fit = prior.update(**arguments(columns(model), values))
        for name in fit.posterior:
            _if_closed(fit.posterior.__getitem__, name)  # it raises if that is still improper
        return prior, fit

    report, found = Report("importance sampling from the raw densities"), list[Comparison]()
    try:
        values, (prior, fit) = find_example(model, constants, data, build, random)
        report = with_values(report, model, values)
        trial = _Trial(Joint(model, model.draws, values), prior, fit, random)
        if trial.has_normaliser():
            posterior = sample(trial.joint, random)
            method = f"{report.method}, {posterior.effective_size:,.0f} effective draws"
            report = replace(report, method=method)
            found.extend(trial.everything(posterior))
        else:
            report = replace(report, method="the kernel beside the raw densities")
            found.extend(trial.kernel())
    except Undecided as doubt:
        report = replace(report, doubt=str(doubt))
    return replace(report, comparisons=tuple(found))


@dataclass(frozen=True)
class _Trial:
    """The raw density and the generated objects, for the same constants and data."""

    joint: Joint
    prior: Any
    fit: Any
    random: np.random.Generator

    @property
    def model(self) -> Model:
        return self.joint.model

    def has_normaliser(self) -> bool:
        """A joint unnamed family has only a kernel, and so no marginal at all."""
        posterior = self.fit.posterior
        return any(_if_closed(posterior.__getitem__, name) for name in posterior)

    def kernel(self) -> Comparisons:
        """The kernel differs from the raw density by a constant."""
        latents, _ = self.joint.place(self.random.normal(size=(200, self.joint.dimension)))
        points = self._points(latents, np.isfinite(self.joint.log_at(latents)))
        claimed, raw = self.fit.posterior.log_kernel(self._named(points)), self.joint.log_at(points)
        yield from compare("log kernel", claimed[1:] - claimed[0], raw[1:] - raw[0])

    def everything(self, posterior: Sample) -> Comparisons:
        points = self._points(
            posterior.latents, posterior.weights > 1e-3 * posterior.weights.mean()
        )
        yield from self._evidence(posterior, points)
        for index in dict.fromkeys(v.index for v in self.model.having("observed")):
            yield from self._further_row(index, points)
        for latent in self.model.having("latent"):
            yield from self._marginal(latent, posterior)
        for draw in self.model.draws_of("observed"):
            yield from self._predictive(draw, posterior)
        for name in self.model.abbreviations:
            yield from self._derived(name, posterior)

    def _evidence(self, posterior: Sample, points: Values) -> Comparisons:
        """By Bayes' rule, raw density / posterior density is the evidence at every point."""
        implied = self.joint.log_at(points) - self.fit.posterior.logpdf(self._named(points))
        yield from compare("posterior normaliser", implied[0], posterior.log_total())
        yield from compare("posterior density", implied[1:], implied[0])
        if not any(isinstance(draw.source, Improper) for draw in self.model.draws):
            claimed = self.prior.log_evidence(**arguments(columns(self.model), self.joint.known))
            yield from compare("log evidence", claimed, posterior.log_total())
            yield from compare("log evidence, by Bayes' rule", claimed, implied[0])

    def _further_row(self, index: str | None, points: Values) -> Comparisons:
        """Bayes' rule again for one more row. It needs no proper prior, and pins the predictive."""
        table = [v for v in columns(self.model) if v.index == index]
        draws = tuple(d for d in self.model.draws_of("observed") if d.variable.index == index)
        for row in map(self._row, (0, -1)):
            given, point = arguments(table, row), self._named(points)
            before, after = (
                fit.posterior.logpdf(point) for fit in (self.fit, self.fit.update(**given))
            )
            implied = Joint(self.model, draws, {}).log_at(row | points) + before - after
            yield from compare("evidence of one more row", self.fit.log_evidence(**given), implied)
            (draw, *others), call = draws, draws[0].source
            seen = not isinstance(call, Call) or call.event is None or evaluate(call.event, row)
            if seen and not others and (predictive := self._predictive_of(draw, row)):
                symbol = draw.variable.symbol
                claimed = _log_probability(predictive, plain(symbol, row[symbol]))
                yield from compare(f"predictive of {symbol.name}, by Bayes' rule", claimed, implied)

    def _marginal(self, latent: Variable, posterior: Sample) -> Comparisons:
        marginal = _if_closed(self.fit.posterior.__getitem__, latent.name)
        if marginal is None:
            return
        draws = posterior.latents[latent.symbol][:, 0]
        circular = latent.domain.upper == sp.pi  # where mean() and var() are those of an angle
        values = plain(latent.symbol, draws)
        yield from compare_summaries(latent.name, marginal, values, posterior, not circular)
        if len(posterior.latents) > 1:
            # Far out, the density shows an error in the degrees of freedom that the bulk hides.
            claimed = _log_probability(marginal, values[:400])
            far = np.nanargmin(abs(claimed - np.nanmax(claimed) + 12))
            rest = sample(self.joint.given({latent.symbol: draws[far]}), self.random).log_total()
            whole = posterior.log_total()
            reference = Estimate(rest.value - whole.value, np.hypot(rest.error, whole.error))
            yield from compare(f"log density of {latent.name} in a tail", claimed[far], reference)

    def _predictive(self, draw: Draw, posterior: Sample) -> Comparisons:
        """The predictive is the mean of the raw likelihood, for the full value if it is censored."""
        assert isinstance(draw.source, Call)
        draw = replace(draw, source=replace(draw.source, event=None))
        symbol, row = (
            draw.variable.symbol,
            self._row(len(self.joint.known[draw.variable.symbol]) // 2),
        )
        if predictive := self._predictive_of(draw, row):
            probes = [] if symbol.is_Matrix else predictive.ppf(_QUANTILES)
            for y in (plain(symbol, row[symbol]), *probes):
                logs = log_density(draw, row | posterior.latents | {symbol: boxed(symbol, y)})
                claimed, reference = (
                    _log_probability(predictive, y),
                    posterior.log_mean(logs.ravel()),
                )
                yield from compare(f"log predictive of {symbol.name}", claimed, reference)

    def _derived(self, name: str, posterior: Sample) -> Comparisons:
        value, row = self.model.abbreviations[name].value, self._row(0)
        covariates = self._covariates(value.free_symbols)
        with contextlib.suppress(KeyError):  # the class offers only those with a closed form
            derived = self.fit.derived(name, **arguments(covariates, row))
            values = plain(value, evaluate(value, row | posterior.latents)[:, 0])
            yield from compare_summaries(name, derived, values, posterior, moments=True)

    def _predictive_of(self, draw: Draw, row: Values) -> Any:
        assert isinstance(draw.source, Call)
        names = names_in(replace(draw, source=replace(draw.source, event=None)))
        given = arguments(self._covariates(names - {draw.variable.symbol}), row)
        if len(self.model.having("observed")) == 1:
            return _if_closed(lambda: self.fit.predictive(**given))
        return _if_closed(lambda: self.fit.predictive(**given)[draw.variable.name])

    def _covariates(self, names: set[sp.Expr]) -> list[Variable]:
        return [v for v in self.model.having("observed", "covariate") if v.symbol in names]

    def _row(self, position: int) -> Values:
        """All that is known, with one row in place of each column."""
        known = self.joint.known
        tables = (v.symbol for v in self.model.having("observed", "covariate"))
        return known | {symbol: known[symbol][position % len(known[symbol])] for symbol in tables}

    def _points(self, latents: Values, usable: np.ndarray) -> Values:
        return {symbol: draws[usable][:_POINTS] for symbol, draws in latents.items()}

    def _named(self, points: Values) -> dict[str, Any]:
        return {symbol.name: plain(symbol, draws[:, 0]) for symbol, draws in points.items()}


def _log_probability(distribution: Any, x: Any) -> Any:
    return distribution.logpmf(x) if hasattr(distribution, "logpmf") else distribution.logpdf(x)


def _if_closed(ask: Callable[..., Any], *args: Any) -> Any:
    """What the class answers, or None if it says that this has no closed form."""
    try:
        return ask(*args)
    except ValueError as error:
        if "no closed form" not in str(error):
            raise
        return None
