"""What an author would call the quantities that the rules named: a mean, a count, an update."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import sympy as sp
from sympy import Expr

from ...records.mean_field import Factor, MeanField
from ...records.model import Model
from ...records.moves import Move, Sweep
from ...records.plates import Plates
from ...records.quantities import Reduction
from ...records.references import base_of, bases_in
from ...records.solution import ClosedForm, MixtureOf, Solution
from ..typeset.rows import is_size
from ..typeset.statements import right_sides
from .pooling import WEIGHT, slopes
from .spelling import FUNCTIONS, Symbol, letter, read

Named = Callable[[Expr], Symbol]

_HYPERPARAMETERS = {
    "shape": "a", "rate": "b", "scale": "b", "mean": "m", "loc": "m", "mu": "m", "sd": "s",
    "var": "v", "precision": "c", "df": "nu", "cov": "V", "tail": "eta", "count": "nu",
}  # fmt: skip


class Claim(NamedTuple):
    """The symbols that a quantity could have, best first, and its number in a series, if any.

    One that is to stand `apart` avoids a letter that is in use, unless subscripts tell both apart.
    """

    symbol: Expr
    wishes: list[Symbol]
    number: int = 0
    apart: bool = False


def unwritten(symbols: Iterable[Expr], model: Model) -> list[Expr]:
    """Those of some symbols that the model's author did not name."""
    statements = re.sub("#.*", "", unicodedata.normalize("NFKC", model.text))
    written = set(re.findall(r"\w+", statements))
    return [symbol for symbol in dict.fromkeys(symbols) if symbol.name not in written]


def for_sizes(sizes: Iterable[Expr], solution: Solution, named: Named) -> Iterator[Claim]:
    """The number of the x_i is n_x and not n_i. The letters of densities are left to them."""
    model, densities = solution.model, ("p", "q") if isinstance(solution, MeanField) else ("p",)
    spare = " ".join(each for each in "qJLM" if each not in densities)
    for size in sizes:
        wishes = [] if size.name in densities else [read(size.name, False, ())]
        for variable in model.having("observed", "latent"):
            if any(size.name == f"n_{plate.letter}" for plate in variable.plates[-1:]):
                wishes.insert(0, Symbol("n", (str(named(variable.symbol).unbold()),)))
        yield Claim(size, [*wishes, *_letters(spare, size)])


def for_constants(found: Iterable[Expr], model: Model, named: Named) -> Iterator[Claim]:
    """The shape of a found prior is a, or else a with its latent below."""
    latents = model.symbols("latent")
    owners = {c: [z for z in latents if c.name.startswith(f"{z.name}_")][:1] for c in found}
    several = len({z for own in owners.values() for z in own}) > 1
    for symbol, own in owners.items():
        keyword = symbol.name.removeprefix(f"{own[0].name}_") if own else symbol.name
        keyword = keyword.rstrip("0123456789") if keyword != "s2" else keyword
        bare = read(_HYPERPARAMETERS.get(keyword, keyword), symbol.is_Matrix, ())
        is_marked = own and named(own[0]).letter != bare.letter  # b_0 for the scale of b, not b_b
        marked = bare.indexed(str(named(own[0])) if is_marked else "0")
        yield Claim(symbol, [marked] if several else [bare, marked])


