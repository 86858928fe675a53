"""Scorers and settings that users of scikit-learn bring."""

import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose
from planted import cyclic, noisy_gaussians
from sklearn.ensemble import RandomForestClassifier, StackingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeClassifier

from weaksup import ContaminationModel, IdentificationWarning, estimate_proportion
from weaksup.reductions import ClassSkewClassifier, LabelNoiseClassifier
from weaksup.scoring import Scoring

X, Y, TRUTH = noisy_gaussians(cyclic(2, 0.2), 1200, separation=5.0)


def flagged(scorer, rows=slice(None)):
    fitted = LabelNoiseClassifier(scorer=scorer, random_state=0).fit(X[rows], Y[rows])
    return len(fitted.label_errors()) / np.sum((Y != TRUTH)[rows])


@pytest.mark.parametrize(
    "wrap", [lambda each: each, lambda each: make_pipeline(FunctionTransformer(), each)]
)
def test_a_scorer_that_was_frozen_on_these_rows_hides_no_noise(wrap):
    frozen = FrozenEstimator(RandomForestClassifier(30, random_state=0).fit(X, Y))
    with pytest.warns(IdentificationWarning, match="seems to have been fitted to these rows"):
        assert flagged(wrap(frozen)) == pytest.approx(1, abs=0.25)


def test_nor_does_one_that_is_sure_of_every_row():
    frozen = FrozenEstimator(DecisionTreeClassifier(random_state=0).fit(X, Y))
    scoring = Scoring(ContaminationModel(X=X, sample=Y), scorer=frozen, random_state=0)
    with pytest.warns(IdentificationWarning, match="it disputes 0 labels") as caught:
        assert np.mean(scoring.scores.argmax(axis=1) != Y) > 0.2
    assert caught[0].filename == __file__


@pytest.mark.filterwarnings("ignore:'C' was deprecated")  # in scikit-learn 1.10; 1.8 has no other
@pytest.mark.parametrize("y", [Y, TRUTH], ids=["noisy", "clean"])
def test_one_that_was_frozen_on_other_rows_is_used_as_it_is(y):
    frozen = FrozenEstimator(LogisticRegression(C=0.01).fit(X[:600], y[:600]))
    scoring = Scoring(ContaminationModel(X=X[600:], sample=y[600:]), scorer=frozen)
    assert_allclose(scoring.scores, frozen.predict_proba(X[600:]))


def test_a_frozen_scorers_classes_are_matched_to_the_labels():
    frozen = FrozenEstimator(
        GaussianNB().fit(X[:600], np.where(np.arange(600) % 3, TRUTH[:600], -1))
    )
    y = np.where(np.arange(600) % 2, TRUTH[600:], -1)
    fitted = ClassSkewClassifier(scorer=frozen, random_state=0).fit(X[600:], y)
    assert np.mean(fitted.predict(X) == TRUTH) > 0.97


def test_a_stack_is_a_scorer():
    stack = StackingClassifier([("linear", LogisticRegression()), ("bayes", GaussianNB())], cv=2)
    assert flagged(stack) == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize("names", [["a", "b"], [1, 0], [1, 2]])
def test_class_weights_go_by_label(names):
    def scores(names):
        scorer = make_pipeline(LogisticRegression(class_weight={names[1]: 3}))
        model = ContaminationModel(X=X, sample=Y, sample_names=names)
        return Scoring(model, scorer=scorer, random_state=0).scores

    assert scores([0, 1])[:, 1].mean() > Y.mean() + 0.1
    assert_allclose(scores(names), scores([0, 1]))


def test_a_backend_of_joblib_need_not_stream_its_results():
    with joblib.parallel_config(backend="multiprocessing"):
        assert flagged(None) == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize("library", ["numpy", "pandas", "polars", "pyarrow"])
def test_samples_at_different_precisions_are_not_told_apart_by_it(library):
    rng = np.random.default_rng(0)

    def draw(n_rows, share, dtype):
        values = 0.1 * rng.integers(1, 4, size=n_rows) + 0.3 * (rng.random(n_rows) < share)
        values, module = values.astype(dtype), pytest.importorskip(library)
        if library == "numpy":
            return values[:, None]
        return (module.table if library == "pyarrow" else module.DataFrame)({"a": values})

    found = estimate_proportion(draw(1000, 0.3, "f2"), draw(600, 1, "f8"), random_state=0)
    assert found.kappa == pytest.approx(0.3, abs=0.06)


@pytest.mark.parametrize(
    ("scorer", "n_refits"), [(LogisticRegression(), 2), (DecisionTreeClassifier(), 5)]
)
def test_only_a_scorer_that_memorises_is_refitted_to_every_fold(scorer, n_refits):
    groups = np.arange(len(Y)) // 4
    scoring = Scoring(ContaminationModel(X=X, sample=Y, groups=groups), scorer=scorer)
    assert scoring.scores.shape == (len(Y), 2)
    splits = scoring.second_scorer().splits
    assert len(splits) == n_refits
    assert np.array_equal(np.sort(np.concatenate([test for _, test in splits])), range(len(Y)))
    for train, test in splits:
        assert len(train) + len(test) == len(Y)
        assert not set(groups[train]) & set(groups[test])


def test_splits_that_are_used_up_are_explained():
    with pytest.raises(ValueError, match="cv gives no splits"):
        LabelNoiseClassifier(scorer=LogisticRegression(), cv=iter([])).fit(X, Y)
