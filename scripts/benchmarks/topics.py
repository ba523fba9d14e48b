"""The table of collapsed LDA's tokens a second beside tomotopy, on one core.

Both sides get faster as the topics settle, so neither is timed in its first sweeps, except in
the whole calls. Those include the starts, the draws that are kept, and the check of mixing.
"""

import warnings
from functools import partial

import numpy as np
import tomotopy

import derive

from .measure import clock, print_table

DOCUMENTS, LENGTH, VOCABULARY = 2000, 150, 5000
ALPHA, ETA = 0.1, 0.01
SETTLING, TIMED, WHOLE = 50, 20, 400  # sweeps; a whole call keeps half, as the default one does


def run(pattern):
    heads = ("topics", "ours, warm-up", "ours, kept sweeps", "tomotopy")
    heads += ("ours, whole call", "tomotopy, whole call")
    print_table(heads, (measure(topics) for topics in (20, 100) if pattern in str(topics)))


def measure(topics):
    words = corpus(topics, np.random.default_rng(0))
    warming, kept, ours = our_seconds(words, topics)
    settled, theirs = their_seconds(words, topics)
    rates = TIMED / warming, TIMED / kept, TIMED / settled, WHOLE / ours, WHOLE / theirs
    return topics, *(f"{rate * words.size / 1e6:.1f}" for rate in rates)


def corpus(topics, rng):
    """Codes of words that the model itself gives, with a row for each document."""
    phi = rng.dirichlet(np.full(VOCABULARY, ETA), topics)
    theta = rng.dirichlet(np.full(topics, ALPHA), DOCUMENTS)
    words = [rng.choice(VOCABULARY, LENGTH, p=shares @ phi) for shares in theta]
    return np.unique(words, return_inverse=True)[1].reshape(DOCUMENTS, LENGTH)


def our_seconds(words, topics):
    """Those of the timed sweeps at the end of the warm-up, of as many kept, and of a whole call."""
    constants = {"alpha": np.full(topics, ALPHA), "eta": np.full(words.max() + 1, ETA)}
    sampler, ticks = derive.gibbs("collapsed_lda").compile()(**constants), []
    data = {"doc": np.repeat(np.arange(DOCUMENTS), LENGTH), "w": words.ravel()}
    sample = partial(sampler.sample, **data, chains=1, random_state=0)
    with warnings.catch_warnings(action="ignore"):  # so short a run has not mixed
        sample(
            warmup=SETTLING + TIMED,
            draws=TIMED,
            progress=lambda done, _: ticks.append((done, clock())),
        )
        start = clock()
        sample(warmup=WHOLE // 2, draws=WHOLE // 2)
    whole = clock() - start
    return *np.diff(np.interp(SETTLING + TIMED * np.arange(3), *np.transpose(ticks))), whole


def their_seconds(words, topics):
    """Those of the timed sweeps, and of all the sweeps."""
    model = tomotopy.LDAModel(k=topics, alpha=ALPHA, eta=ETA, seed=1)
    model.optim_interval = 0  # keep alpha fixed, as ours is
    for document in words:
        model.add_doc(list(map(str, document)))
    ticks = [clock()]
    for sweeps in SETTLING, TIMED, WHOLE - SETTLING - TIMED:
        model.train(sweeps, workers=1)
        ticks.append(clock())
    return ticks[2] - ticks[1], ticks[3] - ticks[0]
