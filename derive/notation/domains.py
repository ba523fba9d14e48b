"""Find the values that each name may take, from the slots that it fills."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace

import sympy as sp
from sympy import Expr

from ..expressions import Diagonal, Part, Total
from ..families.family import NONNEGATIVE, POSITIVE, UNIT, Domain
from ..ranges import Range, value_range
from .syntax import Node
from .values import component
from .witness import find_escape


class Domains:
    """Collects what the slots demand, as domains of names and conditions among them.

    A latent with a proper prior has that prior's domain, which no slot narrows: `verify` refuses
    the model if such a latent can leave a slot.
    """

    def __init__(
        self, latents: Collection[Expr], data: Collection[Expr], priors: Mapping[Expr, list[Domain]]
    ) -> None:
        self.latents = set(latents)
        self.data = set(data)
        self.priors = priors
        self.found: dict[Expr, Domain] = {}
        self._demands: list[tuple[Node, Expr, Domain]] = []
        self._relations: list[tuple[Node, sp.Rel]] = []

    def of(self, symbol: Expr) -> Domain:
        """The domain found so far."""
        return self.found.get(symbol, Domain())

    def holds_latent(self, expr: Expr) -> bool:
        """Whether the value is unknown even when constants and data are given."""
        return not self.latents.isdisjoint(expr.free_symbols)

    def fill(self, node: Node, value: Expr, slot: Domain) -> None:
        """Put a value in a slot."""
        if value.has(sp.oo, -sp.oo):
            raise node.error("inf can only be a bound; for an infinitely wide prior, write Flat()")
        self._fill_functions(node, value)
        if slot.structure == "definite":
            self._fill_definite(node, value, slot)
        elif slot.structure == "simplex":
            self._fill_simplex(node, value, slot)
        elif slot != Domain():
            self._demand(node, component(value), slot)

    def _fill_functions(self, node: Node, value: Expr) -> None:
        for inner in sp.preorder_traversal(value):
            if isinstance(inner, sp.log):
                self._demand(node, inner.args[0], POSITIVE)
            elif isinstance(inner, sp.Pow) and not inner.exp.is_Integer:
                self._demand(node, inner.base, POSITIVE if inner.exp.is_negative else NONNEGATIVE)

    def _fill_definite(self, node: Node, value: Expr, slot: Domain) -> None:
        if isinstance(value, sp.MatrixSymbol):
            self._fill_structure(node, value, slot)
        elif isinstance(value, Diagonal):
            self._demand(node, component(value.args[0]), POSITIVE)
        elif isinstance(value, sp.MatAdd | sp.Inverse):
            for term in value.args if value.is_MatAdd else [value.arg]:
                self._fill_definite(node, term, slot)
        elif value.is_MatMul and len(value.as_coeff_matrices()[1]) == 1:
            scale, (matrix,) = value.as_coeff_matrices()
            self._demand(node, scale, POSITIVE)
            self._fill_definite(node, matrix, slot)
        elif not value.is_Identity:
            raise node.error("this may not be positive definite; pass it as one named matrix")

    def _fill_simplex(self, node: Node, value: Expr, slot: Domain) -> None:
        if isinstance(value, sp.MatrixSymbol):
            self._fill_structure(node, value, slot)
        elif self.holds_latent(value):
            raise node.error("these probabilities may not total 1; write one Dirichlet latent")
        else:
            self._demand(node, component(value), replace(slot, structure=None))
            self.relate(node, sp.Eq(Total(component(value), value.rows), 1, evaluate=False))

    def _fill_structure(self, node: Node, symbol: Expr, slot: Domain) -> None:
        if any(prior.structure != slot.structure for prior in self.priors.get(symbol, ())):
            cure = "a Dirichlet" if slot.structure == "simplex" else "a Wishart or InverseWishart"
            raise node.error(f"the prior of {symbol} reaches outside this slot; give it {cure}")
        self.restrict(node, symbol, slot)

    def restrict(self, node: Node, symbol: Expr, domain: Domain) -> None:
        """Narrow a name's domain."""
        self.found[symbol] = self.of(symbol).meet(domain)
        if self.found[symbol].is_empty():
            raise node.error(
                f"no value of {symbol} fits all of its uses: here it must be {domain}; "
                "use two names, or correct the bounds"
            )

    def _demand(self, node: Node, expr: Expr, slot: Domain, inner: bool = False) -> None:
        """Require a scalar to be in a domain, and pass that on to what it is made of."""
        if not (inner and self.holds_latent(expr)):
            self._demands.append((node, expr, slot))
        symbol = expr.args[0] if isinstance(expr, Part) else expr
        if symbol in self.priors:
            self._bound_prior(node, symbol, slot)
        elif symbol.is_symbol:
            self.restrict(node, symbol, slot)
        elif not expr.is_number:
            for part, domain in self._parts(expr, replace(slot, whole=False)):
                self._demand(node, part, domain, inner=True)

    def _bound_prior(self, node: Node, latent: Expr, slot: Domain) -> None:
        """Keep a prior such as Uniform(lo, hi) inside the slot, by way of its bounds."""
        for prior in self.priors[latent]:
            for bound in (prior.lower, prior.upper):
                if not bound.is_number and not self.holds_latent(bound):
                    self._demand(node, bound, Domain(slot.lower, slot.upper, (True, True)))

    def _parts(self, expr: Expr, slot: Domain) -> list[tuple[Expr, Domain]]:
        offset, rest = expr.as_coeff_Add()
        scale, core = rest.as_coeff_Mul()
        improper = not (self.latents - set(self.priors)).isdisjoint(expr.free_symbols)
        signed = replace(POSITIVE, closed=(slot.closed[0] and slot.lower == 0, False))
        if expr.is_Add and slot == signed and not (improper and offset):
            if not any(term.as_coeff_Mul()[0] < 0 for term in expr.args):
                return [(term, signed) for term in expr.args if not self._is_square(term)]
        if offset != 0 or scale != 1:
            return [(core, slot.before(scale, offset))]
        if slot.lower < 0:
            return []
        if expr.is_Mul:
            return [(factor, signed) for factor in expr.args]
        if isinstance(expr, sp.exp) and slot.upper == 1:
            return [(-expr.args[0], replace(POSITIVE, closed=(slot.closed[1], False)))]
        if expr.is_Pow and not self._is_square(expr):
            if slot.upper == 1 and not expr.exp.is_negative and not self.holds_latent(expr.exp):
                return [(expr.base, replace(UNIT, closed=slot.closed)), (expr.exp, POSITIVE)]
            return [(expr.base, POSITIVE if expr.exp.is_negative else signed)]
        return []

    def _is_square(self, expr: Expr) -> bool:
        """An even power says nothing of the sign of data or of a difference."""
        return bool(expr.is_Pow and expr.exp.is_even) and (
            expr.base in self.data or not (expr.base.is_Symbol or isinstance(expr.base, Part))
        )

    def relate(self, node: Node, relation: sp.Rel) -> None:
        """Require a comparison to hold. One that bounds a single name narrows its domain."""
        if isinstance(relation, sp.Eq):
            if not self.holds_latent(relation):
                self._relations.append((node, relation))
            return
        gap = component(relation.gts) - component(relation.lts)
        slot = POSITIVE if relation.rel_op in ("<", ">") else NONNEGATIVE
        offset, rest = gap.as_coeff_Add()
        scale, core = rest.as_coeff_Mul()
        if offset is sp.oo:
            return
        if offset.is_infinite or gap is sp.nan:
            raise node.error("nothing lies beyond infinity; correct this bound")
        if core.is_Symbol or isinstance(core, Part):
            self._demand(node, core, slot.before(scale, offset))
        elif self.holds_latent(gap) or gap.has(Part):
            self._demands.append((node, gap, slot))
        else:
            self._relations.append((node, relation))

    def hull(self, support: Domain) -> Domain:
        """The narrowest domain with numeric bounds that is known to hold a support."""
        ends = []
        for side, bound in enumerate((support.lower, support.upper)):
            closed = support.closed[side]
            if not bound.is_number:
                reach = value_range(bound, self._ranges())[side]
                closed &= reach != 0 or self.signed(bound).is_zero is not False
                bound = sp.Rational(repr(reach)) if abs(reach) < sp.oo else sp.S(reach)
            ends.append((bound, closed and bool(bound.is_finite)))
        (lower, low), (upper, high) = ends
        return replace(support, lower=lower, upper=upper, closed=(low, high))

    def _ranges(self) -> dict[Expr, Range]:
        return {symbol: (float(d.lower), float(d.upper)) for symbol, d in self.found.items()}

    def signed(self, expr: Expr) -> Expr:
        """The expression, in symbols that carry the signs of their domains."""
        scalars = [s for s in expr.free_symbols if not s.is_Matrix and not s.is_integer]
        return expr.xreplace({s: self.of(s).symbol(s.name) for s in scalars})

    def verify(self) -> tuple[sp.Rel, ...]:
        """The conditions left for run time. Raises if a demand can't or may not be met."""
        relations = list(self._relations)
        for node, expr, slot in self._demands:
            if not self.holds_latent(expr) and not self._surely(expr, slot):
                relations += [(node, relation) for relation in _conditions(expr, slot)]
        conditions: dict[sp.Rel, None] = {}
        for node, relation in relations:
            signed = self.signed(relation)
            verdict = signed.func(*signed.args) if signed.is_Relational else signed
            if verdict is sp.false:
                raise node.error(f"this needs {relation}, which can't hold; correct the value")
            if verdict is not sp.true:
                conditions[signed] = None
        for node, expr, slot in self._demands:
            if self.holds_latent(expr) and not self._surely(expr, slot):
                self._refuse_escape(node, expr, slot, [relation for _, relation in relations])
        return tuple(conditions)

    def _surely(self, expr: Expr, slot: Domain) -> bool:
        """Whether the domains alone keep a value in its slot."""
        symbol = expr.args[0] if isinstance(expr, Part) else expr
        if symbol.is_symbol:
            return self.of(symbol).meet(slot) == self.of(symbol)
        if slot.whole or not self.holds_latent(expr):
            return False
        low, high = value_range(expr, self._ranges())
        counts = any(self.of(s).whole for s in expr.free_symbols & self.latents)
        return not counts and float(slot.lower) <= low and high <= float(slot.upper)

    def _refuse_escape(self, node: Node, expr: Expr, slot: Domain, given: list[sp.Rel]) -> None:
        if point := find_escape(expr, slot, self.found, given):
            latents = ", ".join(sorted(map(str, expr.free_symbols & self.latents)))
            others = ", or bound the other names with `assume`" * bool(
                expr.free_symbols - self.latents
            )
            raise node.error(
                f"{expr} must be {slot} here, but the prior of {latents} reaches outside that "
                f"({point}); choose a prior that stays inside, or a Truncated one{others}"
            )


def _conditions(expr: Expr, slot: Domain) -> list[sp.Rel]:
    """A latent-free demand as relations. For a vector, no component may fall short."""
    relations = slot.relations(expr)
    if slot.whole:
        relations.append(sp.Eq(sp.floor(expr), expr, evaluate=False))
    if not (parts := expr.atoms(Part)):
        return relations
    size = next(iter(parts)).args[0].rows
    gaps = [r.gts - r.lts for r in relations if not isinstance(r, sp.Eq)]
    return [sp.Ge(Total(sp.Min(gap, 0), size), 0, evaluate=False) for gap in gaps]
