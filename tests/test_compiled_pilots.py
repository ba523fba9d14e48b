"""The search for starts in a sampler's loops, which run here as plain Python."""

import numpy as np
import pytest
from test_gibbs import compiled
from test_starts import two_modes

from derive.runtime.sampling import compiled_chains
from derive.runtime.sampling.compiled_pilots import CompiledTarget
from derive.runtime.sampling.gibbs_target import GibbsTarget

pytest.importorskip("numba")

PUMPS = "beta ~ Gamma(2, rate=1); lam[i] ~ Gamma(2, rate=beta); y[i] ~ Poisson(lam[i] * t[i])"


@pytest.fixture(autouse=True)
def as_plain_python(monkeypatch):
    monkeypatch.setattr(compiled_chains, "compiled", lambda function, _: function)


@pytest.fixture
def on_numpy(monkeypatch):
    """The number of pilots in each sweep that NumPy makes."""
    counts, sweep = [], GibbsTarget.sweep

    def counted(self, state, *args, **options):
        counts.append(len(state["beta"]))
        return sweep(self, state, *args, **options)

    monkeypatch.setattr(GibbsTarget, "sweep", counted)
    return counts


def trail(beta, held, t=1.0):
    target = CompiledTarget(compiled(PUMPS)()._target({"y": [3], "t": [t]}))
    state = {"beta": np.array(beta), "lam": np.ones((len(beta), 1))}
    return list(target.trail(state, np.random.default_rng(0), held, 3))


@pytest.mark.parametrize(("pairs", "near"), [(35, 20), (17, 2)])
def test_chains_start_in_the_mode_that_holds_the_mass(pairs, near):
    options = {"chains": 1, "warmup": 0, "draws": 400, "random_state": 0, "backend": "numba"}
    draws, exact = two_modes(pairs, **options)
    assert exact == pytest.approx(near, abs=0.3)
    assert draws.mean() == pytest.approx(exact, abs=0.3 * draws.std())


def test_a_held_latent_stays_and_the_others_adapt_to_it(on_numpy):
    end = trail([1e9, 1e9], {"beta": np.array([True, False])})[-1].state
    assert end["beta"][0] == 1e9 and end["lam"][0] < 1e-7
    assert end["beta"][1] < 100 and end["lam"][1] > 1e-3
    assert not on_numpy


def test_a_pilot_that_fails_is_swept_again_on_numpy(on_numpy):
    ends = trail([1.0, 1e-320], {}, t=1e-320)
    assert on_numpy == [1, 1, 1]
    assert ends[0].failed.tolist() == [False, True] and not ends[-1].failed.any()
    assert all(np.isfinite(values).all() for end in ends for values in end.state.values())
