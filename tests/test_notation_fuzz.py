"""Whatever is typed, the reader gives a Model or a ModelError that points at a line."""

import random
import re

from derive.errors import ModelError
from derive.notation import read_model

MODELS = [
    "tau ~ Gamma(a, rate=b)\nmu | tau ~ N(m, var=c / tau)\ny[i] ~ Normal(mu, precision=tau)",
    "p ~ Mixture(w * Beta(a, b), (1 - w) * Beta(1, 1))\ny[i] ~ Binomial(m[i], p)",
    "r ~ Truncated(Gamma(a, rate=b), lower=c, upper=9)\n"
    "y[i] ~ RightCensored(Exponential(rate=r), event=d[i])",
    "s^2 ~ Improper(1 / s^2)\nb ~ MvNormal(0, cov=s^2 * diag(v) + I)\nf[i] = x[i] @ b\n"
    "y[i] ~ Normal(f[i], sd=s)",
    "S ~ InverseWishart(k, P)\nB ~ MatrixNormal(M, rowcov=V, colcov=S)\n"
    "y[i] ~ MvNormal(x[i] @ B, cov=S); assume k > 3",
    "p ~ Dirichlet(a)\nm[i] ~ Poisson(c)\ny[i] ~ Multinomial(m[i], p)\nobserve m",
    "family F(c > 0):\n support 0 < x < 1\n density c * x^(c - 1)\nc ~ ?\ny ~ F(c)",
    "t ~ Pareto(shape=a, scale=b)\ny[i] ~ Uniform(0, t); assume 1 < a <= b",
]
ATOMS = ["a", "b", "c", "p", "x[i]", "S", "I", "t", "0", "1", "2", "0.5", "1e90", "inf", "pi"]
FUNCTIONS = ["exp", "log", "sqrt", "abs", "gamma", "diag", "cos", "factorial", "zeta", "-"]
WORDS = re.compile(r"\w+\[i\]|\w+|\s|.")
PIECES = sorted({piece for model in MODELS for piece in WORDS.findall(model)} | {*"'\\{²∞_"})


def expression(rng, depth):
    if depth == 0 or rng.random() < 0.25:
        return rng.choice(ATOMS)
    left, right = expression(rng, depth - 1), expression(rng, depth - 1)
    sign = rng.choice("+-*/^@*")
    pair = rng.choice(["min", "max", "beta", "binomial", "besselk"])
    forms = [f"({left} {sign} {right})", f"{rng.choice(FUNCTIONS)}({left})"]
    return rng.choices([*forms, f"{pair}({left}, {right})"], [6, 3, 1])[0]


def mutant(rng):
    pieces = WORDS.findall(rng.choice(MODELS))
    for _ in range(rng.randint(1, 2)):
        if rng.random() < 0.3:
            pieces[rng.randrange(len(pieces))] = rng.choice([*PIECES, ""])
        else:
            short = [k for k, piece in enumerate(pieces) if len(piece) == 1 and piece.isalnum()]
            pieces[rng.choice(short)] = expression(rng, 3)
    return "".join(pieces)


def test_every_text_is_a_model_or_a_model_error():
    rng = random.Random(0)
    read = 0
    for _ in range(1200):
        text = mutant(rng)
        try:
            model = read_model(text)
        except ModelError as error:
            assert re.match(r"line \d+: ", str(error)), text
        else:
            read += 1
            latents = {variable.symbol for variable in model.having("latent")}
            assert latents and model.having("observed"), text
            assert not any(latents & c.free_symbols for c in model.conditions), text
    assert read > 50
