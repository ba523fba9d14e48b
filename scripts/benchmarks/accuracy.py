"""Correct digits of a log predictive, beside scipy.stats at the same parameters."""

import conjugates
import exact
import numpy as np
from scipy import stats

from .measure import print_table

SIZES = {"1e2": 1e2, "1e6": 1e6, "1e9": 1e9, "1e12": 1e12, "1e15": 1e15}


def beta_binomial(a, b, m, y):
    ours = conjugates.BetaBinomial(a=a, b=b).predictive(m=m).logpmf(y)
    want = exact.as_printed("beta_binomial")(a=a, b=b, y=[y], m=[m])
    return ours, stats.betabinom.logpmf(y, m, a, b), want


def negative_binomial(a, b, y):
    ours = conjugates.GammaPoisson(a=a, b=b).predictive().logpmf(y)
    want = exact.as_printed("gamma_poisson")(a=a, b=b, y=[y])
    return ours, stats.nbinom.logpmf(y, a, b / (b + 1)), want


def student(a):
    constants = {"a": a, "b": 3 * a, "mu0": 0.5, "c": 2.0}
    law = conjugates.NormalGamma(**constants).predictive()
    want = exact.as_printed("normal_gamma")(**constants, y=[1.7])
    return law.logpdf(1.7), stats.t.logpdf(1.7, **law.params), want


def vector_student(nu0):
    y, shape = np.array([0.3, -1.1]), np.array([[2, 0.5], [0.5, 1]])
    constants = {"nu0": nu0, "Psi0": nu0 * shape, "mu0": np.zeros(2), "kappa0": 2.0}
    law = conjugates.NormalInverseWishart(**constants).predictive()
    df, loc, scale = law.params.values()
    want = exact.normal_inverse_wishart(**constants, y=y[None])
    return law.logpdf(y), stats.multivariate_t.logpdf(y, loc, scale, df), want


def dirichlet_multinomial(total, m):
    shares = np.array([0.2, 0.3, 0.5])
    alpha, y = total * shares, np.rint(m * shares)
    ours = conjugates.DirichletMultinomial(alpha=alpha).predictive(m=m).logpmf(y)
    want = exact.dirichlet_multinomial(alpha, y[None], [m])
    return ours, stats.dirichlet_multinomial.logpmf(y, alpha, m), want


ROWS = {
    "beta-binomial, a = s, b = 2 s": lambda s: beta_binomial(s, 2 * s, 20, 7),
    "beta-binomial, s trials": lambda s: beta_binomial(2.5, 4.5, s, s // 3),
    "negative binomial, shape s": lambda s: negative_binomial(s, s / 5, 7),
    "negative binomial, count s": lambda s: negative_binomial(2.5, 3 / s, s),
    "Student t, df = 2 s": student,
    "bivariate Student t, df = s - 1": vector_student,
    "Dirichlet-multinomial, total weight s": lambda s: dirichlet_multinomial(s, 20),
    "Dirichlet-multinomial, s trials": lambda s: dirichlet_multinomial(7.5, s),
}


def run(pattern):
    heads = ("predictive: ours / SciPy's", *(f"s = {label}" for label in SIZES))
    rows = (
        (name, *(compare(*case(size)) for size in SIZES.values()))
        for name, case in ROWS.items()
        if pattern in name
    )
    print_table(heads, rows)


def compare(ours, theirs, want):
    return f"{digits(ours, want)} / {digits(theirs, want)}"


def digits(got, want):
    return int(-np.log10(np.clip(exact.error(got, want), 1e-16, 1)))
