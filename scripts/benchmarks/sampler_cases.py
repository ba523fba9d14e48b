"""Models with their data, and the same models in BUGS. All but the pumps' data are simulated."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np


class Case(NamedTuple):
    """`codes` count from 1 in JAGS, and `names` are the latents whose draws are compared."""

    model: str  # its text, or a name in the catalogue
    constants: dict
    data: dict
    bugs: str
    names: tuple
    draws: int
    codes: tuple = ()
    modules: tuple = ()
    inits: Mapping = {}  # for JAGS, where its own would be invalid or in another mode
    summaries: Callable = dict  # of the draws; the same whatever the order of any labels


def ordered_by(key, *names):
    """Summaries that sort the components of a mixture by one of their parameters."""

    def summaries(draws):
        values = draws[key] if draws[key].ndim == 3 else draws[key][..., 0]
        order = np.argsort(values)
        return {
            name: np.take_along_axis(
                draws[name], order.reshape(order.shape + (1,) * (draws[name].ndim - 3)), axis=2
            )
            for name in (key, *names)
        }

    return summaries


def pumps(rng):
    """Failures of ten pumps in their thousands of hours, from Gaver and O'Muircheartaigh (1987)."""
    y = [5, 1, 5, 14, 3, 19, 1, 1, 4, 22]
    t = [94.32, 15.72, 62.88, 125.76, 5.24, 31.44, 1.048, 1.048, 2.096, 10.48]
    bugs = """beta ~ dgamma(a, b)
    for (i in 1:length(y)) { lam[i] ~ dgamma(alpha, beta); y[i] ~ dpois(lam[i] * t[i]) }"""
    constants = {"a": 0.1, "b": 1.0, "alpha": 1.802}
    return Case("pump_failures", constants, {"y": y, "t": t}, bugs, ("lam", "beta"), 200_000)


def rats(rng):
    """Growth curves with the design of the BUGS example: 30 animals at five ages."""
    model = """ac ~ Normal(0, precision=1e-6); bc ~ Normal(0, precision=1e-6)
    tc ~ Gamma(0.001, rate=0.001); ta ~ Gamma(0.001, rate=0.001); tb ~ Gamma(0.001, rate=0.001)
    a[j] ~ Normal(ac, precision=ta); b[j] ~ Normal(bc, precision=tb)
    y[j, t] ~ Normal(a[j] + b[j] * (x[t] - 22), precision=tc)"""
    bugs = """ac ~ dnorm(0, 1e-6); bc ~ dnorm(0, 1e-6)
    tc ~ dgamma(0.001, 0.001); ta ~ dgamma(0.001, 0.001); tb ~ dgamma(0.001, 0.001)
    for (j in 1:30) { a[j] ~ dnorm(ac, ta); b[j] ~ dnorm(bc, tb)
        for (t in 1:5) { y[j, t] ~ dnorm(a[j] + b[j] * (x[t] - 22), tc) } }"""
    x = np.arange(8.0, 37, 7)
    y = rng.normal(rng.normal(240, 14, (30, 1)) + rng.normal(6, 0.5, (30, 1)) * (x - 22), 6)
    return Case(model, {}, {"y": y, "x": x}, bugs, ("a", "b", "ac", "bc", "ta", "tb", "tc"), 40_000)


def eight_schools(rng):
    model = """mu ~ Normal(0, sd=100); tau ~ Uniform(0, 100)
    theta[i] ~ Normal(mu, sd=tau); y[i] ~ Normal(theta[i], sd=s[i])"""
    bugs = """mu ~ dnorm(0, 1e-4); tau ~ dunif(0, 100)
    for (i in 1:8) { theta[i] ~ dnorm(mu, 1 / tau^2); y[i] ~ dnorm(theta[i], 1 / s[i]^2) }"""
    s = rng.uniform(9, 18, 8)
    data = {"y": rng.normal(rng.normal(8, 6, 8), s), "s": s}
    return Case(model, {}, data, bugs, ("mu", "tau", "theta"), 100_000)


