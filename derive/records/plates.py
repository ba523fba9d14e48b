"""Indices. As in a graphical model's diagram, a plate repeats what is on it for each value."""

from __future__ import annotations

from dataclasses import dataclass

import sympy as sp
from sympy import Expr

from .expressions import RowSum


@dataclass(frozen=True)
class Plate:
    """An index letter, which counts from `first` up to `size`, and stops short of it."""

    letter: sp.Symbol
    size: Expr
    first: int = 0


Plates = tuple[Plate, ...]


def letters_of(plates: Plates) -> tuple[sp.Symbol, ...]:
    return tuple(plate.letter for plate in plates)


def spelt(plates: Plates) -> str:
    """The letters as they stand between a name's brackets."""
    return ", ".join(plate.letter.name for plate in plates)


def summed_over(plates: Plates, value: Expr) -> Expr:
    """The sum of a scalar over all the rows of some plates."""
    for plate in reversed(plates):
        lower = [plate.letter >= plate.first] * bool(plate.first)
        value = RowSum(value, plate.letter, plate.size, *lower)
    return value
