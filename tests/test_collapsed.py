"""Collapsed samplers as users meet them: what is printed, refused, drawn and checked."""

import pickle
import warnings
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import sympy as sp
from click.testing import CliRunner
from scipy import stats
from scipy.special import betaln

from derive import ModelError, NotConjugate, gibbs
from derive.cli.commands import main
from derive.derivation import Derivation
from derive.records.collapsed import CollapsedLabels
from derive.runtime.sampling import compiled_chains

COUNTS = """w ~ Dirichlet(alpha); r[k] ~ Gamma(a, rate=b)
z[i] ~ Categorical(w); y[i] ~ Poisson(r[z[i]])"""
RATES = "a ~ Gamma(3, rate=1); p[j] ~ Beta(a, 2); y[j] ~ Binomial(n[j], p[j])"
TOKENS = {"doc": [0, 0, 0, 1, 1, 2, 2], "w": [0, 0, 1, 2, 2, 1, 0]}


@cache
def topics():
    return gibbs("collapsed_lda").compile()(alpha=[0.8, 0.4], eta=[0.3, 0.5, 0.4])


def squeezed(text):
    return " ".join(text.split())


def test_topics_have_the_formula_of_griffiths_and_steyvers():
    derivation = gibbs("collapsed_lda")
    assert (
        "p(z[i] = k | z[-i], w) is proportional to (alpha[k] + counts{-i}[doc[i], k])"
        " * (eta[w[i]] + counts2{-i}[k, w[i]]) / (n_k{-i} + sum_j(eta[j]))"
    ) in squeezed(derivation.show())
    assert r"c_{k,w_i}^{-i}" in derivation.latex()
    titles = [step.title for step in derivation.solution.steps]
    assert titles[-3:] == ["Marginal terms in z", "Leave out z", "Conditional of z"]


def test_a_mixture_names_its_predictive():
    shown = squeezed(gibbs("collapsed_gaussian_mixture").show())
    assert "(alpha[k] + n_k{-i})" in shown
    assert "MvStudentT(y[i] | nu_n{-i}[k] - d + 1, m_n{-i}[k]," in shown


def test_a_sweep_draws_a_block_before_any_move_that_is_given_it():
    model = "m ~ Normal(0, sd=2); tau[k] ~ Gamma(2, rate=1); mu[k] ~ Normal(m, sd=1)\n"
    model += "z[i] ~ Categorical(w); y[i] ~ Normal(mu[z[i]], precision=tau[z[i]])"
    moves = gibbs(model, collapse=["mu"]).solution.moves
    assert [(move.latents[0].name, type(move).__name__) for move in moves] == [
        ("m", "MarginalSliced"),
        ("z", "CollapsedLabels"),
        ("mu", "Redrawn"),
        ("tau", "Exact"),
    ]


@pytest.mark.parametrize(
    ("model", "collapse", "words"),
    [
        ("u[j] ~ Normal(0, sd=1); y[i] ~ Poisson(exp(u[g[i]]))", "u", r"exp\(u"),
        (
            "a[j] ~ Normal(0, sd=1); b[k] ~ Normal(0, sd=1)\n"
            "y[i] ~ Normal(a[g[i]] + b[h[i]], sd=1)",
            "a,b",
            r"a\[g\[i\]\] and b\[h\[i\]\]",
        ),
        (
            "x[0] ~ Normal(0, sd=1); x[t] ~ Normal(x[t-1], sd=1); y[t] ~ Normal(x[t], sd=1)",
            "x",
            "ties together",
        ),
        ("mu[k] ~ Flat(); z[i] ~ Categorical(w); y[i] ~ Normal(mu[z[i]], sd=1)", "mu", "improper"),
        (COUNTS, "z", "stands in an index"),
    ],
)
def test_what_cannot_be_collapsed_is_refused(model, collapse, words):
    with pytest.raises(NotConjugate, match="can't be collapsed") as refusal:
        gibbs(model, collapse=collapse)
    refusal.match(words)


def test_only_latents_can_be_named():
    with pytest.raises(ModelError, match="collapse names y, but the latents are"):
        gibbs(COUNTS, collapse=["y"])


def test_a_parent_is_drawn_from_its_marginal():
    n, y, a = np.array([9, 12, 7]), np.array([6, 11, 2]), np.linspace(1e-3, 30, 3000)
    logs = stats.gamma.logpdf(a, 3) + (
        betaln(a + y[:, None], 2 + (n - y)[:, None]) - betaln(a, 2)
    ).sum(0)
    weights = np.exp(logs) / np.exp(logs).sum()
    sampler = gibbs(RATES, collapse=["p"]).compile()()
    draws = sampler.sample(
        n=n, y=y, chains=40, draws=100, warmup=20, random_state=0, backend="numpy"
    )
    assert draws["a"].mean() == pytest.approx(weights @ a, abs=0.1)
    assert draws["p"][..., 2].mean() == pytest.approx(weights @ ((a + 2) / (a + 9)), abs=0.01)


def test_compiled_draws_of_a_block_fit_the_labels_that_are_kept_with_them():
    pytest.importorskip("numba")
    draws = topics().sample(**TOKENS, draws=4000, thin=3, random_state=0, backend="numba")
    first = (draws["z"][..., :3] == 0).sum(-1)
    for count in range(4):
        found = draws["theta"][..., 0, 0][first == count].mean()
        assert found == pytest.approx((0.8 + count) / 4.2, abs=0.02)


def test_a_pickle_remembers_what_was_collapsed():
    sampler = gibbs(COUNTS, collapse=["r"]).compile()(alpha=[1, 1], a=2, b=1)
    assert type(pickle.loads(pickle.dumps(sampler)))._manifest.one_by_one == ("z",)


