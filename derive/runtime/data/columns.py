"""From the columns of data that users pass to sufficient statistics.

The columns' shapes are checked at once. Their values are then validated and reduced a block of
rows at a time, so that a long column is never copied whole, and the blocks' statistics are merged.
"""

import math
from collections.abc import Callable
from functools import partial
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import as_numbers
from ..core.calling import Formula, Namespace, broadcast, require
from ..core.domains import Domain, Sizes
from ..core.evaluation import CANCELLATION, FLOAT_ERRORS, call, to_double_double
from ..linalg.batches import batch_of, take
from .grouping import Rows, RowsByCode
from .kinds import Count, Kind, merge
from .statistics import ROWS

_BLOCK = 2**17  # numbers in a block: the most that stay in cache, as each block has a fixed cost
_MOST = 2**23  # numbers in a block, even where the vectors are so long that `_TALL` asks for more
_TALL = 64  # rows in a block for each component of a vector, so that a Gram matrix pays
_FEWEST_ROWS = 16  # rows in a block for each model, so that merging costs less than summing
_WEIGHTS = Domain(at_least=0)
_BROKEN = "the data must have {rule}, which fails{where}"


class Reductions(NamedTuple):
    """Some statistics, and the generated function that gives each one's summands by its name."""

    kinds: tuple[Kind, ...]
    summands: Formula

    def reduce(self, rows: Rows, *arguments: Any) -> tuple[Namespace, list[Any]]:
        """The rows' statistics, and for each a test of whether it proves a column finite."""
        summands = self.summands.function(*arguments)
        found: Namespace = {}
        finite = []
        for kind in self.kinds:
            found |= kind.reduce(rows, *summands[kind.name])
            finite.append(partial(kind.vouches_for, found, summands[kind.name]))
        return found, finite


class ColumnGroup(NamedTuple):
    """The columns that share an index letter, with the generated functions that read them."""

    columns: dict[str, Domain]
    observed: tuple[str, ...]
    conditions: Formula | None
    for_posterior: Reductions
    for_evidence: Reductions | None  # the statistics that only the evidence needs

    @property
    def kinds(self) -> tuple[Kind, ...]:
        return self.for_posterior.kinds + (self.for_evidence.kinds if self.for_evidence else ())

    @property
    def inputs(self) -> set[str]:
        """The names of all the values that the rows' statistics depend on."""
        evidence = self.for_evidence and self.for_evidence.summands
        formulas = (self.conditions, self.for_posterior.summands, evidence)
        return {name for formula in formulas if formula for name in formula.names}

    def row_adder(self) -> Callable[[Namespace, Namespace], Namespace | None]:
        """A function that gives a single model's state after one more row, on Python's floats.

        It gives None unless the data are exactly one valid row. `CheckedColumns` takes all other
        data, and says what is wrong with them.
        """
        readers = [(name, domain.single) for name, domain in self.columns.items()]
        adders = [(kind.name, kind.add_row) for kind in self.for_posterior.kinds]
        rules, formula = self.conditions, self.for_posterior.summands
        first = adders[0][0] if adders else None
        summands_of, arguments = formula.function, formula.arguments

        def add_row(state: Namespace, data: Namespace) -> Namespace | None:
            if first not in state:  # the sizes are not yet known
                return None
            values, after = state.copy(), state.copy()
            for name, read in readers:
                values[name] = value = read(data[name], state)
                if value is None:
                    return None
            try:
                if rules and not all(rules.function(*rules.arguments(values)).values()):
                    return None
                summands = summands_of(*arguments(values))
                for name, add in adders:
                    add(after, *summands[name])
            except FLOAT_ERRORS:
                return None
            return after

        return add_row


