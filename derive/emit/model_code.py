"""The module of a model with a closed form."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, replace

import sympy as sp

from ..model import Call
from ..rules.draws import distribution_of
from ..solution import Distribution, Solution
from . import text
from .formulas import Formulas
from .module import Class, Function, as_dict, as_tuple, needed_by, rank, source
from .order import is_count
from .stable import primitive

_TINY = sp.Float(1e-300)


@dataclass(frozen=True)
class Module:
    """A module's text, before formatting, and the built-in families that it imports."""

    source: str
    families: frozenset[str]


def model_module(solution: Solution, name: str) -> Module:
    formulas = Formulas(solution, name)
    scope = formulas.scope
    base = (
        ("_runtime.mixture_model", "MixtureModel")
        if solution.components
        else ("_runtime.model", "Model")
    )
    cls = Class(name, scope.use(*base), text.show(solution).strip())
    formulas.declare(cls)
    gathering = _gathering(solution, formulas)
    cls.functions += gathering
    lines = "\n".join(line for function in gathering for line in function.body)
    cls.attributes["_fingerprint"] = repr(
        hashlib.sha256((cls.attributes["_columns"] + lines).encode()).hexdigest()[:16]
    )
    parts = []
    if solution.components:
        for k, (_, component) in enumerate(solution.components, 1):
            parts.append(
                Class(
                    scope.fresh(f"_Component{k}"),
                    scope.use("_runtime.model", "Model"),
                    f"The posterior under the mixture's component {k}.",
                )
            )
            _add_posterior(parts[-1], component, formulas)
        _add_weights(cls, parts, solution, formulas)
    else:
        _add_posterior(cls, solution, formulas)
    for draw in solution.model.draws_of("observed"):
        if isinstance(draw.source, Call) and draw.source.event is None:
            row = distribution_of(draw.variable.symbol, draw.source)
            cls.functions.append(formulas.distribution("likelihood", draw.variable.name, row))
    return finished(formulas, [*parts, cls])


def finished(formulas: Formulas, classes: list[Class]) -> Module:
    families, title = formulas.families, formulas.model.title or classes[-1].name
    code = source(title, formulas.scope, [*families.classes.values(), *classes])
    return Module(code, frozenset(families.builtin))


def _gathering(solution: Solution, formulas: Formulas) -> list[Function]:
    groups: dict[str, list] = {}
    for reduction in solution.reductions:
        name = f"_gather_{'evidence_' * reduction.for_evidence}{reduction.index}"
        groups.setdefault(name, []).append(reduction)
    return [formulas.gather(name, reductions) for name, reductions in groups.items()]


def _add_posterior(cls: Class, solution: Solution, formulas: Formulas) -> None:
    model, value = solution.model, formulas.scope.runtime("Value")
    latents = [model.variables[name] for name in solution.chain] or model.having("latent")
    cls.attributes["_latents"] = formulas.domains(latents)
    if ranks := {
        formulas.name(u.symbol): str(rank(u.symbol)) for u in solution.updates if u.symbol.is_Matrix
    }:
        cls.attributes["_ranks"] = as_dict(ranks)
    if solution.improper:
        cls.attributes["_improper"] = "True"
    # A proper prior may lie on the edge of the posterior's family, where a parameter is 0.
    edges = [] if solution.improper else solution.requirements
    updates = [
        replace(u, value=primitive("maximum", u.value, _TINY))
        if (u.value > 0 if not u.value.is_Matrix and u.value.is_nonnegative else None) in edges
        else u
        for u in solution.updates
    ]
    lines, needs = formulas.assignments(updates)
    names = [formulas.name(update.symbol) for update in updates]
    cls.functions.append(
        formulas.function(
            "_update",
            needs,
            f"dict[str, {value}]",
            *lines,
            f"return {as_dict({n: n for n in names})}",
        )
    )
    counts = [
        s
        for r in solution.reductions
        for s, definition in r.statistics.items()
        if is_count(definition)
    ]
    no_rows = [] if solution.improper else [sp.Eq(count, 0) for count in counts]
    cls.functions += formulas.rules("_requirements", solution.requirements, unless=no_rows)
    conditionals = {
        name: d for name, d in solution.chain.items() if isinstance(d, Distribution) and d.given
    }
    groups = {
        "marginal": solution.marginals,
        "conditional": conditionals,
        "predictive": solution.predictives,
        "derived": solution.derived,
    }
    cls.functions += [
        formulas.distribution(kind, *item)
        for kind, group in groups.items()
        for item in group.items()
    ]
    stabiliser = replace(
        formulas.stabiliser, updates={u.symbol: u.value for u in updates if not u.squares}
    )
    for name, expr in (
        ("_evidence_terms", solution.log_evidence),
        ("_log_kernel", solution.log_kernel),
    ):
        if expr is not None:
            terms = stabiliser.terms(expr) or [sp.S.Zero]
            body = f"return {as_tuple(map(formulas.python, terms))}"
            cls.functions.append(
                formulas.function(name, needed_by(terms), f"tuple[{value}, ...]", body)
            )


def _add_weights(cls: Class, parts: list[Class], solution: Solution, formulas: Formulas) -> None:
    weights = [weight for weight, _ in solution.components]
    names = [repr(formulas.name(update.symbol)) for update in solution.updates[-len(weights) :]]
    cls.attributes["_latents"] = formulas.domains(
        solution.model.variables[name] for name in solution.chain
    )
    cls.attributes["_components"] = as_tuple(part.name for part in parts)
    cls.attributes["_weight_names"] = as_tuple(names)
    if solution.improper:
        cls.attributes["_improper"] = "True"
    returns = f"tuple[{formulas.scope.runtime('Value')}, ...]"
    cls.functions.append(
        formulas.function(
            "_weights",
            needed_by(weights),
            returns,
            f"return {as_tuple(map(formulas.value, weights))}",
        )
    )
