"""Match what follows a `~` to a family, and its arguments to the family's parameters."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from ..families import BUILTIN
from ..families.array_families import ARRAY_FAMILIES
from ..families.point import POINT
from ..records.family import Family
from ..syntax.tree import Node, suggestion

_WRAPPERS = ("Flat", "Improper", "Jeffreys", "Mixture", "Point", "Truncated", "RightCensored")
# Other words for a parameter. They count only in a family that lacks the word itself.
_SYNONYMS = {
    "a": "alpha",
    "alpha": "concentration",
    "b": "beta",
    "cov": "covariance",
    "df": "nu dof",
    "kappa": "concentration",
    "loc": "mu location",
    "lower": "low",
    "mean": "mu loc",
    "p": "prob probs",
    "precision": "prec tau",
    "rate": "lam lambda",
    "sd": "std stdev stddev sigma",
    "trials": "n",
    "upper": "high",
    "var": "variance",
}


@dataclass(frozen=True, eq=False)
class BoundCall:
    """A family with an expression for each keyword. `extras` are lower, upper, event, weight."""

    node: Node
    family: Family
    args: Mapping[str, Node]
    extras: Mapping[str, Node] = field(default_factory=dict)


@dataclass(frozen=True)
class Source:
    """What follows a `~`: "?", a wrapper's name or "" for a plain family, and what it holds."""

    kind: str
    calls: tuple[BoundCall, ...] = ()
    kernel: Node | None = None

    def nodes(self) -> Iterator[Node]:
        """Every expression in it."""
        for call in self.calls:
            yield from (*call.args.values(), *call.extras.values())
        if self.kernel:
            yield self.kernel


def family_key(name: str) -> str:
    """What counts in a family's name."""
    return name.lower().replace("_", "").replace("χ", "chi")


def known_as(key: str) -> str | None:
    """The built-in family that has this key for its name, or failing that for an alias."""
    named = (name for name in BUILTIN if family_key(name) == key)
    aliased = (name for name in BUILTIN if key in BUILTIN[name][0].conventions.aliases)
    return next(named, None) or next(aliased, None)


def takes_arrays(node: Node) -> bool:
    """Whether a call names a built-in family that has a vector or a matrix as a parameter."""
    key = family_key(node.text)
    names = [name for name in BUILTIN if family_key(name) == key]  # reading them all is slow
    return any(
        key in (family_key(name), *family.conventions.aliases)
        for name in names or ARRAY_FAMILIES
        for family in BUILTIN[name][:1]
        if any(param.is_Matrix for param in family.params)
    )


