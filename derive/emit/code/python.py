"""Expressions as Python, in the vocabulary of the runtime and with the model's own names."""

from __future__ import annotations

import keyword
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace

import sympy as sp
from sympy import Expr

from ...algebra import matrices as m
from ...algebra.components import has_parts
from ...algebra.symbols import by_name, symbols_of
from ...records import expressions as heads
from ...runtime.linalg import linear
from ...runtime.special import (
    bessels,
    compound,
    convergence,
    digammas,
    factorials,
    functions,
    half_steps,
    powers,
    rounding,
    trigonometry,
)
from ...runtime.variational import functions as of_fits
from ..typeset.order import Order, Rank, has_minus
from .heads import AtThreshold, CancellingSum, Primitive, primitive

_OPTIONAL_MODULES = (
    linear,
    convergence,
    powers,
    bessels,
    compound,
    digammas,
    factorials,
    half_steps,
    rounding,
    trigonometry,
    of_fits,
)
_SUM, _PRODUCT, _POWER, _ATOM = range(4)
_KEYWORDS_OF_METHODS = {"weights", "by", "groups", "improper"}
_FUNCTIONS = {
    sp.log: "log", sp.exp: "exp", sp.sin: "sin", sp.cos: "cos", sp.atan2: "atan2", sp.erf: "erf",
    sp.Abs: "absolute", sp.gamma: "gamma", sp.loggamma: "log_gamma", sp.zeta: "zeta",
    sp.besseli: "besseli", sp.besselk: "besselk", sp.Identity: "identity", sp.Inverse: "inverse",
    sp.OneMatrix: "ones", sp.ZeroMatrix: "zeros", heads.LogGamma: "log_gamma", heads.Dot: "dot",
    heads.LogMultiGamma: "log_multigamma", heads.LogDet: "log_det", heads.OneHot: "one_hot",
    heads.Diagonal: "diagonal", heads.Whitener: "whitener", heads.Digamma: "digamma",
    heads.MultiDigamma: "multidigamma", sp.floor: "floor", sp.ceiling: "ceiling",
}  # fmt: skip


class Scope:
    """The names of one generated module. Its own names step aside for the model's."""

    def __init__(self, names: Iterable[str], reserved: Iterable[str] = ()) -> None:
        names = sorted(set(names))
        self.taken, self.python = set(names), {name: name for name in names}
        for name in names:
            if keyword.iskeyword(name) or name in {*_KEYWORDS_OF_METHODS, *reserved}:
                self.python[name] = self.fresh(name)
        self.imports: dict[str, dict[str, str]] = {}
        self.working: dict[str, str] = {}  # what each name that only loops have was asked for as

    def aside(self, name: str) -> str:
        """`name`, with underscores until it is free."""
        while name in self.taken or keyword.iskeyword(name):
            name += "_"
        return name

    def fresh(self, name: str) -> str:
        self.taken.add(name := self.aside(name))
        return name

    def use(self, module: str, name: str) -> str:
        """Import a name, and say what it is called here."""
        names = self.imports.setdefault(module, {})
        if name not in names:
            names[name] = self.fresh(name)
        return names[name]

    def runtime(self, name: str) -> str:
        """Import a name that formulas use, from the module of the runtime that has it."""
        homes = (module for module in _OPTIONAL_MODULES if name in module.__all__)
        path = next(homes, functions).__name__
        return self.use(path.replace("derive.runtime", "_runtime"), name)


