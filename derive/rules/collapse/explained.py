"""The steps of a collapsed sampler's derivation, and what each of its conditionals is given."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import sympy as sp
from sympy import Expr

from ...algebra.simplify import collect_logs
from ...records.collapsed import Block, CollapsedLabels, Membership
from ...records.explanation import Equation, Probability, Step, definitions
from ...records.expressions import OneHot
from ...records.model import Model, Variable
from ...records.moves import Evaluated
from ...records.plates import letters_of
from ...records.references import base_of, bases_in


def all_but(names: Iterable[Variable], model: Model) -> tuple[Expr, ...]:
    """The other latents, and the observed names."""
    gone = {variable.symbol for variable in names}
    return tuple(s for s in (*model.symbols("latent"), *model.symbols("observed")) if s not in gone)


def block_steps(
    block: Block, joint: Expr, eliminations: Sequence[Step], every: tuple[Expr, ...]
) -> Iterator[Step]:
    """From one element's statistics to its evidence. `every` is all that is not collapsed."""
    own, name = tuple(z.symbol for z in block.latents), block.latents[0].name
    words = "Its prior and its rows" if len(own) == 1 else "Their priors and their rows"
    sentence = ("Gather the terms in ", *_listed(own), f". {words} give")
    left = Probability(own, every=every, log=True)
    lines = *definitions(block.reductions), Equation(left, "=+", collect_logs(joint))
    yield Step(f"Terms in {name}", sentence, lines)

    def given_all(equation: Equation) -> Equation:
        if not isinstance(left := equation.left, Probability):
            return equation
        given = tuple(symbol for symbol in left.given if symbol in own)
        equation = equation if equation.relation == "~" else replace(equation, relation="=+")
        return replace(equation, left=replace(left, given=given, every=every))

    for step in eliminations:
        yield replace(step, equations=tuple(map(given_all, step.equations)))


def label_conditional(
    label: Variable, memberships: Iterable[Membership], every: tuple[Expr, ...]
) -> Probability:
    """One element given the others, with the quantities that leave its own row out."""
    reduced = {symbol for each in memberships if not each.in_turn for symbol in each.moving}
    every = every if label.plates else tuple(s for s in every if s != label.symbol)
    return Probability(
        (label.symbol,),
        every=every,
        left_out=letters_of(label.plates),
        reduced=frozenset({label.symbol, *reduced}),
    )


def label_steps(move: CollapsedLabels, marginal: Expr, model: Model) -> Iterator[Step]:
    """From the marginal density of all the labels, which has these terms, to one's conditional."""
    [label], logs = move.latents, replace(move.conditional, log=True)
    collapsed = [z.symbol for each in move.memberships for z in each.block.latents]
    sentence: tuple[str | Expr, ...] = (
        *("Integrating over ", *_listed(collapsed), " leaves each conditional's normalising "),
        *("constant. The statistics in those constants change with ", label.symbol, "."),
    )
    whole = Equation(replace(logs, reduced=frozenset([label.symbol])), "=+", marginal)
    yield Step(f"Marginal terms in {label.name}", sentence, (whole,))
    if own := [each for each in move.memberships if not each.in_turn]:
        mark = [piece for letter in logs.left_out[:1] for piece in (", and mark them ", -letter)]
        sentence = (
            *("Take the row of ", label.symbol, " out of the statistics", *mark),
            ". What is left is free of ",
            *(label.symbol, ", and putting the row back multiplies it by a ratio of constants. "),
            "That ratio is the row's predictive, given the other rows.",
        )
        predictives = (_predictive(each, move.conditional, model) for each in own)
        yield Step(f"Leave out {label.name}", sentence, tuple(predictives))
    sentence = (
        "Keep the factors that change with ",
        label.symbol,
        ", and normalise over its values.",
    )
    if len(own) < len(move.memberships):
        sentence += (
            " Where it has several rows, the sampler takes them all out and puts them back in "
            "turn. The product of their predictives, each given those before, is then in "
            "proportion to the constants here.",
        )
    yield Step(
        f"Conditional of {label.name}", sentence, (Equation(logs, "=+", move.written_kernel),)
    )


def _predictive(membership: Membership, conditional: Probability, model: Model) -> Equation:
    """The predictive of a label's own row, given the names in the block's other rows."""
    [rows], block, indexing = membership.rows, membership.block, model.indexing
    drawn = block.at_key(rows.sides[0], rows, indexing)
    held = bases_in(s for each in block.rows for s in (*each.sides, *each.key)) | block.shared
    every = tuple(symbol for symbol in conditional.every if symbol in held)
    of_row = tuple(s for s in every if model.variables[s.name].plates == rows.plates)
    given = tuple(symbol for symbol in of_row if symbol != base_of(drawn))
    left = replace(
        conditional,
        of=(drawn,),
        given=given,
        every=every,
        reduced=frozenset({*of_row, *membership.moving}),
    )
    dist = rows.predictive
    if dist is None or dist.family.density.has(OneHot):
        return Equation(
            left, "=", sp.exp(block.at_key(rows.log_predictive, rows, indexing), evaluate=False)
        )
    params = {key: block.at_key(value, rows, indexing) for key, value in dist.params.items()}
    return Equation(left, "~", replace(dist, params=params))


def parent_step(move: Evaluated, conditional: Probability, blocks: Sequence[Block]) -> Step:
    """The marginal conditional of a latent that the blocks' evidence holds."""
    [latent], collapsed = move.latents, [z.symbol for block in blocks for z in block.latents]
    sentence = (
        *("Integrating over ", *_listed(collapsed), " leaves each conditional's normalising "),
        *("constant. With those, the terms in ", latent.symbol, " are"),
    )
    equation = Equation(replace(conditional, log=True), "=+", move.written_kernel)
    return Step(f"Marginal terms in {latent.name}", sentence, (equation,))


def _listed(symbols: Sequence[Expr]) -> list[str | Expr]:
    pieces = [piece for symbol in symbols for piece in (", ", symbol)][1:]
    return [*pieces[:-2], " and ", pieces[-1]] if len(symbols) > 1 else pieces
