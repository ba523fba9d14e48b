"""Samplers as loops: exact answers, the choice of a back end, threads, errors and the cache."""

import _thread
import functools
import itertools
import signal
import subprocess
import sys
import threading
import types

import numpy as np
import pytest
from scipy import special, stats

from derive import gibbs
from derive.runtime.compiled import jit, variates
from derive.runtime.sampling import backends, compiled_chains

pytest.importorskip("numba")

RNG = np.random.default_rng(0)
X, Y, COUNTS = RNG.normal(1, 1, (6, 2)), RNG.normal(1, 1.5, 6), np.array([5, 7, 4, 1, 0, 2])
POINTS, SCALE = RNG.normal(1e6, 1, (6, 2)), np.array([[2, 0.7], [0.7, 1]])
PUMPS = "beta ~ Gamma(2, rate=1); lam[i] ~ Gamma(2, rate=beta); y[i] ~ Poisson(lam[i])"


@functools.cache
def sampler_class(model):
    return gibbs(model).compile()


def sample(model, constants=None, **options):
    sampler = sampler_class(model)(**constants or {})
    assert sampler._manifest.loops
    return sampler.sample(**{"backend": "numba", "random_state": 0, "draws": 10_000} | options)


def assert_mean(draws, expected):
    """Within five standard errors, found from the means of batches."""
    batches = draws.reshape(40, -1, *draws.shape[2:]).mean(1)
    assert np.all(abs(batches.mean(0) - expected) <= 5 * stats.sem(batches) + 1e-4)


def assert_on_grid(draws, grid, log_density):
    for power in 1, 2:
        assert_mean(draws**power, special.softmax(log_density) @ grid**power)


def log_beta_bernoulli(outcomes):
    return special.betaln(1 + sum(outcomes), 1 + len(outcomes) - sum(outcomes))


def test_pumps_match_quadrature():
    beta = np.linspace(1e-6, 8, 2000)
    logs = stats.nbinom.logpmf(COUNTS, 2, (beta / (1 + beta))[:, None]).sum(1)
    assert_on_grid(sample(PUMPS, y=COUNTS)["beta"], beta, logs + stats.gamma.logpdf(beta, 2))


@pytest.mark.parametrize("prior", ["Uniform(0, 1.2)", "HalfCauchy(1)"])
def test_a_group_sd_matches_quadrature(prior):
    group, s = np.array([0, 0, 2, 2, 3, 2]), np.geomspace(1e-4, 1.2 if "U" in prior else 60, 600)
    model = f"s ~ {prior}; a[j] ~ Normal(0, sd=s); y[i] ~ Normal(a[g[i]], sd=1)"
    same = group[:, None] == group
    logs = [stats.multivariate_normal(cov=np.eye(6) + each**2 * same).logpdf(Y) for each in s]
    logs += np.log(np.gradient(s)) - np.log1p(s**2) * ("Cauchy" in prior)
    assert_on_grid(np.sqrt(sample(model, y=Y, g=group)["s"]), np.sqrt(s), logs)


def test_a_change_point_matches_enumeration():
    model = "k ~ DiscreteUniform(1, 4); lam[j] ~ Gamma(1, rate=1); y[t] ~ Poisson(lam[t > k])"
    parts = [np.split(COUNTS, [k + 1]) for k in range(1, 5)]
    logs = [
        sum(special.gammaln(1 + y.sum()) - (1 + y.sum()) * np.log(1 + len(y)) for y in pair)
        for pair in parts
    ]
    assert_on_grid(sample(model, y=COUNTS)["k"], np.arange(1, 5), logs)


def test_labels_that_share_rows_match_enumeration():
    model = "B[k, l] ~ Beta(1, 1); z[v] ~ Categorical(w); y[e] ~ Bernoulli(B[z[a[e]], z[b[e]]])"
    a, b, y = np.array([[0, 1, 2, 3, 0, 3, 2], [1, 2, 0, 3, 3, 1, 1], [1, 1, 1, 0, 0, 0, 1]])
    labels = np.array(list(itertools.product(range(2), repeat=4)))
    logs = [
        np.log([0.3, 0.7])[z].sum()
        + sum(log_beta_bernoulli(y[2 * z[a] + z[b] == c]) for c in range(4))
        for z in labels
    ]
    z = sample(model, {"w": [0.3, 0.7]}, a=a, b=b, y=y)["z"]
    assert_mean(z * z[..., :1], special.softmax(logs) @ (labels * labels[:, :1]))


