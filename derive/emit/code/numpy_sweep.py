"""A sampler's sweep as a Python function on whole arrays: the spelling of each kind of move."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property, singledispatchmethod

import sympy as sp
from sympy import Expr

from ...records.distribution import Distribution
from .cases import camel_case
from .joint_draw import DrawJointly
from .module import Function, annotated, as_dict, as_tuple, docstring
from .numpy_frames import Frame
from .numpy_joint import joint_lines
from .numpy_printer import INDENT, NumPyPrinter, indented
from .program import (
    Body,
    DrawFrom,
    Procedure,
    Require,
    Statement,
    names_read,
)
from .restricted import Restricted
from .sweep_statements import (
    DrawByKernel,
    DrawChain,
    DrawCollapsed,
    DrawVector,
    InTurn,
    MoveBlock,
    SumSides,
    reductions_in,
)

_TURNS = "_runtime.sampling.turns"


class SweepPrinter(NumPyPrinter):
    """Prints the statements that draw, as well as those that only compute."""

    _restricted: Restricted | None = None  # while its draw is being printed

    @cached_property
    def draw(self) -> str:
        return self.scope.fresh("draw")

    def sweep(self, procedure: Procedure, last: Body = ()) -> Function:
        """A procedure that takes and returns the latents, as the inner function of its set-up.

        It can stop short of its `last` statements, whose draws no other needs.
        """
        assert isinstance(procedure.result, tuple)
        scope, state = self.scope, procedure.result
        ending = f"return {as_tuple(map(self.name, state))}"
        with self.keeping_rows(state) as frames:
            set_up = list(self.block(procedure.set_up))
            frames.new_function()
            body = list(self.block(procedure.body[: len(procedure.body) - len(last)]))
            if last:
                body += [f"if {self.draw}.stops_early:", f"{INDENT}{ending}", *self.block(last)]
        grids, sizes = frames.set_up, frames.sizes
        params = [f"{self.draw}: {scope.use('_runtime.sampling.draws', 'Draws')}"]
        params += [annotated(latent, scope) for latent in state]
        inner = scope.aside("sweep")
        lines = (
            docstring(procedure.doc),
            *grids,
            *set_up,
            f"def {inner}({', '.join(params)}) -> tuple[{scope.runtime('Value')}, ...]:",
            *indented([*body, "", ending]),
            f"return {inner}",
        )
        returns = scope.use("_runtime.sampling.manifest", "Sweep")
        inputs = (procedure.inputs | sizes) - set(state)
        return Function(self.function_name(procedure), self.params(inputs), returns, lines)

    def defined_names(self) -> Iterator[str]:
        """The meaning of each name that the printer has brought into a sweep."""
        yield f"{self.draw}[name](distribution) draws the next value of that latent"
        yield from self.meanings()

    @singledispatchmethod
    def lines(self, statement: Statement) -> Iterator[str]:
        return super().lines(statement)

    @lines.register
    def _require(self, statement: Require) -> Iterator[str]:
        require = self.scope.use("_runtime.sampling.draws", "require_proper")
        yield f"if {self.draw}.strict:"
        yield f"{INDENT}{require}({statement.subject!r}, {self._tests(statement.conditions)})"

    @lines.register
    def _draw_from(self, statement: DrawFrom) -> Iterator[str]:
        wish = camel_case(f"{statement.latent.name}_conditional")
        if self._turn and _is_truncated(statement.distribution):  # it needs the present values
            yield from self.enter(
                self.frame_of(statement), (*statement.expressions, statement.latent)
            )
        conditional = self.families.build(statement.distribution, wish, self.python)
        if isinstance(statement, DrawVector):
            whole = self.scope.use("_runtime.sampling.whole_vector", "WholeVector")
            conditional = f"{whole}({conditional})"
        yield self._drawn(statement, conditional)

    @lines.register
    def _sum_sides(self, statement: SumSides) -> Iterator[str]:
        args = [self.frames.grid(statement.plates), *map(self.python, statement.expressions)]
        sums = self.scope.use("_runtime.data.sides", "SumBySide")
        yield f"{self.name(statement.symbol)} = {sums}({', '.join(args)}, ties={statement.ties!r})"

    @lines.register
    def _restrict(self, statement: Restricted) -> Iterator[str]:
        yield from self.enter(self.frame_of(statement), (*statement.limits, *statement.writes))
        self._restricted = statement
        yield from self.block([statement.draw])
        self._restricted = None

    def _within_limits(self, draw: Statement, conditional: str) -> str:
        """A conditional, held to its own bounds and to what the data show of its values."""
        scope, outer = self.scope, self._restricted

        def spelt(value: Expr) -> str:
            return self.frames.within(self.frame_of(draw), [value], remember=False)[0](value)

        ends = {"lower": outer.lower, "upper": outer.upper} if outer else {}
        bounds = [f"{key}={spelt(end)}" for key, end in ends.items() if end not in (sp.oo, -sp.oo)]
        if bounds or (type(draw) is DrawFrom and _is_truncated(draw.distribution)):
            arguments = ", ".join([conditional, spelt(draw.writes[0]), *bounds])
            conditional = f"{scope.use('_runtime.sampling.bounded', 'Bounded')}({arguments})"
        if outer and outer.seen is not None:
            seen = self.python(outer.seen)
            if self._turn:
                seen = f"{scope.use('_runtime.data.indexing', 'at')}({seen}, *{self._turn}.indices)"
            partly = scope.use("_runtime.sampling.partly_seen", "PartlySeen")
            conditional = f"{partly}({conditional}, seen={seen})"
        return conditional

    def _drawn(self, statement: Statement, conditional: str) -> str:
        """The line that ends a move. In a turn, the round's own draw is given the conditional."""
        latent = self.name(statement.writes[0])
        conditional = self._within_limits(statement, conditional)
        if self._turn:
            return f"return {conditional}"
        return f"{latent} = {self.draw}[{latent!r}]({conditional})"

    @lines.register
    def _draw_by_kernel(self, statement: DrawByKernel) -> Iterator[str]:
        scope, latent, frame = self.scope, statement.latent, self.frame_of(statement)
        function = self.local(f"log_kernel_{latent.name}", "is its log full conditional + const")
        for inner in reductions_in(statement):  # the groupings don't change with the value tried
            if (sums := inner.reduction).into and latent not in names_read(sum(sums.keys, ())):
                yield from self.frames.groups(sums.plates, sums.keys, sums.into)[1]
        tried, body = self.name(latent), []
        if self._turn:
            tried = self.local("tried", "is a value that a move tries for the elements in turn")
            body.append(f"{self._turn}.put({self.name(latent)}, {tried})")
        self.frames.new_function()
        body += [*self.block(statement.body), *self.enter(frame, [statement.log_kernel])]
        value = scope.runtime("Value")
        yield f"def {function}({tried}: {value}) -> {value}:"
        yield from indented([*body, f"return {self.python(statement.log_kernel)}"])
        self.frames.new_function()
        if isinstance(statement, DrawChain):
            pair = self.local(f"log_pair_{latent.name}", "is the terms of two neighbouring labels")
            previous = self.local(statement.previous.name, "is the label before")
            scope.python[statement.previous.name] = previous
            yield f"def {pair}({previous}: {value}, {tried}: {value}) -> {value}:"
            body = self.enter(frame, [statement.log_pair])
            yield from indented([*body, f"return {self.python(statement.log_pair)}"])
            self.frames.new_function()
            move = scope.use("_runtime.sampling.label_chain", "ForwardBackward")
            function += f", {pair}"
            arguments = [statement.lower, statement.upper, sp.Integer(statement.axis)]
        elif statement.method == "enumerate":
            move = scope.use("_runtime.sampling.enumerated", "Enumerated")
            arguments = [statement.lower, statement.upper]
        else:
            move, arguments = scope.use("_runtime.sampling.sliced", "Sliced"), [latent]
        yield from self.enter(frame, arguments)
        words = [function, *map(self.python, arguments)]
        if statement.method == "enumerate" and not (statement.plates or statement.body):
            words.append("at_once=True")
        yield self._drawn(statement, f"{move}({', '.join(words)})")

    @lines.register
    def _move_block(self, statement: MoveBlock) -> Iterator[str]:
        function = self.local("log_kernel_block", "is a block's log full conditional + const")
        names, kernel = list(map(self.name, statement.latents)), statement.log_kernel
        params = ", ".join(annotated(latent, self.scope) for latent in statement.latents)
        yield from self.block(statement.carried[:1])
        self.frames.new_function()
        body = [*self.block(statement.body), *self.enter(Frame(()), [kernel])]
        yield f"def {function}({params}) -> {self.scope.runtime('Value')}:"
        yield from indented([*body, f"return {self.python(kernel)}"])
        self.frames.new_function()
        move = self.scope.use("_runtime.sampling.block", "move_block")
        arguments = [self.draw, function, as_dict({name: name for name in names})]
        arguments += [f"carrying={self.name(each.symbol)!r}" for each in statement.carried[:1]]
        if statement.logged:
            arguments.append(f"logged={as_tuple(repr(self.name(z)) for z in statement.logged)}")
        yield f"{as_tuple(names)} = {move}({', '.join(arguments)})"
        yield from self.block(statement.carried[1:])

    @lines.register
    def _in_turn(self, statement: InTurn) -> Iterator[str]:
        scope, frames, latent = self.scope, self.frames, self.name(statement.latent)
        turns = self.local(f"turns_{latent}", f"colours the elements of {latent} that share rows")
        function = self.local(f"conditional_{latent}", "is the full conditional for one turn")
        keyed = [(coupling.plates, coupling.keys) for coupling in statement.couplings]
        keyed += [(each.reduction.plates, each.reduction.keys) for each in reductions_in(statement)]
        groups = [frames.groups(plates, keys, statement.plates) for plates, keys in keyed]
        yield from (line for _, lines in groups for line in lines)
        arguments = [name for name, _ in groups[: len(statement.couplings)]]
        arguments += [f"apart={statement.latent.name!r}"] * statement.apart
        line = f"{turns} = {scope.use(_TURNS, 'Schedule')}({', '.join(arguments)})"
        if frames.is_fixed(key for coupling in statement.couplings for key in coupling.keys):
            frames.set_up.append(line)
        else:
            yield line
        self._turn = self.local("turn", "holds the elements that move together")
        params = f"{self._turn}: {scope.use(_TURNS, 'Turn')}, {annotated(statement.latent, scope)}"
        frames.new_function()
        yield f"def {function}({params}) -> object:"
        yield from indented(list(self.block(statement.body)))
        frames.new_function()
        self._turn = ""
        yield self._drawn(
            statement, f"{scope.use(_TURNS, 'InTurn')}({turns}, {function}, {latent})"
        )

    @lines.register
    def _draw_collapsed(self, statement: DrawCollapsed) -> Iterator[str]:
        names = map(self.python, (*statement.inputs, statement.latent))
        given = map(as_tuple, zip(names, statement.layouts, strict=True))
        move = self.scope.use("_runtime.sampling.one_by_one", "OneByOne")
        arguments = ", ".join([statement.function, f"{self.draw}.compiled", *given])
        latent = self.name(statement.latent)
        yield f"{latent} = {self.draw}[{latent!r}]({move}({arguments}))"

    @lines.register
    def _draw_jointly(self, statement: DrawJointly) -> Iterator[str]:
        yield from joint_lines(statement, self._plain, self.frames, self.draw)


def _is_truncated(distribution: Distribution) -> bool:
    """Whether it, or the function of its variable that has a name, is a density between bounds."""
    named = distribution.image[1] if distribution.image else distribution
    return named.untruncated is not None and not named.untruncated.family.support.whole
