"""Decide which names are latent, observed, covariates and constants, and count their indices."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from ..records.model import Role
from ..syntax.tree import Node, Script, suggestion
from .indices import check_letters, lags_in, letter_clash, letters_on, spelt
from .ordering import DrawStatement


@dataclass(frozen=True)
class Name:
    """A name's role, where it is drawn or first used, and all its uses.

    Attributes:
        plates: how many indices it has. Any further ones pick its components.
    """

    node: Node
    role: Role
    plates: int
    uses: tuple[Node, ...]


def assign_roles(lines: list[DrawStatement], script: Script) -> dict[str, Name]:
    """Every name, in order of first appearance."""
    drawn = {line.target.text: line.target for line in lines if not line.is_start}
    drawn |= {each.target.text: each.target for each in script.comparisons}
    sides = [(line.target, [*line.source.nodes()]) for line in lines]
    sides += [(each.target, [each.value]) for each in script.comparisons]
    trees = [node for target, right in sides for node in (target, *right)]
    trees += [each.value for each in script.abbreviations]
    uses: dict[str, list[Node]] = {}
    for use in (use for tree in trees for use in tree.names()):
        uses.setdefault(use.text, []).append(use)
    sides += [(each.target, [each.value]) for each in script.abbreviations]
    letters = {letter for target, _ in sides for letter in letters_on(target)}
    for size in script.sizes:
        _check_size(size.value, letters, [target for target, _ in sides])
        if size.value.kind == "name":
            uses.setdefault(size.value.text, []).append(size.value)
    _check_mentions(script, uses, drawn)
    _check_codes(sides, drawn)

    observed = _observed(lines, script, indexed=bool(letters))
    _check_missing(script, observed)
    once = _observed_once(lines, script, drawn)
    taken = {*uses, *letters}
    if not letters and observed - once:
        taken.add(_index_rows([use for name in observed - once for use in uses[name]], taken))
    _index_rows([use for name in once for use in uses[name]], taken)
    for target, right in sides:
        check_letters(target, right)
    drawn_rows = {letter for name in observed for letter in letters_on(drawn[name])}
    rows = drawn_rows | letters.difference(*map(letters_on, drawn.values()))
    in_draws = {use.text for line in lines for use in line.uses()}
    names = {}
    for text, found in uses.items():
        if text in drawn:
            role: Role = "observed" if text in observed else "latent"
            names[text] = Name(drawn[text], role, len(drawn[text].indices), tuple(found))
        else:
            names[text] = _undrawn(found, drawn_rows if text in in_draws else rows)
    for line in lines:
        _check_source(line, names[line.target.text].role)
    for each in script.comparisons:
        _check_comparison(each.value, names)
    return names


def _undrawn(uses: Sequence[Node], rows: Collection[str]) -> Name:
    """A covariate if one of the `rows` letters indexes it directly, and otherwise a constant.

    Its plates are as few as its uses allow, so the x of `x[i] @ b` and `x[i, 0]` is a vector.
    """

    def is_row(index: Node) -> bool:
        return index.kind == "letter" and index.text in rows

    by_row = [use for use in uses if any(map(is_row, use.indices))]
    if not by_row:
        return Name(uses[0], "constant", min(len(use.indices) for use in uses), tuple(uses))
    varying = (k for use in uses for k, index in enumerate(use.indices) if index.kind != "number")
    plates = min(max(varying) + 1, *(len(use.indices) for use in by_row))
    return Name(by_row[0], "covariate", plates, tuple(uses))


def _index_rows(uses: Sequence[Node], taken: Collection[str]) -> str:
    """Give data that have no index a new letter, so that `y` means `y[i]`, and return it."""
    letter = "i"
    while letter in taken:
        letter += "i"
    for use in uses:
        use.indices = (Node("letter", use.token, letter), *use.indices)
    return letter


def _observed_once(
    lines: list[DrawStatement], script: Script, drawn: Mapping[str, Node]
) -> set[str]:
    """The names with a single observation. Together they are one row, which is given at once."""
    once = {node.text for node in script.once}
    for node in script.once:
        if drawn[node.text].indices:
            raise node.error(f"{spelt(drawn[node.text])} has rows; remove its index, or `once`")
    for line in lines:
        for use in line.uses():
            if use.text in once and line.target.text not in once:
                raise use.error(
                    f"{use.text} is observed once, so only a name that is observed with it can "
                    f"depend on it; observe {line.target.text} once too, or use a constant here"
                )
    return once


def _check_size(size: Node, letters: Collection[str], targets: Sequence[Node]) -> None:
    if size.text in letters:
        raise letter_clash(size)
    if size.text in ("inf", *(target.text for target in targets)):
        raise size.error(f"a size is a constant or a number, and {size.text} is not; rename it")


def _check_mentions(script: Script, used: Collection[str], drawn: Mapping[str, Node]) -> None:
    for node in (*script.observed, *script.missing):
        if node.text not in drawn:
            cure = suggestion(node.text, drawn)
            raise node.error(f"{node.text} is not drawn; give it a line with ~.{cure}")
    for node in (n for chain in script.assumptions for term in chain.terms for n in term.names()):
        if node.text not in used:
            cure = suggestion(node.text, used)
            raise node.error(f"the model doesn't use {node.text}; remove this assumption.{cure}")


def _check_codes(sides: Sequence[tuple[Node, list[Node]]], drawn: Collection[str]) -> None:
    """A name that stands alone as an index is drawn. Any other was meant as a letter."""
    for target, right in sides:
        for use in (use for tree in right for use in tree.names()):
            for index in use.indices:
                if index.kind == "name" and not index.indices and index.text not in drawn:
                    raise index.error(_unknown_index_advice(target, use, index.text))


def _unknown_index_advice(target: Node, use: Node, index: str) -> str:
    own = letters_on(target)
    if not own:
        cure = "0 in its place" if target.indices else f"{target.text}[{index}] on the left"
        return f"{spelt(target)} has no row {index}; write {cure}"
    return (
        f"{index} is neither on the left nor drawn. Write {target.text}[{index}] or "
        f"{use.text}[{own[0]}]; or {use.text}[{index}[{own[0]}]], if {index} is a column of codes"
    )


def _observed(lines: list[DrawStatement], script: Script, indexed: bool) -> set[str]:
    used = {use.text for line in lines for use in line.uses() if use.text != line.target.text}
    used |= {use.text for each in script.comparisons for use in each.value.names()}
    declared = {node.text for node in script.observed}
    once = {node.text for node in script.once}
    targets = [line.target for line in lines]
    unused = [node for node in targets if node.text not in used | declared]
    for node in unused:
        if not node.indices and (indexed or len(unused) > 1):
            cure = suggestion(node.text, used - {target.text for target in targets})
            raise node.error(
                f"{node.text} is drawn but never used. If it is data, write {node.text}[i]; "
                f"otherwise check its spelling where it should be used.{cure}"
            )
    for node in (*targets, *(each.target for each in script.comparisons)):
        if node.text in declared - once and indexed and not node.indices:
            raise node.error(
                f"data have rows, so write {node.text}[i], or `observe {node.text} once`"
            )
    return declared | {node.text for node in unused}


def _check_missing(script: Script, observed: Collection[str]) -> None:
    for node in script.missing:
        if node.text not in observed:
            raise node.error(
                f"{node.text} is latent, since another draw uses it; "
                f"if it is data with gaps, add the line `observe {node.text}`"
            )


def _check_comparison(value: Node, names: Mapping[str, Name]) -> None:
    if all(names[use.text].role != "latent" for use in value.names()):
        raise value.error("an observed comparison bounds a latent, as in y[i] = u[i] > 0; use one")
    if value.text in ("==", "!="):
        raise value.error("an observed comparison is a bound; write <, <=, > or >=")
    for use in lags_in([value]).values():
        raise use.error(f"an observed comparison can't look back; write {use.text} here")


def _check_source(line: DrawStatement, role: Role) -> None:
    name, kind = line.target.text, line.source.kind
    if role == "observed" and kind not in ("", "RightCensored"):
        cure = "give it a plain family"
        if kind == "Truncated":
            cure = "write the density of the truncated data in a `family` block"
        raise line.target.error(
            f"{kind} is only for priors, but {name} is observed, since no other draw uses it; "
            f"use {name} in a likelihood, or {cure}"
        )
    if role == "latent" and kind == "RightCensored":
        raise line.target.error(f"RightCensored is only for data; add the line `observe {name}`")
