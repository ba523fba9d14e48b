"""Time every method of every catalogue model, and show the slowest."""

from collections import defaultdict
from contextlib import suppress
from functools import partial
from statistics import median

import numpy as np
from tqdm import tqdm

from derive import catalogue, derive
from derive.verify.arguments import arguments
from derive.verify.examples import find_example

from .measure import best_times, clock, duration, forget_derivations, print_table, python

SIZES = {"1": 1, "1e3": 1000, "1e6": 10**6}
PATIENCE = 0.2  # seconds: slower work at one size is not tried at the next
COMMANDS = [
    "--help",
    "list",
    *(f"{verb} normal_gamma" for verb in ("show", "code", "latex", "check")),
]


def run(pattern):
    names = [name for name in catalogue.names() if pattern in name]
    times = defaultdict(lambda: defaultdict(dict))
    for name in tqdm(names, leave=False, disable=None):
        for work, size, seconds in time_model(name):
            times[work][size][name] = seconds
    stages = [(work, *summary(times.pop(work)["1"])) for work in ("`derive()`", "`compile()`")]
    print_table(("stage", "median", "slowest"), stages)
    heads = ("method", *(text for size in SIZES for text in (f"{size}: median", "slowest")))
    rows = (
        (work, *(cell for size in SIZES for cell in summary(by_size[size])))
        for work, by_size in times.items()
    )
    print_table(heads, rows)
    print_table(("command", "time"), map(time_command, COMMANDS))


def summary(by_model):
    if not by_model:
        return "", ""
    slowest = max(by_model, key=by_model.get)
    return duration(median(by_model.values())), f"{duration(by_model[slowest])} {slowest}"


def time_command(command):
    (seconds,) = best_times([lambda: python("-m", "derive", *command.split())], 0, 3)
    return f"`derive {command}`", duration(seconds)


def cpu_time(work, rounds=1):
    return best_times([work], 0.005, rounds)[0]


def time_model(name):
    yield "`derive()`", "1", cpu_time(lambda: (forget_derivations(), derive(name)), 2)
    derivation, start = derive(name), clock()
    model_class = derivation.compile()
    yield "`compile()`", "1", clock() - start
    for method, prepare in methods(*example(derivation.solution.model, model_class)):
        with suppress(AttributeError, NotImplementedError, ValueError):  # if it has none
            for label, size in SIZES.items():
                seconds = cpu_time(prepare(size), 2 if size < 10**6 else 1)
                yield method, label, seconds
                if seconds > PATIENCE:
                    break


@np.errstate(all="ignore")
def example(model, model_class):
    """A prior and a few legal rows."""

    def build(values):
        prior = model_class(**arguments(model_class, model.having("constant"), values))
        data = arguments(model_class, model.columns, values)
        prior.update(**data)
        return prior, data, [variable.name for variable in model.having("observed")]

    return find_example(model, None, None, build, np.random.default_rng(0))[1]


def methods(prior, data, observed):
    """Each method's name, and a function that makes its work ready for a number of values."""
    fit = prior.update(**data)
    covariates = {name: column[0] for name, column in data.items() if name not in observed}

    def rows(size):
        return {name: x[np.arange(size) % len(x) if size > 1 else 0] for name, x in data.items()}

    def predictive():
        found = fit.predictive(**covariates)
        return found[observed[0]] if len(observed) > 1 else found

    yield "`update`", lambda size: partial(fit.update, **rows(size))
    yield "`log_evidence`", lambda size: partial(fit.log_evidence, **rows(size))
    for kind, build in (
        ("predictive", predictive),
        ("posterior", lambda: next(iter(fit.posterior.values()))),
    ):
        for method in "logpdf", "cdf", "ppf", "rvs":
            yield f"{kind} `{method}`", partial(query, build, method)


def query(build, method, size):
    """The distribution is built anew each time, so that any tables that it makes are paid for."""
    count, law = size if size > 1 else None, build()
    if method == "rvs":
        argument = count
    elif method == "ppf":
        argument = np.random.default_rng(0).uniform(size=count)
    else:
        argument = law.rvs(count, random_state=0)
    name = "logpmf" if method == "logpdf" and hasattr(law, "logpmf") else method
    return lambda: getattr(build(), name)(argument)
