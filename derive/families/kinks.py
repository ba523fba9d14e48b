"""The points at which a family's density changes its formula."""

from __future__ import annotations

import itertools

import sympy as sp
from sympy import Expr

from ..algebra.equations import isolate
from ..algebra.symbols import symbols_of
from ..records.family import Family
from .densities import ranges_in


def kinks_of(expr: Expr, family: Family) -> list[Expr]:
    """Where an absolute value, a maximum or a minimum changes its branch."""
    x, known = family.variable, ranges_in(family)
    zeros = [atom.args[0] for atom in expr.atoms(sp.Abs)]
    for atom in expr.atoms(sp.Max, sp.Min):
        zeros += [a - b for a, b in itertools.combinations(atom.args, 2)]
    points = {isolate(zero, sp.S.Zero, x, known) for zero in zeros if x in symbols_of(zero)}
    return sorted(points - {None}, key=sp.default_sort_key)
