"""Counts that a result has under two names, of which a reader needs one."""

from __future__ import annotations

from sympy import Expr

from ...records.solution import Solution
from .rows import is_count


def count_vectors(solution: Solution | None) -> dict[Expr, Expr]:
    """Map each vector of counts to the name, such as n_k, that its components have already."""
    reductions = solution.reductions if solution else ()
    by_element = {
        (r.plates, r.key): symbol
        for r in reductions
        if r.method == "count" and len(r.into) == 1 and not r.other_keys
        for symbol in r.statistics
    }
    return {
        symbol: by_element[rows]
        for r in reductions
        if r.method == "counts" and not r.into
        if (rows := (r.plates, tuple(one_hot.args[0] for one_hot in r.values))) in by_element
        for symbol in r.statistics
    }


def row_totals(solution: Solution | None) -> dict[Expr, Expr]:
    """Map each statistic that counts all the rows of a plate to that plate's size."""
    statistics = solution.statistics if solution else {}
    return {
        symbol: value.args[2]
        for symbol, value in statistics.items()
        if is_count(value) and len(value.args) == 3 and value.args[0] == 1
        if value.args[2] != symbol
    }


def repeated_counts(solution: Solution) -> set[Expr]:
    """Of each two names for the same counts, the one that needs no definition of its own."""
    place = list(solution.statistics).index
    later = {max(pair, key=place) for pair in count_vectors(solution).items()}
    return later | row_totals(solution).keys()
