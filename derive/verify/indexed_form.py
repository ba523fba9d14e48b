"""Check an indexed model's closed form, through its public methods, against the raw statements.

By Bayes' rule, the log joint density less the log posterior is the log evidence at every value of
the latents (Besag, 1989, "A candidate's formula"). That is exact. Marginals and predictives are
then compared with averages over joint draws.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ..records.model import Abbreviation, Draw
from ..records.plates import Plates, letters_of
from ..records.references import bases_in, uses_within
from ..records.solution import Solution
from .arguments import plain, spelt_for
from .designs import find_design
from .evaluate import evaluate
from .examples import Given
from .forward import can_simulate_model, simulated
from .keywords import constants_for, data_for, with_draws, with_state
from .report import Estimate, Finding, Omission, Report, Undecided, compare
from .simulate import Random
from .states import State
from .trial import if_closed, log_probability

_POINTS = 20
_MOST_DRAWS = 20_000
_MOST_VALUES = 4_000_000  # draws times the rows of all the statements
_FEWEST_DRAWS = 1000
_LEVELS = (0.2, 0.8)
_METHOD = "Bayes' rule on the raw density, and averages over joint draws"


@np.errstate(all="ignore")
def check_indexed_form(
    solution: Solution,
    model_class: Callable[..., Any],
    constants: Given = None,
    data: Given = None,
    random_state: Any = 0,
) -> Report:
    """Compare a generated class with the raw densities of the solution's model."""
    random = np.random.default_rng(random_state)

    def build(state: State) -> Any:
        prior = model_class(**constants_for(model_class, state))
        prior.update(**data_for(prior, state)).posterior.rvs(random_state=0)
        return prior

    try:
        state, prior = find_design(solution.model, constants, data, build, random)
    except Undecided as doubt:
        return Report(_METHOD, doubt=str(doubt))
    findings = _findings(prior, state, solution.improper, random)
    return with_state(Report(_METHOD), state).completed(findings)


