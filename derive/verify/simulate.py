"""Draw a name from its statement, once for each chain and row."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ..records.model import Call, Draw, Improper
from . import grids
from .evaluate import Values, evaluate
from .raw_densities import RawDensity, log_density, support

Batch = tuple[int, ...]
Random = np.random.Generator


def can_simulate(draw: Draw) -> bool:
    """Any proper scalar density will do, but a vector or matrix needs a recipe."""
    source = draw.source
    if isinstance(source, Improper) or (isinstance(source, Call) and source.event is not None):
        return False
    if not draw.symbol.is_Matrix:
        return True
    return isinstance(source, Call) and source.family.builtin and source.family.name in _RECIPES


def simulate(draw: Draw, values: Values, batch: Batch, random: Random) -> np.ndarray:
    """Draws given the `values` of the names that the statement depends on."""
    symbol, source = draw.symbol, draw.source
    if isinstance(source, Call) and (recipe := _scalar_recipe(source)):
        return 1.0 * recipe(random, batch, *_first_parameters(source, values))
    if symbol.is_Matrix:
        assert isinstance(source, Call) and source.family.name
        args = {name: evaluate(arg, values) for name, arg in source.args.items()}
        return _RECIPES[source.family.name](random, batch, **args)
    return grids.draw(
        lambda x: log_density(draw, values | {symbol: x}), support(draw, values), batch, random
    )


def _scalar_recipe(call: Call) -> Callable[..., Any] | None:
    """NumPy's own generator for a common family, which is far quicker than a grid."""
    is_uncut = call.family.builtin and call.lower is None and call.upper is None
    return _SCALAR_RECIPES.get(call.family.name) if is_uncut else None


def _first_parameters(call: Call, values: Values) -> list[Any]:
    """The values of the parameters of the family's first spelling, in its order."""
    own = RawDensity.of(call, values).values
    if call.family.first is None:
        return [own[parameter] for parameter in call.family.params]
    first, formulas = call.family.first
    return [evaluate(formulas[parameter.name], own) for parameter in first.params]


def _categorical(random: Random, batch: Batch, p: Any) -> Any:
    return (p[..., :-1, 0].cumsum(-1) < random.random((*batch, 1))).sum(-1)


def _poisson(random: Random, batch: Batch, rate: Any) -> Any:
    """NaN where the count would be too large for NumPy."""
    return np.where(rate < 1e18, random.poisson(np.where(rate < 1e18, rate, 0), batch), np.nan)


def _matrix_normal(random: Random, batch: Batch, mean: Any, rowcov: Any, colcov: Any) -> Any:
    noise = random.standard_normal(batch + mean.shape[-2:])
    return mean + np.linalg.cholesky(rowcov) @ noise @ np.linalg.cholesky(colcov).mT


def _mv_normal(
    random: Random, batch: Batch, mean: Any, cov: Any = None, precision: Any = None
) -> Any:
    cov = np.linalg.inv(precision) if cov is None else cov
    return _matrix_normal(random, batch, mean, cov, np.eye(1))


def _wishart(random: Random, batch: Batch, df: Any, scale: Any) -> Any:
    """By Bartlett's decomposition."""
    size = scale.shape[-1]
    squares = random.chisquare(np.subtract.outer(df, np.arange(size)), (*batch, size))
    below = np.tril(random.standard_normal((*batch, size, size)), -1)
    factor = np.linalg.cholesky(scale) @ (below + np.sqrt(squares)[..., None] * np.eye(size))
    return factor @ factor.mT


def _inverse_wishart(random: Random, batch: Batch, df: Any, scale: Any) -> Any:
    inverse = np.linalg.inv(_wishart(random, batch, df, np.linalg.inv(scale)))
    return (inverse + inverse.mT) / 2


def _dirichlet(random: Random, batch: Batch, alpha: Any) -> Any:
    """A share that would round to 0 or 1, where it has no density, is the nearest float inside."""
    gammas = random.gamma(alpha, size=batch + alpha.shape[-2:])
    shares = gammas / gammas.sum(-2, keepdims=True)
    inside = np.clip(shares, np.finfo(float).tiny, np.nextafter(1, 0))
    return inside if alpha.shape[-2] > 1 else shares


def _multinomial(random: Random, batch: Batch, trials: Any, p: Any) -> Any:
    return 1.0 * random.multinomial(np.asarray(trials, dtype=int), p[..., 0], batch)[..., None]


_SCALAR_RECIPES: Mapping[str | None, Callable[..., Any]] = {
    "Normal": lambda random, batch, mean, sd: mean + sd * random.standard_normal(batch),
    "Gamma": lambda random, batch, shape, rate: random.standard_gamma(shape, batch) / rate,
    "InverseGamma": lambda random, batch, shape, scale: scale / random.standard_gamma(shape, batch),
    "Exponential": lambda random, batch, rate: random.standard_exponential(batch) / rate,
    "Beta": lambda random, batch, a, b: random.beta(a, b, batch),
    "Uniform": lambda random, batch, lower, upper: lower + (upper - lower) * random.random(batch),
    "Bernoulli": lambda random, batch, p: random.random(batch) < p,
    "Binomial": lambda random, batch, n, p: random.binomial(np.asarray(n, dtype=int), p, batch),
    "Poisson": _poisson,
    "Categorical": _categorical,
}

_RECIPES: Mapping[str | None, Callable[..., Any]] = {
    "MvNormal": _mv_normal,
    "MatrixNormal": _matrix_normal,
    "Wishart": _wishart,
    "InverseWishart": _inverse_wishart,
    "Dirichlet": _dirichlet,
    "Multinomial": _multinomial,
}