def test_a_hidden_markov_chain_matches_enumeration():
    model = """P[k] ~ Dirichlet(alpha); z[0] ~ Categorical(w); z[t] ~ Categorical(P[z[t-1]])
    y[t] ~ Poisson(rate[z[t]])"""
    constants = {"alpha": [1, 1], "w": [0.3, 0.7], "rate": np.array([2, 4])}
    paths = np.array(list(itertools.product(range(2), repeat=6)))
    logs = stats.poisson.logpmf(COUNTS, constants["rate"][paths]).sum(1)
    logs += np.log(constants["w"])[paths[:, 0]]
    logs += [sum(log_beta_bernoulli(z[1:][z[:-1] == k]) for k in range(2)) for z in paths]
    assert_mean(sample(model, constants, y=COUNTS)["z"], special.softmax(logs) @ paths)


def test_a_normal_inverse_wishart_far_from_zero_matches_its_closed_form():
    model = "S ~ InverseWishart(5, W); mu ~ MvNormal(m, cov=S); y[i] ~ MvNormal(mu, cov=S)"
    draws = sample(model, {"W": SCALE, "m": [1e6, 1e6]}, y=POINTS)
    centre = (POINTS - 1e6).sum(0) / 7
    scatter = (POINTS - 1e6).T @ (POINTS - 1e6) - 7 * np.outer(centre, centre)
    assert_mean(draws["S"], (SCALE + scatter) / 8)
    assert_mean(draws["mu"] - 1e6, centre)
    assert_mean((draws["mu"] - 1e6 - centre) ** 2, (SCALE + scatter).diagonal() / 56)


@pytest.fixture
def as_plain_python(monkeypatch):
    monkeypatch.setattr(compiled_chains, "compiled", lambda function, _: function)


def test_a_regression_as_plain_python_matches_its_closed_form(as_plain_python):
    model = """t ~ Gamma(3, rate=2); b ~ MvNormal(0, precision=t * L)
    y[i] ~ Normal(x[i] @ b, precision=t)"""
    draws = sample(model, {"L": SCALE}, x=X, y=Y, chains=1, warmup=50, draws=4000)
    mean = np.linalg.solve(SCALE + X.T @ X, X.T @ Y)
    assert_mean(draws["b"], mean)
    assert_mean(draws["t"], 6 / (2 + Y @ (Y - X @ mean) / 2))


def test_censored_and_missing_rows_match_the_closed_form():
    model = """lam ~ Gamma(2, rate=1); y[i] ~ RightCensored(Exponential(rate=lam), event=e[i])
    w[i] ~ Poisson(lam); missing w"""
    seen, w = COUNTS > 3, np.where(COUNTS == 7, np.nan, COUNTS)
    draws = sample(model, y=abs(Y), e=seen, w=w)
    mean = (2 + seen.sum() + np.nansum(w)) / (1 + abs(Y).sum() + 5)
    assert_mean(draws["lam"], mean)
    assert_mean(draws["w"], np.nan_to_num(w, nan=mean))


@pytest.mark.parametrize("u", ["Normal(m, sd=1)", "Laplace(m, 1)"])
def test_a_bounded_latent_as_plain_python_matches_quadrature(u, as_plain_python):
    model, y = f"m ~ Normal(0, sd=1); u[i] ~ {u}; y[i] = u[i] > 3; observe y", [1, 0]
    law, m = stats.norm if "Normal" in u else stats.laplace, np.linspace(-6, 8, 1000)
    logs = stats.norm.logpdf(m) + law.logsf(3 - m) + law.logcdf(3 - m)
    assert_on_grid(sample(model, y=y, chains=1, warmup=50, draws=4000)["m"], m, logs)


