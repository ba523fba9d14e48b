"""The joint draw of Gaussian latents: the loops write what has changed, and the runtime solves."""

from __future__ import annotations

import sympy as sp
from sympy import Expr

from ....algebra import matrices as m
from ....records.joint_gaussian import Residual, Term
from ..joint_draw import DrawJointly, Square
from .matrices import Entries, entries, identity, scaled, shape_kept, whitened_parts
from .statements import write_whole
from .writer import Writer


@write_whole.register
def _draw_jointly(statement: DrawJointly, writer: Writer) -> None:
    work = writer.local(statement.name)
    writer.workspaces.append(work)
    _copy_state(statement, work, writer, "{state} = {latent}")
    for number, square in enumerate(statement.squares):
        _write_square(square, number, statement, work, writer)
    writer.line(f"{writer.local('draw_jointly')}({writer.rng}, {work})")
    _copy_state(statement, work, writer, "{latent} = {state}")


def _copy_state(statement: DrawJointly, work: str, writer: Writer, assignment: str) -> None:
    for latent in statement.latents:
        with writer.over(writer.plates[latent]), writer.cells(shape_kept(latent, writer)) as at:
            unknown = " + ".join([_first_unknown(latent, statement, work, writer), *at])
            own = writer.element(latent, *at)
            writer.line(assignment.format(state=f"{work}.state[{unknown}]", latent=own))


def _write_square(
    square: Square, number: int, statement: DrawJointly, work: str, writer: Writer
) -> None:
    """A fixed design with one weight for all its rows needs only that, and any changing targets."""
    residual, row, entry = square.residual, writer.local("row"), writer.local("entry")
    varies = square.weight.is_Matrix or writer.model.indexing.letters_in(square.weight)
    whole = varies or not square.is_fixed
    writer.checks_all &= not (whole and statement.improper)  # the rank may change
    if not whole and square.weight != 1:
        writer.line(f"{work}.scales[{number}] = {writer.real(square.weight)}")
    if not whole and square.has_fixed_target:
        return
    writer.line(f"{row} = {work}.firsts[{number}]")
    if whole:
        writer.line(f"{entry} = {work}.starts[{row}]")
    with writer.over(residual.plates):
        parts, weight = [_target(residual, writer)], m.ONE
        if whole:
            parts += [_slope(term, residual, writer) for term in residual.terms]
            parts, weight = whitened_parts(parts, residual.weight, writer)
        target, *slopes = parts
        scale = writer.real(weight)
        with writer.counting(residual.size) as component:
            for term, slope in zip(residual.terms, slopes, strict=False):
                first = _first_unknown(term.use, statement, work, writer)
                with writer.counting(slope.cols) as column:
                    unknown = first if column == "0" else f"{first} + {column}"
                    writer.line(f"{work}.columns[{entry}] = {unknown}")
                    writer.line(f"{work}.slopes[{entry}] = {slope.at(component, column)}")
                    writer.line(f"{entry} += 1")
            if whole:
                writer.line(f"{work}.weights[{row}] = {scale}")
            writer.line(f"{work}.targets[{row}] = {target.at(component, '0')}")
            writer.line(f"{row} += 1")


def _target(residual: Residual, writer: Writer) -> Entries:
    if m.is_zero(residual.target):
        return Entries(lambda *_: "0.0", residual.size, m.ONE)
    return entries(residual.target, writer)


def _slope(term: Term, residual: Residual, writer: Writer) -> Entries:
    if term.slope.is_Matrix or residual.size == 1:
        return entries(term.slope, writer)
    return scaled(identity(residual.size), term.slope, writer)


def _first_unknown(use: Expr, statement: DrawJointly, work: str, writer: Writer) -> str:
    """The number of the unknown that a use is, or of its first component."""
    latent, indices = writer.reference(use)
    sizes = [*(plate.size for plate in writer.plates[latent]), *shape_kept(latent, writer)]
    terms = [f"{work}.offsets[{statement.latents.index(latent)}]"]
    for depth, index in enumerate(indices):
        stride = sp.Mul(*sizes[depth + 1 :])
        place = writer.index(index, sizes[depth])
        terms.append(place if stride == 1 else f"{place} * {writer.size(stride)}")
    return " + ".join(terms)
