import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from planted import QUICK
from planted_votes import classes, flip, majority_error, rules, with_catch_all
from scipy import sparse
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.exceptions import NotFittedError

from weaksup.reductions import CrowdClassifier, LabelingFunctionClassifier, aggregate_votes
from weaksup.scoring import DefaultScorer


def fit(X, votes, **options):
    return LabelingFunctionClassifier(criterion="accuracy", **QUICK | options).fit(X, votes)


def plant(kind, n_rows=3000):
    rng = np.random.default_rng(0)
    shares = {"skewed": [0.95, 0.05], "catch-all": [0.9, 0.04, 0.03, 0.03], "many": [0.6, 0.3, 0.1]}
    X, y = classes(shares.get(kind, [0.7, 0.3]), n_rows, rng)
    # Long texts set off every rule, so that none is independent of the others.
    length = rng.uniform(0.1, 1.9, (n_rows, 1))
    votes = {
        "one class each": lambda: rules(y, [0, 0, 0, 1, 1, 1], rng),
        "lopsided": lambda: rules(y, [0] * 2 + [1] * 10, rng, 0.25, 0.06),
        "skewed": lambda: rules(y, [0, 1] * 4, rng, 0.3, 0.01),
        "positive only": lambda: rules(y, [1] * 6, rng, 0.3, 0.02),
        "catch-all": lambda: with_catch_all(rules(y, [1, 2, 3] * 3, rng, 0.3, 0.002), 0),
        "constant": lambda: np.column_stack([rules(y, [1] * 6, rng, 0.3, 0.02), 0 * y]),
        "many": lambda: rules(y, [0, 1, 2] * 100, rng, 0.012, 0.001),
        "mostly uncovered": lambda: rules(y, [0, 1] * 3, rng, 0.05, 0.004),
        "dependent": lambda: rules(y, [0, 1] * 5, rng, 0.4 * length, 0.06 * length),
        "two-sided": lambda: np.column_stack([flip(y, 0.3, rng) for _ in range(3)]),
    }[kind]()
    return X, votes, y


KINDS = [
    "one class each",
    "lopsided",
    "skewed",
    "positive only",
    "catch-all",
    "constant",
    "many",
    "mostly uncovered",
    "dependent",
    "two-sided",
]


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_rules_beats_the_majority_and_predicts_all_rows(kind):
    X, votes, y = plant(kind)
    found, covered = fit(X, votes), (votes >= 0).any(axis=1)
    wrong = found.posterior_.argmax(axis=1) != y
    assert wrong[covered].mean() < majority_error(votes, y)
    with_truth = LinearDiscriminantAnalysis().fit(X, y)
    assert np.mean(found.predict(X) == y) > with_truth.score(X, y) - 0.03
    assert_allclose(found.posterior_.mean(axis=0), np.bincount(y) / len(y), atol=0.06)


def test_the_crowd_classifier_is_right_on_rules_too():
    X, votes, y = plant("one class each")
    found = CrowdClassifier(criterion="accuracy", **QUICK).fit(X, votes)
    assert np.mean(found.posterior_.argmax(axis=1) != y) < 0.05
    assert np.mean(found.predict(X) != y) < 0.08
    # Four standard errors of a rate counted on 900 rows. The rest of each row is silence.
    assert_allclose(found.flip_rates_[5], [[0, 0.04], [0, 0.4]], atol=0.065)


def test_the_features_expose_a_rule_that_the_other_rules_cannot():
    rng = np.random.default_rng(0)
    X, y = classes([0.5, 0.5], 4000, rng, gap=4)
    good = rules(y, [0, 0, 1, 1], rng, 0.3, 0.01)
    random = np.where((good < 0).all(axis=1) & (rng.random(4000) < 0.3), 1, -1)
    precision = fit(X, np.column_stack([good, random])).rule_table()["precision"]
    # The last rule never meets another, so its votes alone would make it look perfect.
    assert_allclose(precision, [0.97] * 4 + [0.5], atol=0.15)


@pytest.mark.parametrize("shares", [[0.6, 0.4], {1: 0.4, 0: 0.6}, pd.Series({1: 0.4, 0: 0.6})])
@pytest.mark.parametrize("backend", ["class_probability", "roc"])
def test_stated_class_shares_are_kept(shares, backend):
    X, votes, _ = plant("dependent", 1000)
    found = fit(X, votes, class_shares=shares, backend=backend)
    assert_allclose(found.posterior_.mean(axis=0), [0.6, 0.4], atol=0.002)
    assert_allclose(found.predict_proba(X).mean(axis=0), [0.6, 0.4], atol=0.02)


