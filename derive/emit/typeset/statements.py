"""The displayed lines of a derivation, in a form that every notation can print."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

import sympy as sp
from sympy import Expr
from sympy.core.symbol import Str

from ...families import densities
from ...records.distribution import Distribution, Mixture
from ...records.explanation import Equation, Probability
from ...records.expressions import Each, LogGamma, OneHot, Part, RowSum, RowTotal, Scalar, renamed
from ...records.family import Domain, Family
from ...records.model import Call, Draw, Improper, MixturePrior, Unknown
from ...records.solution import Solution
from .expected import ExpectedLog
from .rows import IndexRange
from .unevaluated import product, replaced

NEW = "new"
BOUND = "?"  # starts the name of a definition's own symbol, which means nothing outside it
AUTHORS = "!"  # follows that, if the model's author chose the name


class DefiniteIntegral(Scalar):
    """`DefiniteIntegral(f, x, lower, upper)`."""


class Series(Scalar):
    """`Series(f, x, first, last)`: the sum over whole x."""


@dataclass(frozen=True)
class FamilyCall:
    """A family's name with its arguments, each after its keyword or None.

    `family` is None for what only wraps a family or a formula, such as `Truncated`.
    """

    name: str
    args: tuple[tuple[str | None, Any], ...]
    family: Family | None = None


@dataclass(frozen=True)
class Weighted:
    """A mixture's weights and components."""

    parts: tuple[tuple[Expr, FamilyCall], ...]


@dataclass(frozen=True)
class Definition:
    """A family's density at a value, as the left side of its formula."""

    value: Expr
    call: FamilyCall


class Density(Scalar):
    """A density at a value, as one factor of a formula. It prints as its `definition`.

    Such factors stand in the order of their places.
    """

    definition: Any

    def __new__(cls, definition: Any, place: int = 0) -> Any:
        call = getattr(definition, "call", None)
        key = f"{definition.value} {call.name} {call.args}" if call else str(definition)
        density = super().__new__(cls, Str(f"{place} {key}"))
        density.definition = definition
        return density


@dataclass(frozen=True)
class Prepared:
    """A formula that is printed just as it is `shown`, with no more tidying."""

    original: Expr
    shown: Expr


@dataclass(frozen=True)
class Component:
    """That a mixture prior's component of this number holds."""

    number: int


@dataclass(frozen=True)
class Member:
    """A name with its shape and the values that it may take."""

    symbol: Expr
    domain: Domain


@dataclass(frozen=True)
class Line:
    """One displayed line.

    Attributes:
        relation: "=", "=+", "~" or "propto".
        where: conditions, printed after it.
        row: the row that data symbols stand for, as in `IndexPrinter.row`.
        label: what a paper can refer to it by.
        within: the relations outside which the density is 0.
        given: for a statement of the model, the random quantities on its right side.
        repeats: for a statement with many rows, "iid" or "ind" if those are independent.
    """

    left: Expr | Probability | ExpectedLog | Definition
    relation: str
    right: Expr | Prepared | FamilyCall | Weighted
    where: tuple[Member | IndexRange | sp.Rel, ...] = ()
    row: str | None = None
    label: str | None = None
    within: tuple[sp.Rel, ...] = ()
    given: tuple[Expr, ...] = ()
    repeats: str | None = None


def named(dist: Distribution | Mixture) -> FamilyCall | Weighted:
    """A distribution as the notation would write it."""
    if isinstance(dist, Mixture):
        return Weighted(tuple(zip(dist.weights, map(_named, dist.components), strict=True)))
    return _named(dist)


def drawn(draw: Draw) -> Line:
    """One `~` statement of the model."""
    symbol, source = draw.symbol, draw.source
    if isinstance(source, Unknown):
        return Line(symbol, "~", FamilyCall("?", ()))
    if isinstance(source, Improper):
        return Line(Probability((symbol,)), "propto", source.kernel)
    if isinstance(source, MixturePrior):
        parts = (_called(symbol, call) for call in source.components)
        return Line(symbol, "~", Weighted(tuple(zip(source.weights, parts, strict=True))))
    assert isinstance(source, Call)
    if source.image:
        return Line(source.image[0], "~", _called(*source.image))
    if source.family.name is None:
        return distributed(Probability((symbol,)), Distribution(symbol, source.family, source.args))
    return Line(symbol, "~", _called(symbol, source))


def distributed(left: Probability, dist: Distribution | Mixture) -> Line:
    """That `left` has this distribution: by its name if it has one, and else by its density."""
    row = NEW if left.new else None
    if isinstance(dist, Mixture) or dist.family.name or dist.untruncated:
        return Line(left, "~", named(dist), row=row)
    if dist.image:
        return distributed(replace(left, of=(dist.image[0],)), dist.image[1])
    relation = "=" if dist.family.normalised else "propto"
    domain = densities.support(dist)
    if (domain.lower, domain.upper) == (0, sp.oo) and dist.variable.is_positive:
        domain = replace(domain, closed=(False, False))  # as the model states it
    where = () if domain == Domain() else (Member(dist.variable, domain),)
    return Line(left, relation, _density(dist), where, row)