def crossed_effects(rng, rows=50_000, levels=(1000, 200)):
    bugs = f"""mu ~ dnorm(m0, 1 / v0); tau ~ dgamma(a, b)
    tau_u ~ dgamma(a, b); tau_v ~ dgamma(a, b)
    for (j in 1:{levels[0]}) {{ u[j] ~ dnorm(0, tau_u) }}
    for (k in 1:{levels[1]}) {{ v[k] ~ dnorm(0, tau_v) }}
    for (i in 1:length(y)) {{ y[i] ~ dnorm(mu + u[g[i]] + v[h[i]], tau) }}"""
    (g, h), (u, v) = (rng.integers(n, size=rows) for n in levels), map(rng.standard_normal, levels)
    data = {"y": rng.normal(50 + u[g] + v[h]), "g": g, "h": h}
    names, constants = (
        ("mu", "u", "v", "tau", "tau_u", "tau_v"),
        {"m0": 0, "v0": 1e6, "a": 1, "b": 1},
    )
    return Case("crossed_effects", constants, data, bugs, names, 200, ("g", "h"), ("glm",))


def normal_mixture(rng, rows=2000):
    bugs = """w ~ ddirch(alpha)
    for (k in 1:3) { mu[k] ~ dnorm(m0, 1 / v0); tau[k] ~ dgamma(a, b) }
    for (i in 1:length(y)) { z[i] ~ dcat(w); y[i] ~ dnorm(mu[z[i]], tau[z[i]]) }"""
    means = np.array([16.0, 20, 25])
    data = {"y": rng.normal(means[rng.integers(3, size=rows)])}
    constants = {"alpha": [1, 1, 1], "m0": 20, "v0": 100, "a": 1, "b": 1}
    options = {"inits": {"mu": means}, "summaries": ordered_by("mu", "tau", "w")}
    return Case("normal_mixture", constants, data, bugs, ("mu", "tau", "w"), 2000, **options)


def mv_normal_mixture(rng, rows=500):
    bugs = """w ~ ddirch(alpha)
    for (k in 1:2) { mu[k, 1:2] ~ dmnorm.vcov(m0, S0); L[k, 1:2, 1:2] ~ dwish(Psi0, nu0) }
    for (i in 1:length(y[, 1])) { z[i] ~ dcat(w); y[i, 1:2] ~ dmnorm(mu[z[i], ], L[z[i], , ]) }"""
    means = np.array([[8.0, 10], [12, 11]])
    data = {"y": rng.normal(means[rng.integers(2, size=rows)])}
    constants = {
        "alpha": [1, 1],
        "m0": [10, 10],
        "S0": 100 * np.eye(2),
        "nu0": 4,
        "Psi0": np.eye(2),
    }
    options = {"inits": {"mu": means}, "summaries": ordered_by("mu", "w")}
    return Case("mv_normal_mixture", constants, data, bugs, ("mu", "w"), 2000, **options)


def regression_data(rng, rows, columns):
    x = np.column_stack([np.ones(rows), rng.normal(1, 1, (rows, columns - 1))])
    return x, x @ rng.normal(0, 0.5, columns)


def regression(rng, rows=10_000, columns=20):
    """JAGS gets scalar priors, which its glm module updates as one block."""
    bugs = """for (j in 1:length(m0)) { beta[j] ~ dnorm(m0[j], 1 / S0[j, j]) }
    tau ~ dgamma(a, b); sigma2 <- 1 / tau; mu <- x %*% beta
    for (i in 1:length(y)) { y[i] ~ dnorm(mu[i], tau) }"""
    x, line = regression_data(rng, rows, columns)
    constants = {"m0": np.zeros(columns), "S0": 100 * np.eye(columns), "a": 0.01, "b": 0.01}
    data, names = {"x": x, "y": rng.normal(line)}, ("beta", "sigma2")
    return Case("regression_independent", constants, data, bugs, names, 300, modules=("glm",))


def probit(rng, rows=500, columns=4):
    bugs = """for (j in 1:length(m0)) { beta[j] ~ dnorm(m0[j], 1 / S0[j, j]) }
    for (i in 1:length(y)) { probit(p[i]) <- inprod(x[i, ], beta); y[i] ~ dbern(p[i]) }"""
    x, line = regression_data(rng, rows, columns)
    constants = {"m0": np.zeros(columns), "S0": 100 * np.eye(columns)}
    data = {"x": x, "y": 1 * (rng.normal(line) > 0)}
    return Case("probit_regression", constants, data, bugs, ("beta",), 4000, modules=("glm",))


def lasso(rng, rows=200, columns=10):
    bugs = """tau ~ dgamma(a, b); sigma2 <- 1 / tau; lam2 ~ dgamma(r, delta); mu <- x %*% beta
    for (k in 1:length(x[1, ])) { v[k] ~ dexp(lam2 / 2); beta[k] ~ dnorm(0, tau / v[k]) }
    for (i in 1:length(y)) { y[i] ~ dnorm(mu[i], tau) }"""
    x, line = regression_data(rng, rows, columns)
    data, names = {"x": x, "y": rng.normal(line)}, ("beta", "sigma2", "lam2")
    return Case(
        "lasso", {"a": 1, "b": 1, "r": 1, "delta": 1}, data, bugs, names, 5000, modules=("glm",)
    )


