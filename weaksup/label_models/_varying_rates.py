"""Rates that may vary with the features, for wrong labels and for positive-unlabeled data.

The same scores have two readings: constant rates on classes that overlap, and varying rates on
classes that are further apart. The estimate starts from the first, and moves towards the second as
far as the data show variation. The intervals span both.
"""

import attrs
import numpy as np
from scipy.special import softmax

from weaksup._utils.rows import one_each
from weaksup._utils.shortlist import Shortlist
from weaksup.backends import Backend
from weaksup.intervals import MixingSampler
from weaksup.label_models._constant_rates import ConstantRates, may_be_identity
from weaksup.label_models._fit import Estimate, Fit
from weaksup.label_models._label_chance import VaryingChance
from weaksup.mixing import complete, factors_for_shares, flip_rates_from_mixing, normalize
from weaksup.model import ContaminationModel
from weaksup.scoring import Samples
from weaksup.typing import Floats

# Errors are taken to gather on hard rows where constant rates explain under the first of these
# parts of the disputed labels, and not at all where they explain over the second.
_EXPLAINED = (0.33, 0.47)
# That also needs the labels to level off clearly. Clean classes that are far from normal reach the
# first of these strengths, and seldom the second.
_CLEAR = (5.0, 12.0)
# Where easy rows have next to no errors, nothing shows that hard rows have many. Where very many
# labels are disputed, the scorer is more likely at fault. So the errors that are added are at most
# this many times those that constant rates explain, and this share of the rows.
_MOST_GROWTH, _MOST_ADDED = 15, 0.1
# Between classes that stand apart every disputed label is wrong, which is news unless constant
# rates explain this part of them.
_NEARLY_ALL = 0.8
# Rows are judged by rates that lie this far towards the second reading, and have at least this
# share of wrong labels. Further ranks planted uneven errors better, and people's errors worse.
_AS_DISPUTED, _LEAST_WRONG = 0.25, 0.01
# They begin to lean where the estimate explains the first of these parts of the disputed labels.
_LEANING = (0.7, 0.5)
# The Bayes factors between which a varying chance of a label goes from ignored to believed.
_ODDS = (2.0, 5.0)
# This power of the probabilities leaves almost every row one class.
_SHARPNESS = 8
# So no more classes than this have a part in a row.
_MOST_SHARP = 32
# A smaller move than this is not worth telling of.
_NOTABLE = 0.2
# The ranks are counted in fifty bins, which this many rows fill.
_MOST_ROWS = 100_000


@attrs.frozen(eq=False, kw_only=True)
class VaryingRates(ConstantRates):
    """Flip rates that are averages over the rows of each class.

    Attributes
    ----------
    constant, varying : MixingSampler
        Draws from each reading.
    moved : float
        How far the estimate lies from the first reading, at 0, towards the second, at 1.
    sizes : ndarray of shape (n_samples,)
    first : Fit or None
        The first reading, until it is reported, if the move rests on a presumption.
    """

    constant: MixingSampler | None = None
    varying: MixingSampler | None = None
    moved: float = 0.0
    sizes: Floats = attrs.Factory(lambda: np.empty(0))
    first: Fit | None = None

    @staticmethod
    def suits(model: ContaminationModel) -> bool:
        """Tell whether the model has wrong labels or PU data, and no rate that is known."""
        is_labels_or_pu = model.unlabeled is None or len(model.classes) == 2
        return is_labels_or_pu and model.flip_rates is None and may_be_identity(model.mixing)

    def start(self, samples: Samples, backend: Backend) -> Fit:
        first = ConstantRates().start(samples, backend)
        constant = first.label_model
        assert isinstance(constant, ConstantRates)  # for the type checker
        is_pu = len(constant.mixing) == 2 and (first.model.mixing == 1).any()
        second, moved = (_vary_chance if is_pu else _vary_errors)(first, constant)
        # Another backend's estimate is the user's choice, and is kept.
        moved *= backend.refines
        is_apart = bool(moved and constant.noise and constant.noise.stand_apart)
        mixing = constant.mixing + moved * (second.mixing - constant.mixing)
        rates = flip_rates_from_mixing(mixing, samples.sizes)
        fitted = VaryingRates(
            mixing=mixing,
            flip_rates=rates,
            unresolved=constant.unresolved,
            noise=constant.noise,
            first=first if moved and not (is_pu or is_apart) else None,
            varying=second,
            constant=constant._sampler(first, constant.mixing),
            moved=moved,
            sizes=samples.sizes,
        )
        if is_apart:
            # A refitted link would take the region where errors gather for a blend of the classes.
            link = attrs.evolve(first.link, coefficients=_SHARPNESS * first.link.coefficients)
            return attrs.evolve(first, label_model=fitted, link=link, proba=link(first.scores))
        return Fit.at_rates(samples, fitted, rates) if moved else first.with_model(fitted)

    def report(self, fit: Fit) -> Estimate:
        # The fitted model is kept, and must not hold on to the training rows.
        found = super().report(attrs.evolve(fit, label_model=attrs.evolve(self, first=None)))
        uncertainty = attrs.evolve(found.by_sample.uncertainty, other=self.varying)
        rates = attrs.evolve(found.by_sample, uncertainty=uncertainty)
        return attrs.evolve(
            found,
            by_sample=rates,
            by_label=rates,
            rates="vary" if self.moved > _NOTABLE else "may vary",
            measured=None if self.first is None else self.first.label_model.report(self.first),
        )

    def _row_rates(self) -> Floats:
        # Where easy rows show next to no errors, chance decides which labels get them, and the
        # other labels' errors would all rank last. So the errors keep their number, but are shared
        # out partly as the disputes are.
        if not isinstance(self.varying, _Disputed):
            return self.flip_rates
        shares, identity = normalize(self.sizes), np.eye(len(self.mixing))
        wrong, disputed = (_wrong_share(shares, each.mixing) for each in (self, self.varying))
        if not (lean := _AS_DISPUTED * _ramp(wrong / (disputed + 1e-12), *_LEANING)):
            return self.flip_rates
        blend = self.mixing + lean * (self.varying.mixing - self.mixing)
        blend[self.unresolved] = self.mixing[self.unresolved]
        scale = min(max(wrong, _LEAST_WRONG) / (_wrong_share(shares, blend) + 1e-12), 1)
        return flip_rates_from_mixing(identity + scale * (blend - identity), self.sizes)

    def _sampler(self, fit: Fit, mixing: Floats) -> MixingSampler:
        assert self.constant is not None  # for the type checker: start has seen to it
        return self.constant


