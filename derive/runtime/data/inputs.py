"""Reading the constants and data of a model that keeps its rows, as a sampler does.

In the formulas, a name that has indices is an array with the axes (its indices, chains), before
any of its own. The chains' axis has length 1 where they all share the values.
"""

import copy
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import as_numbers, as_points, first_false, subscript
from ..core.calling import Formula, Namespace, check_keywords, require
from ..core.domains import Domain, Sizes
from ..core.labels import Axes, align, remember
from ..linalg import linear
from ..linalg.batches import Array
from ..special.double_double import Value
from .levels import as_codes, find_levels, levels_in

_BROKEN = "the {source} must have {{rule}}, which fails{{where}}"


class Given(NamedTuple):
    """Valid inputs as the formulas take them, with the sizes and labels that they reveal."""

    values: Namespace
    sizes: Sizes
    labels: Axes


@dataclass(frozen=True, kw_only=True)
class Inputs:
    """What a generated class declares of its model's names, each as a Python argument spells it.

    Attributes:
        columns: the observed names and the covariates.
        missing: the observed names in which NaN is a value that was not seen.
        conditions: functions that say, for each further rule, whether it holds.
        spelling: the model's own spelling, where that is not a Python argument's.
    """

    constants: Mapping[str, Domain]
    columns: Mapping[str, Domain]
    observed: tuple[str, ...]
    latents: Mapping[str, Domain] = field(default_factory=dict)
    missing: tuple[str, ...] = ()
    conditions: tuple[Callable[..., Mapping[str, Value]], ...] = ()
    spelling: Mapping[str, str] | None = None

    def spell(self, name: str) -> str:
        return (self.spelling or {}).get(name, name)

    @cached_property
    def coded(self) -> dict[str, str]:
        """The size that each input of codes counts up to."""
        inputs = {**self.constants, **self.columns}
        return {name: domain.codes for name, domain in inputs.items() if domain.codes}

    def read_constants(self, raw: Mapping[str, Any]) -> Given:
        raw, labels = align(raw, _axes_of(self.constants))
        stated = {size: int(size) for size in self._sizes if size.isdigit()}
        given = Given({}, stated, remember(labels))
        for name in sorted(self.constants, key=lambda name: name not in self._sizes):
            array, domain = as_numbers(name, raw[name]), self.constants[name]
            if array.ndim > len(domain.plates) + domain.rank:
                raise ValueError(
                    f"{name} has shape {array.shape}, but this model takes one value of each "
                    f"constant. For a value in each row, write {name}[i] in the model"
                )
            given.values[name] = _read(name, domain, array, given.sizes, {}, constant=True)
            if name in self._sizes:
                given.sizes[name] = int(given.values[name])
        self._check_conditions(given, "constants", indexed=False)
        return given

    def plain_constants(self, given: Given) -> dict[str, Any]:
        """Copies of the constants as users give them, by their names in the model."""
        plain = {}
        for name, domain in self.constants.items():
            array = np.array(linear.unwrap(given.values[name], domain.rank))
            array = array.squeeze(len(domain.plates)) if array.ndim > domain.rank else array
            plain[self.spell(name)] = array if array.ndim else float(array)
        return plain

    def plain_columns(self, given: Given) -> dict[str, Array]:
        """The data with the axes (its indices, its own), by their names in the model."""
        plain = {}
        for name, domain in self.columns.items():
            plates, own = ([given.sizes[s] for s in axes] for axes in (domain.plates, domain.shape))
            array = linear.unwrap(given.values[name], domain.rank)
            array = np.broadcast_to(array, (*plates, 1, *own)).squeeze(len(plates))
            whole = domain.whole and name not in self.missing
            plain[self.spell(name)] = array.astype(int if whole else float)
        return plain

    def read_data(
        self,
        caller: str,
        constants: Given,
        raw: Mapping[str, Any],
        chains: int | None = None,
        *,
        new_levels: bool = False,
        coded: Mapping[str, str] | None = None,
    ) -> Given:
        """The constants and the data together. If `chains` is set, each may have its own data.

        Strings and categoricals are read by the levels among the constants' labels, which a fit
        may have added for its `coded` columns. Only `new_levels` lets the data bring their own.
        """
        check_keywords(caller, dict(raw), self.columns, self.columns)
        if new_levels:
            constants = self._with_levels(constants, raw)
        levels = levels_in(constants.labels, coded or self.coded)
        aligned, labels = align(raw, _axes_of(self.columns), constants.labels)
        raw = dict(aligned) | {
            name: as_codes(name, raw[name], aligned[name], levels.get(size))
            for name, size in self.coded.items()
            if name in raw
        }
        given = Given(dict(constants.values), dict(constants.sizes), labels)
        sources: dict[str, str] = {}
        for name, domain in self.columns.items():
            gapped = name in self.missing
            array = (as_points if gapped else as_numbers)(name, raw[name])
            if array.size and array.ndim == domain.rank and (domain.rank or name in self.observed):
                array = array[(None,) * len(domain.plates)]  # one observation
            given.values[name] = _read(
                name, domain, array, given.sizes, sources, chains=chains, gapped=gapped
            )
        self._read_codes(given)
        if unknown := [size for size in self._sizes if size not in given.sizes]:
            raise ValueError(f"the size {unknown[0]} is not known: no constant or row has it")
        for name, domain in self.columns.items():
            if given.values[name] is None:
                given.values[name] = _no_rows(domain, given.sizes)
        self._check_conditions(given, "data")
        return given

    def _with_levels(self, constants: Given, raw: Mapping[str, Any]) -> Given:
        """The constants with the levels of some columns, and the sizes that those give."""
        sizes, found = dict(constants.sizes), find_levels(raw, self.coded)
        for name, size, _, levels in found:
            inputs = {**self.constants, **self.columns}.values()
            is_paired = any(size in domain.plates + domain.shape for domain in inputs)
            known = sizes.setdefault(str(size), len(levels))
            if known < len(levels) or (known > len(levels) and is_paired):
                raise ValueError(
                    f"{name} has {len(levels)} levels, but {size} is {known}. To say which level "
                    "is which where some have no rows, give a categorical that lists them all"
                )
        return constants._replace(sizes=sizes, labels=remember(found, constants.labels))

    def align_latents(self, given: Given, values: Mapping[str, Any]) -> Mapping[str, Any]:
        """Users' values of latents, in the order of the labels on the constants and the data."""
        axes = {self.spell(name): axes for name, axes in _axes_of(self.latents).items()}
        return align(values, axes, given.labels)[0]

    def arguments(self, given: Given) -> Namespace:
        """All that a formula may ask for. Only the size of a vector or a matrix is an `int`."""
        whole = {size for domain in self._domains for size in (*domain.shape, domain.codes)}
        sizes = given.sizes.items()
        return given.values | {size: n if size in whole else np.float64(n) for size, n in sizes}

    @property
    def _domains(self) -> list[Domain]:
        return [*self.constants.values(), *self.columns.values(), *self.latents.values()]

    @cached_property
    def _sizes(self) -> list[str]:
        sizes = (size for each in self._domains for size in (*each.plates, *each.shape, each.codes))
        return list(filter(None, sizes))

    def _read_codes(self, given: Given) -> None:
        """Hold each column of codes to its size. One that nothing else gives is what they need."""
        inputs = {**self.constants, **self.columns}
        coded = {name: size for name, size in self.coded.items() if given.values[name] is not None}
        for size in set(coded.values()) - given.sizes.keys():
            columns = (given.values[name] for name in coded if coded[name] == size)
            given.sizes[size] = 1 + max(int(np.nanmax(codes, initial=0)) for codes in columns)
        for name, size in coded.items():
            codes = given.values[name]
            if not np.all(within := np.logical_not(codes >= given.sizes[size])):
                where = first_false(within)
                bound = size if size.isdigit() else f"{size} = {given.sizes[size]}"
                raise ValueError(
                    f"{name}{subscript(where[: len(inputs[name].plates)])} is {codes[where]:g}, "
                    f"but codes count from 0 and must be below {bound}"
                )
            given.values[name] = codes if name in self.missing else codes.astype(np.intp)

    def within_sizes(self, name: str, sizes: Sizes) -> Domain:
        """A latent's domain, which for a label ends where its codes do."""
        domain = copy.copy(self.latents[name])
        if domain.codes:
            domain.low, domain.high = 0.0, sizes[domain.codes] - 1.0
        return domain

    @np.errstate(all="ignore")
    def _check_conditions(self, given: Given, source: str, indexed: bool = True) -> None:
        """Apply each rule whose values are known by now. Codes count only if `indexed`."""
        unchecked = {name for name, each in self.constants.items() if each.codes and not indexed}
        known = {name: x for name, x in self.arguments(given).items() if name not in unchecked}
        for formula in map(Formula, self.conditions):
            if known.keys() >= set(formula.names):
                rules = self._rules(formula, known).items()
                in_all_chains = {rule: np.all(np.atleast_1d(holds), -1) for rule, holds in rules}
                require(in_all_chains, _BROKEN.format(source=source))

    def _rules(self, formula: Formula, known: Namespace) -> dict[str, Any]:
        """Whether each rule holds. In a gap it need only hold at one end of the name's range.

        The rules on a vector with gaps have a formula to themselves, and don't apply in its gaps.
        """
        gapped = {name: self.columns[name] for name in self.missing if name in formula.names}
        rules: dict[str, Any] = {}
        for ends in product(*((domain.low, domain.high) for domain in gapped.values())):
            filled = {
                name: domain.wrap(np.nan_to_num(linear.unwrap(known[name], domain.rank), nan=end))
                for (name, domain), end in zip(gapped.items(), ends, strict=True)
            }
            found = formula.evaluate(known | filled)
            rules = {rule: holds | found[rule] for rule, holds in rules.items()} or found
        for name in (name for name, domain in gapped.items() if domain.rank == 1):
            gaps = np.isnan(linear.unwrap(known[name], 1)).any(-1)
            rules = {rule: holds | gaps for rule, holds in rules.items()}
        return rules


