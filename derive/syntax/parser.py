"""Recursive descent from tokens to a `Script`."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from ..errors import ModelError
from .arithmetic import FUNCTIONS, INVERSES, OTHER_NAMES
from .joint_kernels import kernel_owner
from .tokens import NO_RANGE, Token, tokenize
from .tree import MAX_DEPTH, TOO_DEEP, Block, Chain, Node, ParsedStatement, Script

T = TypeVar("T")
_COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")


def parse(text: str) -> Script:
    """The statements of a text."""
    return _Parser(tokenize(text)).script()


def _function_name(text: str) -> str:
    return OTHER_NAMES.get(text, text)


class _Parser:
    def __init__(self, tokens: list[Token]) -> None:
        self.tokens = tokens
        self.position = 0
        self.depth = 0

    def peek(self, ahead: int = 0) -> Token:
        return self.tokens[min(self.position + ahead, len(self.tokens) - 1)]

    def accept(self, *kinds: str) -> Token | None:
        token = self.peek()
        if token.kind not in kinds:
            return None
        self.position += 1
        return token

    def expect(self, wanted: str, *kinds: str) -> Token:
        if token := self.accept(*kinds):
            return token
        raise self.unexpected(wanted)

    def unexpected(self, wanted: str) -> ModelError:
        token = self.peek()
        found = repr(token.text) if token.text else "the end of the line"
        after_value = self.position and self.peek(-1).kind in ("name", "number", ")", "]")
        touching = after_value and token.kind in ("name", "number", "(")
        cure = ". To multiply, write *" if touching else ""
        if token.kind in _COMPARISONS and wanted == "a comma or )":
            cure = ". A comparison that is a value needs brackets of its own, as in b * (t > k)"
        return token.error(f"expected {wanted}, but found {found}{cure}")

    def several(self, item: Callable[[], T]) -> list[T]:
        items = [item()]
        while self.accept(",") and self.peek().kind != ")":
            items.append(item())
        return items

    def bracketed(self, item: Callable[[], T]) -> tuple[T, ...]:
        self.expect("(", "(")
        items = [] if self.peek().kind == ")" else self.several(item)
        self.expect("a comma or )", ")")
        return tuple(items)

    def more(self) -> bool:
        """Move to the next statement, if there is one."""
        while self.position < len(self.tokens):
            if not self.accept("end", ";"):
                return True
        return False

    def script(self) -> Script:
        script = Script()
        while self.more():
            self.statement(script)
            self.expect("the end of the statement", "end", ";")
        return script

    def statement(self, script: Script) -> None:
        word = self.peek().text if self.peek(1).kind in ("name", "number", "-", "(") else ""
        if word in ("support", "density", "mass"):
            raise self.peek().error(f"{word} belongs, once, under a line `family Name(...):`")
        if word not in ("family", "assume", "observe", "missing", "index"):
            return self.definition(script)
        self.position += 1
        if word == "family":
            script.blocks.append(self.block())
        elif word == "assume":
            script.assumptions += self.several(self.chain)
        elif word == "index":
            script.sizes += self.several(self.size)
        elif word == "missing":
            script.missing += self.several(self.name)
        else:
            names = self.several(self.name)
            script.observed += names
            if self.peek().text == "once" and self.accept("name"):
                script.once += names

    def size(self) -> ParsedStatement:
        letter = self.expect("a letter, as in index k < K", "name")
        self.expect(f"<, as in index {letter.text} < K (indices count from 0)", "<")
        size = self.expect(f"a name or a number, as in index {letter.text} < K", "name", "number")
        return ParsedStatement(
            Node("letter", letter, letter.text), Node(size.kind, size, size.text)
        )

    def definition(self, script: Script) -> None:
        rest = itertools.takewhile(
            lambda t: t.kind not in ("end", ";"), self.tokens[self.position :]
        )
        if any(token.kind == "∝" for token in rest):
            return self.proportion(script)
        target = self.target()
        if target.kind != "^" and self.accept("="):
            value = self.comparison()
            if target.kind == "call":
                value = Node("call", target.token, INVERSES[target.text], (value,))
                [target] = target.args
            script.abbreviations.append(ParsedStatement(target, value))
        else:
            if self.peek().kind == ",":
                raise self.peek().error("draw one name at a time, each given those before it")
            if self.accept("|"):
                self.several(self.sum)
            self.expect("~ or =, as in y[i] ~ Poisson(lam)", "~")
            script.draws.append(ParsedStatement(target, self.source()))
        if self.peek().kind == "," or self.peek().text == "for":
            raise self.peek().error(NO_RANGE)

    def target(self) -> Node:
        """A name, its square, or its log or logit."""
        if self.peek(1).kind == "(" and (link := _function_name(self.peek().text)) in INVERSES:
            token = self.peek()
            self.position += 2
            target = self.name()
            self.expect(f"), as in {token.text}({target.text}) ~ ...", ")")
            return Node("call", token, link, (target,))
        target = self.name()
        if not (power := self.accept("^")):
            return target
        if self.expect("2, as in sigma^2 ~ ...", "number").text != "2":
            raise power.error("only a name or its square can be drawn, as in sigma^2 ~ ...")
        return Node("^", target.token, args=(target,))

    def source(self) -> Node:
        """What follows a `~`. A sum of weighted families is their mixture."""
        if self.peek().text in ("iid", "ind") and self.peek(1).kind == "name":
            self.position += 1
        if unknown := self.accept("?"):
            return Node("?", unknown)
        if self.peek().kind == "name" and self.at_call():
            return self.call(self.family_name())
        start, terms = self.position, [self.product()] if self.peek().kind != "end" else []
        while self.accept("+"):
            terms.append(self.product())
        if len(terms) > 1 and all(t.kind == "*" and t.args[1].kind == "call" for t in terms):
            return Node("call", self.tokens[start], "Mixture", tuple(terms))
        self.position = start
        return self.call(self.family_name())

    def proportion(self, script: Script) -> None:
        """`p(mu, s) ∝ 1 / s`: one of the names takes the kernel, and the others are flat."""
        self.expect("a density, as in p(s) ∝ 1 / s", "name")
        targets = self.bracketed(self.target)
        sign, kernel = self.expect("∝", "∝"), self.sum()
        if not targets:
            raise sign.error("name what this is the density of, as in p(s) ∝ 1 / s")
        owner = kernel_owner(targets, kernel)
        for target in targets:
            words = ("Improper", (kernel,)) if target is owner else ("Flat", ())
            script.draws.append(ParsedStatement(target, Node("call", sign, *words)))

    def block(self) -> Block:
        name = self.family_name()
        params = self.bracketed(self.chain)
        self.accept(":")
        support, density, whole = None, None, False
        while support is None or density is None:
            word = self.peek().text if self.more() else ""
            if word not in ("support", "density", "mass"):
                missing = "density (or mass)" if support else "support, such as `support x > 0`"
                raise name.error(f"the family {name.text} needs a line with its {missing}")
            if (support if word == "support" else density) is not None:
                raise self.peek().error("a family has one support and one density; remove this")
            self.position += 1
            self.accept(":", "=")
            if word == "support":
                support = self.chain()
            else:
                density, whole = self.sum(), word == "mass"
            if self.peek().kind not in ("end", ";"):
                raise self.unexpected("the end of the statement")
        return Block(name, params, support, density, whole)

    def family_name(self) -> Node:
        token = self.expect("a family, such as Normal(m, sd=s)", "name")
        text = token.text
        while self.accept("-"):
            text += self.expect("the rest of the family's name", "name").text
        if self.at_square(0):
            text, self.position = text + "2", self.position + 2
        return Node("name", token, text)

    def name(self) -> Node:
        token = self.expect("a name", "name")
        if not self.accept("["):
            return Node("name", token, token.text)
        indices = tuple(self.several(self.index))
        self.expect("a comma or ]", "]")
        return Node("name", token, token.text, indices=indices)

    def index(self) -> Node:
        if self.peek().kind in (":", ",", "]"):
            raise self.peek().error(
                "expected an index. For the vector along a name's last index, leave that index "
                "off: write x[i] for x[i, :], and b for b[:]"
            )
        return self.comparison()

    def comparison(self) -> Node:
        node = self.sum()
        if sign := self.accept(*_COMPARISONS):
            node = Node("comparison", sign, sign.kind, (node, self.sum()))
            if self.peek().kind in _COMPARISONS:
                raise self.peek().error("compare two values at a time, as in (a < t) * (t < b)")
        return node

    def chain(self) -> Chain:
        terms, signs = [self.sum()], []
        while sign := self.accept("<", "<=", ">", ">="):
            signs.append(sign.kind)
            terms.append(self.sum())
        return Chain(tuple(terms), tuple(signs))

    def sum(self) -> Node:
        node = self.product()
        while sign := self.accept("+", "-"):
            node = Node(sign.kind, sign, args=(node, self.product()))
        return node

    def product(self) -> Node:
        node = self.juxtaposed()
        while sign := self.accept("*", "/", "@"):
            node = Node(sign.kind, sign, args=(node, self.juxtaposed()))
            if sign.kind == "/":
                self.refuse_transpose("a / (x' @ b)")
        return node

    def juxtaposed(self) -> Node:
        """A product such as `X'X`, which is one operand: `x'y / x'x` is a ratio of two."""
        node = self.factor()
        while (prime := self.peek(-1)).kind == "'" and self.peek().kind in ("name", "("):
            node = Node("@", prime, args=(node, self.factor()))
        return node

    def refuse_transpose(self, example: str) -> None:
        """A divisor or an exponent that ends in a transpose was meant to take in what follows."""
        if self.peek(-1).kind == "'":
            raise self.peek(-1).error(
                f"it is unclear how far this operand reaches; write brackets, as in {example}"
            )

    def factor(self) -> Node:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise self.peek().error(TOO_DEEP)
        if sign := self.accept("-", "+"):
            node = self.factor()
            if sign.kind == "-":
                node = Node("negative", sign, args=(node,))
        else:
            node = self.atom()
            if prime := self.accept("'"):
                node = Node("transpose", prime, args=(node,))
            if power := self.accept("^"):
                node = Node("^", power, args=(node, self.factor()))
                self.refuse_transpose("a^(x' @ b)")
        self.depth -= 1
        return node

    def atom(self) -> Node:
        if number := self.accept("number"):
            return Node("number", number, number.text)
        if self.accept("("):
            node = self.comparison()
            self.expect("an operator or )", ")")
            return node
        if bracket := self.accept("["):
            entries = tuple(self.several(self.sum))
            self.expect("a comma or ]", "]")
            return Node("list", bracket, args=entries)
        if self.peek().kind != "name":
            raise self.unexpected("a number, a name or (")
        return self.call(self.family_name()) if self.at_call() else self.name()

    def at_call(self) -> bool:
        """Whether a call starts here: `Inv-Gamma(a, b)` is one, but `a-gamma(b)` subtracts."""
        last = 0
        while self.peek(last + 1).kind == "-" and self.peek(last + 2).kind == "name":
            last += 2
        subtracts = last > 0 and _function_name(self.peek(last).text) in (*FUNCTIONS, "inv")
        return (self.peek(last + 1).kind == "(" or self.at_square(last + 1)) and not subtracts

    def at_square(self, ahead: int) -> bool:
        """Whether a family's name ends here as in `Inv-chi^2(`."""
        is_chi = self.peek(ahead - 1).text.lower().endswith(("chi", "χ"))
        return is_chi and [self.peek(ahead + k).text for k in range(3)] == ["^", "2", "("]

    def call(self, name: Node) -> Node:
        args = self.bracketed(self.argument)
        if name.text == "inv" and len(args) == 1 and not args[0].keyword:
            minus_one = Node("negative", name.token, args=(Node("number", name.token, "1"),))
            return Node("^", name.token, args=(args[0], minus_one))
        return replace(name, kind="call", text=_function_name(name.text), args=args)

    def argument(self) -> Node:
        if self.peek(1).kind != "=":
            return self.sum()
        keyword = self.expect("a keyword", "name").text
        self.position += 1
        return replace(self.sum(), keyword=keyword)