def stated(equation: Equation, by_component: Collection[Expr] = ()) -> Line:
    """An equation of one of the steps. `by_component` is as for `defined`."""
    left, right = equation.left, equation.right
    if isinstance(right, Distribution | Mixture):
        left = left if isinstance(left, Probability) else Probability((left,))
        return replace(distributed(left, right), within=equation.within)
    if isinstance(left, Probability):
        row = NEW if left.new else None
        return Line(left, equation.relation, right, row=row, within=equation.within)
    return replace(defined(left, right, by_component), relation=equation.relation)


def right_sides(solution: Solution) -> list[Expr]:
    """Each formula that stands on the right of an equation in the steps."""
    sides = (equation.right for step in solution.steps for equation in step.equations)
    return [side for side in sides if isinstance(side, Expr)]


def integrated(body: Expr, variable: Expr, support: Domain) -> Expr:
    """The integral over a variable's support, or the sum if its values are whole."""
    head = Series if support.whole else DefiniteIntegral
    return head(body, variable, support.lower, support.upper)


def defined(symbol: Expr, value: Expr, by_component: Collection[Expr] = ()) -> Line:
    """`symbol = value`; for one component, if the value is a vector that is built from them.

    So too if it holds a vector that is only written `by_component`. A root is defined by its
    square.
    """
    powers = [] if value.is_Matrix else [f.as_base_exp() for f in sp.Mul.make_args(value)]
    has_root = any(abs(exponent) == sp.S.Half and not base.is_number for base, exponent in powers)
    if has_root and (symbol.is_nonnegative or not powers[1:]):
        square = sp.Mul(*(base ** (2 * exponent) for base, exponent in powers))
        return Line(symbol**2, "=", square, label=str(symbol))
    if symbol.is_Matrix and symbol.cols == 1 and value.has(Each, OneHot, *by_component):
        return Line(Part(symbol), "=", component(value), label=str(symbol))
    return Line(symbol, "=", value, label=str(symbol))


def bound(symbol: Expr, name: str | None = None) -> Expr:
    """A symbol like this one, to stand in a definition under its own name or another."""
    return renamed(symbol, BOUND + (name or symbol.name))


def density_line(dist: Distribution) -> Line:
    """The definition of a named family, at the symbols that are this distribution's arguments."""
    support = Member(dist.variable, densities.support(dist))
    totals = (sp.Eq(*sides, evaluate=False) for sides in densities.identities(dist).items())
    left = Definition(dist.variable, _named(dist))
    counts = [Part(dist.variable)] * (dist.variable.is_Matrix and support.domain.whole)
    counts += [dist.params[key.name] for key, own in dist.family.params.items() if own.whole]
    factorials = {LogGamma(k + 1): sp.log(sp.factorial(k), evaluate=False) for k in counts}
    return Line(left, "=", replaced(_density(dist), factorials), (support, *totals), row="")


def in_words(items: Sequence[Any], last: str = " and ") -> list[Any]:
    """The pieces of "a, b and c", or the same with another `last` separator."""
    pieces = [piece for item in items for piece in (", ", item)][1:]
    return [*pieces[:-2], last, pieces[-1]] if len(items) > 1 else pieces


def component(vector: Expr) -> Expr:
    """A vector's k-th component, with `Part` moved inwards as far as it goes."""
    if isinstance(vector, sp.MatAdd):
        return sp.Add(*map(component, vector.args), evaluate=False)
    if isinstance(vector, RowTotal):
        return RowSum(component(vector.args[0]), *vector.args[1:])
    if isinstance(vector, sp.MatMul) and sum(f.is_Matrix for f in vector.args) == 1:
        return product(component(f) if f.is_Matrix else f for f in vector.args)
    if isinstance(vector, Each):
        return vector.args[0]
    return sp.S.One if isinstance(vector, sp.OneMatrix) else Part(vector)


def _named(dist: Distribution) -> FamilyCall:
    if dist.untruncated:
        support = densities.support(dist)
        return _truncated(_named(dist.untruncated), support.lower, support.upper)
    if dist.family.name is None:
        heading = "Density" if dist.family.normalised else "Normalised"
        return FamilyCall(heading, ((None, _density(dist)),))
    conventions = dist.family.conventions
    first = conventions.keywords_shown_from
    args = [
        (None if first is None or place < first else keyword, value)
        for place, (keyword, value) in enumerate(dist.params.items())
    ]
    return FamilyCall(dist.family.name, tuple(args), dist.family)


def _called(symbol: Expr, call: Call) -> FamilyCall:
    whole = Distribution(symbol, call.family, call.args)
    inner = _named(whole)
    if call.event is not None:
        return FamilyCall("RightCensored", ((None, inner), ("event", call.event)))
    if call.lower is None and call.upper is None:
        return inner
    own = densities.support(whole)
    lower = own.lower if call.lower is None or call.lower.is_infinite else call.lower
    upper = own.upper if call.upper is None or call.upper.is_infinite else call.upper
    return _truncated(inner, lower, upper)


def _truncated(inner: FamilyCall, lower: Expr | None, upper: Expr | None) -> FamilyCall:
    ends = ("lower", lower), ("upper", upper)
    bounds = [(side, end) for side, end in ends if end is not None and not end.is_infinite]
    return FamilyCall("Truncated", ((None, inner), *bounds)) if bounds else inner


def _density(dist: Distribution) -> Expr:
    density = dist.family.density
    if isinstance(density, sp.exp):
        return sp.exp(density.exp.xreplace(densities.binding(dist)), evaluate=False)
    return density.xreplace(densities.binding(dist))
