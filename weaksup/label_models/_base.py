"""The interface of label models, with what most of them have in common."""

from abc import ABC, abstractmethod
from typing import Any, Self

from numpy.typing import NDArray

from weaksup.backends import Backend
from weaksup.backends.base import checked_mixing
from weaksup.label_models._echo import without_echo
from weaksup.label_models._fit import Estimate, Fit, MixingEstimate
from weaksup.mixing import normalize
from weaksup.model import ContaminationModel, Pools
from weaksup.scoring import Samples
from weaksup.typing import Floats, Indices

# Scores that are refitted to the posteriors sharpen them, and gain little after this many turns.
_TURNS = 5
# Each turn costs the scorer rows times classes. Among this many classes a weak label says so much
# that two turns come within a point of five.
_MANY_CLASSES = 200


def turns_with_scorer(model: ContaminationModel) -> int:
    """Return `n_turns` for a label model that gains from a scorer which is refitted."""
    return _TURNS if len(model.classes) <= _MANY_CLASSES else 2


class LabelModel(ABC):
    """P(weak labels | class, row), which is all that differs between problems.

    A subclass needs only `likelihood`, and `update` if it has parameters to fit. A reduction gives
    it to `ContaminationModel` as `label_model`. Its methods never change it: they return a new one.

    The backend estimates how the model's samples mix the classes, which turns the scores into
    P(class | features). The label model is fitted to those, and their product is the posterior.
    """

    @abstractmethod
    def likelihood(self, model: ContaminationModel) -> Floats:
        """Return P(the row's weak labels | class), up to a factor for each row.

        It may be called before `update`, so start the parameters at a sensible guess.

        Parameters
        ----------
        model : ContaminationModel
            It has the rows that it was built with, in their order.

        Returns
        -------
        likelihood : ndarray of shape (n_rows, n_classes)
            Finite and not negative, with some class above 0 in each row.
        """

    def update(self, model: ContaminationModel, proba: Floats) -> Self:
        """Return this model with its parameters fitted. By default it has none.

        The best parameters maximise the weighted sum of `log((proba * likelihood).sum(axis=1))`.
        This is called only two or a few times, so one step of EM may not be enough.

        Parameters
        ----------
        model : ContaminationModel
            Its `sample_weight` is how much each row counts, on any scale.
        proba : ndarray of shape (n_rows, n_classes)
            P(class | features), from scores that did not see the row's own labels.
        """
        return self

    def finish(self, model: ContaminationModel, proba: Floats) -> Self:
        # Called once, after the last `update`, for a model whose updates are cautious.
        return self

    def class_shares(self, model: ContaminationModel) -> Floats | None:
        # What P(class | features) must average to. None leaves the classes' sizes to the link.
        return None

    def constrain(self, model: ContaminationModel, posterior: Floats) -> Floats:
        # Add what the labels say of several rows together. By default each row stands alone.
        return posterior

    def targets(self, model: ContaminationModel, posterior: Floats) -> Floats:
        # What the scorer is fitted to for the final classifier.
        return posterior

    def n_turns(self, model: ContaminationModel) -> int:
        # How often the link and this model are fitted to each other, at most. Between two turns the
        # scorer is refitted. 0 says that the backend's estimate is the whole model.
        return 1

    def pools(self, model: ContaminationModel) -> Pools:
        # What the scorer tells apart, and the backend reads.
        if model.named is None:
            return Pools.of_samples(model, by_sample=False)
        return Pools.of_named_classes(model, model.named)

    def start(self, samples: Samples, backend: Backend) -> Fit:
        # Make the κ̂ calls.
        pools = samples.scoring.pools
        mixing = checked_mixing(backend, samples, pools.known)
        return Fit.at_rates(samples, self, pools.flip_rates(mixing, samples.sizes))

    def report(self, fit: Fit) -> Estimate:
        # Read off Π̂. By default it is counted from the posteriors.
        model, pools = fit.model, fit.samples.scoring.pools
        by_sample = MixingEstimate.count(
            fit, model.sample_names, model.membership, model.mixing, model.annotator
        )
        by_label = MixingEstimate.count(fit, pools.labels, pools.label_shares(model))
        in_pools = pools.of_label.T @ (by_label.mixing * by_label.uncertainty.sizes[:, None])
        return Estimate(
            fit=fit,
            posterior=fit.posterior,
            sample_likelihood=by_sample.flip_rates,
            by_sample=by_sample,
            by_label=by_label,
            pool_mixing=normalize(in_pools),
        )

    def class_weights(self, estimate: Estimate, samples: Samples) -> Floats:
        # Weights of shape (n_rows, n_classes) on the samples' rows, which make up each true class.
        # Errors are counted with them. By default they follow the posteriors, less any echo.
        posterior = without_echo(self.for_counting(estimate.fit), samples.rows, samples.weight)
        return normalize(posterior.T * samples.weight).T

    def describe(self, sample: Indices, classes: NDArray[Any]) -> NDArray[Any] | None:
        # Some rows' weak labels as a person would read them, unless their samples' names say it.
        return None

    def for_counting(self, fit: Fit) -> Fit:
        # The fit without whatever helps it to find the classes, but would flatter its scores.
        return fit
