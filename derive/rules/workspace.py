"""What a rule is given. It returns what it derives, and changes only the table of names."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from sympy import Expr

from ..algebra.symbols import Targets, all_symbols, by_name
from ..records.family import Domain
from ..records.model import Improper, Model, Variable
from ..records.plates import Plates
from ..records.quantities import Reduction, Update
from ..records.ranges import Range
from .symbol_table import SymbolTable


@dataclass(frozen=True)
class Workspace:
    """The setting in which a rule works. A caller makes another with `dataclasses.replace`.

    Attributes:
        latents: those not yet integrated out. No update may hold one.
        improper: whether a prior is, so that a posterior must be shown to be proper.
        naming: whether posterior parameters get names. Those of predictives do not.
        reductions, updates: those that earlier rules returned, for this one to use again.
    """

    model: Model
    names: SymbolTable
    latents: Targets
    improper: bool
    naming: bool = True
    reductions: tuple[Reduction, ...] = ()
    updates: tuple[Update, ...] = ()

    @classmethod
    def of(cls, model: Model) -> Workspace:
        """The setting at the start of a derivation."""
        improper = any(isinstance(draw.source, Improper) for draw in model.draws)
        return cls(model, SymbolTable.of(model), frozenset(model.symbols("latent")), improper)

    def trial(self) -> Workspace:
        """The same setting with a copy of the names, for an attempt that may be abandoned."""
        return replace(self, names=self.names.copy())

    def after(
        self, reductions: Iterable[Reduction] = (), updates: Iterable[Update] = ()
    ) -> Workspace:
        """The setting for the next rule, once these have been derived."""
        return replace(
            self, reductions=(*self.reductions, *reductions), updates=(*self.updates, *updates)
        )

    def with_quantities(self, plates: Mapping[Expr, Plates], domain: Domain) -> Workspace:
        """The setting in which these statistics and updates can be indexed, as constants can."""
        named = {s.name: Variable(s.name, s, "constant", domain, own) for s, own in plates.items()}
        return replace(self, model=replace(self.model, variables={**self.model.variables, **named}))

    def sums_read_by(self, values: Iterable[Expr]) -> tuple[Reduction, ...]:
        """The reductions whose statistics some formulas hold. The size of a plate needs none."""
        read = all_symbols(values)
        return tuple(r for r in self.reductions if read & r.statistics.keys() and not r.is_size)

    @property
    def known(self) -> dict[Expr, Range]:
        """The ranges in the symbol table."""
        return self.names.known

    @property
    def counts(self) -> set[Expr]:
        """The symbols for numbers of rows."""
        return {count for r in self.reductions if r.method == "count" for count in r.statistics}

    def latents_in(self, expressions: Iterable[Expr]) -> tuple[Expr, ...]:
        return tuple(by_name(all_symbols(expressions) & self.latents))
