"""The hidden share of positives, on Gaussians 4 apart with five features, over 20 seeds."""

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from weaksup import decontaminate
from weaksup.datasets import make_contaminated
from weaksup.reductions import PUClassifier

# The share, and the numbers of unlabeled and positive rows.
CASES = ((0.0, (2000, 1000)), (0.3, (10_000, 100)))


def main() -> None:
    for scorer in (None, RandomForestClassifier()):
        for share, sizes in CASES:
            estimates = []
            for seed in range(20):
                samples = make_contaminated([[1 - share, share], [0, 1]], sizes, random_state=seed)
                # This is PUClassifier's unlabeled_shares_, without training the classifier.
                model = PUClassifier().reduce(np.vstack(samples), np.repeat([0, 1], sizes))
                estimates.append(decontaminate(model, scorer=scorer, random_state=0).mixing[0, 1])
            errors = np.abs(np.array(estimates) - share)
            print(
                f"scorer={scorer}, share {share}, rows {sizes}: mean {np.mean(estimates):.4f}, "
                f"mean error {errors.mean():.4f}, worst {errors.max():.4f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
