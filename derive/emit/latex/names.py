"""The symbols of one derivation, chosen so that none has two meanings."""

from __future__ import annotations

import string
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import count

from sympy import Expr, pi

from ...records.mean_field import MeanField
from ...records.solution import Solution
from ..typeset.rows import letter_for, plates_by_name
from ..typeset.statements import AUTHORS, BOUND, right_sides
from . import coined
from .escape import escaped
from .spelling import Symbol, letter, own_latex, read, word

# For a definition's own symbols: the keywords that share a letter, and the letters to try.
_CUSTOMARY = {
    ("x",): "x u v w",
    ("M",): "M A C",
    ("X",): "X W Y",
    ("mean", "loc", "mu"): "mu m xi",
    ("sd", "scale"): "sigma s theta omega",
    ("var", "s2"): "v w omega",
    ("shape", "a", "alpha"): "alpha a gamma",
    ("rate", "b"): "beta b lambda rho",
    ("df",): "nu r k",
    ("p",): "q rho omega",
    ("d",): "D J L",
    ("q",): "Q R",
    ("trials", "population"): "N M m",
    ("successes",): "K R S",
    ("draws",): "n m k",
    ("lower",): "ell L",
    ("upper",): "u U",
    ("cov", "rowcov", "rowscale", "matrix"): "Sigma S U Omega",
    ("colcov", "colscale"): "Omega V W",
}
_GREEK = ("kappa", "omega", "xi", "zeta", "chi", "rho", "eta", "phi")
_SHORTHANDS = "QRAFGUVWY"
_SPARE = [*"hgqrcuvw", "xi", "zeta", "omega", "psi", "chi", "rho", *string.ascii_uppercase]

_Series = dict[str, list[tuple[coined.Claim, Symbol]]]  # the claims that want each look


