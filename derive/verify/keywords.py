"""Pass a `State` to generated code's public methods, and read its answers back."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ..records.model import Model, Variable
from .arguments import plain, spelt_for
from .evaluate import Values
from .report import Report
from .states import State


def constants_for(generated: Any, state: State) -> dict[str, Any]:
    """The keywords with which a generated class is called."""
    return spelt_for(generated, by_name(state, state.model.having("constant")))


def data_for(generated: Any, state: State) -> dict[str, Any]:
    """The columns, with NaN in the gaps. One that differs by replicate has an axis for them."""
    return spelt_for(generated, by_name(state, state.model.columns))


def with_state(report: Report, state: State) -> Report:
    """The report with the constants and data that would reproduce it."""
    constants, columns = state.model.having("constant"), state.model.columns
    return replace(report, constants=by_name(state, constants), data=by_name(state, columns))


def unknowns(model: Model) -> tuple[Variable, ...]:
    """The names that a sampler draws: the latents, and data that may have gaps."""
    return tuple(v for v in model.variables.values() if v.role == "latent" or v.missing)


def with_draws(state: State, draws: Mapping[str, Any]) -> State:
    """The state with the unknowns' values, by name, each with a first axis for the replicates."""
    arrays = {v.symbol: np.asarray(draws[v.name], float) for v in unknowns(state.model)}
    return state.updated(arrays)


def flat_state(model: Model, values: Values, most_rows: int | None = None) -> State:
    """The state that holds a flat model's example from `find_example`, or its first rows."""
    arrays = {v.symbol: plain(v.symbol, values[v.symbol]) for v in model.having("constant")}
    arrays |= {v.symbol: plain(v.symbol, values[v.symbol])[:most_rows] for v in model.columns}
    sizes = {size: values[size] for size in model.sizes}
    sizes |= {v.plates[0].size: len(arrays[v.symbol]) for v in model.columns}
    return State(model, sizes, {s: np.asarray(array, float)[None] for s, array in arrays.items()})


def by_name(state: State, variables: Iterable[Variable]) -> dict[str, Any]:
    """Some values as users give them, with NaN in the gaps."""
    shown = {}
    for v in variables:
        array = state.arrays[v.symbol]
        if v.symbol in state.gaps:
            array = np.where(state.gaps[v.symbol], np.nan, array)
        shown[v.name] = array[0] if len(array) == 1 else np.moveaxis(array, 0, len(v.plates))
    return shown
