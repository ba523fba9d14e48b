"""Names for the matrices that a log kernel would otherwise work out several times.

With a Gaussian block integrated out, one precision stands in a determinant and in every square.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import sympy as sp
from sympy import Expr

from ...algebra import matrices as m
from ...algebra.substitute import substitute
from ...records.expressions import Definite, LogDet
from ...records.plates import Plates
from .program import Assign, Statement
from .sweep_statements import DrawByKernel, reductions_in

NewSymbol = Callable[[str], Expr]


def with_matrices_named(draw: DrawByKernel, new_symbol: NewSymbol) -> DrawByKernel:
    """The same draw of a latent with no index. Each evaluation factors each matrix once."""
    body: list[Statement] = []
    for statement in reductions_in(draw):
        names = _Names(draw.latent.name, statement.reduction.plates, new_symbol)
        rewrite = names.for_those_in(statement.expressions)
        body += [*names.assignments, statement.rewritten(rewrite)]
    names = _Names(draw.latent.name, (), new_symbol)
    kernel = names.for_those_in([draw.log_kernel])(draw.log_kernel)
    return replace(draw, body=(*body, *names.assignments), log_kernel=kernel)


class _Names:
    """Names the repeated sums that are factored, and then the repeated solutions with them."""

    def __init__(self, stem: str, plates: Plates, new_symbol: NewSymbol) -> None:
        self._stem, self._plates, self._new_symbol = stem, plates, new_symbol
        self.assignments: list[Assign] = []

    def for_those_in(self, formulas: Iterable[sp.Basic]) -> Callable[[Expr], Expr]:
        """The function that puts the names in."""
        whole = sp.Tuple(*formulas)
        sums = {
            each: self._name(each, "factored", Definite) for each in _repeated(_factored(whole))
        }
        products = _solving(substitute(whole, sums), set(sums.values()))
        solutions = {
            each: self._name(m.times(*each), "solved", sp.MatrixSymbol)
            for each in _repeated(tail for _, _, tail in products)
        }
        shortened = {
            product: m.times(*head, solutions[tail])
            for product, head, tail in products
            if tail in solutions
        }
        return lambda formula: substitute(substitute(formula, sums), shortened) if sums else formula

    def _name(self, value: Expr, word: str, kind: type) -> Expr:
        symbol = kind(self._new_symbol(f"{self._stem}_{word}").name, *value.shape)
        self.assignments.append(Assign(symbol, value, plates=self._plates))
        return symbol


def _repeated(parts: Iterable[sp.Basic]) -> list[sp.Basic]:
    return [part for part, count in Counter(parts).items() if count > 1]


def _factored(formula: sp.Basic) -> Iterator[Expr]:
    """Each use of a sum of definite matrices in an inverse or a determinant."""
    for part in sp.preorder_traversal(formula):
        if isinstance(part, sp.Inverse | LogDet) and isinstance(part.args[0], sp.MatAdd):
            yield from part.args[:1] * _is_definite(part.args[0])


def _is_definite(total: Expr) -> bool:
    """Whether each term is definite by its form, and none is subtracted."""
    return all(
        not scalar.could_extract_minus_sign()
        and (m.as_gram(word) or len(word) == 1 and isinstance(word[0], Definite | sp.Inverse))
        for word, scalar in m.words(total).items()
    )


def _solving(formula: sp.Basic, names: set[Expr]) -> list[tuple[Expr, sp.Tuple, sp.Tuple]]:
    """Each product that applies the inverse of one of these, parted before that inverse."""
    return [
        (part, part.args[:k], sp.Tuple(*part.args[k:]))
        for part in sp.preorder_traversal(formula)
        if isinstance(part, sp.MatMul) and part.cols == 1
        for k, factor in enumerate(part.args[:-1])
        if isinstance(factor, sp.Inverse) and factor.arg in names
    ]
