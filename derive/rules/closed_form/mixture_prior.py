"""A mixture prior: each component has its own solution, and the weights move by their evidence."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import sympy as sp
from sympy import Expr

from ...records.distribution import Mixture
from ...records.explanation import Equation, Probability, Step, assignments
from ...records.model import MixturePrior, Model, Unknown
from ...records.quantities import Update
from ...records.solution import ClosedForm, MixtureOf, Solution
from ..limits import error_at
from ..workspace import Workspace


def mix(model: Model, solve: Callable[[Model, Workspace], Solution], space: Workspace) -> MixtureOf:
    """Solve each component in a workspace of its own, and join the solutions."""
    for draw in model.draws:
        if isinstance(draw.source, Unknown):
            raise error_at(model, draw, "`?` can't stand beside a Mixture; name this prior")
    components = []
    for weight, part in _components(model):
        solution = solve(part, space.trial())
        assert isinstance(solution, ClosedForm)  # only `?` can lead to a bare kernel
        space.names.taken |= {
            *solution.families,
            *(update.symbol.name for update in solution.updates),
        }
        space.names.families |= solution.families
        components.append((weight, solution))
    shared = set.intersection(*(set(solution.derived) for _, solution in components))
    for k, (weight, solution) in enumerate(components):
        derived = {name: dist for name, dist in solution.derived.items() if name in shared}
        components[k] = weight, replace(solution, derived=derived)
    return _reweighted(model, components, space)


def _components(model: Model) -> Iterator[tuple[Expr, Model]]:
    """Each choice of one component from each mixture, with its weight."""
    choices = []
    for draw in model.draws:
        if isinstance(draw.source, MixturePrior):
            draws = [replace(draw, source=call) for call in draw.calls]
            choices.append(list(zip(draw.source.weights, draws, strict=True)))
        else:
            choices.append([(sp.S.One, draw)])
    for choice in itertools.product(*choices):
        weights, chosen = zip(*choice, strict=True)
        yield sp.Mul(*weights), replace(model, draws=chosen)


def _steps(solutions: list[ClosedForm]) -> Iterator[Step]:
    """The components' steps in turn, each given its component. Statistics are defined once."""
    shared = set(solutions[0].statistics)
    for k, solution in enumerate(solutions, 1):
        for step in solution.steps:
            equations = tuple(
                replace(e, left=replace(e.left, component=k))
                if isinstance(e.left, Probability)
                else e
                for e in step.equations
                if k == 1 or e.left not in shared
            )
            title = f"Component {k}: {step.title[0].lower()}{step.title[1:]}"
            sentence = step.sentence
            if len(equations) < len(step.equations):
                sentence = ("The data enter as they do under the first component.",)
            yield Step(title, sentence, equations)


def _reweighted(
    model: Model, components: list[tuple[Expr, ClosedForm]], space: Workspace
) -> MixtureOf:
    solutions = [solution for _, solution in components]
    numbers = range(1, len(components) + 1)
    logs = [sp.Symbol(space.names.fresh(f"L{k}"), real=True) for k in numbers]
    weights = tuple(
        sp.Symbol(space.names.fresh(f"w{k}", suffix=space.names.suffix), nonnegative=True)
        for k in numbers
    )
    shares = [weight * sp.exp(log) for (weight, _), log in zip(components, logs, strict=True)]
    reweighting = [
        *(Update(log, s.log_evidence) for log, s in zip(logs, solutions, strict=True)),
        *(Update(w, share / sp.Add(*shares)) for w, share in zip(weights, shares, strict=True)),
    ]
    evidence = sp.log(sp.Add(*shares))
    data = model.symbols("observed")
    equations = list(assignments(reweighting))
    if not space.improper:  # each component's steps have ended in its evidence
        for k, log in enumerate(logs):
            equations[k] = Equation(Probability(data, log=True, component=k + 1), "=", log)
        equations.append(Equation(Probability(data, log=True), "=", evidence))
    sentence = ("Each component's weight is multiplied by that component's evidence.",)

    def mixtures(parts: list[Mapping[str, Any]]) -> dict[str, Mixture]:
        names = [name for name in parts[0] if all(name in part for part in parts)]
        return {
            n: Mixture(parts[0][n].variable, weights, tuple(p[n] for p in parts)) for n in names
        }

    return MixtureOf(
        model=model,
        reductions=solutions[0].reductions,
        updates=(*(update for s in solutions for update in s.updates), *reweighting),
        chain=mixtures([s.chain for s in solutions]),
        marginals=mixtures([s.marginals for s in solutions]),
        predictives=mixtures([s.predictives for s in solutions]),
        derived=mixtures([s.derived for s in solutions]),
        log_evidence=evidence,
        steps=(*_steps(solutions), Step("Reweight the components", sentence, tuple(equations))),
        improper=space.improper,
        requirements=tuple(dict.fromkeys(r for s in solutions for r in s.requirements)),
        families=space.names.families,
        components=tuple(components),
        weights=weights,
    )
