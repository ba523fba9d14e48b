"""A derivation as LaTeX: a fragment, a document, a notebook's output or a whole compendium."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from typing import Any

import sympy as sp

from ...records.solution import Solution
from ..typeset.breaking import unbroken
from ..typeset.document import PARTS, Paragraph, Section, sections
from ..typeset.normalisers import varying_arguments
from ..typeset.roles import roles_in_prose
from ..typeset.summary import COLUMNS, summary
from ..typeset.templating import render
from .averages import as_averages
from .conventions import conditioning, densities
from .display import label, rows
from .escape import escaped
from .families import spellings_in
from .lines import Typeset
from .moments import with_named_moments
from .pooling import as_pooled
from .updates import in_model_order, with_absolute_maxima, without_idle_updates
from .width import width

# In points, by the number of columns: those of the article class, the narrowest in common use.
LINE_WIDTHS = {1: 345, 2: 229}
_LAST_SYMBOL = re.compile(r" (?=\$[^$ ]+\$:$)")  # a space at which one symbol would get a line


def latex(
    solution: Solution,
    *,
    steps: bool = False,
    standalone: bool = False,
    parts: Collection[str] | None = None,
    symbols: Mapping[str, str] | None = None,
    label_prefix: str | None = None,
    columns: int = 1,
) -> str:
    """The derivation as a fragment that needs only amsmath and amssymb, or as a document.

    Args:
        parts: any of "model", "posterior", "predictive" and "evidence"; all if None.
        symbols: LaTeX of your own for some names or families, as in {"mu0": "m_0"}.
        label_prefix: numbers the results and labels them, as in `prefix:a_n`.
        columns: 2 breaks the lines for a page of two columns.
    """
    if columns not in LINE_WIDTHS:
        raise ValueError(f"columns={columns!r} must be 1 or 2")
    if label_prefix and not re.fullmatch(r"[A-Za-z0-9:._/-]+", label_prefix):
        raise ValueError(f"label_prefix={label_prefix!r} may hold only letters, digits and :._/-")
    chosen = PARTS if parts is None else [parts] if isinstance(parts, str) else parts
    kept = [update.symbol.name for update in solution.updates] if label_prefix else symbols or ()
    solution = _for_display(solution, kept)
    typeset = Typeset(solution, symbols or {})
    content = _content(solution, steps, chosen, typeset, escaped, label_prefix, columns)
    fragment = render("latex/fragment.tex.jinja2", sections=content)
    if not standalone:
        return fragment
    heading = _heading(solution, escaped)
    return render("latex/document.tex.jinja2", body=fragment, two_columns=columns == 2, **heading)


def notebook(solution: Solution) -> str:
    """The results as Markdown, with mathematics that MathJax sets."""
    solution = _for_display(solution, ())
    content = _content(solution, False, PARTS, Typeset(solution, {}), _markdown)
    return render("latex/notebook.md.jinja2", sections=content, **_heading(solution, _markdown))


def compendium(solutions: Mapping[str, Solution]) -> str:
    """One document: a table of all the models, then each one's fragment from `NAME.tex`."""
    entries = [
        {
            "file": name,
            "label": label("model", name),
            "name": _breakable(name),
            "cells": [_breakable(cell) for cell in summary(solution)],
            **_heading(solution, escaped),
        }
        for name, solution in solutions.items()
    ]
    return render(
        "latex/compendium.tex.jinja2", columns=COLUMNS, entries=entries, two_columns=False
    )


def _for_display(solution: Solution, kept: Collection[str]) -> Solution:
    """The solution as an author would state it. The updates that are `kept` keep their names."""
    solution = with_named_moments(in_model_order(with_absolute_maxima(as_pooled(solution))))
    kernels = as_averages(solution).families.values()  # their definitions are in the rules' names
    kept = {*kept, *(symbol.name for family in kernels for symbol in family.params)}
    return as_averages(without_idle_updates(solution, kept))


def _breakable(name: str) -> str:
    """A name that may break between its words, to fit a narrow column."""
    return r"\allowbreak{}".join(map(escaped, re.split("(?<=[a-z])(?=[A-Z])|(?<=_)", name)))


def _heading(solution: Solution, escape: Callable[[str], str]) -> dict[str, str]:
    return {key: escape(getattr(solution.model, key)) for key in ("title", "description")}


def _markdown(text: str) -> str:
    """The text with nothing that Markdown or MathJax would act on."""
    return re.sub(r"[\\`*_\[\]<>#|~&$]", lambda found: f"<span>&#{ord(found[0])};</span>", text)


def _content(
    solution: Solution,
    steps: bool,
    wanted: Collection[str],
    typeset: Typeset,
    escape: Callable[[str], str],
    prefix: str | None = None,
    columns: int = 1,
) -> dict[str, list[dict[str, Any]]]:
    """Each section's paragraphs, ready for a template."""
    parts = sections(solution, steps, wanted, roles_in_prose)
    spellings = spellings_in(line for s in parts for p in s.paragraphs for line in p.lines)
    if has_model := bool(parts) and parts[0].name == "model":
        model = solution.model
        notes = Paragraph(tuple(conditioning(model))), *densities(spellings.values(), model)
        parts[0] = replace(parts[0], paragraphs=(*parts[0].paragraphs, *notes))
    line_width = LINE_WIDTHS[columns]
    varying = varying_arguments([p for s in parts for p in s.paragraphs], solution)
    typeset = typeset.but(spellings=spellings, widest=0.55 * line_width, varying=varying)

    def paragraph(part: Paragraph, section: Section) -> dict[str, Any]:
        here = typeset.but(written_out=section.written_out)
        inline = here.but(row=part.row, small=True)

        def piece(value: object) -> str:
            if isinstance(value, str):
                return escape(value)
            formula = unbroken(inline(value))
            is_kept_whole = isinstance(value, sp.Rel) and width(formula) < line_width / 2
            return f"${{{formula}}}$" if is_kept_whole else f"${formula}$"

        def words(pieces: tuple[object, ...]) -> str:
            return _LAST_SYMBOL.sub("~", "".join(map(piece, pieces)).strip())

        numbered = prefix is not None and any(line.label for line in part.lines)
        return {
            "title": words(part.title),
            "words": words(part.sentence),
            "rows": rows(part, here, prefix if numbered else None, line_width),
            "numbered": numbered,
        }

    content = {s.name.capitalize(): [paragraph(part, s) for part in s.paragraphs] for s in parts}
    if has_model:  # only now is it known what notation the document uses
        notation = content["Model"][-2 if spellings else -1]
        notation["words"] = f"{notation['words']} {typeset.glossary.sentences()}".strip()
    return {name: _run_on(paragraphs) for name, paragraphs in content.items()}


def _run_on(paragraphs: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The paragraphs, with one that has no display run into the next, unless that has a title."""
    merged: list[dict[str, Any]] = []
    for each in paragraphs:
        if merged and not (merged[-1]["rows"] or each["title"]):
            last = merged.pop()
            words = f"{last['words']}\n{each['words']}".strip()
            each = {**each, "title": last["title"], "words": words}
        merged.append(each)
    return merged
