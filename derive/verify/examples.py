"""Invent the constants and data that the user left out of a flat model: unequal, mild and legal."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
import sympy as sp

from ..families.numeric import scatter
from ..records.expressions import LogNormaliser
from ..records.model import Model, Variable
from . import unconstrained
from .arguments import boxed
from .evaluate import Values, evaluate, holds, shape_of
from .joint import JointDensity
from .raw_densities import interval_of, log_density
from .report import Undecided

Given = Mapping[str, Any] | None
Built = TypeVar("Built")

_SIZES = (3, 2, 4)
_SHIFTS = (0, -1, *range(1, 60))
_ROWS = 8
_REFUSALS = 60
_ATTEMPTS = np.geomspace(0.4, 3, 400)  # decades either side of a typical value
_CANDIDATES = np.geomspace(0.4, 6, 3000)
_PLAUSIBLE = 8  # how far a row's log likelihood may be below the best candidate's


def find_example(
    model: Model,
    constants: Given,
    data: Given,
    build: Callable[[Values], Built],
    random: np.random.Generator,
) -> tuple[Values, Built]:
    """Sizes, constants and columns that `build` accepts, and what it makes of them.

    `build` raises ValueError to refuse. If it refuses all, the user's own values are to blame.
    """
    model = with_counts(model)
    given = _read(by_variable(model.having("constant"), constants or {}))
    given |= _read_columns(model, data)
    given |= _sizes(model, given)
    for variable in model.having("covariate"):
        if variable not in model.columns:
            given[variable.symbol] = invent(variable, given, _CANDIDATES[:1], random)
    missing = [v for v in model.having("constant") if v.symbol not in given]
    open_conditions = [c for c in model.conditions if any(c.has(v.symbol) for v in missing)]
    if data and not missing:
        return given, build(given)
    refusals: list[ValueError] = []
    for decades in _ATTEMPTS:
        values = given | {v.symbol: invent(v, given, np.array(decades), random) for v in missing}
        values |= solve_totals(model, missing, values)
        legal = np.all(meets(open_conditions, values)) and has_room(model, open_conditions, values)
        if legal and (data or _add_rows(model, values, random)):
            try:
                return values, build(values)
            except ValueError as error:
                refusals.append(error)
        if len(refusals) == _REFUSALS:
            break
    raise nothing_accepted(refusals, is_given=bool(constants or data))


def nothing_accepted(refusals: list[ValueError], is_given: bool) -> Exception:
    """The error for a search that failed: the last refusal, if the user's values are to blame."""
    if refusals and is_given:
        return refusals[-1]
    cause = f" ({refusals[-1]})" if refusals else ""
    return Undecided(f"no constants and data were found that the model accepts{cause}: give some")


def with_counts(model: Model) -> Model:
    """A name in an expression that must be whole, such as 1 - lost[i], is invented whole."""
    counts = set().union(*(c.free_symbols for c in model.conditions if c.has(sp.floor)))
    whole = {
        name: replace(v, domain=replace(v.domain, whole=True))
        for name, v in model.variables.items()
        if v.symbol in counts
    }
    return replace(model, variables={**model.variables, **whole})


def by_variable(variables: Iterable[Variable], given: Mapping[str, Any]) -> dict[Variable, Any]:
    """The user's values, each under the variable that it names."""
    known = {variable.name: variable for variable in variables}
    found = {}
    for name, raw in given.items():
        variable = known.get(name) or known.get(name.removesuffix("_"))
        if variable is None:
            raise ValueError(f"{name} is not among the names to give here: {', '.join(known)}")
        found[variable] = raw
    return found


def by_column(model: Model, data: Mapping[str, Any]) -> dict[Variable, Any]:
    """The same for data, which must be all of the columns or none."""
    columns = by_variable(model.columns, data)
    if data and (absent := [v.name for v in model.columns if v not in columns]):
        raise ValueError(f"give all of the data or none: {', '.join(absent)} is missing")
    return columns


def _read(given: Mapping[Variable, Any]) -> Values:
    values = {}
    for variable, raw in given.items():
        values[variable.symbol] = value = boxed(variable.symbol, raw)
        if not 0 <= value.ndim - 2 * variable.symbol.is_Matrix <= bool(variable.index):
            raise ValueError(
                f"{variable.name} can't have the shape {np.shape(raw)}: check takes one model"
            )
    return values