class CheckedColumns:
    """One table's data, with their shapes checked, ready to be summed block by block."""

    def __init__(
        self,
        table: ColumnGroup,
        data: dict[str, Any],
        sizes: Sizes,
        models: tuple[int, ...],
        *,
        weights: Any,
        by: Any,
        groups: int | None,
    ) -> None:
        """`models` is the batch shape that receives the data; `sizes` gains those of the data."""
        self._table, self._domains = table, table.columns.copy()
        # The weights are one more column, under a key that no column of a model can have.
        self._arrays = {name: as_numbers(name, data[name]) for name in table.columns}
        if weights is not None:
            self._domains["weights="] = _WEIGHTS
            self._arrays["weights="] = as_numbers("weights", weights)
        leading = self._leading_axes(sizes)
        self.length = next((shape[0] for shape in leading.values()), 1)
        self._varying = tuple(leading)
        self.batch_shape = broadcast({name: shape[1:] for name, shape in leading.items()})
        self._groups = 0
        if by is not None or groups is not None:
            self._group(by, models[0] if groups is None and models else groups, models)
        if leading and self.length and len(self.batch_shape) < len(models):
            name = table.observed[0]
            raise ValueError(
                f"{name} has shape {self._arrays[name].shape}, with no axes for this batch of "
                f"models of shape {models}. Axis 0 is the observations: pass {name}[None] for one "
                f"observation for each model, or {name}[:, None] for the same rows for all of them"
            )

    def reduce(self, constants: Namespace, kinds: tuple[Kind, ...], evidence: bool) -> Namespace:
        """Validate and sum all the rows. `constants` holds the sizes too."""
        shapes = {name: batch_of(value) for name, value in constants.items()}
        self.batch_shape = broadcast(shapes | {"the data": self.batch_shape})
        if not self.length:
            return {}
        fixed = {name: array for name, array in self._arrays.items() if name not in self._varying}
        values = constants | {
            name: self._domains[name].check(name.rstrip("="), array, {})
            for name, array in fixed.items()
        }
        block, step = partial(self._block, values, evidence=evidence), self._block_length(kinds)
        with np.errstate(all="ignore"):
            if self.length > step and self._needs_no_copies(values):
                step *= 8  # the kinds then read the user's own memory, in pieces of their own
            return _by_halves(block, kinds, 0, self.length, step)

    def _needs_no_copies(self, values: Namespace) -> bool:
        """Whether one model's summands are the columns themselves, which may be any floats."""
        table, domains = self._table, self._domains
        arrays = self._arrays.items()
        plain = all(domains[name].any_finite and x.dtype == float for name, x in arrays)
        if not plain or self.batch_shape or table.conditions or table.for_evidence:
            return False
        columns = {name: domains[name].wrap(self._arrays[name][:0]) for name in self._varying}
        summands = table.for_posterior.summands.evaluate(values | columns).values()
        own = set(map(id, columns.values()))
        return all(len(each) < 2 and own.issuperset(map(id, each)) for each in summands)

    def _leading_axes(self, sizes: Sizes) -> dict[str, tuple[int, ...]]:
        """The shape, before its own axes, of each column that has rows. Nothing is guessed."""
        arrays, domains = self._arrays, self._domains
        empty = {name: 1 for name, array in arrays.items() if array.shape == (0,)}
        depths = {name: array.ndim - domains[name].rank for name, array in arrays.items()} | empty
        fullest = max(depths, key=depths.__getitem__)
        leading: dict[str, tuple[int, ...]] = {}
        for name, array in arrays.items():
            lacking = depths[fullest] - depths[name]
            if name in empty:
                leading[name] = (0,)
            elif array.ndim == 0 and depths[name] == 0 and name not in self._table.observed:
                continue
            elif lacking and depths[name] >= 0:
                label = name.rstrip("=")
                raise ValueError(
                    f"{label} has shape {array.shape} and {fullest.rstrip('=')} has shape "
                    f"{arrays[fullest].shape}, but columns need the same number of leading axes, "
                    f"the first for the observations. Add the missing axis, as in {label}[:, None]"
                )
            elif shape := domains[name].bind(name, array, sizes):
                leading[name] = shape
        if len({shape[0] for shape in leading.values()}) > 1:
            found = ", ".join(f"{n.rstrip('=')} has {shape[0]}" for n, shape in leading.items())
            raise ValueError(f"the columns must have the same number of rows, but {found}")
        return leading

    def _group(self, by: Any, groups: Any, models: tuple[int, ...]) -> None:
        """Keep the rows' codes, and put an axis of groups in front of the batch."""
        if by is None or not isinstance(groups, Integral) or groups < 1:
            raise ValueError("by= and groups= go together: codes from 0, and the number of groups")
        codes = as_numbers("by", by)
        if codes.shape not in ((), (self.length,)):
            raise ValueError(f"by has shape {codes.shape}, but there are {self.length} rows")
        self._codes = np.broadcast_to(codes, self.length)
        self._groups = int(groups)
        self.batch_shape = shape = (self._groups, *self.batch_shape)
        if len(models) > len(shape) or len(models) == len(shape) and models[0] not in (1, groups):
            raise ValueError(f"these groups make a batch {shape}, but the models are {models}")

    def _block_length(self, kinds: tuple[Kind, ...]) -> int:
        """How many rows to reduce at a time."""
        models = max(1, math.prod(self.batch_shape[1:] if self._groups else self.batch_shape))
        events = (self._arrays[name].shape[::-1][: d.rank] for name, d in self._domains.items())
        width = max(1, *map(math.prod, events))
        length = _BLOCK if any(kind.cuts_own_blocks for kind in kinds) else _BLOCK // width
        length = min(max(length, _TALL * width), _MOST // width) // models
        return max(length, _FEWEST_ROWS * (self._groups or 1))

    def _block(self, values: Namespace, start: int, stop: int, evidence: bool) -> Namespace:
        """Validate the rows from `start` to `stop`, and give their statistics."""
        table, values = self._table, values.copy()
        if self._groups:
            codes = self._codes[start:stop]
            Domain(at_least=0, below=self._groups, whole=True).validate("by", codes, start)
            codes = codes.astype(np.intp, copy=False)
            for name, value in values.items():
                if batch_of(value):
                    values[name] = take(value, self.batch_shape, codes)
        unchecked = {}
        for name in self._varying:
            block, domain = self._arrays[name][start:stop], self._domains[name]
            # A lone row may be its own statistic, which must not be a view of the user's array.
            floats = block.astype(float, copy=len(block) == 1)
            if domain.any_finite and not table.conditions:
                unchecked[name] = floats  # a finite statistic may vouch for it
            else:
                domain.validate(name.rstrip("="), block, start)
            values[name] = domain.wrap(floats)
        if table.conditions:
            require(table.conditions.evaluate(values), _BROKEN, start)
        depth, weights = len(self.batch_shape), values.get("weights=", 1)
        if self._groups:
            rows: Rows = RowsByCode(codes, self._groups, depth - 1, weights)
        else:
            rows = Rows(stop - start, depth, weights)
        needed = table.for_posterior
        found, finite = call(partial(needed.reduce, rows), needed.summands.arguments(values))
        for name, floats in unchecked.items():
            if not any(is_finite(floats) for is_finite in finite):
                self._domains[name].validate(name, floats, start)
        if evidence:
            found |= Count(ROWS).reduce(rows)
            if table.for_evidence:
                found |= _reduce_for_evidence(table.for_evidence, rows, values, found[ROWS])
        return found


def _reduce_for_evidence(sums: Reductions, rows: Rows, values: Namespace, count: Any) -> Namespace:
    """Sums that the evidence will cancel, such as large log factorials, are in double-double."""
    arguments = sums.summands.arguments(values)
    found, _ = call(partial(sums.reduce, rows), arguments)
    if any(np.any(abs(total) > CANCELLATION * count) for total in found.values()):
        return sums.reduce(rows, *map(to_double_double, arguments))[0]
    return found


def _by_halves(
    block: Callable[[int, int], Namespace],
    kinds: tuple[Kind, ...],
    start: int,
    stop: int,
    step: int,
) -> Namespace:
    """Blocks merged pairwise, so that rounding grows only with the log of their number."""
    if stop - start <= step:
        return block(start, stop)
    middle = start + step * math.ceil((stop - start) / step / 2)
    halves = (_by_halves(block, kinds, *ends, step) for ends in ((start, middle), (middle, stop)))
    return merge(kinds, *halves)
