"""A model as the notation reads it: names with roles, shapes and domains, and their draws."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import sympy as sp
from sympy import Expr

from .expressions import Indicator, renamed
from .family import Domain, Family
from .plates import Plates, spelt
from .references import Indexed, Indexing, bases_in, bases_in_indices, written_reference

Role = Literal["latent", "observed", "covariate", "constant"]


@dataclass(frozen=True)
class Variable:
    """A name in the model. An indexed name has a plain symbol, which stands for one row.

    The bounds of `domain` are numbers, so it may be wider than the support of the name's draw.
    A bound on data that holds no latent is among the model's conditions.

    Attributes:
        plates: its indices, with the letters of its draw, or else of its first use.
        codes: if it indexes another name or is a `Categorical` label, the size that it is below.
        missing: for an observed name, whether NaN stands for a value that was not seen.
        once: whether it is a single observation, whose plate then has just one row.
    """

    name: str
    symbol: Expr
    role: Role
    domain: Domain
    plates: Plates = ()
    codes: Expr | None = None
    missing: bool = False
    once: bool = False

    @property
    def index(self) -> str | None:
        """Its index letters, as they stand between its brackets."""
        return spelt(self.plates) or None


@dataclass(frozen=True)
class Call:
    """A family with its arguments, by keyword in the family's order, abbreviations written out.

    `lower` and `upper` are those of `Truncated`, and `event` that of `RightCensored`.
    A prior that the engine found may have an `image`: a function of the latent, and its family.
    """

    family: Family
    args: Mapping[str, Expr]
    lower: Expr | None = None
    upper: Expr | None = None
    event: Expr | None = None
    image: tuple[Expr, Call] | None = None

    @property
    def expressions(self) -> tuple[Expr, ...]:
        options = self.lower, self.upper, self.event
        return (*self.args.values(), *(option for option in options if option is not None))


@dataclass(frozen=True)
class MixturePrior:
    """A `Mixture` prior. The weights hold no latent and total 1."""

    weights: tuple[Expr, ...]
    components: tuple[Call, ...]


@dataclass(frozen=True)
class Improper:
    """A prior given by its kernel, on the latent's domain. `Flat()` has the kernel 1."""

    kernel: Expr


@dataclass(frozen=True)
class Jeffreys:
    """`Jeffreys()`, which `rules.jeffreys` writes out before any other rule sees the model."""


@dataclass(frozen=True)
class Unknown:
    """A prior that is left to the engine: `theta ~ ?`."""


@dataclass(frozen=True)
class Draw:
    """One `~` statement.

    Attributes:
        part: set if it draws only part of its name, as `x[0] ~` and `x[t] ~ f(x[t-1])` do: the
            symbol on its left side, and the plates of its rows.
    """

    variable: Variable
    source: Call | MixturePrior | Improper | Jeffreys | Unknown
    line: int
    part: tuple[Expr, Plates] | None = None

    @property
    def symbol(self) -> Expr:
        """Its left side."""
        return self.part[0] if self.part else self.variable.symbol

    @property
    def plates(self) -> Plates:
        """It has a row for each combination of these."""
        return self.part[1] if self.part else self.variable.plates

    @property
    def expressions(self) -> tuple[Expr, ...]:
        """Its families' arguments, or its improper kernel."""
        kernel = [self.source.kernel] if isinstance(self.source, Improper) else []
        return (*(part for call in self.calls for part in call.expressions), *kernel)

    @property
    def sides(self) -> list[Expr]:
        """Its left side, and the expressions on its right."""
        return [self.symbol, *self.expressions]

    @property
    def calls(self) -> tuple[Call, ...]:
        """The families that it calls: one, a mixture's several, or none."""
        if isinstance(self.source, MixturePrior):
            return self.source.components
        return (self.source,) if isinstance(self.source, Call) else ()

    @cached_property
    def uses(self) -> frozenset[Expr]:
        """The plain symbols of the names on its right side, within indices too."""
        return bases_in(self.expressions)


@dataclass(frozen=True)
class Abbreviation:
    """One `=` statement. Its value is already written out wherever it is used."""

    symbol: Expr
    value: Expr
    plates: Plates

    @property
    def index(self) -> str | None:
        return spelt(self.plates) or None


@dataclass(frozen=True)
class Comparison:
    """An observed name that is 1 where a relation holds of a latent: `y[i] = u[i] > 0`."""

    variable: Variable
    relation: sp.Rel
    line: int


