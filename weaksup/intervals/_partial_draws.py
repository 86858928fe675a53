"""Draws of a matrix that is too large to draw whole: of its greatest entries, or of one row."""

from collections.abc import Callable
from typing import Self

import attrs
import numpy as np

from weaksup._utils.rows import one_each
from weaksup._utils.shortlist import Shortlist
from weaksup.mixing import normalize
from weaksup.typing import Floats, Indices

#: Takes draws, and returns the low and the high end for each of their entries.
Ends = Callable[[Floats], Floats]


@attrs.frozen(eq=False, kw_only=True)
class ListedDraws:
    """Plausible values of the listed entries of Π, and of the sum of each row's others.

    An entry off the list is no greater than any on it. So its interval runs from 0 to the high end
    of the least listed entry of its row.

    Attributes
    ----------
    listed : Shortlist
    mixing : ndarray of shape (n_draws, n_samples, length + 1)
    shares : ndarray of shape (n_draws, n_samples)
        The samples' shares of the rows.
    of_rest : ndarray of shape (n_samples, n_classes)
        How each row's sum is divided among the entries that are left out.
    least : ndarray of int, of shape (n_samples,)
        The place of each row's least listed entry.
    errors : ndarray of shape (n_draws, n_classes)
        What the sampling error of the entries that are left out adds to the classes' shares.
    """

    listed: Shortlist
    mixing: Floats
    shares: Floats
    of_rest: Floats
    least: Indices
    errors: Floats

    @classmethod
    def of(
        cls,
        listed: Shortlist,
        mixing: Floats,
        shares: Floats,
        centre: Floats,
        seen: Floats,
        rng: np.random.Generator,
    ) -> Self:
        """Take the draws, the Π that was listed, and the samples' numbers of independent rows."""
        rest = centre + 1e-12
        np.put_along_axis(rest, listed.columns, 0, axis=1)
        variance = (shares.mean(axis=0) ** 2 / (seen + 1)) @ rest
        return cls(
            listed=listed,
            mixing=mixing,
            shares=shares,
            of_rest=normalize(rest),
            least=listed.take(centre).argmin(axis=1),
            errors=np.sqrt(variance) * rng.standard_normal((len(mixing), len(variance))),
        )

    def diagonal(self) -> Floats:
        """Return the draws of each sample's own class, which is always listed."""
        samples, places = np.nonzero(self.listed.columns == np.arange(len(self.least))[:, None])
        return self.mixing[:, samples, places]

    def class_shares(self, shares: Floats) -> Floats:
        """Return the draws of the classes' shares, if the samples have these shares of the rows."""
        joint, columns = self.mixing * shares[..., None], self.listed.columns.ravel()
        add_up = one_each(columns, np.ones(len(columns)), self.listed.n_columns)
        of_listed = joint[..., :-1].reshape(len(joint), -1) @ add_up
        return np.asarray(of_listed + joint[..., -1] @ self.of_rest + self.errors)

    def mixing_ends(self, ends: Ends) -> Floats:
        """Return the low and high ends, of shape (2, n_samples, n_classes)."""
        of_mixing = ends(self.mixing[..., :-1])
        return self._in_full(of_mixing, self._bound(of_mixing))

    def flip_rate_ends(self, ends: Ends) -> Floats:
        """Return the low and high ends, of shape (2, n_classes, n_samples)."""
        joint = self.mixing[..., :-1] * self.shares[..., None]
        totals = self.class_shares(self.shares)
        # A class has at least its listed rows, whatever the errors of the others.
        rates = joint / np.maximum(totals[:, self.listed.columns], np.abs(joint)).clip(1e-300)
        bound = self._bound(ends(self.mixing[..., :-1])) * self.shares.mean(axis=0)[:, None]
        return self._in_full(ends(rates), bound / np.median(totals, axis=0).clip(1e-300)).mT

    def _bound(self, of_mixing: Floats) -> Floats:
        """Return the high end for the entries of Π that each row leaves out, as a column."""
        return np.take_along_axis(of_mixing[1], self.least[:, None], axis=1)

    def _in_full(self, ends: Floats, bound: Floats) -> Floats:
        full = np.zeros((2, *self.of_rest.shape))
        full[1] = np.minimum(bound, 1)
        np.put_along_axis(full, self.listed.columns[None], ends, axis=2)
        return full


@attrs.frozen(eq=False, kw_only=True)
class BatchDraws:
    """Plausible values of one row of Π, whose other samples are pure. It reads as `ListedDraws`.

    Attributes
    ----------
    pure : ndarray of shape (n_samples, n_classes)
        Π, with zeros for the batch.
    batch : int
    mixing : ndarray of shape (n_draws, n_classes)
    shares : ndarray of shape (n_draws, n_samples)
    """

    pure: Floats
    batch: int
    mixing: Floats
    shares: Floats

    def diagonal(self) -> Floats:
        diagonal = np.tile(np.diag(self.pure), (len(self.mixing), 1))
        # The slices are empty if the batch comes after the diagonal's end.
        diagonal[:, self.batch : self.batch + 1] = self.mixing[:, self.batch : self.batch + 1]
        return diagonal

    def class_shares(self, shares: Floats) -> Floats:
        return np.asarray(shares @ self.pure + shares[..., [self.batch]] * self.mixing)

    def mixing_ends(self, ends: Ends) -> Floats:
        full = np.array([self.pure, self.pure])
        full[:, self.batch] = ends(self.mixing)
        return full

    def flip_rate_ends(self, ends: Ends) -> Floats:
        totals, (samples, classes) = self.class_shares(self.shares), np.nonzero(self.pure)
        full = np.zeros((2, *self.pure.T.shape))
        full[:, classes, samples] = ends(self.shares[:, samples] / totals[:, classes])
        full[..., self.batch] = ends(self.shares[:, [self.batch]] * self.mixing / totals)
        return full
