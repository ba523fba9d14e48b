"""The check passes right code, fails wrong code, and says when it can't tell."""

import ast
import subprocess
import sys

import numpy as np
import pytest
from scipy import stats

from derive import catalogue, gibbs
from derive.emit.code.cases import snake_case
from derive.emit.code.family_class import builtin_source
from derive.emit.code.loader import load
from derive.records.moves import Sweep
from derive.verify import check, check_sampler

# These validate, start chains or guide quadrature. No number that the check reads is theirs.
UNUSED = (
    "__init__",
    "sample",
    "predict",
    "log_likelihood",
    "inference_data",
    "_prior",
    "_conditions",
    "_requirements",
    "_support",
    "_breaks",
)


def formulas(tree, unused):
    """Each formula in a module: an assigned value, a statistic, a parameter or a term."""
    for function in ast.walk(tree):
        if isinstance(function, ast.FunctionDef) and not function.name.startswith(unused):
            for statement in function.body:
                yield from parts_of(statement)


def parts_of(statement):
    match statement:
        case ast.Assign(value=ast.Call(func=ast.Name(id="Grid"))):
            return []
        case ast.Assign(value=ast.Call(func=ast.Attribute(attr="by"))):
            return []
        case ast.Assign(targets=[ast.Tuple()], value=ast.Call(args=squares)):
            return [each.elts[-1] if isinstance(each, ast.Tuple) else each for each in squares]
        case ast.Assign(value=value):
            return [value]
        case ast.Expr(value=ast.Call(args=[*_, last])) if isinstance(last, ast.Dict):
            return last.values
        case ast.Expr(value=ast.Call(args=args)):
            return [arg for arg in args if not isinstance(arg, ast.Constant)][:1]
        case ast.Return(value=ast.Call(keywords=parameters)):
            return [each.value for each in parameters if ast.unparse(each.value) != "0.0"]
        case ast.Return(value=ast.Tuple(elts=terms)):
            return terms
    return []


class Scaled(ast.NodeTransformer):
    def __init__(self, target, factor):
        self.target, self.factor = target, factor

    def visit(self, node):
        if node is self.target:
            return ast.BinOp(ast.Constant(self.factor), ast.Mult(), node)
        return self.generic_visit(node)


def corruptions(derivation, factor):
    """The generated class with each formula in turn multiplied by the factor."""
    module = derivation.source
    # A sampler's other distributions only choose where its chains start, and predict.
    # Its loops are for numba, and `sweep` does not run them.
    is_sampler = isinstance(derivation.solution, Sweep)
    unused = (*UNUSED, "_likelihood", "_new", "_loops") if is_sampler else UNUSED
    families = {snake_case(name): builtin_source(name) for name in module.families}
    for k in range(len(list(formulas(ast.parse(module.source), unused)))):
        tree = ast.parse(module.source)
        target = list(formulas(tree, unused))[k]
        source = ast.unparse(Scaled(target, factor).visit(tree))
        label = f"line {target.lineno}: {ast.unparse(target)}"
        yield label, getattr(load(source, families), derivation.name)


@pytest.mark.parametrize(
    "name",
    [
        "beta_binomial",
        "beta_mixture_binomial",
        "dirichlet_multinomial",
        "gamma_poisson_exposure",
        "beta_shapes",
        "normal_gamma",
        "normal_reference",
        "pareto_uniform",
        "regression_known_noise",
        "regression_unknown_noise",
        "mv_normal_precision",
        "von_mises_direction",
    ],
)
def test_any_corrupted_formula_fails(derived, name):
    solution = derived(name).solution
    verdicts = {
        label: check(solution, corrupted).verdict
        for label, corrupted in corruptions(derived(name), 0.7)
    }
    assert len(verdicts) > 3
    assert {label: verdict for label, verdict in verdicts.items() if verdict != "failed"} == {}


@pytest.mark.parametrize(
    "name",
    [
        "normal_independent",
        "pump_failures",
        "regression_independent",
        "w ~ Dirichlet(alpha); r[k] ~ Gamma(a, rate=b);"
        "z[i] ~ Categorical(w); y[i] ~ Poisson(r[z[i]])",
        "r ~ Gamma(a, rate=b); u[j] ~ Gamma(c, rate=r); y[i] ~ Poisson(u[g[i]])",
    ],
)
def test_any_corrupted_conditional_fails(name):
    derivation = gibbs(name)
    verdicts = {
        label: check_sampler(derivation.solution, corrupted).verdict
        for label, corrupted in corruptions(derivation, 0.6)
    }
    assert len(verdicts) > 3
    assert {label: verdict for label, verdict in verdicts.items() if verdict != "failed"} == {}


@pytest.mark.parametrize("name", catalogue.sampler_names())
def test_samplers_keep_the_joint_distribution(name, monkeypatch):
    derivation = gibbs(name)
    if derivation.compile()._manifest.one_by_one:  # test_collapsed_moves.py tests these exactly
        monkeypatch.setattr("derive.verify.geweke._CHAINS", 500)
    report = derivation.check()
    assert report.passed, report
    assert "Geweke" in report.method


def test_a_sampler_with_an_improper_prior_meets_importance_sampling():
    derivation = gibbs("mu ~ Flat(); tau ~ Gamma(a, rate=b); y[i] ~ Normal(mu, precision=tau)")
    report = derivation.check()
    assert report.passed and "importance sampling" in report.method
    *_, (_, corrupted) = corruptions(derivation, 0.6)
    assert check_sampler(derivation.solution, corrupted).verdict == "failed"


