"""The steps that the rules recorded, as paragraphs."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import singledispatch

from sympy import Expr

from ...records.explanation import Step
from ...records.references import base_of
from ...records.solution import Solution
from .counts import count_vectors
from .paragraphs import Paragraph, unread
from .statements import NEW, stated


@singledispatch
def derivation(solution: Solution) -> Iterator[Paragraph]:
    """A paragraph for each step. A statistic is defined once, and a repeated line is left out."""
    omitted, last = set(unread(solution)), None
    for step in solution.steps:
        kept = tuple(equation for equation in step.equations if equation.left not in omitted)
        if kept or not step.equations:
            new = kept[1:] if kept[:1] == (last,) else kept
            yield _step(replace(step, equations=new), solution)
        omitted |= solution.statistics.keys() & {equation.left for equation in kept}
        last = kept[-1] if kept else None


def _step(step: Step, solution: Solution) -> Paragraph:
    model, counts = solution.model, count_vectors(solution)
    lines = tuple(replace(stated(equation, counts), label=None) for equation in step.equations)
    row = NEW if any(line.row == NEW for line in lines) else None
    lines = tuple(replace(line, row=row) for line in lines)
    *words, last = step.title.split(" ")
    names = {variable.name: variable.symbol for variable in model.having("latent", "observed")}
    for use in (piece for piece in step.sentence if isinstance(piece, Expr) and piece.is_symbol):
        names |= {use.name: use, base_of(use).name: use}  # as the sentence has it
    *sentence, end = step.sentence
    if lines and isinstance(end, str) and end.endswith("."):  # the lines go on with the sentence
        end = end.removesuffix(".") + ":"
    return Paragraph((*sentence, end), lines, (" ".join([*words, ""]), names.get(last, last)), row)
