"""Which of the names in `p(mu[k], s) ∝ ...` takes the kernel as its own improper prior.

A prior counts once for each element of its name. So a kernel with no index must go to a name with
none: as the prior of `mu[k]`, 1 / s would be raised to the number of elements.
"""

from __future__ import annotations

from collections.abc import Sequence

from .tree import Node


def kernel_owner(targets: Sequence[Node], kernel: Node) -> Node:
    """A target that has just the kernel's letters, and if possible one that the kernel names."""
    every = frozenset().union(*map(_letters, targets))
    letters = {_letters(factor) & every for factor in _factors(kernel) if any(factor.names())}
    if len(letters) > 1 and len(set(map(_letters, targets))) > 1:
        raise kernel.error(
            "it is unclear which of these factors count once and which for each element; "
            "write a line for each name, as in p(s) ∝ 1 / s; p(mu[k]) ∝ exp(-mu[k]^2)"
        )
    own, used = _letters(kernel) & every, {node.text for node in kernel.names()}
    return max(targets, key=lambda t: (_letters(t) == own, next(t.names()).text in used))


def _letters(node: Node) -> frozenset[str]:
    """The names that stand in its indices."""
    indices = (index for name in node.names() for index in name.indices)
    return frozenset(name.text for index in indices for name in index.names())


def _factors(node: Node) -> list[Node]:
    if node.kind not in ("*", "/"):
        return [node]
    return [factor for arg in node.args for factor in _factors(arg)]
