"""Turn each draw's arguments into values, and state what its family demands of them."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import sympy as sp
from sympy import Expr

from ..families.point import POINT
from ..records.family import BINARY, UNIT, Domain
from ..records.model import Call, Improper, Jeffreys, MixturePrior, Unknown
from ..syntax.arithmetic import substitute
from ..syntax.tree import Node
from .calls import BoundCall
from .infer_domains import Domains
from .ordering import DrawStatement
from .shapes import KINDS, Axes, Shapes, axes_of
from .values import Symbols, build, repeated

_WEIGHT = replace(UNIT, closed=(True, True))


def slots(line: DrawStatement) -> Iterator[tuple[Node, Axes, bool]]:
    """Each expression in a draw, the axes of its slot, and whether that is positive definite."""
    for call in line.source.calls:
        family = call.family
        filled = [(line.target, family.variable, family.support)]
        filled += [(call.args[p.name], p, domain) for p, domain in family.params.items()]
        for node, symbol, domain in filled:
            yield node, _axes(call, symbol), domain.structure == "definite"
        yield from ((node, (), False) for node in call.extras.values())
    if line.source.kernel:
        yield line.source.kernel, (), False


def _axes(call: BoundCall, symbol: Expr) -> Axes:
    return tuple((call, size) for size in axes_of(symbol))


@dataclass(frozen=True)
class Filled:
    """A call with values: for the family's own symbols, and for the call's extras."""

    call: BoundCall
    values: Mapping[Expr, Expr]
    extras: Mapping[str, Expr]

    def support(self) -> Domain:
        """The family's support at these arguments, before any truncation."""
        support = self.call.family.support
        ends = support.ends
        lower, upper = (substitute(self.call.node, end, self.values) for end in ends)
        return replace(support, lower=lower, upper=upper)

    def truncation(self) -> dict[str, Expr]:
        """The bounds of `Truncated` that cut something off."""
        ends = {"lower": -sp.oo, "upper": sp.oo}
        return {word: v for word, v in self.extras.items() if ends.get(word, v) != v}

    def reach(self) -> Domain:
        """The support, after any truncation."""
        cut = self.truncation()
        closed = self.support().closed
        closed = (closed[0] or "lower" in cut, closed[1] or "upper" in cut)
        return replace(self.support(), closed=closed, **cut)


def fill(line: DrawStatement, call: BoundCall, symbols: Symbols, shapes: Shapes) -> Filled:
    """Build the values of a call's arguments."""
    family, target = call.family, build(line.target, symbols, shapes)
    if len(axes_of(target)) != len(axes_of(family.variable)):
        kind = KINDS[len(axes_of(target))]
        raise call.node.error(f"{target} is {kind}, so choose a family for {kind}")
    if target.is_Matrix and call.extras.keys() - {"weight"}:
        raise call.node.error("only a scalar can be truncated or censored; write a plain family")
    values = {family.variable: target}
    for symbol in (family.variable, *family.params):
        sizes = shapes.sizes(_axes(call, symbol), line.target)
        values |= dict(zip(axes_of(symbol), sizes, strict=True))
    for param in family.params:
        node = call.args[param.name]
        values[param] = build(node, symbols, shapes)
        if values[param].has(sp.oo, -sp.oo):
            raise node.error(
                "a parameter must be finite; for an infinitely wide prior, write Flat()"
            )
        if param.is_Matrix:
            rows, columns = (values.get(size, size) for size in param.shape)
            values[param] = repeated(node, values[param], (rows, columns))
    extras = {word: build(node, symbols, shapes) for word, node in call.extras.items()}
    return Filled(call, values, extras)


