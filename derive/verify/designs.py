"""Invent the sizes, constants, covariates and codes of any model, and one data set to go with them.

Columns of codes are awkward on purpose: one group has no rows, and where two columns point into
one axis, they meet in a row (a self-loop). Groups with improper priors all get several rows.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
import sympy as sp
from sympy import Expr

from ..records.expressions import LogNormaliser
from ..records.model import Improper, Model, Variable
from ..records.references import bases_in
from .arguments import plain
from .evaluate import Values, holds
from .examples import (
    Given,
    by_column,
    by_variable,
    has_room,
    invent,
    meets,
    nothing_accepted,
    solve_totals,
    with_counts,
)
from .forward import simulated
from .report import Undecided
from .simulate import Random
from .states import State, axes_of

Built = TypeVar("Built")
Arrays = dict[Expr, np.ndarray]

_ATTEMPTS = np.geomspace(0.4, 3, 200)  # decades either side of a typical value
_REFUSALS = 12
_REPAIRS = 30
_EMPTY_GROUP = 1

# Sizes differ, so that a transposition can't hide. Few rows leave the priors a say.
_COMPONENTS = (3, 2, 4)
_GROUPS = (4, 5)
_ROWS = (7, 6, 5)
_ROWS_IF_IMPROPER = (25, 24, 23)
_GRID_SIDES = (4, 3, 5)


@np.errstate(all="ignore")
def find_design(
    model: Model,
    constants: Given,
    data: Given,
    build: Callable[[State], Built],
    random: Random,
    self_loops: bool = True,
) -> tuple[State, Built]:
    """One replicate of the constants and the columns that `build` accepts, and what it returns.

    What is given is used. Invented data are simulated from moderate values of the latents, which
    the state holds too. `build` raises ValueError to refuse, and its last refusal is raised if the
    user gave values.
    """
    model = with_counts(model)
    given = _read(model, constants or {}, data or {})
    known = State(model, _sizes(model, given), {})
    known = known.updated({v.symbol: _spread(v, array, known) for v, array in given.items()})
    is_complete = all(v in given for v in (*model.having("constant"), *model.columns))
    refusals: list[ValueError] = []
    for decades in _ATTEMPTS:
        state = _invented(known, decades, self_loops, random)
        if state is None:
            continue
        try:
            state = state if data else simulated(state, 1, random, mild=True)
            state = replace(state, gaps=_gaps(state, invented=not data))
            return state, build(state)
        except ValueError as error:
            refusals.append(error)
        if is_complete or len(refusals) == _REFUSALS:
            break
    raise nothing_accepted(refusals, is_given=bool(constants or data))


def find_accepted_design(
    model: Model, constants: Given, data: Given, build: Callable[[State], Built], random: Random
) -> tuple[State, Built, bool]:
    """`find_design` with self-loops or, if those are refused, without; and whether it has them."""
    try:
        return *find_design(model, constants, data, build, random), True
    except (Undecided, ValueError):
        if data or not _may_have_self_loops(model):
            raise
        return *find_design(model, constants, data, build, random, self_loops=False), False


def _may_have_self_loops(model: Model) -> bool:
    """Whether two of the model's indices can point at one element in one row."""
    columns = [v for v in model.having("constant", "covariate") if v.codes is not None]
    pairs = itertools.combinations(columns, 2)
    return any(map(_points_at_own_axis, columns)) or any(itertools.starmap(_can_meet, pairs))


def _read(
    model: Model, constants: Mapping[str, Any], data: Mapping[str, Any]
) -> dict[Variable, np.ndarray]:
    """The user's values as numbers. Columns of strings into one axis share their levels."""
    columns = by_column(model, data)
    raw = by_variable(model.having("constant"), constants) | columns
    arrays = {variable: np.asarray(value) for variable, value in raw.items()}
    words = {v: a for v, a in arrays.items() if v.codes is not None and a.dtype.kind in "OSUT"}
    for variable, array in words.items():
        levels = [each.ravel() for v, each in words.items() if v.codes == variable.codes]
        arrays[variable] = np.unique(np.concatenate(levels)).searchsorted(array)
    return {variable: array.astype(float) for variable, array in arrays.items()}


def _sizes(model: Model, given: Mapping[Variable, np.ndarray]) -> dict[Expr, int]:
    """Those that the given values show, and small ones for the rest."""
    variables = model.variables.values()
    axes = [*model.sizes, *(size for variable in variables for size in axes_of(variable))]
    grouped = {v.codes for v in model.having("constant", "covariate")}
    gridded = {plate.size for v in variables if len(v.plates) > 1 for plate in v.plates}
    rows = _ROWS_IF_IMPROPER if grouped & _improper_axes(model) else _ROWS
    kinds = (grouped, _GROUPS), (model.sizes, _COMPONENTS), (gridded, _GRID_SIDES), (axes, rows)
    sizes: dict[Expr, int] = {}
    for members, lengths in kinds:
        fresh = dict.fromkeys(s for s in axes if s.is_Symbol and s in members and s not in sizes)
        sizes |= zip(fresh, itertools.cycle(lengths))
    largest: dict[Any, int] = {}
    for variable, array in given.items():
        if variable.codes is not None and np.isfinite(array).any():
            largest[variable.codes] = max(largest.get(variable.codes, 0), int(np.nanmax(array)) + 1)
    shown = dict(largest)
    for variable, array in given.items():
        if variable.symbol in sizes:
            shown[variable.symbol] = int(array)
        elif array.ndim == len(axes_of(variable)):
            shown |= zip(axes_of(variable), array.shape, strict=True)
    return {size: shown.get(size, usual) for size, usual in sizes.items()}


