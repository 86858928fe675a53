"""The default scorer: extra trees and kernel ridge, neither of which needs folds."""

import numpy as np
from scipy.optimize import nnls

from weaksup.mixing import normalize
from weaksup.parallel import Jobs
from weaksup.scoring.features import FeatureEncoder
from weaksup.scoring.forest import Forest
from weaksup.scoring.kernel_ridge import KernelRidge
from weaksup.typing import Features, Floats, Indices

# The blend goes this far from equal weights towards the best ones. Errors that the members do not
# share average out, which matters more at the ends of the scores than the squared loss can see.
_TRUST_IN_BLEND = 0.6


class DefaultScorer:
    """A blend of two members with different strengths: axis-aligned steps, and smooth surfaces.

    The defaults suit contaminated labels, which need leaves large enough to average the noise.
    """

    def __init__(self, seed: int, jobs: Jobs, leaf_size: int = 4, n_landmarks: int = 500) -> None:
        self.seed = seed
        self.jobs = jobs
        self.members = (Forest(leaf_size, jobs), KernelRidge(n_landmarks))

    def fit_score(self, X: Features, targets: Floats, weight: Floats, units: Indices) -> Floats:
        self.encoder_ = FeatureEncoder().fit(X)
        features, rng = self.encoder_.transform(X), np.random.default_rng(self.seed)
        scores = [each.fit_score(features, targets, weight, units, rng) for each in self.members]
        root, mean = np.sqrt(weight)[:, None], np.average(targets, axis=0, weights=weight)
        design = np.column_stack([(root * (each - mean)).ravel() for each in scores])
        best = normalize(nnls(design, (root * (targets - mean)).ravel())[0])
        self.blend_ = _TRUST_IN_BLEND * best + (1 - _TRUST_IN_BLEND) / len(best)
        return np.tensordot(self.blend_, scores, axes=1)

    def predict(self, X: Features) -> Floats:
        features = self.encoder_.transform(X)
        return np.tensordot(self.blend_, [each.predict(features) for each in self.members], axes=1)

    def for_soft_targets(self) -> "DefaultScorer":
        return DefaultScorer(self.seed + 1, self.jobs, leaf_size=1, n_landmarks=800)
