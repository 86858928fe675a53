"""The keywords that every metric takes, and how they and y are read as a `Contamination`."""

from collections.abc import Callable, Iterable
from typing import Any, TypedDict

import attrs
import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from weaksup._utils.containers import as_array, as_rows, count_rows
from weaksup._utils.validation import suggest
from weaksup.estimation import Decontamination
from weaksup.exceptions import warn
from weaksup.labels import encode_labels, match_labels, quote
from weaksup.metrics.contamination import Contamination, WeakLabels, find_positions
from weaksup.metrics.gold import GoldSet
from weaksup.mixing import normalize
from weaksup.model import check_known
from weaksup.typing import Floats

SOURCES = ("flip_rates", "mixing", "decontamination")


class Keywords(TypedDict, total=False):
    """What every metric is told of the contamination. See `confusion_matrix`."""

    flip_rates: ArrayLike | None
    mixing: ArrayLike | None
    decontamination: Any
    gold: ArrayLike | None
    labels: ArrayLike | None
    unlabeled: Any


@attrs.frozen(eq=False)
class _Fitted:
    """What the metrics keep of a fitted reduction."""

    found: Decontamination
    named_classes: Callable[[Any], tuple[NDArray[Any], Floats] | None] | None = None


def check_keywords(keywords: Keywords) -> Keywords:
    """Check that the contamination is given once, and replace a reduction by what it found."""
    for name in keywords.keys() - Keywords.__annotations__:
        raise TypeError(f"Unknown keyword {name!r}. {suggest(name, Keywords.__annotations__)}")
    given = [name for name in SOURCES if keywords.get(name) is not None]
    if keywords.get("gold") is not None and given != ["decontamination"]:
        given.append("gold")
    if len(given) != 1:
        raise ValueError(
            "Give the contamination as exactly one of flip_rates=, mixing=, decontamination= and "
            f"gold=, got {' and '.join(given) or 'none'}."
        )
    source, marker = keywords.get("decontamination"), keywords.get("unlabeled")
    if source is None or isinstance(source, Decontamination | _Fitted):
        return keywords
    if isinstance(source, BaseEstimator):
        source = source[-1] if isinstance(source, Pipeline) else source
        check_is_fitted(source)
    found = getattr(source, "decontamination_", None)
    if not isinstance(found, Decontamination):
        raise TypeError(
            "decontamination must be a Decontamination, or a fitted reduction that has a "
            f"decontamination_, got {type(source).__name__}."
        )
    if marker is None and found.unlabeled is not None:
        marker = getattr(source, "unlabeled", None)
    # Reading y takes only the parameters, and a scorer should not carry the fitted classifier.
    reader = clone(source).named_classes if hasattr(source, "named_classes") else None
    return {**keywords, "decontamination": _Fitted(found, reader), "unlabeled": marker}


def read_contamination(
    y: Any, predicted: Iterable[Any], keywords: Keywords
) -> tuple[Contamination, WeakLabels]:
    """Return the contamination, and y as its samples. Predictions may name classes that y lacks."""
    keywords = check_keywords(keywords)
    if y is None or not count_rows(as_rows(y, "y")):
        raise ValueError("y must hold the weak label of at least one row.")
    if keywords.get("gold") is not None:
        return _with_gold(y, predicted, keywords)
    found = _decontamination(keywords)
    if found is not None and found.gold is not None and not found.gold.agree:
        warn(
            "The fit's gold rows do not agree with constant rates, so a metric that is corrected "
            "by rates favours models that repeat the weak labels' errors. Check some test rows, "
            "and pass them to weaksup.metrics as gold."
        )
    return _with_rates(y, predicted, keywords)


def _decontamination(keywords: Keywords) -> Decontamination | None:
    source = keywords.get("decontamination")
    return source.found if isinstance(source, _Fitted) else source


def _with_rates(
    y: Any, predicted: Iterable[Any], keywords: Keywords
) -> tuple[Contamination, WeakLabels]:
    """Read y as the samples of a known matrix, or of a decontamination."""
    source, marker = keywords.get("decontamination"), keywords.get("unlabeled")
    if source is None:
        labels, codes = encode_labels(y, unlabeled=marker, once=True)
        contamination = _known([*labels.tolist(), *predicted], keywords)
    else:
        fitted = source if isinstance(source, _Fitted) else _Fitted(source)
        contamination = _estimated(fitted.found, keywords)
        if fitted.named_classes and (named := fitted.named_classes(y)) is not None:
            return _several_each(fitted.found, *named)
        names = fitted.found.sample_names.tolist()
        if marker is None and None in names and -1 not in names:
            marker = -1
        labels, codes = encode_labels(y, unlabeled=marker, once=True)
    if contamination.unlabeled is None and (codes < 0).any():
        raise ValueError(
            f"y is missing or unlabeled in row {codes.argmin()}, but the contamination has no "
            "unlabeled rows. Leave such rows out, or for PU data with a known matrix, set "
            "unlabeled to the label of the negatives."
        )
    samples = find_positions(labels.tolist(), contamination.sample_names, "y")
    sample, n_rows = np.append(samples, contamination.unlabeled or 0)[codes], len(codes)
    return contamination, WeakLabels(np.arange(n_rows), sample, np.ones(n_rows), n_rows)


