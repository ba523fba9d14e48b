"""Gibbs samplers: their draws against brute force, and how they start, fail and warn."""

import json
import pickle
from functools import cache

import numpy as np
import pytest
from click.testing import CliRunner
from scipy import stats

from derive import NotConjugate, gibbs
from derive.cli import main
from derive.runtime.families.generalized_inverse_gaussian import draw_generalized_inverse_gaussian
from derive.runtime.sampling.r_hat import MixingWarning, split_r_hat

PUMPS = {"y": [5, 1, 5, 14, 3], "t": [94.3, 15.7, 62.9, 126.0, 5.2]}
SCHOOLS = {"y": np.array([28, 8, -3, 7, -1, 1, 18, 12]), "s": [15, 10, 16, 11, 9, 11, 10, 18]}
VAGUE = {"a": 1e-3, "b": 1e-3}

NORMAL = "y[i] ~ Normal(mu, precision=tau)"
MEAN, PRECISION = "mu ~ Normal(0, sd=2)", "tau ~ Gamma(a, rate=b)"
COIN = "p ~ Beta(1, 1); z[i] ~ Bernoulli(p)"
EFFECTS = "theta[j] ~ Normal(mu, sd=tau); y[j] ~ Normal(theta[j], sd=s[j])"
REFERENCE = "mu ~ Flat(); s2 ~ Improper(1 / s2); y[i] ~ Normal(mu, var=s2)"
MIXTURE = f"""{COIN}
m0 ~ Normal(0, sd=s); m1 ~ Normal(0, sd=s); t0 ~ Gamma(a, rate=b); t1 ~ Gamma(a, rate=b)
y[i] ~ Normal(z[i] * m1 + (1 - z[i]) * m0, precision=z[i] * t1 + (1 - z[i]) * t0)"""

MODELS = {
    "student errors": f"""{MEAN}; {PRECISION}; w[i] ~ Gamma(nu / 2, rate=nu / 2)
        y[i] ~ Normal(mu, precision=tau * w[i])""",
    "half-normal sd": f"{MEAN}; tau ~ HalfNormal(sd=5); {EFFECTS}",
    "random slopes": f"""mu ~ MvNormal(0, cov=I); L ~ Wishart(nu, W); {PRECISION}
        slope[i] ~ MvNormal(mu, precision=L); y[i] ~ Normal(x[i] @ slope[i], precision=tau)""",
    "lasso": """k ~ Gamma(a, rate=b); v[j] ~ Exponential(rate=k / 2)
        beta[j] ~ Normal(0, var=v[j]); y[j] ~ Normal(beta[j], sd=1)""",
    "normal mixture": MIXTURE,
    "poisson mixture": f"""{COIN}; l0 ~ Gamma(a, rate=b); l1 ~ Gamma(a, rate=b)
        y[i] ~ Poisson(z[i] * l1 + (1 - z[i]) * l0)""",
    "occupancy": f"{COIN}; q ~ Beta(a, b); y[i] ~ Binomial(m, z[i] * q)",
    "truncated priors": f"""mu ~ Truncated(Normal(m, sd=s), lower=0)
        tau ~ Truncated(Gamma(a, rate=b), upper=u); {NORMAL}""",
    "censored frailty": """lam ~ Gamma(a, rate=b); w[i] ~ Gamma(k, rate=k)
        t[i] ~ RightCensored(Exponential(rate=lam * w[i]), event=seen[i])""",
    "two indices": """b ~ Gamma(c, rate=d); l[i] ~ Gamma(a, rate=b); r[j] ~ Gamma(a, rate=b)
        x[i] ~ Poisson(l[i]); y[j] ~ Exponential(rate=r[j])""",
    "line": f"""{MEAN}; slope ~ Normal(0, sd=1); {PRECISION}
        y[i] ~ Normal(mu + slope * x[i], precision=tau)""",
    "no shared latent": "p[i] ~ Dirichlet(alpha); y[i] ~ Multinomial(m[i], p[i])",
    "power prior": "a ~ Gamma(c, rate=d); p[i] ~ Beta(a, 1); y[i] ~ Binomial(m[i], p[i])",
}


