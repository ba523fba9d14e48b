"""How a displayed line is put together from its formulas, whatever the notation."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Self

import sympy as sp
from sympy import Expr

from ...records.explanation import Probability
from ...records.expressions import Each, Indicator, Part, Total
from ...records.plates import letters_of
from ...records.references import is_letter, uses_within
from .breaking import BETWEEN_TERMS, joined, unbroken
from .conditions import as_ranges
from .expected import ExpectedLog
from .printer import FormulaPrinter
from .rows import ComponentProduct, IndexRange, letter_for
from .statements import NEW, Component, Density, Line, Member, Prepared


def has_free_component(expr: sp.Basic) -> bool:
    """Whether an expression holds a vector's component that no sum in it runs over."""
    if isinstance(expr, Total | ComponentProduct | Each):
        return False
    return isinstance(expr, Part) or any(map(has_free_component, expr.args))


class LinePrinter(FormulaPrinter):
    """Prints lines, and the events, ranges and bounds that stand in them.

    Attributes:
        density: the letter of a probability density.
        approximation: that of a variational factor's.
    """

    density = "p"
    approximation = "q"

    def within(self, line: Line) -> Self:
        """The printer for the formulas of one line."""
        here = self.but(row=line.row, component=self._component_in(line))
        here.left_out = line.left if isinstance(line.left, Probability) else None
        if isinstance(line.left, Expr) and has_free_component(here.prepared(line.left)):
            here.running = (here.component,)
        return here

    def sides(self, line: Line) -> tuple[str, str]:
        """A line's left side, and all the rest from its relation on."""
        here = self.within(line)
        if isinstance(line.left, Probability) and line.relation == "~":
            left = here.event(line.left)
        else:
            left = here(line.left)
        right = here(line.right)
        if line.within:
            restriction = here._restriction(line)
            is_flat = right == "0" and restriction.startswith(f"{BETWEEN_TERMS} + ")
            right = restriction.split(" + ", 1)[1] if is_flat else right + restriction
        if line.relation == "=+":
            right += f" + {self.signs['const']}"  # with no break, so never on a row of its own
        clauses = [f"{self.signs[line.relation]} {right}", *map(here, line.where)]
        return unbroken(left), joined(f",{BETWEEN_TERMS}{self.signs['gap']}", clauses)

    def _restriction(self, line: Line) -> str:
        """What follows a distribution, a density or its log that is 0 outside some relations."""
        ranges = as_ranges(line.within)
        if line.relation == "~":
            relations = ", ".join(unbroken(self(each)) for each in ranges)
            return BETWEEN_TERMS + self.signs["truncated"] + relations
        indicators = [Indicator(each) for each in ranges]
        if isinstance(line.left, Probability) and not line.left.log:
            return "".join(f" {self(each)}" for each in indicators)
        logs = (self(sp.log(each, evaluate=False)) for each in indicators)
        return "".join(f"{BETWEEN_TERMS} + {log}" for log in logs)

    def _component_in(self, line: Line) -> str:
        """The model's own letter for the length of a line's vectors, if the line leaves it free."""
        right = line.right.original if isinstance(line.right, Prepared) else line.right
        sides: list[Any] = [*getattr(line.left, "of", [line.left]), right]
        if self.model.is_flat or not all(isinstance(side, sp.Basic) for side in sides):
            return self.component
        sides = [side.xreplace(self.written_out) for side in sides]
        taken = {use for use in uses_within(sides) if is_letter(use)}
        for use in uses_within(sides):
            taken.update(letters_of(self.ordering.plates.get(use.name, ())))
        sizes = {part.args[0].rows for side in sides for part in side.atoms(Part)}
        letter = letter_for(sizes.pop(), taken, self.model) if len(sizes) == 1 else None
        return self.component if letter is None else letter.name

    def event(self, event: Probability) -> str:
        """Print `of | given`, where a data symbol stands for all its rows unless it is new."""

        def names(values: Sequence[Expr], row: str | None) -> list[str]:
            data = self.but(row=row)
            return [self(v) if self.ordering.latents_in(v) else data(v) for v in values]

        given = [self.signs["rest"]] if event.rest else names(event.given, "")
        if event.new and not event.left_out and set(event.of) & set(self.model.symbols("observed")):
            given[:0] = map(self.but(row=NEW), self._lags)
        whole = self.but(row="", left_out=event)
        given += map(whole, event.every)
        if event.component:
            given.append(self(Component(event.component)))
        is_one_row = event.left_out or event.rest
        sides = names(event.of, None if is_one_row else NEW if event.new else ""), given
        return f" {self.signs['|']} ".join(", ".join(side) for side in sides if side)

    def bounds(self, member: Member) -> str:
        """Print `0 < p < 1` or `s > 0`, or nothing if there are no bounds."""
        name, domain = self(member.symbol), member.domain
        low, high = (self.signs["<=" if closed else "<"] for closed in domain.closed)
        below = f"{name} {high} {self(domain.upper)}"
        if domain.lower.is_infinite:
            return "" if domain.upper.is_infinite else below
        if domain.upper.is_infinite:
            return f"{name} {self.signs['>=' if domain.closed[0] else '>']} {self(domain.lower)}"
        return f"{self(domain.lower)} {low} {below}"

    def _print_IndexRange(self, rows: IndexRange) -> str:
        between = [] if rows.last - rows.first == 1 else [self.signs["..."]]
        values = [self(rows.first), *between, unbroken(self(rows.last))]
        return f"{self(rows.index)} = {', '.join(values)}"

    def _print_Between(self, between: Expr) -> str:
        above, below = between.args
        upper = f"{self.signs[below.rel_op]} {self(below.rhs)}"
        return joined(f"{BETWEEN_TERMS} ", [self._print(above.reversed), upper])

    def _print_Prepared(self, prepared: Prepared) -> str:
        return self._print(prepared.shown)

    def _print_Density(self, density: Density) -> str:
        return self._print(density.definition)

    def _print_Component(self, component: Component) -> str:
        return self.signs["component"].format(component.number)

    def _print_ExpectedLog(self, left: ExpectedLog) -> str:
        return self.operator("E", self._print(left.density))

    def _print_Approximation(self, event: Probability) -> str:
        return self.but(density=self.approximation)._print_Probability(event)

    def _print_Probability(self, event: Probability) -> str:
        return f"{self.signs['log'] + ' ' if event.log else ''}{self.density}({self.event(event)})"
