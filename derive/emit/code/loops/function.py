"""The function that makes many sweeps of one chain, and the declaration of what it takes."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import nullcontext
from dataclasses import replace
from typing import NamedTuple

from sympy import Expr

from ....algebra.symbols import Targets
from ....records.distribution import Distribution
from ....records.expressions import Definite
from ....records.references import bases_in
from ..joint_draw import DrawJointly
from ..module import Function, as_call, as_dict, docstring, rank
from ..numpy_printer import indented
from ..passes import only_for_output, without
from ..program import Body, Comment, DrawFrom, Procedure, Program, Reduce, Statement
from ..python import Python, as_tuple
from ..restricted import Restricted
from ..sweep_statements import DrawByKernel, InTurn, MoveBlock, SumSides
from . import block, joint, partly_seen, running, scalars  # noqa: F401 (they register spellings)
from .matrices import shape_kept
from .statements import write_sweep
from .sums import stand_in_height
from .writer import Writer, subscripted

_NAME, _LOOPS = "_loops", "_runtime.sampling.loops"
_SLOW_ON_NUMPY = DrawByKernel, DrawJointly, InTurn, Restricted
_DOC = """\
The same sweep as plain loops over one chain, which numba compiles.

It stores the latents after each sweep, and returns how many sweeps it made: too few, if a full
conditional was improper. A definite matrix is held as a triangular root U, and is U'U."""


class PrintedLoops(NamedTuple):
    function: Function
    declaration: str


def loops_of(
    program: Program, python: Python, collapsed: Targets, truncated: Mapping[str, Distribution]
) -> PrintedLoops | None:
    """Steps that have no spelling in loops are left to NumPy. None if that leaves nothing slow."""
    [whole] = program.having("sweep")
    sweep = whole
    while sweep is whole or any(isinstance(each, _SLOW_ON_NUMPY) for each in sweep.body):
        trial = replace(python, scope=copy.deepcopy(python.scope))
        writer = Writer(trial, program.model)
        writer.truncated = truncated
        for name, symbol in program.recorded.items():
            writer.plates[symbol] = program.model.variables[name].plates
        # NumPy steps a block only along with some latent of it whose own draw is left out.
        draws = (each for each in whole.body if each.is_random and not isinstance(each, MoveBlock))
        left_out = [each for each in draws if each not in sweep.body]
        try:
            printed = _loops(sweep, writer, collapsed, left_out)
        except NotImplementedError:
            if collapsed or writer.statement not in sweep.body:  # collapsed moves can't be parted
                return None
            sweep = replace(sweep, body=without(writer.statement, sweep.body))
        else:
            vars(python.scope).update(vars(trial.scope))
            return printed
    return None


def _loops(
    sweep: Procedure, writer: Writer, collapsed: Targets, left_out: list[Statement]
) -> PrintedLoops:
    latents, sweeps = sweep.results, writer.local("sweeps")
    _take_stock(sweep, writer)
    writer.holdable = [] if collapsed or left_out else _drawn_alone(sweep)
    held = [writer.local("held")] if writer.holdable else []
    optional = only_for_output(sweep.body, collapsed)
    when_wanted, afterwards = [z for each in optional if each.is_random for z in each.writes], []
    # Draws of definite matrices are slow to compile, and NumPy makes many sweeps' at once.
    if any(isinstance(z, Definite) for z in when_wanted):
        when_wanted, afterwards = [], when_wanted
    wanted = [writer.local("wanted")] if when_wanted else []
    is_wanted = subscripted("".join(wanted), [writer.sweep])
    write_sweep(_without(optional if afterwards else (), sweep.body), writer, optional, is_wanted)
    writer.line("")
    stores = [writer.temporary(f"{latent.name}_draws") for latent in latents]
    for latent, store in zip(latents, stores, strict=True):
        if latent not in afterwards:
            with writer.block(f"if {is_wanted}") if latent in when_wanted else nullcontext():
                _store(latent, store, writer)
    inputs = in_order((s for s in writer.read if s not in writer.changing | writer.made), writer)
    arrays = *stores, *wanted, *held, *writer.tuned
    params = _parameters(sweeps, [*inputs, *latents], arrays, writer)
    body = (
        docstring(_DOC),
        *writer.room,
        f"for {writer.sweep} in {writer.builtin('range')}({sweeps}):",
        *indented(writer.lines),
        f"return {sweeps}",
    )
    kinds = {
        "when_wanted": when_wanted,
        "afterwards": afterwards,
        "holdable": writer.holdable,
        "on_numpy": list(dict.fromkeys(z for each in left_out for z in each.writes)),
    }
    declaration = _declaration(inputs, latents, kinds, writer)
    return PrintedLoops(Function(_NAME, tuple(params), "int", body), declaration)


