"""The result of a decontamination: Π̂, each row's posterior, intervals and diagnostics."""

from functools import cached_property
from numbers import Integral
from typing import Any

import attrs
import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_scalar

from weaksup._utils.containers import as_rows, count_rows
from weaksup._utils.pickles import Stamped
from weaksup._utils.validation import check_level
from weaksup.calibration import Link
from weaksup.diagnostics import Diagnostics
from weaksup.estimation._summary import summarise
from weaksup.gold import (
    GoldFindings,
    RowLabels,
    check_positions,
    choose_open_rows,
    make_sheet,
    one_label_each,
)
from weaksup.intervals import Interval, Uncertainty
from weaksup.label_models import LabelModel, MixingEstimate, Quantifier
from weaksup.mixing import flip_rates_from_mixing, normalize, nu_from_mixing
from weaksup.typing import Features, Floats, Indices, Mask

# Beyond this, inverting Π̂ gives nothing but rounding error.
_SINGULAR = 1e10
# Inverting a hundred draws of a larger Π takes gigabytes.
_MOST_INVERTED = 500

# About this part of the leak into the surest rows is missed by the posteriors.
_LEAKED_DISCOVERIES = 0.25


@attrs.frozen(eq=False, kw_only=True)
class Decontamination(Stamped):
    """The result of `decontaminate`. `str` gives a summary, as does a notebook.

    A *sample* is the rows that have one weak label: a given label, a candidate set, or one
    annotator's vote for one class.

    Attributes
    ----------
    classes : ndarray of shape (n_classes,)
    sample_names : ndarray of shape (n_samples,)
    sample : ndarray of shape (n_rows,)
        The sample of each row, or its first.
    counted : ndarray of shape (n_rows,)
        Whether the row has any weight.
    unlabeled : int or None
        The model's unlabeled sample.
    mixing : ndarray of shape (n_samples, n_classes)
        The true classes' shares of each sample. The known entries are exactly as given.
    flip_rates : ndarray of shape (n_classes, n_samples)
        P(sample | class). With one sample for each label, P(given label | true class).
    supported_mixing : ndarray of shape (n_samples, n_classes)
        `mixing` without any noise that may be mere overlap. Flags and corrections go by this.
    class_shares : ndarray of shape (n_classes,)
        The true classes' shares of all rows together.
    posterior : ndarray of shape (n_rows, n_classes)
        Each row's true class, given its features and its sample.
    diagnostics : Diagnostics
    measured_posterior : ndarray of shape (n_rows, n_classes), or None
        If errors on hard rows were inferred from those on easy ones, the posterior without them.
    link : callable
        Maps the scores to P(class | features), at the class shares of the rows that were learnt.
    likelihood : ndarray of shape (n_classes, n_samples)
        What a posterior multiplies that by: about the flip rates, but no unknown one is 0.
    quantifier : Quantifier or None
        If every class has a pure sample, what finds the class shares of other batches.
    pooled : MixingEstimate
        The `mixing` and `flip_rates` of the rows that name each label. They differ from those above
        if a sample is a candidate set, or one annotator's label.
    label_model : LabelModel
        As it was fitted.
    uncertainty : Uncertainty
        What the intervals are drawn from.
    gold : GoldFindings or None
        What the gold rows showed, if there were any. The estimates and intervals are then measured
        against them. `diagnostics`, `link` and `likelihood` are still of the weak labels alone.
    checked : ndarray of int
        The positions of the gold rows.
    """

    classes: NDArray[Any]
    sample_names: NDArray[Any] = attrs.field(repr=False)
    sample: Indices = attrs.field(repr=False)
    counted: Mask = attrs.field(repr=False)
    unlabeled: int | None = attrs.field(repr=False)
    mixing: Floats
    flip_rates: Floats
    supported_mixing: Floats = attrs.field(repr=False)
    class_shares: Floats
    posterior: Floats = attrs.field(repr=False)
    diagnostics: Diagnostics
    measured_posterior: Floats | None = attrs.field(repr=False)
    link: Link = attrs.field(repr=False)
    likelihood: Floats = attrs.field(repr=False)
    quantifier: Quantifier | None = attrs.field(repr=False)
    pooled: MixingEstimate = attrs.field(repr=False)
    label_model: LabelModel = attrs.field(repr=False)
    uncertainty: Uncertainty = attrs.field(repr=False)
    gold: GoldFindings | None = attrs.field(repr=False, default=None)
    checked: Indices = attrs.field(repr=False, factory=lambda: np.empty(0, dtype=np.intp))
    # Like `pooled`, but with draws that are meant to be added up over the labels.
    whole: MixingEstimate = attrs.field(repr=False)
    # If a row may be in several samples or in none.
    row_labels: RowLabels | None = attrs.field(repr=False)

    @cached_property
    def _equation_11(self) -> tuple[Floats, Floats] | tuple[None, None]:
        mixing = self.mixing
        is_invertible = len(mixing) == len(self.classes) and np.linalg.cond(mixing) < _SINGULAR
        if is_invertible and np.diag(np.linalg.inv(mixing)).all():
            return nu_from_mixing(mixing)
        return None, None

    @property
    def kappa(self) -> Floats | None:
        """How much of each class's sample is a blend of the other samples: κ in equation (11).

        It is None if `mixing` has no inverse.
        """
        return self._equation_11[0]

    @property
    def nu(self) -> Floats | None:
        """Each other sample's part of `kappa`, as (n_classes, n_classes): ν in that equation."""
        return self._equation_11[1]

    @property
    def class_shares_interval(self) -> Interval:
        """(low, high) for each class's share of the rows."""
        uncertainty = self.whole.uncertainty
        error = uncertainty.class_share_draws() - normalize(uncertainty.sizes) @ self.whole.mixing
        return uncertainty.interval(self.class_shares + error, self.class_shares)

    @property
    def wrong_share(self) -> float:
        """The share of the rows whose label is not their class, if each label names a class."""
        return float(self._wrong_share(np.diag(self.whole.mixing)).clip(0, 1))

    @property
    def wrong_share_interval(self) -> tuple[float, float]:
        """(low, high) for that share."""
        uncertainty = self.whole.uncertainty
        low, high = uncertainty.interval(
            self._wrong_share(uncertainty.diagonal_draws()), self.wrong_share
        )
        return float(low), float(high)

    def rows_to_check(self, n_rows: int) -> Indices:
        """Return the positions of the rows whose true class would teach most.

        They are drawn from all the rows, more often where the class is in doubt, and come in random
        order. Gold rows, rows of no weight and rows whose label is certain are never among them, so
        there are fewer than `n_rows` if no more are left.
        """
        check_scalar(n_rows, "n_rows", Integral, min_val=1)
        is_open = self.counted
        if self.row_labels is None:
            is_certain = (self.uncertainty.known != 0).sum(axis=1) <= 1
            is_open = is_open & ~np.isin(self.sample, np.flatnonzero(is_certain))
        return choose_open_rows(
            self.posterior, is_open, self.checked, n_rows, self.uncertainty.seed
        )

    def review_sheet(self, X: Features, rows: int | ArrayLike = 100) -> Any:
        """Return a table of rows for a person to check.

        Parameters
        ----------
        X : array-like, sparse matrix, data frame or list, of n_rows rows
            The training rows, or any table of the same rows that a person can read.
        rows : int or array-like of int, default=100
            How many to take from `rows_to_check`, or their positions.

        Returns
        -------
        sheet : data frame, or dict of columns
            A frame of the kind of X, with its index and its columns, if X is one. The first columns
            are the "row" (its position), its "given_label", the "suggested_label" and the
            "probability" that this is its class.
        """
        X = as_rows(X)
        if count_rows(X) != len(self.sample):
            raise ValueError(
                f"X must be the {len(self.sample)} training rows, got {count_rows(X)}."
            )
        rows = self.rows_to_check(int(rows)) if isinstance(rows, Integral) else rows
        chosen = check_positions(rows, X)
        if self.row_labels is None:
            sample = np.asarray(self.sample[chosen])
            given = self.label_model.describe(sample, self.classes)
            if given is None:
                given = one_label_each(self.sample_names, self.unlabeled)[sample]
        else:
            given = self.row_labels.write(chosen, self.sample_names)
        return make_sheet(X, chosen, given, np.asarray(self.posterior[chosen]), self.classes)

    @property
    def supported_flip_rates(self) -> Floats:
        """The flip rates that go with `supported_mixing`."""
        if np.array_equal(self.supported_mixing, self.mixing):
            return self.flip_rates
        return flip_rates_from_mixing(self.supported_mixing, self.uncertainty.sizes)

    @property
    def mixing_interval(self) -> Interval:
        """(low, high) for each entry of `mixing`.

        Without gold rows, all these intervals assume that each class is almost alone somewhere.
        """
        return self.uncertainty.mixing_interval(self.mixing)

    @property
    def flip_rates_interval(self) -> Interval:
        """(low, high) for each flip rate."""
        return self.uncertainty.flip_rates_interval(self.flip_rates)

    @property
    def kappa_interval(self) -> Interval | None:
        """(low, high) for each entry of `kappa`."""
        if self.kappa is None:
            return None
        return self.uncertainty.interval(self._nu_draws().sum(axis=2), self.kappa, least=-np.inf)

    @property
    def nu_interval(self) -> Interval | None:
        """(low, high) for each entry of `nu`."""
        if self.nu is None:
            return None
        return self.uncertainty.interval(self._nu_draws(), self.nu, least=-np.inf)

    def cautious_level(self, fdr: float) -> float:
        """Return the level at which the posteriors give a list with a false discovery rate `fdr`.

        They take the surest rows of a class to be pure. Where the classes overlap, some are not,
        and a part of the level, up to half, is set aside for those.
        """
        set_aside = _LEAKED_DISCOVERIES * self.uncertainty.sampler.leaked_part()
        return max(check_level(fdr, "fdr") - set_aside, fdr / 2)

    def draw_mixing(self, n_draws: int, random_state: Any = None) -> tuple[Floats, Floats]:
        """Return stacks of plausible mixing matrices and flip rates, to carry their error on."""
        return self.uncertainty.draw(n_draws, np.random.default_rng(random_state))

    def __str__(self) -> str:
        return summarise(self).text()

    def _repr_html_(self) -> str:
        return summarise(self).html()

    def _wrong_share(self, diagonal: Floats) -> Floats:
        sizes = self.whole.uncertainty.sizes[: len(self.classes)]
        return np.asarray(1 - diagonal @ normalize(sizes))

    def _nu_draws(self) -> Floats:
        if len(self.classes) > _MOST_INVERTED:
            raise ValueError(
                f"The intervals of kappa and nu are for at most {_MOST_INVERTED} classes, but "
                f"there are {len(self.classes):,}. Read flip_rates_interval or mixing_interval."
            )
        inverse = np.linalg.pinv(self.uncertainty.draws[0])
        diagonal = np.diagonal(inverse, axis1=1, axis2=2)[:, :, None]
        return np.asarray(np.eye(len(self.mixing)) - inverse / np.where(diagonal, diagonal, 1e-12))