def test_compiling_changes_no_draw(request):
    compiled = sample(PUMPS, y=COUNTS, warmup=0, draws=300)
    request.getfixturevalue("as_plain_python")
    np.testing.assert_allclose(sample(PUMPS, y=COUNTS, warmup=0, draws=300)["lam"], compiled["lam"])


def test_a_models_names_may_be_those_of_the_loops(as_plain_python):
    model = (
        "range ~ Normal(0, sd=1); rng[c] ~ Normal(range, sd=1); sweeps[c] ~ Poisson(exp(rng[c]))"
    )
    assert sample(model, sweeps=COUNTS, chains=1, draws=3, warmup=0)["rng"].shape == (1, 3, 6)


def test_draws_depend_on_the_seed_and_not_on_the_cores(monkeypatch):
    found = []
    for cores in 1, 3:
        monkeypatch.setattr(compiled_chains, "cores", lambda cores=cores: cores)
        found.append(sample(PUMPS, y=COUNTS)["beta"])
    np.testing.assert_array_equal(*found)
    assert len(set(found[0][:, 0])) == 4
    thinned = sample(PUMPS, y=COUNTS, thin=5, draws=2000, keep=["beta"])
    np.testing.assert_array_equal(thinned["beta"], found[0][:, 4::5])


def test_a_sweep_gives_each_chain_its_own_data():
    y, state = np.tile([0, 1000], (6, 100)), {"beta": np.ones(200), "lam": np.ones((200, 6))}
    lam = sampler_class(PUMPS)().sweep(state, 0, backend="numba", y=y)["lam"]
    assert stats.kstest(stats.gamma.cdf(2 * lam, 2 + y.T).ravel(), "uniform").pvalue > 1e-3


