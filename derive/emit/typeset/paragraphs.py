"""The parts of a document that depend on the kind of result, and what the kinds share.

A kind of result registers its paragraphs in a file of its own, which `document` imports.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import singledispatch
from typing import Any

from sympy import Expr

from ...records.distribution import Distribution, Mixture
from ...records.explanation import Probability
from ...records.expressions import RowStack, RowSum
from ...records.references import bases_in, is_letter
from ...records.solution import ClosedForm, Solution
from .conditions import open_requirements
from .counts import count_vectors
from .order import size
from .rows import is_count, is_size
from .statements import Line, defined, distributed, in_words

_SHORT = 20  # the most nodes in what a sum adds up, if it is to be written out


@dataclass(frozen=True)
class Paragraph:
    """Words and inline formulas, then displayed lines.

    Attributes:
        row: the row that data symbols in the sentence stand for, as in `IndexPrinter.row`.
        continued: whether the next paragraph goes on with this one's sentence.
    """

    sentence: tuple[Any, ...]
    lines: tuple[Line, ...] = ()
    title: tuple[Any, ...] = ()
    row: str | None = None
    continued: bool = False


@singledispatch
def posterior(solution: Solution) -> Iterator[Paragraph]:
    """What a result says of the latents. Each kind of result registers its own."""
    raise NotImplementedError(f"{type(solution).__name__} can't be typeset")


@singledispatch
def predictive(solution: Solution) -> Iterator[Paragraph]:
    """What a result says of one more observation: by default, nothing."""
    yield from ()


@singledispatch
def evidence(solution: Solution) -> Iterator[Paragraph]:
    """What a result says of the marginal likelihood: by default, only when there is none."""
    if solution.improper:
        yield Paragraph(("The prior is improper, so the evidence is not defined.",))


@singledispatch
def unread(solution: Solution) -> frozenset[Expr]:
    """The statistics that come with others, but that no formula holds: by default, none."""
    return frozenset()


def scatters(solution: Solution) -> frozenset[Expr]:
    """The sums of squares about a mean, which are computed with it even if nothing uses them."""
    return frozenset(list(r.statistics)[-1] for r in solution.reductions if r.method == "moments")


def definitions(
    solution: Solution, statistics: str, requirements: str, unused: Collection[Expr] = ()
) -> Iterator[Paragraph]:
    """The updates, then the statistics and the requirements, each after the words given for it."""
    if solution.updates:
        counts = count_vectors(solution)
        updates = (defined(u.symbol, u.value, counts) for u in solution.updates)
        yield Paragraph(("where",), tuple(updates))
    omitted = {*short_sums(solution), *unread(solution), *unused}
    lines = [
        defined(symbol, value)
        for symbol, value in solution.statistics.items()
        if symbol not in omitted and not is_size(symbol, value)
    ]
    if lines:
        stacked = all(isinstance(line.right, RowStack) for line in lines)
        latent = bases_in(solution.statistics.values()) & set(solution.model.symbols("latent"))
        stacking = f"The {'rows' if latent else 'observations'} are stacked as"
        if short_sums(solution).keys() & bases_in(update.value for update in solution.updates):
            statistics = "The other statistics are" if lines[1:] else "The other statistic is"
        elif any(reduction.method == "tally" for reduction in solution.reductions):
            statistics = "Besides the observations themselves, this uses"
        yield Paragraph((stacking if stacked else statistics,), tuple(lines))
    if needs := open_requirements(solution):
        pieces = (p for piece in in_words(needs) for p in _requirement(piece))
        yield Paragraph((requirements, *pieces, "."))


def empty_groups(solution: Solution) -> Iterator[str]:
    """The convention that a mean by groups needs, if there is such a mean."""
    if any(r.method == "moments" and not all(map(is_letter, r.key)) for r in solution.reductions):
        yield "The mean of an empty group is taken as 0. "


def short_sums(solution: Solution) -> dict[Expr, Expr]:
    """The plain sums that read better in full than by name: a + sum(y), not a + T."""
    exact = solution.distributions if isinstance(solution, ClosedForm) else ()
    in_parameters = bases_in(value for dist in exact for value in dist.params.values())
    return {
        symbol: value
        for reduction in solution.reductions
        for symbol, value in reduction.statistics.items()
        if isinstance(value, RowSum) and reduction.method == "sum" and not is_count(value)
        if symbol not in in_parameters
        if reduction.for_evidence or size(value.args[0]) <= _SHORT
        if reduction.for_evidence
        or sum(symbol in u.value.free_symbols for u in solution.updates) < 3
    }


def labelled(
    kind: str,
    distributions: Mapping[str, Distribution | Mixture],
    data: Sequence[Expr],
    **how: Any,
) -> tuple[Line, ...]:
    """A line for each distribution, labelled kind:name. `how` goes to `Probability`."""
    lines = []
    for name, dist in distributions.items():
        given = (dist.components[0] if isinstance(dist, Mixture) else dist).given
        line = distributed(Probability((dist.variable,), (*given, *data), **how), dist)
        lines.append(replace(line, label=f"{kind}:{name}"))
    return tuple(lines)


def _requirement(need: Any) -> tuple[Any, ...]:
    return (need, " is positive definite") if getattr(need, "is_Matrix", False) else (need,)
