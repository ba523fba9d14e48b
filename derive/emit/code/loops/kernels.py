"""Draws of one element that only evaluate its log kernel: at each value, or along a slice."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import sympy as sp
from sympy import Expr

from ....records.family import Domain
from ....records.references import is_letter
from ....runtime.compiled.slicing import SEARCH_SIZE
from ..heads import CancellingSum, Primitive
from .matrices import shape_kept
from .writer import Writer, subscripted

# Writes the lines that the log kernel needs at the latent's present value, and gives its code.
Kernel = Callable[[], str]


def assign(latent: Expr, value: str, writer: Writer) -> None:
    """Give a scalar latent's element a float, which may be NaN."""
    if writer.is_code(latent):
        size = writer.scalar(writer.model.variables[latent.name].codes)
        value = writer.call("scalars", "as_code", value, size)
    writer.line(f"{writer.element(latent)} = {value}")


@contextmanager
def each_value(latent: Expr, support: Domain, writer: Writer) -> Iterator[tuple[str, str]]:
    """A loop over a latent's values, with the code for the place of one, and for that value."""
    with writer.counting(count_of(support), "value") as place:
        yield place, value_at(place, latent, support, writer)


def value_at(place: str, latent: Expr, support: Domain, writer: Writer) -> str:
    """The code for the value that has this place among all of a latent's values."""
    value = place if support.lower == 0 else f"({writer.size(support.lower)} + {place})"
    return value if writer.is_code(latent) else f"{writer.builtin('float')}({value})"


def count_of(support: Domain) -> Expr:
    return support.upper - support.lower + 1


def enumerate_values(latent: Expr, support: Domain, kernel: Kernel, writer: Writer) -> None:
    logs = writer.array(writer.temporary(f"{latent.name}_log_weights"), [count_of(support)])
    with each_value(latent, support, writer) as (place, value):
        writer.line(f"{writer.element(latent)} = {value}")
        writer.line(f"{logs}[{place}] = {kernel()}")
    drawn = writer.call("variates", "from_log_weights", writer.rng, logs)
    assign_place(latent, drawn, support, writer)


def assign_place(latent: Expr, place: str, support: Domain, writer: Writer) -> None:
    """Give an element the value that has this place among all its values."""
    assign(latent, f"{writer.scalar(support.lower)} + " * (support.lower != 0) + place, writer)


def is_shared(part: sp.Basic, tried: set[Expr], writer: Writer) -> bool:
    """Whether an expression is the same for all the elements, at given values of those `tried`."""

    def holds_for_all(symbol: Expr) -> bool:
        base, indices = writer.reference(symbol)
        is_own = is_letter(symbol) or base in writer.made | tried
        return not is_own and all(is_shared(index, tried, writer) for index in indices)

    return all(symbol in tried or holds_for_all(symbol) for symbol in part.free_symbols)


def tabulated(kernel: Expr, latent: Expr, support: Domain, writer: Writer) -> Expr:
    """Work out, for each value, the costly parts of a kernel that all the elements share.

    The result is the kernel with look-ups in their place.
    """

    def shares(part: Expr) -> bool:
        return is_shared(part, {latent}, writer)

    def look_up(part: Expr) -> Expr:
        if part.is_number or part.is_Atom or (part.is_Mul and part.as_coeff_Mul()[1].is_Atom):
            return part
        table = writer.array(writer.temporary(f"by_{latent.name}"), [count_of(support)])
        with each_value(latent, support, writer) as (place, value), writer.meaning({latent: value}):
            writer.line(f"{table}[{place}] = {writer.real(part)}")
        writer.meanings[symbol := sp.Symbol(table, real=True)] = f"{table}[{place}]"
        return symbol

    def rewritten(part: Expr) -> Expr:
        if not isinstance(part, Expr) or part.is_Matrix:
            return part
        if shares(part):
            return look_up(part)
        if part.is_Add or part.is_Mul:
            shared, rest = sp.sift(part.args, shares, binary=True)
            return part.func(look_up(part.func(*shared)), *map(rewritten, rest))
        if isinstance(part, sp.Pow | Primitive | CancellingSum):
            return part.func(*map(rewritten, part.args))
        return part

    return rewritten(kernel)


def slice_step(latent: Expr, support: Domain, kernel: Kernel, writer: Writer) -> None:
    """A vector moves one component at a time, and a share trades with the one before it."""
    search = writer.array(writer.local("search"), [sp.Integer(SEARCH_SIZE)])
    shape, plates = shape_kept(latent, writer), writer.plates[latent]
    widths = writer.temporary(f"{latent.name}_widths")
    writer.tuned[widths] = (*(plate.size for plate in plates), *shape, sp.Integer(2))
    if writer.is_code(latent):
        raise NotImplementedError("a slice step may try a code that is out of range")
    with writer.cells(shape) as at:
        own, partner = writer.element(latent, *at), ""
        tuning = subscripted(widths, [*(writer.scalar(plate.letter) for plate in plates), *at])
        lower, upper = writer.real(support.lower), writer.real(support.upper)
        if support.structure == "simplex":
            partner = writer.element(latent, f"{at[0]} - 1")
            lower, upper = "0.0", writer.local("pair")
            writer.line(f"{upper} = {own} + {partner}")

        def move_to(function: str, *args: str) -> None:
            writer.line(f"{own} = {writer.call('slicing', function, writer.rng, search, *args)}")
            if partner:
                writer.line(f"{partner} = {upper} - {own}")

        move_to("start", own, lower, upper, str(support.whole), tuning)
        with writer.block(f"while {writer.call('slicing', 'is_searching', search)}"):
            move_to("advance", kernel())
        with writer.block(f"if {writer.warming_up}"):
            writer.line(writer.call("slicing", "adapt", search, tuning))
