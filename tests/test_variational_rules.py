"""Variational updates and bounds, held to the raw densities. A corrupted formula must be caught."""

import ast
import copy

import numpy as np
import pytest
from variational_models import MIXTURE, MODELS, NORMAL

import derive
from derive import catalogue, verify
from derive.emit.code.cases import snake_case
from derive.emit.code.family_class import builtin_source
from derive.emit.code.loader import load


@pytest.fixture(autouse=True)
def fewer_draws(monkeypatch):
    monkeypatch.setattr(verify.fits, "_MOST_DRAWS", 4000)
    monkeypatch.setattr(verify.fits, "_NUDGES", np.array([1e-2, 1e-4]))


@pytest.mark.parametrize("name", [*catalogue.fit_names(), *MODELS])
def test_the_check_passes(name):
    text, joint = MODELS.get(name, (name, None))
    report = derive.variational(text, joint=joint).check()
    assert report.passed, report


def corruptions(source):
    """The source with each formula in turn tripled. Starts are free to be anything."""
    tree = ast.parse(source)
    roles = "_update", "_sum", "_moments", "_density", "_bound", "_factor", "_marginal", "_predic"
    functions = (node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef))
    for function in (each for each in functions if each.name.startswith(roles)):
        for node in ast.walk(function):
            is_formula = isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name)
            is_argument = isinstance(node, ast.keyword) and node.arg != "part"
            if is_argument or is_formula and "Grid" not in ast.unparse(node):
                right = node.value
                node.value = ast.BinOp(ast.Constant(3), ast.Mult(), copy.deepcopy(right))
                yield f"{function.name}: {ast.unparse(node)}", ast.unparse(tree)
                node.value = right


def test_each_corrupted_formula_is_caught():
    v = derive.variational(MIXTURE, joint=[("mu", "tau")])
    families = {snake_case(name): builtin_source(name) for name in v.source.families}
    constants = {"alpha": [4, 2], "a": 1.2, "b": 2, "m": 1, "c": 2}
    data = {"y": [-1.5, 0.8, 1.2, 3.0]}
    assert verify.check_fit(v.solution, v.compile(), constants, data).passed
    tried, missed = 0, []
    for change, source in corruptions(v.source.source):
        tried += 1
        corrupted = getattr(load(source, families), v.name)
        if verify.check_fit(v.solution, corrupted, constants, data).verdict != "failed":
            missed.append(change)
    assert tried > 30 and not missed


def test_the_mixture_reads_as_in_a_textbook():
    v = derive.variational("variational_gaussian_mixture")
    shown = " ".join(v.show().split())
    assert {name: factor.family for name, factor in v.factors.items()} == {
        "mu": "MvNormal", "Lambda": "Wishart", "pi": "Dirichlet", "z": "Categorical",
    }  # fmt: skip
    assert "m_n[k] = (beta0 m0 + N_k x_mean[k]) / beta_n[k]" in shown
    assert "E[log(pi[k])] = digamma(alpha_n[k]) - digamma(sum_j(alpha_n[j]))" in shown
    assert r"\mathbb{E}[\log \pi_k]" in v.latex(steps=True)
    assert v.elbo.free_symbols and "E_log_pi" in v.updates


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("b ~ Normal(0, sd=1); y[i] ~ Poisson(exp(b * x[i]))", "b"),
        ("s ~ HalfCauchy(1); mu ~ Normal(0, sd=1); y[i] ~ Normal(mu, sd=s)", "s"),
        ("a ~ Gamma(1, rate=1); b ~ Gamma(1, rate=1); y[i] ~ Gamma(a, rate=b)", "a"),
        ("s ~ Gamma(1, rate=1); z[i] ~ Bernoulli(p); y[i] ~ Normal(0, var=z[i] * s)", "z"),
        ("mu ~ Flat(); y[i] ~ Normal(mu, sd=1)", "mu"),
        ("t ~ Pareto(shape=1, scale=2); y[i] ~ Uniform(0, t)", "t"),
        ("z[i] ~ Categorical(p); y[i] ~ Uniform(0, c[z[i]])", "z"),
        ("mu ~ Normal(0, sd=1); y[i] ~ Normal(mu, sd=1); missing y", "y"),
        (
            "mu[k] ~ Normal(0, sd=1); z[v] ~ Categorical(p); "
            "y[i] ~ Normal(mu[z[a[i]]] - mu[z[b[i]]], sd=1)",
            "mu",
        ),
    ],
)
def test_a_factor_in_no_family_is_refused_by_name(text, name):
    with pytest.raises(derive.NotConjugate, match=rf"(?s)can't give {name} a factor:.*`gibbs`"):
        derive.variational(text)


@pytest.mark.parametrize(
    ("text", "joint", "words"),
    [
        (NORMAL, [("mu", "sigma")], "latents are tau, mu"),
        (NORMAL, [("mu", "tau"), ("tau", "mu")], "twice"),
        (MIXTURE, [("mu", "z")], "a label"),
        (MIXTURE, [("mu", "w")], "same index letters"),
    ],
)
def test_latents_that_cannot_share_a_factor(text, joint, words):
    with pytest.raises(derive.ModelError, match=words):
        derive.variational(text, joint=joint)
