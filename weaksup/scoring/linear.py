"""Ridge regression on sparse rows, which suits word counts better than trees or kernels do."""

from typing import Any

import numpy as np
from sklearn.linear_model import Ridge
from sklearn.preprocessing import normalize

from weaksup.scoring.units import deal_folds
from weaksup.typing import Floats, Indices

_N_FOLDS = 10
# For rows of unit length, the held-out loss on text is flat between about 1 and 3.
_PENALTY = 1.5


class LinearRidge:
    """Regresses targets on rows that are scaled to unit length."""

    def fit_score(
        self, X: Any, targets: Floats, weight: Floats, units: Indices, rng: np.random.Generator
    ) -> Floats:
        """Fit, and return each row's prediction from the folds that leave its unit out."""
        X, folds = normalize(X), deal_folds(units, targets.argmax(axis=1), _N_FOLDS)
        weight = weight / weight[weight > 0].mean()
        self.model_ = Ridge(_PENALTY).fit(X, targets, weight)
        scores = np.tile(np.average(targets, axis=0, weights=weight), (len(targets), 1))
        for fold in np.unique(folds):
            train, test = (folds != fold) & (weight > 0), folds == fold
            if train.any():
                model = Ridge(_PENALTY).fit(X[train], targets[train], weight[train])
                scores[test] = model.predict(X[test])
        return scores

    def predict(self, X: Any) -> Floats:
        return np.asarray(self.model_.predict(normalize(X)))