@pytest.fixture
def interruptible():
    """A shell's background job starts with Ctrl-C ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def test_progress_is_told_and_ctrl_c_stops_the_threads(interruptible):
    told, threads = [], threading.active_count()

    def interrupt(done, total):
        told.append((done, total))
        if len(told) == 3:
            _thread.interrupt_main()

    with pytest.raises(KeyboardInterrupt):
        sample(PUMPS, y=COUNTS, thin=10**6, progress=interrupt)
    assert told == sorted(told) and told[0][1] == 1000 + 10**10
    assert threading.active_count() == threads


@pytest.mark.parametrize("backend", ["numpy", "numba"])
def test_an_invalid_draw_is_explained(backend):
    state = {"beta": [1e-320], "lam": [[1.0]]}
    model = "beta ~ Gamma(2, rate=1); lam[i] ~ Gamma(2, rate=beta); y[i] ~ Poisson(lam[i] * t[i])"
    with pytest.raises(ValueError, match="full conditional of lam became Gamma.* no valid draw"):
        sampler_class(model)().sweep(state, backend=backend, y=[3], t=[1e-320])


@pytest.mark.parametrize("backend", ["numpy", "numba"])
def test_an_improper_conditional_is_named(backend):
    sampler = sampler_class("lam ~ Improper(1 / lam); y[i] ~ Poisson(lam)")()
    with pytest.raises(ValueError, match="full conditional of lam is improper"):
        sampler.sweep({"lam": [1.0]}, backend=backend, y=[0, 0])


def test_a_sampler_whose_only_step_has_no_loops_runs_on_numpy():
    model = "r ~ Gamma(2, rate=1); u ~ Truncated(Gamma(2, rate=r), upper=3); y[i] ~ Poisson(u)"
    sampler = sampler_class(model)()
    options = {"y": COUNTS, "draws": 3, "warmup": 0, "random_state": 0, "init": {"r": 1, "u": 1}}
    first, second = (sampler.sample(**options, backend=each)["r"] for each in ("numpy", "numba"))
    np.testing.assert_array_equal(first, second)


@pytest.mark.filterwarnings("ignore:the chains have not mixed")
def test_only_the_step_with_no_loops_runs_on_numpy(as_plain_python):
    model = """r ~ Gamma(2, rate=1); u ~ Truncated(Gamma(2, rate=r), upper=1)
    y[i] ~ Normal(u, sd=1)"""
    assert sampler_class(model)._manifest.loops.on_numpy == ("r",)
    draws = sample(model, y=Y, chains=80, warmup=6, draws=2, init={"r": 1, "u": 0.5})
    r, u = np.meshgrid(np.linspace(0.01, 15, 300), np.linspace(0.0025, 0.9975, 200))
    logs = stats.gamma.logpdf(r, 2) + stats.gamma.logpdf(u, 2, scale=1 / r)
    logs += -stats.gamma.logcdf(r, 2) - len(Y) * (u - Y.mean()) ** 2 / 2
    for name, grid in ("r", r), ("u", u):
        assert_on_grid(draws[name], grid.ravel(), logs.ravel())


def test_the_parameters_of_a_truncated_normal_match_quadrature(as_plain_python):
    model = """v ~ Gamma(2, rate=1); u ~ Truncated(Normal(0.5, var=v), lower=1, upper=3)
    y[i] ~ Normal(u, sd=1)"""
    draws = sample(model, y=Y, chains=1, warmup=50, draws=2000, init={"v": 1, "u": 2})
    v, u = np.meshgrid(np.linspace(0.01, 15, 300), np.linspace(1.005, 2.995, 200))
    logs = stats.truncnorm.logpdf(u, 0.5 / v**0.5, 2.5 / v**0.5, 0.5, v**0.5)
    logs += stats.gamma.logpdf(v, 2) - len(Y) * (u - Y.mean()) ** 2 / 2
    assert_on_grid(draws["v"], v.ravel(), logs.ravel())


def test_a_long_chain_of_labels_takes_numba_by_default():
    model = "P[k] ~ Dirichlet(a); z[0] ~ Categorical(p); z[t] ~ Categorical(P[z[t-1]])"
    sampler = sampler_class(f"{model}; y[t] ~ Poisson(r[z[t]])")(a=[1, 1], p=[0.5, 0.5], r=[1, 5])
    for steps, runner in (10, backends.Chains), (300, backends.CompiledChains):
        assert backends.runner_for(sampler._target({"y": np.ones(steps)}), None, 4, 2000) is runner


def test_only_a_long_run_takes_numba_by_default(monkeypatch):
    sampler = sampler_class(PUMPS)()
    choose = functools.partial(backends.runner_for, sampler._target({"y": COUNTS}), None, 4)
    assert choose(2000) is backends.Chains and choose(10**6) is backends.CompiledChains
    monkeypatch.setattr(backends, "find_spec", lambda _: None)
    assert choose(10**6) is backends.Chains
    with pytest.raises(ImportError, match="pip install numba"):
        sampler.sample(y=COUNTS, backend="numba")
    with pytest.raises(ValueError, match="backend must be"):
        sampler.sample(y=COUNTS, backend="jax")


def loops_of_a_model(rng):
    return variates.half_normal(rng, 1.0)


def compile_afresh():
    """A copy of the function, as another process would have."""
    function = types.FunctionType(loops_of_a_model.__code__, globals())
    return jit.compiled(function, (np.random.default_rng(0),))


def test_the_cache_is_used_until_a_primitive_changes(monkeypatch, tmp_path):
    monkeypatch.setenv("DERIVE_CACHE_DIR", str(tmp_path))
    monkeypatch.setitem(sys.modules, __name__, sys.modules.get(__name__, jit))
    assert not compile_afresh().stats.cache_hits
    assert compile_afresh().stats.cache_hits
    monkeypatch.setattr(variates, "half_normal", variates.rayleigh)
    rngs = np.random.default_rng(0), np.random.default_rng(0)
    assert compile_afresh()(rngs[0]) == pytest.approx(variates.rayleigh(rngs[1], 1.0))


def test_a_cache_that_cannot_be_written_is_no_error(monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setenv("DERIVE_CACHE_DIR", str(tmp_path / "file" / "folder"))
    assert compile_afresh()(np.random.default_rng(0)) > 0


def test_a_package_samples_without_numba(tmp_path):
    gibbs(PUMPS, name="Pumps").write(tmp_path / "out")
    program = """import sys; sys.modules.update(numba=None, derive=None, sympy=None)
from out import Pumps
Pumps().sample(y=[1, 4], draws=3, warmup=0, init={"beta": 1, "lam": 1})"""
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
