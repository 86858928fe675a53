"""Problems with a known truth, and a backend that knows it."""

import numpy as np
from scipy.special import softmax
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from weaksup import Backend, ContaminationModel
from weaksup.datasets import flip_labels, make_contaminated
from weaksup.discrete import nu_star

nan = np.nan
#: The right model for planted Gaussians, and far quicker than the default scorer.
QUICK = {"scorer": LinearDiscriminantAnalysis(), "random_state": 0}
BINARY = np.array([[0.9, 0.1], [0.3, 0.7]])


def cyclic(n_classes, rate):
    return (1 - rate) * np.eye(n_classes) + rate * np.roll(np.eye(n_classes), 1, axis=1)


def planted_model(truth, n_rows=1000, separation=4.0, seed=0, **known):
    samples = make_contaminated(truth, n_rows, separation=separation, random_state=seed)
    return ContaminationModel.from_samples(samples, **known)


def noisy_gaussians(flip_rates, n_rows=2000, shares=None, separation=4.0, seed=0):
    """Return X, the given labels and the true ones."""
    n_classes = len(flip_rates)
    rng = np.random.default_rng(seed)
    y_true = rng.choice(n_classes, n_rows, p=shares)
    X = rng.normal(separation / np.sqrt(2) * np.eye(n_classes, max(n_classes, 4))[y_true])
    return X, flip_labels(y_true, flip_rates, random_state=seed + 1), y_true


def true_posterior(X, shares, separation=4.0):
    return softmax(separation / np.sqrt(2) * X[:, : len(shares)] + np.log(shares), axis=1)


def class_errors(classifier, n_classes, separation=4.0, n_rows=5000):
    """Return the error on each planted class, from fresh rows."""
    pure = make_contaminated(
        np.eye(n_classes), n_rows, separation=separation, n_features=4, random_state=99
    )
    return np.array([np.mean(classifier.predict(X) != true) for true, X in enumerate(pure)])


class ExactBackend(Backend):
    """Answers κ̂ calls with `scale` times the exact ν, for samples that mix as `truth` says."""

    def __init__(self, truth, origin, scale=1.0):
        self.truth = truth
        self.origin = origin
        self.scale = scale

    def estimate_nu(self, samples):
        return self.scale * nu_star(
            *samples.mean(np.asarray(self.truth)[self.origin[samples.rows]])
        )
