"""A generated sampler's formulas with its inputs, to be evaluated at any number of states."""

import math
from collections.abc import Callable, Iterable

import numpy as np

from ..core.calling import Formula, Namespace
from ..core.domains import Domain
from ..data.inputs import Given
from ..distributions.base import Shape
from ..linalg import linear
from ..linalg.batched import Array
from .latents import Latent
from .manifest import SamplerManifest
from .target import State, batches, chains_in


class Formulas:
    """Latents and abbreviations go by their names in the model.

    Attributes:
        latents: in the order of a sweep.
        rows: of all the data.
        state_size: how many numbers one chain's latents are.
        sweep_size: the same, plus the rows that each sweep reads again.
    """

    def __init__(self, manifest: SamplerManifest, given: Given) -> None:
        self.manifest, self.given, self.known = manifest, given, manifest.arguments(given)
        self.known |= {
            new: self.known[k] for k, new in manifest.recorded.items() if k in self.known
        }
        self.latents = [
            self.described(name, manifest.within_sizes(name, given.sizes))
            for name in manifest.latents
        ]
        self.rows = self._rows_of(manifest.columns)
        self.state_size = sum(math.prod(latent.shape(1)) for latent in self.latents)
        swept = manifest.columns.keys() & manifest.swept_columns
        self.sweep_size = self.state_size + self._rows_of(swept)

    def described(self, name: str, domain: Domain) -> Latent:
        return Latent.of(name, domain, self.manifest, self.given.sizes)

    def described_abbreviation(self, label: str) -> Latent:
        """An abbreviation with the lengths of its axes, which its value at any state shows."""
        depth, sizes = len(self.manifest.abbreviations[label].plates), self.given.sizes
        state = {
            z.label: np.broadcast_to(z.domain.example(sizes), z.shape(1)) for z in self.latents
        }
        shape = self.abbreviation_at(label, state).shape[1:]
        return Latent(label, label, Domain(), shape[:depth], shape[depth:])

    def lengths(self, sizes: tuple[str, ...]) -> Shape:
        return tuple(self.given.sizes[size] for size in sizes)

    def values_at(self, state: State) -> Namespace:
        """All that a formula may ask for, but for any latents that the state lacks."""
        present = (latent for latent in self.latents if latent.label in state)
        return self.known | {z.name: z.to_formulas(state[z.label]) for z in present}

    def gaps(self, name: str) -> Array:
        """Whether each row of an observed name is missing, with the axes (its indices, chains)."""
        rank = self.manifest.columns[name].rank
        return np.isnan(linear.unwrap(self.known[name], rank)).any(tuple(range(-rank, 0)))

    def with_data(self, state: State) -> State:
        """A state whose names with gaps have their data everywhere else."""
        gapped = (z for z in self.latents if z.name in self.manifest.missing and z.label in state)
        return state | {
            z.label: z.from_formulas(z.filled(self.known[z.name], z.to_formulas(state[z.label])))
            for z in gapped
        }

    def needed_by(self, inputs: Iterable[str], state: State) -> State:
        """The part of a state that is among some inputs. If none is, any part will do."""
        names = set(inputs)
        labels = [z.label for z in self.latents if z.name in names and z.label in state]
        if not state:
            raise ValueError("the draws hold none of the model's latents: keep them")
        return {label: state[label] for label in labels or list(state)[:1]}

    @np.errstate(all="ignore")
    def abbreviation_at(self, label: str, state: State) -> Array:
        """An abbreviation's values, with the axes (chains, its indices, its own)."""
        function, plates, rank = self.manifest.abbreviations[label]
        value = linear.unwrap(Formula(function).evaluate(self.values_at(state)), rank)
        own = np.shape(value)[np.ndim(value) - rank :]
        whole = np.broadcast_to(value, (*self.lengths(plates), chains_in(state), *own))
        return np.moveaxis(whole, len(plates), 0)

    def abbreviate(self, label: str, draws: State, room: Array) -> None:
        """Put an abbreviation's value at each of the draws in `room`."""
        needed = self.needed_by(Formula(self.manifest.abbreviations[label].function).names, draws)
        fill({label: room}, needed, lambda state: {label: self.abbreviation_at(label, state)})

    def _rows_of(self, columns: Iterable[str]) -> int:
        tables = {self.manifest.columns[name].plates for name in columns}
        return sum(math.prod(self.lengths(plates)) for plates in tables)


def fill(rooms: State, draws: State, compute: Callable[[State], State]) -> None:
    """Fill arrays with a function of each draw, which takes a batch of them as if they were chains.

    All the arrays begin with the axes (chains, draws).
    """
    chains, length = next(iter(draws.values())).shape[:2]
    size = sum(math.prod(array.shape[2:]) for array in (*rooms.values(), *draws.values()))
    for batch in batches(chains * length, size):
        places = np.divmod(np.arange(batch.start, batch.stop), length)
        state = {name: values[places].astype(float, copy=False) for name, values in draws.items()}
        for name, values in compute(state).items():
            rooms[name][places] = values
