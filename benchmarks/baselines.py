"""What a user of scikit-learn would train on weak labels, or on a peer's cleaned ones."""

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression

from weaksup.typing import Floats, Indices


def logistic() -> LogisticRegression:
    """For the sets with real weak labels, on which this penalty beats the default."""
    return LogisticRegression(C=0.1, max_iter=1000)


def extra_trees() -> ExtraTreesClassifier:
    return ExtraTreesClassifier(random_state=0)


def vote_shares(votes: Indices, n_classes: int) -> Floats:
    """Return each class's share of a row's votes, in which -1 abstains. Zeros if there is none."""
    counts = (votes[:, :, None] == np.arange(n_classes)).sum(axis=1)
    return counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)


def best_class(scores: Floats, rng: np.random.Generator) -> Indices:
    """Return each row's best-scored class, with ties drawn by lot."""
    return (scores + 1e-9 * rng.random(scores.shape)).argmax(axis=1)