def _axes_of(domains: Mapping[str, Domain]) -> dict[str, tuple[str, ...]]:
    return {name: domain.plates + domain.shape for name, domain in domains.items()}


def _read(
    name: str,
    domain: Domain,
    array: Array,
    sizes: Sizes,
    sources: dict[str, str],
    *,
    chains: int | None = None,
    constant: bool = False,
    gapped: bool = False,
) -> Value:
    """One valid input, or None for an empty list, whose shape only the other inputs can give.

    `sizes` gains those of the input's axes, and `sources` the name that each one came from.
    """
    depth = len(domain.plates)
    if depth and array.shape == (0,):
        _bind_plates(name, domain.plates[:1], array.shape, sizes, sources)
        return None
    leading = domain.bind(name, array, sizes)
    seen = _filled(name, domain, array, sizes) if gapped else array
    domain.validate(name, seen, constant=constant)
    if not leading:  # the same for every row
        return domain.wrap(np.array(array, float)) if domain.rank else np.float64(array)
    if len(leading) < depth:
        axes = ", ".join(domain.plates + domain.shape)
        raise ValueError(f"{name} has shape {array.shape}, but must have the axes ({axes})")
    if leading[depth:] not in ([()] if chains is None else [(), (1,), (chains,)]):
        raise ValueError(
            f"each row of {name} has the extra axes {leading[depth:]}, but this model takes one "
            "data set"
        )
    _bind_plates(name, domain.plates, leading, sizes, sources)
    shape = (*leading[:depth], *(leading[depth:] or (1,)), *array.shape[len(leading) :])
    return domain.wrap(array.astype(float, copy=constant).reshape(shape))


