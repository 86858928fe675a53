"""TopicModel beside scikit-learn's LDA and NMF, on NAME_counts.npz and NAME_meta.npz (key y)."""

import argparse
import time
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.decomposition import NMF, LatentDirichletAllocation
from sklearn.metrics import normalized_mutual_info_score

from weaksup_reductions.topics import TopicModel


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    paths = sorted(options.folder.glob("*_counts.npz"))
    if not paths:
        raise SystemExit(f"{options.folder} holds no *_counts.npz file.")
    for path in paths:
        name, counts = path.name.removesuffix("_counts.npz"), sparse.load_npz(path)
        with np.load(path.with_name(f"{name}_meta.npz")) as meta:
            section = meta["y"]
        for method in (TopicModel, LatentDirichletAllocation, NMF):
            model = method(len(np.unique(section)), random_state=options.seed)
            start = time.process_time()
            main_topic = model.fit_transform(counts).argmax(axis=1)
            seconds = time.process_time() - start
            nmi = normalized_mutual_info_score(section, main_topic)
            print(f"{name:8} {method.__name__:26} NMI {nmi:.3f} {seconds:7.2f} s", flush=True)


if __name__ == "__main__":
    main()
