"""Prior-data conflict: how unusual the data's sufficient statistics are under the prior.

Data sets are simulated from the prior with the same covariates, and the real one joins them in a
batch. If the prior is true, nothing sets it apart, so its rank in any ordering is uniform.

The statistics are compared through the estimates that they lead to. That leaves out what says
nothing about the latents, such as the scatter when the variance is known.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from graphlib import TopologicalSorter
from numbers import Integral
from typing import Any

import numpy as np

from ..core.arrays import as_numbers
from ..core.calling import Namespace
from ..core.domains import Domain
from ..data.columns import ColumnGroup
from ..linalg.batches import IN_CACHE, Array, spans
from ..special.double_double import Value

Fit = Any  # a ClosedFormModel, whose module imports this one

_FEWEST_ROWS = 64  # in a block, so that merging its statistics costs less than finding them
_LARGEST = 1e100  # draws from a very vague prior are clipped to where their squares can be summed


def conflict(
    model: Fit, data: Namespace, by: Any, groups: int | None, replicates: int, random_state: Any
) -> Value:
    """The tail probability for each model of the batch."""
    _refuse(model, data, replicates)
    options = {"weights": None, "by": by, "groups": groups}
    prior, _ = model._receive(None, data, options, evidence=False)
    shape, rng = prior.batch_shape, np.random.default_rng(random_state)
    batch = shape if by is None else shape[1:]
    given = [table for table in prior._manifest.tables if table.observed[0] in data]
    tables = [(table, _columns(table, data, batch)) for table in given]
    found = np.ones(shape)
    for index in np.ndindex(shape):
        own = [(table, _of_one_model(columns, by, index)) for table, columns in tables]
        try:
            found[index] = _tail_probability(prior[index], own, replicates, rng)
        except np.linalg.LinAlgError:
            raise ValueError(
                "this prior is too vague to simulate: some of the matrices that it gives are "
                "singular in float64. Give it more degrees of freedom"
            ) from None
    return found if shape else float(found)


def _refuse(model: Fit, data: Namespace, replicates: int) -> None:
    if "weights" in data:
        raise ValueError(
            "conflict takes no weights, since weighted rows can't be simulated: check the rows "
            "unweighted, or repeat each one by its frequency"
        )
    if not isinstance(replicates, Integral) or replicates < 1:
        raise ValueError(f"replicates must be a whole number from 1, not {replicates!r}")
    if model._manifest.improper and not model._informed:
        raise ValueError(
            "an improper prior predicts nothing, so no data can conflict with it. Use a proper "
            "prior, or update with some rows first and check the rest"
        )
    for name in model._manifest.observed:
        if name in data and name not in model._manifest.likelihoods:
            raise ValueError(
                f"{model._spell(name)} is censored and can't be simulated, since the model does "
                "not say how rows come to be censored. Compare the prior with a vaguer one "
                "instead, by log_evidence or by the weights of a Mixture"
            )


def _columns(table: ColumnGroup, data: Namespace, batch: tuple[int, ...]) -> dict[str, Array]:
    """Views of valid columns that all have the axis of rows and every batch axis."""
    arrays = {name: as_numbers(name, data[name]) for name in table.columns}
    if any(array.shape == (0,) for array in arrays.values()):
        return dict.fromkeys(arrays, np.empty((0, *batch)))
    events = {name: x.shape[x.ndim - table.columns[name].rank :] for name, x in arrays.items()}
    length = next((len(x) for name, x in arrays.items() if x.shape != events[name]), 1)
    return {name: np.broadcast_to(x, (length, *batch, *events[name])) for name, x in arrays.items()}


def _of_one_model(columns: Namespace, by: Any, index: tuple[int, ...]) -> Namespace:
    if by is None:
        return {name: x[:, *index] for name, x in columns.items()}
    in_group = np.asarray(by) == index[0]
    return {name: x[np.broadcast_to(in_group, len(x)), *index[1:]] for name, x in columns.items()}


@np.errstate(all="ignore")
def _tail_probability(
    prior: Fit,
    tables: list[tuple[ColumnGroup, Namespace]],
    replicates: int,
    rng: np.random.Generator,
) -> float:
    draws = prior._draw((replicates,), rng)
    domains = prior._manifest.latents.items()
    latents = {name: domain.wrap(_clipped(draws[name], domain)) for name, domain in domains}
    fits = prior
    for table, columns in tables:
        for block in _blocks(columns, replicates):
            fits = fits.update(**_with_replicates(prior, table, block, latents, replicates, rng))
    return 1.0 if fits is prior else _rank_of_first(_tail_counts(prior, fits))


def _blocks(columns: Namespace, replicates: int) -> Iterator[Namespace]:
    length = min(map(len, columns.values()))
    width = sum(math.prod(x.shape[1:]) for x in columns.values())
    for span in spans(length, max(IN_CACHE // (replicates * width), _FEWEST_ROWS)):
        yield {name: x[span, None].astype(float) for name, x in columns.items()}


def _with_replicates(
    prior: Fit,
    table: ColumnGroup,
    block: Namespace,
    latents: Namespace,
    replicates: int,
    rng: np.random.Generator,
) -> Namespace:
    """A block of rows as a batch: the real data first, then a replicate for each of the draws."""
    likelihoods = {name: prior._manifest.likelihoods[name] for name in table.observed}
    parents = {name: likelihoods.keys() & formula.names for name, formula in likelihoods.items()}
    known = prior._state | latents | {name: table.columns[name].wrap(block[name]) for name in block}
    batch = block.copy()
    for name in TopologicalSorter(parents).static_order():
        domain, shape = table.columns[name], (len(block[name]), replicates)
        draws = _clipped(likelihoods[name].evaluate(known)._draw(rng, shape), domain)
        known[name], batch[name] = domain.wrap(draws), np.concatenate([block[name], draws], axis=1)
    return batch


def _clipped(draws: Array, domain: Domain) -> Array:
    """Draws as floats, moved inside an open end of their domain if they rounded to it."""
    low = 1 / _LARGEST if 0 < domain.low < 1 / _LARGEST else max(domain.low, -_LARGEST)
    return np.clip(draws, low, min(domain.high, _LARGEST), dtype=float)


def _estimates(fits: Fit) -> Iterator[tuple[str, Any, Array]]:
    """Each latent with its distribution and its estimate: the mean, if all the fits have one.

    Each is given the estimates before it, since a marginal may need an integral of integrals.
    """
    later: Namespace = {}
    for name, domain in reversed(fits._manifest.latents.items()):
        dist = fits._distribution(fits._manifest.link(name), later, fits.batch_shape)
        mean = dist.mean()
        estimate = mean if np.isfinite(mean).all() else dist.mode()
        later[name] = domain.wrap(estimate)
        yield name, dist, estimate


def _tail_counts(prior: Fit, fits: Fit) -> Array:
    """For each measure (axis 0) and each fit, how many of the fits are at least as extreme.

    An estimate is extreme at either end. So is a sample's largest or smallest value, which a bound
    in the prior can hide from the estimate. A low prior density finds estimates that lie between
    the prior's modes or across its correlations.
    """
    found = list(_estimates(fits))
    if_low = [prior._log_joint({name: estimate for name, _, estimate in found})]
    either = [fits._state[kind.name] for kind in fits._manifest.kinds if kind.is_extreme]
    for _, dist, estimate in found:
        if dist.circular:  # a circle has no ends, but opposed directions cancel
            if_low.append(np.broadcast_to(abs(dist._resultant()), estimate.shape))
        else:
            either.append(estimate)
    series = (row for x in either if np.ndim(x) for row in x.reshape(len(x), -1).T)
    two_sided = (2 * np.minimum(_at_most(row), _at_most(-row)) for row in series)
    return np.array([*map(_at_most, if_low), *two_sided])


def _at_most(values: Array) -> Array:
    return np.sort(values).searchsorted(values, side="right")


def _rank_of_first(counts: Array) -> float:
    """The share of fits that are at least as extreme as the first.

    Fits are ordered by their most extreme measure, then by their next, and so on. Counting in this
    one order allows for the number of measures and for their dependence.
    """
    ordered = np.sort(counts, axis=0)
    ahead = ordered - ordered[:, :1]
    deciding = np.take_along_axis(ahead, np.argmax(ahead != 0, axis=0)[None], axis=0)
    return float(np.mean(deciding <= 0))
