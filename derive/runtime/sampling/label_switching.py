"""Which labels are exchangeable, and views of the draws that exchanging them does not change.

Two labels are exchangeable if the joint density stays the same when they trade places, together
with the elements and components that they pick (Redner and Walker, 1984). That is tried at one
state, which a density without the symmetry passes only by coincidence. Chains are then compared
by order statistics over the labels, and by which rows share a label.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, combinations, islice
from typing import NamedTuple

import numpy as np

from ..linalg.batched import Array
from .gibbs_target import GibbsTarget
from .latents import Latent
from .r_hat import View
from .target import State

_MOST_TRIALS = 64  # of what changes with a pair of labels
_ROUNDING = 1e-11  # of a log density, relative to the sizes of its terms

Runs = list[list[int]]  # each is of consecutive labels that are exchangeable


class _Change(NamedTuple):
    """One thing that may happen to some latents when labels trade places.

    Attributes:
        apply: gives their new values, from a state and the new order of the labels.
        fold: gives a function of their draws that the change leaves alone.
    """

    names: tuple[str, ...]
    apply: Callable[[State, Array], State]
    fold: Callable[[Runs, Array], Array]
    is_certain: bool = False


@np.errstate(all="ignore")
def label_free_views(target: GibbsTarget, state: State, kept: list[str]) -> dict[str, View]:
    """A view for each name that exchanging labels changes. `state` is that of one chain."""
    folds: dict[str, list[View]] = {}
    for size in dict.fromkeys(filter(None, map(_size_of_labels, target.latents))):
        changes, runs, exchanged = _symmetry(target, state, size)
        for change in changes:
            for name in change.names:
                folds.setdefault(name, []).append(partial(change.fold, runs))
        for name in set(kept) & target.manifest.abbreviations.keys():
            before, *after = (target.abbreviation_at(name, x).ravel() for x in (state, *exchanged))
            if not all(np.allclose(before, each, atol=0) for each in after):
                is_shuffled = all(np.allclose(np.sort(before), np.sort(x), atol=0) for x in after)
                folds[name] = [_all_sorted if is_shuffled else np.ones_like]
    return {name: partial(_in_turn, views) for name, views in folds.items()}


def _size_of_labels(latent: Latent) -> str | None:
    return latent.domain.codes or ("2" if latent.is_label else None)


def _symmetry(
    target: GibbsTarget, state: State, size: str
) -> tuple[list[_Change], Runs, list[State]]:
    """What changes with the labels, which of them are exchangeable, and the exchanged states."""
    count = 2 if size == "2" else target.given.sizes[size]
    terms, possible = target.log_factors(state).values(), list(_changes(target, size, count))
    log_joint, slack = sum(terms), _ROUNDING * (1 + sum(map(abs, terms)))
    certain, others = ([c for c in possible if c.is_certain == flag] for flag in (True, False))
    subsets = chain.from_iterable(combinations(others, n) for n in range(len(others) + 1))
    trials = [[*certain, *subset] for subset in islice(subsets, _MOST_TRIALS)]
    runs: Runs = [[0]]
    exchanged: list[State] = []

    def if_symmetric(trial: list[_Change], order: Array) -> State | None:
        moved = state
        for change in trial:
            moved = moved | change.apply(moved, order)
        return moved if abs(sum(target.log_factors(moved).values()) - log_joint) < slack else None

    for label in range(1, count):
        if label == 3 and len(runs) == 1:
            # Two reflections make a rotation, and with one exchange that makes every order.
            reflections = np.arange(count)[::-1], -np.arange(count) % count
            if all(if_symmetric(trials[0], order) for order in reflections):
                return trials[0], [list(range(count))], exchanged
        order = np.r_[: label - 1, label, label - 1, label + 1 : count]
        for trial in trials:
            if moved := if_symmetric(trial, order):
                trials, exchanged = [trial], [*exchanged[:1], moved]
                runs[-1].append(label)
                break
        else:
            runs.append([label])
    return trials[0] if exchanged else [], runs, exchanged


def _changes(target: GibbsTarget, size: str, count: int) -> Iterator[_Change]:
    """Labels take their new numbers, and elements along their size follow. Components may too.

    With two labels a probability may become its complement, and two latents may trade values.
    """
    drawn = [z for z in target.latents if z.label not in target.recorded]
    for z in drawn:
        names, domain = (z.label,), z.domain
        if _size_of_labels(z) == size:
            yield _Change(names, partial(_renumbered, z.label), _shared_labels, is_certain=True)
        axes = [k for k, each in enumerate(domain.plates + domain.shape, 1) if each == size]
        for axis in axes:
            is_index = axis <= len(domain.plates) and not size.isdigit()
            yield _Change(
                names, partial(_reordered, z.label, axis), partial(_sorted, axis), is_index
            )
        if count == 2 and not (domain.whole or z.event) and 0 <= domain.low < domain.high <= 1:
            yield _Change(names, partial(_complement, z.label), lambda _, p: np.minimum(p, 1 - p))
    for one, other in combinations((z for z in drawn if not z.domain.whole), 2):
        if (
            size == "2"
            and one.shape(1) == other.shape(1)
            and vars(one.domain) == vars(other.domain)
        ):
            pair = one.label, other.label
            yield _Change(pair, partial(_traded, *pair), lambda _, draws: np.ones_like(draws))


def _renumbered(name: str, state: State, order: Array) -> State:
    return {name: order[state[name].astype(int)].astype(float)}


def _reordered(name: str, axis: int, state: State, order: Array) -> State:
    return {name: state[name].take(order, axis)}


def _complement(name: str, state: State, _order: Array) -> State:
    return {name: 1 - state[name]}


def _traded(one: str, other: str, state: State, _order: Array) -> State:
    return {one: state[other], other: state[one]}


def _shared_labels(_runs: Runs, draws: Array) -> Array:
    """Whether each row has the label of the row before."""
    rows = draws.reshape(*draws.shape[:2], -1)
    return (rows == np.roll(rows, 1, -1)).reshape(draws.shape)


def _sorted(axis: int, runs: Runs, draws: Array) -> Array:
    """The draws in order along one of a state's axes, within each run of labels."""
    return np.concatenate([np.sort(draws.take(run, axis + 1), axis + 1) for run in runs], axis + 1)


def _all_sorted(draws: Array) -> Array:
    return np.sort(draws.reshape(*draws.shape[:2], -1))


def _in_turn(views: list[View], draws: Array) -> Array:
    for view in views:
        draws = view(draws)
    return draws
