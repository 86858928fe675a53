"""What a rule is learnt from: held-out probabilities, and weights that make up the classes."""

from collections.abc import Callable
from copy import copy

import attrs
import numpy as np
from attrs.converters import optional
from scipy import sparse

from weaksup._utils.containers import take_rows
from weaksup._utils.rows import effective_weights, first_units
from weaksup.calibration import calibrate_to_classes, effective_sizes
from weaksup.diagnostics import Diagnostics
from weaksup.estimation import ClassProbabilities, CorrectedRows
from weaksup.gold import Corrected
from weaksup.label_models import Estimate
from weaksup.mixing import normalize
from weaksup.scoring import Scoring
from weaksup.typing import Features, Floats, Indices, Mask

# A rule has one number per class, which this many cells of rows by classes determine well.
_RULE_CELLS = 500_000
_LEAST_RULE_ROWS = 20_000
# A gold row counts as this many others when the scorer is refitted, since its class is sure.
_GOLD_WEIGHT = 4.0
# The scorer learns about this part of a correction. At 0, errors come out some 0.06 too low with a
# hundred gold rows, and at 1 some 0.02 too high.
_PART_LEARNT = 2 / 3
# Fewer rows than a rule's determine a link.
_LINK_ROWS = 10_000
# With fewer rows that are surely of a class, minmax would trade the other classes for a guess.
_LEAST_SURE_ROWS = 3


def _single(values: Floats) -> Floats:
    return values.astype(np.float32, copy=False)


@attrs.frozen(eq=False, kw_only=True)
class Lesson:
    """Some training rows, and what is known of their classes.

    A classifier keeps this, in single precision, so that its criterion can change after `fit`.

    Attributes
    ----------
    proba : ndarray of shape (n_rows, n_classes)
        Held-out P(class | features), at the class shares of all training rows.
    weight : ndarray of shape (n_rows,)
    class_weights : ndarray of shape (n_rows, n_classes)
        Signed weights on the rows that make up each true class. Errors are counted with them.
    sizes : ndarray of shape (n_classes,)
        The classes' numbers of training rows.
    target_shares : ndarray of shape (n_classes,), or None
        The class shares that predictions refer to, if they are not those.
    merge : sparse array of shape (n_classes, n_groups)
        Groups the classes that nothing tells apart.
    is_known : ndarray of shape (n_classes,)
        Whether the class's error can be measured.
    final : callable
        Gives P(class | features) of new rows. It can be pickled, and holds no rows.
    final_proba : ndarray of shape (n_rows, n_classes), or None
        Its held-out values, if they are not `proba`.
    measured_sizes : ndarray of shape (n_classes,), or None
        The number of clean rows that each class's error is worth, if an error below zero
        would show a fault in the estimate.
    """

    proba: Floats = attrs.field(converter=_single)
    weight: Floats
    class_weights: Floats = attrs.field(converter=_single)
    sizes: Floats
    target_shares: Floats | None
    merge: sparse.csr_array
    is_known: Mask
    final: Callable[[Features], Floats]
    final_proba: Floats | None = attrs.field(default=None, converter=optional(_single))
    measured_sizes: Floats | None = None

    @property
    def shares(self) -> Floats:
        """The class shares that predictions refer to."""
        return normalize(self.sizes) if self.target_shares is None else self.target_shares


