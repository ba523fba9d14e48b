"""Other ways in which authors write a draw, each rewritten as the plain one.

A special case, such as a chi-squared, becomes its general family. A family at the limit of its
parameters, such as Beta(0, 0), becomes its improper kernel.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace

from ..syntax.parser import parse
from ..syntax.tree import Chain, Node, ParsedStatement, Script
from .calls import family_key, known_as
from .indices import spelt

_CHI_SQUARED = ("chisquared", "chisquare", "chisq", "chi2")
_INVERSE = tuple(prefix + name for prefix in ("inv", "inverse") for name in _CHI_SQUARED)
# By name and number of arguments. The argument is u.
_SPECIAL_CASES = {
    **{(name, 1): "Gamma(u / 2, rate=1 / 2)" for name in _CHI_SQUARED},
    **{(name, 1): "InverseGamma(u / 2, 1 / 2)" for name in _INVERSE},
}
# What a family means by a keyword that others use for something else.
_KEYWORDS = {("Exponential", "mean"): "scale", ("Poisson", "mean"): "rate"}
# The kernel in u and its bounds, when all of a family's parameters are 0.
_AT_ZERO = {
    "Beta": "Improper(1 / (u * (1 - u))); assume 0 < u < 1",
    "Gamma": "Improper(1 / u); assume u > 0",
    "InverseGamma": "Improper(1 / u); assume u > 0",
}
_JOINT = ("normalgamma", "normalinversegamma", "normalwishart", "normalinversewishart")
_JOINT_BRIEFLY = ("ng", "nig", "nix", "nw", "niw")


def plainly(script: Script, own: Collection[str]) -> Script:
    """The script in plain spellings. `own` are the keys of the user's families, which stay."""
    draws, assumptions = [], list(script.assumptions)
    for statement in script.abbreviations:
        script = _with_noise(statement, script, own) or script
    for draw in script.draws:
        draw = replace(draw, value=_plain_call(draw.value, own))
        if _is_normal(draw.value, own) and _is_of_a_vector(draw, script):
            draw = replace(draw, value=_multivariate(draw.value))
        if family_key(draw.value.text) not in own and (improper := _improper(draw)):
            draw = replace(draw, value=improper[0])
            assumptions += improper[1]
        draws.append(draw)
    return replace(script, draws=draws, assumptions=assumptions)


def _plain_call(node: Node, own: Collection[str]) -> Node:
    """A call and those inside it, as in a mixture."""
    node = replace(node, args=tuple(_plain_call(arg, own) for arg in node.args))
    if node.kind != "call" or (key := family_key(node.text)) in own:
        return node
    if key in _JOINT + _JOINT_BRIEFLY:
        raise node.error(
            "conventions differ for this joint family, so write a line for each name, as in "
            "tau ~ Gamma(a, rate=b); mu ~ Normal(m, precision=kappa * tau)"
        )
    if text := _SPECIAL_CASES.get((key, len(node.args))):
        if node.args[0].keyword not in (None, "df", "nu", "dof"):
            raise node.args[0].error(f"write {node.text}(df)")
        return replace(_written(text, node, node.args[0])[0], keyword=node.keyword)
    if key in _INVERSE:
        return replace(node, text="ScaledInverseChiSquared")
    keywords = {arg.keyword for arg in node.args}
    if keywords & {"cov", "covariance"} and known_as(key) == "Normal":
        return _multivariate(node)
    if "mean" in keywords and (word := _KEYWORDS.get((known_as(key) or "", "mean"))):
        args = (replace(arg, keyword=word) if arg.keyword == "mean" else arg for arg in node.args)
        return replace(node, args=tuple(args))
    return node


def _is_normal(call: Node, own: Collection[str]) -> bool:
    key = family_key(call.text)
    return len(call.args) == 2 and key not in own and known_as(key) == "Normal"


def _multivariate(call: Node) -> Node:
    args = (replace(a, keyword="cov") if a.keyword in ("var", "variance") else a for a in call.args)
    return replace(call, text="MvNormal", args=tuple(args))


def _is_of_a_vector(draw: ParsedStatement, script: Script) -> bool:
    """Whether a Normal's spread is a drawn matrix, or its name is multiplied as a vector."""
    trees = (each.value for each in (*script.draws, *script.abbreviations))
    sides = [arg for tree in trees for node in tree.walk() if node.kind == "@" for arg in node.args]
    sides += [side.args[0] for side in sides if side.kind == "transpose"]
    target = draw.target.kind, draw.target.text, len(draw.target.indices)
    is_multiplied = target in ((side.kind, side.text, len(side.indices)) for side in sides)
    is_scalar = draw.value.args[-1].keyword in ("sd", "std", "stdev", "stddev", "sigma")
    return (is_multiplied and not is_scalar) or _has_drawn_matrix(draw.value.args[-1], script)


