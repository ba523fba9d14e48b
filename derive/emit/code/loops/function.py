"""The function that makes many sweeps of one chain, and the declaration of what it takes."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable, Mapping
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from sympy import Expr

from ....algebra.symbols import Targets
from ....records.distribution import Distribution
from ....records.expressions import Definite
from ....records.references import bases_in
from ..joint_draw import DrawJointly
from ..module import Function, as_dict, docstring, rank
from ..numpy_printer import indented
from ..passes import only_for_output, without
from ..program import Body, Comment, DrawFrom, Procedure, Program, Reduce, Statement
from ..python import Python, as_tuple
from ..restricted import Restricted
from ..sweep_statements import DrawByKernel, DrawCollapsed, InTurn, MoveBlock, SumSides
from . import block, joint, partly_seen, running  # noqa: F401 (they register their statements)
from .matrices import shape_kept
from .statements import write_sweep
from .sums import stand_in_height
from .writer import Writer, subscripted

_NAME = "_loops"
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
    for statement in sweep.set_up:
        writer.plates |= dict.fromkeys(statement.writes, statement.plates)
    for statement in (*sweep.set_up, *sweep.body):
        if isinstance(statement, Reduce) and statement.reduction.method == "factor":
            writer.heights |= dict.fromkeys(statement.writes, stand_in_height(statement.reduction))
    sides = [each for each in sweep.set_up if isinstance(each, SumSides)]  # no array holds these
    writer.changing = frozenset(s for each in (*sides, *sweep.body) for s in each.writes)
    writer.changing |= frozenset(latents)
    with writer.beforehand():
        write_sweep(sides, writer)
    writer.whole = frozenset(s for each in (*sweep.set_up, *sweep.body) for s in each.writes)
    writer.needed = bases_in(symbol for each in sweep.body for symbol in each.reads)
    writer.holdable = [] if collapsed or left_out else _drawn_alone(sweep)
    held = [writer.local("held")] if writer.holdable else []
    optional = only_for_output(sweep.body, collapsed)
    skipped = [z for each in optional if each.is_random for z in each.writes]
    # Draws of definite matrices are slow to compile, and NumPy makes many sweeps' at once.
    afterwards = any(isinstance(z, Definite) for z in skipped)
    wanted = [writer.local("wanted")] if optional and not afterwards else []
    is_wanted = subscripted("".join(wanted), [writer.sweep])
    write_sweep(_without(optional * afterwards, sweep.body), writer, optional, is_wanted)
    writer.line("")
    stores = []
    for latent in latents:
        if afterwards and latent in skipped:
            stores.append(writer.temporary(f"{latent.name}_draws"))
            continue
        with writer.block(f"if {is_wanted}") if latent in skipped else nullcontext():
            stores.append(_store(latent, writer))
    tuned = {name: _sizes(shape, writer) for name, shape in writer.tuned.items()}
    inputs = [s for s in writer.read if s not in writer.changing | writer.made]
    inputs.sort(key=lambda symbol: (writer.scalar.order.rank(symbol), symbol.name))
    params = [f"{writer.rng}: {writer.scope.use('numpy.random', 'Generator')}"]
    params += [f"{sweeps}: int", f"{writer.warming_up}: bool"]
    params += [
        f"{writer.name(symbol)}: {type_of(symbol, writer)}" for symbol in (*inputs, *latents)
    ]
    params += [f"{name}: {_array(writer)}" for name in (*stores, *wanted, *held, *tuned)]
    for name in writer.workspaces:
        params.append(f"{name}: {writer.scope.use('_runtime.compiled.joint', 'Workspace')}")
    for name in [*[writer.local("draw_jointly") for _ in writer.workspaces[:1]], *writer.moves]:
        params.append(f"{name}: {writer.scope.use('_runtime.sampling.loops', 'Move')}")
    body = (
        docstring(_DOC),
        *writer.room,
        f"for {writer.sweep} in {writer.builtin('range')}({sweeps}):",
        *indented(writer.lines),
        f"return {sweeps}",
    )
    fields = [_NAME, f"inputs={_layouts(inputs, writer)}", f"latents={_layouts(latents, writer)}"]
    fields += [f"tuned={as_dict(tuned)}"] * bool(tuned)
    fields += [f"workspaces={as_tuple(map(repr, writer.workspaces))}"] * bool(writer.workspaces)
    moves = (f"{s.function}: {_layouts_of_move(s, writer)}" for s in writer.moves.values())
    fields += [f"moves={{{', '.join(moves)}}}"] * bool(writer.moves)
    fields += [f"optional={as_tuple(repr(writer.name(z)) for z in skipped)}"] * bool(skipped)
    fields += ["afterwards=True"] * afterwards
    holdable = as_tuple(repr(writer.name(z)) for z in writer.holdable)
    fields += [f"holdable={holdable}"] * bool(held)
    on_numpy = dict.fromkeys(repr(writer.name(z)) for each in left_out for z in each.writes)
    fields += [f"on_numpy={as_tuple(on_numpy)}"] * bool(left_out)
    fields += ["checks_all=False"] * (not writer.checks_all)
    declaration = f"{writer.scope.use('_runtime.sampling.loops', 'Loops')}({', '.join(fields)},)"
    return PrintedLoops(Function(_NAME, tuple(params), "int", body), declaration)


def _drawn_alone(sweep: Procedure) -> list[Expr]:
    """The latents that have a draw of their own. A block's steps need a warm-up to move any."""
    kinds = DrawFrom, DrawByKernel, InTurn, Restricted
    return [each.writes[0] for each in sweep.body if isinstance(each, kinds)]