@pytest.mark.parametrize(
    "text",
    [
        "mu ~ Flat(); y[i] ~ Uniform(mu - 1, mu + 1)",
        "z ~ Bernoulli(p); y[i] ~ Normal(z * c, sd=s)",
        "r ~ Gamma(a, rate=b); observe m; m[i] ~ Geometric(p); y[i] ~ Gamma(m[i], rate=r)",
        "lambda ~ Gamma(a, rate=b); y[i] ~ Poisson(lambda * by[i]); z[j] ~ Poisson(lambda)",
        "p ~ Mixture(u * Beta(a, b), v * Beta(c, e), w * Beta(1, 1)); y[i] ~ Binomial(m, p)",
        "x ~ MvNormal(m, cov=g * P); y[i] ~ MvNormal(H[i] @ x, cov=diag(v)); f = G @ x",
        "k ~ Gamma(a, rate=b); y[i] ~ RightCensored(Lomax(shape=k, scale=s), event=1 - lost[i])",
        "mu ~ ?; s ~ ?; y[i] ~ Normal(mu, var=s)",
        "p ~ Dirichlet(alpha); y[i] ~ Multinomial(m, p)",
        "r ~ Gamma(a, rate=b); y[i] ~ Poisson(r); assume a > 20",
        "family Zipf(s > 1):\n  support x >= 1\n  mass x^(-s) / zeta(s)\n\ns ~ ?\ny[i] ~ Zipf(s)",
    ],
)
def test_models_outside_the_catalogue_need_no_settings(derived, text):
    report = derived(text).check()
    assert report.passed, report


def test_peaks_that_are_narrow_and_far_apart_are_both_found(derived):
    prior = "mu ~ Mixture(0.3 * Normal(-400, sd=0.5), 0.7 * Normal(300, sd=2))"
    report = derived(f"{prior}; y[i] ~ Normal(mu, sd=2000)").check()
    assert report.passed, report


def test_given_values_are_used_and_the_rest_invented(derived):
    y = np.random.default_rng(0).normal(5000, 0.1, 300)
    report = derived("normal_gamma").check({"mu0": 5000}, {"y": y})
    assert report.passed, report
    assert report.constants["mu0"] == 5000 and set(report.constants) == {"a", "b", "c", "mu0"}
    assert np.array_equal(report.data["y"], y)


def test_sizes_grow_to_hold_the_given_labels(derived):
    report = derived("dirichlet_categorical").check(data={"y": [0, 5, 2, 5]})
    assert report.passed and len(report.constants["alpha"]) == 6


def test_a_report_is_reproducible_and_readable(derived):
    report = derived("gamma_poisson").check(random_state=3)
    assert str(report) == str(derived("gamma_poisson").check(random_state=3))
    assert str(report).startswith("passed: importance sampling")
    assert "false-alarm rate 1e-05" in str(report) and "log evidence" in str(report)


def test_standard_errors_are_calibrated(derived):
    reports = (derived("normal_gamma").check(random_state=seed) for seed in range(30))
    sampled = [c for r in reports for c in r.comparisons if c.quantity == "log evidence"]
    assert stats.kstest([c.distance for c in sampled], stats.halfnorm.cdf).pvalue > 0.01


@pytest.mark.parametrize(
    ("name", "constants", "data", "doubt"),
    [
        ("beta_bernoulli", {"a": 1e-8, "b": 1e-8}, {"y": [1]}, "edge of its domain"),
        ("beta_bernoulli", {"a": 1e11, "b": 2e11}, None, "rounding"),
        ("mv_normal_mean", None, {"y": np.ones((2, 100))}, "100 dimensions"),
    ],
)
def test_what_sampling_cannot_judge_is_undecided(derived, name, constants, data, doubt):
    report = derived(name).check(constants, data)
    assert report.verdict == "undecided" and not report.passed
    assert doubt in str(report)


def test_too_few_effective_draws_are_undecided(derived):
    """With no proper posterior, the weights never settle."""
    solution = derived("mu ~ Flat(); y[i] ~ Normal(t[i] * mu, var=s2)").solution
    other = derived("mu ~ Flat(); y[i] ~ Normal((1 + t[i]) * mu, var=s2)").compile()
    report = check(solution, other, data={"y": [1.0, 2.0], "t": 0})
    assert report.verdict == "undecided" and "effective draws" in report.doubt


def test_a_moment_that_quadrature_declines_is_left_out(derived):
    report = derived(
        "family LogSeries(0 < p < 1):\n support k >= 1\n mass -p^k / (k * log(1 - p))\n"
        "t ~ ?; y[i] ~ LogSeries(t)"
    ).check({"t_count": 2.5, "t_y_sum": 30}, {"y": [1, 4, 2]})
    compared = {comparison.quantity for comparison in report.comparisons}
    assert report.passed and "cdf of a new y" in compared and "mean of a new y" not in compared


@pytest.mark.parametrize(
    ("constants", "data", "message"),
    [
        ({"a": -1}, None, "a is -1"),
        ({"alpha": 1}, None, "alpha is not among"),
        ({"a": [1, 2]}, None, "one model"),
        (None, {"y": [1]}, "m is missing"),
        (None, {"y": [1, 2], "m": [3, 4, 5]}, "same rows"),
        (None, {"y": [7], "m": [3]}, r"y\[i\] <= m\[i\]"),
    ],
)
def test_bad_values_are_refused(derived, constants, data, message):
    with pytest.raises(ValueError, match=message):
        derived("beta_binomial").check(constants, data)


def test_the_check_shares_nothing_with_the_derivation():
    program = "import sys, derive.verify; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    apart = ("derive.algebra", "derive.rules", "derive.emit", "derive.runtime")
    assert [name for name in loaded if name.startswith(apart)] == []
