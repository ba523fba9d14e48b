"""A latent that is drawn element by element but used as a vector: b[k] ~ ..., then x[i] @ b.

Its elements share every row, so the vector is drawn whole. The elements' own squares add up to one
square with a diagonal weight, and from there it is a vector latent like any other.
"""

from __future__ import annotations

from dataclasses import replace

import sympy as sp
from sympy import Expr

from ...algebra import matrices as m
from ...algebra.components import each, part
from ...algebra.squares import find_squares
from ...algebra.symbols import holds
from ...algebra.terms import split
from ...families.truncation import is_unbounded
from ...records.expressions import Diagonal, Dot, Each, Part
from ...records.model import Draw, Variable
from ...records.plates import letters_of
from ...records.quantities import Reduction
from ..indexed.views import as_parts, mentions, rewritten, views
from ..kernels.eliminate import Prior
from ..kernels.priors import PriorTerm
from ..obstacle import Obstacle
from ..statistics.gather import Gathered
from ..workspace import Workspace
from .exact import inline_term, matched_move, sum_rows
from .found import FoundMove


def is_used_whole(latent: Variable, space: Workspace) -> bool:
    """Whether some statement uses the vector along a latent's last index."""
    keys = (key for draw in space.model.draws for key in mentions(draw, latent, space))
    return any(len(key) < len(latent.plates) for key in keys)


def whole_vector_move(latent: Variable, earlier: Workspace) -> FoundMove:
    """The exact move of that vector, or an `Obstacle` unless all of its terms are squares."""
    space, outer = earlier.trial(), replace(latent, plates=latent.plates[:-1])
    vector = replace(outer, symbol=space.model.indexing.at(latent.symbol, letters_of(outer.plates)))
    if not is_unbounded(latent, space.model):
        raise Obstacle([latent.symbol], None, "its elements are bounded")
    by_element, terms = [], []
    reductions: list[Reduction] = []
    for draw in space.model.draws:
        keys = mentions(draw, latent, space)
        if len(keys) > 1:
            cause = f"{draw.variable.name} uses it at several indices"
            raise Obstacle([latent.symbol], None, cause)
        if keys and len(keys[0]) == len(latent.plates):
            by_element.append(_element_term(draw, latent, space))
            continue
        for view in views(draw, outer, space):
            linear = rewritten(view.draw, lambda e: _as_product(e, vector.symbol), view.draw.plates)
            if view.key is None:
                terms.append(view.window * _term_without_bounds(linear, vector.symbol, space))
                continue
            gathered, space = sum_rows([linear], view.key, vector, space)
            if gathered.bounds:
                raise Obstacle([latent.symbol], None, f"{draw.variable.name} bounds it")
            terms.append(gathered.log_likelihood)
            reductions += gathered.reductions
    square = _as_one_square(sp.Add(*by_element), latent, vector.symbol, space)
    children = Gathered(sp.Add(*terms), [], tuple(reductions))
    found = matched_move(vector, PriorTerm(square, latent.domain, Prior()), children, space)
    return found._replace(move=replace(found.move, latents=(latent,)))


def _element_term(draw: Draw, latent: Variable, space: Workspace) -> Expr:
    [view] = views(draw, latent, space)
    if view.key is not None or view.window != 1:
        cause = f"{draw.variable.name} uses only some of its elements"
        raise Obstacle([latent.symbol], None, cause)
    return _term_without_bounds(view.draw, latent.symbol, space)


def _term_without_bounds(draw: Draw, symbol: Expr, space: Workspace) -> Expr:
    term, bounds = inline_term(draw, replace(space, latents=frozenset([symbol])))
    if bounds:
        raise Obstacle([symbol], None, f"{draw.variable.name} bounds it")
    return term


def _as_one_square(term: Expr, latent: Variable, vector: Expr, space: Workspace) -> Expr:
    """The sum over k of squares in b[k], as a square in the vector b."""
    indexing, last = space.model.indexing, latent.plates[-1]
    terms = split(term, frozenset([latent.symbol]), space.known)
    if not terms.bases:
        return sp.S.Zero
    found = find_squares(terms, latent.symbol, frozenset(), space.known)
    if not found or found[1].bases or found[0].carrier != latent.symbol:
        raise Obstacle([latent.symbol], None, "its elements' own terms are not squares")

    def along_last(value: Expr) -> Expr:
        if not (parts := as_parts([value], last.letter, indexing)):
            raise Obstacle([latent.symbol], None, f"{value} is no vector along {last.letter}")
        return each(parts[0], last.size)

    total = []
    for slope, target, weight in found[0].pieces:
        precision = slope**2 * weight * found[0].shared
        varies = last.letter in indexing.letters_in(precision)
        residual = m.minus(vector, along_last(target / slope)) if target != 0 else vector
        total.append(m.square(residual, Diagonal(along_last(precision)) if varies else precision))
    return -sp.Add(*total) / 2


def _as_product(expr: Expr, vector: Expr) -> Expr:
    """x @ (c * b) as (x * c) @ b, in which the vector b stands by itself."""

    def moved(dot: Expr) -> Expr:
        other, held = sorted(dot.args, key=lambda side: holds(side, frozenset([vector])))
        if not isinstance(held, Each) or (scale := held.args[0] / Part(vector)).has(vector):
            return dot
        return Dot(Each(part(other) * scale, vector.rows), vector)

    return expr.xreplace({dot: moved(dot) for dot in expr.atoms(Dot)})
