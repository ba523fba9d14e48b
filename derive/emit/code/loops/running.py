"""The statements that run along their rows in order: sums by thresholds, and chains of labels."""

from __future__ import annotations

from dataclasses import replace

import sympy as sp

from ....records.plates import letters_of
from ..heads import AtThreshold
from ..sweep_statements import DrawChain, SumSides
from . import kernels
from .elements import place_of
from .statements import log_kernel_of, prepare, support_of, write_whole
from .writer import Writer, spell


@write_whole.register
def _sum_sides(statement: SumSides, writer: Writer) -> None:
    plates = tuple(replace(plate, first=0) for plate in statement.plates)
    count, name = sp.Mul(*(plate.size for plate in plates)), statement.symbol.name
    places, below, above = (
        writer.array(writer.temporary(f"{name}_{part}"), [count])
        for part in ("places", "below", "above")
    )
    order = writer.array(writer.temporary(f"{name}_order"), [count], whole=True)
    totals = writer.array(writer.name(statement.symbol), [count + 1])
    with writer.beforehand():
        with writer.over(statement.plates):
            row = place_of(letters_of(plates), plates, writer)
            writer.line(f"{places}[{row}] = {writer.real(statement.place)}")
        writer.line(writer.call("sides", "sort_places", places, order))
    with writer.over(statement.plates):
        for terms, term in (below, statement.below), (above, statement.above):
            writer.line(f"{terms}[{row}] = {writer.real(term)}")
    writer.line(writer.call("sides", "running_totals", order, below, above, totals))
    writer.meanings[statement.symbol] = f"{places}, {order}, {statement.ties == 'below'}"


@spell.register
def _at_threshold(total: AtThreshold, writer: Writer) -> str:
    sums, threshold = total.args
    count = writer.call("sides", "count_below", writer.meanings[sums], writer.real(threshold))
    return f"{writer.name(sums)}[{count}]"


@write_whole.register
def _draw_chain(statement: DrawChain, writer: Writer) -> None:
    latent, previous, support = statement.latent, statement.previous, support_of(statement, writer)
    along, count = statement.plates[statement.axis], kernels.count_of(support)
    varies = not kernels.is_shared(statement.log_pair, {latent, previous}, writer)
    shapes = {
        "log_weights": [along.size, count],
        "log_pairs": [along.size if varies else sp.S.One, count, count],
        "labels": [along.size],
    }
    logs, pairs, labels = (
        writer.array(writer.temporary(f"{latent.name}_{part}"), shapes[part]) for part in shapes
    )
    if writer.is_code(latent):
        writer.integers.add(previous)

    def fill_pairs(element: str) -> None:
        with (
            kernels.each_value(latent, support, writer) as (first, before),
            kernels.each_value(latent, support, writer) as (second, after),
            writer.meaning({previous: before, latent: after}),
        ):
            term = writer.real(statement.log_pair)
            writer.line(f"{pairs}[{element}, {first}, {second}] = {term}")

    prepared = prepare(statement, writer)
    assert isinstance(prepared, DrawChain)
    if not varies:
        fill_pairs("0")
    with writer.unless_held(latent), writer.over(p for p in statement.plates if p != along):
        with writer.over([along]):
            element = writer.scalar(along.letter)
            with kernels.each_value(latent, support, writer) as (place, value):
                writer.line(f"{writer.element(latent)} = {value}")
                writer.line(f"{logs}[{element}, {place}] = {log_kernel_of(prepared, writer)}")
            if varies:
                fill_pairs(element)
        writer.line(writer.call("label_chain", "draw_labels", writer.rng, logs, pairs, labels))
        with writer.over([along]):
            kernels.assign_place(latent, f"{labels}[{element}]", support, writer)
