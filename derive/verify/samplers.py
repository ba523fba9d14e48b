"""Check a generated Gibbs sampler, through its public methods, against the raw statements."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..records.model import Model
from ..records.solution import Solution
from .arguments import boxed
from .balance import balance
from .designs import find_accepted_design
from .estimates import compare_draws
from .evaluate import Values
from .examples import Given, find_example
from .forward import can_simulate_model
from .geweke import chains_for, first_extreme, geweke
from .importance import sample
from .informative import informative_design
from .joint import JointDensity
from .keywords import by_name, constants_for, data_for, flat_state, with_draws, with_state
from .report import Comparison, Finding, Omission, Report, Undecided
from .simulate import Random
from .states import State

_FLAT_ROWS = 4  # with few rows, an error in the prior's terms is not swamped
_IMPORTANCE_CHAINS = 1000  # each runs through the sampler's default warm-up
_BALANCE_CHAINS = 200
_BALANCE_VALUES = 400_000  # chains times draws times the rows of all the statements
_MOST_DRAWS = 40
_WARMUPS = (100, 2000)


@np.errstate(all="ignore")
def check_sampler(
    solution: Solution,
    sampler_class: Callable[..., Any],
    constants: Given = None,
    data: Given = None,
    random_state: Any = 0,
) -> Report:
    """Test that a generated sampler's sweeps keep the model's joint distribution.

    If data are given, or the model can't be simulated, its draws on one data set are also compared
    with the raw posterior. Only the solution's model is read, so all kinds of move are alike.
    """
    trial = _SamplerTrial(solution.model, sampler_class, np.random.default_rng(random_state))
    try:
        example = trial.example(constants, data)
    except Undecided as doubt:
        return Report("Geweke's joint distribution test", doubt=str(doubt))
    report = with_state(Report(""), example.state).completed(trial.findings(example, bool(data)))
    return replace(report, method="; ".join(trial.methods) or "Geweke's joint distribution test")


@dataclass(frozen=True)
class _Example:
    """A sampler and data that it accepts. A flat model has them as `values` too."""

    sampler: Any
    state: State
    values: Values | None = None
    omissions: tuple[Omission, ...] = ()


@dataclass
class _SamplerTrial:
    """The tests of one generated class. `methods` gains the name of each one that is made."""

    model: Model
    sampler_class: Callable[..., Any]
    random: Random
    methods: list[str] = field(default_factory=list)

    def example(self, constants: Given, data: Given) -> _Example:
        model, random = self.model, self.random
        if model.is_flat:
            values, sampler = find_example(
                model, constants, data, lambda v: self._build(flat_state(model, v)), random
            )
            return _Example(sampler, flat_state(model, values), values)
        state, sampler, loops = find_accepted_design(model, constants, data, self._build, random)
        has_labels = any(latent.codes is not None for latent in model.having("latent"))
        if has_labels and not data and can_simulate_model(model):
            with suppress(Undecided, ValueError):
                design = informative_design(model, constants, random, loops)
                sampler, state = self._build(design), design
        refused = Omission("rows that use one element twice", "the sampler refuses them")
        return _Example(sampler, state, omissions=() if loops else (refused,))

    def findings(self, example: _Example, is_given: bool) -> Iterator[Finding]:
        small = self._small(example, is_given)
        yield from small.omissions
        try:
            joint = geweke(small.sampler, small.state, self.random)
        except Undecided as doubt:
            yield Omission("the joint distribution after sweeps", str(doubt))
            yield from self._on_one_data_set(example)
            return
        self.methods += [f"Geweke's joint distribution test, {chains_for(small.state):,} chains"]
        yield from joint
        if not is_given:
            yield Omission("draws from the default starts", "no data were given")
        elif _all_agree(joint):
            yield from self._on_one_data_set(example)

    def _small(self, example: _Example, is_given: bool) -> _Example:
        """A few rows for Geweke's test. Invented codes are more awkward than most given ones."""
        if example.values:
            return replace(example, state=flat_state(self.model, example.values, _FLAT_ROWS))
        if not is_given:
            return example
        constants = by_name(example.state, self.model.having("constant"))
        try:
            return self.example(constants, None)
        except (Undecided, ValueError):
            return example

    def _on_one_data_set(self, example: _Example) -> Iterator[Finding]:
        """Importance sampling sees distant peaks, but only balance serves in many dimensions."""
        if example.values:
            try:
                yield from self._by_importance(example.sampler, example.state, example.values)
                return
            except Undecided as doubt:
                yield Omission("the weights of distant peaks", str(doubt))
        else:
            yield Omission("the weights of distant peaks", "the test of balance takes short steps")
        yield from self._by_balance(example.sampler, example.state)

    def _by_importance(self, sampler: Any, state: State, values: Values) -> list[Finding]:
        """The last states of many chains are independent draws from the posterior."""
        model, found = self.model, []
        posterior = sample(JointDensity(model, model.draws, values), self.random, search=True)
        last = self._run(sampler, state, chains=_IMPORTANCE_CHAINS, draws=1)
        for v in model.having("latent"):
            drawn = boxed(v.symbol, last[v.name] if v.index else last[v.name][:, None])
            found += [*compare_draws(v.name, drawn, posterior.latents[v.symbol], posterior)]
        if not _all_agree(found) and any(latent.index for latent in model.having("latent")):
            raise Undecided(
                "the draws differ from importance sampling, which can miss part of a hierarchy; "
                "compare chains from different starts"
            )
        self.methods += [f"draws beside importance sampling, {_IMPORTANCE_CHAINS:,} chains"]
        return found

    def _by_balance(self, sampler: Any, state: State) -> list[Comparison]:
        """Chains that are still on their way are out of balance, so they get a second, long run."""
        affordable = _BALANCE_VALUES // (_BALANCE_CHAINS * state.row_count)
        draws = min(max(affordable, 1), _MOST_DRAWS)
        for warmup in _WARMUPS:
            drawn = self._run(sampler, state, chains=_BALANCE_CHAINS, draws=draws, warmup=warmup)
            states = with_draws(state, drawn)
            found = list(balance(states, _BALANCE_CHAINS, self.random))
            if _all_agree(found):
                break
            if name := first_extreme(states):
                raise Undecided(f"the posterior of {name} reaches beyond what floats can hold")
        self.methods += [f"balance of the draws under the raw density, {_BALANCE_CHAINS} chains"]
        return found

    def _build(self, state: State) -> Any:
        """A sampler with the state's constants, which has run on its data."""
        sampler = self.sampler_class(**constants_for(self.sampler_class, state))
        self._run(sampler, state, chains=1, draws=1, warmup=0)
        return sampler

    def _run(self, sampler: Any, state: State, **counts: int) -> dict[str, np.ndarray]:
        """The draws of one chain after those of another. Short runs need not have mixed."""
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            drawn = sampler.sample(**data_for(sampler, state), random_state=self.random, **counts)
        return {name: array.reshape(-1, *array.shape[2:]) for name, array in drawn.items()}


def _all_agree(findings: Iterable[Finding]) -> bool:
    return Report("").completed(findings).passed
