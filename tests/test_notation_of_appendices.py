"""An appendix defines all that it uses and nothing else, and its rewritten formulas stay true."""

import re
from functools import cache

import numpy as np
import pytest
import sympy as sp
from scipy import stats
from test_appendix import at_numbers

from derive.driver import solved
from derive.emit.export import Exporter
from derive.emit.latex.pooling import as_pooled
from derive.emit.typeset.counts import count_vectors, row_totals
from derive.emit.typeset.document import sections
from derive.emit.typeset.statements import BOUND
from derive.records.mean_field import MeanField
from derive.records.plates import letters_of
from derive.records.references import bases_in, is_letter
from derive.records.traversal import expressions_in

TRUNCATED = "mu ~ Truncated(Normal(m, var=v), lower=a, upper=b); y[i] ~ Normal(mu, var=s2)"
SCHOOLS = "mu ~ Normal(m, sd=s); th[j] ~ Normal(mu, sd=tau); y[j] ~ Normal(th[j], sd=se[j])"
MODELS = (
    *("gamma_poisson", "point_null_binomial", "multivariate_regression", "von_mises_direction"),
    *("serial_numbers", "uniform_ends", "nested_layout", "binomial_hypotheses", TRUNCATED, SCHOOLS),
    *("collapsed_gaussian_mixture", "variational_gaussian_mixture"),
)
SPECIAL = {
    r"\\Gamma(?!_)": "the gamma function",
    r"\\Gamma_": "the multivariate gamma function",
    r"\\mathrm\{B\}": "the beta function",
    r"\\Delta": "the simplex",
    r"\\mathbb\{I\}": "the indicator",
    r"\\mathbb\{S\}": "the positive definite",
    r"\\mathbb\{E\}": "an expectation",
    r"\\psi(?!_)": r"the derivative of $\log \Gamma$",
    r"\\psi_d": r"the derivative of $\log \Gamma_d$",
    r"\\Phi": "the standard Normal distribution function",
    r"\\delta": "for the point mass",
    r"I_0": "Bessel function",
    r"\\#": "the size of a set",
    r"\\mathcal\{M\}_": "the event that component",
}


@cache
def derived(model):
    return solved(None, model)


@cache
def appendix(model):
    return derived(model).latex(steps=True, columns=2)


@pytest.mark.parametrize("model", MODELS)
def test_a_special_symbol_is_defined_once_if_it_is_used_and_else_never(model):
    source = appendix(model)
    formulas = re.sub(r"We write .*", "", source)
    for symbol, meaning in SPECIAL.items():
        assert source.count(meaning) == bool(re.search(symbol, formulas)), meaning


def undefined(solution, steps):
    """The names that a document uses before the end of the section that should define them."""
    model, missing = solution.model, set()
    known = {*model.variables, *model.abbreviations, *map(str, row_totals(solution))}
    known |= {f"{seen.name}_new" for seen in solution.once} | set(map(str, model.sizes))
    known |= {str(plate.size) for v in model.variables.values() for plate in v.plates}
    if isinstance(solution, MeanField):  # these are printed as expectations
        moments = (moment for factor in solution.factors for moment in factor.moments)
        known |= {each.symbol.name for each in (*solution.densities, *moments)}
    for section in sections(solution, steps):
        lines = [line for paragraph in section.paragraphs for line in paragraph.lines]
        lefts = [line.left for line in lines if isinstance(line.left, sp.Basic)]
        named = [line.right for line in lines if getattr(line.right, "is_Symbol", False)]
        known |= set(map(str, bases_in([*lefts, *named])))
        for pair in count_vectors(solution).items():
            known |= set(map(str, pair)) if known & set(map(str, pair)) else set()
        used = bases_in(expressions_in(section.paragraphs)) - section.written_out.keys()
        missing |= {s.name for s in used if not is_letter(s) and s.name[0] != BOUND} - known
    return missing


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("steps", [False, True])
def test_every_name_is_defined(model, steps):
    assert not undefined(as_pooled(derived(model).solution), steps)


