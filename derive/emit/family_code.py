"""A class for each family: its density and support, generated from its declaration."""

from __future__ import annotations

import itertools
import textwrap
from collections.abc import Mapping
from dataclasses import replace
from functools import cache

import sympy as sp
from sympy import Expr

from ..algebra.equations import isolate
from ..algebra.simplify import collect_logs, tidy
from ..algebra.substitute import substitute
from ..algebra.symbols import sign, symbols_of
from ..families import BUILTIN
from ..families.family import Family
from ..model import Model
from ..rules.densities import own_log_density, ranges_in
from ..rules.transform import slope_of
from ..solution import Distribution
from . import text
from .module import Class, Function, annotated, as_dict, as_tuple, rank, snake_case, source
from .order import Order
from .python import Python, Scope
from .stable import Stabiliser

_NO_MODEL = Model("", "", "", {}, (), {}, (), (), ())


class Families:
    """The family classes that one module uses. Built-in ones are imported, and others defined."""

    def __init__(self, scope: Scope, order: Order, kernels: Mapping[str, Family]) -> None:
        self.scope, self.kernels = scope, kernels
        self.python = Python(scope, order, self._normaliser)
        self.classes: dict[Family, Class] = {}
        self.builtin: set[str] = set()

    def build(self, dist: Distribution, wish: str) -> str:
        """The call that makes a distribution. A class that it needs may be named `wish`."""
        family, params = dist.family, dict(dist.params)
        if family.builtin:
            assert family.name
            self.builtin.add(family.name)
            name = self.scope.use(f"_families.{snake_case(family.name)}", family.name)
            params |= {q.name: tidy(1 - params[p.name]) for p, q in _complements(family).items()}
            keys = list(params)
        else:
            name = self._class_of(family, wish, dist)
            keys = [self.scope.python[key] for key in params]
        args = map(self._argument, params.values())
        return f"{name}({', '.join(f'{key}={arg}' for key, arg in zip(keys, args, strict=True))})"

    def _argument(self, value: Expr) -> str:
        """A parameter is a float even where it is whole: to the runtime, an int is a size."""
        if value.is_Integer:
            return repr(float(value))
        return self.python(1.0 * value if value.is_integer else Stabiliser().value(value))

    def _normaliser(self, key: str, args: list[str]) -> str:
        return f"{self._class_of(self.kernels[key], key)}({', '.join(args)}).log_normaliser"

    def _class_of(self, family: Family, wish: str, dist: Distribution | None = None) -> str:
        if family not in self.classes:
            key = next((key for key, kernel in self.kernels.items() if kernel is family), None)
            image = dist.image if dist else None
            if image and image[1].untruncated:  # before its normaliser asks for a bare kernel
                self._class_of(image[1].family, wish, image[1])
            uncut = dist.untruncated if dist and _is_cut_from_builtin(dist) else None
            kind = _base(family, transformed=image is not None)
            base = self.scope.use(*(("_runtime.truncated", "Truncated") if uncut else kind))
            cls = family_class(
                [family], self.scope.fresh(family.name or key or wish), base, self.python
            )
            if key and key.startswith("Truncated"):
                cls.attributes["family"] = repr("Truncated")
            if dist and image:
                self._add_image(cls, dist)
            if uncut:
                own = {symbol.name: symbol for symbol in uncut.family.params}
                self._add_named(cls, family, replace(uncut, params=own))
            self.classes[family] = cls
        return self.classes[family].name

    def _add_image(self, cls: Class, dist: Distribution) -> None:
        """The function of the variable that has a named distribution, and its inverse."""
        assert dist.image
        family, known = dist.family, ranges_in(dist.family)
        own = {dist.params[symbol.name]: symbol for symbol in family.params}
        image, named = dist.image[0].xreplace(own), dist.image[1]
        named = replace(named, params={key: v.xreplace(own) for key, v in named.params.items()})
        u = sp.Symbol(
            self.scope.aside("u"), positive=named.family.support.lower == 0 or None, real=True
        )
        inverse = isolate(image, u, family.variable, known)
        params = tuple(annotated(symbol, self.scope) for symbol in family.params)
        value = self.scope.runtime("Value")
        cls.attributes["_rising"] = str(sign(slope_of(image, family.variable), known) == 1)
        for name, first, expr in ("_image", family.variable, image), ("_preimage", u, inverse):
            body = (f"return {self.python(Stabiliser().value(expr))}",)
            cls.functions.append(
                Function(name, (annotated(first, self.scope), *params), value, body)
            )
        self._add_named(cls, family, named)

    def _add_named(self, cls: Class, family: Family, named: Distribution) -> None:
        """The named distribution that a family is made from, in the family's own symbols."""
        params = tuple(annotated(symbol, self.scope) for symbol in family.params)
        returns = self.scope.use("_runtime.distribution", "Distribution")
        body = (f"return {self.build(named, cls.name + 'Image')}",)
        cls.functions.append(Function("_named", params, returns, body))


def _is_cut_from_builtin(dist: Distribution) -> bool:
    """Whether it is a built-in density between bounds, and has kept all of its parameters."""
    if not dist.untruncated:
        return False
    uncut = dist.untruncated.family
    kept = uncut.params.keys() <= dist.family.params.keys()
    return kept and uncut.builtin and not uncut.support.whole


@cache
def builtin_source(name: str) -> str:
    """The module of a built-in family, on top of the runtime's cdf, moments and draws."""
    spellings = BUILTIN[name]
    first = spellings[0]
    symbols = [first.variable, *(symbol for family in spellings for symbol in family.params)]
    scope = Scope([name, "q", *(symbol.name for symbol in symbols)])
    kind = (
        "vector"
        if any(s.is_Matrix for s in symbols)
        else "discrete"
        if first.support.whole
        else "continuous"
    )
    base = f"{scope.use('_runtime', f'{kind}_laws')}.{name}"
    cls = family_class(list(spellings), name, base, Python(scope, Order(_NO_MODEL), str.format))
    return source(f"The {name} family.", scope, [cls], depth=2)


