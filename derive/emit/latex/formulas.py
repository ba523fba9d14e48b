"""Formulas as LaTeX that needs only amsmath and amssymb."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import sympy as sp
from sympy import Expr

from ...records.expressions import Dot, Indicator, OneHot, Square
from ...records.references import base_of
from ...records.solution import Solution
from ..typeset.breaking import BETWEEN_FACTORS, BETWEEN_TERMS, joined, unbroken
from ..typeset.index_printer import IndexPrinter
from ..typeset.line_printer import LinePrinter
from ..typeset.logarithms import Determinant
from ..typeset.order import OPERATORS, Order
from ..typeset.printer import WORDS
from ..typeset.rows import IndexRange, Rows, summed
from ..typeset.statements import component
from ..typeset.unevaluated import negated, power, product
from .names import Names
from .spelling import Symbol
from .width import width

_FENCES = {"abs": (r"\lvert ", r"\rvert "), "norm": (r"\lVert ", r"\rVert ")}
_FENCES["det"] = _FENCES["abs"]
_FUNCTIONS = {
    **{name: "\\" + name for name in ("exp", "sin", "cos", "max", "min", "zeta")},
    "gamma": r"\Gamma",
    "beta": r"\mathrm{B}",
}
_OPEN_ENDED = (sp.log, *OPERATORS)  # these would swallow a factor or an exponent after them

_SET_APART = r"\\(mathrm|text|Gamma|mid)|!"  # factors that take a thin space
_UNBREAKABLE = 75.0  # in points: a bracket with less in it stays on one row
_FRACTION = 1.3  # times `widest`: a fraction has a line to itself sooner than it takes a slash


def _adjacent(factors: Iterable[str]) -> str:
    return joined(f"{BETWEEN_FACTORS} ", factors)


class Mathematics(LinePrinter):
    """Prints expressions as LaTeX.

    Attributes:
        small: inside a fraction, a script or a sentence, where a fraction takes a slash.
        widest: in points. A fraction, root or exponent cannot break, so a wider one is recast.
        shorthands: the spelling of the symbols that stand for parts of a long formula.
    """

    shorthands: Mapping[Expr, str] = {}
    small = False
    widest = 210.0
    signs = {sign: sign for sign in "=<>"} | {
        "==": "=",
        "=+": "=",
        "~": r"\sim",
        "<=": r"\le",
        ">=": r"\ge",
        "!=": r"\ne",
        "|": r"\mid",
        "propto": r"\propto",
        "...": r"\dots",
        "log": r"\log",
        "rest": r"\text{rest}",
        "const": r"\text{const}",
        "or": r" \text{ or } ",
        "truncated": r" \text{ truncated to } ",
        "gap": r" \quad ",
        "component": r"\mathcal{{M}}_{{{}}}",
    }

    def __init__(self, solution: Solution, symbols: Mapping[str, str]) -> None:
        super().__init__(Order(solution))
        self.names = Names(solution, symbols)
        self._printed: dict[tuple[Any, ...], str] = {}
        stacks = (r for r in solution.reductions if r.method == "factor" and r.weight == 1)
        # The names whose elements, taken together, are bold.
        self._vectors = {value for stack in stacks for value in stack.values if value.is_Symbol}
        latents = self.model.having("latent")
        self._vectors |= {z.symbol for z in latents if z.plates and not z.domain.whole}
        self._replicates = {f"{seen.name}_new" for seen in solution.once}
        self.density = self.names.unused("p", "f", r"\mathrm{p}")
        self.approximation = self.names.unused("q", "g", r"\mathrm{q}")

    def _print(self, expr: Any, **options: Any) -> str:
        """A sum or a product is printed once in each setting, though it is tried in many places."""
        if not isinstance(expr, sp.Add | sp.Mul | sp.Pow):
            return super()._print(expr, **options)
        place = self.row, self.left_out, self.component, self.running, *self.at.items()
        key = expr, self.small, self.widest, place, (*self.shorthands.items(),), *self.written_out
        if key not in self._printed:
            self._printed[key] = super()._print(expr, **options)
        return self._printed[key]

    def bracket(self, inside: str, left: str = "(", right: str = ")") -> str:
        """Brackets of a fixed size, since a line cannot break between \\left and \\right."""
        if width(whole := unbroken(inside)) < _UNBREAKABLE:
            inside = whole
        tall = not self.small and re.search(r"\\(frac|binom|sum|prod|int_|bigg)", inside)
        size = "bigg" if tall else "big" if "(" in inside else ""
        return rf"\{size}l{left}{inside}\{size}r{right}" if size else left + inside + right

    def apply(self, function: str, *args: Any) -> str:
        if function == "sqrt":
            if args[0].is_Symbol and (variance := self._symbol(args[0])).squared:
                return str(replace(variance, squared=False))
            inside = unbroken(self._print(args[0]))
            fits = width(inside) < self.widest
            return rf"\sqrt{{{inside}}}" if fits else self.raised(args[0], sp.S.Half)
        inside = self.listed(map(self._print, args))
        if function in _FENCES:
            return self.bracket(inside, *_FENCES[function])
        return _FUNCTIONS.get(function, rf"\operatorname{{{function}}}") + self.bracket(inside)

    def quotient(self, above: list[Expr], below: list[Expr]) -> str:
        if not below:
            return self._product(above)
        after = [factor for factor in above if self._stands_aside(factor, above, below)]
        above = [factor for factor in above if factor not in after]
        if kernels := [factor for factor in below if self._is_long_power(factor)]:
            after += [power(kernel.base, negated(kernel.exp)) for kernel in kernels]
            if not (below := [factor for factor in below if factor not in kernels]):
                return self._product([*above, *after])
        small, room = self.but(small=True), _FRACTION * self.widest

        def fits(factors: list[Expr]) -> bool:
            return width(unbroken(small._whole(factors))) <= room

        if not self.small and below[1:] and not fits(below):  # two fractions, not one slash
            cut, half = (len(above) + 1) // 2, len(below) // 2
            pair = (above[:cut], below[:half]), ([*above[cut:], *after], below[half:])
            return _adjacent(self.quotient(*each) for each in pair)
        while not self.small and fits(below) and not fits(above):  # the widest go after the bar
            after.insert(0, max(above, key=lambda factor: width(unbroken(small.factor(factor)))))
            above.remove(after[0])
        top, bottom = (unbroken(small._whole(factors)) for factors in (above, below))
        if self.small or max(width(top), width(bottom)) > room:
            bare = len(below) == 1 and not isinstance(below[0], _OPEN_ENDED + WORDS)
            under = self._product(below) if bare else self.bracket(self._whole(below))
            factors = [*above, *after]
            over = self._product(factors)
            if factors and isinstance(factors[-1], _OPEN_ENDED):
                return _adjacent([self.bracket(self.quotient(above, below)), self._product(after)])
            return joined(f"{BETWEEN_TERMS}/", [over, under])
        fraction = rf"\frac{{{top}}}{{{bottom}}}"
        return _adjacent([fraction, self._product(after)]) if after else fraction

    def raised(self, base: Expr, exponent: Expr) -> str:
        index = self._script(exponent)
        if width(index) > self.widest:
            return self.apply("exp", product([exponent, sp.log(base, evaluate=False)]))
        if exponent == 2 and base.is_Symbol and self._print(base).endswith("^*"):
            return str(replace(self._symbol(base), squared=True))
        return f"{self.base(base)}^{index}"

    def base(self, expr: Expr) -> str:
        printed = super().base(expr)
        scripted = expr.is_symbol and "^" in printed
        loose = scripted or isinstance(expr, (sp.log, sp.factorial))
        return self.bracket(printed) if loose else printed

    def over(self, operator: str, body: Expr, rows: Rows) -> str:
        if operator not in ("sum", "prod") or rows.conditions:
            which = self.but(small=True).selection(rows).replace(" : ", r" :\, ")
            return rf"\{operator}_{{{which}}} {self.factor(body)}"
        signs = " ".join(
            rf"\{operator}_{{{self._print(r.index)}={self._limit(r.first)}}}^{self._script(r.last)}"
            for r in rows.ranges
        )
        beside = self.but(widest=self.widest - width(signs) / 2)
        return f"{signs} {beside.factor(body)}"

    def index(self, index: Expr) -> str:
        return IndexPrinter.index(self.but(small=True), index)

    def _limit(self, expr: Expr) -> str:
        return unbroken(self.but(small=True)._print(expr))

    def _script(self, expr: Expr) -> str:
        printed = self._limit(expr)
        return printed if len(printed) == 1 else f"{{{printed}}}"

    def _whole(self, factors: list[Expr]) -> str:
        """A product that needs no brackets of its own, as above or below a fraction's bar."""
        return self._print(factors[0]) if len(factors) == 1 else self._product(factors)

    def _product(self, factors: list[Expr]) -> str:
        printed = [self.factor(factor) for factor in factors]
        for place, factor in enumerate(factors[:-1]):
            if isinstance(factor, _OPEN_ENDED):
                printed[place] = self.bracket(printed[place])
            elif printed[place + 1].startswith(r"\log"):  # TeX spaces an operator itself
                continue
            elif re.search(_SET_APART, printed[place] + printed[place + 1][:16]):
                printed[place] += r"\,"
        return _adjacent(printed) or "1"

    def _is_long_power(self, factor: Expr) -> bool:
        """Whether a divisor reads better with a negative exponent, as a Student t's kernel does."""
        if not factor.is_Pow or factor.exp.is_Number:
            return False
        base = factor.base.args[0] if isinstance(factor.base, Determinant) else factor.base
        return isinstance(base, sp.Add) and (
            r"\frac" in (printed := self._print(factor)) or width(printed) > self.widest / 2
        )

    def _stands_aside(self, factor: Expr, above: list[Expr], below: list[Expr]) -> bool:
        """Whether a factor reads better after a fraction than on top of it."""
        if factor.is_Matrix:
            return above != [factor] or not factor.is_symbol
        if isinstance(factor, sp.exp):
            return width(self._print(factor)) > self.widest / 2 or r"\frac" in self._print(factor)
        if isinstance(factor, sp.binomial):
            return not any(isinstance(each, sp.binomial) for each in below)
        if isinstance(factor, (*_OPEN_ENDED, Square)):
            return True
        bracketed = (factor.base if factor.is_Pow else factor).is_Add
        tall = re.search(r"\\frac|\\sum", self._print(factor)) if bracketed else None
        return bool(tall) or (bracketed and factor.is_Pow and any(f.is_Symbol for f in above))

    def _symbol(self, symbol: Expr) -> Symbol:
        name = self.names[base_of(symbol)]
        if self.lacks_last_index(symbol) or (self.row == "" and symbol in self._vectors):
            name = name.bold()
        elif not symbol.is_Matrix and symbol != base_of(symbol):
            name = name.unbold()
        if self.is_new(symbol) or symbol.name in self._replicates:
            self.glossary.remark("new", "A tilde marks what belongs to a new observation.")
        if self.is_new(symbol) and (group := self.names.new_group(symbol)):
            self.glossary.note(symbol.name, f"${group}$ for the ${name}$ of a new observation")
            name = group
        elif self.is_new(symbol):
            name = name.accented("tilde")
        elif self.row == "" and not self.indices(symbol) and self.but(row=None).indices(symbol):
            words = f"A name without its index, such as ${name}$, stands for all its elements."
            self.glossary.remark("all", words)
        if mark := self.mark(symbol):
            name = replace(name, mark=",".join(filter(None, [name.mark, mark])))
        return name.indexed(*self.indices(symbol))

    def _print_Symbol(self, symbol: Expr) -> str:
        if latents := self.ordering.arguments.get(symbol):
            return f"{self._symbol(symbol)}({', '.join(map(self._print, latents))})"
        return self.shorthands.get(symbol) or str(self._symbol(symbol))

    _print_MatrixSymbol = _print_Symbol

    def _print_Atom(self, atom: Expr) -> str:
        return sp.latex(atom)

    def _print_Float(self, number: Expr) -> str:
        digits, _, exponent = super()._print_Float(number).partition("e")
        if not exponent:
            return digits
        return ("" if digits == "1" else rf"{digits} \times ") + f"10^{{{int(exponent)}}}"

    def _print_log(self, expr: Expr) -> str:
        (value,) = expr.args
        inside = self.one_plus(value)
        one_fraction = inside.startswith(r"\frac") and inside == unbroken(inside)
        loose = isinstance(value, (sp.Add, sp.Mul, sp.Pow, *_OPEN_ENDED))
        loose |= value.is_Number and not value.is_Integer
        loose |= isinstance(value, sp.factorial) and value.args[0].is_Add  # not (log x)!
        if loose and not one_fraction:
            return r"\log" + self.bracket(inside)
        return rf"\log {inside}"

    def _print_factorial(self, expr: Expr) -> str:
        return self.base(expr.args[0]) + "!"

    def _print_binomial(self, expr: Expr) -> str:
        top, bottom = (unbroken(self._print(arg)) for arg in expr.args)
        return rf"\binom{{{top}}}{{{bottom}}}"

    def _print_DefiniteIntegral(self, expr: Expr) -> str:
        body, variable, lower, upper = expr.args
        limits = f"_{self._script(lower)}^{self._script(upper)}"
        return rf"\int{limits} {self.factor(body)} \,\mathrm{{d}}{self._print(variable)}"

    def _print_Series(self, expr: Expr) -> str:
        body, variable, first, last = expr.args
        return self.over("sum", body, Rows((IndexRange(variable, first, last),)))

    def _print_Transpose(self, expr: Expr) -> str:
        return self.base(expr.arg) + r"^\top"

    def _print_Dot(self, expr: Dot) -> str:
        left, right = self.dot_order(expr)
        return self.picked(expr) or self._product([sp.Transpose(left), right])

    def _print_Part(self, expr: Expr) -> str:
        (vector,) = expr.args
        if isinstance(vector, OneHot):
            return self._print(Indicator(self.is_component(vector)))
        if (inner := component(vector)) != expr:
            return self.factor(inner)
        if vector.is_symbol:
            return str(self._symbol(vector).unbold().indexed(self.component))
        return f"{self.bracket(self._print(vector))}_{{{self.component}}}"

    def _print_Vector(self, expr: Expr) -> str:
        return f"{self.bracket(self._print(component(expr)))}_{{{self.component}}}"

    def _print_RowStack(self, expr: Expr) -> str:
        body, rows = summed(expr, self.model)
        blocks = body.is_Matrix and body.rows != 1
        entry = body.T if body.is_Matrix and not blocks else body
        if rows.conditions or len(rows.ranges) > 1:
            self.glossary.remark(
                "stack", "Square brackets with a subscript stack the rows that it selects."
            )
            stack = self.bracket(self.but(row=None)._print(body), "[", "]")
            return f"{stack}_{{{self.selection(rows)}}}"
        [each] = rows.ranges
        first, last = (
            self.but(row=None, at={each.index: end})._print(entry)
            for end in (each.first, each.last)
        )
        if blocks:
            return self.bracket(joined(f";{BETWEEN_TERMS} ", [first, r"\dots", last]), "[", "]")
        return self.bracket(self.listed([first, r"\dots", last])) + r"^\top"
