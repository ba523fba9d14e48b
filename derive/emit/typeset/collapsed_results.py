"""The notes and the labels' weights that only a collapsed sampler's results have."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import sympy as sp
from sympy import Expr

from ...records.collapsed import CollapsedLabels, Marginal, Redrawn
from ...records.expressions import OneHot
from ...records.moves import Sweep
from ...records.references import Indexing
from .statements import Density, density_line, in_words
from .unevaluated import product


def collapsed_notes(solution: Sweep) -> Iterator[str | Expr]:
    """The order of the sweep, and what the marks on its statistics mean."""
    if not (collapsed := [m.latents[0].symbol for m in solution.moves if isinstance(m, Redrawn)]):
        return
    marginal = [m for m in solution.moves if isinstance(m, Marginal) and not isinstance(m, Redrawn)]
    if marginal:
        yield from ("A sweep draws ", *in_words([move.latents[0].symbol for move in marginal]))
        yield from (" with ", *in_words(collapsed), " integrated out, and then draws ")
        yield "those. " if collapsed[1:] else "that. "
    for move in marginal:
        if not isinstance(move, CollapsedLabels):
            continue
        label, letters = move.latents[0].symbol, move.conditional.left_out
        if letters and not all(each.in_turn for each in move.memberships):
            yield from ("A quantity marked ", -letters[0], " is computed without the row of ")
            yield from (label, ". ")
        if in_turn := [z.symbol for m in move.memberships if m.in_turn for z in m.block.latents]:
            yield from ("The statistics of ", *in_words(in_turn), " count the rows of ", label)
            yield " at the value that is tried. The sampler puts those rows back in turn. "


def label_weight(move: CollapsedLabels, value: Expr, indexing: Indexing) -> Expr:
    """The weight of one value of a label.

    A row's predictive goes by its family's name, unless it only picks one of a few probabilities,
    which reads better in counts.
    """
    kernel, densities = move.written_kernel, []

    def at_value(formula: Expr) -> Expr:
        return indexing.substituted(formula, {move.latents[0].symbol: value})

    for each in (each for each in move.memberships if not each.in_turn):
        [rows], block = each.rows, each.block
        dist = rows.predictive
        if dist is None or dist.family.density.has(OneHot) or dist.family.support.is_binary:
            continue
        kernel -= block.at_key(each.own_terms, rows, indexing)
        params = {key: at_value(block.at_key(x, rows, indexing)) for key, x in dist.params.items()}
        drawn = at_value(block.at_key(dist.variable, rows, indexing))
        densities.append(Density(density_line(replace(dist, variable=drawn, params=params)).left))
    rest = [sp.exp(at_value(kernel), evaluate=False)] if kernel != 0 or not densities else []
    return product([*rest, *densities])
