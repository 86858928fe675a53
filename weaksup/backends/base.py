"""The base class of backends."""

from abc import ABC, abstractmethod

import numpy as np
from scipy import linalg
from scipy.optimize import nnls

from weaksup._utils.linalg import pseudo_inverse
from weaksup._utils.pickles import StampedEstimator
from weaksup.backends.evidence_curve import EvidenceCurve, level_set_curve
from weaksup.backends.starts import start_from_corners
from weaksup.backends.vertices import blends_towards, find_vertices
from weaksup.calibration import Batch
from weaksup.mixing import complete, normalize
from weaksup.model import guess_mixing, match_classes
from weaksup.scoring import Samples
from weaksup.typing import Floats


class Backend(StampedEstimator, ABC):
    """An estimator of mixture proportions. A subclass needs only `estimate_nu`.

    As in any scikit-learn estimator, `__init__` stores its parameters and does nothing else.
    """

    @abstractmethod
    def estimate_nu(self, samples: Samples) -> Floats:
        """Estimate the ν that attains κ*(F | H_1, ..., H_M) = Σν.

        Parameters
        ----------
        samples : Samples
            Sample 0 is the mixture F, and samples 1 to M are the components.

        Returns
        -------
        nu : ndarray of shape (M,), nonnegative, with a sum of at most 1
        """

    def estimate_mixing(self, samples: Samples, known: Floats) -> Floats:
        """Estimate Π from κ̂ calls. A backend that can fit it jointly may override this.

        The core then puts the columns in order, and restores the known entries.

        Parameters
        ----------
        samples : Samples
            The model's samples.
        known : ndarray of shape (n_samples, n_classes)
            The known entries of Π, with NaN for the rest.

        Returns
        -------
        mixing : ndarray of shape (n_samples, n_classes)
        """
        if (start := start_from_corners(samples, known)) is not None:
            return _demix(self, samples, start)
        n_samples, n_classes = known.shape
        is_pure = (known == 1).any(axis=1)
        # One sample for each class is enough to find the vertices, and the purest do it best.
        priority = guess_mixing(known).T * (1 + is_pure)
        basis = np.sort(linalg.qr(priority, pivoting=True, mode="r")[1][:n_classes])
        of_basis = np.eye(n_samples)[basis]
        vertices = find_vertices(
            lambda blends: checked_nu(self, samples.blend(blends @ of_basis)), is_pure[basis]
        )
        mixing = np.empty(known.shape)
        mixing[basis] = np.linalg.pinv(vertices)
        # Once the classes are known, the other samples need only their linear independence.
        for other in np.setdiff1d(range(n_samples), basis):
            means = samples.mean(samples.scores)
            mixing[other] = nnls((vertices @ means[basis]).T, means[other])[0]
        return normalize(np.maximum(mixing, 0))

    def estimate_shares(self, batch: Batch) -> Floats:
        """Estimate the class shares of a batch, where every class has a pure sample.

        The default makes a κ̂ call for each class, whose `samples.X` holds the rows' scores. It
        then takes the nearest shares that sum to 1 (Sanderson and Scott 2014), which cancels
        whatever bias the calls have in common.

        Returns
        -------
        shares : ndarray of shape (n_classes,)
        """
        samples, each = batch.samples, np.eye(batch.samples.n_samples)
        pairs = (samples.blend(np.array([each[0], component])) for component in each[1:])
        return _nearest_shares(np.concatenate([checked_nu(self, pair) for pair in pairs]))

    @property
    def refines(self) -> bool:
        """Whether the estimate is only a start, from which the label model is fitted freely.

        By default it is not, and each row's posterior is held to it.
        """
        return False

    def evidence(self, samples: Samples, nu: Floats, confidence_level: float) -> EvidenceCurve:
        """Return the curve that shows where κ̂ lies. A backend with its own may override this.

        The default is F(C) / H(C) over level sets C of the scores, which falls towards κ*.

        Parameters
        ----------
        samples : Samples
            As for `estimate_nu`.
        nu : ndarray of shape (M,)
            What `estimate_nu` returned for them.
        confidence_level : float
            That of the curve's band.
        """
        return level_set_curve(samples, nu, confidence_level)


def _nearest_shares(kappa: Floats) -> Floats:
    """Project on the simplex: lower all entries alike, and stop each at 0, until they sum to 1."""
    excess = np.cumsum(np.sort(kappa)[::-1]) - 1
    return np.asarray((kappa - (excess / np.arange(1, len(kappa) + 1)).max()).clip(0))


def _demix(backend: Backend, samples: Samples, start: Floats) -> Floats:
    """Estimate Π from κ̂ calls on blends of all the samples, each leaning towards one class.

    `start`, of shape (n_classes, n_samples), is a rough guess at the flip rates. It only chooses
    the blends. The calls find the classes among those, and each sample's shares are the ones that
    best explain its mean scores by the classes'.
    """
    means = samples.mean(samples.scores @ pseudo_inverse(start))
    basis = blends_towards(pseudo_inverse(means), normalize(samples.sizes))
    vertices = find_vertices(
        lambda blends: checked_nu(backend, samples.blend(blends @ basis)),
        np.zeros(len(basis), dtype=bool),
    )
    return normalize(np.array([nnls((vertices @ basis @ means).T, mean)[0] for mean in means]))


def checked_nu(backend: Backend, samples: Samples) -> Floats:
    """Make one κ̂ call, and refuse an answer that cannot be a ν."""
    nu = np.asarray(backend.estimate_nu(samples), dtype=float)
    if nu.shape != (samples.n_samples - 1,) or not ((nu > -1e-6).all() and nu.sum() < 1 + 1e-6):
        raise ValueError(
            f"{type(backend).__name__}.estimate_nu must return {samples.n_samples - 1} nonnegative "
            f"weights with a sum of at most 1, got {nu}."
        )
    nu = np.maximum(nu, 0)
    return np.asarray(nu / max(nu.sum(), 1))


def checked_mixing(backend: Backend, samples: Samples, known: Floats) -> Floats:
    """Return a backend's Π̂, with its columns in order and the known entries in place."""
    if not np.isnan(known).any():
        return known
    estimate = backend.estimate_mixing(samples, known)
    return complete(known, estimate[:, match_classes(estimate, known)])