def for_updates(solution: Solution, named: Named) -> Iterator[Claim]:
    """An update of a is a_n. In an indexed model it is a^*, which leaves room for its indices."""
    model = solution.model
    found = {symbol.name: symbol for symbol in unwritten(model.symbols("constant"), model)}
    parts = solution.components if isinstance(solution, MixtureOf) else ()
    numbers = {u.symbol: k for k, (_, part) in enumerate(parts, 1) for u in part.updates}
    places = {  # a closed form's series are numbered in the order of the model's latents
        symbol: place
        for place, latent in enumerate(model.having("latent"))
        if isinstance(solution, ClosedForm)
        for value in getattr(solution.conditionals.get(latent.name), "params", {}).values()
        for symbol in value.free_symbols
    }
    indexed = any(update.plates for update in solution.updates)
    rows = _letter_for_rows(model)
    claims, shrinking = [], [update.symbol for update in slopes(solution)]
    for symbol in sorted((u.symbol for u in solution.updates), key=lambda s: places.get(s, 0)):
        if symbol in shrinking or symbol.name.startswith(WEIGHT):
            letters = "B C A D" if symbol in shrinking else "w u omega"
            claims.append(Claim(symbol, _letters(letters, symbol), apart=True))
            continue
        stem = symbol.name.removesuffix("_n").removesuffix("_post")
        updated = stem != symbol.name
        if not any(name.startswith(stem) for name in model.variables):
            stem = stem.rstrip("0123456789")  # the rules numbered it only to keep it apart
        wish = (
            named(found[stem]) if stem in found else read(stem, symbol.is_Matrix, model.variables)
        )
        if symbol in numbers and any(re.fullmatch(f"{stem}[1-9]", n) for n in model.variables):
            wish = wish.indexed(str(numbers[symbol]))  # it goes on with the author's series
        if updated:
            wish = replace(wish, subscripts=tuple(s for s in wish.subscripts if s != "0"))
            counted = model.is_flat and symbol.name.endswith("_n") and not indexed and rows
            wish = wish.indexed(rows) if counted else replace(wish, mark="*")
        claims.append(Claim(symbol, [wish], numbers.get(symbol, 0)))
    yield from _by_owner(claims, solution, named)


def _letter_for_rows(model: Model) -> str:
    """The n of a_n. If n means something else, it is the letter for the number of rows, if any."""
    plates = {plate for variable in model.having("observed") for plate in variable.plates}
    if "n" not in {*model.variables, *(plate.letter.name for plate in plates)}:
        return "n"
    sizes = {str(plate.size) for plate in plates}
    return sizes.pop() if len(sizes) == 1 and len(min(sizes)) == 1 else ""


def _by_owner(claims: list[Claim], solution: Solution, named: Named) -> Iterator[Claim]:
    """Where several conditionals want one letter, each has its latent below it.

    A number there would pass for an index, in a model that has them.
    """
    moves = solution.moves if isinstance(solution, Sweep) and not solution.model.is_flat else ()
    parts: list[Move | Factor] = [part for move in moves for part in move.parts]
    parts += solution.factors if isinstance(solution, MeanField) else ()
    owners = {u.symbol: named(part.latents[0].symbol) for part in parts for u in part.updates}
    for claim in claims:
        wish, owner = claim.wishes[0], owners.get(claim.symbol)
        rivals = {owners.get(other.symbol) for other in claims if other.wishes == claim.wishes}
        if owner and len(rivals) > 1 and owner.letter != wish.letter:
            claim = claim._replace(wishes=[wish.indexed(str(owner))])
        yield claim


def for_statistics(solution: Solution, named: Named) -> Iterator[Claim]:
    """A count n, a total T, a mean with a bar, a scatter S, a stack X, and their like."""
    counted: list[object] = []  # what each count counts: those that agree share a letter
    for reduction in solution.reductions:
        symbols = [s for s, value in reduction.statistics.items() if not is_size(s, value)]
        if reduction.method == "single":
            continue
        if (reduction.method in ("count", "counts") or reduction.values == (1,)) and symbols:
            labels = (one_hot.args[0] for one_hot in reduction.values if one_hot != 1)
            what = reduction.plates, (*reduction.key, *labels)
            counted += [what] * (what not in counted)
            wishes = _letters("n N c C m M", symbols[0])
            yield Claim(symbols[0], wishes[counted.index(what) :] or wishes)
        elif reduction.method == "moments":
            yield from _moments(reduction, solution, named)
        elif reduction.method in ("factor", "tally"):
            for symbol, value in zip(symbols, reduction.values, strict=True):
                yield Claim(symbol, _stack(symbol, value, reduction, named))
        else:
            for symbol in symbols:
                yield Claim(symbol, _total(symbol, reduction, solution, named), apart=True)


