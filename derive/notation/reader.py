"""Read a model, in stages.

parse        text -> statements
plainly      other spellings of a draw -> the plain one
expand       abbreviations written out
Binder       each call -> a family and its keywords
assign_roles latent, observed, covariate or constant
Shapes       scalars, vectors and matrices, and which axes are equally long
Sizes        a size for each axis, and the plates of each name
Domains      the values that each name may take, and the conditions among them
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

import sympy as sp
from sympy import Expr

from ..catalogue.methods import STATEMENT
from ..errors import ModelError
from ..families import from_sympy
from ..families.blocks import read_block, relations
from ..families.point import POINT
from ..families.totals import check_total
from ..records.expressions import Definite, Indicator
from ..records.family import BINARY, COUNT, Domain, Family
from ..records.model import Abbreviation, Comparison, Draw, Model, Variable
from ..records.references import Indexed, Indexing
from ..syntax.parser import parse
from ..syntax.tokens import split_lines
from ..syntax.tree import Chain, Node, ParsedStatement, Script
from .calls import Binder, Source, family_key
from .draw_arguments import Filled, constrain, constrain_mixture, fill, slots, source_of
from .expansion import expand
from .indices import lags_in, letters_on, spelt
from .infer_domains import Domains
from .ordering import DrawStatement, first_rows, in_order
from .roles import Name, assign_roles
from .shapes import Shapes
from .sizes import Sizes
from .slot_domains import SlotDomains
from .spellings import plainly
from .values import Symbols, build

MAX_FAMILIES = 8


def read_model(
    text: str, families: Iterable[from_sympy.Family] = (), unknown: Collection[str] = ()
) -> Model:
    """The model that a text describes. `families` adds the user's own, built from sympy.

    The priors of the `unknown` names are read as `?`, whatever the text says.

    Raises:
        ModelError: with the line, the cause and the cure.
    """
    script, families = parse(text), tuple(families)
    names_given = [block.name.text for block in script.blocks] + [each.name for each in families]
    script = expand(plainly(script, set(map(family_key, names_given))))
    if not script.draws:
        raise ModelError("line 1: the model has no draw; write one such as theta ~ Beta(a, b)")
    own = _own_families(script, families)
    binder = Binder(own)
    sources = [
        Source("?") if d.target.text in unknown else binder.source(d.value) for d in script.draws
    ]
    lines = in_order(
        [DrawStatement(d.target, source) for d, source in zip(script.draws, sources, strict=True)]
    )
    _mark_identities(lines, script)
    names = assign_roles(lines, script)

    first = [first_rows(line, lines, names[line.target.text].role == "latent") for line in lines]

    shapes = _infer_shapes(lines, script, names)
    sizes = Sizes(lines, script, names, shapes)
    symbols = _symbols(names, shapes, sizes)

    def value(node: Node | None) -> Expr:
        return build(node, symbols, shapes) if node else sp.S.One

    calls = [[fill(line, call, symbols, shapes) for call in line.source.calls] for line in lines]
    domains = Domains(_slot_domains(lines, calls, names, symbols))
    for name, size in sizes.codes.items():
        _constrain_codes(name, size, symbols.plain[name], shapes, domains)
    for size in (each.value for each in script.sizes if each.value.kind == "name"):
        domains.restrict(size, value(size), replace(COUNT, lower=sp.S.One))
    for bound in script.comparisons:
        domains.restrict(bound.target, value(bound.target), BINARY)
        domains.fill(bound.value, value(bound.value), Domain())
    for line, filled in zip(lines, calls, strict=True):
        for each in filled:
            constrain(each, domains)
        if line.source.kind == "Mixture":
            constrain_mixture(filled[0].call.node, filled, domains)
        if line.source.kernel:
            domains.fill(line.source.kernel, value(line.source.kernel), Domain())
    for chain in script.assumptions:
        _assume(chain, [value(term) for term in chain.terms], domains)
    for name in dict.fromkeys(line.target.text for line in lines):
        parts = [c for line, c in zip(lines, calls, strict=True) if line.target.text == name]
        _settle(names[name].node, symbols.plain[name], parts, domains)
    conditions = (*domains.verify(), *sizes.conditions)

    missing = {node.text for node in script.missing}
    variables = {
        text: Variable(
            text,
            domains.signed(symbol),
            names[text].role,
            domains.of(symbol),
            sizes.plates[text],
            sizes.codes.get(text),
            text in missing,
            any(node.text == text for node in script.once),
        )
        for text, symbol in symbols.plain.items()
    }
    draws = []
    for line, filled, rows in zip(lines, calls, first, strict=True):
        source = source_of(line, filled, value(line.source.kernel), domains)
        part = None
        if rows or line.is_start:
            part = domains.signed(value(line.target)), sizes.along(letters_on(line.target), rows)
        draws.append(Draw(variables[line.target.text], source, line.target.token.line, part))
    abbreviations = {
        each.target.text: _abbreviation(each, domains.signed(value(each.value)), sizes)
        for each in script.abbreviations
    }
    comparisons = tuple(
        _comparison(each, variables[each.target.text], domains.signed(value(each.value)))
        for each in script.comparisons
    )
    return Model(
        text,
        *_heading(text),
        variables,
        tuple(draws),
        abbreviations,
        conditions,
        sizes.symbols,
        own,
        comparisons,
    )


def _heading(text: str) -> tuple[str, str]:
    """The leading comment: its first line is the title, and the rest the description."""
    text = STATEMENT.sub("#", text)
    lines = itertools.dropwhile(lambda line: not line, map(str.strip, split_lines(text)))
    comment = itertools.takewhile(lambda line: line.startswith("#"), lines)
    title, *rest = [words for line in comment if (words := line.lstrip("#").strip())] or [""]
    return title, " ".join(rest)


def _own_families(script: Script, given: Iterable[from_sympy.Family]) -> tuple[Family, ...]:
    families = {family_key(each.name): each.record() for each in given}
    for family in families.values():
        check_total(family)
    for count, block in enumerate(script.blocks):
        if count == MAX_FAMILIES:
            raise block.name.error(f"the limit is {MAX_FAMILIES} families; remove unused ones")
        if family_key(block.name.text) in families:
            raise block.name.error(f"the family {block.name.text} is defined twice; remove one")
        family = families[family_key(block.name.text)] = read_block(block)
        with block.name.blamed():
            check_total(family)
    return tuple(families.values())


def _mark_identities(lines: list[DrawStatement], script: Script) -> None:
    """In a model with matrices, an `I` that is not drawn is the identity."""
    trees = [(node, len(axes)) for line in lines for node, axes, _ in slots(line)]
    if any(rank == 2 for _, rank in trees) and all(line.target.text != "I" for line in lines):
        for tree in [node for node, _ in trees] + [each.value for each in script.abbreviations]:
            for node in tree.names():
                if node.text == "I" and not node.indices:
                    node.kind = "identity"


def _infer_shapes(lines: list[DrawStatement], script: Script, names: Mapping[str, Name]) -> Shapes:
    shapes = Shapes(names)
    scalars = [node for each in script.comparisons for node in (each.target, each.value)]
    scalars += [each.value for each in script.sizes]
    filled = [slot for line in lines for slot in slots(line)]
    targets = {line.target for line in lines}
    shapes.infer([(node, len(axes)) for node, axes, _ in filled if node in targets])
    shapes.infer([(node, 0) for node in (*scalars, *script.elements)])
    filled += [(node, (), False) for node in (*scalars, *script.elements)]
    shapes.infer([(node, len(axes)) for node, axes, _ in filled])
    for slot in filled:
        shapes.fit(*slot)
    others = [each.value for each in script.abbreviations]
    terms = [term for chain in script.assumptions for term in chain.terms]
    shapes.every_element |= {use for term in terms for use in term.names() if not use.indices}
    for node in others + terms:
        shapes.infer_alone(node)
    for line in lines:  # the target of Flat() fills no slot, but its letters are still its axes
        if not any(node is line.target for node, _, _ in filled):
            shapes.axes(line.target)
    return shapes


def _symbols(names: Mapping[str, Name], shapes: Shapes, sizes: Sizes) -> Symbols:
    """The names' symbols. A scalar's has no sign yet: `Domains.signed` adds it."""
    plain = {size.name: size for size in sizes.symbols}
    plain = {text: plain.get(text) or _symbol(name.node, shapes) for text, name in names.items()}
    return Symbols(plain, Indexing({plain[text]: Indexed(sizes.plates[text]) for text in names}))


def _symbol(node: Node, shapes: Shapes) -> Expr:
    sizes = shapes.sizes(shapes.own_axes(node.text), node)
    if not sizes:
        return sp.Symbol(node.text, real=True)
    kind = Definite if node.text in shapes.definite else sp.MatrixSymbol
    return kind(node.text, *(*sizes, 1)[:2])


def _slot_domains(
    lines: list[DrawStatement],
    calls: list[list[Filled]],
    names: Mapping[str, Name],
    symbols: Symbols,
) -> SlotDomains:
    plain = symbols.plain
    latents = frozenset(plain[text] for text, name in names.items() if name.role == "latent")
    observed = frozenset(plain[text] for text, name in names.items() if name.role == "observed")
    rows = frozenset(plain[text] for text, name in names.items() if name.plates)
    priors: dict[Expr, list[Domain]] = {}
    for line, filled in zip(lines, calls, strict=True):
        if (symbol := plain[line.target.text]) in latents and filled:
            priors.setdefault(symbol, []).extend(each.reach() for each in filled)
        elif symbol in latents and sum(o.target.text == line.target.text for o in lines) > 1:
            priors.setdefault(symbol, []).append(Domain())  # a chain with a flat start
    return SlotDomains(latents, rows, observed, priors, symbols.indexing)


def _constrain_codes(text: str, size: Expr, symbol: Expr, shapes: Shapes, domains: Domains) -> None:
    """Codes are whole numbers from 0, and those of a latent run to the end of their axis."""
    index = next((i for i, _ in shapes.indexed if i.kind == "name" and i.text == text), None)
    if index is None:
        return
    domains.fill(index, symbol, COUNT)
    for prior in domains.slots.priors.get(symbol, ()):
        if prior.upper.is_infinite or domains.slots.holds_latent(prior.upper):
            raise index.error(
                f"{spelt(index)} can't be an index, since no constant bounds it; "
                "draw it from a Categorical or a DiscreteUniform"
            )
        if prior.upper + 1 != size and not (size.is_Integer and prior.upper.is_Integer):
            domains.relate(index, sp.Eq(prior.upper + 1, size, evaluate=False))


def _assume(chain: Chain, values: list[Expr], domains: Domains) -> None:
    node = chain.terms[0]
    if not chain.signs or any(value.is_Matrix and value.cols != 1 for value in values):
        raise node.error("compare scalars or vectors, as in `assume k > 1`")
    for relation in relations(chain, values):
        proper = domains.slots.latents_in(relation) & set(domains.slots.priors)
        bounds_improper = len(relation.free_symbols) == 1 and not proper
        if domains.slots.holds_latent(relation) and not bounds_improper:
            raise node.error("an assumption can't bound this latent; give it a Truncated prior")
        domains.relate(node, relation)


def _settle(node: Node, symbol: Expr, draws: list[list[Filled]], domains: Domains) -> None:
    """Give a drawn name the hull of its supports. Only at a `Point` is a real latent on an end."""
    calls = [call for draw in draws for call in draw]
    if len({call.support().whole for call in calls}) > 1:
        raise node.error(f"one draw of {node.text} is a mass and one a density; use one kind")
    if all(draws):
        hull = functools.reduce(Domain.join, (domains.hull(each.reach()) for each in calls))
        domains.restrict(node, symbol, hull)
    if not domains.slots.holds_latent(symbol):
        return
    if (own := domains.of(symbol)).whole:  # sums and draws run from one end to the other
        domains.restrict(node, symbol, own.tightened())
    else:
        points = [domains.hull(each.reach()) for each in calls if each.call.family is POINT]
        low = any(point.lower == own.lower and point.closed[0] for point in points)
        high = any(point.upper == own.upper and point.closed[1] for point in points)
        domains.restrict(node, symbol, replace(own, closed=(low, high)))


def _comparison(statement: ParsedStatement, variable: Variable, value: Expr) -> Comparison:
    if not isinstance(value, Indicator):
        raise statement.value.error(f"this is always {value}, whatever the latents; correct it")
    return Comparison(variable, value.args[0], statement.target.token.line)


def _abbreviation(statement: ParsedStatement, value: Expr, sizes: Sizes) -> Abbreviation:
    target, lags = statement.target, lags_in([statement.value])
    plates = sizes.along(letters_on(target), {letter: use.lag for letter, use in lags.items()})
    if value.is_Matrix:
        return Abbreviation(sp.MatrixSymbol(target.text, *value.shape), value, plates)
    return Abbreviation(sp.Symbol(target.text, real=True), value, plates)
