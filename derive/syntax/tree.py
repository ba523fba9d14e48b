"""The statements of a model as they were written, before any name has a meaning."""

from __future__ import annotations

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from ..errors import ModelError
from .tokens import Token

MAX_DEPTH = 40
TOO_DEEP = f"operations nest past the limit of {MAX_DEPTH}; write a simpler expression"


@dataclass(eq=False)
class Node:
    """An expression.

    Attributes:
        kind: "number", "name", "call", "negative", "transpose", "list", "comparison", "?" or an
            operator; once names are resolved, also "letter", "constant" (pi, inf) and "identity".
        text: the digits, the name, the name that is called, or a comparison's sign.
        indices: what stands between a name's brackets.
        lag: for a letter, how many rows it looks back: 1 in x[t-1].
        keyword: set if the node is an argument given by keyword.
    """

    kind: str
    token: Token
    text: str = ""
    args: tuple[Node, ...] = ()
    indices: tuple[Node, ...] = ()
    lag: int = 0
    keyword: str | None = None
    depth: int = field(init=False)

    def __post_init__(self) -> None:
        nested = [index for index in self.indices if index.args or index.indices]
        self.depth = 1 + max((arg.depth for arg in (*self.args, *nested)), default=0)
        if self.depth > MAX_DEPTH:
            raise self.error(TOO_DEEP)

    def error(self, message: str) -> ModelError:
        """An error that points here."""
        return self.token.error(message)

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Make errors point here, if they come from code that knows nothing of the text."""
        try:
            yield
        except ModelError as error:
            raise self.error(str(error)) from None

    def walk(self) -> Iterator[Node]:
        """This node and all those in it, indices included, from left to right."""
        yield self
        for inner in (*self.indices, *self.args):
            yield from inner.walk()

    def names(self) -> Iterator[Node]:
        """Each use of a name, from left to right."""
        return (node for node in self.walk() if node.kind == "name")


@dataclass(frozen=True)
class Chain:
    """Comparisons such as `0 < p <= 1`, or one expression alone."""

    terms: tuple[Node, ...]
    signs: tuple[str, ...]


@dataclass(frozen=True)
class ParsedStatement:
    """`target ~ value`, `target = value` or `index target < value`."""

    target: Node
    value: Node


@dataclass(frozen=True)
class Block:
    """A `family` block. It is `whole` if it gives a mass."""

    name: Node
    params: tuple[Chain, ...]
    support: Chain
    density: Node
    whole: bool


@dataclass
class Script:
    """All statements, by kind.

    Attributes:
        once: those of the `observed` names that have a single value, and no rows.
        comparisons: the `=` statements whose names are observed, once those are told apart.
        elements: the values of the abbreviations that are also used as vectors. They are scalars.
    """

    draws: list[ParsedStatement] = field(default_factory=list)
    abbreviations: list[ParsedStatement] = field(default_factory=list)
    assumptions: list[Chain] = field(default_factory=list)
    observed: list[Node] = field(default_factory=list)
    once: list[Node] = field(default_factory=list)
    missing: list[Node] = field(default_factory=list)
    sizes: list[ParsedStatement] = field(default_factory=list)
    blocks: list[Block] = field(default_factory=list)
    comparisons: list[ParsedStatement] = field(default_factory=list)
    elements: list[Node] = field(default_factory=list)


def suggestion(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice, or nothing if none is near."""
    by_case = {choice.lower(): choice for choice in choices if choice != word}
    nearest = difflib.get_close_matches(word.lower(), by_case, n=1)
    return f" Did you mean {by_case[nearest[0]]}?" if nearest else ""
