"""Sum Gaussian squares over rows without ever multiplying them out.

A residual is response - sum of design * effect, where only the designs and the response hold
data. With one scalar design the sum is a square about the weighted mean, plus the scatter. With
more, the rows are stacked into one matrix square.
"""

from __future__ import annotations

from dataclasses import dataclass, field

import sympy as sp
from sympy import Expr

from ...algebra import matrices as m
from ...algebra.matrices import ONE, ZERO
from ...algebra.squares import as_square, open_words
from ...algebra.symbols import holds, separate, sign
from ...algebra.terms import split
from ...records.expressions import Definite, Dot, RowStack, RowSum, RowTotal, Whitener
from ...records.ranges import POSITIVE, REAL
from ...records.references import bases_in
from ..obstacle import Obstacle
from .table import Table, stem_of


@dataclass
class _Residual:
    """response - sum of design * effect, and for `behind` designs, effect * design."""

    response: Expr
    effects: dict[Expr, Expr] = field(default_factory=dict)
    behind: dict[Expr, Expr] = field(default_factory=dict)


def gather_square(basis: Expr, coefficient: Expr, table: Table) -> Expr:
    """The sum over rows of coefficient * basis, a square that holds both data and latents."""
    constant, weight = separate(sp.factor_terms(coefficient), table.data)
    square = as_square(basis)
    assert square, "`separate_data` leaves nothing else tied"
    residual, left, right = square
    latents = table.space.latents
    if not holds(residual, latents):
        return constant * _scatter(residual, left, right, weight, basis, table)
    if sign(weight, table.space.known) != 1:
        raise _obstacle(basis, table)
    parts = _read_residual(residual, basis, table)
    scalar_designs = not any(design.is_Matrix for design in parts.effects)
    if holds(right, table.data):
        raise _obstacle(basis, table)
    if not residual.is_Matrix or residual.cols == 1:
        single = scalar_designs and len(parts.effects) == 1 and not parts.behind
        if single and not holds(left, table.data):
            return constant * _moments(parts, left, weight, table)
    if not parts.behind and not holds(left, latents):
        root = Whitener(left) if left != 1 else ONE
        if residual.is_Matrix:
            root = m.times(root, sp.Identity(residual.rows))
        whitened = {m.times(root, design): effect for design, effect in parts.effects.items()}
        stack = _stack(m.times(root, parts.response), whitened, weight, table)
        return constant * m.square(stack, ONE, right)
    if not scalar_designs or holds(left, table.data) or holds(right, latents):
        raise _obstacle(basis, table)
    root = Whitener(right) if right != 1 else ONE
    designs = (parts.effects | parts.behind).items()
    rows = {m.times(root, m.transpose(d)): m.transpose(effect) for d, effect in designs}
    stack = _stack(m.times(root, m.transpose(parts.response)), rows, weight, table)
    return constant * m.square(stack, ONE, left)


def _obstacle(basis: Expr, table: Table) -> Obstacle:
    cause = "its rows' squares can't be stacked into one whose weight and design are apart"
    return Obstacle(table.space.latents_in([basis]), basis, cause)


def _read_residual(residual: Expr, basis: Expr, table: Table) -> _Residual:
    latents, known, data = table.space.latents, table.space.known, table.data
    parts, offset = _Residual(m.times(ZERO, residual)), m.times(ZERO, residual)
    residual = residual.xreplace({dot: _opened(dot, table) for dot in residual.atoms(Dot)})
    words = open_words(residual, latents | data) if residual.is_Matrix else [(residual, ())]
    for scalar, word in words:
        bases, rest = split(scalar, latents, known)
        for term in [*(c * b for b, c in bases.items()), *sp.Add.make_args(rest)]:
            value = m.times(term, *word)
            if holds(value, latents):
                _add_effect(parts, -term, word, basis, table)
            elif holds(value, data):
                parts.response = m.plus(parts.response, value)
            else:
                offset = m.plus(offset, value)
    if ONE in parts.effects:  # a constant offset stays out of the statistics
        parts.effects[ONE] = m.minus(parts.effects[ONE], offset)
    else:
        parts.response = m.plus(parts.response, offset)
    if _is_negated(parts.response, table):
        flipped = [
            {d: m.times(-ONE, e) for d, e in side.items()} for side in (parts.effects, parts.behind)
        ]
        return _Residual(m.times(-ONE, parts.response), *flipped)
    return parts


def _opened(dot: Expr, table: Table) -> Expr:
    """x'(beta + b) as x'beta + x'b, where the sum holds both a latent and data."""
    row, column = sorted(dot.args, key=lambda side: holds(side, table.space.latents))
    if not (holds(column, table.space.latents) and holds(column, table.data)):
        return dot
    return sp.Add(*(m.dot(row, m.times(c, *word)) for word, c in m.words(column).items()))


