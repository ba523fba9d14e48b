"""Sums over the rows of just one element, for moves that take the elements one after another."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import sympy as sp
from sympy import Expr

from ....records.plates import Plates, letters_of
from ....records.quantities import Reduction
from ....records.references import bases_in
from .sums import Sums, write_sums
from .writer import Writer


def sort_rows(reduction: Reduction, writer: Writer) -> None:
    """Write the lines that find each element's rows. They run once if no latent is in a key."""
    if not reduction.into or not (into := _keyed_plates(reduction)):
        return
    keys = [key[: len(into)] for key in reduction.keys]
    identity, fixed = _identity(reduction), not writer.changing & bases_in(sum(keys, ()))
    if fixed and identity in writer.sorted_rows:
        return
    count = sp.Mul(*(plate.size for plate in reduction.plates))
    shapes = {
        "owners": (count, sp.Integer(len(keys))),
        "starts": (sp.Mul(*(plate.size for plate in into)) + 1,),
        "rows": (count * len(keys),),
    }
    names = [
        writer.array(writer.temporary(wish), shape, whole=True) for wish, shape in shapes.items()
    ]
    writer.sorted_rows[identity] = names[1], names[2]
    with writer.beforehand(fixed):
        with writer.over(replace(plate, first=0) for plate in reduction.plates):
            row = place_of(letters_of(reduction.plates), reduction.plates, writer) or "0"
            absent = [f"{writer.scalar(p.letter)} < {p.first}" for p in reduction.plates if p.first]
            for number, key in enumerate(keys):
                owner = place_of(key, into, writer)
                owner = f"-1 if {' or '.join(absent)} else {owner}" if absent else owner
                writer.line(f"{names[0]}[{row}, {number}] = {owner}")
        writer.line(writer.call("grouping", "sort_rows", *names))


def write_own_sums(reduction: Reduction, writer: Writer) -> None:
    """The statistics of the element that the open loops are at, once its rows are sorted."""
    if not reduction.into:
        write_sums(reduction, writer)
        return
    if writer.whole & reduction.statistics.keys():
        raise NotImplementedError("one name would be both an array and one element's sum")
    writer.plates |= dict.fromkeys(reduction.statistics, ())
    Sums(reduction, writer, partial(own_rows, reduction, writer), []).write()


@contextmanager
def own_rows(reduction: Reduction, writer: Writer) -> Iterator[list[str]]:
    """A loop over the sorted rows of the element that the open loops are at."""
    if not reduction.into or not (into := _keyed_plates(reduction)):
        with writer.over(reduction.plates):
            yield []
        return
    starts, sorted_rows = writer.sorted_rows[_identity(reduction)]
    element, place = place_of(letters_of(into), into, writer), writer.local("place")
    span = f"{writer.builtin('range')}({starts}[{element}], {starts}[{element} + 1])"
    row = f"{sorted_rows}[{place}]"
    with writer.block(f"for {place} in {span}"), at_row(row, reduction.plates, writer):
        yield []


@contextmanager
def at_row(row: str, plates: Plates, writer: Writer) -> Iterator[None]:
    """Within this, the plates' letters are those of the row that has this place among them all."""
    letters, stride = {}, sp.S.One
    for plate in reversed(plates):
        letters[plate.letter] = name = writer.local(f"row_{plate.letter}")
        quotient = f" // ({writer.scalar(stride)})" * (stride != 1)
        remainder = f" % {writer.scalar(plate.size)}" * (plate != plates[0])
        writer.line(f"{name} = {row}{quotient}{remainder}")
        stride *= plate.size
    with writer.meaning(letters):
        yield


def _keyed_plates(reduction: Reduction) -> Plates:
    """The plates that every key has an index for. A row belongs to all elements along the rest."""
    return reduction.into[: min(map(len, reduction.keys))]


def _identity(reduction: Reduction) -> object:
    return reduction.plates, reduction.keys, reduction.into


def place_of(indices: Sequence[Expr], plates: Plates, writer: Writer) -> str:
    """The place of an element among all those of some plates."""
    text = ""
    for index, plate in zip(indices, plates, strict=True):
        own = writer.index(index, plate.size)
        text = f"({text} * {writer.scalar(plate.size)} + {own})" if text else own
    return text
