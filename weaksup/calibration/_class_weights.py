"""The true classes as weights on contaminated rows (Blanchard and Scott 2014, section 4.3).

Each class is a signed combination of the samples, so whatever is counted on a class, such as the
errors of a rule, can be counted on all rows with that class's weights.
"""

import numpy as np

from weaksup._utils.linalg import precision, pseudo_inverse
from weaksup.scoring import Samples
from weaksup.typing import Floats, Indices


def unmixed_weights(samples: Samples, mixing: Floats) -> Floats:
    """Return signed row weights, of shape (n_rows, n_classes), that make up each true class.

    They solve P̃ = ΠP, by weighted least squares if there are more samples than classes.
    """
    root = np.sqrt(samples.sizes)
    unmixing = pseudo_inverse(root[:, None] * mixing) / root
    weights = np.ascontiguousarray(unmixing.T, precision(unmixing))[samples.sample]
    weights *= samples.weight.astype(weights.dtype)[:, None]
    return np.asarray(weights)


def effective_sizes(weight: Floats, class_weights: Floats) -> Floats:
    """Return how many clean rows of each class would measure it as precisely as its weights do.

    `weight` is the rows' own, of shape (n_rows,), and `class_weights` is (n_rows, n_classes).
    """
    inverse = (1 / weight).astype(class_weights.dtype)
    squares = np.einsum("i,ij,ij->j", inverse, class_weights, class_weights)
    return np.asarray(1 / np.maximum(squares, 1e-12), dtype=float)


def corrected_risks(predicted: Indices, weights: Floats) -> Floats:
    """Return R̂_ℓ, the error on each class. Sampling error can take it outside [0, 1]."""
    right = weights[np.arange(len(predicted)), predicted]
    return np.asarray(1 - np.bincount(predicted, right, weights.shape[1]), dtype=float)
