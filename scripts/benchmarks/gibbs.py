"""Effective samples per second beside JAGS: the table in docs/gibbs.md.

The clock covers one call of `sample`, and one run of the `jags` command from its start to its CODA
files. Both include warm-up. Deriving the sampler and reading JAGS's files back are left out.
"""

import math
import subprocess
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

import derive

WARMUP, DRAWS = 1000, 1000
BUDGET = 5  # seconds, within which a short run is repeated


class Case(NamedTuple):
    name: str  # in the catalogue
    constants: dict
    data: dict
    bugs: str  # the same model, for JAGS
    modules: tuple = ()


def pumps():
    """Failures of ten pumps, in their thousands of hours."""
    y = [5, 1, 5, 14, 3, 19, 1, 1, 4, 22]
    t = [94.32, 15.72, 62.88, 125.76, 5.24, 31.44, 1.048, 1.048, 2.096, 10.48]
    bugs = """model {
        beta ~ dgamma(a, b)
        for (i in 1:length(y)) {
            lam[i] ~ dgamma(alpha, beta)
            y[i] ~ dpois(lam[i] * t[i])
        }
    }"""
    data = {"y": np.array(y), "t": np.array(t)}
    return Case("pump_failures", {"a": 0.1, "b": 1.0, "alpha": 1.802}, data, bugs)


def regression(rows=10_000, columns=20):
    """JAGS gets scalar priors, which its glm module updates as one block."""
    rng = np.random.default_rng(0)
    x = rng.standard_normal((rows, columns))
    y = x @ rng.standard_normal(columns) + rng.standard_normal(rows)
    bugs = """model {
        for (j in 1:length(m0)) { beta[j] ~ dnorm(m0[j], 1 / S0[j, j]) }
        tau ~ dgamma(a, b)
        sigma2 <- 1 / tau
        mu <- x %*% beta
        for (i in 1:length(y)) { y[i] ~ dnorm(mu[i], tau) }
    }"""
    constants = {"m0": np.zeros(columns), "S0": 100 * np.eye(columns), "a": 0.01, "b": 0.01}
    return Case("regression_independent", constants, {"x": x, "y": y}, bugs, ("glm",))


def fastest(*works):
    """Each work's least time. They take turns, so that a spell of load can't favour one."""
    best, deadline = [math.inf] * len(works), time.perf_counter() + BUDGET
    while time.perf_counter() < deadline:
        for k, work in enumerate(works):
            start = time.perf_counter()
            work()
            best[k] = min(best[k], time.perf_counter() - start)
    return best


def write_jags_job(folder, case, chains, draws, latents):
    files = {
        "model.bug": case.bugs,
        "data.R": "".join(as_r(*item) for item in (case.constants | case.data).items()),
    }
    script = [f"load {module}" for module in case.modules]
    script += ["model in model.bug", "data in data.R", f"compile, nchains({chains})"]
    for chain in range(1, chains + 1):
        files[f"seed{chain}.R"] = f'.RNG.name <- "base::Mersenne-Twister"\n.RNG.seed <- {chain}\n'
        script.append(f"parameters in seed{chain}.R, chain({chain})")
    script += ["initialize", f"update {WARMUP}", *(f"monitor {name}" for name in latents)]
    files["script"] = "\n".join([*script, f"update {draws}", "coda *", "exit", ""])
    for name, text in files.items():
        (folder / name).write_text(text)


def as_r(name, value):
    array = np.asarray(value)
    text = f"c({','.join(map(repr, array.ravel(order='F').tolist()))})"
    return f"{name} <- {f'structure({text}, .Dim=c{array.shape})' if array.ndim > 1 else text}\n"


def read_coda(folder, chains):
    files = [folder / f"CODAchain{chain}.txt" for chain in range(1, chains + 1)]
    values = np.array([np.loadtxt(file, usecols=1) for file in files])
    index = map(str.split, (folder / "CODAindex.txt").read_text().splitlines())
    return {name: values[:, int(first) - 1 : int(last)] for name, first, last in index}


def least_ess(draws):
    with warnings.catch_warnings(action="ignore"):
        import arviz

        return min(float(each.min()) for each in arviz.ess(draws, method="bulk").values())


def check_agreement(ours, theirs):
    """Times compare only if both have sampled the same posterior."""
    for label, other in theirs.items():
        name, _, place = label.rstrip("]").partition("[")
        own = ours[name][..., int(place) - 1] if place else ours[name]
        if abs(own.mean() - other.mean()) > 0.2 * own.std():
            raise SystemExit(f"the two samplers disagree on {label}")


def row(title, case, chains, draws):
    sampler = derive.gibbs(case.name).compile()(**case.constants)
    options = {"chains": chains, "draws": draws, "warmup": WARMUP, "random_state": 0}
    sample = partial(sampler.sample, **case.data, **options)
    ours = sample()
    with tempfile.TemporaryDirectory() as folder:
        write_jags_job(Path(folder), case, chains, draws, ours)
        jags = partial(subprocess.check_output, ["jags", "script"], cwd=folder)
        seconds, jags_seconds = fastest(sample, jags)
        theirs = read_coda(Path(folder), chains)
    check_agreement(ours, theirs)
    rate, jags_rate = least_ess(ours) / seconds, least_ess(theirs) / jags_seconds
    cells = f"{seconds:.3g} s", f"{jags_seconds:.3g} s", f"{rate:,.0f}", f"{jags_rate:,.0f}"
    return title, f"{chains} x {draws:,}", *cells, f"{rate / jags_rate:.1f}x"


def main():
    print("| model | chains x draws | derive | JAGS | derive ESS/s | JAGS ESS/s | ratio |")
    print("|---|---|---|---|---|---|---|")
    for run in (
        ("pumps", pumps(), 4, DRAWS),
        ("pumps", pumps(), 4, 10 * DRAWS),
        ("pumps", pumps(), 32, DRAWS),
        ("regression, 10,000 x 20", regression(), 4, DRAWS),
    ):
        print(f"| {' | '.join(row(*run))} |", flush=True)


if __name__ == "__main__":
    main()
