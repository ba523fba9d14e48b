"""The methods that users call on a closed form's class, with a keyword for each of its columns.

Each only passes its arguments on to the runtime. They exist so that type checkers, editors and
`help` know the model's names, and the class of each distribution.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence

from ...families.point import POINT
from ...records.distribution import Distribution
from ...records.model import Variable
from .declarations import array_like, example_call, keywords
from .family_use import Families
from .lower_closed_form import tables_of
from .module import Class, Function, as_dict, docstring
from .program import Procedure, Program

_POSTERIOR = "_runtime.closed_form.posterior"
_DOCS = {
    "update": "A new object that has also seen these data, or these statistics.\n\n"
    "Axis 0 of each column is the observations. `weights` raises each row's likelihood to a\n"
    "power, and `by` sends each row to one of `groups` models.",
    "statistics": "The sufficient statistics of these data alone, to merge with + and pass on.",
    "log_evidence": "log p(these data | all that this object has seen), for each model of a batch."
    "\n\n`improper=True` takes an improper kernel, as it is written, for the prior's density.",
    "posterior": "Each latent's marginal by name, with the joint `logpdf` and `rvs`.",
    "predictive": "The distribution of one more observation, at each row of any covariates.",
    "predictives": "By name, the distribution of one more observation.",
    "derived": "The posterior of a quantity that the model defines with `=`.",
}


class TypedMethods:
    """Writes them for one program.

    Attributes:
        mappings: the classes that they need, which give each key of a mapping its own type.
    """

    def __init__(self, program: Program, families: Families) -> None:
        self.program, self.model, self.families = program, program.model, families
        self.scope, self.this = families.scope, families.scope.aside("self")
        self.tables = list(tables_of(self.model).values())
        self.columns = [variable for table in self.tables for variable in table]
        others = [v for v in self.model.having("covariate") if v not in self.columns]
        self.covariates = self.columns + others
        self.mappings: list[Class] = []
        self.posterior_class = _POSTERIOR, "Posterior"

    def functions(self) -> Iterator[Function]:
        yield from self._on_data("update", self.scope.use("typing", "Self"))
        yield from self._on_data("statistics", self._statistics())
        yield from self._on_data("log_evidence", self.scope.runtime("Value"))
        yield self._posterior()
        yield self._predictive()
        yield from self._derived()

    def usage(self) -> Iterator[str]:
        """Lines that show how to call the class."""
        model, scope = self.model, self.scope
        yield f"prior = {example_call(self.program.name, model.having('constant'), scope)}"
        if not model.having("latent"):
            yield f"prior.{example_call('log_evidence', self.columns, scope)}"
            return
        yield f"fit = prior.{example_call('update', self.columns, scope)}"
        marginals = self._procedures("marginal")
        if marginals:
            yield f"fit.posterior[{next(iter(marginals))!r}].mean()"
        else:
            yield "fit.updates"
        if predictives := self._procedures("predictive"):
            name, procedures = next(iter(predictives.items()))
            key = f"[{name!r}]" * (len(model.having("observed")) > 1)
            yield f"fit.{example_call('predictive', self.needs(procedures), scope)}{key}.rvs()"

    def _on_data(self, name: str, returns: str) -> Iterator[Function]:
        """A method that takes all the columns of one index or more, or else their statistics."""
        scope, this, seen = self.scope, self.this, self.scope.aside("statistics")
        per_row = scope.use("_runtime.closed_form.model", "PerRow")
        options = [f"{option}: {per_row} = None" for option in ("weights", "by")]
        options.append("groups: int | None = None")
        flags = ["improper: bool = False"] * (name == "log_evidence")
        options += flags
        forms = [(this, *self._keywords(self.columns, t, options)) for t in self.tables]
        first, arguments = [this], [self._by_name(self.columns), "weights", "by", "groups"]
        arguments += ["improper"] * len(flags)
        if name != "statistics":
            forms.append(
                (this, f"{seen}: {self._statistics()}", "/", *self._keywords((), (), flags))
            )
            first.append(f"{seen}: {self._statistics()} | None = None")
            arguments.insert(0, seen)
        params = forms[0]
        if len(forms) > 1:
            yield from (self._overload(name, form, returns) for form in forms)
            params = *first, "/", *self._keywords(self.columns, (), options)
        body = docstring(_DOCS[name]), f"return {this}._call_{name}({', '.join(arguments)})"
        yield Function(name, params, returns, body, decorator="")

    def _posterior_types(self) -> dict[str, str]:
        marginals = self._procedures("marginal")
        return {v.name: self._type(marginals.get(v.name)) for v in self.model.having("latent")}

    def _posterior(self) -> Function:
        annotation, cls = self._mapping(self.posterior_class, "Marginals", self._posterior_types())
        body = docstring(_DOCS["posterior"]), f"return {cls}({self.this})"
        return Function("posterior", (self.this,), annotation, body, decorator="property")

    def _predictive(self) -> Function:
        found, observed = self._procedures("predictive"), self.model.having("observed")
        types = {v.name: self._type(found.get(v.name)) for v in observed}
        if len(observed) == 1:
            allowed = [v for v in self.covariates if v != observed[0]]
            needed = self.needs(found.get(observed[0].name, ()))
            doc, [returns] = _DOCS["predictive"], types.values()
            call = f"_call_predictive({self._by_name(allowed)})"
        else:
            allowed, needed, doc = self.covariates, [], _DOCS["predictives"]
            returns, cls = self._mapping((_POSTERIOR, "ByName"), "Predictives", types)
            call = f"_call_predictives({cls}, {self._by_name(allowed)})"
        params = self.this, *self._keywords(allowed, needed)
        body = docstring(doc), f"return {self.this}.{call}"
        return Function("predictive", params, returns, body, decorator="")

    def _derived(self) -> Iterator[Function]:
        this, key = self.this, self.scope.aside("name")

        def params(kind: str, needed: Sequence[Variable]) -> tuple[str, ...]:
            return this, f"{key}: {kind}", "/", *self._keywords(self.covariates, needed)

        forms = [
            (params(self._literal([name]), self.needs(procedures)), self._type(procedures))
            for name, procedures in self._procedures("derived").items()
        ]
        if len(forms) > 1:
            yield from (self._overload("derived", *form) for form in forms)
        signature = forms[0] if len(forms) == 1 else (params("str", ()), self._type(None))
        call = f"return {this}._call_derived({key}, {self._by_name(self.covariates)})"
        yield Function("derived", *signature, (docstring(_DOCS["derived"]), call), decorator="")

    def _mapping(
        self, home: tuple[str, str], wish: str, types: Mapping[str, str]
    ) -> tuple[str, str]:
        """The annotation and the class of a mapping whose keys have these types."""
        if not types:
            return f"{self.scope.use(*home)}[str, None]", self.scope.use(*home)
        scope, keys = self.scope, self._literal(types)
        base, distinct = scope.use(*home), list(dict.fromkeys(types.values()))
        if len(distinct) == 1:
            return f"{base}[{keys}, {distinct[0]}]", base
        anything = scope.use("typing", "Any")
        doc = f"The {wish.lower()} by name, each with its own class."
        cls = Class(scope.fresh(wish), f"{base}[{keys}, {anything}]", doc)
        for name, kind in types.items():
            params = "self", f"name: {self._literal([name])}"
            cls.functions.append(self._overload("__getitem__", params, kind))
        params = "self", f"name: {keys}"
        cls.functions.append(self._overload("__getitem__", params, anything))
        body = docstring("The distribution of that name."), "return self._find(name)"
        cls.functions.append(Function("__getitem__", params, anything, body, decorator=""))
        self.mappings.append(cls)
        return cls.name, cls.name

    def _procedures(self, role: str) -> dict[str, list[Procedure]]:
        """By subject, the procedure with this role; for a mixture, that of each component."""
        parts = self.program.components or (self.program,)
        found: dict[str, list[Procedure]] = {}
        for procedure in (procedure for part in parts for procedure in part.having(role)):
            found.setdefault(procedure.subject, []).append(procedure)
        return found

    def needs(self, procedures: Sequence[Procedure]) -> list[Variable]:
        """The covariates that some procedures read."""
        asked = (v for v in self.covariates if not v.once)
        return [v for v in asked if any(v.symbol in each.inputs for each in procedures)]

    def _type(self, procedures: Sequence[Procedure] | None) -> str:
        """The class of the distribution that some procedures give together."""
        if not procedures:
            return self.scope.use("_runtime.distributions.base", "Distribution")
        distribution = procedures[0].result
        assert isinstance(distribution, Distribution)
        if not self.program.components:
            return self.families.class_name(distribution, procedures[0].subject)
        if any(getattr(each.result, "family", None) is POINT for each in procedures):
            return self.scope.use("_runtime.distributions.point", "MixtureWithPoints")
        family = distribution.family
        kinds = (
            ("Multivariate", "CountVector")
            if family.variable.is_Matrix
            else ("Continuous", "Discrete")
        )
        kind = kinds[family.support.whole]
        return self.scope.use("_runtime.distributions.mixture", f"{kind}Mixture")

    def _keywords(
        self, allowed: Sequence[Variable], needed: Sequence[Variable], more: Sequence[str] = ()
    ) -> list[str]:
        """Keyword parameters for some columns, which are optional unless they are needed."""
        params = []
        for variable, name in zip(allowed, keywords(allowed, self.scope), strict=True):
            params.append(f"{name}: {array_like(self.scope)}")
            if variable not in needed:
                params[-1] += f" = {self.scope.use('_runtime.core.calling', 'ABSENT')}"
        return ["*", *params, *more] if params or more else []

    def _by_name(self, variables: Iterable[Variable]) -> str:
        return as_dict({name: name for name in keywords(variables, self.scope)})

    def _overload(self, name: str, params: tuple[str, ...], returns: str) -> Function:
        return Function(name, params, returns, ("...",), self.scope.use("typing", "overload"))

    def _literal(self, names: Iterable[str]) -> str:
        return f"{self.scope.use('typing', 'Literal')}[{', '.join(map(repr, names))}]"

    def _statistics(self) -> str:
        return self.scope.use("_runtime.data.statistics", "Statistics")
