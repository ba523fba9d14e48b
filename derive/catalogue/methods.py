"""How a model is to be solved. A file may say so in a comment, in the command's own words:

# derive: --variational --joint mu,tau
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from ..errors import ModelError

STATEMENT = re.compile(r"^[ \t]*#[ \t]*derive:[ \t]*(--.*)$", re.MULTILINE)

_FLAGS = ("gibbs", "variational", "numerical")
_LISTS = ("collapse", "joint")


@dataclass(frozen=True)
class Method:
    """A call of the public function `entry`, with the options that it is given.

    Attributes:
        collapse: for `gibbs`, the latents to integrate out.
        joint: for `variational`, the groups of latents that share a factor.
        numerical: for `derive`, whether any prior that is not conjugate is left to quadrature.
    """

    entry: str = "derive"
    collapse: tuple[str, ...] = ()
    joint: tuple[tuple[str, ...], ...] = ()
    numerical: bool = False

    @property
    def options(self) -> dict[str, Any]:
        """The keywords of the call, where they are set."""
        return {key: getattr(self, key) for key in (*_LISTS, "numerical") if getattr(self, key)}


def from_flags(
    gibbs: bool = False,
    variational: bool = False,
    collapse: Iterable[str] = (),
    joint: Iterable[str] = (),
    numerical: bool = False,
) -> Method | None:
    """The method that the command's options ask for, if any. Lists have commas between names."""
    collapsed = tuple(name for each in collapse for name in _names(each))
    groups = tuple(map(_names, joint))
    if bool(gibbs or collapsed) + bool(variational or groups) + numerical > 1:
        raise ModelError(
            "choose a sampler (--gibbs, --collapse), a fit (--variational, --joint) or quadrature "
            "(--numerical)"
        )
    if numerical:
        return Method(numerical=True)
    if variational or groups:
        return Method("variational", joint=groups)
    return Method("gibbs", collapsed) if gibbs or collapsed else None


def stated_in(text: str) -> Method | None:
    """The method that a model's text states, if any."""
    options: dict[str, Any] = {key: [] for key in _LISTS}
    for option in " ".join(STATEMENT.findall(text)).split("--")[1:]:
        key, value = (*re.split(r"[\s=]+", option.strip(), maxsplit=1), "")[:2]
        if key in _LISTS and value:
            options[key].append(value)
        elif key in _FLAGS and not value:
            options[key] = True
        else:
            raise ModelError(
                f"the `# derive:` line has --{option.strip()}, but may have only --numerical, "
                "--gibbs, --collapse NAMES, --variational and --joint NAMES"
            )
    return from_flags(**options)


def _names(listed: str) -> tuple[str, ...]:
    return tuple(listed.replace(",", " ").split())
