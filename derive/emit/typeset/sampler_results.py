"""The paragraphs of a Gibbs sampler."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import singledispatch

import sympy as sp
from sympy import Expr

from ...records.collapsed import CollapsedLabels, Marginal
from ...records.explanation import Probability
from ...records.expressions import RowSum
from ...records.family import Domain
from ...records.joint_gaussian import JointlyGaussian
from ...records.moves import Enumerated, Evaluated, Exact, Move, Sliced, Sweep
from ...records.references import base_of, bases_in, uses_within
from .collapsed_results import collapsed_notes, label_weight
from .counts import repeated_counts
from .paragraphs import Paragraph, definitions, empty_groups, labelled, posterior, scatters, unread
from .rows import IndexRange, indexing_of, letter_for
from .statements import Line, Member, distributed, in_words, right_sides


@posterior.register
def _sweep(solution: Sweep) -> Iterator[Paragraph]:
    data = solution.model.symbols("observed")
    lines = tuple(
        _by_value(line, part, solution) if isinstance(part, Enumerated) else _within(line, part)
        for move in solution.moves
        for part in move.parts
        for line in move_lines(part, data)
    )
    kind = "" if any(isinstance(move, Marginal) for move in solution.moves) else "full "
    yield Paragraph((f"The {kind}conditionals are",), lines, continued=bool(solution.updates))
    yield from definitions(solution, "The statistics are", "These are proper if ")
    if notes := tuple(_notes(solution)):
        yield Paragraph(notes)


def _within(line: Line, move: Move) -> Line:
    """A conditional's line, with what the data show of the values that it draws."""
    if not move.restriction:
        return line
    return replace(line, within=move.restriction.relations(move.latents[0]))


@unread.register
def _unread(solution: Sweep) -> frozenset[Expr]:
    params = [value for dist in solution.distributions for value in dist.params.values()]
    read = bases_in([*right_sides(solution), *params, *solution.requirements])
    # Rows are summed before it is known which of the sums a conditional needs.
    shown = (equation for step in solution.steps for equation in step.equations)
    sums = {line.left for line in shown if isinstance(line.right, RowSum) and line.relation == "="}
    spare = {left for left in sums - solution.statistics.keys() if isinstance(left, sp.Symbol)}
    return frozenset({*scatters(solution), *spare} - read | repeated_counts(solution))


def _notes(solution: Sweep) -> Iterator[str | Expr]:
    """What a reader must know of the sweep, beyond its conditionals."""
    yield from collapsed_notes(solution)
    yield from empty_groups(solution)
    if sliced := [move.latents[0].symbol for move in solution.moves if isinstance(move, Sliced)]:
        yield from ("Slice sampling draws ", *in_words(sliced))
        yield ", since no known family has " + ("their kernels. " if sliced[1:] else "its kernel. ")
    for block in solution.blocks:
        yield from ("Metropolis steps then move ", *in_words([z.symbol for z in block.latents]))
        if block.effects:
            yield from (" with the standardised ", block.effects.latent.symbol, " held fixed. ")
        else:
            yield " as one block, in directions that the warm-up finds. "
    for move in solution.moves:
        if move.restriction:
            yield from (*move.restriction.sentence(move.latents[0]), " ")
    for move in solution.moves:
        if isinstance(move, JointlyGaussian):
            yield from ("The latents ", *in_words([latent.symbol for latent in move.latents]))
            yield " are jointly Gaussian given the rest, and are drawn together. "
        elif move.couplings:
            yield from ("The ", move.latents[0].symbol, " depend on one another given the rest, ")
            yield "so they take turns: no two that share a term are drawn at once. "


@singledispatch
def move_lines(move: Move, data: Sequence[Expr]) -> tuple[Line, ...]:
    """The lines that state a move's full conditional. Each kind of move registers its own."""
    raise NotImplementedError(f"{type(move).__name__} can't be typeset")


@move_lines.register
def _exact(move: Exact, data: Sequence[Expr]) -> tuple[Line, ...]:
    name = move.latents[0].name
    if isinstance(move, Marginal):
        line = distributed(move.conditional, move.distribution)
        return (replace(line, label=f"posterior:{name}"),)
    return labelled("posterior", {name: move.distribution}, data, rest=True)


@move_lines.register
def _evaluated(move: Evaluated, data: Sequence[Expr]) -> tuple[Line, ...]:
    [latent] = move.latents
    symbol, support = latent.symbol, move.support
    where: tuple[IndexRange | Member, ...] = ()
    if isinstance(move, Enumerated):
        where = (IndexRange(symbol, support.lower, support.upper),)
    elif support != Domain():
        where = (Member(symbol, support),)
    kernel = sp.exp(move.written_kernel, evaluate=False)
    left = move.conditional if isinstance(move, Marginal) else Probability((symbol,), rest=True)
    return (Line(left, "propto", kernel, where, label=f"posterior:{latent.name}"),)


def _by_value(line: Line, move: Enumerated, solution: Sweep) -> Line:
    """A label's line as p(z[i] = k | rest), unless a sum reaches it through other indices."""
    [latent], kernel, model = move.latents, move.written_kernel, solution.model
    indexing = indexing_of(solution)
    in_sums = uses_within(kernel.atoms(RowSum))
    if latent.codes is None or any(base_of(s) == latent.symbol != s for s in in_sums):
        return line
    taken = model.indexing.letters_in(kernel) | model.indexing.letters_in(latent.symbol)
    if (value := letter_for(latent.codes, taken, model)) is None:
        return line
    assert isinstance(line.left, Probability)
    if isinstance(move, CollapsedLabels):
        weight = label_weight(move, value, indexing)
    else:
        weight = sp.exp(indexing.substituted(kernel, {latent.symbol: value}), evaluate=False)
    left = replace(line.left, of=(sp.Eq(latent.symbol, value, evaluate=False),))
    return replace(line, left=left, right=weight, where=())
