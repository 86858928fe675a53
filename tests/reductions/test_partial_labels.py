import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from planted import QUICK, class_errors, noisy_gaussians
from scipy import sparse
from sklearn.neighbors import KNeighborsClassifier

from weaksup import IdentificationWarning
from weaksup.backends import ROCBackend
from weaksup.datasets import make_contaminated
from weaksup.reductions import PartialLabelClassifier


def with_distractors(n_classes, chance, n_rows=1500, shares=None, seed=0, separation=5.0):
    rng = np.random.default_rng(seed)
    y = rng.choice(n_classes, n_rows, p=shares)
    X = rng.normal(separation / np.sqrt(2) * np.eye(n_classes, max(n_classes, 4))[y])
    candidates = rng.random((n_rows, n_classes)) < chance
    candidates[np.arange(n_rows), y] = True
    return X, candidates, y


def fit(X, y, sample_weight=None, **options):
    return PartialLabelClassifier(**QUICK | options).fit(X, y, sample_weight)


class Counting(ROCBackend):
    calls = 0

    def estimate_nu(self, samples):
        Counting.calls += 1
        return super().estimate_nu(samples)


@pytest.mark.parametrize("shares", [(0.5, 0.5, 0.5), (0.85, 0.3, 0.8)])
@pytest.mark.parametrize("backend", ["class_probability", Counting()])
def test_the_papers_three_sets_are_recovered(shares, backend):
    a, b, c = shares
    mixing = np.array([[a, 1 - a, 0], [b, 0, 1 - b], [0, c, 1 - c]])
    X = np.vstack(make_contaminated(mixing, 2000, separation=4.0, n_features=4, random_state=0))
    Counting.calls = 0
    found = fit(X, [{1, 2}] * 2000 + [{1, 3}] * 2000 + [{2, 3}] * 2000, backend=backend)
    assert found.candidate_sets_ == [(1, 2), (1, 3), (2, 3)]
    assert_allclose(found.mixing_, mixing, atol=3 * 0.5 / np.sqrt(2000))
    assert (Counting.calls >= 3) == (backend != "class_probability")
    low, high = found.mixing_interval_
    assert_array_equal(high[mixing == 0], 0)
    assert 0.02 < (high - low)[mixing > 0].min() < (high - low).max() < 0.08


def test_hundreds_of_sets_are_disambiguated():
    X, candidates, y = with_distractors(10, 0.4)
    found = fit(X, candidates)
    assert len(found.candidate_sets_) > 500
    assert_array_equal(found.posterior_[~candidates], 0)
    assert np.mean(found.posterior_.argmax(axis=1) == y) > 0.96
    assert_allclose(found.mixing_.sum(axis=1), 1)
    assert_allclose(found.risks_, class_errors(found, 10, separation=5.0), atol=0.06)


def test_a_constant_companion_does_not_take_over_its_class():
    X, candidates, _ = with_distractors(3, 0.1)
    candidates[:, 0] = True
    assert class_errors(fit(X, candidates), 3, separation=5.0).max() < 0.04


def test_a_class_that_is_never_true_is_not_predicted():
    X, candidates, y = with_distractors(4, 0.3, shares=[0.4, 0.3, 0.3, 0])
    found = fit(X, candidates)
    assert found.decontamination_.class_shares[3] < 0.01
    assert np.mean(found.predict(X) == y) > 0.97


def test_a_class_that_is_never_a_candidate_keeps_its_column():
    X, candidates, y = with_distractors(3, 0.3)
    found = fit(X, np.insert(candidates, 1, False, axis=1))
    assert found.predict_proba(X)[:, 1].max() < 1e-20
    assert np.mean(found.predict(X) == y + (y > 0)) > 0.97


def test_classes_that_always_appear_together_are_inseparable():
    X, candidates, y = with_distractors(4, 0.2)
    candidates[:, 2:] = candidates[:, 2:].any(axis=1, keepdims=True)
    with pytest.warns(IdentificationWarning, match="classes 2, 3 are inseparable"):
        found = fit(X, candidates)
    diagnostics, proba = found.decontamination_.diagnostics, found.predict_proba(X)
    assert diagnostics.inseparable == ((2, 3),)
    assert not diagnostics.identified
    assert_allclose(proba[:, 2], proba[:, 3], atol=1e-6)
    assert np.mean(found.predict(X).clip(0, 2) == y.clip(0, 2)) > 0.97
    low, high = found.mixing_interval_
    pair = found.candidate_sets_.index((2, 3))
    assert low[pair, 2] < 0.05 < 0.95 < high[pair, 2]


def test_features_that_say_nothing_are_reported():
    X, candidates, _ = with_distractors(4, 0.3, separation=0)
    with pytest.warns(IdentificationWarning, match="do not tell the .* apart"):
        assert not fit(X, candidates).decontamination_.diagnostics.identified


def test_singletons_are_ordinary_labels():
    X, _, y = with_distractors(3, 0)
    found = fit(X, y)
    assert_array_equal(found.posterior_, np.eye(3)[y])
    assert class_errors(found, 3, separation=5.0).max() < 0.03


