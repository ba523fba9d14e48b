"""Cut model text into tokens, each of which can point at itself in an error."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass

from ..errors import ModelError, pointing

MAX_CHARACTERS = 20_000
MAX_NAME = 64

_RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹"
_TOKEN = re.compile(
    rf"""(?P<blank>[\s\ufeff\u200b\u2060]+|\#.*)
    |(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+−]?[0-9]+)?)
    |(?P<raised>⁻?[{_RAISED}]+)
    |(?P<name>(?:[^\W{_RAISED}ᵀ]|[\u0300-\u036f])+)
    |(?P<sign>\*\*|\.T\b|[<>=!]=|.)""",
    re.VERBOSE,
)
_SIGNS = {*"+-*/^@~=<>()[],;:|?∝'", "<=", ">=", "==", "!="}
_TYPESET = {"**": "^", ".T": "'", "≤": "<=", "≥": ">=", "≠": "!="}
_TYPESET |= dict(zip("∼˜−–·⋅×∗÷∣′’ᵀ⊤", "~~--****/|''''", strict=True))
_CLOSERS = {"(": ")", "[": "]"}
NO_RANGE = "leave out a range such as i = 1..n: a statement holds for all values of its letters"
_CURES = {
    "!": "write factorial(k)",
    "√": "write sqrt(x)",
    ".": f"for a transpose write X' or X.T, and {NO_RANGE}",
    "…": NO_RANGE,
}


@dataclass(frozen=True)
class Token:
    """A piece of a line. Its kind is "name", "number", "end" (of a statement) or the sign."""

    kind: str
    text: str
    line: int
    column: int
    source: str

    def error(self, message: str) -> ModelError:
        """The message, with the line number, the line and a caret under this token."""
        return pointing(self.line, self.source, self.column, message)


def split_lines(text: str) -> list[str]:
    """The lines of a file from any system."""
    return re.split(r"\r\n|\r|\n", text.removeprefix("\ufeff"))


def tokenize(text: str) -> list[Token]:
    """All tokens, with balanced brackets. A line break inside brackets ends nothing."""
    if len(text) > MAX_CHARACTERS:
        lines = split_lines(text[:MAX_CHARACTERS])
        raise Token("end", "", len(lines), len(lines[-1]), lines[-1]).error(
            f"the model passes the limit of {MAX_CHARACTERS} characters. "
            "Keep numbers out of it: give them as constants and data"
        )
    tokens: list[Token] = []
    opened: list[Token] = []
    for number, line in enumerate(split_lines(text), 1):
        for token in _scan(line, number):
            if token.kind in _CLOSERS:
                opened.append(token)
            elif token.kind in _CLOSERS.values():
                if not opened:
                    raise token.error(f"this {token.text} closes nothing; remove it")
                if _CLOSERS[opened[-1].kind] != token.kind:
                    raise _unclosed(opened[-1])
                opened.pop()
            if token.kind != "end" or not opened:
                tokens.append(token)
    if opened:
        raise _unclosed(opened[-1])
    return tokens


def _unclosed(bracket: Token) -> ModelError:
    return bracket.error(f"this {bracket.text} is never closed; add {_CLOSERS[bracket.kind]}")


def _scan(line: str, number: int) -> Iterator[Token]:
    for match in _TOKEN.finditer(line):
        if match.lastgroup == "blank":
            continue
        for kind, text in _spell(str(match.lastgroup), match.group()):
            token = Token(text if kind == "sign" else kind, text, number, match.start(), line)
            if kind == "sign" and text not in _SIGNS:
                cure = _CURES.get(text, "remove it, or write what it means in other signs")
                raise token.error(f"{match.group()!r} is not part of the notation; {cure}")
            if kind == "name" and not is_name(text):
                raise token.error(
                    f"a name starts with a letter and has at most {MAX_NAME} letters, "
                    "digits and underscores; rename this one"
                )
            yield token
    yield Token("end", "", number, len(line), line)


def _spell(kind: str, typed: str) -> list[tuple[str, str]]:
    """The plain spelling of what was typed, as kinds and texts."""
    text = unicodedata.normalize("NFKC", _TYPESET.get(typed, typed)).replace("−", "-")
    if kind == "raised":
        minus = [("sign", "-")] if text.startswith("-") else []
        return [("sign", "^"), *minus, ("number", text.lstrip("-"))]
    return [("name", "inf") if text == "∞" else (kind, text)]


def is_name(text: str) -> bool:
    """Whether a user may call something this. Leading underscores are the engine's."""
    return text.isidentifier() and not text.startswith("_") and len(text) <= MAX_NAME
