"""Random models: each is refused in one of the two ways, or its derivation obeys Bayes' identity.

For a long run, set FUZZ_MODELS to the number of models.
"""

import functools
import os
import random

import numpy as np
import pytest

from derive import ModelError, NotConjugate, derive
from derive.verify import identities
from derive.verify.examples import find_example
from derive.verify.trial import Trial

PRIORS = {
    "positive": [
        "Gamma(a{k}, rate=b{k})",
        "Gamma(2, scale=b{k})",
        "InverseGamma(a{k}, 3)",
        "Exponential(rate=a{k})",
        "Pareto(shape=a{k}, scale=b{k})",
        "LogNormal(a{k}, sd=b{k})",
        "HalfNormal(sd=a{k})",
        "Weibull(shape=2, scale=b{k})",
        "BetaPrime(a{k}, b{k})",
        "Truncated(Gamma(a{k}, rate=b{k}), upper=5)",
        "Uniform(1, 4)",
        "?",
    ],
    "real": [
        "Normal(a{k}, sd=b{k})",
        "Normal(0, var=b{k})",
        "Normal(1, precision=2)",
        "Laplace(a{k}, b{k})",
        "Gumbel(a{k}, 1)",
        "Uniform(-1, 3)",
        "?",
    ],
    "unit": [
        "Beta(a{k}, b{k})",
        "Beta(1, 2)",
        "Uniform(0, 1)",
        "Truncated(Beta(a{k}, b{k}), lower=0.2)",
        "?",
    ],
}
# Ways to fill a slot of the first kind from a latent z of the second.
LINKS = {
    "positive": {
        "positive": [
            "z",
            "z",
            "z",
            "c * z",
            "t[i] * z",
            "1 / z",
            "t[i] / z",
            "sqrt(z)",
            "z^2",
            "z^c",
            "z + c",
        ],
        "real": ["exp(z)", "exp(-z / 2)", "t[i] * exp(z)"],
        "unit": ["z / (1 - z)", "-log(z)", "c * z"],
    },
    "real": {
        "real": ["z", "z", "z + u", "x[i] * z", "x[i] - 2 * z", "u + x[i] * (z - 1)"],
        "positive": ["log(z)", "z", "1 / z"],
    },
    "unit": {
        "unit": ["z", "z", "1 - z", "z^2", "z / 2"],
        "real": ["1 / (1 + exp(-z))"],
        "positive": ["z / (1 + z)", "1 / (1 + z)", "exp(-z)"],
    },
}
FIXED = {"positive": ["g", "2", "0.5", "w[i]"], "real": ["h", "0", "o[i]"], "unit": ["q", "0.3"]}
LIKELIHOODS = {
    "Normal({}, sd={})": ("real", "positive"),
    "Normal({}, precision={})": ("real", "positive"),
    "LogNormal({}, var={})": ("real", "positive"),
    "Laplace({}, {})": ("real", "positive"),
    "Gumbel({}, {})": ("real", "positive"),
    "Gamma({}, rate={})": ("positive", "positive"),
    "InverseGamma({}, {})": ("positive", "positive"),
    "InverseGaussian({}, {})": ("positive", "positive"),
    "Weibull(shape={}, scale={})": ("positive", "positive"),
    "Pareto(shape={}, scale={})": ("positive", "positive"),
    "Poisson({})": ("positive",),
    "Exponential(scale={})": ("positive",),
    "Rayleigh({})": ("positive",),
    "Uniform(0, {})": ("positive",),
    "Bernoulli({})": ("unit",),
    "Binomial(m[i], {})": ("unit",),
    "Geometric({})": ("unit",),
    "NegativeBinomial({}, {})": ("positive", "unit"),
}


def random_model(seed):
    rng = random.Random(seed)
    likelihood, slots = rng.choice(list(LIKELIHOODS.items()))
    unknown = rng.sample(range(len(slots)), 2 if len(slots) > 1 and rng.random() < 0.2 else 1)
    lines, args = [], []
    for k, slot in enumerate(slots):
        if k in unknown:
            kind = slot if rng.random() < 0.7 else rng.choice(list(LINKS[slot]))
            lines.append(f"z{k} ~ {rng.choice(PRIORS[kind]).format(k=k)}")
            args.append(rng.choice(LINKS[slot][kind]).replace("z", f"z{k}"))
        else:
            args.append(rng.choice(FIXED[slot]))
    return "\n".join([*lines, f"y[i] ~ {likelihood.format(*args)}"])


def outcome(text):
    try:
        derivation = derive(text)
    except (ModelError, NotConjugate):
        return "refused"
    solution, rng = derivation.solution, np.random.default_rng(0)
    assert derivation.latex(steps=True) and derivation.show(steps=True)
    build = functools.partial(Trial, solution.model, derivation.compile())
    if not solution.conditionals:
        return "kernel"
    assert solution.predictives
    with np.errstate(all="ignore"):
        trial = find_example(solution.model, None, None, build, rng)[1]
        latents, _ = trial.joint.place(rng.normal(size=(200, trial.joint.dimension)))
        raw = trial.joint.log_at(latents)
        implied = identities.implied_evidence(
            trial, {z: x[raw > raw.max() - 100] for z, x in latents.items()}
        )
    np.testing.assert_allclose(
        implied, trial.prior.log_evidence(**trial.data), rtol=1e-8, atol=1e-6
    )
    return "derived"


@pytest.mark.parametrize("first", range(0, int(os.environ.get("FUZZ_MODELS", 60)), 20))
def test_every_outcome_is_right_or_a_refusal(first):
    outcomes = []
    for text in map(random_model, range(first, first + 20)):
        print(text, end="\n\n")  # pytest shows it on failure
        outcomes.append(outcome(text))
    assert "derived" in outcomes
