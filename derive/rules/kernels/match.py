"""Match a kernel: read each family's own density the same way, and equate the features."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache

import sympy as sp
from sympy import Expr

from ...algebra import matrices as m
from ...algebra.components import part, total
from ...algebra.equations import Equality, solve
from ...algebra.kernels import Feature, Kernel, linearise, linearise_labels, read_kernel
from ...algebra.logs import split_logs
from ...algebra.substitute import substitute
from ...algebra.symbols import Known, atoms_of, symbols_of
from ...families import BUILTIN, densities
from ...families.builtin import names_for
from ...records.distribution import Distribution
from ...records.expressions import OneHot, renamed
from ...records.family import Domain, Family
from ...records.ranges import range_of, value_range
from ..workspace import Workspace


@dataclass(frozen=True)
class Pattern:
    """A family's kernel, with an unknown for each parameter."""

    family: Family
    unknowns: Mapping[str, Expr]
    kernel: Kernel
    support: Domain
    identities: Mapping[Expr, Expr]
    known: Known

    def at(self, expr: Expr, params: Mapping[str, Expr]) -> Expr:
        return substitute(expr, {self.unknowns[name]: value for name, value in params.items()})


@dataclass(frozen=True)
class Match:
    pattern: Pattern
    kernel: Kernel
    params: Mapping[str, Expr]


@dataclass(frozen=True)
class MatchTarget:
    """A log density, up to a constant, whose family is sought."""

    expr: Expr
    variable: Expr
    support: Domain
    space: Workspace
    identities: Mapping[Expr, Expr] | None = None

    @cached_property
    def labels(self) -> Expr | None:
        """How many labels there are, if the variable is one."""
        one_hots = atoms_of(self.expr, OneHot)
        return next((each.rows for each in one_hots if each.args[0] == self.variable), None)

    @cached_property
    def has_squares(self) -> bool:
        powers = (p for p in atoms_of(self.expr, sp.Pow) if p.exp.is_Integer and p.exp > 1)
        return any(self.variable in symbols_of(power) for power in powers)

    @cached_property
    def centred(self) -> Kernel:
        return self._read(centred=True)

    @cached_property
    def expanded(self) -> Kernel:
        return self._read(centred=False)

    def _read(self, centred: bool) -> Kernel:
        expr, domain, known = self.expr, self.support, self.space.known
        if self.labels is not None:
            expr = linearise_labels(expr, self.variable, known)
        elif domain.is_switch and not self.variable.is_Matrix:
            expr = linearise(expr, self.variable, domain.lower)
        return read_kernel(expr, self.variable, known, centred, self.space.latents)


def builtin_families(target: MatchTarget) -> tuple[Family, ...]:
    """The first spelling of each that might fit, simplest first. The others are not even read."""
    return _builtin_families(target.variable.is_Matrix, target.support.whole)


@cache
def _builtin_families(is_matrix: bool, whole: bool) -> tuple[Family, ...]:
    families = (BUILTIN[name][0] for name in names_for(is_matrix, whole))
    return tuple(sorted(families, key=lambda family: len(family.params)))


def match(
    target: MatchTarget,
    families: Iterable[Family],
    like: Mapping[str, Expr] | None = None,
    truncating: bool = False,
) -> Match | None:
    """The first family that fits. Where there is a choice, its parameters stay `like` these.

    If `truncating`, the family's support need only hold the target's.
    """
    for family in dict.fromkeys(families):
        if (sizes := _sizes(family, target, truncating)) is None:
            continue
        for centred in (True,) if target.variable.is_Matrix else (True, False):
            pattern = _pattern(family, sizes, centred)
            squares = pattern.kernel.squares
            if squares and squares.plain_centre is None and not family.name:
                break  # no one parameter is the centre of its several squares
            kernel = target.centred if centred else target.expanded
            fits = [
                Match(pattern, kernel, params)
                for equations in _pairings(pattern.kernel, kernel)
                if (params := _solve(equations, pattern, target, truncating)) is not None
            ]
            if fits:
                return max(fits, key=lambda fit: len(fit.params.items() & (like or {}).items()))
            if not (target.has_squares or pattern.kernel.squares):
                break
    return None


def _sizes(family: Family, target: MatchTarget, truncating: bool) -> tuple[Equality, ...] | None:
    """The family's sizes for this target, or None if it is plainly of another kind."""
    own, theirs, variable = family.support, target.support, target.variable
    if _kind(family.variable, own) != _kind(variable, theirs):
        return None
    if variable.is_Matrix:
        return tuple(densities.sizes_from([(family.variable, variable)]).items())
    vectors = [symbol for symbol in family.params if symbol.is_Matrix]
    if bool(vectors) != (target.labels is not None):
        return None
    low, high = range_of(own)
    if truncating:
        lowest, highest = (value_range(e, target.space.known) for e in theirs.ends)
        fixed = own.lower.is_number and own.upper.is_number
        return () if fixed and low <= lowest[0] and highest[1] <= high else None
    for end, other in (own.lower, theirs.lower), (own.upper, theirs.upper):
        if end != other and (end.is_number or other.is_infinite):
            return None
    return tuple({vector.rows: target.labels for vector in vectors}.items())


