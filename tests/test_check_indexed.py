"""The check passes right samplers of indexed models, and fails wrong conditionals and schedules."""

from types import SimpleNamespace

import numpy as np
import pytest

from derive import gibbs
from derive.notation import read_model
from derive.runtime.sampling import turns
from derive.verify import check_sampler

EFFECTS = "a[j] ~ Normal(mu, precision=tau); y[i] ~ Normal(a[g[i]], sd=1)"
FIRM = f"mu ~ Normal(m, sd=s); tau ~ Gamma(c, rate=d); {EFFECTS}"
VAGUE = f"mu ~ Normal(0, precision=1e-6); tau ~ Gamma(0.001, rate=0.001); {EFFECTS}"
PAIRS = "s[j] ~ Gamma(2, rate=1); y[i] ~ Poisson(s[home[i]] * s[away[i]])"
BLOCKS = """w ~ Dirichlet(alpha); B[k, l] ~ Beta(0.6, 0.9); z[v] ~ Categorical(w)
    y[e] ~ Bernoulli(B[z[src[e]], z[dst[e]]])"""

MODELS = {
    "vague priors": VAGUE,
    "improper prior": f"mu ~ Flat(); tau ~ Gamma(3, rate=2); {EFFECTS}",
    "missing data": f"missing y; {FIRM}",
    "probit": "b[k] ~ Normal(0, sd=1); u[i] ~ Normal(x[i] @ b, sd=1); y[i] = u[i] > 0; observe y",
    "block model": BLOCKS,
    "matrices under labels": """w ~ Dirichlet(alpha); L[k] ~ Wishart(nu, W)
        mu[k] ~ MvNormal(m, cov=V); z[i] ~ Categorical(w)
        y[i] ~ MvNormal(mu[z[i]], precision=L[z[i]])""",
    "hidden Markov": """P[k] ~ Dirichlet(alpha); mu[k] ~ Normal(0, sd=2); z[0] ~ Categorical(p)
        z[t] ~ Categorical(P[z[t-1]]); y[t] ~ Normal(mu[z[t]], sd=1)""",
    "change point": "k ~ Poisson(2); r[j] ~ Gamma(a, rate=b); y[t] ~ Poisson(r[t > k])",
}


@pytest.mark.parametrize("name", MODELS)
def test_right_samplers_pass(name):
    report = gibbs(MODELS[name]).check()
    assert report.passed, report
    assert ("Geweke" in report.method) == ("prior" not in name)


def test_given_data_are_used():
    data = {"y": [1.2, 0.4, 2.9, 3.5, -0.7, 3.1], "g": ["a", "a", "c", "c", "d", "b"]}
    report = gibbs(FIRM).check({"m": 2}, data)
    assert report.passed and "Geweke" in report.method and "balance" in report.method
    assert report.constants["m"] == 2 and list(report.data["y"]) == data["y"]


def test_a_refused_self_loop_is_listed():
    report = gibbs(PAIRS).check()
    assert report.passed and "rows that use one element twice" in dict(report.omissions)


@pytest.mark.parametrize("model", [PAIRS, BLOCKS])
def test_a_schedule_of_one_colour_fails(model, monkeypatch):
    monkeypatch.setattr(turns, "coloured", lambda size, pairs: np.zeros(size, np.intp))
    assert gibbs(model).check().failures


def random_walk_sampler(start_precision, colours, variance=1.0):
    """A local level's sampler, by hand. Each conditional is right if `variance` is 1."""

    class Sampler:
        _spelling = {}  # noqa: RUF012

        def sweep(self, state, random_state, y):
            x, y = state["x"].copy(), y.T
            t = np.arange(x.shape[1])
            precision = 1 + 4 * (t > 0) + 4 * (t < t[-1]) + start_precision * (t == 0)
            for colour in range(colours):
                padded = np.pad(x, [(0, 0), (1, 1)])
                mean = (y + 4 * (padded[:, :-2] + padded[:, 2:])) / precision
                new = random_state.normal(mean, np.sqrt(variance / precision))
                x[:, colour::colours] = new[:, colour::colours]
            return {"x": x}

        def sample(self, y, chains, draws, warmup, random_state):
            states = [{"x": np.zeros((chains, len(y)))}]
            for _ in range(warmup + draws):
                states.append(self.sweep(states[-1], random_state, y))
            return {"x": np.stack([state["x"] for state in states[-draws:]], axis=1)}

    return Sampler


@pytest.mark.parametrize(
    ("start", "precision", "method"), [("Normal(0, sd=1)", 1, "Geweke"), ("Flat()", 0, "balance")]
)
def test_neighbours_must_take_turns_and_have_the_right_spread(start, precision, method):
    text = f"x[0] ~ {start}; x[t] ~ Normal(x[t-1], precision=4); y[t] ~ Normal(x[t], sd=1)"
    solution = SimpleNamespace(model=read_model(text))
    right, at_once, too_wide = (
        check_sampler(solution, random_walk_sampler(precision, *settings))
        for settings in [(2,), (1,), (2, 1.15)]
    )
    assert right.passed and method in right.method
    assert at_once.failures and too_wide.failures
    if method == "Geweke":
        assert "x times x[t-1]" in {failure.quantity for failure in at_once.failures}


def test_a_latent_that_never_moves_fails():
    derivation = gibbs(FIRM)

    class Stuck(derivation.compile()):
        def sweep(self, state, **rest):
            return state

    assert check_sampler(derivation.solution, Stuck).failures
