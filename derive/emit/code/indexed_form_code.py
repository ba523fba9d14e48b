"""The module of an indexed model with a closed form."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from ...records.indexed_form import IndexedForm
from ...records.model import Variable
from ...records.quantities import Reduction
from . import glossary
from .declarations import (
    Module,
    families_for,
    finished,
    indexed_domains,
    initialiser,
    input_fields,
    ordered_columns,
)
from .family_use import Families
from .fingerprint import indexed_statistics_fingerprint, model_fingerprint
from .kinds import declaration
from .lower_indexed_form import lagged_columns, lower_indexed_form
from .module import Class, Function, as_call, as_dict, as_tuple, docstring, rank, sizes_of
from .numpy_printer import NumPyPrinter
from .passes import stabilise, stabiliser_for
from .program import Procedure, Program
from .typed_methods import TypedMethods

_RUNTIME = "_runtime.indexed_form"
_DOCS = {
    "update": "A new object that has also seen these data, or these statistics.\n\n"
    "Later data are of the same elements. Each update of a chain is a separate sequence.",
    "statistics": "The sufficient statistics of these data alone, to merge with + and pass on.",
    "log_evidence": "log p(these data | all that this object has seen).",
}


def indexed_form_module(solution: IndexedForm, name: str) -> Module:
    families = families_for(solution, name)
    scope, printer = families.scope, families.printer
    lags = list(lagged_columns(solution).values())
    scope.python |= {lag.name: scope.fresh(lag.name) for lag in lags}
    program = lower_indexed_form(solution, name)
    names = list(glossary.names_in(program, solution, scope))
    program = stabilise(program, stabiliser_for(solution))
    cls = Class(name, scope.use(f"{_RUNTIME}.model", "IndexedModel"), program.doc)
    cls.attributes = {
        "_fingerprint": repr(model_fingerprint(solution.model)),
        "_statistics_fingerprint": repr(indexed_statistics_fingerprint(solution)),
    }
    cls.functions.append(initialiser(solution.model, scope))
    cls.functions += (printer.function_of_rows(each, program.model) for each in program.procedures)
    methods = _Methods(program, families, solution, lags)
    cls.closing["_manifest"] = _manifest(program, solution, methods, printer)
    cls.functions += methods.functions()
    names += (f"{lag.name} is that column, so many rows before the new one" for lag in lags)
    cls.doc += glossary.section("Use", methods.usage())
    cls.doc += glossary.section("Names in the code", [*names, *printer.meanings()])
    return finished(families, solution.model, [*methods.mappings, cls])


class _Methods(TypedMethods):
    """The typed methods of an indexed closed form, which takes all its columns at once."""

    def __init__(
        self, program: Program, families: Families, solution: IndexedForm, lags: list[Variable]
    ) -> None:
        super().__init__(program, families)
        self.model, self.hypotheses = solution.model, solution.hypotheses
        self.posterior_class = f"{_RUNTIME}.posterior", "IndexedPosterior"
        self.columns = ordered_columns(self.model)
        posterior = program.having("update", "marginal", "conditional", "evidence_terms")
        kept = {symbol for procedure in posterior for symbol in procedure.inputs}
        given = *self.model.having("observed", "covariate"), *lags
        self.covariates = [variable for variable in given if variable.symbol not in kept]

    def needs(self, procedures: Sequence[Procedure]) -> list[Variable]:
        """Draws need the covariates of the row itself, even one that its marginal does without."""
        subjects = {procedure.subject for procedure in procedures}
        rows = (p for p in self.program.having("given_latents") if p.subject in subjects)
        return super().needs([*procedures, *rows])

    def _on_data(self, name: str, returns: str) -> Iterator[Function]:
        scope, this, seen = self.scope, self.this, self.scope.aside("statistics")
        returns, refused = "float" if name == "log_evidence" else returns, scope.aside("refused")
        flags = ["improper: bool = False"] * (name == "log_evidence")
        params = this, "/", *self._keywords(self.columns, self.columns, flags)
        arguments = [f"{self._by_name(self.columns)} | {refused}", *["improper"] * len(flags)]
        if name != "statistics":
            yield self._overload(name, params, returns)
            alone = this, f"{seen}: {self._statistics()}", "/", *self._keywords((), (), flags)
            yield self._overload(name, alone, returns)
            optional = f"{seen}: {self._statistics()} | None = None"
            params = this, optional, "/", *self._keywords(self.columns, (), flags)
            arguments.insert(0, seen)
        params = *params, f"**{refused}: {scope.use('typing', 'Never')}"
        body = docstring(_DOCS[name]), f"return {this}._call_{name}({', '.join(arguments)})"
        yield Function(name, params, returns, body, decorator="")

    def _posterior_types(self) -> dict[str, str]:
        finite = f"{_RUNTIME}.finite", "Finite"
        types = super()._posterior_types()
        return types | {latent.name: self.scope.use(*finite) for latent in self.hypotheses}

    def _type(self, procedures: Sequence[Procedure] | None) -> str:
        """With hypotheses, a distribution is a mixture only if they turn out to enter it."""
        return self.scope.use("typing", "Any") if self.hypotheses else super()._type(procedures)


def _manifest(
    program: Program, solution: IndexedForm, methods: _Methods, printer: NumPyPrinter
) -> str:
    """The declaration of the model's names, and of which function does what."""
    model, scope, function = solution.model, printer.scope, printer.function_name

    def prediction(procedure: Procedure) -> str:
        [given] = (p for p in program.having("given_latents") if p.subject == procedure.subject)
        args = [function(procedure), function(given), sizes_of(procedure.plates, scope)]
        args.append(indexed_domains(methods.needs([procedure]), scope))
        return f"{scope.use(f'{_RUNTIME}.manifest', 'Prediction')}({', '.join(args)})"

    def by_name(role: str, spell: Callable[[Procedure], str] = function) -> str:
        return as_dict({scope.python[p.subject]: spell(p) for p in program.having(role)})

    computed = [v for v in program.model.having("constant") if v.name not in model.variables]
    shaped = [v.symbol for v in computed] + [each.symbol for each in model.abbreviations.values()]
    latents = *solution.chain, *(latent.name for latent in solution.hypotheses)
    terms = ([sizes_of(p.plates, scope), function(p)] for p in program.having("evidence_terms"))
    kinds = (declaration(r, scope, _count_for(r, solution, printer)) for r in solution.of_data)
    axes = {printer.name(v.symbol): sizes_of(v.plates, scope) for v in computed if v.plates}
    fields = {
        **input_fields(model, (model.variables[name] for name in latents), program, printer),
        "statistics": as_tuple(kinds),
        **{each.role: function(each) for each in program.having("reduce", "update", "misfits")},
        "evidence": as_tuple(map(as_tuple, terms)),
        "axes": as_dict(axes),
        "ranks": as_dict({printer.name(s): str(rank(s)) for s in shaped if rank(s)}),
        "improper": "True" if solution.improper else "()",
        "requirements": as_tuple(map(function, program.having("requirements"))),
        "hypotheses": by_name("range"),
        "marginals": by_name("marginal"),
        "conditionals": by_name("conditional"),
        "predictives": by_name("predictive", prediction),
        "derived": by_name("derived", prediction),
    }
    return as_call(scope.use(f"{_RUNTIME}.manifest", "IndexedManifest"), fields)


def _count_for(reduction: Reduction, solution: IndexedForm, printer: NumPyPrinter) -> str:
    """The name of the count of a reduction's rows, if there is one."""
    rows = reduction.plates, reduction.key, reduction.into
    counts = (
        r for r in solution.of_data if (r.method, r.plates, r.key, r.into) == ("count", *rows)
    )
    return next((printer.name(symbol) for r in counts for symbol in r.statistics), "")
