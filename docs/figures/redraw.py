"""Run each example, and save its figure in this folder."""

import runpy
from pathlib import Path

import matplotlib.pyplot as plt

FIGURES = Path(__file__).resolve().parent

plt.switch_backend("agg")
for example in sorted((FIGURES.parents[1] / "examples").glob("*.py")):
    runpy.run_path(str(example))
    plt.savefig(FIGURES / f"{example.stem}.png", dpi=90, metadata={"Software": None})
    plt.close()