def _findings(prior: Any, state: State, improper: bool, random: Random) -> Iterator[Finding]:
    model, data = state.model, data_for(prior, state)
    fit = prior.update(**data)
    points = [with_draws(state, fit.posterior.rvs(_POINTS, random))]
    if can_simulate_model(model):  # these reach where a wrong posterior may have no mass
        points.append(simulated(state, _POINTS, random, roles=["latent"], mild=True))
    yield from _by_bayes_rule(prior, data, points, improper)
    count = int(np.clip(_MOST_VALUES // state.row_count, _FEWEST_DRAWS, _MOST_DRAWS))
    drawn = with_draws(state, fit.posterior.rvs(count, random))
    for latent in model.having("latent"):
        quantity = f"marginal of {latent.name}"
        if (marginal := if_closed(fit.posterior.get, latent.name)) is None:
            yield Omission(quantity, "it has no closed form")
        else:
            yield from _beside_draws(quantity, marginal, drawn.arrays[latent.symbol])
    for draw in model.draws_of("observed"):
        if draw.symbol == draw.variable.symbol:
            yield from _predictive(fit, draw, drawn, random)
    for name, abbreviation in model.abbreviations.items():
        yield from _derived(fit, name, abbreviation, drawn)


def _by_bayes_rule(
    prior: Any, data: dict[str, Any], points: list[State], improper: bool
) -> Iterator[Finding]:
    """The posterior and the evidence, after the data and again after the same data once more."""
    once, sums = prior.update(**data), prior.statistics(**data)
    twice = prior.update(sums + sums)
    evidence = prior.log_evidence(**data, improper=improper)
    for each in points:
        model, joint = each.model, each.log_joint()
        point = {v.name: each.arrays[v.symbol] for v in model.having("latent")}
        first = once.posterior.logpdf(point) + np.zeros_like(joint)
        second = twice.posterior.logpdf(point) + np.zeros_like(joint)
        # A draw that rounds to the edge of its support has no density to compare.
        inside = np.isfinite(joint)
        yield from compare("log posterior + log evidence", first[inside] + evidence, joint[inside])
        again = (first + each.log_joint(model.draws_of("observed")))[inside]
        claimed = second[inside] + once.log_evidence(**data)
        yield from compare("the same, after a second update", claimed, again)
        if not inside.any() and each is points[0]:
            raise Undecided("no draw from the posterior has a finite raw density")


def _beside_draws(quantity: str, distribution: Any, draws: np.ndarray) -> Iterator[Finding]:
    """Each element's share of draws below two quantiles; or its mean, if it has no quantiles."""
    try:
        ends = distribution.interval(_LEVELS[1] - _LEVELS[0])
    except NotImplementedError:
        yield from compare(f"{quantity}: mean", distribution.mean(), _average(draws))
        return
    has_marginal = getattr(distribution, "_has_marginal", True)  # a Wishart's only on its diagonal
    is_whole = hasattr(distribution, "pmf")
    if is_whole and not hasattr(distribution, "cdf"):  # a vector of counts
        return
    for level, end in zip(_LEVELS, ends, strict=True):
        shares = (draws <= end).mean(0)
        claimed = distribution.cdf(end) if is_whole else level + 0 * end
        claimed = np.where(has_marginal, claimed, shares)
        error = np.sqrt((claimed * (1 - claimed) + 4 / len(draws)) / len(draws))
        yield from compare(quantity, claimed, Estimate(shares, error))


def _average(values: np.ndarray) -> Estimate:
    mean = values.mean(0)
    return Estimate(mean, values.std(0) / np.sqrt(len(values)) + 1e-9 * abs(mean))


def _predictive(fit: Any, draw: Draw, drawn: State, random: Random) -> Iterator[Finding]:
    """Its density at each observed row is the average of that row's raw density."""
    variable, rows = draw.variable, drawn.rows(draw.plates)
    quantity, several = f"predictive of {variable.name}", len(drawn.model.having("observed")) > 1
    covariates = _covariates(fit, fit.predictive, draw.expressions, draw.plates, drawn)
    found = if_closed(fit.predictive, **covariates)
    if several:
        found = if_closed(found.get, variable.name)
    if found is None or draw.calls[0].event is not None:
        yield Omission(quantity, "it has no closed form" if found is None else "rows are censored")
        return
    shape = _shape_of(draw.plates, drawn)
    seen = plain(draw.symbol, drawn.values([draw.symbol], rows)[draw.symbol])[0]
    # An axis that neither a latent nor a covariate has is not among the batch's, so it goes first.
    model = drawn.model
    names = (v for v in model.variables.values() if v.role == "latent" or v.symbol in draw.uses)
    spanned = {plate.size for name in names for plate in name.plates}
    lacking = [k for k, plate in enumerate(draw.plates) if plate.size not in spanned]
    front = list(range(len(lacking)))
    points = np.moveaxis(seen.reshape(shape + seen.shape[1:]), lacking, front)
    claimed = np.moveaxis(np.exp(log_probability(found, points)), front, lacking)
    yield from compare(quantity, np.ravel(claimed), _average(np.exp(drawn.row_logs(draw))))
    yield from _beside_draws(f"draws of the {quantity}", found, found.rvs(drawn.replicates, random))


def _derived(fit: Any, name: str, quantity: Abbreviation, drawn: State) -> Iterator[Finding]:
    covariates = _covariates(fit, fit.derived, [quantity.value], quantity.plates, drawn)
    if found := if_closed(fit.derived, name, **covariates):
        known = drawn.values([quantity.value], drawn.rows(quantity.plates))
        values = plain(quantity.symbol, evaluate(quantity.value, known))
        values = values.reshape(len(values), *_shape_of(quantity.plates, drawn), *values.shape[2:])
        yield from _beside_draws(f"posterior of {name}", found, values)


def _shape_of(plates: Plates, state: State) -> tuple[int, ...]:
    return state.lengths(plate.size - plate.first for plate in plates)


def _covariates(
    fit: Any, method: Callable[..., Any], expressions: Any, plates: Plates, state: State
) -> dict[str, Any]:
    """The keywords that give a method the state's own rows, with x[t - 1] as x_lag1."""
    model, firsts, found = state.model, {p.letter: p.first for p in plates}, {}
    for column in model.having("observed", "covariate"):
        if column.symbol not in bases_in(expressions):
            continue
        array, letters = state.arrays[column.symbol][0], letters_of(column.plates)
        uses = (model.indexing.reference(use) for use in uses_within(expressions))
        for indices in (each.indices for each in uses if each.base == column.symbol):
            lags = [letter - index for letter, index in zip(letters, indices, strict=False)]
            lags = [int(lag) if lag.is_Integer else 0 for lag in lags]
            suffix = f"_lag{'_'.join(str(lag) for lag in lags if lag)}" * any(lags)
            cuts = (
                slice(firsts.get(letter, 0) - lag, -lag or None)
                for letter, lag in zip(letters, lags, strict=False)
            )
            found[column.name + suffix] = array[tuple(cuts)]
    taken = inspect.signature(method).parameters
    return {name: x for name, x in spelt_for(fit, found).items() if name in taken}