NAMES = np.array(["ant", "bee", "cow"])
FORMS = {
    "integers": lambda c: c.astype(int),
    "nested lists": lambda c: c.astype(int).tolist(),
    "sparse": sparse.csr_array,
    "sets": lambda c: [set(NAMES[row]) for row in c],
    "lists with repeats": lambda c: [2 * NAMES[row].tolist()[::-1] for row in c],
    "series": lambda c: pd.Series([tuple(NAMES[row]) for row in c]),
    "polars lists": lambda c: pl.Series([NAMES[row].tolist() for row in c]),
    "bare singletons": lambda c: [set(NAMES[r]) if r.sum() > 1 else NAMES[r].item() for r in c],
    "shuffled columns": lambda c: pd.DataFrame(c, columns=NAMES)[["cow", "ant", "bee"]],
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_candidates_gives_the_same_answer(form):
    X, candidates, _ = with_distractors(3, 0.4, n_rows=300)
    found, expected = fit(X, FORMS[form](candidates)), fit(X, candidates)
    assert_array_equal(found.posterior_, expected.posterior_)
    assert found.classes_.tolist() in ([0, 1, 2], NAMES.tolist())


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([{0}, {0, 1}, set(), {1}], "no candidate in row 2"),
        ([{0}, None, {0, 1}, {1}], "no candidate in row 1"),
        (np.array([[1, 0], [1, 1], [0, 1], [0, 0]]), "no candidate in row 3"),
        (np.array([[1, 2], [1, 3], [2, 3], [1, 2]]), r"set\(row\) for row in y"),
        ([{0, 1}] * 4, "same classes in every row"),
        ([{0, 1}, {1}, {0}], "4 rows"),
    ],
)
def test_bad_candidates_are_explained(y, message):
    with pytest.raises(ValueError, match=message):
        fit(np.eye(4), y)


def test_score_is_the_true_accuracy_and_not_the_share_of_candidates_hit():
    X, candidates, y = with_distractors(3, 0.6, n_rows=8000, separation=2.5)
    found = fit(X[:4000], candidates[:4000], criterion="accuracy")
    predicted = found.predict(X[4000:])
    accuracy = np.mean(predicted == y[4000:])
    assert candidates[np.arange(4000, 8000), predicted].mean() > accuracy + 0.08
    assert found.score(X[4000:], candidates[4000:]) == pytest.approx(accuracy, abs=0.04)


def test_scorers_that_cannot_be_refitted_work():
    X, candidates, y = with_distractors(3, 0.4)
    neighbours = fit(X, candidates, scorer=KNeighborsClassifier(40))
    stored = fit(neighbours.predict_proba(X), candidates, scorer="precomputed")
    assert np.mean(neighbours.predict(X) == y) > 0.97
    assert np.mean(stored.posterior_.argmax(axis=1) == y) > 0.98


def test_score_takes_test_rows_that_lack_some_classes_but_not_strangers():
    X, candidates, y = with_distractors(3, 0.4, n_rows=600)
    found, n_first = fit(X, candidates), np.sum(y == 0)
    assert found.score(X[y == 0], [{0}] * n_first) > 0.9
    assert found.score(X[y == 0], [{1}] * n_first) < 0.1
    with pytest.raises(ValueError, match="y holds 'a', 'b', but the classes are 0, 1, 2"):
        found.score(X[:2], [{"a"}, {"b"}])


@pytest.mark.filterwarnings("ignore:Under 15 rows")
def test_sets_of_all_classes_take_nothing_from_the_few_that_tell():
    is_known, accuracies = np.arange(1600) < 80, []
    for seed in range(6):  # one draw's difference has a deviation of 0.02
        X, _, truth = noisy_gaussians(np.eye(4), 1600, seed=seed)
        sets = np.eye(4, dtype=bool)[truth] | ~is_known[:, None]
        with_all = PartialLabelClassifier(random_state=0).fit(X[:800], sets[:800])
        alone = PartialLabelClassifier(random_state=0).fit(X[is_known], sets[is_known])
        accuracies.append([np.mean(m.predict(X[800:]) == truth[800:]) for m in (with_all, alone)])
    right, right_alone = np.mean(accuracies, axis=0)
    assert right > max(right_alone - 0.01, 0.9)


@pytest.mark.parametrize("n_classes", [3, 5])
def test_sets_that_fit_two_namings_are_reported(n_classes):
    X, _, truth = noisy_gaussians(np.eye(n_classes), 1000, separation=5)
    sets = [{label, (label + 1) % n_classes} for label in truth.tolist()]
    with pytest.warns(IdentificationWarning, match="could be swapped"):
        diagnostics = (
            PartialLabelClassifier(random_state=0).fit(X, sets).decontamination_.diagnostics
        )
    assert diagnostics.interchangeable == (tuple(range(n_classes)),)
    assert not diagnostics.identified


def test_a_few_test_rows_of_many_classes_are_not_taken_for_ids():
    classes, counts = PartialLabelClassifier().named_classes([{k, k + 40} for k in range(40)])
    assert (len(classes), counts.sum()) == (80, 80)
