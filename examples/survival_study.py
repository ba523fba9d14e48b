"""Censored lifetimes, with a prior that gives way if they contradict it. The data are synthetic."""

import matplotlib.pyplot as plt
import numpy as np
from conjugates import RobustSurvival

months = [2, 3, 5, 7, 8, 10, 10, 10]
failed = [1, 1, 1, 0, 1, 0, 0, 0]  # 0: still working when last seen

# Earlier studies found a hazard near 0.02 a month. The second component allows them to be wrong.
informed = {"a1": 20, "b1": 1000, "a2": 1, "b2": 10}
robust = RobustSurvival(w=0.8, **informed).update(y=months, d=failed)
trusting = RobustSurvival(w=1, **informed).update(y=months, d=failed)
print(f"The weight of the earlier studies falls from 0.80 to {robust.updates['w1_n']:.2f}")

_, (left, right) = plt.subplots(1, 2, figsize=(9, 3), layout="constrained")
robust.plot(left)
left.set(xlabel="hazard, per month", xlim=(0, 0.15))
grid = np.linspace(0, 36, 100)
for name, fit in {"robust prior": robust, "informed prior alone": trusting}.items():
    print(f"{name}: P(lasts over 12 months) = {fit.predictive().sf(12):.3f}")
    right.plot(grid, fit.predictive().sf(grid), label=name)
right.set(xlabel="months", ylabel="chance of lasting longer", ylim=(0, 1))
right.legend(frameon=False)
plt.show()
