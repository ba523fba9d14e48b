"""What a generated closed form declares, and the reading of users' input against it."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from ..core.calling import Formula, Namespace, broadcast, check_keywords, passed, require
from ..core.domains import Domain, Sizes
from ..core.labels import UNLABELLED, Axes, align, refuse_shuffled_codes, remember
from ..core.trust import require_no_overflow
from ..data.columns import CheckedColumns, ColumnGroup, Reductions
from ..data.kinds import Count, Kind, merge
from ..data.statistics import ROWS, Statistics
from ..linalg.batches import Shape, unwrap

Function = Callable[..., Any]
Role = tuple[str, str]  # which distribution of which name, such as ("marginal", "mu")

_BROKEN = "the constants must have {rule}, which fails{where}"


def _formula(function: Function | None) -> Formula | None:
    return None if function is None else Formula(function)


class IndexedData(NamedTuple):
    """The columns that share an index letter, and the statistics that their rows come down to.

    Attributes:
        conditions: says, for each further rule on a row, whether it holds.
        summands: gives what a row contributes to each of the `statistics`, by its name.
        evidence_statistics, evidence_summands: the same, for those that only the evidence needs.
    """

    columns: dict[str, Domain]
    statistics: tuple[Kind, ...]
    summands: Function
    conditions: Function | None = None
    evidence_statistics: tuple[Kind, ...] = ()
    evidence_summands: Function | None = None

    def reader(self, observed: tuple[str, ...]) -> ColumnGroup:
        evidence = _formula(self.evidence_summands)
        return ColumnGroup(
            self.columns,
            tuple(name for name in self.columns if name in observed),
            _formula(self.conditions),
            Reductions(self.statistics, Formula(self.summands)),
            Reductions(self.evidence_statistics, evidence) if evidence else None,
        )


class Manifest:
    """Which function computes what, from which values, for one model class.

    Names are spelt as Python arguments, and each function asks for its values by the names of its
    parameters. A mixture leaves the posterior's functions to its components, which in turn leave
    the constants and data to it.

    Args:
        latents: in the order of the posterior's chain, where each is given those after it.
        covariates: those that are no column, since only a derived quantity reads them.
        spelling: the model's own spelling, where that is not a Python argument's.
        ranks: for each update that is a vector or a matrix, its number of axes.
        conditions, requirements: say whether each rule holds, that the constants must obey and
            that the posterior needs to be proper.
        update: gives the posterior's named quantities.
        evidence_terms, log_kernel: give the terms of the log evidence or, if the posterior's
            normaliser is not known, of its log density.
        marginals, conditionals, predictives, derived, likelihoods: give each name's distribution.
        given_latents: give each derived quantity, or censored name's distribution, for draws.
        components, weights, weight_names: a mixture's classes, the function that gives their
            prior weights, and the names of their posterior weights.
    """

    def __init__(
        self,
        *,
        latents: Mapping[str, Domain] = {},
        constants: Mapping[str, Domain] = {},
        data: tuple[IndexedData, ...] = (),
        covariates: Mapping[str, Domain] = {},
        observed: tuple[str, ...] = (),
        spelling: Mapping[str, str] = {},
        ranks: Mapping[str, int] = {},
        improper: bool = False,
        conditions: Function | None = None,
        update: Function = lambda: {},
        requirements: Function | None = None,
        evidence_terms: Function | None = None,
        log_kernel: Function | None = None,
        marginals: Mapping[str, Function] = {},
        conditionals: Mapping[str, Function] = {},
        predictives: Mapping[str, Function] = {},
        derived: Mapping[str, Function] = {},
        likelihoods: Mapping[str, Function] = {},
        given_latents: Mapping[str, Function] = {},
        components: tuple[Any, ...] = (),
        weights: Function = lambda: (),
        weight_names: tuple[str, ...] = (),
    ) -> None:
        self.latents, self.constants, self.observed = dict(latents), dict(constants), observed
        self.spelling, self.ranks, self.improper = spelling, ranks, improper
        self.components, self.weight_names = components, weight_names
        self.update, self.weights = Formula(update), Formula(weights)
        self.conditions, self.requirements = _formula(conditions), _formula(requirements)
        self.evidence_terms, self.log_kernel = _formula(evidence_terms), _formula(log_kernel)
        self.likelihoods = {name: Formula(function) for name, function in likelihoods.items()}
        self.given_latents = given_latents
        roles = {
            "marginal": marginals,
            "conditional": conditionals,
            "predictive": predictives,
            "derived": derived,
        }
        self.distributions: dict[Role, Formula] = {
            (role, name): Formula(function)
            for role, functions in roles.items()
            for name, function in functions.items()
        }
        self._arrange_data(data, covariates)
        self._arrange_distributions()

    def __set_name__(self, cls: Any, _: str) -> None:
        self.model = cls

    def _arrange_data(
        self, data: tuple[IndexedData, ...], covariates: Mapping[str, Domain]
    ) -> None:
        self.tables = [each.reader(self.observed) for each in data]
        self._adders = {frozenset(table.columns): table.row_adder() for table in self.tables}
        self.add_row = [*self._adders.values()][0] if len(data) == 1 else self._add_to_its_table
        kept = [kind for each in data for kind in each.statistics]
        others = [kind for each in data for kind in each.evidence_statistics]
        self._declared: tuple[Kind, ...] = (*kept, *others)
        self.kinds = (*self._declared, Count(ROWS))
        # A model need not remember these sums: the evidence of new rows has only their own.
        self.evidence_only = {ROWS, *(kind.name for kind in others)}
        self.columns = {name: domain for each in data for name, domain in each.columns.items()}
        self.covariates: dict[str, Domain] = {**self.columns, **covariates}
        self._constant_sizes = {name: domain.shape for name, domain in self.constants.items()}
        categories = {d.shape[-1] for d in self.latents.values() if d.structure == "simplex"}
        # Categories that no column runs along are chosen by codes.
        self._coded_sizes = categories.difference(*(d.shape for d in self.columns.values()))
        domains = (*self.constants.values(), *self.columns.values(), *self.latents.values())
        self.sizes = tuple(dict.fromkeys(size for domain in domains for size in domain.shape))
        self._blanks: dict[Shape, Namespace] = {}  # the statistics of no rows, by the sizes
        self.unconstrained: set[tuple[str, ...]] = set()  # covariates that no condition binds

    def _add_to_its_table(self, state: Namespace, data: Namespace) -> Namespace | None:
        add_row = self._adders.get(frozenset(passed(data)))
        return add_row(state, data) if add_row else None

    def _arrange_distributions(self) -> None:
        self.needs: dict[Role, list[str]] = {}  # the covariates that each distribution asks for
        for part in (self, *(component._manifest for component in self.components)):
            for role, formula in part.distributions.items():
                asked = {*formula.names, *self.needs.get(role, ())} - {k.name for k in self.kinds}
                self.needs[role] = [column for column in self.covariates if column in asked]
        self.derived = [name for role, name in self.needs if role == "derived"]
        self.plain_predictive: Callable[[Namespace], Any] | None = None  # on Python's floats
        if len(self.observed) == 1 and not self.sizes and not self.requirements:
            role = "predictive", self.observed[0]
            if role in self.distributions and not self.needs[role]:
                self.plain_predictive = self.distributions[role].after(self.update)

    def reads(self, evidence: bool) -> set[str]:
        """The names that the posterior's functions ask for and, if wanted, the evidence's."""
        own = [self.update, self.requirements, self.log_kernel, *self.distributions.values()]
        own += [self.evidence_terms] * evidence
        names = {name for formula in own if formula for name in formula.names}
        return names.union(*(part._manifest.reads(evidence=True) for part in self.components))

    def link(self, latent: str) -> Role:
        """The distribution that is a latent's factor in the posterior's chain."""
        for role in ("conditional", latent), ("marginal", latent):
            if role in self.needs:
                return role
        raise ValueError(
            "the posterior is in no named family and its normaliser is not known: "
            "only .updates and .posterior.log_kernel are available"
        )

    def terms_of_evidence(self, state: Namespace) -> tuple[Any, ...]:
        """The terms of the log evidence under the prior, at the precision of the state."""
        update, terms = self.update, self.evidence_terms
        assert terms is not None
        return terms.function(*terms.arguments(state | update.function(*update.arguments(state))))

    def sizes_in(self, state: Namespace) -> Sizes:
        return {size: state[size] for size in self.sizes if size in state}

    def settle(self, state: Namespace) -> Namespace:
        """Check the constants, and start the missing statistics, once the sizes allow it."""
        conditions = self.conditions
        if conditions and all(name in state for name in conditions.names):
            require(conditions.evaluate(state), _BROKEN)
        sizes = self.sizes_in(state)
        if len(sizes) < len(self.sizes):
            return state
        key = tuple(sizes.values())
        if key not in self._blanks:
            self._blanks[key] = {
                name: x for kind in self._declared for name, x in kind.empty(sizes).items()
            }
        return self._blanks[key] | state

    def constants_in(self, tables: Iterable[ColumnGroup]) -> list[str]:
        """The constants that go into the statistics of these tables."""
        inputs = {name for table in tables for name in table.inputs}
        return [name for name in self.constants if name in inputs]

    def plain(self, constants: Iterable[str], state: Namespace) -> dict[str, Any]:
        """Some constants as floats and arrays, for statistics to remember."""
        return {name: unwrap(state[name], self.constants[name].rank) for name in constants}

    def labels_of(self, constants: Namespace) -> Axes:
        """The labels on the constants' axes, which must agree with each other."""
        if UNLABELLED.issuperset(map(type, constants.values())):
            return ()
        labels = remember(align(constants, self._constant_sizes)[1])
        for size in self._coded_sizes:
            refuse_shuffled_codes(labels, size)
        return labels

    def align_data(
        self, data: Namespace, options: Namespace, known: Axes
    ) -> tuple[Namespace, Axes]:
        """The columns with their components in the known order, and the labels now known."""
        if UNLABELLED.issuperset(map(type, (*data.values(), *options.values()))):
            return data, known
        per_row = {f"{name}=": options[name] for name in ("weights", "by") if name in options}
        for table in self.tables:
            sizes = {name: domain.shape for name, domain in table.columns.items()}
            sizes |= dict.fromkeys(per_row, ())
            aligned, axes = align(data | per_row, sizes, known, rows=True)
            data, known = {name: aligned[name] for name in data}, remember(axes)
        return data, known

    def read_data(
        self,
        state: Namespace,
        models: Shape,
        known: Axes,
        data: Namespace,
        options: Namespace,
        *,
        evidence: bool,
    ) -> Statistics:
        """The statistics of users' columns; those that only the evidence needs, if asked for."""
        tables = [table for table in self.tables if data.keys() & table.columns] or self.tables
        needed = [name for table in tables for name in table.columns]
        check_keywords(self.model.__name__, data, needed, self.columns)
        data, labels = self.align_data(data, options, known)
        sizes = self.sizes_in(state)
        readings = {
            t.observed[0]: CheckedColumns(t, data, sizes, models, **options) for t in tables
        }
        used = self.constants_in(tables)
        inputs = {name: state[name] for name in used} | sizes
        values: Namespace = {}
        for reading in readings.values():
            values = merge(self.kinds, values, reading.reduce(inputs, self.kinds, evidence))
        exempt = {kind.name for kind in self.kinds if kind.is_extreme} | self.evidence_only
        require_no_overflow({name: x for name, x in values.items() if name not in exempt})
        shape = broadcast({name: reading.batch_shape for name, reading in readings.items()})
        constants = self.plain(used, state)
        grouped = options["by"] is not None
        if grouped:
            refuse_shuffled_codes(labels, -len(shape))
        return Statistics(self.model, values, constants, sizes, shape, grouped, labels)
