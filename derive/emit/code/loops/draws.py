"""A draw of one element from a named distribution, which may be truncated or transformed."""

from __future__ import annotations

from dataclasses import replace

import sympy as sp
from sympy import Expr

from ....algebra.equations import isolate
from ....algebra.substitute import substitute
from ....families.densities import own_log_density, ranges_in, support
from ....families.truncation import truncation_of
from ....records.distribution import Distribution
from ....records.expressions import Definite, LogNormaliser
from ....records.family import Domain
from ....runtime.compiled import count_variates, matrix_variates, variates
from ..cases import snake_case
from ..heads import primitive
from ..stable import Stabiliser
from .kernels import assign, slice_step
from .matrices import as_vector, root_of
from .writer import Writer, spell

_TRIES = 8  # of a family without its bounds, before a slice step is taken instead


def write_draw(
    latent: Expr, dist: Distribution, writer: Writer, above: Expr = -sp.oo, at_most: Expr = sp.oo
) -> None:
    """A draw that is `above` one bound and `at_most` another. A bound of NaN is no bound.

    A scalar with no exact method takes a slice step, which keeps the same distribution.
    """
    if latent.is_Matrix:
        writer.line(_variate(dist, writer, out=writer.element(latent)))
        return
    own = ends = support(dist)
    if above != -sp.oo:
        least = sp.floor(above) + 1 if own.whole else above
        ends = replace(ends, lower=primitive("fmax", least, own.lower))
    if at_most != sp.oo:
        ends = replace(ends, upper=primitive("fmin", at_most, own.upper))
    if ends == own and _module_of(dist):
        assign(latent, _variate(dist, writer), writer)
    elif _name(uncut := dist.untruncated or dist) == "normal":
        args = [*_arguments(uncut, writer), *map(writer.real, (ends.lower, ends.upper))]
        assign(latent, writer.call("variates", "truncated_normal", writer.rng, *args), writer)
    else:
        _by_rejection(latent, dist, ends, writer)


def _by_rejection(latent: Expr, dist: Distribution, ends: Domain, writer: Writer) -> None:
    """Whether the tries all fail doesn't depend on the present value, so the mixture is valid."""
    image, named = dist.image or (None, dist)
    uncut = named.untruncated or named
    signs = [sp.Gt(value, 0) for value in _positive_parameters(uncut)]
    if not _module_of(uncut) or sp.false in signs:
        _by_slice(latent, dist, ends, writer)
        return
    drawn = uncut.family.support.symbol(writer.local("drawn"))
    value = drawn if image is None else _preimage(dist, drawn)
    ranges = {drawn: support(named), value: ends}
    with writer.meaning({drawn: drawn.name}):
        with writer.counting(sp.Integer(_TRIES), "attempt"):
            writer.line(f"{drawn} = {_variate(uncut, writer)}")
            inside = [
                " <= ".join(map(writer.scalar, (d.lower, x, d.upper))) for x, d in ranges.items()
            ]
            with writer.block(f"if {' and '.join([*inside, *map(writer.scalar, signs)])}"):
                assign(latent, writer.real(value), writer)
                writer.line("break")
        with writer.block("else"):
            _by_slice(latent, dist, ends, writer)


def _positive_parameters(dist: Distribution) -> list[Expr]:
    """Those that must be positive for the family, but that bounds may allow to be anything."""
    values = (dist.params[symbol.name] for symbol in dist.family.params if symbol.is_positive)
    return [value for value in values if not value.is_positive]


def _preimage(dist: Distribution, drawn: Expr) -> Expr:
    """The variable, given the function of it that has a named distribution."""
    assert dist.image
    family = dist.family
    own = {dist.params[symbol.name]: symbol for symbol in family.params}
    inverse = isolate(dist.image[0].xreplace(own), drawn, family.variable, ranges_in(family))
    assert inverse is not None
    return inverse.xreplace({symbol: dist.params[symbol.name] for symbol in family.params})


def _by_slice(latent: Expr, dist: Distribution, ends: Domain, writer: Writer) -> None:
    family = dist.family
    terms = sp.Add.make_args(own_log_density(family))
    values = {symbol: dist.params[symbol.name] for symbol in family.params}
    kernel = sp.Add(*(term for term in terms if term.has(family.variable)))
    kernel = Stabiliser().value(kernel).xreplace(values | {family.variable: latent})
    slice_step(latent, ends, lambda: writer.real(kernel), writer)


@spell.register
def _truncated_normaliser(integral: LogNormaliser, writer: Writer) -> str | None:
    """The Normal's mass between the bounds, less the terms that its kernel leaves out."""
    dist = writer.truncated.get(integral.args[0].name)
    if not (dist and dist.untruncated and _name(uncut := dist.untruncated) == "normal"):
        return None
    values = dict(zip(dist.family.params, integral.args[1:], strict=True))
    uncut = replace(uncut, params={symbol.name: values[symbol] for symbol in uncut.family.params})
    ends = map(writer.real, integral.args[-2:])
    mass = writer.call("scalars", "log_normal_mass", *_arguments(uncut, writer), *ends)
    return f"({mass} - ({writer.real(truncation_of(uncut.family)[1].xreplace(values))}))"


def _name(dist: Distribution) -> str:
    family = dist.family
    return snake_case(family.name) if family.builtin and family.name else ""


def _module_of(dist: Distribution) -> str:
    """The module that draws from a family, or "" if none does."""
    modules = (m for m in (variates, count_variates, matrix_variates) if hasattr(m, _name(dist)))
    return next((module.__name__.rpartition(".")[2] for module in modules), "")


def _variate(dist: Distribution, writer: Writer, out: str = "") -> str:
    args = [writer.rng, *_arguments(dist, writer), *[out] * bool(out)]
    return writer.call(_module_of(dist) or "variates", _name(dist), *args)


def _arguments(dist: Distribution, writer: Writer) -> list[str]:
    """The parameters of the family's first spelling."""
    family, args = dist.family, []
    given = {symbol: dist.params[symbol.name] for symbol in family.params}
    for symbol in family.first_spelling.params:
        own = family.first[1][symbol.name] if family.first else symbol
        value = given[own] if own in given else substitute(own, given)
        if isinstance(symbol, Definite):
            root = root_of(value, writer)
            args += [root.array, str(root.inverted), writer.real(root.multiplier)]
        elif symbol.is_Matrix:
            args.append(as_vector(value, writer))
        else:
            args.append(writer.real(Stabiliser().value(value)))
    return args
