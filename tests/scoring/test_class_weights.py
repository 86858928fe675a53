import numpy as np
import pytest
from numpy.testing import assert_allclose
from planted import noisy_gaussians
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

from weaksup import ContaminationModel
from weaksup.reductions import LabelNoiseClassifier
from weaksup.scoring import Scoring
from weaksup.scoring._class_weights import find_undoing, undo

RATES = 0.875 * np.eye(5) + 0.025


def test_balanced_weights_are_undone_exactly_and_honest_scores_are_left_alone():
    scores = np.random.default_rng(0).dirichlet([4, 1, 0.3], 1000)
    sizes, weight = scores.sum(axis=0), np.ones(1000)
    weighted = undo(scores, 1 / sizes)
    assert_allclose(undo(weighted, find_undoing(weighted, weight, sizes)), scores)
    assert find_undoing(scores, weight, sizes) is None


@pytest.mark.parametrize("is_stored", [True, False])
def test_class_weights_do_not_raise_a_rare_classs_flip_rate(is_stored):
    X, y, _ = noisy_gaussians(RATES, 6000, shares=[0.6, 0.2, 0.1, 0.07, 0.03], separation=3)
    kept = []
    for class_weight in (None, "balanced"):
        scorer, rows = LogisticRegression(class_weight=class_weight), X
        if is_stored:
            scorer, rows = "precomputed", cross_val_predict(scorer, X, y, method="predict_proba")
        found = LabelNoiseClassifier(scorer=scorer, criterion="accuracy", random_state=0)
        kept.append(np.diag(found.fit(rows, y).flip_rates_))
    assert_allclose(*kept, atol=0.03)


def test_a_frozen_classifiers_weights_are_undone_too():
    rates = np.array([[0.98, 0.02], [0.1, 0.9]])
    X, y, _ = noisy_gaussians(rates, 12_000, shares=[0.92, 0.08])
    frozen = FrozenEstimator(LogisticRegression(class_weight="balanced").fit(X[6000:], y[6000:]))
    model = ContaminationModel(X=X[:6000], sample=y[:6000], mixing=np.full((2, 2), np.nan))
    scoring = Scoring(model, scorer=frozen, random_state=0)
    assert frozen.predict_proba(X)[:, 1].mean() > 2 * y.mean()
    for scores in (scoring.scores, scoring.scorer.predict(X[:6000])):
        assert scores[:, 1].mean() == pytest.approx(y.mean(), abs=0.02)
