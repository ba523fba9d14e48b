"""A variational fit's procedures as Python functions on whole arrays."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ...records.mean_field import ModelWithQuantities
from .fit_statements import GroupRows, Normalise, SumRows, TakeTurns
from .module import Function, as_tuple, docstring
from .numpy_frames import Frame
from .numpy_printer import NumPyPrinter, comment
from .program import Procedure, Statement

_TURNS = "_runtime.variational.turns"


def fit_function(
    procedure: Procedure, printer: NumPyPrinter, model: ModelWithQuantities
) -> Function:
    """A procedure as a static method. One that is for a turn takes that first."""
    scope, turn = printer.scope, ""
    if procedure.role == "update_in_turn":  # what it works out is only the turn's
        turn = printer.local("turn", "holds the elements that move together")
        own = {symbol for statement in procedure.body for symbol in statement.writes}
        others = {s: each for s, each in model.quantities.items() if s not in own}
        model = replace(model, quantities=others)
    with printer.keeping_rows(model=model) as frames:
        lines = [line for each in procedure.body for line in _lines(each, printer, turn)]
        if not procedure.body:
            lines += printer.enter(Frame(procedure.plates), procedure.results)
        returns, result = printer.result(procedure)
    params = printer.params(procedure.inputs | frames.sizes)
    first = (f"{turn}: {scope.use(_TURNS, 'Turn')}",) if turn else ()
    body = docstring(procedure.doc), *frames.set_up, *lines, f"return {result}"
    return Function(printer.function_name(procedure), first + params, returns, body)


def _lines(statement: Statement, printer: NumPyPrinter, turn: str) -> Iterator[str]:
    yield from comment(statement.note)
    scope, frames = printer.scope, printer.frames
    names = ", ".join(map(printer.name, statement.writes))
    match statement:
        case GroupRows():
            args = [frames.grid(statement.plates)]
            yield from printer.enter(Frame(statement.plates), statement.key)
            if statement.into:
                args.append(as_tuple(frames.index(i, printer.python) for i in statement.key))
                args.append(f"into={as_tuple(printer.python(p.size) for p in statement.into)}")
            grouped = scope.use("_runtime.variational.sums", "ByElement")
            yield f"{names} = {grouped}({', '.join(args)})"
        case TakeTurns():
            args = [
                frames.groups(c.plates, c.keys, statement.plates)[0] for c in statement.couplings
            ]
            if statement.values is None:
                args.append(f"apart={statement.latent!r}")
            else:
                args.append(f"values={printer.python(statement.values)}")
            yield f"{names} = {scope.use(_TURNS, 'Turns')}({', '.join(args)})"
        case SumRows():
            sums, rows = statement.reduction, printer.name(statement.rows)
            frame = Frame(sums.plates, rows if turn else "")
            yield from printer.enter(frame, statement.expressions)
            yield printer.summing(sums, rows)
        case Normalise():
            yield f"{names} = {scope.runtime('normalised')}({printer.name(statement.log_weights)})"
        case _:
            yield from printer.enter(Frame(statement.plates, turn), statement.expressions)
            yield from printer.lines(statement)
