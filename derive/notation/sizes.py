"""Give each class of equally long axes its size, and each indexed name its plates."""

from __future__ import annotations

import itertools
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence

import sympy as sp
from sympy import Expr

from ..records.plates import Plate, Plates
from ..syntax.tree import Node, Script
from .calls import BoundCall
from .indices import comparisons_in, letters_on, spelt, whole_number
from .ordering import DrawStatement
from .roles import Name
from .shapes import Shapes, codes_axis


class Sizes:
    """Names the sizes in `shapes`.

    A size is what `index` says, or the number of values of a comparison or a latent. Otherwise it
    is a symbol, whose value a constant or the data give at run time.

    Attributes:
        symbols: the sizes, other than mere numbers of rows.
        plates: by name.
        codes: for each name that holds codes, the size that they are below.
        conditions: that the numbers used as indices are in range.
    """

    def __init__(
        self,
        lines: Sequence[DrawStatement],
        script: Script,
        names: Mapping[str, Name],
        shapes: Shapes,
    ) -> None:
        self._lines, self._names, self._shapes = lines, names, shapes
        targets = [line.target for line in lines] + [each.target for each in script.comparisons]
        targets += [each.target for each in script.abbreviations]
        self._letters = {i.text: i for t in targets for i in t.indices if i.kind == "letter"}
        self._taken = {*names, *self._letters, *(target.text for target in targets)}
        self._is_flat = not (script.sizes or script.missing or script.comparisons) and all(
            map(_is_flat, names.values())
        )
        trees = [node for line in lines for node in line.source.nodes()]
        self._is_flat &= all(node.kind != "comparison" for tree in trees for node in tree.walk())
        self._stated: dict[Hashable, tuple[Expr, Node]] = {}

        coded = self._join_codes()
        self._read_statements(script)
        own = {text: self._own_letters(name) for text, name in names.items()}
        self._name_sizes(coded)
        self.conditions = tuple(dict.fromkeys(self._positions_in_range()))
        self.plates = {text: self.along(letters) for text, letters in own.items()}
        self.codes = {text: self._size(codes_axis(text)) for text in coded}
        sizes = (size for size in shapes.symbols.values() if size.is_Symbol and size.is_integer)
        self.symbols: tuple[sp.Symbol, ...] = tuple(sizes)

    def along(self, letters: Iterable[str], first: Mapping[str, int] | None = None) -> Plates:
        """The plates of some letters, which count from 0 unless `first` says otherwise."""
        return tuple(Plate(sp.Symbol(k), self._size(k), (first or {}).get(k, 0)) for k in letters)

    def _size(self, axis: Hashable) -> Expr:
        return self._shapes.symbols[self._shapes.root(axis)]

    def _join_codes(self) -> list[str]:
        """The names that hold codes. A label's are as many as its family's vector is long."""
        coded = [index.text for index, _ in self._shapes.indexed if index.kind == "name"]
        for line in self._lines:
            for call in line.source.calls:
                if not call.family.variable.is_Matrix:
                    for param in (param for param in call.family.params if param.is_Matrix):
                        self._shapes.join((codes_axis(line.target.text),), ((call, param.rows),))
                        coded.append(line.target.text)
        return list(dict.fromkeys(coded))

    def _read_statements(self, script: Script) -> None:
        """Find the sizes that the text itself gives."""
        for each in script.sizes:
            if each.target.text not in self._letters:
                raise each.target.error(
                    f"{each.target.text} is on the left of no statement; write a letter that is, "
                    f"as in mu[{each.target.text}] ~ ..., or remove this line"
                )
            if each.value.kind == "name":
                self._shapes.join((each.target.text,), (each.value.text,))
        for each in script.sizes:
            self._state(each.target.text, _stated_size(each.value), each.value)
        for node in self._shapes.lists:
            self._state(node, sp.Integer(len(node.args)), node)
        compared = {each.target.text for each in script.comparisons}
        for index, axis in self._shapes.indexed:
            if summed := comparisons_in(index):
                self._state(axis, sp.Integer(summed + 1), index)
            elif index.kind == "name" and index.text in compared:
                self._state(axis, sp.Integer(2), index)
            elif index.kind == "name" and (count := self._count_of_values(index)):
                self._state(axis, sp.Integer(count), index)

    def _count_of_values(self, index: Node) -> int | None:
        """How many values a drawn name has, if its draws say so in numbers."""
        lines = [line for line in self._lines if line.target.text == index.text]
        calls = [call for line in lines for call in line.source.calls]
        whole = all(call.family.support.whole for call in calls)
        if not whole or not all(line.source.calls for line in lines):
            raise index.error(
                f"{index.text} can't be an index, since it is not drawn as a whole number; "
                "draw it from a Categorical, or write a comparison such as "
                f"{spelt(index)} > 0"
            )
        largest = [_largest_value(call) for call in calls]
        known = [value for value in largest if value]
        return max(known) + 1 if known and known == largest else None

    def _state(self, axis: Hashable, size: Expr, node: Node) -> None:
        root = self._shapes.root(axis)
        known, source = self._stated.setdefault(root, (size, node))
        if known != size:
            raise node.error(
                f"this gives an axis the size {size}, but line {source.token.line} gives it the "
                f"size {known}. Whatever shares a letter or an index is one size, so write "
                "different letters, or the same size"
            )
        self._shapes.symbols[root] = size

    def _own_letters(self, name: Name) -> tuple[str, ...]:
        """Those of a name's draw or first use by letters, or else any that its axes have."""
        for use in (name.node, *name.uses):
            indices = use.indices[: name.plates]
            letters = [index.text for index in indices if index.kind == "letter"]
            if len(set(letters)) == name.plates:
                return tuple(letters)
        letters = []
        for axis in self._shapes.plate_axes(name.node.text):
            free = (letter for letter in self._letters_of(axis) if letter not in letters)
            letters.append(next(free, None) or self._new_letter(axis, name.node))
        return tuple(letters)

    def _letters_of(self, axis: Hashable) -> list[str]:
        root = self._shapes.root
        return [letter for letter in self._letters if root(letter) == root(axis)]

    def _new_letter(self, axis: Hashable, node: Node) -> str:
        letter = self._free(*"kjlm")
        self._letters[letter] = node
        self._shapes.join((letter,), (axis,))
        return letter

    def _free(self, *wishes: str, numbered_from: int = 2) -> str:
        """The first of some names that is not in use, or else the first of them with a number."""
        numbered = (f"{wishes[0]}{k}" for k in itertools.count(numbered_from))
        name = next(each for each in itertools.chain(wishes, numbered) if each not in self._taken)
        self._taken.add(name)
        return name

    def _given_axes(self, coded: Sequence[str]) -> Iterator[Hashable]:
        """The axes whose lengths are known at run time."""
        given = [text for text, name in self._names.items() if name.role != "latent"]
        # The hyperparameters of a prior that is yet to be found give its latent's size.
        unknown = [line.target.text for line in self._lines if line.source.kind == "?"]
        for text in (*given, *unknown):
            yield from self._shapes.own_axes(text)
        for text in given:
            yield from self._shapes.plate_axes(text)
        if not self._is_flat:
            yield from (codes_axis(text) for text in given if text in coded)

    def _name_sizes(self, coded: Sequence[str]) -> None:
        shapes, names = self._shapes, self._names
        lengths = [axis for text in names for axis in shapes.own_axes(text)]
        lengths += [
            a for t, n in names.items() if n.role == "constant" for a in shapes.plate_axes(t)
        ]
        lengths += [*map(codes_axis, coded), *shapes.left_off]
        are_lengths = set(map(shapes.root, lengths))
        for axis in map(shapes.root, self._given_axes(coded)):
            if axis not in shapes.symbols:
                shapes.symbols[axis] = self._new_size(axis, axis in are_lengths)
        for axis, position in self._largest_positions().items():
            if axis not in shapes.symbols and position:
                shapes.symbols[axis] = sp.Integer(position + 1)
        latent = {shapes.root(a) for t in names for a in shapes.plate_axes(t)} | are_lengths
        for letter, node in self._letters.items():
            axis = shapes.root(letter)
            if axis not in shapes.symbols and axis in latent:
                raise node.error(
                    f"no constant or column gives the number of values of {letter}; "
                    f"add a line such as `index {letter} < {letter.upper()}`"
                )
            if axis not in shapes.symbols:
                shapes.symbols[axis] = self._new_size(axis, is_length=False)
        for text in coded:
            shapes.sizes((codes_axis(text),), self._blamed_for_codes(text))

    def _blamed_for_codes(self, text: str) -> Node:
        """The vector whose length a label's codes have, or else the name itself."""
        root = self._shapes.root
        axis = root(codes_axis(text))
        vectors = (name for name in self._names if axis in map(root, self._shapes.own_axes(name)))
        return self._names[next(vectors, text)].node

    def _new_size(self, axis: Hashable, is_length: bool) -> Expr:
        letters = self._letters_of(axis)
        name = (
            self._free(*self._wishes(letters)) if letters else self._free(*"dpqr", numbered_from=1)
        )
        if is_length:
            return sp.Symbol(name, positive=True, integer=True)
        return sp.Symbol(name, nonnegative=True)

    def _wishes(self, letters: Sequence[str]) -> list[str]:
        """Names for the size of some letters, as a paper has them: n rows, but K values of k."""
        letter = letters[0]
        data = {letters_on(n.node) for n in self._names.values() if n.role == "observed"}
        are_the_rows = data == {(letter,)}
        if self._is_flat:
            return ["n", "N"] * are_the_rows + [f"n_{letter}"]
        if "i" in letters or (are_the_rows and letter not in "jkt"):
            return ["n", "N", f"n_{letter}"]
        return [letter.upper()] * (len(letter) == 1) + [f"n_{letter}"]

    def _largest_positions(self) -> dict[Hashable, int]:
        """For each axis that numbers index, the largest."""
        positions = [(whole_number(index), axis) for index, axis in self._shapes.indexed]
        numbers = [(number, axis) for number, axis in positions if number is not None]
        return {self._shapes.root(axis): k for k, axis in sorted(numbers, key=lambda p: p[0])}

    def _positions_in_range(self) -> Iterator[sp.Rel]:
        for index, axis in self._shapes.indexed:
            if position := whole_number(index):
                size = self._size(axis)
                if size.is_Symbol:
                    yield sp.Gt(size, position, evaluate=False)
                elif position >= size:
                    raise index.error(
                        f"this axis has {size} elements, counted from 0; "
                        f"write a number up to {size - 1}"
                    )


def _is_flat(name: Name) -> bool:
    """Whether a name has the same one letter, or none, wherever it stands."""
    spellings = {tuple((i.kind, i.text, i.lag) for i in use.indices) for use in name.uses}
    if name.role == "constant" or not name.plates:
        return spellings == {()}
    return spellings == {(("letter", name.node.indices[0].text, 0),)}


def _stated_size(node: Node) -> Expr:
    if node.kind == "name":
        return sp.Symbol(node.text, positive=True, integer=True)
    if (whole_number(node) or 0) < 2:
        raise node.error("a size is a whole number, 2 or more; write one, or a name such as K")
    return sp.Integer(node.text)


def _largest_value(call: BoundCall) -> int | None:
    """The upper end of a call's support, if that is written as a number."""
    upper = call.family.support.upper
    node = call.extras.get("upper") or (call.args.get(upper.name) if upper.is_Symbol else None)
    if node:
        return whole_number(node)
    return int(upper) if upper.is_Integer else None
