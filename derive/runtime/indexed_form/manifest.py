"""What a generated indexed closed form declares, and the reading of users' input against it.

Values are laid out as in `data.inputs`. The last batch axis, which a sampler has for its chains,
runs over the hypotheses here, or over joint draws.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from ..core.arrays import first_false, subscript
from ..core.calling import Formula, Namespace
from ..core.domains import Domain, Sizes
from ..core.labels import Axes
from ..core.trust import require_no_overflow
from ..data.inputs import Given, Inputs
from ..data.kinds import Count, Kind
from ..data.levels import levels_in
from ..data.statistics import ROWS, Statistics
from ..linalg.batches import batch_of, unwrap
from ..special.double_double import rounded
from .layout import picked

Function = Callable[..., Any]
Plates = tuple[str, ...]

MOST_HYPOTHESES = 100_000


@dataclass(frozen=True)
class Prediction:
    """A function that gives a distribution for each new row of some plates, from covariates.

    `given_latents` gives the row's distribution, or the quantity's value, at draws of the latents.
    """

    function: Function
    given_latents: Function
    plates: Plates = ()
    covariates: Mapping[str, Domain] = field(default_factory=dict)


@dataclass
class Kept:
    """A covariate of the elements, which the posterior reads whole. It merges like a statistic."""

    name: str
    rank: int

    def merge(self, a: Namespace, b: Namespace) -> Namespace:
        same = np.equal(*(rounded(unwrap(each[self.name], self.rank)) for each in (a, b)))
        if not same.all():
            raise ValueError(
                f"{self.name}{subscript(first_false(same)[:1])} differs from its earlier value, "
                "but it describes an element, and later data must be of the same elements"
            )
        return {self.name: a[self.name]}


@dataclass(frozen=True, kw_only=True)
class IndexedManifest(Inputs):
    """Which function computes what. Each asks for its values by the names of its parameters.

    The `latents` are in the order of the posterior's chain, where each is given those after it.

    Attributes:
        reduce: gives the `statistics` of some data.
        axes: the plates of each statistic and update that has a value for each element.
        ranks: for each update or derived quantity that is a vector or a matrix, its number of axes.
        update: gives the posterior's named quantities, and the sums over elements that they need.
        requirements: say whether each rule holds that the posterior needs to be proper.
        evidence: for some plates, the function that gives each element's terms of the evidence.
        hypotheses: by name, a function that gives a latent's least and greatest value. All the
            other functions are given these latents.
        misfits: gives the number of rows that lie outside their support under a hypothesis.
    """

    constants: Mapping[str, Domain] = field(default_factory=dict)
    statistics: tuple[Kind, ...] = ()
    reduce: Function
    update: Function
    evidence: tuple[tuple[Plates, Function], ...] = ()
    axes: Mapping[str, Plates] = field(default_factory=dict)
    ranks: Mapping[str, int] = field(default_factory=dict)
    improper: bool = False
    requirements: tuple[Function, ...] = ()
    hypotheses: Mapping[str, Function] = field(default_factory=dict)
    misfits: Function | None = None
    marginals: Mapping[str, Function] = field(default_factory=dict)
    conditionals: Mapping[str, Function] = field(default_factory=dict)
    predictives: Mapping[str, Prediction] = field(default_factory=dict)
    derived: Mapping[str, Prediction] = field(default_factory=dict)

    @cached_property
    def kept(self) -> list[str]:
        """The covariates that the posterior reads."""
        functions = self.update, *self.marginals.values(), *self.conditionals.values()
        functions += tuple(function for _, function in self.evidence)
        read = {name for function in functions for name in Formula(function).names}
        return [name for name in self.columns if name in read]

    @cached_property
    def kinds(self) -> tuple[Any, ...]:
        """All that merges when two sets of data come together."""
        kept = (Kept(name, self.columns[name].rank) for name in self.kept)
        return *self.statistics, *kept, Count(ROWS)

    @cached_property
    def sizes(self) -> list[str]:
        """Those that all data must share: all but the numbers of rows that are left open."""
        stated = (size for size in self._sizes if size.isdigit() or size in self.constants)
        return list(dict.fromkeys([*self.element_sizes, *stated]))

    @cached_property
    def element_sizes(self) -> list[str]:
        """Those that new rows must share: every size but the numbers of rows."""
        lasting = [*self.constants.values(), *self.latents.values()]
        lasting += [self.columns[name] for name in self.kept]
        sizes = [size for domain in lasting for size in domain.plates]
        sizes += [size for domain in self._domains for size in (*domain.shape, domain.codes)]
        return [size for size in dict.fromkeys(sizes) if size]

    def sizes_in(self, state: Namespace) -> Sizes:
        return {size: int(state[size]) for size in self.sizes if size in state}

    def given(self, state: Namespace, labels: Axes) -> Given:
        """The constants and the sizes of a state, which further input must agree with."""
        return Given({name: state[name] for name in self.constants}, self.sizes_in(state), labels)

    def namespace(self, state: Namespace) -> Namespace:
        """A state as the functions take it, with every hypothesis and every statistic."""
        sizes = self.sizes_in(state)
        for name in *self.sizes, *self.kept:
            if name not in state:
                what = "the size " * (name in self.sizes) + self.spell(name)
                raise ValueError(f"{what} is not known until the model has seen data")
        values = self.arguments(Given(state, sizes, ()))
        for kind in self.statistics:
            if kind.name not in values:
                ones = np.ones(self.shape_of(self.axes.get(kind.name, ()), values) + (1,))
                values |= {name: ones * x for name, x in kind.empty(sizes).items()}
        for name, domain in {**self.constants, **self.columns}.items():
            if domain.plates and name in values and not batch_of(values[name]):
                ones = np.ones(self.shape_of(domain.plates, values) + (1,), int)
                values[name] = ones * values[name]  # so that all that it enters has its axes
        return values | self.every_hypothesis(values)

    @staticmethod
    def shape_of(plates: Plates, values: Namespace) -> tuple[int, ...]:
        return tuple(int(values[size]) for size in plates)

    def every_hypothesis(self, values: Namespace) -> Namespace:
        """By name, the value of each such latent in each combination of them."""
        ends = [Formula(function).evaluate(values) for function in self.hypotheses.values()]
        ends = [(np.ravel(least)[0], np.ravel(most)[0]) for least, most in ends]
        if np.prod([most - least + 1 for least, most in ends]) > MOST_HYPOTHESES:
            raise ValueError(
                f"{' and '.join(self.hypotheses)} can take over {MOST_HYPOTHESES} values, which "
                "are too many to sum over: narrow the prior, or sample the model with `gibbs`"
            )
        for name, (least, most) in zip(self.hypotheses, ends, strict=True):
            size = self.latents[name].codes
            if size and not 0 <= least <= most < self.shape_of((size,), values)[0]:
                raise ValueError(
                    f"{self.spell(name)} runs from {least:g} to {most:g}, but what it indexes has "
                    f"{self.shape_of((size,), values)[0]} values, which count from 0"
                )
        ranges = [np.arange(least, most + 1, dtype=float) for least, most in ends]
        grids = np.meshgrid(*ranges, indexing="ij")
        return {name: grid.ravel() for name, grid in zip(self.hypotheses, grids, strict=True)}

    def levels(self, labels: Axes) -> dict[str, tuple[Any, ...]]:
        """The levels that strings were read by, under words that no constant can be named."""
        found = levels_in(labels, self.coded).items()
        return {f"the levels of {size}": tuple(axis.labels) for size, axis in found}

    def read_statistics(
        self, model: Any, known: Given, data: Namespace, informed: bool
    ) -> Statistics:
        """The statistics of users' columns. Only the first data may bring their own levels."""
        is_first = not (informed or self.levels(known.labels))
        given = self.read_data(model.__name__, known, data, new_levels=is_first)
        arguments, reduce = self.arguments(given), Formula(self.reduce)
        shapes = (self.shape_of(self.columns[name].plates, arguments) for name in self.observed)
        rows = float(max(map(math.prod, shapes)))
        values = reduce.evaluate(arguments | self.every_hypothesis(arguments)) if rows else {}
        if not self.hypotheses:  # a sum is rightly infinite under one that the data rule out
            extremes = {kind.name for kind in self.statistics if kind.is_extreme}
            require_no_overflow({k: picked(x, 0) for k, x in values.items() if k not in extremes})
        values |= {name: 1 * given.values[name] for name in self.kept}  # as copies
        values[ROWS] = rows
        ranges = (Formula(function).names for function in self.hypotheses.values())
        used = {self.spell(name) for names in (reduce.names, *ranges) for name in names}
        constants = {name: x for name, x in self.plain_constants(given).items() if name in used}
        constants |= self.levels(given.labels)
        sizes, labels = self.sizes_in(given.sizes), self.lasting(given.labels)
        return Statistics(model, values, constants, sizes, labels=labels)

    def lasting(self, labels: Axes) -> Axes:
        """Some labels, without those of rows."""
        return tuple(axis for axis in labels if axis.role in self.sizes)