def _with_gold(
    y: Any, predicted: Iterable[Any], keywords: Keywords
) -> tuple[Contamination, WeakLabels]:
    """Read y without any rates. A decontamination only names the classes and the unlabeled rows."""
    found = _decontamination(keywords)
    classes = keywords.get("labels") if found is None else found.classes
    gold_set = GoldSet.read(y, keywords.get("gold"), predicted, classes, keywords.get("unlabeled"))
    rows, n_classes = np.arange(len(gold_set.gold)), len(gold_set.classes)
    contamination = Contamination(
        classes=gold_set.classes,
        sample_names=np.array([None]),
        unlabeled=None,
        matrix=np.ones((n_classes, 1)),
        is_mixing=False,
        n_merged=n_classes - 1,
    )
    share = np.ones(len(rows))
    if found is not None and found.unlabeled is not None:
        weak, labels = _with_rates(y, (), keywords)
        share = 1.0 * (labels.sample == weak.unlabeled)
        contamination = attrs.evolve(contamination, usual_positive=weak.usual_positive)
    return contamination, WeakLabels(rows, 0 * rows, share, len(rows), gold_set)


def _several_each(
    found: Decontamination, labels: NDArray[Any], counts: Floats
) -> tuple[Contamination, WeakLabels]:
    """Read candidate sets or votes, whose samples are the rows that name each class."""
    pooled = found.pooled
    named = counts @ match_labels(labels, pooled.names)
    # A class that no training row named has no known rates, so its label says nothing.
    named *= pooled.uncertainty.sizes > 0
    row, sample = np.nonzero(named)
    if not len(row):
        raise ValueError("y must hold the weak label of at least one row.")
    contamination = Contamination(
        classes=found.classes,
        sample_names=pooled.names,
        unlabeled=None,
        matrix=pooled.flip_rates * (pooled.uncertainty.sizes > 0)[:, None],
        is_mixing=False,
        uncertainty=pooled.uncertainty,
        n_merged=pooled.n_merged,
    )
    return contamination, WeakLabels(row, sample, normalize(named)[row, sample], len(named))


def _estimated(found: Decontamination, keywords: Keywords) -> Contamination:
    labels = keywords.get("labels")
    if labels is not None and as_array(labels).tolist() != found.classes.tolist():
        raise ValueError(
            f"labels names the rows of a known matrix. A decontamination has its own classes, "
            f"{quote(found.classes)}, so leave it out."
        )
    # How many rows go unlabeled is a choice, which changes the flip rates and not Π. Wrong labels
    # come from a process that stays the same when the class shares change, and Π does not.
    is_mixing = found.unlabeled is not None
    return Contamination(
        classes=found.classes,
        sample_names=found.sample_names,
        unlabeled=found.unlabeled,
        matrix=found.mixing if is_mixing else found.supported_flip_rates,
        is_mixing=is_mixing,
        uncertainty=found.uncertainty,
    )


def _known(seen: list[Any], keywords: Keywords) -> Contamination:
    is_mixing = keywords.get("mixing") is not None
    name = "mixing" if is_mixing else "flip_rates"
    given: Any = keywords.get(name)
    labels, marker = keywords.get("labels"), keywords.get("unlabeled")
    if labels is None:
        try:
            labels = sorted({*seen} if marker is None else {*seen, marker})
        except TypeError as error:
            raise ValueError(
                f"The labels and predictions mix types: {quote(dict.fromkeys(seen))}."
            ) from error
    classes = as_array(labels)
    if np.shape(given) != (len(set(classes.tolist())),) * 2 or len(classes) != len(given):
        raise ValueError(
            f"{name} must have a row and a column for each of the labels {quote(classes)}, got "
            f"shape {np.shape(given)}. If this test set lacks some label, list them all in labels."
        )
    matrix = check_known(given, name, classes, classes)
    if np.isnan(matrix).any():
        raise ValueError(
            f"{name} must be fully known, but it holds NaN. Fit a reduction to estimate the rest, "
            "and pass that as decontamination."
        )
    unlabeled = None if marker is None else int(find_positions([marker], classes, "unlabeled")[0])
    return Contamination(
        classes=classes,
        sample_names=classes,
        unlabeled=unlabeled,
        matrix=matrix,
        is_mixing=is_mixing,
    )
