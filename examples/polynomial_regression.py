"""Basis function regression, with the degree chosen by the evidence. The data are synthetic."""

import matplotlib.pyplot as plt
import numpy as np
from conjugates import RegressionUnknownNoise
from numpy.polynomial.legendre import legvander

rng = np.random.default_rng(0)
t = rng.uniform(-1, 1, 40)
y = 1 - 2 * t - t**2 + 4 * t**3 + rng.normal(0, 0.25, t.size)

priors = [
    RegressionUnknownNoise(a=2, b=0.1, m0=np.zeros(size), V0=25 * np.eye(size))
    for size in range(1, 11)
]
evidence = [prior.log_evidence(y=y, x=legvander(t, k)) for k, prior in enumerate(priors)]
degree = np.argmax(evidence)
fit = priors[degree].update(y=y, x=legvander(t, degree))
print(f"The evidence is highest at degree {degree}")

_, (left, right) = plt.subplots(1, 2, figsize=(9, 3), layout="constrained")
left.plot(evidence, "o-")
left.set(xlabel="degree", ylabel="log evidence")
grid = np.linspace(-1.1, 1.1, 200)
fit.plot_curve(grid, x=legvander(grid, degree), ax=right)
right.plot(t, y, "k.")
right.set(xlabel="t", ylabel="y")
plt.show()
