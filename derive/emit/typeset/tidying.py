"""Rewrites that keep a formula's value and change its look to the one an author would give it."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Sequence

import sympy as sp
from sympy import Expr, ordered

from ...records.expressions import LogGamma, RowMax, RowMin, RowSum, Square, Total, Whitener
from .decimals import as_typed, decimals_alike, share_of_decimals
from .logarithms import antilog, as_powers, gathered
from .normal_areas import as_normal_cdf, with_normal_areas
from .order import LOGARITHMS, Order, Rank, flat_factors, has_minus, size
from .rows import summed
from .statements import BOUND
from .unevaluated import negated, power, product, rebuilt, scaled, total, unsigned


def tidied(expr: Expr, order: Order) -> Expr:
    """The expression, ready to print. Each logarithm in the result is a plain `log`."""
    if expr.is_Rational:
        return as_typed(expr, order.model.text)
    if not expr.args or expr.is_symbol:
        return expr
    if isinstance(expr, RowSum) and expr.args[0] == 1:
        rows = summed(expr, order.model)[1]
        if not rows.conditions:
            return rows.ranges[0].last - rows.ranges[0].first + 1
    if isinstance(expr, RowSum) and len(expr.args) == 3 and _same_in_each_row(expr.args[0], order):
        return tidied(expr.args[2] * expr.args[0], order)
    if (cdf := as_normal_cdf(expr)) is not None:
        return tidied(cdf, order)
    terms = expr.args if expr.is_Add else [expr]
    areas = [part for term in terms for part in with_normal_areas(term, order.solution)]
    if len(areas) > len(terms):
        return tidied(sp.Add(*areas), order)
    if isinstance(expr, LOGARITHMS):
        return sp.log(tidied(antilog(expr, order), order), evaluate=False)
    if isinstance(expr, sp.exp):
        return _product(as_powers(tidied(expr.exp, order)), order)
    if isinstance(expr, sp.Add):
        if (opened := _opened(expr)) is not None:
            return tidied(opened, order)
        return _sum(_one_more(_cancelled_sums(expr), order), order)
    if expr.is_Mul and (cancelled := _cancelled_factor(expr)) is not None:
        return tidied(cancelled, order)
    if isinstance(expr, sp.Max) and len(binding := _binding(expr.args, order)) < len(expr.args):
        return tidied(sp.Max(*binding), order)
    args = [tidied(arg, order) for arg in expr.args]
    if isinstance(expr, sp.Mul):
        return _product(flat_factors(share_of_decimals(args)), order)
    if isinstance(expr, Whitener):
        matrix, exponent = args[0].args if isinstance(args[0], sp.MatPow) else (args[0], 1)
        return sp.MatPow(matrix, exponent * sp.S.Half)
    if isinstance(expr, Square):
        return _square(_oriented(args[0], order), *args[1:])
    if isinstance(expr, sp.Abs | sp.cos) or (expr.is_Pow and expr.exp == 2):
        args[0] = _oriented(args[0], order)
    if isinstance(expr, RowSum | Total) and _all_minus(args[0]):
        return negated(expr.func(negated(args[0]), *args[1:]))
    return rebuilt(expr, args)


def _same_in_each_row(body: Expr, order: Order) -> bool:
    """Whether what is summed holds only names that have no index."""
    return all(order.plates.get(s.name) == () for s in body.free_symbols)


def _binding(bounds: Sequence[Expr], order: Order) -> list[Expr]:
    """Some lower bounds, with x and -x as |x|, and less any number that another must exceed."""
    bounds = list({sp.Abs(b) if b != 0 and -b in bounds else b: None for b in bounds})
    values = (order.statistics.get(each, each) for each in bounds)
    names = [each.args[0] if isinstance(each, RowMax | RowMin) else each for each in values]
    floors = [v.domain.lower for v in order.model.variables.values() if v.symbol in names]
    floors += [sp.S.Zero for each in names if isinstance(each, sp.Abs)]
    return [b for b in bounds if not (b.is_Number and any(f.is_Number and f >= b for f in floors))]


def _sum(addends: list[Expr], order: Order) -> Expr:
    """Logarithms that hold no latent are gathered, and (n + 1) / 2 gets one denominator."""
    free, held = sp.sift(addends, lambda term: not order.latents_in(term), binary=True)
    if all(isinstance(unsigned(term), LogGamma) for term in held):
        free, held = free + held, []
    terms = [tidied(term, order) for term in held + gathered(_two_pi(_one_total(free)), order)]
    terms = decimals_alike(terms, order.model.text)
    common = max(map(_denominator, terms))
    shared, others = sp.sift(
        terms,
        lambda term: _denominator(term) == common and all(f.is_Atom for f in flat_factors(term)),
        binary=True,
    )
    if common == 1 or len(shared) < 2 or any(_denominator(term) == common for term in others):
        return total(terms)
    return total([*others, _product([1 / common, scaled(total(shared), common)], order)])


def _two_pi(terms: list[Expr]) -> list[Expr]:
    """The multiples of log(2) and log(pi), with as much of them as can be in one c log(2 pi)."""
    logs = sp.log(2), sp.log(sp.pi), sp.log(2 * sp.pi)
    twos, pis, both = ([t / log for t in terms if log in flat_factors(t)] for log in logs)
    if not (pis or both[1:]) or len(twos + pis + both) < 2:
        return terms
    of_two, of_pi = (sp.Add(*own, *both).expand() for own in (twos, pis))
    common = sp.Add(*set(sp.Add.make_args(of_pi)) & set(sp.Add.make_args(of_two)))
    if of_pi.is_Number and of_pi != 0 and (of_two - of_pi).is_Integer and of_two / of_pi > 1:
        common = of_pi
    if common == 0:
        return terms
    multiples = of_two - common, of_pi - common, sp.factor_terms(common)
    joined = [c * log for c, log in zip(multiples, logs, strict=True) if c != 0]
    rest = [term for term in terms if set(logs).isdisjoint(flat_factors(term))]
    return [*rest, *joined] or [sp.S.Zero]


def _cleared(factors: list[Expr]) -> list[Expr]:
    """b (1 + a / b) as b + a, and so any power of a sum whose divisors all stand beside it."""
    powers = [f.args if f.is_Pow else (f, sp.S.One) for f in factors]
    for add, exponent in powers:
        if not add.is_Add or add.is_Matrix or len(set(powers)) < len(powers):
            continue
        inside = {f for term in add.args for f in flat_factors(term) if f.is_Pow}
        divisors = {f for f in inside if f.exp.is_negative}
        used = {(add, exponent), *((f.base, -f.exp * exponent) for f in divisors)}
        if divisors and used <= set(powers) and (len(divisors) == len(add.args) or exponent < 0):
            terms = []
            for own in map(flat_factors, add.args):
                others = (power(f.base, -f.exp) for f in ordered(divisors) if f not in own)
                terms.append(product([*(f for f in own if f not in divisors), *others]))
            rest = (f for f, each in zip(factors, powers, strict=True) if each not in used)
            return [*rest, power(total(terms), exponent)]
    return factors


def _denominator(term: Expr) -> Expr:
    """The denominator of a term's numerical coefficient."""
    return sp.denom(sp.Mul(*(factor for factor in flat_factors(term) if factor.is_Rational)))


