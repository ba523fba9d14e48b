"""An A/B test: is the new page better, and by how much? The counts are synthetic."""

import matplotlib.pyplot as plt
import numpy as np
from conjugates import BetaBinomial

prior = BetaBinomial(a=1, b=1)
old = prior.update(y=120, m=1000).posterior["theta"]
new = prior.update(y=145, m=1000).posterior["theta"]
print(f"P(new > old) = {new.probability_above(old):.4f}")

rng = np.random.default_rng(0)
lift = 100 * (new.rvs(100_000, rng) / old.rvs(100_000, rng) - 1)
low, high = np.quantile(lift, [0.025, 0.975])
print(f"The lift is between {low:.0f}% and {high:.0f}%, with probability 0.95")

# Would an informed prior have suited the old page?
for a, b in [(30, 270), (12, 288)]:
    tail = BetaBinomial(a=a, b=b).conflict(y=120, m=1000)
    print(f"A prior centred on {a / (a + b):.0%} gives a tail probability of {tail:.4f}")

_, (left, right) = plt.subplots(1, 2, figsize=(9, 3), layout="constrained")
old.plot(left, label="old page")
new.plot(left, label="new page")
left.set(xlabel="conversion rate")
left.legend(frameon=False)
right.hist(lift, bins=80, density=True, color="C1")
right.axvline(0, color="k", linewidth=1)
right.set(xlabel="lift (%)", ylabel="density")
plt.show()
