"""Real weak labels from people, distant supervision, language models and rules."""

from functools import partial

import numpy as np
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline

from benchmarks.audits import by_cleanlab, by_weaksup, judge
from benchmarks.baselines import best_class, extra_trees, logistic, vote_shares
from benchmarks.data import RULES, Data
from benchmarks.measures import total_variation
from benchmarks.planted import gold_for
from benchmarks.tables import Comparison, Table
from weaksup.reductions import CrowdClassifier, LabelingFunctionClassifier, LabelNoiseClassifier

PEOPLE = ["one_label/cifar10h", "one_label/cifar10n_worst", "one_label/noisyag_med"]
DISTANT = ["one_label/hausa", "one_label/medical_cause"]
ONE_MODEL = ["one_label/politeness", "one_label/semeval_mixtral"]
JUDGES = ["judges/finphrase", "judges/css_humor"]
REDUCTIONS = {
    "one_label": LabelNoiseClassifier,
    "rules": LabelingFunctionClassifier,
    "judges": CrowdClassifier,
}
N_GOLD = 100


def real_errors(data: Data) -> Table:
    methods = {
        "weaksup": by_weaksup,
        "cleanlab, logistic": partial(by_cleanlab, scorer=logistic()),
        "cleanlab, extra trees": partial(by_cleanlab, scorer=extra_trees()),
    }
    found = Comparison("Labelled by")
    for case, names in {"people": PEOPLE, "programs": DISTANT + ONE_MODEL}.items():
        for task in map(data.weak, data.some(names)):
            X, y, test = task["X"], task["weak"][:, 0], (task["X_test"], task["y_test"])
            for name, method in methods.items():
                found.add(case, name, judge(method(X, y), y, task["y_true"], *test))
            found.add(case, "plain logistic", {"test error": 1 - logistic().fit(X, y).score(*test)})
    return found.table()


def real_gold(data: Data) -> Table:
    cases = {
        "language models": ONE_MODEL + JUDGES,
        "people, distant": PEOPLE + DISTANT,
        "rules": [f"rules/{name}" for name in RULES],
    }
    found = Comparison("Labelled by")
    for case, names in cases.items():
        for seed, name in enumerate(data.some(names)):
            task, rng = data.weak(name), np.random.default_rng(seed)
            n_rows = len(task["y_true"])
            draws = [rng.permutation(n_rows)[:N_GOLD] for _ in range(data.size(3, 1))]
            reduction = REDUCTIONS[name.partition("/")[0]]
            for method, answer in [*_ours(reduction, task, draws), *_peers(task, draws, rng)]:
                found.add(case, method, _errors(task, **answer))
    return found.table()


def _ours(reduction, task, draws):
    """Yield weaksup's answers without gold, with each draw, and with the rows that it asks for."""
    weak = task["weak"][:, 0] if reduction is LabelNoiseClassifier else task["weak"]
    classifier = reduction(criterion="accuracy", random_state=0)

    def answer(gold):
        classes = classifier.fit(task["X"], weak, gold=gold).classes_
        return {
            "labels": classes[classifier.posterior_.argmax(axis=1)],
            "predicted": classifier.predict(task["X_test"]),
            "shares": np.bincount(classes, classifier.class_shares_, _count_classes(task)),
        }

    yield "weaksup, no gold", answer(None)
    chosen = classifier.rows_to_check(N_GOLD)
    for rows in draws:
        yield "weaksup", answer(gold_for(rows, task["y_true"]))
    yield "weaksup, its choice", answer(gold_for(chosen, task["y_true"]))


def _peers(task, draws, rng):
    """Yield the answers of the usual ways to use a few true labels, for each draw."""
    from ppi_py import ppi_mean_pointestimate

    X, truth, n_classes = task["X"], task["y_true"], _count_classes(task)
    votes = vote_shares(task["weak"], n_classes)
    has_vote, majority = votes.any(axis=1), best_class(votes, rng)
    scores = np.zeros_like(votes)
    for train, held_out in KFold(5, shuffle=True, random_state=0).split(X):
        train = train[has_vote[train]]
        model = logistic().fit(X[train], majority[train])
        scores[np.ix_(held_out, model.classes_)] = model.predict_proba(X[held_out])
    both, guess = np.hstack([votes, scores]), (votes + scores) / (1 + has_vote[:, None])
    # On soft labels, this makes a stronger peer than logistic regression on hard ones.
    kernel = Nystroem(gamma=0.5 / X.shape[1], n_components=500, random_state=0)
    kernel_ridge = make_pipeline(kernel, RidgeCV())

    for rows in draws:
        is_gold, gold = np.isin(np.arange(len(X)), rows), np.eye(n_classes)[truth[rows]]
        alone = logistic().fit(X[rows], truth[rows])
        yield (
            "gold alone",
            {
                "labels": np.where(is_gold, truth, alone.predict(X)),
                "predicted": alone.predict(task["X_test"]),
                "shares": gold.mean(axis=0),
            },
        )
        stack = LogisticRegression(C=3).fit(both[rows], truth[rows])
        soft = np.zeros_like(votes)
        soft[:, stack.classes_] = stack.predict_proba(both)
        soft[rows] = gold
        predicted = kernel_ridge.fit(X, soft).predict(task["X_test"]).argmax(axis=1)
        yield "stacking", {"labels": soft.argmax(axis=1), "predicted": predicted}
        shares = [
            ppi_mean_pointestimate(gold[:, k], guess[rows, k], guess[~is_gold, k])
            for k in range(n_classes)
        ]
        # PPI++ has no answer for a class that is never guessed.
        shares = np.where(guess.any(axis=0), np.ravel(shares).clip(0), gold.mean(axis=0))
        yield "ppi-python", {"shares": shares / shares.sum()}


def _errors(task, labels=None, predicted=None, shares=None):
    errors, truth = {}, task["y_true"]
    if labels is not None:
        errors["label error"] = np.mean(labels != truth)
        errors["test error"] = np.mean(predicted != task["y_test"])
    if shares is not None:
        actual = np.bincount(truth, minlength=len(shares)) / len(truth)
        errors["share error"] = total_variation(shares, actual)
    return errors


def _count_classes(task):
    return max(task["y_true"].max(), task["weak"].max()) + 1
