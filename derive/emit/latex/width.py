"""How wide TeX will set a formula, in points at 10 pt. The estimate errs on the wide side."""

from __future__ import annotations

import re
from collections import deque
from functools import lru_cache

_SCRIPT = 0.8  # script letters are smaller, but relatively wider
_LETTER = 5.6
_WIDTHS = {
    **dict.fromkeys([*"()[]", *"ijlrt"], 3.9),
    **dict.fromkeys([*"0123456789/"], 5.0),
    **dict.fromkeys([*".!|'", r"\lvert", r"\rvert", "\\ "], 3.0),
    **dict.fromkeys([r"\,", r"\bigl", r"\bigr"], 1.7),
    **dict.fromkeys([r"\biggl", r"\biggr"], 4.0),
    **dict.fromkeys([*"mwMW", r"\top"], 9.0),
    **dict.fromkeys([r"\sum", r"\prod", r"\int", r"\log", r"\cos", r"\sin", r"\dots"], 16.5),
    **dict.fromkeys([r"\exp", r"\max", r"\min", r"\qquad"], 20.5),
    **dict.fromkeys([r"\quad", r"\sqrt", r"\infty"], 10.0),
    ",": 4.5,
    r"\allowbreak": 0.0,
}
_STACKS = {r"\frac": 2.4, r"\binom": 15.0, r"\overset": 5.0}
_SPACED = re.compile(r"[-+=<>:]|\\(times|sim|propto|le|ge|ne|in|succ|mid)")
_DRESSED = re.compile(
    r"\\(mathrm|text|texttt|operatorname|bar|tilde|widetilde|widehat|hat|overline)"
)
_BOLD = re.compile(r"\\(mathbf|boldsymbol|mathcal|mathbb)")


@lru_cache(maxsize=4096)
def width(formula: str) -> float:
    """The width of a formula in display style."""
    return _row(deque(re.findall(r"\\[A-Za-z]+|\\.|\S", formula)), script=False)


def _row(tokens: deque[str], script: bool) -> float:
    """Use up the tokens to the end of a group."""
    total, before = 0.0, ""
    while tokens and tokens[0] != "}":
        stacked = tokens[0] in (r"\sum", r"\prod")
        is_sign = tokens[0] == "-" and before in ("=", "(")  # which has no space around it
        before = tokens[0]
        nucleus = _atom(tokens, script or is_sign)
        scripts = 0.0
        while tokens and tokens[0] in "^_":
            tokens.popleft()
            scripts = max(scripts, _SCRIPT * _atom(tokens, script=True) + 0.5)
        total += max(nucleus, scripts) + 2 if stacked else nucleus + scripts
    return total


def _atom(tokens: deque[str], script: bool) -> float:
    token = tokens.popleft() if tokens else ""
    if token == "{":
        inside = _row(tokens, script)
        if tokens:
            tokens.popleft()
        return inside
    if token in _STACKS:
        return max(_atom(tokens, script), _atom(tokens, script)) + _STACKS[token]
    if _DRESSED.fullmatch(token):
        return _atom(tokens, script)
    if _BOLD.fullmatch(token):
        return 1.15 * _atom(tokens, script)
    if _SPACED.fullmatch(token):
        return 7.8 if script else 12.8
    return _WIDTHS.get(token, 8.0 if token.lstrip("\\")[:1].isupper() else _LETTER)