def _read_columns(model: Model, data: Given) -> Values:
    """The user's data, with a row axis in every column."""
    if not data:
        return {}
    values = _read(by_column(model, data))
    for index in {v.index for v in model.columns}:
        table = {v.symbol: 2 * v.symbol.is_Matrix for v in model.columns if v.index == index}
        counts = {len(values[s]) for s, rank in table.items() if values[s].ndim > rank} or {1}
        if len(counts) > 1 or 0 in counts:
            raise ValueError(f"the columns of index {index} need the same rows, and at least one")
        for symbol, rank in table.items():
            event = values[symbol].shape[-2:] if rank else ()
            values[symbol] = np.broadcast_to(values[symbol], (*counts, *event))
    return values


def _sizes(model: Model, given: Values) -> Values:
    """Those that the given values show. The rest differ, so that a transposition can't hide."""
    shown: Values = {}
    for symbol, value in given.items():
        if symbol.is_Matrix:
            sides = zip(symbol.shape, value.shape[-2:], strict=True)
            shown |= {size: length for size, length in sides if size.is_Symbol}
    usual = dict(zip(model.sizes, itertools.cycle(_SIZES)))
    choices = [{size: n + shift for size, n in usual.items()} | shown for shift in _SHIFTS]
    legal = (sizes for sizes in choices if np.all(meets(model.conditions, given | sizes)))
    return next(legal, choices[0])


def invent(
    variable: Variable, sizes: Values, decades: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """A value for each of `decades`."""
    domain, shape = variable.domain, shape_of(variable.symbol, sizes)
    if domain.structure:
        u = random.uniform(-0.8, 0.8, (*decades.shape, unconstrained.dimension(domain, shape)))
        return unconstrained.place(u, domain, shape, interval_of(domain, sizes))[0]
    wider = 0.7 * (domain.whole and bool(variable.index))  # so that counts of 0 and 1 occur
    return scatter(domain, np.add.outer(decades + wider, np.zeros(shape)), random)


def solve_totals(model: Model, missing: list[Variable], values: Values) -> Values:
    """Where scalars must total 1, as the weights of a mixture do, solve for one of them."""
    solved = {}
    for equation in model.conditions:
        unknowns = [v.symbol for v in missing if v.symbol.is_Symbol and equation.has(v.symbol)]
        if isinstance(equation, sp.Eq) and equation.rhs == 1 and unknowns:
            symbol, root = sp.solve_linear(*equation.args, symbols=unknowns)
            solved[symbol] = evaluate(root, values)
    return solved


def meets(conditions: Iterable[sp.Rel], values: Values) -> Any:
    """Where those conditions hold that the values settle. The class judges normalisers."""
    legal = np.True_
    for condition in conditions:
        if not condition.has(LogNormaliser) and condition.free_symbols <= values.keys():
            legal = legal & holds(condition, values)
    return legal


def has_room(model: Model, conditions: list[sp.Rel], values: Values) -> bool:
    """Whether larger sizes would do too: near its least df, a Wishart is all but singular."""
    scalar = (condition for condition in conditions if not condition.has(sp.MatrixSymbol))
    return bool(np.all(meets(scalar, values | {size: values[size] + 2 for size in model.sizes})))


def _add_rows(model: Model, values: Values, random: np.random.Generator) -> bool:
    """Of many candidate rows, keep the mildest that are plausible at one value of the latents."""
    pool = values | {v.symbol: invent(v, values, _CANDIDATES, random) for v in model.columns}
    prior = JointDensity(model, model.draws_of("latent"), pool)
    pool |= prior.place(random.uniform(-1, 1, (1, prior.dimension)))[0]
    for k, index in enumerate(dict.fromkeys(v.index for v in model.columns)):
        table = {v.symbol for v in model.columns if v.index == index}
        draws = (draw for draw in model.draws_of("observed") if draw.variable.index == index)
        logs = (log_density(draw, pool) for draw in draws)
        legal = meets((c for c in model.conditions if c.free_symbols & table), pool)
        scores = np.where(legal, np.fmax(sum(logs), -np.inf), -np.inf).ravel()
        order = np.argsort(-np.minimum(scores, scores.max() - _PLAUSIBLE), kind="stable")
        chosen = order[: _ROWS + k + sum(values[size] for size in model.sizes)]
        if any(v.once for v in model.columns if v.index == index):
            chosen = random.choice(chosen, 1)
        if not np.isfinite(scores[chosen]).all():
            return False
        values |= {symbol: pool[symbol][chosen] for symbol in table}
    return True
