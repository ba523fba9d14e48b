"""Three Beta priors come to agree as the tosses of a coin arrive. The data are synthetic."""

import matplotlib.pyplot as plt
import numpy as np
from conjugates import BetaBernoulli

tosses = np.random.default_rng(1).random(200) < 0.3
priors = {"uniform": (1, 1), "sure it is fair": (20, 20), "leaning to heads": (8, 3)}

figure, axes = plt.subplots(1, 3, figsize=(9, 2.8), sharex=True, layout="constrained")
for name, (a, b) in priors.items():
    for ax, n in zip(axes, (0, 10, 200), strict=True):
        theta = BetaBernoulli(a=a, b=b).update(y=tosses[:n]).posterior["theta"]
        theta.plot(ax).set(
            title=f"{tosses[:n].sum()} heads in {n} tosses", xlabel="chance of heads"
        )
    print(f"{name}: {theta}, mean {theta.mean():.3f}")
figure.legend(priors, loc="outside right center", frameon=False)
plt.show()