class Names:
    """The model's names are read first, and those that the rules coined take what is left."""

    def __init__(self, solution: Solution, chosen: Mapping[str, str]) -> None:
        self._model = model = solution.model
        self._plates = plates_by_name(solution)
        self._symbols: dict[str, Symbol] = {}
        self._taken: set[str] = set()
        self._bound: dict[tuple[str, ...], str] = {}
        self._shorthands: dict[str, str] = {}
        self._groups: dict[str, str] = {}
        plates = [plate for own in self._plates.values() for plate in own]
        sizes = [*model.sizes, *(plate.size for plate in plates if plate.size.is_Symbol)]
        own = [variable.symbol for variable in model.variables.values()]
        own += [short.symbol for short in model.abbreviations.values()]
        found = coined.unwritten(model.symbols("constant"), model)
        unnamed = coined.unwritten(sizes, model)
        written = [symbol for symbol in (*own, *sizes) if symbol not in (*found, *unnamed)]
        updates = [update.symbol for update in solution.updates]
        known = {s.name: s for s in (*own, *sizes, *updates, *solution.statistics)}
        for name, source in chosen.items():
            if name not in known:
                raise ValueError(f"no symbol is called {name!r}; there are {', '.join(known)}")
            self._give(known[name], own_latex(source))
        if any(side.has(pi) for side in right_sides(solution)):
            self._taken.add(r"\pi")
        self._reserved = {"q"} if isinstance(solution, MeanField) else set()  # for its density
        for symbol in (*written, *(plate.letter for plate in plates)):
            self[symbol]
        for variable in model.having("latent", "observed"):  # as it looks with no index
            self._taken.add(str(self[variable.symbol].unbold()))
        for seen in solution.once:
            if (replicate := f"{seen.name}_new") not in known:
                self._symbols[replicate] = self[seen].accented("tilde")
        self._share(coined.for_sizes(unnamed, solution, self.__getitem__))
        self._share(coined.for_constants(found, model, self.__getitem__))
        self._share(coined.for_statistics(solution, self.__getitem__))
        self._share(coined.for_updates(solution, self.__getitem__))

    def __getitem__(self, symbol: Expr) -> Symbol:
        name = symbol.name
        if name.startswith(BOUND + AUTHORS):
            return self._authors_parameter(name)
        if name.startswith(BOUND):
            return self._in_definition(name.removeprefix(BOUND), symbol.is_Matrix)
        if name not in self._symbols:
            wish = self._apart_from_elements(read(name, symbol.is_Matrix, self._model.variables))
            free = self._look(symbol, wish) not in self._taken
            self._give(symbol, wish if free else Symbol(rf"\texttt{{{escaped(name)}}}"))
        return self._symbols[name]

    def unused(self, *wishes: str) -> str:
        """The first of these letters that is no symbol by itself, or else the last."""
        return next((wish for wish in wishes if wish not in self._taken), wishes[-1])

    def new_group(self, column: Expr) -> Symbol | None:
        """A letter for a new row's group, if a word names the column of groups."""
        variable = self._model.variables.get(column.name)
        if not (variable and variable.codes is not None and self[column].is_word):
            return None
        if column.name not in self._groups:
            own = str(letter_for(variable.codes, (), self._model))
            used = (self._letters_in_use() - {own}) | set(self._groups.values())
            wishes = (column.name[0], own, *_SPARE)
            free = (w for w in wishes if len(w) == 1 and w not in used)
            self._groups[column.name] = next(free, column.name)
        return Symbol(letter(self._groups[column.name])).accented("tilde")

    def shorthand(self, symbol: Expr, formula: str, indices: list[str]) -> str:
        """A letter that nothing else has, for a printed formula. Each formula keeps its letter."""
        if formula not in self._shorthands:
            used = self._letters_in_use()
            series = (each + "'" * primes for primes in count() for each in _SHORTHANDS)
            self._shorthands[formula] = next(each for each in series if each not in used)
        own = self._shorthands[formula]
        primes = r"\prime" * (len(own) - 1)
        return str(Symbol(letter(own[0], symbol.is_Matrix), tuple(indices), mark=primes))

    def has_shorthand(self, formula: str) -> bool:
        """Whether a printed formula has had a letter already."""
        return formula in self._shorthands

    def _letters_in_use(self) -> set[str]:
        used = {symbol.unbold().letter for symbol in self._symbols.values()}
        used |= {*self._reserved, *self._groups.values()}
        return used | {*map(letter, self._bound.values()), *self._taken, *self._shorthands.values()}

    def _give(self, symbol: Expr, look: Symbol) -> None:
        self._symbols[symbol.name] = look
        self._taken.add(self._look(symbol, look))

    def _look(self, symbol: Expr, wish: Symbol) -> str:
        """How a symbol looks at any indices."""
        return str(wish.indexed(*"." * len(self._plates.get(symbol.name, ()))))

    def _apart_from_elements(self, wish: Symbol) -> Symbol:
        """Where indices count from 0, mu0 is not to look like element 0 of mu."""
        if self._model.is_flat or len(wish.subscripts) != 1 or not wish.subscripts[0].isdigit():
            return wish
        variables = self._model.variables
        indexed = (read(n, v.symbol.is_Matrix, variables) for n, v in variables.items() if v.plates)
        bare = replace(wish, subscripts=())
        return replace(bare, mark=f"({wish.subscripts[0]})") if bare in indexed else wish

    def _share(self, claims: Iterable[coined.Claim]) -> None:
        """Give each claim its first wish that is free. Those that then agree are numbered."""
        series: _Series = defaultdict(list)
        for claim in sorted(claims, key=lambda c: c.apart and not c.wishes[0].subscripts):
            free = [w for w in claim.wishes if self._look(claim.symbol, w) not in self._taken]
            if claim.apart:
                free.sort(key=lambda w: self._is_confusing(claim.symbol, w, series))
            if self._plates.get(claim.symbol.name):  # a number would look like one more index
                free.sort(key=lambda w: self._look(claim.symbol, w) in series)
            wish = next(iter(free), replace(claim.wishes[0], mark=r"\dagger"))
            if claim.symbol.name not in self._symbols:
                series[self._look(claim.symbol, wish)].append((claim, wish))
        for members in series.values():
            numbers = [claim.number for claim, _ in members]
            if len(set(numbers) - {0}) < len(members):
                numbers = list(range(1, len(members) + 1))
            for number, (claim, wish) in zip(numbers, members, strict=True):
                if len(members) > 1:
                    wish = replace(wish, subscripts=(str(number), *wish.subscripts))
                while self._look(claim.symbol, wish) in self._taken:
                    wish = replace(wish, mark=wish.mark + r"\prime")
                self._give(claim.symbol, wish)

    def _is_confusing(self, symbol: Expr, wish: Symbol, series: _Series) -> bool:
        """Whether a wish would put T beside T_y, where one seems an element of the other."""
        look = self._look(symbol, wish)
        rivals = [own for other, members in series.items() if other != look for _, own in members]
        return any(
            rival.unbold().letter == wish.unbold().letter
            and not (rival.subscripts and wish.subscripts)
            for rival in (*self._symbols.values(), *rivals)
        )

    def _authors_parameter(self, name: str) -> Symbol:
        """A parameter of the author's own family keeps its name, unless that has a meaning."""
        if name not in self._symbols:
            used = {*self._letters_in_use(), "p"}
            wishes = (read(each, False, ()) for each in (name.lstrip(BOUND + AUTHORS), *_GREEK))
            own = next((wish for wish in wishes if str(wish) not in used), Symbol(word(name)))
            self._symbols[name] = own
        return self._symbols[name]

    def _in_definition(self, keyword: str, bold: bool) -> Symbol:
        """A letter for a family's parameter that nothing else has, with or without scripts."""
        keywords = next((each for each in _CUSTOMARY if keyword in each), (keyword,))
        if keywords not in self._bound:
            used = self._letters_in_use()
            wishes = [*_CUSTOMARY.get(keywords, keyword).split(), *_SPARE]
            self._bound[keywords] = next((w for w in wishes if letter(w) not in used), keyword)
        return Symbol(letter(self._bound[keywords], bold))
