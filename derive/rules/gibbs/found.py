"""What the rule for each kind of move returns, and the parts that those rules share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ...records.explanation import Equation, Step
from ...records.model import Variable
from ...records.moves import Move
from ...records.quantities import Reduction
from ..workspace import Workspace


class FoundMove(NamedTuple):
    """A move, the steps that explain it, and the setting for the next move."""

    move: Move
    steps: tuple[Step, ...]
    space: Workspace


def statistics_step(latent: Variable, reductions: Sequence[Reduction]) -> tuple[Step, ...]:
    """The step that defines a move's new statistics, if it has any."""
    pairs = [pair for r in reductions if not r.is_size for pair in r.statistics.items()]
    if not pairs:
        return ()
    sentence = "The conditional of ", latent.symbol, " is written with these quantities."
    definitions = tuple(Equation(symbol, "=", value) for symbol, value in pairs)
    return (Step(f"Statistics for {latent.name}", sentence, definitions),)
