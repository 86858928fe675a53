"""Error and time of each backend on two-sample tasks made from real data.

    OMP_NUM_THREADS=1 python benchmarks/backend_table.py FOLDER

Times are CPU seconds for `estimate_proportion(...).kappa`, with any scoring that it needs.
"""

import argparse
import time
import warnings
from pathlib import Path

import numpy as np
from tasks import proportion_tasks

from weaksup import IdentificationWarning, estimate_proportion
from weaksup.backends import ClassProbabilityBackend, KernelBackend, ROCBackend, VCBackend

BACKENDS = [
    ClassProbabilityBackend(),
    ClassProbabilityBackend(method="eta_max"),
    ROCBackend(),
    ROCBackend(method="sanderson_scott"),
    ROCBackend(method="binomial_tail"),
    KernelBackend(),
    VCBackend(),
    VCBackend(sets="cells"),
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help=".npz files with keys X and y")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", IdentificationWarning)
    tasks = list(proportion_tasks(arguments.folder, arguments.seed))
    print(f"{len(tasks)} tasks\n{'':52}  error    bias seconds")
    for backend in BACKENDS:
        start = time.process_time()
        errors = [
            estimate_proportion(mixture, component, backend=backend, random_state=0).kappa - kappa
            for mixture, component, kappa in tasks
        ]
        seconds = (time.process_time() - start) / len(tasks)
        figures = f"{np.abs(errors).mean():.4f} {np.mean(errors):+.4f} {seconds:7.2f}"
        print(f"{backend!r:52} {figures}", flush=True)


if __name__ == "__main__":
    main()
