"""What a derivation says and in which order. LaTeX, Markdown and plain text only set it."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from sympy import Expr

from ...records.model import Model
from ...records.solution import Solution
from . import (  # noqa: F401  (they register their paragraphs)
    exact_results,
    fit_results,
    indexed_results,
    sampler_results,
)
from .model_section import statements
from .normalisers import normaliser_definitions, with_normalisers
from .paragraphs import Paragraph, evidence, posterior, predictive, short_sums
from .roles import listed_roles
from .steps import derivation

PARTS = ("model", "posterior", "predictive", "evidence")


@dataclass(frozen=True)
class Section:
    """One of the `PARTS`, or the steps, with the statistics that it shows as their sums."""

    name: str
    paragraphs: tuple[Paragraph, ...]
    written_out: Mapping[Expr, Expr]


def sections(
    solution: Solution,
    steps: bool,
    parts: Collection[str] = PARTS,
    roles: Callable[[Model], Iterator[Any]] = listed_roles,
) -> list[Section]:
    """The parts that were asked for and exist, with the steps between the model and the results.

    `roles` writes what the model part says of its names.
    """
    if unknown := sorted(set(parts) - set(PARTS)):
        raise ValueError(f"no part is called {unknown[0]!r}; the parts are {', '.join(PARTS)}")
    writers: dict[str, Callable[[Solution], Iterable[Paragraph]]] = {
        "model": lambda each: (*statements(each), Paragraph(tuple(roles(each.model)))),
        "derivation": derivation,
        "posterior": posterior,
        "predictive": predictive,
        "evidence": evidence,
    }
    wanted = {*parts, "derivation"} if steps else parts
    written = {name: list(write(solution)) for name, write in writers.items() if name in wanted}
    sums, undefined = short_sums(solution), normaliser_definitions(written, solution)
    return [
        Section(name, tuple(with_normalisers(own, undefined)), {} if name == "derivation" else sums)
        for name, own in written.items()
        if own
    ]
