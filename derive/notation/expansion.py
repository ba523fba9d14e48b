"""Write out abbreviations, and tell index letters from names."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace

from ..syntax.arithmetic import CONSTANTS, INVERSES
from ..syntax.tree import MAX_DEPTH, TOO_DEEP, Node, ParsedStatement, Script
from .calls import takes_arrays
from .indices import (
    as_index,
    check_count,
    check_letter_uses,
    lagged,
    left_side,
    letter_clash,
    letters_on,
    miscounted,
    start_row,
)
from .spellings import drawn_name

MAX_OPERATIONS = 1000

# What an abbreviation's letters stand for where it is used. None is a last index that is left off.
Bound = Mapping[str, Node | None]


def expand(script: Script) -> Script:
    """The script with no abbreviation in any expression, and `sigma^2 ~` as `sigma2 ~`.

    An `=` that compares, and whose name is observed, moves to `comparisons`.
    """
    roots = [_root(draw.target) for draw in script.draws if draw.target.kind != "name"]
    draws = [replace(d, target=left_side(drawn_name(d.target), drawn=True)) for d in script.draws]
    roots, defined = (
        [replace(each, target=left_side(each.target, drawn=False)) for each in statements]
        for statements in (roots, script.abbreviations)
    )
    statements = [*draws, *roots, *defined]
    letters = {letter for each in statements for letter in letters_on(each.target)}
    _check_targets(statements, letters)
    observed = {node.text for node in script.observed}
    compared = [d for d in defined if d.value.kind == "comparison" and d.target.text in observed]
    abbreviations = [each for each in defined if each not in compared]
    named = {each.target.text for each in (*draws, *compared)}
    written = _Expander([*roots, *abbreviations], named, letters)
    abbreviations += [each for each in roots if each.value.text != "sqrt"]
    return replace(
        script,
        draws=[
            replace(draw, value=written(draw.value, takes_arrays(draw.value))) for draw in draws
        ],
        comparisons=[replace(each, value=written(each.value)) for each in compared],
        abbreviations=[replace(each, value=written(each.target)) for each in abbreviations],
        assumptions=[replace(c, terms=tuple(map(written, c.terms))) for c in script.assumptions],
        elements=written.elements,
    )


def _root(target: Node) -> ParsedStatement:
    """What defines a name whose square, log or logit is drawn."""
    inverse = Node("call", target.token, INVERSES.get(target.text, "sqrt"), (drawn_name(target),))
    return ParsedStatement(target.args[0], inverse)


def _check_targets(statements: list[ParsedStatement], letters: Collection[str]) -> None:
    """A name is defined once, but the first rows of a chain may have draws of their own."""
    lines: dict[tuple[str, int | None], int] = {}
    for target in sorted((each.target for each in statements), key=lambda node: node.token.line):
        if target.text == "inf":
            raise target.error("inf means infinity; choose another name")
        if target.text in letters:
            raise letter_clash(target)
        part = target.text, start_row(target)
        if part in lines:
            raise target.error(
                f"{target.text} is already defined on line {lines[part]}; "
                "remove or rename one of the two"
            )
        lines[part] = target.token.line


class _Expander:
    def __init__(
        self, abbreviations: list[ParsedStatement], drawn: set[str], letters: set[str]
    ) -> None:
        self.abbreviations = {each.target.text: each for each in abbreviations}
        self.drawn = drawn
        self.letters = letters
        self.elements: list[Node] = []
        self.operations = 0

    def __call__(self, node: Node, vector: bool = False) -> Node:
        value = self._expanded(node, {}, (), 0, vector)
        check_letter_uses(value, self.letters)
        return value

    def _count(self, node: Node, operations: int) -> None:
        self.operations += operations
        if self.operations > MAX_OPERATIONS:
            raise node.error(
                f"with its abbreviations written out, the model passes the limit of "
                f"{MAX_OPERATIONS} names, numbers and operations; write a smaller one"
            )

    def _expanded(
        self, node: Node, bound: Bound, inside: tuple[str, ...], depth: int, vector: bool = False
    ) -> Node:
        if node.kind in ("name", "letter") and node.text in self.letters and not node.indices:
            return self._letter(node, bound)
        self._count(node, 1)
        if depth > MAX_DEPTH:
            raise node.error(TOO_DEEP)
        if node.kind != "name":
            vector = node.kind == "@" or (vector and node.kind != "list")
            args = (self._expanded(a, bound, inside, depth + 1, vector) for a in node.args)
            return replace(node, args=tuple(args))
        node = self._indexed(node, bound, inside, depth)
        if node.text in self.abbreviations:
            return replace(self._written_out(node, inside, depth, vector), keyword=node.keyword)
        if node.text in CONSTANTS and node.text not in self.drawn and not node.indices:
            return replace(node, kind="constant")
        return node

    def _letter(self, node: Node, bound: Bound) -> Node:
        index = bound.get(node.text, replace(node, kind="letter"))
        if index is None:
            raise node.error(
                f"the abbreviation is used as a vector along {node.text}, so {node.text} can only "
                "be the last index of its names; give the abbreviation all its indices"
            )
        self._count(node, sum(each.kind != "letter" for each in index.walk()))
        return lagged(index, node.lag, node)

    def _indexed(self, node: Node, bound: Bound, inside: tuple[str, ...], depth: int) -> Node:
        """A name with its indices written out."""
        check_count(node)
        indices = node.indices
        if indices and indices[-1].text in bound and bound[indices[-1].text] is None:
            indices = indices[:-1]
        written = (self._expanded(index, bound, inside, depth + 1) for index in indices)
        return replace(node, indices=tuple(as_index(index, node) for index in written))

    def _written_out(self, use: Node, inside: tuple[str, ...], depth: int, vector: bool) -> Node:
        """An abbreviation's value at the indices of a use. In a `vector`, it may lack the last."""
        definition = self.abbreviations[use.text]
        if use.text in inside:
            raise use.error(f"{use.text} is defined in terms of itself; use another name")
        inside, letters = (*inside, use.text), letters_on(definition.target)
        indices: list[Node | None] = [*use.indices]
        if vector and len(indices) == len(letters) - 1:
            indices.append(None)
            self.elements.append(self._expanded(definition.value, {}, inside, depth + 1))
        if len(indices) != len(letters):
            raise miscounted(use, definition.target)
        bound = dict(zip(letters, indices, strict=True))
        return self._expanded(definition.value, bound, inside, depth + 1, vector)
