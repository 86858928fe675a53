"""The default scorer: extra trees and kernel ridge, neither of which needs folds."""

import numpy as np
from scipy.optimize import nnls

from weaksup.containers import is_sparse, take_rows
from weaksup.mixing import normalize
from weaksup.parallel import Jobs
from weaksup.scoring.features import FeatureEncoder
from weaksup.scoring.forest import Forest
from weaksup.scoring.kernel_ridge import KernelRidge
from weaksup.scoring.linear import LinearRidge
from weaksup.typing import Features, Floats, Indices

# The blend goes this far from equal weights towards the best ones. Errors that the members do not
# share average out, which matters more at the ends of the scores than the squared loss can see.
_TRUST_IN_BLEND = 0.6


class DefaultScorer:
    """A blend of members with different strengths: steps, smooth surfaces and, for text, planes.

    Contaminated labels need leaves large enough to average the noise. Labels that are `clean`, or
    have been cleaned, repay a finer fit.
    """

    def __init__(self, seed: int, jobs: Jobs, *, clean: bool = False) -> None:
        self.seed = seed
        self.jobs = jobs
        self.clean = clean

    def fit_score(self, X: Features, targets: Floats, weight: Floats, units: Indices) -> Floats:
        self.encoder_ = FeatureEncoder().fit(
            X if weight.all() else take_rows(X, weight.nonzero()[0])
        )
        self.members_: list[Forest | KernelRidge | LinearRidge] = [
            Forest(1 if self.clean else 4, self.jobs),
            KernelRidge(800 if self.clean else 500),
        ]
        if is_sparse(X):
            self.members_.append(LinearRidge())
        features, rng = self.encoder_.transform(X), np.random.default_rng(self.seed)
        scores = [each.fit_score(features, targets, weight, units, rng) for each in self.members_]
        root, mean = np.sqrt(weight)[:, None], np.average(targets, axis=0, weights=weight)
        design = np.column_stack([(root * (each - mean)).ravel() for each in scores])
        best = normalize(nnls(design, (root * (targets - mean)).ravel())[0])
        self.blend_ = _TRUST_IN_BLEND * best + (1 - _TRUST_IN_BLEND) / len(best)
        return np.tensordot(self.blend_, scores, axes=1)

    def predict(self, X: Features) -> Floats:
        features = self.encoder_.transform(X)
        return np.tensordot(self.blend_, [each.predict(features) for each in self.members_], axes=1)

    def for_soft_targets(self) -> "DefaultScorer":
        return DefaultScorer(self.seed + 1, self.jobs, clean=True)