@cache
def compiled(model):
    return gibbs(model).compile()


@pytest.fixture
def pumps():
    return compiled("pump_failures")(a=0.1, b=1, alpha=1.8)


def assert_follows(draws, cdf):
    """The chains' last draws are independent."""
    assert stats.kstest(draws[:, -1], cdf).pvalue > 1e-3


def last_draws(sampler, warmup=100, **data):
    return sampler.sample(**data, chains=1000, draws=1, warmup=warmup, random_state=0)


def grid_cdf(grid, log_density):
    weights = np.exp(log_density - log_density.max())
    return lambda x: np.interp(x, grid, (weights.cumsum() - weights / 2) / weights.sum())


@pytest.mark.parametrize("name", MODELS)
def test_sweeps_keep_the_joint_distribution(name):
    report = gibbs(MODELS[name]).check()
    assert report.passed, str(report)


@pytest.mark.parametrize(("prior", "upper"), [("Flat()", 300), ("Uniform(0, 10)", 10)])
def test_eight_schools_match_quadrature(prior, upper):
    draws = last_draws(compiled(f"mu ~ Flat(); tau ~ {prior}; {EFFECTS}")(), 200, **SCHOOLS)
    tau, y = np.linspace(0, upper, 10_000), SCHOOLS["y"]
    w = 1 / (np.square(SCHOOLS["s"]) + tau[:, None] ** 2)
    squares = (w * (y - (w @ y / w.sum(1))[:, None]) ** 2).sum(1)
    assert_follows(draws["tau"], grid_cdf(tau, (np.log(w).sum(1) - np.log(w.sum(1)) - squares) / 2))


@pytest.mark.parametrize(("centre", "spread"), [(0, 1), (1e9, 1), (0, 1e-9), (1e20, 1e15)])
def test_the_reference_prior_gives_students_t_in_any_units(centre, spread):
    y = np.random.default_rng(0).normal(centre, spread, 6)
    draws = last_draws(compiled(REFERENCE)(), y=y)
    assert_follows(draws["mu"], stats.t(5, y.mean(), stats.sem(y)).cdf)


@pytest.mark.parametrize("spread", [1, 1e4])
def test_vague_priors_on_a_hierarchy_still_start(spread):
    y = np.random.default_rng(0).normal(0, spread, 50)
    sampler = compiled("normal_random_effects")(mu0=0, v0=1e12, **VAGUE)
    draws = sampler.sample(y=y, s=spread / 10, random_state=0)
    assert np.median(draws["tau2"]) == pytest.approx(y.var(ddof=1), rel=0.05)


def test_a_mixture_finds_components_whose_odds_overflow():
    y = np.random.default_rng(0).normal(np.repeat([-100, 100], 30))
    sampler = compiled(MIXTURE)(s=1000, **VAGUE)
    z = sampler.sample(y=y, chains=1, draws=200, warmup=300, random_state=0)["z"]
    assert z.dtype.kind == "i" and (z[..., :30] != z[..., 30:]).all()


@pytest.mark.filterwarnings("ignore::derive.runtime.sampling.r_hat.MixingWarning")
def test_an_empty_component_with_a_vague_prior_does_not_stop_the_chains():
    sampler = compiled(MODELS["poisson mixture"])(**VAGUE)
    rates = sampler.sample(y=[0, 3, 2, 4], draws=300, warmup=100, random_state=0)["l0"]
    assert 0 < rates.min() < 1e-280


def test_a_latent_that_the_data_bound_may_start_outside():
    model = "m ~ Uniform(0, 1000); k ~ Gamma(1, rate=1); y[i] ~ Pareto(shape=k, scale=m)"
    assert compiled(model)().sample(y=[2, 3, 5], random_state=0)["m"].max() <= 2


@pytest.mark.parametrize("y", [0.0, -8.0, -1000.0])
def test_a_truncated_conditional_is_right_far_into_its_tail(y):
    sampler = compiled("mu ~ Truncated(Normal(0, sd=1), lower=0); y[i] ~ Normal(mu, sd=1)")()
    exact = stats.truncnorm(-y / 2**0.5, np.inf, y / 2, 0.5**0.5)
    assert_follows(last_draws(sampler, 0, y=[y])["mu"], exact.cdf)


