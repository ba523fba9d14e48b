"""A Kalman filter that finds velocity from noisy positions. The data are synthetic."""

import matplotlib.pyplot as plt
import numpy as np
from conjugates import LinearGaussian

F = np.array([[1, 1], [0, 1]])  # the state is (position, velocity)
Q = 0.02 * np.array([[1 / 3, 1 / 2], [1 / 2, 1]])
H, R = [[1, 0]], [[4]]

rng = np.random.default_rng(3)
truth = [np.array([0, 0.5])]
for _ in range(99):
    truth.append(rng.multivariate_normal(F @ truth[-1], Q))
truth = np.array(truth)
readings = rng.normal(truth[:, :1], 2)

mean, cov = np.zeros(2), np.diag([100, 1])
fits = []
for y in readings:
    fits.append(LinearGaussian(m0=mean, P0=cov, H=H, R=R).update(y=y))
    state = fits[-1].posterior["x"]
    mean, cov = F @ state.mean(), F @ state.cov() @ F.T + Q

track = LinearGaussian.concatenate(fits).posterior["x"]
low, high = track.interval(0.95)
print(f"The 95% intervals hold {np.mean((low < truth) & (truth < high)):.0%} of the true values")

_, axes = plt.subplots(1, 2, figsize=(9, 3), layout="constrained")
axes[0].plot(readings, ".", color="0.5", markersize=3, label="readings")
for k, name in enumerate(["position", "velocity"]):
    axes[k].fill_between(range(100), low[:, k], high[:, k], alpha=0.35, label="95% interval")
    axes[k].plot(truth[:, k], "k", linewidth=1, label="truth")
    axes[k].set(xlabel="time", ylabel=name)
axes[0].legend(frameon=False)
plt.show()