@dataclass(frozen=True)
class Model:
    """A whole model.

    Attributes:
        variables: by name, in order of first appearance in `draws`.
        draws: each after those that it depends on.
        conditions: relations among constants, data and sizes, beyond each name's own domain,
            that the generated code enforces. None holds a latent.
        sizes: the symbols that stand for lengths of vectors, sides of matrices, and numbers of
            codes. One that `index` names is a constant's symbol too. A mere number of rows is not
            among them.
        families: those that the model's author defined.
        comparisons: the observed names that have no draw, and only bound a latent.
    """

    text: str
    title: str
    description: str
    variables: Mapping[str, Variable]
    draws: tuple[Draw, ...]
    abbreviations: Mapping[str, Abbreviation]
    conditions: tuple[sp.Rel, ...]
    sizes: tuple[sp.Symbol, ...]
    families: tuple[Family, ...]
    comparisons: tuple[Comparison, ...] = ()

    @cached_property
    def indexing(self) -> Indexing:
        """Makes and rewrites the uses of its variables."""
        return Indexing({v.symbol: Indexed(v.plates, v.domain) for v in self.variables.values()})

    @property
    def frames(self) -> tuple[Plates, ...]:
        """Each set of plates that a name or a statement has."""
        plates = [v.plates for v in self.variables.values()] + [d.plates for d in self.draws]
        return tuple(dict.fromkeys(plates))

    @property
    def expressions(self) -> tuple[Expr, ...]:
        """Those on the right sides of all its draws."""
        return tuple(expression for draw in self.draws for expression in draw.expressions)

    @cached_property
    def selectors(self) -> frozenset[Expr]:
        """The names that stand in an index or a comparison, where no family's kernel has them."""
        comparisons = sp.Tuple(*self.expressions).atoms(Indicator)
        return bases_in_indices(self.expressions) | bases_in(comparisons)

    @cached_property
    def is_flat(self) -> bool:
        """Whether every name stands only at its own one letter, or none, and is seen whole."""
        values = [*self.expressions, *self.conditions]
        values += [each.value for each in self.abbreviations.values()]
        symbols = {symbol for value in values for symbol in value.free_symbols}
        return not (
            self.comparisons
            or any(draw.part for draw in self.draws)
            or any(map(written_reference, symbols))
            or any(value.has(Indicator) for value in values)
            or any(len(v.plates) > 1 or v.missing for v in self.variables.values())
            or any(v.plates for v in self.having("constant"))
            or any(p.size in self.sizes for v in self.variables.values() for p in v.plates)
        )

    def replicate(self, seen: Expr) -> Expr:
        """The symbol for one more observation of a name that is observed once."""
        name = f"{seen.name}_new"
        while name in self.variables or name in self.abbreviations:
            name += "_"
        return renamed(seen, name)

    @cached_property
    def whole(self) -> frozenset[Expr]:
        """The symbols that stand for whole numbers, those of replicates among them."""
        whole = [variable for variable in self.variables.values() if variable.domain.whole]
        replicates = (self.replicate(variable.symbol) for variable in whole if variable.once)
        return frozenset([*(variable.symbol for variable in whole), *replicates])

    def having(self, *roles: Role) -> tuple[Variable, ...]:
        """The variables with any of these roles."""
        return tuple(v for v in self.variables.values() if v.role in roles)

    def symbols(self, *roles: Role) -> tuple[Expr, ...]:
        """The symbols of the variables with any of these roles."""
        return tuple(variable.symbol for variable in self.having(*roles))

    @property
    def columns(self) -> tuple[Variable, ...]:
        """The observed names, and the covariates that some draw uses."""
        used = set(self.symbols("observed")).union(*(draw.uses for draw in self.draws))
        used |= bases_in(comparison.relation for comparison in self.comparisons)
        return tuple(v for v in self.having("observed", "covariate") if v.symbol in used)

    def draws_for(self, variable: Variable) -> tuple[Draw, ...]:
        """The statement that draws a name, or for a chain the several that do."""
        return tuple(draw for draw in self.draws if draw.variable == variable)

    def draws_of(self, role: Role) -> tuple[Draw, ...]:
        """The priors ("latent") or the likelihoods ("observed")."""
        return tuple(draw for draw in self.draws if draw.variable.role == role)