def _cancelled_sums(expr: Expr) -> list[Expr]:
    """The terms of a sum, with sums over the same rows as one wherever something then cancels."""
    terms = list(expr.args)
    bodies: dict[tuple[Expr, ...], dict[Expr, Expr]] = defaultdict(dict)
    for term in terms:
        *numbers, last = flat_factors(term)
        if isinstance(last, RowSum) and all(number.is_Number for number in numbers):
            bodies[last.args[1:]][term] = sp.Mul(*numbers) * last.args[0]
    for rows, parts in bodies.items():
        body = sp.Add(*parts.values())
        if len(sp.Add.make_args(body)) < sum(len(sp.Add.make_args(p)) for p in parts.values()):
            terms = [term for term in terms if term not in parts]
            terms += [RowSum(body, *rows)] * (body != 0)
    return terms or [sp.S.Zero]


def _opened(add: Expr) -> Expr | None:
    """1 + a (1 - b) - a as 1 - a b: a polynomial that has fewer terms without its brackets."""
    nodes = list(sp.preorder_traversal(add))[1:]
    is_polynomial = all(node.is_Atom or node.is_Add or node.is_Mul for node in nodes)
    if add.is_Matrix or not (is_polynomial and any(node.is_Add for node in nodes)):
        return None
    opened = add.expand()
    return opened if len(sp.Add.make_args(opened)) < len(add.args) else None


def _one_more(terms: list[Expr], order: Order) -> list[Expr]:
    """n x + x, from the rows and a new one, as (n + 1) x."""
    sizes = {plate.size for plates in order.plates.values() for plate in plates}
    for term, count in itertools.product(terms, sizes):
        if not term.is_Matrix and not term.is_Number and count * term in terms:
            rest = [other for other in terms if other not in (term, count * term)]
            return _one_more([*rest, product([count + 1, term])], order)
    return terms


def _cancelled_factor(expr: Expr) -> Expr | None:
    """(k a + k b + c) / (k m) as (a + b + c / k) / m, if most of the terms have such a factor."""
    sums = [factor for factor in expr.args if factor.is_Add]
    divisors = [f for f in expr.args if f.is_Pow and f.exp == -1 and f.base.is_Symbol]
    for add, divisor in itertools.product(sums, divisors):
        if 2 * sum(divisor.base in flat_factors(term) for term in add.args) > len(add.args):
            others = (factor for factor in expr.args if factor not in (add, divisor))
            return product([*others, total([term * divisor for term in add.args])])
    return None