@pytest.mark.parametrize(
    ("model", "source"),
    [
        ("multivariate_regression", r"The constants are $\nu_0 > d - 1$"),
        (TRUNCATED, r"\log \mathbb{I}[a \le \mu \le b]"),
        (TRUNCATED, r"\Phi_{[a, b]}(m_n, v_n)"),
        ("von_mises_direction", r"I_0(\sqrt{Q})"),
        (SCHOOLS, r"(1 - B_j) y_j"),
        ("binomial_hypotheses", r"\log p(\tilde{y} \mid h, y)"),
        ("variational_gaussian_mixture", r"\mathrm{Categorical}(z_i \mid \mathbf{r}_i)"),
        ("serial_numbers", r"Z_{2}(\tilde{x}) &= \sum"),
        ("pareto_shape_and_scale", "proper if ${n > 0}$."),
        ("autoregression", r"(x_0, \dots, x_{T - 2})"),
    ],
)
def test_it_has(model, source):
    assert source in appendix(model)


@pytest.mark.parametrize(
    ("model", "pattern"),
    [
        ("multivariate_regression", r"\\nu_0 > 0|\\times \\boldsymbol\{\\(Sigma|Omega)\}"),
        ("point_null_binomial", r"\bT &?="),
        ("collapsed_gaussian_mixture", r"\bN &?= n"),
        ("binomial_hypotheses", "no latent, and"),
        ("variational_gaussian_mixture", r"MvNormal|\\psi_D"),
        ("pareto_shape_and_scale", r"x_\{\\min\} > 0"),
        ("serial_numbers", r"\\max\(1"),
        (SCHOOLS, r"n_j"),
    ],
)
def test_it_lacks(model, pattern):
    assert not re.search(pattern, appendix(model))


def test_the_text_of_a_collapsed_mixture_has_one_name_for_its_counts():
    assert not re.search("counts|n_all", derived("collapsed_gaussian_mixture").show())


def evaluated(expr, solution, sizes, values):
    """A formula's value, with each statistic and update taken from its definition."""
    export = Exporter(solution)
    named = [(u.symbol, u.value, u.plates) for u in solution.updates]
    named += [(s, v, r.into) for r in solution.reductions for s, v in r.statistics.items()]

    def value_of(formula, at=()):
        return at_numbers(export(formula).subs(at), sizes, values)

    pending = [each for each in named if each[0].name not in sizes]
    while pending:
        waiting = {symbol for symbol, _, _ in pending}
        symbol, value, plates = next(e for e in pending if not bases_in([e[1]]) & waiting)
        pending.remove((symbol, value, plates))
        if plates:
            [letter], size = letters_of(plates), sizes[plates[0].size.name]
            values[symbol.name] = [value_of(value, {letter: k}) for k in range(size)]
        else:
            values[symbol.name] = value_of(value)
    return value_of(expr)


def test_pooled_weights_give_the_evidence_of_a_nested_layout():
    solution = as_pooled(derived("nested_layout").solution)
    g, block, y = np.array([0, 0, 1, 2, 2]), np.array([0, 1, 1]), [0.3, 1.1, -0.4, 2.0, 1.5]
    values = {"m": 0.2, "v0": 3.0, "vb": 0.7, "va": 1.9, "s2": 0.4, "g": g, "block": block, "y": y}
    cov = 3 + 0.7 * (block[g] == block[g, None]) + 1.9 * (g == g[:, None]) + 0.4 * np.eye(5)
    found = evaluated(solution.log_evidence, solution, {"n": 5, "J": 3, "K": 2}, values)
    assert found == pytest.approx(stats.multivariate_normal.logpdf(y, np.full(5, 0.2), cov))


def test_a_hypothesis_exports_its_probabilities():
    d, p, w = derived("binomial_hypotheses"), np.array([0.2, 0.5, 0.7]), np.array([0.5, 0.3, 0.2])
    values = {"p": p, "w": w.tolist(), "y_sum": 4, "m_sum": 9, "H": 0.3}
    expected = w * p**4 * (1 - p) ** 5 / (w @ (p**4 * (1 - p) ** 5))
    posterior = d.posterior["h"]
    found = [at_numbers(posterior.params["p"][k, 0], {"K": 3}, values) for k in range(3)]
    assert found == pytest.approx(expected)
    assert at_numbers(posterior.mean, {"K": 3}, values) == pytest.approx(expected @ [0, 1, 2])
