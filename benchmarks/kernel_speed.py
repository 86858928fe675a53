"""Compare the kernel backend with pu-toolbox's KM2, for time and for error.

    pip install pu-toolbox
    OMP_NUM_THREADS=1 python benchmarks/kernel_speed.py [FOLDER]

Each task has 3,200 rows, and both methods get the same ones. The data is synthetic or bundled with
scikit-learn, unless FOLDER names a folder of .npz files with keys X and y. There the even labels
are the component. Times are CPU seconds. A last task measures memory at 100,000 rows.
"""

import argparse
import time
import tracemalloc
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np
from scipy import ndimage
from sklearn.datasets import load_digits, make_classification, make_moons
from sklearn.preprocessing import StandardScaler

from weaksup import estimate_proportion
from weaksup.backends.kernel import KernelBackend
from weaksup.datasets import make_contaminated
from weaksup.typing import Floats, Indices

N_MIXTURE, N_COMPONENT = 2200, 1000
KAPPAS = (0.15, 0.5, 0.8)  # all below 0.875, the most that the peer can return
POOL = 8000

Dataset = tuple[str, Floats, Indices]


def default_datasets(seed: int) -> Iterator[Dataset]:
    for n_features, separation in ((5, 4.0), (30, 3.0)):
        classes = make_contaminated(
            np.eye(2), POOL // 2, separation=separation, n_features=n_features, random_state=seed
        )
        yield f"gaussians{n_features}", np.vstack(classes), np.repeat([0, 1], POOL // 2)
    X, y = make_moons(POOL, noise=0.15, random_state=seed)
    yield "moons", X, y
    shape = {"n_informative": 6, "n_clusters_per_class": 3, "class_sep": 2.0, "flip_y": 0}
    X, y = make_classification(POOL, random_state=seed, **shape)
    yield "clusters", X, y
    # There are only 1,797 digits, so each is also moved by a pixel in four directions.
    digits = load_digits()
    moves = ((0, 0), (0, 1), (0, -1), (1, 0), (-1, 0))
    images = np.vstack([ndimage.shift(digits.images, (0, *move), order=0) for move in moves])
    yield "digits", images.reshape(len(images), -1), np.tile(digits.target, len(moves))


def folder_datasets(folder: Path) -> Iterator[Dataset]:
    for path in sorted(folder.glob("*.npz")):
        with np.load(path) as data:
            yield path.stem, data["X"].astype(float), data["y"].astype(int)


def tasks(datasets: Iterable[Dataset], seed: int) -> Iterator[tuple[str, float, Floats, Floats]]:
    """Yield a name, κ, the mixture and the component. No row is used twice in a task."""
    rng = np.random.default_rng(seed)
    for name, X, y in datasets:
        X = StandardScaler().fit_transform(X)
        for kappa in KAPPAS:
            inside, outside = (rng.permutation(X[y % 2 == side]) for side in (0, 1))
            planted = round(kappa * N_MIXTURE)
            if len(inside) < planted + N_COMPONENT or len(outside) < N_MIXTURE - planted:
                print(f"{name:12} {kappa:5.2f} skipped: too few rows")
                continue
            mixture = np.vstack([inside[:planted], outside[: N_MIXTURE - planted]])
            yield name, kappa, mixture, inside[-N_COMPONENT:]


def weaksup_kappa(mixture: Floats, component: Floats) -> float:
    return estimate_proportion(mixture, component, backend=KernelBackend(), random_state=0).kappa


def load_peer() -> Callable[[Floats, Floats], float]:
    try:
        from pu_toolbox.prior import kernel_mean  # type: ignore[import-untyped]
    except ImportError as error:
        raise SystemExit(f"{error}. Install the peer with: pip install pu-toolbox") from error

    def peer_kappa(mixture: Floats, component: Floats) -> float:
        peer = kernel_mean.KernelMeanPriorEstimator(
            variant="km2", width_selection="mmd_grid", random_state=0
        )
        is_component = np.repeat([0, 1], [len(mixture), len(component)])
        return float(peer.fit(np.vstack([mixture, component]), is_component).estimate())

    return peer_kappa


def compare(datasets: Iterable[Dataset], seed: int) -> None:
    methods = (weaksup_kappa, load_peer())
    print(f"{'data':12} {'kappa':>5} {'weaksup':>9} {'seconds':>8} {'peer':>9} {'seconds':>8}")
    results = []
    for name, kappa, mixture, component in tasks(datasets, seed):
        line = f"{name:12} {kappa:5.2f}"
        for method in methods:
            start = time.process_time()
            estimate = method(mixture, component)
            seconds = time.process_time() - start
            results.append((abs(estimate - kappa), seconds))
            line += f" {estimate:9.3f} {seconds:8.2f}"
        print(line, flush=True)
    if not results:
        raise SystemExit("No data set has enough rows for a task.")
    (error, seconds), (peer_error, peer_seconds) = np.reshape(results, (-1, 2, 2)).mean(axis=0)
    print(f"{'mean error, time':18} {error:9.4f} {seconds:8.2f} ", end="")
    print(f"{peer_error:9.4f} {peer_seconds:8.2f}")
    print(f"weaksup is {peer_seconds / seconds:.1f} times as fast, on {len(results) // 2} tasks.")


def measure_memory(seed: int) -> None:
    samples = make_contaminated([[0.5, 0.5], [0.0, 1.0]], 50_000, n_features=20, random_state=seed)
    tracemalloc.start()
    start = time.process_time()
    estimate = weaksup_kappa(*samples)
    seconds, peak = time.process_time() - start, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    print(f"100,000 rows: {estimate:.3f} for 0.5, {seconds:.1f} s, {peak / 1e9:.2f} GB allocated.")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", nargs="?", type=Path, help="a folder of .npz files")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    folder, seed = arguments.folder, arguments.seed
    if folder is not None and not any(folder.glob("*.npz")):
        parser.error(f"{folder} holds no .npz file")
    compare(default_datasets(seed) if folder is None else folder_datasets(folder), seed)
    measure_memory(seed)


if __name__ == "__main__":
    main()