def test_the_command_collapses_and_an_empty_list_undoes_a_file():
    result = CliRunner().invoke(main, ["show", COUNTS, "--collapse", "w,r"])
    assert "z[-i]" in result.output
    assert "z[-i]" not in gibbs("collapsed_lda", collapse=[]).show()


def with_one_changed(items, change):
    return (items[:k] + (new,) + items[k + 1 :] for k, x in enumerate(items) for new in change(x))


def corrupted_blocks(membership):
    """The same rows with each update, statistic and predictive in turn made wrong."""
    block = membership.block

    def wrong_rows(rows):
        def doubled(r):
            return [replace(r, weight=sp.Integer(2))] if r.method in ("sum", "count") else []

        if block.updates[0].symbol.is_Matrix:  # the predictive reads its counts directly
            return
        yield from (replace(rows, reductions=r) for r in with_one_changed(rows.reductions, doubled))

    for rows in with_one_changed(block.rows, wrong_rows):
        yield replace(membership, block=replace(block, rows=rows))
    for updates in with_one_changed(
        block.updates, lambda u: [] if u.symbol.is_Matrix else [replace(u, value=3 * u.value)]
    ):
        yield replace(membership, block=replace(block, updates=updates))
    yield replace(membership, own_terms=2 * membership.own_terms)


def corrupted_moves(move):
    if isinstance(move, CollapsedLabels):
        changed = with_one_changed(move.memberships, corrupted_blocks)
        return [replace(move, memberships=each) for each in changed]
    if hasattr(move, "log_kernel"):
        return [replace(move, log_kernel=2 * move.log_kernel)]
    changed = with_one_changed(move.updates, lambda u: [replace(u, value=2 * u.value)])
    return [replace(move, updates=each) for each in changed]


@pytest.mark.parametrize(
    ("model", "collapse", "chains", "formulas"),
    [(COUNTS, "w,r", 2000, 9), (RATES, "p", 5000, 3)],
)
def test_the_check_passes_but_for_each_corrupted_formula(
    model, collapse, chains, formulas, monkeypatch
):
    monkeypatch.setattr("derive.verify.geweke._CHAINS", chains)
    derivation = gibbs(model, collapse=collapse)
    assert derivation.check().passed
    wrong = with_one_changed(derivation.solution.moves, corrupted_moves)
    verdicts = [Derivation(replace(derivation.solution, moves=m)).check().verdict for m in wrong]
    assert verdicts == ["failed"] * formulas


def test_a_share_that_rounds_to_1_is_no_fault(monkeypatch):
    monkeypatch.setattr("derive.verify.geweke._CHAINS", 2500)
    model = "a ~ Gamma(2, rate=1); p[j] ~ Dirichlet(a * m); y[i] ~ Categorical(p[g[i]])"
    assert gibbs(model, collapse="p").check({"m": [0.5, 0.5]}).passed


@pytest.mark.parametrize("index", ["", "[j]"])
def test_a_marginal_kernel_factors_its_matrix_once(index, monkeypatch):
    monkeypatch.setattr("derive.verify.geweke._CHAINS", 1000)
    model = f"s ~ Gamma(3, rate=1); b{index} ~ MvNormal(m, precision=s * L)\n"
    model += f"y[i] ~ Normal(x[i] @ b{index and '[g[i]]'}, sd=1)"
    derivation = gibbs(model, collapse="b")
    kernel = derivation.code().split("def log_kernel_s")[1].split("Sliced")[0]
    assert kernel.count("gram(X)") == kernel.count("inverse(") == 1
    assert derivation.check().passed
    monkeypatch.setattr(compiled_chains, "compiled", lambda function, _: function)
    rng, sampler = np.random.default_rng(0), derivation.compile()(m=[1, 2], L=[[2, 1], [1, 3]])
    data = {"x": rng.normal(size=(6, 2)), "y": rng.normal(size=6)}
    data |= {"g": [0, 1] * 3} if index else {}
    state = {"s": np.full(150, 3.0), "b": np.zeros((150, *[2] * bool(index), 2))}
    monkeypatch.setattr("derive.runtime.sampling.backends.find_spec", bool)
    ends = [sampler.sweep(state, 0, backend, **data)["s"] for backend in ("numpy", "numba")]
    assert stats.ks_2samp(*ends).pvalue > 0.01


def test_matrices_that_numpy_draws_after_the_loops_fit_their_labels(monkeypatch):
    monkeypatch.setattr(compiled_chains, "compiled", lambda function, _: function)
    monkeypatch.setattr("derive.runtime.sampling.one_by_one.compiled", lambda function, _: function)
    monkeypatch.setattr("derive.runtime.sampling.backends.find_spec", bool)
    constants = {"alpha": [1, 1], "m0": [0, 0], "kappa0": 1, "nu0": 30, "Psi0": np.eye(2) / 10}
    sampler, y = gibbs("collapsed_gaussian_mixture").compile()(**constants), [[4, 4], [4.1, 4]]
    with warnings.catch_warnings(action="ignore"):  # labels that switch so seldom have not mixed
        draws = sampler.sample(y=y, draws=40, warmup=3, thin=2, random_state=0, backend="numba")
    counts = (draws["z"][..., None] == np.arange(2)).sum(2)
    assert sampler._manifest.loops.afterwards and len(np.unique(draws["mu"])) == draws["mu"].size
    gaps = draws["mu"][..., 1] - 4 * counts / (1 + counts)
    assert abs(gaps.mean()) < 0.1 and abs(gaps).max() < 2