def _one_total(terms: list[Expr]) -> list[Expr]:
    """Sums over the same components as one, so that their logarithms can meet."""
    sums = [t for t in terms if isinstance(unsigned(t), Total)]
    sizes = {unsigned(term).args[1] for term in sums}
    if len(sums) < 2 or len(sizes) > 1:
        return terms
    bodies = (-negated(t).args[0] if has_minus(t) else t.args[0] for t in sums)
    return [Total(sp.Add(*bodies), *sizes), *(term for term in terms if term not in sums)]


def _product(factors: list[Expr], order: Order) -> Expr:
    """Minus signs come out of brackets, and roots that sympy split are joined again."""
    if len(factors) == 2 and factors[0].is_Integer and _all_minus(factors[1]):
        return scaled(factors[1], factors[0])
    factors = _cleared(_oriented_word(factors, order))
    factors = [part for factor in factors for part in _without_denominator(factor)]
    signed = [product([-1, negated(f)]) if _is_negative(f, order) else f for f in factors]
    half = sp.S.Half
    roots, rest = sp.sift(signed, lambda f: f.is_Pow and f.exp in (half, -half), binary=True)
    for place, root in enumerate(roots):  # sympy writes 1 / sqrt(2) as sqrt(2) / 2
        if root.base.is_Integer and root.exp > 0 and _denominator(product(rest)) % root.base == 0:
            roots[place], rest = power(root.base, -half), [root.base, *rest]
    if len(roots) < 2:
        return product([*rest, *roots])
    sign = -1 if all(root.exp < 0 for root in roots) else 1
    inside = product(power(root.base, 2 * sign * root.exp) for root in roots)
    return product([*rest, power(inside, sign * half)])


def _without_denominator(factor: Expr) -> list[Expr]:
    """a / 2 + b / 2 as the factors 1 / 2 and a + b."""
    if not factor.is_Add or len(shared := set(map(_denominator, factor.args))) > 1 or 1 in shared:
        return [factor]
    [common] = shared
    return [1 / common, scaled(factor, common)]


def _square(residual: Expr, left: Expr, right: Expr) -> Expr:
    """A `Square` with its scalars outside."""
    if not residual.is_Matrix:
        return product([left, right, power(residual, 2)])
    scalars, matrices = [], []
    for side in left, right:
        factors = [f for f in flat_factors(side) if not isinstance(f, sp.Identity)]
        scalars += [f for f in factors if not f.is_Matrix]
        matrices.append(product(f for f in factors if f.is_Matrix))
    return product([*scalars, Square(residual, *matrices)])


def _all_minus(expr: Expr) -> bool:
    return all(map(has_minus, expr.args if isinstance(expr, sp.Add) else [expr]))


def _is_negative(factor: Expr, order: Order) -> bool:
    """Whether a sum reads better after a minus sign, as -a - b, 1 - n and x - b - T do.

    The last is where a prior's constant is among the terms, and most terms have its minus sign.
    """
    if not factor.is_Add:
        return False
    counted = [term for term in factor.args if not term.is_Number]
    constants = [term for term in counted if order.rank(term) == Rank.CONSTANT]
    is_mostly = len(counted) == len(factor.args) < 2 * sum(map(has_minus, counted))
    if is_mostly and constants and all(map(has_minus, constants)):
        return True
    is_count = all(order.rank(term) in (Rank.SIZE, Rank.COUNT) for term in counted)
    return all(map(has_minus, counted if is_count and counted else factor.args))


def _oriented(residual: Expr, order: Order) -> Expr:
    """A difference whose sign does not matter, as data minus centre."""
    terms = residual.args if isinstance(residual, sp.Add) else [residual]

    def claim(term: Expr) -> tuple[object, ...]:
        rank, name = order.rank(term), unsigned(term)
        is_variable = rank >= Rank.LATENT and not name.is_Mul  # a product is part of the centre
        is_variable |= BOUND + "x" in map(str, name.free_symbols)  # that of a family's definition
        return is_variable, rank, -size(name), not has_minus(term)

    lead = sp.S.One if len(terms) == 2 and sp.S.One in terms else max(terms, key=claim)
    return negated(residual) if has_minus(lead) else residual


def _oriented_word(factors: list[Expr], order: Order) -> list[Expr]:
    """R' L R or R R', with R `_oriented`."""
    bare = [factor.arg if isinstance(factor, sp.Transpose) else factor for factor in factors]
    twice = {
        r: _oriented(r, order) for r in bare if isinstance(r, sp.MatAdd) and bare.count(r) == 2
    }
    twice |= {sp.Transpose(old): sp.Transpose(new) for old, new in twice.items()}
    return [twice.get(factor, factor) for factor in factors]
