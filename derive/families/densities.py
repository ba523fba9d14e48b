"""Log densities and supports of families, with values in place of their parameters."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import lru_cache

import sympy as sp
from sympy import Expr
from sympy.core.symbol import Str

from ..algebra.logs import log_of, shift_gammas, split_logs
from ..algebra.substitute import substitute
from ..algebra.symbols import Known, all_symbols, by_name, symbols_of
from ..records.distribution import Distribution
from ..records.expressions import Definite, LogNormaliser, Part, Scalar, Total, renamed
from ..records.family import Domain, Family
from ..records.ranges import POSITIVE, Range, range_of
from ..records.references import written_reference


def ranges_in(family: Family) -> dict[Expr, Range]:
    """What a family's declaration says of its own symbols."""
    domains = {**family.params, family.variable: family.support}
    known = {symbol: range_of(domain) for symbol, domain in domains.items()}
    for symbol, domain in domains.items():
        known |= {} if symbol.is_Matrix else gaps(symbol, domain)
    inequalities = [c for c in family.conditions if not isinstance(c, sp.Eq | sp.Ne)]
    return {c.gts - c.lts: POSITIVE for c in inequalities} | known


def gaps(symbol: Expr, domain: Domain) -> dict[Expr, Range]:
    """That a scalar lies between bounds which are not numbers."""
    pairs = [(edge, symbol - edge) for edge in domain.edges("lower")]
    pairs += [(edge, edge - symbol) for edge in domain.edges("upper")]
    return {gap: POSITIVE for bound, gap in pairs if not bound.is_number}


@lru_cache(maxsize=256)
def own_log_density(family: Family) -> Expr:
    """A family's log density, or log kernel, in its own symbols."""
    known = ranges_in(family)
    return split_logs(substitute(log_of(family.density, known), {}), known)


def sizes_from(pairs: Iterable[tuple[Expr, Expr]]) -> dict[Expr, Expr]:
    """A family's own sizes, read off the values that its vectors and matrices take."""
    shapes = [(own.shape, value.shape) for own, value in pairs if own.is_Matrix]
    return {a: b for own, given in shapes for a, b in zip(own, given, strict=True) if a.is_Symbol}


def binding(dist: Distribution) -> dict[Expr, Expr]:
    """The value of each of the family's own symbols."""
    values = {symbol: dist.params[symbol.name] for symbol in dist.family.params}
    values[dist.family.variable] = dist.variable
    return sizes_from(values.items()) | values


def log_kernel(dist: Distribution, known: Known) -> Expr:
    """The log density, but for the normaliser of a family that is normalised numerically."""
    return split_logs(_at(dist.family, dist.variable, tuple(binding(dist).items())), known)


@lru_cache(maxsize=256)
def _at(family: Family, variable: Expr, values: tuple[tuple[Expr, Expr], ...]) -> Expr:
    """A derivation asks for each link's density again for every marginal and predictive."""
    return shift_gammas(substitute(own_log_density(family), dict(values)), symbols_of(variable))


def log_integral(dist: Distribution, key: str) -> Expr:
    """The log integral of a kernel, whose family is `Solution.families[key]`."""
    return LogNormaliser(Str(key), *(dist.params[symbol.name] for symbol in dist.family.params))


def support(dist: Distribution) -> Domain:
    own, values = dist.family.support, binding(dist)
    return replace(own, lower=substitute(own.lower, values), upper=substitute(own.upper, values))


def identities(dist: Distribution) -> dict[Expr, Expr]:
    """What the support fixes, such as the total of a Multinomial's counts."""
    values = binding(dist)
    equalities = [c.args for c in dist.family.conditions if isinstance(c, sp.Eq)]
    return {substitute(left, values): substitute(right, values) for left, right in equalities}


def unnamed(
    expr: Expr, variable: Expr, domain: Domain, known: Known, normalised: bool = True
) -> Distribution:
    """A distribution of its own family, whose parameters are all else that the formula holds."""
    values: dict[Expr, Expr] = {}
    if not variable.is_Matrix:  # so that the numerical methods deal in scalars alone
        for k, atom in enumerate(_matrix_scalars(expr, variable), 1):
            symbol = sp.Symbol(f"q_{k}", real=True, nonnegative=atom.is_nonnegative)
            values[symbol], expr = atom, expr.xreplace({atom: symbol})
    for symbol in by_name(all_symbols([expr, domain.lower, domain.upper])):
        if written_reference(symbol):  # a parameter needs a plain name
            name = "_".join(re.findall(r"\w+", symbol.name)) + "_" * (len(values) + 1)
            plain = renamed(symbol, name)
            values[plain], expr = symbol, expr.xreplace({symbol: plain})
            lower, upper = (end.xreplace({symbol: plain}) for end in domain.ends)
            domain = replace(domain, lower=lower, upper=upper)
    held = symbols_of(expr) | symbols_of(domain.lower) | symbols_of(domain.upper)
    sizes = {size for symbol in held if symbol.is_Matrix for size in symbol.shape}
    params = {symbol: _domain_of(symbol, known) for symbol in by_name(held - sizes - {variable})}
    density = sp.exp(expr, evaluate=False)
    family = Family(None, variable, params, domain, density, normalised=normalised)
    return Distribution(variable, family, {s.name: values.get(s, s) for s in params})


def _matrix_scalars(expr: Expr, variable: Expr) -> list[Expr]:
    if isinstance(expr, Part):  # it has no value outside its total
        return []
    if isinstance(expr, Total) and variable not in symbols_of(expr):
        return [expr]
    if isinstance(expr, Scalar) and any(arg.is_Matrix for arg in expr.args):
        return [] if variable in symbols_of(expr) else [expr]
    return list(dict.fromkeys(a for arg in expr.args for a in _matrix_scalars(arg, variable)))


def _domain_of(symbol: Expr, known: Known) -> Domain:
    if isinstance(symbol, Definite):
        return Domain(structure="definite")
    low, high = known.get(symbol, POSITIVE if symbol.is_nonnegative else (-sp.oo, sp.oo))
    return Domain(sp.S.Zero if low >= 0 else -sp.oo, sp.S.One if high <= 1 else sp.oo)


def with_params(dist: Distribution, values: Mapping[Expr, Expr]) -> Distribution:
    return replace(dist, params={key: substitute(v, values) for key, v in dist.params.items()})
