"""Calls that build distributions, and the classes that a module must import or define for them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import sympy as sp
from sympy import Expr

from ...algebra.equations import isolate, slope_of
from ...algebra.logs import as_weighted_mean, logistic, logit
from ...algebra.simplify import tidy
from ...algebra.symbols import sign
from ...families.convexity import peaks_only_at_ends
from ...families.densities import own_log_density, ranges_in, support
from ...families.point import POINT
from ...records.distribution import Distribution
from ...records.expressions import LogGamma, Scalar
from ...records.family import Family
from ...records.solution import MixtureOf, Solution
from ..typeset.order import Order
from .cases import snake_case
from .family_class import complements, family_class
from .module import Class
from .numpy_printer import NumPyPrinter
from .passes import stabilised
from .program import Procedure
from .python import Python, Scope
from .stable import Stabiliser

_TRUNCATED = {  # by whether the variable is a count
    False: ("truncated", "Truncated"),
    True: ("truncated_counts", "TruncatedCounts"),
}


class Families:
    """The family classes that one module uses. Built-in ones are imported, and others defined."""

    def __init__(self, scope: Scope, order: Order, solution: Solution) -> None:
        parts: list[Solution] = (
            [p for _, p in solution.components] if isinstance(solution, MixtureOf) else [solution]
        )
        parts += [part.before for part in parts if part.before]
        self.scope = scope
        self.kernels = {key: f for part in (solution, *parts) for key, f in part.families.items()}
        links = [link for part in parts for link in part.conditionals.values()]
        links += [link.image[1] for link in links if isinstance(link, Distribution) and link.image]
        self.links = {link.family: link for link in links if isinstance(link, Distribution)}
        self.python = Python(scope, order, self._normaliser)
        self.printer = NumPyPrinter(self.python, self)
        self.classes: dict[Family, Class] = {}
        self.builtin: set[str] = set()

    def class_name(self, dist: Distribution, wish: str) -> str:
        """The name of a distribution's class. One that must be defined may be named `wish`."""
        family = dist.family
        if not family.builtin:
            return self._class_of(family, wish, dist)
        assert family.name
        self.builtin.add(family.name)
        return self.scope.use(f"_families.{snake_case(family.name)}", family.name)

    def build(self, dist: Distribution, wish: str, python: Python | None = None) -> str:
        """The call that makes a distribution. `python` may spell its arguments' indices."""
        name, family, params = self.class_name(dist, wish), dist.family, dict(dist.params)
        if family.builtin:
            for p, q in complements(family).items():
                params[q.name] = _complement(params[p.name])
            keys = list(params)
        else:
            keys = [self.scope.python[key] for key in params]
        args = (self._argument(value, python or self.python) for value in params.values())
        call = f"{name}({', '.join(f'{key}={arg}' for key, arg in zip(keys, args, strict=True))})"
        log_odds = logit(params["p"]) if family.builtin and family.support.is_binary else None
        if log_odds is not None and log_odds.is_Symbol:
            return f"{call}.with_log_odds({self._argument(log_odds, python or self.python)})"
        return call

    def _argument(self, value: Expr, python: Python) -> str:
        """A parameter is a float even where it is whole: to the runtime, an int is a size."""
        if value.is_Integer:
            return repr(float(value))
        return python(1.0 * value if value.is_integer else Stabiliser().value(value))

    def _normaliser(self, key: str, args: list[str]) -> str:
        family = self.kernels[key]
        name = self._class_of(family, key, self.links.get(family))
        return f"{name}({', '.join(args)}).log_normaliser"

    def _class_of(self, family: Family, wish: str, dist: Distribution | None = None) -> str:
        if family not in self.classes:
            key = next((key for key, kernel in self.kernels.items() if kernel is family), None)
            image = dist.image if dist else None
            if image and image[1].untruncated:  # before its normaliser asks for a bare kernel
                self._class_of(image[1].family, wish, image[1])
            uncut = dist.untruncated if dist and _is_cut_from_builtin(dist) else None
            if uncut:
                module, kind = _TRUNCATED[family.support.whole]
            else:
                module, kind = _base(family, self.kernels, transformed=image is not None)
            base = self.scope.use(f"_runtime.distributions.{module}", kind)
            name = self.scope.fresh(family.name or key or wish)
            cls = family_class((family,), name, base, self.python)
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
        u = named.family.support.symbol(self.scope.aside("u"))
        inverse = isolate(image, u, family.variable, known)
        cls.attributes["_rising"] = str(_is_rising(image, named, family))
        x = family.variable
        cls.doc += f"\n\n{u} is the function of {x} that has a named distribution."
        for role, first, last, expr in ("image", x, u, image), ("preimage", u, x, inverse):
            doc, parameters = f"{last}, given {first}.", (first, *family.params)
            procedure = Procedure(role, "", doc, (), expr, parameters=parameters)
            cls.functions.append(self.printer.function(stabilised(procedure, Stabiliser())))
        self._add_named(cls, family, named)

    def _add_named(self, cls: Class, family: Family, named: Distribution) -> None:
        """The named distribution that a family is made from, in the family's own symbols."""
        self.class_name(named, cls.name + "Image")
        doc = "The named distribution that this one is made from."
        procedure = Procedure("named", "", doc, (), named, parameters=tuple(family.params))
        cls.functions.append(self.printer.function(procedure))


