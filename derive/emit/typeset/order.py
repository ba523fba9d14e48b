"""The order in which a textbook writes terms and factors, shared by every printer."""

from __future__ import annotations

from collections.abc import Sequence
from enum import IntEnum

import sympy as sp
from sympy import Expr

from ...records.expressions import (
    Indicator,
    LogDet,
    LogGamma,
    LogMultiGamma,
    LogNormaliser,
    RowMax,
    RowMin,
    RowSum,
    RowTotal,
    Total,
)
from ...records.model import Model
from ...records.references import base_of
from ...records.solution import ClosedForm, Solution
from .rows import ComponentProduct, RowProduct, is_count, plates_by_name

LOGARITHMS = (sp.log, sp.loggamma, LogGamma, LogMultiGamma, LogDet, LogNormaliser)
OPERATORS = (RowSum, RowMax, RowMin, RowTotal, Total, RowProduct, ComponentProduct)


class Rank(IntEnum):
    """What a name is, from what is known first to what is seen last."""

    NUMBER = 0
    CONSTANT = 1
    UPDATE = 2
    SIZE = 3
    LATENT = 4
    COUNT = 5
    STATISTIC = 6
    COVARIATE = 7
    OBSERVED = 8


class Order:
    """Sorts by the roles of a model's names, and never by a hash, so output is reproducible.

    Attributes:
        arguments: for each update of a closed form, the latents of which it is a function.
    """

    def __init__(self, source: Solution | Model) -> None:
        self.model = source.model if isinstance(source, Solution) else source
        self.solution = source if isinstance(source, Solution) else None
        ranks = {size.name: Rank.SIZE for size in self.model.sizes}
        ranks |= {name: Rank[v.role.upper()] for name, v in self.model.variables.items()}
        ranks |= {v.name: Rank.COVARIATE for v in self.model.having("latent") if v.index}
        if isinstance(source, Solution):
            ranks |= {update.symbol.name: Rank.UPDATE for update in source.updates}
            ranks |= {f"{seen.name}_new": Rank.OBSERVED for seen in source.once}
            for symbol, value in source.statistics.items():
                ranks[symbol.name] = Rank.COUNT if is_count(value) else Rank.STATISTIC
        self._ranks = ranks
        self.statistics = self.solution.statistics if self.solution else {}
        self.plates = plates_by_name(source)
        self.arguments = _latents_of_updates(source)
        self._latents = list(
            dict.fromkeys(d.variable.symbol for d in self.model.draws_of("latent"))
        )
        self._in_prior = {
            base_of(symbol).name
            for draw in self.model.draws_of("latent")
            for call in draw.calls
            for value in call.args.values()
            for symbol in value.free_symbols
        }

    def rank(self, expr: Expr) -> Rank:
        """The latest rank among the names in an expression."""
        names = (base_of(symbol).name for symbol in expr.free_symbols)
        return max((self._ranks.get(name, Rank.UPDATE) for name in names), default=Rank.NUMBER)

    def latents_in(self, expr: Expr) -> list[int]:
        """The places, among the model's latents, of those in an expression."""
        symbols = set(map(base_of, expr.free_symbols))
        symbols.update(*(self.arguments.get(symbol, ()) for symbol in symbols))
        return [place for place, latent in enumerate(self._latents) if latent in symbols]

    def terms(self, add: Expr, *, number_first: bool = False) -> list[Expr]:
        """The terms of a sum: the prior's first, and no leading minus if that can be avoided.

        A number goes last beside plain names, as in x - 1, unless `number_first` asks for the
        1 + x of a logarithm. A log density has its kernel first and its sums over rows last.
        """
        if self._is_log_density(add.args):
            terms = sorted(add.args, key=self._log_density_key)
            is_difference = len(terms) == 2 and has_minus(terms[0]) and not has_minus(terms[1])
            return terms[::-1] if is_difference and not add.has(*OPERATORS) else terms
        others = [term for term in add.args if not term.is_Number]
        number_first |= not any(map(self._is_plain, others))
        terms = sorted(
            add.args, key=lambda t: (t.is_Number and not number_first, self._term_key(t))
        )
        terms.sort(key=lambda term: term.is_Number and has_minus(term))
        terms.sort(key=lambda term: isinstance(term, Total))  # it would seem to take in the rest
        lead = next((k for k, term in enumerate(terms) if not has_minus(term)), 0)
        return [terms.pop(lead), *terms]

    def factors(self, mul: Expr) -> list[Expr]:
        """The factors of a product: numbers, names, brackets, functions, then its matrices."""
        factors = flat_factors(mul)
        scalars = sorted((f for f in factors if not f.is_Matrix), key=self._factor_key)
        return scalars + [f for f in factors if f.is_Matrix]

    def _term_key(self, term: Expr) -> tuple[object, ...]:
        rank = self.rank(term)
        outside = rank == Rank.CONSTANT and self._is_outside_prior(term)
        return min(rank, Rank.COUNT), has_minus(term), outside, size(term), _spelling(term)

    def _log_density_key(self, term: Expr) -> tuple[object, ...]:
        latents = self.latents_in(term)
        summed = any(isinstance(factor, RowSum) for factor in flat_factors(term))
        summed |= isinstance(term, Total) and not latents  # it would seem to take in the rest
        only_numbers = _has_log(term) and all(log.is_number for log in term.atoms(*LOGARITHMS))
        kernel = not latents, latents[-1:], not _has_log(term) and bool(latents)
        look = only_numbers, has_minus(term), not _has_log(term)
        return summed, kernel, look, self._term_key(term)

    def _factor_key(self, factor: Expr) -> tuple[object, ...]:
        base = factor.base if factor.is_Pow else factor
        rank = self.rank(base)
        place = rank != Rank.NUMBER, rank != Rank.COUNT, rank, self._is_outside_prior(base)
        return self._kind(factor), place, not base.is_positive, _spelling(factor)

    def _kind(self, factor: Expr) -> int:
        """A factor's place by its form. A log or a sum sign is last, lest it take in the rest."""
        base, exponent = factor.args if factor.is_Pow else (factor, sp.S.One)
        latent, rank = bool(self.latents_in(base)), self.rank(base)
        kinds = [
            factor.is_Number,
            isinstance(factor, Indicator | sp.binomial),
            base.is_Atom and exponent.is_Number and not latent and rank < Rank.STATISTIC,
            factor.is_Add and not latent and rank < Rank.COVARIATE,
            base.is_Atom and exponent.is_Number,
            base.is_Atom,
            base.is_Add,
            not isinstance(base, (sp.exp, *LOGARITHMS, *OPERATORS)),
            not isinstance(base, OPERATORS),
            True,
        ]
        return kinds.index(True)

    def _is_log_density(self, terms: Sequence[Expr]) -> bool:
        logs = sum(map(_has_log, terms))
        updates_a_constant = any(
            term.is_Symbol and self.rank(term) == Rank.CONSTANT for term in terms
        )
        return not updates_a_constant and logs > (0 if all(map(self.latents_in, terms)) else 1)

    def _is_plain(self, term: Expr) -> bool:
        """Whether a term is a multiple of one name or of a sum of such, and holds no statistic."""
        name = term.as_coeff_Mul()[1]
        if name.is_Add:
            return all(part.is_Number or self._is_plain(part) for part in name.args)
        return name.is_Symbol and self.rank(name) != Rank.STATISTIC

    def _is_outside_prior(self, expr: Expr) -> bool:
        return not any(base_of(s).name in self._in_prior for s in expr.free_symbols)


