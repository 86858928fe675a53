"""Labelling rules beside Snorkel, and crowds beside crowd-kit."""

import numpy as np
import pandas as pd

from benchmarks.baselines import best_class, logistic, vote_shares
from benchmarks.data import RULES, Data
from benchmarks.measures import holds, label_errors, timed
from benchmarks.planted import fire_rules
from benchmarks.tables import Comparison, Table
from weaksup.reductions import LabelingFunctionClassifier, aggregate_votes

CROWDS = ["bluebird", "dog", "music", "product", "rte", "sentiment_polarity", "weather", "web"]


def rules(data: Data) -> Table:
    methods = _models_of_rules()
    for method in methods.values():  # so that none is timed while it loads its modules
        method(np.random.default_rng(0).integers(-1, 2, (100, 5)))
    found = Comparison("Rules")
    for name in data.some(RULES):
        task, rng = data.weak(f"rules/{name}"), np.random.default_rng(0)
        X, votes, truth = task["X"], task["weak"], task["y_true"]
        covered = (votes >= 0).any(axis=1)
        fitted = LabelingFunctionClassifier(
            classes=_classes(votes), criterion="accuracy", random_state=0
        )
        fitted.fit(X, votes)
        answers = {"weaksup": (fitted.posterior_, fitted, {})}
        for title, method in methods.items():
            scores, seconds = timed(method, votes)
            model = logistic().fit(X[covered], best_class(scores, rng)[covered])
            answers[title] = scores, model, {"seconds": seconds}
        for title, (scores, model, more) in answers.items():
            errors = {"label error": label_errors(scores, truth)[covered].mean()}
            test_error = np.mean(model.predict(task["X_test"]) != task["y_test"])
            found.add("all six", title, {**errors, "test error": test_error, **more})
            found.add(name, title, errors)
        found.add(
            "all six", "weaksup", {"test error by `risks_`": fitted.risks_ @ fitted.class_shares_}
        )
        for is_held in _precisions_held(fitted.rule_table(), votes, truth):
            found.add("all six", "weaksup", {"precisions held": is_held})

    rng = np.random.default_rng(0)
    votes = fire_rules(rng.integers(2, size=data.size(1_000_000, 1000)), 50, rng)
    for title in ("weaksup, votes alone", "Snorkel"):
        found.add("1,000,000 × 50", title, {"seconds": timed(methods[title], votes)[1]})
    return found.table()


def _classes(votes):
    """Every method is told the classes, so that all their scores have the same columns."""
    return np.arange(votes.max() + 1)


def _models_of_rules():
    """Return functions from votes to scores."""
    from snorkel.labeling.model import LabelModel

    def snorkel(votes):
        model = LabelModel(cardinality=votes.max() + 1, verbose=False)
        model.fit(votes, seed=0, progress_bar=False)
        return model.predict_proba(votes)

    return {
        "weaksup, votes alone": lambda votes: (
            aggregate_votes(votes, classes=_classes(votes)).posterior
        ),
        "majority": lambda votes: vote_shares(votes, votes.max() + 1),
        "Snorkel": snorkel,
    }


def _precisions_held(table, votes, truth):
    """Yield whether the interval holds the precision, for each rule with 30 votes for a label."""
    columns = (table[key] for key in ("rule", "label", "precision_low", "precision_high"))
    for rule, label, low, high in zip(*columns, strict=True):
        is_right = truth[votes[:, rule] == label] == label
        if len(is_right) >= 30:
            yield holds(low, high, is_right.mean()).item()


def crowds(data: Data) -> Table:
    from crowdkit.aggregation import DawidSkene, MajorityVote, OneCoinDawidSkene

    def ours(votes):
        result = aggregate_votes(votes["task"], votes["worker"], votes["label"])
        return pd.DataFrame(result.posterior, result.item_ids, result.classes)

    methods = {
        "weaksup": ours,
        "majority": MajorityVote().fit_predict_proba,
        "crowd-kit, Dawid-Skene": DawidSkene().fit_predict_proba,
        "crowd-kit, one coin": OneCoinDawidSkene().fit_predict_proba,
    }
    found = Comparison("Crowd")
    for name in data.some(CROWDS):
        task = data.arrays(f"crowd/{name}")
        votes, truth = (
            pd.DataFrame(task["votes"], columns=["task", "worker", "label"]),
            task["y_true"],
        )
        known = np.flatnonzero(truth >= 0)
        for title, method in methods.items():
            frame, seconds = timed(method, votes)
            scores = frame.loc[known, range(truth.max() + 1)].to_numpy()
            error = label_errors(scores, truth[known]).mean()
            excess = scores.max(axis=1).mean() - (1 - error)
            figures = {"label error": error, "overconfidence": excess, "seconds": seconds}
            found.add("all eight", title, figures)
            found.add(name.partition("_")[0], title, {"label error": error})
    return found.table()
