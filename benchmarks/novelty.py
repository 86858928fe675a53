"""False discovery rate and power of NoveltyDetector, beside unsupervised detectors.

Two nominal Gaussians and a novel one lie 4 apart in 10 features. Training has 1,000 rows of each
nominal class, and the batch has 800. The peers learn half of the nominal rows, take conformal
p-values from the other half, and use Benjamini and Hochberg's rule. The level is 0.1.
"""

import argparse
import warnings

import numpy as np
from scipy.stats import false_discovery_control
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import IsolationForest
from sklearn.neighbors import LocalOutlierFactor

from weaksup import IdentificationWarning
from weaksup.datasets import make_contaminated
from weaksup.reductions import NoveltyDetector
from weaksup.typing import Floats, Mask

LEVEL, N_CLASS, N_BATCH = 0.1, 1000, 800


def draw(novel_share: float, first_share: float, seed: int) -> tuple[Floats, Floats, Mask]:
    n_novel = round(novel_share * N_BATCH)
    mixing = [[1, 0, 0], [0, 1, 0], [first_share, 1 - first_share, 0], [0, 0, 1]]
    sizes = [N_CLASS, N_CLASS, N_BATCH - n_novel, n_novel]
    samples = make_contaminated(mixing, sizes, n_features=10, random_state=seed)
    return np.vstack(samples[:2]), np.vstack(samples[2:]), np.arange(N_BATCH) >= sizes[2]


def peer(detector: IsolationForest | LocalOutlierFactor, nominal: Floats, batch: Floats) -> Mask:
    known = np.sort(detector.fit(nominal[::2]).score_samples(nominal[1::2]))
    p = (1 + np.searchsorted(known, detector.score_samples(batch), side="right")) / (1 + len(known))
    return np.asarray(false_discovery_control(p) <= LEVEL)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=200)
    parser.add_argument("--linear", action="store_true", help="score with a linear discriminant")
    parser.add_argument("--first-share", type=float, nargs="+", default=[0.5, 0.9])
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", IdentificationWarning)
    scorer = LinearDiscriminantAnalysis() if arguments.linear else None
    y = np.repeat([0, 1, -1], [N_CLASS, N_CLASS, N_BATCH])
    print("first  novel   FDR ± error   false alarms   power: weaksup  forest     LOF")
    for first_share in arguments.first_share:
        for novel_share in (0, 0.05, 0.3):
            rows = []
            for seed in range(arguments.draws):
                nominal, batch, is_novel = draw(novel_share, first_share, seed)
                detector = NoveltyDetector(scorer=scorer, random_state=seed)
                detector.fit(np.vstack([nominal, batch]), y)
                found = np.isin(np.arange(N_BATCH) + len(nominal), detector.discoveries(LEVEL))
                alarms = np.mean(detector.predict(batch[~is_novel]) == -1)
                power = [np.nan] * 3
                if novel_share:
                    peers = IsolationForest(random_state=seed), LocalOutlierFactor(novelty=True)
                    lists = [found, *(peer(each, nominal, batch) for each in peers)]
                    power = [each[is_novel].mean() for each in lists]
                rows.append([found[~is_novel].sum() / max(found.sum(), 1), alarms, *power])
            fdr, alarms, *power = np.mean(rows, axis=0)
            error = np.std(rows, axis=0)[0] / np.sqrt(len(rows))
            line = f"{first_share:5} {novel_share:6} {fdr:7.3f} ± {error:.3f} {alarms:12.3f} {'':9}"
            print(line, *(f"{each:7.3f}" for each in power), flush=True)


if __name__ == "__main__":
    main()
