"""Learn a prior from 100,000 Poisson rates, then shrink each one. The data are synthetic."""

import matplotlib.pyplot as plt
import numpy as np
from conjugates import GammaPoissonExposure
from scipy.optimize import minimize

rng = np.random.default_rng(0)
rates = rng.gamma(shape=3, scale=1 / 2, size=100_000)
exposure = rng.lognormal(0.5, 1, rates.size)
counts = rng.poisson(rates * exposure)

# Axis 0 is the observations: this is one observation for each of 100,000 models.
seen = GammaPoissonExposure(a=1, b=1).statistics(y=counts[None], t=exposure[None])


def prior(logs):
    return GammaPoissonExposure(a=np.exp(logs[0]), b=np.exp(logs[1]))


best = prior(minimize(lambda logs: -prior(logs).log_evidence(seen).mean(), [0, 0]).x)
estimates = {"count / exposure": counts / exposure}
estimates["posterior mean"] = best.update(seen).posterior["lam"].mean()
print(best)

_, axes = plt.subplots(1, 2, figsize=(9, 3), sharey=True, layout="constrained")
for ax, (name, estimate) in zip(axes, estimates.items(), strict=True):
    error = np.sqrt(np.mean((estimate - rates) ** 2))
    print(f"{name}: root mean square error {error:.2f}")
    ax.semilogx(exposure[:2000], (estimate - rates)[:2000], ".", markersize=2)
    ax.set(title=name, xlabel="exposure", ylabel="error", ylim=(-6, 6))
plt.show()
