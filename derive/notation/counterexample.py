"""Look for values of the names that take an expression out of its slot.

Interval arithmetic can't show that o / (1 + o) is below 1. So where it fails, a model is refused
only if a search over the domains finds a counterexample, which the message then shows.
"""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence

import numpy as np
import sympy as sp
from sympy import Expr

from ..families.numeric import evaluate, holds, scatter
from ..records.expressions import Indicator, Part, Scalar
from ..records.family import COUNT, Domain
from ..records.references import base_of, is_letter

_TRIALS = 4000
_ROUNDING = 1e-9


def find_escape(
    expr: Expr,
    slot: Domain,
    domains: Mapping[Expr, Domain],
    given: Sequence[sp.Rel],
    supports: Mapping[Expr, Domain],
) -> str | None:
    """A point that meets the `given` conditions and puts `expr` outside `slot`, in words.

    `supports` are those of the latents' priors, whose bounds may hold other names.
    """
    held = {z: supports.get(base_of(z), Domain()) for z in _unknowns(expr) if z.is_Symbol}
    ends = {z: d.ends for z, d in held.items() if sp.Tuple(d.lower, d.upper).free_symbols}
    equations = [r for r in given if isinstance(r, sp.Eq)]
    given = [relation for relation in given if not isinstance(relation, sp.Eq)]
    unknowns = _unknowns(sp.Tuple(expr, *given, *equations, *itertools.chain(*ends.values())))
    random = np.random.default_rng(0)
    decades = np.geomspace(0.5, 12, _TRIALS)
    values = {each: scatter(_domain(each, domains), decades, random) for each in unknowns}
    for equation in equations:
        given += _satisfy(equation, values, domains)
    for latent, bounds in ends.items():
        low, high = (float(end) if end.is_infinite else evaluate(end, values) for end in bounds)
        values[latent] = np.clip(values[latent], low, high)
    given += [r for z in ends for r in Domain(*ends[z], closed=(True, True)).relations(z)]
    value = evaluate(expr, values)
    lower, upper = float(slot.lower), float(slot.upper)
    outside = (value < lower - _ROUNDING) | (value > upper + _ROUNDING)
    if slot.whole:
        outside |= value != np.round(value)
    if all(_domain(symbol, domains).whole for symbol in expr.free_symbols):
        outside |= (value == lower) & (not slot.closed[0]) | (value == upper) & (not slot.closed[1])
    for relation in given:
        outside &= holds(relation, values)
    if not outside.any():
        return None
    return ", ".join(f"{u} = {values[u][outside.argmax()]:.3g}" for u in _unknowns(expr))


def _satisfy(
    equation: sp.Eq, values: dict[Expr, np.ndarray], domains: Mapping[Expr, Domain]
) -> list[sp.Rel]:
    """Move the values onto an equation, and return the bounds that they must still be within.

    One that says a value is whole rounds its names, and a linear one is solved for one of them.
    """
    unknowns = _unknowns(equation)
    if equation.has(sp.floor):
        moved = {unknown: np.round(values[unknown]) for unknown in unknowns}
    elif all(unknown.is_Symbol for unknown in unknowns):
        symbol, root = sp.solve_linear(*equation.args, symbols=unknowns)
        moved = {symbol: evaluate(root, values) + 0 * values[symbol]} if symbol in values else {}
    else:
        moved = {}
    values |= moved
    return [bound for unknown in moved for bound in _domain(unknown, domains).relations(unknown)]


def _domain(unknown: Expr, domains: Mapping[Expr, Domain]) -> Domain:
    symbol = unknown.args[0] if isinstance(unknown, Part) else unknown
    return COUNT if is_letter(symbol) else domains.get(base_of(symbol), Domain())


def _unknowns(expr: Expr) -> list[Expr]:
    """The scalar names, and the scalars that come from vectors, which count as names."""
    if expr.is_Symbol or (isinstance(expr, Scalar) and not isinstance(expr, Indicator)):
        return [expr]
    return list(dict.fromkeys(itertools.chain(*map(_unknowns, expr.args))))
