"""The module of a Gibbs sampler."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from sympy import Expr

from ..algebra.symbols import symbols_of
from ..model import Call
from ..rules.draws import distribution_of
from ..solution import Distribution, Reduction, Solution, Update
from . import text
from .formulas import Formulas
from .model_code import Module, finished
from .module import Class, as_dict, needed_by

_KEYWORDS_OF_SAMPLE = ("draws", "chains", "warmup", "random_state", "progress")


def sampler_module(solution: Solution, name: str) -> Module:
    formulas = Formulas(solution, name, reserved=_KEYWORDS_OF_SAMPLE)
    model = solution.model
    cls = Class(
        name, formulas.scope.use("_runtime.sampler", "Sampler"), text.show(solution).strip()
    )
    formulas.declare(cls)
    latents = [model.variables[latent] for latent in solution.chain]
    cls.attributes["_latents"] = formulas.domains(latents)
    if indexed := {formulas.name(v.symbol): repr(v.index) for v in latents if v.index}:
        cls.attributes["_per_row"] = as_dict(indexed)
    symbols = {variable.symbol for variable in latents}
    moving = [r for r in solution.reductions if symbols & needed_by((*r.values, r.weight, r.slope))]
    for index, reductions in _by_index(r for r in solution.reductions if r not in moving).items():
        cls.functions.append(formulas.gather(f"_gather_{index}", reductions))
    cls.functions += formulas.rules(
        "_requirements",
        [
            r
            for r in solution.requirements
            if not symbols_of(r) & _moving(solution, moving, symbols)
        ],
    )
    for latent, dist in solution.chain.items():
        assert isinstance(dist, Distribution)
        updates = _updates_for(dist, solution.updates)
        needs = needed_by([*dist.params.values(), *(update.value for update in updates)])
        for index, reductions in _by_index(
            r for r in moving if needs & r.statistics.keys()
        ).items():
            cls.functions.append(
                formulas.gather(f"_gather_{index}_for_{formulas.scope.python[latent]}", reductions)
            )
        cls.functions.append(formulas.distribution("conditional", latent, dist, updates))
    for draw in model.draws_of("latent"):
        if isinstance(draw.source, Call):
            cls.functions.append(
                formulas.distribution(
                    "prior", draw.variable.name, distribution_of(draw.variable.symbol, draw.source)
                )
            )
    return finished(formulas, [cls])


def _moving(solution: Solution, moving: list[Reduction], latents: set[Expr]) -> set[Expr]:
    """All that changes from sweep to sweep."""
    return (
        latents | {u.symbol for u in solution.updates} | {s for r in moving for s in r.statistics}
    )


def _by_index(reductions: Iterable[Reduction]) -> dict[str, list[Reduction]]:
    groups: dict[str, list[Reduction]] = {}
    for reduction in reductions:
        groups.setdefault(reduction.index, []).append(reduction)
    return groups


def _updates_for(dist: Distribution, updates: Sequence[Update]) -> list[Update]:
    """The updates that a conditional reads, directly or through others."""
    needs, chosen = needed_by(dist.params.values()), []
    for update in reversed(updates):
        if update.symbol in needs:
            needs |= symbols_of(update.value)
            chosen.append(update)
    return chosen[::-1]
