"""A mixture prior: each component has its own solution, and the weights move by their evidence."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import sympy as sp
from sympy import Expr

from ..model import Model
from ..solution import Equation, Mixture, Probability, Solution, Step, Update
from .workspace import Obstacle, Workspace


def mix(model: Model, components: list[tuple[Expr, Solution]], space: Workspace) -> Solution:
    solutions = [solution for _, solution in components]
    if any(solution.model.variables.keys() != model.variables.keys() for solution in solutions):
        raise Obstacle(
            sorted(space.latents, key=str), None, "a prior can't be left to `?` beside a Mixture"
        )
    numbers = range(1, len(components) + 1)
    logs = [sp.Symbol(space.fresh(f"L{k}"), real=True) for k in numbers]
    weights = tuple(sp.Symbol(space.fresh(f"w{k}", suffix="_n"), nonnegative=True) for k in numbers)
    shares = [weight * sp.exp(log) for (weight, _), log in zip(components, logs, strict=True)]
    reweighting = [
        *(Update(log, s.log_evidence) for log, s in zip(logs, solutions, strict=True)),
        *(Update(w, share / sp.Add(*shares)) for w, share in zip(weights, shares, strict=True)),
    ]
    evidence = sp.log(sp.Add(*shares))
    data = tuple(v.symbol for v in model.having("observed"))
    steps = [
        replace(step, title=f"Component {k}: {step.title[0].lower()}{step.title[1:]}")
        for k, solution in zip(numbers, solutions, strict=True)
        for step in solution.steps
    ]
    equations = [Equation(update.symbol, "=", update.value) for update in reweighting]
    if not space.improper:
        equations.append(Equation(Probability(data, log=True), "=", evidence))
    sentence = ("Each component's weight is multiplied by that component's evidence.",)

    def blend(parts: list[Mapping[str, Any]]) -> dict[str, Mixture]:
        names = [name for name in parts[0] if all(name in part for part in parts)]
        return {
            n: Mixture(parts[0][n].variable, weights, tuple(p[n] for p in parts)) for n in names
        }

    return Solution(
        model=model,
        reductions=solutions[0].reductions,
        updates=(*(update for s in solutions for update in s.updates), *reweighting),
        chain=blend([s.chain for s in solutions]),
        marginals=blend([s.marginals for s in solutions]),
        predictives=blend([s.predictives for s in solutions]),
        derived=blend([s.derived for s in solutions]),
        log_evidence=evidence,
        steps=(*steps, Step("Reweight the components", sentence, tuple(equations))),
        improper=space.improper,
        requirements=tuple(dict.fromkeys(r for s in solutions for r in s.requirements)),
        families=space.families,
        components=tuple(components),
    )
