"""Which back end makes a sampler's sweeps.

The choice rests on sizes alone, and never on a clock or on what is in the cache, so that the same
call with the same seed gives the same draws every time.
"""

from importlib.util import find_spec

from .alternating_chains import AlternatingChains
from .chains import Chains
from .compiled_chains import CompiledChains
from .compiled_pilots import CompiledTarget
from .gibbs_target import GibbsTarget
from .options import Backend

# Roughly what NumPy takes, in seconds: to move a scalar latent and any other, to take a slice step,
# and for a number.
_MOVE, _ARRAY_MOVE, _SLICE, _NUMBER = 3e-5, 2e-4, 1e-3, 1e-7
_STEP = 1e-5  # and for one step along a chain of labels, forwards and backwards
_WEIGHT = 5e-6  # and what plain Python takes for one value of one row of a label of scalars
_WORTH_COMPILING = 2.0  # seconds: more than loading from the cache takes, and less than compiling
_WORTH_A_MOVE = 5.0  # seconds: about what compiling a collapsed label's move takes
_LARGEST_MATRIX = 64  # beyond this many columns, LAPACK is quicker than plain loops


def check_backend(backend: Backend) -> None:
    if backend not in ("numpy", "numba", None):
        raise ValueError(f"backend must be 'numpy', 'numba' or None, not {backend!r}")
    if backend == "numba" and not find_spec("numba"):
        raise ImportError("backend='numba' needs numba: pip install numba")


def runner_for(
    target: GibbsTarget, backend: Backend, chains: int, sweeps: int
) -> type[Chains] | type[CompiledChains]:
    """The kind of chains to run. A sampler that has no loops runs on NumPy, whatever is asked.

    It also tells the target whether to compile those of its moves that are functions of loops.
    """
    is_slow = backend is None and chains * sweeps * _seconds_in_python(target) > _WORTH_A_MOVE
    target.compiles_moves = backend == "numba" or (is_slow and bool(find_spec("numba")))
    if not (loops := target.manifest.loops) or backend == "numpy":
        return Chains
    with_loops = AlternatingChains if loops.on_numpy else CompiledChains
    if backend == "numba":
        return with_loops
    moves = (_ARRAY_MOVE if z.event or z.domain.whole else _MOVE for z in target.latents)
    calls = sum(moves) + _SLICE * len(loops.tuned) + _STEP * _steps_of_label_chains(target)
    seconds = sweeps * (calls + _NUMBER * chains * target.sweep_size)
    is_small = all(length <= _LARGEST_MATRIX for length in _dense_lengths(target))
    is_worth_it = seconds > _WORTH_COMPILING and is_small
    if not (is_worth_it and find_spec("numba")):
        return Chains
    target.compiles_moves = True  # the loops need them compiled, so the pilots may as well
    return with_loops


def target_for_pilots(target: GibbsTarget, runner: type) -> GibbsTarget:
    """The search for starts uses the run's back end. Collapsed labels compile their own moves."""
    is_compiled = runner is CompiledChains and not target.manifest.one_by_one
    return CompiledTarget(target) if is_compiled else target


def _seconds_in_python(target: GibbsTarget) -> float:
    """What one chain's sweep spends on the labels that move one by one, if it is not compiled."""
    domains = (z.domain for z in target.latents if z.name in target.manifest.one_by_one)
    values = sum(min(d.high - d.low + 1, target.rows) for d in domains)
    size = max([0, *_dense_lengths(target)])
    return _WEIGHT * (1 + 3 * size + size**2) * target.rows * values


def _steps_of_label_chains(target: GibbsTarget) -> int:
    """Labels that depend on earlier rows are filtered one row after another."""
    whole = {z.name: z for z in target.latents if z.domain.whole}
    return sum(
        length
        for factor in target.manifest.factors
        if factor.name in whole
        for row, length in zip(factor.rows, whole[factor.name].indices, strict=False)
        if isinstance(row, slice) and row.start
    )


def _dense_lengths(target: GibbsTarget) -> list[int]:
    """The lengths of the vectors and matrices that take linear algebra."""
    return [n for z in target.latents if z.domain.structure != "simplex" for n in z.event]
