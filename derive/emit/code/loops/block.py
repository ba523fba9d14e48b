"""Metropolis steps for a block of latents, by the method of `runtime/compiled/evolution.py`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import sympy as sp
from sympy import Expr

from ....runtime.compiled.evolution import REMEMBERED
from ..program import Assign
from ..sweep_statements import MoveBlock
from .matrices import shape_kept
from .statements import log_kernel_of, prepare, write_whole
from .writer import Writer, subscripted


class _Component(NamedTuple):
    """The code for one number of a latent, for its value before a proposal, and for its history."""

    latent: Expr
    present: str
    before: str
    history: str
    place: list[str]

    def at(self, draw: str) -> str:
        return subscripted(self.history, [draw, *self.place])


@write_whole.register
def _move_block(statement: MoveBlock, writer: Writer) -> None:
    statement = replace(statement, body=tuple(prepare(each, writer) for each in statement.body))
    writer.made |= {symbol for each in statement.body for symbol in each.writes}
    steps = _Steps(statement, writer)
    _assign_in_place(statement.carried[:1], writer)
    steps.attempt_all()
    _assign_in_place(statement.carried[1:], writer)
    with writer.block(f"if {writer.warming_up}"):
        steps.record()


class _Steps:
    """Makes room for one block's history, and writes the lines that use it."""

    def __init__(self, statement: MoveBlock, writer: Writer) -> None:
        self._statement, self._writer = statement, writer
        self._call = partial(writer.call, "evolution")
        shapes = {
            z: (*(plate.size for plate in writer.plates[z]), *shape_kept(z, writer))
            for z in statement.latents
        }
        self._size = sp.Add(*(sp.Mul(*shape) for shape in shapes.values()))
        self._histories = {z: writer.temporary(f"{z.name}_history") for z in shapes}
        self._befores = {z: writer.temporary(f"{z.name}_before") for z in shapes}
        for latent, shape in shapes.items():
            writer.tuned[self._histories[latent]] = (sp.Integer(REMEMBERED), *shape)
            if shape:
                writer.array(self._befores[latent], shape)
        counter = writer.temporary("recorded")
        writer.tuned[counter], self._recorded = (sp.S.One,), f"{counter}[0]"

    def attempt_all(self) -> None:
        """Each proposal is made in place, and undone if it is refused."""
        writer, call = self._writer, self._call
        attempt, one, other, factor, inside, height, level = map(
            writer.local, ("attempt", "one", "other", "factor", "inside", "height", "level")
        )
        size = writer.size(self._size)
        attempts, lowest = call("attempts", self._recorded, size), writer.real(-sp.oo)
        writer.line(f"{level} = {lowest}")
        with writer.block(f"for {attempt} in {writer.builtin('range')}({attempts})"):
            for name in one, other:
                writer.line(f"{name} = {call('earlier', writer.rng, self._recorded)}")
            writer.line(f"{factor} = {call('factor', writer.rng, attempt, size)}")
            writer.line(f"{inside}, {height} = True, {lowest}")
            for each in self._components():
                self._propose(each, f"{factor} * ({each.at(one)} - {each.at(other)})", inside)
            with writer.block(f"if {inside}"):
                writer.line(f"{height} = {log_kernel_of(self._statement, writer)}")
            with writer.block(f"if {call('accepts', writer.rng, height, level)}"):
                writer.line(f"{level} = {height}")
            with writer.block("else"):
                for each in self._components():
                    writer.line(f"{each.present} = {each.before}")

    def record(self) -> None:
        """Add the present values to the history."""
        writer = self._writer
        for each in self._components():
            is_logged = each.latent in self._statement.logged
            kept = writer.real(sp.log(each.latent)) if is_logged else each.present
            writer.line(f"{each.at(self._call('place', self._recorded))} = {kept}")
        writer.line(f"{self._recorded} += 1")

    def _propose(self, each: _Component, step: str, inside: str) -> None:
        """Move one number by a step, and clear `inside` if that leaves its domain."""
        writer = self._writer
        domain = writer.model.variables[each.latent.name].domain
        low, high = writer.real(domain.lower), writer.real(domain.upper)
        writer.line(f"{each.before} = {each.present}")
        if each.latent in self._statement.logged:
            writer.line(f"{each.present} *= {writer.call('scalars', 'exp', step)}")
        else:
            writer.line(f"{each.present} += {step}")
        writer.line(f"{inside} = {inside} and {low} < {each.present} < {high}")

    def _components(self) -> Iterator[_Component]:
        """Open the loops over each latent's numbers in turn."""
        writer = self._writer
        for z, history in self._histories.items():
            with writer.over(writer.plates[z]), writer.cells(shape_kept(z, writer)) as at:
                place = [*(writer.scalar(plate.letter) for plate in writer.plates[z]), *at]
                before = subscripted(self._befores[z], place)
                yield _Component(z, writer.element(z, *at), before, history, place)


def _assign_in_place(assignments: Iterable[Assign], writer: Writer) -> None:
    for each in assignments:
        with writer.over(each.plates):
            writer.line(f"{writer.element(each.symbol)} = {writer.real(each.value)}")