def _kind(variable: Expr, domain: Domain) -> tuple[object, ...]:
    return variable.is_Matrix, m.shape(variable)[1] == 1, domain.whole, domain.structure


@lru_cache(maxsize=512)
def _pattern(family: Family, sizes: tuple[Equality, ...], centred: bool) -> Pattern:

    unknowns = {s.name: renamed(s, f"?{s.name}", dict(sizes)) for s in family.params}
    dist = Distribution(renamed(family.variable, "?", dict(sizes)), family, unknowns)
    values = densities.binding(dist)
    known = {e.xreplace(values): r for e, r in densities.ranges_in(family).items()}
    expr = densities.own_log_density(family)
    if any(symbol.is_Matrix for symbol in values):  # a size of 1 changes the form
        expr = split_logs(substitute(expr, values), known)
    else:
        expr = expr.xreplace(values)
    kernel = read_kernel(expr, dist.variable, known, centred)
    return Pattern(
        family, unknowns, kernel, densities.support(dist), densities.identities(dist), known
    )


def _pairings(pattern: Kernel, kernel: Kernel) -> Iterator[list[Equality]]:
    """The equations of each way to give every feature of the kernel one of the family's."""
    choices = [
        [k for k, own in enumerate(pattern.features) if own.template == feature.template]
        for feature in kernel.features
    ]
    for chosen in itertools.product(*choices):
        if len(set(chosen)) < len(chosen):
            continue
        equations = []
        for k, own in enumerate(pattern.features):
            if k in chosen:
                feature = kernel.features[chosen.index(k)]
                equations.append((own.coefficient, feature.coefficient))
                equations += zip(own.inner, feature.inner, strict=True)
            else:
                equations.append((own.coefficient, m.ZERO))
        if all(a == b for a, b in equations if a.is_Number and b.is_Number):
            yield equations


def _solve(
    equations: list[Equality], pattern: Pattern, target: MatchTarget, truncating: bool
) -> dict[str, Expr] | None:
    family, known = pattern.family, {**pattern.known, **target.space.known}
    if not truncating and not target.variable.is_Matrix:
        ends = zip(pattern.support.ends, target.support.ends, strict=True)
        equations = equations + [(own, other) for own, other in ends if own != other]
    if len(pattern.identities) != len(target.identities or {}):
        return None
    totals = zip(pattern.identities.values(), (target.identities or {}).values(), strict=True)
    # In a family that the engine made, the likelihood's constants stand for themselves.
    names = target.space.names
    fixed = frozenset() if family.name else names.constants - names.hyperparameters
    own_constants = [(pattern.unknowns[s.name], s) for s in family.params if s in fixed]
    unknowns = frozenset(pattern.unknowns.values())
    solution = solve([*own_constants, *equations, *totals], unknowns, known)
    if solution is None:
        return None
    params = {}
    for symbol, domain in family.params.items():
        value = solution[pattern.unknowns[symbol.name]]
        if domain.structure == "simplex":  # one-hot data leave its scale free
            value = m.times(1 / total(part(value), value.rows), value)
        if not truncating and _is_outside(value, domain, known):
            return None
        params[symbol.name] = value
    return params


def _is_outside(value: Expr, domain: Domain, known: Known) -> bool:
    if value.is_Matrix:
        return domain.structure == "definite" and m.is_zero(value)
    (low, high), (lowest, highest) = value_range(value, known), range_of(domain)
    too_low = high < lowest or (high == lowest and not domain.closed[0])
    return too_low or low > highest or (low == highest and not domain.closed[1])


def foreign_features(target: MatchTarget, family: Family | None) -> list[Expr]:
    """The target's terms that this family lacks, for a message."""
    scalar = not target.variable.is_Matrix
    kernel = target.expanded if scalar and not target.centred.squares else target.centred
    features = kernel.features
    sizes = _sizes(family, replace(target, support=family.support), False) if family else None
    if family is None or sizes is None:
        return [feature.basis for feature in features]
    readings = (True, False) if scalar else (True,)
    own = [f for centred in readings for f in _pattern(family, sizes, centred).kernel.features]

    def is_own(feature: Feature) -> bool:
        pairs = (
            zip(f.inner, feature.inner, strict=True) for f in own if f.template == feature.template
        )
        return any(all(a == b or not a.is_number for a, b in inner) for inner in pairs)

    return list(dict.fromkeys(f.basis for f in [f for f in features if not is_own(f)] or features))