def spike_and_slab(rng, rows=200, columns=10):
    bugs = """tau ~ dgamma(a, b); sigma2 <- 1 / tau; p ~ dbeta(a_p, b_p); mu <- x %*% beta
    for (k in 1:length(x[1, ])) {
        z[k] ~ dbern(p); beta[k] ~ dnorm(0, 1 / (z[k] * v_slab + (1 - z[k]) * v_spike)) }
    for (i in 1:length(y)) { y[i] ~ dnorm(mu[i], tau) }"""
    x, line = regression_data(rng, rows, columns)
    data, names = {"x": x, "y": rng.normal(line)}, ("beta", "sigma2", "p")
    constants = {"a": 1, "b": 1, "a_p": 1, "b_p": 1, "v_slab": 1, "v_spike": 0.01}
    return Case("spike_and_slab", constants, data, bugs, names, 5000, modules=("glm",))


def varying_intercepts(rng, rows=1000, groups=80):
    bugs = f"""for (k in 1:2) {{ beta[k] ~ dnorm(m0[k], 1 / S0[k, k]) }}
    s_u ~ dt(0, 1 / scale^2, 1) T(0, ); tau ~ dgamma(a, b); sigma2 <- 1 / tau
    for (j in 1:{groups}) {{ u[j] ~ dnorm(0, 1 / s_u^2) }}
    for (i in 1:length(y)) {{ y[i] ~ dnorm(inprod(x[i, ], beta) + u[g[i]], tau) }}"""
    (x, line), g = regression_data(rng, rows, 2), np.arange(rows) % groups
    data = {"x": x, "g": g, "y": rng.normal(line + rng.normal(0, 0.5, groups)[g])}
    constants = {"m0": [0, 0], "S0": 100 * np.eye(2), "scale": 5, "a": 1, "b": 1}
    names = ("beta", "s_u", "sigma2", "u")
    return Case("varying_intercepts", constants, data, bugs, names, 3000, ("g",), ("glm",))


def varying_slopes(rng, rows=1000, groups=40):
    bugs = f"""mu ~ dmnorm.vcov(m0, S0); L ~ dwish(Psi0, nu0); tau ~ dgamma(a, b); sigma2 <- 1 / tau
    for (j in 1:{groups}) {{ beta[j, 1:2] ~ dmnorm(mu, L) }}
    for (i in 1:length(y)) {{ y[i] ~ dnorm(inprod(x[i, ], beta[g[i], ]), tau) }}"""
    (x, _), g = regression_data(rng, rows, 2), np.arange(rows) % groups
    data = {"x": x, "g": g, "y": rng.normal((x * rng.normal(3, 1, (groups, 2))[g]).sum(1))}
    constants = {"m0": [0, 0], "S0": 100 * np.eye(2), "nu0": 4, "Psi0": np.eye(2), "a": 1, "b": 1}
    return Case("varying_slopes", constants, data, bugs, ("mu", "beta", "sigma2"), 3000, ("g",))


def latent_classes(rng, rows=400, items=6):
    bugs = f"""w ~ ddirch(alpha)
    for (k in 1:2) {{ for (j in 1:{items}) {{ p[k, j] ~ dbeta(a, b) }} }}
    for (i in 1:{rows}) {{ z[i] ~ dcat(w)
        for (j in 1:{items}) {{ y[i, j] ~ dbern(p[z[i], j]) }} }}"""
    p = np.repeat([[0.2], [0.8]], items, axis=1)
    data = {"y": 1 * (rng.random((rows, items)) < p[rng.integers(2, size=rows)])}
    options = {"inits": {"p": p}, "summaries": ordered_by("p", "w")}
    return Case(
        "latent_classes", {"alpha": [1, 1], "a": 1, "b": 1}, data, bugs, ("p", "w"), 2000, **options
    )


