"""Distributions and domains as LaTeX."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace

import sympy as sp

from ...families import BUILTIN
from ...families.point import POINT
from ...records.explanation import Approximation, Probability
from ...records.expressions import Listed
from ...records.family import Domain, Family
from ...records.solution import Solution
from ..typeset.breaking import BETWEEN_TERMS, joined, unbroken
from ..typeset.decimals import decimals_alike
from ..typeset.rows import IndexRange
from ..typeset.statements import Component, Definition, FamilyCall, Line, Member, Weighted
from .families import arguments, family_name, has_subscript
from .functions import Functions
from .spelling import word

_IN_WORDS = {"t": r"\mathrm{St}", r"\delta": r"\mathrm{Point}"}  # if the model has the letter


class Typeset(Functions):
    """Prints all that a `Line` or a sentence can hold.

    Attributes:
        spellings: the parameterisation in which each family is written, keyed by its first.
    """

    spellings: Mapping[Family, Family] = {}

    def __init__(self, solution: Solution, symbols: Mapping[str, str]) -> None:
        model = solution.model
        families = {*BUILTIN, *(family.name for family in model.families)} - set(model.variables)
        self._family_names = {name: symbols[name] for name in symbols if name in families}
        super().__init__(
            solution, {name: symbols[name] for name in symbols if name not in families}
        )

    def sides(self, line: Line) -> tuple[str, str]:
        """A statement of the model keeps its conditioning, and says if its rows are independent."""
        if isinstance(line.left, Approximation) and isinstance(line.right, FamilyCall):
            line = replace(line, relation="=", right=Definition(line.left.of[0], line.right))
        left, right = super().sides(line)
        if line.relation == "~" and line.given:
            left += r" \mid " + ", ".join(map(self, line.given))
        elif isinstance(line.left, Probability) and line.given:
            left = self(replace(line.left, given=line.given))
        if line.relation == "~" and line.repeats:
            right = right.replace(r"\sim", rf"\overset{{\text{{{line.repeats}}}}}{{\sim}}", 1)
        return left, right

    def _family(self, call: FamilyCall, at: str = "") -> str:
        """A named family with its arguments, after the value `at` which its density is taken."""
        assert call.family
        args = list(arguments(call, self.spellings.get(call.family.first_spelling)))
        name = self._family_names.get(call.name) or family_name(call.family)
        name = self.names.unused(name, _IN_WORDS[name]) if name in _IN_WORDS else name
        if call.family is POINT:
            self.explain("point", name, "the point mass at its subscript")
        if has_subscript(call.family):
            name = f"{{{name}}}" if "_" in name else name
            name += f"_{{{unbroken(self.but(small=True)(args.pop(0)))}}}"
        if len(args) == 1 and isinstance(args[0], Listed):  # one pair of brackets will do
            args = list(args[0].entries)
        inside = self.listed(map(self, args))
        inside = rf"{at} \mid {inside}" if at and inside else at or inside
        return name + (self.bracket(inside) if inside else "")

    def _print_FamilyCall(self, call: FamilyCall) -> str:
        if call.family:
            return self._family(call)
        if not call.args:
            return word(call.name)
        (_, inner), options = call.args[0], dict(call.args[1:])
        if call.name == "Truncated":
            lower, upper = options.get("lower", -sp.oo), options.get("upper", sp.oo)
            within = Domain(lower, upper, (not lower.is_infinite, not upper.is_infinite))
            words = r"\text{ truncated to }" + unbroken(self._interval(within))
        elif call.name == "RightCensored":
            words = rf"\text{{ right-censored if }} {self(options['event'])} = 0"
        else:
            return word(call.name) + self.bracket(self(inner))
        return joined(f"{BETWEEN_TERMS} ", [self(inner), words])

    def _print_Weighted(self, mixture: Weighted) -> str:
        weights = decimals_alike([self.prepared(w) for w, _ in mixture.parts], self.model.text)
        pairs = zip(weights, mixture.parts, strict=True)
        parts = (rf"{self.factor(weight)}\, {self(part)}" for weight, (_, part) in pairs)
        return joined(f"{BETWEEN_TERMS} + ", parts)

    def _print_IndexRange(self, rows: IndexRange) -> str:
        """In a sentence, braces keep a range's values on one line."""
        index, values = super()._print_IndexRange(rows).split(" = ", 1)
        return f"{index} = {{{values}}}" if self.small else f"{index} = {values}"

    def _print_Probability(self, event: Probability) -> str:
        if self.density not in ("p", self.approximation):
            self.explain("density", self.density, "a density or a mass function")
        return super()._print_Probability(event)

    def event(self, event: Probability) -> str:
        if event.rest:
            self.glossary.note("rest", "``rest'' for the data and all the other latent variables")
        return super().event(event)

    def _print_Component(self, component: Component) -> str:
        shown = super()._print_Component(component)
        meaning = f"the event that component {component.number} of the prior holds (and so on)"
        return self.explain("component", shown, meaning)

    def _print_Definition(self, left: Definition) -> str:
        return self._family(left.call, self(left.value))

    def _print_Member(self, member: Member) -> str:
        symbol, domain = member.symbol, member.domain
        shape = symbol.shape if symbol.is_Matrix else ()
        sizes = r" \times ".join(self(size) for size in shape if size != 1)
        if domain.structure == "definite":
            cone = rf"\mathbb{{S}}_{{++}}^{self._script(symbol.rows)}"
            self.explain("definite", cone, f"the positive definite ${sizes}$ matrices", *shape)
            return rf"{self(symbol)} \in {cone}"
        if domain.structure == "simplex":
            name = self.names.unused(r"\Delta", r"\mathcal{S}")
            name += f"^{self._script(symbol.rows - 1)}"
            self.explain("simplex", name, f"the simplex of ${sizes}$ probabilities", *shape)
            return rf"{self(symbol)} \in {name}"
        is_range = self.small and not (domain.lower.is_infinite or domain.upper.is_infinite)
        if not (domain.whole or shape or is_range) and (bounds := self.bounds(member)):
            return bounds
        values = self._set(member) + (f"^{{{sizes}}}" if sizes else "")
        is_breakable = self.small and re.search("[-+]", values)  # a sentence could break there
        return rf"{self(symbol)} \in " + (f"{{{values}}}" if is_breakable else values)

    def _interval(self, domain: Domain) -> str:
        left, right = "(["[domain.closed[0]], ")]"[domain.closed[1]]
        return f"{left}{self(domain.lower)}, {self(domain.upper)}{right}"

    def _set(self, member: Member) -> str:
        domain = member.domain
        lower, upper, (has_lower, has_upper) = domain.lower, domain.upper, domain.closed
        if lower.is_infinite and upper.is_infinite:
            return r"\mathbb{Z}" if domain.whole else r"\mathbb{R}"
        if not domain.whole:
            return self._interval(domain)
        first, last = lower + (0 if has_lower else 1), upper - (0 if has_upper else 1)
        start = [] if lower.is_infinite else [self(first), self(first + 1)]
        if start and self.prepared(first).is_Symbol:
            start[1] = f"{start[0]} + 1"
        if self.prepared(first).has(sp.Max) and last != first + 2:  # too long to write twice
            start = start[:1]
        rest = [r"\dots"] * (last != first + 2) + ([] if upper.is_infinite else [self(last)])
        return self.bracket(self.listed(start if last == first + 1 else start + rest), r"\{", r"\}")
