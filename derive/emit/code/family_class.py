"""A class for a family: its density and support, generated from its declaration."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import sympy as sp
from sympy import Expr

from ...algebra.simplify import collect_logs
from ...algebra.substitute import substitute
from ...families import BUILTIN
from ...families.array_families import COMPONENTS
from ...families.densities import own_log_density, ranges_in
from ...families.kinks import kinks_of
from ...records.expressions import Digamma, MultiDigamma, Tallied, renamed
from ...records.family import Family
from ...records.model import Model
from ..text import page
from ..typeset.order import Order
from .cases import snake_case
from .heads import CancellingSum
from .module import Class, Function, annotated, as_dict, as_tuple, docstring, rank, source
from .numpy_printer import NumPyPrinter
from .passes import stabilised
from .program import Procedure
from .python import Python, Scope
from .stable import Stabiliser

_NO_MODEL = Model("", "", "", {}, (), {}, (), (), ())
_DOC_WIDTH = 92


class Information(NamedTuple):
    """A family's entropy, and its divergence from the member with `other_parameters`."""

    entropy: Expr | None
    kl: Expr | None


@cache
def builtin_source(name: str, information: Information | None = None) -> str:
    """The module of a built-in family, on top of the runtime's cdf, moments and draws.

    Without `information`, the module asks the engine for that, and for the class of a component,
    when they are first needed.
    """
    spellings = BUILTIN[name]
    symbols = [spellings[0].variable, *(symbol for family in spellings for symbol in family.params)]
    scope = Scope([name, "q", *(symbol.name for symbol in symbols)])
    base = f"{scope.use('_runtime.families', snake_case(name))}.{name}"
    python = Python(scope, Order(_NO_MODEL), str.format)
    cls = family_class(spellings, name, base, python)
    component = COMPONENTS.get(name)
    if information:
        cls.functions += _information(spellings[0], information, python)
        if information.kl is not None:
            own = [*spellings[0].params, *complements(spellings[0]).values()]
            others = ", ".join(_other(symbol).name for symbol in own)
            cls.doc += f"\nIn KL(this || other), the other distribution has {others}."
        if component:
            home = f"_families.{snake_case(component)}"
            cls.attributes["_component"] = scope.use(home, component)
    else:
        later = scope.use("derive.family_modules", "DerivedOnUse")
        for attribute in "_entropy_terms", "_kl_terms", *["_component"] * bool(component):
            cls.attributes[attribute] = f"{later}({name!r}, {attribute!r})"
    return source(f"The {name} family.", scope, [cls], depth=2)


def with_components(names: Iterable[str]) -> list[str]:
    """Some built-in families, and those that their modules import."""
    return sorted({each for name in names for each in (name, COMPONENTS.get(name, name))})


def other_parameters(family: Family) -> dict[Expr, Expr]:
    """For each parameter, a symbol for that of a second member of the family."""
    return {symbol: _other(symbol) for symbol in family.params}


def _other(symbol: Expr) -> Expr:
    return renamed(symbol, f"other_{symbol.name}")


def _information(family: Family, information: Information, python: Python) -> Iterator[Function]:
    """The functions that give the terms of the entropy and of the divergence."""
    shares = complements(family)
    args = [*family.params, *shares.values()]
    shares |= {_other(p): _other(q) for p, q in shares.items()}
    printer = NumPyPrinter(replace(python, spelt=_sizes(args, python)))
    for role, doc, expr, parameters in (
        ("entropy", "the entropy", information.entropy, args),
        ("kl", "KL(this || other)", information.kl, [*args, *map(_other, args)]),
    ):
        if expr is not None:
            doc, terms = f"The terms that add up to {doc}.", CancellingSum(_apart(expr))
            procedure = Procedure(f"{role}_terms", "", doc, (), terms, parameters=tuple(parameters))
            stabiliser = Stabiliser(complements=shares, known=ranges_in(family))
            if not family.variable.is_Matrix:  # two determinants here are no update of one another
                procedure = stabilised(procedure, stabiliser)
            yield printer.function(procedure)


def _apart(expr: Expr) -> Expr:
    """Differences of digammas multiplied out, so that the runtime sees how far they cancel."""
    terms = []
    for term in sp.Add.make_args(expr):
        sums = [f for f in sp.Mul.make_args(term) if f.is_Add and f.has(Digamma, MultiDigamma)]
        terms += [term / sums[0] * each for each in sums[0].args] if sums else [term]
    return sp.Add(*terms)


def complements(family: Family) -> dict[Expr, Expr]:
    """A built-in family's probability comes with its complement, since 1 - p may round to 0."""
    units = [p for p, domain in family.params.items() if (domain.lower, domain.upper) == (0, 1)]
    return {p: sp.Symbol("q", positive=True) for p in units if family.builtin and not p.is_Matrix}