def _latents_of_updates(solution: Solution | Model) -> dict[Expr, list[Expr]]:
    held: dict[Expr, list[Expr]] = {}
    if type(solution) is not ClosedForm:
        return held
    for update in solution.updates:
        names = update.value.free_symbols
        names = names.union(*(held.get(name, ()) for name in names))
        held[update.symbol] = [z for z in solution.model.symbols("latent") if z in names]
    return held


def flat_factors(expr: Expr) -> list[Expr]:
    """The factors of a product and of the products inside it, in their given order."""
    if isinstance(expr, sp.Mul | sp.MatMul):
        return [factor for arg in expr.args for factor in flat_factors(arg)]
    return [expr]


def has_minus(term: Expr) -> bool:
    """Whether a term is written with a minus sign."""
    return sum(bool(f.is_Number and f < 0) for f in flat_factors(term)) % 2 == 1


def size(expr: Expr) -> int:
    """The number of nodes in an expression."""
    return sum(1 for _ in sp.preorder_traversal(expr))


def _has_log(term: Expr) -> bool:
    """Whether a term is a multiple of a logarithm, or of a sum of them over components."""
    factors = flat_factors(term)
    return any(
        isinstance(f, LOGARITHMS) or (isinstance(f, Total) and f.has(*LOGARITHMS)) for f in factors
    )


def _spelling(expr: sp.Basic) -> tuple[str, ...]:
    """A tie-break that is the same in every process: the names first, then the whole tree."""
    names = sorted(symbol.name for symbol in expr.free_symbols)
    nodes = (str(n) if n.is_Atom else type(n).__name__ for n in sp.preorder_traversal(expr))
    return *names, "", *nodes
