"""How a formula is put together, whatever the notation. `text` and `latex` supply the spelling."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, ClassVar

import sympy as sp
from sympy import Expr

from ...records.expressions import Dot, Listed, OneHot, Part, RowMax, RowMin, RowStack, Square
from .breaking import BETWEEN_TERMS, joined, unbroken
from .counts import row_totals
from .expected import with_expectations
from .glossary import Glossary
from .index_printer import IndexPrinter
from .logarithms import antilog
from .normalisers import undefined_normalisers
from .order import LOGARITHMS, OPERATORS, Order, flat_factors, has_minus
from .rows import ComponentProduct, IndexRange, RowProduct, Rows, summed
from .tidying import tidied
from .unevaluated import negated, power, product, replaced

WORDS = (Dot, Square)  # scalars that are written as products of matrices
_FUNCTIONS = {"betafunction": "beta", "determinant": "det", "diagonal": "diag", "trace": "tr"}


def _without_double_fractions(expr: Expr) -> Iterator[Expr]:
    """A product's factors, with 1 / (a / b) as 1 / a and b."""
    for factor in flat_factors(expr):
        if not (factor.is_Pow and factor.exp == -1):
            yield factor
            continue
        for divisor in _without_double_fractions(factor.base):
            if divisor.is_Pow and has_minus(divisor.exp):
                yield power(divisor.base, negated(divisor.exp))
            else:
                yield 1 / divisor if divisor.is_Rational else power(divisor, -1)


