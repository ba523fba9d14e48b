"""What the rule for each kind of move returns, and the parts that those rules share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ...records.explanation import Step, definitions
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
    if not (lines := definitions(r for r in reductions if not r.is_size)):
        return ()
    sentence = "The conditional of ", latent.symbol, " is written with these quantities."
    return (Step(f"Statistics for {latent.name}", sentence, lines),)
