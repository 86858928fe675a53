"""Candidate sets: each row is in one of many small samples, which each name some classes."""

import attrs
import numpy as np

from weaksup._utils.rows import effective_weights
from weaksup.diagnostics import find_interchangeable, rows_for_tests
from weaksup.label_models._base import LabelModel, turns_with_scorer
from weaksup.label_models._fit import Estimate, Fit
from weaksup.mixing import normalize
from weaksup.model import ContaminationModel, Pools
from weaksup.typing import Floats

# Refitted scores have learnt from a set's rows, and real distractors depend on the features. At
# full strength a set's rates then count twice, and a class drifts to wherever its partners are.
_TRUST = 0.5
# Once the scores are fixed nothing can drift, and these passes of EM remove the bias of that doubt.
_LAST_PASSES = 3
# In those passes each set has this many more rows, divided among its classes.
_EVEN_ROWS = 0.5


@attrs.frozen(eq=False)
class CandidateSets(LabelModel):
    """P(set | class) is a rate of its own for each set, and is 0 outside the set.

    Attributes
    ----------
    rates : ndarray of shape (n_samples, n_classes)
        Up to a factor for each set. At first, 1 for each class that it names.
    """

    rates: Floats

    def likelihood(self, model: ContaminationModel) -> Floats:
        return self.rates[model.sample]

    def update(self, model: ContaminationModel, proba: Floats) -> "CandidateSets":
        # The rates go only halfway from an even split of each set.
        sizes = model.totals(effective_weights(model.sample_weight))
        return CandidateSets(self._count(model, proba, sizes[:, None] + 1e-9) ** _TRUST)

    def finish(self, model: ContaminationModel, proba: Floats) -> "CandidateSets":
        sets = self
        for _ in range(_LAST_PASSES):
            sets = CandidateSets(sets._count(model, proba, _EVEN_ROWS))
        return sets

    def n_turns(self, model: ContaminationModel) -> int:
        return turns_with_scorer(model)

    def pools(self, model: ContaminationModel) -> Pools:
        # A set of all classes says nothing. Where most rows have one, they blur the first scores.
        pools = super().pools(model)
        named = pools.named.toarray() > 0
        is_full = np.asarray(named.all(axis=1))
        shares = normalize(model.totals(model.sample_weight))
        if shares @ is_full < 0.5 or not ((shares * ~is_full) @ named).all():
            return pools
        telling = Pools.of_named_classes(model, named & ~is_full[:, None])
        return attrs.evolve(telling, named=pools.named, deferred=is_full)

    def report(self, fit: Fit) -> Estimate:
        groups = find_interchangeable(rows_for_tests(fit.samples))
        return attrs.evolve(super().report(fit), interchangeable=groups)

    def for_counting(self, fit: Fit) -> Fit:
        # A small set's rates are little more than its own rows' posteriors, and would confirm them.
        model, weight = fit.model, effective_weights(fit.model.sample_weight)[:, None]
        counts = model.membership.T @ (fit.posterior * weight)
        counts += _EVEN_ROWS * normalize(1.0 * (model.mixing != 0))
        own = fit.posterior * weight.clip(max=1) / counts[model.sample].clip(1e-300)
        return attrs.evolve(fit, tilt=fit.tilt * (1 - own))

    def _count(self, model: ContaminationModel, proba: Floats, even_rows: Floats | float) -> Floats:
        """Take a step of EM, with `even_rows` more in each set, divided among its classes."""
        posterior = normalize(proba * self.likelihood(model))
        counts = model.membership.T @ (posterior * effective_weights(model.sample_weight)[:, None])
        counts += even_rows * normalize(1.0 * (model.mixing != 0))
        return np.asarray(counts / counts.sum(axis=0).clip(1e-300))
