"""The base of every generated variational model: what users call."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterator
from numbers import Real
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from ..core.archive import Record, read_record
from ..core.calling import Namespace
from ..core.plain import from_plain
from ..data.inputs import Given
from ..data.keeping_rows import KeepsRows
from ..distributions.base import Seed
from ..sampling.options import Init, Progress, check_count, check_init
from .ascent import Ascent, Formulas
from .fit import Fit
from .manifest import FitManifest
from .posterior import describe_latents
from .starts import NOISE_SCALES, may_have_products, read_init, started

_RESTARTS = 8  # for a model with labels
# Starts are compared once their bounds rise this slowly, and only the best one goes on.
_PILOT_TOLERANCE = 1e-6
_PILOT_ITERATIONS = 200


class ConvergenceWarning(RuntimeWarning):
    """A variational fit ran out of iterations while its bound was still rising."""


class Variational(KeepsRows):
    """A model with its constants, ready to approximate the posterior of any data.

    A generated class gives the `_manifest`, the class of its fits, and a `fit` whose keywords are
    its own columns.
    """

    _manifest: ClassVar[FitManifest]
    _fit_class: ClassVar[type[Fit]]
    _kind = "variational model"

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Any:
        """The fit that `save` wrote. No code in the file is run.

        Raises:
            ValueError: the file is another model's, is damaged, or has a newer format.
        """
        return cls._from_record(read_record(Path(path).read_bytes()))

    @classmethod
    def _from_record(cls, record: Record) -> Fit:
        """Pickles of fits call this method by name."""
        cls._check_record(record, "variational fit")
        model = cls.__new__(cls)
        model.__setstate__(record["prior"])
        kept = {key: from_plain(record[key]) for key in ("sizes", "labels")}
        given = model._given._replace(**kept)
        return cls._fit_class(
            model, given, from_plain(record["parameters"]), record["history"], record["converged"]
        )

    @np.errstate(all="ignore")
    def _fit(
        self,
        data: Namespace,
        *,
        random_state: Seed,
        init: Init,
        restarts: int | None,
        iterations: int,
        tolerance: float,
        progress: Progress,
    ) -> Any:
        manifest = self._manifest
        if restarts is None:
            restarts = 1 if init else _usual_restarts(manifest)
        _check_options(init, restarts, iterations, tolerance)
        rng, (given, formulas) = np.random.default_rng(random_state), self._with_data(data)
        latents = describe_latents(manifest, given.sizes)
        points = read_init(manifest.align_latents(given, init or {}), latents)
        pilot = min(iterations, _PILOT_ITERATIONS) if restarts > 1 else 0
        total, report = (restarts - 1) * pilot + iterations, progress or (lambda *_: None)
        best = None
        for attempt in range(restarts):
            ascent = started(formulas, latents, points, attempt, rng)
            for count in _iterate(ascent, pilot, max(tolerance, _PILOT_TOLERANCE)):
                report(attempt * pilot + count, total)
            if best is None or ascent.history[-1] > best.history[-1]:
                best = ascent
        assert best
        for count in _iterate(best, iterations, tolerance):
            report(total - iterations + max(count, pilot), total)
        report(total, total)
        if not (converged := best.has_converged(tolerance)):
            warnings.warn(
                f"the bound was still rising after {iterations} iterations, so the fit is not "
                "final: raise iterations= or tolerance=",
                ConvergenceWarning,
                stacklevel=4,
            )
        return self._as_fit(given, best, converged)

    def _with_data(self, data: Namespace) -> tuple[Given, Formulas]:
        manifest = self._manifest
        given = manifest.read_data(type(self).__name__, self._given, data, new_levels=True)
        return given, Formulas(manifest, manifest.arguments(given), given.sizes)

    def _as_fit(self, given: Given, ascent: Ascent, converged: bool) -> Fit:
        """A fit keeps none of the data."""
        parameters = tuple(
            {name: ascent.state[name] for name in ascent.parameters[factor]}
            for factor in self._manifest.factors
        )
        kept = given._replace(values=self._given.values)
        return self._fit_class(self, kept, parameters, np.array(ascent.history), converged)

    @np.errstate(all="ignore")
    def _at(self, parameters: tuple[Namespace, ...], data: Namespace) -> Fit:
        """The approximation that has these parameters, with its bound, for a check to nudge."""
        given, formulas = self._with_data(data)
        ascent = Ascent(formulas, {})
        for factor, own in zip(self._manifest.factors, parameters, strict=True):
            ascent.set(factor, from_plain(own))
        ascent.history.append(sum(ascent.bound_terms()))
        return self._as_fit(given, ascent, converged=False)


def _usual_restarts(manifest: FitManifest) -> int:
    if any(factor.values for factor in manifest.factors):
        return _RESTARTS
    return len(NOISE_SCALES) if may_have_products(manifest) else 1


def _iterate(ascent: Ascent, iterations: int, tolerance: float) -> Iterator[int]:
    """Iterate until it converges or has made that many, and give their count after each."""
    while len(ascent.history) < iterations and not ascent.has_converged(tolerance):
        ascent.iterate()
        yield len(ascent.history)


def _check_options(init: Any, restarts: Any, iterations: Any, tolerance: Any) -> None:
    check_init(init)
    check_count("restarts", restarts)
    check_count("iterations", iterations)
    if not isinstance(tolerance, Real) or not 0 <= float(tolerance) < 1:
        raise ValueError(f"tolerance must be a number from 0 to below 1, not {tolerance!r}")
