import numpy as np
from numpy.testing import assert_allclose
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from weaksup.gold._design import Design
from weaksup.gold._regression import _fit_folds, fit_regression


def planted(n_rows, offset_scale, seed=0):
    rng = np.random.default_rng(seed)
    features = rng.normal(size=(n_rows, 4))
    logits = features @ rng.normal(size=(4, 3))
    truth = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    design = Design(
        offset=offset_scale * logits,
        readings=np.zeros((1, n_rows, 3)),
        labels=np.empty((n_rows, 0)),
        features=features,
    )
    return design, truth, np.arange(n_rows) % 5, softmax(logits, axis=1)


def test_each_fold_is_scikit_learns_ridge_regression_on_the_others():
    design, truth, folds, _ = planted(100, 0)
    shift = _fit_folds(design, np.eye(3)[truth], folds, np.array([[1.0, 1, 1]]), 3)[2][0]
    for fold in range(5):
        peer = LogisticRegression(fit_intercept=False, tol=1e-8)
        peer.fit(design.columns[folds != fold], truth[folds != fold])
        wanted = peer.predict_proba(design.columns[folds == fold])
        assert_allclose(softmax(shift[folds == fold], axis=1), wanted, atol=0.01)


def test_the_weak_model_is_kept_only_if_it_is_right():
    for n_rows in (200, 1000):
        for offset_scale in (0, 1):
            design, truth, folds, proba = planted(n_rows, offset_scale)
            fitted = fit_regression(design, np.eye(3)[truth], folds)
            assert (np.abs(fitted.coefficients).max() < 0.1) == offset_scale
            assert np.abs(fitted.predict(design) - proba).mean() < 1 / np.sqrt(n_rows)