def test_a_class_that_no_rule_names_is_stated_in_any_order():
    X, votes, _ = plant("positive only", 1000)
    plain, text = fit(X, votes, class_shares=[0.7, 0.3]), np.where(votes == 1, "spam", None)
    for stated in (
        {"classes": ["spam", "ham"], "class_shares": [0.3, 0.7]},
        {"class_shares": {"spam": 0.3, "ham": 0.7}},
    ):
        assert_array_equal(fit(X, text, **stated).posterior_, plain.posterior_)
    assert fit(X, np.where(votes == 1, True, None)).classes_.tolist() == [False, True]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "only one class, 'spam'.*name the other in its classes"),
        ({"classes": ["ham", "Spam"]}, "votes hold 'spam', but classes has only"),
        ({"classes": ["ham", "spam", "ham"]}, "each class once"),
        ({"class_shares": {"ham": 0.9, "eggs": 0.1}}, "but class_shares has only"),
        ({"class_shares": {"ham": 9, "spam": 1}}, "add up to 1"),
        ({"class_shares": {"ham": 1, "spam": 0}}, "above 0"),
        ({"classes": ["ham", "spam"], "class_shares": [1.0]}, "a share to each"),
        ({"classes": ["ham", "spam"], "class_shares": "balanced"}, "a share to each"),
        ({"classes": ["ham", "spam"], "class_shares": {"a": 0.5, "b": 0.5}}, "a share to each"),
    ],
)
def test_classes_and_shares_that_do_not_fit_are_explained(options, message):
    with pytest.raises(ValueError, match=message):
        fit([[0], [1]], [["spam"], [None]], **options)


@pytest.mark.parametrize("form", ["pandas", "polars", "sparse", "int8"])
def test_any_container_gives_the_same_answer(form):
    X, votes, _ = plant("one class each", 600)
    text = {
        name: np.array(["a", "b", None])[v].tolist()
        for name, v in zip("uvwxyz", votes.T, strict=True)
    }
    y = {
        "pandas": pd.DataFrame(text),
        "polars": pl.DataFrame(text),
        "sparse": sparse.csr_array(votes + 1),
        "int8": np.asfortranarray(votes, np.int8),
    }[form]
    assert_array_equal(fit(X, y).posterior_, fit(X, votes).posterior_)


def test_the_table_counts_what_each_rule_does():
    X, votes, y = plant("one class each")
    frame = pd.DataFrame(votes, columns=list("abcdef"))
    frame.insert(1, "idle", -1)
    frame["again"] = frame["d"]
    table = pd.DataFrame(fit(X, frame).rule_table()).set_index("rule")
    assert table.index.tolist() == frame.columns.tolist()
    for name, row in table.drop("idle").iterrows():
        fired, others = frame[name] >= 0, frame.drop(columns=name)
        assert row.coverage == pytest.approx(fired.mean())
        assert row.overlap == pytest.approx((fired & (others >= 0).any(axis=1)).mean())
        assert row.conflicts == pytest.approx(
            (fired & (others == 1 - row.label).any(axis=1)).mean()
        )
        truth = np.mean(y[fired] == row.label)
        assert row.precision == pytest.approx(truth, abs=0.04)
        assert row.precision_low <= truth <= row.precision_high
    assert (table.coverage["idle"], table.label["idle"]) == (0, None)
    assert np.isnan(table.precision["idle"])
    assert {k: v for k, v in table.copies.items() if v} == {"d": ["again"], "again": ["d"]}


def test_the_table_has_a_row_for_each_label_of_a_rule_and_prints():
    X, votes, _ = plant("two-sided", 600)
    with pytest.raises(NotFittedError):
        LabelingFunctionClassifier().rule_table()
    table = fit(X, votes).rule_table()
    assert (table["rule"].tolist(), table["label"].tolist()) == ([0, 0, 1, 1, 2, 2], [0, 1] * 3)
    header, first, *rest = repr(table).splitlines()
    assert (header.split(), len(rest)) == (list(table), 5)
    assert first.split()[:3] == ["0", "0", f"{np.mean(votes[:, 0] == 0):.3f}"]


def test_copies_of_a_poor_rule_do_not_outvote_the_others():
    X, votes, y = plant("dependent")
    poor = rules(y, [1], np.random.default_rng(1), 0.5, 0.3)
    once, often = (fit(X, np.hstack([votes, *[poor] * n])).posterior_ for n in (1, 6))
    assert np.abs(once - often).mean() < 0.02


def test_score_is_the_true_accuracy():
    X, votes, y = plant("one class each", 12_000)
    found = fit(X[:4000], votes[:4000])
    accuracy = np.mean(found.predict(X[4000:]) == y[4000:])
    assert found.score(X[4000:], votes[4000:]) == pytest.approx(accuracy, abs=0.04)


def test_gold_measures_the_precision_of_a_rule_that_the_features_repeat():
    rng = np.random.default_rng(0)
    X, y = classes([0.5, 0.5], 3000, rng)
    votes = np.column_stack([rules(y, [0, 1], rng, 0.1, 0.01), np.where(X[:, 3] > 0, 1, -1)])
    gold = np.where(np.arange(3000) < 300, y, np.nan)
    table = LabelingFunctionClassifier(**QUICK).fit(X, votes, gold=gold).rule_table()
    assert table["precision"][2] == pytest.approx(0.5, abs=0.08)
    assert 0.35 < table["precision_low"][2] < 0.5 < table["precision_high"][2] < 0.65


