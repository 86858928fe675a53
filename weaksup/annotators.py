"""A contamination model for each annotator of a crowd, fitted to their votes."""

import attrs
import numpy as np
from scipy import sparse

from weaksup.mixing import normalize
from weaksup.typing import Floats, Indices

__all__ = ["AnnotatorFit", "fit_annotators"]


@attrs.frozen(eq=False)
class AnnotatorFit:
    """The fitted crowd."""

    posterior: Floats
    flip_rates: Floats
    class_shares: Floats
    _annotator: Indices
    _label: Indices

    def matrix(self, annotator: int) -> Floats:
        """Return one annotator's P(label | class), of shape (n_classes, n_classes)."""
        own = self._annotator == annotator
        matrix = np.zeros((len(self.class_shares),) * 2)
        matrix[:, self._label[own]] = self.flip_rates[:, own]
        return normalize(matrix)


def fit_annotators(
    members: sparse.csr_array,
    annotator: Indices,
    label: Indices,
    n_classes: int,
    *,
    weight: Floats | None = None,
    proba: Floats | None = None,
    gold: Indices | None = None,
) -> AnnotatorFit:
    """Estimate each row's class and each annotator's flip rates."""
    weight = np.ones(members.shape[0]) if weight is None else weight
    said = np.eye(n_classes)[label]
    posterior = normalize(members @ said)
    for _ in range(30):
        if gold is not None:
            posterior[gold >= 0] = np.eye(n_classes)[gold[gold >= 0]]
        counts = members.T @ (posterior * weight[:, None]) + 0.3 + said
        totals = np.zeros((annotator.max() + 1, n_classes))
        np.add.at(totals, annotator, counts)
        rates, shares = counts / totals[annotator], normalize(weight @ posterior + 1)
        log = members @ np.log(rates) + np.log(shares if proba is None else proba + 1e-12)
        posterior = normalize(np.exp(log - log.max(axis=1, keepdims=True)))
    if gold is not None:
        posterior[gold >= 0] = np.eye(n_classes)[gold[gold >= 0]]
    return AnnotatorFit(posterior, rates.T, shares, annotator, label)