def _letters(letters: str, symbol: Expr, *subscripts: str) -> list[Symbol]:
    return [Symbol(letter(each, symbol.is_Matrix), subscripts) for each in letters.split()]


def _plain(value: Expr, named: Named) -> Symbol | None:
    """A value's own symbol, if it is a name or a simple function of one, such as log y."""
    if value.is_symbol:
        return named(base_of(value))
    if isinstance(value, sp.Abs) and value.args[0].is_Symbol:
        return Symbol(rf"\lvert {named(base_of(value.args[0]))}\rvert")
    if type(value).__name__ in FUNCTIONS and value.args[0].is_Symbol:
        return Symbol(rf"\{type(value).__name__} {named(base_of(value.args[0]))}")
    return None


def _total(symbol: Expr, reduction: Reduction, solution: Solution, named: Named) -> list[Symbol]:
    """The symbols that would suit the one statistic of a sum, an extreme or a scatter."""
    method = reduction.method
    if method == "scatter":
        return _letters("S R Q", symbol)
    is_own = bases_in(reduction.values) <= {v.symbol for v in solution.model.variables.values()}
    of = _plain(reduction.values[0], named) if reduction.values and is_own else None
    if method in ("max", "min"):
        return [(of or Symbol("T")).indexed("\\" + method)]
    if of:
        return _letters("T S U", symbol, str(of))
    return _letters("H G C" if reduction.for_evidence else "T S U V R C", symbol)


def _moments(reduction: Reduction, solution: Solution, named: Named) -> Iterator[Claim]:
    """Only an arithmetic mean has a bar. Any other is a least-squares estimate, with a hat."""
    *weights, mean, scatter = reduction.statistics
    yield from (Claim(weight, _letters("W U Q", weight), apart=True) for weight in weights)
    value = reduction.values[0]
    of = None if value in solution.statistics else _plain(value, named)
    is_average = reduction.weight == 1 or (of and not weights)  # perhaps under probabilities
    if is_average and reduction.slope == 1:
        averaged = dict.fromkeys(r.values[0] for r in solution.reductions if r.method == "moments")
        residuals = [each for each in averaged if each == value or not each.is_symbol]
        letters = _letters("r e u w", mean)  # each residual has its own, whatever its indices
        wishes = [of] if of else letters[residuals.index(value) :] or letters
        yield Claim(mean, [wish.accented("bar") for wish in wishes])
    else:
        wishes = [*map(named, _estimated(mean, reduction.into, solution)), *_letters("m c u", mean)]
        yield Claim(mean, [wish.accented("hat") for wish in wishes])
    yield Claim(scatter, _letters("S R Q", scatter, *([str(of)] if of else [])), apart=True)


def _estimated(mean: Expr, plates: Plates, solution: Solution) -> list[Expr]:
    """The latents whose difference from a mean the steps square."""
    sums = set().union(*(side.atoms(sp.Add) for side in right_sides(solution)))
    latents = sorted(solution.model.having("latent"), key=lambda z: z.plates != plates)
    alike = (z.symbol for z in latents if z.symbol.is_Matrix == mean.is_Matrix)
    sums = {add for add in sums if len(add.args) == 2 and len(add.free_symbols) == 2}
    return [z for z in alike if any({z, mean} == add.free_symbols for add in sums)]


def _stack(symbol: Expr, value: Expr, reduction: Reduction, named: Named) -> list[Symbol]:
    """A column of the y_i is a bold y, and a matrix of rows has its name's capital."""
    if value == 1 == reduction.weight:
        return [Symbol(r"\mathbf{1}")]
    capital = read(symbol.name.rstrip("0123456789").replace("ones", "U"), True, ())
    if value.is_Symbol and reduction.weight == 1:
        return [named(base_of(value)).bold(), capital]
    return [capital, *_letters("U V W", symbol)]
