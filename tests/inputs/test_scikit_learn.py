"""Every reduction is a good citizen of scikit-learn."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from problems import REDUCTIONS, SUPERVISED, accuracy, answer, make, problem
from sklearn import config_context
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler
from sklearn.utils import estimator_html_repr
from sklearn.utils.estimator_checks import parametrize_with_checks

from weaksup._utils.containers import as_rows, count_rows
from weaksup.labels import encode_labels
from weaksup.reductions import Demixer, NoveltyDetector, RejectOptionClassifier


@pytest.fixture(autouse=True)
def quick_default_scorer(request):
    # This check allows 1e-7, so whether float32 meets it depends on the very fit that users get.
    if "subset_invariance" not in request.node.name:
        request.getfixturevalue("few_trees")


class WithBatch:
    """scikit-learn's data have no batch, which these problems need. Make one of some rows."""

    def reduce(self, X, y):
        labels, codes = encode_labels(np.zeros(count_rows(as_rows(X))) if self.fills(y) else y)
        y = np.append(labels.astype(object), None)[codes]
        y[np.setdiff1d(np.arange(0, len(y), 3), np.unique(codes, return_index=True)[1])] = None
        return super().reduce(X, y)

    def fills(self, y):
        return y is None and isinstance(self, NoveltyDetector)


class RejectWithBatch(WithBatch, RejectOptionClassifier):
    def score(self, X, y):
        return np.mean(self.predict(X) == y)


class NoveltyWithBatch(WithBatch, NoveltyDetector):
    def fit(self, X, y=None, sample_weight=None, groups=None):
        return super().fit(X, y, sample_weight, groups)


class AnyComponents(Demixer):
    """The checks set n_components to 1, but a mixture needs two classes."""

    def reduce(self, X, y):
        return Demixer().reduce(X, y)


ADAPTED = {"reject_option": RejectWithBatch, "novelty": NoveltyWithBatch, "demix": AnyComponents}
RANDOM = "Folds are drawn at random, so a weight equals repeats only statistically."
WEIGHTS = dict.fromkeys(
    [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")], RANDOM
)
EXPECTED_FAILURES = {
    "PUClassifier": {
        "check_classifiers_classes": "Of two strings, pos_label must say which is the positive.",
        "check_classifiers_train": "Accuracy is for the unlabeled rows, here all of one class.",
    },
    "RejectWithBatch": dict.fromkeys(
        ["check_classifiers_classes", "check_classifiers_train"], "It has a class that y lacks."
    ),
    "AnyComponents": {"check_classifiers_classes": "y names the samples, and not the classes."},
    "CrowdClassifier": {"check_supervised_y_2d": "A column of y is one annotator's votes."},
    "LabelingFunctionClassifier": {"check_supervised_y_2d": "A column of y is one rule's votes."},
}


def checked(name):
    reduction = make(name)
    options = {"criterion": "accuracy", "unlabeled": None, "cv": 2}
    parameters = {k: options.get(k, v) for k, v in reduction.get_params(deep=False).items()}
    return ADAPTED.get(name, type(reduction))(**parameters)


def expected_failures(reduction):
    weights = WEIGHTS if hasattr(reduction, "scorer") else {}
    return weights | EXPECTED_FAILURES.get(type(reduction).__name__, {})


@pytest.mark.filterwarnings(
    "ignore::weaksup.IdentificationWarning", "ignore::RuntimeWarning:sklearn"
)
@parametrize_with_checks(
    [*map(checked, REDUCTIONS), make("class_skew", scorer=None, unlabeled=None)],
    expected_failed_checks=expected_failures,
)
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("name", REDUCTIONS)
def test_a_pipeline_can_be_cloned_pickled_and_shown(name):
    X, y, truth = problem(name)
    pipeline = clone(make_pipeline(MaxAbsScaler(), make(name))).fit(X, y)
    restored = pickle.loads(pickle.dumps(pipeline))
    assert_array_equal(answer(restored, X), answer(pipeline, X))
    assert accuracy(name, restored, X, truth) > 0.9
    assert type(pipeline[-1]).__name__ in estimator_html_repr(pipeline)


@pytest.mark.filterwarnings("ignore:The data cannot tell wrong labels")  # in so small a fold
@pytest.mark.parametrize("name", [name for name in SUPERVISED if hasattr(make(name), "score")])
def test_searches_and_cross_validation_score_by_weak_labels(name):
    X, y, _ = problem(name, 800)
    folds = KFold(2, shuffle=True, random_state=0)
    search = GridSearchCV(
        make(name), {"scorer": [GaussianNB(), LinearDiscriminantAnalysis()]}, cv=folds
    )
    scores = cross_val_score(make(name), X, y, cv=folds, error_score="raise")
    assert search.fit(X, y).cv_results_["mean_test_score"][0] == scores.mean()
    assert scores.mean() > (np.log(0.5) if name == "demix" else 0.85)


@pytest.mark.parametrize("name", SUPERVISED)
def test_metadata_routing_carries_weights_and_groups(name):
    X, y, _ = problem(name)
    weight, groups = 1.0 * (np.arange(len(X)) % 7 > 0), np.arange(len(X)) // 2
    inner = make(name, scorer=make_pipeline(MaxAbsScaler(), GaussianNB()), cv=GroupKFold(3))
    expected = answer(clone(inner).fit(X, y, weight, groups), X)
    with config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(inner.set_fit_request(sample_weight=True, groups=True))
        pipeline.fit(X, y, sample_weight=weight, groups=groups)
        assert_array_equal(answer(pipeline, X), expected)


@pytest.mark.parametrize("name", SUPERVISED)
def test_the_answer_does_not_depend_on_n_jobs(name):
    X, y, _ = problem(name, 300)
    assert make(name).n_jobs is None
    one, two = (make(name, scorer=None, n_jobs=n).fit(X, y) for n in (None, 2))
    assert_array_equal(answer(one, X), answer(two, X))
