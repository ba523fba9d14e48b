"""What a generated sampler declares: its model's names, its sweep and its joint density."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from ..core.calling import Formula, Namespace
from ..core.domains import Domain
from ..data.inputs import Inputs
from ..distributions.base import Distribution
from ..linalg import linear
from ..special.functions import Value
from .loops import Loops

Sweep = Callable[..., tuple[Value, ...]]


class Likelihood(Protocol):
    """What scores some `rows` of a name, given the values that `inputs` names."""

    @property
    def name(self) -> str: ...

    @property
    def rows(self) -> tuple[int | slice, ...]: ...

    @property
    def inputs(self) -> tuple[str, ...]: ...

    def log_terms(self, values: Namespace, rank: int) -> Value:
        """The log density of each row in each chain."""


class JointFactor(NamedTuple):
    """One `~` line's factor of the joint density.

    It has a function that gives its `distribution` or, if it is improper or censored, one that
    gives its `log_density`. `rows` indexes the part of the name that it draws, if not all.
    """

    name: str
    distribution: Callable[..., Distribution] | None = None
    log_density: Callable[..., Value] | None = None
    rows: tuple[int | slice, ...] = ()

    @property
    def function(self) -> Callable[..., Any]:
        """Whichever of the two it has."""
        function = self.log_density or self.distribution
        assert function
        return function

    @property
    def inputs(self) -> tuple[str, ...]:
        return Formula(self.function).names

    def log_terms(self, values: Namespace, rank: int) -> Value:
        result = Formula(self.function).evaluate(values)
        if self.log_density:
            return result
        drawn = linear.unwrap(values[self.name], rank)
        return result._log_probability(drawn[self.rows] if self.rows else drawn)


class Abbreviation(NamedTuple):
    """One `=` line: its function, the sizes of its indices, and how many axes one value has."""

    function: Callable[..., Value]
    plates: tuple[str, ...] = ()
    rank: int = 0


@dataclass(frozen=True, kw_only=True)
class SamplerManifest(Inputs):
    """Each function asks for its values by the names of its parameters.

    Attributes:
        latents: in the order of a sweep.
        set_up: computes all that no latent enters, and returns the sweep. That takes `Draws` and
            the latents' values, and returns their next values.
        loops: the same sweep for numba, if all its steps can be compiled.
        factors: each after those that it depends on.
        one_by_one: the labels that only a function of loops can move, on either back end.
        drawn_last: collapsed latents that no other draw needs, and that a sweep can stop short of.
        swept_columns: those that every sweep reads, rather than sums that are made once.
        simulations: in the order of `factors`, the distributions that new rows are drawn from.
        recorded: the observed names that are latents too, since a sweep completes them. Each has
            another name for its data as they were given.
        integrated: the likelihoods of the observed names that only bound a drawn value.
        redrawn: the latents that a prediction draws afresh, since comparisons of them are data.
        abbreviations: by their names in the model.
        optional_columns: the covariates that only abbreviations use.
        axes: for every size, the names that an axis of that length may have.
    """

    set_up: Callable[..., Sweep]
    loops: Loops | None = None
    factors: tuple[JointFactor, ...]
    one_by_one: tuple[str, ...] = ()
    drawn_last: tuple[str, ...] = ()
    swept_columns: tuple[str, ...] = ()
    simulations: tuple[JointFactor, ...] = ()
    recorded: Mapping[str, str] = field(default_factory=dict)
    integrated: tuple[Likelihood, ...] = ()
    redrawn: tuple[str, ...] = ()
    abbreviations: Mapping[str, Abbreviation] = field(default_factory=dict)
    optional_columns: Mapping[str, Domain] = field(default_factory=dict)
    axes: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    @property
    def likelihoods(self) -> list[Likelihood]:
        plain = set(self.observed) - {each.name for each in self.integrated}
        return [*(factor for factor in self.factors if factor.name in plain), *self.integrated]
