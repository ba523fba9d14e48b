"""A Gibbs sampler: the moves of one sweep."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

import sympy as sp
from sympy import Expr

from .distribution import Distribution
from .explanation import joined
from .family import Domain
from .model import Variable
from .plates import Plates, letters_of
from .quantities import Reduction, Update
from .references import IndexedSymbol, Indices, Reference, bases_in
from .solution import Solution


@dataclass(frozen=True)
class Coupling:
    """Rows that each use several elements of one latent, and the indices of those elements.

    A key that lacks its last index stands for all the elements along it.
    """

    plates: Plates
    keys: tuple[Indices, ...]


@dataclass(frozen=True)
class Limit:
    """A bound on a latent, in the rows where the observed comparison `seen` `holds` or does not."""

    seen: Expr
    holds: bool
    from_below: bool
    value: Expr


@dataclass(frozen=True)
class Restriction:
    """What the data show of the values that a move draws.

    Attributes:
        recorded: whether the name is observed, so that only its gaps and censored rows are drawn.
        event: if it is censored, what is 0 in the rows that are only known to pass their record.
    """

    recorded: bool = False
    event: Expr | None = None
    limits: tuple[Limit, ...] = ()

    def relations(self, variable: Variable) -> tuple[sp.Rel, ...]:
        """What a drawn value obeys. An observed comparison y gives its side by the sign 2 y - 1."""
        if self.event is not None:
            return (sp.Gt(variable.symbol, _record_of(variable), evaluate=False),)
        return tuple(
            (sp.Gt if limit.from_below else sp.Lt)(
                sp.Mul(2 * limit.seen - 1, variable.symbol - limit.value), 0, evaluate=False
            )
            for limit in self.limits
            if limit.holds
        )

    def sentence(self, variable: Variable) -> tuple[str | Expr, ...]:
        symbol = variable.symbol
        if self.event is not None:
            above = " are drawn, each above its recorded value "
            return "Only the censored ", symbol, above, _record_of(variable), "."
        if self.recorded:
            return "Only the missing ", symbol, " are drawn."
        names = joined(dict.fromkeys(limit.seen for limit in self.limits))
        return "The conditional of ", symbol, " is truncated to what agrees with ", *names, "."


def _record_of(variable: Variable) -> Expr:
    """A symbol for a censored row's recorded value, where the name's own is the unseen one."""
    base = sp.Symbol(f"{variable.name}_obs", real=True)
    return IndexedSymbol(f"{base.name}[]", Reference(base, letters_of(variable.plates)), real=True)


@dataclass(frozen=True)
class Move:
    """One step of a sweep, which gives some latents new values while all else is held fixed.

    Attributes:
        reductions: the sums that it reads. Another move may read the same one.
        updates, requirements: as in `Solution`.
        couplings: if there are any, the elements that they tie together take turns.
        restriction: if there is one, the full conditional is as stated only within it.
    """

    latents: tuple[Variable, ...]
    reductions: tuple[Reduction, ...]
    updates: tuple[Update, ...]
    requirements: tuple[sp.Basic, ...]
    couplings: tuple[Coupling, ...] = field(default=(), kw_only=True)
    restriction: Restriction | None = field(default=None, kw_only=True)

    @property
    def parts(self) -> tuple[Move, ...]:
        """For each of its latents, the move that states that one's full conditional."""
        return (self,)


@dataclass(frozen=True)
class Exact(Move):
    """A draw from a latent's full conditional, which is in a known family.

    The distribution's variable may be the vector of the latent's elements along its last index.
    """

    distribution: Distribution


@dataclass(frozen=True)
class Evaluated(Move):
    """A move that only evaluates one element's log full conditional, up to a constant.

    Attributes:
        log_kernel: its statistics may be sums that hold the latent itself.
        distribution: what the normalised kernel is, to be shown but not computed with.
    """

    log_kernel: Expr
    support: Domain
    distribution: Distribution

    @property
    def own_sums(self) -> dict[Expr, Expr]:
        """The sums that hold the latent itself. They are terms of the kernel, not statistics."""
        sums = (pair for reduction in self.reductions for pair in reduction.statistics.items())
        return {name: value for name, value in sums if self.latents[0].symbol in bases_in([value])}

    @property
    def written_kernel(self) -> Expr:
        """The log kernel with `own_sums` written out, so that it shows each use of the latent."""
        return self.log_kernel.xreplace(self.own_sums)


@dataclass(frozen=True)
class Enumerated(Evaluated):
    """A draw among finitely many values, in proportion to the kernel at each."""

    @property
    def has_formula(self) -> bool:
        """Whether the distribution's parameters are in the kernel's names, and no stand-ins."""
        return bases_in(self.distribution.params.values()) <= bases_in([self.log_kernel])


@dataclass(frozen=True, kw_only=True)
class LabelChain(Enumerated):
    """Labels that each meet only the one before and the one after, and are drawn all at once.

    Attributes:
        axis: which of the latent's indices the chain runs along.
        log_alone: the terms that hold one element and no other; `sums` are those that they read.
        log_pair: the terms of an element and the one before it, whose symbol is `previous`.
    """

    axis: int
    log_alone: Expr
    sums: tuple[Reduction, ...]
    previous: Expr
    log_pair: Expr


@dataclass(frozen=True)
class Sliced(Evaluated):
    """A step of slice sampling, for a full conditional in no known family."""


@dataclass(frozen=True)
class Effects:
    """An indexed latent whose elements are Gaussian, given these functions of other names."""

    latent: Variable
    mean: Expr
    sd: Expr

    @property
    def standardised(self) -> Expr:
        return (self.latent.symbol - self.mean) / self.sd

    @property
    def restored(self) -> Expr:
        """An element's value, where its symbol stands for its standardised value."""
        return self.mean + self.sd * self.latent.symbol


@dataclass(frozen=True)
class Block:
    """Latents that, after their own moves, take Metropolis steps all at once.

    Attributes:
        reductions: the sums that `log_kernel` reads, which may hold the latents themselves.
        log_kernel: their joint log conditional, up to a constant, on the scales that they move on.
        effects: those that move along. In `log_kernel` their symbol is their standardised value.
        logged: the latents that move on the log scale.
    """

    latents: tuple[Variable, ...]
    reductions: tuple[Reduction, ...]
    log_kernel: Expr
    effects: Effects | None = None
    logged: tuple[Expr, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Sweep(Solution):
    """A Gibbs sampler: its moves, in order.

    Attributes:
        log_factors: by its left side, one row's term in the log joint density, for each statement
            that is better not scored through a distribution, or has none.
        blocks: they move at the end of the sweep.
    """

    moves: tuple[Move, ...]
    log_factors: Mapping[Expr, Expr]
    blocks: tuple[Block, ...] = ()

    @property
    def conditionals(self) -> dict[str, Distribution]:
        """The full conditional of each latent."""
        parts = (part for move in self.moves for part in move.parts)
        single = (move for move in parts if isinstance(move, Exact | Evaluated))
        return {move.latents[0].name: move.distribution for move in single}

    @property
    def distributions(self) -> tuple[Distribution, ...]:
        return tuple(self.conditionals.values())