def _filled(name: str, domain: Domain, array: Array, sizes: Sizes) -> Array:
    """Data with a harmless value in each gap. A vector's components go missing together."""
    gaps, own = np.isnan(array), tuple(range(-domain.rank, 0))
    if not (whole := gaps.any(own) == gaps.all(own)).all():
        raise ValueError(
            f"{name}{subscript(first_false(whole))} is only partly missing, but a row must be "
            "seen whole or not at all: give its components draws of their own"
        )
    example = domain.example(sizes)
    return np.where(gaps, np.ceil(example) if domain.whole else example, array)


def _bind_plates(
    name: str,
    plates: tuple[str, ...],
    shape: tuple[int, ...],
    sizes: Sizes,
    sources: dict[str, str],
) -> None:
    for size, length in zip(plates, shape, strict=False):
        if sizes.setdefault(size, length) != length:
            other = f"{sources[size]} has" if size in sources else f"{size} is"
            raise ValueError(
                f"names that share an index must have the same number of rows, but {name} has "
                f"{length} and {other} {sizes[size]}"
            )
        sources.setdefault(size, name)


def _no_rows(domain: Domain, sizes: Sizes) -> Value:
    plates, event = ([sizes[size] for size in axes] for axes in (domain.plates, domain.shape))
    return domain.wrap(np.empty((*plates, 1, *event)))