def constrain(filled: Filled, domains: Domains) -> None:
    """State all that a call demands of its arguments and its data."""
    call, values = filled.call, filled.values
    family, support = call.family, filled.support()
    target = values[family.variable]
    edges = list(itertools.product(support.edges("lower"), support.edges("upper")))
    widths = {high - low for low, high in edges}

    def is_kept_by_data(gap: Expr) -> bool:
        """The data keep a support's ends in order, wherever the prior may reach."""
        is_difference = gap.is_Add and len(gap.free_symbols) > 1
        return gap in widths and is_difference and domains.slots.holds_latent(gap)

    for param, slot in family.params.items():
        value = values[param]
        if slot.whole and not value.is_Matrix and is_kept_by_data(value - slot.lower):
            slot = replace(slot, lower=-sp.oo, closed=(False, slot.closed[1]))
        domains.fill(call.args[param.name], value, slot)
    for condition in family.conditions:
        sides = [substitute(call.node, side, values) for side in condition.args]
        relation = condition.func(*sides, evaluate=False)
        if isinstance(relation, sp.Eq) and domains.slots.holds_latent(relation.rhs):
            raise call.node.error(
                f"the counts in {target} fix their own total, so {relation.rhs} can't hold a "
                "latent; give the totals as data, with `observe` if they are drawn"
            )
        if isinstance(relation, sp.Eq) or not is_kept_by_data(relation.gts - relation.lts):
            domains.relate(call.node, relation)
    if not domains.slots.holds_latent(target):
        spans = [] if target.is_Matrix else [replace(support, lower=a, upper=b) for a, b in edges]
        for relation in dict.fromkeys(r for span in spans for r in span.relations(target)):
            if not domains.slots.holds_latent(relation):
                domains.relate(call.node, relation)
    for word, value in filled.extras.items():
        if domains.slots.holds_latent(value):
            raise call.extras[word].error(f"the {word} can't hold a latent; write a constant")
        if word in ("weight", "event"):
            domains.fill(call.extras[word], value, _WEIGHT if word == "weight" else BINARY)
    _constrain_truncation(filled, domains)


def _constrain_truncation(filled: Filled, domains: Domains) -> None:
    cut, reach = filled.truncation(), filled.reach()
    for word, value in cut.items():
        node = filled.call.extras[word]
        domains.fill(node, value, Domain(whole=reach.whole))
        for relation in replace(filled.support(), closed=(True, True)).relations(value):
            domains.relate(node, relation)
    if cut:
        domains.relate(filled.call.node, sp.Lt(reach.lower, reach.upper, evaluate=False))


def constrain_mixture(node: Node, calls: list[Filled], domains: Domains) -> None:
    """A mixture's weights total 1, and its components are of one kind."""
    points = [each for each in calls if each.call.family is POINT]
    if len({each.support().whole for each in calls}) > 1:
        cure = ", and DiscreteUniform(v, v) for a point among counts" * bool(points)
        raise node.error(f"this mixes a mass with a density; use components of one kind{cure}")
    for point in points:
        if domains.slots.holds_latent(point.support().lower):
            raise point.call.node.error("a Point can't hold a latent; write a constant")
    total = sp.Add(*(each.extras["weight"] for each in calls))
    if total.is_number and total != 1:
        raise node.error(f"the weights total {total}; write weights that total 1")
    domains.relate(node, sp.Eq(total, 1, evaluate=False))


def source_of(
    line: DrawStatement, calls: list[Filled], kernel: Expr, domains: Domains
) -> Call | MixturePrior | Improper | Jeffreys | Unknown:
    """The record of a draw's right side, in the model's final symbols."""
    if line.source.kind == "?":
        return Unknown()
    if line.source.kind == "Jeffreys":
        return Jeffreys()
    if not calls:
        return Improper(domains.signed(kernel))
    records = tuple(_record(each, domains) for each in calls)
    if line.source.kind == "Mixture":
        return MixturePrior(tuple(domains.signed(each.extras["weight"]) for each in calls), records)
    return records[0]


def _record(filled: Filled, domains: Domains) -> Call:
    family = filled.call.family
    args = {param.name: domains.signed(filled.values[param]) for param in family.params}
    extras = filled.truncation() | {w: v for w, v in filled.extras.items() if w == "event"}
    return Call(family, args, **{word: domains.signed(value) for word, value in extras.items()})
