"""Time every method of the catalogue's closed forms, and show the median and the slowest."""

import tempfile
from collections import defaultdict
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from statistics import median
from time import perf_counter

import numpy as np

from derive import catalogue, derive
from derive.runtime.distributions.continuous import kept_kernel
from derive.verify.arguments import arguments
from derive.verify.examples import find_example

from .measure import clock, duration, print_table, python

SIZES = {"1": 1, "100": 100, "1e4": 10_000}
PATIENCE = 0.005  # seconds: slower work at one size is not tried at the next
FIRST_USE = 0.15  # seconds: a first call this long may only be importing or deriving something
LACKS = AttributeError, KeyError, NotImplementedError, TypeError, ValueError  # no such method
TICKS = 0.02  # seconds: less is too short for the CPU clock, and is timed by the wall's
COMMANDS = ["--help", *(f"{verb} normal_gamma" for verb in ("show", "code", "check"))]

AT_VALUES = "logpdf", "cdf", "logcdf", "logsf", "ppf", "rvs"
OF_BATCHES = {
    "mean": lambda dist: dist.mean(),
    "mode": lambda dist: dist.mode(),
    "moment": lambda dist: dist.moment(3),
    "expect": lambda dist: dist.expect(np.tanh),
    "entropy": lambda dist: dist.entropy(),
    "kl": lambda dist: dist.kl(dist),
    "hdi": lambda dist: dist.hdi(),
    "[0]": lambda dist: dist[(..., *[0] * dist._rank)].interval(0.9),
}


def run(pattern):
    cases = []
    print_table(("stage", "median", "slowest"), stages(pattern, cases))
    heads = ("method", *(text for size in SIZES for text in (f"{size}: median", "slowest")))
    print_table(heads, (row(label, works) for label, works in methods(cases)))
    print_table(("command", "time"), map(time_command, COMMANDS))


def stages(pattern, cases):
    """The rows for deriving and compiling, which also fill `cases`."""
    names = [name for name in catalogue.names() if pattern in name]
    results = {name: timed(partial(derive, name)) for name in names}
    yield "`derive()`", *summary({name: seconds for name, (_, seconds) in results.items()})
    classes = {name: timed(result.compile) for name, (result, _) in results.items()}
    yield "`compile()`", *summary({name: seconds for name, (_, seconds) in classes.items()})
    cases += [Case(name, results[name][0], classes[name][0]) for name in names]


def timed(work):
    """The result and the time, with no normaliser remembered from earlier work."""
    kept_kernel.cache_clear()
    start, wall = clock(), perf_counter()
    result = work()
    elapsed, cpu = perf_counter() - wall, clock() - start
    return result, elapsed if elapsed < TICKS else cpu


def summary(by_model):
    if not by_model:
        return "", ""
    slowest = max(by_model, key=by_model.get)
    return duration(median(by_model.values())), f"{duration(by_model[slowest])} {slowest}"


def time_command(command):
    _, seconds = timed(partial(python, "-m", "derive", *command.split()))
    return f"`derive {command}`", duration(seconds)


def row(label, works):
    times = measure(works)
    return label, *(cell for size in SIZES for cell in summary(times[size]))


def measure(works):
    """The times by size and by name, given functions that make some work ready for a size."""
    times = defaultdict(dict)
    for name, prepare in works.items():
        with suppress(*LACKS):
            for label, size in SIZES.items():
                work = prepare(size)
                _, seconds = timed(work)
                if seconds < (FIRST_USE if size == 1 else PATIENCE):
                    seconds = min(seconds, timed(work)[1])
                times[label][name] = seconds
                if seconds > PATIENCE:
                    break
    return times


def methods(cases):
    """Each method's label, and its work by the name of a model or of a distribution."""
    for method in "update", "log_evidence", "statistics_from", "joint_mode", "curves", "save_load":
        yield f"`{method}`", {case.name: getattr(case, method) for case in cases}
    builders = distinct_distributions(cases)
    for method in AT_VALUES:
        yield f"`{method}`", {name: partial(at_values, b, method) for name, b in builders.items()}
    for method, call in OF_BATCHES.items():
        yield f"`{method}`", {name: partial(of_batch, b, call) for name, b in builders.items()}


class Case:
    """A fit to a few legal rows. Each method that takes a size makes some work ready."""

    @np.errstate(all="ignore")
    def __init__(self, name, result, model_class):
        model = result.solution.model

        def build(values):
            prior = model_class(**arguments(model_class, model.having("constant"), values))
            data = arguments(model_class, model.columns, values)
            return prior, data, prior.update(**data)

        self.name, self.result = name, result
        example = find_example(model, None, None, build, np.random.default_rng(0))
        self.prior, self.data, self.fit = example[1]
        self.observed = [variable.name for variable in model.having("observed")]
        self.covariates = {k: x[0] for k, x in self.data.items() if k not in self.observed}

    def rows(self, size):
        return {k: x[np.arange(size) % len(x) if size > 1 else 0] for k, x in self.data.items()}

    def batch(self, size):
        return self.fit if size == 1 else self.fit[None][np.zeros(size, int)]

    def predictive(self, fit, covariates=None):
        found = fit.predictive(**covariates or self.covariates)
        return found[self.observed[0]] if len(self.observed) > 1 else found

    def update(self, size):
        return partial(self.fit.update, **self.rows(size))

    def log_evidence(self, size):
        return partial(self.fit.log_evidence, **self.rows(size))

    def statistics_from(self, size):
        values = self.prior.statistics(**self.data).values
        scalars = {name: float(values[name]) for name in self.result.statistics}
        table = {name: x if size == 1 else np.full(size, x) for name, x in scalars.items()}
        return lambda: self.prior.update(self.prior.statistics_from(**table))

    def joint_mode(self, size):
        return self.batch(size).posterior.mode

    def curves(self, size):
        """Ten draws of the predictive at this many rows."""
        if not self.covariates:
            raise ValueError("the model has no covariate")
        rows = {k: x for k, x in self.rows(size).items() if k in self.covariates}
        return lambda: self.predictive(self.fit, rows).rvs(10, 0)

    def save_load(self, size):
        fit = self.batch(size)

        def work():
            with tempfile.TemporaryDirectory() as folder:
                fit.save(path := Path(folder) / "fit.npz")
                type(fit).load(path)

        return work


def distinct_distributions(cases):
    """Each family or unnamed density once: a case, and what builds it from a fit of that case."""
    found = {}
    for case in cases:
        builders = {f"{case.name} predictive": case.predictive}
        for latent in case.fit.posterior:
            builders[f"{case.name} {latent}"] = lambda fit, latent=latent: fit.posterior[latent]
        for label, build in builders.items():
            with suppress(*LACKS):
                family = build(case.fit).family
                is_one_kind = family not in (None, "Mixture", "Truncated")
                found.setdefault(family if is_one_kind else label, (case, build))
    return found


def at_values(builder, method, size):
    """The distribution is built anew each time, so that any tables that it makes are paid for."""
    case, build = builder
    count, dist = size if size > 1 else None, build(case.fit)
    if method == "rvs":
        argument = count
    elif method == "ppf":
        argument = np.random.default_rng(0).uniform(size=count)
    else:
        argument = draws(builder, count)
    name = "logpmf" if method == "logpdf" and hasattr(dist, "logpmf") else method
    return lambda: getattr(build(case.fit), name)(argument)


@cache
def draws(builder, count):
    case, build = builder
    return build(case.fit).rvs(count, random_state=0)


def of_batch(builder, call, size):
    case, build = builder
    fit = case.batch(size)
    return lambda: call(build(fit))