def dawid_skene(rng, items=200, raters=5):
    bugs = f"""w ~ ddirch(alpha); for (v in 1:{items}) {{ z[v] ~ dcat(w) }}
    for (j in 1:{raters}) {{ for (k in 1:3) {{ confusion[j, k, 1:3] ~ ddirch(eta[k, ]) }} }}
    for (i in 1:length(r)) {{ r[i] ~ dcat(confusion[rater[i], z[item[i]], ]) }}"""
    item, rater = np.divmod(np.arange(items * raters), raters)
    z = rng.integers(3, size=items)
    r = np.where(rng.random(len(item)) < 0.7, z[item], rng.integers(3, size=len(item)))
    data, constants = (
        {"r": r, "item": item, "rater": rater},
        {"alpha": [1] * 3, "eta": 1 + 4 * np.eye(3)},
    )
    names, inits = ("w", "confusion"), {"z": z + 1}
    return Case("dawid_skene", constants, data, bugs, names, 2000, tuple(data), inits=inits)


def block_model(rng, nodes=50):
    bugs = f"""w ~ ddirch(alpha); for (v in 1:{nodes}) {{ z[v] ~ dcat(w) }}
    for (k in 1:2) {{ for (l in 1:2) {{ B[k, l] ~ dbeta(a, b) }} }}
    for (e in 1:length(y)) {{ y[e] ~ dbern(B[z[source[e]], z[target[e]]]) }}"""
    (source, target), z = np.nonzero(1 - np.eye(nodes)), rng.integers(2, size=nodes)
    y = 1 * (rng.random(len(source)) < np.array([[0.4, 0.1], [0.1, 0.7]])[z[source], z[target]])
    data, constants = (
        {"y": y, "source": source, "target": target},
        {"alpha": [1, 1], "a": 1, "b": 1},
    )
    options = {
        "inits": {"z": z + 1},
        "summaries": lambda d: {"B": np.sort(d["B"].diagonal(0, 2, 3))},
    }
    return Case("block_model", constants, data, bugs, ("B",), 2000, ("source", "target"), **options)


def matrix_factorisation(rng, rows=2000, sizes=(60, 40)):
    bugs = f"""tau ~ dgamma(a, b)
    for (j in 1:{sizes[0]}) {{ U[j, 1:2] ~ dmnorm.vcov(c(0, 0), S_u) }}
    for (k in 1:{sizes[1]}) {{ V[k, 1:2] ~ dmnorm.vcov(c(0, 0), S_v) }}
    for (i in 1:length(y)) {{ y[i] ~ dnorm(inprod(U[user[i], ], V[item[i], ]), tau) }}"""
    (user, item), (U, V) = (
        (np.arange(rows) % 60, rng.integers(40, size=rows)),
        (rng.normal(size=(n, 2)) for n in sizes),
    )
    data = {"y": rng.normal((U[user] * V[item]).sum(1)), "user": user, "item": item}
    constants = {"a": 1, "b": 1, "S_u": np.eye(2), "S_v": np.eye(2)}
    options = {"inits": {"U": U, "V": V}}
    return Case(
        "matrix_factorisation", constants, data, bugs, ("tau",), 1000, ("user", "item"), **options
    )


