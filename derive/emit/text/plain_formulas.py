"""Formulas as plain text."""

from __future__ import annotations

import re
from typing import Any

import sympy as sp
from sympy import Expr

from ...records.expressions import Dot, Indicator, OneHot
from ...records.family import Domain
from ...records.references import base_of
from ..typeset.breaking import BETWEEN_FACTORS, BETWEEN_TERMS, joined
from ..typeset.counts import count_vectors
from ..typeset.line_printer import LinePrinter
from ..typeset.logarithms import GammaFunction
from ..typeset.printer import WORDS
from ..typeset.rows import Rows, summed
from ..typeset.statements import (
    AUTHORS,
    BOUND,
    NEW,
    Definition,
    FamilyCall,
    Member,
    Weighted,
    component,
)


class Plain(LinePrinter):
    """Factors side by side, as on paper, or with the notation's `*` and `@` if `explicit`."""

    explicit = False
    signs = {sign: sign for sign in (*"=~<>|", "<=", ">=", "!=", "...", "log", "rest", "const")} | {
        "==": "=",
        "=+": "=",
        "propto": "is proportional to",
        "gap": "  ",
        "or": " or ",
        "truncated": " truncated to ",
        "component": "component {}",
    }

    def bracket(self, inside: str) -> str:
        return f"({inside})"

    def apply(self, function: str, *args: Any) -> str:
        return f"{function}({self.listed(map(self._print, args))})"

    def quotient(self, above: list[Expr], below: list[Expr]) -> str:
        if not below:
            return self._product(above)
        bare = len(below) == 1 and not isinstance(below[0], WORDS)
        under = self._product(below) if bare else self.bracket(self._product(below))
        if len(above) > 1 and isinstance(above[-1], sp.log):
            scale = self.quotient(above[:-1], below)
            return joined(self._times(" * "), [self.bracket(scale), self._print(above[-1])])
        return joined(f"{BETWEEN_TERMS} / ", [self._product(above), under])

    def raised(self, base: Expr, exponent: Expr) -> str:
        simple = exponent.is_Symbol or exponent.is_Integer
        index = self._print(exponent)
        return f"{self.base(base)}^{index if simple else self.bracket(index)}"

    def over(self, operator: str, body: Expr, rows: Rows) -> str:
        which = self.selection(rows)
        which = which if which.isidentifier() else f"{{{which}}}"
        return f"{operator}_{which}({self._print(body)})"

    def counted(self, rows: Rows) -> str:
        return f"#{{{self.selection(rows)}}}"

    def index(self, index: Expr) -> str:
        if isinstance(index, Indicator):
            return super().index(index.args[0])
        return super().index(index).replace(" - ", "-").replace(" + ", "+")

    def _times(self, sign: str) -> str:
        return BETWEEN_FACTORS + (sign if self.explicit else " ")

    def _product(self, factors: list[Expr]) -> str:
        scalars = [
            self.base(f)
            if isinstance(f, Dot) and len(factors) > 1 and not self.picked(f)
            else self.factor(f)
            for f in factors
            if not f.is_Matrix
        ]
        matrices = [self.factor(f) for f in factors if f.is_Matrix]
        word = [joined(self._times(" @ "), matrices)] if matrices else []
        word = [re.sub(r"'\W (?=[A-Za-z(])", "'", piece) for piece in word]  # X'X
        return joined(self._times(" * "), scalars + word) or "1"

    def _print_Symbol(self, symbol: Expr) -> str:
        counts, base = count_vectors(self.ordering.solution), base_of(symbol)
        if symbol in counts:
            return self._print_Vector(symbol)
        return self._named(symbol, counts.get(base, base).name, self.indices(symbol))

    def _named(self, symbol: Expr, name: str, indices: list[str]) -> str:
        if name.endswith("_" + "".join(indices)) and name not in self.model.variables:
            indices = []  # the count n_k says its index already
        name = name.lstrip(BOUND + AUTHORS) + (f"{{{mark}}}" if (mark := self.mark(symbol)) else "")
        indices += [NEW] * self.is_new(symbol) + [":"] * self.lacks_last_index(symbol)
        return f"{name}[{', '.join(indices)}]" if indices else name

    _print_MatrixSymbol = _print_Symbol

    def _print_Indicator(self, expr: Expr) -> str:
        return f"[{self._print(expr.args[0])}]"

    def _print_Atom(self, atom: Expr) -> str:
        return {sp.oo: "inf", -sp.oo: "-inf", sp.E: "exp(1)"}.get(atom, str(atom))

    def _print_log(self, expr: Expr) -> str:
        (value,) = expr.args
        if isinstance(value, GammaFunction) and len(value.args) == 1:
            return self.apply("loggamma", *value.args)
        return f"log({self.one_plus(value)})"

    def _print_GammaFunction(self, expr: Expr) -> str:
        return self.apply("gamma" if len(expr.args) == 1 else "multigamma", *expr.args)

    def _print_NormalCdf(self, expr: Expr) -> str:
        self.glossary.note("Phi", "Phi for the standard Normal distribution function")
        return self.apply("Phi", *expr.args)

    def _print_NormalMass(self, expr: Expr) -> str:
        self.glossary.note("mass", "mass(m, v, a, b) for the area of Normal(m, var=v) from a to b")
        return self.apply("mass", *expr.args)

    def _print_Normaliser(self, expr: Expr) -> str:
        key, *values = expr.args
        return self.apply("Z" + self.normaliser_number(key.name, "_{}"), *values)

    def _print_DefiniteIntegral(self, expr: Expr) -> str:
        return self.apply("integral", *expr.args)

    def _print_Series(self, expr: Expr) -> str:
        return self.apply("sum", *expr.args)

    def _print_Transpose(self, expr: Expr) -> str:
        return self.base(expr.arg) + "'"

    def _print_Dot(self, expr: Dot) -> str:
        left, right = self.dot_order(expr)
        return self.picked(expr) or f"{self.factor(left)} @ {self.factor(right)}"

    def _print_Identity(self, expr: Expr) -> str:
        return "I"

    def _print_OneMatrix(self, expr: Expr) -> str:
        return "1"

    def _print_ZeroMatrix(self, expr: Expr) -> str:
        return "0"

    def _print_Part(self, expr: Expr) -> str:
        (vector,) = expr.args
        if isinstance(vector, OneHot):
            return f"[{self._print(vector.args[0])} = {self.component}]"
        if (inner := component(vector)) != expr:
            return self.factor(inner)
        if count := count_vectors(self.ordering.solution).get(vector):
            return self._named(vector, count.name, [self.component])
        if self.lacks_last_index(vector):
            return f"{self._print(vector).removesuffix(':]')}{self.component}]"
        return f"{self.base(vector)}[{self.component}]".replace("][", ", ")

    def _print_Vector(self, expr: Expr) -> str:
        return f"each_{self.component}({self._print(component(expr))})"

    def _print_RowStack(self, expr: Expr) -> str:
        return self.but(row=None).over("stack", *summed(expr, self.model))

    def _print_FamilyCall(self, call: FamilyCall) -> str:
        args = (
            f"{keyword}={self(value)}" if keyword else self(value) for keyword, value in call.args
        )
        return f"{call.name}({self.listed(args)})" if call.args else call.name

    def _print_Weighted(self, mixture: Weighted) -> str:
        parts = (
            joined(self._times(" * "), [self.factor(weight), self(part)])
            for weight, part in mixture.parts
        )
        return f"Mixture({self.listed(parts)})"

    def _print_Definition(self, left: Definition) -> str:
        params = ", ".join(self(value) for _, value in left.call.args)
        return f"{left.call.name}({self(left.value)} | {params})"

    def _print_Member(self, member: Member) -> str:
        symbol, domain = member.symbol, member.domain
        notes = ["whole"] if domain.whole else []
        if symbol.is_Matrix:
            rows, cols = map(self, symbol.shape)
            notes.append(f"length {rows}" if symbol.cols == 1 else f"{rows} x {cols}")
        if domain.structure:
            notes.append("positive definite" if domain.structure == "definite" else "totals 1")
        if domain == Domain() and not notes:
            notes.append("real")
        values = ("" if domain.structure == "definite" else self.bounds(member)) or self(symbol)
        return f"{values} ({', '.join(notes)})" if notes else values