def _improper_axes(model: Model) -> set[Expr]:
    """The sizes of latents with an improper prior, each of whose elements needs rows."""
    draws = (draw for draw in model.draws if isinstance(draw.source, Improper))
    return {plate.size for draw in draws for plate in draw.plates}


def _spread(variable: Variable, array: np.ndarray, state: State) -> np.ndarray:
    """One replicate of a given value. A single row stands for all."""
    shape = state.shape(variable)
    if array.shape not in (shape, shape[len(variable.plates) :], ()) or 0 in shape:
        raise ValueError(
            f"{variable.name} has the shape {array.shape}, where the other values need {shape}: "
            "check takes one model, and at least one row"
        )
    return np.broadcast_to(array, (1, *shape))


def _invented(known: State, decades: float, self_loops: bool, random: Random) -> State | None:
    """The state with values for all but the latents, or None if they break a condition."""
    model = known.model
    wanted = model.having("constant", "covariate", "observed")
    absent = [v for v in wanted if v.symbol not in known.arrays]
    coded = [v for v in absent if v.codes is not None]
    arrays = {v.symbol: _numbers(v, known, decades, random) for v in absent if v not in coded}
    state = known.updated(arrays | _codes(coded, known, self_loops, random))
    scalars = [v for v in model.having("constant") if not v.plates]
    values = state.values((v.symbol for v in scalars), {})
    solved = solve_totals(model, [v for v in scalars if v in absent], values)
    state = state.updated({symbol: np.array([value]) for symbol, value in solved.items()})
    conditions = [c for c in model.conditions if bases_in([c]) & {v.symbol for v in absent}]
    values |= solved
    if not (np.all(meets(conditions, values)) and has_room(model, conditions, values)):
        return None
    columns = [v for v in absent if v.plates and v.role != "observed" and v not in coded]
    return _repaired(state, conditions, columns, decades, random)


def _numbers(variable: Variable, state: State, decades: float, random: Random) -> np.ndarray:
    if variable.symbol in state.sizes:
        return np.array([float(state.sizes[variable.symbol])])
    spreads = np.full((1, *state.lengths(plate.size for plate in variable.plates)), decades)
    sizes: Values = dict(state.sizes)
    return plain(variable.symbol, invent(variable, sizes, spreads, random))


def _codes(variables: Iterable[Variable], state: State, self_loops: bool, random: Random) -> Arrays:
    """Columns of codes. Each holds the largest, from which generated code may read the size."""
    columns: dict[Variable, np.ndarray] = {}
    for variable in variables:
        [size], shape = state.lengths([variable.codes]), state.shape(variable)
        needs_all = size < 3 or variable.codes in _improper_axes(state.model)
        allowed = [code for code in range(size) if code != _EMPTY_GROUP or needs_all]
        rivals = [column for other, column in columns.items() if _can_meet(variable, other)]
        rivals += [np.arange(size)] * _points_at_own_axis(variable)
        # Every allowed code comes up before any comes up again, so the groups' sizes vary little.
        column = random.permutation(np.resize(allowed[::-1], np.prod(shape, dtype=int)))
        for row, code in enumerate(column):
            taken = [rival[row] for rival in rivals]
            if self_loops and taken and not row:
                column[row] = taken[0]
            elif code in taken:
                column[row] = random.choice([c for c in allowed if c not in taken] or allowed)
        columns[variable] = column
    return {v.symbol: 1.0 * column.reshape(1, *state.shape(v)) for v, column in columns.items()}


def _can_meet(one: Variable, other: Variable) -> bool:
    return one.codes == other.codes and axes_of(one) == axes_of(other)


def _points_at_own_axis(variable: Variable) -> bool:
    return axes_of(variable) == (variable.codes,)


def _repaired(
    state: State, conditions: list[sp.Rel], columns: list[Variable], decades: float, random: Random
) -> State:
    """The state with new values in the rows that break a condition, such as lo[i] < hi[i]."""
    drawn = state.model.symbols("observed")
    usable = [c for c in conditions if not c.has(LogNormaliser) and bases_in([c]).isdisjoint(drawn)]
    for _, condition, variable in itertools.product(range(_REPAIRS), usable, columns):
        rows = state.rows(variable.plates)
        if condition.has(variable.symbol) and state.model.indexing.letters_in(condition) <= {*rows}:
            legal = holds(condition, state.values([condition], rows))
            if not legal.all():
                old, new = state.arrays[variable.symbol], _numbers(variable, state, decades, random)
                kept = legal.reshape(old.shape[: 1 + len(rows)])
                new[kept] = old[kept]
                state = state.updated({variable.symbol: new})
    return state


def _gaps(state: State, invented: bool) -> Arrays:
    """Where given data are NaN. In invented data, every third element is unseen."""
    gaps = {}
    for variable in state.model.having("observed"):
        if variable.missing:
            unseen = np.isnan(state.arrays[variable.symbol][0])
            if invented:
                elements = unseen.shape[: len(variable.plates)]
                unseen[np.arange(np.prod(elements)).reshape(elements) % 3 == 2] = True
            gaps[variable.symbol] = unseen
    return gaps
