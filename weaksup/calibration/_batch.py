"""A batch that mixes classes of which there are pure samples, read through class probabilities."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Self

import attrs
import numpy as np
from scipy.special import chdtrc

from weaksup._utils.linalg import pseudo_inverse, solve_nonnegative
from weaksup._utils.rows import one_each
from weaksup.calibration._link import Link
from weaksup.mixing import normalize
from weaksup.model import ContaminationModel, with_pure_components
from weaksup.scoring import Samples, Scoring
from weaksup.typing import Floats, Indices

#: Takes class probabilities, and returns some numbers for each of those rows.
Statistic = Callable[[Floats], Floats]

# The shares from these passes only choose the statistic, so they need not have converged.
_EM_PASSES = 20
# Keeps a class that seems absent visible in the statistic, and leaves the others near their shares.
_EVEN_PART = 0.1
# Rows are binned by their likeliest class, then at these quantiles of their confidence in it.
_CONFIDENCE_CUTS = (0.03, 0.1, 0.3)
# Equal scores must stay equal, though a large batch is linked in single precision.
_ROUNDING = 1e-5
# A cell with fewer expected rows is too rough for a normal approximation without padding.
_PADDING_ROWS = 1.0


@attrs.frozen(eq=False, kw_only=True)
class PureRows:
    """Held-out probabilities of rows whose class is known, to compare batches with.

    Attributes
    ----------
    proba : ndarray of shape (n_rows, n_classes)
        P(class | row), at the class shares `prior`.
    prior : ndarray of shape (n_classes,)
    truth, weight : ndarray of shape (n_rows,)
        The class of each row, and how many independent rows it is worth.
    """

    proba: Floats
    prior: Floats
    truth: Indices
    weight: Floats
    seed: int

    @classmethod
    def from_samples(cls, pure: Samples, link: Link) -> Self:
        """Take one pure sample for each class, and the link that calibrates their scores."""
        return cls(
            proba=link(pure.scores),
            prior=normalize(pure.sizes),
            truth=pure.sample,
            weight=pure.weight * pure.evidence.for_means[pure.rows],
            seed=pure.seed,
        )

    @property
    def sizes(self) -> Floats:
        return np.bincount(self.truth, self.weight).astype(float)

    def class_means(self, values: Floats) -> Floats:
        """Return the mean of each column of `values` in each class, as (n_classes, n_columns)."""
        sums = one_each(self.truth, self.weight, len(self.sizes)).T @ values
        return np.asarray(sums / self.sizes[:, None])

    def cells(self, proba: Floats) -> Indices:
        """Bin any rows by their likeliest class, and by how sure they are beside these rows."""
        likeliest, confidence = self.proba.argmax(axis=1), self.proba.max(axis=1)
        cuts = np.zeros((len(self.prior), len(_CONFIDENCE_CUTS)))
        for index in np.unique(likeliest):
            cuts[index] = np.quantile(confidence[likeliest == index], _CONFIDENCE_CUTS)
        top = proba.argmax(axis=1)
        level = (proba.max(axis=1)[:, None] >= cuts[top] - _ROUNDING).sum(axis=1)
        return np.asarray(top * (len(_CONFIDENCE_CUTS) + 1) + level)


@attrs.frozen(eq=False, kw_only=True)
class Batch:
    """Rows of unknown class, beside the pure rows of every class that they may hold.

    Attributes
    ----------
    pure : PureRows
    proba : ndarray of shape (n_rows, n_classes)
        P(class | row), at the pure rows' class shares.
    weight : ndarray of shape (n_rows,)
        They sum to the number of independent rows that the batch is worth.
    mean : callable, optional
        If these rows are a subsample, it gives a statistic's mean over the whole batch.
    """

    pure: PureRows
    proba: Floats
    weight: Floats
    mean: Callable[[Statistic], Floats] | None = None

    @cached_property
    def samples(self) -> Samples:
        """The batch and then each class, as the samples of a κ̂ call. Their X is their scores."""
        pure, sizes = self.pure, self.pure.sizes
        rounded = np.round(np.vstack([self.proba, pure.proba]) / _ROUNDING) * _ROUNDING
        densities = rounded / pure.prior
        in_batch = densities @ (self._gain * pure.prior) * self.weight.sum()
        model = ContaminationModel(
            X=normalize(np.column_stack([in_batch, densities * sizes])),
            sample=np.append(np.zeros(len(self.proba), dtype=int), 1 + pure.truth),
            mixing=with_pure_components(len(sizes)),
            sample_weight=np.append(self.weight, pure.weight),
        )
        options = {"scorer": "precomputed", "random_state": pure.seed, "may_subsample": False}
        return Samples.from_scoring(Scoring(model, **options))  # type: ignore[arg-type]

    @cached_property
    def matched_means(self) -> tuple[Floats, Floats]:
        """The shares that explain the batch's mean posterior, and their covariance.

        The mean of any statistic over the batch is the mixture of its means over the classes,
        so solving for the shares is unbiased however the classes overlap, and however poorly the
        scores are calibrated. The posterior near the likeliest shares is the most precise one.
        The covariance is that of the equation's two sides, carried through its solution.

        Returns
        -------
        shares : ndarray of shape (n_classes,)
        covariance : ndarray of shape (n_classes, n_classes)

        References
        ----------
        Vaz, Izbicki and Stern (2019), Quantification under prior probability shift: the ratio
        estimator and its extensions.
        """
        pure, weight, sizes = self.pure, self.weight, self.pure.sizes
        statistic = partial(_tilt, self._gain)
        batch, known = statistic(self.proba), statistic(pure.proba)
        scale = 1 / np.sqrt(self._gain * pure.prior)
        means = pure.class_means(known) * scale
        # The mean over a class of few rows is itself uncertain. Charging that variance for moving
        # its share keeps such a class near its share of the labelled rows.
        variance = pure.class_means(known**2) @ scale**2 - (means**2).sum(axis=1)
        doubt = np.sqrt((variance + scale**2 / sizes**2).clip(0) / sizes)
        design = np.vstack([means.T, np.diag(doubt)])
        observed = weight @ batch / weight.sum() if self.mean is None else self.mean(statistic)
        target = np.append(observed * scale, doubt * normalize(sizes))
        shares = normalize(solve_nonnegative(design, target))

        # The equation's error is that of the batch's mean, and of each class's by its share.
        inverse = pseudo_inverse(means / scale, rtol=1e-15)
        centred = (known - (means / scale)[pure.truth]) @ inverse
        centred *= (np.sqrt(pure.weight) * (shares / sizes)[pure.truth])[:, None]
        around = (batch - np.average(batch, axis=0, weights=weight)) @ inverse
        around *= np.sqrt(weight)[:, None] / weight.sum()
        of_classes, of_batch = centred.T @ centred, around.T @ around
        # A few rows cannot show how widely their class varies, nor a class that they missed.
        unseen = (shares / sizes) ** 2 + 1 / weight.sum() ** 2
        return shares, of_classes + of_batch + np.diag(unseen)

    def misfit(self) -> tuple[float, float]:
        """Compare the batch with the nearest mixture of the classes, by a χ² test on cells.

        Returns
        -------
        misfit : float
            The share of its rows that are out of place, beyond chance.
        p_value : float
        """
        pure, weight, n_classes = self.pure, self.weight, len(self.pure.prior)
        n_cells = n_classes * (len(_CONFIDENCE_CUTS) + 1)
        known, batch = np.split(pure.cells(np.vstack([pure.proba, self.proba])), [len(pure.proba)])
        counts = np.bincount(pure.truth * n_cells + known, pure.weight, n_classes * n_cells)
        classes = counts.reshape(-1, n_cells) / pure.sizes[:, None]
        observed = np.bincount(batch, weight, n_cells) / weight.sum()
        shares = normalize(solve_nonnegative(classes.T, observed))
        for _ in range(2):  # the cells' errors depend on the shares, and weigh the next fit
            expected = (observed + shares @ classes) / 2 + _PADDING_ROWS / weight.sum()
            size = 1 / (1 / weight.sum() + normalize(classes.T * shares) @ (shares / pure.sizes))
            # A cell that holds none of a small class's rows may still hold much of that class.
            error = np.sqrt(expected / size + _PADDING_ROWS * ((shares / pure.sizes) ** 2).sum())
            shares = normalize(solve_nonnegative((classes / error).T, observed / error))
        residual = observed - shares @ classes
        p_value = chdtrc(n_cells - n_classes, ((residual / error) ** 2).sum())
        return float(np.maximum(residual - error, 0).sum()), float(p_value)

    @cached_property
    def _gain(self) -> Floats:
        """Roughly the batch's class shares over the pure rows', by EM (Saerens and others 2002)."""
        prior, weight = self.pure.prior, self.weight
        gain = np.ones(len(prior))
        for _ in range(_EM_PASSES):
            likeliest = gain * ((weight / (self.proba @ gain)) @ self.proba) / weight.sum()
            gain = ((1 - _EVEN_PART) * likeliest + _EVEN_PART / len(prior)) / prior
        return gain


def _tilt(gain: Floats, proba: Floats) -> Floats:
    return normalize(proba * gain)