def test_a_crowd_of_rules_that_only_say_one_needs_gaps_that_are_no_class():
    X, votes, y = plant("positive only")
    found = CrowdClassifier(**QUICK).fit(X, np.where(votes == 1, 1, np.nan))
    assert np.mean(found.posterior_.argmax(axis=1) != y) < 0.05
    with pytest.raises(ValueError, match="use LabelingFunctionClassifier"):
        CrowdClassifier().fit(X, votes)


def test_the_features_show_how_much_of_its_class_a_single_rule_misses():
    X, votes, y = plant("positive only")
    assert fit(X, votes[:, 0]).class_shares_[1] == pytest.approx(y.mean(), abs=0.06)


def test_a_third_class_that_no_rule_names_is_refused_until_its_share_is_stated():
    rng = np.random.default_rng(0)
    X, y = classes([0.3, 0.3, 0.4], 2000, rng, gap=4)
    votes = rules(y, [0, 1] * 2, rng, 0.4, 0.01)
    with pytest.raises(ValueError, match=r"No rule names 2, .* State class_shares"):
        fit(X, votes, classes=[0, 1, 2])
    with pytest.raises(ValueError, match="No rule names 2"):
        aggregate_votes(votes, classes=[0, 1, 2])
    assert np.mean(fit(X, votes, class_shares={0: 0.3, 1: 0.3, 2: 0.4}).predict(X) == y) > 0.9


@pytest.mark.filterwarnings("ignore::weaksup.IdentificationWarning")  # few rows have a vote
@pytest.mark.parametrize("names", [[1, 1, 1, 1], [0, 1, 1, 1, 1]])
def test_a_rare_class_does_not_get_uncovered_rows_that_look_nothing_like_it(names):
    accuracy = []
    for seed in range(5):
        rng = np.random.default_rng(seed)
        X, y = classes([0.99, 0.01], 3000, rng)
        votes = rules(y, names, rng, np.where(names, 0.4, 0.05), 0.001)
        accuracy.append(np.mean(fit(X, votes).predict(X) == y))
    assert np.mean(accuracy) > 0.97


@pytest.mark.parametrize("labels", [[0, 1, -1], [-1, 1, 0]], ids=["Snorkel's", "signed"])
def test_a_sparse_matrix_that_stores_minus_one_and_no_zero_is_refused(labels):
    X, votes, _ = plant("one class each", 300)
    with pytest.raises(ValueError, match=r"lost its votes for class 0.*unlabeled=None"):
        fit(X, sparse.csr_array(np.array(labels)[votes]))


@pytest.mark.filterwarnings("ignore::weaksup.IdentificationWarning")
@pytest.mark.parametrize("n_gold", [0, 60])
def test_minmax_gives_up_nothing_for_a_class_that_one_vote_names(n_gold):
    rng = np.random.default_rng(0)
    X, y = classes([0.5, 0.5], 1500, rng, gap=2.5)
    votes = np.c_[rules(y, np.arange(2).repeat(3), rng), np.where(np.arange(1500) == 0, 2, -1)]
    gold = np.where(np.arange(1500) >= 1500 - n_gold, y, np.nan)
    fitted = LabelingFunctionClassifier(random_state=0).fit(X, votes, gold=gold)
    by_minmax = np.mean(fitted.predict(X) == y)
    assert by_minmax > np.mean(fitted.set_criterion("accuracy").predict(X) == y) - 0.015


def test_too_many_rates_are_refused_at_once():
    votes = np.arange(12_000).reshape(-1, 6) // 6
    with pytest.raises(ValueError, match=r"12,000 distinct .* 2,000 classes.* aggregate_votes"):
        LabelingFunctionClassifier().fit(np.zeros((2000, 1)), votes)


@pytest.mark.filterwarnings("ignore::weaksup.IdentificationWarning")
@pytest.mark.parametrize("seed", range(8))
def test_features_that_say_nothing_do_not_overturn_a_few_hundred_votes(seed):
    rng = np.random.default_rng(seed)
    y = rng.choice(9, 400, p=[0.88] + [0.015] * 8)
    votes = with_catch_all(rules(y, [*range(1, 9)] * 4, rng, 0.2, 0.001), 0)
    X, new = rng.normal(size=(2, 400, 40))
    fitted = fit(X, votes, scorer=DefaultScorer(n_trees=20, n_landmarks=100), cv=None)
    wrong = fitted.classes_[fitted.posterior_.argmax(axis=1)] != y
    assert wrong.mean() < majority_error(votes, y) + 0.03
    assert np.mean(fitted.predict(new) == 0) > 0.9
