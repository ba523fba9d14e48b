"""Which latents are jointly Gaussian and worth drawing together, read from their kernels.

Drawn one at a time, latents mix slowly if a residual holds their sum, as an intercept and its
effects do, or if it holds one latent twice, as a chain does. A group starts from such a latent.
It takes in every other that shares a residual with it, for as long as all stay linear.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import sympy as sp
from sympy import Expr

from ...algebra import matrices as m
from ...algebra.squares import as_square, linear
from ...algebra.symbols import all_symbols, by_name, holds
from ...algebra.terms import TooLong, split
from ...families.truncation import is_unbounded, names_bounding
from ...records.expressions import Indicator
from ...records.joint_gaussian import Residual, Term
from ...records.model import Draw, Model, Variable
from ...records.references import (
    base_of,
    bases_in,
    bases_in_indices,
)
from ..obstacle import Obstacle
from ..workspace import Workspace
from .exact import inline_term

_MOST_SWITCHES = 4  # in two slopes, whose every setting is tried


class Group(NamedTuple):
    """Some latents, and each of their terms with the statement that it comes from."""

    latents: tuple[Variable, ...]
    residuals: tuple[tuple[Draw, Residual], ...]


def gaussian_groups(space: Workspace) -> Iterator[Group]:
    """The groups to be drawn together. No two share a latent."""
    model = space.model
    limiting = bases_in(comparison.relation for comparison in model.comparisons)
    limiting = limiting.union(*(names_bounding(draw, model) for draw in model.draws))
    columns = (v for v in model.having("latent") if m.shape(v.symbol)[1] == 1)
    candidates = [v for v in columns if v.symbol not in limiting and is_unbounded(v, model)]
    if not _may_be_coupled(candidates, model):
        return
    reader = _Reader(space)
    alone = [group for latent in candidates if (group := reader.group((latent,)))]
    # In x[t] ~ f(phi x[t-1]) or y ~ f(a + u v), not all can join. A chain has the most to gain,
    # and then a latent whose slopes never change.
    alone.sort(key=lambda group: (not _is_coupled(group, model), _has_latent_slopes(group, model)))
    waiting = [
        group.latents[0] for group in alone if _is_coupled(group, model) or _is_cheap(group, model)
    ]
    for first in list(waiting):
        if first in waiting and _is_coupled(grown := reader.grown(first, waiting), model):
            waiting = [latent for latent in waiting if latent not in grown.latents]
            yield grown


def _may_be_coupled(latents: Sequence[Variable], model: Model) -> bool:
    """A quick test, so that most models need not have their kernels read again."""
    symbols = {latent.symbol for latent in latents}
    for draw in model.draws:
        uses = [s for s in all_symbols(draw.expressions) if base_of(s) in symbols]
        if len(uses) > 1 or any(base_of(use) == draw.variable.symbol for use in uses):
            return True
    return False


def _is_coupled(group: Group, model: Model) -> bool:
    """Whether some residual sums two of a group's uses, or ties a latent's elements together.

    A latent and the mean of its own prior do not count: one at a time, such a tree mixes as well
    as its variances do.
    """
    for draw, residual in group.residuals:
        for one, other in itertools.combinations(residual.terms, 2):
            if base_of(one.use) == base_of(other.use):
                depth = len(model.indexing.plates(one.use))
                elements = {model.indexing.reference(t.use).indices[:depth] for t in (one, other)}
                tied = len(elements) > 1
            else:
                tied = draw.symbol not in (one.use, other.use)
            if tied and not _take_turns(one.slope, other.slope, model):
                return True
    return False


def _take_turns(one: Expr, other: Expr, model: Model) -> bool:
    """Whether one of two slopes is always 0, as z and 1 - z are for a z that is 0 or 1."""
    binary = {v.symbol for v in model.variables.values() if v.domain.is_binary}
    switches = [s for s in all_symbols([one, other]) if base_of(s) in binary]
    switches += one.atoms(Indicator) | other.atoms(Indicator)
    if len(switches) > _MOST_SWITCHES:
        return False
    settings = itertools.product((m.ZERO, m.ONE), repeat=len(switches))
    cases = (dict(zip(switches, setting, strict=True)) for setting in settings)
    return all(m.is_zero(one.xreplace(case)) or m.is_zero(other.xreplace(case)) for case in cases)


def _has_latent_slopes(group: Group, model: Model) -> bool:
    slopes = (term.slope for _, residual in group.residuals for term in residual.terms)
    return not bases_in(slopes).isdisjoint(model.symbols("latent"))


def _is_cheap(group: Group, model: Model) -> bool:
    """A plate of vectors whose slopes change, as in a matrix factorisation, would cost far more."""
    [latent] = group.latents
    return not (latent.plates and latent.symbol.is_Matrix and _has_latent_slopes(group, model))


class _Reader:
    """Reads the statements' log densities as squares."""

    def __init__(self, space: Workspace) -> None:
        self._space, self._model = replace(space.trial(), latents=frozenset()), space.model
        self._kernels: dict[int, Expr] = {}

    def grown(self, first: Variable, others: Sequence[Variable]) -> Group:
        """The group that grows from one latent, taking the others in order of preference."""
        group, untried = self.group((first,)), [other for other in others if other != first]
        assert group
        while True:
            met = bases_in(part for _, residual in group.residuals for part in residual.expressions)
            if not (other := next((each for each in untried if each.symbol in met), None)):
                return group
            untried.remove(other)
            group = self.group((*group.latents, other)) or group

    def group(self, latents: tuple[Variable, ...]) -> Group | None:
        """Some latents with their terms, if those are all squares that are jointly linear."""
        symbols, found = frozenset(latent.symbol for latent in latents), []
        for number, draw in enumerate(self._model.draws):
            if symbols.isdisjoint({draw.variable.symbol, *draw.uses}):
                continue
            try:
                if number not in self._kernels:
                    self._kernels[number] = inline_term(draw, self._space)[0]
                residuals = list(self._residuals(draw, self._kernels[number], symbols))
            except (Obstacle, TooLong):
                return None
            found += [(draw, residual) for residual in residuals]
        return Group(latents, tuple(found))

    def _residuals(self, draw: Draw, kernel: Expr, latents: frozenset[Expr]) -> Iterator[Residual]:
        """The squares in one row's log density. Raises `Obstacle` if it has any other term."""
        known, refusal = self._space.known, Obstacle(by_name(latents), None, "not jointly linear")
        if latents & bases_in_indices([kernel]):
            raise refusal
        uses = frozenset(s for s in all_symbols([kernel]) if base_of(s) in latents)
        for basis, coefficient in split(kernel, uses, known).bases.items():
            if not (square := as_square(basis)):
                raise refusal
            rest, left, right = square
            if right.is_Matrix or m.shape(rest)[1] != 1 or holds(sp.Tuple(left, right), uses):
                raise refusal
            size = m.shape(rest)[0]
            terms: list[Term] = []
            for use in by_name(all_symbols([rest]) & uses):
                line = linear(rest, use, frozenset([use]), known)
                if not line or holds(line[0], uses):
                    raise refusal
                terms, rest = [*terms, Term(use, line[0])], line[1]
            weight = m.times(-2 * coefficient, left, right)
            yield _oriented(
                draw, Residual(draw.variable.name, draw.plates, size, weight, rest, tuple(terms))
            )


def _oriented(draw: Draw, square: Residual) -> Residual:
    """Turn the square of target + terms into that of target - terms, with few minus signs."""
    first = next((term for term in square.terms if term.use == draw.symbol), square.terms[0])
    if m.as_product(first.slope)[0].could_extract_minus_sign():
        terms = tuple(Term(use, m.plus(m.times(-m.ONE, slope))) for use, slope in square.terms)
        return replace(square, terms=terms)
    return replace(square, target=m.plus(m.times(-m.ONE, square.target)))
