"""Special functions and other notation as LaTeX. Each use is noted for the document's glossary."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import sympy as sp
from sympy import Expr

from ...records.expressions import Each
from ..typeset.breaking import unbroken
from ..typeset.normal_areas import NormalMass
from ..typeset.rows import Rows
from ..typeset.statements import BOUND, bound, component
from .formulas import Mathematics

_PHRASES = {
    "gamma": r"$\Gamma$ for the gamma function",
    "beta": r"$\mathrm{B}$ for the beta function",
    "det": r"$\lvert \cdot \rvert$ for a matrix's determinant",
    "norm": r"$\lVert \cdot \rVert$ for the Euclidean norm",
    "tr": r"$\operatorname{tr}$ for the trace",
    "diag": r"$\operatorname{diag}$ for the matrix with a given diagonal",
    "atan2": r"$\operatorname{atan2}$ for the two-argument arctangent (ordinate first)",
    "erf": r"$\operatorname{erf}$ for the error function",
    "erfc": r"$\operatorname{erfc}$ for the complementary error function",
    "zeta": r"$\zeta$ for the zeta function",
}
_OPERATORS = {
    "E": "an expectation under the approximation ${}$",
    "Var": "a variance",
    "Cov": "a covariance matrix",
}
_BESSEL_KINDS = {
    "I": "modified Bessel function of the first kind",
    "K": "modified Bessel function of the second kind",
    "J": "Bessel function of the first kind",
    "Y": "Bessel function of the second kind",
}


class Functions(Mathematics):
    """Prints the heads that a reader needs defined.

    Attributes:
        varying: for each normalising constant's key, the places of the arguments to show.
    """

    varying: Mapping[str, Sequence[int]] = {}

    def explain(self, subject: str, shown: str, meaning: str, *scripts: Expr) -> str:
        """Put notation in the glossary, and return it. Scripts from the model are preferred."""
        is_local = any(s.name.startswith(BOUND) for each in scripts for s in each.free_symbols)
        self.glossary.note(subject, f"${unbroken(shown)}$ for {meaning}", for_now=is_local)
        return shown

    def apply(self, function: str, *args: Any) -> str:
        if phrase := _PHRASES.get(function):
            self.glossary.note(phrase, phrase)
        return super().apply(function, *args)

    def counted(self, rows: Rows) -> str:
        return self.explain("count", r"\#", "the size of a set") + rf"\{{{self.selection(rows)}\}}"

    def operator(self, name: str, inside: str) -> str:
        head = r"\mathbb{E}" if name == "E" else rf"\operatorname{{{name}}}"
        self.explain(name, head, _OPERATORS[name].format(self.approximation))
        return head + self.bracket(inside, "[", "]")

    def _called(self, name: str, *args: Expr) -> str:
        return name + self.bracket(self.listed(map(self._print, args)))

    def _print_Indicator(self, expr: Expr) -> str:
        self.explain("indicator", r"\mathbb{I}[\cdot]", "the indicator of a condition")
        return r"\mathbb{I}" + self.bracket(self._print(expr.args[0]), "[", "]")

    def _print_GammaFunction(self, expr: Expr) -> str:
        value, *size = expr.args
        if not size:
            return self.apply("gamma", value)
        name, meaning = rf"\Gamma_{self._script(size[0])}", "the multivariate gamma function"
        return self._called(self.explain("multigamma", name, meaning, *size), value)

    def _print_Digamma(self, expr: Expr) -> str:
        value, *size = expr.args
        name, gamma = self.names.unused(r"\psi", r"\Psi", r"\digamma"), r"\Gamma"
        if size:
            name, gamma = (f"{each}_{self._script(size[0])}" for each in (name, gamma))
        self.explain(type(expr).__name__, name, rf"the derivative of $\log {gamma}$")
        return self._called(name, value)

    _print_MultiDigamma = _print_Digamma

    def _print_BesselBase(self, expr: Expr) -> str:
        letter = type(expr).__name__[-1].upper()
        name, kind = f"{letter}_{self._script(expr.order)}", _BESSEL_KINDS[letter]
        phrase = f"${name}$ for the {kind} of order ${self._limit(expr.order)}$"
        self.glossary.note(kind, phrase)
        return self._called(name, expr.argument)

    def _print_Normaliser(self, expr: Expr) -> str:
        key, *values = expr.args
        name = self.names.unused("Z", "C", r"\mathcal{Z}")
        name += self.normaliser_number(key.name, "_{{{}}}")
        shown = [values[place] for place in self.varying.get(key.name, range(len(values)))]
        return self._called(name, *shown) if shown else name

    def _print_NormalCdf(self, expr: Expr) -> str:
        name = self.names.unused(r"\Phi", r"F_{\mathcal{N}}")
        self.explain("Phi", name, "the standard Normal distribution function")
        return self._called(name, expr.args[0])

    def _print_NormalMass(self, expr: Expr) -> str:
        own = (bound(sp.Symbol(name, positive=True)) for name in ("mean", "sd", "lower", "upper"))
        centre, sd, lower, upper = own
        inline = self.but(small=True)
        meaning = inline(NormalMass(centre, sd**2, lower, upper).area)
        self.explain("mass", inline._mass(centre, sd**2, lower, upper), f"${unbroken(meaning)}$")
        return self._mass(*expr.args)

    def _mass(self, centre: Expr, variance: Expr, lower: Expr, upper: Expr) -> str:
        ends = f"_{{[{self._limit(lower)}, {self._limit(upper)}]}}"
        return self._called(self.names.unused(r"\Phi", "F") + ends, centre, variance)

    def _print_Diagonal(self, expr: Expr) -> str:
        """A vector that is given by its components has their letter below the operator."""
        if not (vector := expr.args[0]).has(Each):
            return self.apply("diag", vector)
        name = rf"\operatorname{{diag}}_{{{self.component}}}"
        self.explain(
            "diag by", name, f"the diagonal matrix with an entry for each ${self.component}$"
        )
        return self._called(name, component(vector))

    def _print_Identity(self, expr: Expr) -> str:
        return self.explain("identity", r"\mathbf{I}", "the identity matrix")

    def _print_OneMatrix(self, expr: Expr) -> str:
        return self.explain("ones", r"\mathbf{1}", "a vector of ones")

    def _print_ZeroMatrix(self, expr: Expr) -> str:
        return r"\mathbf{0}"