def _base(family: Family, transformed: bool) -> tuple[str, str]:
    if family.support.structure == "definite":
        return "_runtime.wishart_laws", "OverDefinite"
    if family.variable.is_Matrix:
        return "_runtime.multivariate", "Counts" if family.support.whole else "Multivariate"
    if family.support.whole:
        return "_runtime.discrete", "Discrete"
    if transformed:
        return "_runtime.transformed", "Transformed"
    return "_runtime.continuous", "Continuous" if family.normalised else "Kernel"


def _complements(family: Family) -> dict[Expr, Expr]:
    """A built-in family's probability comes with its complement, since 1 - p may round to 0."""
    units = [
        s for s, d in family.params.items() if (d.lower, d.upper) == (0, 1) and not s.is_Matrix
    ]
    return {p: sp.Symbol("q", positive=True) for p in units if family.builtin}


def family_class(spellings: list[Family], name: str, base: str, python: Python) -> Class:
    family, scope = spellings[0], python.scope
    x, complements = family.variable, _complements(family)
    args = [*family.params, *complements.values()]
    shapes = [
        (size, f"{python(s)}.{side}")
        for s in (*args, x)
        if s.is_Matrix
        for size, side in zip(s.shape, ("rows", "cols"), strict=True)
    ]
    python = replace(
        python, spelt={size: spelt for size, spelt in reversed(shapes) if size.is_Symbol}
    )
    whole = frozenset(
        s for s, domain in {**family.params, x: family.support}.items() if domain.whole
    )
    binary = family.support.whole and (family.support.lower, family.support.upper) == (0, 1)
    stabiliser = Stabiliser(
        whole, whole | {x, *python.spelt}, complements=complements, binary=binary
    )
    expr = collect_logs(own_log_density(family))
    what = (
        "log kernel"
        if not family.normalised
        else "log mass"
        if family.support.whole
        else "log density"
    )
    cls = Class(
        name,
        base,
        f"{what} at {x.name}:\n\n{_wrapped(text.formula(expr, python.order))}".replace(
            "log", "Log", 1
        ),
    )
    cls.attributes = {"family": repr(family.name), "_ranks": as_tuple(str(rank(s)) for s in args)}
    cls.functions.append(_initialiser(spellings, args, python))
    params, value = tuple(annotated(s, scope) for s in args), scope.runtime("Value")
    if x.is_Matrix:
        cls.attributes |= {} if family.builtin else {"_rank": str(rank(x))}
    else:
        cls.attributes["_closed"] = str(tuple(map(bool, family.support.closed)))
        ends = f"return {python(family.support.lower)}, {python(family.support.upper)}"
        cls.functions.append(Function("_support", params, f"tuple[{value}, {value}]", (ends,)))
        if not family.builtin and (kinks := _kinks(expr, family)):
            body = f"return {as_tuple(map(python, kinks))}"
            cls.functions.append(Function("_breaks", params, f"tuple[{value}, ...]", (body,)))
    terms = as_tuple(map(python, stabiliser.terms(expr) or [sp.S.Zero]))
    cls.functions.append(
        Function(
            "_log_terms",
            (annotated(x, scope), *params),
            f"tuple[{value}, ...]",
            (f"return {terms}",),
        )
    )
    return cls


def _wrapped(formula: str) -> str:
    return "\n".join(textwrap.wrap(formula, 92, break_on_hyphens=False))


def _initialiser(spellings: list[Family], args: list[Expr], python: Python) -> Function:
    """Each spelling keeps its keywords for `.params`, and computes the first one's parameters."""
    scope, first = python.scope, spellings[0]
    self = scope.aside("self")
    symbols = {s.name: s for family in spellings for s in family.params} | {s.name: s for s in args}
    shared = [
        name for name in symbols if all(name in {s.name for s in f.params} for f in spellings)
    ]
    params = [
        annotated(symbol, scope)
        + ("" if name in shared else " | None = None" if symbol.is_Matrix else " = None")
        for name, symbol in symbols.items()
    ]
    complements = [f"1 - {p} if {q} is None else {q}" for p, q in _complements(first).items()]
    body = []
    for k, family in enumerate([*spellings[1:], first]):
        values = [
            substitute(family.first[1][s.name], {}) if family.first else s for s in first.params
        ]
        given = as_dict({symbol.name: python(symbol) for symbol in family.params})
        start = f"{self}._start({given}, {as_tuple([*map(python, values), *complements])})"
        if len(spellings) > 1:
            [own] = [symbol.name for symbol in family.params if symbol.name not in shared]
            test = "else:" if family is first else f"{'elif' if k else 'if'} {own} is not None:"
            body += [test, f"    {start}"]
        else:
            body.append(start)
    return Function("__init__", (self, *params), "None", tuple(body), static=False)


def _kinks(expr: Expr, family: Family) -> list[Expr]:
    """Where an absolute value, a maximum or a minimum changes its branch."""
    x, known = family.variable, ranges_in(family)
    zeros = [atom.args[0] for atom in expr.atoms(sp.Abs)]
    zeros += [
        a - b
        for atom in expr.atoms(sp.Max, sp.Min)
        for a, b in itertools.combinations(atom.args, 2)
    ]
    points = {isolate(zero, sp.S.Zero, x, known) for zero in zeros if x in symbols_of(zero)}
    return sorted(points - {None}, key=sp.default_sort_key)