@dataclass(frozen=True)
class Python:
    """A printer. `spelt` overrides the text of some symbols, and `kernel` prints a normaliser."""

    scope: Scope
    order: Order
    kernel: Callable[[str, list[str]], str]
    spelt: Mapping[Expr, str] = field(default_factory=dict)

    def __call__(self, expr: Expr, level: int = _SUM) -> str:
        text, binding = self._print(expr)
        return text if binding >= level else f"({text})"

    def call(self, name: str, *args: Expr) -> str:
        return f"{self.scope.runtime(name)}({', '.join(map(self, args))})"

    def terms(self, total: CancellingSum) -> str:
        """A sum's terms as a tuple, for the runtime to add."""
        return as_tuple(map(self, total.args or [sp.S.Zero]))

    def _print(self, expr: Expr) -> tuple[str, int]:
        if expr in self.spelt:
            return self.spelt[expr], _ATOM
        if isinstance(expr, sp.Symbol | sp.MatrixSymbol):
            return self.scope.python.get(expr.name, expr.name), _ATOM
        if isinstance(expr, sp.Rel):
            return self._relation(expr), _SUM
        if isinstance(expr, heads.Listed):
            return self._print(expr.as_sum())
        if expr.is_Atom:
            return self._number(expr)
        if isinstance(expr, sp.Add | sp.MatAdd):
            return self._sum(expr)
        if isinstance(expr, sp.MatMul):
            return self._matrix_product(expr), _SUM if has_minus(expr) else _PRODUCT
        if isinstance(expr, sp.Mul | sp.Pow):
            return self._product(expr)
        return self._function(expr), _ATOM

    def comparison(self, relation: sp.Rel) -> str:
        """A relation between whole numbers, or an inequality, with no allowance for rounding."""
        if relation.lhs.is_number and not relation.rhs.is_number:
            relation = relation.reversed
        return f"{self(relation.lhs)} {relation.rel_op} {self(relation.rhs)}"

    def _relation(self, relation: sp.Rel) -> str:
        log = relation.lhs.args[0] if isinstance(relation.lhs, sp.exp) else None
        if isinstance(log, heads.LogDet) and relation.rhs == 0:  # positive by more than rounding
            return self.call("is_definite", log.args[0])
        if isinstance(relation, sp.Eq):  # to within the rounding of a sum of fractions
            return f"{self.call('absolute', relation.lhs - relation.rhs)} < 1e-9"
        return self.comparison(relation)

    def _number(self, number: Expr) -> tuple[str, int]:
        if number is sp.nan:
            return self.scope.use("math", "nan"), _ATOM
        if number.is_negative or number == -sp.oo:
            return f"-{self(-number, _PRODUCT)}", _SUM
        if number in (sp.pi, sp.oo):
            return self.scope.runtime("pi" if number == sp.pi else "inf"), _ATOM
        if number.is_Rational and max(number.p, number.q) < 10**6:
            return (
                (str(number.p), _ATOM) if number.q == 1 else (f"{number.p} / {number.q}", _PRODUCT)
            )
        return repr(float(number)), _ATOM

    def _sum(self, total: Expr) -> tuple[str, int]:
        terms, text = self.order.terms(total), ""
        seen = [term for term in terms if self.order.rank(term) >= Rank.COUNT]
        if total.is_Add and 1 < len(seen) < len(terms) and any(map(has_minus, seen)):
            # b + (n - y_sum): the data cancel first, so that a tiny b is not lost
            return f"{self(total - sp.Add(*seen))} + ({self(sp.Add(*seen))})", _SUM
        for term in terms:
            if text and has_minus(term):
                text += f" - {self(m.times(-m.ONE, term), _PRODUCT)}"
            else:
                text += f" + {self(term, _PRODUCT)}" if text else self(term)
        return text, _SUM

    def _product(self, product: Expr) -> tuple[str, int]:
        number, roots = sp.S.One, []
        above: list[str] = []
        below: list[str] = []
        for factor in self.order.factors(product):
            base, exponent = factor.args if factor.is_Pow else (factor, sp.S.One)
            if base.is_Add and exponent == 1:  # (df + 1) / 2, not (df / 2 + 1 / 2)
                content, base = base.primitive()
                sense = -1 if all(map(has_minus, base.args)) else 1
                number, base = number * content * sense, base * sense
            if factor.is_Rational:
                number *= factor
            elif abs(exponent) == sp.S.Half:
                roots.append(base ** (2 * exponent))
            elif exponent.is_Integer:
                text = (
                    self(base, _ATOM) + f"**{abs(exponent)}"
                    if abs(exponent) > 1
                    else self(base, _POWER)
                )
                (above if exponent > 0 else below).append(text)
            else:
                above.append(self.call("power", base, exponent))
        if roots:
            inverted = all(root.is_Pow and root.exp == -1 for root in roots)
            inside = sp.Mul(
                *(root.base if inverted else root for root in roots), evaluate=len(roots) < 2
            )
            (below if inverted else above).append(self.call("sqrt", inside))
        above = [self(sp.Integer(abs(number.p)))] * (abs(number.p) != 1) + above
        below = [self(sp.Integer(number.q))] * (number.q != 1) + below
        text = " * ".join(above) or "1"
        if below:
            text += f" / {below[0]}" if len(below) == 1 else f" / ({' * '.join(below)})"
        if number < 0:
            return f"-{text}", _SUM
        return text, _POWER if len(above) == 1 and not below else _PRODUCT

    def _matrix_product(self, product: Expr) -> str:
        scalar, word = m.as_product(product)
        if halves := m.as_gram(word):
            text = self.call("gram", *halves[: 1 if halves[1] == 1 else 2])
        else:
            text = " @ ".join(self(atom, _ATOM) for atom in word or [sp.Identity(product.rows)])
        if scalar in (1, -1):
            return text if scalar == 1 else f"-{text}"
        numerator, denominator = sp.fraction(scalar)
        if numerator == 1:
            return f"{text} / {self(denominator, _POWER)}"
        text = text if halves or len(word) < 2 else f"({text})"
        return f"{self(scalar, _SUM if scalar.is_Mul else _PRODUCT)} * {text}"

    def _function(self, expr: Expr) -> str:
        args = expr.args
        match expr:
            case Primitive():
                return self.call(args[0].name, *args[1:])
            case CancellingSum():
                symbols = by_name(symbols_of(expr))
                names = {s: re.sub(r"\W+", "_", self(s)) for s in symbols}
                terms = replace(self, spelt={**self.spelt, **names}).terms(expr)
                add = self.scope.use("_runtime.core.inner_sums", "sum_of_terms")
                function = f"lambda {', '.join(names.values())}: {terms}"
                return f"{add}({function}, {as_tuple(map(self, symbols))})"
            case AtThreshold():
                return f"{self(args[0])}({self(args[1])})"
            case heads.Indicator():
                indicator = self.scope.use("_runtime.data.indexing", "indicator")
                return f"{indicator}({self.comparison(args[0])})"
            case heads.LogNormaliser():
                return self.kernel(args[0].name, [self(arg) for arg in args[1:]])
            case sp.Transpose():
                return f"{self(args[0], _ATOM)}.T"
            case heads.Part():
                return f"{self(args[0], _ATOM)}.parts"
            case heads.Total() if tallies := expr.atoms(heads.Tallied):
                add = self.scope.use("_runtime.data.tallies", "over_tally")
                return f"{add}({self(*tallies)}, {self(_across(args[0]))})"
            case heads.Total() | heads.Each():
                return self.call("vector" if expr.is_Matrix else "total", _across(args[0]))
            case heads.Square() if isinstance(args[0], sp.Identity):
                return self.call("trace", *(arg if arg.is_Matrix else args[0] for arg in args[1:]))
            case heads.Square():
                return self.call("square", *args[: 3 if args[2] != 1 else 2 if args[1] != 1 else 1])
            case sp.Max() | sp.Min():
                name = "maximum" if isinstance(expr, sp.Max) else "minimum"
                first, *others = sorted(args, key=lambda arg: (self.order.rank(arg), str(arg)))
                return self.call(name, first, expr.func(*others))
            case sp.factorial() | sp.beta() | sp.binomial():
                return self(expr.rewrite(sp.gamma), _ATOM)
            case sp.ZeroMatrix() if expr.cols != 1:
                pass
            case sp.Identity() | sp.Inverse() | sp.OneMatrix() | sp.ZeroMatrix():
                args = args[:1]
        return self.call(_FUNCTIONS[type(expr)], *args)


def as_tuple(items: Iterable[str]) -> str:
    items = list(items)
    return f"({', '.join(items)}{',' * (len(items) == 1)})"


def _across(expr: Expr) -> Expr:
    """A formula for each component, with its scalars given an axis to meet the components'."""
    if not has_parts(expr):
        return expr if expr.is_number or not isinstance(expr, Expr) else primitive("across", expr)
    if isinstance(expr, heads.Part):
        return expr
    return expr.func(*(_across(arg) if isinstance(arg, Expr) else arg for arg in expr.args))
