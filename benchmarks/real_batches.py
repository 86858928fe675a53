"""Class shares on two real problems.

    pip install quapy
    python benchmarks/real_batches.py --tweets FOLDER --pulses FILE.npz

FOLDER holds airline_counts.npz (a sparse matrix of word counts) and airline_meta.npz (y, group,
group_names). Each airline is held out in turn, beside QuaPy. FILE has X, y_source (1 for Cf-252,
which emits neutrons and gamma rays; 0 for Co-60, gamma rays alone) and X_unknown.
"""

import argparse
import time
import warnings
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression

from weaksup.reductions import ClassSkewClassifier, RejectOptionClassifier


def tweets(folder: Path) -> None:
    from quapy.method.aggregative import EMQ, PACC, KDEyML

    X, meta = (
        sparse.load_npz(folder / "airline_counts.npz").tocsr(),
        np.load(folder / "airline_meta.npz"),
    )
    tfidf, y, results = TfidfTransformer(sublinear_tf=True).fit_transform(X), meta["y"], []
    print(f"{'total variation':16} weaksup     EMQ    PACC  KDEyML  unchanged  warned")
    for group, name in enumerate(meta["group_names"]):
        batch = meta["group"] == group
        start = time.process_time()
        ours = ClassSkewClassifier(random_state=0).fit(X, np.where(batch, -1, y.astype(int)))
        estimates, seconds = [ours.unlabeled_shares_], [time.process_time() - start]
        for method in (EMQ, PACC, KDEyML):
            start = time.process_time()
            peer = method(LogisticRegression(max_iter=1000)).fit(tfidf[~batch], y[~batch])
            estimates.append(peer.predict(tfidf[batch]))
            seconds.append(time.process_time() - start)
        estimates.append(np.bincount(y[~batch]) / np.sum(~batch))
        errors = np.abs(estimates - np.bincount(y[batch]) / batch.sum()).sum(axis=1) / 2
        results.append([*errors, *seconds])
        warned = not ours.decontamination_.diagnostics.is_mixture
        print(f"{name:16}", *(f"{each:7.3f}" for each in errors), f"   {warned}", flush=True)
    means = np.mean(results, axis=0)
    print(f"{'mean':16}", *(f"{each:7.3f}" for each in means[:5]))
    print(f"{'seconds':16}", *(f"{each:7.1f}" for each in means[5:]))


def pulses(path: Path) -> None:
    data = np.load(path)
    gammas = data["X"][data["y_source"] == 0]
    held_out, gammas = gammas[::4], np.delete(gammas, np.s_[::4], axis=0)
    batches = {"Cf-252": data["X"][data["y_source"] == 1], "unknown": data["X_unknown"]}
    for name, batch in {**batches, "held-out Co-60": held_out}.items():
        y = np.repeat([0, -1], [len(gammas), len(batch)])
        fitted = RejectOptionClassifier(random_state=0).fit(np.vstack([gammas, batch]), y)
        low, high = (end[1] for end in fitted.unlabeled_shares_interval_)
        print(
            f"{name}, {len(batch)} pulses: {fitted.unlabeled_shares_[1]:.3f} are not gamma rays "
            f"({low:.3f} to {high:.3f}); estimated errors {fitted.risks_.round(3)}; "
            f"{fitted.predict(held_out).mean():.3f} of held-out Co-60 pulses are rejected"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tweets", type=Path)
    parser.add_argument("--pulses", type=Path)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    if arguments.tweets:
        tweets(arguments.tweets)
    if arguments.pulses:
        pulses(arguments.pulses)


if __name__ == "__main__":
    main()