class Binder:
    """Binds calls to the built-in families and the user's own, which come first."""

    def __init__(self, families: Iterable[Family]) -> None:
        self.own = {str(family.name): (family,) for family in families}
        self.names = {family_key(name): name for name in (*BUILTIN, *_WRAPPERS, *self.own)}

    def source(self, node: Node) -> Source:
        """The meaning of the right side of a draw."""
        if node.kind == "?":
            return Source("?")
        kind = self._wrapper(node)
        if kind in ("Flat", "Jeffreys"):
            _match(node, f"{kind}()", ())
            return Source(kind)
        if kind == "Improper":
            return Source(kind, kernel=_match(node, "Improper(kernel)", ("kernel",))["kernel"])
        if kind == "Mixture":
            if len(node.args) < 2:
                raise node.error("write Mixture(w * A(...), (1 - w) * B(...))")
            return Source(kind, tuple(map(self._component, node.args)))
        if kind == "RightCensored":
            usage = "RightCensored(A(...), event=d[i])"
            extras = _match(node, usage, ("family", "event"))
            return Source(kind, (replace(self._plain(extras.pop("family")), extras=extras),))
        return Source(kind, (self._truncated(node),))

    def _name(self, node: Node) -> str:
        if node.kind != "call":
            raise node.error("expected a family, such as Beta(a, b)")
        key = family_key(node.text)
        if name := self.names.get(key) or known_as(key):
            return name
        cure = suggestion(node.text, self.names.values())
        raise node.error(
            f"there is no family {node.text}.{cure} "
            f"To define your own, start a block with `family {node.text}(...):`"
        )

    def _wrapper(self, node: Node) -> str:
        name = self._name(node)
        return name if name in _WRAPPERS and name not in self.own else ""

    def _component(self, node: Node) -> BoundCall:
        if node.kind != "*":
            raise node.error("put a weight before each component, as in 0.5 * Beta(a, b)")
        weight, component = node.args
        if self._wrapper(component) == "Point":
            args = _match(component, "Point(value)", ("value",))
            return BoundCall(component, POINT, args, {"weight": weight})
        call = self._truncated(component)
        return replace(call, extras={"weight": weight, **call.extras})

    def _truncated(self, node: Node) -> BoundCall:
        if self._wrapper(node) != "Truncated":
            return self._plain(node)
        usage = "Truncated(A(...), lower=..., upper=...), with either bound or both"
        extras = _match(node, usage, ("family", "lower", "upper"), optional=("lower", "upper"))
        if len(extras) == 1:
            raise node.error(f"write {usage}")
        return replace(self._plain(extras.pop("family")), extras=extras)

    def _plain(self, node: Node) -> BoundCall:
        name = self._name(node)
        if self._wrapper(node):
            cure = "a plain family, such as Beta(a, b)"
            if name in ("Flat", "Improper", "Jeffreys"):
                cure = "it alone, and any bounds as in `assume mu > 0`"
            if name == "Point":
                cure = "it in a prior such as Mixture(w * Point(0), (1 - w) * Normal(0, sd=s))"
            raise node.error(f"{name} can't stand here; write {cure}")
        spellings = self.own.get(name) or BUILTIN[name]
        keywords = [[param.name for param in family.params] for family in spellings]
        required = {word for words in keywords for word in words if word not in keywords[0]}
        required |= {word for word in keywords[0] if word not in keywords[-1]}
        conventions = spellings[0].conventions
        required |= set(conventions.keyword_only)
        defaults = conventions.defaults
        usage = " or ".join(
            f"{name}({', '.join(f'{w}=...' if w in required else w for w in words)})"
            for words in keywords
        )
        family, words = max(
            zip(spellings, keywords, strict=True),
            key=lambda pair: sum(_keyword(arg, pair[1]) in pair[1] for arg in node.args),
        )
        for arg, word in zip(node.args, words, strict=False):
            is_unit = arg.kind == "number" and float(arg.text) == 1
            is_moot = is_unit and word not in conventions.keyword_only  # every spelling agrees at 1
            if not arg.keyword and word in required and not is_moot:
                raise arg.error(f"conventions differ here, so name this parameter: write {usage}")
        args = {word: Node("number", node.token, text) for word, text in defaults.items()}
        args |= _match(node, usage, words, optional=tuple(defaults))
        return BoundCall(node, family, {word: args[word] for word in words})


def _keyword(arg: Node, words: Sequence[str]) -> str | None:
    if arg.keyword in words:
        return arg.keyword
    return next((w for w in words if arg.keyword in _SYNONYMS.get(w, "").split()), arg.keyword)


def _match(
    node: Node, usage: str, words: Sequence[str], optional: Sequence[str] = ()
) -> dict[str, Node]:
    """Arguments by keyword, as Python would bind them."""
    args: dict[str, Node] = {}
    for position, arg in enumerate(node.args):
        if not arg.keyword and position >= len(words):
            raise arg.error(f"too many arguments; write {usage}")
        word = _keyword(arg, words) or words[position]
        if word not in words:
            raise arg.error(f"{word}= doesn't fit here; write {usage}")
        if word in args:
            raise arg.error(f"{word} is given twice; write {usage}")
        args[word] = arg
    if missing := [word for word in words if word not in args and word not in optional]:
        raise node.error(f"{missing[0]} is missing; write {usage}")
    return args