def change_point(rng, length=200):
    bugs = f"""k1 ~ dcat(rep(1, last + 1)); k <- k1 - 1; for (j in 1:2) {{ lam[j] ~ dgamma(a, b) }}
    for (t in 1:{length}) {{ y[t] ~ dpois(lam[1 + (t > k1)]) }}"""
    data, constants = (
        {"y": rng.poisson(np.repeat([3, 1], length // 2))},
        {"last": length - 2, "a": 1, "b": 1},
    )
    return Case("change_point", constants, data, bugs, ("k", "lam"), 3000)


def hidden_markov(rng, length=500):
    bugs = f"""z[1] ~ dcat(p0); for (t in 2:{length}) {{ z[t] ~ dcat(P[z[t - 1], ]) }}
    for (k in 1:2) {{ P[k, 1:2] ~ ddirch(alpha[k, ])
        mu[k] ~ dnorm(m0, 1 / v0); tau[k] ~ dgamma(a, b) }}
    for (t in 1:{length}) {{ y[t] ~ dnorm(mu[z[t]], tau[z[t]]) }}"""
    z, means = np.cumsum(rng.random(length) < 0.05) % 2, np.array([10.0, 12])
    constants = {"alpha": np.ones((2, 2)), "p0": [0.5, 0.5], "m0": 10, "v0": 100, "a": 1, "b": 1}
    options = {"inits": {"mu": means, "z": z + 1}, "summaries": ordered_by("mu", "tau")}
    data = {"y": rng.normal(means[z])}
    return Case("hidden_markov", constants, data, bugs, ("mu", "tau"), 3000, **options)


def local_level(rng, length=200):
    bugs = f"""tq ~ dgamma(a_q, b_q); tr ~ dgamma(a_r, b_r); q <- 1 / tq; r <- 1 / tr
    x[1] ~ dnorm(m0, 1 / v0); for (t in 2:{length}) {{ x[t] ~ dnorm(x[t - 1], tq) }}
    for (t in 1:{length}) {{ y[t] ~ dnorm(x[t], tr) }}"""
    data = {"y": rng.normal(100 + rng.normal(0, 0.5, length).cumsum())}
    constants = {"a_q": 1, "b_q": 0.1, "a_r": 1, "b_r": 1, "m0": 100, "v0": 1e4}
    return Case("local_level", constants, data, bugs, ("q", "r", "x"), 10_000, modules=("glm",))


def normal(rng, rows=30):
    bugs = """mu ~ dnorm(mu0, tau0); tau ~ dgamma(a, b)
    for (i in 1:length(y)) { y[i] ~ dnorm(mu, tau) }"""
    constants, data = {"mu0": 0, "tau0": 1e-4, "a": 1, "b": 1}, {"y": rng.normal(50, 2, rows)}
    return Case("normal_independent", constants, data, bugs, ("mu", "tau"), 100_000)


def mv_normal(rng, rows=100, size=3):
    bugs = """mu ~ dmnorm.vcov(mu0, S0); L ~ dwish(Psi0, nu0); Sigma <- inverse(L)
    for (i in 1:length(y[, 1])) { y[i, ] ~ dmnorm(mu, L) }"""
    constants = {"mu0": np.zeros(size), "S0": 1e4 * np.eye(size), "nu0": 5, "Psi0": np.eye(size)}
    data = {"y": rng.normal(50, 2, (rows, size))}
    inits = {"mu": data["y"].mean(0)}
    return Case("mv_normal_independent", constants, data, bugs, ("mu", "Sigma"), 5000, inits=inits)


def random_effects(rng, studies=30):
    bugs = """mu ~ dnorm(mu0, 1 / v0); t ~ dgamma(a, b); tau2 <- 1 / t
    for (i in 1:length(y)) { theta[i] ~ dnorm(mu, t); y[i] ~ dnorm(theta[i], s[i]^-2) }"""
    s = rng.uniform(0.5, 2, studies)
    data = {"s": s, "y": rng.normal(rng.normal(10, 2, studies), s)}
    constants, names = {"mu0": 0, "v0": 1e4, "a": 1, "b": 1}, ("mu", "tau2", "theta")
    return Case("normal_random_effects", constants, data, bugs, names, 50_000)


def ridge(rng, rows=200, columns=10):
    bugs = """alpha ~ dgamma(c, d); tau ~ dgamma(a, b); f <- x %*% beta
    for (k in 1:length(x[1, ])) { beta[k] ~ dnorm(0, alpha) }
    for (i in 1:length(y)) { y[i] ~ dnorm(f[i], tau) }"""
    x, line = regression_data(rng, rows, columns)
    constants, data = dict.fromkeys("abcd", 1), {"x": x, "y": rng.normal(line)}
    names = "beta", "alpha", "tau"
    return Case("regression_unknown_ridge", constants, data, bugs, names, 3000, modules=("glm",))


CASES = {
    "pumps": pumps,
    "rats": rats,
    "crossed effects, 5e4 rows, 1,000 + 200 levels": crossed_effects,
    "mixture of three Normals, 2,000 rows": normal_mixture,
    "eight schools, uniform sd": eight_schools,
    "probit, 500 x 4": probit,
    "regression, 1e4 x 20": regression,
    "lasso, 200 x 10": lasso,
    "spike and slab, 200 x 10": spike_and_slab,
    "varying intercepts, 1,000 rows": varying_intercepts,
    "varying slopes, 1,000 rows": varying_slopes,
    "mixture of two bivariate Normals, 500 rows": mv_normal_mixture,
    "latent classes, 400 x 6": latent_classes,
    "Dawid-Skene, 200 items, 5 raters": dawid_skene,
    "block model, 50 nodes": block_model,
    "matrix factorisation, 2,000 ratings": matrix_factorisation,
    "change point, 200 counts": change_point,
    "hidden Markov, 500 steps": hidden_markov,
    "local level, 200 steps": local_level,
    "Normal mean and precision, 30 rows": normal,
    "Normal vectors, 100 x 3": mv_normal,
    "random effects, 30 studies": random_effects,
    "ridge, 200 x 10": ridge,
}