def _without(statements: Body, body: Body) -> Body:
    """A body less some statements, and less the headings that then head nothing."""
    rest = [each for each in body if each not in statements]
    pairs = zip(rest, [*rest[1:], Comment()], strict=True)
    return tuple(a for a, b in pairs if not (isinstance(a, Comment) and isinstance(b, Comment)))


def _store(latent: Expr, writer: Writer) -> str:
    """Write the lines that keep a latent's value, and give the name of the array for it."""
    name, plates = writer.temporary(f"{latent.name}_draws"), writer.plates[latent]
    with writer.over(plates), writer.cells(shape_kept(latent, writer)) as at:
        place = [writer.sweep, *(writer.scalar(plate.letter) for plate in plates), *at]
        writer.line(f"{subscripted(name, place)} = {writer.element(latent, *at)}")
    return name


def _layouts(symbols: Iterable[Expr], writer: Writer) -> str:
    return as_dict({writer.name(s): layout_of(s, writer, partial(_size, writer)) for s in symbols})


def _layouts_of_move(move: DrawCollapsed, writer: Writer) -> str:
    symbols = *move.inputs, move.latent
    return as_tuple(layout_of(symbol, writer, partial(_size, writer)) for symbol in symbols)


def layout_of(symbol: Expr, writer: Writer, size: Callable[[Expr], str]) -> str:
    """The code that declares how loops take a name. `size` spells the length of an axis."""
    plates = writer.plates.get(symbol, ())
    args = [as_tuple(size(plate.size) for plate in plates)] * bool(plates)
    args += [f"rank={rank(symbol)}"] * symbol.is_Matrix
    args += ["whole=True"] * writer.is_integer(symbol)
    return f"{writer.scope.use('_runtime.sampling.loops', 'Layout')}({', '.join(args)})"


def _sizes(sizes: Iterable[Expr], writer: Writer) -> str:
    return as_tuple(_size(writer, size) for size in sizes)


def _size(writer: Writer, size: Expr) -> str:
    return str(size) if size.is_Integer else repr(writer.name(size))


def type_of(symbol: Expr, writer: Writer) -> str:
    if symbol.is_Matrix or writer.plates.get(symbol):
        return _array(writer)
    return "int" if writer.is_integer(symbol) else "float"


def _array(writer: Writer) -> str:
    return writer.scope.use("_runtime.sampling.options", "Array")
