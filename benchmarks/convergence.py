"""Plot each backend's error against the sample size, for 1, 2 and 5 components.

    pip install matplotlib
    python benchmarks/convergence.py docs/convergence.png

The classes are unit Gaussians 4 apart, and the components share κ = 0.5 equally.
"""

import argparse
import warnings
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

from weaksup import IdentificationWarning, estimate_proportion, installed
from weaksup.datasets import make_contaminated
from weaksup.typing import Floats

SIZES = (200, 1000, 5000)


def errors(n_components: int, n_rows: int, seed: int) -> Floats:
    """Return Σ |ν̂ − ν| for each backend. They all read one scoring pass."""
    nu = np.full(n_components, 0.5 / n_components)
    mixing = [[0.5, *nu], *np.eye(n_components + 1)[1:]]
    drawn = make_contaminated(mixing, n_rows, random_state=seed)
    samples = estimate_proportion(*drawn, random_state=seed).samples
    estimates = [entry.cls().estimate_nu(samples) for entry in installed("backend")]
    return np.asarray(np.abs(np.array(estimates) - nu).sum(axis=1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", type=Path)
    parser.add_argument("--draws", type=int, default=6)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", IdentificationWarning)
    figure, panels = plt.subplots(1, 3, figsize=(10, 3.4), sharey=True, layout="constrained")
    for panel, n_components in zip(panels, (1, 2, 5), strict=True):
        table = [[errors(n_components, n, seed) for seed in range(arguments.draws)] for n in SIZES]
        means = np.mean(table, axis=1).T
        for entry, curve, marker in zip(installed("backend"), means, "os^Dv<>", strict=False):
            panel.loglog(SIZES, curve, marker=marker, label=entry.name)
            print(n_components, entry.name, curve.round(4), flush=True)
        panel.set_title(f"{n_components} component{'s' * (n_components > 1)}")
        panel.set_xticks(SIZES, [f"{n:,}" for n in SIZES])
        panel.tick_params(axis="x", which="minor", bottom=False, labelbottom=False)
        panel.set_xlabel("rows in each sample")
        panel.grid(alpha=0.3)
    panels[0].set_ylabel("mean total error of the shares")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
    figure.savefig(arguments.picture, dpi=110)


if __name__ == "__main__":
    main()
