"""The class shares of a batch, by the backend, with their error and a test of the batch."""

from collections.abc import Callable

import attrs

from weaksup._utils.rows import effective_weights
from weaksup.backends import Backend
from weaksup.calibration import Batch, PureRows, Statistic
from weaksup.typing import Floats

# Held-out scores are a little noisier than those of new rows, which a large batch can detect. So a
# misfit must be both unlikely and large enough to matter.
_MISFIT_LEVEL = 0.001
_MISFIT_SHARE = 0.02


@attrs.frozen(eq=False, kw_only=True)
class BatchShares:
    """A batch's class shares.

    Attributes
    ----------
    shares : ndarray of shape (n_classes,)
        The backend's estimate.
    centre, covariance : ndarray
        Of plausible shares. They are the same for every backend, whatever its bias.
    misfit : str or None
        Why the batch does not look like a mixture of the classes, if it does not.
    """

    shares: Floats
    centre: Floats
    covariance: Floats
    misfit: str | None


@attrs.frozen(eq=False, kw_only=True)
class Quantifier:
    """What finds the class shares of any batch, with no refit."""

    pure: PureRows
    backend: Backend
    #: Whether the training rows were a frequency table, so that a batch's weights are counts too.
    takes_counts: bool = False

    def quantify(
        self, proba: Floats, weight: Floats, mean: Callable[[Statistic], Floats] | None = None
    ) -> BatchShares:
        """Return the shares of a batch with a user's weights. See `Batch` for the arguments."""
        counted = weight if self.takes_counts else effective_weights(weight)
        return self.quantify_counted(proba, counted, mean)

    def quantify_counted(
        self, proba: Floats, weight: Floats, mean: Callable[[Statistic], Floats] | None
    ) -> BatchShares:
        """The same, for weights that sum to the number of independent rows."""
        batch = Batch(pure=self.pure, proba=proba, weight=weight, mean=mean)
        (centre, covariance), (share, p_value) = batch.matched_means, batch.misfit()
        misfit = (
            f"The batch does not look like a mixture of the known classes: at least {share:.0%} "
            f"of its rows are out of place (p = {p_value:.1g}), so its shares are unreliable. The "
            "classes may have drifted, or it holds a class that training never saw. For that, use "
            "RejectOptionClassifier."
        )
        return BatchShares(
            shares=self.backend.estimate_shares(batch),
            centre=centre,
            covariance=covariance,
            misfit=misfit if p_value < _MISFIT_LEVEL and share > _MISFIT_SHARE else None,
        )