def _is_negated(response: Expr, table: Table) -> bool:
    """Whether a response reads better with its sign changed: as y - u[g], and not u[g] - y."""
    model, terms = table.space.model, list(m.words(response).items())
    if not model.is_flat:
        terms = [(word, part) for word, scalar in terms for part in sp.Add.make_args(scalar)]
        observed = set(model.symbols("observed"))
        terms = [(word, c) for word, c in terms if observed & bases_in([c, *word])] or terms
    return bool(terms) and all(scalar.could_extract_minus_sign() for _, scalar in terms)


def _add_effect(parts: _Residual, scalar: Expr, word: m.Word, basis: Expr, table: Table) -> None:
    """File one term under its design, which is all of it that holds data."""
    latents, data = table.space.latents, table.data
    scalar, design = separate(scalar, data)
    for factor in sp.Mul.make_args(design):
        if isinstance(factor, Dot) and holds(factor, latents):
            row, column = sorted(factor.args, key=lambda side: holds(side, latents))
            design, word = design / factor, (*word, m.transpose(row), *m.as_product(column)[1])
    with_data = [k for k, atom in enumerate(word) if holds(atom, data)]
    side, effect = parts.effects, word
    if with_data and holds(word[0], latents):
        side, effect = parts.behind, word[: with_data[0]]
        design = m.times(design, *word[with_data[0] :])
    elif with_data:
        effect, design = word[with_data[-1] + 1 :], m.times(design, *word[: with_data[-1] + 1])
    if holds(design, latents):
        raise _obstacle(basis, table)
    side[design] = m.plus(side.get(design, ZERO), m.times(scalar, *effect))


def _scatter(
    residual: Expr, left: Expr, right: Expr, weight: Expr, basis: Expr, table: Table
) -> Expr:
    """The latent is the weight: the sum is its trace with the residuals' scatter."""
    if holds(right, table.space.latents):
        residual, left, right = m.transpose(residual), right, left
    if holds(left, table.data) or holds(right, table.space.latents):
        raise _obstacle(basis, table)
    root = residual if right == 1 else m.times(residual, m.transpose(Whitener(right)))
    value = m.times(weight, m.gram(m.transpose(residual), right))
    symbol = Definite(table.space.names.fresh("S"), *value.shape)
    table.add("scatter", {symbol: table.over_rows(RowTotal, value)}, root, weight=weight)
    return m.square(sp.Identity(symbol.rows), left, symbol)


def _moments(parts: _Residual, left: Expr, weight: Expr, table: Table) -> Expr:
    [(slope, effect)], value = parts.effects.items(), parts.response
    made = table.find("moments", value, weight=weight, slope=slope)
    *weights, mean, scatter = made or _name_moments(value, weight, slope, table)
    mass = weights[0] if weights else table.count
    spread = m.square(sp.Identity(value.rows), left, scatter) if value.is_Matrix else scatter
    return mass * m.square(m.minus(mean, effect), left) + spread


def _name_moments(value: Expr, weight: Expr, slope: Expr, table: Table) -> list[Expr]:
    space, stem = table.space, table.stem or stem_of(value) or "z"
    statistics, mass = {}, table.count
    if weight * slope**2 != 1:
        mass = space.names.symbol(space.names.fresh("w_sum"), ONE, POSITIVE)
        statistics[mass] = table.over_rows(RowSum, weight * slope**2)
    head = RowTotal if value.is_Matrix else RowSum
    mean = space.names.symbol(space.names.fresh(f"{stem}_mean"), value, REAL)
    outer = m.gram(m.transpose(m.minus(value, m.times(slope, mean))))
    scatter = space.names.symbol(space.names.fresh(f"{stem}_scatter"), outer, POSITIVE)
    statistics[mean] = m.times(1 / mass, table.over_rows(head, m.times(weight * slope, value)))
    statistics[scatter] = table.over_rows(head, m.times(weight, outer))
    table.add("moments", statistics, value, weight=weight, slope=slope)
    return list(statistics)


def _stack(response: Expr, effects: dict[Expr, Expr], weight: Expr, table: Table) -> Expr:
    """The residuals of all the rows, one above the other."""
    designs = sorted(effects, key=lambda design: (design != 1, sp.default_sort_key(design)))
    if not (stacks := table.find("factor", *designs, response, weight=weight)):
        statistics = {}
        for value, wish in [*((design, "X") for design in designs), (response, "Y")]:
            stack = table.over_rows(RowStack, m.times(sp.sqrt(weight), value))
            stem = "ones" if value == 1 else (stem_of(value) or wish).capitalize()
            stem = wish if stem.startswith("E_") else stem  # of a named expectation
            statistics[sp.MatrixSymbol(table.space.names.fresh(stem, wish), *stack.shape)] = stack
        table.add("factor", statistics, *designs, response, weight=weight)
        stacks = list(statistics)
    fitted = [
        m.times(stack, effects[design]) for stack, design in zip(stacks[:-1], designs, strict=True)
    ]
    return m.minus(stacks[-1], m.plus(*fitted))
