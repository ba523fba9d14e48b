"""Rewrite a row's log likelihood so that no term ties the latents to the data."""

from __future__ import annotations

from collections.abc import Iterator

import sympy as sp
from sympy import Expr

from ...algebra.kernels import linearise
from ...algebra.logs import split_logs
from ...algebra.simplify import shielded, size
from ...algebra.squares import as_square
from ...algebra.substitute import substitute
from ...algebra.symbols import by_name, holds, separate, symbols_of
from ...algebra.terms import join, split
from ...records.expressions import Dot
from ..obstacle import Obstacle
from .table import Table

_LONGEST_FACTORED = 60  # leaves: sympy's `factor` is slow on more


def separate_data(row: Expr, table: Table) -> Expr:
    """Each term as (data) * (latents), or else as a Gaussian square. Raises if one can't be."""
    latents, known = table.space.latents, table.space.known
    bases, rest = split(_by_cases(row, table), latents, known)
    terms = [rest]
    for basis, coefficient in bases.items():
        tied = separate(basis, table.data)[1]
        if tied == 1 or _is_gaussian(tied, table):
            terms.append(join(basis, coefficient))
            continue
        for form in _rewrites(coefficient * basis, table):
            pieces = split(split_logs(form, known), latents, known, expand_squares=True)
            if not any(holds(piece, table.data) for piece in pieces.bases):
                terms.append(pieces.whole)
                break
        else:
            raise Obstacle(table.space.latents_in([tied]), tied, "statistic")
    return sp.Add(*terms)


def _by_cases(row: Expr, table: Table) -> Expr:
    """log(z a + (1 - z) b) as z log a + (1 - z) log b, and so for a reciprocal, if z is a switch.

    This comes first because `split` would take z out of the sum, and so divide by 0.
    """
    for switch in by_name(symbols_of(row) & table.switches):
        low, high = map(sp.Integer, table.space.known[switch])
        for atom in row.atoms(sp.log, sp.Pow):
            inside, is_square = atom.args[0], atom.is_Pow and atom.exp == 2
            if inside.is_Add and inside.has(switch) and not is_square:
                off, on = (substitute(atom, {switch: value}) for value in (low, high))
                if holds(inside, table.space.latents) and not (off + on).has(sp.zoo, sp.nan):
                    row = row.xreplace({atom: (high - switch) * off + (switch - low) * on})
    return row


def _is_gaussian(tied: Expr, table: Table) -> bool:
    """Whether this is a square whose residual is a sum of (data) * (latents) terms."""
    if not (square := as_square(tied)):
        return False
    if square[0].is_Matrix:
        return True
    bases = split(square[0], table.space.latents, table.space.known).bases
    factors = [factor for basis in bases for factor in sp.Mul.make_args(basis)]
    return all(isinstance(factor, Dot) for factor in factors if holds(factor, table.data))


def _rewrites(term: Expr, table: Table) -> Iterator[Expr]:
    """The term itself, then as a line in its two-valued data, then with sums in logs factored."""
    yield term
    line = term
    for switch in by_name(symbols_of(term) & table.switches):
        line = linearise(line, switch, sp.Integer(table.space.known[switch][0]))
    if not line.has(sp.zoo, sp.nan):
        yield line
    yield term.replace(
        lambda e: isinstance(e, sp.log) and e.args[0].is_Add and size(e) < _LONGEST_FACTORED,
        lambda e: sp.log(shielded(lambda x: sp.factor(sp.expand_power_exp(x)), e.args[0])),
    )