@attrs.frozen(eq=False)
class _Disputed(MixingSampler):
    """Separate classes, in which a label is wrong wherever the scores favour another class."""

    mixing: Floats
    #: The same with each row in its likeliest class, however few rows that leaves a class.
    likeliest: Floats
    sizes: Floats

    def draw(self, n_draws: int, rng: np.random.Generator) -> Floats:
        mixing = np.array([self.mixing, self.likeliest])[rng.integers(2, size=n_draws)]
        noise = np.sqrt(mixing / self.sizes[:, None]) * rng.standard_normal(mixing.shape)
        return np.asarray(mixing + noise - mixing * noise.sum(axis=2, keepdims=True))

    def lumped(self, listed: Shortlist) -> "_Disputed":
        return _Disputed(listed.lump(self.mixing), listed.lump(self.likeliest), self.sizes)


@attrs.frozen(eq=False)
class _Hidden(MixingSampler):
    """Positives whose chance of a label varies."""

    chance: VaryingChance
    positive: int
    #: The constant reading's share. Variation can only hide more.
    least: float

    @property
    def mixing(self) -> Floats:
        return np.asarray(self._with(np.array([max(self.chance.share, self.least)]))[0])

    def draw(self, n_draws: int, rng: np.random.Generator) -> Floats:
        return self._with(self.chance.draw(n_draws, rng).clip(self.least, 1))

    def _with(self, shares: Floats) -> Floats:
        mixing = np.tile(np.eye(2), (len(shares), 1, 1))
        mixing[:, 1 - self.positive, self.positive] = shares
        mixing[:, 1 - self.positive, 1 - self.positive] = 1 - shares
        return mixing


def _vary_errors(fit: Fit, constant: ConstantRates) -> tuple[_Disputed, float]:
    """Return the second reading of wrong labels, and how far to move towards it.

    Constant rates are measured on the easy rows, and take all further disputed labels for overlap.
    But whoever errs on easy rows errs more on hard ones. So where noise is sure, and yet explains
    few of the disputed labels, the rest are taken for errors too.
    """
    samples = fit.samples.link_rows
    proba, shares = fit.proba[samples.rows], normalize(samples.sizes)
    listed, known = Shortlist.of(proba, _MOST_SHARP), fit.model.mixing
    sharp = softmax(_SHARPNESS * np.log(listed.take(proba).clip(1e-30)), axis=1).clip(1e-30)
    # Each class keeps its size, or a rare one would lose all its rows to its neighbours.
    factors = factors_for_shares(listed.put(sharp), samples.weight, shares @ constant.mixing)
    likeliest = one_each(proba.argmax(axis=1), np.ones(len(proba)), len(known))
    second = _Disputed(
        mixing=complete(
            known, samples.mean(listed.put(normalize(sharp * factors[listed.columns])))
        ),
        likeliest=complete(known, samples.mean(likeliest)),
        sizes=samples.independent_sizes,
    )
    explained, disputed = (_wrong_share(shares, each.mixing) for each in (constant, second))
    if disputed <= explained or constant.noise is None:
        return second, 0.0
    if constant.noise.stand_apart:
        return second, float(explained < _NEARLY_ALL * disputed)
    moved = constant.noise.levels_off * _ramp(explained / disputed, *_EXPLAINED[::-1])
    moved *= _ramp(constant.noise.strength, *_CLEAR)
    most = min(_MOST_GROWTH * explained, _MOST_ADDED)
    return second, min(moved, most / (disputed - explained))


def _vary_chance(fit: Fit, constant: ConstantRates) -> tuple[_Hidden, float]:
    """Return the second reading of PU data, and how far to move towards it."""
    positive = int(fit.model.mixing[1, 1] == 1)
    chance = VaryingChance.fit(fit.samples.thin(_MOST_ROWS), positive)
    second = _Hidden(chance, positive, constant.mixing[1 - positive, positive])
    is_more = chance.share > second.least
    return second, is_more * _ramp(np.log(chance.odds + 1e-300), *np.log(_ODDS))


def _wrong_share(shares: Floats, mixing: Floats) -> float:
    return 1 - float(shares @ np.diag(mixing))


def _ramp(value: float, zero: float, one: float) -> float:
    """Go evenly from 0 to 1 between two values, so that no estimate jumps."""
    return float(np.clip((value - zero) / (one - zero), 0, 1))