def _has_drawn_matrix(node: Node, script: Script) -> bool:
    """Whether this is a multiple of a name that has a Wishart prior, or an inverse one."""
    if node.kind in ("*", "/"):
        return any(_has_drawn_matrix(arg, script) for arg in node.args)
    sources = (d.value.text for d in script.draws if spelt(d.target) == spelt(node))
    return node.kind == "name" and any("Wishart" in str(known_as(family_key(s))) for s in sources)


def _with_noise(statement: ParsedStatement, script: Script, own: Collection[str]) -> Script | None:
    """`y[i] = f[i] + e[i]; e[i] ~ N(0, sd=s)` as `y[i] ~ N(f[i], sd=s)`, if y is data.

    It is data if it is observed, or if there are no other data. Nothing else may use e.
    """
    target, value = statement.target, statement.value
    if value.kind != "+" or (noise := value.args[1]).kind != "name":
        return None
    draws = [draw for draw in script.draws if draw.target.text == noise.text]
    if len(draws) != 1 or spelt(draws[0].target) != spelt(noise):
        return None
    [draw], key = draws, family_key(draws[0].value.text)
    if key in own or known_as(key) not in ("Normal", "MvNormal") or not draw.value.args:
        return None
    centre, *spread = draw.value.args
    trees = [each.value for each in (*script.draws, *script.abbreviations) if each is not statement]
    used = {node.text for tree in trees for node in tree.names()}
    used |= {node.text for node in value.args[0].names()} - {target.text}  # it may use its past
    observed = {node.text for node in script.observed}
    unused = {next(each.target.names()).text for each in script.draws if each is not draw} - used
    is_data = target.text in observed or not (observed or unused or target.text in used)
    is_alike = list(map(spelt, target.indices)) == list(map(spelt, noise.indices))
    is_centred = centre.text == "0" and centre.keyword in (None, "mean", "mu", "loc")
    if not (is_data and is_alike and is_centred) or noise.text in used | observed:
        return None
    row = ParsedStatement(target, replace(draw.value, args=(value.args[0], *spread)))
    return replace(
        script,
        draws=[row if each is draw else each for each in script.draws],
        abbreviations=[each for each in script.abbreviations if each is not statement],
    )


def _improper(draw: ParsedStatement) -> tuple[Node, list[Chain]] | None:
    """The kernel and the bounds of a family whose numbers make it improper."""
    call, target = draw.value, drawn_name(draw.target)
    if len(call.args) != 2:
        return None

    if all(arg.kind == "number" and not arg.text.strip("0.") for arg in call.args):
        text = _AT_ZERO.get(known_as(family_key(call.text)) or "")
        return _written(text, call, target) if text else None
    lower, upper = call.args
    is_open = lower.kind == "negative" and lower.args[0].text == "inf", upper.text == "inf"
    if not any(is_open) or lower.keyword or upper.keyword:
        return None
    if known_as(family_key(call.text)) != "Uniform":
        return None
    bounds = Chain((lower, target), ("<=",)), Chain((target, upper), ("<=",))
    kept = [bound for bound, dropped in zip(bounds, is_open, strict=True) if not dropped]
    return Node("call", call.token, "Flat"), kept


def drawn_name(target: Node) -> Node:
    """The name that is drawn: `sigma2` for `sigma^2 ~`, and `log_sigma` for `log(sigma) ~`."""
    if target.kind == "name":
        return target
    [inner] = target.args
    text = f"{target.text}_{inner.text}" if target.kind == "call" else f"{inner.text}2"
    return replace(inner, text=text)


def _written(text: str, place: Node, value: Node) -> tuple[Node, list[Chain]]:
    """A draw's right side and its assumptions, with a value for u. Errors point at `place`."""
    script, values = parse(f"u ~ {text}"), {"u": value}
    chains = [
        replace(chain, terms=tuple(_filled(term, place, values) for term in chain.terms))
        for chain in script.assumptions
    ]
    return _filled(script.draws[0].value, place, values), chains


def _filled(node: Node, place: Node, values: Mapping[str, Node]) -> Node:
    if node.kind == "name":
        return replace(values[node.text], keyword=node.keyword)
    args = tuple(_filled(arg, place, values) for arg in node.args)
    return replace(node, token=place.token, args=args)
