"""From names to symbols: `mu0` is a mu with the subscript 0, and `y_bar` a y with a bar."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass, replace

from .escape import GREEK, escaped

_LETTERS = {name: name for name in GREEK.values()} | GREEK
_LETTERS |= {
    "lam": "lambda",
    "lamda": "lambda",
    "Lam": "Lambda",
    "eps": "epsilon",
    "th": "theta",
    "ell": "ell",
}
_SPREADS = ("s", "sigma", "tau", "lam", "lambda", "σ", "τ", "λ")  # with a 2, these are squares
_SHORT_WORDS = ("bf", "cv", "df", "dx", "id", "ll", "lo", "lp", "pr", "sd", "se", "sp", "ss", "up")
FUNCTIONS = ("log", "exp", "cos", "sin")


@dataclass(frozen=True)
class Symbol:
    """A letter with its scripts. A `mark`, such as a star, stands above."""

    letter: str
    subscripts: tuple[str, ...] = ()
    squared: bool = False
    mark: str = ""

    @property
    def is_word(self) -> bool:
        return self.letter.startswith((r"\mathrm", r"\text", *(rf"\{f}" for f in FUNCTIONS)))

    def indexed(self, *subscripts: str) -> Symbol:
        return replace(self, subscripts=(*self.subscripts, *subscripts))

    def accented(self, accent: str) -> Symbol:
        if self.is_word:
            accent = "overline" if accent == "bar" else f"wide{accent}"
        return replace(self, letter=rf"\{accent}{{{self.letter}}}")

    def bold(self) -> Symbol:
        letter = self.unbold().letter  # under the bm package, bold within bold never ends
        command = "mathbf" if len(letter) == 1 else "boldsymbol"
        return replace(self, letter=rf"\{command}{{{letter}}}")

    def unbold(self) -> Symbol:
        return replace(
            self, letter=re.sub(r"\\(?:mathbf|boldsymbol)\{(\\?\w+)\}", r"\1", self.letter)
        )

    def __str__(self) -> str:
        below = ",".join(self.subscripts)
        if below:
            below = f"_{below}" if len(below) == 1 else f"_{{{below}}}"
        square = "2" * self.squared
        above = self.mark + square if self.mark == "*" else square + self.mark
        return self.letter + below + (f"^{above}" if len(above) == 1 else above and f"^{{{above}}}")


def word(name: str) -> str:
    """A name, upright."""
    plain = name.isascii() and name.isalnum()
    return rf"\mathrm{{{name}}}" if plain else rf"\text{{{escaped(name)}}}"


def own_latex(source: str) -> Symbol:
    """A user's own LaTeX. Braces let it take scripts even if it has some."""
    outermost = re.sub(r"\{[^{}]*\}|[_^].|^\(.*\)$", "", source)
    if re.search(r"[-+/]", outermost):  # a sum stays one factor
        return Symbol(f"({source})")
    found = re.fullmatch(r"([^_^']+)(?:_(\w|\{[^{}]*\}))?", source)
    if not found:
        return Symbol(f"{{{source}}}")
    return Symbol(found[1], (found[2].strip("{}"),) if found[2] else ())


def read(name: str, bold: bool, others: Collection[str]) -> Symbol:
    """A name's symbol. The model's `others` decide whether s2 is a variance or a second s."""
    found = re.fullmatch(r"([^\W\d_]+)([0-9]*)((?:_[^\W_]+)*)", name)
    if not found:
        return Symbol(word(name))
    stem, digits, tail = found.groups()
    if len(stem) > 2 and stem not in _LETTERS and not digits:
        words, tail = re.split(r"(?=(?:_n|_[0-9]+)*$)", tail, maxsplit=1)
        stem += words
    if _is_letter_with_subscript(stem):
        return read(f"{stem[:-1]}_{stem[-1]}{'_' * bool(digits)}{digits}{tail}", bold, others)
    squared = stem in _SPREADS and digits in ("2", "02", "20") and not bold
    squared = squared and stem not in others and stem + "1" not in others
    digits = digits.replace("2", "") if squared else digits
    symbol = Symbol(letter(stem, bold), (digits,) if digits else (), squared)
    for part in tail.split("_")[1:]:
        if part in ("bar", "hat", "tilde"):
            symbol = symbol.accented(part)
        else:
            symbol = symbol.indexed(part if part.isdigit() and part.isascii() else letter(part))
    return symbol


def _is_letter_with_subscript(stem: str) -> bool:
    """Whether a name is like xm, pA or muB, but for a small letter that would pass for an index."""
    if re.fullmatch("[a-z]+[A-Z]", stem) and (len(stem) == 2 or stem[:-1] in _LETTERS):
        return stem != "pH"
    is_word = stem in _LETTERS or stem.lower() in _SHORT_WORDS
    return not is_word and re.fullmatch("[A-Za-z][a-hl-su-z]", stem) is not None


def letter(stem: str, bold: bool = False) -> str:
    """A Latin or Greek letter by its name, or else an upright word."""
    if stem in _LETTERS:
        return rf"\boldsymbol{{\{_LETTERS[stem]}}}" if bold else "\\" + _LETTERS[stem]
    if bold and stem.isascii():
        return rf"\mathbf{{{escaped(stem)}}}"
    return stem if len(stem) == 1 and stem.isascii() else word(stem)
