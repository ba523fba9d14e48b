"""A variational fit as a program: a procedure for each sum, update and moment, and the bound.

The runtime calls a procedure again only when one of its arguments has changed, so nothing needs to
be moved out of a loop here.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import sympy as sp
from sympy import Expr

from ...algebra import matrices as m
from ...families.truncation import distribution_of
from ...records.distribution import Distribution
from ...records.expressions import Definite, Indicator
from ...records.mean_field import Factor, LabelFactor, MeanField, new_row
from ...records.model import Variable
from ...records.plates import Plates, letters_of, spelt
from ...records.quantities import Reduction
from ...records.references import Indices, base_of, bases_in
from ..text import page
from ..typeset.order import Order
from .fit_layout import Layout, last_first, spelt_diagonal
from .fit_statements import GroupRows, Normalise, SumRows, TakeTurns
from .heads import primitive
from .lower_sweep import guarded, lower_conditions, lower_reduction
from .lower_updates import lower_updates
from .program import Assign, Procedure, Program, Quantities, Statement

NewSymbol = Callable[[str, str], Expr]


def lower_fit(solution: MeanField, name: str, new_symbol: NewSymbol) -> Program:
    """`new_symbol` gives a symbol that only the code has, given a name for it and its meaning."""
    lowering = _Lowering(solution, new_symbol)
    procedures = [each for factor in solution.factors for each in lowering.of_factor(factor)]
    procedures += [*lowering.densities(), lowering.bound(), *lowering.new_rows()]
    procedures += [*lowering.shared.values(), *lower_conditions(Order(solution))]
    return Program(name, page.show(solution).strip(), solution.model, tuple(procedures))


class _Lowering:
    """Makes the procedures of one fit.

    Attributes:
        shared: the procedures for groupings of rows and for sums, which several others may read.
    """

    def __init__(self, solution: MeanField, new_symbol: NewSymbol) -> None:
        self.solution, self.model, self.new_symbol = solution, solution.model, new_symbol
        self.layout = Layout(solution)
        self.shared: dict[object, Procedure] = {}
        self._entropies: dict[str, Expr] = {}

    def of_factor(self, factor: Factor) -> Iterator[Procedure]:
        name, names = factor.name, " and ".join(latent.name for latent in factor.latents)
        is_label = isinstance(factor, LabelFactor)
        sums = [self._sum(reduction, is_label) for reduction in factor.reductions]
        plates = self.layout.plates[factor.updates[0].symbol] if is_label else factor.plates
        updates = [
            each.rewritten(lambda value: guarded(self.layout(value)) if is_label else value)
            for each in lower_updates([replace(u, plates=plates) for u in factor.updates])
        ]
        doc, result = f"The best parameters for {names}.", _of(u.symbol for u in factor.updates)
        if factor.couplings:
            values = factor.values.size if isinstance(factor, LabelFactor) else None
            symbol = self.new_symbol("turns", f"the turns that the elements of {names} take")
            turns = TakeTurns(symbol, names, factor.couplings, values, plates=factor.plates)
            yield Procedure("turns", name, f"The turns that {names} takes.", (turns,), turns.symbol)
            yield Procedure("update_in_turn", name, doc, (*sums, *updates), result)
        else:
            for each in sums:
                first = each.writes[0].name
                procedure = Procedure("sum", first, "Sums over rows.", (each,), _of(each.writes))
                self.shared[each.writes] = procedure
            yield Procedure("update", name, doc, tuple(updates), result)
        if isinstance(factor, LabelFactor):
            yield from self._of_label(factor, plates)
            return
        moments = tuple(
            Assign(each.symbol, spelt_diagonal(each.value), plates=plates)
            for each in factor.moments
        )
        doc = f"The moments of {names} that other formulas use."
        yield Procedure("moments", name, doc, moments, _of(each.symbol for each in moments))
        for latent in factor.latents:
            yield from self._of_latent(latent, factor)

    def _of_label(self, factor: LabelFactor, plates: Plates) -> Iterator[Procedure]:
        [latent], r, name = factor.latents, factor.probabilities.symbol, factor.name
        entropy = self.new_symbol(f"entropy_{name}", f"the entropy of each element of {name}")
        self._entropies[name] = entropy
        body: tuple[Statement, ...] = (
            Normalise(r, entropy, factor.updates[0].symbol, plates=plates),
        )
        doc = f"The probability of each value of {name}, along the first axis, and its entropy."
        yield Procedure("moments", name, doc, body, _of([r, entropy]))
        dist = factor.chain[name]
        function = "by_value" if dist.params["p"].is_Matrix else "chance_of_one"
        dist = replace(dist, params={"p": primitive(function, r)})
        yield Procedure("factor", name, f"The factor of {name}.", (), dist, plates=plates)
        body = (Assign(r, Indicator(sp.Eq(latent.symbol, factor.values.letter)), plates=plates),)
        yield Procedure("at_point", name, f"The same, if {name} were certain.", body, _of([r]))

    def _of_latent(self, latent: Variable, factor: Factor) -> Iterator[Procedure]:
        name, link = latent.name, factor.chain[latent.name]
        plain = {each.variable: _plain(each.variable) for each in factor.chain.values()}

        def built(role: str, doc: str, dist: Distribution) -> Procedure:
            params = {key: value.xreplace(plain) for key, value in dist.params.items()}
            return Procedure(
                role, name, doc, (), replace(dist, params=params), plates=factor.plates
            )

        yield built("factor", f"The factor of {name}.", link)
        if link.given and name in factor.marginals:
            yield built("marginal", f"The marginal of {name}.", factor.marginals[name])
        values = {
            each.symbol: each.feature.xreplace(plain)
            if each.kind == "mean"
            else _constant(each.symbol, 0)
            for each in factor.moments
            if latent.symbol in bases_in([each.feature])
        }
        if link.given:  # other formulas read an inner latent's parameters themselves
            read = bases_in(link.params.values())
            values |= {u.symbol: _constant(u.symbol, 1) for u in factor.updates if u.symbol in read}
        body = tuple(
            Assign(symbol, value, plates=factor.plates) for symbol, value in values.items()
        )
        doc = f"The moments of {name}, if it were certain."
        yield Procedure("at_point", name, doc, body, _of(values))

    def densities(self) -> Iterator[Procedure]:
        for update in self.solution.densities:
            plates, value = self.layout.plates[update.symbol], self.layout.quickened(update.value)
            doc = "A row's expected log density, at each value of its labels."
            body = (Assign(update.symbol, value, plates=plates),)
            yield Procedure("density", update.symbol.name, doc, body, _of([update.symbol]))

    def bound(self) -> Procedure:
        parts = []
        for term in self.solution.terms:
            name = term.draw.variable.name
            symbol = self.new_symbol(
                f"E_log_p_of_{name}", f"the bound's term E[log p({name} | ...)]"
            )
            if not term.in_sums:
                parts.append((symbol, term.plates, term.value, term.weight))
                continue
            total, rest = term.in_sums
            other = self.new_symbol(f"rest_of_{name}", f"the terms that {symbol} leaves out")
            parts += [(symbol, (), total, m.ONE), (other, term.plates, rest, m.ONE)]
        for factor in self.solution.factors:
            entropy = self._entropies.get(factor.name, factor.entropy)
            names = ", ".join(latent.name for latent in factor.latents)
            symbol = self.new_symbol(f"entropy_of_{factor.name}", f"-E[log q({names})]")
            parts.append((symbol, factor.plates, entropy, m.ONE))
        body: list[Statement] = []
        for symbol, plates, value, weight in parts:
            total = Reduction("sum", plates, {symbol: symbol}, (value,), weight)
            body.append(self._sum(total) if plates else Assign(symbol, self.layout(weight * value)))
        doc = "The terms of the bound: each statement's expected log density, then the entropies."
        return Procedure("bound", "", doc, tuple(body), tuple(s.writes[0] for s in body))

    def new_rows(self) -> Iterator[Procedure]:
        model, averaged = self.model, self.solution.predictives
        rows = (new_row(draw, model) for draw in model.draws_of("observed"))
        for name, draw in {draw.variable.name: draw for row in rows for draw in row}.items():
            dist = distribution_of(draw.symbol, draw.calls[0], model)
            doc = f"The distribution of a new {name}."
            yield Procedure("new", name, doc, (), dist, plates=draw.plates)
            if name in averaged:
                doc = "The same, averaged over the factors."
                yield Procedure("predictive", name, doc, (), averaged[name], plates=draw.plates)

    def _sum(self, reduction: Reduction, by_value: bool = False) -> SumRows:
        """A sum in the letters of its rows, with the procedure that groups them."""
        reduction = self.layout.reduction(lower_reduction(reduction, self.model).reduction)
        key, into = reduction.key, reduction.into
        key, into = (last_first(key), last_first(into)) if by_value else (key, into)
        return SumRows(reduction, self._rows(reduction.plates, key, into), plates=into)

    def _rows(self, plates: Plates, key: Indices, into: Plates) -> Expr:
        if (plates, key, into) not in self.shared:
            words = [base_of(s).name for index in key for s in sorted(index.free_symbols, key=str)]
            by = ["by", *dict.fromkeys(words)] if key else []
            rows = f"rows {spelt(plates)}" + f", grouped by {spelt(into)}" * bool(into)
            wish = "_".join(["all", *map(str, letters_of(plates)), *by])
            symbol, doc = self.new_symbol(wish, f"the {rows}"), f"The {rows}."
            body = (GroupRows(symbol, key, into, plates=plates),)
            self.shared[plates, key, into] = Procedure(
                "rows", symbol.name, doc, body, _of([symbol])
            )
        return self.shared[plates, key, into].results[0]


def _of(symbols: Iterable[Expr]) -> Quantities:
    return Quantities(tuple(symbols))


def _plain(variable: Expr) -> Expr:
    """A latent that is used as a vector is passed to its own factor's formulas as one."""
    base = base_of(variable)
    return variable if base == variable else sp.MatrixSymbol(base.name, *variable.shape)


def _constant(like: Expr, number: int) -> Expr:
    """That multiple of 1 or of the identity, or else a vector of zeros."""
    if isinstance(like, Definite):
        return sp.MatMul(sp.Float(number), sp.Identity(like.rows), evaluate=False)
    if like.is_Matrix:
        return primitive("zero_matrix", *like.shape)
    return sp.Float(number)
