"""From a density to its conjugate prior, checked code and LaTeX. The data are synthetic."""

import matplotlib.pyplot as plt
import numpy as np

from derive import derive

derivation = derive("""
# Proportions with a known first shape
family Kumaraswamy(p > 0, q > 0):
    support 0 < x < 1
    density p * q * x^(p - 1) * (1 - x^p)^(q - 1)

q ~ ?
y[i] ~ Kumaraswamy(c, q)
""")
print(derivation)
print(derivation.check())
print(derivation.latex(parts=["posterior"]))  # derivation.write(folder) saves code and LaTeX

y = np.sqrt(np.random.default_rng(0).beta(1, 5, 150))  # Kumaraswamy(2, 5)
fit = derivation.compile()(c=2, q_shape=2, q_rate=0.5).update(y=y)

_, (left, right) = plt.subplots(1, 2, figsize=(9, 3), layout="constrained")
fit.plot(left)
right.hist(y, bins=15, density=True, color="0.85", label="data")
fit.predictive().plot(right, label="predictive")
right.set(xlabel="y")
right.legend(frameon=False)
plt.show()
