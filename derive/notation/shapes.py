"""Find which names are vectors and matrices, and which of their sizes are the same."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence

from sympy import Expr

from ..syntax.tree import Node
from .indices import miscounted
from .roles import Name

# An axis is any key. Axes that must be equally long are joined, and then share a symbol.
# An index letter is the key of its own axis.
Axes = tuple[Hashable, ...]
KINDS = ("a scalar", "a vector", "a matrix")


def axes_of(symbol: Expr) -> tuple[Expr, ...]:
    """A symbol's sizes: none for a scalar, one for a vector, two for a matrix."""
    return tuple(size for size in symbol.shape if size != 1) if symbol.is_Matrix else ()


def codes_axis(name: str) -> Hashable:
    """The axis along which a name's values count, if they are codes."""
    return name, "codes"


class Shapes:
    """The number of axes (the rank) of each name's elements, and the classes of equal sizes.

    Attributes:
        symbols: the size of each class, by its `root`, once the sizes are named.
        indexed: every index, with the axis that it picks from.
        left_off: the plates along which a name is used as a vector.
        lists: the vectors that are written out. Each is the key of its own axis.
        every_element: the uses that need no index, as the t of `assume t > 0` needs none.
    """

    def __init__(self, names: Mapping[str, Name]) -> None:
        self.names = names
        self.ranks: dict[str, int] = {}
        self.definite: set[str] = set()
        self.symbols: dict[Hashable, Expr] = {}
        self.indexed: list[tuple[Node, Hashable]] = []
        self.left_off: list[Hashable] = []
        self.lists: list[Node] = []
        self.every_element: set[Node] = set()
        self._parents: dict[Hashable, Hashable] = {}

    def plate_axes(self, name: str) -> Axes:
        """The axes of a name's indices."""
        return tuple((name, axis) for axis in range(-self.names[name].plates, 0))

    def own_axes(self, name: str) -> Axes:
        """The axes of one of a name's elements."""
        return tuple((name, axis) for axis in range(self.ranks.setdefault(name, 0)))

    def _picked(self, use: Node) -> int:
        """How many indices pick components. It is -1 if the last index is left off."""
        return 0 if use in self.every_element else len(use.indices) - self.names[use.text].plates

    def rank(self, node: Node) -> int | None:
        """An expression's rank, if the ranks found so far settle it."""
        if node.kind == "name":
            if self._picked(node) < 0:
                return 1
            own = self.ranks.get(node.text)
            return None if own is None else max(own - self._picked(node), 0)
        if node.kind == "comparison" or is_det(node):
            return 0
        if node.kind == "identity" or _is_diag(node):
            return 2
        if node.kind == "list":
            return 1
        ranks = [self.rank(arg) for arg in node.args]
        known = [rank for rank in ranks if rank is not None]
        if node.kind == "@":
            return max(sum(known) - 2, 0) if len(known) == 2 else None
        return max(known, default=0) if any(known) or known == ranks else None

    def infer(self, slots: Sequence[tuple[Node, int]]) -> None:
        """Give ranks to the names in these slots: first those that are forced, then the rest.

        Vector slots come last, since they accept a scalar too.
        """
        for guess in (False, False, True):
            for node, rank in sorted(slots, key=lambda slot: (0, 2, 1).index(slot[1])):
                self._require(node, rank, guess)

    def infer_alone(self, node: Node) -> None:
        """Shape an expression that fills no slot. A matrix in it, as in G @ x, makes a vector."""
        rank = self.rank(node)
        if rank is None:
            left = node.args[0] if node.kind == "@" else None
            capital = left and _is_capital(left) and not left.indices
            rank = int(capital or any(self.rank(name) == 2 for name in node.names()))
            first, last = _factors(node)[0], _factors(node)[-1]
            if left and first.kind == "transpose" and not any(map(_is_capital, (first, last))):
                rank = 0  # as in k' @ S @ f
        self.infer([(node, rank)])
        self.axes(node)

    def _require(self, node: Node, rank: int, guess: bool) -> None:
        if node.kind == "name":
            picked = self._picked(node)
            self.ranks.setdefault(node.text, min(rank + picked, 2) if picked >= 0 else 0)
            fullest = max(self.names[node.text].uses, key=lambda use: len(use.indices))
            if rank == 0 and self.rank(node) and len(node.indices) < len(fullest.indices):
                raise miscounted(node, fullest)
            for index in node.indices:
                self._require(index, 0, guess)
        for arg, wanted in self._demands(node, rank, guess):
            self._require(arg, wanted, guess)

    def _demands(self, node: Node, rank: int, guess: bool) -> list[tuple[Node, int]]:
        """The rank that each argument should have."""
        if _is_diag(node):
            return [(arg, 1) for arg in node.args]
        if is_det(node):
            return [(arg, 2) for arg in node.args]
        if node.kind in ("comparison", "list"):
            return [(arg, 0) for arg in node.args]
        if node.kind == "@":
            return self._matmul_demands(node, rank, guess)
        if node.kind in ("+", "-", "negative", "transpose") or rank == 0:
            return [(arg, rank) for arg in node.args]
        if any(self.rank(arg) for arg in node.args):
            return [(arg, self.rank(arg) or 0) for arg in node.args]
        free = [arg for arg in node.args if self.rank(arg) is None]
        if rank == 2:
            free = [arg for arg in free if arg in _linear_args(node) and self._may_be_matrix(arg)]
        free = [arg for arg in free if arg.kind == "@"] or free
        if len(free) > 1 and not guess:
            return []
        chosen = free[-1:] if node.kind == "*" else free[:1]
        return [(arg, rank if arg in chosen else 0) for arg in node.args]

    def _may_be_matrix(self, node: Node) -> bool:
        if node.kind in ("name", "@", "transpose") or _is_diag(node):
            return self.rank(node) != 0
        return any(map(self._may_be_matrix, _linear_args(node)))

    def _matmul_demands(self, node: Node, rank: int, guess: bool) -> list[tuple[Node, int]]:
        left, right = node.args
        if rank != 1:
            return [(arg, self.rank(arg) or max(rank, 1)) for arg in node.args]
        if known := self.rank(right):
            return [(left, 3 - known), (right, known)]
        if known := self.rank(left):
            return [(left, known), (right, 3 - known)]
        if not guess:
            return []
        # Nothing else tells x[i] @ B from H[i] @ x, so a capital marks the matrix.
        row = _is_capital(right) and not _is_capital(left)
        return [(left, 1), (right, 2)] if row else [(left, 2), (right, 1)]

    def fit(self, node: Node, axes: Axes, definite: bool = False) -> None:
        """Put an expression in a slot with these axes. A scalar fits any, by repetition."""
        found = self.axes(node)
        if found and len(found) != len(axes):
            raise node.error(
                f"this is {KINDS[len(found)]}, but {KINDS[len(axes)]} belongs here; "
                "check the other uses of its names, and write @ for a matrix product"
            )
        self.join(found, axes)
        if definite:
            self._mark_definite(node)

    def _mark_definite(self, node: Node) -> None:
        if node.kind == "name" and self.rank(node) == 2:
            self.definite.add(node.text)
        factors = _factors(node)
        if len(factors) > 1 and len(factors) % 2:  # the P of F @ P @ F'
            self._mark_definite(factors[len(factors) // 2])
        for arg in _linear_args(node):
            self._mark_definite(arg)

    def axes(self, node: Node) -> Axes:
        """An expression's axes. Those that its operations need to be equal are joined."""
        if node.kind == "name":
            return self._axes_of_use(node)
        if node.kind == "identity":
            return node, node
        parts = [self.axes(arg) for arg in node.args]
        if node.kind == "comparison" and any(parts):
            raise node.error("only scalars can be compared; write one component, as in v[0] > 0")
        if node.kind == "list":
            if any(parts) or len(parts) < 2:
                raise node.error("a list holds two scalars or more; pass a matrix by its name")
            self.lists.append(node)
            return (node,)
        if node.kind == "transpose":
            return parts[0][::-1]
        if is_det(node):
            if len(parts) != 1 or len(parts[0]) != 2 or node.args[0].keyword:
                raise node.error("det takes one positive definite matrix, as in det(Sigma)")
            self.join(parts[0][:1], parts[0][1:])
            self._mark_definite(node.args[0])
            return ()
        if _is_diag(node):
            if len(parts) != 1 or len(parts[0]) != 1:
                raise node.error("diag takes one vector; for a scalar s, write s * I")
            return parts[0] * 2
        if node.kind == "@":
            left, right = parts
            if not left or not right:
                raise node.error("@ needs a vector or a matrix on each side; for a scalar write *")
            if len(right) == 1 and node.args[1].kind == "transpose":
                raise node.error("an outer product is not in the notation; pass it as a matrix")
            self.join(left[-1:], right[:1])
            return left[:-1] + right[1:]
        if node.kind == "*" and all(parts) and node.args[0].kind == "transpose":
            raise node.error("* multiplies component by component; after a transpose write @")
        widest = max(parts, key=len, default=())
        for part in filter(None, parts):
            if len(part) != len(widest):
                raise node.error("this mixes a vector and a matrix; for their product write @")
            self.join(part, widest)
        if node.kind == "^" and len(widest) == 2:
            self.join(widest[:1], widest[1:])
            self._mark_definite(node.args[0])
        return widest

    def _axes_of_use(self, use: Node) -> Axes:
        """The axes that a name's indices leave. Each index is joined to the axis that it takes."""
        own, picked = self.own_axes(use.text), self._picked(use)
        if picked > len(own) or picked < (0 if own else -1):
            raise miscounted(use, self.names[use.text].node)
        axes = (*self.plate_axes(use.text), *own)
        for index, axis in zip(use.indices, axes, strict=False):
            if self.axes(index) or (index.kind == "name" and self.ranks[index.text]):
                raise index.error(
                    f"{index.text} can't be an index, since it is a vector or a matrix; "
                    "give each column of codes a name of its own, as in a[g[i]]"
                )
            self.indexed.append((index, axis))
            if index.kind in ("letter", "name"):
                self.join(
                    (axis,), (index.text if index.kind == "letter" else codes_axis(index.text),)
                )
        if picked < 0:
            self.left_off.append(axes[-1])
        return axes[len(axes) - len(own) + picked :]

    def join(self, left: Axes, right: Axes) -> None:
        """Make axes equally long, pair by pair."""
        for one, other in zip(left, right, strict=False):
            if self.root(one) != self.root(other):
                self._parents[self.root(one)] = self.root(other)

    def root(self, axis: Hashable) -> Hashable:
        """The one axis that stands for all those joined to this."""
        while axis in self._parents:
            axis = self._parents[axis]
        return axis

    def sizes(self, axes: Axes, node: Node) -> tuple[Expr, ...]:
        """The symbols of these axes, which belong to `node`."""
        if any(self.root(axis) not in self.symbols for axis in axes):
            raise node.error(
                f"no constant or column gives the size of {node.text or 'this'}; "
                "use a named vector or matrix in place of a number, as in Dirichlet(alpha)"
            )
        return tuple(self.symbols[self.root(axis)] for axis in axes)


def is_det(node: Node) -> bool:
    return node.kind == "call" and node.text == "det"


def _is_capital(node: Node) -> bool:
    """Whether this is a name with a capital, or the transpose or the inverse of one."""
    if node.kind == "transpose" or (node.kind == "^" and _linear_args(node)):
        return _is_capital(node.args[0])
    return node.text[:1].isupper()


def _factors(node: Node) -> list[Node]:
    """The matrices of a product with @, in order."""
    return [each for arg in node.args for each in _factors(arg)] if node.kind == "@" else [node]


def _is_diag(node: Node) -> bool:
    return node.kind == "call" and node.text == "diag"


def _linear_args(node: Node) -> tuple[Node, ...]:
    """The arguments that may be the matrix in a sum, a multiple or an inverse."""
    if node.kind in ("+", "-", "*", "negative"):
        return node.args
    inverse = node.kind == "^" and [arg.text for arg in node.args[1].args] == ["1"]
    return node.args[:1] if node.kind == "/" or inverse else ()
