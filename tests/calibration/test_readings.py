"""A shortlist of each row's classes gives nearly what weighing every class does."""

import numpy as np
import pytest
from scipy.special import softmax

from weaksup.calibration import Link, posterior
from weaksup.calibration._link import evaluate

N_ROWS, N_CLASSES = 150, 300
RNG = np.random.default_rng(0)
EYE = np.eye(N_CLASSES)
RATES = 0.7 * EYE + 0.2 * np.roll(EYE, 1, axis=1) + 0.1 / N_CLASSES
TRUTH = RNG.integers(N_CLASSES, size=N_ROWS)
LABELS = np.array([RNG.choice(N_CLASSES, p=RATES[each]) for each in TRUTH])
SCORES = softmax(4 * (RNG.standard_normal((N_ROWS, N_CLASSES)) + 4 * EYE[TRUTH]), axis=1) @ RATES
LINK, READING = Link.start(SCORES, np.ones(N_ROWS), RATES, (RATES, LABELS))


def test_the_posteriors_are_those_of_every_class():
    assert len(READING.unmixed) < 20
    found = LINK.posterior(RATES, SCORES, LABELS)
    assert found.sum(axis=1) == pytest.approx(1)
    moved = np.abs(found - posterior(LINK(SCORES), LABELS, RATES)).sum(axis=1) / 2
    assert moved.mean() < 0.01
    assert moved.max() < 0.1  # in a row with more likely classes than the list holds


def test_the_gradient_is_that_of_the_logits():
    terms = LINK.terms(READING).astype(float)
    READING.unmixed = READING.unmixed.astype(float)
    by_logit = RNG.standard_normal(terms.shape[1:])
    start = LINK.coefficients + 0.1 * RNG.random(LINK.coefficients.shape)
    step = 1e-6 * RNG.standard_normal(start.shape)

    def value(coefficients):
        alpha, beta, intercept = READING.coefficients(coefficients)
        return np.sum(by_logit * (alpha * terms[0] + beta * terms[1] + intercept))

    slope = np.sum(READING.gradient(by_logit, terms, start) * step)
    assert (value(start + step) - value(start - step)) / 2 == pytest.approx(slope, rel=1e-4)


def test_classes_whose_scores_are_in_other_columns_are_all_weighed():
    shuffled = RATES[:, RNG.permutation(N_CLASSES)]
    link, reading = Link.start(EYE[TRUTH] @ shuffled, np.ones(N_ROWS), shuffled, (shuffled, LABELS))
    proba = evaluate(reading.coefficients(link.coefficients), link.terms(reading))
    assert np.array_equal(proba.argmax(axis=0), TRUTH)
    assert not link.may_shortlist
