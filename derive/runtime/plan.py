"""A generated class's declarations, arranged once for quick use."""

from functools import cached_property
from typing import Any

import numpy as np

from .accurate import call
from .domains import Sizes, Values
from .few_rows import NoRows
from .formulas import Formula, Named, batch_of, broadcast, check_keywords, require
from .statistics import ROWS, Kind, Sum
from .tables import Table

Shape = tuple[int, ...]


def _formulas(cls: type) -> dict[str, Formula]:
    """The class's static functions. Those that gather take a reducer before their values."""
    return {
        name: Formula(member.__func__, skip=int(name.startswith("_gather_")))
        for base in reversed(cls.__mro__)
        for name, member in vars(base).items()
        if isinstance(member, staticmethod)
    }


class Plan:
    """Which function computes what, from which values, for one model class."""

    def __init__(self, cls: Any) -> None:
        self.name = cls.__name__
        self.formulas = formulas = _formulas(cls)
        self.tables = [
            Table(
                columns,
                tuple(name for name in columns if name in cls._observed),
                formulas.get(f"_conditions_{index}"),
                formulas[f"_gather_{index}"],
                formulas.get(f"_gather_evidence_{index}"),
            )
            for index, columns in cls._columns.items()
        ]
        self.columns: dict[str, Values] = {}
        for table in self.tables:
            self.columns |= table.columns
        self.covariates: dict[str, Values] = self.columns | cls._covariates
        self.constants: dict[str, Values] = cls._constants
        domains = (*self.constants.values(), *self.columns.values(), *cls._latents.values())
        self.sizes = tuple(dict.fromkeys(size for domain in domains for size in domain.shape))
        self.needs: dict[str, list[str]] = {}  # the covariates that each function asks for
        for part in (cls, *cls._components):
            for name, formula in _formulas(part).items():
                asked = {*formula.names, *self.needs.get(name, ())}
                self.needs[name] = [column for column in self.covariates if column in asked]
        self._blanks: dict[tuple[int, ...], Named] = {}

    @cached_property
    def kinds(self) -> tuple[Kind, ...]:
        """All the statistics, with those that only the evidence needs."""
        return (*self._no_rows(dict.fromkeys(self.sizes, 1)).kinds, Sum(ROWS))

    @cached_property
    def evidence_only(self) -> set[str]:
        """The sums that a model need not remember: the evidence of new rows has only their own."""
        formulas = [table.gather_evidence for table in self.tables]
        return {ROWS, *self._gather(formulas, dict.fromkeys(self.sizes, 1)).values}

    def sizes_in(self, state: Named) -> Sizes:
        return {size: state[size] for size in self.sizes if size in state}

    def settle(self, state: Named) -> Named:
        """Check the constants, and start the missing statistics, once the sizes allow it."""
        conditions = self.formulas.get("_conditions")
        if conditions and all(name in state for name in conditions.names):
            require(
                conditions.evaluate(state), "the constants must have {rule}, which fails{where}"
            )
        sizes = self.sizes_in(state)
        if len(sizes) < len(self.sizes):
            return state
        key = tuple(sizes.values())
        if key not in self._blanks:
            self._blanks[key] = self._no_rows(sizes).values
        return self._blanks[key] | state

    def read_covariates(
        self, function: str, target: str, raw: dict[str, Any], state: Named, models: Shape
    ) -> tuple[Named, Shape]:
        """Validated covariates with the sizes that they reveal, and the result's batch shape."""
        allowed = [name for name in self.covariates if name != target]
        check_keywords(f"the distribution of {target}", raw, self.needs[function], allowed)
        sizes = self.sizes_in(state)
        given = {name: self.covariates[name].check(name, raw[name], sizes) for name in raw}
        shapes = {name: batch_of(value) for name, value in given.items()}
        shape = broadcast({"the models": models} | shapes)
        given |= sizes
        for table in self.tables:
            if table.conditions and not raw.keys().isdisjoint(table.conditions.names):
                self._check_partial_row(table, table.conditions, state | given, len(shape))
        return given, shape

    def _check_partial_row(self, table: Table, rules: Formula, values: Named, depth: int) -> None:
        """Absent columns get no rows at all, so that the rules that involve them hold."""
        if any(size not in values for size in self.sizes):
            return
        for name, domain in table.columns.items():
            if name not in values:
                event = [values[size] for size in domain.shape]
                values[name] = domain.wrap(np.empty((0, *[1] * depth, *event)))
        require(rules.evaluate(values), "the covariates must have {rule}, which fails{where}")

    def _no_rows(self, sizes: Sizes) -> NoRows:
        pairs = ((table.gather, table.gather_evidence) for table in self.tables)
        return self._gather([formula for pair in pairs for formula in pair], sizes)

    def _gather(self, formulas: list[Formula | None], sizes: Sizes) -> NoRows:
        domains = self.constants | self.columns
        examples = {name: domain.wrap(domain.example(sizes)) for name, domain in domains.items()}

        def run(*values: Any) -> NoRows:
            rows, named = NoRows(), dict(zip(examples, values, strict=True)) | sizes
            for formula in filter(None, formulas):
                formula.function(rows, *formula.arguments(named))
            return rows

        return call(run, list(examples.values()))
