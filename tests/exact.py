"""Log evidence to 80 digits, for the accuracy tests and the benchmark's accuracy table.

Each reference takes a model's constants and columns by keyword, as floats, and rounds nothing.
"""

import mpmath as mp
import numpy as np
import sympy as sp

from derive import derive

precise = mp.workdps(80)


def error(got, want):
    """Relative to the larger of the value and 1, since a log's absolute error is what matters."""
    return float(abs(mp.mpf(float(got)) - want) / max(1, abs(want))) if np.isfinite(got) else np.inf


def joined(seen, new):
    return {name: np.concatenate([seen[name], new[name]]) for name in seen}


@precise
def after(evidence, constants, seen, new):
    """log p(new | seen). For one new row it is the log predictive."""
    return evidence(**constants, **joined(seen, new)) - evidence(**constants, **seen)


def as_printed(model):
    """A scalar model's formulas as the derivation prints them, with none of the rewrites."""
    d = derive(model)
    formulas = d.statistics | d.updates | {"evidence": d.log_evidence}
    del formulas["n"]

    def function(formula):
        names = sorted({str(s) for s in formula.free_symbols if s.is_Symbol})
        return names, sp.lambdify(names, formula, [{"loggamma": mp.loggamma}, "mpmath"])

    steps = {name: function(formula) for name, formula in formulas.items()}

    @precise
    def evidence(**given):
        values = {}
        for name, value in given.items():
            if np.ndim(value):
                values |= {"n": len(value), name: [None, *(mp.mpf(float(x)) for x in value)]}
            else:
                values[name] = mp.mpf(float(value))
        for name, (names, f) in steps.items():
            values[name] = f(*map(values.get, names))
        return values["evidence"]

    return evidence


def matrix(array):
    return mp.matrix(np.asarray(array, float).tolist())


def log_det(M):
    return mp.log(mp.det(M))


def log_multigamma(a, d):
    return d * (d - 1) * mp.log(mp.pi) / 4 + mp.fsum(mp.loggamma(a - j / 2) for j in range(d))


@precise
def dirichlet_multinomial(alpha, y, m):
    def log_beta(v):
        return mp.fsum(map(mp.loggamma, v)) - mp.loggamma(mp.fsum(v))

    ways = sum(mp.loggamma(int(k) + 1) for k in m) - sum(mp.loggamma(int(k) + 1) for k in y.flat)
    return ways + log_beta(matrix(alpha) + matrix(y.sum(0))) - log_beta(matrix(alpha))


@precise
def least_squares(M0, V0, x, y):
    """The posterior's precision and mean, and the residual squares, by the normal equations."""
    M0, P0, X, Y = matrix(M0), matrix(V0) ** -1, matrix(x), matrix(y)
    P = P0 + X.T * X
    M = P**-1 * (P0 * M0 + X.T * Y)
    return P, M, (Y - X * M).T * (Y - X * M) + (M - M0).T * P0 * (M - M0)


@precise
def multivariate_regression(nu0, Psi0, M0, V0, x, y):
    (n, d), nu0, Psi0 = y.shape, mp.mpf(nu0), matrix(Psi0)
    P, _, squares = least_squares(M0, V0, x, y)
    return (
        log_multigamma((nu0 + n) / 2, d)
        - log_multigamma(nu0 / 2, d)
        + (nu0 * log_det(Psi0) - (nu0 + n) * log_det(Psi0 + squares)) / 2
        - d * (log_det(P) + log_det(matrix(V0)) + n * mp.log(mp.pi)) / 2
    )


def regression_unknown_noise(a, b, m0, V0, x, y):
    return multivariate_regression(2 * a, [[2 * b]], m0, V0, x, y[:, None])


def normal_inverse_wishart(nu0, Psi0, mu0, kappa0, y):
    return multivariate_regression(nu0, Psi0, mu0[None], [[1 / kappa0]], np.ones((len(y), 1)), y)


@precise
def wishart(x, df, scale):
    """The log density."""
    d, df, X, S = len(x), mp.mpf(df), matrix(x), matrix(scale)
    trace = mp.fsum((S**-1 * X)[j, j] for j in range(d))
    twice = (df - d - 1) * log_det(X) - trace - df * (log_det(S) + d * mp.log(2))
    return twice / 2 - log_multigamma(df / 2, d)
