"""The names of one derivation: those in use, and what is known of each."""

from __future__ import annotations

import copy
import itertools
from collections import Counter
from dataclasses import dataclass, field, replace

import sympy as sp
from sympy import Expr

from ..algebra.matrices import is_symmetric
from ..algebra.symbols import Targets
from ..records.expressions import Definite
from ..records.family import Domain, Family
from ..records.model import Model, Variable
from ..records.ranges import Range, range_of, stated_ranges


@dataclass
class SymbolTable:
    """Gives out new names. It only grows, and it is all that a rule may change.

    Attributes:
        known: the range of each symbol, and of some differences between symbols.
        hyperparameters: the constants that only one prior holds, which updates are named after.
        found_constants: those of the priors that the engine found.
        families: the numerically normalised families, by the key in `LogNormaliser`.
        suffix: what ends the name of an update.
    """

    taken: set[str]
    known: dict[Expr, Range]
    constants: Targets
    hyperparameters: Targets
    found_constants: list[Variable] = field(default_factory=list)
    families: dict[str, Family] = field(default_factory=dict)
    suffix: str = "_n"

    @classmethod
    def of(cls, model: Model) -> SymbolTable:
        """The model's own names."""
        plates = {plate for frame in model.frames for plate in frame}
        indices = {s.name for plate in plates for s in (plate.letter, *plate.size.free_symbols)}
        taken = {*model.variables, *model.abbreviations, *indices, *(s.name for s in model.sizes)}
        constants = frozenset(model.symbols("constant"))
        uses = Counter(symbol for draw in model.draws for symbol in draw.uses)
        in_rows = {symbol for draw in model.draws_of("observed") for symbol in draw.uses}
        hyperparameters = frozenset(symbol for symbol in constants - in_rows if uses[symbol] == 1)
        return cls(taken, stated_ranges(model), constants | set(model.sizes), hyperparameters)

    def copy(self) -> SymbolTable:
        """A table with the same names, which grows apart from this one."""
        return SymbolTable(**{key: copy.copy(value) for key, value in vars(self).items()})

    def adopt(self, trial: SymbolTable) -> None:
        """Take on all that a copy of this table has gained."""
        vars(self).update(vars(trial))

    def fresh(self, *wishes: str, suffix: str = "") -> str:
        """The first of these names that is free, or else the first one, numbered."""
        numbered = (f"{wishes[0]}{k}" for k in itertools.count(2))
        names = (stem + suffix for stem in itertools.chain(wishes, numbered))
        name = next(name for name in names if name not in self.taken)
        self.taken.add(name)
        return name

    def symbol(self, name: str, like: Expr, values: Range, strict: bool = False) -> Expr:
        """A new symbol with the shape of `like`, whose range is known from now on."""
        if like.is_Matrix:
            symbol = (Definite if is_symmetric(like) else sp.MatrixSymbol)(name, *like.shape)
        elif values[0] >= 0:
            symbol = sp.Symbol(name, **{"positive" if strict else "nonnegative": True})
        else:
            symbol = sp.Symbol(name, real=True)
        self.known[symbol] = values
        return symbol

    def hyperparameter(self, name: str, like: Expr, domain: Domain) -> Expr:
        """A new constant of the model, for a prior that the engine found."""
        values = range_of(domain)
        symbol = self.symbol(self.fresh(name), like, values, strict=not domain.closed[0])
        lower = domain.lower if domain.lower.is_number else sp.S(values[0])
        upper = domain.upper if domain.upper.is_number else sp.S(values[1])
        domain = replace(domain, lower=lower, upper=upper)
        self.found_constants.append(Variable(symbol.name, symbol, "constant", domain))
        self.constants |= {symbol}
        self.hyperparameters |= {symbol}
        return symbol

    def family(self, family: Family, wish: str) -> str:
        """The key of a numerically normalised family, which is a new one the first time."""
        key = next((key for key, named in self.families.items() if named is family), None)
        if key is None:
            key = self.fresh(wish)
            self.families[key] = family
        return key
