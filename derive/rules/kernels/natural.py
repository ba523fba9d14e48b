"""The natural family of a kernel that has no name: its features, with free coefficients."""

from __future__ import annotations

from dataclasses import replace

import sympy as sp
from sympy import Expr

from ...algebra.symbols import Targets, atoms_of, holds, separate, symbols_of
from ...algebra.terms import Terms, split
from ...families import densities
from ...records.ranges import REAL
from ..normalisers import log_normaliser, parameter_conditions
from ..workspace import Workspace
from .conditional import Conditional
from .match import MatchTarget
from .naming import Updater


def natural_form(expr: Expr, latents: Targets, space: Workspace) -> Terms | None:
    """A log kernel as {function of the latents: statistic}, if the functions hold no statistic."""
    bases, rest = _multiplied_out(expr, latents, space)
    if not all(symbols_of(basis) <= latents | space.names.constants for basis in bases):
        return None
    groups: dict[Expr, Expr] = {}
    for basis, coefficient in bases.items():
        constant, statistic = separate(coefficient, symbols_of(coefficient) - space.names.constants)
        groups[statistic] = groups.get(statistic, sp.S.Zero) + constant * basis
    return Terms({function: statistic for statistic, function in groups.items()}, rest)


def _multiplied_out(expr: Expr, latents: Targets, space: Workspace) -> Terms:
    """Terms with their squares opened, but for those inside a log, an exponential or a divisor.

    Those need no parting from the data, and nothing would see their terms cancel.
    """
    expr = split(expr, latents, space.known).whole
    inner = (f for f in expr.atoms(sp.log, sp.exp, sp.Pow) if not f.is_Pow or f.exp.is_negative)
    whole = [
        f
        for f in inner
        if _has_residual(f, latents) and symbols_of(f) <= latents | space.names.constants
    ]
    masks = {f: sp.Dummy(real=True) for f in sorted(whole, key=sp.default_sort_key)}
    targets, back = latents | set(masks.values()), {mask: f for f, mask in masks.items()}
    bases, rest = split(expr.xreplace(masks), targets, space.known, expand_squares=True)
    return Terms({basis.xreplace(back): c for basis, c in bases.items()}, rest)


def normalise_numerically(target: MatchTarget) -> Conditional | None:
    """The posterior under an improper prior, and its log integral, by quadrature."""
    space, latent = target.space, target.variable
    form = natural_form(target.expr, frozenset([latent]), space)
    if form is None or any(holds(value, space.latents) for value in form.bases.values()):
        return None
    if _has_residual(target.expr, frozenset([latent])) and (kernel := by_quadrature(target)):
        return replace(kernel, requirements=tuple(parameter_conditions(kernel.distribution, space)))
    updater, terms = Updater(latent, {}, space, checked=False), []
    for function, value in form.bases.items():
        named = value if value.is_Atom or not space.naming else updater.define(["eta"], value, REAL)
        terms.append(named * function)
    dist = densities.unnamed(sp.Add(*terms), latent, target.support, space.known, normalised=False)
    return Conditional(
        dist,
        form.rest + log_normaliser(dist, space),
        updates=tuple(updater.updates),
        requirements=tuple(parameter_conditions(dist, space)),
    )


def _has_residual(expr: Expr, latents: Targets) -> bool:
    """Whether a latent is in a power of a sum, whose terms would cancel if multiplied out."""
    powers = (p for p in expr.atoms(sp.Pow) if p.exp.is_Integer and p.exp > 1)
    return any(p.base.is_Add and holds(p, latents) for p in powers)


def by_quadrature(target: MatchTarget) -> Conditional | None:
    """The target's terms as they stand, and their log integral, if they hold no other latent."""
    space, latent = target.space, target.variable
    kernel, rest = kernel_and_rest(target)
    if latent.is_Matrix or target.support.whole or holds(kernel, space.latents - {latent}):
        return None
    dist = densities.unnamed(kernel, latent, target.support, space.known, normalised=False)
    return Conditional(dist, rest + log_normaliser(dist, space))


def kernel_and_rest(target: MatchTarget) -> tuple[Expr, Expr]:
    """The terms that hold the variable, and the others.

    The canonical form has log(1 + n z) as log(z + 1 / n) + log n, which fails with no rows. Where
    it divides by something that may be 0, the terms stay as they were written.
    """
    own = frozenset([target.variable])
    terms = split(target.expr, own, target.space.known)
    if _divisors(terms.varying) <= _divisors(target.expr) | own:
        return terms.varying, terms.rest
    held, free = sp.sift(sp.Add.make_args(target.expr), lambda term: holds(term, own), binary=True)
    return sp.Add(*held), sp.Add(*free)


def _divisors(expr: Expr) -> set[Expr]:
    """The names that it divides by, of those that may be 0."""
    bases = (power.base for power in atoms_of(expr, sp.Pow) if power.exp.is_negative)
    return {base for base in bases if base.is_Symbol and not base.is_positive}