def _is_rising(image: Expr, named: Distribution, family: Family) -> bool:
    """By a monotone function's slope or, if its sign is not evident, by which ends it joins."""
    if direction := sign(slope_of(image, family.variable), ranges_in(family)):
        return direction == 1
    own, theirs = family.support, support(named)
    for end, others in (own.lower, (1, -1)), (own.upper, (-1, 1)):
        for other, direction in zip((theirs.lower, theirs.upper), others, strict=True):
            if tidy(image.xreplace({family.variable: end})) == other:
                return direction == 1
    raise NotImplementedError(f"it is not known whether {image} rises or falls")


def _complement(probability: Expr) -> Expr:
    """1 - p, in a form that keeps its digits where p is near 1."""
    log_odds = logit(probability)
    return as_weighted_mean(tidy(1 - probability)) if log_odds is None else logistic(-log_odds)


def _is_cut_from_builtin(dist: Distribution) -> bool:
    """Whether it is a built-in family between bounds, and has kept its parameters, all scalars."""
    if not dist.untruncated:
        return False
    uncut = dist.untruncated.family
    kept = uncut.params.keys() <= dist.family.params.keys()
    return kept and uncut.builtin and not any(param.is_Matrix for param in uncut.params)


def _is_smooth(family: Family) -> bool:
    """Whether the variable enters each function in the log density through a line.

    The square of a line is left out, since it can make a peak of any width at any place.
    """
    x = family.variable
    for part in sp.preorder_traversal(own_log_density(family)):
        if part.is_Atom or part.is_Add or part.is_Mul or not part.has(x):
            continue
        if not isinstance(part, sp.log | sp.exp | sp.Pow | LogGamma):
            return False
        inside = part.args[0]
        if part.is_Pow and (part.exp.has(x) or (inside != x and not part.exp.is_negative)):
            return False
        if inside.has(Scalar) or inside.diff(x).has(x):
            return False
    return True


def _base(family: Family, kernels: Mapping[str, Family], transformed: bool) -> tuple[str, str]:
    """The module of `runtime.distributions` that has a family's base class, and that class."""
    whole = family.support.whole
    if family is POINT:
        return "point", "PointMass"
    if family.support.structure == "definite":
        return "definite", "OverDefinite"
    if family.variable.is_Matrix:
        return "multivariate", "CountVector" if whole else "Multivariate"
    if transformed:
        return ("shifted", "Shifted") if whole else ("transformed", "Transformed")
    if family.normalised:
        return ("discrete", "Discrete") if whole else ("continuous", "Continuous")
    if whole:
        return "summed", "SummedKernel"
    if peaks_only_at_ends(family, kernels):
        return "log_convex", "LogConvexKernel"
    return ("smooth", "SmoothKernel") if _is_smooth(family) else ("continuous", "NormalisedKernel")
