"""Find the values that each name may take, from the slots that it fills.

A slot is a place in a statement that has a domain of its own, such as a Normal's sd.
"""

from __future__ import annotations

import itertools
import math
from dataclasses import replace

import sympy as sp
from sympy import Expr

from ..algebra.matrices import as_gram, as_product, times
from ..records.expressions import Diagonal, Dot, Indicator, Listed, LogDet, Part, Total
from ..records.family import BINARY, NONNEGATIVE, POSITIVE, UNIT, Domain
from ..records.ranges import Range, value_range
from ..records.references import Indexed, Indexing, base_of, is_letter, written_reference
from ..syntax.tree import Node
from .counterexample import find_escape
from .slot_domains import SlotDomains
from .values import component


class Domains:
    """Collects what the slots demand, as domains of names and conditions among them.

    A latent with a proper prior has that prior's domain, which no slot narrows: `verify` refuses
    the model if such a latent can leave a slot.
    """

    def __init__(self, slots: SlotDomains) -> None:
        self.slots = slots
        self.found: dict[Expr, Domain] = {}
        self._demands: list[tuple[Node, Expr, Domain]] = []
        self._relations: list[tuple[Node, sp.Rel]] = []

    def of(self, symbol: Expr) -> Domain:
        """The domain found so far."""
        return self.found.get(base_of(symbol), Domain())

    def fill(self, node: Node, value: Expr, slot: Domain) -> None:
        """Put a value in a slot."""
        if value.has(sp.oo, -sp.oo):
            raise node.error("inf can only be a bound; write a finite value")
        self._fill_functions(node, value)
        if slot.structure == "definite":
            self._fill_definite(node, value, slot)
        elif slot.structure == "simplex":
            self._fill_simplex(node, value, slot)
        elif slot != Domain():
            self._fill_components(node, value, slot)

    def _fill_components(self, node: Node, value: Expr, slot: Domain) -> None:
        for each in value.entries if isinstance(value, Listed) else [component(value)]:
            self._demand(node, each, slot)

    def _fill_functions(self, node: Node, value: Expr) -> None:
        for inner in sp.preorder_traversal(value):
            if isinstance(inner, sp.log):
                self._demand(node, inner.args[0], POSITIVE)
            elif isinstance(inner, LogDet | sp.Inverse):
                self._fill_definite(node, inner.args[0], Domain(structure="definite"))
            elif isinstance(inner, sp.Pow) and not inner.exp.is_Integer:
                self._demand(node, inner.base, POSITIVE if inner.exp.is_negative else NONNEGATIVE)
            elif isinstance(inner, sp.Pow) and inner.exp < 0 and not self.slots.holds_latent(inner):
                self._demands.append((node, abs(inner.base), POSITIVE))

    def _fill_definite(self, node: Node, value: Expr, slot: Domain, alone: bool = True) -> None:
        """A product such as F P F' must have full rank, unless it is a term and not `alone`."""
        if isinstance(value, sp.MatrixSymbol):
            self._fill_structure(node, value, slot)
        elif isinstance(value, Diagonal):
            self._fill_components(node, value.args[0], POSITIVE)
        elif isinstance(value, sp.Inverse):
            self._fill_definite(node, value.arg, slot)
        elif isinstance(value, sp.MatAdd):
            for term in value.args:
                self._fill_definite(node, term, slot, alone=False)
            if alone and all(len(as_product(term)[1]) > 1 for term in value.args):
                self._require_full_rank(node, value)
        elif value.is_MatMul and len(value.as_coeff_matrices()[1]) == 1:
            scale, (matrix,) = value.as_coeff_matrices()
            self._demand(node, scale, POSITIVE)
            self._fill_definite(node, matrix, slot)
        elif halves := as_gram(as_product(value)[1]):
            scale, word = as_product(value)
            self._demand(node, scale, POSITIVE)
            if halves[1].is_Matrix:
                self._fill_definite(node, halves[1], slot)
            if alone:
                self._require_full_rank(node, times(*word))
        elif not value.is_Identity:
            raise node.error("this may not be positive definite; pass it as one named matrix")

    def _require_full_rank(self, node: Node, matrix: Expr) -> None:
        if self.slots.holds_latent(matrix):
            raise node.error("this may be singular; add a positive definite matrix to it")
        self._relations.append((node, sp.Gt(sp.exp(LogDet(matrix)), 0, evaluate=False)))

    def _fill_simplex(self, node: Node, value: Expr, slot: Domain) -> None:
        if isinstance(value, sp.MatrixSymbol):
            self._fill_structure(node, value, slot)
        elif isinstance(value, Listed):
            self._fill_components(node, value, UNIT)
            total = sp.cancel(sp.Add(*value.entries))
            if total != 1 and (total.is_number or self.slots.holds_latent(total)):
                raise node.error(f"these probabilities total {total}; write ones that total 1")
            self.relate(node, sp.Eq(total, 1, evaluate=False))
        elif self.slots.holds_latent(value):
            raise node.error("these probabilities may not total 1; write one Dirichlet latent")
        else:
            self._demand(node, component(value), replace(slot, structure=None))
            self.relate(node, sp.Eq(Total(component(value), value.rows), 1, evaluate=False))

    def _fill_structure(self, node: Node, symbol: Expr, slot: Domain) -> None:
        whole_element = base_of(symbol).is_Matrix and base_of(symbol).shape == symbol.shape
        priors = self.slots.priors.get(base_of(symbol), ())
        if any(prior.structure != slot.structure for prior in priors):
            cure = "a Dirichlet" if slot.structure == "simplex" else "a Wishart or InverseWishart"
            raise node.error(f"the prior of {symbol} reaches outside this slot; give it {cure}")
        if not whole_element:
            raise node.error(f"{symbol} may not total 1; write a name whose elements are vectors")
        self.restrict(node, symbol, slot)

    def restrict(self, node: Node, symbol: Expr, domain: Domain) -> None:
        """Narrow a name's domain, for all of its elements."""
        symbol = base_of(symbol)
        self.found[symbol] = self.of(symbol).meet(domain)
        if self.found[symbol].is_empty():
            raise node.error(
                f"no value of {symbol} fits all of its uses: here it must be {domain}; "
                "use two names, or correct the bounds"
            )

    def _demand(self, node: Node, expr: Expr, slot: Domain, inner: bool = False) -> None:
        """Require a scalar to be in a domain, and pass that on to what it is made of."""
        symbol = expr.args[0] if isinstance(expr, Part) else expr
        if inner and written_reference(symbol) and base_of(symbol) in self.slots.observed:
            closed = slot.lower.is_finite, slot.upper.is_finite  # a count may be 0
            slot = replace(slot, closed=closed)
        if not (inner and (self.slots.holds_latent(expr) or expr.has(Indicator))):
            self._demands.append((node, expr, slot))
        if base_of(symbol) in self.slots.priors:
            self._bound_prior(node, base_of(symbol), slot)
        elif symbol.is_symbol:
            if not _is_one_element(symbol):
                self.restrict(node, symbol, slot)
        elif not expr.is_number:
            if slot.whole and self.slots.holds_latent(expr):  # as N and k are, in N - k
                for term, count in expr.as_coefficients_dict().items():
                    if term.is_Symbol and abs(count) == 1:
                        self._demand(node, term, Domain(whole=True))
            for part, domain in self.slots.parts(expr, replace(slot, whole=False)):
                self._demand(node, part, domain, inner=True)

    def _bound_prior(self, node: Node, latent: Expr, slot: Domain) -> None:
        """Keep a prior such as Uniform(lo, hi) inside the slot, by way of its bounds."""
        for prior in self.slots.priors[latent]:
            if prior.lower == prior.upper:  # a point has probability, so it can't be on an open end
                if prior.lower.is_number and not all(r.doit() for r in slot.relations(prior.lower)):
                    raise node.error(f"{latent} must be {slot} here; move its Point inside that")
                self._demand(node, prior.lower, slot)
            for bound in prior.ends:
                if not bound.is_number and not self.slots.holds_latent(bound):
                    self._demand(node, bound, Domain(slot.lower, slot.upper, (True, True)))

    def relate(self, node: Node, relation: sp.Rel) -> None:
        """Require a comparison to hold. One that bounds a single name narrows its domain."""
        if isinstance(relation, sp.Eq):
            if not self.slots.holds_latent(relation):
                self._relations.append((node, relation))
            return
        gap = component(relation.gts) - component(relation.lts)
        slot = POSITIVE if relation.rel_op in ("<", ">") else NONNEGATIVE
        offset, rest = gap.as_independent(*gap.free_symbols, as_Add=True)
        scale, core = rest.as_coeff_Mul()
        if offset is sp.oo:
            return
        if offset.is_infinite or gap is sp.nan:
            raise node.error("nothing lies beyond infinity; correct this bound")
        if core.is_Symbol or isinstance(core, Part):
            self._demand(node, core, slot.before(scale, offset))
        elif self.slots.holds_latent(relation) and not gap.is_Add and not gap.has(Part):
            self._demand(node, gap, slot)
        elif self.slots.holds_latent(relation) or gap.has(Part):
            self._demands.append((node, gap, slot))
        else:
            self._relations.append((node, relation))

    def hull(self, support: Domain) -> Domain:
        """The narrowest domain with numeric bounds that is known to hold a support."""
        ends = []
        for side, bound in enumerate(support.ends):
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
        symbols = (s for s in expr.free_symbols if written_reference(s) or not _has_no_sign(s))
        return expr.xreplace({symbol: self._signed_symbol(symbol) for symbol in symbols})

    def _signed_symbol(self, symbol: Expr) -> Expr:
        if reference := written_reference(symbol):
            bases = {
                self._signed_symbol(s): Indexed(each.plates, self.of(s))
                for s, each in self.slots.indexing.names.items()
            }
            indices = map(self.signed, reference.indices)
            return Indexing(bases).at(self._signed_symbol(reference.base), indices)
        return symbol if _has_no_sign(symbol) else self.of(symbol).symbol(symbol.name)

    def verify(self) -> tuple[sp.Rel, ...]:
        """The conditions left for run time. Raises if a demand can't or may not be met."""
        relations = list(self._relations)
        for node, expr, slot in self._demands:
            if not self.slots.holds_latent(expr) and not self._surely(expr, slot):
                relations += [(node, relation) for relation in _conditions(expr, slot)]
        conditions: dict[sp.Rel, None] = {}
        for node, relation in relations:
            signed = relation.func(*map(self.signed, relation.args), evaluate=False)
            verdict = signed if signed.has(sp.MatrixSymbol) else signed.func(*signed.args)
            if verdict is sp.false:
                raise node.error(f"this needs {relation}, which can't hold; correct the value")
            if verdict is not sp.true:
                conditions[signed] = None
        for node, expr, slot in self._demands:
            if self.slots.holds_latent(expr) and not self._surely(expr, slot):
                self._refuse_escape(node, expr, slot, [relation for _, relation in relations])
        return tuple(conditions)

    def _surely(self, expr: Expr, slot: Domain) -> bool:
        """Whether the domains alone keep a value in its slot."""
        symbol = expr.args[0] if isinstance(expr, Part) else expr
        if isinstance(expr, Indicator):
            return BINARY.meet(slot) == BINARY
        if symbol.is_symbol:
            return self.of(symbol).meet(slot) == self.of(symbol)
        stand_ins = {p: self.of(p.args[0]).symbol(f"_{p}") for p in expr.atoms(Part)}
        stand_ins |= {dot: sp.Dummy(real=True) for dot in expr.atoms(Dot)}
        stand_ins |= {s: self.signed(s) for s in expr.free_symbols}
        if slot == POSITIVE and expr.xreplace(stand_ins).is_positive:
            return True
        low, high = value_range(expr, self._ranges())
        latents = self.slots.latents_in(expr)
        # A continuous latent is on an open end with probability 0.
        continuous = latents and not any(self.of(latent).whole for latent in latents)
        lower, upper = float(slot.lower), float(slot.upper)
        above = low > lower or low == lower and (continuous or slot.closed[0] or low == -math.inf)
        below = high < upper or high == upper and (continuous or slot.closed[1] or high == math.inf)
        return bool(above and below and not slot.whole)

    def _refuse_escape(self, node: Node, expr: Expr, slot: Domain, given: list[sp.Rel]) -> None:
        for latent in sorted(self.slots.latents_in(expr) - self.slots.rows, key=str):
            priors = self.slots.priors.get(latent, [])
            if len(priors) == 1 and not latent.is_Matrix:  # K <= N, for K ~ DiscreteUniform(0, N)
                given = [*given, *(r for r in priors[0].relations(latent) if not r.rhs.is_number)]
        # A latent lies between its prior's bounds; under a mixture, those of any one component.
        latents = sorted(self.slots.latents_in(expr) & self.slots.priors.keys(), key=str)
        choices = itertools.product(*(self.slots.priors[latent] for latent in latents))
        cases = (dict(zip(latents, choice, strict=True)) for choice in choices)
        escapes = (find_escape(expr, slot, self.found, given, supports) for supports in cases)
        if point := next(filter(None, escapes), None):
            values = set(map(base_of, expr.free_symbols))
            if not values & self.slots.latents:
                raise node.error(
                    f"{expr} must be {slot} here, whichever element is picked "
                    f"(it is not at {point}); "
                    "bound its names with `assume`"
                )
            names = ", ".join(sorted(map(str, self.slots.latents_in(expr))))
            alone = values <= self.slots.latents
            others = "" if alone else ", or bound the other names with `assume`"
            raise node.error(
                f"{expr} must be {slot} here, but the prior of {names} reaches outside that "
                f"({point}); choose a prior that stays inside, or a Truncated one{others}"
            )


def _has_no_sign(symbol: Expr) -> bool:
    """Whether a symbol takes no sign from a domain: an array, a size or a letter."""
    return bool(symbol.is_Matrix or symbol.is_integer or is_letter(symbol))


def _is_one_element(symbol: Expr) -> bool:
    """Whether a use has a number as an index, as m[1] does, and so says nothing of the others."""
    reference = written_reference(symbol)
    return bool(reference and any(index.is_Integer for index in reference.indices))


def _conditions(expr: Expr, slot: Domain) -> list[sp.Rel]:
    """A latent-free demand as relations. For a vector, no component may fall short."""
    relations = slot.relations(expr)
    if slot.whole:
        relations.append(sp.Eq(sp.floor(expr), expr, evaluate=False))
    if not (parts := expr.atoms(Part)):
        return relations
    size = next(iter(parts)).args[0].rows
    gaps = [r.gts - r.lts for r in relations if not isinstance(r, sp.Eq)]
    return [
        sp.Le(Total(sp.Abs(gap, evaluate=False) - gap, size), 0, evaluate=False) for gap in gaps
    ]
