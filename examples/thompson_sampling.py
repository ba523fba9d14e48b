"""Thompson sampling: play the arm whose posterior draw is highest. The rewards are synthetic."""

import matplotlib.pyplot as plt
import numpy as np
from conjugates import BetaBernoulli

rng = np.random.default_rng(0)
chances = np.array([0.2, 0.3, 0.4, 0.5])

arms = BetaBernoulli(a=np.ones(4), b=1)  # a batch, with a model for each arm
played = []
for _ in range(1000):
    arm = arms.posterior["theta"].rvs(random_state=rng).argmax()
    arms = arms.update(y=rng.random() < chances[arm], by=arm)
    played.append(arm)
print("Plays of each arm:", np.bincount(played))

_, (left, right) = plt.subplots(1, 2, figsize=(9, 3), layout="constrained")
left.plot(np.eye(4)[played].cumsum(axis=0), label=[f"true chance {p}" for p in chances])
left.set(xlabel="round", ylabel="plays")
left.legend(frameon=False)
arms.plot(right)
plt.show()