class FormulaPrinter(IndexPrinter, ABC):
    """Prints expressions, with marks where a line may break.

    Attributes:
        written_out: the statistics to show as their definitions.
        signs: the spelling of each relation and separator.
        component: the letter that runs over the components of a vector.
        running: the letters of the sums over components that are open here.
        glossary: the notation that it and its copies have printed so far.
    """

    running: tuple[str, ...] = ()
    written_out: Mapping[Expr, Expr] = {}
    signs: ClassVar[Mapping[str, str]]

    def __init__(self, order: Order) -> None:
        super().__init__(order)
        model = order.model
        self.glossary = Glossary()
        letters = (plate.letter for plates in order.plates.values() for plate in plates)
        taken = {*model.variables, *model.abbreviations}
        taken |= {symbol.name for symbol in (*letters, *model.sizes)}
        self._spare_letters = [*(k for k in "kjlmrsuv" if k not in taken), "k'", "k''", "k'''"]
        self.component = self._spare_letters[0]
        self._totals = row_totals(order.solution)

    def __call__(self, value: Any) -> str:
        """Print an expression, or a record that holds some."""
        return self._print(self.prepared(value) if isinstance(value, Expr) else value)

    def prepared(self, expr: Expr) -> Expr:
        """An expression in the form in which it is shown here."""
        lacking = self.left_out.reduced if self.left_out else ()
        sizes = {total: size - int(total in lacking) for total, size in self._totals.items()}
        expr = replaced(expr.xreplace(sizes), self.written_out)
        return tidied(with_expectations(expr, self.ordering.solution), self.ordering)

    @abstractmethod
    def bracket(self, inside: str) -> str: ...

    @abstractmethod
    def apply(self, function: str, *args: Any) -> str: ...

    @abstractmethod
    def quotient(self, above: list[Expr], below: list[Expr]) -> str:
        """The product of the factors `above`, over that of those `below`."""

    @abstractmethod
    def raised(self, base: Expr, exponent: Expr) -> str: ...

    @abstractmethod
    def over(self, operator: str, body: Expr, rows: Rows) -> str:
        """The sum, max or min of `body` over some rows."""

    @abstractmethod
    def counted(self, rows: Rows) -> str:
        """The number of some rows."""

    def listed(self, items: Iterable[str]) -> str:
        """Arguments, between commas."""
        return joined(f",{BETWEEN_TERMS} ", items)

    def selection(self, rows: Rows) -> str:
        """Print `i : g[i] = j`. A range is said only if it leaves some of its letter's out."""
        here = self.but(row=None)
        origin = int(self.model.is_flat)
        starts = [sp.Ge(r.index, r.first) for r in rows.ranges if r.first > origin]
        letters = ", ".join(here(each.index) for each in rows.ranges)
        conditions = ", ".join(unbroken(here(c)) for c in (*starts, *rows.conditions))
        return f"{letters} : {conditions}" if conditions else letters

    def factor(self, expr: Expr) -> str:
        """Print one factor of a product."""
        loose = isinstance(expr, sp.Add) or has_minus(expr)
        return self.bracket(self._print(expr)) if loose else self._print(expr)

    def base(self, expr: Expr) -> str:
        """Print what is raised to a power or transposed."""
        compound = (sp.Add, sp.Mul, sp.Pow, sp.MatPow, sp.Transpose, RowStack, *WORDS, *OPERATORS)
        loose = isinstance(expr, compound) or (expr.is_Number and not expr.is_Integer)
        return self.bracket(self._print(expr)) if loose else self.factor(expr)

    def total(self, terms: Sequence[Expr]) -> str:
        """Print a sum of terms, in the order given."""
        signed = [
            ("- ", self.factor(negated(term))) if has_minus(term) else ("+ ", self.factor(term))
            for term in terms
        ]
        signed[0] = "-" if signed[0][0] == "- " else "", signed[0][1]
        return joined(f"{BETWEEN_TERMS} ", (sign + term for sign, term in signed))

    def one_plus(self, expr: Expr) -> str:
        """Print the argument of a logarithm, where 1 + x is the custom."""
        if isinstance(expr, sp.Add):
            return self.total(self.ordering.terms(expr, number_first=sp.S.One in expr.args))
        return self._print(expr)

    def picked(self, dot: Expr) -> str | None:
        """Print a unit vector's product with another as that one's component, or give None."""
        unit, vector = dot.args
        if not (isinstance(unit, OneHot) and unit.args[0].is_Integer):
            return None
        return self.but(component=str(unit.args[0] + self.first_component()))._print(Part(vector))

    def is_component(self, unit: OneHot) -> sp.Eq:
        """The condition that a unit vector has its 1 at the component in hand."""
        return sp.Eq(unit.args[0], sp.Symbol(self.component), evaluate=False)

    def dot_order(self, dot: Expr) -> list[Expr]:
        """The two vectors of a dot product, the data's first as in x'beta."""
        return sorted(dot.args, key=self.ordering.rank, reverse=True)

    def normaliser_number(self, key: str, pattern: str) -> str:
        """What tells one normalising constant from the others, if there are others."""
        keys = list(undefined_normalisers(self.ordering.solution)) if self.ordering.solution else []
        return pattern.format(keys.index(key) + 1) if len(keys) > 1 else ""

    def first_component(self) -> int:
        """Components count from 1, but from 0 in a model with labels or indices, which do."""
        if not self.model.is_flat:
            return 0
        families = (getattr(draw.source, "family", None) for draw in self.model.draws)
        return 0 if any(family and family.density.has(OneHot) for family in families) else 1

    def emptyPrinter(self, expr: Expr) -> str:
        """Any other head is a function of its arguments."""
        head = type(expr).__name__.lower()
        return self.apply(_FUNCTIONS.get(head, head), *expr.args)

    def _print_Integer(self, number: Expr) -> str:
        return str(number.p)

    def _print_Float(self, number: Expr) -> str:
        return f"{float(number):.15g}"

    def _print_Add(self, expr: Expr) -> str:
        return self.total(self.ordering.terms(expr))

    def _print_Mul(self, expr: Expr) -> str:
        if has_minus(expr):
            return "-" + self.factor(negated(expr))
        factors = self.ordering.factors(product(_without_double_fractions(expr)))
        number = sp.Mul(*(factor for factor in factors if factor.is_Rational))
        above, below = [sp.Integer(number.p)], [sp.Integer(number.q)]
        for factor in factors:
            if factor.is_Pow and all(map(has_minus, sp.Add.make_args(factor.exp))):
                below += flat_factors(power(factor.base, negated(factor.exp)))
            elif not factor.is_Rational:
                above.append(factor)
        below = self.ordering.factors(product(below))
        return self.quotient([f for f in above if f != 1], [f for f in below if f != 1])

    _print_MatAdd = _print_Add
    _print_MatMul = _print_Rational = _print_Mul

    def _print_Pow(self, expr: Expr) -> str:
        base, exponent = expr.args
        if exponent.is_Number and exponent < 0 and not (exponent == -1 and base.is_Add):
            return self._print_Mul(expr)
        if exponent == sp.S.Half:
            return self.apply("sqrt", base)
        return self.raised(base, exponent)

    def _print_MatPow(self, expr: Expr) -> str:
        return self.raised(expr.base, expr.exp)

    def _print_Listed(self, expr: Listed) -> str:
        return self.bracket(", ".join(map(self._print, expr.entries)))

    def _print_Square(self, expr: Expr) -> str:
        residual, left, right = expr.args
        if residual.cols == 1 and left == 1:
            return self.raised(sp.Function("norm")(residual), sp.Integer(2))
        sides = [] if isinstance(residual, sp.Identity) else [sp.Transpose(residual), residual]
        word = product([*sides[:1], left, *sides[1:], right])
        return self._print(word) if residual.cols == 1 and sides else self.apply("tr", word)

    def _print_RowSum(self, expr: Expr) -> str:
        body, rows = summed(expr, self.model)
        operator = {RowMax: "max", RowMin: "min", RowProduct: "prod"}.get(expr.func, "sum")
        if operator == "sum" and isinstance(body, Part) and isinstance(body.args[0], OneHot):
            rows = Rows(rows.ranges, (*rows.conditions, self.is_component(body.args[0])))
            body = sp.S.One
        if (operator, body) == ("sum", 1):
            sizes = (each.last - each.first + 1 for each in rows.ranges)
            return self.counted(rows) if rows.conditions else self.factor(sp.Mul(*sizes))
        return self.but(row=None).over(operator, body, rows)

    _print_RowTotal = _print_RowProduct = _print_RowMax = _print_RowMin = _print_RowSum

    def _print_Total(self, expr: Expr) -> str:
        body, size = expr.args
        first = sp.Integer(self.first_component())
        letter = next(k for k in (self.component, *self._spare_letters) if k not in self.running)
        inner = self.but(component=letter, running=(*self.running, letter))
        components = IndexRange(sp.Symbol(letter), first, size + first - 1)
        operator = "prod" if isinstance(expr, ComponentProduct) else "sum"
        return inner.over(operator, body, Rows((components,)))

    _print_ComponentProduct = _print_Total

    def _print_Relational(self, relation: sp.Rel) -> str:
        if relation.rhs == sp.oo and isinstance(relation.lhs, LOGARITHMS):
            relation = relation.func(antilog(relation.lhs, self.ordering), sp.oo, evaluate=False)
        return f"{self(relation.lhs)} {self.signs[relation.rel_op]} {self(relation.rhs)}"

    def _print_And(self, expr: sp.Basic) -> str:
        return ", ".join(sorted(map(self._print, expr.args)))

    def _print_Or(self, expr: sp.Basic) -> str:
        cases = (self.bracket(self(c)) if isinstance(c, sp.And) else self(c) for c in expr.args)
        return self.signs["or"].join(sorted(cases))

    def operator(self, name: str, inside: str) -> str:
        """Print E[inside], or the same for Var or Cov."""
        return f"{name}[{inside}]"

    def _print_Expected(self, expr: Expr) -> str:
        return self.operator(expr.args[0].name, unbroken(self._print(expr.args[1])))

    _print_ExpectedArray = _print_Expected
