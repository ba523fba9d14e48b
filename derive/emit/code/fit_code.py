"""The module of a variational fit."""

from __future__ import annotations

from collections.abc import Iterator

from sympy import Expr

from ...records.mean_field import Factor, LabelFactor, MeanField, new_row
from ...records.model import Draw, Model
from ..text import page
from . import glossary
from .declarations import (
    Module,
    example_call,
    families_for,
    finished,
    initialiser,
    input_fields,
    new_symbol,
    ordered_columns,
)
from .fingerprint import model_fingerprint
from .fit_layout import Layout
from .lower_fit import lower_fit
from .lower_predictive import predictors
from .module import Class, Function, as_call, as_dict, as_tuple, size_name, sizes_of
from .numpy_fit import fit_function
from .numpy_printer import NumPyPrinter
from .passes import stabilise, stabiliser_for
from .program import Program
from .python import Scope
from .sampler_methods import forwarding_method

_FIT = """\
The factors that raise the evidence lower bound as far as coordinate ascent can.

Axis 0 of each column is the observations. It stops once an iteration raises the bound by at most
`tolerance` of its size, and warns if `iterations` run out first. `progress(done, total)` is told
of each iteration.

The best of `restarts` starts is taken: by default 8 for a model with labels, 5 if rows have two
real latents with indices, and otherwise 1. `init` gives some latents values to start from,
and makes that default 1."""
_PREDICTIVE = "The distribution of a new observation, at each row of any covariates."

# The options of `fit`, each with its type and its default.
_OPTIONS = {
    "random_state": ("Seed", None),
    "init": ("Init", None),
    "restarts": ("int | None", None),
    "iterations": ("int", 2000),
    "tolerance": ("float", 1e-10),
    "progress": ("Progress", None),
}
_MANIFEST = "_runtime.variational.manifest"


def fit_module(solution: MeanField, name: str) -> Module:
    families = families_for(solution, name, reserved=_OPTIONS)
    scope, printer, model = families.scope, families.printer, solution.model
    own_names: list[str] = []

    def defined_symbol(wish: str, meaning: str) -> Expr:
        symbol = new_symbol(scope, wish)
        own_names.append(f"{symbol.name} is {meaning}")
        return symbol

    program = lower_fit(solution, name, defined_symbol)
    program, layout = stabilise(program, stabiliser_for(solution)), Layout(solution)
    doc = f"An approximate posterior, as `{name}.fit` returns it."
    fits = Class(scope.fresh(f"{name}Fit"), scope.use("_runtime.variational.fit", "Fit"), doc)
    fits.functions = [_predictive(model, scope)]
    cls = Class(name, scope.use("_runtime.variational.model", "Variational"), program.doc)
    cls.attributes = {
        "_fingerprint": repr(model_fingerprint(model)),
        "_statistics_fingerprint": repr(_parameterisation(solution)),
        "_fit_class": fits.name,
    }
    cls.functions = [
        initialiser(model, scope),
        forwarding_method("fit", _FIT, ordered_columns(model), (), _OPTIONS, fits.name, scope),
        *(fit_function(each, printer, layout.model) for each in program.procedures),
    ]
    cls.closing["_manifest"] = _Manifest(solution, program, printer, layout).text()
    cls.doc += glossary.section("Use", _usage(program, scope))
    cls.doc += glossary.section("Names in the code", [*own_names, *_names(solution, printer)])
    return finished(families, model, [fits, cls])


def _parameterisation(solution: MeanField) -> str:
    """What a saved fit's numbers mean: each factor's family, in the names of its parameters."""
    links = solution.conditionals.items()
    return "; ".join(f"{name} ~ {link.family.name}{dict(link.params)}" for name, link in links)


def _usage(program: Program, scope: Scope) -> list[str]:
    model = program.model
    return [
        f"model = {example_call(program.name, model.having('constant'), scope)}",
        f"fit = model.{example_call('fit', ordered_columns(model), scope)}",
        f"fit.posterior[{model.having('latent')[0].name!r}].mean()",
    ]