def lesson_of_weak_labels(found: Estimate, diagnostics: Diagnostics) -> Lesson:
    """Count errors on the estimate's own scores, and refit the scorer to its posteriors.

    The refitted scores predict better, but have seen each row's label through its neighbours'
    posteriors, and would understate the errors.
    """
    fit, model, scoring = found.fit, found.fit.model, found.fit.samples.scoring
    limit = _rule_size(len(model.classes))
    samples, scorer = fit.samples.by_row.thin(limit), scoring.second_scorer()
    posterior = found.posterior if model.gold is None else model.gold.pin(found.posterior)
    targets = fit.label_model.targets(model, posterior)
    final = fit if scorer is None else fit.rescored(scorer, targets)

    class_weights, measured_sizes = fit.label_model.class_weights(found, samples), None
    if diagnostics.identified and class_weights.min() < 0:  # or no error could be negative
        seen = fit.samples.as_seen().thin(limit, keep_sizes=False)
        measured_sizes = effective_sizes(seen.weight, fit.label_model.class_weights(found, seen))
    is_known = ~np.isin(model.classes, diagnostics.unresolved)
    if class_weights.min() >= 0:
        is_known &= _has_sure_rows(effective_weights(model.sample_weight), posterior)
    return Lesson(
        proba=fit.proba[samples.rows],
        weight=samples.weight,
        class_weights=class_weights,
        sizes=normalize(fit.samples.sizes @ found.pool_mixing) * samples.sizes.sum(),
        target_shares=None if model.unlabeled is None else found.by_sample.mixing[model.unlabeled],
        merge=scoring.pools.merge,
        is_known=is_known,
        final=ClassProbabilities(final.scorer, final.link),
        final_proba=None if scorer is None else final.proba[samples.rows],
        measured_sizes=measured_sizes,
    )


def lesson_of_gold(scoring: Scoring, gold: CorrectedRows, target_shares: Floats | None) -> Lesson:
    """Refit the scorer to the corrected posteriors of all rows, and count errors by the gold."""
    corrected, n_gold = gold.corrected, len(gold.corrected.rows)
    others = _some_rows(corrected.weight, corrected.posterior.shape[1], scoring.seed)
    rows = np.append(corrected.rows, others)
    if gold.X is not None and scoring.is_precomputed:  # there is only a link to fit
        scores, some = scoring.scorer.predict(gold.X), others[:_LINK_ROWS]
        weight = effective_weights(corrected.weight[some])
        link = calibrate_to_classes(scores[some], corrected.posterior[some], weight)
        final, proba = ClassProbabilities(scoring.scorer, link), link(scores[rows])
    else:
        final, scores = _refit(scoring, gold.posterior)
        proba = final.link(scores[rows]) if gold.X is None else final(take_rows(gold.X, rows))
    proba[:n_gold] = _without_leak(proba[:n_gold], corrected)
    lesson = _counted_by_gold(final, proba, others, corrected)
    return attrs.evolve(lesson, target_shares=target_shares)


def lesson_of_posteriors(
    final: Callable[[Features], Floats],
    proba: Floats,
    posterior: Floats | Corrected,
    weight: Floats,
) -> Lesson:
    """Return what `ChoosesRule` learns from, for a classifier that finds its own probabilities.

    Parameters
    ----------
    final : callable
        Gives P(class | features) of new rows. It must be picklable, and should hold no rows.
    proba : ndarray of shape (n_rows, n_classes)
        The same of the training rows, from fits that did not see their labels.
    posterior : ndarray of shape (n_rows, n_classes), or Corrected
        The training rows' classes, which errors are counted against.
    weight : ndarray of shape (n_rows,)
        A `Corrected` has weights of its own.
    """
    if isinstance(posterior, Corrected):
        others = _some_rows(posterior.weight, proba.shape[1], 0)
        return _counted_by_gold(final, proba[np.append(posterior.rows, others)], others, posterior)
    rows, weight = _some_rows(weight, proba.shape[1], 0), effective_weights(weight)
    counts = weight[rows, None] * posterior[rows]
    return _of_counts(final, proba[rows], weight[rows], counts, counts.sum(axis=0))


def _counted_by_gold(
    final: Callable[[Features], Floats], proba: Floats, others: Indices, corrected: Corrected
) -> Lesson:
    """Count on the posteriors of some rows, and on the residuals of the gold rows before them."""
    weight = corrected.weight[others] * corrected.weight.sum() / corrected.weight[others].sum()
    by_posterior = weight[:, None] * corrected.posterior[others]
    by_gold = _trusted_residuals(corrected, proba.argmax(axis=1), by_posterior)
    weight, counts = np.append(corrected.stands_for + 1, weight), np.vstack([by_gold, by_posterior])
    lesson = _of_counts(final, proba, weight, counts, by_posterior.sum(axis=0))
    return attrs.evolve(lesson, is_known=_has_sure_rows(corrected.weight, corrected.posterior))