@pytest.mark.parametrize("p", [-40, -0.5, 0, 0.01, 3])
@pytest.mark.parametrize(("a", "b"), [(1, 1), (2, 1e-12), (1e5, 1e3)])
def test_generalized_inverse_gaussian_draws(p, a, b):
    logs = np.log(draw_generalized_inverse_gaussian(np.random.default_rng(0), p, a, b, (20_000, 1)))
    u = np.linspace(logs.min() - 1, logs.max() + 1, 100_000)
    assert_follows(logs, grid_cdf(u, p * u - (a * np.exp(u) + b * np.exp(-u)) / 2))


def test_a_covariate_that_only_an_improper_kernel_holds_is_a_column():
    model = f"{MEAN}; z[i] ~ Improper(exp(-w[i] * z[i]^2)); y[i] ~ Normal(mu + z[i], sd=1)"
    y, w = np.array([1, 2, 3]), np.array([4, 2, 0.1])
    weights = 1 / (1 + 1 / (2 * w))
    precision = 1 / 4 + weights.sum()
    exact = stats.norm(weights @ y / precision, precision**-0.5)
    assert_follows(last_draws(compiled(model)(), y=y, w=w)["mu"], exact.cdf)


def test_a_refusal_names_the_latent():
    with pytest.raises(NotConjugate, match="full conditional of S:"):
        gibbs("S ~ Wishart(nu, W); y[i] ~ MvNormal(0, cov=S + V)")


def test_draws_are_seeded_and_survive_pickling(pumps):
    first = pumps.sample(**PUMPS, draws=300, chains=3, random_state=1)
    again = pickle.loads(pickle.dumps(pumps)).sample(**PUMPS, draws=300, chains=3, random_state=1)
    other = pumps.sample(**PUMPS, draws=300, chains=3, random_state=2)
    assert first["lam"].shape == (3, 300, 5) and first["beta"].shape == (3, 300)
    assert np.array_equal(first["lam"], again["lam"])
    assert not np.isin(other["beta"], first["beta"]).any()


def test_names_that_python_or_sample_has_taken():
    model = (
        "lambda ~ Gamma(1, rate=1); draws[i] ~ Gamma(2, rate=lambda); chains[i] ~ Poisson(draws[i])"
    )
    sampler = compiled(model)()
    draws = sampler.sample(chains_=[1, 4], draws=500, chains=3, random_state=0)
    assert {name: x.shape for name, x in draws.items()} == {
        "draws": (3, 500, 2),
        "lambda": (3, 500),
    }
    state = {name: x[:, -1] for name, x in draws.items()}
    assert sampler.sweep(state, chains_=[1, 4]).keys() == state.keys()


def test_no_rows_give_the_prior():
    draws = last_draws(compiled("pump_failures")(a=3, b=2, alpha=1), y=[], t=[])
    assert draws["lam"].shape == (1000, 1, 0)
    assert_follows(draws["beta"], stats.gamma(3, scale=1 / 2).cdf)


def test_a_sweep_gives_each_chain_its_own_data(pumps):
    state = {"lam": np.ones((2, 3)), "beta": np.ones(2)}
    lam = pumps.sweep(state, random_state=0, y=[[1e6, 1e8]] * 3, t=1)["lam"]
    assert lam == pytest.approx(np.array([[5e5] * 3, [5e7] * 3]), rel=0.01)
    with pytest.raises(ValueError, match=r"lam has shape \(2, 3\), but must have \(2, 5\)"):
        pumps.sweep(state, **PUMPS)
    with pytest.raises(ValueError, match=r"beta\[1\] is -1"):
        pumps.sweep(state | {"beta": [1, -1]}, y=[1, 2, 3], t=1)


