"""Which names are latent, observed or fixed, and the values that each may take."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import sympy as sp

from ...records.family import Domain
from ...records.model import Model, Variable
from ...records.references import bases_in
from .conditions import implies, plainest
from .statements import Member, in_words

# As a heading, and as the subject of a sentence on one name or on several.
_ROLES = {
    "latent": ("Latent", "The latent variable is", "The latent variables are"),
    "observed": ("Observed", "We observe", "We observe"),
    "covariate": ("Covariates", "The covariate is", "The covariates are"),
    "constant": ("Constants", "The constant is", "The constants are"),
}


def listed_roles(model: Model) -> Iterator[Any]:
    """A model's names as one list for each role, each list on a line of its own."""
    members, conditions = _members(model)
    lists: dict[str, list[Any]] = {_ROLES[role][0]: own for role, own in members.items()}
    for heading, items in {**lists, "May be missing": _gaps(model), "Assumed": conditions}.items():
        if items:
            yield from (f"{heading}: ", *in_words(items, ", "), ".\n")


def roles_in_prose(model: Model) -> Iterator[Any]:
    """A model's names as one sentence for each role."""
    members, conditions = _members(model)
    flags = [member for member in members["covariate"] if member.symbol in event_flags(model)]
    members["observed"] += flags
    members["covariate"] = [member for member in members["covariate"] if member not in flags]
    for role, own in members.items():
        if own:
            yield from (_ROLES[role][2 if own[1:] else 1], " ", *in_words(own), ". ")
    if gaps := _gaps(model):
        yield from ("Some of the ", *in_words(gaps), " may be missing. ")
    if conditions:
        yield from ("We assume that ", *in_words(conditions), ". ")


def event_flags(model: Model) -> frozenset[sp.Expr]:
    """The columns that say which rows are censored."""
    return bases_in(c.event for draw in model.draws for c in draw.calls if c.event is not None)


def _gaps(model: Model) -> list[sp.Expr]:
    return [variable.symbol for variable in model.variables.values() if variable.missing]


def _members(model: Model) -> tuple[dict[str, list[Member]], list[sp.Basic]]:
    """The names by role, and the conditions that their domains leave unsaid."""
    members: dict[str, list[Member]] = {role: [] for role in _ROLES}
    conditions = plainest(model.conditions)
    said: list[sp.Basic] = []
    for variable in model.variables.values():
        member = _member(variable)
        if not variable.symbol.is_Matrix:
            for condition in conditions:
                member = _narrowed(member, condition)
            said += member.domain.relations(member.symbol)
        members[variable.role].append(member)
    return members, [c for c in conditions if not any(implies(each, c) for each in said)]


def _member(variable: Variable) -> Member:
    if variable.codes is None:
        return Member(variable.symbol, variable.domain)
    return Member(variable.symbol, Domain(sp.S.Zero, variable.codes - 1, (True, True), whole=True))


def _narrowed(member: Member, condition: sp.Basic) -> Member:
    """nu > d - 1 in place of nu > 0, if a condition says that and so makes the bound idle."""
    symbol, domain = member.symbol, member.domain
    if domain.whole or not domain.lower.is_number or domain.lower.is_infinite:
        return member
    if not implies(condition, domain.relations(symbol)[0]) or condition.gts != symbol:
        return member
    closed = isinstance(condition, sp.Ge | sp.Le), domain.closed[1]
    return Member(symbol, replace(domain, lower=condition.lts, closed=closed))
