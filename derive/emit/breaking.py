"""Line breaking for formulas, in any notation.

A printed formula carries invisible marks where it may break. Each mark knows how deeply it is
nested, so that a line breaks between whole terms before it breaks inside one.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable

BETWEEN_TERMS = "\ue000"
BETWEEN_FACTORS = "\ue001"
_MARK = re.compile("[\ue000-\uf8ff]")  # private-use characters, which no name can hold

Measure = Callable[[str], float]


def nested(formula: str) -> str:
    """The formula with its marks one level deeper."""
    return _MARK.sub(lambda mark: chr(ord(mark[0]) + 2), formula)


def joined(separator: str, pieces: Iterable[str]) -> str:
    """The pieces as one formula that breaks at a mark in `separator` before any of their own."""
    return separator.join(map(nested, pieces))


def unbroken(formula: str) -> str:
    """The formula without its marks."""
    return _MARK.sub("", formula)


def broken(formula: str, room: float, measure: Measure, times: str) -> list[str]:
    """Lines no wider than `room`. One that starts inside a product starts with `times`."""
    lines: list[str] = []
    for piece in _pieces(formula, room - measure(times), measure):
        if lines and measure(lines[-1] + unbroken(piece)) <= room:
            lines[-1] += unbroken(piece)
        else:
            in_product = _MARK.match(piece) and ord(piece[0]) % 2
            lines.append((times if in_product else "") + unbroken(piece).lstrip())
    return [line.rstrip() for line in lines]


def _pieces(formula: str, room: float, measure: Measure) -> list[str]:
    """Cut at the shallowest marks until each piece fits. A piece keeps the mark before it."""
    marks = _MARK.findall(formula, 1)
    if not marks or measure(unbroken(formula)) <= room:
        return [formula]
    parts = re.split(f"(?<=.)(?={min(marks)})", formula)
    return [piece for part in parts for piece in _pieces(part, room, measure)]