def test_progress_counts_every_sweep(pumps):
    calls = []
    pumps.sample(**PUMPS, draws=600, warmup=70, random_state=0, progress=lambda *c: calls.append(c))
    assert len(calls) > 2 and calls == sorted(set(calls)) and calls[-1] == (670, 670)


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"y": [5, 1, -5, 14, 3]}, ValueError, r"y\[2\] is -5"),
        ({"t": [1, 2]}, ValueError, "same number of rows"),
        ({"y": np.ones((5, 4)), "t": 1}, ValueError, "takes one data set"),
        ({"draws": 0}, ValueError, "draws must be a whole number >= 1"),
        ({"warmup": 0.5}, ValueError, "warmup must be a whole number"),
        ({"seed": 1}, TypeError, "unexpected keyword argument 'seed'"),
    ],
)
def test_bad_input_is_refused(pumps, change, error, message):
    with pytest.raises(error, match=message):
        pumps.sample(**PUMPS | change)


def test_constants_are_single(pumps):
    with pytest.raises(ValueError, match=r"write alpha\[i\]"):
        type(pumps)(a=1, b=1, alpha=[1, 2])


@pytest.mark.parametrize(
    ("model", "data", "message"),
    [
        (REFERENCE, {"y": []}, "s2 is improper: it needs n > 0"),
        (REFERENCE, {"y": [2, 2, 2]}, "s2 is improper"),
        (REFERENCE, {"y": [1e200, -1e200]}, r"s2 became InverseGamma\(shape=1, scale=\[inf"),
        (
            "beta ~ Flat(); s2 ~ InverseGamma(1, 1); y[i] ~ Normal(x[i] @ beta, var=s2)",
            {"x": [[1, 2], [2, 4], [3, 6]], "y": [1, 2, 2]},
            "beta is improper: .* positive definite",
        ),
        (
            f"{COIN}; r ~ Improper(1 / r); assume r > 0; y[i] ~ Poisson(z[i] * r + 1 - z[i])",
            {"y": [1, 1, 2]},
            "r is improper",
        ),
    ],
)
def test_a_failed_conditional_raises_with_its_cause(model, data, message):
    with pytest.raises(ValueError, match=message):
        compiled(model)().sample(**data, random_state=0)


def test_the_command_saves_the_same_draws(pumps, tmp_path):
    command = ["sample", "pump_failures", "-o", str(tmp_path / "draws.npz"), "--random-state", "0"]
    command += ["--data", json.dumps(PUMPS), "--constants"]
    missing = CliRunner().invoke(main, [*command, '{"a": 0.1, "b": 1}'])
    assert missing.exit_code == 2 and "alpha" in missing.output and not any(tmp_path.iterdir())
    assert CliRunner().invoke(main, [*command, '{"a": 0.1, "b": 1, "alpha": 1.8}']).exit_code == 0
    with np.load(tmp_path / "draws.npz") as saved:
        assert np.array_equal(saved["lam"], pumps.sample(**PUMPS, random_state=0)["lam"])


def test_chains_that_have_not_mixed_warn():
    model = "a ~ HalfNormal(sd=1000); b ~ Normal(0, sd=1000); y[i] ~ Normal(a + b, sd=1)"
    with pytest.warns(MixingWarning, match="split R-hat is .* for a") as caught:
        compiled(model)().sample(y=[1, 2, 3], random_state=0)
    assert caught[0].filename == __file__


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_arviz_reads_the_draws(pumps):
    arviz = pytest.importorskip("arviz", reason="ArviZ is not installed")
    draws = pumps.sample(**PUMPS, random_state=0)
    assert arviz.convert_to_dataset(draws)["lam"].dims[:2] == ("chain", "draw")
    assert arviz.summary(draws)["ess_bulk"].min() > 1000
    assert split_r_hat(draws["lam"]) == pytest.approx(arviz.rhat(draws, method="split")["lam"].data)


def test_a_sequence_with_no_first_row_is_refused():
    model = "s[0] ~ Normal(0, sd=1); s[t] ~ Normal(s[t-1], sd=1); y[t] ~ Normal(s[t], sd=1)"
    with pytest.raises(ValueError, match="draws s at index 0, but .* only 0 values"):
        compiled(model)().sample(y=[])


def test_a_probability_of_zero_is_not_taken_for_a_flat_prior():
    with pytest.raises(ValueError, match=r"w\[1\] is 0.0, but must be .* < 1$"):
        compiled("z ~ Categorical(w); y[i] ~ Poisson(1 + z)")(w=[0.5, 0, 0.5])