def family_class(spellings: tuple[Family, ...], name: str, base: str, python: Python) -> Class:
    """The class that takes any of these spellings, and computes in the first."""
    family = spellings[0]
    x, args = family.variable, [*family.params, *complements(family).values()]
    python = replace(python, spelt=_sizes([*args, x], python))
    expr = collect_logs(own_log_density(family))
    cls = Class(name, base, _doc(spellings, page.formula(expr, Order(_NO_MODEL))))
    cls.attributes = {"family": repr(family.name), "_ranks": as_tuple(str(rank(s)) for s in args)}
    cls.functions.append(_initialiser(spellings, args, python))
    procedures: list[Procedure] = []

    def add(role: str, doc: str, values: list[Expr]) -> None:
        procedures.append(Procedure(role, "", doc, (), tuple(values), parameters=tuple(args)))

    if not x.is_Matrix:
        cls.attributes["_closed"] = str(tuple(map(bool, family.support.closed)))
        if _is_circular(expr, family):
            cls.attributes["circular"] = "True"
        ends = [family.support.lower, family.support.upper]
        add("support", "The lower and upper ends of the support.", ends)
        if not family.builtin and (kinks := kinks_of(expr, family)):
            add("breaks", "The points where the density has a kink.", kinks)
    elif not family.builtin:
        cls.attributes["_rank"] = str(rank(x))
    doc = "The terms that add up to the formula above."
    density = Procedure("log_terms", "", doc, (), CancellingSum(expr), parameters=(x, *args))
    procedures.append(stabilised(density, _stabiliser(family, python)))
    cls.functions += map(NumPyPrinter(python).function, procedures)
    return cls


def _is_circular(expr: Expr, family: Family) -> bool:
    """Whether the support is one turn, and the log density repeats with every turn."""
    x, support, turn = family.variable, family.support, 2 * sp.pi
    if support.whole or support.upper - support.lower != turn or not expr.has(x):
        return False

    def expanded(formula: Expr) -> Expr:
        return formula.replace(
            lambda part: isinstance(part, (sp.cos, sp.sin, sp.tan)),
            lambda part: part.func(sp.expand(part.args[0])),
        )

    return bool(expanded(expr.xreplace({x: x + turn})) == expanded(expr))


def _sizes(symbols: list[Expr], python: Python) -> dict[Expr, str]:
    """Each size as a side of the first vector or matrix that has it."""
    sizes: dict[Expr, str] = {}
    for symbol in symbols:
        if isinstance(symbol, Tallied):  # its length is that of the rows that were seen
            add = python.scope.use("_runtime.data.tallies", "over_tally")
            sizes.setdefault(symbol.rows, f"{add}({python(symbol)})")
        shape = symbol.shape if symbol.is_Matrix else ()
        for size, side in zip(shape, ("rows", "cols"), strict=False):
            if size.is_Symbol:
                sizes.setdefault(size, f"{python(symbol)}.{side}")
    return sizes


def _stabiliser(family: Family, python: Python) -> Stabiliser:
    support = family.support
    domains = {**family.params, family.variable: support}
    whole = frozenset(symbol for symbol, domain in domains.items() if domain.whole)
    modest = whole | {family.variable, *python.spelt}
    return Stabiliser(
        whole,
        modest,
        complements=complements(family),
        binary=support.is_binary,
        known=ranges_in(family),
        # A mass has a limit where a density has none: at a rate of 0, a count of 0 is certain.
        vanishing=frozenset(family.params if support.whole else ()),
        variable=family.variable,
    )


def _doc(spellings: tuple[Family, ...], formula: str) -> str:
    family, *others = spellings
    kind = "mass" if family.support.whole else "density"
    lines = textwrap.wrap(formula, _DOC_WIDTH, break_on_hyphens=False)
    heading = f"Log {kind if family.normalised else 'kernel'} at {family.variable.name}:"
    names = [f"The parameters are {_listed(family)}."] if family.params else []
    names += [f"It may be given by {_listed(other)} instead." for other in others]
    names += [
        f"{q} is 1 - {p}, for when {p} is so near 1 that it has lost those digits."
        for p, q in complements(family).items()
    ]
    return "\n".join([heading, "", *lines, *[""] * bool(names), *names])


def _listed(family: Family) -> str:
    return ", ".join(symbol.name for symbol in family.params)


def _initialiser(spellings: tuple[Family, ...], args: list[Expr], python: Python) -> Function:
    """Each spelling keeps its keywords for `.params`, and computes the first one's parameters."""
    first, *others = spellings
    self = python.scope.aside("self")
    symbols = {s.name: s for family in spellings for s in family.params} | {s.name: s for s in args}
    shared = set.intersection(*({s.name for s in family.params} for family in spellings))
    params = [self]
    for name, symbol in symbols.items():
        default = " | None = None" if symbol.is_Matrix else " = None"
        params.append(annotated(symbol, python.scope) + default * (name not in shared))
    extras = [f"1 - {p} if {q} is None else {q}" for p, q in complements(first).items()]

    def start(family: Family) -> str:
        given = as_dict({symbol.name: python(symbol) for symbol in family.params})
        values = [
            substitute(family.first[1][s.name], {}) if family.first else s for s in first.params
        ]
        return f"{self}._start({given}, {as_tuple([*map(python, values), *extras])})"

    body: list[str] = []
    for family in others:
        [own] = {symbol.name for symbol in family.params} - shared
        body += [f"{'elif' if body else 'if'} {own} is not None:", f"    {start(family)}"]
    body += ["else:", f"    {start(first)}"] if others else [start(first)]
    doc = docstring("The distribution with these parameters.")
    return Function("__init__", tuple(params), "None", (doc, *body), decorator="")