def _names(solution: MeanField, printer: NumPyPrinter) -> Iterator[str]:
    sums = (reduction for factor in solution.factors for reduction in factor.reductions)
    yield from glossary.statistics_in(sums, solution, printer.scope)
    for factor in solution.factors:
        for moment in factor.moments:
            yield f"{printer.name(moment.symbol)} is {page.formula(moment.symbol, printer.order)}"
        if isinstance(factor, LabelFactor):
            logs, r = (printer.name(u.symbol) for u in (factor.updates[0], factor.probabilities))
            yield f"{r} is the probability of each value of {factor.name}"
            yield f"{logs} is log({r}) + const. Both have the axis {factor.values.letter} first"
    for density in solution.densities:
        name = printer.name(density.symbol)
        yield f"{name} is a row's expected log density, at each value of its labels"
    yield from printer.meanings()
    yield "each array with indices has a last axis of length 1, before any of its own"
    yield from (f"{new} is {old}" for old, new in printer.scope.python.items() if old != new)


def _predictive(model: Model, scope: Scope) -> Function:
    several = len(model.having("observed")) > 1
    needed = [] if several else predictors(model)
    spare = [v for v in model.columns if v.role == "covariate" and v not in needed]
    doc = _PREDICTIVE + "\n\nThere is one for each observed name." * several
    returns = scope.use("typing", "Any")
    return forwarding_method("predictive", doc, needed, spare, {}, returns, scope)


class _Manifest:
    """The declaration of the model's names, and of which function does what."""

    def __init__(
        self, solution: MeanField, program: Program, printer: NumPyPrinter, layout: Layout
    ) -> None:
        self.solution, self.program, self.printer, self.layout = solution, program, printer, layout
        self.scope, self.model = printer.scope, solution.model
        self.functions = {(p.role, p.subject): printer.function_name(p) for p in program.procedures}

    def text(self) -> str:
        model, scope, printer, program = self.model, self.scope, self.printer, self.program
        sources = program.having("rows", "sum", "density")
        rows = filter(None, (new_row(draw, model) for draw in model.draws_of("observed")))
        fields = {
            **input_fields(model, model.having("latent"), program, printer),
            "factors": as_tuple(map(self._factor, self.solution.factors)),
            "sources": as_dict(
                {printer.name(s): printer.function_name(p) for p in sources for s in p.results}
            ),
            "plates": as_dict(
                {printer.name(s): sizes_of(p, scope) for s, p in self.layout.plates.items() if p}
            ),
            "bound": self.functions["bound", ""],
            "predictions": as_dict(
                {printer.name(row[-1].symbol): self._prediction(row) for row in rows}
            ),
        }
        return as_call(scope.use(_MANIFEST, "FitManifest"), fields, required=["constants"])

    def _factor(self, factor: Factor) -> str:
        name, functions = factor.name, self.functions
        fields = {
            "plates": sizes_of(factor.plates, self.scope),
            "links": as_tuple(map(self._link, factor.chain)),
            "update": functions["update_in_turn" if factor.couplings else "update", name],
            "moments": functions["moments", name],
        }
        if isinstance(factor, LabelFactor):
            fields["values"] = repr(size_name(factor.values.size, self.scope))
        if factor.couplings:
            fields["turns"] = functions["turns", name]
        return as_call(self.scope.use(_MANIFEST, "Factor"), fields)

    def _link(self, name: str) -> str:
        args = [repr(self.scope.python[name]), self.functions["factor", name]]
        roles = (role for role in ("marginal", "at_point") if (role, name) in self.functions)
        args += [f"{role}={self.functions[role, name]}" for role in roles]
        return f"{self.scope.use(_MANIFEST, 'Link')}({', '.join(args)})"

    def _prediction(self, row: list[Draw]) -> str:
        names = [draw.variable.name for draw in row]
        args = [
            as_dict({self.scope.python[name]: self.functions[role, name] for name in names})
            for role in ("new", "predictive")
            if (role, names[-1]) in self.functions
        ]
        return f"{self.scope.use(_MANIFEST, 'Prediction')}({', '.join(args)})"
