"""The labels that co-training starts from: the few that are given, and a weak classifier's."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import NotFittedError

from weaksup import ContaminationModel, IdentificationWarning
from weaksup.plugin import (
    FeatureEncoder,
    as_array,
    check_marker,
    encode_labels,
    learn_classes,
    quote,
    take_columns,
)
from weaksup.typing import Features, Floats, Indices, Seed
from weaksup_reductions._batch import batch_model
from weaksup_reductions.co_training._views import read_views, view_scorer


def read_given(
    y: Any, unlabeled: Any, weight: Floats, *, once: bool = False
) -> tuple[NDArray[Any], Indices]:
    """Return the labels in y, of which there may be none, and each row's position or -1."""
    labels, given = encode_labels(y, unlabeled=unlabeled, once=once, n_rows=len(weight))
    check_marker(y, labels, unlabeled)
    return _with_weight(labels, given, weight)


def first_problem(
    X: Features,
    classes: NDArray[Any],
    given: Indices,
    weight: Floats,
    estimator: Any,
) -> tuple[ContaminationModel, Indices]:
    """Return the second view split by the first's weak labels, and each row's given class or -1."""
    rule, scorer, unlabeled = estimator.rule, estimator.scorer, estimator.unlabeled
    if isinstance(scorer, str):
        raise ValueError(
            f"Co-training fits its scorer to labels of its own making, so scorer must be None "
            f"or a classifier, got {scorer!r}."
        )
    if rule is None and len(classes) < 2:
        raise ValueError(
            f"y labels {len(classes)} class(es). Label a row of each class, or pass a rule. If "
            f"{unlabeled!r} is a class too, set unlabeled=None."
        )
    views = read_views(estimator.views, X)
    first, second = (take_columns(X, view) for view in views)
    scorer = view_scorer(scorer, X, views[0])
    if rule is not None:
        classes, given, votes = _ask_rule(rule, first, classes, given, weight, unlabeled)
    else:
        votes = _learn_votes(first, classes, given, weight, scorer, estimator.random_state)
    sample = np.where(given < 0, votes, given)
    model = ContaminationModel(
        X=second, sample=sample.clip(0), classes=classes, sample_names=classes
    )
    return model.with_rows(sample_weight=weight * (sample >= 0)), given


def _with_weight(
    labels: NDArray[Any], codes: Indices, weight: Floats
) -> tuple[NDArray[Any], Indices]:
    """Leave out labels of no weight. Their rows count as unlabeled."""
    kept = np.unique(codes[(codes >= 0) & (np.asarray(weight) > 0)])
    return labels[kept], np.where(np.isin(codes, kept), np.searchsorted(kept, codes), -1)


def _learn_votes(
    X: Features, classes: NDArray[Any], given: Indices, weight: Floats, scorer: Any, seed: Seed
) -> Indices:
    """Return each row's class by a classifier of the few labelled rows."""
    model = batch_model(X, classes, given, classes).with_rows(sample_weight=weight)
    # Many scorers learn nothing from ten rows, but the user's may know best how to read strings.
    kinds = () if scorer is None else FeatureEncoder().fit(model.X).columns_.values()
    has_text = hasattr(scorer, "columns") or not {"category", "digits", "text"}.isdisjoint(kinds)
    # Of course the labels are too few, which is why there is co-training.
    with warnings.catch_warnings(action="ignore", category=IdentificationWarning):
        scores = learn_classes(model, scorer=scorer if has_text else None, random_state=seed).scores
    # So few labels say little about the class shares, and would leave a class without votes.
    return np.asarray((scores - np.average(scores, 0, weight)).argmax(axis=1))


def _ask_rule(
    rule: Any, X: Features, labels: NDArray[Any], given: Indices, weight: Floats, unlabeled: Any
) -> tuple[NDArray[Any], Indices, Indices]:
    """Return all classes, and each row's given label and vote among them, with -1 for none."""
    ask = getattr(rule, "predict", rule)
    if not callable(ask):
        raise TypeError(f"rule must be a function or a fitted classifier, got {rule!r}.")
    try:
        answers = ask(X)
    except NotFittedError as error:
        raise ValueError(
            "rule is not fitted. Fit it to the first view, and wrap it in "
            "sklearn.frozen.FrozenEstimator, since cross-validation and clone undo a fit."
        ) from error
    shape = as_array(answers).shape if np.iterable(answers) else ()
    if shape != given.shape:
        raise ValueError(
            f"rule must return one label for each of the {len(given)} rows, got shape {shape}."
        )
    try:
        voted, votes = _with_weight(*encode_labels(answers, unlabeled=unlabeled), weight)
        classes, position = encode_labels([*labels.tolist(), *voted.tolist()], once=True)
    except ValueError as error:
        raise ValueError(f"rule must return class labels of the kind in y. {error}") from error
    if len(classes) < 2 or not len(voted):
        raise ValueError(
            f"rule must vote, and with y name two classes or more, but it names "
            f"[{quote(voted)}] and y names [{quote(labels)}]."
        )
    of_label, of_vote = (np.append(part, -1) for part in np.split(position, [len(labels)]))
    if len(silent := np.setdiff1d(position, of_vote)) == 1:
        # A rule that only ever says "spam" points to the other class by abstaining.
        of_vote[-1] = silent[0]
    if len(silent := np.setdiff1d(position, of_vote[votes])):
        raise ValueError(
            f"rule never votes for {quote(classes[silent])}, which y names. It must vote for each "
            "class, or for all but one and abstain on some rows."
        )
    return labels if len(labels) == len(classes) else classes, of_label[given], of_vote[votes]