def _of_counts(
    final: Callable[[Features], Floats],
    proba: Floats,
    weight: Floats,
    counts: Floats,
    sizes: Floats,
) -> Lesson:
    return Lesson(
        proba=proba,
        weight=weight,
        class_weights=counts / np.maximum(counts.sum(axis=0), sizes / 2 + 1e-300),
        sizes=sizes,
        target_shares=None,
        merge=sparse.eye_array(len(sizes), format="csr"),
        is_known=np.ones(len(sizes), dtype=bool),
        final=final,
    )


def _has_sure_rows(weight: Floats, posterior: Floats) -> Mask:
    """Mark the classes whose error the posteriors can measure.

    A class that one vote names has a sliver of every row, which looks like a large sample of it.
    Counting each row by its squared posterior leaves only those that it may really have.
    """
    return np.asarray(np.einsum("i,ik,ik->k", weight, posterior, posterior) >= _LEAST_SURE_ROWS)


def _some_rows(weight: Floats, n_classes: int, seed: int) -> Indices:
    """Draw as many of the rows that have weight as a rule needs."""
    return np.random.default_rng(seed).permutation(np.flatnonzero(weight))[: _rule_size(n_classes)]


def _without_leak(proba: Floats, corrected: Corrected) -> Floats:
    """Take out of the gold rows' held-out probabilities what they owe to their own classes.

    A gold row's class moved the posteriors of the unchecked rows near it, and the scorer learnt
    from those. It moved the row's own correction too, from `held_out` to `fitted`, which shows by
    how much. That is undone as far as the other rows are unchecked.
    """
    moved = corrected.fitted.clip(1e-9) / corrected.held_out.clip(1e-9)
    unchecked_share = corrected.census.unchecked.sum() / corrected.census.weight
    return normalize(proba / moved ** (_PART_LEARNT * unchecked_share))


def _trusted_residuals(corrected: Corrected, likeliest: Indices, by_posterior: Floats) -> Floats:
    """Return the gold rows' residuals, weighted to mend the errors that the posteriors count.

    In full they leave no bias, but add noise. So they are shrunk by the part of their effect on
    the classes' errors that chance would explain, as James and Stein shrink a mean.

    `likeliest` has the gold rows and then those of `by_posterior`, which is (n_rows, n_classes).
    """
    classes, n_gold = np.arange(by_posterior.shape[1]), len(corrected.rows)
    residuals = (corrected.truth[:, None] == classes) - corrected.held_out
    residuals *= corrected.stands_for[:, None]
    is_right, sizes = likeliest[:, None] == classes, by_posterior.sum(axis=0).clip(1e-300)
    recall = (is_right[n_gold:] * by_posterior).sum(axis=0) / sizes
    effects = residuals * (is_right[:n_gold] - recall) / np.sqrt(sizes)
    chance, observed = np.sum(effects**2), np.sum(effects.sum(axis=0) ** 2)
    return np.asarray(residuals * max(1 - chance / (observed + 1e-300), 0))


def _refit(scoring: Scoring, posterior: Floats) -> tuple[ClassProbabilities, Floats]:
    """Return P(class | features), and the working rows' held-out scores."""
    gold, rows = scoring.input_model.gold, scoring.input_rows
    assert gold is not None  # for the type checker
    posterior, weight = posterior[rows], scoring.model.sample_weight
    scorer, targets = scoring.scorer.for_soft_targets(), posterior
    if scorer is None:  # it takes only one label for each row
        scorer = copy(scoring.scorer)
        targets = np.eye(posterior.shape[1])[posterior.argmax(axis=1)]
    boost = np.where(gold.codes[rows] >= 0, _GOLD_WEIGHT, 1)
    scores = scoring.fit_score(scorer, targets, weight * boost)
    some = first_units(scoring.units, weight, _LINK_ROWS)
    link = calibrate_to_classes(scores[some], posterior[some], effective_weights(weight[some]))
    return ClassProbabilities(scorer, link), scores


def _rule_size(n_classes: int) -> int:
    return max(_RULE_CELLS // n_classes, _LEAST_RULE_ROWS)