def _take_stock(sweep: Procedure, writer: Writer) -> None:
    """Tell the writer which names the set-up and the sweep compute, and how they are held."""
    statements = *sweep.set_up, *sweep.body
    for statement in sweep.set_up:
        writer.plates |= dict.fromkeys(statement.writes, statement.plates)
    for statement in statements:
        if isinstance(statement, Reduce) and statement.reduction.method == "factor":
            writer.heights |= dict.fromkeys(statement.writes, stand_in_height(statement.reduction))
    sides = [each for each in sweep.set_up if isinstance(each, SumSides)]  # no array holds these
    writer.changing = frozenset(s for each in (*sides, *sweep.body) for s in each.writes)
    writer.changing |= frozenset(sweep.results)
    with writer.beforehand():
        write_sweep(sides, writer)
    writer.whole = frozenset(s for each in statements for s in each.writes)
    writer.needed = bases_in(symbol for each in sweep.body for symbol in each.reads)


def _parameters(
    sweeps: str, symbols: Iterable[Expr], arrays: Iterable[str], writer: Writer
) -> Iterator[str]:
    """In the order that the runtime's `Loops` describes."""
    use = writer.scope.use
    yield f"{writer.rng}: {use('numpy.random', 'Generator')}"
    yield from (f"{sweeps}: int", f"{writer.warming_up}: bool")
    yield from (f"{writer.name(symbol)}: {type_of(symbol, writer)}" for symbol in symbols)
    yield from (f"{name}: {array_type(writer)}" for name in arrays)
    for name in writer.workspaces:
        yield f"{name}: {use('_runtime.compiled.joint', 'Workspace')}"
    draw_jointly = [writer.local("draw_jointly")] if writer.workspaces else []
    yield from (f"{name}: {use(_LOOPS, 'Move')}" for name in (*draw_jointly, *writer.moves))


def _declaration(
    inputs: Iterable[Expr], latents: Iterable[Expr], kinds: Mapping[str, list[Expr]], writer: Writer
) -> str:
    """The runtime's `Loops`. `kinds` has those of its fields that list some of the latents."""

    def size(length: Expr) -> str:
        return str(length) if length.is_Integer else repr(writer.name(length))

    def layouts(symbols: Iterable[Expr]) -> dict[str, str]:
        return {writer.name(symbol): layout_of(symbol, writer, size) for symbol in symbols}

    moves = (
        f"{move.function}: {as_tuple(layouts([*move.inputs, move.latent]).values())}"
        for move in writer.moves.values()
    )
    fields = {
        "inputs": as_dict(layouts(inputs)),
        "latents": as_dict(layouts(latents)),
        "tuned": as_dict({name: as_tuple(map(size, axes)) for name, axes in writer.tuned.items()}),
        "workspaces": as_tuple(map(repr, writer.workspaces)),
        "moves": f"{{{', '.join(moves)}}}",
        **{kind: as_tuple(repr(writer.name(z)) for z in own) for kind, own in kinds.items()},
        **({} if writer.checks_all else {"checks_all": "False"}),
    }
    return as_call(writer.scope.use(_LOOPS, "Loops"), fields, _NAME, required=["inputs"])


def _drawn_alone(sweep: Procedure) -> list[Expr]:
    """The latents that have a draw of their own. A block's steps need a warm-up to move any."""
    kinds = DrawFrom, DrawByKernel, InTurn, Restricted
    return [each.writes[0] for each in sweep.body if isinstance(each, kinds)]


def _without(statements: Body, body: Body) -> Body:
    """A body less some statements, and less the headings that then head nothing."""
    rest = [each for each in body if each not in statements]
    pairs = zip(rest, [*rest[1:], Comment()], strict=True)
    return tuple(a for a, b in pairs if not (isinstance(a, Comment) and isinstance(b, Comment)))


def _store(latent: Expr, store: str, writer: Writer) -> None:
    """Write the lines that keep a latent's value in the array of its draws."""
    plates = writer.plates[latent]
    with writer.over(plates), writer.cells(shape_kept(latent, writer)) as at:
        place = [writer.sweep, *(writer.scalar(plate.letter) for plate in plates), *at]
        writer.line(f"{subscripted(store, place)} = {writer.element(latent, *at)}")


def in_order(symbols: Iterable[Expr], writer: Writer) -> list[Expr]:
    """The order in which a function of loops takes its inputs."""
    return sorted(symbols, key=lambda symbol: (writer.scalar.order.rank(symbol), symbol.name))


def layout_of(symbol: Expr, writer: Writer, size: Callable[[Expr], str]) -> str:
    """The code that declares how loops take a name. `size` spells the length of an axis."""
    plates = writer.plates.get(symbol, ())
    args = [as_tuple(size(plate.size) for plate in plates)] * bool(plates)
    args += [f"rank={rank(symbol)}"] * symbol.is_Matrix
    args += ["whole=True"] * writer.is_integer(symbol)
    return f"{writer.scope.use(_LOOPS, 'Layout')}({', '.join(args)})"


def type_of(symbol: Expr, writer: Writer) -> str:
    if symbol.is_Matrix or writer.plates.get(symbol):
        return array_type(writer)
    return "int" if writer.is_integer(symbol) else "float"


def array_type(writer: Writer) -> str:
    return writer.scope.use("_runtime.sampling.options", "Array")
