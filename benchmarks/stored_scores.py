"""Label noise from stored probabilities: time, memory and error at four scales.

python benchmarks/stored_scores.py cleanlab   # 1,000,000 x 10, beside cleanlab
python benchmarks/stored_scores.py classes    # 100,000 x 1,000
python benchmarks/stored_scores.py dask       # 50,000,000 x 10 on two workers of 1 GB
python benchmarks/stored_scores.py imports    # the time that importing weaksup adds
"""

import resource
import subprocess
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
from scipy.special import softmax

from weaksup.datasets import flip_labels
from weaksup.reductions import LabelNoiseClassifier


def rates(n_classes):
    identity = np.eye(n_classes)
    return 0.75 * identity + 0.15 * np.roll(identity, 1, axis=1) + 0.1 / n_classes


def make(n_rows, n_classes, seed, lead=3.5):
    """Return a model's probabilities of the noisy labels, those labels, and the true ones."""
    rng = np.random.default_rng(seed)
    truth = rng.permutation(n_rows) % n_classes
    scores = np.empty((n_rows, n_classes))
    for rows in np.array_split(np.arange(n_rows), scores.size // 10**6 + 1):
        evidence, error = rng.standard_normal((2, len(rows), n_classes), dtype=np.float32)
        evidence[np.arange(len(rows)), truth[rows]] += lead
        exact = softmax(lead * evidence.astype(float), axis=1) @ rates(n_classes)
        scores[rows] = softmax(np.log(exact) + 0.3 * error, axis=1)
    return scores, flip_labels(truth, rates(n_classes), random_state=seed + 1000), truth


def ours(scores, y):
    fitted = LabelNoiseClassifier(scorer="precomputed", random_state=0).fit(scores, y)
    return fitted.flip_rates_, fitted.label_errors()


def theirs(scores, y):
    from cleanlab.count import estimate_py_and_noise_matrices_from_probabilities as estimate
    from cleanlab.filter import find_label_issues

    rows = find_label_issues(y, scores, return_indices_ranked_by="self_confidence", n_jobs=1)
    return estimate(y, scores)[1].T, rows


def report(method, scores, y, truth, repeats):
    seconds = []
    for _ in range(repeats):
        start = time.process_time()
        found, rows = method(scores, y)
        seconds.append(time.process_time() - start)
    error = np.abs(found - rates(len(found))).sum(axis=1).mean() / 2
    f1 = 2 * np.sum((y != truth)[rows]) / (len(rows) + np.sum(y != truth))
    print(f"{method.__name__}: {min(seconds):.2f} s, flip rates off by {error:.4f}, F1 {f1:.3f}")


def cleanlab():
    scores, y, truth = make(1_000_000, 10, seed=0)
    for method in (ours, theirs):
        report(method, scores, y, truth, repeats=3)
        tracemalloc.start()
        method(scores, y)
        print(
            f"  peak extra memory: {tracemalloc.get_traced_memory()[1] / scores.nbytes:.2f} inputs"
        )
        tracemalloc.stop()


def classes():
    report(ours, *make(100_000, 1000, seed=0, lead=6), repeats=1)
    print(f"  peak memory with the input: {resource.getrusage(0).ru_maxrss / 1e6:.2f} GB")


def dask():
    import dask.array as da
    from dask import delayed
    from distributed import Client, LocalCluster

    def read(folder, name, shape, dtype):
        files = [delayed(np.load)(Path(folder, f"{name}{k}.npy")) for k in range(100)]
        return da.concatenate([da.from_delayed(file, (500_000, *shape), dtype) for file in files])

    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with tempfile.TemporaryDirectory() as folder:
        for k in range(100):
            scores, y, _ = make(500_000, 10, seed=k)
            np.save(Path(folder, f"scores{k}"), scores.astype(np.float32))
            np.save(Path(folder, f"y{k}"), y)
        with LocalCluster(n_workers=2, memory_limit="1GB", **local) as cluster, Client(cluster):
            scores, y = read(folder, "scores", (10,), np.float32), read(folder, "y", (), int)
            start = time.perf_counter()
            fitted = LabelNoiseClassifier(scorer="precomputed", random_state=0).fit(scores, y)
            middle = time.perf_counter()
            flagged = (fitted.label_error_proba_ > 0.5).mean().compute()
            print(f"fit {middle - start:.0f} s, flagging {time.perf_counter() - middle:.0f} s")
            error = np.abs(fitted.flip_rates_ - rates(10)).sum(axis=1).mean() / 2
            print(f"flip rates off by {error:.4f}; {flagged:.3f} flagged, of 0.24 that are wrong")
            peaks = cluster.get_client().run(lambda: resource.getrusage(0).ru_maxrss / 1e6)
            client = resource.getrusage(0).ru_maxrss / 1e6
            print(f"peak GB: workers {max(peaks.values()):.2f}, client {client:.2f}")


def imports():
    code = (
        "import sklearn.ensemble, time; start = time.process_time(); import {}; "
        "print(time.process_time() - start)"
    )
    for module in ("weaksup", "weaksup.reductions"):
        command = [sys.executable, "-c", code.format(module)]
        print(f"{module}: {min(float(subprocess.check_output(command)) for _ in range(5)):.3f} s")


if __name__ == "__main__":
    {each.__name__: each for each in (cleanlab, classes, dask, imports)}[sys.argv[1]]()
