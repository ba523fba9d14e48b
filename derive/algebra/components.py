"""Vectors taken one component at a time, so that the scalar rules serve them too."""

from __future__ import annotations

import sympy as sp
from sympy import Expr

from ..records.expressions import Dot, Each, Listed, OneHot, Part, Total
from .matrices import ONE, plus, times, words
from .symbols import Targets, holds


def has_parts(expr: Expr) -> bool:
    """Whether a scalar differs from component to component."""
    if isinstance(expr, Total | Each):
        return False
    return isinstance(expr, Part) or any(map(has_parts, expr.args))


def _separate(term: Expr) -> tuple[Expr, Expr]:
    varying, common = sp.sift(sp.Mul.make_args(term), has_parts, binary=True)
    return sp.Mul(*common), sp.Mul(*varying)


def part(vector: Expr) -> Expr:
    """The k-th component of a vector."""
    terms = []
    for word, scalar in words(vector).items():
        atom = times(*word)
        if isinstance(atom, Each):
            terms.append(scalar * atom.args[0])
        else:
            terms.append(scalar * (ONE if isinstance(atom, sp.OneMatrix) else Part(atom)))
    return sp.Add(*terms)


def each(component: Expr, size: Expr) -> Expr:
    """The vector that has this k-th component."""
    terms = []
    for common, varying in map(_separate, sp.Add.make_args(component)):
        if varying == 1:
            vector = sp.OneMatrix(size, 1)
        else:
            vector = varying.args[0] if isinstance(varying, Part) else Each(varying, size)
        terms.append(times(common, vector))
    return plus(*terms)


def entry(vector: Expr, place: int) -> Expr:
    """One component of a vector, counted from 0."""
    if isinstance(vector, Listed):
        return vector.entries[place]
    return Dot(OneHot(place, vector.rows), vector)


def term_by_term(expr: Expr, targets: Targets) -> Expr:
    """Each total over a list that holds a target, as a plain sum."""
    sums = {}
    for each_total in expr.atoms(Total) if expr.has(Listed) else ():
        body, size = each_total.args
        if any(holds(listed, targets) for listed in body.atoms(Listed)):
            places = ({p: entry(p.args[0], k) for p in body.atoms(Part)} for k in range(size))
            sums[each_total] = sp.Add(*map(body.xreplace, places))
    return expr.xreplace(sums)


def total(component: Expr, size: Expr) -> Expr:
    """The sum of the components."""
    terms = []
    for common, varying in map(_separate, sp.Add.make_args(component)):
        if varying == 1:
            terms.append(common * size)
        elif isinstance(varying, Part) and isinstance(varying.args[0], OneHot):
            terms.append(common)
        elif varying.is_Add:
            terms.append(common * total(varying, size))
        else:
            terms.append(common * Total(varying, size))
    return sp.Add(*terms)
