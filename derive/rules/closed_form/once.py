"""Single observations: `observe y once`.

Nothing is summed, so y needs no statistic and stands in the formulas as it is. That allows terms
which tie y to a latent, such as log (N - y)!. But no value of y turns those formulas back into the
prior, so the model is solved a second time, without y, for the time before it is seen.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from dataclasses import replace

import sympy as sp
from sympy import Expr

from ...algebra.logs import log_of
from ...algebra.simplify import collect_logs, size, tidy
from ...algebra.substitute import substitute
from ...algebra.symbols import Known, all_symbols
from ...algebra.terms import TooLong
from ...families import densities
from ...records.distribution import Distribution
from ...records.explanation import Step
from ...records.expressions import LogGamma, Scalar
from ...records.model import Draw, Model
from ...records.quantities import Reduction, Update
from ...records.solution import ClosedForm, KernelOnly, MixtureOf
from ..obstacle import Obstacle
from ..statistics import likelihood as of_rows
from ..statistics.gather import Gathered
from ..statistics.table import Table
from ..workspace import Workspace
from . import predict

Exact = ClosedForm | KernelOnly
Solver = Callable[[tuple[Draw, ...], Workspace], Exact]


def likelihood(seen: tuple[Draw, ...], space: Workspace, tallies: bool) -> tuple[Expr, Gathered]:
    """The log likelihood as it is written, and again with any rows summed into statistics."""
    single = [draw for draw in seen if draw.variable.once]
    with_rows = tuple(draw for draw in seen if not draw.variable.once)
    written, gathered = of_rows.likelihood(space.model, with_rows, space, tallies=tallies)
    if not single:
        return written, gathered
    if not with_rows:
        space.names.suffix = "_post"  # there is no n
    terms = [of_rows.row_term(draw, space) for draw in single]
    total = sp.Add(*(expr for expr, _ in terms))
    kept = (Reduction("single", d.plates, {d.symbol: d.symbol}, (d.symbol,)) for d in single)
    return written + collect_logs(total), Gathered(
        gathered.log_likelihood + total,
        [*gathered.bounds, *(bound for _, bounds in terms for bound in bounds)],
        (*gathered.reductions, *kept),
    )


def predictive(
    row: Distribution, chain: predict.Chain, data: tuple[Expr, ...], table: Table
) -> tuple[Distribution, Step]:
    """The predictive of a replicate, which needs a name of its own beside the value seen."""
    space, seen = table.space, row.variable
    if not table.data.isdisjoint(all_symbols(row.params.values())):
        raise Obstacle([], None, "a replicate would depend on another observation")
    new = space.model.replicate(seen)
    row = replace(row, variable=new)
    space.known.update({gap.xreplace({seen: new}): ends for gap, ends in space.known.items()})
    if not new.is_Matrix:
        space.known.update(densities.gaps(new, densities.support(row)))
    own = frozenset([new])
    table = replace(table, data=own, switches=own if seen in table.switches else frozenset())
    return predict.predictive_of_any(row, chain, data, table)


def cancelled(evidence: Expr, updates: tuple[Update, ...], known: Known) -> Expr:
    """The log evidence, less the terms that cancel when updates such as a + y are written out."""
    sums = {update.symbol: update.value for update in updates if update.value.is_Add}
    gammas = (gamma for gamma in evidence.atoms(LogGamma) if gamma.args[0].is_Add)
    shorter = {gamma: min(gamma, substitute(gamma, sums), key=size) for gamma in gammas}
    evidence = min(evidence, collect_logs(evidence.xreplace(shorter)), key=size)
    fractions = (log for log in evidence.atoms(sp.log) if not log.has(sp.MatrixSymbol))
    joined = {log: log_of(sp.together(log.args[0]), known) for log in fractions}  # 1 / a + 1 / b
    evidence = min(evidence, collect_logs(evidence.xreplace(joined)), key=size)
    terms = sp.Add.make_args(evidence)
    logs, others = sp.sift(terms, lambda term: term.has(sp.Function, Scalar), binary=True)
    return sp.Add(*logs, min(sp.Add(*others), tidy(sp.Add(*others)), key=size))


def with_before(solution: Exact, solve: Solver) -> Exact:
    """The solution, with the one that holds before its single observations, if it has any."""
    if not solution.once:
        return solution
    families = dict(solution.families)

    def completed(part: Exact) -> Exact:
        rows = tuple(d for d in part.model.draws_of("observed") if not d.variable.once)
        space = Workspace.of(part.model)
        space.names.families = families  # one key means one family, in all the parts
        space.names.taken |= set(families)
        if rows or not space.improper:
            with contextlib.suppress(Obstacle, TooLong):
                part = replace(part, before=(before := solve(rows, space)))
                families.update(before.families)
        return part

    if not isinstance(solution, MixtureOf):
        return completed(solution)
    parts = tuple((weight, completed(part)) for weight, part in solution.components)
    return replace(solution, components=parts)  # type: ignore[arg-type]


def as_single(model: Model) -> Model:
    """The model with one observation of each observed name, whose covariates are constants."""
    variables = dict(model.variables)
    for name, variable in model.variables.items():
        if variable.role == "observed":
            variables[name] = replace(variable, once=True)
        elif variable.role == "covariate":
            variables[name] = replace(variable, role="constant", plates=())
    draws = tuple(replace(draw, variable=variables[draw.variable.name]) for draw in model.draws)
    return replace(model, variables=variables, draws=draws)
