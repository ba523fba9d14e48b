"""Online changepoint detection, with a model for each possible run. The data are synthetic."""

import matplotlib.pyplot as plt
import numpy as np
from conjugates import NormalGamma
from scipy.special import log_softmax

rng = np.random.default_rng(0)
series = rng.normal(np.repeat([0, 3, 3, -1], 75), np.repeat([1, 0.4, 2, 0.7], 75))
hazard = 1 / 100  # the chance of a change at each step

prior = NormalGamma(a=1, b=1, mu0=0, c=10)
runs = prior[None]  # runs[k] has seen the last k values
log_chance = np.zeros(1)
history = np.zeros((series.size + 1, series.size))
for t, y in enumerate(series):
    survived = log_softmax(log_chance + runs.predictive().logpdf(y)) + np.log1p(-hazard)
    log_chance = np.append(np.log(hazard), survived)
    runs = NormalGamma.concatenate([prior, runs.update(y=y)])
    history[: t + 2, t] = np.exp(log_chance)

changes, end = [], series.size
while (end := end - history[:, end - 1].argmax()) > 0:
    changes.insert(0, int(end))
print("Changes at", changes)

_, (top, bottom) = plt.subplots(2, figsize=(9, 3.6), sharex=True, layout="constrained")
top.plot(series, ".", markersize=3)
top.vlines(changes, series.min(), series.max(), color="C1")
top.set(ylabel="y")
bottom.imshow(np.sqrt(history[:100]), origin="lower", aspect="auto", cmap="Greys")
bottom.set(xlabel="time", ylabel="run length")
plt.show()
